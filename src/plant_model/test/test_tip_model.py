import dataclasses
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model.model import Model, load_model, save_model
from plant_model.paper.target_generation import target_maker
from plant_model.paper.tip_fit import coverage_text, fit_tip_model, moves_by_lamp
from plant_model.paper.tip_tables import CELL_CM
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plants_of
from plant_sim.simulation import alternating_track

RIG = Rig()
LEFT, RIGHT = (1.0, 0.0), (0.0, 1.0)


@pytest.fixture(scope="module")
def beans():
    return fit_tip_model([alternating_track(Bean(seed), RIG, seed) for seed in range(6)], RIG)


def swaying(minutes, lean=0.0, sideways=0.004, upward=0.002):
    """A tip that moves at steady speeds, towards a lamp that changes every six hours."""
    minutes = np.asarray(minutes, float)
    right = minutes[:-1] // 360 % 2 == 1
    moves = np.diff(minutes)[:, None] * [((2 * r - 1) * sideways, upward) for r in right]
    tips = np.vstack([(0, 0), moves.cumsum(axis=0)]) + np.array([lean, 3.0])
    return Track(
        "sway.csv", minutes, np.array([LEFT, *(RIGHT if r else LEFT for r in right)]), tips
    )


def printed_formulas(points_px, rates, place_px):
    """Eq. 8-13 for one place, in the paper's pixels."""
    distance = np.hypot(*(points_px - place_px).T).round(9)
    near = distance <= 200
    if near.sum() < 30:
        return None
    weights = 1 / np.maximum(distance[near], 12) ** 2
    mean = np.average(rates[near], axis=0, weights=weights)
    return [*mean, *np.sqrt(np.average((rates[near] - mean) ** 2, axis=0, weights=weights))]


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.booleans())
def test_the_fit_equals_a_brute_force_sum(seed, mirror):
    rng = np.random.default_rng(seed)
    minutes = rng.uniform(4, 12, 300).cumsum()
    tips = rng.normal((0, 0.03), 0.2, (300, 2)).cumsum(axis=0) + np.array([1.0, 3.0])
    right = rng.random(300) < 0.5
    track = Track("t", minutes, np.column_stack([~right, right]).astype(float), tips)
    tables = fit_tip_model([track], RIG, mirror)

    points_px = np.rint(tips[:-1] * 37.5 / 4) * 4
    rates = np.diff(tips, axis=0) / np.diff(minutes)[:, None]
    _, rows, columns = tables.covered.shape
    checked = 0
    for side, row, column in rng.integers((2, rows, columns), size=(300, 3)):
        own = right[1:] == side
        flip, used = np.where(own[:, None], 1, (-1, 1)), own | mirror
        place_px = (tables.corner_cm + (np.array([column, row]) + 0.5) * CELL_CM) * 37.5
        expected = printed_formulas((points_px * flip)[used], (rates * flip)[used], place_px)
        assert tables.covered[side, row, column] == (expected is not None)
        if expected:
            assert tables.rates[side, row, column] == pytest.approx(expected, rel=1e-5, abs=1e-8)
            checked += 1
    assert checked > 50


@pytest.mark.parametrize("intervals", [[5], [0.5], [30], [4, 20, 6]])
def test_rates_are_per_minute_whatever_the_intervals(intervals):
    minutes = np.resize(intervals, round(2880 / np.mean(intervals))).cumsum()
    plant = plants_of(Model(fit_tip_model([swaying([0, *minutes])], RIG)), RIG).make(0)
    x, y = plant.tip_cm
    for _ in range(20):
        plant.grow({"right": 1.0}, 5)
    assert plant.tip_cm == pytest.approx((x + 0.4, y + 0.2), abs=1e-4)


def test_moves_bridge_a_lost_frame_but_no_gap_and_no_change_of_light():
    track = swaying([0, 5, 10, 15, 20, 25, 30, 300, 305])
    track.tip_cm[[1, 4]] = np.nan
    track.lit[4], track.lit[6] = RIGHT, (0.5, 0.5)
    left, right = moves_by_lamp([track], RIG)
    assert left[:, :2] == pytest.approx(track.tip_cm[[0, 2, 7]])
    assert left[:, 2:] == pytest.approx(np.tile((-0.004, 0.002), (3, 1)))
    assert not len(right)


def test_mirroring_is_about_the_stem_base_and_can_be_left_out():
    track = swaying(np.arange(0, 1440, 5), lean=8)
    mirrored, lopsided = (fit_tip_model([track], RIG, mirror) for mirror in (True, False))
    flipped = mirrored.rates[1, :, ::-1] * (-1, 1, 1, 1)
    assert mirrored.rates[0, ..., :2] == pytest.approx(flipped[..., :2], abs=1e-7)
    assert mirrored.span_cm[-1, 0] == -mirrored.span_cm[-1, 1] < -7
    assert lopsided.span_cm.min() > 6


def test_outside_the_data_the_lamps_do_nothing_and_growth_ends(beans):
    assert np.isfinite(beans.rates).all()
    assert not beans.rates[~beans.covered][:, 0].any()
    assert beans.at(True, 0, 500)[:2] == [0, 0]


def test_the_tip_moves_towards_the_lit_lamp_unless_the_log_is_swapped(beans):
    assert beans.at(False, 0, 9)[0] < 0 < beans.at(True, 0, 9)[0]
    assert "towards the lit lamp" in coverage_text(beans)
    swapped = fit_tip_model([swaying(np.arange(0, 1440, 5), sideways=-0.004)], RIG)
    assert "swapped" in coverage_text(swapped)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"tip_cm": np.full((100, 2), np.nan)}, "too few moves.*record a day"),
        ({"tip_cm": np.column_stack([np.arange(100) * 1.1, np.ones(100)])}, "close together"),
        ({"lit": np.full((100, 2), np.nan)}, "--lamps"),
        ({"tip_cm": np.full((100, 2), 362.0)}, "check its scale"),
    ],
)
def test_useless_data_is_refused_with_advice(change, advice):
    with pytest.raises(GrowboxError, match=f"sway.csv.*{advice}"):
        fit_tip_model([dataclasses.replace(swaying(np.arange(100) * 5), **change)], RIG)


def chain(tables, seed, miss_cm=0.0):
    make, targets = target_maker(tables, seed), [tables.start_cm]
    while target := make((targets[-1][0], targets[-1][1] + miss_cm * (len(targets) > 1))):
        targets.append(target)
    return np.array(targets)


@given(seed=st.integers(0, 10**6), miss_cm=st.sampled_from([-0.32, 0.0, 1.1]))
def test_plants_get_two_to_six_rising_targets_within_the_data(beans, seed, miss_cm):
    targets = chain(beans, seed, miss_cm)
    assert 2 <= len(targets) - 1 <= 6
    assert (np.diff(targets[:, 1]) > 0).all()
    assert targets[:, 1].max() < beans.ceiling_cm + 0.01
    assert abs(targets[:, 0]).max() < beans.span_cm.max() + 0.01


def test_three_targets_in_four_turn_back(beans):
    sides = [np.sign(np.diff(chain(beans, seed)[:, 0])) for seed in range(200)]
    assert np.concatenate([s[1:] != s[:-1] for s in sides]).mean() == pytest.approx(0.75, abs=0.05)


def test_a_seedling_gets_a_seedling_s_targets_and_a_still_plant_none():
    seedling = fit_tip_model([swaying(np.arange(0, 1440, 7.7), upward=0.0015)], RIG)
    for seed in range(20):
        assert 2 <= len(chain(seedling, seed, miss_cm=1.1)) - 1 <= 6
        assert (abs(chain(seedling, seed)) < (1.6, 5.3)).all()
    with pytest.raises(GrowboxError, match="no room for targets"):
        target_maker(fit_tip_model([swaying(np.arange(0, 1440, 5), upward=0)], RIG), 0)


def test_a_saved_model_grows_the_same_plants(beans, tmp_path):
    save_model(tmp_path / "model", Model(beans))
    plants = (
        plants_of(Model(beans), RIG).make(3),
        plants_of(load_model(tmp_path / "model"), RIG).make(3),
        plants_of(Model(beans), RIG).make(4),
    )
    for plant in plants * 50:
        plant.grow({"left": 1.0}, 5)
    assert plants[0].tip_cm == plants[1].tip_cm != plants[2].tip_cm
    swapped = Rig(lamps=({"name": "left", "x_cm": 35}, {"name": "right", "x_cm": -35}))
    with pytest.raises(GrowboxError, match="the rig has right on the left"):
        load_model(tmp_path / "model", swapped)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a model file was unpickled",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3"),
        ({"format": "other"}, "not a model"),
        ({"rates": np.zeros((2, 3, 3, 4))}, "damaged"),
        ({"ceiling_cm": np.nan}, "damaged"),
        ({"tracks": np.array([Trap()])}, "damaged"),
    ],
)
def test_a_changed_model_file_gets_one_line(beans, tmp_path, change, cause):
    path = tmp_path / "model.npz"
    save_model(path, Model(beans))
    np.savez(path, **(dict(np.load(path)) | change))
    with pytest.raises(GrowboxError, match=f"model.npz.*{cause}"):
        load_model(path)


def test_cut_off_and_wrong_kind_model_files_get_one_line(beans, tmp_path):
    path = tmp_path / "model.npz"
    save_model(path, Model(beans))
    for content, cause in ((path.read_bytes()[:99999], "cut off"), (b"x,y\n", "not a model")):
        path.write_bytes(content)
        with pytest.raises(GrowboxError, match=cause):
            load_model(path)
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("sheet.xml", "<a/>")
    with pytest.raises(GrowboxError, match="not a model"):
        load_model(path)
