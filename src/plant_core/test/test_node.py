"""A node's process: how it ends."""

import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

NODE = """
import time
from plant_core.ros import node

class Stuck(node.GrowboxNode):
    def tick(self):
        time.sleep(600)

def make():
    made = Stuck("stuck")
    made.parameter("gain", 0.5, "A number", (0.0, 1.0))
    return made

node.HUNG_S = 1.5
node.run_node(make)
"""


def ending(*arguments):
    command = [sys.executable, "-c", NODE, "--ros-args", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)


def test_a_node_that_hangs_dies_so_that_it_can_be_restarted():
    done = ending()
    assert done.returncode == 1
    assert "Timeout" in done.stderr


@pytest.mark.parametrize("value", ["2.0", "much"])
def test_a_bad_parameter_is_one_line(value):
    (line,) = ending("-p", f"gain:={value}").stderr.splitlines()
    assert line.endswith("correct the parameter gain")
