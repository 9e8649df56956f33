"""Plausible plants, drawn from the model with memory."""

from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats, Point, Shares, as_point
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_model import dynamics
from plant_model.arithmetic import Number
from plant_model.dynamics import Posture, Shoot
from plant_model.estimator import REACH, SIDEWAYS, UPWARD, Belief
from plant_model.memory import TRAITS, MemoryModel
from plant_model.stem import Stem

CHANCES = 4
"""Standard normal draws that a step takes."""


def draw_shoots(
    model: MemoryModel, rng: np.random.Generator, count: int, belief: Belief | None = None
) -> Shoot:
    """Return seedlings, or plants that agree with a belief; each field holds `count` values."""

    def normals(covariance: Floats) -> Floats:
        variances, axes = np.linalg.eigh(covariance)
        return np.asarray(axes * variances.clip(0) ** 0.5 @ rng.normal(size=(len(axes), count)))

    if belief is None:
        usual, noise = model.seedling(), model.noise
        factors = dict(zip(TRAITS, normals(np.array(model.spread)), strict=True))
        spreads = {"drift": noise.drift, "bias": noise.bias, "nutation": 1.0, "nutation_ahead": 1.0}
        shifts = {name: rng.normal(0, spread, count) for name, spread in spreads.items()}
    else:
        usual = belief.shoot
        drawn = [*normals(belief.sideways), *normals(belief.upward)]
        factors = dict(zip(SIDEWAYS + UPWARD, drawn, strict=True))
        shifts = {name: factors.pop(name) for name in (*SIDEWAYS[:REACH], "size")}
    return Shoot._make(
        value * np.exp(factors.get(name, np.zeros(count))) + shifts.get(name, 0.0)
        for name, value in usual._asdict().items()
    )


def live(
    model: MemoryModel,
    shoot: Shoot,
    posture: Posture,
    light: Number,
    minutes: float,
    chances: Sequence[Number],
) -> Shoot:
    """Return the shoot after a step, with what cannot be foreseen."""
    after = dynamics.advance(shoot, posture, light, minutes, model.noise.coherence_min)
    jitter, drift, nutation = model.noise.in_a_step(minutes)
    return after._replace(
        x=after.x + jitter * shoot.size * chances[0],
        drift=after.drift + drift * chances[1],
        nutation=after.nutation + nutation * chances[2],
        nutation_ahead=after.nutation_ahead + nutation * chances[3],
    )


class MemoryPlant:
    """A seedling, or with a `belief` a plant that carries on from a run."""

    def __init__(
        self, model: MemoryModel, seed: int, belief: Belief | None = None, rig: Rig | None = None
    ) -> None:
        self._model, self._light = model, LightField(rig or Rig.with_lamps(model.sides))
        self._rng = Stream.FITTED_PLANT.rng(seed)
        self._shoot = Shoot._make(v.item() for v in draw_shoots(model, self._rng, 1, belief))
        self._posture = model.curves.posture(self._shoot)
        self._stem = Stem(model, self._shoot) if model.bending else None

    @property
    def tip_cm(self) -> Point:
        return as_point(dynamics.tip(self._shoot, self._posture))

    @property
    def stem_cm(self) -> Floats | None:
        return self._stem.points(self._shoot, self._posture) if self._stem else None

    def grow(self, lit: Shares, minutes: float) -> None:
        model = self._model
        light, steps = self._light.pull(lit), max(round(minutes / 5), 1)
        for chances in self._rng.normal(size=(steps, CHANCES)).tolist() if minutes > 0 else ():
            self._shoot = live(model, self._shoot, self._posture, light, minutes / steps, chances)
            self._posture = model.curves.posture(self._shoot)
            if self._stem:
                self._stem.grow(self._shoot, self._posture)
