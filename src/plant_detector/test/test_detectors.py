import math
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.geometry import View, resample_line
from plant_core.io.images import Picture
from plant_core.rig import Rig
from plant_detector import make_detector
from plant_detector.apex.centre_line import ALONG, ending_at, length_of, resampled
from plant_detector.locate import locate
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer

RIG = Rig(camera={"width": 640, "height": 480, "anchor_px": (320, 430), "px_per_cm": 17})
ANCHOR = RIG.camera.anchor_px


@cache
def grown(seed=7):
    """A photo every 20 minutes for 72 hours, each with the true stem."""
    bean, renderer, frames = Bean(seed, RIG), Renderer(RIG, seed), []
    for step in range(216):
        lit = {RIG.lamp_names[step // 18 % 2]: 1.0}
        frames.append((renderer.frame(bean, lit), resample_line(RIG.view.to_px(bean.outline_cm))))
        bean.grow(lit, 20)
    return frames


def empty(lamp="left", seed=7):
    return Renderer(RIG, seed).frame(None, {lamp: 1.0})


def error_px(found, stem):
    return math.dist(found.tip_px, stem[-1]) if found.tip_px else math.inf


def following(first=100, last=110):
    detector = make_detector(ANCHOR, tuple(grown()[first][1][-1]))
    for image, _ in grown()[first:last]:
        detector.detect(image)
    return detector


def test_a_bean_is_followed_to_a_millimetre_from_its_anchor_alone():
    detector = make_detector(ANCHOR)
    errors = [np.hypot(*(detector.detect(image).stem_px - stem).T) for image, stem in grown()]
    errors_mm = np.array(errors) * 10 / RIG.camera.px_per_cm
    assert np.median(errors_mm[:, -1]) < 1
    assert np.median(errors_mm.mean(axis=1)) < 2
    assert errors_mm.max() < 10


@pytest.mark.parametrize("backgrounds", [None, {"": [Picture(empty())]}], ids=["without", "with"])
def test_nothing_is_reported_until_the_plant_is_up(backgrounds):
    detector = make_detector(ANCHOR, backgrounds=backgrounds)
    assert {detector.detect(empty(lamp)).status for lamp in RIG.lamp_names} == {"no_plant"}
    image, stem = grown()[0]
    assert error_px(detector.detect(image), stem) < 3


def test_a_twig_at_the_base_is_no_plant_if_the_backgrounds_show_it():
    twig = cv2.line(empty(), (320, 430), (326, 380), (170, 180, 190), 4)
    assert make_detector(ANCHOR).detect(twig).status == "ok"
    assert make_detector(ANCHOR, None, "apex", {"": [Picture(twig)]}).detect(twig).tip_px is None


@pytest.mark.parametrize("frames_ago", [0, 12])
def test_a_restart_finds_a_grown_plant_from_its_last_known_tip(frames_ago):
    detector = make_detector(ANCHOR, tuple(grown()[190 - frames_ago][1][-1]))
    assert max(error_px(detector.detect(image), stem) for image, stem in grown()[190:200]) < 5


@pytest.mark.parametrize(
    ("stranger", "status"),
    [
        (np.zeros((480, 640), np.uint8), "dark"),
        (empty(), "no_plant"),
        (cv2.putText(empty() * 0, "THE END", (20, 400), 0, 4, (99, 255, 99), 5), "no_plant"),
        (np.random.default_rng(0).integers(0, 255, (480, 640), np.uint8), "no_plant"),
    ],
    ids=["black", "removed", "title", "noise"],
)
def test_no_tip_is_invented_and_the_plant_is_found_again(stranger, status):
    detector = following()
    found = [detector.detect(stranger) for _ in range(5)]
    assert found[0].status == status
    assert all(seen.tip_px is None for seen in found)
    errors = [error_px(detector.detect(image), stem) for image, stem in grown()[115:120]]
    assert max(errors) < 0.1 * math.dist(ANCHOR, grown()[115][1][-1])
    assert errors[-1] < 4


@pytest.mark.parametrize("seed", range(4))
def test_crumbs_of_soil_do_not_stand_in_for_a_seedling_that_was_taken_out(seed):
    detector = make_detector(ANCHOR)
    assert detector.detect(Renderer(RIG, seed).frame(Bean(seed, RIG), {"left": 1.0})).tip_px
    bare = empty("left", seed)
    assert not any(detector.detect(bare).tip_px for _ in range(9))


def test_the_plant_is_found_again_after_a_day_unseen():
    detector = following()
    errors = [error_px(detector.detect(image), stem) for image, stem in grown()[182:202]]
    assert max(errors[-5:]) < 5


def test_a_cut_off_jpeg_is_unreadable():
    assert following().detect_jpeg(Picture(empty()).jpeg()[:9000]).status == "unreadable"


def test_a_bumped_camera_does_not_move_the_plant_in_centimetres():
    detector = following()
    for image, stem in grown()[110:114]:
        found = detector.detect(np.roll(image, (-12, 25), (0, 1)))
        tip_cm = locate(found, View(ANCHOR, 17)).tip_cm
        assert error_px(found, stem + np.array([25, -12])) < 3
        assert math.dist(tip_cm, RIG.view.to_cm(stem[-1])) < 0.2


def test_night_may_turn_a_bright_shoot_into_a_dark_one():
    detector = following()
    for image, stem in grown()[110:120]:
        night = 200 - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) // 2
        assert error_px(detector.detect(night), stem) < 4


def test_a_tip_that_leaves_the_picture_is_not_put_at_its_edge():
    top = 300
    detector = make_detector((ANCHOR[0], ANCHOR[1] - top))
    found = [(detector.detect(image[top:]), stem) for image, stem in grown()]
    outside = [seen for seen, stem in found if stem[-1, 1] < top - 3]
    assert outside
    assert np.mean([seen.tip_px is None for seen in outside]) > 0.95


@pytest.mark.parametrize("photographed", [False, True])
def test_the_papers_detector_follows_a_leafless_shoot(photographed):
    backgrounds = {lamp: [Picture(empty(lamp))] for lamp in RIG.lamp_names}
    detector = make_detector(ANCHOR, None, "paper", backgrounds if photographed else None)
    for step, (image, stem) in enumerate(grown()[:50]):
        assert error_px(detector.detect(image, RIG.lamp_names[step // 18 % 2]), stem) < 8


@given(st.integers(0, 10**6), st.sampled_from(["apex", "paper"]))
def test_any_pictures_and_points_give_a_finite_tip_or_none(seed, method):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 120, 2)
    anchor, tip = (tuple(point) for point in rng.uniform(-0.2, 1.2, (2, 2)).clip(0, 1) * size)
    detector = make_detector(anchor, tip if seed % 3 else None, method)
    for frame in range(6):
        if frame % 2 == 0:
            blobs = rng.integers(0, 256, (*rng.integers(1, 30, 2), 3), np.uint8)
        found = detector.detect(cv2.resize(blobs, (size + 9 * (frame == 5)).tolist()))
        assert (found.status == "ok") == (found.tip_px is not None)
        assert np.isfinite(found.tip_px or 0).all()


@given(st.floats(-3, 3), st.floats(5, 900), st.complex_numbers(max_magnitude=0.3))
def test_a_centre_line_reaches_a_new_tip_and_keeps_its_base(curl, length, move):
    line = resampled(np.exp(1j * curl * ALONG).cumsum(), length)
    moved = ending_at(line, line[-1] + move * length)
    assert length_of(line) == pytest.approx(length, rel=0.02)
    assert (moved[0], moved[-1]) == pytest.approx((line[0], line[-1] + move * length))
