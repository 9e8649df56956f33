"""Files that release 0.1.0 stored open whole. They show virtual beans, and are never remade."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from plant_controller import load
from plant_core.rig import Rig, load_rig
from plant_model.importers.track_files import import_track
from plant_model.model import load_model
from plant_report.run import Run


def growbox(home, words):
    command = [sys.executable, "-m", "plant_bringup", *words.split()]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows_of(run):
    with (run / "steps.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_rig_files_keep_every_value(format1):
    assert load_rig(format1 / "example_rig.yaml").model_dump() == Rig().model_dump()
    rig = load_rig(format1 / "rig.yaml")
    assert (rig.view.anchor_px, rig.view.px_per_cm) == ((80, 105), 17)
    assert (rig.camera.width, rig.camera.height, rig.flash.settle_s) == (160, 120, 0)
    assert (rig.camera.exposure.time_us, rig.camera.exposure.colour_gains) == (20_000, (1.6, 1.4))


@pytest.mark.parametrize("name", ["memory.npz", "paper.npz"])
def test_models_keep_every_array_and_grow_plants(format1, name):
    model = load_model(format1 / name)
    with np.load(format1 / name) as stored:
        memory = model.memory.arrays() if model.memory else {}
        read = vars(model.tables) | {f"memory_{key}": array for key, array in memory.items()}
        for key in set(stored) - {"format", "version"}:
            np.testing.assert_array_equal(read[key], stored[key], key)
    assert (model.memory is not None) == (name == "memory.npz")
    assert "rule" in growbox(format1, f"evaluate network.json --plant {name} --episodes 2")


@pytest.mark.parametrize("kind", ["network", "predictive"])
def test_controllers_decide_as_they_did(format1, kind):
    then = json.loads((format1 / "decisions.json").read_text())
    controller = load(format1 / f"{kind}.json")
    now = [controller.decide(tip, then["target_cm"]).get("right", 0.0) for tip in then["tips_cm"]]
    assert now == then[kind]
    assert len(set(now)) > 1


@pytest.mark.parametrize("name", ["finished", "unfinished"])
def test_runs_give_every_step_to_reports_and_fits(format1, name):
    rows, run = rows_of(format1 / name), Run(format1 / name)
    tips = [(float(row["x_cm"]), float(row["y_cm"])) for row in rows]
    assert [step.seen.tip_cm for step in run.steps] == tips
    assert [step.stamp_ns for step in run.steps] == [int(row["stamp_ns"]) for row in rows]
    np.testing.assert_array_equal(import_track(format1 / name, run.rig).tip_cm, tips)
    growbox(format1, f"report {name} --out report.html")
    assert "data:image/" in (format1 / "report.html").read_text()


def test_runs_keep_their_scores_and_edits(format1):
    finished, unfinished = Run(format1 / "finished"), Run(format1 / "unfinished")
    summary = json.loads((format1 / "finished/summary.json").read_text())
    for score in ("f1", "f2", "reached", "targets", "hold_error_cm"):
        assert getattr(finished.scores, score) == pytest.approx(summary[score])
    states = [(attempt.name, attempt.state) for attempt in unfinished.attempts]
    assert states == [("added", "active"), ("", "waiting"), ("", "removed"), ("", "waiting")]


@pytest.mark.parametrize("name", ["finished", "unfinished"])
def test_bags_replay_to_the_same_decisions(format1, name):
    pytest.importorskip("rclpy")
    growbox(format1, f"replay {name}/bag --topic plant/stem --out again")
    columns = ("stamp_ns", "x_cm", "y_cm", "target_id", "command_left", "command_right")
    then, now = (
        [[row[c] for c in columns] for row in rows_of(format1 / run)] for run in (name, "again")
    )
    assert now == then
