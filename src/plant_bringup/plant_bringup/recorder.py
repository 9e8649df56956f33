"""The recorder node: photos, health, the bag, and at the end the summary."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import String

from plant_bringup.bags.bag_reading import stamp_in
from plant_bringup.graph import graph
from plant_bringup.record.health import Health
from plant_bringup.run.setups import setup_of
from plant_core.errors import GrowboxError
from plant_core.io.files import write_whole
from plant_core.observation import WITHOUT_PHOTO
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.topics import Topic
from plant_core.runs import FORMAT, NodeHealth
from plant_core.steps import Step

LEVELS: dict[bytes, Literal["ok", "warn"]] = {b"\x00": "ok", b"\x01": "warn"}
ONLY_RECORDED = (topics.CAMERA_INFO, topics.TIP, topics.TARGET, topics.EDITS)
REMEMBERED_STEPS = 8
HEALTH_EVERY_S = 5.0
LINGER_S = (0.1, 3.0)
"""How long the end waits for the last messages: at least, and at most."""
LAST_ALERT_S = 3.0
RUNNER_GONE = "the runner was killed, so nothing lights the plant; start the run again"


class RecorderNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", **options)
        if self.folder is None or self.settings is None:
            raise GrowboxError("The recorder needs a run folder; set its parameter run")
        self._run, self._settings = self.folder, self.settings
        self._sync = self.parameter("sync", True, "Make each saved file last through a power cut")
        self._health = Health((spec.name for spec in graph(self._run)), time.monotonic())
        self._health_due = 0.0
        self._offset = 0
        self._steps: dict[int, Step] = {}
        self._photos: dict[int, bytes] = {}
        self._asked: dict[int, None] = {}
        self._saved_ns: int | None = None
        self._state_ns = 0
        self._result: tuple[float, dict[str, Any]] | None = None
        self._saved = self.publisher(topics.SAVED)
        self._housekeeping = self._alerts = self._bag = None
        if self._settings.mode == "real":
            from plant_bringup.record.alerts import Alerts
            from plant_bringup.record.housekeeping import Housekeeping

            self._alerts = Alerts(self._run.path, self.rig)
            self._housekeeping = Housekeeping(self._run, self.rig, self._settings.speed or 1.0)
        setup = String(data=setup_of(self._run).model_dump_json())
        self.publisher(topics.SETUP).publish(setup)
        if self._settings.record:
            from plant_bringup.bags.run_bag import Recording

            kept = (topics.SETUP, topics.COMMAND, topics.STATE, *ONLY_RECORDED)
            latched = {self.resolve_topic_name(topic.name) for topic in kept if topic.latched}
            self._bag = Recording(self._run.bag, latched, self._sync)
            self._record(topics.SETUP, serialize_message(setup))
            for topic in ONLY_RECORDED:
                self.subscribe(topic, partial(self._record, topic), raw=True)
            self.subscribe(topics.STATE, self._hear_state, raw=True)
        self.subscribe(topics.PHOTO, self._hear_photo, raw=True)
        # Without a bag these two are only cues to read the log, and checking them takes time.
        for cue, hear in ((topics.STEM, self._hear_stem), (topics.COMMAND, self._hear_command)):
            self.subscribe(cue, hear, raw=True, from_anyone=self._bag is None)
        self.subscribe(topics.DIAGNOSTICS, self._hear_diagnostics)
        self.subscribe(topics.RESULT, self._hear_result)

    def tick(self) -> None:
        now = time.monotonic()
        for name in self._health.fall_silent(now):
            self.events.add("fault", f"{name}: silent")
            self._health_due = 0.0
        if self._housekeeping is not None and self._alerts is not None:
            for subject, problem in self._housekeeping.problems().items():
                self.fault_if(subject, problem)
            self.fault_if("webhook", self._alerts.problem)
            for name, health in self._health.nodes.items():
                self._alerts.status(name, health.level, health.message)
        if now >= self._health_due:
            self._write_health()
        self._flush_bag()

    def close(self) -> None:
        self._close_bag()
        if self._alerts is not None:
            if self.orphaned and not self._run.finished:
                self.events.add("fault", RUNNER_GONE)
                self._alerts.send("run", "error", RUNNER_GONE)
            self._alerts.flush(LAST_ALERT_S)
        super().close()

    def _close_bag(self) -> None:
        if self._bag is not None:
            with self._writing("the bag"):
                self._bag.close()

    def _record(self, topic: Topic, data: bytes) -> None:
        if self._bag is not None and self._has_room(data):
            self._bag.add(self.resolve_topic_name(topic.name), topic, data)

    def _has_room(self, data: bytes) -> bool:
        return self._housekeeping is None or self._housekeeping.room_for(len(data))

    def _hear_photo(self, data: bytes) -> None:
        self._record(topics.PHOTO, data)
        _keep(self._photos, stamp_in(data), data)
        self._save_steps()

    def _hear_stem(self, data: bytes) -> None:
        self._record(topics.STEM, data)
        _keep(self._asked, stamp_in(data), None)
        self._save_steps()

    def _hear_command(self, data: bytes) -> None:
        self._record(topics.COMMAND, data)
        self._read_steps()
        self._save_steps()

    def _hear_state(self, data: bytes) -> None:
        self._record(topics.STATE, data)
        self._state_ns = stamp_in(data)
        self._save_steps()

    def _read_steps(self) -> None:
        steps, self._offset = self._run.steps_after(self._offset, self.rig)
        for step in steps:
            _keep(self._steps, step.stamp_ns, step)

    def _save_steps(self) -> None:
        """Answer each step whose row is logged and whose photo, if it has one, has come."""
        # A simulation would race on while this node is still discovering the lights.
        awaits_state = self._settings.mode == "sim" and self._settings.record
        for stamp_ns in list(self._asked):
            if stamp_ns not in self._steps or (awaits_state and self._state_ns < stamp_ns):
                continue
            seen = self._steps[stamp_ns].seen
            file, data = self._run.photo(seen.frame), self._photos.pop(stamp_ns, None)
            if self._settings.photos and seen.status not in WITHOUT_PHOTO and not file.exists():
                if data is None:
                    continue
                self._save_photo(file, data)
            self._flush_bag()
            del self._asked[stamp_ns]
            self._saved_ns = stamp_ns
            self._saved.publish(messages.header(stamp_ns))

    def _save_photo(self, file: Path, data: bytes) -> None:
        if self._has_room(data):
            with self._writing("photos"):
                jpeg = deserialize_message(data, topics.PHOTO.type).data.tobytes()
                write_whole(file, jpeg, sync=self._sync)

    def _flush_bag(self) -> None:
        if self._bag is not None:
            with self._writing("the bag"):
                self._bag.flush()

    def _hear_diagnostics(self, message: Any) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace != self.get_namespace().rstrip("/") or name not in self._health.nodes:
                continue
            level = LEVELS.get(status.level, "error")
            health = NodeHealth(level=level, message=status.message, heard_at=time.time())
            if self._health.hear(name, health, time.monotonic()):
                self._record(topics.DIAGNOSTICS, serialize_message(message))
                self._health_due = 0.0
                if self._alerts is not None:
                    self._alerts.status(name, level, status.message)

    def _write_health(self) -> None:
        self._health_due = time.monotonic() + HEALTH_EVERY_S
        with self._writing("the nodes' health"):
            write_whole(self._run.health_file, self._health.json(), sync=False)

    def _hear_result(self, message: Any) -> None:
        if self._result is None:
            self._result = time.monotonic(), json.loads(message.data)
            self.every(LINGER_S[0], self._finish)

    def _finish(self) -> None:
        assert self._result is not None
        heard_at, result = self._result
        self._read_steps()
        self._save_steps()
        all_saved = self._saved_ns == next(reversed(self._steps), None)
        if not all_saved and time.monotonic() - heard_at < LINGER_S[1]:
            return
        self._close_bag()
        self._health.finish()
        self._write_health()
        about = self._settings.model_dump(include={"mode", "controller", "plant", "seed"})
        with self._writing("the summary"):
            summary = {"format": FORMAT, **about, **result}
            write_whole(self._run.summary_file, json.dumps(summary, indent=2))
            self.done = True

    @contextmanager
    def _writing(self, what: str) -> Iterator[None]:
        """A full or failing disk is a fault to show, and no reason to stop."""
        try:
            yield
        except OSError as error:
            self.fault(what, f"{what} cannot be saved: {error.strerror}")
        else:
            self.clear(what)


def _keep(recent: dict[int, Any], stamp_ns: int, value: Any) -> None:
    recent[stamp_ns] = value
    if len(recent) > REMEMBERED_STEPS:
        del recent[next(iter(recent))]


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
