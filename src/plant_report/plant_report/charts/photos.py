"""The part of a photo that shows the plant."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from plant_core.rig import Rig
from plant_report.charts.chart import Bitmap, Extent


def crop(file: Path, rig: Rig, extent_cm: Extent, least_px: int = 700) -> Bitmap | None:
    """Cut a region out of a photo, decoding little more than `least_px` on its longer side.

    Returns None for a photo that is missing or damaged, or that does not show the region.
    """
    left, right, bottom, top = extent_cm
    size = np.array([rig.camera.width, rig.camera.height])
    # Pixel coordinates name pixels' centres, and a crop's name their edges.
    corners = (rig.view.to_px([(left, top), (right, bottom)]) + 0.5).clip(0, size)
    wanted = corners[1] - corners[0]
    if wanted.min() < 8:
        return None
    try:
        with Image.open(file) as photo:
            width, height = (math.ceil(side * least_px / wanted.max()) for side in photo.size)
            photo.draft("RGB", (width, height))
            ImageOps.exif_transpose(photo, in_place=True)
            zoom = np.array(photo.size) / size
            box = (corners * zoom).round()
            image = photo.crop(box.ravel().tolist()).convert("RGB")
    except OSError:
        return None
    (left, top), (right, bottom) = rig.view.to_cm(box / zoom - 0.5).tolist()
    return Bitmap(image, (left, right, bottom, top))
