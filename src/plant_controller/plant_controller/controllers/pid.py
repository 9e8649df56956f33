"""A PID on the tip's lean, with feedforward, anti-windup and gains that are scheduled by size."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from plant_controller.controller_file import ControllerFile
from plant_controller.controllers.axis_wise import AxisWise
from plant_controller.controllers.tuned import Policy, shipped
from plant_controller.law import ControlLaw, Pair, Reading
from plant_core.rig import Rig
from plant_model.arithmetic import Number, clip, lagged, where
from plant_model.dynamics import YOUNG_CM

PID = "pid"


class PidTuning(NamedTuple):
    """Its defaults are the start of evolution."""

    gain: Number = 6.0
    """The pull for each unit of lean, at `YOUNG_CM`."""
    integral_min: Number = 300.0
    derivative_min: Number = 25.0
    tip_filter_min: Number = 2.0
    speed_filter_min: Number = 8.0
    feedforward: Number = 1.5
    unwinding_min: Number = 60.0
    """How soon the integral gives back a pull that the lamps cannot serve."""
    size_cm: Number = 3.0
    """Near 0 the gain acts on lean, and when this is large it acts on centimetres."""


class PidState(NamedTuple):
    tuning: PidTuning
    tip: Pair
    speed: Number
    integral: Number


@dataclass(frozen=True)
class PidLaw(ControlLaw):
    tuning: PidTuning
    step_min: float

    def initial_state(self, tip: Pair) -> PidState:
        return PidState(self.tuning, tip, 0.0, 0.0)

    def step(self, state: PidState, reading: Reading, target: Pair) -> tuple[PidState, Number]:
        tuning, (last_x, last_y), minutes = state.tuning, state.tip, self.step_min
        seen_x = where(reading.is_seen, reading.tip[0], last_x + state.speed * minutes)
        x = lagged(last_x + state.speed * minutes, seen_x, tuning.tip_filter_min, minutes)
        y = where(reading.is_seen, reading.tip[1], last_y)
        speed = lagged(state.speed, (x - last_x) / minutes, tuning.speed_filter_min, minutes)
        length = (x * x + y * y + 0.25) ** 0.5
        gain = tuning.gain / YOUNG_CM * (YOUNG_CM + tuning.size_cm) / (length + tuning.size_cm)
        error = target[0] - x
        wanted = gain * (error - tuning.derivative_min * speed) + state.integral
        wanted += tuning.feedforward * target[0] / length
        pull = clip(wanted, 1.0)
        integral = lagged(
            state.integral, state.integral + pull - wanted, tuning.unwinding_min, minutes
        )
        integral += gain * error * minutes / tuning.integral_min
        return PidState(tuning, (x, y), speed, integral), pull


class Pid(AxisWise):
    def __init__(self, rig: Rig, file: ControllerFile | None = None) -> None:
        tuning = Policy.model_validate((file or shipped(PID)).policy).tuned(PidTuning())
        super().__init__(rig, PidLaw(tuning, rig.step_min))

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(rig, file)
