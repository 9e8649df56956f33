import cv2
import numpy as np
import pytest

from plant_core.geometry import line_length
from plant_core.rig import Rig
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import FAMILIES, plants_named
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track

EVEN, RIGHT = {"left": 0.5, "right": 0.5}, {"right": 1.0}
SMALL = Rig.model_validate(
    {"camera": {"width": 640, "height": 480, "anchor_px": (320, 430), "px_per_cm": 17}}
)


def grown(seed, lit, hours):
    bean = Bean(seed)
    bean.grow(lit, hours * 60)
    return bean


def lean_under(rig, lit, family="bean"):
    """Return how much more than in the dark some plants lean to the right."""
    plants = [[plants_named(family, rig).make(seed) for seed in range(4)] for _ in range(2)]
    for some, light in zip(plants, (lit, {}), strict=True):
        for plant in some:
            plant.grow(light, 1000)
    leans = [[plant.tip_cm[0] / np.hypot(*plant.tip_cm) for plant in some] for some in plants]
    return np.subtract(*leans).mean()


def test_a_seed_is_one_plant():
    stepped = Bean(3)
    for _ in range(144):
        stepped.grow({"left": 1.0}, 5)
    assert stepped.tip_cm == grown(3, {"left": 1.0}, 12).tip_cm
    assert stepped.tip_cm != grown(4, {"left": 1.0}, 12).tip_cm


def test_beans_reach_about_twenty_centimetres_in_three_days():
    lengths = [line_length(grown(seed, EVEN, 72).outline_cm) for seed in range(20)]
    assert np.mean(lengths) == pytest.approx(20, abs=2)


@pytest.mark.parametrize("seed", range(3))
def test_a_bean_bends_to_the_lit_lamp_but_not_at_once(seed):
    left, right = grown(seed, EVEN, 36), grown(seed, EVEN, 36)
    gaps = []
    for minutes in (4, 240):
        left.grow({"left": 1.0}, minutes)
        right.grow({"right": 1.0}, minutes)
        gaps.append(right.tip_cm[0] - left.tip_cm[0])
    assert abs(gaps[0]) < gaps[1] / 30
    assert gaps[1] > 2.5


@pytest.mark.parametrize("family", FAMILIES)
def test_plants_answer_to_dose_colour_and_distance(family):
    def with_right(**lamp):
        return lean_under(
            Rig(lamps=[{"name": "left", "x_cm": -35}, {"name": "right", "x_cm": 35} | lamp]),
            RIGHT,
            family,
        )

    full = with_right()
    assert full > 0.2
    assert 0 < with_right(brightness=0.05) < 0.6 * full
    assert 0 < with_right(x_cm=105, y_cm=90) < 0.7 * full
    assert with_right(effect="repels") < -0.5 * full
    assert abs(lean_under(Rig(strips={"colour": (255, 0, 0)}), RIGHT, family)) < 0.25 * full


def test_in_the_dark_a_rod_grows_faster():
    assert grown(0, {}, 24).state.length_cm > grown(0, EVEN, 24).state.length_cm + 0.5


def test_a_climbing_bean_circles_and_two_cameras_see_it():
    plant, tips = (
        plants_named("climbing_bean", Rig(cameras=[{"name": "a"}, {"name": "b"}])).make(0),
        [],
    )
    for _ in range(400):
        plant.grow(EVEN, 5)
        tips.append(plant.tip_cm)
    dx, _, dz = np.diff(tips[200:], axis=0).T
    turns = np.ptp(np.unwrap(np.arctan2(dz, dx))) / (2 * np.pi)
    assert turns == pytest.approx(1000 / plant.state.traits.period_min, rel=0.1)
    assert plant.stem_cm.shape == (10, 3)


def test_old_stem_no_longer_bends():
    bean = grown(0, {"left": 1.0}, 72)
    before = bean.outline_cm[:8]
    bean.grow({"right": 1.0}, 360)
    np.testing.assert_allclose(bean.outline_cm[:8], before, atol=0.01)


def test_the_detector_has_errors_that_last_and_short_dropouts():
    class Still:
        tip_cm, stem_cm = (0.0, 5.0), None

        def grow(self, lit, minutes):
            pass

    x = alternating_track(Still(), Rig(duration_h=600), 0).tip_cm[:, 0]
    assert np.nanstd(x) == pytest.approx(0.05 * 2**0.5, rel=0.1)
    assert np.nanmean(x[6:] * x[:-6]) / np.nanvar(x) == pytest.approx(0.36, abs=0.1)
    assert 0.002 < np.isnan(x).mean() < 0.015
    assert np.convolve(np.isnan(x), np.ones(4)).max() < 4


def test_growth_ends_so_that_long_runs_stay_in_the_picture():
    assert line_length(grown(0, {"right": 1.0}, 1000).outline_cm) < 32.1


def test_a_photo_shows_the_stem_where_it_is_and_the_glow_on_the_lit_side():
    bean, renderer = grown(1, {"right": 1.0}, 48), Renderer(SMALL, 1)
    photo = cv2.imdecode(np.frombuffer(renderer.jpeg(bean, {"right": 1.0}), np.uint8), 1)
    empty = renderer.frame(None, {"right": 1.0})
    columns, rows = SMALL.view.to_px(bean.stem_cm[1:]).round().astype(int).T
    assert photo[rows, columns, 1].min() > empty[rows, columns, 1].max() + 50
    assert empty[:100, -100:].mean() > renderer.frame(None, {"left": 1.0})[:100, -100:].mean() + 20
