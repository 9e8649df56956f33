from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from plant_camera.footage import open_footage
from plant_camera.photo_times import times_of
from plant_core.errors import GrowboxError
from plant_core.io.images import UnreadableError


def shade(level):
    return np.full((48, 64, 3), level, np.uint8)


def shades(footage):
    return [round(frame.picture.image().mean() / 10) * 10 for frame in footage]


def save(path, image, taken=None, offset=None, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    tags = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in tags.items() if value}
    Image.fromarray(image).save(path, exif=exif.tobytes())


def film(path):
    codec = "MJPG" if path.suffix == ".avi" else "mp4v"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, (64, 48))
    for level in range(20):
        video.write(shade(10 * level + 3))
    video.release()
    return path


@pytest.mark.parametrize("suffix", [".avi", ".mp4", ".mov"])
def test_a_video_reads_whole_and_is_refused_when_cut_off(tmp_path, capfd, suffix):
    path = film(tmp_path / f"bean é{suffix}")
    footage = open_footage(path, 5)
    assert shades(footage) == shades(footage) == list(range(0, 200, 10))
    assert [frame.time_min for frame in footage][:3] == [0, 5, 10]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(GrowboxError, match="cut off"):
        open_footage(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "does not exist"),
        ("a.mp4", b"", "empty"),
        ("a.avi", b"frame,lamp\n" * 99, "not a video"),
        ("a.txt", b"words\n" * 999, "not a video"),
        ("a.jpg", b"\xff\xd8", "one picture"),
    ],
    ids=range(5),
)
def test_other_files_are_refused_quietly(tmp_path, capfd, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(GrowboxError, match=cause):
        open_footage(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_photos_go_in_natural_order_without_strangers(tmp_path):
    for name, level in {"p10.JPG": 30, "p9.jpeg": 20, "p1.jpg": 10, "p11.png": 40}.items():
        save(tmp_path / name, shade(level))
    for name in ("plot.png", "track.contact.jpg", "._p1.jpg"):
        save(tmp_path / name, shade(250))
    (tmp_path / "Thumbs.db").write_bytes(b"x")
    footage = open_footage(tmp_path)
    assert shades(footage) == [10, 20, 30, 40]
    assert not footage.has_times


def test_exif_orders_photos_across_a_counter_wrap_and_a_clock_change(tmp_path):
    save(tmp_path / "9999.jpg", shade(10), "2021:10:31 02:55:00", "+02:00")
    save(tmp_path / "0001.jpg", shade(20), "2021:10:31 02:05:00", "+01:00")
    assert shades(open_footage(tmp_path)) == [10, 20]
    assert [frame.time_min for frame in open_footage(tmp_path)] == [0, 10]
    assert [frame.time_min for frame in open_footage(tmp_path, 3)] == [0, 3]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_rotation_is_honoured(tmp_path, suffix):
    image = shade(0)
    image[:16, :16] = 255
    save(tmp_path / f"1{suffix}", image, orientation=6)
    footage = open_footage(tmp_path)
    picture = next(iter(footage)).picture
    assert footage.size == picture.size == (48, 64)
    assert picture.image(2).shape == (32, 24, 3)
    assert picture.image(2)[2, -2].min() > 200


@pytest.mark.parametrize("name", ["1.png", "1.tif"])
@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_pictures_keep_their_range(tmp_path, name, bits, channels):
    ramp = np.tile(np.arange(256, dtype=np.uint16)[None, :, None], (8, 1, channels))
    cv2.imwrite(str(tmp_path / name), ramp << (bits - 8))
    image = next(iter(open_footage(tmp_path))).picture.image()
    assert np.abs(image.astype(int) - ramp).max() <= 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_cut_off_photo_keeps_its_place(tmp_path, capfd, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    for index in range(4):
        cv2.imwrite(str(tmp_path / f"2024-03-0{index + 1}_120000{suffix}"), noise)
    damaged = tmp_path / f"2024-03-02_120000{suffix}"
    damaged.write_bytes(damaged.read_bytes()[:1500])
    frames = list(open_footage(tmp_path))
    assert [frame.time_min for frame in frames] == [0, 1440, 2880, 4320]
    with pytest.raises(UnreadableError):
        frames[1].picture.image()
    assert capfd.readouterr().err == ""


@given(
    st.datetimes(datetime(2021, 3, 1), datetime(2023, 12, 31)),
    st.sampled_from(
        [
            "IMG_%Y%m%d_%H%M%S",
            "%Y-%m-%dT%H-%M-%S",
            "cam2 %d.%m.%Y %H.%M",
            "%m-%d-%Y_%H%M%S",
            "%m_%d__%H_%M_%S",
            "%y%m%d-%H%M%S",
        ]
    ),
)
def test_times_in_names_give_the_true_intervals(start, form):
    names = [(start + timedelta(minutes=50 * step)).strftime(form) for step in range(40)]
    times = times_of(names, [None] * 40)
    assert [(time - times[0]).total_seconds() for time in times] == list(range(0, 120_000, 3000))


def test_counters_and_a_stopped_clock_are_not_times():
    names = [f"DSC_{number:06}" for number in range(101010, 101020)]
    assert times_of(names, [datetime(2000, 1, 1)] * 10) is None


def test_a_photo_without_exif_goes_between_its_neighbours():
    times = [datetime(2024, 1, 1, hour) for hour in range(5)]
    assert times_of(list("abcde"), [times[0], None, *times[2:4], None]) == times
