"""One seed gives many independent streams of random numbers. This says which is for what."""

from enum import IntEnum, unique

import numpy as np


@unique
class Stream(IntEnum):
    """A number, once given, stays, so that a new stream changes no other."""

    BUSH_BEAN = 0
    GROWTH = 1
    BACKDROP = 2
    TIP_NOISE = 3
    STEM_NOISE = 4
    TIP_PLANT = 5
    TARGETS = 6
    ARENA_NOISE = 7
    NEAT = 8
    NETWORK_EPISODES = 9
    FITTED_PLANT = 11
    TUNING_CANDIDATES = 14
    TUNING_PLANTS = 15
    VINE = 21
    REED = 22
    CLIMBING_BEAN = 23
    SUNFLOWER = 24
    SLOW_BEAN = 25

    def rng(self, seed: int, *more: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value, *more])
