"""The controller's log: what is written, and what a restart makes of it."""

import errno

import pytest

from plant_controller.pilot import Pilot
from plant_core.rig import Rig
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.sightings import Sighting
from plant_core.tasks import PAPER_TASK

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
    pilot = Pilot.of(folder)
    assert pilot.step(seen(0), None).command == {"right": 1.0}
    folder.request(Event(kind="add_target", point_cm=(-2, 4), message="near"))
    folder.request(Event(kind="remove_target", target_id=1))
    left_behind = {file: file.read_bytes() for file in folder.requests.iterdir()}
    pilot.take_requests()
    for file, content in left_behind.items():
        file.write_bytes(content)
    restarted = Pilot.of(folder)
    assert restarted.step(seen(1), LEFT).command == LEFT
    states = [(a.name, a.state) for a in restarted.steering.sequence.attempts]
    assert states == [("near", "active"), ("", "waiting"), ("", "removed"), ("", "waiting")]
    assert Pilot.of(folder).result() == restarted.result()


@pytest.mark.parametrize("point", [(0, -1), (1e6, 5), (float("nan"), 5), None])
def test_a_target_outside_the_box_is_refused(folder, point):
    pilot = Pilot.of(folder)
    pilot.ask(Event(kind="add_target", point_cm=point))
    assert [event.kind for event in folder.events()] == ["refused"]
    assert len(pilot.steering.sequence.attempts) == 3


def test_a_gap_shows_in_the_time_and_leaves_its_light_unknown(folder):
    pilot = Pilot.of(folder)
    for step in (0, 1, 13):
        pilot.step(seen(step), LEFT if step else None)
    rows = [(s.seen.frame, s.seen.time_min, s.seen.lamp, s.lit) for s in folder.steps(Rig())]
    assert rows == [(0, 0, "", None), (1, 5, "left", LEFT), (2, 65, "", None)]
    assert [(event.kind, event.frame) for event in folder.events()] == [("gap", 2)]


def test_steps_wait_for_room_on_the_disk(folder, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "full")

    pilot = Pilot.of(folder)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "add_step", full)
        assert all(pilot.step(seen(step), LEFT).command for step in range(3))
    pilot.step(seen(3), LEFT)
    assert [step.seen.frame for step in folder.steps(Rig())] == [0, 1, 2, 3]
