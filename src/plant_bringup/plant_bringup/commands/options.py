"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Option

RigFile = Annotated[
    Path | None, Option("--rig", metavar="FILE", help="Rig file. [default: the paper's rig]")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
