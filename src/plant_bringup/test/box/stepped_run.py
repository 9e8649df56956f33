"""`growbox run real` at five minutes a step, on a box whose clocks move only when told to."""

import contextlib
import json
import resource
import subprocess
import sys
import uuid

import psutil
from box_run import BoxRun, happens, write_rig

STEP_MIN = 5
BOOT_S = 40
ANSWER_S = 8
# The command itself, but with less patience for a frozen node than it has in a real box.
IMPATIENT = """
import contextlib
from plant_bringup import cli
from plant_bringup.run import processes
processes.STOP_S = 3
with contextlib.suppress(ImportError):
    from plant_bringup.run import watchdog
    watchdog.SILENT_S = 8
cli.main()
"""
STRANGER = """
import json, sys, time
import rclpy
from std_msgs.msg import String
from plant_core.ros import messages
from plant_core.ros import topics
from plant_core.rig import Rig
from plant_core.observation import Sighting
kind, stamp_ns = sys.argv[1], int(sys.argv[2])
if kind.endswith("bag"):
    from pathlib import Path
    from plant_bringup.bags.bag_reading import read_bag
    known = {"/" + t.name: t for t in vars(topics).values() if type(t) is topics.Topic}
    sent = [(known[m.topic], m.data) for m in read_bag(Path(kind)) if m.topic in known]
else:
    sent = [{
        "tip": (topics.TIP, messages.tip_message(0, (0.0, 30.0))),
        "stem": (topics.STEM, messages.stem_message(Sighting(stamp_ns + 1, "ok", (0.0, 30.0)))),
        "command": (topics.COMMAND, messages.shares_message(stamp_ns, {}, Rig())),
        "state": (topics.STATE, messages.shares_message(stamp_ns, {}, Rig())),
        "result": (topics.RESULT, String(data=json.dumps({"reached": 3}))),
    }[kind]]
rclpy.init()
node = rclpy.create_node("stranger")
publishers = {
    t: node.create_publisher(t.type, t.name, t.qos(latched=True, depth=1000))
    for t in {topic for topic, _ in sent}
}
while not {"camera", "detector", "controller", "lights", "recorder"} <= set(node.get_node_names()):
    time.sleep(0.05)
time.sleep(1)
for topic, message in sent:
    publishers[topic].publish(message)
    time.sleep(0.01)
time.sleep(0.5)
for publisher in publishers.values():
    publisher.wait_for_all_acked(rclpy.duration.Duration(seconds=5))
"""


class SteppedRun(BoxRun):
    def __init__(self, box, home, hook):
        super().__init__(box, home)
        self.hook = hook
        self.minutes = 0
        """Since the first photo, by a clock that is always right."""
        self.true_tips = {0: box.bean.tip_cm}
        self.dark_steps = self.longest_unannounced_dark = 0
        self._alerts_when_lit = 0
        self._uptime_ns = 3600 * 10**9
        self._file_limit = resource.RLIM_INFINITY
        box.hold_uptime(self._uptime_ns)

    def write_rig(self, **changes):
        alerts = {"webhook_file": str(self.hook.file)}
        write_rig(self.home / "rig.yaml", self.box, alerts=alerts, **changes)

    def start(self, *options):
        command = ["run", "real", "--out", "run", *options]
        limit = (self._file_limit, resource.RLIM_INFINITY)
        self.start_command(sys.executable, "-c", IMPATIENT, *command)
        resource.prlimit(self.runner.pid, resource.RLIMIT_FSIZE, limit)

    def begin(self, *options, steps=2):
        self.start("--rig", "rig.yaml", *options)
        self.until(lambda: self.folder.photo(0).exists())
        self.steps(steps)

    def resume(self):
        """Start again, and wait until the lamps have their last command."""
        self.box.black_out()
        self.start()
        self.until(lambda: self.box.lit or self.runner.poll() is not None)
        self.process("capture")

    def steps(self, count):
        for _ in range(count):
            rows, shots = len(self.rows), len(self.box.shots)
            self.pass_minutes(STEP_MIN)
            if self._file_limit == resource.RLIM_INFINITY:
                happens(lambda rows=rows: self._is_answered(rows), ANSWER_S)
            else:
                happens(lambda shots=shots: len(self.box.shots) > shots, ANSWER_S)
            self._look_at_the_lamps()

    def pass_minutes(self, minutes):
        self.box.grow(minutes)
        self.minutes += minutes
        self.true_tips[self.minutes] = self.box.bean.tip_cm
        self._uptime_ns += minutes * 60 * 10**9
        self.box.move_wall_clock(minutes * 60)
        self.box.hold_uptime(self._uptime_ns)

    def reboot(self, minutes, *, has_clock):
        """The power returns after whole steps. Without a clock, return how far behind it is."""
        self.box.black_out()
        self.pass_minutes(minutes)
        clock = json.loads(self.folder.clock_file.read_text())
        clock["reading"]["boot_id"] = uuid.uuid4().hex
        self.folder.clock_file.write_text(json.dumps(clock))
        # The real seconds that the test takes would otherwise count as time without power.
        behind_s = 0 if has_clock else minutes * 60 - BOOT_S
        self.box.set_wall_clock(self._step_wall_ns() - behind_s * 10**9)
        self._uptime_ns = BOOT_S * 10**9
        self.box.hold_uptime(self._uptime_ns)
        return behind_s

    def fill_card(self, is_full=True):
        self._file_limit = 1 if is_full else resource.RLIM_INFINITY
        for process in self.processes() if self.runner else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (self._file_limit, resource.RLIM_INFINITY))

    def stranger_publishes(self, kind):
        """`kind` is one in STRANGER, or the path of a bag to play."""
        environment = self.process("controller").environ()
        command = [sys.executable, "-c", STRANGER, str(kind), self.rows[-1]["stamp_ns"]]
        subprocess.run(command, env=environment, check=True, timeout=60)

    def tells(self, words):
        """Whether an event has these words."""
        return any(words in f"{event.kind}: {event.message}" for event in self.folder.events())

    def alerts(self, words=""):
        return [news for news in self.hook.heard if words in news["message"]]

    def _step_wall_ns(self):
        clock = json.loads(self.folder.clock_file.read_text())
        since_min = self.minutes - (clock["run_ns"] - int(self.rows[0]["stamp_ns"])) / 60e9
        return clock["reading"]["wall_ns"] + round(since_min * 60e9)

    def _is_answered(self, rows_before):
        if len(self.rows) == rows_before:
            return self.folder.finished
        row = self.rows[-1]
        if float(row["time_min"]) < self.minutes and row["status"] != "outage":
            return False
        return (
            row["status"] in ("no_photo", "outage") or self.folder.photo(int(row["frame"])).exists()
        )

    def _look_at_the_lamps(self):
        faults = sum(news["level"] != "ok" for news in self.hook.heard)
        if happens(lambda: self.box.lit or self.folder.finished, 1.5):
            self.dark_steps, self._alerts_when_lit = 0, faults
            return
        self.dark_steps += 1
        if faults == self._alerts_when_lit:
            self.longest_unannounced_dark = max(self.longest_unannounced_dark, self.dark_steps)
