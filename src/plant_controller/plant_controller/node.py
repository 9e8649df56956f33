"""The controller node: a tip comes in, and a command with the same stamp goes out."""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from std_msgs.msg import String

from plant_controller import markers
from plant_controller.controller import Controller
from plant_controller.controllers.external import External, is_answerable
from plant_controller.controllers.isolated import Isolated
from plant_controller.controllers.plug_in import PATIENCE_S
from plant_controller.registry import DEFAULT, load, source_of
from plant_controller.run_log import LoggedLoop, shared_prior, steering_for, stored_controller
from plant_controller.steering import Steering
from plant_core.errors import kind_of
from plant_core.geometry import Shares
from plant_core.observation import Sighting
from plant_core.plug_ins import absolute_name
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.runs import Event
from plant_core.steps import Step
from plant_core.system.locks import sole_use
from plant_core.tasks import PAPER_TASK, read_task

POLL_S = 0.1
CANNOT_LOG = "steps cannot be logged; check that the disk has room and steps.csv can be written"


class ControllerNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("controller", **options)
        self._external: External | None = None
        self._loop = self._make_loop()
        self._offers: dict[int, Shares] = {}
        """The commands of the user's own node, by stamp."""
        self._patience_s = self.parameter(
            "patience_s", 1.0, "How long a tip waits for its stem and the lamps' state", (0.0, 60.0)
        )
        self._waiting: Sighting | None = None
        self._waiting_since = self._opened_at = 0.0
        self._lacks_stem = False
        self._state: tuple[int, Shares | None] | None = None
        self._alerts: dict[str, str] = {}
        self._edits_told = 0
        self._result_told = False
        self._commands = self.publisher(topics.COMMAND)
        self._targets = self.publisher(topics.TARGET)
        self._edits = self.publisher(topics.EDITS)
        self._results = self.publisher(topics.RESULT)
        self._paths = self.publisher(topics.PATH)
        self._markers = self.publisher(topics.MARKERS)
        self._states = self.subscribe(topics.STATE, self._hear_state)
        self._stems = self.subscribe(topics.STEM, self._hear_stem)
        self.subscribe(topics.TIP, self._hear_tip)
        self.subscribe(topics.CLICKED_POINT, self._hear_click)
        if self._external is not None:
            self.subscribe(topics.COMMAND, self._hear_offer, latched=False, from_anyone=True)
        self.every(POLL_S, self._poll)
        if self._loop.last is not None:
            self._answer(self._loop.last)

    def tick(self) -> None:
        self._loop.save()
        self._report()
        self.readings["steps"] = self._loop.frame
        # Drawn only for a viewer, and at most once a second, however fast a simulation runs.
        if self._markers.get_subscription_count():
            lit = self._state[1] if self._state else None
            self._markers.publish(markers.scene(self._loop, lit or {}))
        if self._paths.get_subscription_count():
            self._paths.publish(markers.trail(self._loop))

    def _make_loop(self) -> LoggedLoop:
        name = self.parameter(
            "controller", DEFAULT, "Without a run: a name, a file or FILE.py:Class"
        )
        targets = self.parameter(
            "targets", "", "Without a run: targets file; empty for the paper's"
        )
        controller: Controller
        sync = self.parameter("sync", True, "Make each logged step last through a power cut")
        plug_in = self.parameter(
            "controller_plug_in", "", "In a run: the user's class, if one steers"
        )
        if self.folder is not None and self.settings is not None:
            refusal = f"{self.folder.path} has a controller already; stop that one first"
            self.held.enter_context(sole_use(str(self.folder.steps_file.resolve()), refusal))
            if self.settings.is_steered_from_outside:
                controller = self._external = External(self.rig)
            else:
                controller = self._isolated(plug_in) if plug_in else stored_controller(self.folder)
            return LoggedLoop(steering_for(self.folder, controller), self.folder, sync, self.beat)
        controller = self._isolated(name) if source_of(name) == "plug_in" else load(name, self.rig)
        task = read_task(Path(targets)) if targets else PAPER_TASK
        return LoggedLoop(
            Steering(
                controller,
                task,
                self.rig,
                None,
                shared_prior(controller, None),
                waits_after_miss=True,
            )
        )

    def _isolated(self, name: str) -> Controller:
        controller = self.held.enter_context(closing(Isolated(absolute_name(name), self.rig)))
        controller.start()
        return controller

    def _hear_offer(self, message: Any) -> None:
        """A command without a stamp, as from `ros2 topic pub`, is for whichever step is next."""
        stamp_ns, last = messages.stamp_of(message), self._loop.last
        if not stamp_ns or last is None or stamp_ns > last.stamp_ns:
            self._offers = {stamp_ns: messages.shares_of(message)}
            self._end_step_when_answered()

    def _hear_stem(self, message: Any) -> None:
        seen = messages.sighting_of(message)
        if not self._loop.knows(seen.stamp_ns):
            self._take(seen, lacks_stem=False)
        elif self._loop.last is not None and self._loop.last.stamp_ns == seen.stamp_ns:
            self._answer(self._loop.last)
        else:
            self._ask_outside()

    def _hear_tip(self, message: Any) -> None:
        seen, last = messages.sighting_of(message), self._loop.last
        if self._stems.get_publisher_count():
            is_waiting = self._waiting is not None and self._waiting.stamp_ns == seen.stamp_ns
            if not (is_waiting or self._loop.knows(seen.stamp_ns)):
                self._take(seen, lacks_stem=True)
        elif last is not None and (last.stamp_ns, last.seen.tip_cm) == (seen.stamp_ns, seen.tip_cm):
            self._answer(last)
        else:
            self._take(seen, lacks_stem=False)

    def _hear_state(self, message: Any) -> None:
        lit = messages.shares_of(message) if message.name else None
        self._state = messages.stamp_of(message), lit
        self._step_when_ready()

    def _hear_click(self, message: Any) -> None:
        if message.header.frame_id in ("", topics.FRAME):
            self._loop.ask(Event(kind="add_target", point_cm=messages.point_of(message.point)))
        else:
            self.get_logger().warning(f"Ignored a click; set RViz's fixed frame to {topics.FRAME}")

    def _take(self, seen: Sighting, *, lacks_stem: bool) -> None:
        """Topics keep no order among each other, so a step waits a little for its other parts."""
        if self._waiting is not None and self._waiting.stamp_ns != seen.stamp_ns:
            self._step(self._waiting)
        if self._waiting is None:
            self._waiting_since = time.monotonic()
        self._waiting, self._lacks_stem = seen, lacks_stem
        self._step_when_ready()

    def _step_when_ready(self) -> None:
        if self._waiting is None:
            return
        # A run always has a lights node, even if it has not been discovered since a restart.
        has_lights = self.folder is not None or self._states.get_publisher_count()
        awaits_state = has_lights and self._loop.last is not None
        whole = not self._lacks_stem and (self._state_is_current() or not awaits_state)
        if whole or time.monotonic() - self._waiting_since >= self._patience_s:
            self._step(self._waiting)

    def _state_is_current(self) -> bool:
        last = self._loop.last
        return last is not None and self._state is not None and self._state[0] == last.stamp_ns

    def _step(self, seen: Sighting) -> None:
        self._waiting = None
        self._end_step_when_answered(is_late=True)
        if self._loop.finished and self.folder is not None:
            return
        lit = self._state[1] if self._state and self._state_is_current() else None
        self._loop.begin_step(seen, lit)
        self._opened_at = time.monotonic()
        self._ask_outside()
        self._end_step_when_answered()

    def _ask_outside(self) -> None:
        step = self._loop.open
        if self._external and step and step.goal.target_cm and step.observation.tip_cm:
            self._targets.publish(messages.point_message(step.stamp_ns, step.goal.target_cm))

    def _end_step_when_answered(self, *, is_late: bool = False) -> None:
        """Only the user's own node can keep a step waiting."""
        if (step := self._loop.open) is None:
            return
        if self._external is not None and is_answerable(step.observation, step.goal):
            self._external.answer = self._offers.get(step.stamp_ns, self._offers.get(0))
            is_late |= time.monotonic() - self._opened_at > PATIENCE_S
            if self._external.answer is None and not is_late:
                return
            self._offers.pop(0, None)
        self._answer(self._loop.end_step())

    def _answer(self, step: Step) -> None:
        if step.target_cm is not None:
            self._targets.publish(messages.point_message(step.stamp_ns, step.target_cm))
        self._commands.publish(messages.shares_message(step.stamp_ns, step.command, self.rig))
        self._report()

    def _poll(self) -> None:
        self._end_step_when_answered()
        self._step_when_ready()
        self._loop.take_requests()
        self._report()

    def _report(self) -> None:
        loop = self._loop
        before, self._alerts = (
            self._alerts,
            {kind_of(alert): alert for alert in loop.steering.alerts()},
        )
        for subject in self._alerts | before:
            self.fault_if(subject, self._alerts.get(subject, ""))
        self.fault_if("disk", CANNOT_LOG if loop.unsaved else "")
        if len(loop.edits) > self._edits_told:
            self._edits_told = len(loop.edits)
            self._edits.publish(String(data=json.dumps([e.model_dump() for e in loop.edits])))
        if loop.finished and not (loop.unsaved or self._result_told):
            self._result_told = True
            self._results.publish(String(data=json.dumps(loop.result())))


def main() -> None:
    run_node(ControllerNode)


if __name__ == "__main__":
    main()
