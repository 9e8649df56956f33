"""What every controller offers, and the two that need no file."""

import math
from abc import ABC, abstractmethod

from plant_core.geometry import Point, Shares
from plant_core.rig import Rig

PHASE_MIN = 360.0


class Controller(ABC):
    def reset(self) -> None:  # noqa: B027
        """Forget the past, for a new plant."""

    @abstractmethod
    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        """Return each lamp's share of the next step. Call it once a step."""

    def served(self, lit: Shares) -> None:  # noqa: B027
        """Take in that `lit` shone in the last step, and not what was decided for it."""

    def skip(self, lit: Shares) -> None:  # noqa: B027
        """Let a step pass that it does not decide, and in which `lit` shines."""

    def guess(self, last: Shares) -> Shares:
        """Decide a step although its photo shows no tip; `last` was decided a step ago."""
        self.skip(last)
        return last


def require_finite(tip_cm: Point, target_cm: Point) -> None:
    if not math.isfinite(sum(tip_cm) + sum(target_cm)):
        raise ValueError(
            "decide needs a finite tip and target; call guess for a step without a tip"
        )


def lies_right(tip_x: float, target_x: float) -> bool:
    return target_x > tip_x


class Rule(Controller):
    """Light the side that the target is on."""

    def __init__(self, rig: Rig) -> None:
        self._sides = rig.sides

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        require_finite(tip_cm, target_cm)
        return {self._sides[bool(lies_right(tip_cm[0], target_cm[0]))]: 1.0}


class Alternate(Controller):
    """Swap sides every six hours whatever the plant does, to collect data for a model."""

    def __init__(self, rig: Rig) -> None:
        self._sides = rig.sides
        self._step_min = rig.step_min
        self._steps = 0

    def reset(self) -> None:
        self._steps = 0

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        self._steps += 1
        return self.at((self._steps - 1) * self._step_min)

    def at(self, time_min: float) -> Shares:
        # The middle of the step picks the phase, so a slightly early photo changes nothing.
        return {self._sides[int((time_min + self._step_min / 2) // PHASE_MIN) % 2]: 1.0}
