"""Evolving the predictive controller's tuning over a spread of plausible plants.

An evolution strategy: each generation's candidates fill the kernel's lanes, so they meet
the same plants, targets and noise, and the next generation is drawn round the better half.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from plant_controller.controllers.mpc import MpcTuning
from plant_controller.controllers.predictive import KIND
from plant_controller.controllers.predictive_law import Policy, PredictiveLaw
from plant_controller.controllers.rule import RuleLaw
from plant_controller.task.scores import totals
from plant_core.geometry import Floats
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_evolve.search import Winner
from plant_model.arithmetic import Number
from plant_model.dynamics import Shoot
from plant_model.estimator import Estimator, NoiseScales
from plant_model.memory import MemoryModel
from plant_model.model import Model
from plant_sim.batch.rollout import NOISE_STARTS, Episode, ModelMismatch, Rollouts, noise_table
from plant_sim.batch.tracing import LANES
from plant_sim.plants.fitted import draw_shoots

GENERATIONS = 500
PLANTS = 48
FINAL_PLANTS = 512
TARGETS = 4
MOST_BOW = 0.5
QUICKENING = 0.6
"""The deviation of the logarithm of how far a plant's response rate strays in a whole run."""
FIRST_GUESS = np.log([*NoiseScales(), *MpcTuning()])
WIDEST_FACTOR = np.log(8.0)
MUTATION = (0.4, 0.1)
"""The deviation of a candidate's logarithms, in the first generation and the last."""
PARENTS = np.log(LANES / 2 + 0.5) - np.log(np.arange(1, LANES // 2 + 1))


class TuningSearch:
    kind = KIND

    def __init__(self, model: Model, rig: Rig, fitness: str, seed: int, generations: int) -> None:
        if model.memory is None:
            raise ValueError("the model has no memory")
        self._with_f1 = fitness == "f1"
        self.fitness = f"{'mean of F1 and F2' if self._with_f1 else 'F2'} less hold error in cm"
        self._model, self._rig, self._seed = model.memory, rig, seed
        self._mutations = np.geomspace(*MUTATION, generations + 1)
        self._centres = [FIRST_GUESS]
        self._steps = round(rig.duration_h * 60 / rig.step_min)
        self._noise = noise_table(Stream.TUNING_NOISE.rng(seed), self._steps, 1)
        self._law = PredictiveLaw(Estimator(self._model, rig.step_min), MpcTuning())
        self._rollouts = Rollouts(self._model, self._law, rig, TARGETS)

    def score(self, generation: int) -> tuple[Floats, int]:
        return self._trial(self._candidates(), generation, PLANTS)

    def advance(self, fitness: Floats) -> None:
        parents = self._candidates()[np.argsort(-fitness, kind="stable")[: len(PARENTS)]]
        self._centres.append(np.average(parents, axis=0, weights=PARENTS))

    def winner(self) -> Winner:
        """Choose among averages over ever more of the last generations, on fresh plants."""
        generations = len(self._centres)
        spans = np.linspace(1, generations, LANES).astype(int)
        finalists = np.array([np.mean(self._centres[-span:], axis=0) for span in spans])
        choosing, choosing_steps = self._trial(finalists, generations, FINAL_PLANTS)
        scores, steps = self._trial(finalists, generations + 1, FINAL_PLANTS)
        rule = Rollouts(self._model, RuleLaw(), self._rig, TARGETS)
        rule_scores, _ = self._episodes(rule, generations + 1, FINAL_PLANTS)
        best = int(choosing.argmax())
        policy = Policy.of(self._model, *_tuning_of(np.exp(finalists[best]).tolist()))
        return Winner(
            policy.model_dump(by_alias=True),
            float(scores[best]),
            float(rule_scores[0]),
            choosing_steps + steps,
        )

    def _candidates(self) -> Floats:
        generation = len(self._centres) - 1
        rng = Stream.TUNING_CANDIDATES.rng(self._seed, generation)
        changes = rng.normal(0, self._mutations[generation], (LANES // 2, len(FIRST_GUESS)))
        away = self._centres[-1] + np.vstack([changes, -changes]) - FIRST_GUESS
        return np.asarray(FIRST_GUESS + away.clip(-WIDEST_FACTOR, WIDEST_FACTOR))

    def _trial(self, candidates: Floats, number: int, plants: int) -> tuple[Floats, int]:
        self._law.noise_scales, self._law.tuning = _tuning_of(np.exp(candidates).T)
        return self._episodes(self._rollouts, number, plants)

    def _episodes(self, rollouts: Rollouts, number: int, plants: int) -> tuple[Floats, int]:
        rng = Stream.TUNING_PLANTS.rng(self._seed, number)
        shoots = Shoot._make(field[:, None] for field in draw_shoots(self._model, rng, plants))
        mismatch = ModelMismatch(
            late=rng.random((plants, 1)),
            quickening=rng.normal(0, QUICKENING / self._steps, (plants, 1)),
            bow=rng.uniform(-MOST_BOW, MOST_BOW, (plants, 1)),
        )
        targets = draw_targets(self._model, rng, plants)
        firsts = rng.integers(NOISE_STARTS, size=plants).tolist()
        noises = [self._noise[first : first + self._steps] for first in firsts]
        outcome = rollouts.run(shoots, mismatch, targets[:, None], noises)
        return fitness_of(outcome, self._with_f1), int(outcome.steps.sum(dtype=float))


def _tuning_of(genes: Sequence[Number] | Floats) -> tuple[NoiseScales, MpcTuning]:
    split = len(NoiseScales._fields)
    return NoiseScales(*genes[:split]), MpcTuning(*genes[split:])


def draw_targets(model: MemoryModel, rng: np.random.Generator, plants: int) -> Floats:
    """Return targets that climb through the sizes in the data, most of them within reach."""
    climb = (np.arange(TARGETS) + rng.uniform(0.6, 1.0, (plants, TARGETS))) / TARGETS
    y = model.knots_cm[0] + 0.85 * climb * (model.knots_cm[-1] - model.knots_cm[0])
    reach = np.minimum(np.interp(y, model.knots_cm, model.reach_cm), y)
    return np.stack([0.7 * reach * rng.uniform(-1, 1, y.shape), y], axis=-1)


def fitness_of(result: Episode, with_f1: bool) -> Floats:
    """Return each lane's F2, or the mean of its F1 and F2, less its hold error in cm."""
    spans_cm = [abs(b - a) for a, b in pairwise([0.0, *(x for x, _ in result.points)])]
    f1, f2, hold_cm = totals(result.targets, spans_cm)
    return np.asarray((((f1 + f2) / 2 if with_f1 else f2) - hold_cm).mean(axis=0), float)
