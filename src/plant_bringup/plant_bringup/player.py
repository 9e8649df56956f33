"""The player node: a bag's photos or tips, each as soon as the last is saved. No lamp is driven."""

from itertools import islice
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState

from plant_bringup.bags.bag_reading import Recorded
from plant_bringup.bags.playlist import COMPRESSED, RAW, STEM, Playlist, step_stamp
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.sender import StepSender
from plant_core.runs import Event
from plant_core.system.clock import Pace
from plant_core.system.optional import import_optional


class PlayerNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("player", **options)
        if self.folder is None or self.settings is None or self.settings.bag is None:
            raise GrowboxError("The player needs a replay's folder; set its parameter run")
        self._run = self.folder
        playlist = Playlist.of(self.settings.bag, self.settings.topic)
        states = (
            deserialize_message(m.data, JointState) for m in playlist.messages("lights/state")
        )
        self._lit = {messages.stamp_of(state): state for state in states}
        # On resuming, the last logged step is sent once more.
        self._rest = islice(playlist.play(), max(0, self._run.count() - 1), None)
        self._stamp_ns: int | None = None
        self._ended = False
        self._pace = Pace(self.settings.speed)
        self._states = self.publisher(topics.STATE)
        self._sender = StepSender(self, photos=playlist.has_photos)
        self._sender.on_saved = self._advance
        self.every(self._pace.poll_s, self._advance)

    def _advance(self) -> None:
        if self._ended or not (self._sender.saved and self._pace.is_due()):
            return
        self._pace.took(self.rig.step_min)
        if self._stamp_ns is not None:
            # The plant in the photos grew under the recorded light, whatever is decided now.
            unknown = JointState(header=messages.header(self._stamp_ns))
            self._states.publish(self._lit.get(self._stamp_ns, unknown))
        if (message := next(self._rest, None)) is not None:
            self._send(message)
        else:
            self._ended = True
            self._run.request(Event(kind="finish", message="the bag has ended"))

    def _send(self, message: Recorded) -> None:
        self._stamp_ns = step_stamp(message)
        if message.type == COMPRESSED:
            photo = deserialize_message(message.data, topics.PHOTO.type).data.tobytes()
            self._sender.send_photo(self._stamp_ns, photo)
        elif message.type == RAW:
            bridge = import_optional("cv_bridge", "apt install ros-$ROS_DISTRO-cv-bridge")
            pixels = bridge.CvBridge().imgmsg_to_cv2(
                deserialize_message(message.data, Image), "bgr8"
            )
            self._sender.send_photo(self._stamp_ns, Picture(pixels).jpeg())
        else:
            kind = topics.STEM.type if message.type == STEM else topics.TIP.type
            self._sender.send_sighting(
                messages.sighting_of(deserialize_message(message.data, kind))
            )


def main() -> None:
    run_node(PlayerNode)


if __name__ == "__main__":
    main()
