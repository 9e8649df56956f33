"""Pictures that are decoded only when needed, and no larger than needed."""

import io
import warnings
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps
from PIL import Image as Pillow

from plant_core.errors import GrowboxError

Image = NDArray[Any]

PHOTO_KINDS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF"}
PHOTO_KINDS |= {".bmp": "BMP"}
JPEG_REDUCTIONS = (8, 4, 2, 1)
QUARTER_TURNS = (5, 6, 7, 8)
DAMAGE = (OSError, ValueError, SyntaxError, cv2.error, Pillow.DecompressionBombError)

# Pillow warns of odd metadata and of large pictures; it still refuses those past 179 megapixels.
warnings.filterwarnings("ignore", module=r"PIL\.")
# OpenCV would print its own lines beside ours. The switch moved after version 4.6.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)


class UnreadableError(GrowboxError):
    """A picture that is cut off, damaged or no picture at all."""


class Picture:
    """A photo's file, its bytes, or an array that is BGR or grey and of any depth."""

    def __init__(self, source: Path | bytes | Image) -> None:
        self._source = source
        self._decoded: dict[int, Image] = {}

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height, once turned upright as EXIF asks."""
        if isinstance(self._source, np.ndarray):
            return self._source.shape[1], self._source.shape[0]
        try:
            with self._open() as photo:
                return upright_size(photo)
        except DAMAGE as error:
            raise self._unreadable() from error

    def image(self, reduction: int = 1) -> Image:
        """Return 8-bit BGR in which each pixel stands for a square of `reduction` (1, 2, 4...)."""
        if not self._decoded or min(self._decoded) > reduction:
            try:
                self._decode(reduction)
            except DAMAGE as error:
                raise self._unreadable() from error
        if reduction not in self._decoded:
            larger = self.image(reduction // 2)
            half = cv2.resize(larger, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._decoded[reduction] = half
        return self._decoded[reduction]

    def reduction_for(self, longest_side: int) -> int:
        """Return the greatest reduction that leaves the longer side at least this long."""
        return 1 << max(0, (max(self.size) // longest_side).bit_length() - 1)

    def jpeg(self) -> bytes:
        if not isinstance(self._source, np.ndarray) and self._bytes.startswith(b"\xff\xd8"):
            return self._bytes
        return cv2.imencode(".jpg", self.image())[1].tobytes()

    @cached_property
    def _bytes(self) -> bytes:
        return self._source.read_bytes() if isinstance(self._source, Path) else bytes(self._source)

    def _open(self) -> Pillow.Image:
        return Pillow.open(io.BytesIO(self._bytes), formats=tuple(PHOTO_KINDS.values()))

    def _decode(self, reduction: int) -> None:
        if isinstance(self._source, np.ndarray):
            self._decoded[1] = _to_bgr8(self._source)
            return
        with self._open() as photo:
            if photo.format in ("JPEG", "MPO"):
                # Pillow, unlike OpenCV, tells a cut-off JPEG from a whole one and prints nothing.
                step = next(n for n in JPEG_REDUCTIONS if n <= min(reduction, *photo.size))
                photo.draft("RGB", (photo.width // step, photo.height // step))
                ImageOps.exif_transpose(photo, in_place=True)
                rgb = photo if photo.mode == "RGB" else photo.convert("RGB")
                pixels = np.frombuffer(rgb.tobytes("raw", "BGR"), np.uint8)
                self._decoded[step] = pixels.reshape(rgb.height, rgb.width, 3)
                return
            photo.verify()
        # OpenCV, unlike Pillow, keeps all 16 bits of a colour picture.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        image = cv2.imdecode(np.frombuffer(self._bytes, np.uint8), flags)
        if image is None:
            raise self._unreadable()
        self._decoded[1] = _to_bgr8(image)

    def _unreadable(self) -> UnreadableError:
        name = self._source if isinstance(self._source, Path) else "The frame"
        return UnreadableError(f"{name} is cut off or is not a picture; copy it again")


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time_min: float | None = None
    """Since the first frame."""
    taken: datetime | None = None


def upright_size(photo: Pillow.Image) -> tuple[int, int]:
    exif, (width, height) = exif_of(photo), photo.size
    if photo.format == "TIFF":  # Only newer versions of Pillow have turned its size already.
        width, height = exif[ExifTags.Base.ImageWidth], exif[ExifTags.Base.ImageLength]
    turned = exif.get(ExifTags.Base.Orientation) in QUARTER_TURNS
    return (height, width) if turned else (width, height)


def exif_of(photo: Pillow.Image) -> Pillow.Exif:
    # Pillow would decode a whole PNG to look for EXIF that its header lacks.
    return photo.getexif() if photo.format == "TIFF" or "exif" in photo.info else Pillow.Exif()


def photos_in(folder: Path) -> list[Path]:
    """List a folder's photos, without hidden files such as those that macOS leaves on a drive."""
    named = (path for path in folder.iterdir() if path.suffix.lower() in PHOTO_KINDS)
    return sorted(path for path in named if not path.name.startswith(".") and path.is_file())


def _to_bgr8(image: Image) -> Image:
    if image.dtype != np.uint8:
        # Cameras put 10, 12 or 14 bits in a 16-bit file, so the type does not give the range.
        brightest = max(float(image.max()), 1.0)
        image = cv2.convertScaleAbs(image, alpha=255 / 2 ** np.ceil(np.log2(brightest)))
    if image.ndim == 2 or image.shape[2] == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return np.ascontiguousarray(image[..., :3])
