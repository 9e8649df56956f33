import math

import numpy as np
import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, Task
from plant_core.tracks import Track
from plant_evolve.evolution import Evolution
from plant_model.arithmetic import clip, cos, exp, maximum, minimum, sin, where
from plant_sim.batch.rollout import arrivals
from plant_sim.batch.state import flatten, unflatten
from plant_sim.batch.tracing import LANES, Kernel
from plant_sim.forecast import forecast
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plant_of
from plant_sim.simulation import episode

RIG = Rig()


def test_compiled_lanes_compute_what_python_does():
    def step(state, inputs):
        a, b = np.array([[1, inputs[0]], [0, 0.5]]) @ np.array(state[:2])
        mixed = clip(-a, 2.0) / (1 + b**2) ** 0.5 + 1 / (2 + abs(b))
        mixed += where(a == b, 5.0, minimum(sin(a), cos(b))) + maximum(exp(-abs(a)), 0.5) - (b != b)
        return [mixed, b - ((a > b) & (a <= 1)) + (a >= 0) - (b < 0), state[2]], 1.0

    rng = np.random.default_rng(0)
    state, inputs = (rng.standard_normal(s, np.float32) for s in ((3, LANES), (4, 1, LANES)))
    expected = state.T.tolist()
    for row in inputs:
        expected = [step(s, [i])[0] for s, i in zip(expected, row[0].tolist(), strict=True)]
    Kernel(step, 3, 1).run(state, inputs)
    assert pytest.approx(np.array(expected), abs=1e-4) == state.T


def test_a_kernel_refuses_branches_and_arrays_that_do_not_fit():
    with pytest.raises(TypeError, match="branch"):
        Kernel(lambda state, inputs: ([max(state[0], 1)], 1.0), 1, 1)
    with pytest.raises(TypeError, match="square"):
        Kernel(lambda state, inputs: ([state[0] ** 2.5], 1.0), 1, 1)
    with pytest.raises(TypeError):
        Kernel(lambda state, inputs: ([math.tan(state[0])], 1.0), 1, 1)
    with pytest.raises(ValueError, match="fit"):
        Kernel(lambda state, inputs: (inputs, 1.0), 1, 1).run(np.ones((1, 2)), np.ones((1, 1, 2)))


@pytest.mark.parametrize("kind", ["memory", "paper", "rule"])
def test_the_kernel_and_the_node_decide_alike_on_the_same_tips(beans, tmp_path, kind):
    name = {"memory": beans.controller_file, "paper": tmp_path / "c.json", "rule": "rule"}[kind]
    if kind == "paper":
        Evolution(beans.model_file, method="paper", generations=20).run(name)
    moments = [*episode(Bean(50, RIG), Steering(load(name), PAPER_TASK, RIG), 50)][:-1]
    law = load(name).law()
    like = law.initial_state(moments[0].tip_cm)

    def step(state, seen):
        after, pull = law.step(unflatten(like, iter(state[1:])), seen[:2], seen[2:])
        return [pull, *flatten(like, after)], 1.0

    first = np.array([0, *flatten(like, like)], np.float32)
    state, kernel, lights = np.repeat(first[:, None], LANES, 1), Kernel(step, len(first), 4), []
    for moment in moments:
        seen = np.array([*moment.tip_cm, *moment.decision.target_cm], np.float32)
        kernel.run(state, np.repeat(seen[None, :, None], LANES, 2))
        lights.append(state[0, -1])
    expected = [LightField(RIG).pull(moment.decision.command) for moment in moments]
    assert lights == pytest.approx(expected, abs=0.01)


def test_compiled_arrivals_match_the_same_model_stepped_through_steering(beans):
    points = [(3, 6), (-6.5, 9)]
    lists = np.array([points, [(20, 5), (np.nan, np.nan)]], float)
    fast, hopeless = arrivals(beans.model.memory, load("rule"), RIG, lists, plants=2000)
    slow = []
    for seed in range(300):
        steering = Steering(load("rule"), Task.through(*points), RIG)
        for _ in episode(plant_of(beans.model, seed), steering, seed):
            pass
        slow.append(
            [a.ended_min if a.state == "reached" else np.nan for a in steering.sequence.attempts]
        )
    assert np.isnan(hopeless).all()
    assert np.isfinite(fast).mean(0) == pytest.approx(np.isfinite(slow).mean(0), abs=0.07)
    assert np.nanmedian(fast, 0) == pytest.approx(np.nanmedian(slow, 0), rel=0.04)


def test_forecasts_from_mid_run_start_at_the_plant_and_foresee_its_arrival(beans):
    controller, model, task = load(beans.controller_file), beans.model.memory, Task.through((2, 9))
    moments = [*episode(Bean(52, RIG), Steering(controller, task, RIG), 52)]
    past = moments[:-60]
    lit = np.array([[m.lit.get(lamp, 0) for lamp in RIG.lamp_names] for m in past])
    track = Track("", np.array([m.time_min for m in past]), lit, np.array([m.tip_cm for m in past]))
    times = arrivals(model, controller, RIG, np.array([[(2.0, 9.0)]]), history=track)
    assert np.isfinite(times).mean() > 0.9
    assert np.nanmedian(times) == pytest.approx(moments[-1].time_min, abs=90)
    ahead = forecast(model, controller, RIG, task, track, minutes=180, plants=8)
    for step in (0, 36):
        assert ahead.tip_cm[:, step].mean(0) == pytest.approx(moments[step - 61].tip_cm, abs=0.4)
