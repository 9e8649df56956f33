import numpy as np
import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.rig import Rig
from plant_core.tasks import Obstacle, Task
from plant_core.tracks import Track
from plant_model.fit.selection import fit_model
from plant_model.model import Model
from plant_model.prior import built_in_prior
from plant_sim.evaluation import steer
from plant_sim.forecast import RunSoFar, forecast
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import Plants, plants_of
from plant_sim.reach_map import Region
from plant_sim.reachability import Planner, hopeless_targets
from plant_sim.simulation import alternating_track, episode

RIG = Rig()


@pytest.fixture(scope="module")
def tracks():
    return [alternating_track(Bean(seed), RIG, seed, with_stems=True) for seed in range(6)]


@pytest.fixture(scope="module")
def model(tracks):
    return fit_model(tracks, RIG, validates=False)[0]


def test_an_obstacle_takes_the_chance_from_rule_and_leaves_adaptive_what_its_runs_achieve(model):
    plants, task = plants_of(model, RIG), Task.through((0.0, 12.0))
    blocked = task.model_copy(update={"obstacles": [Obstacle(centre_cm=(0, 5), radius_cm=0.5)]})
    by_rule, ours = (Planner(plants, load(name), RIG) for name in ("rule", "adaptive"))
    assert by_rule.outlook(task)[0].chance > 0.9
    assert by_rule.outlook(blocked)[0].chance < 0.1
    runs = [
        steer(load("adaptive"), plants.make(seed), blocked, RIG, seed).scores for seed in range(16)
    ]
    achieved = np.mean([run.reached and not run.touched for run in runs])
    assert 0.4 < ours.outlook(blocked)[0].chance == pytest.approx(achieved, abs=0.2)


@pytest.mark.parametrize("compiled", [True, False])
def test_the_map_agrees_with_rating_its_points_one_by_one(model, compiled):
    plants = plants_of(model, RIG)
    planner = Planner(plants if compiled else Plants(plants.make), load("rule"), RIG)
    reach = planner.reach_map(Region(5, 3, 8), lambda done: None)
    exact = Planner(plants, load("rule"), RIG)
    cells = [(x, y) for x in reach.x_cm[::4] for y in reach.y_cm[2::3]]
    gaps = [reach.at(cell) - exact.outlook(Task.through(cell))[0].chance for cell in cells]
    assert np.ptp(reach.chances) > 0.9
    assert np.mean(np.abs(gaps)) < (0.05 if compiled else 0.12)


@pytest.mark.parametrize("has_prior", [True, False])
def test_in_mid_run_a_target_that_the_plant_has_outgrown_has_no_chance(model, tracks, has_prior):
    model, whole = model if has_prior else Model(model.tables), tracks[0]
    so_far, task = (
        RunSoFar(built_in_prior(), load("rule"), RIG),
        Task.through((0.0, 4.0), (0.0, 13.0)),
    )
    assert Planner.going_on(so_far, model).outlook(task)[0].chance > 0.8
    so_far.follow(Track("", whole.time_min[:440], whole.lit[:440], whole.tip_cm[:440]))
    outgrown, ahead = Planner.going_on(so_far, model).outlook(task)
    assert outgrown.chance == 0
    assert ahead.arrival_min > so_far.time_min == whole.time_min[439]


def test_with_no_fit_forecasts_from_mid_run_start_at_the_plant_and_foresee_its_arrival():
    task, prior = Task.through((1, 9)), built_in_prior()
    moments = [*episode(Bean(52), Steering(load("adaptive"), task, RIG), 52)]
    so_far = RunSoFar(prior, load("adaptive"), RIG)
    for past in (moments[:100], moments[:-60]):
        lit = [[m.lit.get(lamp, 0) for lamp in RIG.lamp_names] for m in past]
        so_far.follow(
            Track("", *map(np.array, ([m.time_min for m in past], lit, [m.tip_cm for m in past])))
        )
    (outlook,) = Planner.going_on(so_far, Model(None, prior)).outlook(task)
    assert outlook.chance > 0.9
    assert outlook.arrival_min == pytest.approx(moments[-1].time_min, abs=90)
    ahead = forecast(so_far, task, minutes=180, plants=6)
    for step in (0, 36):
        assert ahead.tip_cm[:, step].mean(0) == pytest.approx(moments[step - 61].tip_cm, abs=0.4)


def test_only_a_hopeless_target_is_warned_of(model):
    task = Task.through((0.5, 6.0), (25.0, 8.0))
    (warning,) = hopeless_targets(load("rule"), model, task, RIG)
    assert warning.startswith("target 2 (25, 8) has a 0% chance")
    assert hopeless_targets(load("alternate"), model, task, RIG) == []
