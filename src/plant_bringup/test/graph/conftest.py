import os
import subprocess
import sys
import time

import pytest

from plant_core.runs import RunFolder

try:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
except ImportError:
    collect_ignore_glob = ["test_*"]

PATIENCE_S = 90
RIG = "duration_h: 6\ncamera: {width: 320, height: 240, anchor_px: [160, 210], px_per_cm: 17}\n"
# Domains that runs never pick for themselves, one for each test process.
DOMAIN = 215 + os.getpid() % 18


class Lab:
    """A user's terminal, in a folder with a small, short rig."""

    def __init__(self, path):
        self.path, self.started = path, []
        self.env = os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)}
        (path / "rig.yaml").write_text(RIG)

    def start(self, words, module="plant_bringup"):
        command = [sys.executable, "-m", module, *words.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(
            subprocess.Popen(command, cwd=self.path, env=self.env, text=True, **pipes)
        )
        return self.started[-1]

    def finish(self, process):
        output, errors = process.communicate(timeout=PATIENCE_S)
        assert process.returncode == 0, errors
        return output

    def do(self, words):
        return self.finish(self.start(words))

    def refusal(self, words):
        process = self.start(words)
        errors = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == 1
        (line,) = (line for line in errors.splitlines() if not line.endswith("..."))
        return line

    def run(self, name):
        return RunFolder(self.path / name)

    def steps(self, name):
        return self.run(name).steps(self.run(name).settings().rig)

    def until(self, condition, idle=lambda: time.sleep(0.02)):
        give_up = time.monotonic() + PATIENCE_S
        while not (met := condition()):
            assert time.monotonic() < give_up
            idle()
        return met

    def until_steps(self, name, count):
        self.until(lambda: self.run(name).count() >= count)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    for process in lab.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A finished, rendered and recorded run."""
    lab = Lab(tmp_path_factory.mktemp("recorded"))
    lab.do("run sim --rig rig.yaml --render --record --seed 3 --out run")
    return lab.run("run")


@pytest.fixture
def script(lab):
    """Someone's own rclpy node. `script.until(condition)` spins it."""
    context = rclpy.Context()
    context.init(domain_id=DOMAIN)
    node = rclpy.create_node("script", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    node.until = lambda condition: lab.until(condition, lambda: executor.spin_once(0.05))
    yield node
    executor.shutdown()
    node.destroy_node()
    context.shutdown()
