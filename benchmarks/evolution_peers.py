"""The kernel's episodes on other libraries. Each returns a function that runs them.

That function returns the plant steps simulated. The peers are spared the scores.
"""

import jax
import jax.numpy as jnp
import neat
import numpy as np

from plant_controller.paper.network import INPUTS, OUTPUT
from plant_controller.task.scores import outgrown, reached
from plant_core.tasks import GIVE_UP_CM, REACH_CM
from plant_evolve.paper.lanes import WIDTH
from plant_evolve.paper.neat import multineat
from plant_model.paper.tip_tables import CELL_CM

# neat-python's sigmoid is this much steeper than MultiNEAT's.
STEEPER = 5


def python_loop(world, episodes, deciders):
    """Run every episode for every (reset, decide) pair, a step at a time."""
    left, right, bottom, top = world.extent_cm
    right, top, minutes = right - CELL_CM / 2, top - CELL_CM / 2, world.step_min
    middle, scale = map(float, world.scaling)
    rates, lanes = world.rates.tolist(), range(len(episodes.courses))
    noise = [world.noise[episodes.draws[:, None] + (n, n + WIDTH)].tolist() for n in lanes]
    courses = [episodes.course(lane).tolist() for lane in lanes]

    def run():
        steps = 0
        for reset, decide in deciders:
            for ((x, y), *targets), chances in zip(courses, noise, strict=True):
                reset()
                target_x, target_y = targets.pop(0)
                for chance_x, chance_y in chances:
                    rise = y - target_y
                    if rise >= GIVE_UP_CM or (abs(rise) <= REACH_CM >= abs(x - target_x)):
                        if not targets:
                            break
                        target_x, target_y = targets.pop(0)
                    tip, aim = (y - middle) * scale, (target_y - middle) * scale
                    lamp = decide([x * scale, tip, target_x * scale, aim, 1.0]) > 0.5
                    cell = rates[lamp][int((y - bottom) / CELL_CM)][int((x - left) / CELL_CM)]
                    x = min(max(x + (cell[0] + cell[2] * chance_x) * minutes, left), right)
                    y = min(max(y + (cell[1] + cell[3] * chance_y) * minutes, bottom), top)
                    steps += 1
        return steps

    return run


def multineat_decider(genome):
    network = multineat().NeuralNetwork()
    genome.BuildPhenotype(network)

    def decide(inputs):
        network.Input(inputs)
        network.Activate()
        return network.Output()[0]

    return network.Flush, decide


def neat_python_decider(links):
    nodes = []
    for node in {target for _, target, _ in links}:
        into = [(source, weight / STEEPER) for source, target, weight in links if target == node]
        nodes.append((node, neat.activations.sigmoid_activation, sum, 0.0, 1.0, into))
    network = neat.nn.RecurrentNetwork(list(range(INPUTS)), [OUTPUT], nodes)
    return network.reset, lambda inputs: network.activate(inputs)[0]


def jax_loop(world, episodes, networks, think, memory):
    """Run all networks and episodes in one jitted scan.

    `think(memory, inputs)` returns its next memory and the outputs. A scan cannot stop early, so
    it is given credit for the steps of finished episodes too.
    """
    left, right, bottom, top = world.extent_cm
    middle, scale = world.scaling
    shape, lanes = (networks, len(episodes.courses)), np.arange(len(episodes.courses))
    places = episodes.draws[:, None, None] + np.array([0, WIDTH])[:, None] + lanes
    given = jax.device_put((world.rates, np.float32(episodes.courses), world.noise[places], memory))

    @jax.jit
    def scan(rates, courses, noise, memory):
        def step(state, chance):
            x, y, number, memory = state
            aim = courses[lanes, number]
            number += reached(x, y, aim[..., 0], aim[..., 1]) | outgrown(y, aim[..., 1])
            aim = courses[lanes, number]
            inputs = [x, y - middle, aim[..., 0], aim[..., 1] - middle]
            memory, output = think(memory, [*(i * scale for i in inputs), jnp.ones(shape)])
            row, column = ((y - bottom) / CELL_CM).astype(int), ((x - left) / CELL_CM).astype(int)
            cell = rates[(output > 0.5).astype(int), row, column]
            x = jnp.clip(
                x + (cell[..., 0] + cell[..., 2] * chance[0]) * world.step_min, left, right
            )
            y = jnp.clip(
                y + (cell[..., 1] + cell[..., 3] * chance[1]) * world.step_min, bottom, top
            )
            return (x, y, number, memory), None

        start = (jnp.broadcast_to(courses[:, 0, axis], shape) for axis in range(2))
        return jax.lax.scan(step, (*start, jnp.ones(shape, int), memory), noise)[0][2]

    return lambda: scan(*given).block_until_ready().size * len(episodes.draws)


def jax_padded(world, episodes, networks):
    """Any population, as weight matrices padded to its largest network."""
    size = 1 + max(max(link[:2]) for links in networks for link in links)
    weights = np.zeros((len(networks), size - INPUTS, size), np.float32)
    for matrix, links in zip(weights, networks, strict=True):
        for source, target, weight in links:
            matrix[target - INPUTS, source] += weight

    def think(values, inputs):
        values = jax.nn.sigmoid(weights @ jnp.concatenate([jnp.stack(inputs, 1), values], 1))
        return values, values[:, 0]

    memory = np.zeros((len(networks), size - INPUTS, len(episodes.courses)), np.float32)
    return jax_loop(world, episodes, len(networks), think, memory)


def jax_fixed(world, episodes, networks):
    """JAX's best case, which evolution cannot use: the median network's links, compiled in."""
    links = sorted(networks, key=len)[len(networks) // 2]
    size = 1 + max(max(link[:2]) for link in links)
    spread = np.random.default_rng(0).normal(1, 0.1, (len(links), len(networks), 1))
    weights = [np.float32(weight * s) for (_, _, weight), s in zip(links, spread, strict=True)]

    def think(values, inputs):
        before, sums = [*inputs, *values], [jnp.zeros_like(inputs[0])] * size
        for (source, target, _), weight in zip(links, weights, strict=True):
            sums[target] = sums[target] + before[source] * weight
        values = [jax.nn.sigmoid(total) for total in sums[INPUTS:]]
        return values, values[0]

    memory = [np.zeros((len(networks), len(episodes.courses)), np.float32)] * (size - INPUTS)
    return jax_loop(world, episodes, len(networks), think, memory)
