"""A family with other equations again. It is kept for testing: nothing may be tuned on it."""

from collections.abc import Sequence
from typing import NamedTuple

from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.arithmetic import Number, lagged, ramp, turn, wandered
from plant_sim.plants.base import Vector, draw_traits, zigzag
from plant_sim.plants.lighting import Lighting

RANGES = {
    "growth_mm_h": (1.6, 2.8),
    "hand_on_min": (5.0, 14.0),
    "bend_min": (50.0, 130.0),
    "most_bend": (0.14, 0.3),
    "half_dose": (0.3, 3.0),
    "tiring": (0.05, 0.3),
    "sway": (0.02, 0.14),
    "period_min": (85.0, 320.0),
    "unsteadiness": (0.04, 0.25),
}
JOINTS = 6
TALLEST_CM, TIRING_MIN, AGEING_CM = 36.0, 200.0, 14.0


class Traits(NamedTuple):
    growth_mm_h: Number
    hand_on_min: Number
    bend_min: Number
    most_bend: Number
    half_dose: Number
    tiring: Number
    sway: Number
    period_min: Number
    unsteadiness: Number


class Side(NamedTuple):
    """Along one level axis. Joints count from the tip down."""

    tilt: Number
    tired: Number
    signals: tuple[Number, ...]
    bends: tuple[Number, ...]


class Reed(NamedTuple):
    traits: Traits
    strengths: tuple[Number, ...]
    length_cm: Number
    rhythm: tuple[Number, Number]
    pace: Number
    sides: tuple[Side, ...]


class Reeds:
    """A chain of joints, down which a signal from the tip is handed on.

    Each lamp's dose saturates, the tip tires of a steady light, and joints age from the base up.
    The sway is a self-excited circling, which the signal disturbs.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self._lighting = rig, Lighting(rig)

    def seedling(self, seed: int) -> Reed:
        rng = Stream.REED.rng(seed)
        traits, length_cm = Traits(**draw_traits(RANGES, rng)), rng.uniform(2.5, 3.5)
        at_rest = (0.0,) * JOINTS
        sides = tuple(Side(tilt, 0.0, at_rest, at_rest) for tilt in rng.normal(0, 0.1, 2).tolist())
        now, ahead = rng.normal(0, 0.6, 2).tolist()
        strengths = rng.uniform(0.7, 1.3, len(self.rig.lamps)).tolist()
        return Reed(traits, tuple(strengths), length_cm, (now, ahead), 0.0, sides)

    def grown(
        self, reed: Reed, shares: Sequence[Number], minutes: float, chances: Sequence[Number]
    ) -> Reed:
        traits, doses = reed.traits, self._lighting.doses(self.tip(reed), shares)
        felt = [
            (own * dose * (1 + traits.half_dose) / (dose + traits.half_dose), way)
            for (dose, way), own in zip(doses, reed.strengths, strict=True)
        ]
        sides = tuple(
            _bent(reed, side, sum(dose * way[axis] for dose, way in felt) + 0.15 * jolt, minutes)
            for side, axis, jolt in zip(reed.sides, (0, 2), chances, strict=False)
        )
        pace = wandered(reed.pace, 240.0, minutes, chances[2])
        cosine, sine = turn(
            traits.period_min / (0.2 + ramp(0.8 + traits.unsteadiness * pace)), minutes
        )
        now, ahead = reed.rhythm
        turns = minutes / traits.period_min
        swelling = 1 + turns * 0.5 * (1 - now * now - ahead * ahead)
        swelling += 2 * traits.unsteadiness * turns**0.5 * chances[3]
        now, ahead = (
            now + 0.6 * turns * sides[0].signals[0],
            ahead + 0.6 * turns * sides[1].signals[0],
        )
        room = 1 - (reed.length_cm / TALLEST_CM) ** 2
        return reed._replace(
            length_cm=reed.length_cm + minutes * traits.growth_mm_h / 600 * room,
            rhythm=(
                swelling * (cosine * now + sine * ahead),
                swelling * (cosine * ahead - sine * now),
            ),
            pace=pace,
            sides=sides,
        )

    def tip(self, reed: Reed) -> Vector:
        return self.outline(reed)[-1]

    def outline(self, reed: Reed) -> list[Vector]:
        (along_x, along_z), joints = reed.sides, [(0.0, 0.0, 0.0)]
        x, z = along_x.tilt, along_z.tilt
        sway_x, sway_z = (2 * reed.traits.sway * part / JOINTS for part in reed.rhythm)
        for bend_x, bend_z in zip(along_x.bends[::-1], along_z.bends[::-1], strict=True):
            x, z = x + bend_x + sway_x, z + bend_z + sway_z
            rise_cm = reed.length_cm / JOINTS / (1 + x * x + z * z) ** 0.5
            last_x, last_y, last_z = joints[-1]
            joints.append((last_x + x * rise_cm, last_y + rise_cm, last_z + z * rise_cm))
        return list(joints)

    def task(self, seed: int) -> Task:
        return zigzag(seed, (6.0, 9.0, 12.0))


def _bent(reed: Reed, side: Side, pull: Number, minutes: float) -> Side:
    traits, tired = reed.traits, lagged(side.tired, pull, TIRING_MIN, minutes)
    signal, signals, bends = pull - traits.tiring * tired, [], []
    for joint, (before, bend) in enumerate(zip(side.signals, side.bends, strict=True)):
        signals.append(signal := lagged(before, signal, traits.hand_on_min, minutes))
        age = 1 + (reed.length_cm * joint / JOINTS / AGEING_CM) ** 2
        bends.append(lagged(bend, traits.most_bend * signal, traits.bend_min * age, minutes))
    return Side(side.tilt, tired, tuple(signals), tuple(bends))
