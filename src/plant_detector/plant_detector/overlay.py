"""Pictures by which a user checks a track: a video, and a contact sheet."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from plant_core.errors import GrowboxError
from plant_core.io.files import whole_file, write_whole
from plant_core.io.images import Image, Picture
from plant_core.observation import OK
from plant_core.tracks import TrackRow
from plant_detector.detection import UNREADABLE

LONGEST_SIDE = 480
FRAMES_PER_SECOND = 15
SHEET_COLUMNS, SHEET_TILES = 4, 16
STEM, TIP, TEXT, WARNING = (255, 200, 0), (255, 0, 255), (255, 255, 255), (0, 190, 255)


def draw_overlay(picture: Picture, row: TrackRow, full_size: tuple[int, int]) -> Image:
    """Return a small copy of a frame with its stem, tip, number and status."""
    scale = min(1.0, LONGEST_SIDE / max(full_size))
    width, height = (max(2, round(side * scale / 2) * 2) for side in full_size)
    image: Image = np.zeros((height, width, 3), np.uint8)
    if row.status != UNREADABLE:
        image = cv2.resize(picture.image(picture.reduction_for(LONGEST_SIDE)), (width, height))
    if row.stem_px is not None:
        stem = np.rint(row.stem_px * scale * 16).astype(np.int32)
        cv2.polylines(image, [stem], False, STEM, 1, cv2.LINE_AA, shift=4)
    label = f"{row.frame} {row.lamp}".strip()
    if row.tip_px:
        x, y = row.tip_px
        cv2.circle(image, (round(x * scale), round(y * scale)), 6, TIP, 1, cv2.LINE_AA)
    label += "  {:.0f},{:.0f}".format(*row.tip_px) if row.tip_px else f"  {row.status}"
    image[:20, : 9 * len(label) + 8] //= 3
    colour = TEXT if row.status == OK else WARNING
    cv2.putText(image, label, (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return image


@contextmanager
def overlay_files(
    video_path: Path, sheet_path: Path, count: int, full_size: tuple[int, int]
) -> Iterator[Callable[[Picture, TrackRow], None]]:
    """Yield a function that takes each of about `count` frames. The files appear at the end."""
    on_sheet = set(np.linspace(0, count - 1, SHEET_TILES).round().tolist())
    tiles: list[Image] = []
    video = cv2.VideoWriter()
    with whole_file(video_path, keep_earlier=True) as partial:

        def add(picture: Picture, row: TrackRow) -> None:
            image = draw_overlay(picture, row, full_size)
            codec, size = cv2.VideoWriter.fourcc(*"mp4v"), image.shape[1::-1]
            if not (video.isOpened() or video.open(str(partial), codec, FRAMES_PER_SECOND, size)):
                raise GrowboxError(f"{video_path} cannot be written; try --no-overlay")
            video.write(image)
            if row.frame in on_sheet:
                tiles.append(image)

        try:
            yield add
        finally:
            video.release()
    write_whole(sheet_path, Picture(_contact_sheet(tiles)).jpeg(), keep_earlier=True)


def _contact_sheet(tiles: list[Image]) -> Image:
    columns = min(SHEET_COLUMNS, len(tiles))
    rows = math.ceil(len(tiles) / columns)
    padded = tiles + [np.zeros_like(tiles[0])] * (rows * columns - len(tiles))
    return np.vstack([np.hstack(padded[r * columns : (r + 1) * columns]) for r in range(rows)])
