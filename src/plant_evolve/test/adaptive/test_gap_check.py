import numpy as np
import pytest

from plant_controller import load
from plant_controller.run_log import LoggedLoop
from plant_controller.steering import Steering
from plant_core.observation import Observation, Sighting
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.prior import built_in_prior
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plants_named
from plant_sim.simulation import episode

RIG = Rig()
TASK = Task.through((0.5, 6), (-0.5, 9), (0.5, 30))
FAULT = 300


def alerts(
    name,
    seed=50,
    family="bean",
    shine=lambda step, lit: lit,
    see=lambda step, tip: tip,
    prior=None,
    steps=FAULT + 150,
):
    """Return each step's alerts as one text."""
    steering = Steering(load(name), TASK, RIG, prior=prior or built_in_prior())
    plant, rng, found = plants_named(family, RIG).make(seed), np.random.default_rng(seed), []
    lit = None
    for step in range(steps):
        tip = see(step, plant.tip_cm + rng.normal(0, 0.05, 2))
        # Past the gate, which would keep a jump from the check under test.
        observation = Observation.of_tip(5 * step, tuple(tip.tolist()), lit=lit)
        lit = steering.decide(observation, steering.observe(observation)).command
        plant.grow(shine(step, lit), 5)
        found.append(" ".join(steering.alerts()))
    return found


@pytest.mark.parametrize("family", ["bean", "sunflower", "vine"])
@pytest.mark.parametrize("name", ["adaptive", "rule", "alternate"])
def test_healthy_runs_raise_nothing_with_no_fit(family, name):
    assert not any(alerts(name, family=family))


def test_nor_with_a_fitted_prior(beans):
    assert not any(alerts("adaptive", prior=beans.model.prior))


@pytest.mark.parametrize("name", ["adaptive", "rule"])
def test_a_dead_lamp_is_mostly_named_within_twelve_hours_and_cleared_once_mended(name):
    def shine(step, lit):
        return lit | {"left": 0} if FAULT <= step < FAULT + 144 else lit

    runs = [alerts(name, seed, shine=shine, steps=FAULT + 340) for seed in range(50, 54)]
    named = [found for found in runs if "not answering the left lamp" in found[FAULT + 144]]
    assert not any(
        any(found[:FAULT]) or "the right lamp" in "".join(found[: FAULT + 144]) for found in runs
    )
    assert len(named) >= 3
    assert sum(not found[-1] for found in named) >= 2


@pytest.mark.parametrize("first", [0, FAULT])
def test_swapped_lamps_are_named(first):
    def shine(step, lit):
        return {"left": lit.get("right", 0), "right": lit.get("left", 0)} if step >= first else lit

    found = alerts("adaptive", shine=shine)
    assert not any(found[:first])
    assert any("swapped" in text for text in found[first : first + 144])


def test_a_noisier_detector_raises_nothing():
    rng = np.random.default_rng(0)
    assert not any(alerts("rule", see=lambda _, tip: tip + rng.normal(0, 0.15, 2)))


@pytest.mark.parametrize("scale_cm", [0, 1, 5, 120])
def test_senseless_tips_break_neither_the_check_nor_the_controller(scale_cm):
    steering, rng = (
        Steering(
            load("adaptive"), Task.through((0, 500)), Rig(duration_h=200), prior=built_in_prior()
        ),
        np.random.default_rng(0),
    )
    with np.errstate(over="raise", invalid="raise"):
        for step in range(1200):
            observation = Observation.of_tip(
                5 * step, tuple(rng.normal(0, scale_cm, 2).tolist()), lit={"left": rng.random()}
            )
            assert sum(
                steering.decide(observation, steering.observe(observation)).command.values()
            ) == pytest.approx(1)


def test_a_wilting_plant_is_noticed():
    found = alerts("adaptive", see=lambda step, tip: tip * (1, 0.99 ** max(step - FAULT, 0)))
    assert not any(found[:FAULT])
    assert "wilted" in found[FAULT + 60]


def test_a_detector_that_jumps_to_a_leaf_is_noticed_but_one_bad_frame_is_not():
    def jumping(frames):
        return lambda step, tip: tip + 2.5 * (FAULT <= step < FAULT + frames)

    assert "jumped" in alerts("adaptive", see=jumping(200))[FAULT + 3]
    assert not any(alerts("adaptive", see=jumping(1)))


def test_a_healthy_run_replayed_under_another_controller_raises_nothing():
    loop = LoggedLoop(Steering(load("adaptive"), TASK, RIG, prior=built_in_prior()))
    for moment in episode(Bean(50), Steering(load("rule"), TASK, Rig(duration_h=40)), 50):
        (seen,) = moment.observation.plants
        loop.step(Sighting(round(moment.time_min * 60e9), seen.status, seen.tip_cm), moment.lit)
        assert not loop.steering.alerts()
