from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import dynamics
from plant_model.dynamics import Curves
from plant_model.fit.population import fit_memory
from plant_model.fit.validation import fit_and_validate
from plant_model.history import History
from plant_model.model import load_model
from plant_model.model_file import write_arrays
from plant_sim.plants.fitted import MemoryPlant
from plant_sim.plants.registry import plant_of
from plant_sim.simulation import alternating_track

RIG = Rig()


def frames(track, chosen):
    return Track(track.name, track.time_min[chosen], track.lit[chosen], track.tip_cm[chosen])


def test_memory_halves_the_papers_two_hour_error(plants):
    errors = plants.validation.errors_cm
    assert plants.model.memory is not None
    assert errors["memory"][120] < errors["paper"][120] / 2 < errors["still"][120] / 2


def test_a_fit_finds_the_model_that_made_the_tracks(beans):
    made = beans.model.memory.model_copy(update={"spread": (1e-6 * np.eye(9)).tolist()})
    found = fit_memory([alternating_track(MemoryPlant(made, s), RIG, s) for s in range(4)], RIG)
    for curve in ("reach_cm", "response_rate_per_min", "growth_cm_min"):
        ours, true = (np.interp([8, 13], m.knots_cm, getattr(m, curve)) for m in (found, made))
        assert ours == pytest.approx(true, rel=0.2)
    for trait in ("period_min", "stiffness"):
        assert found.typical[trait] == pytest.approx(made.typical[trait], rel=0.1)
    delays = [m.typical["lag_min"] * (1 + m.typical["inertia"]) for m in (found, made)]
    assert delays[0] == pytest.approx(delays[1], rel=0.25)


def test_drawn_plants_lean_as_far_as_beans_under_light_that_the_fit_never_saw(beans):
    def slopes(make):
        plants = [make(seed) for seed in range(100, 130)]
        for plant in plants:
            plant.grow({"right": 1.0}, 48 * 60)
        return np.array([np.divide(*plant.tip_cm) for plant in plants])

    drawn, true = (
        slopes(partial(plant_of, beans.model)),
        slopes(lambda seed: beans.family(seed, RIG)),
    )
    assert np.median(drawn) == pytest.approx(np.median(true), rel=0.2)
    assert 0.7 < drawn.std() / true.std() < 2.5


def test_drawn_stems_keep_a_bend_as_the_fitted_beans_do(beans):
    def usual_shape(make, plants):
        shapes = []
        for plant in map(make, range(plants)):
            plant.grow({"right": 1.0}, 55 * 60)
            plant.grow({"left": 1.0}, 6 * 60)
            assert plant.stem_cm[[0, -1]] == pytest.approx(np.array([(0, 0), plant.tip_cm]))
            shapes.append(np.interp([0, 3, 6, 9], *plant.stem_cm.T[::-1]))
        return np.mean(shapes, axis=0)

    true = usual_shape(lambda seed: beans.family(seed, RIG), len(beans.tracks))
    assert true[1] > 1
    assert usual_shape(partial(plant_of, beans.model), 30) == pytest.approx(true, abs=1)


def test_tracks_with_gaps_spikes_coarse_pixels_and_uneven_times_give_nearly_the_same_model(beans):
    rng = np.random.default_rng(0)

    def spoiled(track):
        tips = np.round(track.tip_cm / 0.2) * 0.2
        tips[rng.integers(10, 850, 10)] += 3
        tips[rng.random(len(tips)) < 0.1] = tips[300:350] = np.nan
        return frames(replace(track, tip_cm=tips), rng.random(len(tips)) < 0.6)

    found, clean = fit_memory([*map(spoiled, beans.tracks)], RIG), beans.model.memory
    assert found.reach_cm[2:] == pytest.approx(clean.reach_cm[2:], rel=0.2)
    assert found.typical["period_min"] == pytest.approx(clean.typical["period_min"], rel=0.2)


@pytest.mark.parametrize("chosen", [slice(0, 70), slice(0, None, 12), slice(0, 0)])
def test_short_or_sparse_tracks_leave_the_papers_model(beans, chosen):
    validation = fit_and_validate([frames(track, chosen) for track in beans.tracks], RIG)
    assert validation.memory is None
    assert "memory needs" in validation.reason


def test_memory_is_dropped_when_it_forecasts_worse(beans):
    swapped = [replace(track, lit=track.lit[:, ::-1]) for track in beans.tracks[:2]]
    validation = fit_and_validate(swapped, RIG)
    assert validation.memory is None
    assert validation.errors_cm["memory"][120] > validation.errors_cm["paper"][120]


def test_a_lone_track_is_checked_on_its_end(beans):
    validation = fit_and_validate(beans.tracks[2:3], RIG)
    assert "last third" in validation.held_out
    assert validation.errors_cm["memory"][120] < validation.errors_cm["still"][120]


def test_the_model_file_keeps_memory_and_refuses_a_damaged_one(beans, tmp_path):
    assert load_model(beans.model_file).memory.model_dump() == beans.model.memory.model_dump()
    damaged = beans.model.memory.model_copy(update={"reach_cm": (1.0, 2.0)})
    write_arrays(tmp_path / "model.npz", beans.model.tables, damaged.arrays())
    with pytest.raises(GrowboxError, match="damaged"):
        load_model(tmp_path / "model.npz")


def test_resampling_shares_out_the_light_and_leaves_gaps_empty():
    lit = np.array([[0, 0], [0, 1], [1, 0], [np.nan, np.nan]])
    tips = np.array([[0.0, 1], [1.5, 1], [2, 1], [5, 1]])
    history = History.of(Track("", np.array([0, 7.5, 10, 25]), lit, tips), RIG, 5)
    assert history.light == pytest.approx([0, 1, 0, 0, 0, 0])
    assert history.known.tolist() == [True] * 3 + [False] * 3
    assert history.tip_cm[:, 0] == pytest.approx([0, 1, 2, np.nan, np.nan, 5], nan_ok=True)


@given(st.lists(st.floats(0.1, 10), min_size=4, max_size=4), st.floats(0, 20))
def test_curves_are_broken_lines_that_stay_level_beyond_their_knots(values, size):
    knots, shoot = (2, 5, 9, 15), dynamics.Shoot._make([1.0] * 19)._replace(size=size)
    posture = Curves(knots, [values] * 4).posture(shoot)
    assert posture.nutation_cm == pytest.approx(np.interp(size, knots, values))


@given(st.floats(40, 300), st.floats(0.5, 10))
def test_the_nutation_turns_by_the_right_angle(period, minutes):
    angle = 2 * np.pi * minutes / period
    assert dynamics.turn(period, minutes) == pytest.approx((np.cos(angle), np.sin(angle)), abs=1e-3)
