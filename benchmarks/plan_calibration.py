"""Do plan's chances come true? Rates random targets on fitted models, and steers unseen plants.

python benchmarks/plan_calibration.py [--family NAME] [--fits N] [--fitted PLANTS]

Each cell is the mean chance and the share reached, in percent.
"""

import argparse
from itertools import pairwise

import numpy as np
from tables import heading, row

from plant_controller import load
from plant_controller.run_log import shared_prior
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.fit.selection import fit_model
from plant_sim.evaluation import unseen_seeds
from plant_sim.plants.registry import plants_named, plants_of
from plant_sim.reachability import Planner
from plant_sim.simulation import alternating_track

RIG = Rig()
BANDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def random_task(rng, top_cm):
    """One to three rising targets, from easy to far out of reach."""
    places = np.sort(rng.choice(6, rng.integers(1, 4), replace=False))
    heights = 4 + (top_cm - 4) * (places + rng.uniform(0, 0.4, len(places))) / 5.4
    sideways = rng.uniform(-0.9, 0.9, len(heights)) * heights
    return Task.through(*zip(sideways.tolist(), heights.tolist(), strict=True))


def chances(planner, tasks):
    return np.array([outlook.chance for task in tasks for outlook in planner.outlook(task)])


def report(name, rated, reached):
    band = np.digitize(rated, BANDS[1:-1], right=True)
    means = {b: 100 * np.mean([rated[band == b], reached[band == b]], axis=1) for b in set(band)}
    cells = (
        "{:.0f}, {:.0f}".format(*means[b]) if b in means else "-" for b in range(len(BANDS) - 1)
    )
    row(name, *cells, f"{max(map(np.ptp, means.values())):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", default="bean")
    parser.add_argument("--fits", type=int, default=5)
    parser.add_argument("--fitted", type=int, default=6)
    parser.add_argument("--lists", type=int, default=120)
    parser.add_argument("--first", type=int, default=100)
    asked = parser.parse_args()
    plants, rng = plants_named(asked.family, RIG), np.random.default_rng(asked.first)
    tasks = [random_task(rng, 8 if asked.family == "sunflower" else 17) for _ in range(asked.lists)]
    # The same planner steers true plants of the family, none of which was fitted.
    reached = chances(Planner(plants, load("adaptive"), RIG, seed=asked.first), tasks)
    heading("Fit", *(f"{a:.0%}–{b:.0%}" for a, b in pairwise(BANDS)), "Worst gap")
    every = []
    for fit in range(asked.fits):
        seeds = unseen_seeds(asked.first + fit, asked.fitted)
        tracks = [alternating_track(plants.make(seed), RIG, seed) for seed in seeds]
        model, controller = fit_model(tracks, RIG, validates=False)[0], load("adaptive")
        shared_prior(controller, model)
        every.append(chances(Planner(plants_of(model, RIG), controller, RIG), tasks))
        report(fit + 1, every[-1], reached)
    report("All", np.concatenate(every), np.tile(reached, asked.fits))


if __name__ == "__main__":
    main()
