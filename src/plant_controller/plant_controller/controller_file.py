"""The controller file: JSON with a format version, the policy itself and where it came from."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from plant_core.errors import GrowboxError
from plant_core.io.files import read_limited, write_whole
from plant_core.tasks import Frozen

FORMAT = "growbox-controller"
VERSION = 2
LIMIT_MB = 20


class Origin(Frozen):
    model: str
    model_sha256: str
    method: str
    fitness: str
    seed: int
    generations: int
    steps: int
    """Plant steps simulated, in episodes that were still going."""
    score: float
    """The controller's fitness on fresh episodes of the model."""
    rule_score: float
    """The fitness of `rule` on those same episodes."""
    start_score: float | None = None
    """Likewise of the controller that a search for a tuning started from."""
    best: list[float]
    """Each generation's best fitness."""
    mean: list[float]


class ControllerFile(Frozen):
    format: str = FORMAT
    version: int = VERSION
    kind: str
    step_min: float = Field(gt=0)
    sides: tuple[str, str] = ("left", "right")
    """The names of the model's left and right lamp."""
    policy: dict[str, Any]
    origin: Origin


def write_controller_file(path: Path, file: ControllerFile) -> None:
    write_whole(path, file.model_dump_json(indent=1) + "\n", keep_earlier=True)


def read_controller_file(path: Path) -> ControllerFile:
    content = read_limited(path, LIMIT_MB)
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:200].replace(b"\0", b""):
            raise damaged(path, error) from error
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise GrowboxError(f"{path} is not a controller; give the .json file from growbox evolve")
    if (version := f"{stored.get('version')!s:.20}") not in ("1", "2"):
        problem = f"{path} is a version {version} controller, and this growbox reads 1 to {VERSION}"
        raise GrowboxError(f"{problem}; update growbox or evolve it again")
    try:
        return ControllerFile.model_validate(stored)
    except ValidationError as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> GrowboxError:
    cause = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = " ".join([".".join(map(str, first["loc"])), first["msg"]]).strip()
    return GrowboxError(f"{path} is cut off or damaged ({cause}); copy it again, or evolve it anew")
