import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from box_run import happens

from plant_bringup.record import housekeeping as keeping
from plant_bringup.record import nas as copying
from plant_bringup.record.alerts import Alerts
from plant_bringup.record.housekeeping import Housekeeping
from plant_bringup.record.nas import NasCopy
from plant_core.rig import Rig
from plant_core.runs import RunFolder


def until(condition):
    assert happens(condition, 60)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def add_photos(run, frames):
    for frame in frames:
        run.photo(frame).write_bytes(b"photo %d" % frame)


def make_run(path):
    run = RunFolder(path)
    run.photos.mkdir(parents=True)
    run.steps_file.write_text("frame\n")
    return run


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run")


@pytest.fixture
def nas():
    """On another file system than the run, as a share is."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as mount:
        (folder := Path(mount, "growbox")).mkdir()
        yield folder


def test_a_nas_that_vanishes_blocks_and_returns_gets_everything(run, nas, monkeypatch):
    monkeypatch.setattr(keeping, "COPY_EVERY_S", (0.05, 0.05))
    add_photos(run, range(2))
    housekeeping = Housekeeping(run, Rig.model_validate({"storage": {"nas": nas}}))
    until(lambda: len(list(nas.rglob("0*.jpg"))) == 2)
    away = nas.rename(nas.with_name("unmounted"))
    add_photos(run, range(2, 7))
    until(lambda: "5 photos wait for the NAS: No such file" in housekeeping.problems()["nas"])
    assert not nas.exists()

    answers, digest = threading.Event(), copying._stored_digest
    monkeypatch.setattr(copying, "_stored_digest", lambda path: answers.wait() and digest(path))
    away.rename(nas)
    add_photos(run, [7])
    run.steps_file.write_text("frame\n0\n")
    assert "6 photos wait" in housekeeping.problems()["nas"]
    answers.set()
    run.bag.mkdir()
    (run.bag / "bag_0.mcap").write_bytes(b"bag")
    run.summary_file.write_text("{}")
    assert housekeeping.finish() == ""
    assert contents(next(nas.iterdir())) == contents(run.path)
    assert not any(housekeeping.problems().values())


def test_the_end_does_not_wait_for_ever_for_a_nas(run, nas, monkeypatch):
    monkeypatch.setattr(keeping, "STALLED_S", 0.1)
    monkeypatch.setattr(NasCopy, "copy", lambda *_: threading.Event().wait())
    assert (
        "not complete" in Housekeeping(run, Rig.model_validate({"storage": {"nas": nas}})).finish()
    )


def test_a_copy_that_reads_back_wrongly_never_gets_its_name(run, nas, monkeypatch):
    def flip_a_byte(path, digest=copying._stored_digest):
        path.write_bytes(b"?" + path.read_bytes()[1:])
        return digest(path)

    monkeypatch.setattr(copying, "_stored_digest", flip_a_byte)
    with pytest.raises(OSError, match="read back wrongly"):
        NasCopy(run, nas).copy(lambda: None)
    assert contents(nas) == {}


def test_runs_of_the_same_name_keep_apart_and_a_resumed_one_keeps_its_folder(run, nas, tmp_path):
    other = make_run(tmp_path / "elsewhere" / "run")
    assert NasCopy(run, nas).destination == NasCopy(run, nas).destination
    assert NasCopy(run, nas).destination != NasCopy(other, nas).destination


def test_room_is_made_only_of_photos_that_another_disk_holds(run, nas, tmp_path):
    (tmp_path / "same_disk").mkdir()
    for place, left in ((tmp_path / "same_disk", [0, 1, 2, 3, 4, 5]), (nas, [1, 4, 5])):
        shutil.rmtree(run.photos)
        run.photos.mkdir()
        add_photos(run, range(4))
        copy = NasCopy(run, place)
        copy.copy(lambda: None)
        (copy.destination / "photos/000001.jpg").write_bytes(b"rotted")
        add_photos(run, [4, 5])
        copy.free_photos(until=lambda: False)
        assert sorted(int(photo.stem) for photo in run.photos.iterdir()) == left


@pytest.mark.parametrize(
    ("name", "later", "is_replaced"),
    [
        ("steps.csv", b"frame\r0\r1\r2\r", True),
        ("steps.csv", b"frame\n0\n", False),
        ("steps.csv", b"frame\n5\n6\n7\n8\n", False),
        ("events.jsonl", b"", False),
        ("photos/000000.jpg", b"", False),
        ("settings.json", b"", False),
        ("settings.json", b"{}", True),
    ],
)
def test_a_copy_is_never_replaced_by_one_that_holds_less(run, nas, name, later, is_replaced):
    (run.path / name).write_bytes(earlier := b"frame\n0\n1\n2,to")
    NasCopy(run, nas).copy(lambda: None)
    (run.path / name).write_bytes(later)
    (copy := NasCopy(run, nas)).copy(lambda: None)
    assert (copy.destination / name).read_bytes() == (later if is_replaced else earlier)
    assert not later or later in contents(nas).values()


def test_a_fault_and_its_end_reach_the_webhook_once_each_after_an_outage(run, hook):
    hook.refusals = [503]
    alerts = Alerts(run.path, Rig.model_validate({"alerts": {"webhook_file": hook.file}}))
    alerts.status("camera", "warn", "starting")
    for _ in range(2):
        for photos in range(4, 12):
            alerts.status("controller", "error", f"no tip in the last {photos} photos")
        alerts.status("controller", "ok", "ok")
    assert alerts.flush(60)
    assert [news["text"] for news in hook.heard] == [
        "growbox run: controller: no tip in the last 4 photos",
        "growbox run: controller: working again",
    ]


def test_a_refusing_webhook_is_shown_without_its_url(run, hook):
    hook.refusals = [404]
    alerts = Alerts(run.path, Rig.model_validate({"alerts": {"webhook_file": hook.file}}))
    alerts.send("run", "ok", "finished")
    alerts.flush(60)
    assert alerts.problem == "the webhook answered 404; check its URL"
