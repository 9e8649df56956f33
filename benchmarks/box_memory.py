"""The memory of a real run's processes, with the virtual bean behind the tests' fake devices.

python benchmarks/box_memory.py full   72 hours at 2592x1944, recorded, with a NAS copy
python benchmarks/box_memory.py long   720 hours on a small camera, with a new bean every 72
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

from plant_sim.bean import Bean

MB = 2**20
BEAN_STEPS = 864
LIMIT_MB = 500
FLAT_MB = 10
FULL_CAMERA = {"width": 2592, "height": 1944, "anchor_px": [1296, 1300], "px_per_cm": 37.5}
COLUMNS = ("runner", *MODULES, "together", "at peak", "sum of RSS")


def measure(processes: list[psutil.Process]) -> dict[str, float]:
    """Return each process's own MB, and the totals.

    `together` counts a library that they share once, in full. `at peak` adds how far each
    process has ever been above its present size, as if all had peaked at the same moment.
    """
    sizes: dict[str, float] = defaultdict(float)
    libraries: dict[str, int] = defaultdict(int)
    for process in processes:
        name = next((n for n, module in MODULES.items() if module in process.cmdline()), "runner")
        for mapping in process.memory_maps():
            sizes[name] += mapping.anonymous
            libraries[mapping.path] = max(libraries[mapping.path], mapping.rss - mapping.anonymous)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak, now = (int(kb) * 1024 for kb in re.findall(r"Vm(?:HWM|RSS):\s+(\d+)", status))
        sizes["at peak"] += peak - now
        sizes["sum of RSS"] += now
    sizes["together"] = sum(sizes[name] for name in ("runner", *MODULES)) + sum(libraries.values())
    sizes["at peak"] += sizes["together"]
    return {name: size / MB for name, size in sizes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["full", "long"])
    is_full = parser.parse_args().case == "full"
    beans = 1 if is_full else 10
    samples = []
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
                samples.append(measure(run.processes()))
                cells = (f"{samples[-1][name]:11.1f}" for name in COLUMNS)
                print(f"{step / 12:5.0f}", *cells, flush=True)

        print(" hour", *(f"{name:>11}" for name in COLUMNS))
        try:
            sped_up_run(run, record=True, on_step=on_step)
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
