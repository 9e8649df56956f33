"""The figures for the model with memory and its controller, on plants that nothing was tuned on.

python benchmarks/control.py [--plants 100] [--footage FOLDER] [PART ...]

The parts are forecast, steering, shapes and gap. FOLDER holds plantMotion1.avi and lamps.csv.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from control_trials import clear_of, dead_lamp, false_alarm, random_layout, random_targets, wilting
from joblib import Parallel, delayed

from plant_controller import load
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, Task
from plant_evolve.evolution import Evolution
from plant_model.fit.population import history_of
from plant_model.fit.selection import fit_model
from plant_model.fit.validation import Trial, forecast_errors
from plant_model.model import load_model, save_model
from plant_sim.evaluation import steer, unseen_seeds
from plant_sim.plants.bean import Bean
from plant_sim.plants.reed import Reed
from plant_sim.plants.vine import Vine
from plant_sim.simulation import alternating_track

RIG = Rig()
FAMILIES = {"bean": Bean, "vine": Vine, "reed": Reed}
FITTED_SEEDS = unseen_seeds(1, 6)
S_CURVE = tuple((2 * np.sin(y / 2 - 2), y) for y in np.arange(4, 14.1, 0.25).tolist())


def each(function, jobs):
    return Parallel(n_jobs=-1)(delayed(function)(*job) for job in jobs)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def track_of(family, seed, with_stems=False):
    return alternating_track(FAMILIES[family](seed, RIG), RIG, seed, with_stems)


def prepare(folder):
    """Fit and evolve with the defaults from six tip-only tracks, and once more with stems."""
    heading("Plant", "fit (CPU s)", "evolve (CPU s)", "million steps a CPU second")
    for family in FAMILIES:
        tracks = [track_of(family, seed, with_stems=True) for seed in FITTED_SEEDS]
        start = time.process_time()
        model, _ = fit_model([replace(track, stem_cm=None) for track in tracks], RIG)
        fitted = time.process_time()
        save_model(path := folder / f"{family}.npz", model)
        file = Evolution(path).run(folder / f"{family}.json")
        took = time.process_time() - fitted
        row(family, f"{fitted - start:.2f}", f"{took:.1f}", f"{file.origin.steps / took / 1e6:.0f}")
        Evolution(path, method="paper").run(folder / f"{family}-paper.json")
        if family == "bean":
            save_model(path := folder / "stems.npz", fit_model(tracks, RIG)[0])
            Evolution(path).run(folder / "stems.json")


def forecast(folder, seeds):
    heading("Plant", "Forecast", "30 min (mm)", "2 h", "6 h")
    for family in FAMILIES:
        model = load_model(folder / f"{family}.npz")
        tracks = each(track_of, [(family, seed) for seed in seeds])
        trials = [Trial(model.memory, model.tables, history_of(track, RIG)) for track in tracks]
        for name, errors in forecast_errors(trials).items():
            row(family, name, *(f"{10 * error:.1f}" for error in errors.values()))


def scored(controller, family, task, seed):
    return steer(load(controller), FAMILIES[family](seed, RIG), task, RIG, seed).scores


def steering(folder, seeds):
    heading("Plant", "Targets", "Controller", "Hold error (mm)", "Reached (%)")
    for family in FAMILIES:
        files = {"memory": f"{family}.json", "paper's": f"{family}-paper.json"}
        controllers = {name: folder / file for name, file in files.items()} | {"rule": "rule"}
        for label, task_for in (("paper's", lambda seed: PAPER_TASK), ("random", random_targets)):
            for name, controller in controllers.items():
                scores = each(scored, [(controller, family, task_for(s), s) for s in seeds])
                hold = np.mean([s.hold_error_cm for s in scores if s.hold_error_cm is not None])
                reached = sum(s.reached for s in scores) / sum(s.targets for s in scores)
                row(family, label, name, f"{10 * hold:.1f}", f"{100 * reached:.1f}")


def shapes(folder, seeds):
    heading("Beans", "Controller", "Path error (mm)", "Touched (%)", "Reached untouched (%)")
    tasks = [random_layout(seeds[0] + index // 10) for index in range(len(seeds))]
    results = {}
    for name in ("rule", folder / "stems.json"):
        jobs = [
            (name, Bean(seed, RIG), task, seed) for task, seed in zip(tasks, seeds, strict=True)
        ]
        results[name] = np.array(each(clear_of, jobs)).reshape(-1, 10, 2)
    for label, (name, result) in zip(("rule", "memory"), results.items(), strict=True):
        path = each(scored, [(name, "bean", Task(path_cm=S_CURVE), seed) for seed in seeds])
        error = 10 * np.mean([scores.path_error_cm for scores in path])
        clear, both = result[..., 0].mean(), result.all(axis=-1).mean()
        row(len(seeds), label, f"{error:.1f}", f"{100 - 100 * clear:.0f}", f"{100 * both:.0f}")


def gap(folder, seeds):
    heading(
        "Plant",
        "Healthy runs with an alert",
        "Dead lamp flagged within 2 h of a 3.2 mm difference",
        "of a 10 mm difference",
        "Median delay after 3.2 mm (min)",
        "Wilting flagged within 3 h",
    )
    for family in FAMILIES:
        model = load_model(folder / f"{family}.npz").memory
        jobs = [
            (("rule", folder / f"{family}.json")[seed % 2], model, FAMILIES[family], seed)
            for seed in seeds
        ]
        delays = np.array(each(dead_lamp, jobs))
        small, large = (column[~np.isnan(column)] for column in delays.T)
        wilts = np.array(each(wilting, jobs[::5]))
        row(
            family,
            f"{sum(each(false_alarm, jobs))} of {len(jobs)}",
            *(f"{(minutes <= 120).sum()} of {len(minutes)}" for minutes in (small, large)),
            f"{np.median(small):.0f}",
            f"{(wilts <= 180).sum()} of {len(wilts)}",
        )


def real_footage(footage, folder):
    growbox, track = [sys.executable, "-m", "plant_bringup"], folder / "real.csv"
    scale = ["--anchor", "362,336", "--px-per-cm", "11", "--interval", "7.7"]
    video, lamps = footage / "plantMotion1.avi", footage / "lamps.csv"
    subprocess.run([*growbox, "track", video, *scale, "--lamps", lamps, "--out", track], check=True)
    subprocess.run([*growbox, "fit", track, "--out", folder / "real.npz"], check=True)


def main():
    parts = {part.__name__: part for part in (forecast, steering, shapes, gap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--plants", type=int, default=100, help="a multiple of ten")
    parser.add_argument("--footage", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name))
        for part in options.parts:
            parts[part](Path(name), unseen_seeds(0, options.plants))
        if options.footage:
            real_footage(options.footage, Path(name))


if __name__ == "__main__":
    main()
