"""The rig file: everything particular to one grow box. The defaults are the paper's."""

from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field

from plant_core.files import read_limited
from plant_core.geometry import PAPER_PX_PER_CM, Point, View


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Lamp(Section):
    name: str
    x_cm: float
    y_cm: float = 30.0


class Camera(Section):
    width: int = Field(2592, gt=0)
    height: int = Field(1944, gt=0)
    anchor_px: Point = (1296.0, 1300.0)
    px_per_cm: float = Field(PAPER_PX_PER_CM, gt=0)


class Rig(Section):
    step_min: float = Field(5.0, gt=0)
    duration_h: float = Field(72.0, gt=0)
    lamps: tuple[Lamp, ...] = (Lamp(name="left", x_cm=-35.0), Lamp(name="right", x_cm=35.0))
    camera: Camera = Camera()

    @property
    def lamp_names(self) -> tuple[str, ...]:
        return tuple(lamp.name for lamp in self.lamps)

    @property
    def sides(self) -> tuple[str, str]:
        """The names of the leftmost and the rightmost lamp."""
        ordered = sorted(self.lamps, key=lambda lamp: lamp.x_cm)
        return ordered[0].name, ordered[-1].name

    @property
    def view(self) -> View:
        return View(self.camera.anchor_px, self.camera.px_per_cm)


def load_rig(path: Path | None = None) -> Rig:
    """Read a rig file, or return the paper's rig."""
    return Rig() if path is None else Rig.model_validate(yaml.safe_load(read_limited(path, 1)))
