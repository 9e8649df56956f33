"""When photos were taken, from their EXIF or their names."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import ExifTags
from PIL import Image as Pillow

from plant_core.io.images import exif_of

Times = Sequence[datetime | None]

_GAP = r"[-_.: ]?"
_CLOCK = r"[-_ Tat]{0,4}(?P<hour>\d\d)[-_.:h ]?(?P<minute>\d\d)(?:[-_.:m ]?(?P<second>\d\d))?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_AND_MONTH = (r"(?P<month>\d\d)[-_.](?P<day>\d\d)", r"(?P<day>\d\d)[-_.](?P<month>\d\d)")
NAME_FORMS = [
    [rf"{_YEAR}{_GAP}(?P<month>\d\d){_GAP}(?P<day>\d\d){_CLOCK}"],
    [rf"{date}[-_.]{_YEAR}{_CLOCK}" for date in _DAY_AND_MONTH],
    [rf"(?P<year>\d\d){_GAP}(?P<month>\d\d){_GAP}(?P<day>\d\d)[-_ T](?=.{{6}}){_CLOCK}"],
    [rf"{date}[-_ ](?=.{{6}}){_CLOCK}" for date in _DAY_AND_MONTH],
    [r"(?P<unix>1\d{9})(?:\d{3})?(?!\d)"],
]
"""Surest first. Forms in one list are rival readings of the same digits."""
YEARS_TO_TRY = (2001, 2000)
"""For names without a year: a common year, then one that has a 29 February."""


def exif_time(photo: Pillow.Image) -> datetime | None:
    exif = exif_of(photo).get_ifd(ExifTags.IFD.Exif)
    clock = str(exif.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    fraction = str(exif.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")[:6] or "0"
    offset = str(exif.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
    try:
        return datetime.fromisoformat(f"{clock.replace(':', '-', 2)}.{fraction}{offset}")
    except ValueError:
        return None


def times_of(names: Sequence[str], exif_times: Times) -> list[datetime] | None:
    """Return a time for every photo, given in the order of their names, or None if none tells."""
    if len({time.tzinfo is None for time in exif_times if time}) > 1:
        exif_times = [time and time.replace(tzinfo=None) for time in exif_times]
    if _usable(exif_times):
        return _filled(exif_times)
    for rivals in NAME_FORMS:
        readings = [_filled(times) for form in rivals for times in _readings(names, form)]
        if readings:
            # Taking days for months would spread one night over a month.
            return min(readings, key=lambda times: max(times) - min(times))
    return None


def _readings(names: Sequence[str], form: str) -> Iterator[Times]:
    matches = [re.search(r"(?<!\d)" + form, name) for name in names]
    for year in YEARS_TO_TRY:
        times = [match and _time_in(match, year) for match in matches]
        if _usable(times) and times.count(None) == matches.count(None):
            yield times
            if "year" not in form:  # The run may have gone on into a new year.
                yield [t.replace(year=year + 1) if t and t.month == 1 else t for t in times]
            return


def _time_in(match: re.Match[str], year: int) -> datetime | None:
    parts = {"year": year} | {key: int(text) for key, text in match.groupdict("0").items()}
    if "unix" in parts:
        return datetime.fromtimestamp(parts["unix"], UTC)
    year = parts["year"] + (2000 if parts["year"] < 100 else 0)
    month, day, hour, minute, second = (
        parts[key] for key in ("month", "day", "hour", "minute", "second")
    )
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def _usable(times: Times) -> bool:
    """Editing software and cameras with a flat clock battery give every photo one time."""
    return len(set(times) - {None}) > max(1, len(times) / 2)


def _filled(times: Times) -> list[datetime]:
    """Give a damaged photo, which has lost its time, a place between its neighbours."""
    known = {index: time for index, time in enumerate(times) if time}
    start, count = min(known.values()), len(times)
    places, seconds = list(known), [(time - start).total_seconds() for time in known.values()]
    step = float(np.median(np.abs(np.diff(seconds) / np.diff(places))))
    before, after = seconds[0] - step * (places[0] + 1), seconds[-1] + step * (count - places[-1])
    guesses = np.interp(range(count), [-1, *places, count], [before, *seconds, after])
    return [time or start + timedelta(seconds=s) for time, s in zip(times, guesses, strict=True)]
