"""Keeping the whole stem clear of obstacles: try many routes on the model, and follow the best.

A route holds the tip at one x until the shoot has a certain size, then at a second, and then
makes for the goals. It is chosen anew every two hours, from the stem as it really stands.
"""

import copy
from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats, Point
from plant_core.tasks import GIVE_UP_CM, REACH_CM, Obstacle
from plant_model import dynamics
from plant_model.dynamics import Posture, Shoot
from plant_model.memory import MemoryModel
from plant_model.stem import Stem

REVIEW_MIN = 120.0
FIRST_ROUNDS = 4
ROUTES = 40
STRIDES = 28
MOST_GOALS = 8
MOST_OBSTACLES = 24
"""A review heeds those nearest the way to the first goal."""
STEM_MEMORY_MIN = 60.0
REACHES, STIFFNESSES = np.array([[[0.85]], [[1.15]]]), np.array([[[1.1]], [[0.75]]])
"""Each route is tried on a weaker, stiffer plant than was estimated, and on the opposite."""

COMFORT_CM, NEAR_MISS_CM = 1.0, 0.25
"""Room above the first is worth nothing, and below the second it outweighs a goal."""
TOUCH_COST, MISS_COST, CROWDING_COST, STRAYING_COST = 2.0, 1.0, 0.03, 0.03
"""In centimetres by which a goal is missed."""


class Detour:
    def __init__(self, model: MemoryModel, obstacles: Sequence[Obstacle], step_min: float) -> None:
        self._model, self._step_min = model, step_min
        self._discs = np.array([(*each.centre_cm, each.radius_cm) for each in obstacles])
        self._rng = np.random.default_rng(0)
        self._stem: Stem | None = None
        self._route = np.zeros(4)
        """Two values of x, then the sizes up to which each is held."""
        self._age_min = np.inf

    def aim(self, shoot: Shoot, seen_cm: Floats | None, goals: Sequence[Point]) -> float:
        """Return the x to hold the tip at now. Call it at every step that has a tip."""
        posture = self._model.curves.posture(shoot)
        self._stem = stem = self._stem or Stem(self._model, shoot)
        stem.grow(shoot, posture)
        if seen_cm is not None:
            weight = 1 - dynamics.fading(STEM_MEMORY_MIN, self._step_min)
            stem.correct(shoot, posture, seen_cm, weight)
        if self._age_min >= REVIEW_MIN:
            points = np.array(goals[:MOST_GOALS])
            for _ in range(FIRST_ROUNDS if self._age_min == np.inf else 1):
                routes = self._routes(shoot, points)
                self._route = routes[:, self._costs(routes, shoot, stem, points).argmin()]
            self._age_min = 0.0
        self._age_min += self._step_min
        return float(_aims(self._route, shoot.size, goals[0][0]))

    def _routes(self, shoot: Shoot, goals: Floats) -> Floats:
        """Return the present route, the direct one, some like the present one and some new."""
        top = max(shoot.size, np.hypot(*goals.T).max())
        width = np.interp(top, self._model.knots_cm, self._model.reach_cm) * shoot.reach
        count = ROUTES // 2 - 1
        xs = shoot.rest + self._rng.uniform(-width, width, (2, count))
        sizes = np.sort(self._rng.uniform(shoot.size, top, (2, count)), axis=0)
        near = self._route[:, None] + self._rng.random(count) * self._rng.normal(size=(4, count))
        return np.column_stack([self._route, np.zeros(4), near, np.vstack([xs, sizes])])

    def _costs(self, routes: Floats, shoot: Shoot, stem: Stem, goals: Floats) -> Floats:
        """Follow the routes in long strides. Axes are: plant, route, then goal, level or disc."""
        curves, stem, routes = self._model.curves, copy.copy(stem), routes[..., None]
        apart = np.hypot(*(self._discs[:, :2] - goals[0] / 2).T) - self._discs[:, 2]
        discs = self._discs[np.argsort(apart)[:MOST_OBSTACLES]]
        grown_cm = max(1.1 * np.hypot(*goals.T).max() - shoot.size, 1.0) / STRIDES
        blank = np.zeros((len(REACHES), ROUTES, 1))
        shoot = shoot._replace(
            size=shoot.size + blank,
            reach=shoot.reach * REACHES,
            stiffness=shoot.stiffness * STIFFNESSES,
            nutation=0.0,
        )
        posture = curves.posture(shoot)
        tip = dynamics.tip(shoot, posture)
        beside = _beside(*stem.outline(shoot, posture), discs)
        misses, worst, running = blank + np.full(len(goals), np.inf), blank, blank
        for _ in range(STRIDES):
            still_open = (misses > REACH_CM) & (tip[1] < goals[:, 1] + GIVE_UP_CM)
            going, goal_x = still_open.any(-1, keepdims=True), goals[still_open.argmax(-1), :1]
            aim = _aims(routes, shoot.size, goal_x)
            shoot = _stride(shoot, posture, aim, grown_cm)
            posture = curves.posture(shoot)
            stem.grow(shoot, posture)
            before, tip = tip, dynamics.tip(shoot, posture)
            misses = np.minimum(misses, _distances(goals, before, tip))
            was_beside, beside = beside, _beside(*stem.outline(shoot, posture), discs)
            # A stride may swing the stem clean past a disc that it is long enough to hit.
            tall = (
                shoot.size
                > np.hypot(discs[:, 0] - shoot.rest, discs[:, 1]) - discs[:, 2] - NEAR_MISS_CM
            )
            gaps = np.where(tall & (was_beside * beside < 0), 0, abs(beside))
            squeeze = going * _squeeze((gaps - discs[:, 2]).min(-1, keepdims=True))
            worst = np.maximum(worst, squeeze)
            straying = going * abs(aim - goal_x) / STRIDES
            running = running + CROWDING_COST * squeeze + STRAYING_COST * straying
        missing = np.minimum(misses, 3) + MISS_COST * (misses > REACH_CM)
        return np.asarray((worst + running + missing).mean(axis=(0, 2)))


def _aims(route: Floats, size: Floats, goal_x: Floats | float) -> Floats:
    return np.where(size < route[2], route[0], np.where(size < route[3], route[1], goal_x))


def _stride(shoot: Shoot, posture: Posture, aim: Floats, grown_cm: float) -> Shoot:
    """Grow, while the tip goes as near the aim as light can take it in that time."""
    resistance = 1 / posture.cosine**2
    rate = posture.rate * grown_cm / posture.growth_cm_min
    share = (1 - np.exp(-rate * resistance)) / resistance
    unlit = shoot.x + share * (shoot.rest - shoot.x)
    x = unlit + np.clip(aim - unlit, -share * posture.reach_cm, share * posture.reach_cm)
    kept = dynamics.keeping(posture.curvature, posture.stiffening, grown_cm)
    size = shoot.size + grown_cm * dynamics.rise_share(posture.stiffening, posture.cosine)
    return shoot._replace(x=x, size=size, rest=shoot.rest + kept * (x - shoot.rest))


def _beside(xs: Floats, ys: Floats, discs: Floats) -> Floats:
    """Return the stems' distances from each disc's centre, below zero if they pass on its left."""
    across = xs[..., None, :] - discs[:, :1]
    squares = across**2 + (ys[..., None, :] - discs[:, 1:2]) ** 2
    side = np.take_along_axis(across, squares.argmin(-1, keepdims=True), -1)[..., 0]
    return np.asarray(np.copysign(squares.min(-1) ** 0.5, side))


def _squeeze(room: Floats) -> Floats:
    """Return the cost of the room that stems have left."""
    cramped, touching = (np.maximum(1 - room / cm, 0) for cm in (COMFORT_CM, NEAR_MISS_CM))
    return np.asarray(cramped**2 + TOUCH_COST * touching)


def _distances(points: Floats, start: Sequence[Floats], end: Sequence[Floats]) -> Floats:
    """Return how near the tips came to each point in a stride."""
    x, y = points[:, 0] - start[0], points[:, 1] - start[1]
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)).clip(0, 1)
    return np.asarray(np.hypot(along * dx - x, along * dy - y))
