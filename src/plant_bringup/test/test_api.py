"""The Python interface, from photos to a scored controller."""

import json
import subprocess
import sys

import numpy as np
import pytest

import growbox
from plant_core.rig import Rig
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track

RIG = Rig(camera={"width": 320, "height": 240, "anchor_px": (160, 210), "px_per_cm": 17})


def test_arrays_of_pixels_give_arrays_of_tips():
    bean, camera, images, tips = Bean(1), Renderer(RIG, 1), [], []
    for _ in range(6):
        bean.grow({"right": 1.0}, 30)
        images.append(camera.frame(bean, {}))
        tips.append(bean.tip_cm)
    found = growbox.track([*images, 0 * images[0]], (160, 210), px_per_cm=17, interval_min=30)
    assert found["tip_cm"][:6] == pytest.approx(np.array(tips), abs=0.3)
    assert (found["time_min"][-1], found["status"][-1]) == (180, "dark")
    assert np.isnan(found["tip_cm"][-1]).all() and found["stem_cm"].shape == (7, 10, 2)


def test_arrays_give_a_model_and_a_controller_that_scores_as_it_does_in_the_command(tmp_path):
    tracks = [vars(alternating_track(Bean(seed), Rig(), seed)) for seed in range(4)]
    controller = growbox.evolve(growbox.fit(tracks), generations=2, out=tmp_path / "c.json")
    ours, rule = (growbox.evaluate(each, episodes=4) for each in (controller, "rule"))
    assert (ours["hold_error_cm"] < 0.7 * rule["hold_error_cm"]).all()
    command = [
        sys.executable,
        "-m",
        "plant_bringup",
        "evaluate",
        "c.json",
        "--episodes=4",
        "--json",
    ]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    rows = printed["controllers"]["c.json"]["plants"]
    for key in ("seed", "f1", "hold_error_cm"):
        assert [row[key] for row in rows] == ours[key].tolist()


def test_a_notebooks_own_class_is_scored_and_its_faults_are_counted():
    class Sulky(growbox.Controller):
        def __init__(self):
            self.calls = 0

        def decide(self, tip_cm, target_cm):
            self.calls += 1
            return None if self.calls <= 3 else self.light.shares_for([target_cm[0] - tip_cm[0]])

    scores = growbox.evaluate(Sulky(), "vine", targets=[(1, 5)], episodes=2)
    assert (scores["failed_steps"].tolist(), scores["targets"].tolist()) == ([3, 0], [1, 1])


def test_a_stored_run_loads_as_arrays(format1):
    run = growbox.load_run(format1 / "finished")
    assert run["tip_cm"].shape == run["command"].shape == run["lit"].shape == (13, 2)
    assert run["lit"][1:].tolist() == run["command"][:-1].tolist()
    assert (run["lamps"], run["finished"], run["scores"]["reached"]) == (("left", "right"), True, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: growbox.fit([{"time_min": [0, 5], "tip_cm": [(0, 1)]}]), "needs lit"),
        (lambda: growbox.evaluate("rule", targets=[(1, -5)]), "y above 0"),
        (lambda: growbox.evaluate("rule", "pea"), "pea does not exist"),
        (lambda: growbox.track([], (1, 1), px_per_cm=0), "above 0"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(growbox.GrowboxError, match=cause):
        call()
