"""A fitted model: the prior for a kind of plant, and the paper's tables. Either may be missing."""

from dataclasses import dataclass
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.rig import Rig
from plant_model import model_file
from plant_model.format1 import prior_among
from plant_model.paper.tip_tables import TipTables
from plant_model.prior import Coverage, Prior


@dataclass(frozen=True)
class Model:
    tables: TipTables | None
    prior: Prior | None = None
    version: int = model_file.VERSION
    """Of the file that it was read from."""

    def __post_init__(self) -> None:
        if not (self.tables or self.prior):
            raise ValueError("the model is empty")

    @property
    def sides(self) -> tuple[str, str]:
        """The names of the left and the right lamp in its tracks."""
        part = self.prior or self.tables
        assert part is not None
        return part.sides

    @property
    def coverage(self) -> Coverage:
        coverage = (self.prior and self.prior.coverage) or (self.tables and self.tables.coverage)
        if not coverage:
            raise GrowboxError("the model does not say where its tracks went; fit it again")
        return coverage

    @property
    def start_cm(self) -> Point:
        if self.prior:
            return 0.0, self.prior.start_cm
        assert self.tables is not None
        return self.tables.start_cm


def load_model(path: Path, rig: Rig | None = None) -> Model:
    """Read a model; given a rig, refuse one that was fitted with other lamps."""
    arrays = model_file.read_arrays(path)
    with model_file.as_damage(path):
        tables = model_file.tables_from(arrays) if "rates" in arrays else None
        if "prior" in arrays:
            model = Model(tables, Prior.model_validate_json(str(arrays["prior"])))
        else:
            model = Model(
                tables, prior_among(arrays, tables) if tables else None, int(arrays["version"])
            )
    if rig is not None and model.sides != rig.sides:
        fitted, now = (
            "{} on the left and {} on the right".format(*s) for s in (model.sides, rig.sides)
        )
        raise GrowboxError(f"{path} has {fitted}, but the rig has {now}; give the --rig of its fit")
    return model


def save_model(path: Path, model: Model) -> None:
    prior = {"prior": model.prior.model_dump_json()} if model.prior else {}
    model_file.write_arrays(path, (vars(model.tables) if model.tables else {}) | prior)
