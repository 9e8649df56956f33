"""YAML settings as people type and save them, read into a pydantic model."""

import csv
import difflib
import re
import typing
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plant_core.errors import GrowboxError
from plant_core.io.files import read_limited
from plant_core.io.tables import decode

if TYPE_CHECKING:
    from ruamel.yaml.nodes import Node

LIMIT_CHARACTERS = 100_000
LIMIT_VALUES = 10_000
LIMIT_DEPTH = 20
NOTHING = frozenset({"", "~", "null"})
TYPED_FOR = str.maketrans("\xa0\u2018\u2019\u201c\u201d\u2212", " ''\"\"-", "\u200b\ufeff\x1a")
SPREADSHEET_CELL = re.compile(r'"([^"]|"")*"')
EMPTY_CELLS = " \t,;"
QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|#.*""")
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
PARSER_FAILURES = (AssertionError, KeyError, OverflowError, ValueError)
"""What ruamel.yaml raises for an unknown `%YAML` version, or an escape that is no character."""

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]


def read_settings(path: Path, model: type[Model]) -> Model:
    """Read a file whose keys are the model's fields. Paths in it start from its folder."""
    document = _Document(path)
    try:
        return model.model_validate(document.values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise document.error(first["loc"], _explain(first, model)) from None


def settings_text(path: Path) -> str:
    """Return a file's text without what word processors and spreadsheets add to it."""
    text = decode(read_limited(path, 1)).translate(TYPED_FOR)
    if len(text) > LIMIT_CHARACTERS:
        raise GrowboxError(f"{path} is too long to be a settings file; check the path")
    lines, open_brackets = [], 0
    for saved in text.splitlines():
        line = saved.rstrip(EMPTY_CELLS)
        if SPREADSHEET_CELL.fullmatch(line) and not open_brackets:
            line = saved = next(csv.reader([line]))[0]
        bare = QUOTED_OR_COMMENT.sub("", line)
        open_brackets += sum(map(bare.count, "[{")) - sum(map(bare.count, "]}"))
        # Between brackets, a comma at the end of a line belongs to the list.
        lines.append((saved if open_brackets > 0 else line).expandtabs(2) + "\n")
    return "".join(lines)


class _Document:
    """Every value stays text, so that the model decides its type: `010` is ten, `no` a word."""

    def __init__(self, path: Path) -> None:
        # The ROS nodes read no YAML, and memory is scarce.
        from ruamel.yaml import YAML
        from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning, YAMLError
        from ruamel.yaml.nodes import MappingNode

        self._path = path
        self._lines: dict[Place, int] = {}
        yaml = YAML(typ="base", pure=True)
        yaml.version = (1, 1)  # Version 1.2 takes more slips between brackets for text.
        try:
            with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):
                root = yaml.compose(settings_text(path))
        except MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            advice = "check the indentation, brackets and the space after each colon"
            raise GrowboxError(f"{path}{line}: not valid YAML; {advice}") from None
        except (YAMLError, RecursionError, csv.Error, *PARSER_FAILURES):
            root = None
        if not isinstance(root, MappingNode):
            raise GrowboxError(f"{path} holds no settings; it needs YAML lines like `key: value`")
        self.values = self._value(root, ())

    def error(self, place: Place, problem: str) -> GrowboxError:
        while place and place not in self._lines:
            place = place[:-1]
        line = f", line {self._lines[place]}" if place else ""
        return GrowboxError(f"{self._path}{line}: {problem}")

    def _value(self, node: "Node", place: Place) -> object:
        from ruamel.yaml.nodes import ScalarNode, SequenceNode

        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > LIMIT_VALUES or len(place) > LIMIT_DEPTH:
            raise self.error((), f"more than {LIMIT_VALUES} values, or nested too deeply")
        if isinstance(node, SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, ScalarNode):
            return None if node.value.casefold() in NOTHING else node.value.strip()
        values: dict[str, object] = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, ScalarNode) else "?"
            earlier = self._lines.get((*place, key))
            self._lines[*place, key] = key_node.start_mark.line + 1
            if earlier:
                problem = f"{_name((*place, key))} is already set on line {earlier}; keep one"
                raise self.error((*place, key), problem)
            values[key] = self._value(value_node, (*place, key))
        return values


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    place, given = error["loc"], error["input"]
    name = _name(place)
    if error["type"] == "extra_forbidden":
        return f"unknown key {name}; {_advice_on_key(place, model)}"
    if error["type"] == "missing":
        return f"{name} is missing a value; add it"
    if error["type"] == "value_error":
        return (f"{name}: " if name else "") + str(error["ctx"]["error"])
    if error["type"] == "model_type":
        return f"{name} needs indented `key: value` lines under it; add them or remove it"
    if error["type"] == "tuple_type":
        return f"{name} must be a list; write it in brackets, like [1, 2]"
    if isinstance(given, str) and DECIMAL_COMMA.fullmatch(given):
        return f"{name} is {given}; write it with a decimal point and no thousands mark"
    shown = "empty" if given is None else repr(given)[:40]
    return f"{name} is {shown}; {error['msg'].replace('Input', 'it', 1)}"


def _advice_on_key(place: Place, model: type[BaseModel]) -> str:
    *section, typed = (part for part in place if isinstance(part, str))
    known = _keys(model)
    here = [key[-1] for key in known if list(key[:-1]) == section]
    elsewhere = {key[-1]: _name(key) for key in reversed(known) if list(key[:-1]) != section}
    spelt = typed.casefold()
    if spelt in elsewhere and spelt not in here:
        return f"did you mean {elsewhere[spelt]}? Check the indentation"
    if close := difflib.get_close_matches(spelt, here, n=1):
        return f"did you mean {close[0]}?"
    if close := difflib.get_close_matches(spelt, elsewhere, n=1, cutoff=0.8):
        return f"did you mean {elsewhere[close[0]]}?"
    return f"the keys here are {', '.join(here)}"


def _keys(annotation: object) -> list[tuple[str, ...]]:
    """Return the place of every key in a model, or in the models that a type holds."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in typing.get_args(annotation) for key in _keys(inner)]
    fields = [(field.alias or name, field) for name, field in annotation.model_fields.items()]
    return [(name, *rest) for name, field in fields for rest in [(), *_keys(field.annotation)]]


def _name(place: Place) -> str:
    return ".".join(" ".join(part.split())[:40] for part in place if isinstance(part, str))
