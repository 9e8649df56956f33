"""A run's step, and its row in steps.csv."""

import csv
import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from plant_core.geometry import Floats, Point, Shares, View, as_point, line_length
from plant_core.io.tables import csv_text
from plant_core.observation import JUMPED
from plant_core.rig import Rig
from plant_core.tracks import STEM_COLUMNS, TIP_COLUMNS, TrackRow, stem_columns

STEM_ROUNDING_CM = 0.02


@dataclass(frozen=True)
class Step:
    """A frame, the light that led to it, and what was decided on seeing it."""

    seen: TrackRow
    stamp_ns: int
    lit: Shares | None
    target_id: int | None
    target_cm: Point | None
    command: Shares


def refused_tip_cm(seen: TrackRow, rig: Rig) -> Point | None:
    """The log keeps a tip that jumped in pixels alone, so that nothing takes it for the plant's."""
    if seen.status != JUMPED or seen.tip_px is None:
        return None
    base_px = rig.camera.anchor_px if seen.stem_px is None else as_point(seen.stem_px[0])
    return as_point(View(base_px, rig.camera.px_per_cm).to_cm(seen.tip_px))


class StepRows:
    """The rows of one rig's runs."""

    def __init__(self, rig: Rig) -> None:
        self._lamps = rig.lamp_names
        shares = [f"{kind}_{lamp}" for kind in ("command", "lit") for lamp in self._lamps]
        target = ["target_id", "target_x_cm", "target_y_cm"]
        self._columns = [*TIP_COLUMNS, *target, *shares, "stamp_ns", *STEM_COLUMNS]

    @property
    def header(self) -> str:
        return csv_text([self._columns])

    def text(self, step: Step) -> str:
        lit = [None if step.lit is None else step.lit.get(lamp, 0.0) for lamp in self._lamps]
        target = [step.target_id, *(step.target_cm or (None, None))]
        command = [step.command.get(lamp, 0.0) for lamp in self._lamps]
        frame, time_min, lamp, x_px, y_px, x_cm, y_cm, status = step.seen.tip_cells()
        # The tip and the command keep every digit, so that a resumed controller is the same one.
        cells = [frame, time_min, lamp, x_px, y_px, _exact(x_cm), _exact(y_cm), status, *target]
        cells += [*map(_exact, command + lit), step.stamp_ns, *step.seen.stem_cells()]
        return csv_text([cells])

    def is_header(self, line: bytes) -> bool:
        try:
            return _cells(line) == self._columns
        except ValueError:
            return False

    def step(self, line: bytes) -> Step:
        """Read a row, or raise ValueError."""
        return _step(self._row(line), self._lamps)

    def is_whole(self, line: bytes) -> bool:
        """Tell a row that only lacks its line end from one that is cut off."""
        try:
            stem, length = self.step(line).seen.stem_cm, self._row(line)["stem_length_cm"]
        except ValueError:
            return self.is_header(line)
        # A cut in the very last cell leaves a number, but one that changes the stem's length.
        return stem is None or math.isclose(
            line_length(stem), float(length), abs_tol=STEM_ROUNDING_CM
        )

    def _row(self, line: bytes) -> dict[str, str]:
        return dict(zip(self._columns, _cells(line), strict=True))


def _cells(line: bytes) -> list[str]:
    try:
        return next(csv.reader([line.decode("utf-8-sig")]))
    except csv.Error as error:
        raise ValueError(error) from error


def _step(row: dict[str, str], lamps: tuple[str, ...]) -> Step:
    def point(x: str, y: str) -> Point | None:
        return (float(row[x]), float(row[y])) if row[x] else None

    def stem(unit: str) -> Floats | None:
        cells = [row[column] for column in stem_columns(unit)]
        return np.array(cells, float).reshape(-1, 2) if cells[0] else None

    def shares(kind: str) -> Shares:
        return {lamp: share for lamp in lamps if (share := float(row[f"{kind}_{lamp}"]))}

    seen = TrackRow(
        frame=int(row["frame"]),
        time_min=float(row["time_min"]),
        lamp=row["lamp"],
        status=row["status"],
        tip_px=point("x_px", "y_px"),
        tip_cm=point("x_cm", "y_cm"),
        stem_px=stem("px"),
        stem_cm=stem("cm"),
    )
    return Step(
        seen=seen,
        stamp_ns=int(row["stamp_ns"]),
        lit=shares("lit") if row[f"lit_{lamps[0]}"] else None,
        target_id=int(row["target_id"]) if row["target_id"] else None,
        target_cm=point("target_x_cm", "target_y_cm"),
        command=shares("command"),
    )


def _exact(number: object) -> Decimal | None:
    return None if number is None else Decimal(str(number))
