import csv
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK
from plant_evolve.evolution import Evolution
from plant_evolve.paper.method import Table1
from plant_evolve.paper.neat import Population
from plant_evolve.paper.network_search import fitness_of
from plant_sim.plants.bean import Bean
from plant_sim.simulation import episode

pytest.importorskip("multineat")


@pytest.mark.parametrize("size", [50, 13])
def test_the_population_keeps_its_size_and_holds_only_new_genomes(size):
    population, rng = Population(Table1(PopulationSize=size), seed=0), np.random.default_rng(0)
    for _ in range(200):
        population.advance(rng.uniform(-3, 1, size))
        species = population._population.Species
        assert sum(len(one.Individuals) for one in species) == len(population.networks) == size
        assert not any(genome.IsEvaluated() for genome in population.genomes)


def test_negative_fitnesses_still_guide_the_search():
    population = Population(Table1(), seed=0)
    for _ in range(60):
        first_weights = population.networks.links["weight"][population.networks.bounds[:-1]]
        population.advance(-2.0 - abs(first_weights.astype(float) - 7))
    assert abs(first_weights - 7).min() < 0.2


def test_f1_is_the_worst_episode_and_f2_the_mean():
    scores = np.array([[(0.9, 1.0), (-2.0, 0.0), (0.5, 0.5)]])
    assert (fitness_of(scores, "f1"), fitness_of(scores, "f2")) == ([-2.0], [0.5])


def test_the_default_evolution_steers_unseen_beans_as_well_as_rule(bean_model, tmp_path):
    origin = Evolution(bean_model, seed=7).run(tmp_path / "c.json").origin

    def f1(controller, seed):
        steering = Steering(controller, PAPER_TASK, Rig())
        list(episode(Bean(seed), steering, seed))
        return steering.sequence.scores().f1

    evolved, rule = load(tmp_path / "c.json"), load("rule")
    assert np.mean([f1(evolved, seed) - f1(rule, seed) for seed in range(500, 530)]) > -0.03
    assert len(origin.best) == origin.generations == 500
    assert origin.best[0] < origin.score < max(origin.best)


def test_a_network_decides_over_topics_as_it_does_from_python(bean_model, tmp_path):
    pytest.importorskip("rclpy")
    links = Evolution(bean_model, generations=200).run(tmp_path / "c.json").policy["links"]
    command = [sys.executable, "-m", "plant_bringup", "run", "sim", "--plant", bean_model]
    subprocess.run([*command, "--controller", "c.json", "--out", "run"], cwd=tmp_path, check=True)
    *steps, _ = csv.DictReader((tmp_path / "run/steps.csv").read_text().splitlines())
    controller = load(tmp_path / "c.json")
    for step in (step for step in steps if step["status"] == "ok"):
        tip, target = ([float(step[f"{of}{a}_cm"]) for a in "xy"] for of in ("", "target_"))
        assert float(step["command_right"]) == controller.decide(tip, target).get("right", 0)
    assert len(links) > 5 and len(steps) > 100
    assert 2 <= len({step["target_id"] for step in steps}) <= 6


def test_a_killed_evolution_resumes_to_the_same_file(bean_model, tmp_path):
    Evolution(bean_model, generations=400, seed=3).run(tmp_path / "whole.json")
    out = tmp_path / "cut" / "c.json"
    command = [sys.executable, "-m", "plant_bringup", "evolve", bean_model, "--out", out]
    command += ["--generations", "400", "--seed", "3", "--json"]
    for stop, size in ((signal.SIGINT, 20_000), (signal.SIGKILL, 100_000)):
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while sum(journal.stat().st_size for journal in out.parent.glob(".*.resume")) < size:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert not out.exists()
    (journal,) = out.parent.iterdir()
    journal.write_bytes(journal.read_bytes()[:-300])

    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Resuming after generation" in finished.stderr
    assert out.read_bytes() == (tmp_path / "whole.json").read_bytes()
    assert json.loads(finished.stdout)["steps"] == json.loads(out.read_text())["origin"]["steps"]
    assert list(out.parent.iterdir()) == [out]


def test_another_seed_neither_takes_nor_destroys_an_interrupted_run(seedling_model, tmp_path):
    def interrupt(done):
        if done == 5:
            raise KeyboardInterrupt

    def evolve(seed, name, on_progress=None):
        return Evolution(seedling_model, generations=9, seed=seed).run(tmp_path / name, on_progress)

    with pytest.raises(KeyboardInterrupt):
        evolve(1, "c.json", interrupt)
    assert evolve(2, "c.json") == evolve(2, "other.json") != evolve(1, "third.json")
    assert len(list(tmp_path.glob(".c.json*"))) == 1


def test_asking_for_memory_that_the_model_lacks_is_refused(bean_model):
    with pytest.raises(GrowboxError, match="has no memory"):
        Evolution(bean_model, method="memory")
