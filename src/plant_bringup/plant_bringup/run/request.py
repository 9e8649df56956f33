"""From what a user asks for to the setup of a run, new or resumed."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from plant_bringup.run.ending import failed_start_alerted
from plant_bringup.run.folders import refuse_finished
from plant_bringup.run.setups import Setup, setup_of
from plant_controller.registry import BUILT_IN, load
from plant_core.errors import GrowboxError
from plant_core.rig import DetectorSettings, Rig, load_rig
from plant_core.runs import RunFolder, RunSettings
from plant_core.tasks import PAPER_TASK, Task, read_task
from plant_model.model_file import check_lamps, read_tables
from plant_sim.plants.registry import BEAN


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
    real = request.mode == "real"
    with failed_start_alerted(request.out, request.rig) if real else nullcontext():
        return _resolve(request)


def _resolve(request: Request) -> Setup:
    folder = RunFolder(request.out)
    refuse_finished(folder)
    begun = setup_of(folder) if folder.settings_file.exists() else None
    old = begun.settings if begun else None
    rig = request.rig if isinstance(request.rig, Rig) else load_rig(request.rig)
    rig = old.rig if old and request.rig is None else rig
    if request.mode == "sim":
        # A real plant's first tip and backgrounds say nothing about rendered photos.
        rig = rig.model_copy(update={"detector": DetectorSettings(method=rig.detector.method)})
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
    if settings.generate_targets and model is None and not (old and old.generate_targets):
        raise GrowboxError("Targets are generated from a model; give --model FILE")
    if settings.mode == "sim" and settings.photos and settings.plant != BEAN:
        raise GrowboxError(f"{plant} is a model, which cannot be drawn; leave out --render")
    if request.mode == "real" and not old:
        from plant_bringup.box.readiness import check_ready

        path = None if isinstance(request.rig, Rig) else request.rig
        check_ready(rig, path, request.out, settings.record)
    return Setup(settings=settings, controller=controller_file, model=model)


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
