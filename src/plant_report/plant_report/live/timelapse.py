"""A run's photos as WebM, the one format that both OpenCV writes and browsers play."""

import math
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import ImageDraw, ImageOps

from plant_core.errors import GrowboxError
from plant_report.charts import photos, scene
from plant_report.run import Run

FRAMES_PER_SECOND = 24
MOST_FRAMES = 1000
SIDE_PX = 560


class Timelapse:
    """Encodes in a process of its own, which gives its memory back, and keeps the last video."""

    def __init__(self, run_folder: Path, stopping: Callable[[], bool]) -> None:
        self._run_folder, self._stopping = run_folder, stopping
        self._one_at_a_time = threading.Lock()
        self._made: tuple[int, bytes] | None = None

    def video(self, steps: int) -> bytes:
        with self._one_at_a_time:
            if self._made is None or self._made[0] != steps:
                self._made = steps, self._encode()
            return self._made[1]

    def _encode(self) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "timelapse.webm")
            command = [sys.executable, "-P", "-m", __name__, str(self._run_folder), str(out)]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as encoder:
                while encoder.poll() is None and not self._stopping():
                    time.sleep(0.1)
                encoder.kill()
            if encoder.returncode or not out.exists():
                raise GrowboxError(
                    "this run has no photos for a time-lapse; a simulation needs --render"
                )
            return out.read_bytes()


def write_timelapse(run: Run, out: Path) -> None:
    import cv2

    extent = left, right, bottom, top = scene.extent_of([run])
    # Video wants even sides.
    zoom = SIDE_PX / max(right - left, top - bottom) / 2
    size = 2 * round(zoom * (right - left)), 2 * round(zoom * (top - bottom))
    video = cv2.VideoWriter()
    for step in run.steps[:: -math.ceil(len(run.steps) / MOST_FRAMES)][::-1]:
        photo = photos.crop(run.folder.photo(step.seen.frame), run.rig, extent, SIDE_PX // 2)
        if photo is None:
            continue
        image = ImageOps.pad(photo.image, size)
        lit = " + ".join(step.lit or ())
        caption = f"{run.time_min(step.seen.frame) / 60:.1f} h   {lit}\n{run.subject.name}"
        ImageDraw.Draw(image).text((10, 8), caption, font_size=16, stroke_width=2, stroke_fill=0)
        if not video.isOpened():
            video.open(str(out), cv2.VideoWriter.fourcc(*"VP80"), FRAMES_PER_SECOND, size)
        video.write(np.asarray(image)[..., ::-1])
    video.release()


if __name__ == "__main__":
    write_timelapse(Run(Path(sys.argv[1])), Path(sys.argv[2]))
