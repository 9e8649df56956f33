"""Fixtures for every package's tests."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A shell ignores Ctrl-C in its background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def footage():
    """The folder of real time-lapses, which their licences keep out of the project."""
    beside = Path(__file__).parent.parent / "shared" / "plants"
    folder = Path(os.environ.get("GROWBOX_FOOTAGE", beside))
    if not (folder / "cases.json").exists():
        pytest.skip("no real footage here; set GROWBOX_FOOTAGE to its folder")
    return folder


def pytest_addoption(parser):
    parser.addoption("--allowed-skips", type=Path, help="fail on a skip whose reason it lacks")


def pytest_sessionfinish(session):
    listing = session.config.getoption("--allowed-skips")
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if listing is None or hasattr(session.config, "workerinput"):
        return
    allowed = [line for line in listing.read_text().splitlines() if line and line[0] != "#"]
    for report in terminal.stats.get("skipped", []):
        if (reason := report.longrepr[2].removeprefix("Skipped: ")) not in allowed:
            terminal.write_line(f"\n{report.nodeid} may not be skipped: {reason}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
