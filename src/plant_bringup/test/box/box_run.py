"""A real run against the pretend box, at its own pace or with the idle time skipped."""

import contextlib
import csv
import random
import subprocess
import sys
import time

import psutil
import yaml
from fake_box import EXPOSURE

from plant_core.rig import load_rig
from plant_core.runs import RunFolder

PATIENCE_S = 60
SPEED = 60_000
MODULES = {
    "camera": "plant_camera.node",
    "capture": "plant_camera.worker",
    "detector": "plant_detector.node",
    "controller": "plant_controller.node",
    "lights": "plant_lights.node",
    "recorder": "plant_bringup.recorder",
}
# The command line refuses to speed up a real plant.
SPED_UP = f"""
import sys
from pathlib import Path
from plant_bringup.run.request import Request
from plant_bringup.run.runner import run
files = dict(out=Path("run"), rig=Path("rig.yaml"), targets=Path("targets.csv"))
run(Request("real", **files, speed={SPEED}, record=sys.argv[1] == "True"))
"""


def happens(condition, seconds):
    give_up = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < give_up:
        time.sleep(0.003)
    return met


def write_rig(path, box, **changes):
    """Write a calibrated rig for the box. A dictionary adds to its section."""
    camera = box.truth.camera.model_dump(mode="json", exclude_unset=True)
    rig = {"camera": camera | {"exposure": EXPOSURE}, "flash": {"settle_s": 0}}
    for key, value in changes.items():
        rig[key] = rig.get(key, {}) | value if isinstance(value, dict) else value
    path.write_text(yaml.safe_dump(rig))
    return path


class BoxRun:
    """`growbox run real` in a folder that holds rig.yaml."""

    def __init__(self, box, home):
        self.box, self.home = box, home
        self.folder = RunFolder(home / "run")
        self.runner = None
        self._rows, self._columns, self._read = [], None, 0

    def start(self, *options):
        command = ["run", "real", "--rig", "rig.yaml", "--out", "run", *options]
        self.start_command(sys.executable, "-m", "plant_bringup", *command)

    def start_command(self, *command, **env):
        with (self.home / "terminal").open("a") as terminal:
            self.runner = subprocess.Popen(
                command, cwd=self.home, env=self.box.env | env, stdout=terminal, stderr=terminal
            )

    @property
    def rows(self):
        if self.folder.steps_file.exists() and self.folder.steps_file.stat().st_size > self._read:
            with self.folder.steps_file.open("rb") as file:
                file.seek(self._read)
                lines = file.read().splitlines(keepends=True)
            for line in filter(lambda line: line.endswith((b"\r", b"\n")), lines):
                self._read += len(line)
                if self._columns:
                    self._rows += csv.DictReader([line.decode()], self._columns)
                self._columns = self._columns or line.decode().strip().split(",")
        return self._rows

    @property
    def output(self):
        files = (self.home / "terminal", self.folder.log_file)
        return "".join(file.read_text() for file in files if file.exists())

    def news(self, kind):
        return [event.message for event in self.folder.events() if event.kind == kind]

    def complaint(self, node):
        health = self.folder.health().get(node)
        return health.message if health and health.level == "error" else ""

    def until(self, condition):
        met = happens(condition, PATIENCE_S)
        assert met, self.output
        return met

    def more_steps(self, count):
        """Wait for this many more photos with a tip in them."""
        start = len(self.rows)
        self.until(lambda: sum(row["status"] == "ok" for row in self.rows[start:]) >= count)

    def processes(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            runner = psutil.Process(self.runner.pid)
            return [runner, *runner.children(recursive=True)]
        return []

    def process(self, name):
        def find():
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    if MODULES[name] in process.cmdline():
                        return process
            return None

        return self.until(find)

    def cut_power(self):
        processes = self.processes() if self.runner and self.runner.poll() is None else []
        for stop in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    stop(process)
        if self.runner:
            self.runner.wait()


def sped_up_run(run, *, kills=0, record=False, on_step=lambda step: None):
    """Skip the idle time: the clock jumps to the next photo once this one is saved and answered.

    It also moves on when nothing answers, and the bean grows by whatever the strips really show.
    """
    box, rig = run.box, load_rig(run.home / "rig.yaml")
    steps = round(rig.duration_h * 60 / rig.step_min)
    step_ns = round(rig.step_min * 60e9 / SPEED)
    chance = random.Random(0)
    moments = chance.sample(range(5, steps - 20), kills)
    victims = dict(zip(moments, [*MODULES, "power"] * kills, strict=False))

    def answered():
        row = run.rows[-1]
        lamps = [lamp for lamp in rig.lamp_names if float(row[f"command_{lamp}"])]
        saved = row["status"] == "no_photo" or run.folder.photo(int(row["frame"])).exists()
        return saved and (box.lit[0] in lamps if box.lit else not lamps)

    box.hold_uptime(step_ns)
    run.start_command(sys.executable, "-c", SPED_UP, str(record))
    for step in range(2 * steps):
        rows = len(run.rows)
        box.hold_uptime((1 + step) * step_ns)
        if victim := victims.get(step):
            time.sleep(chance.uniform(0, 0.04))
            if victim == "power":
                run.cut_power()
                run.start_command(sys.executable, "-c", SPED_UP, str(record))
            else:
                run.process(victim).kill()
        if step == 0:
            run.until(lambda: run.rows)
        if happens(lambda rows=rows: len(run.rows) > rows or run.folder.finished, 4):
            happens(answered, 4)
        if run.folder.finished or float(run.rows[-1]["time_min"]) >= rig.duration_h * 60:
            break
        box.grow(rig.step_min)
        on_step(step)
    assert run.runner.wait(5 * PATIENCE_S) == 0, run.output
