"""The episode kernel: many networks, each steering the same sixteen or fewer model plants.

Episodes lie side by side in lanes. Every network takes a step before any takes the next, so
the processor always has independent work while a table look-up is under way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plant_controller import generation, network, scoring, tip_tables
from plant_controller.generation import MOST_TARGETS, Terrain, next_target
from plant_controller.network import INPUTS, activate, sense
from plant_controller.scoring import f1, outgrown, progress, reached
from plant_controller.tip_tables import CELL_CM, Singles
from plant_core.geometry import Floats
from plant_evolve.compiling import kernel, shared
from plant_evolve.lanes import WIDTH, bits, load, locate, look_up, rows
from plant_sim.tip_plant import moved

for _function in (
    *(network.sigmoid, sense, activate, moved, scoring.in_line, reached, outgrown, progress, f1),
    *(tip_tables.cell, generation.walk, next_target),
):
    shared(_function)

Ints = NDArray[np.int64]

# A network's rows in the state. Its neurons' values and sums follow.
X, Y, TARGET_X, TARGET_Y, PLACE, START_X, PROGRESS, REACHED, ENDED, FIXED_ROWS = range(10)
# A network's entry in the roster.
NUMBER, FIRST_ROW, NEURONS, FIRST_LINK, END_LINK, GOING, ENTRY_SIZE = range(7)
OUT_OF_REACH = 1e6


@kernel
def chain_targets(terrain: Terrain, choices: Floats, targets: Floats) -> None:
    """Fill in each plant's targets after its start, each made from the one before."""
    for plant in range(len(choices)):
        for made in range(MOST_TARGETS):
            x, y = targets[plant, made, 0], targets[plant, made, 1]
            x, y = next_target(terrain, choices[plant], made, x, y)
            if np.isnan(x):
                break
            targets[plant, made + 1, 0], targets[plant, made + 1, 1] = x, y


@kernel
def run_episodes(
    rates: Singles,
    extent_cm: tuple[float, float, float, float],
    step_min: float,
    targets: Floats,
    noise: Singles,
    draws: Ints,
    scaling: Any,
    links: Any,
    roster: Ints,
    state: Singles,
    scores: Floats,
) -> int:
    """Fill `scores[network, episode]` with F1 and F2, and return the plant steps simulated.

    `targets[episode]` holds the start, the targets and then NaN. `draws[step]` says where in
    `noise` the step's draws lie, and its length is the time limit.
    """
    left, right, bottom, top = extent_cm
    going, steps = len(roster), 0
    for entry in range(going):
        roster[entry, GOING] = len(targets)
        for lane in range(WIDTH):
            _begin(state[roster[entry, FIRST_ROW] :], lane, targets)

    for step in range(len(draws) + 1):
        for entry in range(going - 1, -1, -1):
            own = rows(state, roster[entry, FIRST_ROW])
            tip_y, target_y = own[Y], own[TARGET_Y]
            ended = bits(
                reached(own[X], tip_y, own[TARGET_X], target_y) | outgrown(tip_y, target_y)
            )
            out_of_time = step == len(draws)
            if ended or out_of_time:
                block, results = state[roster[entry, FIRST_ROW] :], scores[roster[entry, NUMBER]]
                for lane in range(len(targets)):
                    if (ended >> lane & 1 or out_of_time) and _pass_targets(
                        block, lane, targets[lane], out_of_time, results[lane]
                    ):
                        steps += step
                        roster[entry, GOING] -= 1
                if not roster[entry, GOING]:
                    going -= 1
                    for column in range(ENTRY_SIZE):
                        roster[entry, column] = roster[going, column]
        if not going:
            break

        for entry in range(going):
            first, neurons = roster[entry, FIRST_ROW], roster[entry, NEURONS]
            own, values = rows(state, first), rows(state, first + FIXED_ROWS)
            sums = rows(state, first + FIXED_ROWS + neurons - INPUTS)
            x, y = own[X], own[Y]
            sense(values, scaling, x, y, own[TARGET_X], own[TARGET_Y])
            lamp = activate(
                values, sums, neurons, links, roster[entry, FIRST_LINK], roster[entry, END_LINK]
            )
            own[PLACE] = locate(
                rates, lamp, (y - bottom) * (1 / CELL_CM), (x - left) * (1 / CELL_CM)
            )

        chance_x, chance_y = load(noise, draws[step]), load(noise, draws[step] + WIDTH)
        for entry in range(going):
            own = rows(state, roster[entry, FIRST_ROW])
            mean_x, mean_y, deviation_x, deviation_y = look_up(rates, own, PLACE)
            own[X] = min(max(moved(own[X], mean_x, deviation_x, chance_x, step_min), left), right)
            own[Y] = min(max(moved(own[Y], mean_y, deviation_y, chance_y, step_min), bottom), top)
    return steps


@shared
def _begin(block: Singles, lane: int, targets: Floats) -> None:
    used = lane < len(targets)
    course = targets[lane if used else 0]
    block[X, lane], block[Y, lane], block[START_X, lane] = course[0, 0], course[0, 1], course[0, 0]
    block[TARGET_X, lane], block[TARGET_Y, lane] = (
        course[1, 0],
        course[1, 1] if used else OUT_OF_REACH,
    )


@shared
def _pass_targets(
    block: Singles, lane: int, course: Floats, out_of_time: bool, result: Floats
) -> bool:
    """Score the targets that end at this tip, and return whether the episode ends with them."""
    if block[TARGET_Y, lane] == OUT_OF_REACH:
        return False
    x, y = block[X, lane], block[Y, lane]
    target = int(block[ENDED, lane]) + 1
    while not np.isnan(course[target, 0]):
        target_x, target_y = course[target, 0], course[target, 1]
        hit = reached(x, y, target_x, target_y)
        over = hit or outgrown(y, target_y)
        if not (over or out_of_time):
            block[TARGET_X, lane], block[TARGET_Y, lane] = target_x, target_y
            block[ENDED, lane] = target - 1
            return False
        block[PROGRESS, lane] += progress(target_x, course[target - 1, 0], block[START_X, lane], x)
        block[REACHED, lane] += hit
        block[START_X, lane] = x
        target += 1
        if not over:
            break
    block[TARGET_Y, lane] = OUT_OF_REACH
    count, span = 0, 0.0
    while not np.isnan(course[count + 1, 0]):
        span += abs(course[count + 1, 0] - course[count, 0])
        count += 1
    result[0], result[1] = f1(block[PROGRESS, lane], span), block[REACHED, lane] / count
    return True
