"""The one closed loop, on several plants, on two level axes and through Gymnasium."""

import math
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, Task
from plant_sim.plants.bean import Bean
from plant_sim.simulation import Simulation, closed_loop, episode

ENVIRONMENT = "plant_sim:growbox/Steer-v0"


class Leaning:
    """A straight shoot that leans along every level axis of its rig."""

    stem_cm = None

    def __init__(self, rig):
        self._light, self._lean, self._length = LightField(rig), np.zeros(rig.level_axes), 2.0

    @property
    def tip_cm(self):
        x, *z = (self._length * self._lean).tolist()
        return x, self._length * math.sqrt(1 - self._lean @ self._lean), *z

    def grow(self, lit, minutes):
        pull = [self._light.pull(lit, 0, axis) for axis in range(len(self._lean))]
        self._lean += (0.7 * np.array(pull) - self._lean) * minutes / 150
        self._length += 0.004 * minutes


def test_a_plant_with_two_level_axes_is_steered_and_scored_by_the_same_code():
    places = {"left": (-35, 0), "right": (35, 0), "front": (0, 35), "back": (0, -35)}
    lamps = [{"name": name, "x_cm": x, "z_cm": z} for name, (x, z) in places.items()]
    rig = Rig.model_validate({"lamps": lamps, "cameras": [{"name": "a"}, {"name": "b"}]})
    steering = Steering(load("rule", rig), Task.through((1, 6, 2), (-2, 10, -1), (0, 11, -20)), rig)
    list(episode(Leaning(rig), steering, 0))
    assert [attempt.state for attempt in steering.sequence.attempts][:2] == ["reached"] * 2
    assert steering.scores().reached == 2, "the last is in line along x alone"


def test_plants_that_share_lamps_are_steered_jointly():
    lamps = [{"name": name, "x_cm": x} for name, x in (("left", -35), ("middle", 6), ("right", 47))]
    rig = Rig.model_validate({"lamps": lamps, "plants": [{"name": "a"}, {"name": "b", "x_cm": 12}]})
    steering = Steering(load("rule", rig), [Task.through((3, 8)), Task.through((9, 8))], rig)
    plants = [Leaning(rig.centred_on(pot)) for pot in rig.plants]
    moments = list(closed_loop(Simulation(plants, rig, 0), steering))
    assert moments[0].decision.command == {"middle": 1.0}
    assert [plant.scores().reached for plant in steering.plants] == [1, 1]


def test_the_environment_passes_gymnasiums_check():
    small = Rig(camera={"width": 160, "height": 120, "anchor_px": (80, 105), "px_per_cm": 10})
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(ENVIRONMENT, rig=small, render_mode="rgb_array").unwrapped)


def test_an_agent_that_follows_the_rule_gets_the_rules_run():
    steering = Steering(load("rule"), PAPER_TASK, Rig())
    tips = [steering.plants[0].tip_cm for _ in episode(Bean(7), steering, 7)]
    env = gymnasium.make(ENVIRONMENT)
    observations, rewards, is_over = [env.reset(seed=7)[0]], [], False
    while not is_over:
        x, _, target_x, *_ = observations[-1]
        observation, reward, terminated, truncated, info = env.step([1 if target_x > x else -1])
        observations.append(observation)
        rewards.append(reward)
        is_over = terminated or truncated
    assert np.array(observations)[:, :2] == pytest.approx(np.array(tips), abs=1e-5)
    assert (info["f1"], info["reached"]) == (
        steering.scores().f1,
        steering.scores().reached,
    ) and terminated
    assert sum(reward > 0 for reward in rewards) == info["reached"] > 0


@pytest.mark.parametrize("plant", ["bean", "vine", "examples/hinged_plant.py:Hinged"])
def test_each_of_a_vector_is_the_single_environment_of_its_seed_and_starts_again(
    plant, pytestconfig, monkeypatch
):
    monkeypatch.chdir(pytestconfig.rootpath)
    options = {
        "plant": plant,
        "rig": Rig(duration_h=20),
        "targets": Task.through((0.5, 4), (0, 30)),
    }
    many, one = (
        gymnasium.make_vec(ENVIRONMENT, 3, **options),
        gymnasium.make(ENVIRONMENT, **options),
    )
    observation, _ = one.reset(seed=12)
    assert many.reset(seed=10)[0][2] == pytest.approx(observation, abs=1e-4)
    for step in range(240):
        action = np.clip(observation[2:3] - observation[:1], -1, 1).round(2)
        observations, rewards, terminated, truncated, infos = many.step(np.tile(action, (3, 1)))
        observation, reward, *_, info = one.step(action)
        assert [*observations[2], rewards[2]] == pytest.approx([*observation, reward], abs=3e-3)
        assert truncated.all() == (step == 239) and not terminated.any()
    assert {name: infos[name][2] for name in info} == pytest.approx(info, abs=3e-3)
    assert info["reached"] == 1 and many.observation_space.contains(observations)
    observations, rewards, _, truncated, _ = many.step(np.zeros((3, 1), np.float32))
    assert not (observations[:, 5].any() or rewards.any() or truncated.any())
    assert len(set(observations[:, 1])) == 3 or ":" in plant


def test_a_vector_ends_each_plant_with_its_targets():
    envs = gymnasium.make_vec(ENVIRONMENT, 20, targets=Task.through((0, 4)))
    observations, _ = envs.reset(seed=0)
    ends = np.zeros(20, int)
    for _ in range(400):
        observations, _, terminated, truncated, infos = envs.step(-np.sign(observations[:, :1]))
        assert (infos.get("_f2", terminated) == terminated).all() and not truncated.any()
        assert (observations[terminated, 1] > 3.6).all()
        ends += terminated
    assert ends.min() >= 2
