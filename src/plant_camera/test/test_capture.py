from contextlib import closing

import cv2
import numpy as np
import psutil
import pytest

from plant_camera.capture import Capture, check_size
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Camera


@pytest.fixture
def capture(tmp_path):
    for index in range(4):
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.full((48, 64), 50 * index, np.uint8))
    with closing(Capture(Camera(source="footage", footage=tmp_path))) as capture:
        yield capture


def level(photo):
    return Picture(photo.jpeg).image().mean()


def test_footage_goes_on_from_the_step_that_is_asked_for_and_then_ends(capture):
    assert [level(capture.grab(index)) for index in (2, 3)] == [100, 150]
    with pytest.raises(GrowboxError, match="no more frames"):
        capture.grab(4)


def test_a_driver_that_died_between_photos_costs_none(capture):
    capture.grab(0)
    (worker,) = (p for p in psutil.Process().children() if "plant_camera.worker" in p.cmdline())
    worker.kill()
    worker.wait()
    assert level(capture.grab(1)) == 50


def test_a_photo_of_another_size_than_was_calibrated_is_refused(capture):
    with pytest.raises(GrowboxError, match="gives 64x48 pixels, but the rig file says 2592x1944"):
        check_size(capture.grab(0), capture.settings)
