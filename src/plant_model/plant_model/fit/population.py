"""From what each track says to a prior for the next plant: a hierarchical Gaussian model.

The kind's mean traits start from the built-in prior, and the spread between its plants from
`usual_spreads`. Expectation-maximisation moves both as far as the evidence goes. A new plant is
then as uncertain as that spread and the mean together, so few plants give a broad prior.
"""

from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats
from plant_core.rig import Rig
from plant_model.fit.individual import Evidence, PlantFit
from plant_model.prior import (
    DEPTHS,
    MOST_PLANTS,
    Coverage,
    Gaussian,
    Prior,
    built_in_prior,
    usual_spreads,
)
from plant_model.stem import Arc

USUAL_PLANTS = 10
"""The usual spread weighs as much as this many plants."""
ROUNDS = 12
COVERAGE_ROWS = 50
FEWEST_STEM_POINTS = 100


def pool(plants: Sequence[PlantFit], rig: Rig) -> Prior:
    """Return the traits and habits alone."""
    broad = built_in_prior()
    priors, evidence = (
        (broad.sideways, broad.upward),
        ([p.sideways for p in plants], [p.upward for p in plants]),
    )
    means = [np.array(prior.mean) for prior in priors]
    spreads = list(usual_spreads(*means))
    for _ in range(ROUNDS):
        found = map(_improved, priors, evidence, spreads, usual_spreads(*means))
        means, doubts, spreads = map(list, zip(*found, strict=True))
    sideways, upward = map(Gaussian.of, means, map(np.add, doubts, spreads))
    return Prior(
        sideways=sideways,
        upward=upward,
        habits=tuple(plant.habit for plant in plants[:MOST_PLANTS]),
        plants=len(plants),
        lit_plants=sum(plant.shows_light for plant in plants),
        sides=rig.sides,
    )


def fit_prior(plants: Sequence[PlantFit], rig: Rig) -> Prior:
    seen = {"coverage": _coverage(plants), "bending": _bending(plants)}
    return pool(plants, rig).model_copy(update=seen)


def _improved(
    prior: Gaussian, evidence: Sequence[Evidence], spread: Floats, usual: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the kind's mean, the covariance of that mean, and a better spread between plants."""
    precisions, informations = map(np.array, zip(*evidence, strict=True))
    # What each plant says of the kind, once it is allowed to differ from it.
    loosened = np.linalg.inv(np.eye(len(spread)) + precisions @ spread)
    precisions, informations = loosened @ precisions, (loosened @ informations[..., None])[..., 0]
    before = np.linalg.inv(prior.matrix)
    doubt = np.linalg.inv(before + precisions.sum(axis=0))
    mean = doubt @ (before @ prior.mean + informations.sum(axis=0))
    offsets, shrinking = (informations - precisions @ mean) @ spread, spread @ precisions
    unsure = spread - shrinking @ spread + shrinking @ doubt @ shrinking.transpose(0, 2, 1)
    scatter = offsets.T @ offsets + unsure.sum(axis=0)
    return mean, doubt, (USUAL_PLANTS * usual + scatter) / (USUAL_PLANTS + len(evidence))


def _coverage(plants: Sequence[PlantFit]) -> Coverage:
    tips = np.vstack([plant.track.tip_cm for plant in plants])
    x, y = tips[np.isfinite(tips[:, 0])].T
    order = np.argsort(y)
    heights = np.linspace(y.min(), y.max(), COVERAGE_ROWS)
    sides = [
        np.interp(heights, y[order], side.accumulate(x[order])) for side in (np.minimum, np.maximum)
    ]
    return Coverage(rows_cm=np.column_stack([heights, *sides]).round(3).tolist())


def _bending(plants: Sequence[PlantFit]) -> tuple[float, ...]:
    """Return the share of the tip's swing that the stem follows at each depth, given stems."""
    rows, wanted = [np.empty((0, len(DEPTHS)))], [np.empty(0)]
    for plant in plants:
        if plant.track.stem_cm is None:
            continue
        steps, beliefs = plant.unfitted.samples[::4], plant.unfitted.beliefs[::4]
        stems = plant.track.stem_cm[[step.frame for step in steps]][:, ::-1]
        radii = np.array([Arc.of(belief.shoot).radius_cm for belief in beliefs])
        # Changes, since what has set in the stem is no part of the swing.
        moves, depths = (
            np.diff(stems[..., 0], axis=0),
            np.linalg.norm(np.diff(stems, axis=1), axis=2),
        )
        depths = (depths.cumsum(axis=1) / radii[:, None])[1:]
        whole = np.isfinite(moves.sum(axis=1))
        hats = [
            np.interp(depths[whole], DEPTHS, unit) * moves[whole, :1]
            for unit in np.eye(len(DEPTHS))
        ]
        rows.append(np.reshape(hats, (len(DEPTHS), -1)).T)
        wanted.append(moves[whole, 1:].ravel())
    swings, followed = np.vstack(rows), np.concatenate(wanted)
    if len(followed) < FEWEST_STEM_POINTS:
        return ()
    shares = np.linalg.solve(swings.T @ swings + 1e-3 * np.eye(len(DEPTHS)), swings.T @ followed)
    return tuple(np.minimum.accumulate(np.append(1, shares[1:]).clip(0, 1)).tolist())
