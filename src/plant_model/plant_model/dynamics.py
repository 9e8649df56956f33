"""How a shoot with memory moves in one step. The fit, the estimator and simulated plants share it.

The tip swings on an arc. Light is felt late, and sets the lean that the tip then makes for. Where
the arc's radius stops growing with the shoot, the stem below must be stiffening, and it keeps
part of the lean. Nutation, the shoot's own circling, rides on top as a damped oscillator. Every
function here is free of branches, so that it can be traced for compilation.
"""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from plant_model.arithmetic import Number, clip

FULL_LEAN = 0.95
"""The sine of the lean past which the arc is no longer followed."""
KEPT_LEAN = 1.35
"""A stiffened stem hands on its direction as well as its place, so this exceeds one."""
SHARPNESS = 1.0
"""Taking the last lag's change off its output, as Padé's approximation does, makes a delay."""
DRIFT_MIN = 480.0
"""The time constant with which the drift fades."""

Motion = tuple[Number, Number, Number, Number, Number]
"""A shoot's `first`, `second`, `third`, `speed` and `x`: the state that light drives. It is a
plain tuple because the controller makes a dozen in each step."""
MOTION_X = 4


class Shoot(NamedTuple):
    """A plant's state, and from `reach` to `bias` the traits that set it apart from others."""

    first: Number
    second: Number
    third: Number
    """The light, from -1 (left) to 1 (right), after each of three equal lags."""
    speed: Number
    x: Number
    """The tip without its nutation."""
    drift: Number
    """A slow push of unknown cause, in units of light."""
    nutation: Number
    nutation_ahead: Number
    """The nutation now and a quarter of a period on, in units of the usual nutation."""
    reach: Number
    response_rate: Number
    """Factors on the curves of the same names."""
    lag_min: Number
    period_min: Number
    size: Number
    """The height at which the tip would stand if the shoot straightened."""
    growth: Number
    stiffness: Number
    """The least that the arc's curvature falls to, per cm."""
    arc: Number
    """Size over the arc's radius while the whole stem still bends: 1 for a rod on a hinge."""
    inertia: Number
    """How long the speed takes to change, as a share of the lag."""
    bias: Number
    rest: Number
    """The x that the tip returns to under even light."""

    @property
    def motion(self) -> Motion:
        return self.first, self.second, self.third, self.speed, self.x


class Posture(NamedTuple):
    """What a shoot's size and lean mean for its next step."""

    reach_cm: Number
    """How far from rest full light would hold the tip."""
    rate: Number
    """The share of the way there that the tip goes in a minute."""
    nutation_cm: Number
    growth_cm_min: Number
    curvature: Number
    stiffening: Number
    """From 0 while the whole stem bends to 1 when it stiffens as fast as it grows."""
    cosine: Number


class Curves:
    """Reach, response rate, nutation and growth against size, straight between the knots."""

    def __init__(self, knots: Sequence[float], curves: Sequence[Sequence[float]]) -> None:
        self._knots = knots
        self._terms = [_as_distances(knots, values) for values in curves]

    def posture(self, shoot: Shoot) -> Posture:
        distances = [abs(shoot.size - knot) for knot in self._knots]
        reach, response_rate, nutation, growth = [
            sum(map(mul, weights, distances), level) for level, weights in self._terms
        ]
        curvature, stiffening = bend(shoot.size, shoot.arc, shoot.stiffness)
        cosine = lean_cosine(curvature, shoot.x - shoot.rest)
        return Posture(
            reach * shoot.reach * cosine,
            response_rate * shoot.response_rate,
            nutation,
            growth * shoot.growth,
            curvature,
            stiffening,
            cosine,
        )


def bend(size: Number, arc: Number, stiffness: Number) -> tuple[Number, Number]:
    """Return the curvature of the tip's arc, and how far its radius has stopped growing."""
    young, old = arc * arc / (size * size + 0.01), stiffness * stiffness
    fourth = young * young + old * old + 1e-12
    return (fourth**0.5) ** 0.5, old * old / fourth


def lean_cosine(curvature: Number, offset_cm: Number) -> Number:
    sine = clip(curvature * offset_cm, FULL_LEAN)
    return (1 - sine * sine) ** 0.5


def droop(curvature: Number, cosine: Number, offset_cm: Number) -> Number:
    """Return how far leaning lowers the tip."""
    return curvature * offset_cm * offset_cm / (1 + cosine)


def rise_share(stiffening: Number, cosine: Number) -> Number:
    """Return the share of growth that adds to size; a stem that sets aslant gains less."""
    return 1 - stiffening * (1 - cosine)


def keeping(curvature: Number, stiffening: Number, growth_cm: Number) -> Number:
    """Return the share of the tip's offset that its rest takes over in this much growth."""
    return KEPT_LEAN * stiffening * curvature * growth_cm


def first_rest(x: Number) -> Number:
    """Return the rest of a shoot that is first seen at x: further out, it must be leaning."""
    return clip(x, 1.0)


def tip(shoot: Shoot, posture: Posture) -> tuple[Number, Number]:
    """Return the x and y that a camera would see: the measurement model."""
    x = shoot.x + posture.nutation_cm * shoot.nutation
    return x, shoot.size - droop(posture.curvature, posture.cosine, x - shoot.rest)


def uptakes(
    lag_min: Number, inertia: Number, rate: Number, minutes: Number
) -> tuple[Number, Number]:
    """Return the share of the way that each lag, and the speed, goes in a step."""
    lag = minutes / (minutes + lag_min / (3 + SHARPNESS))
    return lag, minutes / (minutes + inertia * lag_min + rate * minutes * minutes / 2)


def felt_light(second: Number, third: Number) -> Number:
    return third + SHARPNESS * (third - second)


def respond(
    motion: Motion,
    light: Number,
    reach_cm: Number,
    neutral_cm: Number,
    rate: Number,
    uptake: tuple[Number, Number],
    minutes: Number,
) -> Motion:
    """Return the motion after a step. Even light would lead to `neutral_cm`."""
    first, second, third, speed, x = motion
    lag_uptake, speed_uptake = uptake
    first = first + lag_uptake * (light - first)
    second = second + lag_uptake * (first - second)
    third = third + lag_uptake * (second - third)
    wanted = reach_cm * felt_light(second, third) + neutral_cm
    speed = speed + speed_uptake * (rate * (wanted - x) - speed)
    return first, second, third, speed, x + speed * minutes


def neutral(shoot: Shoot, posture: Posture) -> Number:
    return shoot.rest + posture.reach_cm * (shoot.drift + shoot.bias)


def resistance(shoot: Shoot, posture: Posture) -> Number:
    """Return how much of a further centimetre the tip gives back, as light loses its hold."""
    sine = clip(posture.curvature * (shoot.x - shoot.rest), FULL_LEAN)
    fading_reach = posture.reach_cm * posture.curvature * sine / (posture.cosine * posture.cosine)
    return 2 + clip(fading_reach * (shoot.third + shoot.drift + shoot.bias) - 1, 1.5)


def turn(period_min: Number, minutes: Number) -> tuple[Number, Number]:
    """Return the cosine and sine of nutation's turn in a step, never leaving the unit circle."""
    half = 3.141592653589793 * minutes / period_min
    across, up = 1 - 0.4 * half * half, half * (1 - half * half / 15)
    scale = 1 / (across * across + up * up)
    return (across * across - up * up) * scale, 2 * across * up * scale


def fading(time_min: float, minutes: Number) -> Number:
    return time_min / (time_min + minutes)


def advance(
    shoot: Shoot, posture: Posture, light: Number, minutes: float, coherence_min: float
) -> Shoot:
    """Return the shoot to be expected after a step: the process model, without its noise."""
    uptake = uptakes(shoot.lag_min, shoot.inertia, posture.rate, minutes)
    first, second, third, speed, x = respond(
        shoot.motion,
        light,
        posture.reach_cm,
        neutral(shoot, posture),
        posture.rate,
        uptake,
        minutes,
    )
    cosine, sine = turn(shoot.period_min, minutes)
    lasting = fading(coherence_min, minutes)
    grown = posture.growth_cm_min * minutes
    kept = keeping(posture.curvature, posture.stiffening, grown)
    # Every field is spelt out, as `_replace` is slower.
    return Shoot(
        first=first,
        second=second,
        third=third,
        speed=speed,
        x=x,
        drift=shoot.drift * fading(DRIFT_MIN, minutes),
        nutation=lasting * (cosine * shoot.nutation + sine * shoot.nutation_ahead),
        nutation_ahead=lasting * (cosine * shoot.nutation_ahead - sine * shoot.nutation),
        reach=shoot.reach,
        response_rate=shoot.response_rate,
        lag_min=shoot.lag_min,
        period_min=shoot.period_min,
        size=shoot.size + grown * rise_share(posture.stiffening, posture.cosine),
        growth=shoot.growth,
        stiffness=shoot.stiffness,
        arc=shoot.arc,
        inertia=shoot.inertia,
        bias=shoot.bias,
        rest=shoot.rest + kept * (shoot.x - shoot.rest),
    )


def _as_distances(knots: Sequence[float], values: Sequence[float]) -> tuple[float, list[float]]:
    """Write a broken line as a level plus weighted distances to its knots, which need no search."""
    rises = [(values[i + 1] - values[i]) / (knots[i + 1] - knots[i]) for i in range(len(knots) - 1)]
    weights = [(after - before) / 2 for before, after in zip([0, *rises], [*rises, 0], strict=True)]
    return (values[0] + values[-1]) / 2, weights
