"""Several accidents to a run, drawn by seed. GROWBOX_ACCIDENT_SEEDS=100-299 tries 200 runs."""

import math
import os
import random
import signal

import pytest
from accidents import ACCIDENTS
from stepped_run import STEP_MIN

from plant_core.runs import Event
from plant_sim.plants.bean import Bean

FIRST, LAST = map(int, os.environ.get("GROWBOX_ACCIDENT_SEEDS", "0-2").split("-"))
DURATION_MIN = 36 * 60
TRUE_WITHIN_CM = 1.0


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_no_accident_ends_a_run_darkens_its_plant_or_spoils_its_record(box, stepped, format1, seed):
    run, chance = stepped, random.Random(seed)
    box.bean = Bean(seed, box.truth)
    box.grow(chance.uniform(300, 900))
    run.true_tips[0] = box.bean.tip_cm
    (nas := run.home / "nas").mkdir()
    run.write_rig(duration_h=DURATION_MIN / 60, storage={"nas": "nas"})
    # No bean gets this high in the time, so a target that ends has ended falsely.
    (run.home / "high.csv").write_text("x_cm,y_cm\n1,14\n")
    run.begin("--targets", "high.csv", *["--record"] * chance.randrange(2))
    run.folder.request(Event(kind="add_target", point_cm=(-1, 13), message="added"))
    run.until(lambda: run.tells("add_target"))

    for accident in chance.sample(ACCIDENTS, chance.randrange(3, 5)):
        print(accident.__name__, "at", run.minutes)
        earlier = run.folder.events()
        words = accident(run, chance)
        run.steps(2)
        assert not run.folder.finished and run.runner.poll() is None, run.output
        events = run.folder.events()
        new = events[len(earlier) :] if events[: len(earlier)] == earlier else events
        for word in words:
            assert any(word in f"{event.kind}: {event.message}" for event in new), (word, new)

    # The rest of the time passes as one gap, in which the bean rests.
    box.bean.grow = lambda lit, minutes: None
    run.pass_minutes(DURATION_MIN - 2 * STEP_MIN - run.minutes)
    run.until(lambda: float(run.rows[-1]["time_min"]) == run.minutes)
    run.steps(1)
    assert not run.folder.finished
    if is_cut_short := chance.random() < 0.3:
        run.runner.send_signal(signal.SIGSTOP)
    run.steps(1)
    run.until(lambda: run.folder.finished)
    if is_cut_short:
        run.cut_power()
        run.start()
    assert run.runner.wait(120) == 0, run.output

    # The rows were noted as they appeared, so any that was lost or changed would show.
    steps = run.folder.steps(run.folder.settings().rig)
    assert [step.stamp_ns for step in steps] == [int(row["stamp_ns"]) for row in run.rows]
    assert [step.seen.frame for step in steps] == list(range(len(steps)))
    assert steps[-1].seen.time_min == run.minutes == DURATION_MIN
    for seen in (step.seen for step in steps if step.seen.tip_cm):
        assert math.dist(seen.tip_cm, run.true_tips[seen.time_min]) < TRUE_WITHIN_CM, seen
    assert steps[-1].seen.status == "ok"
    attempts = run.folder.summary()["attempts"]
    assert [(a["name"], a["state"]) for a in attempts] == [("added", "active"), ("", "waiting")]
    assert run.longest_unannounced_dark <= 3
    end = run.hook.heard[-1]
    assert box.dark and end["level"] == "warn" and "the lamps are off" in end["message"], end
    (copy,) = nas.iterdir()
    assert (copy / "steps.csv").read_bytes() == run.folder.steps_file.read_bytes()
    assert (copy / "report.html").exists()
