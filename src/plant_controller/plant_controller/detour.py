"""Keeping the whole stem clear of obstacles: try many routes on the model, and follow the best.

A route holds the tip at one x until the shoot has a certain size, then at a second, and then
makes for the goals. It is chosen anew every hour or two from the stem as it really stands.
"""

import copy
from collections.abc import Sequence

import numpy as np

from plant_controller import dynamics
from plant_controller.dynamics import Shoot
from plant_controller.memory import MemoryModel
from plant_controller.scoring import REACH_CM
from plant_controller.stem import Stem
from plant_core.geometry import Floats, Point
from plant_core.tasks import Obstacle

REVIEW_MIN = 90.0
FIRST_ROUNDS = 4
ROUTES = 64
STRIDES = 40
MOST_GOALS = 8
NEAREST_OBSTACLES = 16
COMFORT_CM = 1.0
"""More room than this is worth nothing."""
STEM_MEMORY_MIN = 60.0
DOUBTS = np.array([[0.85], [1.15]])
"""Routes are tried on a weaker and a stronger plant than the one estimated."""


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
            stem.correct(
                shoot, posture, seen_cm, 1 - dynamics.fading(STEM_MEMORY_MIN, self._step_min)
            )
        if self._age_min >= REVIEW_MIN:
            for _ in range(FIRST_ROUNDS if self._age_min == np.inf else 1):
                routes = self._routes(shoot, goals)
                costs = self._costs(routes, shoot, stem, np.array(goals[:MOST_GOALS]))
                self._route = routes[:, costs.argmin()]
            self._age_min = 0.0
        self._age_min += self._step_min
        return float(_aims(self._route, shoot.size, goals[0][0]))

    def _routes(self, shoot: Shoot, goals: Sequence[Point]) -> Floats:
        """Return the present route, the direct one, some like the present one and some new."""
        top = max(shoot.size, *(np.hypot(*goal) for goal in goals[:MOST_GOALS]))
        width = np.interp(top, self._model.knots_cm, self._model.reach_cm) * shoot.reach
        shape = 2, ROUTES // 2
        xs = shoot.rest + self._rng.uniform(-width, width, shape)
        sizes = np.sort(self._rng.uniform(shoot.size, top, shape), axis=0)
        scales = self._rng.uniform(0, 1, shape[1])
        near = self._route[:, None] + scales * self._rng.normal(size=(4, shape[1]))
        return np.column_stack([self._route, np.zeros(4), near, np.vstack([xs, sizes])])

    def _costs(self, routes: Floats, shoot: Shoot, stem: Stem, goals: Floats) -> Floats:
        """Follow each route in long strides, with the tip going as far as light can take it."""
        curves, stem = self._model.curves, copy.copy(stem)
        nearest = np.argsort(np.hypot(*(self._discs[:, :2] - goals[0] / 2).T) - self._discs[:, 2])
        discs = self._discs[nearest[:NEAREST_OBSTACLES]]
        grown = max(1.1 * np.hypot(*goals.T).max() - shoot.size, 1.0) / STRIDES
        routes = routes[:, None, :, None]
        blank = np.zeros((len(DOUBTS), routes.shape[2], 1))
        shoot = shoot._replace(
            size=shoot.size + blank, reach=shoot.reach * DOUBTS[..., None], sway=0.0
        )
        posture = curves.posture(shoot)
        x, y = dynamics.tip(shoot, posture)
        misses, crowding, straying = blank + np.full(len(goals), np.inf), 0.0, 0.0
        for _ in range(STRIDES):
            still_open = (misses > REACH_CM) & (y < goals[:, 1] + REACH_CM)
            going, goal_x = still_open.any(-1, keepdims=True), goals[still_open.argmax(-1), :1]
            aim = _aims(routes, shoot.size, goal_x)
            shoot = _stride(shoot, posture, aim, grown)
            posture = curves.posture(shoot)
            stem.grow(shoot, posture)
            before, (x, y) = (x, y), dynamics.tip(shoot, posture)
            misses = np.minimum(misses, _gaps(goals, before, (x, y)))
            xs, ys = stem.outline(shoot, posture)
            room = np.min(
                [((xs - a) ** 2 + (ys - b) ** 2).min(-1) ** 0.5 - r for a, b, r in discs], 0
            )
            squeeze = going * np.maximum(COMFORT_CM - room[..., None], 0) ** 2
            crowding = np.maximum(crowding, squeeze) + 0.02 * squeeze
            straying += going * abs(aim - goal_x) / STRIDES
        missing = np.minimum(misses, 3).mean(axis=-1, keepdims=True)
        return np.asarray((2 * crowding + missing + 0.03 * straying).mean(axis=(0, 2)))


def _aims(route: Floats, size: Floats, goal_x: Floats | float) -> Floats:
    return np.where(size < route[2], route[0], np.where(size < route[3], route[1], goal_x))


def _stride(shoot: Shoot, posture: dynamics.Posture, aim: Floats, grown_cm: float) -> Shoot:
    resistance = 1 / posture.cosine**2
    rate = posture.rate * grown_cm / posture.growth_cm_min
    share = (1 - np.exp(-rate * resistance)) / resistance
    unlit = shoot.x + share * (shoot.rest - shoot.x)
    x = np.clip(aim, unlit - share * posture.reach_cm, unlit + share * posture.reach_cm)
    kept = dynamics.keeping(posture.curvature, posture.stiffening, grown_cm)
    size = shoot.size + grown_cm * dynamics.rise_share(posture.stiffening, posture.cosine)
    return shoot._replace(x=x, size=size, rest=shoot.rest + kept * (x - shoot.rest))


def _gaps(points: Floats, start: Sequence[Floats], end: Sequence[Floats]) -> Floats:
    """Return the distance from points to the tip's way in a stride."""
    x, y = points.T
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = (((x - start[0]) * dx + (y - start[1]) * dy) / (dx * dx + dy * dy + 1e-12)).clip(0, 1)
    return np.asarray(np.hypot(start[0] + along * dx - x, start[1] + along * dy - y))
