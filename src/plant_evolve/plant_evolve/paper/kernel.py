"""The episode kernel: many networks, each steering the same sixteen or fewer model plants.

Episodes lie side by side in lanes. A batch of networks, small enough for the processor's nearest
cache, is activated as one large network, so its loops are long and have no branches to guess.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plant_controller.paper import network
from plant_controller.paper.network import INPUTS, activate, lights_right, sense
from plant_controller.task import scores
from plant_controller.task.scores import f1, outgrown, progress, reached
from plant_core.geometry import Floats
from plant_evolve.paper.compiling import kernel, shared
from plant_evolve.paper.lanes import WIDTH, bits, load, locate, look_up, rows
from plant_model.paper import target_generation
from plant_model.paper.target_generation import MOST_TARGETS, Terrain, next_target
from plant_model.paper.tip_tables import CELL_CM, Singles, cell
from plant_sim.paper.tip_plant import moved

for _function in (
    *(network.sigmoid, sense, activate, lights_right, moved),
    *(scores.in_line, reached, outgrown, progress, f1),
    *(cell, target_generation.walk, next_target),
):
    shared(_function)

Ints = NDArray[np.int64]

# The rows that each network has for its plants.
X, Y, TARGET_X, TARGET_Y, PLACE, START_X, PROGRESS, REACHED, ENDED, PLANT_ROWS = range(10)
OUT_OF_REACH = 1e6
BATCH = 13


class World(NamedTuple):
    rates: Singles
    extent_cm: tuple[float, float, float, float]
    step_min: float
    scaling: tuple[np.float32, np.float32]
    noise: Singles


class Episodes(NamedTuple):
    """The plants that all networks of a generation are given."""

    courses: Floats
    """Shape (episodes, points, 2): the start, the targets, and then NaN."""
    draws: Ints
    """Where in the noise each step's draws lie. Its length is the time limit."""

    def course(self, number: int) -> Floats:
        points: Floats = self.courses[number]
        return points[~np.isnan(points[:, 0])]


class Wiring(NamedTuple):
    """Networks joined into one, with their neurons numbered right through."""

    neurons: Any
    links: Any
    firsts: Ints
    """The number of each network's first input, and then the count of all neurons."""


@kernel
def chain_targets(terrain: Terrain, stalls: Any, choices: Floats, courses: Floats) -> None:
    """Fill in each course's targets after its start, each made from the one before.

    A course ends with a target in a cell that `stalls`. The targets after it would never begin,
    and F1 would then pay networks for dodging the model's flaw rather than for steering.
    """
    height, width = stalls.shape
    for plant in range(len(choices)):
        for made in range(MOST_TARGETS):
            x, y = courses[plant, made, 0], courses[plant, made, 1]
            x, y = next_target(terrain, choices[plant], made, x, y)
            if np.isnan(x):
                break
            courses[plant, made + 1, 0], courses[plant, made + 1, 1] = x, y
            if made and stalls[cell(y, terrain.corner_y, height), cell(x, terrain.corner_x, width)]:
                break


@kernel
def run_episodes(
    world: World,
    episodes: Episodes,
    wiring: Wiring,
    plants: Singles,
    values: Singles,
    scores: Floats,
) -> int:
    """Fill `scores[network, episode]` with F1 and F2, and return the steps of live episodes."""
    left, right, bottom, top = world.extent_cm
    courses, limit, steps = episodes.courses, len(episodes.draws), 0
    firsts = wiring.firsts
    for first in range(0, len(scores), BATCH):
        end = min(first + BATCH, len(scores))
        neurons = wiring.neurons[firsts[first] - first * INPUTS : firsts[end] - end * INPUTS]
        going = (end - first) * len(courses)
        for number in range(first, end):
            _begin(plants[number], courses)

        for step in range(limit + 1):
            before, after = values[step % 2], values[1 - step % 2]
            for number in range(first, end):
                own = rows(plants, number * PLANT_ROWS)
                x, y, target_x, target_y = own[X], own[Y], own[TARGET_X], own[TARGET_Y]
                ended = bits(reached(abs(x - target_x), y - target_y) | outgrown(y - target_y))
                if ended or step == limit:
                    done = _end_targets(
                        plants[number], ended, step == limit, courses, scores[number]
                    )
                    going, steps = going - done, steps + done * step
                inputs = rows(before, firsts[number])
                sense(inputs, world.scaling, x, y, own[TARGET_X], own[TARGET_Y])
            if not going:
                break

            activate(rows(before, 0), rows(after, 0), neurons, wiring.links)

            # Finding all places first lets the look-ups overlap.
            for number in range(first, end):
                own = rows(plants, number * PLANT_ROWS)
                lamp = lights_right(rows(after, firsts[number]))
                row, column = (own[Y] - bottom) * (1 / CELL_CM), (own[X] - left) * (1 / CELL_CM)
                own[PLACE] = locate(world.rates, lamp, row, column)
            draw, minutes = episodes.draws[step], world.step_min
            chance_x, chance_y = load(world.noise, draw), load(world.noise, draw + WIDTH)
            for number in range(first, end):
                own = rows(plants, number * PLANT_ROWS)
                mean_x, mean_y, deviation_x, deviation_y = look_up(world.rates, own, PLACE)
                own[X] = min(
                    max(moved(own[X], mean_x, deviation_x, chance_x, minutes), left), right
                )
                own[Y] = min(
                    max(moved(own[Y], mean_y, deviation_y, chance_y, minutes), bottom), top
                )
    return steps


@shared
def _begin(plant: Singles, courses: Floats) -> None:
    for lane in range(WIDTH):
        course = courses[lane % len(courses)]
        plant[X, lane] = plant[START_X, lane] = course[0, 0]
        plant[Y, lane], plant[TARGET_X, lane] = course[0, 1], course[1, 0]
        plant[TARGET_Y, lane] = course[1, 1] if lane < len(courses) else OUT_OF_REACH


@shared
def _end_targets(
    plant: Singles, ended: int, out_of_time: bool, courses: Floats, scores: Floats
) -> int:
    """Move on in the lanes whose bits are set, and return how many episodes that finishes."""
    finished = 0
    for lane in range(len(courses)):
        if ended >> lane & 1 or (out_of_time and plant[TARGET_Y, lane] != OUT_OF_REACH):
            own, course = plant[:, lane], courses[lane]
            if not _find_open_target(own, course, out_of_time):
                own[TARGET_Y] = OUT_OF_REACH
                count, span = 0, 0.0
                while not np.isnan(course[count + 1, 0]):
                    span += abs(course[count + 1, 0] - course[count, 0])
                    count += 1
                scores[lane, 0], scores[lane, 1] = f1(own[PROGRESS], span), own[REACHED] / count
                finished += 1
    return finished


@shared
def _find_open_target(own: Singles, course: Floats, out_of_time: bool) -> bool:
    """Score the targets that end at this tip, and return whether there is one to go on to."""
    x, y, target = own[X], own[Y], int(own[ENDED]) + 1
    while not np.isnan(course[target, 0]):
        target_x, target_y = course[target, 0], course[target, 1]
        hit = reached(abs(x - target_x), y - target_y)
        over = hit or outgrown(y - target_y)
        if not (over or out_of_time):
            own[TARGET_X], own[TARGET_Y], own[ENDED] = target_x, target_y, target - 1
            return True
        span = abs(target_x - course[target - 1, 0])
        own[PROGRESS] += progress(abs(target_x - own[START_X]), span, abs(target_x - x))
        own[REACHED] += hit
        own[START_X] = x
        if not over:
            break
        target += 1
    return False
