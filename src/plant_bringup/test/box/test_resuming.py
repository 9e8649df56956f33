"""A resume that finds its record re-saved, damaged or gone. Each begins from one stored run."""

import json
import shutil
import subprocess
import sys

import pytest

from plant_bringup.run.folders import prepared
from plant_bringup.run.request import Request, resolve
from plant_controller.run_log import LoggedLoop
from plant_core.errors import GrowboxError
from plant_core.observation import Sighting
from plant_core.rig import Rig
from plant_core.runs import EventQueue, RunFolder
from plant_model.importers.track_files import import_track


def resume(folder, **options):
    setup = resolve(Request("real", folder.path, **options))
    with prepared(folder.path, setup, EventQueue(folder)):
        return LoggedLoop.of(folder)


def contents(folder):
    return {file: file.read_bytes() for file in folder.path.rglob("*") if file.is_file()}


def news(folder):
    return " ".join(event.message for event in folder.events())


@pytest.fixture(params=["as released", "resumed once"])
def folder(request, format1):
    folder = RunFolder(format1 / "unfinished")
    if request.param == "resumed once":
        resume(folder)
    return folder


@pytest.mark.parametrize(
    ("resave", "cause"),
    [
        (lambda text: text.replace(b"\n", b"\r"), "other line ends"),
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), "other line ends"),
        (lambda text: text.rstrip(), "its last line end"),
    ],
)
def test_a_log_that_an_editor_saved_keeps_every_byte_and_row(folder, resave, cause):
    folder.steps_file.write_bytes(saved := resave(folder.steps_file.read_bytes()))
    loop = resume(folder)
    loop.step(Sighting(loop.last.stamp_ns + 300 * 10**9, "ok", (0.0, 2.1)), None)
    assert folder.steps_file.read_bytes().startswith(saved)
    assert [step.seen.frame for step in folder.steps(Rig())] == list(range(9))
    assert len(import_track(folder.path, Rig()).time_min) == 9
    assert cause in news(folder)


@pytest.mark.parametrize("lost_bytes", [4, 100, 300])
def test_a_torn_row_is_logged_and_its_photo_kept_and_fit_reads_the_rest(folder, lost_bytes):
    folder.steps_file.write_bytes(folder.steps_file.read_bytes()[:-lost_bytes])
    photo = folder.photo(7).read_bytes()
    assert len(import_track(folder.path, Rig()).time_min) == 7
    assert resume(folder).frame == 7
    assert "torn row" in news(folder)
    assert not folder.photo(7).exists() and photo in contents(folder).values()


def test_an_empty_photo_is_logged_once(folder):
    folder.photo(7).write_bytes(b"")
    for _ in range(2):
        resume(folder)
    assert news(folder).count("000007.jpg is empty") == 1


def without_lines(*numbers):
    return lambda text: b"".join(
        line for number, line in enumerate(text.splitlines(True)) if number not in numbers
    )


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("steps.csv", None, "steps.csv is missing"),
        ("steps.csv", lambda text: b"", "steps.csv is empty"),
        ("steps.csv", lambda text: text.replace(b",", b";"), "steps.csv, line 1"),
        ("steps.csv", lambda text: text.replace(b"000000000,", b"E+9,"), "steps.csv, line 2"),
        ("steps.csv", without_lines(0), "steps.csv, line 1"),
        ("steps.csv", without_lines(3), "moved or deleted"),
        ("steps.csv", without_lines(7, 8), "photos go on to frame 7"),
        ("events.jsonl", lambda text: b"{]\n" + text, "events.jsonl is damaged"),
        ("controller.json", None, "controller.json is missing"),
    ],
)
def test_a_damaged_record_is_named_and_left_as_it_is(folder, monkeypatch, name, damage, cause):
    monkeypatch.chdir(folder.path.parent)  # Which holds a network.json, as the run's settings do.
    file = folder.path / name
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    before = contents(folder)
    with pytest.raises(GrowboxError, match=cause):
        resume(folder)
    assert contents(folder) == before


def test_a_lost_controller_is_taken_again_only_if_it_is_the_same(format1):
    resume(folder := RunFolder(format1 / "unfinished"))
    shutil.copy(format1 / "predictive.json", folder.controller_file)
    with pytest.raises(GrowboxError, match="has been changed"):
        resume(folder)
    folder.controller_file.unlink()
    with pytest.raises(GrowboxError, match="is missing"):
        resume(folder, controller=str(format1 / "predictive.json"))
    resume(folder, controller=str(format1 / "network.json"))
    assert folder.controller_file.read_bytes() == (format1 / "network.json").read_bytes()


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_an_added_target_outlasts_the_events_or_the_resume_is_refused(folder, damage):
    has_second_copy = folder.edits_file.exists()
    damage(folder.events_file)
    if has_second_copy:
        assert resume(folder).steering.sequence.current.name == "added"
        assert "events.jsonl was missing or cut off" in news(folder)
        folder.edits_file.unlink()
        folder.events_file.unlink()
    with pytest.raises(GrowboxError, match=r"events\.jsonl is missing or cut off"):
        resume(folder)


def test_a_refused_resume_alerts_and_leaves_the_nas_alone(format1, box, hook):
    folder, nas = RunFolder(format1 / "unfinished"), format1 / "nas"
    shutil.copytree(folder.path, nas / "copy")
    (folder.path / "nas_folder.txt").write_text("copy")
    settings = json.loads(folder.settings_file.read_text())
    settings["rig"]["storage"]["nas"], settings["rig"]["alerts"] = (
        str(nas),
        {"webhook_file": str(hook.file)},
    )
    folder.settings_file.write_text(json.dumps(settings))
    folder.steps_file.unlink()
    before = contents(folder), contents(RunFolder(nas))
    command = [sys.executable, "-m", "plant_bringup", "run", "real", "--out", folder.path]
    done = subprocess.run(command, env=box.env, capture_output=True, text=True, timeout=20)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "steps.csv is missing" in hook.heard[0]["message"]
    assert (contents(folder), contents(RunFolder(nas))) == before
