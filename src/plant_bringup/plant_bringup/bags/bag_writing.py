"""A rosbag2 bag in MCAP files that is whole after every flush, so that `kill -9` spoils nothing."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mcap.data_stream import RecordBuilder
from mcap.reader import make_reader
from mcap.records import DataEnd, Footer
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from plant_bringup.bags.bag_reading import MCAP_MAGIC, Recorded, read_file
from plant_core.errors import GrowboxError
from plant_core.io.files import whole_file, write_whole

SPLIT_BYTES = 128 << 20
"""Bounds both the index that is held in memory and the copying after a crash."""
NO_LIMIT = {"sec": 0, "nsec": 0}


@dataclass
class Contents:
    """What one file holds, for metadata.yaml."""

    name: str
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    first_ns: int = 0
    last_ns: int = 0


class BagWriter:
    """Goes on with the bag that is in `path`, if there is one."""

    _writer: Any

    def __init__(self, path: Path, latched: set[str], sync: bool) -> None:
        self._path, self._latched, self._sync = path, latched, sync
        path.mkdir(exist_ok=True)
        count = max(1, len(list(path.glob("bag_*.mcap"))))
        self._files = [_contents(path / f"bag_{number}.mcap") for number in range(count - 1)]
        self.latest: dict[str, bytes] = {}
        """Each topic's last message."""
        self._open()

    def add(self, message: Recorded) -> None:
        if message.topic not in self._channels:
            definition = _definition(message.type)[0].encode()
            schema = self._writer.register_schema(message.type, "ros2msg", definition)
            qos = {"offered_qos_profiles": json.dumps([self._qos(message.topic)])}
            channel = self._writer.register_channel(message.topic, "cdr", schema, qos)
            self._channels[message.topic] = channel
        channel = self._channels[message.topic]
        self._writer.add_message(channel, message.time_ns, message.data, message.time_ns)
        self.latest[message.topic] = message.data
        contents = self._files[-1]
        contents.counts[message.topic, message.type] += 1
        contents.first_ns = min(contents.first_ns or message.time_ns, message.time_ns)
        contents.last_ns = max(contents.last_ns, message.time_ns)

    def flush(self) -> None:
        self._writer.flush()
        if self._stream.tell() > SPLIT_BYTES:
            self.close()
            self._open()
        else:
            self._seal()
            self._write_metadata()

    def close(self) -> None:
        """Add the index, which lets players seek."""
        with self._stream:
            self._writer.finish()
            self._stream.truncate()
            os.fsync(self._stream.fileno())
        self._write_metadata()

    def _open(self) -> None:
        """Begin the next file. If it exists, its messages are copied, which mends any cut."""
        file = self._path / f"bag_{len(self._files)}.mcap"
        self._files.append(Contents(file.name))
        self._channels: dict[str, int] = {}
        with whole_file(file, sync=self._sync) as partial:
            self._stream = partial.open("wb")
            self._writer = Writer(self._stream, compression=CompressionType.NONE)
            self._writer.start(profile="ros2")
            with suppress(GrowboxError):
                for message in read_file(file) if file.exists() else ():
                    self.add(message)
            self._writer.flush()
            self._seal()
        self._write_metadata()

    def _seal(self) -> None:
        """End the file as the format asks, and step back so that the next chunk overwrites that."""
        records: Any = RecordBuilder()
        DataEnd(data_section_crc=0).write(records)
        Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
        self._stream.seek(-self._stream.write(records.end() + MCAP_MAGIC), os.SEEK_CUR)
        self._stream.flush()
        if self._sync:
            os.fsync(self._stream.fileno())

    def _qos(self, topic: str) -> dict[str, object]:
        return {
            "history": "keep_last",
            "depth": 10,
            "reliability": "reliable",
            "durability": "transient_local" if topic in self._latched else "volatile",
            "deadline": NO_LIMIT,
            "lifespan": NO_LIMIT,
            "liveliness": "automatic",
            "liveliness_lease_duration": NO_LIMIT,
            "avoid_ros_namespace_conventions": False,
        }

    def _write_metadata(self) -> None:
        counts = sum((file.counts for file in self._files), Counter())
        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": [self._qos(topic)],
                    "type_description_hash": _definition(kind)[1],
                },
                "message_count": count,
            }
            for (topic, kind), count in counts.items()
        ]
        information = {
            "version": 9,
            "storage_identifier": "mcap",
            **_extent(self._files),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file.name for file in self._files],
            "files": [{"path": file.name, **_extent([file])} for file in self._files],
            "custom_data": {},
            "ros_distro": "jazzy",
        }
        # JSON is YAML, and many times quicker to write.
        text = json.dumps({"rosbag2_bagfile_information": information})
        write_whole(self._path / "metadata.yaml", text, sync=self._sync)


@cache
def _definition(kind: str) -> tuple[str, str]:
    store = get_typestore(Stores.ROS2_JAZZY)
    return store.generate_msgdef(kind, ros_version=2)[0], store.hash_rihs01(kind)


def _extent(files: list[Contents]) -> dict[str, Any]:
    first_ns = min((file.first_ns for file in files if file.counts), default=0)
    return {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": max(file.last_ns for file in files) - first_ns},
        "message_count": sum(file.counts.total() for file in files),
    }


def _contents(file: Path) -> Contents:
    """Read a closed file's index."""
    with file.open("rb") as stream:
        summary = make_reader(stream).get_summary()
    contents = Contents(file.name)
    if summary is not None and (statistics := summary.statistics) is not None:
        contents.first_ns = statistics.message_start_time
        contents.last_ns = statistics.message_end_time
        for number, count in statistics.channel_message_counts.items():
            channel = summary.channels[number]
            contents.counts[channel.topic, summary.schemas[channel.schema_id].name] = count
    return contents
