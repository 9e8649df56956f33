"""Keeping the whole stem clear of obstacles: try many routes on the model, and follow the best.

A route holds the tip at one x until the shoot has a certain length, then at a second, and then
makes for the goals. It is chosen anew every two hours, from the stem as it really stands. Arrays
have the axes plant, version of that plant, and route, after any for goals or discs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plant_core.geometry import Floats
from plant_core.tasks import GIVE_UP_CM, REACH_CM, Obstacle
from plant_model import dynamics
from plant_model.arithmetic import Number, where
from plant_model.dynamics import BASE, BIAS, DRIFT, GAINS, KEEPING, LENGTH, SWAY, SWAY_AHEAD, Shoot
from plant_model.obstacles import Discs
from plant_model.prior import Prior
from plant_model.stem import Arc, Stem

ROUTES, STRIDES = 32, 12
MOST_OBSTACLES = 24
"""Routes heed those nearest the way to the first goal."""
SEEN_STEM_WEIGHT = 0.8
REACHES, KEEPINGS = np.array([[0.85], [1.15]]), np.array([[1.15], [0.7]])
"""Each route is tried on a weaker, stiffer plant than was estimated, and on the opposite."""
RESPONSE_MIN, SLOWEST_CM_MIN = 120.0, 3e-4

COMFORT_CM, NEAR_MISS_CM = 1.0, 0.3
"""Room above the first is worth nothing, and below the second it outweighs a goal."""
TOUCH_COST, MISS_COST, CROWDING_COST, STRAYING_COST = 2.0, 1.0, 0.05, 0.03
"""In centimetres by which a goal is missed."""


class Route(NamedTuple):
    first_x: Number
    second_x: Number
    first_cm: Number
    second_cm: Number
    """The lengths up to which each x is held."""

    def aim(self, length_cm: Number, goal_x: Number) -> Number:
        later = where(length_cm < self.second_cm, self.second_x, goal_x)
        return where(length_cm < self.first_cm, self.first_x, later)


DIRECT = Route(0.0, 0.0, 0.0, 0.0)


class Detour:
    """The `Navigator` of the adaptive law."""

    def __init__(self, prior: Prior, obstacles: Sequence[Obstacle]) -> None:
        self._prior, self._obstacles = prior, obstacles
        self._rng = np.random.default_rng(0)
        self._stem: Stem | None = None

    def review(self, state: Any, goals_cm: Floats, stems_cm: Floats | None) -> Any:
        lags, set_cm, sideways, upward = state.belief.shoot
        shoot = Shoot(_spread(lags), _spread([set_cm])[0], _spread(sideways), _spread(upward))
        stem = self._follow(Arc.of(shoot), goals_cm, stems_cm)
        goals = goals_cm.T[..., None, None]
        routes = self._routes(np.array(_spread(state.route)), shoot, goals)
        best = self._costs(Route(*routes), shoot, stem, goals).argmin(axis=-1)
        chosen = routes[:, np.arange(len(best)), 0, best].reshape(4, *np.shape(set_cm))
        return state._replace(route=Route(*(chosen if np.ndim(set_cm) else chosen.tolist())))

    def _follow(self, arc: Arc, goals_cm: Floats, stems_cm: Floats | None) -> Stem:
        if self._stem is None:
            middle = np.nan_to_num(goals_cm[0, 0]) / 2
            nearest = sorted(
                self._obstacles, key=lambda d: np.hypot(*(d.centre_cm - middle)) - d.radius_cm
            )
            self._discs = Discs(nearest[:MOST_OBSTACLES], 3)
            self._stem = Stem.of(self._prior, self._discs.levels, arc)
        self._stem = self._stem.grown(arc)
        if stems_cm is not None:
            levels = self._discs.levels[..., 0, 0, 0]
            seen = [
                np.interp(levels, np.maximum.accumulate(np.hypot(x, y)), x)
                for x, y in stems_cm.transpose(0, 2, 1)
            ]
            self._stem = self._stem.corrected(
                np.stack(seen, axis=-1)[..., None, None], SEEN_STEM_WEIGHT
            )
        return self._stem

    def _routes(self, present: Floats, shoot: Shoot, goals: Floats) -> Floats:
        """Return the present route, the direct one, some like the present one and some new."""
        length = shoot.upward[LENGTH]
        top, rng = _top_cm(length, goals), self._rng
        shape = len(length), 1, ROUTES // 2 - 1
        leans = shoot.sideways[BIAS] + sum(shoot.sideways[GAINS]) * rng.uniform(-1, 1, (2, *shape))
        lengths = length + (top - length) * np.sort(rng.random((2, *shape)), axis=0)
        near = present + rng.random(shape) * rng.normal(size=(4, *shape))
        new = np.vstack([leans / np.hypot(1, leans) * top * 0.7, lengths])
        return np.concatenate([present, 0 * present, near, new], axis=-1)

    def _costs(self, routes: Route, shoot: Shoot, stem: Stem, goals: Floats) -> Floats:
        """Follow the routes in long strides."""
        discs, sideways = self._discs, list(shoot.sideways)
        sideways[GAINS] = [sum(sideways[GAINS]) * REACHES, 0.0, 0.0, 0.0, 0.0]
        sideways[KEEPING] = sideways[KEEPING] * KEEPINGS
        sideways[SWAY] = sideways[SWAY_AHEAD] = [0.0] * 3
        sideways[DRIFT] = sideways[DRIFT] / 2
        grown_cm = (_top_cm(shoot.upward[LENGTH], goals) - shoot.upward[LENGTH]) / STRIDES
        speed = np.maximum(dynamics.posture_of(shoot).growth_cm_min, SLOWEST_CM_MIN)
        uptake = 1 - np.exp(-grown_cm / speed / RESPONSE_MIN)
        blank = np.zeros((len(grown_cm), len(REACHES), ROUTES))
        shoot = shoot._replace(lags=(shoot.lags[-2],) * 2, sideways=tuple(sideways))
        (goal_x, goal_y), beside = np.nan_to_num(goals), discs.beside(*stem.places())
        misses, worst, running = blank + np.where(np.isnan(goals[0]), 0, np.inf), blank, blank
        for _ in range(STRIDES):
            still_open = (misses > REACH_CM) & (stem.arc.y < goal_y + GIVE_UP_CM)
            going = still_open.any(axis=0)
            next_x = (goal_x * (still_open & (still_open.cumsum(axis=0) == 1))).sum(axis=0)
            aim = routes.aim(stem.arc.length_cm + grown_cm / 2, next_x)
            shoot = _stride(shoot, aim, grown_cm, uptake)
            before, stem = stem.arc, stem.grown(Arc.of(shoot))
            misses = np.minimum(misses, _distances(goal_x, goal_y, before, stem.arc))
            was_beside, beside = beside, discs.beside(*stem.places())
            # A stride may swing the stem clean past a disc that it is long enough to hit.
            tall = stem.arc.length_cm > discs.distance_cm - discs.radius_cm - NEAR_MISS_CM
            gaps = np.where(tall & (was_beside * beside < 0), 0, abs(beside))
            squeeze = going * _squeeze((gaps - discs.radius_cm).min(axis=0))
            worst = np.maximum(worst, squeeze)
            straying = going * abs(aim - next_x) / STRIDES
            running = running + CROWDING_COST * squeeze + STRAYING_COST * straying
        missing = (np.minimum(misses, 3) + MISS_COST * (misses > REACH_CM)).mean(axis=0)
        return np.asarray((worst + running + missing).mean(axis=1))


def _spread(numbers: Sequence[Number]) -> tuple[Floats, ...]:
    return tuple(np.array(numbers, float).reshape(len(numbers), -1, 1, 1))


def _top_cm(length_cm: Floats, goals: Floats) -> Floats:
    """Return a length by which the goals will have been passed."""
    return np.asarray(np.maximum(1.08 * np.nan_to_num(np.hypot(*goals)).max(axis=0), length_cm + 1))


def _stride(shoot: Shoot, aim: Floats, grown_cm: Floats, uptake: Floats) -> Shoot:
    """Grow, while the tip goes as near the aim as light can take it. One lag stands for all."""
    (_, felt), set_cm, sideways, upward = shoot
    length = upward[LENGTH] + grown_cm
    set_cm = set_cm + dynamics.stiffening(length) * grown_cm * sideways[GAINS][0] * felt
    reach = sideways[GAINS][0] * dynamics.gain_factor(sideways, dynamics.maturity_at(length))
    lean = dynamics.lean_for(aim - sideways[BASE], length) - sideways[BIAS] - sideways[DRIFT]
    wanted = (lean - sideways[KEEPING] * set_cm / length) / np.maximum(reach, 0.01)
    felt = np.minimum(np.maximum(wanted, felt - uptake * (1 + felt)), felt + uptake * (1 - felt))
    return Shoot((felt, felt), set_cm, sideways, (*upward[:LENGTH], length, *upward[LENGTH + 1 :]))


def _squeeze(room: Floats) -> Floats:
    """Return the cost of the room that stems have left."""
    cramped, touching = (np.maximum(1 - room / cm, 0) for cm in (COMFORT_CM, NEAR_MISS_CM))
    return np.asarray(cramped**2 + TOUCH_COST * touching)


def _distances(x: Floats, y: Floats, start: Arc, end: Arc) -> Floats:
    """Return how near the tips came to each point in a stride."""
    x, y, dx, dy = x - start.x, y - start.y, end.x - start.x, end.y - start.y
    along = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)).clip(0, 1)
    return np.asarray(np.sqrt((along * dx - x) ** 2 + (along * dy - y) ** 2))
