"""Generated targets that nearly every plant of a prior can reach, and that lie within its data."""

from collections.abc import Callable

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats, Point
from plant_core.random_streams import Stream
from plant_core.tasks import REACH_CM, Task
from plant_model import dynamics
from plant_model.dynamics import BIAS, GAINS, GROWTH, GROWTH_SLOPE, KEEPING
from plant_model.model import Model
from plant_model.paper import target_generation
from plant_model.prior import Prior

TARGETS = 4
PLANTS, WEAKEST = 200, 0.12
"""Targets suit all but this share of so many drawn plants."""
TRAVERSE = (0.3, 0.85)
"""How far out a target lies, from the usual lean to the edge of reach."""
LEAST_RISE_CM = 2 * REACH_CM

NextTarget = Callable[[Point], Point | None]


def target_maker(model: Model, seed: int, duration_h: float) -> NextTarget:
    """Return one live plant's source of targets, each made from where its tip then is."""
    # A run of format 1 must go on with the targets that it began with, which are the paper's.
    if model.prior is None or model.version == 1:
        assert model.tables is not None
        return target_generation.target_maker(model.tables, seed)
    prior, rng = model.prior, Stream.TARGETS.rng(seed)
    sideways, upward = (
        np.random.default_rng(0).multivariate_normal(part.mean, part.matrix, PLANTS).T
        for part in (prior.sideways, prior.upward)
    )
    bottom = prior.start_cm
    if prior.coverage and (seen_cm := prior.coverage.top_cm - bottom) < LEAST_RISE_CM:
        raise GrowboxError(
            f"the model's tracks rise only {max(seen_cm, 0):.1f} cm, which leaves no room for "
            "targets; fit it to tracks of plants that grow a centimetre or more"
        )
    top = max(_top_cm(prior, upward, duration_h), bottom + LEAST_RISE_CM)
    rise, side = max((top - bottom) / TARGETS, LEAST_RISE_CM), int(rng.integers(2))

    def make(tip_cm: Point) -> Point | None:
        nonlocal side
        y, side = min(tip_cm[1] + rise * rng.uniform(0.9, 1.2), top), 1 - side
        if y - tip_cm[1] < max(0.6 * rise, 0.9 * LEAST_RISE_CM):
            return None
        kept = sideways[KEEPING] * dynamics.stiffening(y) * (y - tip_cm[1]) / y
        factor = dynamics.gain_factor(sideways, dynamics.maturity_at(y)) + np.maximum(kept, 0) / 2
        lean = sideways[GAINS].sum(axis=0) * factor
        edges = (
            np.quantile(sideways[BIAS] - lean, 1 - WEAKEST),
            np.quantile(sideways[BIAS] + lean, WEAKEST),
        )
        middle = sum(edges) / 2
        x = y * (middle + rng.uniform(*TRAVERSE) * (edges[side] - middle) * (edges[0] < edges[1]))
        x = np.clip(x, *prior.coverage.span_cm(y)) if prior.coverage else x
        return round(float(x), 2), round(y, 2)

    return make


def generated_task(model: Model, seed: int, duration_h: float) -> Task:
    """Make each target from the one before, so that they do not depend on the controller."""
    next_target = target_maker(model, seed, duration_h)
    points = [model.start_cm]
    while (point := next_target(points[-1])) is not None:
        points.append(point)
    return Task.through(*points[1:])


def _top_cm(prior: Prior, upward: Floats, duration_h: float) -> float:
    """Return how high a slow plant's tip gets, leaning as it goes, or else where the data ends."""
    lengths = np.full(PLANTS, prior.start_cm)
    for _ in range(20):
        growth = upward[GROWTH] + upward[GROWTH_SLOPE] * dynamics.maturity_at(lengths)
        lengths += np.maximum(growth, 0) / 10 * duration_h / 20
    top = prior.start_cm + 0.85 * (float(np.quantile(lengths, WEAKEST)) - prior.start_cm)
    return min(top, prior.coverage.top_cm) if prior.coverage else top
