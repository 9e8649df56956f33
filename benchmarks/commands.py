"""Every command's wall time and peak memory, at its usual size and at ten times that.

python benchmarks/commands.py [WORD...]      only the rows whose names hold one of the words
"""

import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from plant_core.rig import Rig
from plant_core.tracks import TrackRow, write_track
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track

FIRST_SEED = 5_000_000
PHOTOS = 865
SMALL_CAMERA = "camera: {width: 640, height: 480, anchor_px: [320, 430], px_per_cm: 17}\n"
DESK_RIG = """
strips: {driver: none}
flash: {driver: none, settle_s: 0}
camera: {source: footage, footage: photos1, anchor_px: [1296, 1300], px_per_cm: 37.5}
"""
# The row's name, its usual size, and its words, where {n} is the size and {k} is 1 or 10.
ROWS = [
    ("--help", None, "--help"),
    ("demo", None, "demo"),
    ("track (5-megapixel photos)", PHOTOS, "track photos{k} --anchor 1296,1300 --out seen{k}.csv"),
    ("fit (72-hour tracks with stems)", 6, "fit {tracks} --out model{k}.npz"),
    ("fit --method paper (tracks)", 6, "fit {tracks} --method paper --out paper{k}.npz"),
    ("evolve (generations)", 16, "evolve model.npz --generations {n} --out best{k}.json"),
    ("evolve --method paper (generations)", 500, "evolve paper.npz --generations {n} --out n.json"),
    ("evaluate (beans)", 100, "evaluate controller.json --episodes {n}"),
    ("plan (targets)", 3, "plan model.npz --controller controller.json --targets targets{k}.csv"),
    ("run sim (steps)", PHOTOS, "run sim --controller alternate --rig rig{k}.yaml --out tips{k}"),
    (
        "run sim --render --record (steps, 640×480)",
        PHOTOS,
        "run sim --controller alternate --rig rig{k}.yaml --render --record --out run{k}",
    ),
    ("replay (steps of that run)", PHOTOS, "replay run{k} --out again{k}"),
    ("report (steps of that run)", PHOTOS, "report run{k} --out report{k}.html"),
    ("watch, to the first page (steps of that run)", PHOTOS, "watch run{k} --port 0"),
    ("study (runs of each fitness)", 5, "study paper.npz --runs {n} --random {random} --out s{k}"),
    ("calibrate (a folder as the camera)", None, "calibrate --rig desk.yaml --anchor 1296,1300"),
    ("doctor (a folder as the camera)", None, "doctor --rig desk.yaml"),
]


def make_tracks(home: Path) -> None:
    rig = Rig()
    for number in range(60):
        track = alternating_track(Bean(FIRST_SEED + number), rig, number, with_stems=True)
        lamps = np.array(rig.lamp_names)[track.lit.argmax(axis=1)].tolist()
        rows = (
            TrackRow(i, 5.0 * i, lamps[i], tip_cm=tuple(track.tip_cm[i]), stem_cm=track.stem_cm[i])
            for i in np.flatnonzero(np.isfinite(track.tip_cm[:, 0])).tolist()
        )
        write_track(home / f"{number}.csv", rows)


def make_photos(home: Path) -> None:
    """The long folder plays the same photos forwards and backwards."""
    bean, camera = Bean(FIRST_SEED), Renderer(Rig(), FIRST_SEED)
    short, long = home / "photos1", home / "photos10"
    for folder in (short, long):
        folder.mkdir()
    for frame in range(PHOTOS):
        lit = {("left", "right")[frame // 72 % 2]: 1.0}
        (short / f"{frame}.jpg").write_bytes(camera.jpeg(bean, lit))
        bean.grow(lit, 5)
    for frame in range(10 * PHOTOS):
        sweep, place = divmod(frame, PHOTOS)
        shown = PHOTOS - 1 - place if sweep % 2 else place
        (long / f"{frame}.jpg").hardlink_to(short / f"{shown}.jpg")


def make_inputs(home: Path) -> None:
    make_tracks(home)
    make_photos(home)
    (home / "desk.yaml").write_text(DESK_RIG)
    for k in (1, 10):
        (home / f"rig{k}.yaml").write_text(f"{SMALL_CAMERA}duration_h: {72 * k}")
        points = [f"{3 * np.sin(y):.1f},{y:.1f}" for y in np.linspace(6, 14, 3 * k)]
        (home / f"targets{k}.csv").write_text("\n".join(["x_cm,y_cm", *points]))
    six = " ".join(f"{number}.csv" for number in range(6))
    measure(f"fit {six} --out model.npz", home)
    measure(f"fit {six} --method paper --out paper.npz", home)
    measure("evolve model.npz --out controller.json", home)
    measure("evolve paper.npz --generations 2 --out compiled.json", home)


def memory_mb(process: psutil.Process) -> float:
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total / 2**20


def measure(words: str, home: Path) -> str:
    began, peak = time.perf_counter(), 0.0
    command = [sys.executable, "-m", "plant_bringup", *words.split()]
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, cwd=home, stdout=subprocess.PIPE, stderr=log, text=True)
        if serving := words.startswith("watch"):
            urllib.request.urlopen(process.stdout.readline().strip()).read()
            peak = memory_mb(process)
            process.terminate()
        while process.poll() is None:
            peak = max(peak, memory_mb(process))
            time.sleep(min(0.2, 0.01 + (time.perf_counter() - began) / 50))
        if process.returncode and not serving:
            log.seek(0)
            sys.exit(f"growbox {words} failed: {process.stdout.read()}{log.read()}")
    return f"{time.perf_counter() - began:.2f} s | {peak:.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        make_inputs(home := Path(folder))
        print("| Command | Size | Time | Memory | ×10: time | ×10: memory |\n" + "|---" * 6 + "|")
        for name, size, words in ROWS:
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            cells = []
            for k in (1, 10) if size else (1,):
                tracks = " ".join(f"{number}.csv" for number in range(6 * k))
                sized = words.format(k=k, n=k * (size or 0), tracks=tracks, random=k * 125_000)
                cells.append(measure(sized, home))
            print(f"| {name} | {size or ''} | {' | '.join([*cells, ' | '][:2])} |", flush=True)


if __name__ == "__main__":
    main()
