"""Any other ROS camera driver, such as camera_ros. Its exposure is locked in that driver."""

import os
import time
from collections import deque
from typing import Any

import rclpy
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Camera
from plant_core.ros.messages import stamp_of
from plant_core.system.optional import import_optional

# Drivers stamp a frame when it reaches them, which can be some frames after it was exposed.
STALE_FRAMES = 4
DISCOVERY_S = 10.0


class RosCamera:
    def __init__(self, settings: Camera) -> None:
        self._topic = settings.topic
        self._bridge = None
        if not self._topic.endswith("/compressed"):
            advice = "apt install ros-$ROS_DISTRO-cv-bridge, or use the /compressed topic"
            self._bridge = import_optional("cv_bridge", advice).CvBridge()
        # A run may have moved to a spare domain, and the driver has not.
        domain = os.environ.get("GROWBOX_USER_DOMAIN")
        rclpy.init(
            args=[],
            domain_id=int(domain) if domain else None,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self._node = rclpy.create_node("growbox_capture", start_parameter_services=False)
        give_up = time.monotonic() + DISCOVERY_S
        while not (drivers := self._node.get_publishers_info_by_topic(self._topic)):
            if time.monotonic() > give_up:
                raise GrowboxError(
                    f"Nothing publishes {self._topic}; start the camera's driver, "
                    "or correct camera.topic"
                )
            time.sleep(0.1)
        # Reliable where the driver offers it, since best effort loses most large frames.
        self._qos = QoSProfile(depth=1, reliability=drivers[0].qos_profile.reliability)

    def grab(self, index: int) -> tuple[Picture, None]:
        """Listen only now: a stream of full frames would keep a Pi busy all day."""
        asked_ns, fresh = time.time_ns(), 0
        heard: deque[Any] = deque(maxlen=1)
        kind = Image if self._bridge else CompressedImage
        subscription = self._node.create_subscription(
            kind, self._topic, lambda message: heard.append(message), self._qos
        )
        while fresh <= STALE_FRAMES:
            heard.clear()
            rclpy.spin_once(self._node)
            # A driver that leaves its stamps at zero is taken at its word.
            fresh += any(not 0 < stamp_of(message) < asked_ns for message in heard)
        self._node.destroy_subscription(subscription)
        if self._bridge is None:
            return Picture(bytes(heard[0].data)), None
        return Picture(self._bridge.imgmsg_to_cv2(heard[0], "bgr8")), None
