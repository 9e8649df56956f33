import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from plant_controller.controllers.rule import Rule
from plant_controller.paper.network import OUTPUT, Network, NetworkController, activate, sense
from plant_controller.steering import Steering
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_evolve.paper.arena import Arena, Networks, renumbered
from plant_evolve.paper.lanes import WIDTH, aligned_rows, rows
from plant_evolve.paper.method import Method
from plant_evolve.paper.neat import multineat
from plant_evolve.paper.network_search import RULE, NetworkSearch
from plant_evolve.paper.optimal import expected_scores
from plant_model.paper.tip_tables import CELL_CM
from plant_sim.paper.tip_plant import TipPlant, moved
from plant_sim.simulation import episode

pytest.importorskip("multineat")


@pytest.fixture(scope="module")
def search(bean_tables):
    search = NetworkSearch(bean_tables, 5.0, Method(MutateAddNeuronProb=0.1), seed=1)
    for generation in range(150):
        search.advance(search.score(generation)[0])
    return search


@njit
def step_in_lanes(before, after, wiring, scaling, inputs):
    given = rows(inputs, 0)
    for first in wiring.firsts[:-1]:
        sense(rows(before, first), scaling, given[0], given[1], given[2], given[3])
    activate(rows(before, 0), rows(after, 0), wiring.neurons, wiring.links)


def test_the_kernel_gives_multineat_s_outputs_and_python_s_very_bits(search):
    networks, scaling = search.population.networks, search.arena.scaling
    wiring, given = networks.wiring(), aligned_rows(4)
    assert len(wiring.neurons) > 4 * len(networks)
    assert any(link.IsRecurrent for one in search.population.genomes for link in one.LinkGenes)
    tips_and_targets = np.random.default_rng(0).uniform(-8, 18, (20, 4, WIDTH))
    values, outputs = aligned_rows(2, wiring.firsts[-1]), []
    for step, given[:] in enumerate(tips_and_targets):
        step_in_lanes(values[step % 2], values[1 - step % 2], wiring, scaling.singles(), given)
        outputs.append(values[1 - step % 2, wiring.firsts[:-1] + OUTPUT])

    for number, genome in enumerate(search.population.genomes):
        theirs = multineat().NeuralNetwork()
        genome.BuildPhenotype(theirs)
        ours = NetworkController(
            Network(scaling=scaling, links=renumbered(networks[number])), Rig()
        )
        for inputs, output in zip(tips_and_targets[..., number % WIDTH], outputs, strict=True):
            scaled = (inputs - np.array([0, 1, 0, 1]) * scaling.middle_y_cm) * scaling.per_cm
            theirs.Input([*scaled.tolist(), 1.0])
            theirs.Activate()
            ours.decide(inputs[:2], inputs[2:])
            assert output[number, number % WIDTH] == ours.values[OUTPUT]
            assert ours.values[OUTPUT] == pytest.approx(theirs.Output()[0], abs=5e-5)


class Twin:
    """A model plant with a lane's own noise, in 32 bits."""

    stem_cm = None

    def __init__(self, world, start_cm, draws):
        self._world, self._draws, self._tip = world, iter(draws), np.float32(start_cm)
        self._low, self._high = np.float32(world.extent_cm).reshape(2, 2).T

    @property
    def tip_cm(self):
        return self._tip.tolist()

    def grow(self, lit, minutes):
        rates, draw = self._world.rates[int("right" in lit)], next(self._draws)
        column, row = ((self._tip - self._low) * np.float32(1 / CELL_CM)).astype(int)
        cell = rates[min(row, rates.shape[0] - 1), min(column, rates.shape[1] - 1)]
        chance = self._world.noise[[draw, draw + WIDTH]]
        tip = moved(self._tip, cell[:2], cell[2:], chance, np.float32(minutes))
        self._tip = tip.clip(self._low, self._high)


def steer(plant, controller, course, steps):
    rig = Rig(duration_h=steps / 12)
    steering = Steering(controller, Task.through(*map(tuple, course[1:])), rig)
    taken = sum(1 for _ in episode(plant, steering, 0, noise_cm=0)) - 1
    scores = steering.sequence.scores()
    return scores.f1, scores.f2, taken


@pytest.mark.parametrize("limit", [150, None])
def test_kernel_episodes_go_exactly_as_the_node_s_steering_does(search, limit):
    arena, population = search.arena, search.population.networks
    episodes = arena.episodes(np.random.default_rng(2), 3)
    episodes = episodes._replace(draws=episodes.draws[:limit])
    episodes.courses[0, 2] = episodes.courses[0, 1] + 0.05  # Two targets that end at one tip.
    links = [RULE, [(4, OUTPUT, 1.0)], *(population[number] for number in range(0, 50, 4))]
    scores, steps = arena.run(Networks.of(links), episodes)

    expected = [
        steer(
            Twin(arena.world, episodes.courses[lane, 0], episodes.draws + lane),
            NetworkController(Network(scaling=arena.scaling, links=renumbered(network)), Rig()),
            episodes.course(lane),
            len(episodes.draws),
        )
        for network in links
        for lane in range(3)
    ]
    assert scores.reshape(-1, 2) == pytest.approx(np.array(expected)[:, :2], abs=1e-5)
    assert steps == sum(taken for *_, taken in expected)


def test_kernel_python_and_dynamic_programming_agree_on_rule(bean_tables):
    arena, rng = Arena(bean_tables, 5.0, 0), np.random.default_rng(3)
    episodes = arena.episodes(rng, WIDTH)
    episodes.courses[:], limit = episodes.courses[0], 500
    runs = [episodes._replace(draws=arena.draws(rng)[:limit]) for _ in range(100)]
    in_kernel = np.mean([arena.run(Networks.of([RULE]), e)[0] for e in runs], axis=(0, 1, 2))
    course = episodes.course(0)
    in_python = [steer(TipPlant(bean_tables, s), Rule(Rig()), course, limit) for s in range(60)]
    best, on_grid = expected_scores(bean_tables, course, 5.0, limit)
    assert np.mean(in_python, axis=0)[:2] == pytest.approx(in_kernel, abs=0.08)
    assert on_grid == pytest.approx(in_kernel, abs=0.03)
    assert (in_kernel + 0.02 < best).all() and (best <= 1).all()


def test_a_processor_without_wide_vectors_gives_the_same_bits(search, tmp_path):
    job = search.arena, search.population.networks
    script = """
import numpy, pickle, sys
arena, networks = pickle.load(sys.stdin.buffer)
pickle.dump(arena.run(networks, arena.episodes(numpy.random.default_rng(4), 15)), sys.stdout.buffer)
"""
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, input=pickle.dumps(job), env=os.environ | plain)
    scores, steps = job[0].run(job[1], job[0].episodes(np.random.default_rng(4), 15))
    assert np.array_equal(pickle.loads(output)[0], scores)
    assert pickle.loads(output)[1] == steps


def test_the_cache_is_used_until_an_imported_module_changes(tmp_path):
    (tmp_path / "plant_user.py").write_text(
        "from plant_evolve.paper.compiling import kernel, shared\n"
        "from plant_used import twice\n"
        "shared(twice)\n"
        "@kernel\n"
        "def call(x): return twice(x)\n"
    )
    script = "from plant_user import call; print(call(4), len(call.stats.cache_hits))"
    seen = []
    for factor in (2, 2, 3):
        (tmp_path / "plant_used.py").write_text(f"def twice(x): return {factor} * x\n")
        command = [sys.executable, "-B", "-c", script]
        seen.append(subprocess.check_output(command, cwd=tmp_path, text=True).split())
    assert seen == [["8", "0"], ["8", "1"], ["12", "0"]]


def test_a_course_ends_at_a_target_where_the_model_s_held_tip_stalls(bean_tables):
    rates = bean_tables.rates.copy()
    rates[..., 0], rates[..., 1] = np.array([-0.01, 0.03])[:, None, None], 0.003
    rates[:, round((9 - bean_tables.corner_cm[1]) / CELL_CM) :, :, 1] = [[[-0.002]], [[0.006]]]
    arena = Arena(dataclasses.replace(bean_tables, rates=rates), 5.0, 0)
    episodes = arena.episodes(np.random.default_rng(0), 50)
    for number in range(50):
        heights = episodes.course(number)[:, 1]
        assert len(heights) >= 3 and heights[-2] < 9.1 and heights[-1] > 8.9
