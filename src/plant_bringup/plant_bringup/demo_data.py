"""The demo's data: virtual beans under alternating light, photographed and tracked."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from plant_controller.controller import Alternate
from plant_core.io.images import Picture
from plant_core.rig import Camera, Rig
from plant_core.tracks import TrackRow, write_track
from plant_detector import make_detector
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer

SMALL_RIG = Rig(camera=Camera(width=640, height=480, anchor_px=(320, 430), px_per_cm=17))


def grow_and_track(seed: int, rig: Rig, out: Path) -> Path:
    """Write one bean's track. Its photos go straight to the detector and are not kept."""
    cv2.setNumThreads(1)  # Beans are grown side by side, one to a core.
    write_track(out, _rows(seed, rig))
    return out


def _rows(seed: int, rig: Rig) -> Iterator[TrackRow]:
    bean, camera, lamps = Bean(seed, rig), Renderer(rig, seed), Alternate(rig)
    detector = make_detector(rig.camera.anchor_px)
    lit = lamps.at(0)
    for frame in range(round(rig.duration_h * 60 / rig.step_min) + 1):
        time_min, (lamp,) = frame * rig.step_min, lit
        seen = detector.detect(Picture(camera.jpeg(bean, lit)), lamp)
        yield seen.row(frame, time_min, lamp, rig.view)
        lit = lamps.at(time_min)
        bean.grow(lit, rig.step_min)
