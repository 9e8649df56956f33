"""Time the paper's whole study on two cores, then its evolution again on one.

python benchmarks/evolution_study.py NEW_FOLDER [OPTIONS OF growbox study]
"""

import subprocess
import sys
import time
from pathlib import Path

from evolution_model import GROWBOX, write_bean_model


def timed(model, out, *options):
    """Return the seconds until the last evolutionary run was saved, and until the end."""
    start = time.time()
    subprocess.run([*GROWBOX, "study", model, "--out", out, *options], check=True)
    evolved = max(run.stat().st_mtime for run in out.glob("runs/*/*.json"))
    return evolved - start, time.time() - start


def main(folder, *options):
    folder.mkdir(parents=True)
    model = write_bean_model(folder / "model.npz")
    two, whole = timed(model, folder / "two", *options, "--workers", "2")
    one, _ = timed(model, folder / "one", *options, "--workers", "1", "--random", "0")
    runs = [[f.read_bytes() for f in sorted(folder.glob(f"{n}/runs/*/*"))] for n in ("one", "two")]
    print(f"\nEvolution and baselines: {two:.0f} s on two cores, {one:.0f} s on one", end=" ")
    print(f"({one / two:.2f} times), with {'the same' if runs[0] == runs[1] else 'OTHER'} results.")
    print(f"Random networks and the report: {whole - two:.0f} s more on two cores.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
