import pytest

from plant_core.rig import Rig
from plant_model.model import Model, save_model
from plant_model.model_file import read_tables
from plant_model.paper.tip_fit import fit_tip_model
from plant_sim.plants.bean import Bean
from plant_sim.simulation import alternating_track


def fitted(folder, rig):
    tracks = [alternating_track(Bean(seed), rig, seed) for seed in range(6)]
    save_model(folder / "model.npz", Model(fit_tip_model(tracks, rig)))
    return folder / "model.npz"


@pytest.fixture(scope="session")
def bean_model(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("beans"), Rig())


@pytest.fixture(scope="session")
def seedling_model(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("seedlings"), Rig(duration_h=24))


@pytest.fixture(scope="session")
def bean_tables(bean_model):
    return read_tables(bean_model)
