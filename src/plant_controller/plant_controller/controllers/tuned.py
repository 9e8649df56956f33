"""Tunings as controller files hold them, and those that growbox ships with."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from plant_controller.controller_file import ControllerFile, read_controller_file
from plant_core.tasks import Frozen
from plant_model.prior import Prior

Tuning = TypeVar("Tuning", bound=tuple[Any, ...])


class Policy(Frozen):
    """A controller file's policy of the kinds `adaptive` and `pid`."""

    tuning: dict[str, Annotated[float, Field(gt=0, le=1e5)]]
    prior: Prior | None = None

    def tuned(self, like: Tuning) -> Tuning:
        """Return a tuning of the same form as another."""
        if set(self.tuning) != set(numbers_of(like)):
            raise ValueError("the tuning is incomplete")
        tuning: Tuning = with_numbers(like, self.tuning)
        return tuning


@cache
def shipped(kind: str) -> ControllerFile:
    """`growbox evolve KIND` makes these."""
    return read_controller_file(Path(__file__).with_name(f"{kind}.json"))


def numbers_of(tuning: Any) -> dict[str, Any]:
    """Return the fields of a named tuple, and of any within it."""
    numbers: dict[str, Any] = {}
    for name, value in tuning._asdict().items():
        numbers |= numbers_of(value) if isinstance(value, tuple) else {name: value}
    return numbers


def with_numbers(like: Any, numbers: dict[str, Any]) -> Any:
    return like._make(
        with_numbers(value, numbers) if isinstance(value, tuple) else numbers[name]
        for name, value in like._asdict().items()
    )
