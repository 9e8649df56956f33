"""The commands' work as functions. Arrays have a row for each frame or plant, and NaN for none."""

import copy
import math
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plant_camera.footage import open_footage
from plant_controller import Controller, load
from plant_controller.controllers.plug_in import InProcess, completed
from plant_controller.registry import load_for_simulation
from plant_core.errors import GrowboxError
from plant_core.geometry import STEM_POINTS, Floats, Point, Shares, View
from plant_core.io.files import check_output
from plant_core.io.images import Frame, Picture
from plant_core.io.lamp_logs import read_lamp_log
from plant_core.rig import Rig, load_planar_rig
from plant_core.tasks import Task, read_task
from plant_core.tracks import Track, TrackRow, whole_step_shares
from plant_detector import make_detector
from plant_detector.tracking import track_frames
from plant_evolve.evolution import Evolution
from plant_model.fit.selection import fit_model
from plant_model.importers.track_files import import_track
from plant_model.model import Model, save_model
from plant_report.run import Run
from plant_sim import evaluation
from plant_sim.plants.registry import plants_named, plants_of, usual_task

File = str | Path
Arrays = dict[str, NDArray[Any]]


def track(
    source: File | Iterable[NDArray[Any]],
    anchor_px: Point,
    *,
    tip_px: Point | None = None,
    px_per_cm: float | None = None,
    interval_min: float | None = None,
    lamps: File | None = None,
    method: Literal["apex", "paper"] = "apex",
    rig: File | Rig | None = None,
) -> Arrays:
    """Follow a shoot through a video, a folder of photos, or images that are BGR or grey.

    Returns `time_min`, `status`, `tip_px`, `tip_cm`, `stem_cm`, and `lit` from the lamp log.
    """
    if not all(value is None or 0 < value < math.inf for value in (px_per_cm, interval_min)):
        raise GrowboxError("px_per_cm and interval_min must be above 0")
    box = _rig(rig)
    frames: Iterable[Frame]
    if isinstance(source, File):
        frames = open_footage(Path(source), interval_min)
    else:
        frames = (
            Frame(Picture(np.asarray(image)), interval_min and number * interval_min)
            for number, image in enumerate(source)
        )
    tracked = track_frames(
        frames,
        make_detector(anchor_px, None, method),
        View(anchor_px, px_per_cm) if px_per_cm else None,
        read_lamp_log(Path(lamps), box) if lamps else None,
        None if tip_px is None else {0: tip_px},
    )
    rows = [row for _, row in tracked]
    return _arrays_of(rows) | {"lit": whole_step_shares([row.lamp for row in rows], box)}


def fit(
    tracks: Iterable[File | Mapping[str, Any]],
    *,
    method: Literal["memory", "paper"] = "memory",
    mirror: bool | None = None,
    rig: File | Rig | None = None,
    out: File | None = None,
) -> Model:
    """Fit a model to track files, run folders, or what `track` and `load_run` return.

    Any mapping will do that has `time_min`, `tip_cm`, and `lit` with a column for each lamp.
    """
    box, given = _rig(rig), list(tracks)
    if out is not None:
        check_output(Path(out), *(Path(each) for each in given if isinstance(each, File)))
    plants = [
        import_track(Path(each), box) if isinstance(each, File) else _track_of(each, number, box)
        for number, each in enumerate(given)
    ]
    model, _ = fit_model(plants, box, memory=method == "memory", mirror=mirror, validates=False)
    if out is not None:
        save_model(Path(out), model)
    return model


def evolve(
    model: File | Model,
    *,
    generations: int | None = None,
    fitness: Literal["f1", "f2"] = "f1",
    method: Literal["memory", "paper"] | None = None,
    seed: int = 0,
    rig: File | Rig | None = None,
    out: File | None = None,
) -> Controller:
    """Evolve a controller on a model. Give `out` to keep it for the commands."""
    box = _rig(rig)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(model, Model):
            save_model(model_file := Path(scratch, "model.npz"), model)
        else:
            model_file = Path(model)
        check_output(file := Path(out or Path(scratch, "controller.json")), model_file)
        Evolution(
            model_file, fitness=fitness, generations=generations, seed=seed, method=method, rig=box
        ).run(file)
        return load(file, None if rig is None else box)


def evaluate(
    controller: File | Controller,
    plant: File | Model = "bean",
    *,
    targets: File | ArrayLike | None = None,
    episodes: int = 100,
    seed: int = 0,
    rig: File | Rig | None = None,
) -> Arrays:
    """Return each plant's `seed`, scores and `failed_steps`, as `growbox evaluate --json` does.

    The same `seed` gives every controller the same plants. `targets` may be rows of x and y.
    """
    if not 0 < episodes <= evaluation.MOST_EPISODES:
        raise GrowboxError(f"episodes must be from 1 to {evaluation.MOST_EPISODES}")
    box, workers = _rig(rig), None
    if isinstance(controller, File):
        steers = load_for_simulation(str(controller), box)
    elif controller.law() is not None and controller.rig == box:
        steers = copy.deepcopy(controller)
        steers.reset()
    else:
        # A notebook's own class cannot be relied on to reach another process.
        steers, workers = InProcess(completed(controller, box), box), 1
    grown = plants_of(plant, box) if isinstance(plant, Model) else plants_named(str(plant), box)
    task, usual = _task(targets), usual_task("" if isinstance(plant, Model) else str(plant), grown)
    seeds = evaluation.unseen_seeds(seed, episodes)
    (results,) = evaluation.evaluate(
        {"": steers}, grown, box, lambda s: task or usual(s), seeds, workers=workers
    ).values()
    evaluation.warn_of_faults("The controller", results)
    rows = [result.row() for result in results]
    return {key: np.array([_or_nan(row[key]) for row in rows]) for key in rows[0]}


def load_run(folder: File) -> dict[str, Any]:
    """Return a run's steps as `track` does, finished or not, with `command` and `target_cm`.

    `lamps` names the columns of `lit` and `command`. `scores` and `events` are plain dictionaries.
    """
    run = Run(Path(folder))
    lamps, series = run.rig.lamp_names, run.series
    return _arrays_of([step.seen for step in run.steps]) | {
        "lit": series.lit,
        "command": _share_rows([step.command for step in run.steps], lamps),
        "target_cm": series.target_cm,
        "lamps": lamps,
        "finished": run.finished,
        "scores": vars(run.scores),
        "events": [event.model_dump(exclude_defaults=True) for event in run.events],
    }


def _rig(rig: File | Rig | None) -> Rig:
    return load_planar_rig(Path(rig) if isinstance(rig, str) else rig)


def _task(targets: File | ArrayLike | None) -> Task | None:
    if targets is None:
        return None
    if isinstance(targets, File):
        return read_task(Path(targets))
    points = np.array(targets, float, ndmin=2)
    if points.shape[1:] != (2,) or not np.isfinite(points).all() or (points[:, 1] <= 0).any():
        raise GrowboxError("targets must be rows of x and y in centimetres, with y above 0")
    return Task.through(*map(tuple, points.tolist()))


def _or_nan(value: Any, shape: tuple[int, ...] = ()) -> Any:
    return np.full(shape, math.nan) if value is None else value


def _share_rows(shares: Sequence[Shares], lamps: Sequence[str]) -> Floats:
    rows = [[each.get(lamp, 0.0) for lamp in lamps] for each in shares]
    return np.reshape(rows, (-1, len(lamps)))


def _arrays_of(rows: Sequence[TrackRow]) -> Arrays:
    shapes = {"time_min": (), "tip_px": (2,), "tip_cm": (2,), "stem_cm": (STEM_POINTS, 2)}
    arrays: Arrays = {
        name: np.array([_or_nan(getattr(row, name), shape) for row in rows], float).reshape(
            -1, *shape
        )
        for name, shape in shapes.items()
    }
    return arrays | {"status": np.array([row.status for row in rows])}


def _track_of(arrays: Mapping[str, Any], number: int, rig: Rig) -> Track:
    name, frames = f"track {number + 1}", np.size(arrays.get("time_min", ()))
    shapes = {"time_min": (frames,), "lit": (frames, len(rig.lamps)), "tip_cm": (frames, 2)}
    for key, shape in shapes.items():
        if key not in arrays or np.shape(arrays[key]) != shape:
            raise GrowboxError(f"{name} needs {key}, with the shape {shape}")
    time_min, lit, tip_cm = (np.array(arrays[key], float) for key in shapes)
    if not (np.diff(time_min) > 0).all():
        raise GrowboxError(f"{name} needs a time_min that rises; give track its interval_min")
    stem_cm = np.array(arrays.get("stem_cm", math.nan), float)
    has_stems = stem_cm.shape == (frames, STEM_POINTS, 2) and np.isfinite(stem_cm).any()
    return Track(name, time_min, lit, tip_cm, stem_cm if has_stems else None)
