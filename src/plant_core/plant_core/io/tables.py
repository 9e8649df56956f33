"""Tables as people save them: CSV with any separator or decimal mark, and XLSX."""

import csv
import io
import itertools
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.io.files import read_limited

LIMIT_MB = 200
MOST_ROWS = 2_000_000
MOST_CELLS = 20_000_000
HEADER_WITHIN_LINES = 50
SUMMARY = re.compile(
    r"\s*((grand |sub-?)?totals?|sum|mean|average|summe|gesamt|ergebnis|mittelwert|somme|moyenne"
    r"|totale|suma|promedio)\s*:?\s*",
    re.IGNORECASE,
)
COLUMN_SUMMARY = re.compile(
    r"=(SUM|AVERAGE)\(\$?([A-Z]+)\$?\d+:\$?\2\$?\d+\)|=SUBTOTAL\(.*", re.IGNORECASE
)
FORMULAS_WITHIN_MB = 2
"""Finding formulas takes a second reading, so it is only for workbooks that people type."""
BLANKS = frozenset({"", "na", "n/a", "nan", "#n/a", "null", "none", "-", "—", "–"})
DECIMAL_COMMA = re.compile(r"[-+−]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|[\d.]+\.\d{3},\d+)")
DECIMAL_POINT = re.compile(r"[-+−]?(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|[\d,]+,\d{3}\.\d+)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
UNGROUP = str.maketrans({"−": "-", " ": "", "\xa0": "", "\u202f": "", "'": "", "\u2019": ""})
SWAP_MARKS = str.maketrans(",.", ".,")

Row = list[str]
IsHeader = Callable[[list[str]], bool]


def column_key(heading: str) -> str:
    """Reduce a heading to what people agree on: `X (cm)` and `x-cm` both give `x_cm`."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    lines: list[int]

    def __contains__(self, column: str) -> bool:
        return column in self.header

    def error(self, row: int, problem: str) -> GrowboxError:
        return GrowboxError(f"{self.path}, line {self.lines[row]}: {problem}")

    def texts(self, column: str) -> list[str]:
        if self.header.count(column) > 1:
            raise GrowboxError(f"{self.path} has two columns named {column}; remove one")
        index = self.header.index(column)
        return [row[index].strip() if index < len(row) else "" for row in self.rows]

    def numbers(self, column: str, *, required: bool = False) -> Floats:
        """Return a column's values, with NaN for blank cells unless they are `required`."""
        cells = self.texts(column)
        values = np.array([self._number(cell, row, column) for row, cell in enumerate(cells)])
        if required and np.isnan(values).any():
            raise self.error(int(np.isnan(values).argmax()), f"{column} is empty; fill it in")
        return values

    def _number(self, cell: str, row: int, column: str) -> float:
        if cell.casefold() in BLANKS:
            return math.nan
        text = cell.translate(UNGROUP)
        if self._decimal_mark == ",":
            text = text.translate(SWAP_MARKS)
        if "," in text and GROUPED.fullmatch(text):
            if self._decimal_mark is None:
                problem = f"{column} {cell!r} may be a decimal or thousands; write it with a point"
                raise self.error(row, problem)
            text = text.replace(",", "")
        elif "," in text and self._decimal_mark != ".":
            text = text.replace(",", ".")
        try:
            value = float(text)
        except ValueError:
            value = math.inf
        if not math.isfinite(value):
            raise self.error(row, f"{column} is {cell[:40]!r}; it must be a number")
        return value

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the first telling cell uses; `1,234` alone tells nothing."""
        for cell in itertools.chain.from_iterable(self.rows):
            if DECIMAL_POINT.fullmatch(cell.strip()):
                return "."
            if DECIMAL_COMMA.fullmatch(cell.strip()):
                return ","
        return None


UnderHeader = Callable[[Iterable[Row]], Table | None]


def read_table(
    path: Path,
    is_header: IsHeader,
    expected: str,
    *,
    limit_mb: int = LIMIT_MB,
    most_rows: int = MOST_ROWS,
    content: bytes | None = None,
) -> Table:
    """Read the table under the first row that `is_header` accepts, given its column keys.

    `expected` ends the message for a file without such a row, as in "columns x_cm,y_cm".
    `content` stands in for the file's own.
    """
    content = content or read_limited(path, limit_mb)
    under_header = partial(_under_header, path, is_header, most_rows)
    if content.startswith(b"PK\x03\x04"):
        table = _from_workbook(path, content, under_header, limit_mb)
    else:
        table = _from_text(path, content, under_header)
    if table is None:
        raise GrowboxError(f"{path} is not the right kind of table; it needs {expected}")
    if not table.rows:
        raise GrowboxError(f"{path} has a header but no rows; add some")
    return table


def has_columns(*columns: str) -> IsHeader:
    return set(columns).issubset


def decode(content: bytes) -> str:
    """Return a file's text, as saved on any system."""
    from bs4 import UnicodeDammit  # The nodes write tables but read none, and memory is scarce.

    return (
        UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    )


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return CSV lines in which None and NaN are blank and no text acts as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(round(float(value), 6) + 0.0)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return value


def _from_text(path: Path, content: bytes, under_header: UnderHeader) -> Table | None:
    if max(map(content.count, (b"\n", b"\r"))) > MOST_ROWS + HEADER_WITHIN_LINES:
        raise _too_long(path, f"{MOST_ROWS:,} lines")
    if max(map(content.count, (b",", b";", b"\t"))) > MOST_CELLS:
        raise _too_long(path, f"{MOST_CELLS:,} cells")
    text = decode(content)
    for separator in ",;\t| ":
        lines = io.StringIO(text, newline=None)
        try:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            table = under_header(reader)
        except csv.Error:
            continue
        if table is None:
            continue
        width = len(table.header)
        if table.rows and len(table.rows[-1]) < width and not text.endswith(("\n", "\r")):
            raise table.error(-1, "the file ends in the middle of this row; copy it again")
        for index, row in enumerate(table.rows):
            if any(cell.strip() for cell in row[width:]):
                raise table.error(index, "more cells than headings; is a comma in a number?")
        return table
    return None


def _from_workbook(
    path: Path, content: bytes, under_header: UnderHeader, limit_mb: int
) -> Table | None:
    import openpyxl  # Slow to import, and seldom needed.

    try:
        unpacked = sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > limit_mb << 20:
            raise GrowboxError(f"{path} unpacks to more than {limit_mb} MB; save it as CSV")
        load = partial(openpyxl.load_workbook, read_only=True)
        workbook = load(io.BytesIO(content), data_only=True)
        formulas = load(io.BytesIO(content)) if unpacked < FORMULAS_WITHIN_MB << 20 else None
    except (zipfile.BadZipFile, KeyError, OSError):
        return None
    for sheet in workbook.worksheets:
        typed = formulas[sheet.title].values if formulas else itertools.repeat(())
        rows = (
            [] if _sums_a_column(as_typed) else ["" if cell is None else str(cell) for cell in row]
            for row, as_typed in zip(sheet.values, typed, strict=False)
        )
        if table := under_header(rows):
            return table
    return None


def _under_header(
    path: Path, is_header: IsHeader, most_rows: int, rows: Iterable[Row]
) -> Table | None:
    numbered = enumerate(rows, start=1)
    for _, heading in itertools.islice(numbered, HEADER_WITHIN_LINES):
        header = [column_key(cell) for cell in heading]
        if is_header(header):
            data = ((line, row) for line, row in numbered if row != heading and _has_data(row))
            most_rows = min(most_rows, MOST_CELLS // len(header))
            body = list(itertools.islice(data, most_rows + HEADER_WITHIN_LINES))
            while body and any(map(SUMMARY.fullmatch, body[-1][1])):
                body.pop()
            if len(body) > most_rows:
                raise _too_long(path, f"{most_rows:,} rows")
            return Table(path, header, [row for _, row in body], [line for line, _ in body])
    return None


def _sums_a_column(cells: Iterable[object]) -> bool:
    return any(isinstance(cell, str) and COLUMN_SUMMARY.fullmatch(cell) for cell in cells)


def _too_long(path: Path, limit: str) -> GrowboxError:
    return GrowboxError(f"{path} is longer than the limit of {limit}; check the path, or split it")


def _has_data(row: Row) -> bool:
    filled = [text for cell in row if (text := cell.strip(" \t\xa0\x1a"))]
    # A row may also begin with `#DIV/0!` or `#3`, and that is no comment.
    return bool(filled) and not filled[0].startswith("# " if filled[1:] else "#")
