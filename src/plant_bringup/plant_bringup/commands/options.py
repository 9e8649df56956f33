"""Options that several verbs share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from plant_core.errors import GrowboxError

RigFile = Annotated[
    Path | None, Option("--rig", metavar="FILE", help="Rig file. [default: the paper's rig]")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
CONTROLLERS = (
    "adaptive, pid, rule, alternate, a file from growbox evolve, or your own FILE.py:Class"
)
PLANTS = (
    "bean, climbing_bean, sunflower, slow_bean, vine, reed, a model from growbox fit, "
    "or your own FILE.py:Class"
)
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]


def parse_point(option: str, text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.strip("()[] ").split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise GrowboxError(f"{option} is {text!r}; give two numbers as X,Y, like 362,336")
    return x, y


def check_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise GrowboxError(f"{option} is {value:g}; give a number above 0")
