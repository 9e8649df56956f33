"""What has gone wrong in other people's unattended runs, each against the real nodes."""

import itertools
import json
import resource
import shlex
import signal
import subprocess
import sys
from importlib.resources import files

import cv2
import psutil
import pytest
from box_run import happens, write_rig
from fake_box import RIGHT_EXPOSURE_US

from plant_core.runs import Event

STEP_MIN = 0.005
STEP_NS = 300_000_000


@pytest.fixture
def rig(box, tmp_path):
    def write(**changes):
        write_rig(tmp_path / "rig.yaml", box, step_min=STEP_MIN, duration_h=0.1, **changes)

    write()
    return write


@pytest.fixture
def running(run, rig):
    run.start()
    run.more_steps(2)
    return run


def stamps_are_on_one_grid(rows):
    stamps = [int(row["stamp_ns"]) for row in rows]
    return all(b > a and (b - a) % STEP_NS == 0 for a, b in itertools.pairwise(stamps))


def refusal(run):
    run.start()
    assert run.runner.wait(60) == 1
    (line,) = (ln for ln in (run.home / "terminal").read_text().splitlines() if "growbox: " in ln)
    return line


def stall_in_flash(box, run, rig):
    rig(flash={"keep_lamp": True}, strips={"watchdog_steps": 100})
    run.start()
    run.more_steps(1)
    run.until(lambda: box.lit)
    box.hangs = 1
    run.until(lambda: not box.hangs and box.flash_on and box.lit)


def unit_command(run, key):
    """Return a command of the shipped systemd unit, as growbox@run would have it."""
    (run.home / "setup.bash").write_text(f"PATH={shlex.quote(sys.prefix)}/bin:$PATH\n")
    if not (run.home / "runs").exists():
        (run.home / "runs").symlink_to(".")
    unit = (files("plant_bringup") / "growbox@.service").read_text()
    (line,) = (line for line in unit.splitlines() if line.startswith(f"{key}="))
    return shlex.split(line.partition("=")[2].replace("%i", "run").replace("$$", "$"))


def test_frames_without_a_plant_keep_their_rows_get_even_light_and_call_the_webhook(
    box, run, rig, hook
):
    rig(alerts={"webhook_file": str(hook.file)})
    run.start()
    run.more_steps(1)
    bean, box.bean = box.bean, None
    run.until(lambda: any("no tip in the last" in news["message"] for news in hook.heard))
    row = run.rows[-1]
    assert row["status"] != "ok"
    assert (row["x_cm"], row["y_cm"], row["x_px"]) == ("", "", "")
    assert (row["command_left"], row["command_right"]) == ("0.5", "0.5")
    box.bean = bean
    run.more_steps(1)
    run.cut_power()
    assert not any(b"s3cret" in path.read_bytes() for path in run.folder.path.glob("*.*"))


def test_after_a_power_cut_in_mid_write_the_unit_resumes_the_same_run(box, run, rig):
    (run.home / "targets.csv").write_text("x_cm,y_cm\n-4,12\n")
    run.start_command(*unit_command(run, "ExecStart"), OPTIONS="--targets targets.csv")
    run.more_steps(2)
    run.folder.request(Event(kind="add_target", point_cm=(4, 9)))
    run.folder.request(Event(kind="remove_target", target_id=0))
    run.until(lambda: run.rows[-1]["target_x_cm"] == "4.0")
    run.cut_power()
    box.write_strips([1] * 144 + [0] * 144)
    left_lit = len(box.history)
    kept, photos = run.folder.steps_file.read_bytes(), len(box.shots)
    run.folder.steps_file.write_bytes(kept + b"99,0.3,le")
    clock = json.loads(run.folder.clock_file.read_text())
    clock["reading"]["boot_id"] = "the boot before"
    run.folder.clock_file.write_text(json.dumps(clock))
    box.move_wall_clock(60)
    box.hold_uptime(10**9)
    box.automatic_exposure_us = 9000
    (run.home / "rig.yaml").write_text("half an edit")

    run.start_command(*unit_command(run, "ExecStart"), OPTIONS="--targets targets.csv")
    for uptime in itertools.count(10**9, STEP_NS // 5):
        box.hold_uptime(uptime)
        if happens(lambda: len(box.shots) > photos, 0.2):
            break
    run.until(lambda: run.news("gap")[-1:] and float(run.rows[-1]["time_min"]) > 1)
    # The clock stands still now, so any further photo would be one to catch up.
    assert not happens(lambda: len(box.shots) > photos + 2, 1)
    assert run.folder.steps_file.read_bytes().startswith(kept)
    assert [int(row["frame"]) for row in run.rows] == list(range(len(run.rows)))
    assert stamps_are_on_one_grid(run.rows)
    assert run.rows[-1]["target_x_cm"] == "4.0"
    assert () in (light.lamps for light in box.history[left_lit : left_lit + 2])
    run.until(lambda: box.lit == ("right",))
    assert box.shots[-1].metadata["ExposureTime"] == pytest.approx(RIGHT_EXPOSURE_US, rel=0.01)


def test_a_users_controller_steers_the_box_and_the_unit_names_it_on_a_resume(box, run, rig):
    (run.home / "mine.py").write_text(
        "from plant_controller import Controller\n"
        "class Left(Controller):\n    def decide(self, tip, target): return {'left': 1}\n"
    )
    for _ in range(2):
        run.start_command(*unit_command(run, "ExecStart"), CONTROLLER="mine.py:Left")
        run.more_steps(2)
        run.until(lambda: box.lit == ("left",))
        assert run.rows[-1]["command_left"] == "1.0"
        run.cut_power()
        box.black_out()
    assert len(run.news("resume")) == 1


def test_a_capture_that_hangs_loses_one_photo_and_not_the_lamp(box, run, rig):
    rig(camera={"timeout_s": 1.5})
    run.start()
    run.more_steps(2)
    hung, box.hangs = run.process("capture"), 1
    run.until(lambda: any("no answer" in news for news in run.news("missed_photo")))
    run.until(lambda: box.lit and not box.flash_on)
    run.more_steps(2)
    assert not hung.is_running()
    assert any(row["status"] == "no_photo" for row in run.rows)
    assert stamps_are_on_one_grid(run.rows)


def test_with_a_lagging_camera_and_a_slow_bulb_photos_show_the_settled_flash(box, run, rig):
    box.warm_up_s = 0.12
    rig(flash={"settle_s": 0.13})
    run.start()
    run.more_steps(4)
    assert {(shot.flash, shot.lamps) for shot in box.shots} == {(1.0, ())}
    blue, green, red = cv2.imread(str(run.folder.photo(1)))[350, 240]
    assert red > green > blue, "the pot is not the colour of clay"


def test_a_camera_that_drops_the_calibrated_exposure_gives_no_photos_until_it_obeys(box, running):
    box.obeys_exposure = False
    running.until(lambda: "not the calibrated 20000" in running.complaint("camera"))
    assert running.until(lambda: running.rows[-1]["status"] == "no_photo")
    box.obeys_exposure = True
    running.more_steps(1)


def test_jumps_of_the_wall_clock_change_nothing(box, running):
    first = running.until(lambda: min(running.folder.photos.glob("0*.jpg"), default=None))
    photo = first.read_bytes()
    for jump_s in (-3600, 86400):
        box.move_wall_clock(jump_s)
        running.more_steps(3)
    assert stamps_are_on_one_grid(running.rows)
    assert float(running.rows[-1]["time_min"]) < 6
    assert not running.folder.finished
    assert first.read_bytes() == photo


def test_photos_go_on_while_the_nas_is_away_and_follow_when_it_returns(run, rig, tmp_path):
    (nas := tmp_path / "nas").mkdir()
    rig(storage={"nas": "nas"})
    run.start()
    run.more_steps(2)
    nas.rename(tmp_path / "unmounted")
    run.until(lambda: "photos wait for the NAS" in run.complaint("recorder"))
    run.more_steps(2)
    (tmp_path / "unmounted").rename(nas)
    run.until(lambda: not run.complaint("recorder"))
    run.folder.request(Event(kind="finish"))
    assert run.runner.wait(120) == 0
    (copy,) = nas.iterdir()
    for file in (*run.folder.photos.iterdir(), run.folder.steps_file, run.folder.report_file):
        assert (copy / file.relative_to(run.folder.path)).read_bytes() == file.read_bytes()


def test_a_run_that_would_fill_the_card_does_not_start(box, run, rig):
    rig(storage={"reserve_mb": 10**9})
    assert "MB free" in refusal(run)
    assert not box.shots


def test_a_card_that_fills_leaves_no_partial_file_and_steering_goes_on(box, running):
    def limit_files(size):
        for name in ("controller", "recorder", "camera"):
            running.process(name).rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files(running.folder.steps_file.stat().st_size + 100)
    rows, shots = len(running.rows), len(box.shots)
    bean, box.bean = box.bean, None
    running.until(lambda: len(box.shots) > shots + 8 and box.lit == ("left",))
    assert len(running.rows) <= rows + 2
    limit_files(resource.RLIM_INFINITY)
    box.bean = bean
    running.until(lambda: len(running.rows) > rows + 6)
    assert [int(row["frame"]) for row in running.rows] == list(range(len(running.rows)))
    assert not running.news("restart")
    for photo in running.folder.photos.glob("0*.jpg"):
        assert photo.read_bytes().endswith(b"\xff\xd9")


def test_dma_5_is_refused_before_the_driver_starts(box, run, rig):
    rig(strips={"dma": 5})
    assert "DMA 5 corrupts" in refusal(run)
    assert not box.pixels


def test_an_uncalibrated_rig_steers_no_plant(box, run):
    (run.home / "rig.yaml").write_text("step_min: 5\n")
    assert "growbox calibrate" in refusal(run)
    assert not box.pixels


@pytest.mark.parametrize(
    ("broken", "advice"), [("strips_start", "enable SPI"), ("obeys_exposure", "--exposure")]
)
def test_a_driver_that_fails_to_start_is_one_line_and_no_crash(box, run, rig, broken, advice):
    setattr(box, broken, False)
    assert advice in refusal(run)
    assert box.dark


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_in_mid_flash_leaves_everything_off(box, run, rig, ending):
    stall_in_flash(box, run, rig)
    processes = run.processes()
    run.runner.send_signal(ending)
    assert run.runner.wait(60) == 130
    assert box.dark
    assert not psutil.wait_procs(processes[1:], 10)[1]


def test_the_stop_hook_switches_everything_off_after_sigkill_but_not_under_a_live_run(
    box, run, rig
):
    def stop_hook():
        command = unit_command(run, "ExecStopPost")
        return subprocess.run(command, cwd=run.home, env=box.env, capture_output=True, text=True)

    stall_in_flash(box, run, rig)
    assert "Another growbox is using the lamps" in stop_hook().stderr
    run.cut_power()
    assert not box.dark
    assert stop_hook().returncode == 0
    assert box.dark


def test_a_camera_that_freezes_under_the_flash_does_not_leave_it_on(box, run, rig):
    rig(camera={"timeout_s": 1.0})
    run.start()
    run.more_steps(1)
    camera = run.process("camera")
    box.hangs = 1
    run.until(lambda: not box.hangs)
    camera.suspend()
    run.until(lambda: box.lit and not box.flash_on)
    camera.kill()
    run.more_steps(1)


def test_without_commands_the_lamps_take_turns_until_the_node_is_back(box, running):
    controller = running.process("controller")
    controller.suspend()
    running.until(lambda: "safe state" in running.complaint("lights"))
    for lamp in ("left", "right", "left"):
        running.until(lambda lamp=lamp: box.lit == (lamp,))
    controller.kill()
    running.more_steps(2)
    running.until(lambda: not running.complaint("lights"))
    assert "controller" in running.news("restart")[0]
