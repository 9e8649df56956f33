"""Switch the strips and the flash off, without ROS: `python3 -m plant_lights.blank RIG_OR_RUN`."""

import argparse
import sys
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.rig import load_planar_rig
from plant_core.runs import RunFolder
from plant_lights.hardware import open_hardware


def main() -> None:
    parser = argparse.ArgumentParser(description="Switch the strips and the flash off.")
    parser.add_argument("path", type=Path, help="a rig file, or a run folder")
    path = parser.parse_args().path
    try:
        with open_hardware(
            RunFolder(path).settings().rig if path.is_dir() else load_planar_rig(path)
        ):
            pass
    except GrowboxError as error:
        sys.exit(f"growbox: {error}")


if __name__ == "__main__":
    main()
