"""Choosing the light: plan the next hours on the estimated plant, and keep the first step."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from plant_model import dynamics
from plant_model.arithmetic import Number, clip
from plant_model.dynamics import Posture, Shoot

MOVES = 6


class MpcTuning(NamedTuple):
    """How the plan is made. Evolution tunes it."""

    move_length: Number = 0.25
    """How much longer than a step each move lasts, as a share of the plant's lag."""
    input_rate_weight: Number = 0.05
    """The price of changing the light, against that of being off the aim."""
    nutation: Number = 1.0
    """How much of the nutation to counter."""
    over_relaxation: Number = 1.3
    """How far each move goes towards its best value, or past it."""


def improve(
    plan: Sequence[Number],
    shoot: Shoot,
    posture: Posture,
    aim_x: Number,
    tuning: MpcTuning,
    step_min: float,
) -> list[Number]:
    """Return a better plan of light, from -1 to 1, given the one made a step ago.

    Each move in turn is set to what brings the forecast nearest the aim. One sweep is enough,
    since the plan carries over from step to step.
    """
    minutes = step_min + tuning.move_length * shoot.lag_min * (1 + shoot.inertia)
    lit, elapsed = plan[0], step_min / minutes
    plan = [
        now + elapsed * (then - now) for now, then in zip(plan, [*plan[1:], plan[-1]], strict=True)
    ]
    misses, effects = _foresee(plan, shoot, posture, aim_x, tuning.nutation, minutes)
    total = sum(effects)
    input_rate_weight = tuning.input_rate_weight * tuning.input_rate_weight * total * total + 1e-12
    for move in range(MOVES):
        ahead = effects[: MOVES - move]
        neighbours = [plan[move - 1] if move else lit, *plan[move + 1 : move + 2]]
        roughness = len(neighbours) * plan[move] - sum(neighbours)
        slope = sum(map(mul, ahead, misses[move:])) + input_rate_weight * roughness
        curvature = sum(map(mul, ahead, ahead)) + input_rate_weight * len(neighbours)
        better = clip(plan[move] - tuning.over_relaxation / curvature * slope, 1.0)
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
    size = posture.nutation_cm * countered
    nutation, ahead = size * shoot.nutation, size * shoot.nutation_ahead
    motion, pulse = shoot[:5], (0.0,) * 5
    misses, effects = [], []
    for move, light in enumerate(plan):
        motion = dynamics.respond(motion, light, reach, neutral, rate, uptake, minutes)
        pulse = dynamics.respond(pulse, float(move == 0), reach, 0.0, rate, uptake, minutes)
        nutation, ahead = cosine * nutation + sine * ahead, cosine * ahead - sine * nutation
        misses.append(motion[-1] + nutation - aim_x)
        effects.append(pulse[-1])
    return misses, effects
