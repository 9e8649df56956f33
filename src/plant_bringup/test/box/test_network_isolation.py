"""A box and a laptop, each in a network namespace of its own, joined by a virtual cable."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from box_run import happens, write_rig

pytest.importorskip("rclpy")

BOX_ADDRESS, LAPTOP_ADDRESS = "10.77.0.1", "10.77.0.2"
LAPTOP = """
import sys, time, rclpy
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("laptop")
commands = node.create_publisher(JointState, "lights/command", 10)
give_up = time.monotonic() + float(sys.argv[1])
while time.monotonic() < give_up:
    commands.publish(JointState(name=["left"], effort=[1.0]))
    print("camera" if node.count_publishers("camera/image_raw/compressed") else "", flush=True)
    time.sleep(0.1)
"""


@pytest.fixture
def cable():
    """Yield the command prefixes that run a program on the box and on the laptop."""
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip")))
    if not tools or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        pytest.skip("needs iproute2, and leave to make network namespaces")

    def machine(*prefix):
        holder = subprocess.Popen([*prefix, "cat"], stdin=subprocess.PIPE)
        assert happens(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "cat\n", 30)
        return holder, ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    box, on_box = machine("unshare", "-rn")
    laptop, on_laptop = machine(*on_box, "unshare", "-n")
    with box, laptop:
        link = f"ip link add eth0 type veth peer name eth0 netns {laptop.pid}"
        subprocess.run([*on_box, *link.split()], check=True)
        for prefix, address in ((on_box, BOX_ADDRESS), (on_laptop, LAPTOP_ADDRESS)):
            steps = f"link set lo up\naddr add {address}/24 dev eth0\nlink set eth0 up\n"
            subprocess.run([*prefix, "ip", "-batch", "-"], input=steps, text=True, check=True)
        yield on_box, on_laptop
        laptop.stdin.close()
        box.stdin.close()


@pytest.mark.parametrize("is_open", [False, True], ids=["closed", "open"])
def test_a_laptop_that_names_the_box_gets_in_only_by_the_option(box, run, tmp_path, cable, is_open):
    on_box, on_laptop = cable
    write_rig(tmp_path / "rig.yaml", box, duration_h=1)
    inviting = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_DOMAIN_ID": "0"}
    command = "-m plant_bringup run real --rig rig.yaml --out run" + " --open-network" * is_open
    run.start_command(
        *on_box, sys.executable, *command.split(), **inviting, ROS_STATIC_PEERS=LAPTOP_ADDRESS
    )
    run.until(lambda: box.lit == ("right",))
    laptop = subprocess.Popen(
        [*on_laptop, sys.executable, "-c", LAPTOP, "60" if is_open else "4"],
        env=os.environ | inviting | {"ROS_STATIC_PEERS": BOX_ADDRESS},
        stdout=subprocess.PIPE,
        text=True,
    )
    with laptop:
        if is_open:
            assert "camera\n" in laptop.stdout
            run.until(lambda: any("on lights/command" in fault for fault in run.news("fault")))
            laptop.kill()
            assert box.lit == ("right",)
            return
        assert set(laptop.stdout) == {"\n"}
    assert all("left" not in light.lamps for light in box.history)
    sockets = subprocess.check_output([*on_box, "ss", "-Hlntu"], text=True).splitlines()
    assert {line.split()[4].rpartition(":")[0] for line in sockets} == {"127.0.0.1"}
