"""Changing values in a user's rig file, and nothing else in it."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from plant_core.io.files import whole_file
from plant_core.io.settings import settings_text
from plant_core.rig import load_planar_rig

EXAMPLE_RIG = files("plant_bringup") / "example_rig.yaml"


def save_values(path: Path, changes: Mapping[str, object]) -> None:
    """Keys are like `camera.width`, and None removes one. The earlier file is kept beside it."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(settings_text(path))
    for name, value in changes.items():
        heading, key = name.split(".")
        if value is None:
            document.get(heading, {}).pop(key, None)
        elif key in (section := document.setdefault(heading, CommentedMap())):
            section[key] = _styled(value)
        else:
            # At the end, it would land below the comments that introduce the next section.
            section.insert(0, key, _styled(value))
    with whole_file(path.resolve(), keep_earlier=True) as partial:
        yaml.dump(document, partial)
        load_planar_rig(partial)


def _styled(value: object) -> object:
    if isinstance(value, dict):
        return CommentedMap({key: _styled(item) for key, item in value.items()})
    if isinstance(value, tuple):
        row = CommentedSeq(map(_styled, value))
        row.fa.set_flow_style()
        return row
    return round(value, 3) if isinstance(value, float) else value
