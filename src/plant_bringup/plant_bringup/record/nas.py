"""A run's verified copy on a NAS. Any call here may block for as long as the NAS does."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from datetime import date
from functools import cached_property, partial
from itertools import chain, count
from pathlib import Path

from plant_core.io.files import whole_file, write_whole
from plant_core.runs import RunFolder

NAME_FILE = "nas_folder.txt"
PHOTO_NAME = re.compile(r"[0-9]{6}\.jpg")
CHUNK_BYTES = 1 << 20
REWRITTEN = ("settings.json", "clock.json", "health.json", "report.html", "metadata.yaml")
"""These hold a run's present state. Every other file only ever grows."""


class NasCopy:
    """A file gets its name on the NAS only after it has been read back and compared.

    So the NAS itself says what is done, and a restart or a swapped share needs no bookkeeping.
    """

    def __init__(self, folder: RunFolder, nas: Path) -> None:
        self._folder, self._nas = folder, nas
        self._versions: dict[Path, tuple[int, int]] = {}
        self._photos_there = 0
        self.disagreement = ""
        """Names a file of which the NAS has more than the run's folder, if there is one."""

    @cached_property
    def destination(self) -> Path:
        name_file = self._folder.path / NAME_FILE
        if not (name_file.exists() and name_file.read_text().strip()):
            # Two runs often share a name, and neither may overwrite the other.
            name = f"{self._folder.path.resolve().name}-{date.today()}-{uuid.uuid4().hex[:6]}"
            write_whole(name_file, name)
        return self._nas / Path(name_file.read_text().strip()).name

    def backlog(self) -> int:
        """Return how many photos wait, without touching the NAS."""
        return (_frames_in(self._folder.photos) & ~self._photos_there).bit_count()

    def copy(self, on_progress: Callable[[], None]) -> None:
        """Copy what is new or changed, or raise OSError."""
        # Never the NAS folder itself: if that is gone, the share is not mounted.
        self.destination.mkdir(exist_ok=True)
        self._photos_there = _frames_in(self._copy_of(self._folder.photos))
        here = _frames_in(self._folder.photos)
        waiting = here & ~self._photos_there
        for frame in range(here.bit_length()):
            # The newest may have been taken again, after a power cut tore its row.
            if waiting >> frame & 1 or frame == here.bit_length() - 1:
                self._copy_if_changed(self._folder.photo(frame), on_progress)
                self._versions.pop(self._folder.photo(frame - 1), None)
                self._photos_there |= 1 << frame
        # The bag grows by gigabytes, so it goes once, at the end.
        for folder in (self._folder.path, *[self._folder.bag] * self._folder.finished):
            for file in filter(Path.is_file, map(folder.joinpath, sorted(_names_in(folder)))):
                self._copy_if_changed(file, on_progress)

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

    def _copy_if_changed(self, file: Path, on_progress: Callable[[], None]) -> None:
        """A copy that holds anything that the file lacks stays, and the file goes beside it."""
        status, copy = file.stat(), self._copy_of(file)
        version = status.st_size, status.st_mtime_ns
        if self._versions.get(file) == version and copy.exists():
            return
        is_state = file.name in REWRITTEN
        if is_state and not status.st_size:
            return
        beside = (copy.with_stem(f"{copy.stem}.later{number}") for number in count(1))
        place = next(
            place
            for place in chain([copy], beside)
            if is_state or not place.exists() or _continues(file, place, on_progress)
        )
        if place != copy:
            self.disagreement = (
                f"the NAS has a {file.name} that holds what the run's lacks, "
                f"so it is kept and the run's is copied as {place.name}"
            )
        _copy_verified(file, place, on_progress)
        self._versions[file] = version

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


def _continues(file: Path, copy: Path, on_progress: Callable[[], None]) -> bool:
    """Whether a file begins with every line of its earlier copy, whatever their line ends."""
    reading = partial(Path.open, encoding="utf-8-sig", errors="surrogateescape")
    with reading(file) as lines, reading(copy) as copied_lines:
        for copied in copied_lines:
            on_progress()
            line = next(lines, "")
            # The copy's last line may have been torn, or still being written.
            if line.rstrip("\n") != copied.rstrip("\n") and (copied.endswith("\n") or not line):
                return False
    return True


def _copy_verified(source: Path, copy: Path, on_progress: Callable[[], None]) -> None:
    """Compare with the bytes that were sent, since a log may grow meanwhile."""
    sent = hashlib.sha256()
    with source.open("rb") as original, whole_file(copy) as written:
        with written.open("wb") as file:
            while chunk := original.read(CHUNK_BYTES):
                sent.update(chunk)
                file.write(chunk)
                on_progress()
        if _stored_digest(written) != sent.digest():
            raise OSError(errno.EIO, f"{copy.name} read back wrongly")


def _stored_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        # Otherwise this would read the machine's cache, not the disk.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").digest()
