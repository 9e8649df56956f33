"""The packages as colcon installs them, started one by one and by `ros2 launch`."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from box_run import happens, write_rig

from plant_bringup.graph import graph
from plant_bringup.run.folders import prepared
from plant_bringup.run.isolation import run_environment
from plant_bringup.run.request import Request, resolve
from plant_bringup.run.runner import run as run_together
from plant_core.rig import Rig
from plant_core.runs import Event, EventQueue

pytest.importorskip("rclpy")
pytest.importorskip("colcon_ros")

SOURCES = Path(__file__).parents[3]
NOT_SHIPPED = shutil.ignore_patterns("__pycache__", "test", ".*")
needs_launch = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros and ros2 come only with a ROS install",
)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Return a built workspace, and the environment that its setup script gives."""
    home = tmp_path_factory.mktemp("workspace")
    shutil.copytree(SOURCES, home / "src", ignore=NOT_SHIPPED)
    build = [sys.executable, "-m", "colcon", "build", "--merge-install"]
    built = subprocess.run(build, cwd=home, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stdout + built.stderr
    sourced = subprocess.check_output(
        ["sh", "-c", ". install/local_setup.sh && env -0"], cwd=home, text=True
    )
    return home, dict(entry.split("=", 1) for entry in sourced.split("\0") if entry)


def test_every_file_is_installed_and_every_ros_import_declared(workspace):
    home, _ = workspace
    (library,) = home.glob("install/lib/python*/site-packages")
    for package in (home / "src").iterdir():
        files = [file for file in (package / package.name).rglob("*") if file.is_file()]
        files = [file for file in files if "__pycache__" not in file.parts]
        assert [file for file in files if not (library / file.relative_to(package)).exists()] == []
        lines = (line.split() for file in files if file.suffix == ".py" for line in file.open())
        imported = {w[1].partition(".")[0] for w in lines if w[:1] in (["from"], ["import"])}
        ros = {name for name in imported if name.startswith(("plant_", "rcl", "launch"))}
        ros |= {name for name in imported if name.endswith(("_msgs", "_srvs"))}
        declared = {
            tag.text for tag in ElementTree.parse(package / "package.xml").iter("exec_depend")
        }
        assert ros - declared <= {package.name}, package.name
    assert len(list(home.glob("install/share/plant_bringup/launch/*.launch.py"))) == 3


def test_installed_nodes_in_separate_processes_give_the_same_run(workspace, box, tmp_path):
    home, sourced = workspace
    asked = {"rig": Rig(camera=box.truth.camera, duration_h=3), "render": True, "seed": 2}
    together = run_together(Request("sim", tmp_path / "together", **asked))
    setup = resolve(Request("sim", tmp_path / "apart", **asked))
    with (
        prepared(tmp_path / "apart", setup, EventQueue(None)) as folder,
        run_environment() as environment,
    ):
        nodes = []
        try:
            for spec in graph(folder):
                settings = [
                    word for k, v in spec.parameters.items() for word in ("-p", f"{k}:={v}")
                ]
                program = home / "install/lib" / spec.package / spec.name
                env = environment | {"PYTHONPATH": sourced["PYTHONPATH"]}
                nodes.append(subprocess.Popen([program, "--ros-args", *settings], env=env))
            assert happens(lambda: folder.finished, 120)
            assert nodes[0].wait(60) == 0
        finally:
            for node in nodes:
                node.terminate()
        assert [node.wait(60) for node in nodes] == [0] * 5
    assert folder.steps_file.read_bytes() == together.steps_file.read_bytes()


def launch(run, workspace, words, first="plant_bringup"):
    sourced = workspace[1]
    paths = os.pathsep.join([run.box.env["PYTHONPATH"], sourced["PYTHONPATH"]])
    env = {"AMENT_PREFIX_PATH": sourced["AMENT_PREFIX_PATH"], "PYTHONPATH": paths}
    run.start_command("ros2", "launch", first, *words.split(), **env)


@needs_launch
def test_sim_and_replay_launch_and_end_by_themselves(workspace, run, box, tmp_path):
    write_rig(tmp_path / "rig.yaml", box, duration_h=2)
    launch(run, workspace, "sim.launch.py rig:=rig.yaml render:=true record:=true output:=first")
    assert run.runner.wait(120) == 0, run.output
    launch(run, workspace, "replay.launch.py bag:=first/bag namespace:=box2 output:=run")
    assert run.runner.wait(120) == 0, run.output
    assert run.folder.steps_file.read_bytes() == (tmp_path / "first/steps.csv").read_bytes()
    assert run.folder.report_file.exists()


@needs_launch
def test_a_launch_takes_a_users_controller_and_plant(workspace, run, box, tmp_path):
    write_rig(tmp_path / "rig.yaml", box, duration_h=1)
    examples = SOURCES.parent / "examples"
    own = f"controller:={examples}/pd_controller.py:PD plant:={examples}/hinged_plant.py:Hinged"
    launch(run, workspace, f"sim.launch.py rig:=rig.yaml {own} output:=run")
    assert run.runner.wait(120) == 0, run.output
    assert (run.folder.summary()["controller"], len(run.rows)) == ("pd_controller.py:PD", 13)
    assert float(run.rows[0]["y_cm"]) == pytest.approx(2, abs=0.2) and not run.news("fault")


@needs_launch
def test_real_launch_restarts_a_node_stops_dark_and_resumes(workspace, run, box, tmp_path):
    write_rig(tmp_path / "rig.yaml", box, step_min=0.01, duration_h=1)
    launch(run, workspace, "real.launch.py rig:=rig.yaml output:=run")
    run.more_steps(2)
    next(p for p in run.processes() if p.name() == "controller").kill()
    run.more_steps(3)
    next(p for p in run.processes() if p.name() == "recorder").suspend()
    run.until(lambda: "the recorder node hung, and is restarted" in run.news("restart"))
    next(p for p in run.processes() if p.name() == "lights").suspend()
    run.runner.send_signal(signal.SIGINT)
    assert run.runner.wait(60) == 0
    assert box.dark and not run.folder.finished
    launch(run, workspace, "real.launch.py output:=run")
    run.more_steps(2)
    run.folder.request(Event(kind="finish"))
    assert run.runner.wait(60) == 0, run.output
    assert box.dark and run.folder.report_file.exists()
    assert [int(row["frame"]) for row in run.rows] == list(range(len(run.rows)))


@needs_launch
def test_a_launch_that_cannot_start_says_why_and_fails(workspace, run, box, tmp_path):
    write_rig(tmp_path / "rig.yaml", box)
    box.strips_start = False
    launch(run, workspace, "real.launch.py rig:=rig.yaml output:=run")
    assert run.runner.wait(120) == 1
    assert "growbox: " in run.output


@needs_launch
@pytest.mark.parametrize(("name", "advice"), [("controler", "controller?"), ("colour", "it takes")])
def test_an_unknown_argument_is_refused(workspace, run, name, advice):
    launch(run, workspace, f"sim.launch.py {name}:=alternate output:=run")
    assert run.runner.wait(120) == 1
    assert f"has no argument {name}" in run.output and advice in run.output
    assert not run.folder.path.exists()


@needs_launch
def test_a_launch_file_that_includes_ours_keeps_its_own_arguments(workspace, run, box, tmp_path):
    write_rig(tmp_path / "rig.yaml", box, duration_h=0.5)
    include = "$(find-pkg-share plant_bringup)/launch/sim.launch.py"
    (tmp_path / "mine.launch.xml").write_text(
        f'<launch><arg name="colour"/><include file="{include}"><arg name="output" value="run"/>'
        "</include></launch>"
    )
    launch(run, workspace, "colour:=red rig:=rig.yaml", first="mine.launch.xml")
    assert run.runner.wait(120) == 0, run.output
    assert run.folder.finished
