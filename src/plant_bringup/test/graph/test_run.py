"""`growbox run sim`, from its options to its folder."""

import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from rosbags.highlevel import AnyReader

from plant_core.io.images import Picture
from plant_model.importers.track_files import import_track
from plant_sim.plants.bean import Bean

RUN = "run sim --rig rig.yaml"


def stamps_by_topic(bag):
    """Read a bag with rosbags, which shares no code with growbox's own reader."""
    found = {}
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            if header := getattr(reader.deserialize(data, connection.msgtype), "header", None):
                stamp_ns = header.stamp.sec * 10**9 + header.stamp.nanosec
                found.setdefault(connection.topic, []).append(stamp_ns)
    return found


def test_a_rendered_run_logs_the_bean_that_its_lamps_grew(recorded):
    rig = recorded.settings().rig
    steps, bean = recorded.steps(rig), Bean(3, rig)
    assert [step.seen.time_min for step in steps] == list(range(0, 365, 5))
    assert [step.lit for step in steps[1:]] == [step.command for step in steps[:-1]]
    assert steps[-1].command == {}
    for step in steps:
        assert step.seen.tip_cm == pytest.approx(bean.tip_cm, abs=0.5)
        assert Picture(recorded.photo(step.seen.frame)).size == (320, 240)
        bean.grow(step.command, 5)
    assert import_track(recorded.path, rig).stem_cm.shape == (73, 10, 2)
    assert {"f1", "f2"} <= set(recorded.summary())
    assert recorded.report_file.exists()
    assert set(recorded.health()) == {"sim", "detector", "controller", "lights", "recorder"}
    assert {node.message for node in recorded.health().values()} == {"finished"}
    assert recorded.events() == []
    in_bag = stamps_by_topic(recorded.bag)
    for topic in ("/camera/image_raw/compressed", "/plant/tip", "/lights/command", "/lights/state"):
        assert in_bag[topic] == [step.stamp_ns for step in steps]


def test_the_default_run_steers_with_no_fit_and_says_which_target_was_out_of_reach(lab):
    printed, words = lab.do("run sim --out run"), "out of reach, with the left lamp at its limit"
    summary, events = lab.run("run").summary(), lab.run("run").events()
    assert lab.run("run").settings().controller == "adaptive"
    assert [attempt["state"] for attempt in summary["attempts"]] == ["reached", "missed", "reached"]
    assert summary["hold_error_cm"] < 0.25
    assert f"Target 2 was {words}" in printed
    assert words in lab.run("run").report_file.read_text()
    assert [event.message for event in events if event.kind != "start"][
        -1
    ] == f"target 2 is {words}"
    assert not [event for event in events if event.kind == "fault"]


def test_a_run_that_is_killed_and_then_interrupted_ends_as_an_unbroken_one(lab):
    lab.do(f"{RUN} --seed 5 --out unbroken")
    first = lab.start(f"{RUN} --seed 5 --record --speed 3000 --out run")
    lab.until_steps("run", 8)
    (nodes,) = psutil.Process(first.pid).children()
    nodes.suspend()
    assert "in use by another run" in lab.refusal("run sim --out run")
    first.kill()
    nodes.kill()
    first.wait()
    assert len(stamps_by_topic(lab.run("run").bag)["/plant/tip"]) >= lab.run("run").count() - 1
    assert "differs in its seed" in lab.refusal("run sim --seed 6 --out run")

    second = lab.start("run sim --speed 1500 --out run")
    lab.until_steps("run", lab.run("run").count() + 2)
    (nodes,) = psutil.Process(second.pid).children()
    second.send_signal(signal.SIGINT)
    assert "Traceback" not in second.communicate()[1]
    assert (second.returncode, nodes.is_running()) == (130, False)

    lab.do("run sim --out run")
    assert lab.run("run").steps_file.read_bytes() == lab.run("unbroken").steps_file.read_bytes()
    stamps = [step.stamp_ns for step in lab.steps("run")]
    assert stamps_by_topic(lab.run("run").bag)["/lights/command"] == stamps


def test_nodes_do_not_outlive_a_runner_that_is_killed(lab):
    runner = lab.start(f"{RUN} --speed 1 --out run")
    lab.until_steps("run", 1)
    (nodes,) = psutil.Process(runner.pid).children()
    runner.kill()
    runner.wait()
    lab.until(lambda: not nodes.is_running() or nodes.status() == psutil.STATUS_ZOMBIE)


def test_a_run_that_is_killed_and_started_again_at_once_has_one_writer(lab):
    (lab.path / "long.csv").write_text("x_cm,y_cm\n0,40\n")
    first = lab.start("run sim --targets long.csv --speed 12000 --out run")
    lab.until_steps("run", 5)
    (nodes,) = psutil.Process(first.pid).children()
    first.kill()
    first.wait()
    with suppress(psutil.NoSuchProcess):
        nodes.suspend()  # The moment for which they outlive their runner is drawn out.
    steps, second = lab.run("run").count(), lab.start("run sim --speed 12000 --out run")
    time.sleep(4)
    with suppress(psutil.NoSuchProcess):
        assert nodes.status() == psutil.STATUS_ZOMBIE or lab.run("run").count() <= steps + 1
        nodes.resume()
    lab.until_steps("run", steps + 10)
    frames = [step.seen.frame for step in lab.steps("run")]
    assert frames == list(range(len(frames))) and second.poll() is None


def test_two_runs_at_once_do_not_hear_each_other(lab, recorded):
    slow = lab.start(f"{RUN} --controller alternate --speed 1 --out slow")
    lab.until_steps("slow", 1)
    lab.do(f"{RUN} --render --seed 3 --out beside")
    assert lab.run("beside").steps_file.read_bytes() == recorded.steps_file.read_bytes()
    assert (slow.poll(), lab.run("slow").count()) == (None, 1)
    assert lab.run("slow").settings().task.targets == ()


def test_a_finished_run_is_left_alone(lab, recorded):
    before = {file: file.stat().st_mtime_ns for file in recorded.path.rglob("*")}
    assert "holds a finished run" in lab.refusal(f"run sim --out {recorded.path}")
    assert "holds a finished run" in lab.refusal(f"replay {recorded.bag} --out {recorded.path}")
    assert before == {file: file.stat().st_mtime_ns for file in recorded.path.rglob("*")}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--controller gone.json --out new", "gone.json does not exist"),
        ("--plant rig.yaml --out new", "rig.yaml"),
        ("--generate-targets --out new", "give --model"),
        ("--namespace 1st --out new", "no ROS namespace"),
        ("--out rig.yaml", "is a file"),
        ("--out .", "controller.json is in the way"),
    ],
)
def test_bad_input_is_one_line_and_nothing_is_written(lab, words, cause):
    (lab.path / "controller.json").write_text("mine")
    assert cause in lab.refusal(f"run sim {words}")
    assert sorted(file.name for file in lab.path.iterdir()) == ["controller.json", "rig.yaml"]


def test_a_node_that_cannot_start_says_why_and_leaves_the_folder_free(lab, recorded):
    (lab.path / "bad.yaml").write_text(
        (lab.path / "rig.yaml").read_text() + "detector: {backgrounds: nowhere}"
    )
    assert "nowhere is not a folder" in lab.refusal(
        f"replay {recorded.bag} --rig bad.yaml --out run"
    )
    assert not lab.run("run").settings_file.exists()


def test_without_ros_it_says_what_to_install(lab):
    (lab.path / "sitecustomize.py").write_text("import sys; sys.modules['rclpy'] = None")
    lab.env["PYTHONPATH"] = str(lab.path)
    assert "needs ROS 2" in lab.refusal("run sim --out run")


@pytest.mark.skipif("ros_wheels_bootstrapper" not in sys.modules, reason="ROS is not from PyPI")
def test_a_sourced_ros_install_does_not_mix_with_the_one_from_pypi(lab):
    other = lab.path / "jazzy"
    for place in ("share/rclpy", "lib/site-packages/rclpy"):
        (other / place).mkdir(parents=True)
    (other / "lib/site-packages/rclpy/__init__.py").write_text("raise ImportError('wrong Python')")
    (other / "lib/librcl.so").write_text("another build")
    lab.env |= {
        "AMENT_PREFIX_PATH": str(other),
        "PYTHONPATH": str(other / "lib/site-packages"),
        "LD_LIBRARY_PATH": f"{other}/lib:{lab.env['LD_LIBRARY_PATH']}",
        "RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp",
    }
    assert "73 steps" in lab.do(f"{RUN} --out run")
