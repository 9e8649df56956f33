import base64
import contextlib
import csv
import io
import math
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from plant_controller.run_log import LoggedLoop
from plant_core.observation import Sighting
from plant_core.runs import Event, RunFolder
from plant_core.tasks import Obstacle, Target, Task
from plant_report import write_report
from plant_report.run import Run

PATIENCE_S = 120
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>\"'"
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A tab in which no script may fail, and nothing may come from elsewhere."""
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_S * 1000)
    errors, addresses = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:|file:|data:", url) for url in addresses)


@contextlib.contextmanager
def simulation(out, *options):
    command = [sys.executable, "-m", "plant_bringup", "run", "sim", "--out", out, *options]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def click_at(page, x_cm, y_cm):
    """Click where the axes' own labels say that a point is."""
    across, down = page.evaluate(
        """() => ["[y='100%']", "[x='-6']"].map((axis, i) => {
            const at = (text) => {
                const tick = [...document.querySelectorAll(`#scene .tick${axis}`)]
                    .find((tick) => tick.textContent === text).getBoundingClientRect();
                return i ? tick.y + tick.height / 2 : tick.x + tick.width / 2;
            };
            return [at("0"), (at("5") - at("0")) / 5];
        })"""
    )
    page.mouse.click(across[0] + x_cm * across[1], down[0] + y_cm * down[1])


def test_a_clicked_target_survives_a_resume_and_the_tip_is_steered_to_it(
    page, serve, tmp_path, model_file
):
    pytest.importorskip("rclpy")
    folder = RunFolder(tmp_path / "run")
    (tmp_path / "targets.csv").write_text("x_cm,y_cm\n-3,6\n-4,9\n")
    with simulation(folder.path, "--targets", tmp_path / "targets.csv", "--speed", "200") as run:
        while not (folder.steps_file.exists() and folder.count()):
            assert run.poll() is None
            time.sleep(0.1)
        page.goto(serve(folder.path, model=model_file))
        expect(page.locator("#status")).to_contain_text("Running")
        click_at(page, 2, 7)
        expect(page.locator("#answer")).to_contain_text(re.compile(r"\d% chance, expected in"))
        assert "add_target" not in [event.kind for event in folder.pending() + folder.events()]
        page.get_by_label("Name").fill("clicked")
        page.get_by_role("button", name="Add target").click()
        expect(page.locator("#targets li", has_text="3 clicked")).to_contain_text("waiting")
        page.on("dialog", lambda dialog: dialog.accept())
        for number in (1, 2):
            page.get_by_label(f"Remove target {number}").click()
            expect(page.locator("#events")).to_contain_text(f"Target {number}")
        expect(page.locator("#decision")).to_contain_text("aiming at target 3")
        expect(page.locator("#scene .legend")).to_contain_text("forecast")
        expect(page.locator("#health")).to_contain_text("controller")
    with simulation(folder.path) as run:
        assert run.wait() == 0
    expect(page.locator("#status")).to_contain_text("Finished")
    expect(page.locator("#targets li")).to_have_text([re.compile("3 clicked.*✓ reached", re.S)])
    expect(page.locator("#aim")).to_be_hidden()
    finished = Run(folder.path)
    assert math.dist(finished.last_tip_cm, (2, 7)) < 0.6
    assert (finished.scores.f1, finished.scores.f2) == (folder.summary()["f1"], 1)


def test_the_slider_ties_each_decision_to_its_photo(page, serve, start_run):
    run = start_run(task=Task(), controller="alternate", photos=True).advance(80)
    Image.new("RGB", (640, 480), "red").save(run.folder.photo(71))
    page.goto(serve(run.path))
    expect(page.locator("#decision")).to_contain_text("Lamps now")

    def photo_is_red():
        jpeg = base64.b64decode(page.locator("#scene image").get_attribute("href").split(",")[1])
        return Image.open(io.BytesIO(jpeg)).getpixel((0, 0))[0] > 200

    page.get_by_role("slider").fill("71")
    expect(page.locator("#decision")).to_contain_text(re.compile(r"Frame 71.*left on", re.S))
    assert photo_is_red()
    run.advance(5)
    page.get_by_label("Later frame").click()
    expect(page.locator("#decision")).to_contain_text(re.compile(r"Frame 72.*right on", re.S))
    assert not photo_is_red()
    page.get_by_role("button", name="Latest").click()
    expect(page.locator("#decision")).to_contain_text("Frame 84")


def test_the_downloads_are_a_table_and_a_video_that_plays(page, serve, start_run, tmp_path):
    run = start_run(photos=True).advance(25)
    run.folder.photo(3).unlink()
    page.goto(serve(run.path, token="a-token-for-this-test"))
    assert "token" not in page.url
    for link in ("Steps as CSV", "Time-lapse"):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert len(list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))) == 25
    (tmp_path / "play.html").write_text("<video src=run.webm autoplay muted></video>")
    page.goto((tmp_path / "play.html").as_uri())
    page.wait_for_function("document.querySelector('video').ended")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(1, abs=0.05)


def test_names_show_as_text_and_pages_fit_a_phone(page, serve, start_run, tmp_path):
    task = Task(
        targets=(Target(point_cm=(3, 9), name=MARKUP),),
        obstacles=(Obstacle(centre_cm=(-3, 5), radius_cm=1, name=MARKUP),),
    )
    run = start_run("<script>", task=task, plant=MARKUP, photos=True).advance(10)
    run.folder.add_event(Event(kind=MARKUP, message=MARKUP))
    run.folder.request(Event(kind="add_target", point_cm=(1, 12), message=MARKUP))
    write_report([run.path], tmp_path / "one.html")
    write_report([run.path, start_run().advance(9).path], tmp_path / "two.html")
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog), dialog.dismiss()))
    page.set_viewport_size({"width": 360, "height": 740})
    reports = [(tmp_path / name).as_uri() for name in ("one.html", "two.html")]
    for url in (*reports, serve(run.path)):
        page.goto(url)
        expect(page.get_by_role("heading", name="<script>", exact=True)).to_be_visible()
        expect(page.locator("main")).to_contain_text(f"1 {MARKUP}")
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert dialogs == []


def test_another_page_can_neither_edit_nor_frame_it(page, serve, start_run, tmp_path):
    run = start_run().advance(3)
    url = serve(run.path)
    (tmp_path / "index.html").write_text(f"<iframe src='{url}'></iframe>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.evaluate(
            """(url) => Promise.allSettled([
                ...["no-cors", "cors"].map((mode) => fetch(url + "targets", {
                    method: "POST", mode, body: '{"x_cm": 1, "y_cm": 12}',
                    headers: {"Content-Type": "application/json"},
                })),
                fetch(url + "targets/0", {method: "DELETE"}),
            ])""",
            url,
        )
        assert page.frames[1].locator("#aim").count() == 0
        other.shutdown()
    assert run.folder.pending() == []


def test_the_page_says_when_it_is_out_of_date(page, serve, start_run):
    page.goto(serve(start_run().advance(3).path))
    expect(page.locator("#lost")).to_be_hidden()
    page.context.set_offline(True)
    expect(page.locator("#lost")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#lost")).to_be_hidden()


def test_a_tip_that_jumped_is_shown_and_can_be_confirmed(page, serve, start_run):
    run = start_run(photos=True).advance(200)
    loop = LoggedLoop.of(run.folder)
    loop.step(Sighting(loop.last.stamp_ns + 300 * 10**9, "ok", (2.0, 12.0)), None)
    shutil.copy(run.folder.photo(199), run.folder.photo(200))
    page.goto(serve(run.path))
    expect(page.locator("#scene .legend")).to_contain_text("tip that jumped")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="That is the tip").click()
    expect(page.locator("#answer")).to_contain_text("believes the next tip")
    loop.step(Sighting(loop.last.stamp_ns + 300 * 10**9, "ok", (2.0, 12.0)), None)
    expect(page.locator("#decision")).to_contain_text(re.compile(r"tip at .2\b"))
