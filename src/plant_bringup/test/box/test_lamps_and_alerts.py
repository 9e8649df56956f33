"""However a run stops, or fails to start, its user hears the truth about the plant's light."""

import json
import signal

import pytest
from box_run import happens

from plant_core.runs import Event
from plant_model.importers.track_files import import_track


def test_a_run_that_ends_with_its_lights_node_frozen_switches_the_lamps_off(box, stepped):
    stepped.begin(steps=1)
    stepped.process("lights").suspend()
    stepped.folder.request(Event(kind="finish"))
    assert stepped.runner.wait(60) == 0
    assert box.dark
    assert "the lamps are off" in stepped.hook.heard[-1]["message"]
    assert {node.message for node in stepped.folder.health().values()} == {"finished"}


@pytest.mark.parametrize("strips_work", [True, False])
def test_ctrl_c_after_the_lights_node_died_in_mid_flash_says_what_is_so(box, stepped, strips_work):
    stepped.write_rig(flash={"keep_lamp": True})
    stepped.begin(steps=1)
    box.hangs = 1
    stepped.pass_minutes(5)
    stepped.until(lambda: not box.hangs and box.flash_on and box.lit)
    box.strips_work = strips_work
    stepped.process("lights").kill()
    stepped.runner.send_signal(signal.SIGINT)
    assert stepped.runner.wait(60) == 130
    assert (box.flash_on, bool(box.lit)) == (False, not strips_work)
    claim = "the lamps are off" if strips_work else "the lamps may still be on"
    assert claim in stepped.hook.heard[-1]["message"]


def test_a_runner_that_is_killed_is_announced_and_leaves_no_frozen_node(box, stepped):
    stepped.begin(steps=1)
    stepped.process("lights").suspend()
    stepped.runner.kill()
    stepped.until(lambda: stepped.alerts("the runner was killed") and box.dark)


def test_a_restart_on_a_full_card_steers_alerts_and_logs_once_there_is_room(box, stepped):
    stepped.begin(steps=1)
    stepped.cut_power()
    stepped.fill_card()
    stepped.resume()
    assert box.lit
    stepped.steps(2)
    stepped.until(lambda: stepped.alerts("steps cannot be logged"))
    stepped.fill_card(False)
    stepped.until(lambda: len(stepped.rows) == 4 and stepped.tells("resume"))
    stepped.until(lambda: stepped.tells("cannot be written"))


@pytest.mark.parametrize("cause", ["enable SPI", "too large", "is a file"])
def test_a_start_that_fails_calls_the_webhook_once_however_often_it_is_tried(box, stepped, cause):
    box.strips_start = cause != "enable SPI"
    stepped.fill_card(cause == "too large")
    if cause == "is a file":
        stepped.folder.path.touch()
    for _ in range(2):
        stepped.start("--rig", "rig.yaml")
        assert stepped.runner.wait(60) != 0
    (alert,) = stepped.alerts(cause)
    assert alert["level"] == "error"


def test_strips_that_fail_on_a_resume_are_announced_and_tried_until_they_work(box, stepped):
    stepped.begin(steps=1)
    stepped.cut_power()
    stepped.reboot(10, has_clock=True)
    box.strips_start = False
    stepped.start()
    stepped.until(lambda: stepped.alerts("enable SPI"))
    box.strips_start = True
    stepped.until(lambda: box.lit)


def test_a_frozen_recorder_is_announced_and_restarted(stepped):
    stepped.begin(steps=1)
    stepped.process("recorder").suspend()
    stepped.pass_minutes(5)
    stepped.until(lambda: stepped.alerts("the recorder node hung"))
    stepped.until(lambda: stepped.folder.photo(2).exists())
    assert stepped.tells("restart: the recorder node hung")


def test_a_second_fault_and_a_clock_jump_reach_the_events(box, stepped):
    stepped.begin(steps=1)
    box.strips_work = False
    stepped.until(lambda: stepped.tells("The strips took no data"))
    stepped.stranger_publishes("command")
    stepped.until(lambda: stepped.tells("lights: refused a message"))
    box.move_wall_clock(-3600)
    stepped.until(lambda: stepped.tells("clock: the clock jumped back by 60 min"))
    box.strips_work = True


@pytest.mark.parametrize("is_set_in_time", [True, False])
def test_a_pi_without_a_clock_logs_a_power_cuts_true_length(box, stepped, is_set_in_time):
    stepped.begin(steps=2)
    stepped.cut_power()
    behind_s = stepped.reboot(360, has_clock=False)
    stepped.resume()
    stepped.steps(0 if is_set_in_time else 1)
    box.move_wall_clock(behind_s)
    stepped.until(lambda: stepped.tells("part of the power cut"))
    stepped.steps(2)
    photographed = [row for row in stepped.rows if row["status"] == "ok"]
    assert float(photographed[-1]["time_min"]) == stepped.minutes
    assert all(float(row["time_min"]) in stepped.true_tips for row in photographed)
    assert float(photographed[3]["time_min"]) >= 370
    track = import_track(stepped.folder.path, box.truth)
    lit_steps = track.time_min[track.lit.sum(axis=1) > 0]
    assert not any(10 < time_min <= 370 for time_min in lit_steps)
    assert stepped.tells("gap: no step for 3")


def test_a_kill_just_after_the_summary_is_completed_by_the_same_command(box, stepped):
    (nas := stepped.home / "nas").mkdir()
    stepped.write_rig(storage={"nas": "nas"})
    stepped.begin(steps=1)
    stepped.runner.send_signal(signal.SIGSTOP)
    stepped.folder.request(Event(kind="finish"))
    stepped.until(lambda: stepped.folder.finished)
    stepped.cut_power()
    stepped.start("--rig", "rig.yaml")
    assert stepped.runner.wait(60) == 0
    (copy,) = nas.iterdir()
    assert (copy / "report.html").read_bytes() == stepped.folder.report_file.read_bytes()
    assert json.loads((copy / "summary.json").read_text())["steps"] == 2
    assert box.dark and len(stepped.alerts("finished, and the lamps are off")) == 1
    heard = len(stepped.hook.heard)
    stepped.start("--rig", "rig.yaml")
    assert stepped.runner.wait(60) == 1
    assert not happens(lambda: len(stepped.hook.heard) > heard, 0.2)
