"""When a run's photos are due, whatever the wall clock does and however often it restarts."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from plant_core.files import write_whole

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
LATEST = 0.25
"""How far into its step a photo may still be taken."""


class Reading(BaseModel):
    """The machine's clocks at one moment. The steady one counts from boot."""

    boot_id: str
    steady_ns: int
    wall_ns: int


class Anchor(BaseModel):
    """The last stamp given out, and the run's time and the machine's at that moment."""

    stamp_ns: int
    run_ns: int
    reading: Reading


def read_clocks() -> Reading:
    steady_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    return Reading(boot_id=BOOT_ID.read_text().strip(), steady_ns=steady_ns, wall_ns=time.time_ns())


class RunClock:
    """Stamps start at the wall time of the first photo, and lie a whole number of steps apart.

    Only across a reboot is the wall clock asked how long the gap was.
    """

    def __init__(
        self,
        file: Path | None,
        step_min: float,
        speed: float = 1.0,
        read: Callable[[], Reading] = read_clocks,
    ) -> None:
        self._file, self._speed, self._read = file, speed, read
        self._step_ns = round(step_min * 60e9)
        self._anchor: Anchor | None = None
        if file is not None:
            with contextlib.suppress(FileNotFoundError, ValidationError):
                self._anchor = Anchor.model_validate_json(file.read_bytes())

    def due(self) -> int | None:
        """Return a step's stamp, once, when its photo is due. Steps that were missed stay so."""
        now = self._read()
        if self._anchor is None:
            return self._give(now.wall_ns // 10**9 * 10**9, 0, now)
        steps, late_ns = divmod(self._since_stamp_ns(self._anchor, now), self._step_ns)
        if steps < 1 or late_ns > LATEST * self._step_ns:
            return None
        return self._give(self._anchor.stamp_ns + steps * self._step_ns, late_ns, now)

    def wait_s(self) -> float:
        """Return the real time until the next step begins."""
        if self._anchor is None:
            return 0.0
        since_ns = self._since_stamp_ns(self._anchor, self._read())
        steps = max(1, math.ceil(since_ns / self._step_ns - LATEST))
        return max(0.0, (steps * self._step_ns - since_ns) / self._speed / 1e9)

    def _since_stamp_ns(self, anchor: Anchor, now: Reading) -> int:
        if now.boot_id != anchor.reading.boot_id:
            # A Pi may wake up in the past, but it has been away at least since it booted.
            away_ns = max(now.wall_ns - anchor.reading.wall_ns, now.steady_ns)
            anchor.run_ns += round(away_ns * self._speed)
            anchor.reading = now
        passed_ns = round((now.steady_ns - anchor.reading.steady_ns) * self._speed)
        return anchor.run_ns + passed_ns - anchor.stamp_ns

    def _give(self, stamp_ns: int, late_ns: int, now: Reading) -> int:
        self._anchor = Anchor(stamp_ns=stamp_ns, run_ns=stamp_ns + late_ns, reading=now)
        if self._file is not None:
            # On a full card the earlier anchor stays, and it gives the same times.
            with contextlib.suppress(OSError):
                write_whole(self._file, self._anchor.model_dump_json())
        return stamp_ns


class Pace:
    """Keeps a simulation or a replay to a speed. Without one, every step is due at once."""

    poll_s = 0.02

    def __init__(self, speed: float | None) -> None:
        self._speed = speed or math.inf
        self._due = -math.inf

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def took(self, minutes: float) -> None:
        # After a stall the pace starts afresh, without a burst of steps.
        self._due = max(self._due, time.monotonic() - 2 * self.poll_s) + minutes * 60 / self._speed
