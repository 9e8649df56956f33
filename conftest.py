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
