"""The controller's log: what is written, and what a restart makes of it."""

import errno

import pytest

from plant_controller import load
from plant_controller.run_log import LoggedLoop
from plant_controller.steering import Steering
from plant_core.observation import Sighting
from plant_core.rig import Rig
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.tasks import PAPER_TASK, Obstacle, Task

STEP_NS = 300 * 10**9
LEFT = {"left": 1.0}


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path)
    folder.start(RunSettings(mode="real", rig=Rig(), task=PAPER_TASK, controller="rule"))
    return folder


def seen(step):
    return Sighting(step * STEP_NS, "ok", (0.0, 2.0))


def test_edits_outlast_a_restart_and_none_is_carried_out_twice(folder):
    loop = LoggedLoop.of(folder)
    assert loop.step(seen(0), None).command == {"right": 1.0}
    folder.request(Event(kind="add_target", point_cm=(-2, 4), message="near"))
    folder.request(Event(kind="remove_target", target_id=1))
    left_behind = {file: file.read_bytes() for file in folder.requests.iterdir()}
    loop.take_requests()
    for file, content in left_behind.items():
        file.write_bytes(content)
    restarted = LoggedLoop.of(folder)
    assert restarted.step(seen(1), LEFT).command == LEFT
    states = [(a.name, a.state) for a in restarted.steering.sequence.attempts]
    assert states == [("near", "active"), ("", "waiting"), ("", "removed"), ("", "waiting")]
    assert LoggedLoop.of(folder).result() == restarted.result()


@pytest.mark.parametrize("point", [(0, -1), (1e6, 5), (float("nan"), 5), None])
def test_a_target_outside_the_box_is_refused(folder, point):
    loop = LoggedLoop.of(folder)
    loop.ask(Event(kind="add_target", point_cm=point))
    assert [event.kind for event in folder.events()] == ["refused"]
    assert len(loop.steering.sequence.attempts) == 3


@pytest.mark.parametrize(("point", "cause"), [((0, 1.3), "grown past"), ((2, 5.5), "obstacle")])
def test_a_target_that_the_tip_cannot_get_to_is_refused(tmp_path, point, cause):
    task = Task(targets=PAPER_TASK.targets, obstacles=(Obstacle(centre_cm=(2, 5), radius_cm=0.6),))
    (folder := RunFolder(tmp_path)).start(
        RunSettings(mode="real", rig=Rig(), task=task, controller="rule")
    )
    (loop := LoggedLoop.of(folder)).step(seen(0), None)
    loop.ask(Event(kind="add_target", point_cm=point))
    (refusal,) = folder.events()
    assert refusal.kind == "refused" and cause in refusal.message


def steered_straight_to_a_target(*edits):
    loop = LoggedLoop(Steering(load("rule"), Task.through((4, 10)), Rig()))
    for step in range(101):
        for at, edit in edits:
            if at == step:
                loop.ask(edit)
        loop.step(Sighting(step * STEP_NS, "ok", (0.04 * step, 2 + 0.08 * step)), None)
    return loop.result()


@pytest.mark.parametrize("removed_at", [40, 45])
def test_a_target_that_is_added_and_removed_changes_no_score(removed_at):
    added = (40, Event(kind="add_target", point_cm=(-3, 8)))
    edited = steered_straight_to_a_target(
        added, (removed_at, Event(kind="remove_target", target_id=1))
    )
    plain = steered_straight_to_a_target()
    assert [edited[score] for score in ("f1", "f2", "hold_error_cm")] == [
        plain[score] for score in ("f1", "f2", "hold_error_cm")
    ]


def test_a_target_that_is_added_on_the_tips_way_scores_as_if_it_had_always_been_there():
    early, late = (
        steered_straight_to_a_target((at, Event(kind="add_target", point_cm=(3, 8))))
        for at in (0, 60)
    )
    assert (late["f1"], late["reached"]) == (early["f1"], 2)


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_living_plant_waits_under_even_light_unless_its_last_target_is_reached(
    tmp_path, is_removed
):
    task = Task.through((0, 2), (3, 6) if is_removed else (3, 0.5))
    (folder := RunFolder(tmp_path)).start(
        RunSettings(mode="real", rig=Rig(), task=task, controller="rule")
    )
    (loop := LoggedLoop.of(folder)).step(seen(0), None)
    loop.ask(Event(kind="remove_target", target_id=1))
    assert loop.step(seen(1), LEFT).command == {"left": 0.5, "right": 0.5}
    assert "add a target" in loop.steering.alerts()[0] and not loop.finished
    assert loop.step(seen(864), None).command == {} and loop.finished


def test_a_gap_shows_in_the_time_and_leaves_its_light_unknown(folder):
    loop = LoggedLoop.of(folder)
    for step in (0, 1, 13):
        loop.step(seen(step), LEFT if step else None)
    rows = [(s.seen.frame, s.seen.time_min, s.seen.lamp, s.lit) for s in folder.steps(Rig())]
    assert rows == [(0, 0, "", None), (1, 5, "left", LEFT), (2, 65, "", None)]
    assert [(event.kind, event.frame) for event in folder.events()] == [("gap", 2)]


def test_steps_wait_for_room_on_the_disk(folder, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "full")

    loop = LoggedLoop.of(folder)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "add_step", full)
        assert all(loop.step(seen(step), LEFT).command for step in range(3))
    loop.step(seen(3), LEFT)
    assert [step.seen.frame for step in folder.steps(Rig())] == [0, 1, 2, 3]
