"""Logs that only grow, a line at a time, and that a crash or an editor may have been at."""

import contextlib
import errno
import io
import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

LINE_ENDS = b"\r\n"
# One character for each byte, so that lengths are places in the file.
BYTES_AS_TEXT = "latin-1"


@dataclass(frozen=True)
class LineLog:
    """Lines may end as on any system. A last line without an end counts if `is_whole` says so."""

    path: Path
    is_whole: Callable[[bytes], bool]

    def lines(self, offset: int = 0) -> Iterator[tuple[bytes, int]]:
        """Yield each line and the place after it, but not one that is torn or being written."""
        for line, end in self._pieces(offset):
            content = line.rstrip(LINE_ENDS)
            if content and (content != line or self.is_whole(content)):
                yield content, end

    def whole(self) -> bytes:
        return b"".join(line + b"\n" for line, _ in self.lines())

    def append(self, text: str, *, sync: bool, create: bool = False) -> None:
        """Write all of a line or, raising OSError, none of it."""
        descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT * create, 0o666)
        try:
            size = os.fstat(descriptor).st_size
            is_open_ended = size and os.pread(descriptor, 1, size - 1) not in LINE_ENDS
            content = b"\n" * bool(is_open_ended and not self.cut_torn_end()) + text.encode()
            if (written := os.write(descriptor, content)) < len(content):
                os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_CUR) - written)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path))
            if sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def torn_end(self) -> bytes:
        """Return the part of a last line that a crash left, if any."""
        last = next((line for line, _ in deque(self._pieces(0), 1)), b"\n")
        return b"" if last[-1] in LINE_ENDS or self.is_whole(last) else last

    def cut_torn_end(self) -> bytes:
        if torn := self.torn_end():
            os.truncate(self.path, self.path.stat().st_size - len(torn))
        return torn

    def _pieces(self, offset: int) -> Iterator[tuple[bytes, int]]:
        with (
            contextlib.suppress(FileNotFoundError),
            self.path.open("rb") as file,
        ):
            file.seek(offset)
            for line in io.TextIOWrapper(file, BYTES_AS_TEXT, newline=""):
                offset += len(line)
                yield line.encode(BYTES_AS_TEXT), offset
