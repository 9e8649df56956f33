from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from plant_core.rig import Rig
from plant_evolve.evolution import Evolution
from plant_model.fit.selection import fit_model
from plant_model.fit.validation import Validation
from plant_model.model import Model, save_model
from plant_sim.plants.bean import Bean
from plant_sim.plants.vine import Vine
from plant_sim.simulation import alternating_track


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
