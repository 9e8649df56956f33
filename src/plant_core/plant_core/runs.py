"""A run folder: what the nodes write, and what resuming, `report` and `watch` read."""

import contextlib
import json
import time
import uuid
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.io.files import read_limited, write_whole
from plant_core.io.line_logs import LineLog
from plant_core.rig import Rig
from plant_core.steps import Step, StepRows
from plant_core.tasks import Task

FORMAT = 1
SIMULATOR = 2
EDITS = ("add_target", "remove_target", "confirm_tip", "finish")
REFUSED = 78
"""The exit status of a node that cannot start, and has said why."""
MOST_UNLOGGED = 1000
EXTERNAL = "external"

Source = Literal["built_in", "file", "plug_in"]


class RunSettings(BaseModel):
    """Everything that decides a run, resolved when it starts."""

    format: int = FORMAT
    mode: Literal["sim", "real", "replay"]
    rig: Rig
    task: Task
    controller: str
    """A name to show. Only a built-in one is ever looked up."""
    controller_source: Source = "built_in"
    """A `file` was copied to controller.json."""
    plant: str = ""
    """In a simulation, or a replay of one: likewise."""
    plant_source: Source = "built_in"
    """A `file` was copied to model.npz."""
    simulator: int = 1
    """The version of the simulated plants. A seed gives the same plant only within one."""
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
    sha256: dict[str, str] | None = None
    """Of each file that was copied into the folder, by name. Release 0.1.0 kept none."""

    @model_validator(mode="after")
    def _knows_its_sources(self) -> Self:
        """Release 0.1.0 stored none, and took any name but its built-in ones for a file's."""
        for role, built_in in (("controller", ("rule", "alternate")), ("plant", ("", "bean"))):
            if (
                f"{role}_source" not in self.model_fields_set
                and getattr(self, role) not in built_in
            ):
                setattr(self, f"{role}_source", "file")
        return self

    @property
    def lit_its_plant(self) -> bool:
        """Whether the light in the log shone on the plant in the photos."""
        is_at_a_desk = self.rig.camera.source == "footage" or self.rig.strips.driver == "none"
        return self.mode == "sim" or (self.mode == "real" and not is_at_a_desk)

    @property
    def is_steered_from_outside(self) -> bool:
        return (self.controller, self.controller_source) == (EXTERNAL, "built_in")

    @property
    def is_steered_by_users_code(self) -> bool:
        return self.controller_source == "plug_in" or self.is_steered_from_outside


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


class EventLog(LineLog):
    def __init__(self, path: Path) -> None:
        super().__init__(path, lambda line: line.endswith(b"}"))

    def add(self, event: Event) -> None:
        self.append(event.model_dump_json(exclude_defaults=True) + "\n", sync=True, create=True)

    def events(self) -> list[Event]:
        try:
            return [Event.model_validate_json(line.decode("utf-8-sig")) for line, _ in self.lines()]
        except ValueError as error:
            raise GrowboxError(f"{self.path} is damaged; restore it") from error


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "settings.json"
        self.steps_file = path / "steps.csv"
        self.events_file = path / "events.jsonl"
        self.edits_file = path / "edits.jsonl"
        self.health_file = path / "health.json"
        self.clock_file = path / "clock.json"
        self.summary_file = path / "summary.json"
        self.controller_file = path / "controller.json"
        self.model_file = path / "model.npz"
        self.report_file = path / "report.html"
        self.log_file = path / "nodes.log"
        self.wrap_up_file = path / ".wrap-up-pending"
        self.photos = path / "photos"
        self.requests = path / "requests"
        self.bag = path / "bag"
        self.event_log = EventLog(self.events_file)
        self.edit_log = EventLog(self.edits_file)
        """A second copy of the events that steering cannot do without."""

    @property
    def finished(self) -> bool:
        return self.summary_file.exists()

    @property
    def wrapped_up(self) -> bool:
        """Whether the report, the last copy and the last alert have followed the finish."""
        return self.finished and self.report_file.exists() and not self.wrap_up_file.exists()

    def photo(self, frame: int) -> Path:
        return self.photos / f"{frame:06}.jpg"

    def start(self, settings: RunSettings) -> None:
        """Begin a run."""
        self.write_settings(settings)
        self.photos.mkdir(exist_ok=True)
        write_whole(self.steps_file, StepRows(settings.rig).header)
        self.edits_file.touch()
        self.events_file.touch()

    def write_settings(self, settings: RunSettings) -> None:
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

    @cached_property
    def step_log(self) -> LineLog:
        return LineLog(self.steps_file, lambda line: StepRows(self.settings().rig).is_whole(line))

    def add_step(self, step: Step, rig: Rig, *, sync: bool = True) -> None:
        self.step_log.append(StepRows(rig).text(step), sync=sync)

    def steps(self, rig: Rig) -> list[Step]:
        return list(self.each_step(rig))

    def each_step(self, rig: Rig) -> Iterator[Step]:
        return (step for step, _ in self.steps_from(0, rig))

    def steps_after(self, offset: int, rig: Rig) -> tuple[list[Step], int]:
        """Return the steps from a place in the file on, and the place to go on from."""
        found = list(self.steps_from(offset, rig))
        return [step for step, _ in found], found[-1][1] if found else offset

    def steps_from(self, offset: int, rig: Rig) -> Iterator[tuple[Step, int]]:
        """Yield each step from a place in the file on, with the place after it."""
        if not self.steps_file.exists():
            raise GrowboxError(f"{self.steps_file} is missing; restore it")
        rows = StepRows(rig)
        for number, (line, end) in enumerate(self.step_log.lines(offset), start=1):
            try:
                if offset or number > 1:
                    yield rows.step(line), end
                elif not rows.is_header(line):
                    raise ValueError("no header")
            except ValueError as error:
                problem = "not as growbox wrote it; restore the file, and edit only copies"
                raise GrowboxError(f"{self.steps_file}, line {number}: {problem}") from error

    def count(self) -> int:
        """Return the number of finished steps, which is also the next frame's number."""
        return max(0, sum(1 for _ in self.step_log.lines()) - 1)

    def add_event(self, event: Event) -> None:
        self.event_log.add(event)
        if event.kind in EDITS:
            with contextlib.suppress(OSError):
                self.edit_log.add(event)

    def events(self) -> list[Event]:
        return self.event_log.events()

    def edits(self) -> list[Event]:
        """Return the changes that were made to the run, from whichever log has more of them."""
        logged = [event for event in self.events() if event.kind in EDITS]
        return max(logged, self.edit_log.events(), key=len)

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
        """Return no nodes where a power cut has left the file empty."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            nodes = json.loads(self.health_file.read_bytes())
            return {name: NodeHealth(**fields) for name, fields in nodes.items()}
        return {}

    def summary(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.summary_file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise GrowboxError(f"{self.summary_file} is damaged; copy the run again") from error


class EventQueue:
    """News for a run's events. What a full or read-only disk refuses waits for the next `flush`."""

    def __init__(self, folder: RunFolder | None) -> None:
        self._folder = folder
        self._waiting: deque[Event] = deque(maxlen=MOST_UNLOGGED)

    def add(self, kind: str, message: str = "", frame: int | None = None) -> None:
        if self._folder is not None:
            with contextlib.suppress(OSError, GrowboxError):
                frame = self._folder.count() if frame is None else frame
            self._waiting.append(Event(kind=kind, frame=frame or 0, message=message))
            self.flush()

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            while self._waiting and self._folder is not None:
                self._folder.add_event(self._waiting[0])
                self._waiting.popleft()
