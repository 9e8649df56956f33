"""A fitted model: the paper's tables, and the model with memory where the data supports one."""

from dataclasses import dataclass
from pathlib import Path

from plant_core.rig import Rig
from plant_model import model_file
from plant_model.memory import MemoryModel
from plant_model.paper.tip_tables import TipTables, check_lamps


@dataclass(frozen=True)
class Model:
    tables: TipTables
    memory: MemoryModel | None = None


def load_model(path: Path, rig: Rig | None = None) -> Model:
    """Read a model; given a rig, refuse one that was fitted with other lamps."""
    arrays = model_file.read_arrays(path)
    with model_file.as_damage(path):
        model = Model(model_file.tables_from(arrays), MemoryModel.among(arrays))
    if rig is not None:
        check_lamps(path, model.tables, rig)
    return model


def save_model(path: Path, model: Model) -> None:
    model_file.write_arrays(path, model.tables, model.memory.arrays() if model.memory else {})
