"""A run's verified copy on a NAS. Any call here may block for as long as the NAS does."""

import errno
import hashlib
import os
import uuid
from collections.abc import Callable
from datetime import date
from pathlib import Path

from plant_core.files import whole_file, write_whole
from plant_core.runs import RunFolder

NAME_FILE = "nas_folder.txt"
CHUNK_BYTES = 1 << 20


class NasCopy:
    """A file gets its name on the NAS only after it has been read back and compared.

    So the NAS itself says what is done, and a restart or a swapped share needs no bookkeeping.
    """

    def __init__(self, folder: RunFolder, nas: Path) -> None:
        self._folder = folder
        self._versions: dict[Path, tuple[int, int]] = {}
        self._photos_there: set[str] = set()
        name_file = folder.path / NAME_FILE
        if not name_file.exists():
            # Two runs often share a name, and neither may overwrite the other.
            name = f"{folder.path.resolve().name}-{date.today()}-{uuid.uuid4().hex[:6]}"
            write_whole(name_file, name)
        self.destination = nas / Path(name_file.read_text().strip()).name

    def backlog(self) -> int:
        """Return how many photos wait, without touching the NAS."""
        return len({path.name for path in _files_in(self._folder.photos)} - self._photos_there)

    def copy(self, on_progress: Callable[[], None]) -> None:
        """Copy what is new or changed, or raise OSError."""
        # Never the NAS folder itself: if that is gone, the share is not mounted.
        self.destination.mkdir(exist_ok=True)
        there = {path.relative_to(self.destination) for path in _files_in(self.destination)}
        photos = self._folder.photos.name
        self._photos_there = {name.name for name in there if name.parent.name == photos}
        for source in _files_in(self._folder.path):
            name = source.relative_to(self._folder.path)
            is_photo = source.parent == self._folder.photos
            # The bag grows by gigabytes, so it goes once, at the end.
            if self._folder.bag in source.parents and not self._folder.finished:
                continue
            if (is_photo and name in there) or (version := _version(source)) is None:
                continue
            if name not in there or self._versions.get(name) != version:
                _copy_verified(source, self.destination / name, on_progress)
                if is_photo:
                    self._photos_there.add(source.name)
                else:
                    self._versions[name] = version

    def free_photos(self, until: Callable[[], bool]) -> None:
        """Delete the oldest photos that another disk holds, comparing each once more."""
        if self.destination.stat().st_dev == self._folder.path.stat().st_dev:
            return
        for photo in _files_in(self._folder.photos)[:-1]:
            copy = self.destination / photo.relative_to(self._folder.path)
            if until():
                return
            if copy.exists() and _stored_digest(copy) == _stored_digest(photo):
                photo.unlink()


def _files_in(folder: Path) -> list[Path]:
    """Leave out hidden files, which are still being written."""
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return sorted(path for path in found if not path.name.startswith("."))


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


def _copy_verified(source: Path, copy: Path, on_progress: Callable[[], None]) -> None:
    """Compare with the bytes that were sent, since a log may grow meanwhile."""
    sent = hashlib.sha256()
    with source.open("rb") as original, whole_file(copy) as partial:
        with partial.open("wb") as file:
            while chunk := original.read(CHUNK_BYTES):
                sent.update(chunk)
                file.write(chunk)
                on_progress()
        if _stored_digest(partial) != sent.digest():
            raise OSError(errno.EIO, f"{copy.name} read back wrongly")


def _stored_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        # Otherwise this would read the machine's cache, not the disk.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").digest()
