import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from scipy import stats

from plant_controller.controller_file import ControllerFile, Origin, write_controller_file
from plant_core.errors import GrowboxError
from plant_core.runs import Event
from plant_core.tasks import PAPER_TASK, Obstacle, Task
from plant_report import write_report
from plant_report.charts.pictures import save_reach_map
from plant_report.pages.comparison import MEASURES
from plant_report.run import Run


@pytest.fixture
def report(tmp_path):
    def write(*runs, **options):
        write_report([run.path for run in runs], tmp_path / "page.html", **options)
        return BeautifulSoup((tmp_path / "page.html").read_bytes(), "html.parser")

    return write


def words(element):
    return " ".join(element.get_text(" ").split())


def captions(page):
    return [caption.text for caption in page.select("figcaption")]


def give_controller(run, seed=0):
    origin = {"model": "m.npz", "model_sha256": "", "method": "paper", "fitness": "f1", "steps": 9}
    curves = {"generations": 3, "best": [0.1, 0.8, 0.9], "mean": [-2, -1, 0]}
    origin = Origin(**origin, **curves, seed=seed, score=0.875, rule_score=0.75)
    file = ControllerFile(kind="network", step_min=5, policy={}, origin=origin)
    write_controller_file(run.folder.controller_file, file)


def test_a_full_report_has_every_part_and_needs_no_other_file(start_run, report, model_file):
    run = start_run(photos=True).advance()
    shutil.copy(model_file, run.folder.model_file)
    give_controller(run)
    run.folder.add_event(Event(kind="fault", frame=24, message="the flash hung"))
    page = report(run)
    scores = run.steering.sequence.scores()
    assert f"Targets reached 3 of 3 F2 is 1.00 F1 {scores.f1:.2f}" in words(page)
    assert words(page).count("✓ reached") == 3
    assert "2.0 h fault the flash hung" in words(page)
    assert "the winner scores 0.875" in words(page)
    for title in ("Path of the tip", "Lamps", "Fitness during evolution", "Right lamp: mean Δx"):
        assert title in captions(page)
    links = [tag.get("href") or tag.get("src") for tag in page.select("[href], [src]")]
    assert len(links) == 1 + 1 + 8, "the icon, the photo and the maps"
    assert all(link.startswith("data:") for link in links)
    assert not page.select("script")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "Simulated plant. No living plant took part"),
        ({"mode": "real", "plant": ""}, "Real plant."),
        ({"mode": "real", "plant": "", "speed": 60}, "Sped-up test."),
        ({"mode": "replay", "plant": ""}, "Replay."),
        ({"mode": "replay"}, "Replay of a simulation."),
    ],
)
def test_it_says_first_what_was_steered(start_run, report, settings, said):
    assert words(report(start_run(**settings).advance(5)).select_one(".banner")).startswith(said)


@pytest.mark.parametrize("steps", [0, 1, 2, 40])
def test_an_unfinished_run_is_called_so(start_run, report, steps):
    run = start_run().advance(steps)
    with run.folder.steps_file.open("a") as file:
        file.write("99,495.0,lef")
    page = report(run)
    assert "Unfinished." in words(page)
    assert f"tip seen in {steps} of {steps} frames" in words(page)
    assert not re.search(r"\bnan\b", str(page))


def test_a_run_that_collects_data_gets_no_scores(start_run, report):
    page = report(start_run(task=Task(), controller="alternate").advance())
    assert "F1" not in words(page.body)
    assert {"Path of the tip", "Lamps"} <= set(captions(page))


def test_a_path_and_obstacles_are_drawn_and_scored(start_run, report):
    in_the_way = Obstacle(centre_cm=(0, 4), radius_cm=1)
    run = start_run(task=Task(path_cm=((0, 3), (1, 7)), obstacles=(in_the_way,))).advance()
    page = report(run)
    assert f"Path error {run.steering.scores().path_error_cm * 10:.1f} mm" in words(page)
    assert "Obstacles touched" in words(page)
    assert "obstacle drawn path" in words(page.select_one(".legend"))


def test_generated_targets_are_recovered_from_the_steps(start_run):
    made = iter([(1.0, 4.0), (-1.0, 6.0)])
    run = start_run(task=Task(), next_target=lambda tip: next(made, None)).advance()
    assert [attempt.state for attempt in Run(run.path).attempts] == ["reached"] * 2
    assert Run(run.path).attempts == run.steering.sequence.attempts


def test_damaged_extras_cost_only_their_own_part(start_run, report):
    run = start_run(photos=True).advance(3)
    run.folder.model_file.write_text("PK")
    run.folder.controller_file.write_text("{")
    run.folder.photo(2).write_bytes(run.folder.photo(2).read_bytes()[:2000])
    page = report(run)
    assert words(page).count("Left out.") == 2
    assert "Path of the tip" in captions(page)


def test_edits_count_as_they_did_in_the_run(start_run):
    run = start_run().advance(100)
    followed = Run(run.path)
    run.steering.sequence.add((1.0, 11.0), "extra")
    run.steering.sequence.remove(1)
    run.folder.add_event(Event(kind="add_target", frame=100, point_cm=(1, 11), message="extra"))
    run.folder.add_event(Event(kind="remove_target", frame=100, target_id=1))
    for steps in (0, 1, 50, None):
        run.advance(steps)
        followed.refresh()
        assert [a.state for a in followed.attempts] == [
            a.state for a in run.steering.sequence.attempts
        ]
    assert followed.attempts == Run(run.path).attempts == run.steering.sequence.attempts


def test_intervals_count_each_finished_plant_once_and_keep_kinds_apart(start_run, tmp_path):
    counted = [start_run(f"bean{seed}", seed=seed).advance() for seed in (1, 2, 3)]
    others = [
        start_run("again", seed=1).advance(),
        start_run("going", seed=4).advance(100),
        start_run("living", seed=5, mode="real", plant="").advance(),
    ]
    folders = [run.path for run in counted + others + counted[:1]]
    comparison = write_report(folders, tmp_path / "page.html").comparison
    assert {group.name: len(group.runs) for group in comparison.groups} == {
        "rule (sim bean)": 3,
        "rule (real)": 1,
    }
    holds = [run.steering.sequence.scores().hold_error_cm for run in counted]
    low, high = stats.t.interval(0.95, 2, np.mean(holds), stats.sem(holds))
    hold = comparison.groups[0].estimate(MEASURES[2])
    assert (hold.low, hold.high) == pytest.approx((max(low, 0), high))
    page = BeautifulSoup((tmp_path / "page.html").read_bytes(), "html.parser")
    assert f"[{hold.low * 10:.1f}, {high * 10:.1f}]" in words(page.select_one("#means"))
    assert "repeats bean1" in words(page)


def test_runs_and_controllers_with_one_name_are_told_apart(start_run, tmp_path):
    runs = [start_run(f"{place}/run", seed=ord(place)).advance() for place in "ab"]
    for seed, run in enumerate(runs):
        give_controller(run, seed)
    report = write_report([run.path for run in runs], tmp_path / "page.html")
    assert [run.name for run in report.runs] == ["a/run", "b/run"]
    assert len(report.comparison.groups) == len(report.evolutions) == 2


def test_bad_input_is_one_line_and_nothing_is_lost(start_run, tmp_path):
    run = start_run().advance(3)
    steps, out = run.folder.steps_file.read_bytes(), tmp_path / "page.html"
    with pytest.raises(GrowboxError, match="not a run folder"):
        write_report([tmp_path], out)
    with pytest.raises(GrowboxError, match=r"ending in \.html"):
        write_report([run.path], run.folder.steps_file)
    with pytest.raises(GrowboxError, match="not a model"):
        write_report([run.path], out, model=run.folder.steps_file)
    assert run.folder.steps_file.read_bytes() == steps
    out.write_text("mine")
    write_report([run.path], out)
    assert (tmp_path / "page.html.~1~").read_text() == "mine"
    run.folder.steps_file.unlink()
    with pytest.raises(GrowboxError, match=r"steps\.csv is missing"):
        write_report([run.path], out)


def test_a_half_copied_run_is_not_scored(start_run):
    run = start_run().advance(10)
    run.folder.summary_file.write_text('{"steps": 600}')
    with pytest.raises(GrowboxError, match=r"steps\.csv is cut off"):
        Run(run.path)


def test_the_report_loads_no_heavy_library(start_run, model_file):
    run = start_run(photos=True).advance(2)
    command = ["-X", "importtime", "-m", "plant_bringup", "report", run.path, "--model", model_file]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == str(run.folder.report_file)
    assert "jinja2" in done.stderr
    assert not re.search(r"\b(matplotlib|numba|scipy|cv2|rclpy)\b", done.stderr)


def test_figures_are_vectors_at_a_journals_widths(start_run, tmp_path):
    run = start_run().advance(50)
    command = [sys.executable, "-m", "plant_bringup", "report", run.path, "--figures", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    for name, width_mm in (("path", 89), ("lamps", 183)):
        pdf = (tmp_path / f"{name}.pdf").read_bytes()
        width_pt = float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1])
        assert width_pt / 72 * 25.4 == pytest.approx(width_mm)
        assert b"/FontFile2" in pdf
        assert b"/Subtype /Image" not in pdf
        assert ">Simulated plant</text>" in (tmp_path / f"{name}.svg").read_text()


def test_the_reach_map_shows_the_chances(tmp_path):
    x, y = np.arange(-8.0, 9), np.arange(2.0, 19)
    chances = np.broadcast_to(y[:, None] > 10, (len(y), len(x))) * 1.0
    save_reach_map(x, y, chances, PAPER_TASK, [(-3, 9)], tmp_path / "map.png")
    red = np.asarray(Image.open(tmp_path / "map.png"))[..., 0]
    rows, columns = red.shape
    assert red[rows // 5, columns // 5] < 100 < red[rows * 2 // 3, columns // 5]
    with pytest.raises(GrowboxError, match=r"\.png, \.pdf or \.svg"):
        save_reach_map(x, y, chances, PAPER_TASK, [], tmp_path / "map.csv")
