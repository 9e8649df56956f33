"""How quick the ROS loop is: the controller node beside a bare rclpy echo, and whole runs.

python benchmarks/loop.py
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState

from plant_bringup.run.isolation import run_environment
from plant_core.ros.messages import stamp_of, tip_message
from plant_core.runs import RunFolder

TRIPS = 800
ECHO = """
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("echo")
out = node.create_publisher(JointState, "lights/command", 10)
answer = lambda tip: out.publish(JointState(header=tip.header, name=["left"], effort=[1.0]))
node.create_subscription(PoseStamped, "plant/tip", answer, 10)
rclpy.spin(node)
"""
CAMERA = "camera: {width: 640, height: 480, anchor_px: [320, 430], px_per_cm: 17}"
RUNS = {
    "tips": "run sim --seed 1000000",
    "tips, 10 times the steps": "run sim --seed 1000000 --rig fine.yaml",
    "recorded": "run sim --seed 1000000 --rig small.yaml --render --record",
    "replayed": "replay recorded",
}


def round_trip_ms(arguments: list[str], executor: SingleThreadedExecutor) -> float:
    """Return the median time from a tip to its command, with the node in another process."""
    node, answered, times = rclpy.create_node("benchmark"), set(), []
    executor.add_node(node)
    node.create_subscription(JointState, "lights/command", lambda m: answered.add(stamp_of(m)), 10)
    tips = node.create_publisher(PoseStamped, "plant/tip", 10)
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL) as other:
        for stamp_ns in range(0, TRIPS * 300 * 10**9, 300 * 10**9):
            began = time.perf_counter()
            while stamp_ns not in answered:
                tips.publish(tip_message(stamp_ns, (0.0, 2.0)))
                again = time.perf_counter() + 0.2
                while stamp_ns not in answered and time.perf_counter() < again:
                    executor.spin_once(0.2)
            times.append(time.perf_counter() - began)
        other.terminate()
    node.destroy_node()
    return 1000 * sorted(times)[TRIPS // 2]


def cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        Path(home, "small.yaml").write_text(CAMERA)
        Path(home, "fine.yaml").write_text("step_min: 0.5")
        for name, words in RUNS.items():
            command = [sys.executable, "-m", "plant_bringup", *words.split(), "--out", name]
            began, used = time.perf_counter(), cpu_s()
            subprocess.run(command, cwd=home, check=True, capture_output=True)
            wall, steps = time.perf_counter() - began, RunFolder(Path(home, name)).count()
            print(f"{name}: {steps} steps, {wall:.1f} s, {cpu_s() - used:.1f} s of CPU")
    with run_environment() as environment:
        os.environ.update(environment)
        rclpy.init()
        peers = {"bare echo": ["-c", ECHO], "controller node": ["-m", "plant_controller.node"]}
        for name, arguments in peers.items():
            print(
                f"{name}: {round_trip_ms(arguments, SingleThreadedExecutor()):.2f} ms a round trip"
            )


if __name__ == "__main__":
    main()
