"""The memory of a real run's processes, with the virtual bean behind the tests' fake devices.

python benchmarks/box_memory.py full   72 hours at 2592x1944
python benchmarks/box_memory.py long   720 hours on a small camera, with a new bean every 72

Both copy to a NAS folder, and with --record also write a bag.
"""

import argparse
import re
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parent.parent / "src/plant_bringup/test/box"))

from box_run import MODULES, BoxRun, sped_up_run, write_rig
from fake_box import SMALL_CAMERA, FakeBox

from plant_sim.plants.bean import Bean

MB = 2**20
BEAN_STEPS = 864
LIMIT_MB = 500
FLAT_MB = 5
FULL_CAMERA = {"width": 2592, "height": 1944, "anchor_px": [1296, 1300], "px_per_cm": 37.5}
COLUMNS = ("runner", *MODULES, "together", "at peak", "sum of RSS")


class Meter:
    """`together` is each process's own memory, and each library once and in full.

    `at peak` takes every process's highest mark, as if all had peaked at the same moment.
    """

    def __init__(self) -> None:
        # The most that was ever loaded, since the kernel drops pages of files as it likes.
        self._libraries: dict[str, int] = defaultdict(int)
        self._mapped: dict[str, int] = defaultdict(int)

    def read(self, processes: list[psutil.Process]) -> dict[str, float]:
        sizes: dict[str, int] = defaultdict(int)
        for process in processes:
            name = next((n for n in MODULES if MODULES[n] in process.cmdline()), "runner")
            maps = process.memory_maps()
            for area in maps:
                loaded = area.rss - area.anonymous
                self._libraries[area.path] = max(self._libraries[area.path], loaded)
            sizes[name], resident = sum(m.anonymous for m in maps), sum(m.rss for m in maps)
            self._mapped[name] = max(self._mapped[name], resident - sizes[name])
            (peak_kb,) = re.findall(
                r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            )
            sizes["together"] += sizes[name]
            sizes["at peak"] += max(int(peak_kb) * 1024 - self._mapped[name], sizes[name])
            sizes["sum of RSS"] += resident
        for total in ("together", "at peak"):
            sizes[total] += sum(self._libraries.values())
        return {name: size / MB for name, size in sizes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["full", "long"])
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    is_full = options.case == "full"
    beans = 1 if is_full else 10
    meter, samples = Meter(), []
    with (
        closing(FakeBox(FULL_CAMERA if is_full else SMALL_CAMERA)) as box,
        tempfile.TemporaryDirectory() as folder,
    ):
        run = BoxRun(box, Path(folder))
        (run.home / "nas").mkdir()
        write_rig(run.home / "rig.yaml", box, duration_h=72 * beans, storage={"nas": "nas"})
        (run.home / "targets.csv").write_text("x_cm,y_cm\n3,6\n-5,9\n-1,13.5\n0,40\n")

        def on_step(step: int) -> None:
            if (step + 1) % BEAN_STEPS == 0:
                box.bean = Bean(step, box.truth)
            if (step + 2) % (BEAN_STEPS * beans // 10) == 0:
                samples.append(meter.read(run.processes()))
                cells = (f"{samples[-1][name]:11.1f}" for name in COLUMNS)
                print(f"{step / 12:5.0f}", *cells, flush=True)

        print(" hour", *(f"{name:>11}" for name in COLUMNS))
        try:
            sped_up_run(run, record=options.record, on_step=on_step)
        finally:
            run.cut_power()
        restarts = run.news("restart")
    peak = max(sample["at peak"] for sample in samples)
    growth = samples[-1]["together"] - samples[0]["together"]
    print(f"{len(run.rows)} steps, {len(restarts)} restarts")
    print(f"peak {peak:.0f} MB; {growth:+.1f} MB from the first tenth to the last")
    sys.exit(bool(restarts) or peak > LIMIT_MB or (not is_full and growth > FLAT_MB))


if __name__ == "__main__":
    main()
