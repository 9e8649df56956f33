"""Writing bags, and replaying ours and other recorders'."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer as McapWriter
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image

from plant_bringup.bags import bag_writing
from plant_bringup.bags.bag_reading import Recorded, read_bag
from plant_bringup.bags.bag_writing import BagWriter
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture

NOTES = [Recorded("/notes", "std_msgs/msg/String", n, bytes([n]) * 200) for n in range(1, 13)]


def write(path, notes):
    writer = BagWriter(path, latched=set(), sync=False)
    for note in notes:
        writer.add(note)
        writer.flush()
    return writer


def by_rosbags(path):
    with Reader(path) as reader:
        found = list(reader.messages())
        assert reader.message_count == len(found)
        return [Recorded(link.topic, link.msgtype, ns, bytes(data)) for link, ns, data in found]


def decisions(lab_steps):
    return [(step.stamp_ns, step.seen.tip_cm, step.command) for step in lab_steps]


def test_a_bag_is_whole_without_closing_and_goes_on_across_files(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writing, "SPLIT_BYTES", 1500)
    write(tmp_path, NOTES[:7])
    assert by_rosbags(tmp_path) == NOTES[:7]
    write(tmp_path, NOTES[7:]).close()
    assert len(list(tmp_path.glob("*.mcap"))) > 2
    assert by_rosbags(tmp_path) == list(read_bag(tmp_path)) == NOTES


@given(share=st.floats(0, 1), chunked=st.booleans())
def test_a_file_cut_anywhere_gives_whole_messages_and_is_mended(tmp_path_factory, share, chunked):
    bag = tmp_path_factory.mktemp("bag")
    writer = McapWriter(str(file := bag / "bag_0.mcap"), use_chunking=chunked, chunk_size=1)
    writer.start("ros2")
    channel = writer.register_channel(
        "/notes", "cdr", writer.register_schema(NOTES[0].type, "", b"")
    )
    for note in NOTES:
        writer.add_message(channel, note.time_ns, note.data, note.time_ns)
    writer.finish()
    file.write_bytes(file.read_bytes()[: round(share * file.stat().st_size)])
    kept = []
    with suppress(GrowboxError):
        kept = list(read_bag(bag))
    assert kept == NOTES[: len(kept)]
    assert len(kept) >= len(NOTES) * share - 2
    write(bag, NOTES[len(kept) :]).close()
    assert by_rosbags(bag) == NOTES


def test_a_replay_decides_as_the_run_did_and_another_controller_does_not(lab, recorded):
    (lab.path / "alone.mcap").write_bytes((recorded.bag / "bag_0.mcap").read_bytes())
    lab.do("replay alone.mcap --out same")
    assert lab.run("same").steps_file.read_bytes() == recorded.steps_file.read_bytes()
    lab.do("replay alone.mcap --controller alternate --topic plant/stem --out other")
    same, other = lab.steps("same"), lab.steps("other")
    assert [(s.seen.tip_cm, s.lit) for s in other] == [(s.seen.tip_cm, s.lit) for s in same]
    assert (same[0].command, other[0].command) == ({"right": 1.0}, {"left": 1.0})


@pytest.mark.parametrize(
    ("storage", "compression", "topic"),
    [
        (StoragePlugin.SQLITE3, CompressionMode.NONE, "/camera/image_raw/compressed"),
        (StoragePlugin.MCAP, CompressionMode.FILE, "/plant/tip"),
        (StoragePlugin.SQLITE3, CompressionMode.MESSAGE, "/plant/tip"),
    ],
)
def test_another_recorders_bag_of_one_topic_replays(lab, recorded, storage, compression, topic):
    played = [message for message in read_bag(recorded.bag) if message.topic == topic][:30]
    writer = Writer(lab.path / "bag", version=8, storage_plugin=storage)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        types = get_typestore(Stores.ROS2_JAZZY)
        link = writer.add_connection(f"/box1{topic}", played[0].type, typestore=types)
        for heard_ns, message in enumerate(played, start=10**18):
            writer.write(link, heard_ns, message.data)
    if "camera" in topic:
        assert "photos of 320x240" in lab.refusal("replay bag --out again")
    lab.do("replay bag --rig rig.yaml --out again")
    assert decisions(lab.steps("again")) == decisions(recorded.steps(recorded.settings().rig))[:30]


def test_a_drivers_raw_images_replay(lab, recorded):
    pytest.importorskip("cv_bridge")
    types = get_typestore(Stores.ROS2_JAZZY)
    with Writer(lab.path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        link = writer.add_connection("/usb_cam/image_raw", "sensor_msgs/msg/Image", typestore=types)
        for frame in range(5):
            image = Image(height=240, width=320, encoding="rgb8", step=960)
            image.data.frombytes(Picture(recorded.photo(frame)).image()[..., ::-1].tobytes())
            writer.write(link, (1 + frame) * 300 * 10**9, serialize_message(image))
    lab.do("replay bag --rig rig.yaml --out again")
    then = recorded.steps(recorded.settings().rig)[:5]
    for step, before in zip(lab.steps("again"), then, strict=True):
        assert step.seen.time_min == before.seen.time_min
        assert step.seen.tip_cm == pytest.approx(before.seen.tip_cm, abs=0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no photos or tips"),
        (b"x_cm,y_cm\n", "not a ROS 2 bag"),
        (b"\x89MCAP0\r\n\x01", "cut off"),
        (b"SQLite format 3\0" + bytes(200), "damaged"),
    ],
)
def test_a_bad_bag_is_one_line(lab, content, cause):
    (lab.path / "bad.mcap").write_bytes(content)
    line = lab.refusal("replay bad.mcap --out again")
    assert "bad.mcap" in line and cause in line
    assert not (lab.path / "again").exists()
