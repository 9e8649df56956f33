"""The `Forecaster` with no fit, beside a ridge regression and a tip that stays put.

python benchmarks/forecasts.py [--footage DIR --tracks DIR]

Each track is forecast over its last part, given its past and the light to come. The regression is
fitted anew on all the past at every forecast, on past places and on past and coming light.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from tables import each, heading, row

import growbox
from plant_controller.monitor import RealityGapCheck
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import Forecaster
from plant_model.history import samples
from plant_model.importers.track_files import import_track
from plant_model.prior import built_in_prior
from plant_sim.evaluation import unseen_seeds
from plant_sim.plants.registry import FAMILIES, plants_named
from plant_sim.simulation import alternating_track

HORIZONS_MIN = np.array([30, 120, 360])
PAST_MIN = np.array([0, 10, 20, 40, 60, 90, 120, 160, 200, 250, 300])
RIDGE = 1.0
THIRD_SUNFLOWER = {"anchor": (1497, 765), "first_tip": (1500, 445)}


def ridge_forecast(tips, pulls, now, ahead, step_min):
    past = np.round(PAST_MIN / step_min).astype(int)
    rows = np.arange(now + 1)[:, None]
    places = (tips[(rows - past[1:]).clip(0)] - tips[rows]).reshape(now + 1, -1)
    lights = np.cumsum(pulls)[(rows + np.r_[ahead, ahead // 2, -past]).clip(0, len(pulls) - 1)]
    inputs = np.column_stack(
        [places, tips[: now + 1, 0], np.diff(lights) * step_min / 60, np.ones(now + 1)]
    )
    known, moves = (
        inputs[: max(now + 1 - ahead, 0)],
        tips[ahead : now + 1] - tips[: max(now + 1 - ahead, 0)],
    )
    weights = np.linalg.solve(known.T @ known + RIDGE * np.eye(inputs.shape[1]), known.T @ moves)
    return tips[now] + inputs[-1] @ weights


def squared_misses(track, held_out):
    """Return rows for the forecaster, the regression and staying put, by horizon; and any alert."""
    step_min = float(np.median(np.diff(track.time_min)))
    rig, seen = Rig(step_min=step_min), np.isfinite(track.tip_cm[:, 0])
    steps, ahead = list(samples(track, rig)), np.round(HORIZONS_MIN / step_min).astype(int)
    tips = np.column_stack(
        [np.interp(track.time_min, track.time_min[seen], a[seen]) for a in track.tip_cm.T]
    )
    lights = [step.lit or {} for step in steps]
    pulls = np.array(list(map(LightField(rig).pull, lights)))
    forecaster, check = Forecaster(rig), RealityGapCheck(built_in_prior(), rig)
    first, misses, alerts = round((1 - held_out) * (len(steps) - 1)), [], set()
    for now, (time_min, tip_cm, lit, _) in enumerate(steps):
        forecaster.observe(time_min, tip_cm, lit)
        check.step(time_min, tip_cm, lit)
        alerts.update(check.alerts())
        if now >= first and (now - first) % round(30 / step_min) == 0:
            way, misses_now = (
                forecaster.predict(lights[now + 1 : now + 1 + ahead[-1]]),
                np.full((3, 3), np.nan),
            )
            for column, count in enumerate(ahead[ahead <= len(way)]):
                guesses = (
                    way[count - 1],
                    ridge_forecast(tips, pulls, now, count, step_min),
                    tips[now],
                )
                misses_now[:, column] = ((guesses - tips[now + count]) ** 2).sum(axis=1)
            misses.append(misses_now)
    return np.array(misses), alerts


def report(name, tracks, held_out):
    misses, alerts = zip(
        *each(squared_misses, [(track, held_out) for track in tracks]), strict=True
    )
    errors_mm = 10 * np.sqrt(np.ma.masked_invalid(np.vstack(misses)).mean(axis=0).filled(np.nan))
    row(
        name,
        *(" / ".join(f"{mm:.1f}".replace("nan", "-") for mm in its) for its in errors_mm),
        sum(map(bool, alerts)),
    )


def tracked(footage, case, **options):
    arrays = growbox.track(
        footage / case["source"], case["anchor"], tip_px=case["first_tip"], **options
    )
    return Track("", arrays["time_min"], arrays["lit"], arrays["tip_cm"])


def real(footage, tracks):
    cases, lamps = (
        json.loads((footage / "cases.json").read_text()),
        footage / "bean_two_lamps/lamps.csv",
    )
    bean = tracked(footage, cases["bean_two_lamps"], px_per_cm=11, interval_min=7.7, lamps=lamps)
    report("Real bean, last third", [bean], 1 / 3)
    report("Real bean, last half", [bean], 1 / 2)
    three = (
        cases["sunflower_picam"],
        cases["sunflower_left"],
        cases["sunflower_left"] | THIRD_SUNFLOWER,
    )
    sunflowers = [tracked(footage, case, px_per_cm=85) for case in three]
    slow = [import_track(tracks / "sunflower_60h.csv", Rig())]
    for name, plants in (
        ("Three real sunflowers, 17 h", sunflowers),
        ("One real sunflower, 60 h", slow),
    ):
        report(f"{name}, last third", plants, 1 / 3)
        report(f"{name}, last two thirds", plants, 2 / 3)
    report(
        "Real Arabidopsis, circling, last half",
        [import_track(tracks / "arabidopsis_nutation.csv", Rig())],
        1 / 2,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path)
    parser.add_argument("--tracks", type=Path)
    options = parser.parse_args()
    heading("Plants", "`Forecaster`", "Ridge regression", "Stays put", "Tracks with an alert")
    if options.footage and options.tracks:
        real(options.footage, options.tracks)
    for family in FAMILIES:
        make_plant = plants_named(family, Rig()).make
        tracks = [alternating_track(make_plant(seed), Rig(), seed) for seed in unseen_seeds(7, 10)]
        report(f"Ten of `{family}`, last half", tracks, 1 / 2)


if __name__ == "__main__":
    main()
