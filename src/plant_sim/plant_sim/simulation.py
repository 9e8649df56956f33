"""One simulated plant's life under a controller, without ROS."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from plant_controller.controller import Alternate
from plant_controller.steering import Decision, Steering
from plant_core.geometry import Floats, Point, Shares
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_sim.plants.base import Plant

DETECTOR_NOISE_CM = 0.05


@dataclass(frozen=True)
class Moment:
    """What was seen after a step under `lit`, and what was decided next."""

    time_min: float
    lit: Shares
    tip_cm: Point
    stem_cm: Floats | None
    decision: Decision


def episode(
    plant: Plant,
    steering: Steering,
    seed: int,
    noise_cm: float = DETECTOR_NOISE_CM,
    with_stems: bool = False,
) -> Iterator[Moment]:
    """Steer a plant until the run ends. While a moment is yielded, the plant is as it shows."""
    rng = Stream.TIP_NOISE.rng(seed)
    stem_rng = Stream.STEM_NOISE.rng(seed)
    step_min = steering.rig.step_min
    lit: Shares = {}
    for step in count():
        (x, y), (dx, dy) = plant.tip_cm, rng.normal(0, noise_cm, 2).tolist()
        tip = (x + dx, y + dy)
        stem = plant.stem_cm if with_stems else None
        if stem is not None:
            stem = np.vstack([stem[:-1] + stem_rng.normal(0, noise_cm, stem[:-1].shape), tip])
        decision = steering.step(step * step_min, tip, stem)
        yield Moment(step * step_min, lit, tip, stem, decision)
        if decision.finished:
            return
        lit = decision.command
        plant.grow(lit, step_min)


def alternating_track(plant: Plant, rig: Rig, seed: int, with_stems: bool = False) -> Track:
    """Return a plant's track under the paper's alternating light, with a detector's noise."""
    steering = Steering(Alternate(rig), Task(), rig)
    moments = list(episode(plant, steering, seed, with_stems=with_stems))
    stems = [moment.stem_cm for moment in moments if moment.stem_cm is not None]
    return Track(
        name=f"simulated plant {seed}",
        time_min=np.array([moment.time_min for moment in moments]),
        lit=np.array([[m.lit.get(lamp, 0.0) for lamp in rig.lamp_names] for m in moments]),
        tip_cm=np.array([moment.tip_cm for moment in moments]),
        stem_cm=np.array(stems) if stems else None,
    )
