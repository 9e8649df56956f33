"""Does the paper's evolution cross to unseen virtual beans, whatever the seed?

    python benchmarks/evolution_transfer.py [SEEDS]

Each seed has its own six beans to fit, and its winner steers 100 others to the paper's targets.
"""

import sys
import tempfile
from pathlib import Path

from evolution_model import write_bean_model

from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK
from plant_evolve.evolution import Evolution
from plant_sim.evaluation import beside_baselines, evaluate, figures_of, unseen_seeds
from plant_sim.plants.registry import plants_named

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 12):
            model = write_bean_model(Path(scratch, f"{seed}.npz"), first_seed=5000 + 6 * seed)
            Evolution(model, seed=500 + seed).run(model.with_suffix(".json"))
            files.append(str(model.with_suffix(".json")))
        controllers, beans = beside_baselines(files, Rig()), plants_named("bean", Rig())
        results = evaluate(controllers, beans, Rig(), lambda _: PAPER_TASK, unseen_seeds(0, 100))
        for name, figures in figures_of(results).items():
            print(f"{Path(name).stem:5} F1 {figures.f1.text(digits=3)}  F2 {figures.f2.text()}")
