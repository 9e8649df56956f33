"""A ROS node that steers. Start it, and then: growbox run sim --controller external --out RUN"""

import contextlib

import rclpy
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState

GAIN_PER_M = 100.0


class Proportional(Node):
    def __init__(self):
        super().__init__("proportional")
        self.tip = self.target = None
        self.commands = self.create_publisher(JointState, "lights/command", 10)
        self.create_subscription(PoseStamped, "plant/tip", self.hear_tip, 10)
        self.create_subscription(PointStamped, "plant/target", self.hear_target, 10)

    def hear_tip(self, tip):
        self.tip = tip
        self.answer()

    def hear_target(self, target):
        self.target = target
        self.answer()

    def answer(self):
        """A step's tip and target share a stamp, and the command must carry it too."""
        if self.tip and self.target and self.tip.header.stamp == self.target.header.stamp:
            leftward_m = self.target.point.y - self.tip.pose.position.y
            left = min(max(0.5 + GAIN_PER_M * leftward_m / 2, 0.0), 1.0)
            shares = {"name": ["left", "right"], "effort": [left, 1 - left]}
            self.commands.publish(JointState(header=self.tip.header, **shares))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Proportional())
