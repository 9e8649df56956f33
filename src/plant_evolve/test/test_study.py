import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from plant_controller.controller_file import read_controller_file
from plant_core.errors import GrowboxError
from plant_evolve.evolution import Evolution
from plant_evolve.paper.study.figures import converged_by, pooled
from plant_evolve.paper.study.runner import Study
from plant_evolve.paper.study.summary import Spread
from plant_evolve.paper.study.sweeps import read_design
from plant_report.charts.study_charts import band_depth
from plant_report.pages.study_page import write_study_report

pytest.importorskip("multineat")

GRID_ERROR = 0.02
SMALL = {"runs": 6, "generations": 40, "random_networks": 600, "baseline_courses": 2}


def small_study(model, folder, seed=0):
    return Study(model, folder, read_design(None, SMALL), seed)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.json")}


@pytest.fixture(scope="module")
def finished(seedling_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, small_study(seedling_model, folder).run(workers=1)


def test_a_run_is_the_controller_that_evolve_gives(seedling_model, finished, tmp_path):
    folder, summary = finished
    saved = read_controller_file(folder / summary.variants[1].winner_file)
    evolution = Evolution(seedling_model, fitness="f2", generations=40, seed=saved.origin.seed)
    assert evolution.run(tmp_path / "c.json") == saved


def test_evolution_beats_random_networks_and_not_the_best_policy(finished):
    summary = finished[1]
    for variant in summary.variants:
        score = getattr(variant.winner_scores, variant.fitness)
        assert summary.random[variant.fitness].mean + 0.2 < variant.fresh_median
        assert score < getattr(summary.baselines.best, variant.fitness) + GRID_ERROR
    assert summary.random["f1"].count == 600


def test_an_interrupted_study_does_only_what_is_left(seedling_model, finished, tmp_path):
    def interrupt(done):
        if done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small_study(seedling_model, tmp_path).run(workers=1, on_progress=interrupt)
    done = []
    small_study(seedling_model, tmp_path).run(workers=1, on_progress=done.append)
    assert done == list(range(10, 16))
    assert contents(tmp_path) == contents(finished[0])


def test_local_workers_give_the_same_study_though_one_is_killed(
    seedling_model, finished, tmp_path, caplog
):
    others = set(psutil.Process().children())

    def kill_a_worker(done):
        if done == 2:
            children = set(psutil.Process().children()) - others
            next(child for child in children if "popen_loky" in " ".join(child.cmdline())).kill()

    small_study(seedling_model, tmp_path).run(workers=2, on_progress=kill_a_worker)
    assert "A worker died" in caplog.text
    assert contents(tmp_path) == contents(finished[0])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_leaves_no_worker_and_no_traceback(seedling_model, tmp_path, stop):
    command = [sys.executable, "-m", "plant_bringup", "study", seedling_model, "--workers", "2"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, process_group=0)
    while not any(tmp_path.glob("study/baselines/0*.json")):
        assert process.poll() is None
        time.sleep(0.02)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    # The workers hold the pipe too, so it closes only when they have all gone.
    assert b"Traceback" not in process.communicate(timeout=60)[1]


def test_dask_workers_give_the_same_study_though_one_is_killed(seedling_model, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)

        def kill_a_worker(done):
            if done == 3:
                victim.kill()

        study = small_study(seedling_model, tmp_path)
        study.run(scheduler=cluster.scheduler_address, on_progress=kill_a_worker)
        assert not victim.is_running()
    assert contents(tmp_path) == contents(finished[0])


def test_a_folder_in_other_use_is_left_alone(seedling_model, finished, tmp_path):
    (tmp_path / "summary.json").write_text("{}")
    for folder, cause in ((finished[0], "another model, seed"), (tmp_path, "something else")):
        before = contents(folder)
        with pytest.raises(GrowboxError, match=cause):
            small_study(seedling_model, folder, seed=1).run()
        assert contents(folder) == before


def test_a_damaged_piece_is_named(seedling_model, finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    (folder / "runs/f1/002.json").write_text('{"format": "growb')
    with pytest.raises(GrowboxError, match=r"002.json is damaged.*delete it"):
        small_study(seedling_model, folder).run()


def test_the_report_has_every_figure_and_keeps_names_as_text(finished, tmp_path):
    summary = finished[1].model_copy(update={"model": "<script>.npz"})
    write_study_report(summary, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<figcaption>") == 10
    assert "−229% ± 122" in page and "virtual beans" in page
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_a_sweep_is_every_combination(tmp_path):
    (path := tmp_path / "sweep.yaml").write_text(
        "runs: 3\ngenerations: 90\nfitness: f2\nepisodes: [5, 15]\nCrossoverRate: [0, 0.5]\n"
    )
    design = read_design(path, {"runs": None, "generations": 20})
    assert (design.runs, len(design.variants)) == (3, 4)
    method = design.variants["f2,CrossoverRate=0.0,episodes=5"]
    assert (method.generations, method.episodes, method.CrossoverRate) == (20, 5, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("PopulationSise: [50]", "did you mean PopulationSize"),
        ("episodes: [5, 17]", "line 1.*16"),
        ("MutateWeightsProb: [0, 0.9]", "MutateWeightsProb.*0.01"),
        ("episodes: []", "episodes"),
        (f"MinSpecies: {[*range(1, 102)]}", "202 combinations"),
    ],
)
def test_a_bad_sweep_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "sweep.yaml").write_text(text)
    with pytest.raises(GrowboxError, match=cause):
        read_design(path, {})


def test_the_summary_s_statistics():
    parts = np.split(np.random.default_rng(0).normal(0, 1, 100) + np.arange(100) / 20, [30])
    spreads = [
        Spread(count=len(p), mean=p.mean(), deviation=p.std(), highest=p.max(), over_half=1)
        for p in parts
    ]
    whole, together = np.concatenate(parts), pooled(spreads)
    assert (together.mean, together.deviation) == pytest.approx((whole.mean(), whole.std()))
    assert converged_by(np.minimum(np.arange(1, 501) / 200, 1)) == pytest.approx(198, abs=3)
    levels = np.array([[0.0], [3.0], [1.0], [2.0]]) * np.ones(5)
    assert band_depth(levels) == pytest.approx([3 / 6, 3 / 6, 5 / 6, 5 / 6])
