"""The checks behind `growbox doctor`. Each returns what it found, or raises GrowboxError."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from plant_bringup.box import readiness
from plant_bringup.box.bench import Bench, open_bench
from plant_bringup.box.calibration import highlight_level
from plant_bringup.record import webhook
from plant_bringup.run.isolation import require_ros, run_environment
from plant_camera.capture import Photo, check_size
from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.io.images import Picture
from plant_core.rig import Lamp, Rig, load_planar_rig
from plant_detector import detector_for
from plant_detector.locate import locate

# In grey levels, averaged over a third of the picture, which leaves hardly any noise.
LEAST_BRIGHTENING = 1.0
CLEARLY_MORE = 1.15
DARK_BOX = 40
ROS_S = 60
START_ROS = (
    "import plant_core.ros.node, std_srvs.srv, rclpy; rclpy.init(); rclpy.create_node('doctor')"
)


@dataclass(frozen=True)
class Finding:
    check: str
    level: Literal["ok", "warn", "fail"]
    message: str


class DoubtError(GrowboxError):
    """Worth a look, but no reason not to run."""


def examine(rig_path: Path, out: Path, *, send_alert: bool = False) -> Iterator[Finding]:
    yield _finding("ros", _ros)
    try:
        rig = load_planar_rig(rig_path)
    except GrowboxError as error:
        yield Finding("rig", "fail", str(error))
        return
    yield _finding("rig", partial(_rig, rig, rig_path))
    yield _finding("disk", partial(_disk, rig, out))
    if rig.storage.nas is not None:
        yield _finding("nas", partial(_nas, rig, rig.storage.nas, out))
    yield _finding("webhook", partial(_webhook, rig, send_alert))
    with ExitStack() as stack:
        try:
            bench = stack.enter_context(open_bench(rig))
        except GrowboxError as error:
            yield Finding("lights", "fail", f"{error}. The camera is checked once they work")
            return
        yield (camera := _finding("camera", partial(_camera, bench)))
        if camera.level == "fail":
            return
        if rig.camera.source != "footage":
            yield _finding("flash", partial(_flash, bench))
            for lamp in rig.lamps:
                yield _finding(f"lamp {lamp.name}", partial(_lamp, bench, lamp))
        yield _finding("plant", partial(_plant, bench))


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except DoubtError as doubt:
        return Finding(name, "warn", str(doubt))
    except (GrowboxError, OSError, subprocess.TimeoutExpired) as error:
        return Finding(name, "fail", str(error))


def _ros() -> str:
    require_ros()
    # In a process of its own, since a broken install may crash instead of raising.
    command = [sys.executable, "-P", "-c", START_ROS]
    with run_environment() as env:
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=ROS_S)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise GrowboxError(f"No ROS node starts ({cause}); source your ROS 2 install's setup.bash")
    return "a node starts"


def _rig(rig: Rig, path: Path) -> str:
    readiness.check_calibrated(rig, path)
    return f"{path} is valid and calibrated"


def _disk(rig: Rig, out: Path) -> str:
    readiness.check_room(rig, out)
    return f"room for {rig.duration_h:g} hours of photos"


def _nas(rig: Rig, nas: Path, out: Path) -> str:
    readiness.check_nas(rig)
    tempfile.TemporaryFile(dir=nas).close()
    if nas.stat().st_dev == readiness.nearest_existing(out).stat().st_dev:
        raise DoubtError(f"{nas} is on the same disk as the runs; mount the share")
    return f"{nas} can be written"


def _webhook(rig: Rig, send: bool) -> str:
    if rig.alerts.webhook_file is None:
        raise DoubtError("Nobody will be told of a fault; set alerts.webhook_file")
    url = webhook.read_url(rig.alerts.webhook_file)
    if not send:
        return "a URL is set; --send-alert tries it"
    webhook.post(url, {"run": "doctor", "node": "webhook", "level": "ok", "message": "a test"})
    return "a test message was sent"


def _camera(bench: Bench) -> str:
    photo = bench.photo(bench.rig.lamp_names[0])
    check_size(photo, bench.rig.camera)
    if bench.rig.camera.source == "ros":
        raise DoubtError("Photos arrive; make sure that their driver has a fixed exposure")
    return "photos of {}x{} pixels".format(*photo.size)


def _flash(bench: Bench) -> str:
    if bench.rig.flash.driver == "none":
        return "none is wired, so photos are taken by the lamps' light"
    off, on = (highlight_level(bench.photo(flash=flash)) for flash in (False, True))
    if off > on * CLEARLY_MORE + LEAST_BRIGHTENING:
        raise GrowboxError("The flash is on when it should be off; reverse flash.active_high")
    if on < off * CLEARLY_MORE + DARK_BOX / 2:
        if off > DARK_BOX:
            raise GrowboxError("The box is always lit; close it, and see if the relay is stuck")
        raise GrowboxError("The flash gives no light; check the bulb, its power and flash.pin")
    return "it brightens the picture, and goes off again"


def _lamp(bench: Bench, lamp: Lamp) -> str:
    dark = _sides(bench.photo(flash=False))
    gain = _sides(bench.photo(lamp.name, flash=False)) - dark
    own, other = gain if lamp.x_cm < 0 else gain[::-1]
    if gain.max() < LEAST_BRIGHTENING:
        raise GrowboxError("It gives no light; check its power, the data line and strips.driver")
    if lamp.x_cm == 0:
        return "it gives light"
    if other > own * CLEARLY_MORE:
        raise GrowboxError(
            "It lights the other side, as the camera sees it; "
            "list the lamps in the order in which the strips are chained"
        )
    if own < other * CLEARLY_MORE:
        raise GrowboxError("It lights both sides alike; check where it hangs, and each lamp's leds")
    return f"its own side is {own:.0f} levels brighter, the other {other:.0f}"


def _sides(photo: Photo) -> Floats:
    """Return the mean brightness of the picture's left and right thirds."""
    picture = Picture(photo.jpeg)
    left, _, right = np.array_split(picture.image(picture.reduction_for(200)), 3, axis=1)
    return np.array([left.mean(), right.mean()])


def _plant(bench: Bench) -> str:
    rig, lamp = bench.rig, bench.rig.lamp_names[0]
    detector = detector_for(rig, rig.detector.tip_px)
    seen = locate(detector.detect_jpeg(bench.photo(lamp).jpeg, lamp), rig.view)
    if seen.tip_cm is None:
        raise DoubtError(
            f"No tip is seen ({seen.status}); if a plant is in the box, "
            "give its stem base to growbox calibrate --anchor"
        )
    return "its tip is at x = {:.1f} cm, y = {:.1f} cm".format(*seen.tip_cm)
