"""Choosing the light: plan the next hours on the estimated plant, and keep the first step."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from plant_controller import dynamics
from plant_controller.arithmetic import Number, clip
from plant_controller.dynamics import Posture, Shoot

MOVES = 6


class Style(NamedTuple):
    """How the plan is made. Evolution tunes it."""

    stride: Number = 0.25
    """How much longer than a step each move lasts, as a share of the plant's lag."""
    calm: Number = 0.05
    """The price of changing the light, against that of being off the aim."""
    sway: Number = 1.0
    """How much of the sway to counter."""
    boldness: Number = 1.3
    """How far each move goes towards its best value, or past it."""


def improve(
    plan: Sequence[Number],
    shoot: Shoot,
    posture: Posture,
    aim_x: Number,
    style: Style,
    step_min: float,
) -> list[Number]:
    """Return a better plan of light, from -1 to 1, given the one made a step ago.

    Each move in turn is set to what brings the forecast nearest the aim. One sweep is enough,
    since the plan carries over from step to step.
    """
    minutes = step_min + style.stride * shoot.lag_min * (1 + shoot.inertia)
    lit, elapsed = plan[0], step_min / minutes
    plan = [
        now + elapsed * (then - now) for now, then in zip(plan, [*plan[1:], plan[-1]], strict=True)
    ]
    misses, effects = _foresee(plan, shoot, posture, aim_x, style.sway, minutes)
    total = sum(effects)
    calm = style.calm * style.calm * total * total + 1e-12
    for move in range(MOVES):
        ahead = effects[: MOVES - move]
        neighbours = [plan[move - 1] if move else lit, *plan[move + 1 : move + 2]]
        roughness = len(neighbours) * plan[move] - sum(neighbours)
        slope = sum(map(mul, ahead, misses[move:])) + calm * roughness
        curvature = sum(map(mul, ahead, ahead)) + calm * len(neighbours)
        better = clip(plan[move] - style.boldness / curvature * slope, 1.0)
        change, plan[move] = better - plan[move], better
        misses[move:] = [m + change * e for m, e in zip(misses[move:], ahead, strict=True)]
    return plan


def _foresee(
    plan: Sequence[Number],
    shoot: Shoot,
    posture: Posture,
    aim_x: Number,
    countered: Number,
    minutes: Number,
) -> tuple[list[Number], list[Number]]:
    """Return the miss after each move, and the lasting effect of one move of full light."""
    resistance = dynamics.resistance(shoot, posture)
    rate, reach = posture.rate * resistance, posture.reach_cm / resistance
    neutral = shoot.x + (dynamics.neutral(shoot, posture) - shoot.x) / resistance
    uptake = dynamics.uptakes(shoot.lag_min, shoot.inertia, rate, minutes)
    cosine, sine = dynamics.turn(shoot.period_min, minutes)
    size = posture.sway_cm * countered
    sway, ahead = size * shoot.sway, size * shoot.sway_ahead
    motion, pulse = shoot[:5], (0.0,) * 5
    misses, effects = [], []
    for move, light in enumerate(plan):
        motion = dynamics.respond(motion, light, reach, neutral, rate, uptake, minutes)
        pulse = dynamics.respond(pulse, float(move == 0), reach, 0.0, rate, uptake, minutes)
        sway, ahead = cosine * sway + sine * ahead, cosine * ahead - sine * sway
        misses.append(motion[-1] + sway - aim_x)
        effects.append(pulse[-1])
    return misses, effects
