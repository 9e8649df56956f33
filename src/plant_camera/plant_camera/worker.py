"""The process that holds the camera, so that a hang or a crash in its driver costs one photo."""

import contextlib
import math
import signal
from multiprocessing.connection import Connection
from pathlib import Path

from plant_camera.capture import START_S, FootageEndedError, Photo
from plant_camera.footage import open_footage
from plant_camera.sources.pi_camera import PiCamera
from plant_camera.sources.source import Source
from plant_camera.sources.usb_camera import UsbCamera
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Camera
from plant_core.system.helper_process import parent_pipe


class Playback:
    """A video or folder as the camera. A resumed run carries on where it was."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._frames = enumerate(open_footage(path))
        self._index, self._picture = -1, Picture(b"")

    def grab(self, index: int) -> tuple[Picture, None]:
        while self._index < index:
            if (numbered := next(self._frames, None)) is None:
                raise FootageEndedError(f"{self._path} has no more frames")
            self._index, self._picture = numbered[0], numbered[1].picture
        return self._picture, None


def open_source(settings: Camera) -> Source:
    if settings.footage is not None:
        return Playback(settings.footage)
    if settings.source == "ros":
        from plant_camera.sources.ros_camera import (
            RosCamera,
        )  # ROS would double this process's memory.

        return RosCamera(settings)
    return UsbCamera(settings) if settings.source == "usb" else PiCamera(settings)


def serve(parent: Connection) -> None:
    """The alarm ends a hung process even if its parent has died, and so frees the camera."""
    settings: Camera = parent.recv()
    signal.alarm(START_S + 1)
    source = open_source(settings)
    reply = None
    while True:
        signal.alarm(0)
        parent.send(reply)
        index = parent.recv()
        signal.alarm(math.ceil(settings.timeout_s) + 1)
        picture, exposure = source.grab(index)
        reply = Photo(picture.jpeg(), picture.size, exposure)
        del picture


def main() -> None:
    parent = parent_pipe()
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            serve(parent)
        except GrowboxError as error:
            parent.send(error)
        except Exception as error:  # Drivers raise what they like, and the parent must hear why.
            parent.send(GrowboxError(f"The camera failed: {error!r}; run growbox doctor"))


if __name__ == "__main__":
    main()
