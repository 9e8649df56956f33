"""Do plan's chances come true? Rates random targets on a model, then steers unseen beans to them.

python benchmarks/plan_calibration.py MODEL CONTROLLER [--lists N]
"""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.intervals import share
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_sim.evaluation import unseen_seeds
from plant_sim.plants.bean import Bean
from plant_sim.reachability import Planner
from plant_sim.simulation import episode

BANDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
BEANS_A_LIST = 4


def random_task(rng: np.random.Generator) -> Task:
    """One to three rising targets, from easy to far out of reach."""
    heights = np.sort(rng.choice(np.arange(4.0, 20.0, 2.5), rng.integers(1, 4), replace=False))
    heights += rng.uniform(0, 1, len(heights))
    sideways = rng.uniform(-1, 1, len(heights)) * np.minimum(1.4 * heights, 14)
    return Task.through(*zip(sideways.tolist(), heights.tolist(), strict=True))


def rated_and_reached(model: Path, name: str, first: int, lists: int) -> list[tuple[float, bool]]:
    rig, controller, pairs = Rig(), load(name), []
    planner = Planner.for_run(controller, model, rig)
    for number in range(first, first + lists):
        task = random_task(np.random.default_rng([number, 99]))
        chances = [outlook.chance for outlook in planner.outlook(task)]
        for seed in unseen_seeds(number, BEANS_A_LIST):
            steering = Steering(controller, task, rig)
            deque(episode(Bean(seed), steering, seed), maxlen=0)
            reached = [attempt.state == "reached" for attempt in steering.sequence.attempts]
            pairs += zip(chances, reached, strict=True)
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("controller")
    parser.add_argument("--lists", type=int, default=300)
    parser.add_argument("--first", type=int, default=1000)
    asked = parser.parse_args()
    half = asked.lists // 2
    jobs = (
        delayed(rated_and_reached)(asked.model, asked.controller, asked.first + i * half, half)
        for i in range(2)
    )
    chances, reached = np.vstack(Parallel(2)(jobs)).T
    band = np.digitize(chances, BANDS[1:-1], right=True)
    print("| Rated | Tries | Mean chance (%) | Reached (%) |\n|---|---|---|---|")
    for index in np.unique(band):
        mine = band == index
        found = share(int(reached[mine].sum()), int(mine.sum())).text(100, 0)
        rated = f"{BANDS[index]:.0%}–{BANDS[index + 1]:.0%}"
        print(f"| {rated} | {mine.sum()} | {100 * chances[mine].mean():.0f} | {found} |")


if __name__ == "__main__":
    main()
