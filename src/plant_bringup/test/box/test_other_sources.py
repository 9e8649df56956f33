"""Photos from another ROS driver, and from footage."""

import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from box_run import happens, write_rig

from plant_bringup.run.isolation import run_environment
from plant_camera.capture import Capture
from plant_core.io.images import Picture
from plant_core.rig import Camera
from plant_model.importers.track_files import import_track

# Its frames are as red as a file says, three frames late.
DRIVER = """
import collections, pathlib, sys, time
import cv2, numpy, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
rclpy.init()
node = rclpy.create_node("driver")
raw = node.create_publisher(Image, "/driver/image_raw", qos_profile_sensor_data)
packed = node.create_publisher(CompressedImage, "/driver/image_raw/compressed", 1)
late = collections.deque([0] * 3)
while True:
    late.append(pathlib.Path(sys.argv[1]).stat().st_size)
    rgb = numpy.full((48, 64, 3), (late.popleft(), 0, 0), numpy.uint8)
    image = Image(height=48, width=64, step=192, encoding="rgb8", data=rgb.tobytes())
    jpeg = CompressedImage(data=cv2.imencode(".jpg", rgb[..., ::-1].copy())[1].tobytes())
    image.header.stamp = jpeg.header.stamp = node.get_clock().now().to_msg()
    raw.publish(image)
    packed.publish(jpeg)
    time.sleep(0.03)
"""


@pytest.mark.parametrize("topic", ["/driver/image_raw", "/driver/image_raw/compressed"])
def test_another_drivers_frame_is_fresh_and_in_true_colour(tmp_path, monkeypatch, topic):
    (light := tmp_path / "light").touch()
    with run_environment() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        driver = subprocess.Popen([sys.executable, "-c", DRIVER, light])
        # As in a run that had to move to a spare domain.
        monkeypatch.setenv("GROWBOX_USER_DOMAIN", environment["ROS_DOMAIN_ID"])
        monkeypatch.setenv("ROS_DOMAIN_ID", "232")
        try:
            with closing(Capture(Camera(source="ros", topic=topic))) as capture:
                for red in (200, 80):
                    light.write_bytes(bytes(red))
                    colour = Picture(capture.grab().jpeg).image().mean(axis=(0, 1))
                    assert colour == pytest.approx((0, 0, red), abs=3)
        finally:
            driver.kill()
            driver.wait()


def test_a_run_on_footage_takes_each_frame_once_and_ends_with_it(box, run, tmp_path):
    (tmp_path / "photos").mkdir()
    heights = []
    for index in range(6):
        box.grow(240)
        heights.append(box.bean.tip_cm[1])
        cv2.imwrite(str(tmp_path / f"photos/{index}.jpg"), box.renderer.frame(box.bean, {}))
    unwired = {"strips": {"driver": "none"}, "flash": {"driver": "none"}}
    write_rig(
        tmp_path / "rig.yaml", box, camera={"source": "footage", "footage": "photos"}, **unwired
    )
    box.hold_uptime(uptime := 10**9)
    run.start("--controller", "alternate", "--speed", "3000")
    while not happens(lambda: run.runner.poll() is not None, 0.1):
        box.hold_uptime(uptime + len(run.rows) * 10**8)
    assert run.runner.returncode == 0, run.output
    track = import_track(run.folder.path, box.truth)
    assert np.allclose(track.tip_cm[:, 1], heights, atol=0.3)
    assert not box.pixels
