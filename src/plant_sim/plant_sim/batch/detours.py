"""Compiled rollouts among obstacles. Between reviews of the route, the kernel runs alone."""

import numpy as np

from plant_controller.law import FIRST_REVIEWS, REVIEW_MIN
from plant_core.geometry import Floats
from plant_core.tasks import Task
from plant_model.obstacles import Discs
from plant_model.stem import Arc, Stem
from plant_sim.batch.lanes import Course, targets_of
from plant_sim.batch.rollout import Cohort, Rollouts
from plant_sim.plants.fitted import LEVELS_CM, FittedPlants


def among_obstacles(
    rollouts: Rollouts, family: FittedPlants, cohort: Cohort, task: Task
) -> tuple[Course, Floats]:
    """Return how each plant went, and the step at which its stem first touched, or infinity."""
    state, navigator = (
        rollouts.start(cohort, targets_of([task], rollouts.targets)),
        rollouts.law.navigator(task.obstacles),
    )
    discs, arc = Discs(task.obstacles, 2), Arc.of(cohort.plants.shoot)
    whole, near = (
        Stem.of(family.prior, levels, arc) for levels in (LEVELS_CM[:, None], discs.levels)
    )
    touched, steps = np.full(state.shape[-1], np.inf), len(cohort.chances)
    apart = max(round(REVIEW_MIN / family.rig.step_min), 1)
    firsts = [*range(min(FIRST_REVIEWS, steps)), *range(FIRST_REVIEWS, steps, apart)]
    for first, end in zip(firsts, [*firsts[1:], steps], strict=True):
        x, y = rollouts.advance(state, cohort.chances[first:end])[:, :, 0].transpose(1, 0, 2)
        episode = rollouts.episode(state[:, 0])
        before, arc = arc, Arc.of(episode.box.plant.shoot)
        lengths = np.linspace(before.length_cm, arc.length_cm, len(x), endpoint=False)
        swung = near.grown(arc._replace(length_cm=lengths, x=x, y=y, keeping=0.0))
        touches = (abs(discs.beside(*swung.places())) < discs.radius_cm).any(axis=0)
        touched = np.minimum(
            touched, np.where(touches.any(axis=0), first + 1 + touches.argmax(axis=0), np.inf)
        )
        whole, near = whole.grown(arc), near.grown(arc)
        if not (episode.course.goes_on * np.isinf(touched)).any():
            break
        if navigator:
            pairs = zip(episode.course.points, episode.course.targets, strict=True)
            goals = np.transpose(
                [np.where(target.has_ended, np.nan, point) for point, target in pairs], (2, 0, 1)
            )
            controller = navigator.review(episode.controller, goals, np.transpose(whole.places()))
            rollouts.store(state[:, 0], episode._replace(controller=controller))
    return rollouts.episode(state[..., : cohort.size]).course, touched[: cohort.size]
