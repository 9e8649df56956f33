"""Which nodes make a run, and their parameters. `growbox run` and the launch files read this."""

from dataclasses import dataclass

from plant_core.runs import RunFolder

Parameters = dict[str, str | int | float | bool]


@dataclass(frozen=True)
class NodeSpec:
    name: str
    """The node's name, which is also that of its executable."""
    module: str
    """Holds the node's class and a `main`."""
    parameters: Parameters

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


def graph(folder: RunFolder, **common: int | str) -> list[NodeSpec]:
    """Return a run's nodes, with the one that begins each step last. All get `common`."""
    settings = folder.settings()
    real = settings.mode == "real"

    def node(name: str, module: str, **parameters: str | int | float | bool) -> NodeSpec:
        return NodeSpec(name, module, {"run": str(folder.path.absolute()), **common, **parameters})

    # A simulation or a replay can be made again, so it need not wait for the disk at each step.
    nodes = [
        node("recorder", "plant_bringup.recorder", sync=real),
        node("controller", "plant_controller.node", sync=real),
    ]
    if settings.photos:
        nodes.append(node("detector", "plant_detector.node"))
    if settings.mode == "replay":
        return [*nodes, node("player", "plant_bringup.player")]
    nodes.append(node("lights", "plant_lights.node", driver="rig" if real else "none"))
    if real:
        return [*nodes, node("camera", "plant_camera.node")]
    plant = str(folder.model_file.absolute()) if settings.plant_source == "file" else settings.plant
    pace = {"render": settings.photos, "speed": settings.speed or 0.0}
    return [*nodes, node("sim", "plant_sim.node", plant=plant, seed=settings.seed, **pace)]
