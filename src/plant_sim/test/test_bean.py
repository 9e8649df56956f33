import cv2
import numpy as np
import pytest

from plant_core.geometry import line_length
from plant_core.rig import Rig
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track

SMALL = Rig.model_validate(
    {"camera": {"width": 640, "height": 480, "anchor_px": (320, 430), "px_per_cm": 17}}
)


def grown(seed, lit, hours):
    bean = Bean(seed)
    bean.grow(lit, hours * 60)
    return bean


def test_a_seed_is_one_plant_however_its_time_is_cut():
    stepped = Bean(3)
    for _ in range(100):
        stepped.grow({"left": 1.0}, 7.2)
    assert stepped.tip_cm == grown(3, {"left": 1.0}, 12).tip_cm
    assert stepped.tip_cm != grown(4, {"left": 1.0}, 12).tip_cm


def test_beans_reach_about_twenty_centimetres_in_three_days():
    lengths = [line_length(grown(seed, {}, 72).outline_cm) for seed in range(20)]
    assert np.mean(lengths) == pytest.approx(20, abs=2)


@pytest.mark.parametrize("seed", range(3))
def test_a_bean_bends_to_the_lit_lamp_but_not_at_once(seed):
    left, right = grown(seed, {}, 36), grown(seed, {}, 36)
    gaps = []
    for minutes in (4, 240):
        left.grow({"left": 1.0}, minutes)
        right.grow({"right": 1.0}, minutes)
        gaps.append(right.tip_cm[0] - left.tip_cm[0])
    assert gaps[0] == 0
    assert gaps[1] > 4


def test_old_stem_no_longer_bends():
    bean = grown(0, {"left": 1.0}, 72)
    before = bean.outline_cm[:8]
    bean.grow({"right": 1.0}, 360)
    np.testing.assert_allclose(bean.outline_cm[:8], before, atol=0.01)


def test_the_fastest_tips_move_about_as_fast_as_the_papers():
    tips = [alternating_track(Bean(seed), Rig(), seed).tip_cm for seed in range(20)]
    over_20_min = max(np.hypot(*(tip[4:] - tip[:-4]).T).max() for tip in tips)
    assert over_20_min * 10 / 20 == pytest.approx(4.4, abs=1)


def test_growth_ends_so_that_long_runs_stay_in_the_picture():
    assert line_length(grown(0, {"right": 1.0}, 1000).outline_cm) < 32.1


def test_a_photo_shows_the_stem_where_it_is_and_the_glow_on_the_lit_side():
    bean, renderer = grown(1, {"right": 1.0}, 48), Renderer(SMALL, 1)
    photo = cv2.imdecode(np.frombuffer(renderer.jpeg(bean, {"right": 1.0}), np.uint8), 1)
    empty = renderer.frame(None, {"right": 1.0})
    columns, rows = SMALL.view.to_px(bean.stem_cm[1:]).round().astype(int).T
    assert photo[rows, columns, 1].min() > empty[rows, columns, 1].max() + 50
    assert empty[:100, -100:].mean() > renderer.frame(None, {"left": 1.0})[:100, -100:].mean() + 20
