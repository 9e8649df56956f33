"""The model file: an .npz of plain arrays, with the paper's tables and the prior."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plant_core.errors import GrowboxError
from plant_core.geometry import as_point
from plant_core.io.files import read_limited, whole_file
from plant_model.paper.tip_tables import TipTables

FORMAT = "growbox-model"
VERSION = 2
LIMIT_MB = 500

Arrays = dict[str, NDArray[Any]]


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with whole_file(path, keep_earlier=True) as partial, partial.open("wb") as file:
        np.savez(file, format=FORMAT, version=VERSION, **arrays)


def read_arrays(path: Path) -> Arrays:
    content = read_limited(path, LIMIT_MB)
    not_a_model = GrowboxError(f"{path} is not a model; give the .npz file from growbox fit")
    if not content.startswith(b"PK"):
        raise not_a_model
    with as_damage(path), np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if "format" not in archive or str(archive["format"]) != FORMAT:
            raise not_a_model
        if sum(member.file_size for member in archive.zip.infolist()) > LIMIT_MB << 20:
            raise GrowboxError(f"{path} unpacks to over the limit of {LIMIT_MB} MB; fit it again")
        if not 1 <= (version := int(archive["version"])) <= VERSION:
            problem = f"{path} is a version {version} model, and this growbox reads 1 to {VERSION}"
            raise GrowboxError(f"{problem}; update growbox or fit it again")
        return dict(archive)


def read_tables(path: Path) -> TipTables:
    if "rates" not in (arrays := read_arrays(path)):
        raise GrowboxError(f"{path} lacks the paper's tables; make them with fit --method paper")
    with as_damage(path):
        return tables_from(arrays)


def tables_from(arrays: Arrays) -> TipTables:
    corner_x, corner_y = as_point(arrays["corner_cm"])
    left, right = arrays["sides"].tolist()
    left_moves, right_moves = arrays["moves"].tolist()
    tables = TipTables(
        rates=np.ascontiguousarray(arrays["rates"], np.float32),
        covered=np.ascontiguousarray(arrays["covered"], bool),
        span_cm=np.ascontiguousarray(arrays["span_cm"], float),
        corner_cm=(corner_x, corner_y),
        start_cm=as_point(arrays["start_cm"]),
        ceiling_cm=float(arrays["ceiling_cm"]),
        growth_cm_min=float(arrays["growth_cm_min"]),
        step_min=float(arrays["step_min"]),
        sides=(str(left), str(right)),
        tracks=int(arrays["tracks"]),
        moves=(int(left_moves), int(right_moves)),
        mirrored=bool(arrays["mirrored"]),
    )
    # Compiled code indexes these arrays without checking.
    _, rows, columns = tables.covered.shape
    shapes = tables.rates.shape, tables.covered.shape, tables.span_cm.shape
    if shapes != ((2, rows, columns, 4), (2, rows, columns), (rows, 2)) or not rows * columns:
        raise ValueError("the tables' shapes differ")
    numbers = (*tables.corner_cm, *tables.start_cm, tables.ceiling_cm, tables.growth_cm_min)
    if not all(np.isfinite(part).all() for part in (tables.rates, tables.span_cm, numbers)):
        raise ValueError("the tables are not finite")
    return tables


@contextmanager
def as_damage(path: Path) -> Iterator[None]:
    """Turn whatever a broken model file raises into one line."""
    unpacking = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, MemoryError)
    try:
        yield
    except (*unpacking, ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        problem = f"{path} is cut off or damaged; copy it again, or make it anew with growbox fit"
        raise GrowboxError(problem) from error
