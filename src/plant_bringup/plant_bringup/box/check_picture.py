"""The picture by which a user reads off pixels, and checks the stem base and the scale."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from plant_core.io.images import Picture
from plant_core.rig import Rig

GREY, YELLOW = (150, 150, 150), (60, 220, 255)
GRID_STEPS_PX = (20, 50, 100, 200, 500, 1000, 2000)
RULER_CM = 30


def check_picture(picture: Picture, rig: Rig) -> bytes:
    """Return a JPEG at full size, with a grid in pixels and, once known, axes in centimetres."""
    image = picture.image().copy()
    width, height = picture.size
    unit = max(width / 1300, 0.7)
    thickness = round(unit)

    def line(ends: ArrayLike, colour: tuple[int, int, int]) -> None:
        start, end = map(_pixel, np.asarray(ends))
        cv2.line(image, start, end, colour, thickness, cv2.LINE_AA)

    def label(text: str, place: ArrayLike, colour: tuple[int, int, int]) -> None:
        corner, font = _pixel(np.add(place, (5 * unit, 16 * unit))), cv2.FONT_HERSHEY_SIMPLEX
        for ink, weight in (((0, 0, 0), 3 * thickness), (colour, thickness)):
            cv2.putText(image, text, corner, font, 0.5 * unit, ink, weight, cv2.LINE_AA)

    step = next(step for step in GRID_STEPS_PX if width / step <= 16)
    for x in range(step, width, step):
        line([(x, 0), (x, height)], GREY)
    for y in range(step, height, step):
        line([(0, y), (width, y)], GREY)
    image = cv2.addWeighted(image, 0.4, picture.image(), 0.6, 0)
    for place in range(step, max(width, height), step):
        label(str(place), (place, 0), GREY)
        label(str(place), (0, place), GREY)
    if "anchor_px" in rig.camera.model_fields_set:
        cv2.circle(image, _pixel(rig.camera.anchor_px), round(9 * unit), YELLOW, thickness)
    if rig.camera.model_fields_set >= {"anchor_px", "px_per_cm"}:
        for cm in range(-RULER_CM, RULER_CM + 1):
            long = cm % 5 == 0
            reach = 0.4 if long else 0.15
            line(rig.view.to_px([(cm, 0), (cm, -reach)]), YELLOW)
            if cm > 0:
                line(rig.view.to_px([(0, cm), (reach, cm)]), YELLOW)
            if long and cm:
                label(f"{cm} cm", rig.view.to_px((cm, 0)), YELLOW)
            if long and cm > 0:
                label(f"{cm} cm", rig.view.to_px((reach, cm)) - (0, 11 * unit), YELLOW)
    return Picture(image).jpeg()


def _pixel(point: ArrayLike) -> tuple[int, int]:
    x, y = np.round(np.asarray(point, float))
    return int(x), int(y)
