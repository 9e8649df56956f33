"""Fitting the model with memory to each plant on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import Floats
from plant_model import dynamics
from plant_model.history import History
from plant_model.memory import DEPTHS

KNOTS = 6
REACH, RESPONSE_RATE, CURVES = slice(KNOTS), slice(KNOTS, 2 * KNOTS), slice(2 * KNOTS)
LAG, INERTIA, BIAS = range(2 * KNOTS, 2 * KNOTS + 3)
"""Where a response's unknowns lie in the solver's vector. All but the bias are logarithms."""
SIZE_KNOT_MIN = 480.0
USUAL_ARC, USUAL_STIFFNESS = 1.0, 0.3
"""Assumed where the data says nothing; the stiffness is in units of one over the final size."""
USUAL_RESPONSE_RATE, USUAL_LAG_MIN, USUAL_INERTIA = 1 / 150, 30.0, 0.3
FEWEST_STEM_POINTS = 100
ECHO_MIN = 40.0
"""Errors slower than this count for less, so that they do not drown the lag."""


@dataclass(frozen=True)
class Course:
    """A plant's geometry at every step of its history."""

    history: History
    arc: float
    stiffness: float
    knots_cm: Floats
    size: Floats
    growth_cm_min: Floats
    rest: Floats
    curvature: Floats
    cosine: Floats
    height_errors: Floats


@dataclass(frozen=True)
class Response:
    """How a plant answers light. The curves are given at its course's knots."""

    reach_cm: Floats
    response_rate_per_min: Floats
    lag_min: float
    inertia: float
    bias: float
    errors: Floats
    """The tip's x less that of a forecast from light alone; NaN where it was not seen."""


def fit_course(history: History) -> Course:
    """Find the arc on which the tip swings, as the one that leaves the smoothest growth."""
    seen, times = history.seen, history.time_min
    x, y = (np.interp(times, times[seen], axis[seen]) for axis in history.tip_cm.T)
    count = min(2 + round(float(np.ptp(times)) / SIZE_KNOT_MIN), 100)
    hats = hat_basis(times, np.linspace(times[0], times[-1], count))
    solve = smoother(hats, seen)
    rest = np.full_like(x, dynamics.first_rest(x[0]))
    size = np.maximum(hats @ (solve @ np.hypot(x - rest, y)), 0.1)
    usual = np.log([[USUAL_ARC], [USUAL_STIFFNESS / size.max()]])

    def upright(logs: Floats) -> Floats:
        curvature, _ = dynamics.bend(size[:, None], *np.exp(logs))
        offset = (x - rest)[:, None]
        cosine = dynamics.lean_cosine(curvature, offset)
        return np.asarray(y[:, None] + dynamics.droop(curvature, cosine, offset))

    def misfit(logs: Floats) -> Floats:
        heights = upright(logs[:, 0])
        errors = (heights - hats @ (solve @ heights))[seen]
        return np.vstack([errors, 0.1 * (logs[:, 0] - usual)])[:, None]

    logs = usual + np.array([[0], [1.5]])
    for _ in range(3):
        logs = least_squares(misfit, logs, rounds=7)
        arc, stiffness = np.exp(logs[:, 0]).tolist()
        heights = upright(logs)[:, 0]
        size = np.maximum(hats @ (solve @ heights), 0.1)
        curvature, stiffening = dynamics.bend(size, arc, stiffness)
        cosine = dynamics.lean_cosine(curvature, x - rest)
        growth = np.gradient(size, times) / dynamics.rise_share(stiffening, cosine)
        kept = dynamics.keeping(curvature, stiffening, np.maximum(growth, 0) * history.step_min)
        kept = np.minimum(kept, 50 / len(kept))
        left = np.cumprod(1 - kept)
        rest = left * (dynamics.first_rest(x[0]) + np.cumsum(kept * x / left))
    errors = np.where(seen, heights - size, np.nan)
    knots = knots_between(float(size.min()), float(size.max()))
    return Course(history, arc, stiffness, knots, size, growth, rest, curvature, cosine, errors)


def fit_responses(courses: Sequence[Course]) -> list[Response]:
    """Find what makes each plant's x follow from its light. All are simulated side by side."""
    steps = max(len(course.size) for course in courses)

    def stacked(parts: Sequence[NDArray[Any]], fill: float = 0.0) -> Floats:
        whole = np.full((steps, len(parts), *parts[0].shape[1:]), fill)
        for plant, part in enumerate(parts):
            whole[: len(part), plant] = part
        return whole

    histories = [course.history for course in courses]
    minutes = np.array([[history.step_min] for history in histories])
    x = stacked([history.tip_cm[:, :1] for history in histories], np.nan)
    light = stacked([history.light[:, None] for history in histories])
    usable = stacked([history.explained[:, None] for history in histories]) > 0
    hats = stacked([hat_basis(course.size, course.knots_cm) for course in courses])
    rest = stacked([course.rest[:, None] for course in courses])
    cosine = stacked([course.cosine[:, None] for course in courses])
    scale = stacked([course.size[:, None] + course.size.mean() / 4 for course in courses], 1.0)
    swings = np.array([np.nanstd(history.tip_cm[:, 0]) + 0.01 for history in histories])
    knots = np.array([course.knots_cm for course in courses]).T
    others = np.log([[USUAL_RESPONSE_RATE]] * KNOTS + [[USUAL_LAG_MIN], [USUAL_INERTIA], [1]])
    usual = np.vstack([np.log(1.5 * swings * knots / knots.mean(0)), others + 0 * swings])

    def errors(logs: Floats) -> Floats:
        curves = np.exp(logs[CURVES]).reshape(2, KNOTS, len(courses), -1).transpose(0, 2, 1, 3)
        reach, rate = (hats.transpose(1, 0, 2) @ curves).transpose(0, 2, 1, 3)
        reach = reach * cosine
        neutral = rest + reach * logs[BIAS]
        lag, inertia = dynamics.uptakes(np.exp(logs[LAG]), np.exp(logs[INERTIA]), rate, minutes)
        still, tip_x = np.zeros_like(lag), x[0] + 0 * lag
        motion, forecast = (still, still, still, still, tip_x), [tip_x]
        for k in range(steps - 1):
            uptake = lag, inertia[k]
            motion = dynamics.respond(
                motion, light[k + 1], reach[k], neutral[k], rate[k], uptake, minutes
            )
            forecast.append(motion[dynamics.MOTION_X])
        return np.asarray(x - np.array(forecast))

    def misfit(logs: Floats) -> Floats:
        relative = errors(logs) / scale
        fresh = relative[1:] - dynamics.fading(ECHO_MIN, minutes) * relative[:-1]
        off = logs - usual[..., None]
        bends = [np.diff(off[curve], 2, axis=0) for curve in (REACH, RESPONSE_RATE)]
        weak = 0.02 * np.vstack([*bends, 0.2 * off])
        return np.vstack([np.where(usable[1:] & usable[:-1], fresh, 0), weak])

    best = least_squares(misfit, usual, rounds=10)
    left = np.where(usable, errors(best[..., None]), np.nan)[..., 0]
    return [
        Response(
            np.exp(logs[REACH]),
            np.exp(logs[RESPONSE_RATE]),
            lag_min=float(np.exp(logs[LAG])),
            inertia=float(np.exp(logs[INERTIA])),
            bias=float(logs[BIAS]),
            errors=left[: len(course.size), plant],
        )
        for plant, (course, logs) in enumerate(zip(courses, best.T, strict=True))
    ]


def fit_bending(courses: Sequence[Course]) -> list[float]:
    """Return the share of the tip's swing that the stem follows at each depth, given stems."""
    rows, wanted = [np.empty((0, len(DEPTHS)))], [np.empty(0)]
    for course in courses:
        if (stems := course.history.stem_cm) is not None:
            frames = np.flatnonzero(np.isfinite(stems).all(axis=(1, 2)))[::4]
            downward = stems[frames, ::-1]
            depths = np.linalg.norm(np.diff(downward, axis=1), axis=2).cumsum(axis=1)
            hats = hat_basis((depths * course.curvature[frames, None]).ravel(), DEPTHS)
            rows.append(hats * np.repeat(downward[:, 0, 0], depths.shape[1])[:, None])
            wanted.append(downward[:, 1:, 0].ravel())
    swings, followed = np.vstack(rows), np.concatenate(wanted)
    if len(followed) < FEWEST_STEM_POINTS:
        return []
    shares = np.linalg.solve(swings.T @ swings + 1e-3 * np.eye(len(DEPTHS)), swings.T @ followed)
    return list(np.minimum.accumulate(np.append(1, shares[1:]).clip(0, 1)))


def least_squares(misfit: Callable[[Floats], Floats], start: Floats, rounds: int) -> Floats:
    """Solve many small problems at once by Levenberg and Marquardt's method.

    `misfit` takes (unknowns, problems, trials) and gives (errors, problems, trials), so that one
    pass through time serves every plant and derivative; SciPy's solver would make one for each.
    """
    count, problems = start.shape
    nudges = 1e-5 * np.eye(count, count + 1, 1)[:, None]
    best, trial = start.T.copy(), start.T
    cost, damping = np.full(problems, np.inf), np.full(problems, 0.1)
    normal, gradient = np.zeros((problems, count, count)), np.zeros((problems, count, 1))
    for _ in range(rounds):
        errors = misfit(trial.T[..., None] + nudges).transpose(1, 2, 0)
        # A row for each unknown: the transpose of the textbook's Jacobian.
        here, jacobian = errors[:, :1], (errors[:, 1:] - errors[:, :1]) / 1e-5
        better = (costs := (here**2).sum(axis=(1, 2))) < cost
        best[better], cost[better] = trial[better], costs[better]
        normal[better] = (jacobian @ jacobian.transpose(0, 2, 1))[better]
        gradient[better] = (jacobian @ here.transpose(0, 2, 1))[better]
        damping *= np.where(better, 0.2, 20)
        damped = normal * (1 + damping[:, None, None] * np.eye(count)) + 1e-12 * np.eye(count)
        move = np.linalg.solve(damped, gradient)[..., 0]
        trial = best - move / np.maximum(abs(move).max(axis=1, keepdims=True), 1)
    return best.T


def knots_between(smallest_cm: float, largest_cm: float) -> Floats:
    """Return sizes that lie closer while the shoot is small."""
    return np.linspace(smallest_cm**0.5, max(largest_cm, 1.2 * smallest_cm) ** 0.5, KNOTS) ** 2


def hat_basis(places: Floats, knots: Floats) -> Floats:
    """Return the matrix that takes values at knots to the broken line through them."""
    return np.column_stack([np.interp(places, knots, unit) for unit in np.eye(len(knots))])


def smoother(hats: Floats, seen: NDArray[np.bool_]) -> Floats:
    """Return the matrix that takes values to the nearest broken line, level where none lie."""
    steps = np.diff(np.eye(hats.shape[1]), axis=0)
    weighted = hats.T * seen
    return np.asarray(np.linalg.solve(weighted @ hats + 0.05 * steps.T @ steps, weighted))
