"""Evolving a control law's tuning over many simulated plants.

An evolution strategy on the logarithms of the tuning's numbers. All candidates of a generation meet
the same plants, targets and noise, and the next generation is drawn round the better half.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from plant_controller.controllers.adaptive import ADAPTIVE, Adaptive
from plant_controller.controllers.adaptive_law import AdaptiveLaw, AdaptiveTuning
from plant_controller.controllers.pid import PidLaw, PidTuning
from plant_controller.controllers.rule import RuleLaw
from plant_controller.controllers.tuned import Policy, numbers_of, with_numbers
from plant_controller.law import ControlLaw
from plant_core.geometry import Floats
from plant_core.intervals import Z
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_evolve.search import Winner
from plant_model.prior import Prior, built_in_prior
from plant_sim.batch.lanes import LONGEST_RIG_STEP_MIN, targets_of
from plant_sim.batch.rollout import Cohort, Rollouts
from plant_sim.plants.base import Family
from plant_sim.plants.fitted import FittedPlants
from plant_sim.plants.registry import FAMILIES

BUILT_IN_GENERATIONS, MODEL_GENERATIONS = 400, 16
TUNED_ON = ("bean", "climbing_bean", "sunflower", "slow_bean", "vine")
"""Never `reed`, which is kept for testing."""
GUARDS = ("bean", "vine")
"""A tuning for a model must suit these too, or it would lean on the model's being exact."""
OF_HEIGHT = ("growth", "length", "bobbing", "height")
"""Numbers that begin so are left alone. They hardly touch the hold error, and would only drift."""
CANDIDATES, PLANTS, FINAL_PLANTS = 16, 16, 256
HOLD_WEIGHT = 2.0
"""For each centimetre of hold error."""
NOISE_FACTORS = (0.6, 3.0)
"""The range of the detector's noise from plant to plant, over the usual."""
MUTATION = (0.4, 0.15)
"""The deviation of a candidate's logarithms, in the first generation and the last."""
WIDEST_FACTOR, HOMING = np.log(20.0), 0.004
"""How far a number may go, and the share of the way back to its start that it takes each time."""
PARENTS = np.log(CANDIDATES / 2 + 0.5) - np.log(np.arange(1, CANDIDATES // 2 + 1))
MOST_GENERATED = 5
FIRST_SEED = 10**12
"""Far above those of `evaluate`."""


class Trial(NamedTuple):
    family: Family
    law: Callable[[Any], ControlLaw]
    """From a tuning to the law that steers this family."""


class TuningSearch:
    """Tunes a built-in controller from scratch or, given a `prior`, `adaptive` for those plants."""

    def __init__(
        self, kind: str, prior: Prior | None, rig: Rig, fitness: str, seed: int, generations: int
    ) -> None:
        self.kind, self._prior, self._seed, self._with_f1 = kind, prior, seed, fitness == "f1"
        self.fitness = (
            f"{'mean of F1 and F2' if self._with_f1 else 'F2'} less twice the hold error in cm"
        )
        usual = Rig()
        rig = Rig(
            step_min=min(rig.step_min, LONGEST_RIG_STEP_MIN),
            duration_h=min(rig.duration_h, usual.duration_h),
        )

        def law(tuning: Any, known: Prior | None = None) -> ControlLaw:
            if kind == ADAPTIVE:
                return AdaptiveLaw(known or built_in_prior(), tuning, rig.step_min)
            return PidLaw(tuning, rig.step_min)

        self._trials = [Trial(FAMILIES[name](rig), law) for name in (GUARDS if prior else TUNED_ON)]
        self._start: Any = AdaptiveTuning() if kind == ADAPTIVE else PidTuning()
        if not prior:
            self._trials.append(Trial(FittedPlants(built_in_prior(), rig), law))
        else:
            self._start = Adaptive(rig).tuning
            self._trials.insert(
                0, Trial(FittedPlants(prior, rig), lambda tuning: law(tuning, prior))
            )
        self._rollouts: dict[int, Rollouts] = {}
        self._mutations = np.geomspace(*MUTATION, generations + 1) / (2 if prior else 1)
        self._centres = [np.log(list(numbers_of(self._start).values()))]

    def score(self, generation: int) -> tuple[Floats, int]:
        scores, steps = self._scores(self._candidates(), generation, PLANTS)
        return scores.mean(axis=(0, 2)), steps

    def advance(self, fitness: Floats) -> None:
        parents = self._candidates()[np.argsort(-fitness, kind="stable")[: len(PARENTS)]]
        centre = np.average(parents, axis=0, weights=PARENTS)
        self._centres.append(centre + HOMING * (self._centres[0] - centre))

    def winner(self) -> Winner:
        """The mean of the last generations wins if it clearly beats the start on fresh plants."""
        number = len(self._centres)
        finalists = np.array(
            [self._centres[0], np.mean(self._centres[-(number // 4) - 1 :], axis=0)]
        )
        scores, steps = self._scores(finalists, number, FINAL_PLANTS)
        gains = scores[:, 1] - scores[:, 0]
        # On a model's own plants it must be better, and on the guards no worse.
        own = gains[0] if self._prior else gains.mean(axis=0)
        best = int(
            own.mean() > Z * own.std(ddof=1) / len(own) ** 0.5
            and gains.mean(axis=1)[1:].mean() >= 0
        )
        tuning = self._tuning(np.exp(finalists[best]).round(6).tolist()) if best else self._start
        policy = Policy(tuning=numbers_of(tuning), prior=self._prior)
        rule_scores, _ = self._scores(None, number, FINAL_PLANTS)
        start, score = (float(scores[:, which].mean()) for which in (0, best))
        return Winner(
            policy.model_dump(mode="json"), score, float(rule_scores.mean()), steps, start
        )

    def _candidates(self) -> Floats:
        generation, start = len(self._centres) - 1, self._centres[0]
        rng = Stream.TUNING_CANDIDATES.rng(self._seed, generation)
        changes = rng.normal(0, self._mutations[generation], (CANDIDATES // 2, len(start)))
        changes *= [not name.startswith(OF_HEIGHT) for name in numbers_of(self._start)]
        away = self._centres[-1] + np.vstack([changes, -changes]) - start
        return np.asarray(start + away.clip(-WIDEST_FACTOR, WIDEST_FACTOR))

    def _tuning(self, numbers: Sequence[Any] | Floats) -> Any:
        return with_numbers(self._start, dict(zip(numbers_of(self._start), numbers, strict=True)))

    def _scores(self, candidates: Floats | None, number: int, plants: int) -> tuple[Floats, int]:
        """Return the fitness as (trials, candidates, plants). Without candidates, `rule` steers."""
        rng = Stream.TUNING_PLANTS.rng(self._seed, number)
        seeds, scores, steps = rng.integers(FIRST_SEED, 2 * FIRST_SEED, plants).tolist(), [], 0
        least, most = np.log(NOISE_FACTORS)
        for place, (family, law_of) in enumerate(self._trials):
            cohort, targets_cm = (
                Cohort.of(family, seeds),
                targets_of(list(map(family.task, seeds)), MOST_GENERATED),
            )
            cohort.chances[:, :6] *= np.exp(rng.uniform(least, most, plants), dtype=np.float32)
            if candidates is None:
                course = Rollouts(family, RuleLaw(), MOST_GENERATED).run(cohort, targets_cm).course
            else:
                if place not in self._rollouts:
                    self._rollouts[place] = Rollouts(family, law_of(self._start), MOST_GENERATED)
                law = law_of(self._tuning(np.exp(candidates).T[..., None]))
                course = self._rollouts[place].run(cohort, targets_cm, law).course
            its = course.scores()
            progress = (its["f1"].clip(0, 1) + its["f2"]) / 2 if self._with_f1 else its["f2"]
            scores.append(
                np.nan_to_num(progress) - HOLD_WEIGHT * np.nan_to_num(its["hold_error_cm"])
            )
            steps += int(course.steps.sum(dtype=float))
        return np.array(scores, float), steps
