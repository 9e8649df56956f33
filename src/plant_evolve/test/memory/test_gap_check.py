import numpy as np
import pytest

from plant_controller import Goal, load, memory_of
from plant_controller.run_log import LoggedLoop
from plant_controller.steering import Steering
from plant_core.observation import Observation, Sighting
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_sim.plants.bean import Bean
from plant_sim.simulation import episode

RIG = Rig()
TASK = Task.through((2, 6), (-2, 9), (1, 13))
FAULT = 400


def alerts(trained, name, seed, shine=lambda step, lit: lit, see=lambda step, tip: tip):
    """Return each step's alerts as one text."""
    controller = load(trained.controller_file if name == "memory" else name)
    steering = Steering(controller, TASK, RIG, model=memory_of(controller, trained.model_file))
    plant, rng, found = trained.family(seed, RIG), np.random.default_rng(seed), []
    for step in range(FAULT + 100):
        tip = see(step, plant.tip_cm + rng.normal(0, 0.05, 2))
        # Past the gate, which would keep a jump from the check under test.
        observation = Observation.of_tip(5 * step, tuple(tip.tolist()))
        decision = steering.decide(observation, steering.observe(observation))
        plant.grow(shine(step, decision.command), 5)
        found.append(" ".join(steering.alerts()))
    return found


@pytest.mark.parametrize("name", ["memory", "rule", "alternate"])
def test_healthy_runs_raise_nothing(plants, name):
    assert not any(any(alerts(plants, name, seed)) for seed in range(50, 54))


@pytest.mark.parametrize("name", ["memory", "rule"])
def test_a_dead_lamp_is_named_within_two_hours_and_cleared_once_mended(beans, name):
    def shine(step, lit):
        return lit | {"left": 0} if FAULT <= step < FAULT + 30 else lit

    found = alerts(beans, name, 50, shine)
    assert not any(found[:FAULT])
    assert "left lamp" in found[FAULT + 24]
    assert "right lamp" not in "".join(found)
    assert not found[-1]


def test_a_noisier_detector_than_the_fitted_one_raises_nothing(beans):
    rng = np.random.default_rng(0)
    for seed in range(50, 53):
        assert not any(alerts(beans, "rule", seed, see=lambda _, tip: tip + rng.normal(0, 0.15, 2)))


def test_a_wilting_plant_is_noticed(beans):
    found = alerts(beans, "memory", 50, see=lambda step, tip: tip - (0, max(step - FAULT, 0) / 12))
    assert not any(found[:FAULT])
    assert "wilted" in found[FAULT + 30]


def test_a_detector_that_jumps_to_a_leaf_is_noticed_but_one_bad_frame_is_not(beans):
    def jumping(frames):
        return lambda step, tip: tip + 2.5 * (FAULT <= step < FAULT + frames)

    assert "jumped" in alerts(beans, "memory", 50, see=jumping(100))[FAULT + 3]
    assert not any(alerts(beans, "memory", 50, see=jumping(1)))


def test_a_healthy_run_replayed_under_another_controller_raises_nothing(beans):
    for seed in range(50, 53):
        controller = load(beans.controller_file)
        loop = LoggedLoop(Steering(controller, TASK, RIG, model=memory_of(controller)))
        for moment in episode(Bean(seed, RIG), Steering(load("rule"), TASK, RIG), seed):
            loop.step(Sighting(round(moment.time_min * 60e9), "ok", moment.tip_cm), moment.lit)
            assert not loop.steering.alerts()


def test_the_controller_learns_from_the_light_that_was_served(beans):
    def after_light(lit):
        controller, goal = load(beans.controller_file), Goal.of_target((2, 6))
        asked = controller.step(Observation.of_tip(0, (0, 3)), goal)
        controller.step(Observation.of_tip(5, None, lit=lit or asked), goal)
        return controller.axes[0].state.belief.shoot.x

    assert after_light({"left": 1.0}) < after_light(None) - 1e-4
