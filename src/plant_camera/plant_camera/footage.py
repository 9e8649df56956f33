"""Time-lapses as people have them: a video, or a folder of photos."""

import logging
import os
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
from PIL import Image as Pillow

from plant_camera.photo_times import exif_time, times_of
from plant_core.errors import GrowboxError
from plant_core.io.images import DAMAGE, PHOTO_KINDS, Frame, Picture, photos_in, upright_size

log = logging.getLogger("growbox")

VIDEO_SUFFIXES = (".avi", ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
CONTACT_SHEET_SUFFIX = ".contact.jpg"
MOST_DAMAGED_IN_A_ROW = 100
FFMPEG_QUIET = "-8"


@dataclass(frozen=True)
class Footage:
    """Frames in order. It can be read again and again, and holds one frame at a time."""

    count: int
    size: tuple[int, int]
    pictures: Callable[[], Iterator[Picture]]
    interval_min: float | None
    taken: list[datetime] | None = None

    @property
    def has_times(self) -> bool:
        return self.interval_min is not None or self.taken is not None

    def __iter__(self) -> Iterator[Frame]:
        for index, picture in enumerate(self.pictures()):
            taken = self.taken[index] if self.taken else None
            if self.interval_min is not None:
                yield Frame(picture, index * self.interval_min, taken)
            elif self.taken and taken:
                yield Frame(picture, (taken - self.taken[0]).total_seconds() / 60, taken)
            else:
                yield Frame(picture)


def open_footage(path: Path, interval_min: float | None = None) -> Footage:
    """Open a video or a folder. `interval_min` overrules any times that the photos carry."""
    if not path.exists():
        raise GrowboxError(f"{path} does not exist; check the path")
    return (_open_folder if path.is_dir() else _open_video)(path, interval_min)


def _open_folder(folder: Path, interval_min: float | None) -> Footage:
    paths = sorted(_frames_in(folder), key=_natural_order)
    sizes, exif_times = zip(*map(_header, paths), strict=True)
    common = Counter(size for size in sizes if size).most_common(1)
    if not common:
        raise GrowboxError(f"{folder} has no photo that can be read; copy them again")
    size = common[0][0]
    taken = times_of([path.stem for path in paths], exif_times)
    order = sorted(range(len(paths)), key=lambda index: taken[index] if taken else index)

    def pictures() -> Iterator[Picture]:
        # Positions in a photo of another size would mean something else.
        return (Picture(paths[index] if sizes[index] == size else b"") for index in order)

    return Footage(len(paths), size, pictures, interval_min, taken and sorted(taken))


def _frames_in(folder: Path) -> list[Path]:
    """Return the photos of the folder's commonest format: the others are plots or copies."""
    photos = [path for path in photos_in(folder) if not path.name.endswith(CONTACT_SHEET_SUFFIX)]
    if not photos:
        raise GrowboxError(f"{folder} has no JPEG, PNG or TIFF photos; give the folder that does")
    kinds = [PHOTO_KINDS[path.suffix.lower()] for path in photos]
    main = Counter(kinds).most_common(1)[0][0]
    chosen = [path for path, kind in zip(photos, kinds, strict=True) if kind == main]
    stems, patterns = {path.stem for path in chosen}, {_pattern(path) for path in chosen}
    chosen += [path for path in photos if path.stem not in stems and _pattern(path) in patterns]
    if others := sorted(set(photos) - set(chosen)):
        log.warning("Left out %d pictures that are not %s: %s...", len(others), main, others[0])
    return chosen


def _pattern(path: Path) -> str:
    return re.sub(r"\d+", "0", path.stem)


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _header(path: Path) -> tuple[tuple[int, int] | None, datetime | None]:
    try:
        with Pillow.open(path, formats=tuple(PHOTO_KINDS.values())) as photo:
            return upright_size(photo), exif_time(photo)
    except DAMAGE:
        return None, None


def _open_video(path: Path, interval_min: float | None) -> Footage:
    if path.suffix.lower() in PHOTO_KINDS:
        raise GrowboxError(f"{path} is one picture; give the folder of photos, or a video")
    if path.suffix.lower() not in VIDEO_SUFFIXES or not path.is_file():
        raise GrowboxError(f"{path} is not a video; give an AVI, MP4 or MOV, or a folder of photos")
    if not path.stat().st_size:
        raise GrowboxError(f"{path} is empty; copy it again")
    if _is_cut_off(path):
        raise GrowboxError(f"{path} is cut off; copy it again")
    video = _capture(path)
    count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    found, first = video.read()
    video.release()
    if not found:
        raise GrowboxError(f"{path} is damaged or is not a video; copy or export it again")
    return Footage(max(count, 1), Picture(first).size, lambda: _video_pictures(path), interval_min)


def _capture(path: Path) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return video


def _video_pictures(path: Path) -> Iterator[Picture]:
    """A damaged frame looks like the end of the video, until a whole one follows it."""
    video, damaged = _capture(path), 0
    try:
        while damaged < MOST_DAMAGED_IN_A_ROW:
            found, image = video.read()
            if found:
                yield from (Picture(b"") for _ in range(damaged))
                yield Picture(image)
            damaged = 0 if found else damaged + 1
    finally:
        video.release()


def _is_cut_off(path: Path) -> bool:
    """Walk an AVI's chunks or an MP4's boxes: a decoder would just stop early, saying nothing."""
    end, place = path.stat().st_size, 0
    with path.open("rb") as file:
        while len(head := file.read(16)) == 16:
            if head[:4] == b"RIFF":
                length = 8 + struct.unpack("<I", head[4:8])[0]
            elif head[4:8] in (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"uuid"):
                short, _, long = struct.unpack(">I4sQ", head)
                length = long if short == 1 else short
            else:
                break
            place += length
            if length < 8 or place > end:
                break
            file.seek(place)
    return place > end
