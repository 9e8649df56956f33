"""Reading rosbag2 bags in the order they were written, even when they are cut off.

The storage files are read directly, since a killed `ros2 bag record` leaves no metadata.
"""

import io
import re
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from plant_core.errors import GrowboxError

MCAP_MAGIC = b"\x89MCAP0\r\n"
SQLITE_MAGIC = b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class CutError(GrowboxError):
    """The rest of a file cannot be read. What came before is good."""


class Recorded(NamedTuple):
    topic: str
    type: str
    time_ns: int
    data: bytes


def stamp_in(data: bytes) -> int:
    """Return the stamp of a serialised message that starts with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return int(seconds) * 10**9 + int(nanoseconds)


def storage_files(bag: Path) -> list[Path]:
    """List the files of a bag, given as its folder, a run folder or one storage file."""
    if not bag.exists():
        raise GrowboxError(f"{bag} does not exist; check the path")
    if not bag.is_dir():
        return [bag]
    folder = bag / "bag" if (bag / "bag").is_dir() else bag
    files = [f for f in folder.glob("[!.]*") if re.search(r"\.(mcap|db3)(\.zstd)?$", f.name)]
    if not files:
        raise GrowboxError(f"{bag} holds no .mcap or .db3 file; give a bag, as --record makes")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def read_bag(
    bag: Path, on_cut: Callable[[CutError], None] = lambda error: None
) -> Iterator[Recorded]:
    import zstandard

    for file in storage_files(bag):
        try:
            for message in read_file(file):
                if message.data.startswith(ZSTD_MAGIC):
                    unpacked = zstandard.ZstdDecompressor().decompressobj().decompress(message.data)
                    message = message._replace(data=unpacked)
                yield message
        except CutError as error:
            on_cut(error)
        except (sqlite3.Error, zstandard.ZstdError) as error:
            raise GrowboxError(
                f"{file} is damaged or is not a bag ({error}); copy it again"
            ) from error


def read_file(file: Path) -> Iterator[Recorded]:
    with file.open("rb") as stream:
        start = stream.read(len(SQLITE_MAGIC))
    if start.startswith(MCAP_MAGIC):
        yield from _read_mcap(file)
    elif start == SQLITE_MAGIC:
        yield from _read_sqlite(file)
    elif start.startswith(ZSTD_MAGIC):
        import zstandard

        with tempfile.TemporaryDirectory() as scratch, file.open("rb") as packed:
            with (Path(scratch) / file.stem).open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
            yield from read_file(Path(unpacked.name))
    elif start:
        raise GrowboxError(f"{file} is not a ROS 2 bag; give a bag's folder, .mcap or .db3 file")


class _WholeReads(io.BufferedReader):
    """The mcap library would hand on the first half of a cut message."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        return data if len(data) == size else b""


def _read_mcap(file: Path) -> Iterator[Recorded]:
    from mcap.exceptions import McapError
    from mcap.reader import NonSeekingReader
    from zstandard import ZstdError

    try:
        with _WholeReads(io.FileIO(file)) as stream:
            reader = NonSeekingReader(stream, validate_crcs=True)
            for schema, channel, message in reader.iter_messages(log_time_order=False):
                kind = schema.name if schema else ""
                yield Recorded(channel.topic, kind, message.log_time, message.data)
    except (McapError, struct.error, ValueError, RuntimeError, ZstdError) as error:
        raise CutError(f"{file} is cut off or damaged") from error


def _read_sqlite(file: Path) -> Iterator[Recorded]:
    query = """SELECT name, type, timestamp, data FROM messages JOIN topics
        ON topics.id = topic_id ORDER BY timestamp, messages.id"""
    # A killed recorder's last messages are in the write-ahead log, which `immutable` skips.
    mode = "mode=ro" if file.with_name(f"{file.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", uri=True)) as database:
        yield from map(Recorded._make, database.execute(query))
