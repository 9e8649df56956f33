"""Which tips a run believes."""

import csv
import json
import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_camera.footage import open_footage
from plant_controller import load
from plant_controller.run_log import LoggedLoop
from plant_controller.steering import Steering
from plant_core.geometry import View
from plant_core.observation import Sighting
from plant_core.rig import Rig
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.tasks import PAPER_TASK, Task
from plant_detector import make_detector
from plant_detector.tracking import track_frames
from plant_sim.plants.registry import plants_named
from plant_sim.simulation import episode

MINUTE_NS = 60 * 10**9
RIG = Rig()


def show(loop, tips, step_min=5):
    """Return each tip's status. None is a photo without a tip, and a word is a status."""
    statuses = []
    for tip in tips:
        stamp_ns = (loop.last.stamp_ns if loop.last else 0) + step_min * MINUTE_NS
        seen = ("ok", tip) if isinstance(tip, tuple) else (tip or "no_plant",)
        statuses.append(loop.step(Sighting(stamp_ns, *seen), None).seen.status)
    return statuses


def logged_loop(task=PAPER_TASK):
    return LoggedLoop(Steering(load("rule"), task, RIG))


@given(
    length=st.floats(2, 20),
    lean=st.floats(-0.8, 0.8),
    longer=st.floats(1.5, 5),
    blind=st.integers(0, 3),
)
def test_a_shoot_that_lengthens_at_once_is_never_believed(length, lean, longer, blind):
    tip, far = (
        (size * math.sin(lean), size * math.cos(lean)) for size in (length, length * longer)
    )
    loop = logged_loop(Task.through(far))
    show(loop, [tip] * 3 + [None] * blind)
    assert set(show(loop, [far] * 30, step_min=5) + show(loop, [far] * 3, 1440)) == {"jumped"}
    assert loop.steering.sequence.current.state == "active"
    assert "jumped" in loop.steering.alerts()[0]
    assert show(loop, [tip]) == ["ok"]


def test_a_leaf_beside_the_tip_reaches_no_target_even_as_it_moves_with_the_shoot():
    loop = logged_loop(Task.through((3, 6)))
    show(loop, [(0.0, 5.8)] * 5)
    assert set(show(loop, [(2.5 + step / 100, 5.8) for step in range(100)])) == {"jumped"}
    assert loop.result()["reached"] == 0


def test_a_detector_that_flits_between_two_canes_is_believed_on_neither():
    loop = logged_loop()
    show(loop, [(0.0, 4.0)] * 5)
    assert set(show(loop, [(0.0, 9.0), (5.0, 7.0)] * 200)) == {"jumped"}


@pytest.mark.parametrize("between", [[None] * 72, ["outage"]])
def test_a_shoot_may_grow_and_straighten_while_it_is_not_seen(between):
    loop = logged_loop()
    show(loop, [(3.0, 4.0)] * 5 + between)
    assert show(loop, [(0.0, 7.0)]) == ["ok"]


def test_an_outage_whose_length_is_then_known_is_allowed_for_only_once():
    loop = logged_loop()
    show(loop, [(0.0, 6.0)] * 5 + ["outage"])
    show(loop, [(0.0, 7.0)], step_min=240)
    assert show(loop, [(0.0, 7.0), (0.0, 19.0)]) == ["ok", "jumped"]


def test_a_detector_may_catch_up_with_that_growth_for_a_while_but_not_sideways():
    loop = logged_loop()
    show(loop, [(0.0, 4.0)] * 5 + [None] * 72 + [(0.0, 4.0)] * 3)
    assert show(loop, [(3.0, 3.0), (0.0, 7.0)]) == ["jumped", "ok"]
    assert show(loop, [(0.0, 7.0)] * 12 + [(0.0, 10.0)])[-1] == "jumped"


def test_a_resume_refuses_what_the_run_did_until_the_user_confirms_the_tip(tmp_path):
    folder = RunFolder(tmp_path)
    folder.start(RunSettings(mode="real", rig=RIG, task=Task.through((0, 30)), controller="rule"))
    show(LoggedLoop.of(folder), [(0.0, 2.0)] * 3 + [(1.0, 8.0)])
    assert show(LoggedLoop.of(folder), [(1.0, 8.0)], step_min=1440) == ["jumped"]
    folder.request(Event(kind="confirm_tip"))
    assert show(LoggedLoop.of(folder), [(1.0, 8.0)]) == ["ok"]
    assert show(LoggedLoop.of(folder), [(1.0, 8.0), (0.0, 2.0)]) == ["ok", "jumped"]


def test_a_slow_plant_that_is_held_under_its_target_is_given_longer_to_move():
    loop = logged_loop(Task.through((0, 9)))
    show(loop, [(0.1, 4.0)] * 200)
    assert not loop.steering.alerts()
    show(loop, [(0.1, 4.0)] * 60)
    assert "has not moved for" in loop.steering.alerts()[0]


@pytest.mark.parametrize("noise_cm", [0, 0.05])
@pytest.mark.parametrize("growth_cm_h", [0, 0.1])
def test_a_tip_that_never_moves_is_a_fault(noise_cm, growth_cm_h):
    loop, rng = logged_loop(), np.random.default_rng(0)
    heights = 3 + growth_cm_h * np.arange(60) / 12
    show(loop, [tuple(rng.normal((0, y), noise_cm).tolist()) for y in heights])
    assert any("has not moved for" in alert for alert in loop.steering.alerts()) == (
        not growth_cm_h
    )


@pytest.mark.parametrize(
    ("plant", "plants", "step_min", "noise_cm"),
    [
        ("bean", 40, 5, 0.05),
        ("bean", 10, 30, 0.05),
        ("bean", 10, 5, 0.2),
        *((family, 10, 5, 0.05) for family in ("climbing_bean", "sunflower", "vine")),
    ],
)
def test_healthy_virtual_plants_lose_no_tip(plant, plants, step_min, noise_cm):
    rig = Rig(step_min=step_min)
    for seed in range(5000, 5000 + plants):
        steering = Steering(load("alternate" if seed % 2 else "rule"), PAPER_TASK, rig)
        for moment in episode(plants_named(plant, rig).make(seed), steering, seed, noise_cm):
            assert moment.observation.tip_cm in (None, steering.plants[0].tip_cm), (
                seed,
                moment.time_min,
            )


def test_real_footage_loses_no_good_tip_whatever_its_scale(footage):
    good = 0
    for name, case in json.loads((footage / "cases.json").read_text()).items():
        with (footage / case["labels"]).open() as file:
            rows = [row for row in csv.DictReader(file) if row["x_px"]]
        labels = {int(row["frame"]): (float(row["x_px"]), float(row["y_px"])) for row in rows}
        anchor = tuple(case["anchor"])
        length_px = statistics.median(math.dist(tip, anchor) for tip in labels.values())
        detector = make_detector(anchor, tuple(case["first_tip"]))
        frames = open_footage(footage / case["source"])
        track = [row for _, row in track_frames(frames, detector, View(anchor, length_px))]
        is_good = [
            row.tip_px
            and row.frame in labels
            and math.dist(row.tip_px, labels[row.frame]) <= length_px / 10
            for row in track
        ]
        good += sum(map(bool, is_good))
        # Most frames have no label, so nothing may be lost up to the last tip known to be good.
        last_good = max((row.frame for row in track if is_good[row.frame]), default=-1)
        for length_cm in (3, 10, 20):
            tips = [row.tip_cm and tuple(length_cm * np.array(row.tip_cm)) for row in track]
            assert "jumped" not in show(logged_loop(), tips[: last_good + 1]), (name, length_cm)
    assert good > 400
