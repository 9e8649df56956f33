"""Measuring a box: its exposure, its backgrounds, and where the plant stands in the picture."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from plant_bringup.box.bench import Bench
from plant_bringup.box.check_picture import check_picture
from plant_bringup.box.rig_file import save_values
from plant_camera.capture import Photo
from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.io.files import write_whole
from plant_core.io.images import Picture
from plant_core.rig import Exposure, load_planar_rig

# The box is black, so a camera left to itself would burn out the plant. Its highlights are set
# to this level instead, with room for a shoot that grows towards the flash.
HIGHLIGHTS = 190
HIGHLIGHT_SHARE = 0.9995
CLOSE_ENOUGH = 25
METERING_PHOTOS = 8
EXPOSURE_US = (100, 200_000)
BACKGROUNDS_PER_LAMP = 5


def calibrate_box(
    bench: Bench,
    rig_path: Path,
    *,
    anchor_px: Point | None,
    px_per_cm: float | None,
    exposure: bool,
    backgrounds: bool,
    tell: Callable[[str], None],
) -> Path:
    """Save what is given or measured in the rig file, and return the picture to check."""
    rig, changes = bench.rig, dict[str, object]()
    if rig.camera.has_exposure and (exposure or rig.camera.exposure is None):
        tell("Finding the exposure...")
        changes["camera.exposure"] = find_exposure(bench).model_dump(exclude_none=True)
        changes["detector.backgrounds"] = None
    photo = bench.photo(rig.lamp_names[0])
    if photo.size != (rig.camera.width, rig.camera.height):
        # Whatever was measured in pixels belongs to the other size.
        measured = ("camera.anchor_px", "camera.px_per_cm", "detector.backgrounds")
        changes |= dict.fromkeys((*measured, "detector.tip_px"))
        changes["camera.width"], changes["camera.height"] = photo.size
    if anchor_px is not None:
        if not all(0 <= at < extent for at, extent in zip(anchor_px, photo.size, strict=True)):
            size = "x".join(map(str, photo.size))
            raise GrowboxError(f"--anchor lies outside the {size} picture; give pixels inside it")
        changes["camera.anchor_px"] = anchor_px
    if px_per_cm is not None:
        changes["camera.px_per_cm"] = px_per_cm
    if backgrounds:
        tell("Photographing the empty box under each lamp...")
        changes["detector.backgrounds"] = take_backgrounds(bench, rig_path).name
    if changes:
        save_values(rig_path, changes)
    picture_path = rig_path.with_name(f"{rig_path.stem}-check.jpg")
    write_whole(picture_path, check_picture(Picture(photo.jpeg), load_planar_rig(rig_path)))
    return picture_path


def find_exposure(bench: Bench) -> Exposure:
    """Keep the camera's own gain, white balance and focus, and set the time by the highlights."""
    lamp = bench.rig.lamp_names[0]
    bench.expose(None)
    exposure = bench.photo(lamp).exposure
    assert exposure is not None
    for _ in range(METERING_PHOTOS):
        bench.expose(exposure)
        level = highlight_level(bench.photo(lamp))
        if abs(level - HIGHLIGHTS) <= CLOSE_ENOUGH:
            return exposure
        # Burnt-out highlights do not say by how much.
        factor = 0.4 if level >= 250 else HIGHLIGHTS / max(level, 1)
        time_us = int(np.clip(round(exposure.time_us * factor, -2), *EXPOSURE_US))
        if time_us == exposure.time_us:
            break
        exposure = exposure.model_copy(update={"time_us": time_us})
    if level < HIGHLIGHTS:
        raise GrowboxError("The picture stays dark; check the lens, the bulb and flash.active_high")
    raise GrowboxError("The picture stays too bright; keep the bulb and lamps out of its view")


def highlight_level(photo: Photo) -> float:
    picture = Picture(photo.jpeg)
    green = picture.image(picture.reduction_for(600))[..., 1]
    return float(np.quantile(green, HIGHLIGHT_SHARE))


def take_backgrounds(bench: Bench, rig_path: Path) -> Path:
    """Each set has a folder of its own, since a run that is resumed reads its set again."""
    names = (f"{rig_path.stem}-backgrounds-{number}" for number in itertools.count(1))
    folder = next(path for path in map(rig_path.with_name, names) if not path.exists())
    for lamp, number in itertools.product(bench.rig.lamp_names, range(BACKGROUNDS_PER_LAMP)):
        write_whole(folder / lamp / f"{number}.jpg", bench.photo(lamp).jpeg)
    return folder
