"""A study's settings: the paper's by default, or every combination of those in a sweep file."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from plant_core.errors import GrowboxError
from plant_core.io.settings import read_settings
from plant_evolve.paper.method import Method

MOST_VARIANTS = 200


class Sizes(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    runs: int = Field(50, ge=1, le=1000)
    random_networks: int = Field(1_250_000, ge=0, le=100_000_000)
    baseline_courses: int = Field(10, ge=1, le=16)


class Design(Sizes):
    variants: dict[str, Method]
    """By a name that tells each from the others, and is safe as a folder's name."""


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _choices_of(name: str) -> Any:
    one: Any = Method.model_fields[name].rebuild_annotation()
    return Annotated[list[one], BeforeValidator(_listed), Field(min_length=1)], None


SweepFile = create_model(
    "SweepFile", __base__=Sizes, **{name: _choices_of(name) for name in Method.model_fields}
)


def read_design(path: Path | None, options: Mapping[str, int | None]) -> Design:
    """Return the study in a sweep file, or the paper's. Options that are not None come first."""
    given = read_settings(path, SweepFile).model_dump(exclude_unset=True) if path else {}
    given |= {name: value for name, value in options.items() if value is not None}
    sizes = {name: given.pop(name) for name in Sizes.model_fields if name in given}
    swept = SweepFile.model_validate({"fitness": ["f1", "f2"], **given})
    choices = {name: [*dict.fromkeys(getattr(swept, name))] for name in ("fitness", *given)}
    if (count := math.prod(map(len, choices.values()))) > MOST_VARIANTS:
        raise GrowboxError(f"{path} has {count} combinations; the limit is {MOST_VARIANTS}")
    variants = {}
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        varied = [f"{name}={chosen[name]}" for name in [*choices][1:] if len(choices[name]) > 1]
        variants[",".join([chosen["fitness"], *varied])] = Method.model_validate(chosen)
    return Design(**sizes, variants=variants)
