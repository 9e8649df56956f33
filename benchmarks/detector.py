"""The detector's accuracy, time and memory, beside other trackers. Prints Markdown tables.

    python benchmarks/detector.py real disturbed --footage DIR
    python benchmarks/detector.py drawn beans speed memory

CSRT and PlantCV need an environment with plantcv and opencv-contrib-python-headless.
`--only growbox paper Lucas–Kanade` does without them.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from detector_cases import DISTURBANCES, drawn_case, real_cases, rendered_bean
from detector_peers import TRACKERS

from plant_core.geometry import distance_to_line, resample_line
from plant_core.rig import Rig
from plant_detector import make_detector

UNSEEN = 1_000_000
"""Nothing was tuned on seeds from here up."""


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_scores(title, groups, trackers):
    print_header(f"{title}: tips right (invented)", *trackers)
    for name, cases in groups:
        scores = [
            [c.score(list(TRACKERS[t](c.frames(), c.anchor, c.tips[0]))) for t in trackers]
            for c in cases
        ]
        totals = zip(np.mean(scores, axis=0)[:, 0], np.sum(scores, axis=0)[:, 1], strict=True)
        print_row(name, *(f"{right:.0%} ({invented:.0f})" for right, invented in totals))


def real(options):
    cases = real_cases(options.footage)
    print_scores("Real", ((name, [case]) for name, case in cases.items()), options.only)


def disturbed(options):
    cases = real_cases(options.footage).values()
    groups = ((name, map(disturb, cases)) for name, disturb in DISTURBANCES.items())
    print_scores("Disturbed", groups, options.only)


def drawn(options):
    cases = map(drawn_case, range(UNSEEN, UNSEEN + 60))
    print_scores("Drawn", [("60 scenes", cases)], options.only)


def beans(options):
    """From the anchor alone. A stem's error is the mean of its ten points' errors."""
    rig, tips, stems, sideways = Rig(), [], [], []
    for seed in range(UNSEEN, UNSEEN + 6):
        detector = make_detector(rig.camera.anchor_px)
        for photo, outline in rendered_bean(seed, rig, range(0, 864, 4)):
            stem = detector.detect_jpeg(photo).stem_px
            stem = np.full((10, 2), 1e6) if stem is None else stem
            errors = np.hypot(*(stem - resample_line(outline)).T)
            tips.append(errors[-1])
            stems.append(errors.mean())
            sideways.append(distance_to_line(stem, outline).max())
    print_header(f"{len(tips)} photos of 6 rendered beans", "median, mm", "95th percentile, mm")
    for name, errors in (("tip", tips), ("stem", stems), ("furthest off the stem", sideways)):
        millimetres = np.percentile(errors, (50, 95)) * 10 / rig.camera.px_per_cm
        print_row(name, *millimetres.round(2))


def speed(options):
    """Photos 5 minutes apart, since CSRT loses faster plants and then skips most of its work."""
    rig = Rig()
    photos, outlines = zip(*rendered_bean(UNSEEN, rig, range(300, 450)), strict=True)
    print_header("2592×1944 JPEG", "CPU ms a photo, with decoding", "median tip error, mm")
    for name in options.only:
        first = np.array(rig.camera.anchor_px), outlines[0][-1]
        list(TRACKERS[name](photos[:2], *first))  # Imports are not timed.
        start = time.process_time()
        tips = list(TRACKERS[name](photos, *first))
        each_ms = (time.process_time() - start) / len(photos) * 1000
        pairs = zip(tips, outlines, strict=True)
        errors = [np.inf if tip is None else np.hypot(*(line[-1] - tip)) for tip, line in pairs]
        error_mm = statistics.median(errors) * 10 / rig.camera.px_per_cm
        print_row(name, f"{each_ms:.1f}", f"{error_mm:.1f}")


def memory(options):
    """The whole command with its overlay, on a bean that grows and shrinks again."""
    rig = Rig(camera={"width": 640, "height": 480, "anchor_px": (320, 430), "px_per_cm": 17})
    photos = [photo for photo, _ in rendered_bean(UNSEEN, rig, range(864))]
    print_header("`growbox track`, 640×480 photos", "CPU s", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for count in (1_000, 10_000):
            for index, photo in zip(range(count), itertools.cycle(photos + photos[::-1])):
                Path(folder, f"{index}.jpg").write_bytes(photo)
            command = [sys.executable, "-m", "plant_bringup", "track", folder, "--anchor=320,430"]
            command += ["--out", f"{folder}/out/track.csv"]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            peak_kb = 0
            # A child's own peak: getrusage would count the parent's memory at the fork.
            while not (done := os.wait4(child.pid, os.WNOHANG))[0]:
                status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2]
                peak_kb = int(status.split()[0]) if status else peak_kb
                time.sleep(0.1)
            assert done[1] == 0, "growbox track failed"
            print_row(count, f"{done[2].ru_utime + done[2].ru_stime:.1f}", peak_kb // 1024)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, disturbed, drawn, beans, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--footage", type=Path, default=os.environ.get("GROWBOX_FOOTAGE"))
    parser.add_argument("--only", nargs="+", choices=TRACKERS, default=list(TRACKERS))
    chosen = parser.parse_args()
    if {"real", "disturbed"} & set(chosen.parts) and not chosen.footage:
        parser.error("real footage is not part of the project; give its folder with --footage")
    cv2.setNumThreads(1)
    for part in chosen.parts:
        parts[part](chosen)
