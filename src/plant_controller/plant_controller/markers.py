"""The run as RViz draws it. The stem is a marker of its own, on `plant/stem`."""

from collections.abc import Iterator, Sequence

from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from plant_controller.run_log import LoggedLoop
from plant_core.geometry import Shares
from plant_core.ros.messages import header, position, tip_message
from plant_core.tasks import REACH_CM

Colour = tuple[float, float, float, float]

TARGET_COLOURS: dict[str, Colour] = {
    "waiting": (0.7, 0.7, 0.7, 0.8),
    "active": (1.0, 0.8, 0.1, 1.0),
    "reached": (0.2, 0.8, 0.3, 1.0),
    "missed": (0.9, 0.2, 0.2, 1.0),
}
PLANE: Colour = (0.1, 0.12, 0.14, 1.0)
DRAWN_PATH: Colour = (0.3, 0.6, 1.0, 1.0)
OBSTACLE: Colour = (0.9, 0.4, 0.2, 0.8)
TEXT: Colour = (0.9, 0.9, 0.9, 1.0)
PLANE_BEHIND_M = 0.001


def scene(loop: LoggedLoop, lit: Shares) -> MarkerArray:
    markers = [Marker(action=Marker.DELETEALL), *_markers(loop, lit)]
    for number, marker in enumerate(markers):
        marker.header, marker.id = header(_stamp(loop)), number
    return MarkerArray(markers=markers)


def trail(loop: LoggedLoop) -> Path:
    stamp_ns = _stamp(loop)
    return Path(header=header(stamp_ns), poses=[tip_message(stamp_ns, tip) for tip in loop.trail])


def _markers(loop: LoggedLoop, lit: Shares) -> Iterator[Marker]:
    rig, task = loop.steering.rig, loop.plant.task
    # Publish Point fires only on something drawn, so the camera's view is a plane behind the plant.
    corners = rig.view.to_cm([(0, 0), (rig.camera.width, rig.camera.height)])
    (left, top), right = corners[0].tolist(), float(corners[1][0])
    plane = _marker("plane", Marker.CUBE, ((left + right) / 2, top / 2), 0.0, PLANE)
    plane.pose.position.x = plane.scale.x = PLANE_BEHIND_M
    plane.scale.y, plane.scale.z = (right - left) / 100, top / 100
    yield plane
    for attempt in loop.steering.sequence.attempts:
        if colour := TARGET_COLOURS.get(attempt.state):
            x, y = attempt.point_cm
            yield _marker("targets", Marker.SPHERE, (x, y), 2 * REACH_CM, colour)
            yield _label((x, y + 1), attempt.name or str(attempt.id + 1))
    if task.path_cm:
        line = _marker("drawn_path", Marker.LINE_STRIP, (0, 0), 0.15, DRAWN_PATH)
        line.points = [position(point) for point in task.path_cm]
        yield line
    for disc in task.obstacles:
        yield _marker("obstacles", Marker.SPHERE, disc.centre_cm, 2 * disc.radius_cm, OBSTACLE)
    for lamp in rig.lamps:
        share = lit.get(lamp.name, 0.0)
        glow = (0.25 + 0.75 * share, 0.25 + 0.7 * share, 0.25 + 0.3 * share, 1.0)
        yield _marker("lamps", Marker.SPHERE, (lamp.x_cm, lamp.y_cm), 4.0, glow)
        yield _label((lamp.x_cm, lamp.y_cm + 3.5), f"{lamp.name}:{share:.0%}")


def _label(at_cm: Sequence[float], text: str) -> Marker:
    marker = _marker("labels", Marker.TEXT_VIEW_FACING, at_cm, 0.8, TEXT)
    marker.text = text
    return marker


def _marker(
    group: str, kind: int, at_cm: Sequence[float], size_cm: float, colour: Colour
) -> Marker:
    red, green, blue, alpha = colour
    marker = Marker(ns=group, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=alpha))
    marker.pose.position = position(at_cm)
    marker.scale.x = marker.scale.y = marker.scale.z = size_cm / 100
    return marker


def _stamp(loop: LoggedLoop) -> int:
    return loop.last.stamp_ns if loop.last else 0
