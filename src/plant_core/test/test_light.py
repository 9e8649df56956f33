"""From lamps to pulls, and from a wanted pull to shares."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from plant_core.errors import GrowboxError
from plant_core.light import LightField
from plant_core.rig import Rig, load_planar_rig, load_rig

TWO_CAMERAS = [{"name": "front"}, {"name": "side"}]


def rig_of(*lamps, **more):
    named = [{"name": f"lamp{number}", **lamp} for number, lamp in enumerate(lamps)]
    return Rig.model_validate({"lamps": named, **more})


@given(st.floats(-2, 2))
def test_two_equal_lamps_split_the_step_in_proportion(wanted):
    shares = LightField(Rig()).shares_for([wanted])
    assert shares.get("right", 0) == pytest.approx(np.clip((1 + wanted) / 2, 0, 1), abs=0.0005001)
    assert sum(shares.values()) == pytest.approx(1)


def test_a_weak_lamp_gets_more_of_even_light_and_one_that_repels_pulls_away():
    light = LightField(rig_of({"x_cm": -30, "brightness": 0.5}, {"x_cm": 30}))
    assert light.even == {"lamp0": 0.667, "lamp1": 0.333}
    light = LightField(
        rig_of({"x_cm": -30}, {"x_cm": 30, "effect": "feeds"}, {"x_cm": -9, "effect": "repels"})
    )
    assert [light.pull({f"lamp{number}": 1}) for number in range(3)] == [-1, 0, 1]
    assert light.shares_for([1]) == {"lamp2": 1}


def test_of_lamps_that_pull_alike_the_outermost_is_used():
    light = LightField(rig_of({"x_cm": -35}, {"x_cm": 10}, {"x_cm": 0}, {"x_cm": 35}))
    assert light.even == {"lamp0": 0.5, "lamp3": 0.5}


@given(
    seed=st.integers(0, 1000), plants=st.integers(1, 3), cameras=st.sampled_from([[], TWO_CAMERAS])
)
def test_no_other_shares_come_nearer_to_the_wanted_pulls(seed, plants, cameras):
    rng = np.random.default_rng(seed)
    angles = [0.3, 3.0, *rng.uniform(0, math.tau, rng.integers(0, 5))]
    lamps = [
        {"x_cm": 35 * math.cos(a), "z_cm": 35 * math.sin(a), "brightness": rng.uniform(0.3, 1)}
        for a in angles
    ]
    pots = [{"name": f"p{number}", "x_cm": 12 * number} for number in range(plants)]
    rig = rig_of(*lamps, plants=pots, cameras=cameras)
    light, wanted = LightField(rig), rng.uniform(-1, 1, (plants, rig.level_axes))
    pulls = np.array([[each[name] for each in light.pulls] for name in rig.lamp_names])

    def miss(shares):
        return ((np.tensordot(shares, pulls, 1) - wanted) ** 2).sum()

    fills_the_step = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    start = np.full(len(lamps), 1 / len(lamps))
    best = minimize(miss, start, bounds=[(0, 1)] * len(lamps), constraints=fills_the_step)
    ours = light.shares_for(*wanted.tolist())
    assert sum(ours.values()) == pytest.approx(1) and min(ours.values()) > 0
    assert miss([ours.get(name, 0) for name in rig.lamp_names]) < best.fun + 0.005


def test_a_rig_file_may_list_cameras_and_plants_which_the_commands_refuse(tmp_path):
    (path := tmp_path / "rig.yaml").write_text(
        "cameras: [{name: front}, {name: side, width: 640}]\n"
        "plants: [{name: a}, {name: b, x_cm: 12}]"
    )
    rig = load_rig(path)
    assert [camera.width for camera in rig.cameras] == [2592, 640]
    assert rig.bases_cm == ((0, 0, 0), (12, 0, 0))
    assert (Rig().cameras, Rig().bases_cm) == ((Rig().camera,), ((0, 0),))
    with pytest.raises(GrowboxError, match="several cameras or plants"):
        load_planar_rig(path)
