import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def format1(tmp_path):
    """A folder of runs, models, controllers and rig files, as release 0.1.0 wrote them."""
    with tarfile.open(Path(__file__).parent / "released" / "format1.tar.xz") as archive:
        archive.extractall(tmp_path / "format1", filter="data")
    return tmp_path / "format1"
