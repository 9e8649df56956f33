from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_controller import load
from plant_controller.steering import Steering
from plant_controller.task.progress import HOLD_BLIND_STEPS
from plant_core.errors import GrowboxError
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import Obstacle, Target, Task, read_task
from plant_model.arithmetic import clip, maximum, minimum

RIG = Rig()
EVEN = {"left": 0.5, "right": 0.5}
Told = namedtuple("Told", "command target_id target_cm finished alerts")
numbers = st.floats(-100, 100)


def steer(task, tips, stems=None):
    steering = Steering(load("rule"), task, RIG)
    stems = stems or [None] * len(tips)
    decisions = []
    for step, seen in enumerate(zip(tips, stems, strict=True)):
        # Past the gate, since these tips take far longer strides than a shoot can.
        observation = Observation.of_tip(5 * step, *seen)
        decision = steering.decide(observation, steering.observe(observation))
        decisions.append(
            Told(
                decision.command,
                decision.target_id,
                decision.target_cm,
                decision.finished,
                steering.alerts(),
            )
        )
    return steering, decisions


@given(numbers, numbers)
def test_bounds_without_branches_agree_with_the_builtins(a, b):
    assert (minimum(a, b), maximum(a, b)) == (min(a, b), max(a, b))
    assert clip(a, abs(b)) == pytest.approx(min(max(a, -abs(b)), abs(b)), abs=1e-9)


def test_hold_error_counts_from_when_the_tip_first_lines_up():
    steering, decisions = steer(Task.through((2, 5)), [(0, 2), (1.9, 3), (2.5, 4), (2.1, 4.9)])
    scores = steering.scores()
    assert scores.hold_error_cm == pytest.approx(((0.01 + 0.25 + 0.01) / 3) ** 0.5)
    assert (scores.reached, scores.f1, decisions[-1].finished) == (1, pytest.approx(0.95), True)


def test_a_lost_tip_keeps_the_lamp_briefly_then_gives_even_light_and_an_alert():
    _, decisions = steer(Task.through((2, 5)), [(0, 2), *[None] * (HOLD_BLIND_STEPS + 1), (0, 2)])
    *held, lost, found = decisions
    assert all(d.command == {"right": 1.0} and not d.alerts for d in (*held, found))
    assert lost.command == EVEN
    assert "no tip" in lost.alerts[0]


def test_a_path_is_aimed_at_by_height_and_ends_the_run():
    tips = [(0, 2), (0.5, 5), (2, 5.5), (2, 5.2), (2, 6.5)]
    steering, decisions = steer(Task(path_cm=((0, 4), (2, 6))), tips)
    aims = [decision.target_cm[0] for decision in decisions[:-1]]
    assert aims == pytest.approx([0, 1.15, 1.65, 1.65])
    assert [decision.finished for decision in decisions] == [False] * 4 + [True]
    assert steering.scores().path_error_cm == pytest.approx(((0.25 + 0.25 + 0.64) / 6) ** 0.5)


def test_a_target_beside_a_path_takes_over_only_when_it_is_near():
    task = Task(targets=(Target(point_cm=(3, 8)),), path_cm=((0, 3), (0, 12)))
    _, decisions = steer(task, [(0, 4), (0, 7), (3, 8)])
    assert [decision.target_id for decision in decisions] == [None, 0, None]


def test_the_whole_stem_counts_against_an_obstacle_and_a_tip_alone_proves_nothing():
    disc = Obstacle(centre_cm=(1, 3), radius_cm=0.5)
    task = Task(targets=(Target(point_cm=(2, 9)),), obstacles=(disc,))
    for stem, touched in (([(0, 0), (2, 6)], True), ([(0, 0), (0, 4), (2, 6)], False)):
        steering, (decision,) = steer(task, [(2, 6)], [np.array(stem, float)])
        assert steering.scores().touched is bool(decision.alerts) is touched
    assert steer(task, [(2, 6)])[0].scores().touched is None
    assert steer(task, [(1, 3)])[0].scores().touched is True


def task_from(tmp_path, *rows):
    path = tmp_path / "targets.csv"
    path.write_text("\n".join(["x_cm,y_cm,kind,radius_cm", *rows]))
    return read_task(path)


def test_a_path_may_be_drawn_from_the_top_down(tmp_path):
    assert task_from(tmp_path, "1,9,path,", "0,4,path,").path_cm == ((0, 4), (1, 9))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["0,4,path,", "1,9,path,", "2,6,path,"], "turns down"),
        (["0,4,path,", "3,4,path,"], "level"),
        (["0,8,target,", "0,7,obstacle,2"], r"target \(0, 8\) lies inside"),
        (["0,8,target,", "0,1,obstacle,2"], "stem base lies inside"),
    ],
)
def test_shapes_that_no_plant_can_follow_are_refused(tmp_path, rows, cause):
    with pytest.raises(GrowboxError, match=cause):
        task_from(tmp_path, *rows)
