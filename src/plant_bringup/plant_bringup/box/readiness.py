"""What must hold before a real run spends a plant. Each check raises GrowboxError."""

import os
import shutil
from pathlib import Path

from plant_bringup.record.webhook import read_url
from plant_core.errors import GrowboxError
from plant_core.rig import Rig

PHOTO_BYTES_PER_PIXEL = 0.4


def check_ready(rig: Rig, rig_path: Path | None, out: Path, record: bool = False) -> None:
    """Call it on the rig as it was read from its file, before a new run."""
    check_calibrated(rig, rig_path)
    check_room(rig, out, record)
    check_nas(rig)
    if rig.storage.nas and rig.storage.nas.resolve().is_relative_to(out.resolve()):
        raise GrowboxError(f"The NAS folder is inside {out}; give --out another place")
    if rig.alerts.webhook_file is not None:
        read_url(rig.alerts.webhook_file)


def check_calibrated(rig: Rig, rig_path: Path | None) -> None:
    """The default stem base and scale are the paper's, and would steer any other plant astray."""
    if rig_path is None:
        raise GrowboxError("A real run needs your box's rig file; make one with growbox calibrate")
    camera = rig.camera
    missing = [key for key in ("anchor_px", "px_per_cm") if key not in camera.model_fields_set]
    if camera.exposure is None and camera.has_exposure:
        missing.append("exposure")
    fix = f"run growbox calibrate --rig {rig_path}"
    if missing:
        raise GrowboxError(f"{rig_path} has no camera.{', camera.'.join(missing)}; {fix}")
    if not camera.contains(camera.anchor_px):
        raise GrowboxError(f"{rig_path}: camera.anchor_px lies outside the picture; {fix}")
    if rig.flash.driver != "none" and rig.flash.settle_s > rig.step_min * 60 / 2:
        raise GrowboxError(f"{rig_path}: flash.settle_s is over half a step; raise step_min")


def check_room(rig: Rig, out: Path, record: bool = False) -> None:
    photos = rig.duration_h * 60 / rig.step_min * (2 if record else 1)
    photo_mb = rig.camera.width * rig.camera.height * PHOTO_BYTES_PER_PIXEL / 2**20
    needed_mb = photos * photo_mb + rig.storage.reserve_mb
    disk = nearest_existing(out)
    free_mb = shutil.disk_usage(disk).free >> 20
    if free_mb < needed_mb:
        raise GrowboxError(
            f"{disk} has {free_mb} MB free, and the run needs about {needed_mb:.0f} MB; "
            "make room, or put the run on another disk"
        )


def check_nas(rig: Rig) -> None:
    nas = rig.storage.nas
    if nas is not None and not (nas.is_dir() and os.access(nas, os.W_OK)):
        raise GrowboxError(f"The NAS folder {nas} cannot be written; mount it, or fix storage.nas")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
