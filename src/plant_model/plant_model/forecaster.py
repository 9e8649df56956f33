"""Where a plant's tip will go under given light. It learns the plant as it watches."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from plant_core.geometry import Floats, Point, Shares
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_model import dynamics
from plant_model.estimator import Belief, Estimator, FilterTuning, Innovation
from plant_model.model import Model, load_model
from plant_model.prior import Prior, built_in_prior


class Forecaster:
    """Of the rig's first plant. `copy.copy` gives one that goes its own way from here."""

    def __init__(
        self,
        rig: Rig | None = None,
        model: Model | Prior | str | os.PathLike[str] | None = None,
        tuning: FilterTuning | None = None,
    ) -> None:
        """Without a model, or with one of the paper's tables alone, it has the built-in prior."""
        self.rig = rig or Rig()
        if isinstance(model, str | os.PathLike):
            model = load_model(Path(model), rig)
        self.prior = (model.prior if isinstance(model, Model) else model) or built_in_prior()
        self.beliefs: tuple[Belief, ...] = ()
        """One for each level axis, once a tip has been seen."""
        self.innovations: tuple[Innovation, ...] = ()
        """How far off the last step's forecast was on each level axis, if a tip was seen."""
        self._estimator, self._light = Estimator(tuning), LightField(self.rig)
        self._time_min = -math.inf

    def observe(self, time_min: float, tip_cm: Point | None, lit: Shares | None) -> None:
        """Take in a tip, and the shares that were served since the last. Either may be None."""
        if not time_min >= self._time_min:
            raise ValueError(f"time_min went from {self._time_min} to {time_min}; it must rise")
        minutes, self._time_min = float(time_min - self._time_min), time_min
        estimator, axes = self._estimator, range(self.rig.level_axes)
        self.beliefs, self.innovations = (
            tuple(
                estimator.coast(
                    belief, None if lit is None else self._light.pull(lit, 0, axis), minutes
                )
                for axis, belief in enumerate(self.beliefs)
            ),
            (),
        )
        if tip_cm is None or not math.isfinite(sum(tip_cm)):
            return
        views = [(float(tip_cm[2 * axis]), float(tip_cm[1])) for axis in axes]
        beliefs = self.beliefs or [estimator.first(self.prior, *view) for view in views]
        misses = [estimator.innovations(b, *view) for b, view in zip(beliefs, views, strict=True)]
        self.beliefs = tuple(
            estimator.correct(belief, miss, min(minutes, dynamics.LONGEST_STEP_MIN))
            for belief, miss in zip(beliefs, misses, strict=True)
        )
        self.innovations = tuple(across for across, _ in misses)

    def predict(self, lights: Iterable[Shares]) -> Floats:
        """Return the tip after each coming step of the rig, as rows. This changes nothing."""
        if not self.beliefs:
            raise ValueError("there is nothing to forecast from; observe a tip first")
        lights, views = list(lights), list[Floats]()
        for axis, belief in enumerate(self.beliefs):
            pulls = [self._light.pull(lit, 0, axis) for lit in lights]
            tips = dynamics.tips_ahead(
                belief.shoot, pulls, self.rig.step_min, self._estimator.persistence
            )
            views.append(np.reshape(tips, (-1, 2)))
        return np.column_stack([views[0], *(view[:, 0] for view in views[1:])])
