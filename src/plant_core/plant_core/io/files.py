"""Writing files so that a crash leaves no half of one, and nothing earlier is lost."""

import filecmp
import itertools
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plant_core.errors import GrowboxError

log = logging.getLogger("growbox")


@contextmanager
def whole_file(path: Path, *, keep_earlier: bool = False, sync: bool = True) -> Iterator[Path]:
    """Yield a hidden path to write, which becomes `path` only if the block ends well.

    With `keep_earlier`, a different file that is already there is renamed first.
    `sync` makes the result last through a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because OpenCV and NumPy choose their format by it.
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        if sync:
            _sync(partial, os.O_RDWR)
        if keep_earlier and path.is_file() and not filecmp.cmp(path, partial, shallow=False):
            set_aside(path)
        partial.replace(path)
        if sync and os.name == "posix":
            _sync(path.parent, os.O_RDONLY)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(
    path: Path, content: str | bytes, *, keep_earlier: bool = False, sync: bool = True
) -> None:
    with whole_file(path, keep_earlier=keep_earlier, sync=sync) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def read_limited(path: Path, limit_mb: int) -> bytes:
    """Return a user's file, refusing one that is missing, empty or far too large."""
    if path.is_dir():
        raise GrowboxError(f"{path} is a folder; give a file")
    if not path.exists():
        raise GrowboxError(f"{path} does not exist; check the path")
    with path.open("rb") as file:
        too_large = os.fstat(file.fileno()).st_size > limit_mb << 20
        content = b"" if too_large else file.read(limit_mb << 20)
    if too_large:
        raise GrowboxError(f"{path} is larger than the limit of {limit_mb} MB; check the path")
    if not content or content.isspace():
        raise GrowboxError(f"{path} is empty; save or copy it again")
    return content


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse, before long work starts, an output file that cannot or must not be written."""
    if out.is_dir():
        raise GrowboxError(f"{out} is a folder; give --out a file name")
    if out.exists() and any(p is not None and p.exists() and out.samefile(p) for p in inputs):
        raise GrowboxError(f"{out} is also an input; give --out another name")
    if out.exists() and not out.is_file():
        raise GrowboxError(f"{out} is not an ordinary file; give --out a file name")
    parent = next(folder for folder in out.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise GrowboxError(f"{out} cannot be written in {parent}; give --out another place")


def set_aside(path: Path) -> None:
    names = (path.with_name(f"{path.name}.~{n}~") for n in itertools.count(1))
    spare = next(name for name in names if not name.exists())
    path.rename(spare)
    log.warning("The earlier %s is kept as %s", path.name, spare.name)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
