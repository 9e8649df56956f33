"""Users' own controllers, plants and nodes in every command, and the examples that show them."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plant_report.live.watch import NewTarget, Watch

EXAMPLES = Path(__file__).parents[4] / "examples"
RUN = "run sim --rig rig.yaml"
EVEN = {"left": 0.5, "right": 0.5}
MINE = """
import ctypes, json, os, pathlib, signal
from plant_controller import Controller

pathlib.Path("loaded").touch()
print("noise that must not spoil --json")


class Telling(Controller):
    def step(self, observation, goal):
        lean = observation.stem_cm[5, 0] - (observation.lit or {}).get("right", 0) / 10
        right = min(max(0.5 + (goal.target_cm[0] - observation.tip_cm[0] - lean) / 9, 0), 1)
        with open(os.environ["TOLD"], "a") as told:
            print(json.dumps([observation.time_min, right, goal.targets_cm]), file=told)
        return {"left": 1 - right, "right": right}


class Faulty(Controller):
    def step(self, observation, goal):
        match observation.time_min:
            case 5: raise KeyError("oops")
            case 10: return {"left": float("nan")}
            case 15: return {"moon": 1}
            case 20: return [1, 0]
            case 25: raise SystemExit
            case 30 if os.environ.get("FATAL"): ctypes.string_at(0)
            case 35:
                if os.environ.get("FATAL"):
                    signal.signal(signal.SIGALRM, signal.SIG_IGN)
                while True: pass
        return {"right": 1}


class Wilted:
    def __init__(self, seed, rig):
        self.tip_cm = (0, float("nan"))
"""


@pytest.fixture
def lab(lab):
    shutil.copytree(EXAMPLES, lab.path, dirs_exist_ok=True)
    (lab.path / "mine.py").write_text(MINE)
    return lab


def evaluated(lab, words):
    scores = json.loads(lab.do(f"evaluate {words} --json"))["controllers"]
    return scores[words.split()[0]], scores["rule"]


def test_a_plug_in_decides_alike_under_evaluate_and_over_topics(lab):
    lab.env["TOLD"] = "evaluated"
    (row,) = evaluated(lab, "mine.py:Telling --rig rig.yaml --episodes 1")[0]["plants"]
    lab.env["TOLD"] = "ran"
    summary = json.loads(
        lab.do(f"{RUN} --controller mine.py:Telling --seed {row['seed']} --out run --json")
    )
    told = (lab.path / "ran").read_text()
    assert told == (lab.path / "evaluated").read_text() and len(set(told.split())) > 100
    assert (summary["f1"], summary["steps"]) == (row["f1"], 73)


def test_the_example_controller_steers_the_example_plant_and_beats_the_rule_on_beans(lab):
    ours, _ = evaluated(lab, "pd_controller.py:PD --plant hinged_plant.py:Hinged --episodes 5")
    assert ours["f2"]["mean"] > 0.9
    ours, rule = evaluated(lab, "pd_controller.py:PD --episodes 5")
    assert ours["hold_error_cm"]["mean"] < 0.75 * rule["hold_error_cm"]["mean"]


def test_the_learning_example_learns():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "learn_gains.py"], text=True)
    first, learned = (float(line.split()[-1]) for line in printed.splitlines())
    assert learned > first


def test_plan_takes_a_users_controller_and_plant(lab):
    (lab.path / "two.csv").write_text("x_cm,y_cm\n1,6\n9,7\n")
    (lab.path / "day.yaml").write_text("duration_h: 24\nstep_min: 10")
    words = "--plant hinged_plant.py:Hinged --controller pd_controller.py:PD --targets two.csv"
    near, far = json.loads(lab.do(f"plan {words} --rig day.yaml --json"))["targets"]
    assert (near["chance"], far["chance"]) == (1, 0)


@pytest.mark.parametrize("plant", ["vine", "reed --render", "hinged_plant.py:Hinged --render"])
def test_every_plant_grows_in_a_run(lab, plant):
    summary = json.loads(lab.do(f"{RUN} --plant {plant} --out run --json"))
    first, *_, last = lab.steps("run")
    assert summary["plant"] == plant.split()[0]
    assert math.hypot(*last.seen.tip_cm) > math.hypot(*first.seen.tip_cm) + 0.3


def test_an_entry_point_and_a_module_name_a_class_too(lab):
    (about := lab.path / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[growbox.controllers]\npd = pd_controller:PD\n"
        "[growbox.plants]\nhinged = hinged_plant:Hinged\n"
    )
    lab.env["PYTHONPATH"] = str(lab.path)
    by_entry, _ = evaluated(lab, "pd --plant hinged --episodes 2")
    assert (
        by_entry == evaluated(lab, "pd_controller:PD --plant hinged_plant:Hinged --episodes 2")[0]
    )


def test_one_that_raises_hangs_crashes_or_returns_nonsense_gets_even_light_and_a_fault(lab):
    evaluating = lab.start("evaluate mine.py:Faulty --rig rig.yaml --episodes 1 --json")
    lab.env["FATAL"] = "yes"
    lab.do(f"{RUN} --controller mine.py:Faulty --out run")
    commands = [step.command for step in lab.steps("run")]
    assert commands[:9] == [{"right": 1}, *[EVEN] * 7, {"right": 1}]
    faults = " ".join(event.message for event in lab.run("run").events())
    for cause in (
        "KeyError: 'oops' (mine.py, line",
        "nan",
        "moon",
        "a list",
        "crashed",
        "no answer",
    ):
        assert cause in faults
    output, errors = evaluating.communicate()
    assert json.loads(output)["controllers"]["mine.py:Faulty"]["plants"][0]["failed_steps"] == 6
    assert "failed in 6 steps" in errors


def test_code_runs_only_when_the_user_names_it(lab, format1):
    lab.env["TOLD"] = "told"
    lab.do(f"{RUN} --controller mine.py:Telling --record --out run")
    lab.do("replay run --controller mine.py:Telling --out again")
    assert lab.run("again").steps_file.read_bytes() == lab.run("run").steps_file.read_bytes()
    (lab.path / "loaded").unlink()
    lab.run("run").summary_file.unlink()
    assert "give --controller again" in lab.refusal("run sim --out run")
    assert "give --controller again" in lab.refusal("replay run --out third")
    lab.do(f"report run --model {format1}/memory.npz --out report.html")
    watch = Watch(lab.path / "run", format1 / "memory.npz")
    assert "Your own controller" in watch.state()["parts"]["targets"]
    assert "Your own controller" in watch.chance(NewTarget(x_cm=0, y_cm=9))
    settings = json.loads(lab.run("run").settings_file.read_text())
    for forged in (
        {"controller_source": "built_in"},
        {"controller_source": "file"},
        {"controller": "rule", "controller_source": "built_in", "plant": "mine.py:Wilted"},
    ):
        lab.run("run").settings_file.write_text(json.dumps(settings | forged))
        lab.refusal("run sim --out run")
    assert not (lab.path / "loaded").exists()


def test_the_example_node_steers_with_the_log_and_scores_intact(lab):
    lab.start("", module="external_node")
    (lab.path / "near.csv").write_text("x_cm,y_cm\n0.3,2.6\n")
    words = "--controller external --targets near.csv --seed 3 --record --out run --json"
    summary = json.loads(lab.do(f"{RUN} {words}"))
    steps = lab.steps("run")
    for step in steps[:-1]:
        right = min(max(0.5 + (0.3 - step.seen.tip_cm[0]) / 2, 0), 1)
        assert step.command.get("right", 0) == pytest.approx(right)
    assert [step.lit for step in steps[1:]] == [step.command for step in steps[:-1]]
    assert (summary["reached"], lab.run("run").events()) == (1, [])


def test_without_the_users_node_the_light_is_even_and_a_fault_says_why(lab):
    lab.start(f"{RUN} --controller external --out run")
    lab.until(lambda: lab.run("run").steps_file.exists() and lab.run("run").events())
    assert "no answer on lights/command" in lab.run("run").events()[0].message
    assert lab.steps("run")[0].command == EVEN


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"{RUN} --controller mine.py --out new", "give mine.py:ClassName"),
        (f"{RUN} --controller gone.py:Mine --out new", "gone.py does not exist"),
        ("evaluate pd_controller.py:PID", "has no class PID"),
        ("evaluate hinged_plant.py:Hinged", "no subclass"),
        ("evaluate no_such_module:Mine", "No module named"),
        ("evaluate external", "use it with growbox run"),
        ("evaluate rule --plant pd_controller.py:PD", "The plant"),
        ("plan", "either MODEL or --plant"),
    ],
)
def test_a_wrong_name_is_one_line(lab, words, cause):
    assert cause in lab.refusal(words)
    assert not (lab.path / "new").exists()
