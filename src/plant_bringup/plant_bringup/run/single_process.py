"""All of a run's nodes in one process, which is the quickest way through a simulation."""

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from rclpy.parameter import Parameter

from plant_bringup.graph import graph
from plant_core.ros.node import GrowboxNode, run_nodes
from plant_core.runs import RunFolder


def make_nodes(run: Path, common: dict[str, int | str]) -> Iterator[GrowboxNode]:
    for spec in graph(RunFolder(run), **common):
        make = getattr(importlib.import_module(spec.module), f"{spec.name.title()}Node")
        yield make(parameter_overrides=[Parameter(k, value=v) for k, v in spec.parameters.items()])


if __name__ == "__main__":
    run_nodes(lambda: make_nodes(Path(sys.argv[1]), json.loads(sys.argv[2])))
