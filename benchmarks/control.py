"""The built-in controllers with no fit, on simulated plants that nothing was tuned on.

python benchmarks/control.py [steering floor evolution fitted shapes gap] [--plants N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from control_trials import RIG, clear_of, false_alarm, minutes_to_name, random_layout
from tables import each, heading, row

from plant_controller import load
from plant_controller.controllers.adaptive import Adaptive
from plant_controller.controllers.adaptive_law import AdaptiveTuning
from plant_core.intervals import estimate
from plant_core.random_streams import Stream
from plant_core.tasks import PAPER_TASK, Task
from plant_evolve.evolution import Evolution
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_sim.evaluation import evaluate, figures_of, unseen_seeds
from plant_sim.plants.bean import BUSH_BEAN
from plant_sim.plants.registry import FAMILIES, Plants, plants_named
from plant_sim.plants.rod import Rods
from plant_sim.simulation import alternating_track

NAMES = "adaptive", "pid", "rule"
S_CURVE = tuple((1.5 * np.sin(y / 2 - 2), y) for y in np.arange(4, 14.1, 0.25).tolist())


def scored(controllers, plants, seeds, task=None):
    return evaluate(controllers, plants, RIG, lambda seed: task or plants.task(seed), seeds)


def built_in():
    return {name: load(name) for name in NAMES}


def holds_mm(results):
    return np.array([10 * (result.scores.hold_error_cm or np.nan) for result in results])


def difference(ours, theirs):
    gaps = holds_mm(ours) - holds_mm(theirs)
    return estimate(gaps[np.isfinite(gaps)]).text()


def steering(seeds):
    heading("Family", "Reachable", *(f"`{name}`" for name in NAMES), "`adaptive` ÷ `pid`")
    for family, task in [*((name, None) for name in FAMILIES), ("bean", PAPER_TASK)]:
        figures = figures_of(scored(built_in(), plants_named(family, RIG), seeds, task))
        ours, pid, _ = figures.values()
        row(
            f"`{family}`" + ", the paper's targets" * bool(task),
            f"{ours.share_reachable.mean:.1%}",
            *(
                f"{10 * f.hold_error_cm.mean:.2f} mm, {f.share_reached.mean:.1%}"
                for f in figures.values()
            ),
            f"{ours.hold_error_cm.mean / pid.hold_error_cm.mean:.2f}",
        )


def floor(seeds):
    """What the detector's errors and the way into line cost, on beans that keep still."""
    ranges = BUSH_BEAN | {"sway": (0.0, 0.0), "wander": (0.0, 0.0)}
    family = Rods(RIG, Stream.BUSH_BEAN, ranges, (6.0, 9.5, 13.0))
    heading("Beans that neither sway nor wander", "Hold error (mm)")
    for name, results in scored(built_in(), Plants(None, family, family.task), seeds).items():
        row(f"`{name}`", f"{np.nanmean(holds_mm(results)):.2f}")


def evolution(seeds):
    heading("Family", "Unevolved (mm)", "As shipped (mm)", "Difference, with its 95% interval")
    for family in FAMILIES:
        controllers = {"start": Adaptive(RIG, AdaptiveTuning()), "shipped": load("adaptive")}
        start, shipped = scored(controllers, plants_named(family, RIG), seeds).values()
        means = (f"{np.nanmean(holds_mm(results)):.2f}" for results in (start, shipped))
        row(f"`{family}`", *means, difference(shipped, start))


def fitted(seeds):
    heading("Family", "No fit (mm)", "Fitted to six, then evolved", "Difference")
    for family in FAMILIES:
        plants = plants_named(family, RIG)
        tracks = [alternating_track(plants.make(seed), RIG, seed) for seed in unseen_seeds(1, 6)]
        with tempfile.TemporaryDirectory() as folder:
            save_model(
                model := Path(folder, "model.npz"), fit_model(tracks, RIG, validates=False)[0]
            )
            Evolution(model).run(file := Path(folder, "controller.json"))
            before, after = scored({"a": load("adaptive"), "b": load(file)}, plants, seeds).values()
        means = (f"{np.nanmean(holds_mm(results)):.2f}" for results in (before, after))
        row(f"`{family}`", *means, difference(after, before))


def shapes(seeds):
    heading("Family", "Controller", "Path error (mm)", "Touched", "Reached untouched")
    seeds = seeds[: len(seeds) // 2]
    for family in ("bean", "slow_bean"):
        on_path = figures_of(
            scored(built_in(), plants_named(family, RIG), seeds, Task(path_cm=S_CURVE))
        )
        for name in NAMES:
            clear, reached = np.transpose(
                each(clear_of, [(name, family, random_layout(s), s) for s in seeds])
            )
            path_mm = f"{10 * on_path[name].path_error_cm.mean:.1f}"
            row(
                f"`{family}`",
                f"`{name}`",
                path_mm,
                f"{1 - clear.mean():.0%}",
                f"{(clear & reached).mean():.0%}",
            )


def gap(seeds):
    heading(
        "Family", "Healthy runs with an alert", "Dead lamp named", "Swap named", "Wilting named"
    )
    for family in FAMILIES:
        cells = [f"{sum(each(false_alarm, [(family, seed) for seed in seeds]))} of {len(seeds)}"]
        for faults, share in ((RIG.lamp_names, 2), (["swapped"], 5), (["wilted"], 10)):
            some = seeds[: len(seeds) // share]
            jobs = [
                (family, s, faults[s % len(faults)], s % 5 == 0 and "wilted" not in faults)
                for s in some
            ]
            minutes = np.array(each(minutes_to_name, jobs))
            named = minutes[np.isfinite(minutes)]
            cells.append(
                f"{len(named)} of {(~np.isnan(minutes)).sum()}, in {np.median(named) / 60:.1f} h"
            )
        row(f"`{family}`", *cells)


def main():
    parts = {part.__name__: part for part in (steering, floor, evolution, fitted, shapes, gap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--plants", type=int, default=100)
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](unseen_seeds(options.seed, options.plants))


if __name__ == "__main__":
    main()
