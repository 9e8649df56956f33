"""`growbox calibrate` and `growbox doctor`, as a newcomer runs them."""

import json
import signal
import subprocess
import sys

import cv2
import pytest
from box_run import write_rig
from fake_box import RIGHT_EXPOSURE_US

from plant_bringup.box.rig_file import EXAMPLE_RIG
from plant_core.rig import Rig, load_rig
from plant_detector.backgrounds import read_backgrounds


@pytest.fixture
def growbox(box, tmp_path):
    def call(*arguments):
        command = [sys.executable, "-m", "plant_bringup", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=box.env, capture_output=True, text=True)

    return call


def findings(growbox):
    result = growbox("doctor", "--json")
    found = {finding["check"]: finding for finding in json.loads(result.stdout)}
    failed = {check: f["message"] for check, f in found.items() if f["level"] == "fail"}
    assert result.returncode == bool(failed)
    return found, failed


def test_the_example_rig_shows_the_defaults():
    assert load_rig(EXAMPLE_RIG) == Rig()


def test_from_no_rig_file_to_a_box_that_passes(box, growbox, tmp_path):
    path = tmp_path / "rig.yaml"
    assert "Wrote rig.yaml" in growbox("calibrate").stdout
    edited = path.read_text().replace("2592", "480").replace("1944", "360")
    path.write_text(edited.replace("settle_s: 2 ", "settle_s: 0 "), "utf-8-sig", newline="\r\n")
    assert "--anchor X,Y" in growbox("calibrate").stdout
    assert load_rig(path).camera.exposure.time_us == pytest.approx(RIGHT_EXPOSURE_US, rel=0.4)
    assert (load_rig(path).camera.exposure.focus, box.shots[-1].metadata["AfMode"]) == (1.35, 0)

    bean, box.bean = box.bean, None
    ruler = ("--ruler", "300,330", "300,90", "20")
    assert "doctor" in growbox("calibrate", "--anchor", "240,330", *ruler, "--backgrounds").stdout
    rig = load_rig(path)
    assert rig.view == box.truth.view
    assert set(read_backgrounds(rig.detector.backgrounds, rig.lamp_names)) == {"left", "right"}
    assert "# minutes between photos" in path.read_text()
    blue, _, red = cv2.imread(str(tmp_path / "rig-check.jpg"))[330 - 120, 242]
    assert red > 150 > blue, "no yellow mark 10 cm above the stem base"

    box.bean = bean
    found, failed = findings(growbox)
    assert not failed
    assert float(found["plant"]["message"].split()[-2]) == pytest.approx(bean.tip_cm[1], abs=0.3)
    assert box.dark


@pytest.mark.parametrize(
    ("wiring", "expected"),
    [
        ({"chain": ["right", "left"]}, {"lamp left": "other side", "lamp right": "other side"}),
        ({"chain": ["left", None]}, {"lamp right": "no light"}),
        ({"relay_closes_high": False}, {"flash": "reverse flash.active_high"}),
        ({"has_camera": False}, {"camera": "check its ribbon"}),
    ],
    ids=["swapped", "dead strip", "inverted relay", "no camera"],
)
def test_doctor_says_what_is_miswired(box, growbox, tmp_path, wiring, expected):
    vars(box).update(wiring)
    write_rig(tmp_path / "rig.yaml", box)
    _, failed = findings(growbox)
    assert failed.keys() == expected.keys()
    assert all(advice in failed[check] for check, advice in expected.items())


def test_a_dropped_connection_leaves_the_box_dark_and_the_rig_file_alone(box, run):
    before = write_rig(run.home / "rig.yaml", box, flash={"settle_s": 50}).read_bytes()
    run.start_command(sys.executable, "-m", "plant_bringup", "calibrate", "--exposure")
    run.until(lambda: box.flash_on)
    run.runner.send_signal(signal.SIGHUP)
    assert run.runner.wait(60) == 130
    assert box.dark
    assert (run.home / "rig.yaml").read_bytes() == before
