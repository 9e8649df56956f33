import math
from dataclasses import astuple, replace

import numpy as np
import pytest

from plant_controller import load
from plant_controller.law import Reading
from plant_controller.steering import Steering
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK
from plant_evolve.evolution import Evolution
from plant_model.arithmetic import clip, exp, maximum, minimum, ramp, where
from plant_sim.batch.kernel import Kernel
from plant_sim.batch.state import flatten, unflatten
from plant_sim.batch.tracing import LANES
from plant_sim.evaluation import evaluate
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import FAMILIES, plants_named, plants_of
from plant_sim.simulation import episode

RIG = Rig()


def test_compiled_lanes_compute_what_python_does():
    def step(state, inputs):
        a, b = np.array([[1, inputs[0]], [0, 0.5]]) @ np.array(state[:2])
        mixed = clip(-a, 2.0) / (1 + b**2) ** 0.5 + 1 / (2 + abs(b)) + abs(a) ** abs(state[2])
        mixed += where(a == b, 5.0, minimum(ramp(a), b)) + maximum(exp(-abs(b)), 0.5) - (b != b)
        return [clip(mixed, 3.0), b - ((a > b) & (a <= 1)) + (a >= 0) - (b < 0), state[2]], [a], 1.0

    rng, plants = np.random.default_rng(0), 2 * LANES
    state, inputs = (rng.standard_normal(s, np.float32) for s in ((3, 3, plants), (4, 1, plants)))
    expected = state.reshape(3, -1).T.tolist()
    for row in inputs:
        pairs = zip(expected, row[0].tolist() * 3, strict=True)
        expected, last, _ = zip(*(step(s, [i]) for s, i in pairs), strict=True)
    outputs = Kernel(step, 3, 1).run(state, inputs)
    assert pytest.approx(np.array(expected), abs=1e-3) == state.reshape(3, -1).T
    assert pytest.approx(np.ravel(last), abs=1e-3) == outputs[-1].ravel()


def test_a_kernel_refuses_branches_and_arrays_that_do_not_fit():
    with pytest.raises(TypeError, match="branch"):
        Kernel(lambda state, inputs: ([max(state[0], 1)], state, 1.0), 1, 1)
    with pytest.raises(TypeError):
        Kernel(lambda state, inputs: ([math.tan(state[0])], state, 1.0), 1, 1)
    with pytest.raises(ValueError, match="fit"):
        Kernel(lambda state, inputs: (inputs, state, 1.0), 1, 1).run(
            np.ones((1, 1, 2)), np.ones((1, 1, 2))
        )


@pytest.mark.parametrize("name", ["adaptive", "pid", "paper", "rule"])
def test_the_kernel_and_the_node_decide_alike_on_the_same_steps(beans, tmp_path, name):
    if name == "paper":
        Evolution(beans.model_file, method="paper", generations=20).run(name := tmp_path / "c.json")
    moments = [*episode(Bean(50), Steering(load(name), PAPER_TASK, RIG), 50)][:-1]
    law, light = load(name).law(), LightField(RIG)
    like = law.initial_state(moments[0].tip_cm)

    def step(state, row):
        after, pull = law.step(unflatten(like, iter(state)), Reading(row[:2], *row[2:4]), row[4:])
        return flatten(like, after), [pull], 1.0

    rows = [
        (*m.tip_cm, bool(m.observation.tip_cm), light.pull(m.lit), *m.decision.target_cm)
        for m in moments
    ]
    assert not all(row[2] for row in rows), "some tips are lost"
    state, inputs = (
        np.float32(a)[..., None].repeat(LANES, -1)
        for a in (flatten(like, like), np.nan_to_num(rows))
    )
    pulls = Kernel(step, len(state), 6).run(state[:, None].copy(), inputs)[:, 0, 0, 0]
    assert pulls == pytest.approx(
        [light.pull(moment.decision.command) for moment in moments], abs=0.02
    )


@pytest.mark.parametrize("family", [*FAMILIES, "fitted"])
def test_compiled_scores_are_those_of_the_same_plants_stepped_in_python(beans, family):
    plants = plants_of(beans.model, RIG) if family == "fitted" else plants_named(family, RIG)
    fast, slow = (
        evaluate({"": load("pid")}, each, RIG, plants.task, range(3), workers=1)[""]
        for each in (plants, replace(plants, family=None))
    )
    for ours, true in zip(fast, slow, strict=True):
        ours_and_true = ([value or 0 for value in astuple(each.scores)] for each in (ours, true))
        assert next(ours_and_true) == pytest.approx(next(ours_and_true), rel=0.03, abs=0.003)
        assert abs(ours.reachable - true.reachable) <= 1
