"""Accidents that can befall a stepped run. Each returns words that the events must then have."""

import shutil

from stepped_run import STEP_MIN

NODES = ("camera", "detector", "controller", "lights", "recorder")
LONGEST_CUT_MIN = 360


def _restarted(run, node, mishap):
    restarts, victim = len(run.news("restart")), run.process(node)
    mishap(victim)
    run.until(lambda: len(run.news("restart")) > restarts)
    run.steps(1)


def killed_node(run, chance):
    _restarted(run, node := chance.choice(NODES), lambda victim: victim.kill())
    return [f"restart: the {node} node ended"]


def frozen_node(run, chance):
    _restarted(run, node := chance.choice(NODES), lambda victim: victim.suspend())
    return [f"restart: the {node} node hung"]


def killed_runner(run, chance):
    resumes, nodes = len(run.news("resume")), run.processes()[1:]
    run.runner.kill()
    run.runner.wait()
    run.start()
    run.until(lambda: len(run.news("resume")) > resumes)
    run.until(lambda: not any(map(_is_alive, nodes)) and run.box.lit)
    return ["resume", "the runner was killed"]


def _is_alive(process):
    return process.is_running() and process.status() != "zombie"


def _spoil_the_record(run, chance):
    folder, text = run.folder, run.folder.steps_file.read_bytes()
    match chance.choice(["nothing", "torn", "line ends", "last line end", "photo", "events"]):
        case "torn":
            folder.steps_file.write_bytes(text + text.splitlines()[-1][: chance.randrange(1, 40)])
            return ["torn row"]
        case "line ends":
            folder.steps_file.write_bytes(text.replace(b"\n", b"\r"))
            return ["other line ends"]
        case "last line end" if b"\r" not in text:
            folder.steps_file.write_bytes(text.rstrip())
            return ["its last line end"]
        case "photo":
            (photo := max(folder.photos.glob("0*.jpg"))).write_bytes(b"")
            return [f"{photo.name} is empty"]
        case "events":
            folder.events_file.unlink()
            return ["events.jsonl was missing"]
    return []


def power_cut(run, chance):
    run.cut_power()
    spoilt = _spoil_the_record(run, chance)
    run.reboot(chance.randrange(15, LONGEST_CUT_MIN, STEP_MIN), has_clock=True)
    run.resume()
    return ["resume", "gap: no step", *spoilt]


def power_cut_without_a_clock(run, chance):
    run.cut_power()
    spoilt = _spoil_the_record(run, chance)
    behind_s = run.reboot(chance.randrange(30, LONGEST_CUT_MIN, STEP_MIN), has_clock=False)
    run.resume()
    run.steps(chance.choice([0, 1]))
    jumps = len(run.news("clock"))
    run.box.move_wall_clock(behind_s)
    run.until(lambda: len(run.news("clock")) > jumps)
    return ["resume", "part of the power cut", "gap: no step", *spoilt]


def clock_jump(run, chance):
    run.box.move_wall_clock(chance.choice([-3600, 86400]))
    return ["the steps keep their pace"]


def stray_message(run, chance):
    run.stranger_publishes(chance.choice(["tip", "stem", "command", "state", "result"]))
    return ["not from this run"]


def played_bag(run, chance):
    run.stranger_publishes(run.home / "format1" / chance.choice(["finished", "unfinished"]) / "bag")
    return ["not from this run"]


def cane(run, chance):
    """The detector may take it for the shoot, or doubt the shoot, or see through it."""
    rows, run.box.has_cane = len(run.rows), True
    run.steps(chance.randrange(6, 11))
    run.box.has_cane = False
    run.steps(4)
    return ["the tip jumped"] * any(row["status"] == "jumped" for row in run.rows[rows:])


def frozen_camera(run, chance):
    run.box.is_frozen = True
    run.steps(chance.randrange(4, 8))
    run.box.is_frozen = False
    return ["identical"]


def dead_strips(run, chance):
    run.box.strips_work = False
    run.box.black_out()
    run.steps(5)
    run.box.strips_work = True
    return ["The strips took no data"]


def full_card(run, chance):
    is_restarted = chance.random() < 0.5
    if is_restarted:
        run.cut_power()
    run.fill_card()
    if is_restarted:
        run.resume()
    run.steps(chance.randrange(2, 5))
    run.until(lambda: run.alerts("steps cannot be logged"))
    run.fill_card(False)
    return ["steps cannot be logged", *["resume"] * is_restarted]


def nas_away(run, chance):
    shutil.move(run.home / "nas", run.home / "unmounted")
    run.steps(2)
    # The NAS is tried once a minute, and whenever the recorder starts.
    _restarted(run, "recorder", lambda victim: victim.kill())
    run.until(lambda: run.tells("wait for the NAS"))
    shutil.move(run.home / "unmounted", run.home / "nas")
    return ["wait for the NAS"]


ACCIDENTS = (
    *(killed_node, frozen_node, killed_runner, power_cut, power_cut_without_a_clock, clock_jump),
    *(stray_message, played_bag, cane, frozen_camera, dead_strips, full_card, nas_away),
)
