from dataclasses import dataclass
from pathlib import Path

import pytest

from plant_core.rig import Rig
from plant_model.fit.selection import fit_model
from plant_model.fit.validation import Validation
from plant_model.model import Model, save_model
from plant_sim.plants.bean import Bean
from plant_sim.simulation import alternating_track


@dataclass
class Fitted:
    tracks: list
    model: Model
    validation: Validation
    model_file: Path


@pytest.fixture(scope="session")
def beans(tmp_path_factory):
    tracks = [alternating_track(Bean(seed), Rig(), seed, True) for seed in range(6)]
    model, validation = fit_model(tracks, Rig())
    save_model(model_file := tmp_path_factory.mktemp("beans") / "model.npz", model)
    return Fitted(tracks, model, validation, model_file)
