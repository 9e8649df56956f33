"""What `evolve` needs of any way of searching for a controller."""

from dataclasses import dataclass
from typing import Any, Protocol

from plant_core.geometry import Floats


@dataclass(frozen=True)
class Winner:
    policy: dict[str, Any]
    score: float
    """Its fitness on episodes that played no part in choosing it."""
    rule_score: float
    steps: int
    """Plant steps simulated to choose and score it."""
    start_score: float | None = None


class Search(Protocol):
    kind: str
    """The kind of controller file that holds the winner."""
    fitness: str

    def score(self, generation: int) -> tuple[Floats, int]:
        """Return each candidate's fitness and the plant steps simulated, changing nothing."""

    def advance(self, fitness: Floats) -> None:
        """Breed the next generation. A search resumes by advancing over its logged fitnesses."""

    def winner(self) -> Winner: ...
