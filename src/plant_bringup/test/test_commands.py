"""The offline commands, called as a user's script would."""

import csv
import json
import math
import statistics
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from plant_bringup.cli import VERBS
from plant_controller import load
from plant_core.rig import Rig
from plant_core.tracks import TrackRow, write_track
from plant_model.model import load_model
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plants_of
from plant_sim.simulation import alternating_track


def growbox(folder, *words):
    command = [sys.executable, "-m", "plant_bringup", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def figures(folder, *words):
    done = growbox(folder, *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Six tip-only tracks, both models of them, and some bad files."""
    folder = tmp_path_factory.mktemp("lab")
    for seed in range(6):
        track = alternating_track(Bean(seed), Rig(), seed)
        lamps = np.array(Rig().lamp_names)[track.lit.argmax(axis=1)].tolist()
        rows = zip(track.time_min.tolist(), lamps, track.tip_cm.tolist(), strict=True)
        seen = (
            TrackRow(i, t, lamp, tip_cm=None if math.isnan(tip[0]) else tip)
            for i, (t, lamp, tip) in enumerate(rows)
        )
        write_track(folder / f"{seed}.csv", seen)
    tracks = [f"{seed}.csv" for seed in range(6)]
    (folder / "fit.json").write_text(json.dumps(figures(folder, "fit", *tracks)))
    figures(folder, "fit", *tracks, "--method", "paper", "--out", "paper.npz")
    (folder / "empty").touch()
    (folder / "cut").write_bytes((folder / "model.npz").read_bytes()[:900])
    Image.new("RGB", (8, 8)).save(folder / "picture", "PNG")
    return folder


def test_fit_has_memory_by_default_and_forecasts_better_with_it(lab):
    errors = json.loads((lab / "fit.json").read_text())["forecast_error_cm"]
    assert errors["memory"]["120"] < errors["paper"]["120"] < errors["still"]["120"]
    assert load_model(lab / "model.npz").prior is not None
    assert load_model(lab / "paper.npz").prior is None


@pytest.mark.parametrize("plant", ["bean", "vine", "paper.npz"])
def test_evaluate_puts_rule_beside_the_others_on_the_same_plants(lab, plant):
    words = "evaluate", "--plant", plant, "--episodes", 8
    both = figures(lab, *words, "alternate")["controllers"]
    assert both["rule"] == figures(lab, *words, "rule")["controllers"]["rule"]
    assert list(both) == ["alternate", "pid", "rule"]
    assert both["pid"]["share_reachable"] == both["rule"]["share_reachable"]
    assert both["alternate"]["f1"]["mean"] < both["rule"]["f1"]["mean"]
    assert both["rule"]["f1"]["low"] < both["rule"]["f1"]["mean"] < both["rule"]["f1"]["high"]


def test_plan_rates_targets_and_suggests_a_point_that_beans_do_reach(lab):
    (lab / "wish.csv").write_text("x_cm,y_cm\n1,6\n14,9\n")
    easy, hopeless = figures(lab, "plan", "model.npz", "--targets", "wish.csv")["targets"]
    assert easy["chance"] > 0.9 > 0.1 > hopeless["chance"]
    assert 12 * 60 < easy["arrival_min"] < 30 * 60
    assert Image.open(lab / "reach.png").width > 400
    (lab / "wiser.csv").write_text("x_cm,y_cm\n1,6\n{x_cm},{y_cm}\n".format(**hopeless["nearest"]))
    on_beans = figures(lab, "evaluate", "rule", "--targets", "wiser.csv", "--episodes", 30)
    assert hopeless["nearest"]["x_cm"] > 1
    assert on_beans["controllers"]["rule"]["share_reached"]["mean"] > 0.85


@pytest.mark.parametrize("bad", ["missing", "empty", "cut", "picture"])
@pytest.mark.parametrize(
    "words",
    [
        "fit {} --out new.npz",
        "evolve {} --out new.json",
        "evaluate {}",
        "plan model.npz --targets {} --out new.png",
    ],
)
def test_a_bad_file_ends_in_one_line_that_names_it(lab, words, bad):
    done = growbox(lab, *words.format(bad).split())
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert bad in line
    assert not list(lab.glob("new.*"))


def test_a_track_given_twice_counts_once(lab):
    twice = figures(lab, "fit", "0.csv", "0.csv", "--out", "one.npz")
    assert twice == figures(lab, "fit", "0.csv", "--out", "one.npz")


def test_files_keep_the_lamps_that_they_were_made_with(lab, tmp_path):
    (tmp_path / "rig.yaml").write_text("lamps: [{name: west, x_cm: -35}, {name: east, x_cm: 35}]")
    track = (lab / "0.csv").read_text().replace("left", "west").replace("right", "east")
    (tmp_path / "track.csv").write_text(track)
    figures(tmp_path, "fit", "track.csv", "--rig", "rig.yaml")
    figures(tmp_path, "evolve", "model.npz", "--generations", 2, "--out", "controller.json")
    controller = load(tmp_path / "controller.json")
    with pytest.raises(ValueError, match="finite"):
        controller.decide((math.nan, 5), (3, 6))
    assert controller.decide((0, 5), (3, 6))["east"] > 0.5
    refusal = growbox(tmp_path, "evaluate", "rule", "--plant", "model.npz").stderr
    assert "model.npz has west on the left" in refusal


def test_the_demo_leaves_a_used_folder_alone(lab):
    pytest.importorskip("rclpy")
    before = (lab / "model.npz").read_bytes()
    assert "not an empty folder" in growbox(lab, "demo", "--out", ".").stderr
    assert (lab / "model.npz").read_bytes() == before


def test_help_loads_no_heavy_library_and_every_verb_has_an_example():
    script = (
        "import sys, typer.main, plant_bringup.cli as cli\n"
        "verbs = typer.main.get_command(cli.build_app()).commands\n"
        "print(*[name for name, verb in verbs.items() if f'growbox {name}' in verb.help])\n"
        "print(*{'numpy', 'pydantic', 'rclpy', 'rich'} & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).split("\n")
    assert lines[:2] == [" ".join(VERBS), ""]


def test_real_footage_goes_from_video_to_a_steered_run(footage, tmp_path):
    pytest.importorskip("rclpy")
    bean = footage / "bean_two_lamps"
    known = "--anchor", "362,336", "--px-per-cm", 11, "--interval", 7.7
    figures(tmp_path, "track", bean / "plantMotion1.avi", *known, "--lamps", bean / "lamps.csv")
    figures(tmp_path, "fit", "track.csv")
    figures(tmp_path, "evolve", "model.npz", "--generations", 2, "--out", "controller.json")
    simulate = "run", "sim", "--plant", "model.npz", "--controller", "controller.json"
    assert 2 <= figures(tmp_path, *simulate, "--out", "run")["targets"] <= 6

    def tips(path):
        rows = csv.DictReader(path.read_text().splitlines())
        return {
            row["frame"]: (float(row["x_px"]), float(row["y_px"])) for row in rows if row["x_px"]
        }

    found, labels = tips(tmp_path / "track.csv"), tips(bean / "labels.csv")
    assert statistics.median(math.dist(found[frame], labels[frame]) for frame in labels) <= 5
    model = load_model(tmp_path / "model.npz")
    left, right = map(plants_of(model, Rig()).make, (0, 0))
    for _ in range(72):
        left.grow({"left": 1.0}, 5)
        right.grow({"right": 1.0}, 5)
    assert left.tip_cm[0] < right.tip_cm[0] - 1
    assert model.coverage.span_cm(7)[1] < 1 and model.coverage.top_cm < 9.6
    (tmp_path / "wish.csv").write_text("x_cm,y_cm\n1.58,5.78\n")
    done = growbox(tmp_path, "plan", "model.npz", "--targets", "wish.csv", "--json")
    assert "beyond the tracks" in done.stderr and "saw 1 plant answer light" in done.stderr
    (tmp_path / "wish.csv").write_text("x_cm,y_cm\n-1.58,5.78\n")
    (left,) = figures(tmp_path, "plan", "model.npz", "--targets", "wish.csv")["targets"]
    assert json.loads(done.stdout)["targets"][0]["chance"] < left["chance"] - 0.2
    scores = figures(tmp_path, "evaluate", "--plant", "model.npz")["controllers"]
    assert min(each["share_reached"]["mean"] for each in scores.values()) > 0.88
