"""A shoot as a rod in three dimensions, which bends only where it is still growing.

    Dκ/Dt = (k/Z) (Δ⊥ − s κ),   Δ = up + ν light + tilt + nutation + wander

This is the model of Porat et al. 2020, with memory. κ is the curvature vector, Z the growth zone's
length, and Δ⊥ the part of Δ that lies across the stem. The zone is a chain of equal segments. Stem
that leaves it at the bottom keeps its shape.
"""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.arithmetic import Number, exp, fading, lagged, minimum, turn, wandered
from plant_sim.plants.base import Ranges, Vector, draw_traits, zigzag
from plant_sim.plants.lighting import Lighting

RADIUS_CM = 0.15
SEGMENTS = 8
YOUNG_CM = 7.0
TALLEST_CM = 32.0
WANDER_MIN, DARKENING_MIN = 120.0, 180.0
DARK_GROWTH = 0.25
"""A shoot in the dark lengthens faster by this share."""
TILT, LAMP_SPREAD = 0.11, 0.15
"""Standard deviations: of a plant's own lean, and of the logarithm of each lamp's strength."""
LAMPS_RISE = 0.53
"""The upward part of the unit vector to the paper's lamps."""
STILL = (0.0, 0.0, 0.0)


class Traits(NamedTuple):
    start_cm: Number
    growth_mm_h: Number
    """At `YOUNG_CM`."""
    quickening: Number
    """The share by which growth has sped up at twice that length."""
    zone_cm: Number
    turning_min: Number
    """1/k."""
    straightening_cm: Number
    """s, the length over which proprioception spreads a bend."""
    light: Number
    """ν, the weight of a full dose against gravity."""
    exponent: Number
    """Of the power law in the dose."""
    in_turn: Number
    """From 0, where doses are added and then compressed, to 1, where each is compressed first."""
    lag_min: Number
    """Of each of the two lags through which light is felt."""
    inertia_min: Number
    """The lag of the bending itself."""
    adaptation: Number
    adaptation_min: Number
    """The share of a steady light's pull that fades, and how soon."""
    sway: Number
    """Roughly the nutation's RMS in the light, as a share of the growth zone."""
    period_min: Number
    period_variation: Number
    sway_variation: Number
    roundness: Number
    """The nutation's short axis over its long one."""
    dark_sway: Number
    """How many times wider it grows in the dark."""
    wander: Number


class Rod(NamedTuple):
    traits: Traits
    strengths: tuple[Number, ...]
    """Of each lamp, as this plant finds it."""
    tilt: tuple[Number, Number]
    long_axis: tuple[Number, Number]
    """The nutation's drive along x and z."""
    length_cm: Number
    base_cm: Vector
    """Of the growth zone."""
    tip_cm: Vector
    tangents: tuple[Vector, ...]
    """That of the stiff stem's top, then each segment's."""
    bending: tuple[Vector, ...]
    """Each joint's angular velocity."""
    felt: tuple[Vector, ...]
    """The light after each lag, and the part of it that the plant has adapted to."""
    fed: Number
    phase: tuple[Number, Number]
    irregular: tuple[Number, ...]
    """The wandering of the period, of the sway, and of the lean along x and z."""


class Rods:
    """A family of rods. No draw is rejected."""

    def __init__(
        self,
        rig: Rig,
        stream: Stream,
        ranges: Ranges,
        heights_cm: Sequence[float],
        most_lean: float = 0.2,
    ) -> None:
        self.rig, self._lighting, self._most_lean = rig, Lighting(rig), most_lean
        self._stream, self._ranges, self._heights_cm = stream, ranges, heights_cm

    def seedling(self, seed: int) -> Rod:
        rng = self._stream.rng(seed)
        traits = Traits(**draw_traits(self._ranges, rng))
        tilt_x, tilt_z, *irregular = rng.standard_normal(6).tolist()
        heading, phase = (cmath.rect(1, math.tau * turns) for turns in rng.random(2).tolist())
        strengths = rng.lognormal(0, LAMP_SPREAD, len(self.rig.lamps)).tolist()
        # The tropisms resist nutation, so its drive must be this much larger than its sway.
        rate = 1j * math.tau / traits.period_min
        resistance = abs(1.4 + 2 * rate * traits.turning_min * (1 + rate * traits.inertia_min))
        drive = heading * traits.sway * resistance * 2 / math.hypot(1, traits.roundness)
        up = _unit(TILT * tilt_x, 1.0, TILT * tilt_z)
        return Rod(
            traits=traits,
            strengths=tuple(strengths),
            tilt=(TILT * tilt_x, TILT * tilt_z),
            long_axis=(drive.real, drive.imag),
            length_cm=traits.start_cm,
            base_cm=STILL,
            tip_cm=tuple(traits.start_cm * part for part in up),
            tangents=(up,) * (SEGMENTS + 1),
            bending=(STILL,) * SEGMENTS,
            felt=(STILL,) * 3,
            fed=1.0,
            phase=(phase.real, phase.imag),
            irregular=tuple(irregular),
        )

    def grown(
        self, rod: Rod, shares: Sequence[Number], minutes: float, chances: Sequence[Number]
    ) -> Rod:
        traits = rod.traits
        times = traits.period_min, 1.5 * traits.period_min, WANDER_MIN, WANDER_MIN
        irregular = tuple(map(wandered, rod.irregular, times, [minutes] * 4, chances))
        cosine, sine = turn(
            traits.period_min * exp(traits.period_variation * irregular[0]), minutes
        )
        now, ahead = rod.phase
        rod = rod._replace(
            felt=_felt(rod, self._light(rod, shares), minutes),
            fed=lagged(
                rod.fed, minimum(4 * self._lighting.feeding(shares), 1.0), DARKENING_MIN, minutes
            ),
            phase=(cosine * now + sine * ahead, cosine * ahead - sine * now),
            irregular=irregular,
        )
        return _bent(rod, minutes)

    def tip(self, rod: Rod) -> Vector:
        return rod.tip_cm

    def outline(self, rod: Rod) -> list[Vector]:
        segment_cm = minimum(rod.length_cm, rod.traits.zone_cm) / SEGMENTS
        joints = [rod.base_cm]
        for tangent in rod.tangents[1:]:
            joints.append(_plus(joints[-1], tangent, segment_cm))
        return joints

    def task(self, seed: int) -> Task:
        return zigzag(seed, self._heights_cm, self._most_lean)

    def _light(self, rod: Rod, shares: Sequence[Number]) -> Vector:
        """Return the stimulus. How several lamps add up is unknown, so plants differ in it."""
        traits, doses = rod.traits, self._lighting.doses(rod.tip_cm, shares)
        own = [dose * strength for (dose, _), strength in zip(doses, rod.strengths, strict=True)]
        together = (1 - traits.in_turn) * (sum(own) + 1e-9) ** (traits.exponent - 1)
        stimulus: Vector = STILL
        for dose, (_, direction) in zip(own, doses, strict=True):
            weight = dose * together + traits.in_turn * dose**traits.exponent
            stimulus = _plus(stimulus, direction, weight)
        return stimulus


def _felt(rod: Rod, light: Vector, minutes: float) -> tuple[Vector, ...]:
    traits, felt = rod.traits, []
    times = traits.lag_min, traits.lag_min, traits.adaptation_min
    for before, time_min in zip(rod.felt, times, strict=True):
        light = _plus(light, _plus(before, light, -1), fading(time_min, minutes))
        felt.append(light)
    return tuple(felt)


def _stimuli(rod: Rod) -> tuple[Vector, tuple[Number, Number]]:
    """Return Δ without the nutation, and the nutation along the stem's own two cross axes."""
    traits, (_, swell, wander_x, wander_z) = rod.traits, rod.irregular
    x, y, z = _plus(rod.felt[1], rod.felt[2], -traits.adaptation)
    gravity = 1 / (1 + LAMPS_RISE * traits.light)
    light = traits.light * gravity
    sway = exp(traits.sway_variation * (swell - traits.sway_variation))
    sway *= 1 + (traits.dark_sway - 1) * (1 - rod.fed)
    (long_x, long_z), (now, ahead) = rod.long_axis, rod.phase
    now, ahead = sway * now, sway * ahead * traits.roundness
    return (
        light * x + rod.tilt[0] + traits.wander * wander_x,
        light * y + gravity,
        light * z + rod.tilt[1] + traits.wander * wander_z,
    ), (long_x * now - long_z * ahead, long_z * now + long_x * ahead)


def _bent(rod: Rod, minutes: float) -> Rod:
    traits, length = rod.traits, rod.length_cm
    vigour = minimum((TALLEST_CM - length) / 5, 1.0)
    speed = traits.growth_mm_h / 600 * (1 + traits.quickening * (length / YOUNG_CM - 1))
    grown_cm = minutes * speed * vigour * (1 + DARK_GROWTH * (1 - rod.fed))
    segment_cm = minimum(length + grown_cm, traits.zone_cm) / SEGMENTS
    stiffened_cm = grown_cm * (length > traits.zone_cm)
    slip, straightening = stiffened_cm / segment_cm, traits.straightening_cm / segment_cm
    rate, kept = vigour / traits.turning_min / SEGMENTS, fading(traits.inertia_min, minutes)
    (pull_x, pull_y, pull_z), (sway_x, sway_z) = _stimuli(rod)
    old = rod.tangents
    tip = base = _plus(rod.base_cm, old[1], stiffened_cm)
    tangents, bending = [_unit(*_plus(old[0], _plus(old[1], old[0], -1), 2 * slip))], []
    spin: Vector = STILL
    for joint, (below, tangent) in enumerate(pairwise(old)):
        x, y, z = tangent
        # The cross axes are x and z, carried along the stem without twist.
        dip = (sway_x * x + sway_z * z) / (1.001 + y)
        # Seen across this tangent, the one below gives minus the curvature.
        # The lowest joint has only half a segment's length.
        stimulus = _plus(
            (pull_x + sway_x, pull_y - dip, pull_z + sway_z),
            below,
            straightening * (1 if joint else 2),
        )
        wanted = _cross(tangent, stimulus)
        bending.append(_plus(wanted, _plus(rod.bending[joint], wanted, -1), kept))
        spin = _plus(spin, bending[-1], rate * minutes * (1 if joint else 0.5))
        above = _plus(old[min(joint + 2, SEGMENTS)], tangent, -1)
        slipped = _plus(tangent, above, slip * (1 - (joint + 0.5) / SEGMENTS))
        tangents.append(_unit(*_plus(slipped, _cross(spin, tangent), 1)))
        tip = _plus(tip, tangents[-1], segment_cm)
    return rod._replace(
        length_cm=length + grown_cm,
        base_cm=base,
        tip_cm=tip,
        tangents=tuple(tangents),
        bending=tuple(bending),
    )


def _plus(a: Vector, b: Vector, times: Number) -> Vector:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _unit(x: Number, y: Number, z: Number) -> Vector:
    scale = 1 / (x * x + y * y + z * z) ** 0.5
    return x * scale, y * scale, z * scale
