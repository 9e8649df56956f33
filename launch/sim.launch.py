"""A virtual plant.

ros2 launch plant_bringup sim.launch.py output:=runs/try render:=true speed:=3000 rviz:=true
"""

from launch import LaunchDescription

from plant_bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("sim")
