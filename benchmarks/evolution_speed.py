"""Plant steps a second on one core: the kernel, its peers, and the whole `growbox evolve`.

    pip install jax neat-python
    python benchmarks/evolution_speed.py

Every row runs the same episodes, on the populations of five generations of a real evolution.
"""

import json
import os
import resource
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import evolution_peers as peers
import numpy as np
from evolution_model import GROWBOX, write_bean_model

from plant_controller.paper.network import INPUTS
from plant_evolve.paper.arena import renumbered
from plant_evolve.paper.method import Method
from plant_evolve.paper.network_search import NetworkSearch
from plant_model.model_file import read_tables

SAMPLED = (50, 150, 250, 350, 450)


def seconds_a_step(run, repeats=3):
    timings = []
    for _ in range(repeats):
        start = time.process_time()
        steps = run()
        timings.append((time.process_time() - start) / steps)
    return min(timings)


def contenders(search):
    arena, population = search.arena, search.population
    episodes = arena.episodes(np.random.default_rng(0), 15)
    networks = [
        renumbered(population.networks[number]) for number in range(len(population.genomes))
    ]
    plants = arena.world, episodes
    multineat = [*map(peers.multineat_decider, population.genomes[::10])]
    neat_python = [*map(peers.neat_python_decider, networks[::10])]
    return {
        "MultiNEAT from a Python loop": peers.python_loop(*plants, multineat),
        "neat-python from a Python loop": peers.python_loop(*plants, neat_python),
        "JAX, padded matrices": peers.jax_padded(*plants, networks),
        "JAX, one network's links compiled in": peers.jax_fixed(*plants, networks),
        "growbox's kernel": lambda: arena.run(population.networks, episodes)[1],
    }


def whole_process(model, method):
    """Return the seconds of processor time that the command takes, and its plant steps."""
    out = model.with_name(f"{method}.json")
    command = [*GROWBOX, "evolve", model, "--method", method, "--out", out, "--json"]
    subprocess.run([*command, "--generations", "1"], check=True, capture_output=True)
    timings = []
    for _ in range(3 if method == "paper" else 1):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        steps = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["steps"]
        timings.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(timings), steps


def main(folder):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    model = write_bean_model(folder / "model.npz", memory=True)
    search = NetworkSearch(read_tables(model), 5.0, Method(), seed=0)
    costs, hidden = defaultdict(list), []
    for generation in range(max(SAMPLED) + 1):
        if generation in SAMPLED:
            hidden.append(np.mean([g.NumNeurons() for g in search.population.genomes]) - INPUTS - 1)
            for name, run in contenders(search).items():
                costs[name].append(seconds_a_step(run))
        search.advance(search.score(generation)[0])

    print("Million plant steps a second")
    print(f"{'hidden neurons':38}", *(f"{size:7.1f}" for size in hidden), "    all")
    for name, cost in costs.items():
        print(f"{name:38}", *(f"{1e-6 / seconds:7.3g}" for seconds in (*cost, np.mean(cost))))
    loops = {name.split()[0]: np.mean(cost) for name, cost in costs.items() if "Python" in name}
    jitted = min(np.mean(cost) for name, cost in costs.items() if "JAX" in name)
    kernel = np.mean(costs["growbox's kernel"])
    print(f"\nThe kernel is {jitted / kernel:.1f} times as fast as the faster JAX loop.")
    for method in ("paper", "memory"):
        seconds, steps = whole_process(model, method)
        rate = steps / seconds
        ratios = ", ".join(f"{rate * cost:.0f} times {name}" for name, cost in loops.items())
        print(f"evolve --method {method}: {seconds:.2f} s, {rate / 1e6:.0f} million/s, {ratios}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
