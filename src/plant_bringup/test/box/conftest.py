import json
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))

from box_run import BoxRun
from fake_box import FakeBox
from stepped_run import SteppedRun


@pytest.fixture
def box():
    with closing(FakeBox()) as box:
        yield box
    assert all(len(light.lamps) <= 1 for light in box.history), "two strips were lit at once"


@pytest.fixture
def run(box, tmp_path):
    run = BoxRun(box, tmp_path)
    yield run
    run.cut_power()
    assert "Traceback" not in run.output


@pytest.fixture
def stepped(box, tmp_path, hook):
    run = SteppedRun(box, tmp_path, hook)
    run.write_rig()
    yield run
    run.cut_power()
    assert "Traceback" not in run.output


@pytest.fixture
def small_box_run(tmp_path):
    """A run on the box that the stored format-1 run was made on."""
    camera = {"width": 160, "height": 120, "anchor_px": [80, 105], "px_per_cm": 17}
    with closing(FakeBox(camera)) as box:
        run = BoxRun(box, tmp_path)
        yield run
        run.cut_power()


@pytest.fixture
def hook(tmp_path):
    """A webhook on this machine, and the file that holds its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            news = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.refusals.pop(0) if server.refusals else 204
            if status == 204:
                server.heard.append(news)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.refusals = [], []
        url = f"http://127.0.0.1:{server.server_port}/s3cret\r\n"
        server.file = tmp_path / "hook"
        server.file.write_text(url, encoding="utf-16")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
