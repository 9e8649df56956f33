"""Labelled time-lapses for the detector's benchmark: real, disturbed, drawn and rendered."""

import csv
import json
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from detector_scenes import scene

from plant_camera.footage import open_footage
from plant_core.rig import Rig
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer


@dataclass(frozen=True)
class Case:
    frames: Callable[[], Iterator[np.ndarray]]
    anchor: np.ndarray
    tips: dict[int, np.ndarray]
    no_plant: set[int]

    def score(self, found: list) -> tuple[float, int]:
        """Return the share of tips within a tenth of the shoot's length, and those invented."""
        near = 0.1 * statistics.median(math.dist(tip, self.anchor) for tip in self.tips.values())
        later = [(found[frame], tip) for frame, tip in self.tips.items() if frame]
        right = [seen is not None and math.dist(seen, tip) <= near for seen, tip in later]
        return statistics.mean(right), sum(found[frame] is not None for frame in self.no_plant)


def real_cases(folder: Path) -> dict[str, Case]:
    def case(entry):
        with (folder / entry["labels"]).open() as file:
            rows = list(csv.DictReader(file))
        tips = {int(r["frame"]): np.array([r["x_px"], r["y_px"]], float) for r in rows}
        first, last = entry.get("no_plant", (0, -1))
        footage = open_footage(folder / entry["source"])
        return Case(
            lambda: (frame.picture.image() for frame in footage),
            np.array(entry["anchor"]),
            tips,
            set(range(first, last + 1)),
        )

    return {name: case(e) for name, e in json.loads((folder / "cases.json").read_text()).items()}


def altered(case, change, move=lambda point, frame: point):
    return replace(
        case,
        frames=lambda: (change(image, frame) for frame, image in enumerate(case.frames())),
        anchor=move(case.anchor, 0),
        tips={frame: move(tip, frame) for frame, tip in case.tips.items()},
    )


def cast(*gains):
    return lambda case: altered(case, lambda image, _: cv2.transform(image, np.diag(gains)))


def rotated(case, degrees):
    height, width = next(case.frames()).shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    size = np.abs(matrix[:, :2]) @ (width, height)
    matrix[:, 2] += (size - (width, height)) / 2
    return altered(
        case,
        lambda image, _: cv2.warpAffine(image, matrix, size.round().astype(int).tolist()),
        lambda point, _: matrix @ (*point, 1),
    )


def halved(case):
    def shrink(image, _):
        return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    return altered(case, shrink, lambda point, _: point / 2)


def blacked_out(case):
    dark = max(case.tips) // 3
    case = altered(case, lambda image, frame: image * (frame != dark))
    tips = {frame: tip for frame, tip in case.tips.items() if frame != dark}
    return replace(case, tips=tips, no_plant=case.no_plant | {dark})


def bumped(case):
    start = max(case.tips) // 3
    return altered(
        case,
        lambda image, frame: np.roll(image, (6, 8), (0, 1)) if frame >= start else image,
        lambda point, frame: point + np.array([8, 6]) * (frame >= start),
    )


def every_fourth(case):
    return Case(
        lambda: (image for frame, image in enumerate(case.frames()) if frame % 4 == 0),
        case.anchor,
        {frame // 4: tip for frame, tip in case.tips.items() if frame % 4 == 0},
        {frame // 4 for frame in case.no_plant if frame % 4 == 0},
    )


DISTURBANCES = {
    "magenta cast": cast(1.0, 0.35, 1.0),
    "amber cast": cast(0.4, 0.9, 1.2),
    "inverted": lambda case: altered(case, lambda image, _: 255 - image),
    "grey": lambda case: altered(case, lambda image, _: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
    "rotated 90°": lambda case: rotated(case, 90),
    "rotated 205°": lambda case: rotated(case, 205),
    "half size": halved,
    "a black frame": blacked_out,
    "10 px shift": bumped,
    "every fourth frame": every_fourth,
}


def drawn_case(seed: int) -> Case:
    """The anchor and the first tip are a pixel or two out, as a click is."""
    images, bases, tips = zip(*scene(seed), strict=True)
    slips = np.random.default_rng(seed).normal(size=(2, 2)) * [[1.2], [2.0]]
    labels = {i: np.array([tip.real, tip.imag]) for i, tip in enumerate(tips) if tip is not None}
    labels[0] += slips[0]
    anchor = slips[1] + (bases[0].real, bases[0].imag)
    return Case(lambda: iter(images), anchor, labels, set(range(len(tips))) - set(labels))


def rendered_bean(seed: int, rig: Rig, steps: range) -> Iterator[tuple[bytes, np.ndarray]]:
    """Yield photos of some steps under alternating lamps, each with the true stem in pixels."""
    bean, renderer = Bean(seed, rig), Renderer(rig, seed)
    for step in range(steps.stop):
        lit = {rig.lamp_names[step // 72 % 2]: 1.0}
        if step in steps:
            yield renderer.jpeg(bean, lit), rig.view.to_px(bean.outline_cm)
        bean.grow(lit, rig.step_min)
