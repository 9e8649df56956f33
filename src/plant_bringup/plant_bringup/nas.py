"""A run's verified copy on a NAS. Any call here may block for as long as the NAS does."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path

from plant_core.files import whole_file, write_whole
from plant_core.runs import RunFolder

NAME_FILE = "nas_folder.txt"
PHOTO_NAME = re.compile(r"[0-9]{6}\.jpg")
CHUNK_BYTES = 1 << 20


class NasCopy:
    """A file gets its name on the NAS only after it has been read back and compared.

    So the NAS itself says what is done, and a restart or a swapped share needs no bookkeeping.
    """

    def __init__(self, folder: RunFolder, nas: Path) -> None:
        self._folder = folder
        self._versions: dict[Path, tuple[int, int]] = {}
        self._photos_there = 0
        name_file = folder.path / NAME_FILE
        if not name_file.exists():
            # Two runs often share a name, and neither may overwrite the other.
            name = f"{folder.path.resolve().name}-{date.today()}-{uuid.uuid4().hex[:6]}"
            write_whole(name_file, name)
        self.destination = nas / Path(name_file.read_text().strip()).name

    def backlog(self) -> int:
        """Return how many photos wait, without touching the NAS."""
        return (_frames_in(self._folder.photos) & ~self._photos_there).bit_count()

    def copy(self, on_progress: Callable[[], None]) -> None:
        """Copy what is new or changed, or raise OSError."""
        # Never the NAS folder itself: if that is gone, the share is not mounted.
        self.destination.mkdir(exist_ok=True)
        photos = self._folder.photos
        self._photos_there = _frames_in(self._copy_of(photos))
        waiting = _frames_in(photos) & ~self._photos_there
        for frame in range(waiting.bit_length()):
            if waiting >> frame & 1:
                photo = self._folder.photo(frame)
                _copy_verified(photo, self._copy_of(photo), on_progress)
                self._photos_there |= 1 << frame
        # The bag grows by gigabytes, so it goes once, at the end.
        for folder in (self._folder.path, *[self._folder.bag] * self._folder.finished):
            for file in filter(Path.is_file, map(folder.joinpath, sorted(_names_in(folder)))):
                status, copy = file.stat(), self._copy_of(file)
                version = status.st_size, status.st_mtime_ns
                if self._versions.get(file) != version or not copy.exists():
                    _copy_verified(file, copy, on_progress)
                    self._versions[file] = version

    def free_photos(self, until: Callable[[], bool]) -> None:
        """Delete the oldest photos that another disk holds, comparing each once more."""
        if until() or self.destination.stat().st_dev == self._folder.path.stat().st_dev:
            return
        # The newest stays, for the live page.
        for name in sorted(_names_in(self._folder.photos))[:-1]:
            photo = self._folder.photos / name
            copy = self._copy_of(photo)
            if copy.exists() and _stored_digest(copy) == _stored_digest(photo):
                photo.unlink()
                if until():
                    return

    def _copy_of(self, path: Path) -> Path:
        return self.destination / path.relative_to(self._folder.path)


def _names_in(folder: Path) -> Iterator[str]:
    """Leave out hidden files, which are still being written."""
    if folder.is_dir():
        with os.scandir(folder) as entries:
            yield from (entry.name for entry in entries if not entry.name.startswith("."))


def _frames_in(folder: Path) -> int:
    """Return one bit for each photo's frame, as sets of names would grow through a long run."""
    return sum(1 << int(name[:6]) for name in _names_in(folder) if PHOTO_NAME.fullmatch(name))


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
