"""A user's controller, kept from stopping a run by raising, hanging or returning nonsense."""

import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache
from typing import Any

from plant_controller.controller import Controller, ControllerError
from plant_controller.task.goal import Goal
from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.light import LightField, servable
from plant_core.observation import Observation
from plant_core.plug_ins import CONTROLLERS, explain, load_class
from plant_core.rig import Rig

PATIENCE_S = 10.0
REST_FACTOR = 4
"""One that hangs again and again is left out for 4 steps, then 16, and so on."""


def make_controller(name: str, rig: Rig) -> Controller:
    """Return the user's own object, with nothing round it."""
    kind = load_class(name, CONTROLLERS)
    if not (isinstance(kind, type) and issubclass(kind, Controller)):
        raise GrowboxError(
            f"{name} is no subclass of plant_controller.Controller; derive it from that"
        )
    if kind.step is Controller.step and kind.decide is Controller.decide:
        raise GrowboxError(f"{name} defines neither step nor decide; add one")
    try:
        with redirect_stdout(sys.stderr):
            controller = kind(rig)
    except (Exception, SystemExit) as error:
        raise GrowboxError(f"{name} cannot be made from a rig: {explain(error)}") from error
    return completed(controller, rig)


def completed(controller: Controller, rig: Rig) -> Controller:
    """Give it what our __init__ would, which its own need not have called."""
    vars(controller).setdefault("rig", rig)
    vars(controller).setdefault("light", LightField(rig))
    return controller


def checked(shares: object, rig: Rig) -> Shares:
    try:
        if not isinstance(shares, Mapping):
            raise TypeError
        return servable({str(lamp): float(share) for lamp, share in shares.items()}, rig)
    except (TypeError, ValueError):
        raise ControllerError(
            f"returned a {type(shares).__name__}, not each lamp's share"
        ) from None
    except GrowboxError as error:
        raise ControllerError(f"returned light that cannot be served: {error}") from None


class Guarded(Controller):
    """Every failure of `_ask` becomes a ControllerError."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._hangs = self._rest_steps = 0
        self._needs_reset = False

    def reset(self) -> None:
        self._needs_reset = True

    def step(self, observation: Observation, goal: Goal) -> Shares:
        hung = ControllerError(f"gave no answer in {PATIENCE_S:g} s")
        if self._rest_steps:
            self._rest_steps -= 1
            raise hung
        needs_reset, self._needs_reset = self._needs_reset, False
        try:
            shares = self._ask(needs_reset, observation, goal)
        except TimeoutError:
            self._rest_steps = REST_FACTOR**self._hangs if self._hangs else 0
            self._hangs += 1
            raise hung from None
        self._hangs = 0
        return shares

    def _ask(self, needs_reset: bool, observation: Observation, goal: Goal) -> Shares:
        raise NotImplementedError


class InProcess(Guarded):
    """For simulations, where a call costs microseconds. Only Python code can be interrupted."""

    def __init__(self, controller: Controller, rig: Rig, name: str = "") -> None:
        super().__init__(rig)
        self._controller, self._name = controller, name
        self.uses_stems = controller.uses_stems

    def __reduce_ex__(self, protocol: Any) -> Any:
        """The user's object may not survive being copied, so another process makes its own."""
        return (
            (in_process, (self._name, self.rig)) if self._name else super().__reduce_ex__(protocol)
        )

    def _ask(self, needs_reset: bool, observation: Observation, goal: Goal) -> Shares:
        try:
            with _deadline(PATIENCE_S):
                return ask(self._controller, self.rig, needs_reset, observation, goal)
        except _Overdue:
            raise TimeoutError from None


def in_process(name: str, rig: Rig) -> InProcess:
    (controller := _one_per_process(name, rig)).reset()
    return controller


def ask(
    controller: Controller, rig: Rig, needs_reset: bool, observation: Observation, goal: Goal
) -> Shares:
    try:
        with redirect_stdout(sys.stderr):
            if needs_reset:
                Controller.reset(controller)
                controller.reset()
            shares = controller.step(observation, goal)
    except (Exception, SystemExit) as error:
        raise ControllerError(f"raised {explain(error)}") from error
    return checked(shares, rig)


@cache
def _one_per_process(name: str, rig: Rig) -> InProcess:
    return InProcess(make_controller(name, rig), rig, name)


class _Overdue(BaseException):
    """Not an Exception, which the user's code might catch."""


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or sys.platform == "win32":
        yield
        return
    handler = signal.signal(signal.SIGALRM, _interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _interrupt(*_: object) -> None:
    raise _Overdue
