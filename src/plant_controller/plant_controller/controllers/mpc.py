"""Model-predictive control (MPC): plan the light over a horizon, and apply only the first step.

The plan holds the light for each of `MOVES` moves. It minimises the squared tracking error, which
is the forecast lean less the lean of the aim, plus a price on changes of light. The lean is linear
in the light, so that is a quadratic programme with bounds. Projected Gauss-Seidel sweeps with
over-relaxation improve it, warm-started from the last plan. It is free of branches.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from plant_model import dynamics
from plant_model.arithmetic import Number, clip, fading, ramp, where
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

MOVE_MIN = 10.0
MOVE_LENGTHS = (1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3)
"""In `MOVE_MIN`, or in steps if those are longer. Far-off light need only be planned roughly."""
MOVES = len(MOVE_LENGTHS)
SWEEPS = 5


class MpcTuning(NamedTuple):
    """How the plan is made. Evolution tunes it."""

    input_rate_weight: Number = 0.02
    """The price of changing the light, against that of the tracking error."""
    horizon_min: Number = 100.0
    """An error counts for less the later it is foreseen, fading with this time constant."""
    wide_sway: Number = 0.05
    """The nutation that doubles that time: the wider it is, the earlier the lamps must start."""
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
    minutes, applied = max(step_min, MOVE_MIN), plan[0]
    shifts = zip(plan, [*plan[1:], plan[-1]], MOVE_LENGTHS, strict=True)
    plan = [now + step_min / (length * minutes) * (then - now) for now, then, length in shifts]
    errors, responses = _forecast(plan, shoot, persistence, aim_x, tuning, minutes)
    sway = sum(part * part for part in (*shoot.sideways[SWAY], *shoot.sideways[SWAY_AHEAD])) ** 0.5
    horizon_min, discount, weights = tuning.horizon_min * (1 + sway / tuning.wide_sway), 1.0, []
    for length in MOVE_LENGTHS:
        weights.append(length * discount)
        discount = discount * fading(horizon_min, length * minutes)
    weighted = [list(map(mul, weights[move:], response)) for move, response in enumerate(responses)]
    price, relaxation = tuning.input_rate_weight**2, 2 / (1 + tuning.caution)
    counts = [2] * (MOVES - 1) + [1]
    strides = [
        relaxation / (sum(map(mul, *pair)) + price * count)
        for *pair, count in zip(weighted, responses, counts, strict=True)
    ]
    for move in [*range(MOVES)][::-1] * SWEEPS:
        neighbours = sum(plan[move + 1 : move + 2], plan[move - 1] if move else applied)
        gradient = sum(
            map(mul, weighted[move], errors[move:]),
            price * (counts[move] * plan[move] - neighbours),
        )
        better = clip(plan[move] - strides[move] * gradient, 1.0)
        change, plan[move] = better - plan[move], better
        errors[move:] = [
            error + change * lean
            for error, lean in zip(errors[move:], responses[move], strict=True)
        ]
    return tuple(plan)


def _forecast(
    plan: Sequence[Number],
    shoot: Shoot,
    persistence: Persistence,
    aim_x: Number,
    tuning: MpcTuning,
    minutes: float,
) -> tuple[list[Number], list[list[Number]]]:
    """Return the tracking error after each move, and what full light in each move adds to those."""
    sideways, posture = shoot.sideways, dynamics.posture_of(shoot)
    gains = [posture.gain_factor * gain for gain in sideways[GAINS]]
    offset_cm = aim_x - sideways[BASE] - tuning.chasing * sideways[JITTER]
    level = posture.set_lean - dynamics.lean_for(offset_cm, posture.length_cm)
    following, lasting = (
        fading(persistence.drift_min, minutes),
        fading(persistence.push_min, minutes),
    )
    push, drift, unlit = sideways[PUSH], sideways[DRIFT], []
    for _ in range(sum(MOVE_LENGTHS)):
        push, drift = push * lasting, push + (drift - push) * following
        unlit.append(level + drift)
    turns = dynamics.rotations(shoot, persistence, minutes)
    for (cosine, sine), now, ahead in zip(turns, sideways[SWAY], sideways[SWAY_AHEAD], strict=True):
        for tick in range(len(unlit)):
            now, ahead = cosine * now + sine * ahead, cosine * ahead - sine * now
            unlit[tick] += now
    lags, errors = shoot.lags, []
    for pull, length, end in zip(plan, MOVE_LENGTHS, accumulate(MOVE_LENGTHS), strict=True):
        lags = dynamics.felt(lags, pull, length * minutes)
        errors.append(sum(map(mul, gains, lags[1:]), unlit[end - 1]))
    responses = [[sum(map(mul, gains, lags)) for lags in later] for later in _pulse_lags(minutes)]
    # Lags can stand for a delay only by first dipping the wrong way, which must not be steered by.
    way = where(sum(responses[0]) < 0, -1.0, 1.0)
    return errors, [[way * ramp(way * lean) for lean in response] for response in responses]


@lru_cache(maxsize=8)
def _pulse_lags(minutes: float) -> list[list[tuple[float, ...]]]:
    """Return the lags that have a gain, after one move of full light and after each later move."""
    pulses = []
    for move in range(MOVES):
        lags: tuple[float, ...] = (0.0,) * len(LAGS_MIN)
        later = enumerate(MOVE_LENGTHS[move:])
        pulses.append(
            [
                (lags := dynamics.felt(lags, float(not since), length * minutes))[1:]
                for since, length in later
            ]
        )
    return pulses
