"""Telling a run's own messages from those of a played bag, `ros2 topic pub` or a second node."""

import zlib
from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message

from plant_core.ros.messages import stamp_of
from plant_core.ros.topics import INTERNAL, Topic
from plant_core.system.shared_memory import NODES, SharedMemory


def checksum_of(message: Any) -> int:
    """Take the stamp, and what another node that answers the same step would say differently.

    The serialised bytes will not do, as their padding differs from one copy to the next.
    """
    match type(message).__name__:
        case "String":
            return zlib.crc32(message.data.encode())
        case "JointState":
            content = message.name, message.effort
        case "CompressedImage":
            content = message.format, len(message.data)
        case "Marker":
            content = message.text, [(tip.y, tip.z) for tip in message.points[-1:]]
        case "PoseStamped":
            content = message.pose.position.y, message.pose.position.z
        case _:
            content = None, None
    return zlib.crc32(repr((stamp_of(message), content)).encode())


class NotingPublisher:
    """Notes each message in the run's shared memory before it goes out."""

    def __init__(self, publisher: Any, memory: SharedMemory, node: str, topic: Topic) -> None:
        self._publisher = publisher
        self._sent = memory.sent(node, INTERNAL.index(topic))

    def publish(self, message: Any) -> None:
        self._sent.add(checksum_of(message))
        self._publisher.publish(message)


def own_only(
    memory: SharedMemory,
    topic: Topic,
    on_own: Callable[[Any], None],
    on_foreign: Callable[[Topic], None],
    *,
    raw: bool,
) -> Callable[[Any], None]:
    """Return a subscription's callback that passes on only what the run's nodes sent."""
    senders = [memory.sent(node, INTERNAL.index(topic)) for node in NODES]

    def hear(message: Any) -> None:
        checksum = checksum_of(deserialize_message(message, topic.type) if raw else message)
        if any(sender.expects(checksum) for sender in senders):
            on_own(message)
        else:
            on_foreign(topic)

    return hear
