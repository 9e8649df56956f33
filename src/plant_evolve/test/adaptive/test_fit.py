from dataclasses import replace

import numpy as np
import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_model.dynamics import BIAS, GROWTH
from plant_model.fit.selection import fit_model
from plant_model.model import Model, load_model, save_model
from plant_model.model_file import write_arrays
from plant_model.prior import Gaussian, built_in_prior
from plant_model.response import lean_under_full_light
from plant_sim.evaluation import evaluate, figures_of
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plants_named, plants_of
from plant_sim.simulation import alternating_track, episode

RIG = Rig()


def frames(track, chosen):
    return Track(track.name, track.time_min[chosen], track.lit[chosen], track.tip_cm[chosen])


def prior_of(tracks):
    return fit_model(tracks, RIG, validates=False)[0].prior


def lean(prior):
    return lean_under_full_light(prior.sideways.mean, prior.sideways.matrix)


def steered_track(plant, task, seed):
    moments = list(episode(plant, Steering(load("pid"), task, RIG), seed))
    lit = [[moment.lit.get(lamp, 0.0) for lamp in RIG.lamp_names] for moment in moments]
    return Track(
        f"{seed}", *map(np.array, ([m.time_min for m in moments], lit, [m.tip_cm for m in moments]))
    )


def test_the_fit_halves_the_papers_two_hour_error_and_beats_the_built_in_prior(beans):
    ours, built_in, paper, still = (errors[120] for errors in beans.validation.errors_cm.values())
    assert ours < built_in < paper / 2 < still / 2


@pytest.mark.parametrize("steered", [False, True])
def test_a_fit_finds_the_model_that_made_the_tracks(beans, steered):
    parts = {name: getattr(beans.model.prior, name) for name in ("sideways", "upward")}
    made = beans.model.prior.model_copy(
        update={n: Gaussian.of(np.array(p.mean), 1e-4 * p.matrix) for n, p in parts.items()}
    )
    plants = plants_of(Model(None, made), RIG)
    found = prior_of(
        [
            steered_track(plants.make(s), plants.task(s), s)
            if steered
            else alternating_track(plants.make(s), RIG, s)
            for s in range(4)
        ]
    )
    assert lean(found)[0] == pytest.approx(lean(made)[0], rel=0.2)
    assert found.upward.mean[GROWTH] == pytest.approx(made.upward.mean[GROWTH], rel=0.1)


def test_drawn_plants_lean_as_far_as_beans_under_light_that_the_fit_never_saw(beans):
    def slopes(make, seeds):
        plants = list(map(make, seeds))
        for plant in plants:
            plant.grow({"right": 1.0}, 48 * 60)
        return np.array([np.divide(*plant.tip_cm) for plant in plants])

    drawn, true = slopes(plants_of(beans.model, RIG).make, range(40)), slopes(Bean, range(6))
    assert drawn.mean() == pytest.approx(true.mean(), rel=0.25)
    assert 0.7 < drawn.std() / true.std() < 2.5


def test_drawn_stems_keep_a_bend_as_the_fitted_beans_do(beans):
    def usual_shape(make, plants):
        """As shares of how far out the tip was before the light changed sides."""
        shapes, farthest = [], []
        for plant in map(make, range(plants)):
            for hour in range(61):
                plant.grow({"right" if hour < 55 else "left": 1.0}, 60)
                stem_cm = plant.stem_cm
                farthest += [plant.tip_cm[0]] * (hour == 54)
            assert stem_cm[[0, -1]] == pytest.approx(np.array([(0, 0), plant.tip_cm]))
            shapes.append(np.interp([0, 3, 6, 9], *stem_cm.T[::-1]))
        return np.mean(shapes, axis=0) / np.mean(farthest)

    true = usual_shape(Bean, len(beans.tracks))
    assert true[2] > 0.2
    assert usual_shape(plants_of(beans.model, RIG).make, 30) == pytest.approx(true, abs=0.12)


def test_tracks_with_gaps_spikes_coarse_pixels_and_uneven_times_give_nearly_the_same_model(beans):
    rng = np.random.default_rng(0)

    def spoiled(track):
        tips = np.round(track.tip_cm / 0.2) * 0.2
        tips[rng.integers(10, 850, 10)] += 3
        tips[rng.random(len(tips)) < 0.1] = tips[300:350] = np.nan
        return frames(replace(track, tip_cm=tips), rng.random(len(tips)) < 0.6)

    found, clean = prior_of([*map(spoiled, beans.tracks)]), beans.model.prior
    assert lean(found)[0] == pytest.approx(lean(clean)[0], rel=0.15)
    assert found.upward.mean[GROWTH] == pytest.approx(clean.upward.mean[GROWTH], rel=0.05)


def test_short_tracks_sharpen_the_prior_and_more_plants_sharpen_it_more(beans):
    one, six = (
        prior_of([frames(track, slice(250, 330)) for track in beans.tracks[:n]]) for n in (1, 6)
    )
    assert max(lean(one)[1], lean(six)[1]) < 0.9 * lean(built_in_prior())[1]
    assert six.sideways.matrix[BIAS, BIAS] < one.sideways.matrix[BIAS, BIAS]
    with pytest.raises(GrowboxError, match="a track needs 10 tips"):
        prior_of([frames(beans.tracks[0], slice(0, 5))])


@pytest.mark.parametrize("light", [0.0, np.nan])
def test_an_unlit_track_teaches_growth_and_nutation_but_nothing_of_light(light, caplog, tmp_path):
    plant, tips = plants_named("sunflower", RIG).make(2), []
    for _ in range(600):
        tips.append(plant.tip_cm)
        plant.grow({}, 5)
    model, _ = fit_model(
        [Track("dark", 5.0 * np.arange(600), np.full((600, 2), light), np.array(tips))], RIG
    )
    assert "dark is used for growth and nutation alone" in caplog.text
    assert (model.tables, model.prior.lit_plants) == (None, 0)
    assert lean(model.prior)[0] == pytest.approx(lean(built_in_prior())[0], rel=0.01)
    assert lean(model.prior)[1] >= lean(built_in_prior())[1]
    assert model.prior.upward.mean[GROWTH] < 1.1
    assert np.argmax(model.prior.variances.sways) == 2
    save_model(tmp_path / "model.npz", model)
    assert load_model(tmp_path / "model.npz").prior.model_dump() == model.prior.model_dump()


def test_odd_tracks_are_named_and_those_with_false_light_are_left_out(beans, caplog):
    a, b, c, d, e, f = (frames(track, slice(0, 450)) for track in beans.tracks)
    swapped = replace(d, name="swapped.csv", lit=d.lit[:, ::-1])
    in_mm = replace(e, name="scaled.csv", tip_cm=4 * e.tip_cm)
    unlit = steered_track(Bean(9), Task(), 9)
    never_lit = replace(frames(unlit, slice(0, 450)), name="never_lit.csv", lit=f.lit)
    assert prior_of([a, b, c, swapped, in_mm, never_lit, frames(f, slice(0, 4))]).plants == 4
    for words in (
        "swapped.csv is left out, as it bends away",
        "scaled.csv grows",
        "never_lit.csv is left out",
        f"{f.name} is left out",
    ):
        assert words in caplog.text
    assert len(caplog.records) == 4
    with pytest.raises(GrowboxError, match="swapped"):
        prior_of([swapped])


def test_a_lopsided_plant_is_not_mirrored(beans):
    track = beans.tracks[0]
    x, y = track.tip_cm.T
    prior = prior_of(
        [replace(track, tip_cm=np.column_stack([x - (np.nanmax(x / y) - 0.05) * y, y]))]
    )
    assert prior.sideways.mean[BIAS] < -0.1
    assert prior.coverage.has_seen((-2, 8)) and not prior.coverage.has_seen((2, 8))


def test_a_lone_track_is_checked_on_its_end(beans):
    _, validation = fit_model(beans.tracks[2:3], RIG)
    assert "last third" in validation.held_out
    assert validation.errors_cm["memory"][120] < validation.errors_cm["still"][120] / 2


@pytest.mark.parametrize("count", [1, 6])
def test_generated_targets_lie_in_the_data_and_are_reached(beans, count):
    plants = plants_of(model := Model(None, prior_of(beans.tracks[:count])), RIG)
    points = [target.point_cm for seed in range(20) for target in plants.task(seed).targets]
    assert len(points) >= 60 and all(map(model.coverage.has_seen, np.array(points) * (0.99, 0.999)))
    assert np.ptp([x for x, _ in points]) > (2 if count > 1 else 0.5)
    results = figures_of(evaluate({"rule": load("rule")}, plants, RIG, plants.task, range(100)))
    assert results["rule"].share_reached.mean > 0.88


def test_the_model_file_refuses_a_damaged_prior(beans, tmp_path):
    damaged = beans.model.prior.model_copy(update={"sideways": beans.model.prior.upward})
    write_arrays(tmp_path / "model.npz", {"prior": damaged.model_dump_json()})
    with pytest.raises(GrowboxError, match="damaged"):
        load_model(tmp_path / "model.npz")
