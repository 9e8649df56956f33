"""Model-predictive control (MPC): plan the light over a horizon, and apply only the first step.

The plan holds the light for each of `MOVES` moves. It minimises the squared tracking error, which
is the forecast lean less the lean of the aim, plus a price on changes of light. The lean is linear
in the light, so that is a quadratic programme with bounds. Projected Gauss-Seidel sweeps with
over-relaxation improve it, warm-started from the last plan. It is free of branches.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from plant_model import dynamics
from plant_model.arithmetic import Number, clip, fading
from plant_model.dynamics import (
    BASE,
    DRIFT,
    GAINS,
    JITTER,
    LAGS_MIN,
    PUSH,
    SWAY,
    SWAY_AHEAD,
    Persistence,
    Shoot,
)

MOVES, MOVE_MIN = 12, 10.0
SWEEPS = 5


class MpcTuning(NamedTuple):
    """How the plan is made. Evolution tunes it."""

    input_rate_weight: Number = 0.02
    """The price of changing the light, against that of the tracking error."""
    horizon_min: Number = 300.0
    """An error counts for less the later it is foreseen, fading with this time constant."""
    caution: Number = 0.3
    """From 0 up: how much less than twice its step each move takes towards its best value."""
    chasing: Number = 0.5
    """How much of the detector's lasting error to take for the tip's own."""


def improve(
    plan: Sequence[Number],
    shoot: Shoot,
    persistence: Persistence,
    aim_x: Number,
    tuning: MpcTuning,
    step_min: float,
) -> tuple[Number, ...]:
    """Return a better plan of light, from -1 to 1, given the one made a step ago.

    Each move in turn is set to what minimises the cost while the others are held.
    """
    minutes = max(step_min, MOVE_MIN)
    applied, elapsed = plan[0], step_min / minutes
    plan = [
        now + elapsed * (then - now) for now, then in zip(plan, [*plan[1:], plan[-1]], strict=True)
    ]
    errors, impulse = _forecast(plan, shoot, persistence, aim_x, tuning, minutes)
    # Each error is kept multiplied by its weight, and so each response comes in two forms.
    discount, weights = fading(tuning.horizon_min, minutes), [1.0]
    for _ in plan[1:]:
        weights.append(weights[-1] * discount)
    weighted = list(map(mul, weights, impulse))
    price, relaxation = tuning.input_rate_weight**2, 2 / (1 + tuning.caution)
    counts = [2] * (MOVES - 1) + [1]
    strides = [
        relaxation
        / (weights[move] * sum(map(mul, weighted[: MOVES - move], impulse)) + price * count)
        for move, count in enumerate(counts)
    ]
    for move in [*range(MOVES)][::-1] * SWEEPS:
        neighbours = sum(plan[move + 1 : move + 2], plan[move - 1] if move else applied)
        gradient = weights[move] * sum(map(mul, weighted, errors[move:]))
        gradient += price * (counts[move] * plan[move] - neighbours)
        better = clip(plan[move] - strides[move] * gradient, 1.0)
        change, plan[move] = better - plan[move], better
        errors[move:] = [
            error + change * lean for error, lean in zip(errors[move:], impulse, strict=False)
        ]
    return tuple(plan)


def _forecast(
    plan: Sequence[Number],
    shoot: Shoot,
    persistence: Persistence,
    aim_x: Number,
    tuning: MpcTuning,
    minutes: float,
) -> tuple[list[Number], list[Number]]:
    """Return the tracking error after each move, and the lean that one move of full light gives."""
    sideways, posture = shoot.sideways, dynamics.posture_of(shoot)
    gains = [posture.gain_factor * gain for gain in sideways[GAINS]]
    offset_cm = aim_x - sideways[BASE] - tuning.chasing * sideways[JITTER]
    level = posture.set_lean - dynamics.lean_for(offset_cm, posture.length_cm)
    following, lasting = (
        fading(persistence.drift_min, minutes),
        fading(persistence.push_min, minutes),
    )
    lags, push, drift, errors = shoot.lags, sideways[PUSH], sideways[DRIFT], []
    for pull in plan:
        lags = dynamics.felt(lags, pull, minutes)
        push, drift = push * lasting, push + (drift - push) * following
        errors.append(sum(map(mul, gains, lags[1:]), level + drift))
    turns = dynamics.rotations(shoot, persistence, minutes)
    for (cosine, sine), now, ahead in zip(turns, sideways[SWAY], sideways[SWAY_AHEAD], strict=True):
        for move in range(MOVES):
            now, ahead = cosine * now + sine * ahead, cosine * ahead - sine * now
            errors[move] += now
    return errors, [sum(map(mul, gains, lags)) for lags in _impulse_lags(minutes)]


@lru_cache(maxsize=8)
def _impulse_lags(minutes: float) -> list[tuple[float, ...]]:
    lags: tuple[float, ...] = (0.0,) * len(LAGS_MIN)
    return [(lags := dynamics.felt(lags, float(move == 0), minutes))[1:] for move in range(MOVES)]
