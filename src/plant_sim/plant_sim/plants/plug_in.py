"""A user's plant, whose mistakes end in one line that says where they are."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import STEM_POINTS, Floats, Point, Shares, as_point, resample_line
from plant_core.plug_ins import PLANTS, explain, load_class
from plant_core.rig import Rig


class UsersPlant:
    def __init__(self, name: str, seed: int, rig: Rig) -> None:
        self._name, self._axes = name, 1 + rig.level_axes
        with self._explained():
            self._plant = load_class(name, PLANTS)(seed, rig)

    @property
    def tip_cm(self) -> Point:
        with self._explained():
            tip_cm = as_point(self._plant.tip_cm)
            if len(tip_cm) != self._axes or not math.isfinite(sum(tip_cm)):
                raise ValueError(f"tip_cm is {tip_cm}, and must be {self._axes} finite numbers")
        return tip_cm

    @property
    def stem_cm(self) -> Floats | None:
        with self._explained():
            if (points := getattr(self._plant, "stem_cm", None)) is None:
                return None
            line = np.array(points, float)
            if line.shape[1:] != (self._axes,) or len(line) < 2 or not np.isfinite(line).all():
                raise ValueError("stem_cm must be two or more finite points, from base to tip")
        return line if len(line) == STEM_POINTS else resample_line(line)

    def grow(self, lit: Shares, minutes: float) -> None:
        with self._explained():
            self._plant.grow(dict(lit), minutes)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):
                yield
        except GrowboxError:
            raise
        except Exception as error:
            raise GrowboxError(f"The plant {self._name} failed: {explain(error)}") from error
