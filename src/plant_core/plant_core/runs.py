"""A run folder: what the nodes write, and what resuming, `report` and `watch` read."""

import contextlib
import csv
import errno
import json
import os
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from plant_core.errors import GrowboxError
from plant_core.files import read_limited, write_whole
from plant_core.geometry import Floats, Point, Shares
from plant_core.rig import Rig
from plant_core.tables import csv_text
from plant_core.tasks import Task
from plant_core.tracks import STEM_COLUMNS, TIP_COLUMNS, TrackRow, stem_columns

FORMAT = 1
EDITS = ("add_target", "remove_target", "finish")
REFUSED = 78
"""The exit status of a node that cannot start, and has said why."""


class RunSettings(BaseModel):
    """Everything that decides a run, resolved when it starts."""

    format: int = FORMAT
    mode: Literal["sim", "real", "replay"]
    rig: Rig
    task: Task
    controller: str
    """`rule`, `alternate`, or the name of the file that was copied to controller.json."""
    plant: str = ""
    """In a simulation: `bean`, or the name of the file that was copied to model.npz."""
    seed: int = 0
    generate_targets: bool = False
    speed: float | None = None
    photos: bool = True
    """Whether steps begin with a photo; a simulation or a replay may give only tips."""
    record: bool = False
    open_network: bool = False
    bag: Path | None = None
    topic: str = ""
    """In a replay: what is played."""


@dataclass(frozen=True)
class Step:
    """A frame, the light that led to it, and what was decided on seeing it."""

    seen: TrackRow
    stamp_ns: int
    lit: Shares | None
    target_id: int | None
    target_cm: Point | None
    command: Shares


class Event(BaseModel):
    """Something besides a step. It takes effect before the step numbered `frame` is decided."""

    kind: str
    """One of `EDITS`, or news such as `gap`, `fault` and `resume`."""
    frame: int = 0
    stamp_ns: int | None = None
    """For an edit: the stamp of the last step before it."""
    message: str = ""
    point_cm: Point | None = None
    target_id: int | None = None
    request: str = ""
    """The request that caused it, so that none is carried out twice."""


class NodeHealth(BaseModel):
    level: Literal["ok", "warn", "error", "stale"]
    message: str
    heard_at: float
    """Unix time."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "settings.json"
        self.steps_file = path / "steps.csv"
        self.events_file = path / "events.jsonl"
        self.health_file = path / "health.json"
        self.clock_file = path / "clock.json"
        self.summary_file = path / "summary.json"
        self.controller_file = path / "controller.json"
        self.model_file = path / "model.npz"
        self.report_file = path / "report.html"
        self.log_file = path / "nodes.log"
        self.photos = path / "photos"
        self.requests = path / "requests"
        self.bag = path / "bag"

    @property
    def finished(self) -> bool:
        return self.summary_file.exists()

    def photo(self, frame: int) -> Path:
        return self.photos / f"{frame:06}.jpg"

    def start(self, settings: RunSettings) -> None:
        """Begin a run, or go on with one under these settings."""
        write_whole(self.settings_file, settings.model_dump_json(indent=2))
        self.photos.mkdir(exist_ok=True)
        if not self.steps_file.exists():
            write_whole(self.steps_file, csv_text([step_columns(settings.rig)]))
        for log in (self.steps_file, self.events_file):
            if log.exists() and (whole := sum(map(len, _whole_lines(log)))) < log.stat().st_size:
                os.truncate(log, whole)

    def settings(self) -> RunSettings:
        if not self.settings_file.exists():
            raise GrowboxError(f"{self.path} is not a run folder; give the --out of growbox run")
        try:
            settings = RunSettings.model_validate_json(read_limited(self.settings_file, 10))
        except ValidationError as error:
            raise GrowboxError(f"{self.settings_file} is damaged; restore it") from error
        if settings.format > FORMAT:
            raise GrowboxError(f"{self.path} was made by a newer growbox; upgrade to open it")
        return settings

    def add_step(self, step: Step, rig: Rig, *, sync: bool = True) -> None:
        lamps = rig.lamp_names
        lit = [None if step.lit is None else step.lit.get(lamp, 0.0) for lamp in lamps]
        target = [step.target_id, *(step.target_cm or (None, None))]
        command = [step.command.get(lamp, 0.0) for lamp in lamps]
        frame, time_min, lamp, x_px, y_px, x_cm, y_cm, status = step.seen.tip_cells()
        # The tip and the command keep every digit, so that a resumed controller is the same one.
        cells = [frame, time_min, lamp, x_px, y_px, _exact(x_cm), _exact(y_cm), status, *target]
        cells += [*map(_exact, command + lit), step.stamp_ns, *step.seen.stem_cells()]
        _append(self.steps_file, csv_text([cells]), sync)

    def steps(self, rig: Rig) -> list[Step]:
        return list(self.each_step(rig))

    def each_step(self, rig: Rig) -> Iterator[Step]:
        return (step for step, _ in self._read_steps(0, rig))

    def steps_after(self, offset: int, rig: Rig) -> tuple[list[Step], int]:
        """Return the steps from a place in the file on, and the place to go on from."""
        found = list(self._read_steps(offset, rig))
        return [step for step, _ in found], found[-1][1] if found else offset

    def _read_steps(self, offset: int, rig: Rig) -> Iterator[tuple[Step, int]]:
        columns, lamps = step_columns(rig), rig.lamp_names
        if not self.steps_file.exists():
            raise GrowboxError(f"{self.steps_file} is missing; restore it")
        for number, line in enumerate(_whole_lines(self.steps_file, offset), start=1):
            is_header, offset = offset == 0, offset + len(line)
            try:
                cells = next(csv.reader([line.decode("utf-8-sig")]))
                if not (is_header and cells == columns):
                    yield _step(dict(zip(columns, cells, strict=True)), lamps), offset
            except (ValueError, csv.Error) as error:
                problem = "not as growbox wrote it; restore the file, and edit only copies"
                raise GrowboxError(f"{self.steps_file}, line {number}: {problem}") from error

    def count(self) -> int:
        """Return the number of finished steps, which is also the next frame's number."""
        return sum(1 for _ in _whole_lines(self.steps_file)) - 1

    def add_event(self, event: Event) -> None:
        _append(self.events_file, event.model_dump_json(exclude_defaults=True) + "\n", sync=True)

    def events(self) -> list[Event]:
        try:
            return [Event.model_validate_json(line) for line in _whole_lines(self.events_file)]
        except ValidationError as error:
            raise GrowboxError(f"{self.events_file} is damaged; restore it") from error

    def request(self, event: Event) -> None:
        """Ask the run for a change. The controller logs it and takes it up at its next step."""
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        write_whole(self.requests / f"{name}.json", event.model_dump_json())

    def pending(self) -> list[Event]:
        """Return the requests that are not yet among the events, oldest first."""
        asked = []
        for file in sorted(self.requests.glob("[!.]*.json")):
            with contextlib.suppress(FileNotFoundError, ValidationError):
                event = Event.model_validate_json(file.read_bytes())
                asked.append(event.model_copy(update={"request": file.stem}))
        logged = {event.request for event in self.events()} if asked else set()
        return [event for event in asked if event.request not in logged]

    def take_up(self, event: Event) -> None:
        """Log a request as carried out."""
        self.add_event(event)
        (self.requests / f"{event.request}.json").unlink(missing_ok=True)

    def health(self) -> dict[str, NodeHealth]:
        nodes = json.loads(self.health_file.read_bytes()) if self.health_file.exists() else {}
        return {name: NodeHealth(**fields) for name, fields in nodes.items()}

    def summary(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.summary_file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise GrowboxError(f"{self.summary_file} is damaged; copy the run again") from error


def step_columns(rig: Rig) -> list[str]:
    shares = [f"{kind}_{lamp}" for kind in ("command", "lit") for lamp in rig.lamp_names]
    target = ["target_id", "target_x_cm", "target_y_cm"]
    return [*TIP_COLUMNS, *target, *shares, "stamp_ns", *STEM_COLUMNS]


def _step(row: dict[str, str], lamps: tuple[str, ...]) -> Step:
    def point(x: str, y: str) -> Point | None:
        return (float(row[x]), float(row[y])) if row[x] else None

    def stem(unit: str) -> Floats | None:
        cells = [row[column] for column in stem_columns(unit)]
        return np.array(cells, float).reshape(-1, 2) if cells[0] else None

    def shares(kind: str) -> Shares:
        return {lamp: share for lamp in lamps if (share := float(row[f"{kind}_{lamp}"]))}

    seen = TrackRow(
        frame=int(row["frame"]),
        time_min=float(row["time_min"]),
        lamp=row["lamp"],
        status=row["status"],
        tip_px=point("x_px", "y_px"),
        tip_cm=point("x_cm", "y_cm"),
        stem_px=stem("px"),
        stem_cm=stem("cm"),
    )
    return Step(
        seen=seen,
        stamp_ns=int(row["stamp_ns"]),
        lit=shares("lit") if row[f"lit_{lamps[0]}"] else None,
        target_id=int(row["target_id"]) if row["target_id"] else None,
        target_cm=point("target_x_cm", "target_y_cm"),
        command=shares("command"),
    )


def _exact(number: object) -> Decimal | None:
    return None if number is None else Decimal(str(number))


def _whole_lines(path: Path, offset: int = 0) -> Iterator[bytes]:
    """Yield a log's lines, without the part of one that a crash, or a writer at work, left."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        yield from takewhile(lambda line: line.endswith(b"\n"), file)


def _append(path: Path, line: str, sync: bool) -> None:
    content = line.encode()
    with path.open("ab", buffering=0) as file:
        written = file.write(content)
        if written < len(content):
            file.truncate(file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        if sync:
            os.fsync(file.fileno())
