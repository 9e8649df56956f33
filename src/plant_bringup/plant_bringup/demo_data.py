"""The demo's data: virtual beans under alternating light, photographed and tracked."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from plant_controller.paper.alternate import Alternate
from plant_controller.steering import Steering
from plant_core.io.images import Picture
from plant_core.rig import Camera, Rig
from plant_core.tasks import Task
from plant_core.tracks import TrackRow, write_track
from plant_detector import make_detector
from plant_detector.locate import locate
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import episode

SMALL_RIG = Rig(camera=Camera(width=640, height=480, anchor_px=(320, 430), px_per_cm=17))


def grow_and_track(seed: int, rig: Rig, out: Path) -> Path:
    """Write one bean's track. Its photos go straight to the detector and are not kept."""
    cv2.setNumThreads(1)  # Beans are grown side by side, one to a core.
    write_track(out, _rows(seed, rig))
    return out


def _rows(seed: int, rig: Rig) -> Iterator[TrackRow]:
    bean, camera, detector = (
        Bean(seed, rig),
        Renderer(rig, seed),
        make_detector(rig.camera.anchor_px),
    )
    for frame, moment in enumerate(episode(bean, Steering(Alternate(rig), Task(), rig), seed, 0)):
        (lamp,) = lit = moment.lit or moment.decision.command
        seen = detector.detect(Picture(camera.jpeg(bean, lit)), lamp)
        yield locate(seen, rig.view, frame, moment.time_min, lamp)
