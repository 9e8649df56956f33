"""From what a user asks for to the setup of a run, new or resumed."""

from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from plant_bringup.run.ending import failed_start_alerted
from plant_bringup.run.folders import refuse_finished
from plant_bringup.run.setups import Setup, setup_of
from plant_controller.controllers.isolated import Isolated
from plant_controller.registry import DEFAULT, load_file, source_of
from plant_core.errors import GrowboxError
from plant_core.plug_ins import absolute_name
from plant_core.rig import DetectorSettings, Rig, load_planar_rig
from plant_core.runs import SIMULATOR, RunFolder, RunSettings, Source
from plant_core.tasks import PAPER_TASK, Task, read_task
from plant_model.model import load_model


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


class Choice(NamedTuple):
    """A controller or a plant, as a run keeps it."""

    name: str
    source: Source
    content: bytes | None = None
    """Of a file."""
    plug_in: str = ""
    """The name to load a user's class by. It comes from the user, and is never stored."""


def choose_controller(name: str, rig: Rig) -> Choice:
    """Check a controller that the user has named."""
    match source := source_of(name):
        case "built_in":
            return Choice(name, source)
        case "plug_in":
            with closing(Isolated(absolute_name(name), rig)) as trial:
                trial.start()
            return Choice(Path(name).name, source, plug_in=absolute_name(name))
        case "file":
            load_file(Path(name), rig)
            return Choice(Path(name).name, source, Path(name).read_bytes())


def earlier_choice(option: str, name: str, source: Source, content: bytes | None) -> Choice:
    """Take a stored run's controller or plant again, unless that would run code."""
    if source == "plug_in":
        raise GrowboxError(
            f"That run used {name[:100]}, and growbox runs only code that you name; "
            f"give {option} again"
        )
    return Choice(name, source, content)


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
    if old and old.mode == request.mode == "sim" and old.simulator != SIMULATOR:
        raise GrowboxError(
            f"The virtual plant of {request.out} has changed since; give --out a new folder"
        )
    seed = request.seed if request.seed is not None else old.seed if old else 0
    rig = load_planar_rig(request.rig)
    rig = old.rig if old and request.rig is None else rig
    if request.mode == "sim":
        # A real plant's first tip and backgrounds say nothing about rendered photos.
        rig = rig.model_copy(update={"detector": DetectorSettings(method=rig.detector.method)})
    if begun and old and request.controller is None:
        controller = earlier_choice(
            "--controller", old.controller, old.controller_source, begun.controller
        )
    else:
        controller = choose_controller(request.controller or DEFAULT, rig)
    if request.mode == "real":
        plant = Choice("", "built_in")
    elif old and request.plant is None:
        plant = earlier_choice("--plant", old.plant, old.plant_source, None)
    else:
        plant = _choose_plant(request.plant, rig)
    if plant.content and request.model is not None:
        raise GrowboxError(f"{request.plant} is already the run's model; leave out --model")
    model = plant.content or _model(request.model, rig) or (begun.model if begun else None)
    generate = request.generate_targets or (old.generate_targets if old else False)
    if request.targets is not None:
        task = request.targets if isinstance(request.targets, Task) else read_task(request.targets)
    elif old:
        task = old.task
    else:
        is_open_loop = (controller.name, controller.source) == ("alternate", "built_in")
        generate |= plant.source == "file" and not is_open_loop
        task = Task() if generate or is_open_loop else _usual_task(plant, rig, seed)
    settings = RunSettings(
        mode=request.mode,
        rig=rig,
        task=task,
        controller=controller.name,
        controller_source=controller.source,
        plant=plant.name,
        plant_source=plant.source,
        simulator=old.simulator if old else SIMULATOR,
        seed=seed,
        generate_targets=generate,
        speed=request.speed or (old.speed if old and request.mode == "real" else None),
        photos=request.mode == "real" or request.render or (old.photos if old else False),
        record=request.record or (old.record if old else False),
        open_network=request.open_network,
    )
    if settings.generate_targets and model is None and not (old and old.generate_targets):
        raise GrowboxError("Targets are generated from a model; give --model FILE")
    if request.mode == "real" and not old:
        from plant_bringup.box.readiness import check_ready

        path = None if isinstance(request.rig, Rig) else request.rig
        check_ready(rig, path, request.out, settings.record)
    return Setup(
        settings=settings,
        controller=controller.content,
        model=model,
        controller_plug_in=controller.plug_in,
        plant_plug_in=plant.plug_in,
    )


def _choose_plant(name: str | None, rig: Rig) -> Choice:
    if name is None:
        return Choice("bean", "built_in")
    from plant_sim.plants import registry  # A real run has no use for it, and little memory.

    make_plant = registry.plants_named(name, rig).make
    match source := registry.source_of(name):
        case "built_in":
            return Choice(name, source)
        case "plug_in":
            make_plant(0)
            return Choice(Path(name).name, source, plug_in=absolute_name(name))
        case "file":
            return Choice(Path(name).name, source, Path(name).read_bytes())


def _usual_task(plant: Choice, rig: Rig, seed: int) -> Task:
    if plant.source != "built_in" or plant.name in ("", "bean"):
        return PAPER_TASK
    from plant_sim.plants.registry import FAMILIES

    return FAMILIES[plant.name](rig).task(seed)


def _model(path: Path | None, rig: Rig) -> bytes | None:
    if path is None:
        return None
    load_model(path, rig)
    return path.read_bytes()
