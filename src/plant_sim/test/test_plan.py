import pytest

from plant_controller import load
from plant_core.rig import Rig
from plant_core.tasks import Obstacle, Task
from plant_core.tracks import Track
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_sim.plants.bean import Bean
from plant_sim.reachability import Planner, hopeless_targets
from plant_sim.simulation import alternating_track

RIG = Rig()


@pytest.fixture(scope="module")
def tracks():
    return [alternating_track(Bean(seed), RIG, seed, with_stems=True) for seed in range(6)]


@pytest.fixture(scope="module")
def model(tracks):
    return fit_model(tracks, RIG)[0]


def test_an_obstacle_in_the_way_takes_the_chance_from_rule(model):
    planner, task = Planner(model.memory, load("rule"), RIG), Task.through((0.0, 8.0))
    blocked = task.model_copy(update={"obstacles": [Obstacle(centre_cm=(0, 5), radius_cm=1)]})
    assert planner.outlook(task)[0].chance > 0.9
    assert planner.outlook(blocked)[0].chance == 0


@pytest.mark.parametrize("part", ["memory", "tables"])
def test_in_mid_run_a_target_that_the_plant_has_outgrown_has_no_chance(model, tracks, part):
    whole = tracks[0]
    so_far = Track("", whole.time_min[:440], whole.lit[:440], whole.tip_cm[:440])
    planner = Planner(getattr(model, part), load("rule"), RIG)
    task = Task.through((0.0, 4.0), (-4.0, 12.0))
    assert planner.outlook(task)[0].chance > 0.9
    outgrown, ahead = planner.outlook(task, so_far)
    assert outgrown.chance == 0
    assert ahead.arrival_min > so_far.time_min[-1]


def test_only_a_hopeless_target_is_warned_of(model, tmp_path):
    save_model(tmp_path / "model.npz", model)
    task = Task.through((1.0, 6.0), (15.0, 8.0))
    (warning,) = hopeless_targets(load("rule"), tmp_path / "model.npz", task, RIG)
    assert warning.startswith("target 2 (15, 8) has a 0% chance")
    assert hopeless_targets(load("rule"), None, task, RIG) == []
