"""Files that release 0.1.0 stored open whole. They show virtual beans, and are never remade."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from plant_controller import load
from plant_core.rig import Rig, load_rig
from plant_model import Forecaster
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
        for key in set(stored) - {"format", "version", "memory_json"}:
            np.testing.assert_array_equal(vars(model.tables)[key], stored[key], key)
    assert (model.prior is not None) == (name == "memory.npz")
    assert "rule" in growbox(format1, f"evaluate network.json --plant {name} --episodes 2")


def test_a_model_with_memory_becomes_a_prior_of_the_same_plants(format1):
    with np.load(format1 / "memory.npz") as stored:
        then = json.loads(str(stored["memory_json"]))
    prior = load_model(format1 / "memory.npz").prior
    assert (prior.plants, list(prior.bending)) == (then["plants"], then["bending"])
    assert prior.start_cm == then["typical"]["size"]
    assert (
        prior.model_copy(update={"coverage": None}).model_dump()
        == load(format1 / "predictive.json").prior.model_dump()
    )
    forecaster = Forecaster(model=format1 / "memory.npz")
    forecaster.observe(0, (0, prior.start_cm), None)
    # Where release 0.1.0 expected its typical plant after 3, 6 and 12 hours of the right lamp.
    tips = forecaster.predict([{"right": 1.0}] * 144)[[35, 71, 143]]
    assert tips == pytest.approx(np.array([(0.37, 2.27), (0.86, 2.67), (1.94, 3.32)]), abs=0.3)


def test_a_controller_with_memory_becomes_adaptive_and_steers_its_models_plants(format1):
    printed = growbox(format1, "evaluate predictive.json --plant memory.npz --episodes 200 --json")
    ours, _, rule = json.loads(printed)["controllers"].values()
    assert ours["hold_error_cm"]["mean"] < rule["hold_error_cm"]["mean"]
    assert ours["share_reached"]["mean"] >= rule["share_reached"]["mean"] - 0.02


def test_a_network_decides_as_it_did(format1):
    then, kind = json.loads((format1 / "decisions.json").read_text()), "network"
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
def test_bags_replay_to_the_same_steps(format1, name):
    pytest.importorskip("rclpy")
    growbox(format1, f"replay {name}/bag --topic plant/stem --out again")
    columns = ("stamp_ns", "x_cm", "y_cm", "target_id")
    # The finished run's controller has migrated to another estimator.
    columns += ("command_left", "command_right") * (name == "unfinished")
    then, now = (
        [[row[c] for c in columns] for row in rows_of(format1 / run)] for run in (name, "again")
    )
    assert now == then


def test_an_unfinished_simulation_says_that_its_plant_has_changed(format1):
    pytest.importorskip("rclpy")
    (format1 / "finished/summary.json").unlink()
    before = (format1 / "finished/steps.csv").read_bytes()
    command = [sys.executable, "-m", "plant_bringup", "run", "sim", "--out", "finished"]
    (line,) = subprocess.run(
        command, cwd=format1, capture_output=True, text=True
    ).stderr.splitlines()
    assert "virtual plant of finished has changed" in line
    assert (format1 / "finished/steps.csv").read_bytes() == before
