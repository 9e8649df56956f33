"""A user's controller in a process of its own, so that not even its crash costs a run a step."""

import contextlib
import math
import signal
from typing import Any

from plant_controller.controller import ControllerError
from plant_controller.controllers import plug_in
from plant_controller.task.goal import Goal
from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.system.helper_process import HelperProcess, parent_pipe

MODULE = "plant_controller.controllers.isolated"
START_S = 45.0
RESTART_S = 15.0
"""With a step's own time, this must stay below what the runner allows a silent node."""


class Isolated(plug_in.Guarded):
    """After a hang or a crash the class is made anew, and has forgotten the run so far."""

    def __init__(self, name: str, rig: Rig) -> None:
        super().__init__(rig)
        self._name = name
        self._worker: HelperProcess | None = None

    def start(self, patience_s: float = START_S) -> None:
        """Raise GrowboxError if the class cannot be made."""
        self._worker = HelperProcess(MODULE)
        try:
            self._exchange((self._name, self.rig), patience_s)
        except (TimeoutError, ControllerError) as error:
            cause = str(error) or f"took over {patience_s:g} s"
            raise GrowboxError(f"{self._name} {cause} while it was being made") from None

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
        self._worker = None

    def _ask(self, needs_reset: bool, observation: Observation, goal: Goal) -> Shares:
        if self._worker is None:
            try:
                self.start(RESTART_S)
            except GrowboxError as error:
                raise ControllerError(f"cannot be started again: {error}") from None
            needs_reset = True
        shares: Shares = self._exchange((needs_reset, observation, goal), plug_in.PATIENCE_S)
        return shares

    def _exchange(self, request: object, patience_s: float) -> Any:
        assert self._worker is not None
        self._worker.send(request)
        try:
            reply = self._worker.receive(patience_s)
        except TimeoutError:
            self.close()
            raise
        except EOFError:
            self.close()
            raise ControllerError("crashed") from None
        if isinstance(reply, GrowboxError):
            self.close()
        if isinstance(reply, Exception):
            raise reply
        return reply


def _serve() -> None:
    """The alarm ends a hung process even if its parent has died."""
    parent = parent_pipe()
    name, rig = parent.recv()
    signal.alarm(math.ceil(START_S) + 1)
    reply: object = None
    try:
        controller = plug_in.make_controller(name, rig)
    except GrowboxError as error:
        parent.send(error)
        return
    while True:
        signal.alarm(0)
        parent.send(reply)
        request = parent.recv()
        signal.alarm(math.ceil(plug_in.PATIENCE_S) + 1)
        try:
            reply = plug_in.ask(controller, rig, *request)
        except ControllerError as error:
            reply = error


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        _serve()
