"""What a real run believes: no false tip, stray message or frozen camera steers or ends it."""

import pytest
from box_run import happens, write_rig

from plant_core.runs import Event


def test_a_jump_to_a_cane_ends_no_target_however_long_it_lasts(box, stepped):
    box.grow(300)
    stepped.begin(steps=4)
    box.has_cane = True
    for _ in range(12):
        stepped.steps(1)
        if stepped.rows[-1]["status"] == "jumped":
            break
    stepped.until(lambda: stepped.alerts("the tip jumped"))
    stepped.process("controller").kill()
    stepped.until(lambda: stepped.tells("restart"))
    # Long enough for a shoot to have grown that far.
    box.bean.grow, grow = lambda lit, minutes: None, box.bean.grow
    stepped.pass_minutes(24 * 60)
    stepped.steps(4)
    row = stepped.rows[-1]
    assert (row["status"], row["y_cm"], row["target_id"]) == ("jumped", "", "0")
    assert (row["command_left"], row["command_right"]) == ("0.5", "0.5")
    assert stepped.tells("fault: controller: the tip jumped")
    box.has_cane, box.bean.grow = False, grow
    stepped.steps(5)
    assert (stepped.rows[-1]["status"], stepped.rows[-1]["target_id"]) == ("ok", "0")


def test_the_cane_in_recorded_footage_ends_no_target(footage, box, run, hook, tmp_path):
    camera = {"source": "footage", "footage": str(footage.parent / "odd_footage" / "cane")}
    camera |= {"width": 640, "height": 480, "anchor_px": [320, 430], "px_per_cm": 17}
    unwired = {"strips": {"driver": "none"}, "flash": {"driver": "none"}}
    alerts = {"webhook_file": str(hook.file)}
    write_rig(tmp_path / "rig.yaml", box, camera=camera, alerts=alerts, **unwired)
    box.hold_uptime(uptime := 10**9)
    run.start("--speed", "3000")
    while not happens(lambda: run.runner.poll() is not None, 0.1):
        box.hold_uptime(uptime + len(run.rows) * 10**8)
    assert [row["status"] for row in run.rows] == ["ok"] * 15 + ["jumped"] * 25
    assert [a["state"] for a in run.folder.summary()["attempts"]] == ["active", *["waiting"] * 2]
    assert any("jumped" in fault for fault in run.news("fault"))
    assert hook.heard[-1]["level"] != "ok"


def test_other_publishers_are_refused_and_logged(box, stepped, format1):
    stepped.begin("--record", steps=3)
    lights = len(box.history)
    for kind in ("tip", "command", "result", format1 / "finished/bag", stepped.folder.bag):
        stepped.stranger_publishes(kind)
        assert (len(stepped.rows), stepped.folder.finished) == (4, False)
        assert box.history[lights:] == []
    for topic in ("plant/tip", "plant/stem", "lights/command", "run/result", "image_raw"):
        assert any(f"{topic}" in fault for fault in stepped.news("fault")), topic
    assert stepped.alerts("not from this run")
    stepped.steps(1)
    assert [row["time_min"] for row in stepped.rows[-2:]] == ["15.0", "20.0"]
    assert stepped.rows[-1]["lit_right"] == "1.0"


def test_a_frozen_camera_is_a_fault_and_gets_even_light(box, stepped):
    stepped.begin(steps=1)
    frozen, box.is_frozen = stepped.process("capture"), True
    stepped.steps(8)
    assert [row["status"] for row in stepped.rows[-4:]] == ["no_photo"] * 4
    assert stepped.rows[-1]["command_left"] == "0.5"
    assert stepped.tells("identical") and stepped.alerts("identical")
    assert not frozen.is_running()
    box.is_frozen = False
    stepped.steps(1)
    assert stepped.rows[-1]["status"] == "ok"


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_run_whose_last_target_is_missed_goes_on_and_never_ends_ok(box, stepped, is_mended):
    box.grow(600)
    stepped.write_rig(duration_h=0.5)
    (stepped.home / "low.csv").write_text("x_cm,y_cm\n0,1\n")
    stepped.begin("--targets", "low.csv", steps=2)
    assert stepped.tells("the last target was missed") and stepped.alerts("was missed")
    assert box.lit and stepped.rows[-1]["command_left"] == "0.5"
    if is_mended:
        stepped.folder.request(Event(kind="add_target", point_cm=box.bean.tip_cm))
        stepped.until(lambda: stepped.tells("add_target"))
    stepped.steps(1 if is_mended else 4)
    assert stepped.runner.wait(60) == 0
    assert len(stepped.rows) == len(list(stepped.folder.photos.iterdir())) == 7 - 3 * is_mended
    end = stepped.hook.heard[-1]
    assert end["level"] == "warn"
    assert f"1 of {1 + is_mended} targets were missed" in end["message"]
