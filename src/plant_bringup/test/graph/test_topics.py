"""The nodes as other ROS programs meet them."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped, PoseStamped
from hypothesis import given
from hypothesis import strategies as st
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

import plant_controller
from plant_bringup.run.isolation import CONFIG
from plant_core.observation import Sighting
from plant_core.rig import Rig
from plant_core.ros import messages, topics
from plant_core.runs import Event
from plant_sim.plants.bean import Bean
from plant_sim.simulation import alternating_track

CENTIMETRES = st.integers(-3_000_000, 3_000_000).map(lambda n: n / 10_000)


@given(st.integers(0, 2**31 * 10**9 - 1), st.tuples(CENTIMETRES, CENTIMETRES))
def test_a_tip_crosses_the_wire_unchanged(stamp_ns, tip):
    seen = Sighting(stamp_ns, "ok", tip)
    for message in (messages.stem_message(seen), messages.tip_message(stamp_ns, tip)):
        heard = deserialize_message(serialize_message(message), type(message))
        assert messages.sighting_of(heard) == seen


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from plant_model.fit.selection import fit_model
    from plant_model.model import save_model

    tracks = [alternating_track(Bean(seed), Rig(), seed) for seed in range(4)]
    path = tmp_path_factory.mktemp("model") / "model.npz"
    save_model(path, fit_model(tracks, Rig(), validates=False)[0])
    return path


def evolved(model, method, folder):
    from plant_evolve.evolution import Evolution

    Evolution(model, generations=3, method=method).run(folder / "evolved.json", lambda done: None)
    return str(folder / "evolved.json")


def tip_at(step, x_cm, y_cm):
    message = PoseStamped()
    message.header.stamp = Time(sec=300 * step, nanosec=7)
    message.pose.position = Point(y=-x_cm / 100, z=y_cm / 100)
    return message


def outside_loop(lab, script, parameters):
    """Start the controller alone, and return a function from a tip to its command."""
    lab.start(f"--ros-args {parameters}", module="plant_controller.node")
    commands = {}
    script.create_subscription(
        JointState, "lights/command", lambda m: commands.update({str(m.header.stamp): m}), 10
    )
    tips = script.create_publisher(PoseStamped, "plant/tip", 10)

    def answer(tip):
        tips.publish(tip)
        again = script.create_timer(0.3, lambda: tips.publish(tip))
        command = script.until(lambda: commands.get(str(tip.header.stamp)))
        script.destroy_timer(again)
        return {lamp: s for lamp, s in zip(command.name, command.effort, strict=True) if s}

    return answer


@pytest.mark.parametrize("kind", ["rule", "paper", "adaptive", "pid"])
def test_bare_tips_get_the_decisions_that_python_gets(lab, script, model, kind):
    name = evolved(model, kind, lab.path) if kind == "paper" else kind
    (lab.path / "targets.csv").write_text("x_cm,y_cm\n0.2,12\n")
    answer = outside_loop(lab, script, f"-p controller:={name} -p targets:=targets.csv")
    controller = plant_controller.load(name)
    controller.reset()
    for step in range(150):
        tip = round(3 * math.sin(step / 9), 9), round(2 + step / 30, 9)
        expected = {lamp: s for lamp, s in controller.decide(tip, (0.2, 12)).items() if s}
        assert answer(tip_at(step, *tip)) == expected


def test_tips_that_are_no_number_get_even_light_and_a_fault(lab, script):
    answer, faults = outside_loop(lab, script, ""), []

    def hear(message):
        faults.extend(s.message for s in message.status if s.level == DiagnosticStatus.ERROR)

    script.create_subscription(DiagnosticArray, "/diagnostics", hear, 10)
    assert answer(tip_at(0, 0.0, 2.0)) == {"right": 1.0}
    answers = [answer(tip_at(step, math.nan, math.nan)) for step in range(1, 6)]
    assert (answers[0], answers[-1]) == ({"right": 1.0}, {"left": 0.5, "right": 0.5})
    assert "no tip" in script.until(lambda: faults)[0]


def test_a_model_plant_gets_generated_targets_and_hopeless_ones_a_warning(lab, model):
    summary = json.loads(lab.do(f"run sim --plant {model} --out drawn --json"))
    assert 2 <= summary["targets"] <= 6
    assert summary["f2"] == summary["reached"] / summary["targets"] > 0
    assert lab.run("drawn").model_file.read_bytes() == model.read_bytes()
    (lab.path / "far.csv").write_text("x_cm,y_cm\n-25,3\n")
    far = lab.start(f"run sim --rig rig.yaml --model {model} --targets far.csv --out far")
    assert "Warning: target 1 (-25, 3)" in far.communicate()[1]


def test_rviz_layout_is_fed_and_its_click_adds_a_target_that_a_replay_keeps(lab, script):
    rows = "target,3,6,\nobstacle,5,9,1\npath,3,7,\npath,2,9,\n"
    (lab.path / "task.csv").write_text("kind,x_cm,y_cm,radius_cm\n" + rows)
    run = lab.start(
        "run sim --rig rig.yaml --targets task.csv --render --record --speed 300 "
        "--namespace box1 --out run"
    )
    layout = yaml.safe_load((CONFIG / "growbox.rviz").read_text())["Visualization Manager"]
    assert layout["Global Options"]["Fixed Frame"] == topics.FRAME
    known = {topic.name: topic for topic in vars(topics).values() if type(topic) is topics.Topic}
    shown = {}
    for display in layout["Displays"]:
        topic = known[display["Topic"]["Value"]]
        assert Path(display["Class"]).name == topic.type.__name__
        qos = topic.qos(latched=display["Topic"]["Durability Policy"] != "Volatile", depth=1)
        hear = lambda message, topic=topic: shown.update({topic: message})  # noqa: E731
        script.create_subscription(topic.type, f"/box1/{topic.name}", hear, qos)
    script.until(lambda: len(shown) == 4 and shown[topics.PATH].poses)
    groups = {marker.ns for marker in shown[topics.MARKERS].markers}
    assert groups >= {"plane", "targets", "drawn_path", "obstacles", "lamps"}
    assert np.std(shown[topics.OVERLAY].data) > 10

    describe = script.create_client(DescribeParameters, "/box1/sim/describe_parameters")
    script.until(describe.service_is_ready)
    asked = describe.call_async(DescribeParameters.Request(names=["speed"]))
    (speed,) = script.until(asked.result).descriptors
    assert speed.description and speed.floating_point_range

    clicks = script.create_publisher(PointStamped, f"/box1/{layout['Tools'][-1]['Topic']}", 5)
    script.until(clicks.get_subscription_count)
    clicks.publish(messages.point_message(0, (-2.0, 4.0)))
    script.until(lambda: lab.steps("run")[-1].target_cm == (-2, 4))
    lab.run("run").request(Event(kind="finish"))
    lab.finish(run)
    first, *_, last = lab.steps("run")
    assert (first.command, last.command) == ({"right": 1.0}, {"left": 1.0})
    lab.do("replay run --out again")
    assert lab.run("again").steps_file.read_bytes() == lab.run("run").steps_file.read_bytes()
