from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from plant_core.rig import Rig
from plant_evolve.evolution import Evolution
from plant_sim.bean import Bean
from plant_sim.episodes import alternating_track
from plant_sim.fitting import fit_model
from plant_sim.models import Model, save_model
from plant_sim.other_plants import Vine
from plant_sim.validation import Validation


@dataclass
class Trained:
    family: type
    tracks: list
    model: Model
    validation: Validation
    model_file: Path
    controller_file: Path


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    @cache
    def trained(family):
        rig, folder = Rig(), tmp_path_factory.mktemp("memory")
        tracks = [alternating_track(family(seed, rig), rig, seed, True) for seed in range(6)]
        model, validation = fit_model(tracks, rig)
        model_file, controller_file = folder / "model.npz", folder / "controller.json"
        save_model(model_file, model)
        Evolution(model_file, generations=20).run(controller_file)
        return Trained(family, tracks, model, validation, model_file, controller_file)

    return trained


@pytest.fixture
def beans(train):
    return train(Bean)


@pytest.fixture(params=[Bean, Vine])
def plants(request, train):
    return train(request.param)
