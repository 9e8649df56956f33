"""Every topic's name and type. Names are relative, so a namespace moves a whole box."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseStamped
from nav_msgs.msg import Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Header, String
from visualization_msgs.msg import Marker, MarkerArray

FRAME = "plant"
FLASH_SERVICE = "lights/flash"
FLASH_WAS = {True: "was on", False: "was off"}
"""The flash service's reply, by which the camera knows that the flash lasted through a photo."""


@dataclass(frozen=True)
class Topic:
    name: str
    type: Any
    latched: bool = False
    """Whether a node that starts late is given the last message."""
    queue: int = 50
    shown: bool = False
    """Whether a viewer that asks is given the last message, so as not to wait for a step."""

    def qos(self, *, latched: bool, depth: int) -> QoSProfile:
        # Always reliable: best effort loses most large photos, and there is one in five minutes.
        kept = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth, reliability=ReliabilityPolicy.RELIABLE, durability=kept)


PHOTO = Topic("camera/image_raw/compressed", CompressedImage, queue=4)
CAMERA_INFO = Topic("camera/camera_info", CameraInfo, latched=True)
STEM = Topic("plant/stem", Marker, shown=True)
TIP = Topic("plant/tip", PoseStamped, queue=1000)
TARGET = Topic("plant/target", PointStamped, latched=True, queue=1000)
COMMAND = Topic("lights/command", JointState, latched=True, queue=1000)
STATE = Topic("lights/state", JointState, latched=True)
SAVED = Topic("run/saved", Header)
SETUP = Topic("run/setup", String, latched=True)
EDITS = Topic("run/edits", String, latched=True)
RESULT = Topic("run/result", String, latched=True)
PATH = Topic("plant/path", Path, latched=True, queue=1)
MARKERS = Topic("plant/markers", MarkerArray, latched=True, queue=1)
OVERLAY = Topic("detector/overlay", Image, queue=1, shown=True)
CLICKED_POINT = Topic("clicked_point", PointStamped)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray)
CLOCK = Topic("/clock", Clock, queue=1)

INTERNAL = (
    PHOTO,
    STEM,
    TIP,
    COMMAND,
    STATE,
    SAVED,
    RESULT,
    DIAGNOSTICS,
    CAMERA_INFO,
    TARGET,
    EDITS,
)
"""What a run's nodes act on or record, and so take only from each other."""
