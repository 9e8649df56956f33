"""When a run's photos are due, whatever the wall clock does and however often it restarts."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from plant_core.io.files import write_whole

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
LATEST = 0.25
"""How far into its step a photo may still be taken."""
JUMP_NS = 30 * 10**9
NETWORK_TIME_NS = 60 * 10**9
"""How long the first step after a power cut waits for the wall clock to be set."""
CORRECTION_NS = 3600 * 10**9
"""How long after a power cut a jump of the wall clock is taken to be that setting."""


class Reading(BaseModel):
    """The machine's clocks at one moment. The steady one counts from boot."""

    boot_id: str
    steady_ns: int
    wall_ns: int


class Outage(BaseModel):
    """A power cut after which the wall clock woke where it had stopped, as on a Pi 3 or 4."""

    run_ns: int
    wall_ns: int
    """The run's time and the wall clock's at the last step before it."""
    woke_ns: int
    """On the steady clock."""


class Anchor(BaseModel):
    """The last stamp given out, and the run's time and the machine's at that moment."""

    stamp_ns: int
    run_ns: int
    reading: Reading
    outage: Outage | None = None


def uptime_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def read_clocks() -> Reading:
    boot_id = BOOT_ID.read_text().strip()
    return Reading(boot_id=boot_id, steady_ns=uptime_ns(), wall_ns=time.time_ns())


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
        *,
        last_stamp_ns: int | None = None,
        on_jump: Callable[[str], None] = lambda message: None,
    ) -> None:
        """`last_stamp_ns` is the run's last logged one, in case the file is lost or behind."""
        self._file, self._speed, self._read, self._on_jump = file, speed, read, on_jump
        self._step_ns = round(step_min * 60e9)
        self._anchor: Anchor | None = None
        if file is not None:
            with contextlib.suppress(FileNotFoundError, ValidationError):
                self._anchor = Anchor.model_validate_json(file.read_bytes())
        if last_stamp_ns is not None:
            then = Reading(boot_id="", steady_ns=0, wall_ns=last_stamp_ns)
            self._anchor = self._anchor or Anchor(stamp_ns=0, run_ns=last_stamp_ns, reading=then)
            self._anchor.stamp_ns = max(self._anchor.stamp_ns, last_stamp_ns)
        self._latest = self._anchor.reading if self._anchor else None
        self._is_first_since_outage = False
        self.stamp_is_a_guess = False
        """Whether the last stamp is the first after a power cut of unknown length."""
        self._now()

    def due(self) -> int | None:
        """Return a step's stamp, once, when its photo is due. Steps that were missed stay so."""
        now = self._now()
        if self._anchor is None:
            return self._give(now.wall_ns // 10**9 * 10**9, 0, now)
        steps, late_ns = divmod(self._since_stamp_ns(self._anchor, now), self._step_ns)
        if steps < 1 or late_ns > LATEST * self._step_ns or self._settling_ns(now):
            return None
        return self._give(self._anchor.stamp_ns + steps * self._step_ns, late_ns, now)

    def wait_s(self) -> float:
        """Return the real time until the next step begins."""
        if self._anchor is None:
            return 0.0
        now = self._now()
        since_ns = self._since_stamp_ns(self._anchor, now)
        steps = max(1, math.ceil(since_ns / self._step_ns - LATEST))
        return max(self._settling_ns(now), (steps * self._step_ns - since_ns) / self._speed) / 1e9

    def _now(self) -> Reading:
        """Read the clocks, and take account of a reboot or a jump since the last reading."""
        before, now = self._latest, self._read()
        self._latest = now
        if self._anchor is None or before is None:
            return now
        jump_ns = (now.wall_ns - now.steady_ns) - (before.wall_ns - before.steady_ns)
        if now.boot_id != before.boot_id:
            self._wake(self._anchor, now)
        elif abs(jump_ns) > JUMP_NS:
            self._take_jump(self._anchor, now, jump_ns)
        return now

    def _wake(self, anchor: Anchor, now: Reading) -> None:
        before, anchor.reading, anchor.outage = anchor.reading, now, None
        away_ns = now.wall_ns - before.wall_ns
        if before.boot_id and away_ns <= now.steady_ns + self._step_ns / self._speed:
            anchor.outage = Outage(
                run_ns=anchor.run_ns, wall_ns=before.wall_ns, woke_ns=now.steady_ns
            )
            self._is_first_since_outage = True
            # A Pi may wake up in the past, but it has been away at least since it booted.
            away_ns = max(away_ns, now.steady_ns)
        anchor.run_ns = max(anchor.stamp_ns, anchor.run_ns + round(away_ns * self._speed))

    def _take_jump(self, anchor: Anchor, now: Reading, jump_ns: int) -> None:
        jump = f"the clock jumped {'forward' if jump_ns > 0 else 'back'} by "
        jump += f"{abs(jump_ns) / 60e9:.0f} min"
        outage = anchor.outage
        if outage is None or jump_ns < 0 or now.steady_ns - outage.woke_ns > CORRECTION_NS:
            self._on_jump(f"{jump}; the steps keep their pace")
            return
        true_ns = outage.run_ns + round((now.wall_ns - outage.wall_ns) * self._speed)
        anchor.run_ns = max(true_ns, anchor.stamp_ns + self._since_stamp_ns(anchor, now))
        anchor.reading, anchor.outage = now, None
        self._on_jump(f"{jump}; that time is counted as part of the power cut")

    def _settling_ns(self, now: Reading) -> float:
        outage = self._anchor.outage if self._anchor else None
        if outage is None:
            return 0.0
        patience_ns = min(NETWORK_TIME_NS, self._step_ns / self._speed)
        return max(0.0, outage.woke_ns + patience_ns - now.steady_ns)

    def _since_stamp_ns(self, anchor: Anchor, now: Reading) -> int:
        passed_ns = round((now.steady_ns - anchor.reading.steady_ns) * self._speed)
        return anchor.run_ns + passed_ns - anchor.stamp_ns

    def _give(self, stamp_ns: int, late_ns: int, now: Reading) -> int:
        outage = self._anchor.outage if self._anchor else None
        self.stamp_is_a_guess = outage is not None and self._is_first_since_outage
        self._is_first_since_outage = False
        run_ns = stamp_ns + late_ns
        self._anchor = Anchor(stamp_ns=stamp_ns, run_ns=run_ns, reading=now, outage=outage)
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
