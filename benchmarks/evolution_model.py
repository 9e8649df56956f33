"""The model that the evolution benchmarks use: six virtual beans under alternating light.

python benchmarks/evolution_model.py model.npz
"""

import sys
from pathlib import Path

from plant_core.rig import Rig
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_sim.plants.bean import Bean
from plant_sim.simulation import alternating_track

GROWBOX = [sys.executable, "-m", "plant_bringup"]


def write_bean_model(path: Path, first_seed: int = 0, memory: bool = False) -> Path:
    rig = Rig()
    tracks = [
        alternating_track(Bean(seed), rig, seed) for seed in range(first_seed, first_seed + 6)
    ]
    save_model(path, fit_model(tracks, rig, memory=memory)[0])
    return path


if __name__ == "__main__":
    write_bean_model(Path(sys.argv[1]))
