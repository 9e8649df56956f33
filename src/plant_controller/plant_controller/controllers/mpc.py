"""Model-predictive control (MPC): plan the light over a horizon, and apply only the first step.

The plan holds the light for each of MOVES moves. It minimises the squared tracking error, which
is the forecast x less the aim, plus a price on changes of light. With the model linearised about
the present lean, that is a quadratic programme with bounds. A projected Gauss-Seidel sweep with
over-relaxation improves it, warm-started from the last plan. It is free of branches.
"""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from plant_model import dynamics
from plant_model.arithmetic import Number, clip
from plant_model.dynamics import MOTION_X, Posture, Shoot

MOVES = 6
"""The horizon, in moves."""


class MpcTuning(NamedTuple):
    """How the plan is made. Evolution tunes it."""

    move_length: Number = 0.25
    """How much longer than a step each move lasts, as a share of the plant's lag."""
    input_rate_weight: Number = 0.05
    """The price of changing the light, against that of the tracking error."""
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

    Each move in turn is set to what minimises the cost while the others are held. One sweep is
    enough, since the plan carries over from step to step.
    """
    minutes = step_min + tuning.move_length * shoot.lag_min * (1 + shoot.inertia)
    applied, elapsed = plan[0], step_min / minutes
    plan = [
        now + elapsed * (then - now) for now, then in zip(plan, [*plan[1:], plan[-1]], strict=True)
    ]
    errors, impulse_response = _forecast(plan, shoot, posture, aim_x, tuning.nutation, minutes)
    # Scaling by the step response at the horizon lets one weight suit plants of any size.
    step_response = sum(impulse_response)
    weight = (
        tuning.input_rate_weight * tuning.input_rate_weight * step_response * step_response + 1e-12
    )
    for move in range(MOVES):
        response = impulse_response[: MOVES - move]
        neighbours = [plan[move - 1] if move else applied, *plan[move + 1 : move + 2]]
        roughness = len(neighbours) * plan[move] - sum(neighbours)
        gradient = sum(map(mul, response, errors[move:])) + weight * roughness
        hessian = sum(map(mul, response, response)) + weight * len(neighbours)
        better = clip(plan[move] - tuning.over_relaxation / hessian * gradient, 1.0)
        change, plan[move] = better - plan[move], better
        errors[move:] = [e + change * r for e, r in zip(errors[move:], response, strict=True)]
    return plan


def _forecast(
    plan: Sequence[Number],
    shoot: Shoot,
    posture: Posture,
    aim_x: Number,
    countered: Number,
    minutes: Number,
) -> tuple[list[Number], list[Number]]:
    """Return the tracking error after each move of the horizon, and the impulse response.

    That is how far one move of full light has shifted the tip, after it and each later move.
    """
    resistance = dynamics.resistance(shoot, posture)
    rate, reach = posture.rate * resistance, posture.reach_cm / resistance
    neutral = shoot.x + (dynamics.neutral(shoot, posture) - shoot.x) / resistance
    uptake = dynamics.uptakes(shoot.lag_min, shoot.inertia, rate, minutes)
    cosine, sine = dynamics.turn(shoot.period_min, minutes)
    size = posture.nutation_cm * countered
    nutation, ahead = size * shoot.nutation, size * shoot.nutation_ahead
    motion, impulse = shoot.motion, (0.0, 0.0, 0.0, 0.0, 0.0)
    errors, impulse_response = [], []
    for move, light in enumerate(plan):
        motion = dynamics.respond(motion, light, reach, neutral, rate, uptake, minutes)
        impulse = dynamics.respond(impulse, float(move == 0), reach, 0.0, rate, uptake, minutes)
        nutation, ahead = cosine * nutation + sine * ahead, cosine * ahead - sine * nutation
        errors.append(motion[MOTION_X] + nutation - aim_x)
        impulse_response.append(impulse[MOTION_X])
    return errors, impulse_response
