"""A run's logs and its clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.io.tables import has_columns, read_table
from plant_core.rig import Rig
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.steps import Step
from plant_core.system.clock import Reading, RunClock
from plant_core.tasks import PAPER_TASK
from plant_core.tracks import TrackRow, track_from

RIG = Rig()
SETTINGS = RunSettings(mode="sim", rig=RIG, task=PAPER_TASK, controller="rule")
MINUTE_NS = 60 * 10**9


def begun(path):
    folder = RunFolder(path)
    folder.start(SETTINGS)
    return folder


def step(frame, tip=(1.0, 2.0), share=1.0):
    shares = {"left": share}
    return Step(TrackRow(frame, 5.0 * frame, "left", tip_cm=tip), frame, shares, 0, (3, 6), shares)


@given(tip=st.tuples(st.floats(-300, 300), st.floats(-300, 300)), share=st.floats(1e-30, 1))
def test_a_step_comes_back_to_the_last_bit_and_is_a_track(tmp_path_factory, tip, share):
    folder = begun(tmp_path_factory.mktemp("run"))
    folder.add_step(step(0, tip, share), RIG, sync=False)
    assert folder.steps(RIG) == [step(0, tip, share)]
    table = read_table(folder.steps_file, has_columns("x_cm"), "")
    assert tuple(track_from(table, RIG).tip_cm[0]) == tip


def test_half_a_line_is_not_read_and_the_next_line_replaces_it(tmp_path):
    folder = begun(tmp_path)
    folder.add_step(step(0), RIG)
    folder.add_event(Event(kind="gap"))
    for log in (folder.steps_file, folder.events_file):
        log.write_bytes(log.read_bytes() + b"1,5.0,le")
    steps, offset = folder.steps_after(0, RIG)
    assert (steps, folder.count(), len(folder.events())) == ([step(0)], 1, 1)
    folder.add_step(step(1), RIG)
    folder.add_event(Event(kind="resume"))
    assert folder.steps_after(offset, RIG)[0] == [step(1)]
    assert [event.kind for event in folder.events()] == ["gap", "resume"]


def test_a_log_that_a_spreadsheet_saved_over_is_named(tmp_path):
    folder = begun(tmp_path)
    folder.steps_file.write_text(folder.steps_file.read_text().replace(",", ";"))
    with pytest.raises(GrowboxError, match=r"steps\.csv, line 1"):
        folder.steps(RIG)


@pytest.mark.parametrize(
    ("boot", "steady_min", "wall_min", "wait_min", "stamp_min"),
    [
        pytest.param("first", 122, 122, 3, 25, id="killed"),
        pytest.param("first", 122, 40, 3, 25, id="killed, and the clock went back"),
        pytest.param("first", 122, 1562, 3, 25, id="killed, and the clock went on a day"),
        pytest.param("second", 1, 162, 3, 65, id="an hour without power"),
        pytest.param("second", 2, 3, 3, 5, id="woken in the past"),
    ],
)
def test_stamps_go_on_along_one_grid(tmp_path, boot, steady_min, wall_min, wait_min, stamp_min):
    now = Reading(boot_id="first", steady_ns=100 * MINUTE_NS, wall_ns=100 * MINUTE_NS)
    first = RunClock(tmp_path / "clock.json", 5, read=lambda: now.model_copy()).due()
    now = Reading(boot_id=boot, steady_ns=steady_min * MINUTE_NS, wall_ns=wall_min * MINUTE_NS)
    clock = RunClock(tmp_path / "clock.json", 5, read=lambda: now.model_copy())
    assert clock.due() is None
    assert clock.wait_s() == 60 * wait_min
    now.steady_ns += wait_min * MINUTE_NS
    assert [clock.due(), clock.due()] == [first + stamp_min * MINUTE_NS, None]
