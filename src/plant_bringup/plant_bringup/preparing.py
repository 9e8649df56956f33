"""From what a user asks for to a run folder, new or resumed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from plant_bringup.setups import Setup, setup_of
from plant_controller.loading import BUILT_IN, load
from plant_controller.model_file import check_lamps, read_tables
from plant_core.errors import GrowboxError
from plant_core.files import write_whole
from plant_core.rig import Detector, Rig, load_rig
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.tasks import PAPER_TASK, Task, read_task
from plant_sim.plants import BEAN


@dataclass(frozen=True)
class Request:
    """A run as asked for. What is None is the default or, on resuming, what the run began with."""

    mode: Literal["sim", "real"]
    out: Path
    rig: Path | Rig | None = None
    controller: str | None = None
    targets: Path | Task | None = None
    plant: str | None = None
    model: Path | None = None
    generate_targets: bool = False
    render: bool = False
    seed: int | None = None
    speed: float | None = None
    record: bool = False
    open_network: bool = False
    """Never inherited: a resumed run is closed unless it is asked for again."""


def choose_controller(name: str, rig: Rig) -> tuple[str, bytes | None]:
    """Check a controller, and return its name and its file's content."""
    load(name, rig)
    return (name, None) if name in BUILT_IN else (Path(name).name, Path(name).read_bytes())


def resolve(request: Request) -> Setup:
    """Read and check every input, before anything is written."""
    folder = RunFolder(request.out)
    _refuse_finished(folder)
    begun = setup_of(folder) if folder.settings_file.exists() else None
    old = begun.settings if begun else None
    rig = request.rig if isinstance(request.rig, Rig) else load_rig(request.rig)
    rig = old.rig if old and request.rig is None else rig
    if request.mode == "sim":
        # A real plant's first tip and backgrounds say nothing about rendered photos.
        rig = rig.model_copy(update={"detector": Detector(method=rig.detector.method)})
    if begun and request.controller is None:
        controller, controller_file = begun.settings.controller, begun.controller
    else:
        controller, controller_file = choose_controller(request.controller or "rule", rig)
    plant = request.plant or (old.plant if old else BEAN)
    model = _model(request, rig) or (begun.model if begun else None)
    generate = request.generate_targets or (old.generate_targets if old else False)
    if request.targets is not None:
        task = request.targets if isinstance(request.targets, Task) else read_task(request.targets)
    elif old:
        task = old.task
    else:
        generate |= request.mode == "sim" and plant != BEAN and controller != "alternate"
        task = Task() if generate or controller == "alternate" else PAPER_TASK
    settings = RunSettings(
        mode=request.mode,
        rig=rig,
        task=task,
        controller=controller,
        plant=_plant_name(plant) if request.mode == "sim" else "",
        seed=request.seed if request.seed is not None else old.seed if old else 0,
        generate_targets=generate,
        speed=request.speed or (old.speed if old and request.mode == "real" else None),
        photos=request.mode == "real" or request.render or (old.photos if old else False),
        record=request.record or (old.record if old else False),
        open_network=request.open_network,
    )
    if settings.generate_targets and model is None:
        raise GrowboxError("Targets are generated from a model; give --model FILE")
    if settings.mode == "sim" and settings.photos and settings.plant != BEAN:
        raise GrowboxError(f"{plant} is a model, which cannot be drawn; leave out --render")
    if request.mode == "real" and not old:
        from plant_bringup.readiness import check_ready

        path = None if isinstance(request.rig, Rig) else request.rig
        check_ready(rig, path, request.out, settings.record)
    return Setup(settings=settings, controller=controller_file, model=model)


@contextmanager
def prepared(out: Path, setup: Setup) -> Iterator[RunFolder]:
    """Yield a folder that is ready for the nodes, and that no other run can take meanwhile."""
    folder = RunFolder(out)
    if out.exists() and not out.is_dir():
        raise GrowboxError(f"{out} is a file; give --out a folder")
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        _refuse_finished(folder)
        files = {folder.controller_file: setup.controller, folder.model_file: setup.model}
        copies = [file for file, content in files.items() if content and not file.exists()]
        is_new = not folder.settings_file.exists()
        if not is_new:
            _refuse_changes(out, setup_of(folder), setup)
            folder.start(setup.settings)
            folder.add_event(Event(kind="resume", frame=folder.count()))
        else:
            _refuse_strangers(folder, files)
            for file in copies:
                write_whole(file, files[file] or b"")
            folder.start(setup.settings)
            for edit in setup.edits:
                folder.add_event(edit)
        folder.health_file.unlink(missing_ok=True)
        try:
            yield folder
        except GrowboxError:
            if is_new:
                _undo_if_empty(folder, copies)
            raise


def _model(request: Request, rig: Rig) -> bytes | None:
    is_model = request.plant not in (None, BEAN)
    if is_model and request.model is not None:
        raise GrowboxError(f"{request.plant} is already the run's model; leave out --model")
    path = Path(str(request.plant)) if is_model else request.model
    if path is None:
        return None
    check_lamps(path, read_tables(path), rig)
    return path.read_bytes()


def _plant_name(plant: str) -> str:
    # A model in a file named bean must not pass for the virtual bean.
    return plant if plant == BEAN or Path(plant).name == BEAN else Path(plant).name


def _refuse_finished(folder: RunFolder) -> None:
    if folder.finished:
        raise GrowboxError(f"{folder.path} holds a finished run; give --out a new folder")


def _refuse_strangers(folder: RunFolder, files: dict[Path, bytes | None]) -> None:
    ours = (folder.steps_file, folder.events_file, folder.health_file, folder.report_file)
    for path in (*files, *ours, folder.clock_file, folder.photos, folder.requests, folder.bag):
        if path.exists() and not (path.is_file() and path.read_bytes() == files.get(path)):
            raise GrowboxError(f"{path} is in the way of a run; give --out a new folder")


def _refuse_changes(out: Path, begun: Setup, asked: Setup) -> None:
    """Hardware, storage and pace may change in mid-run; what the logged steps mean may not."""

    def fixed(setup: Setup) -> dict[str, object]:
        settings, rig = setup.settings, setup.settings.rig
        lamps = [(lamp.name, lamp.x_cm, lamp.y_cm) for lamp in rig.lamps]
        return {
            "mode": (settings.mode, settings.photos, settings.bag, settings.topic),
            "rig": (rig.step_min, lamps, rig.view),
            "controller": setup.controller or settings.controller,
            "targets": (settings.task, settings.generate_targets),
            "plant or model": (settings.plant == BEAN, setup.model),
            "seed": settings.seed,
        }

    before, now = fixed(begun), fixed(asked)
    if changed := [name for name in before if before[name] != now[name]]:
        raise GrowboxError(
            f"{out} holds an unfinished run that differs in its {' and '.join(changed)}; "
            "leave that option out to resume it, or give --out a new folder"
        )


def _undo_if_empty(folder: RunFolder, copies: list[Path]) -> None:
    """Let a run that failed before its first step be tried again with other settings."""
    if folder.count() == 0 and not any(folder.photos.iterdir()) and not folder.bag.exists():
        folder.photos.rmdir()
        made = (folder.steps_file, folder.events_file, folder.health_file, folder.clock_file)
        for file in (*made, *copies, folder.settings_file):
            file.unlink(missing_ok=True)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GrowboxError(f"{out} is in use by another run; stop that one first") from None
        yield
    finally:
        os.close(descriptor)
