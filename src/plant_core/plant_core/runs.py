"""A run folder: what the nodes write, and what resuming, `report` and `watch` read."""

import csv
import io
import json
import os
import time
import uuid
from dataclasses import dataclass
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
    """`add_target`, `remove_target`, or news such as `gap`, `fault` and `resume`."""
    frame: int = 0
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
        self.photos = path / "photos"
        self.requests = path / "requests"
        self.bag = path / "bag"

    @property
    def finished(self) -> bool:
        return self.summary_file.exists()

    def photo(self, frame: int) -> Path:
        return self.photos / f"{frame:06}.jpg"

    def start(self, settings: RunSettings) -> None:
        write_whole(self.steps_file, csv_text([step_columns(settings.rig)]))
        write_whole(self.settings_file, settings.model_dump_json(indent=2))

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
        cells = [*step.seen.tip_cells(), *target, *command, *lit, step.stamp_ns]
        _append(self.steps_file, csv_text([cells + step.seen.stem_cells()]), sync)

    def steps(self, rig: Rig) -> list[Step]:
        rows = csv.DictReader(io.StringIO(_whole_lines(self.steps_file)))
        return [_step(row, rig.lamp_names) for row in rows]

    def count(self) -> int:
        """Return the number of finished steps, which is also the next frame's number."""
        with self.steps_file.open("rb") as file:
            return sum(line.endswith(b"\n") for line in file) - 1

    def add_event(self, event: Event) -> None:
        _append(self.events_file, event.model_dump_json(exclude_defaults=True) + "\n", sync=True)

    def events(self) -> list[Event]:
        lines = _whole_lines(self.events_file).split("\n")[:-1]
        return [Event.model_validate_json(line) for line in lines]

    def request(self, event: Event) -> None:
        """Ask the run for a change. The controller logs it and takes it up at its next step."""
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        named = event.model_copy(update={"request": name})
        write_whole(self.requests / f"{name}.json", named.model_dump_json())

    def health(self) -> dict[str, NodeHealth]:
        nodes = json.loads(self.health_file.read_bytes()) if self.health_file.exists() else {}
        return {name: NodeHealth(**fields) for name, fields in nodes.items()}

    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.summary_file.read_bytes()))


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


def _whole_lines(path: Path) -> str:
    """Return a log without the part of a line that a crash, or a writer at work, left last."""
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1].decode()


def _append(path: Path, line: str, sync: bool) -> None:
    with path.open("ab") as file:
        file.write(line.encode())
        if sync:
            file.flush()
            os.fsync(file.fileno())
