"""A log of each generation's fitnesses, from which an interrupted search resumes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from plant_core.geometry import Floats


class Generation(NamedTuple):
    fitness: Floats
    steps: int


class Journal:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.earlier: list[Generation] = []
        file.seek(0)
        for line in file:
            # A crash may have torn a line. Its generation is then simply scored again.
            with suppress(ValueError, TypeError):
                number, steps, fitness = json.loads(line)
                if number == len(self.earlier):
                    values = np.frombuffer(bytes.fromhex(fitness), "<f8").copy()
                    self.earlier.append(Generation(values, int(steps)))

    def add(self, number: int, generation: Generation) -> None:
        exact = generation.fitness.astype("<f8").tobytes().hex()
        self._file.write(f'\n[{number}, {generation.steps}, "{exact}"]')
        self._file.flush()


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Yield the journal at a path, which is removed if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="ascii", errors="replace") as file:
        yield Journal(file)
    path.unlink(missing_ok=True)
