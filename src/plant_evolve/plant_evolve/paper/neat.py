"""NEAT with the paper's Table 1. No other module touches MultiNEAT."""

import sys
from collections.abc import Iterator
from itertools import chain, cycle, islice
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np

from plant_controller.paper.network import INPUTS, LINK
from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.random_streams import Stream
from plant_evolve.paper.arena import Networks
from plant_evolve.paper.method import Table1

FIRST_WEIGHT = 1.0
LINK_FIELDS = attrgetter("FromNeuronID", "ToNeuronID", "Weight")


def multineat() -> Any:
    # Its drawing module would import Matplotlib and OpenCV, which takes as long as the evolution.
    sys.modules.setdefault("multineat.viz", ModuleType("multineat.viz"))
    try:
        import multineat
    except ImportError as error:
        raise GrowboxError(
            "the paper's evolution needs MultiNEAT: pip install multineat, on Python 3.12 or older"
            " (it has no build for Linux on Arm, so evolve on a laptop and copy the file)"
        ) from error
    return multineat


class Population:
    """The same seed and fitnesses always give the same generations."""

    def __init__(self, settings: Table1, seed: int) -> None:
        neat = multineat()
        parameters = neat.Parameters()
        for name in Table1.model_fields:
            setattr(parameters, name, getattr(settings, name))
        sigmoid = neat.ActivationFunction.UNSIGNED_SIGMOID
        first = neat.Genome(0, INPUTS, 0, 1, False, sigmoid, sigmoid, 0, parameters, 0)
        short_seed = int(Stream.NEAT.rng(seed).integers(2**31))
        self._population = neat.Population(first, parameters, True, FIRST_WEIGHT, short_seed)
        self._size = parameters.PopulationSize
        self._spare_id = 2**31
        self._list()

    def advance(self, fitness: Floats) -> None:
        """Breed the next generation from fitnesses of at most 1, which may be negative."""
        # MultiNEAT takes all that is not above zero to be equally bad.
        for genome, value in zip(self.genomes, (1 / (2 - fitness)).tolist(), strict=True):
            genome.SetFitness(value)
        self._population.Epoch()
        self._restore_size()
        self._list()

    def _restore_size(self) -> None:
        """Epoch leaves a parent in every species and rounds their shares, so numbers creep up."""
        all_species = self._population.Species
        groups = [species.Individuals for species in _items(all_species)]
        for members in groups:
            for end in (0, -1):
                while members and members[end].IsEvaluated():
                    del members[end]
        surplus = sum(map(len, groups)) - self._size
        for _ in range(surplus):
            del max(reversed(groups), key=len)[-1]
        for members in islice(cycle(filter(None, groups)), max(0, -surplus)):
            members.append(members[0])
            # Two parents with one ID would send MultiNEAT on a long search for another.
            members[-1].SetID(self._spare_id)
            self._spare_id += 1
        for index in reversed([index for index, members in enumerate(groups) if not members]):
            del all_species[index]

    def _list(self) -> None:
        self.genomes = [*map(self._population.AccessGenomeByIndex, range(self._size))]
        self.networks = networks_of(self.genomes)


def networks_of(genomes: list[Any]) -> Networks:
    genes = [genome.LinkGenes for genome in genomes]
    links = np.fromiter(map(LINK_FIELDS, chain.from_iterable(map(_items, genes))), LINK)
    # MultiNEAT counts its neurons from 1.
    links["source"] -= 1
    links["target"] -= 1
    return Networks(links, np.cumsum([0, *map(len, genes)]))


def _items(vector: Any) -> Iterator[Any]:
    """Stop before the end of a C++ vector, where it would throw a slow C++ exception."""
    return islice(vector, len(vector))
