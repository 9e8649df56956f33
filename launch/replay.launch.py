"""A bag through the detector and controller.

ros2 launch plant_bringup replay.launch.py bag:=runs/bean1/bag output:=runs/again
"""

from launch import LaunchDescription

from plant_bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("replay")
