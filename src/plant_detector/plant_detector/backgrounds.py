"""Photos of the set-up without a plant."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.io.images import Picture, photos_in

Backgrounds = Mapping[str, Sequence[Picture]]
"""By the lamp that was lit; "" holds those that name none."""


def read_backgrounds(folder: Path, lamp_names: Sequence[str]) -> Backgrounds:
    """Read `left/1.jpg` or `left_1.jpg` as taken under the lamp `left`."""
    if not folder.is_dir():
        raise GrowboxError(f"{folder} is not a folder; give a folder of photos without the plant")
    inner = [path for path in sorted(folder.glob("[!.]*")) if path.is_dir()]
    names = sorted((*lamp_names, "off"), key=len, reverse=True)
    backgrounds: dict[str, list[Picture]] = {}
    for path in (photo for place in (folder, *inner) for photo in photos_in(place)):
        label = str(path.relative_to(folder))
        named = (n for n in names if re.search(rf"(?i)(?<![a-z]){re.escape(n)}(?![a-z])", label))
        backgrounds.setdefault(next(named, ""), []).append(Picture(path))
    if not backgrounds:
        raise GrowboxError(f"{folder} has no photos; give a folder of photos without the plant")
    return backgrounds


def backgrounds_for(backgrounds: Backgrounds, lamp: str, frame: Picture) -> Sequence[Picture]:
    """Return the photos taken under a lamp, or all of them if there are none."""
    photos = backgrounds.get(lamp) or [photo for some in backgrounds.values() for photo in some]
    if any(photo.size != frame.size for photo in photos):
        raise GrowboxError("The backgrounds and the frames differ in size; use one camera setting")
    return photos
