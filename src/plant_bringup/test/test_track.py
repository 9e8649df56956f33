import csv
import json
import math
import statistics
import subprocess
import sys

import cv2
import numpy as np
import pytest


def track(folder, *arguments):
    command = [sys.executable, "-m", "plant_bringup", "track", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def tips_in(path):
    rows = rows_of(path)
    return {int(r["frame"]): (float(r["x_px"]), float(r["y_px"])) for r in rows if r["x_px"]}


@pytest.fixture
def photos(tmp_path):
    """Two shoots from one base, and a photo that was never written."""
    for frame in range(8):
        image = np.full((200, 240, 3), 30, np.uint8)
        for tip in ((80 - frame, 60), (160 + frame, 70)):
            cv2.line(image, (120, 180), tip, (90, 200, 150), 3, cv2.LINE_AA)
        cv2.imwrite(str(tmp_path / f"{frame}.jpg"), image)
    (tmp_path / "2.jpg").write_bytes(b"")
    return tmp_path


def test_every_frame_has_a_row_and_a_correction_retraces_from_its_frame(photos):
    start = (".", "--anchor", "120,180", "--tip", "80,60")
    done = track(photos, *start)
    assert "--px-per-cm" in done.stderr
    assert "--interval" in done.stderr
    before = rows_of(photos / "track.csv")
    assert [row["status"] for row in before] == ["ok", "ok", "unreadable", *["ok"] * 5]
    assert cv2.VideoCapture(str(photos / "track.overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 8
    assert cv2.imread(str(photos / "track.contact.jpg")).shape == (400, 960, 3)

    track(photos, *start, "--correct", "4:164,70")
    assert rows_of(photos / "track.csv")[:4] == before[:4]
    assert math.dist(tips_in(photos / "track.csv")[7], (167, 70)) < 2
    assert rows_of(photos / "track.csv.~1~") == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give --anchor"),
        ("--anchor 120", "X,Y"),
        ("--anchor 120,900", "outside the 240×200 frame"),
        ("--anchor 120,180 --interval 0", "above 0"),
        ("--anchor 120,180 --correct 8:1,1", "below 8"),
        ("--anchor 120,180 --background nowhere", "not a folder"),
        ("--anchor 120,180 --out 3.jpg", ".csv"),
    ],
)
def test_a_bad_option_is_one_line_and_writes_nothing(photos, options, cause):
    done = track(photos, ".", *options.split())
    assert done.returncode
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert len(list(photos.iterdir())) == 8


TUNED_ON = (
    *("bean_two_lamps", "circumnutation", "rosette_bending"),
    *("green_light", "sunflower_picam", "sunflower_left"),
)


@pytest.mark.parametrize("name", TUNED_ON)
def test_real_tips_are_within_a_tenth_of_the_shoot_and_none_is_invented(footage, tmp_path, name):
    case = json.loads((footage / "cases.json").read_text())[name]
    points = ["{},{}".format(*case[key]) for key in ("anchor", "first_tip")]
    track(tmp_path, footage / case["source"], "--anchor", points[0], "--tip", points[1])
    tips, labels = tips_in(tmp_path / "track.csv"), tips_in(footage / case["labels"])
    near = 0.1 * statistics.median(math.dist(tip, case["anchor"]) for tip in labels.values())
    right = [f in tips and math.dist(tips[f], tip) <= near for f, tip in labels.items()]
    first, last = case.get("no_plant", (0, -1))
    assert statistics.mean(right) >= 0.95
    assert not any(first <= frame <= last for frame in tips)


@pytest.mark.parametrize("method", ["apex", "paper"])
def test_the_real_bean_needs_no_first_tip(footage, tmp_path, method):
    bean = footage / "bean_two_lamps"
    options = ("--anchor", "362,336", "--lamps", bean / "lamps.csv", "--method", method)
    track(tmp_path, bean / "plantMotion1.avi", *options)
    tips, labels = tips_in(tmp_path / "track.csv"), tips_in(bean / "labels.csv")
    assert statistics.median(math.dist(tips[frame], tip) for frame, tip in labels.items()) <= 5
