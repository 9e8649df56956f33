"""A family with other equations than the rod's, so that nothing is tuned on rods alone."""

from collections.abc import Sequence
from typing import NamedTuple

from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.arithmetic import Number, fading, lagged, turn, wandered
from plant_sim.plants.base import Vector, draw_traits, zigzag
from plant_sim.plants.lighting import Lighting

RANGES = {
    "growth_mm_h": (1.5, 2.8),
    "delay_min": (20.0, 75.0),
    "response_min": (45.0, 130.0),
    "reach": (0.3, 0.75),
    "saturation": (0.0, 1.0),
    "adaptation": (0.0, 0.35),
    "adaptation_min": (100.0, 600.0),
    "sway": (0.03, 0.23),
    "period_min": (80.0, 330.0),
    "steady_turns": (3.0, 20.0),
    "wander": (0.005, 0.03),
}
DELAY_LAGS = 4
TALLEST_CM, WANDER_MIN = 40.0, 300.0
USUAL_PULL = 0.83
"""The level part of the light from one of the paper's lamps."""


class Traits(NamedTuple):
    growth_mm_h: Number
    delay_min: Number
    response_min: Number
    reach: Number
    saturation: Number
    adaptation: Number
    adaptation_min: Number
    sway: Number
    period_min: Number
    steady_turns: Number
    wander: Number


class Axis(NamedTuple):
    tilt: Number
    pending: tuple[Number, ...]
    adapted: Number
    lean: Number
    push: Number
    sway: Number
    sway_ahead: Number


class Vine(NamedTuple):
    traits: Traits
    strengths: tuple[Number, ...]
    length_cm: Number
    axes: tuple[Axis, ...]


class Vines:
    """A straight shoot on a hinge. Light reaches it after a delay, and it makes for a lean.

    Its sway is a rhythm driven by noise, which adds to that lean and which nothing resists. It
    is as late as Arabidopsis at its latest, and at its widest sways more than a sunflower.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self._lighting = rig, Lighting(rig)

    def seedling(self, seed: int) -> Vine:
        rng = Stream.VINE.rng(seed)
        traits, length_cm = Traits(**draw_traits(RANGES, rng)), rng.uniform(2, 4)
        # On record, only slow nutation is wide.
        traits = traits._replace(
            sway=traits.sway * (traits.period_min / RANGES["period_min"][1]) ** 1.3
        )
        axes = tuple(
            Axis(0.1 * tilt, (0.0,) * DELAY_LAGS, 0.0, 0.1 * tilt, *others)
            for tilt, *others in rng.standard_normal((2, 4)).tolist()
        )
        strengths = rng.lognormal(0, 0.2, len(self.rig.lamps)).tolist()
        return Vine(traits, tuple(strengths), length_cm, axes)

    def grown(
        self, vine: Vine, shares: Sequence[Number], minutes: float, chances: Sequence[Number]
    ) -> Vine:
        traits, doses = vine.traits, self._lighting.doses(self.tip(vine), shares)
        lamps = list(zip(doses, vine.strengths, strict=True))
        pulls = [sum(dose * own * way[axis] for (dose, way), own in lamps) for axis in (0, 2)]
        square = (pulls[0] ** 2 + pulls[1] ** 2) / USUAL_PULL**2
        scale = ((1 + traits.saturation) / (1 + traits.saturation * square)) ** 0.5 / USUAL_PULL
        axes = tuple(
            _moved(axis, traits, scale * pull, minutes, chances[3 * number :])
            for number, (axis, pull) in enumerate(zip(vine.axes, pulls, strict=True))
        )
        room = 1 - (vine.length_cm / TALLEST_CM) ** 2
        length_cm = vine.length_cm + minutes * traits.growth_mm_h / 600 * room
        return vine._replace(length_cm=length_cm, axes=axes)

    def tip(self, vine: Vine) -> Vector:
        x, z = (axis.lean + vine.traits.sway * axis.sway for axis in vine.axes)
        height_cm = vine.length_cm / (1 + x * x + z * z) ** 0.5
        return x * height_cm, height_cm, z * height_cm

    def outline(self, vine: Vine) -> list[Vector]:
        return [(0.0, 0.0, 0.0), self.tip(vine)]

    def task(self, seed: int) -> Task:
        return zigzag(seed, (6.0, 9.0, 12.0))


def _moved(
    axis: Axis, traits: Traits, pull: Number, minutes: float, chances: Sequence[Number]
) -> Axis:
    pending = []
    for before in axis.pending:
        pending.append(
            pull := before + (pull - before) * minutes / (minutes + traits.delay_min / DELAY_LAGS)
        )
    adapted = lagged(axis.adapted, pull, traits.adaptation_min, minutes)
    push = wandered(axis.push, WANDER_MIN, minutes, chances[0])
    wanted = axis.tilt + traits.reach * (pull - traits.adaptation * adapted) + traits.wander * push
    cosine, sine = turn(traits.period_min, minutes)
    kept = fading(traits.steady_turns * traits.period_min, minutes)
    # Only the sway's speed is jolted, so the tip's way is smooth.
    jolt = (2 * (1 - kept * kept)) ** 0.5 * chances[1]
    return Axis(
        axis.tilt,
        tuple(pending),
        adapted,
        lagged(axis.lean, wanted, traits.response_min, minutes),
        push,
        kept * (cosine * axis.sway + sine * axis.sway_ahead),
        kept * (cosine * axis.sway_ahead - sine * axis.sway) + jolt,
    )
