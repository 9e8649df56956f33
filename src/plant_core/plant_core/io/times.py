"""Dates and times in tables, however they are spelled."""

import re
from datetime import UTC, datetime, timedelta

from dateutil import parser

from plant_core.errors import GrowboxError
from plant_core.io.tables import Table

NO_DATE = datetime(1900, 1, 1)
ADVICE = "write it like 2027-03-14 18:30, or use a time_min column"


def clock_minutes(moment: datetime) -> float:
    """Count the minutes that the clock on the wall shows, whatever its time zone."""
    return (moment.replace(tzinfo=None) - NO_DATE) / timedelta(minutes=1)


def utc_minutes(moment: datetime) -> float:
    return clock_minutes(moment.astimezone(UTC))


def read_clock(table: Table, columns: list[str]) -> list[datetime]:
    """Read dates in the one order of day and month that fits every row."""
    cells = [" ".join(parts) for parts in zip(*map(table.texts, columns), strict=True)]
    month_first, day_first = (
        [_moment(table, row, cell, day_first) for row, cell in enumerate(cells)]
        for day_first in (False, True)
    )
    if month_first == day_first:
        return month_first
    # The parser swaps day and month by itself where it must, and such a row gives the order away.
    for cell, moment, other in zip(cells, month_first, day_first, strict=True):
        if moment == other and moment.day > 12:
            return day_first if re.match(rf"\D*{moment.day}\D", cell) else month_first
    row = next(row for row, moment in enumerate(month_first) if moment != day_first[row])
    raise table.error(row, f"{cells[row]!r} may be day-first or month-first; {ADVICE}")


def _moment(table: Table, row: int, cell: str, day_first: bool) -> datetime:
    def refusal(cause: str) -> GrowboxError:
        return table.error(row, f"{cell[:40]!r} {cause}; {ADVICE}")

    if re.fullmatch(r"[-+\d.,]{0,7}", cell):
        raise refusal("has no date and no unit")
    as_exif = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", cell)
    # The parser takes UTC+2 as POSIX does, for two hours behind.
    plain = re.sub(r"(UTC|GMT)\s*(?=[-+]\d)", "", as_exif)
    year_first = bool(re.match(r"\d{4}", cell))
    try:
        moment = parser.parse(plain, default=NO_DATE, dayfirst=day_first and not year_first)
    except (ValueError, OverflowError):
        raise refusal("is not a date and time") from None
    if moment.year == NO_DATE.year:
        raise refusal("has no full date")
    return moment
