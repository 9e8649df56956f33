"""Between growbox's values and ROS messages.

Topics are in metres on REP 103 axes, as the camera faces: x away from it, y to its left, z up.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point as Position
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, JointState
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, UVCoordinate

from plant_core.geometry import STEM_POINTS, Point, Shares, from_ros
from plant_core.observation import NO_TIP, OK, Sighting
from plant_core.rig import Rig
from plant_core.ros.topics import FRAME

STEM_WIDTH_M = 0.003


def time_message(stamp_ns: int) -> Time:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Time(sec=seconds, nanosec=nanoseconds)


def header(stamp_ns: int) -> Header:
    return Header(stamp=time_message(stamp_ns), frame_id=FRAME)


def stamp_of(message: Any) -> int:
    """Return the stamp of a header, or of a message that has one, in nanoseconds."""
    stamp = getattr(message, "header", message).stamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def position(point_cm: Sequence[float]) -> Position:
    return Position(x=0.0, y=-point_cm[0] / 100, z=point_cm[1] / 100)


def point_of(place: Position) -> Point:
    return from_ros(place.y, place.z)


def point_message(stamp_ns: int, point_cm: Point) -> PointStamped:
    return PointStamped(header=header(stamp_ns), point=position(point_cm))


def tip_message(stamp_ns: int, tip_cm: Point) -> PoseStamped:
    message = PoseStamped(header=header(stamp_ns))
    message.pose.position = position(tip_cm)
    return message


def stem_message(seen: Sighting) -> Marker:
    """Return a line through the stem's points and then the tip, with the status as its text.

    Its one texture coordinate is the base's place in the photo, in pixels.
    """
    line = [] if seen.stem_cm is None else seen.stem_cm.tolist()
    points = [] if seen.tip_cm is None else [position(point) for point in (*line, seen.tip_cm)]
    marker = Marker(header=header(seen.stamp_ns), ns="stem", text=seen.status, points=points)
    if seen.base_px is not None:
        marker.uv_coordinates = [UVCoordinate(u=seen.base_px[0], v=seen.base_px[1])]
    marker.type = Marker.LINE_STRIP
    marker.action = Marker.ADD if len(points) > 1 else Marker.DELETE
    marker.scale.x = STEM_WIDTH_M
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = 0.4, 0.8, 0.3, 1.0
    return marker


def sighting_of(message: Marker | PoseStamped) -> Sighting:
    """Read `plant/stem` or `plant/tip`. A position that is not a number counts as no tip."""
    whole = hasattr(message, "points")
    points = [point_of(place) for place in (message.points if whole else [message.pose.position])]
    status = message.text if whole else OK
    if status != OK or not points or not all(math.isfinite(x + y) for x, y in points):
        return Sighting(stamp_of(message), NO_TIP if status in (OK, "") else status)
    stem = np.array(points[:-1]).round(3) if len(points) == STEM_POINTS + 1 else None
    base_px = next(((base.u, base.v) for base in getattr(message, "uv_coordinates", ())), None)
    return Sighting(stamp_of(message), OK, points[-1], stem, base_px)


def shares_message(stamp_ns: int, shares: Shares, rig: Rig) -> JointState:
    """Return a command or a state, which names every lamp of the rig."""
    efforts = [float(shares.get(lamp, 0.0)) for lamp in rig.lamp_names]
    return JointState(header=header(stamp_ns), name=list(rig.lamp_names), effort=efforts)


def shares_of(message: JointState) -> Shares:
    pairs = zip(message.name, message.effort, strict=False)
    return {lamp: float(share) for lamp, share in pairs if share}


def photo_message(stamp_ns: int, jpeg: bytes) -> CompressedImage:
    message = CompressedImage(header=header(stamp_ns), format="bgr8; jpeg compressed bgr8")
    message.data.frombytes(jpeg)
    return message


def camera_info_message(stamp_ns: int, rig: Rig) -> CameraInfo:
    """Return the photo's size. The zero matrices are ROS's way to say "lens not calibrated"."""
    return CameraInfo(header=header(stamp_ns), width=rig.camera.width, height=rig.camera.height)
