import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

from plant_core.errors import GrowboxError
from plant_core.runs import Event
from plant_core.tasks import Task
from plant_model.model import Model, load_model, save_model
from plant_report.live.access import Access
from plant_report.live.server import WatchServer
from plant_report.live.watch import NewTarget, Watch

TOKEN = "a-token-for-this-test"
JSON = {"Content-Type": "application/json"}
POINT = json.dumps({"x_cm": 1, "y_cm": 12})


def ask(url, path, method="GET", body=None, headers=()):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    connection.request(method, path, body, dict(headers))
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_looking_changes_nothing_and_edits_are_only_requests(start_run, serve):
    run = start_run(photos=True).advance(5)
    before, url = files_of(run.path), serve(run.path)
    for path in ("/", "/state", "/state?frame=-9", "/chance?x_cm=1&y_cm=9", "/report.html"):
        assert ask(url, path).status == 200
    assert files_of(run.path) == before
    assert ask(url, "/targets", "POST", POINT, JSON).status == 202
    assert ask(url, "/targets/1", "DELETE").status == 202
    asked = [(event.kind, event.point_cm, event.target_id) for event in run.folder.pending()]
    assert asked == [("add_target", (1, 12), None), ("remove_target", None, 1)]
    assert {path.parent for path in files_of(run.path).keys() - before} == {run.folder.requests}
    targets = json.loads(ask(url, "/state").text)["parts"]["targets"]
    assert "being added" in targets
    assert "being removed" in targets


def test_senseless_edits_are_refused_with_a_reason(start_run, serve):
    run = start_run().advance(300)
    url = serve(run.path)
    for body, reason in [
        ('{"x_cm": NaN, "y_cm": 12}', "x_cm"),
        ('{"x_cm": 1, "y_cm": -2}', "y_cm"),
        ('{"x_cm": 1, "y_cm": 1}', "grown past"),
        ("[", "json"),
    ]:
        response = ask(url, "/targets", "POST", body, JSON)
        assert (response.status, reason in response.text) == (400, True)
    assert ask(url, "/targets", "POST", " " * 5000 + POINT, JSON).status == 413
    assert "has ended" in ask(url, "/targets/0", "DELETE").text
    run.advance()
    assert "has finished" in ask(url, "/targets", "POST", POINT, JSON).text
    assert run.folder.pending() == []


@pytest.mark.parametrize(
    "headers",
    [
        {**JSON, "Origin": "http://other.example"},
        {**JSON, "Origin": "http://127.0.0.1:1"},
        {**JSON, "Origin": "null"},
        {**JSON, "Sec-Fetch-Site": "same-site"},
        {**JSON, "Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Content-Type": "text/plain"},
    ],
)
def test_other_pages_cannot_add_targets(start_run, serve, headers):
    run = start_run().advance(2)
    assert ask(serve(run.path), "/targets", "POST", POINT, headers).status in (400, 403, 415)
    assert run.folder.pending() == []


def test_other_pages_can_link_to_it_but_not_read_it(start_run, serve):
    url = serve(start_run().advance(2).path)
    assert ask(url, "/", headers={"Sec-Fetch-Site": "cross-site"}).status == 200
    assert ask(url, "/steps.csv", headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert ask(url, "/steps.csv", headers={"Host": "rebound.example"}).status == 400


def test_a_token_guards_every_address(start_run, serve):
    run = start_run().advance(2)
    url = serve(run.path, TOKEN)
    for path in ("/", "/state", "/steps.csv", "/timelapse.webm", "/?token=wrong", "/?token=%C3%A9"):
        assert ask(url, path).status == 401
    assert ask(url, "/targets", "POST", POINT, JSON).status == 401
    assert ask(url, "/steps.csv", headers={"Authorization": f"Bearer {TOKEN}"}).status == 200
    assert run.folder.pending() == []


def test_the_network_always_takes_a_strong_token():
    assert Access.on("localhost").token is Access.on("::1").token is None
    tokens = {Access.on(host).token for host in ("0.0.0.0", "::", "192.0.2.7")}
    assert len(tokens) == 3
    assert all(len(token) >= 20 for token in tokens)
    for host, token in (("0.0.0.0", ""), ("0.0.0.0", "beans"), ("", None)):
        with pytest.raises(GrowboxError):
            Access.on(host, token)


def test_a_port_in_use_is_one_line(start_run, serve):
    run = start_run()
    with pytest.raises(GrowboxError, match="in use"):
        WatchServer(run.path, Access.on("127.0.0.1"), urlsplit(serve(run.path)).port)


def test_a_poll_sends_the_drawings_only_when_something_changed(start_run):
    run = start_run().advance(5)
    watch = Watch(run.path)
    settled(watch)
    version = watch.state()["version"]
    assert set(watch.state(have=version)["parts"]) == {"status", "health"}
    for change in (lambda: run.advance(1), lambda: run.folder.add_event(Event(kind="gap"))):
        change()
        state = watch.state(have=version)
        assert "scene" in state["parts"]
        version = state["version"]


def settled(watch):
    """Return the page's parts once the forecast for this step is on it."""
    while "Working out" in (parts := watch.state()["parts"])["targets"]:
        time.sleep(0.02)
    return parts


def test_chances_come_from_the_model_and_the_run_so_far(start_run, model_file):
    run = start_run().advance(300)
    watch = Watch(run.path, model_file)
    parts = settled(watch)
    assert "forecast" in parts["scene"]
    assert "forecast" not in watch.state(frame=100)["parts"]["scene"]
    assert int(re.search(r"(\d+)% chance", watch.chance(NewTarget(x_cm=0, y_cm=15)))[1]) > 70
    hopeless = watch.chance(NewTarget(x_cm=14, y_cm=8.5))
    assert hopeless.startswith("Under 1% chance. It lowers target 2")
    expected_h = [float(hours) for hours in re.findall(r"expected in ([\d.]+)", parts["targets"])]
    ends_h = [(a.ended_min - 299 * 5) / 60 for a in run.advance().steering.sequence.attempts[1:]]
    assert expected_h == pytest.approx(ends_h, abs=5)


def test_the_page_says_what_a_model_cannot_give(start_run, model_file, tmp_path):
    run = start_run(task=Task.through((1, 4))).advance(3)
    assert re.search("% chance.*shown so far", settled(Watch(run.path))["targets"], re.S)
    assert "% chance" in Watch(run.path).chance(NewTarget(x_cm=0, y_cm=9))
    save_model(run.folder.model_file, Model(load_model(model_file).tables))
    assert re.search("% chance.*rough", settled(Watch(run.path))["targets"], re.S)
    run.folder.model_file.write_text("PK")
    assert "damaged" in settled(Watch(run.path))["targets"]
    with pytest.raises(GrowboxError, match="does not exist"):
        Watch(run.path, tmp_path / "absent.npz")


def test_a_new_run_in_the_same_folder_replaces_the_old_one(start_run):
    run = start_run().advance(20)
    os.utime(run.folder.settings_file, (0, 0))
    watch = Watch(run.path)
    shutil.rmtree(run.path)
    start_run(seed=2).advance(4)
    assert watch.state()["last"] == 3


def test_a_stalled_run_and_a_silent_node_are_plain_to_see(start_run):
    run = start_run(mode="real", plant="").advance(5)
    watch, now = Watch(run.path), time.time()
    camera = {"level": "ok", "message": "", "heard_at": now - 600}
    run.folder.health_file.write_text(json.dumps({"camera": camera}))
    os.utime(run.folder.steps_file, (now, now - 240))
    parts = watch.state()["parts"]
    assert "Running" in parts["status"]
    assert "Look at: camera" in parts["status"]
    assert "silent for" in parts["health"]
    os.utime(run.folder.steps_file, (now, now - 7200))
    run.folder.health_file.write_text("")
    parts = watch.state()["parts"]
    assert "Stalled.</b> No frame has come for 2 h" in parts["status"]
    assert "Lamps now" not in parts["decision"]


def test_the_csv_never_ends_in_half_a_row(start_run, serve):
    run = start_run().advance(5)
    whole = run.folder.steps_file.read_text()
    run.folder.steps_file.write_text(whole + "5,25.0,ri")
    assert ask(serve(run.path), "/steps.csv").text == whole


def test_a_run_without_photos_has_no_time_lapse(start_run, serve):
    assert "no photos" in ask(serve(start_run().advance(2).path), "/timelapse.webm").text


def test_the_command_listens_on_loopback_and_stops_quietly(start_run):
    command = [sys.executable, "-m", "plant_bringup", "watch", start_run().path, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert urlsplit(url).hostname == "127.0.0.1"
            assert "The first frame has not come yet" in ask(url, "/").text
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
