"""The grow box.

ros2 launch plant_bringup real.launch.py rig:=rig.yaml controller:=rule output:=runs/bean1
"""

from launch import LaunchDescription

from plant_bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("real")
