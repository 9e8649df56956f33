"""Drawn time-lapses that are hard on purpose, with exact tips. Each seed is another scene.

Points are complex pixels, x + iy.
"""

from collections.abc import Iterator

import cv2
import numpy as np

SIZE, FRAMES = 400, 80
KINDS = ("bare", "cotyledons", "hook", "flowers", "curl", "twiner")
BACKDROPS = ("cloth", "pale", "backlit", "grid", "clutter")
ALONG = np.linspace(0, 1, 60)
OVAL = np.exp(2j * np.pi * np.linspace(0, 1, 20))


def fill(image, corners, colour):
    points = np.rint(np.column_stack([corners.real, corners.imag]) * 16).astype(np.int32)
    cv2.fillPoly(image, [points], tuple(map(float, colour)), cv2.LINE_AA, 4)


def ribbon(line, widths):
    aside = 0.5j * widths * np.exp(1j * np.angle(np.gradient(line)))
    return np.concatenate([line + aside, (line - aside)[::-1]])


def leaf(root, heading, length, breadth):
    along = np.linspace(0, 1, 14)
    blade = np.sin(np.pi * np.clip((along - 0.15) / 0.85, 0, 1) ** 0.9).clip(0) ** 0.7
    return ribbon(
        root + heading * length * along, breadth * np.maximum(blade, 0.25 * (along < 0.5))
    )


def mottle(rng, cells, size=SIZE):
    return cv2.resize(rng.normal(size=cells), (size, size), interpolation=cv2.INTER_CUBIC)[
        ..., None
    ]


class Seedling:
    def __init__(self, rng, kind, base):
        self.kind, self.base = kind, base
        self.length = rng.uniform(130, 230)
        self.growth = rng.uniform(1.1, 1.4 if kind == "curl" else 3)
        self.width = rng.uniform(2, 3.5) if kind in ("flowers", "twiner") else rng.uniform(3, 9)
        self.period, self.swing = rng.uniform(12, 50), rng.uniform(0.15, 0.7)
        self.side, self.lean = rng.choice((-1, 1)), rng.uniform(-1, 1)
        self.chance = rng.uniform(size=(8, 4))

    def draw(self, frame):
        """Return the tip, and polygons each with its shade."""
        age, phase = frame / FRAMES, 2 * np.pi * (frame / self.period + self.chance[0, 0])
        length = self.length * (1 + (self.growth - 1) * age) / self.growth
        angles = self.swing * np.sin(phase) * ALONG**1.3 + self.lean * age * ALONG
        if self.kind == "curl":
            curl = 2.6 * np.sin(min(1, 1.5 * age) * 2) * ALONG ** (2 - age)
            angles = self.side * (np.pi / 2 - curl) + 0.2 * angles
        if self.kind == "twiner":
            angles = angles + 2 * np.sin(phase / 2) * ALONG**5
        foreshortened = np.cos(0.8 * self.swing * np.cos(phase) * ALONG)
        steps = -1j * np.exp(1j * angles) * foreshortened * length / len(ALONG)
        line = self.base + steps.cumsum() - steps[0]
        tip, ahead, width = line[-1], steps[-1] / abs(steps[-1]), self.width
        parts = []
        if self.kind == "hook":
            turn = self.side * np.pi * np.clip(1.6 - 1.7 * age, 0.05, 1) * np.linspace(0, 1, 12)
            hook = tip + (ahead * np.exp(1j * turn) * 0.33 * width).cumsum()
            tip, line = hook[((hook - tip) / ahead).real.argmax()], np.append(line, hook)
            hanging = ahead * np.exp(1j * turn[-1])
            for side in (-1, 1):
                opened = np.exp(1j * side * (0.1 + 3 * max(0, age - 0.6)))
                parts.append((leaf(hook[-1], hanging * opened, 4.5 * width, 1.6 * width), 0.85))
        if self.kind == "cotyledons":
            for side, (a, b, c, d) in zip((-1, 1), self.chance[1:], strict=False):
                spread = 0.9 + 0.7 * a + 0.6 * np.sin(6 * age + 6 * b) + 0.2 * np.sin(phase + 6 * c)
                size = (
                    (0.2 + 0.2 * d) * (length + self.length) / 2 * (0.8 + 0.2 * np.cos(phase + b))
                )
                blade = leaf(tip, ahead * np.exp(1j * side * spread), size, (2 + c) * width)
                parts.append((blade, 0.75 + 0.3 * a))
        if self.kind == "flowers":
            for a, b, c, d in self.chance[1:5]:
                heading = ahead * np.exp(1.4j * np.sin(6 * a + 4 * age * b + 0.3 * np.sin(phase)))
                parts.append((leaf(line[-3], heading, 8 + 12 * c, 6), 0.7 + 0.5 * d))
            for a, b, c, d in self.chance:
                heading = np.exp(1j * (0.4 - 3.9 * a + 0.2 * np.sin(5 * age + 6 * b)))
                parts.append((leaf(self.base, heading, 30 + 30 * c, 18), 0.7 + 0.5 * d))
        if self.kind in ("flowers", "twiner", "curl"):
            for a, b, c, _ in self.chance[6:]:
                at = round((0.45 + 0.4 * a) * 59 * (1 - 0.25 * age))
                heading = np.exp(1j * (np.angle(steps[at]) + np.sign(b - 0.5) * (0.4 + c)))
                parts.append((leaf(line[at], heading, 15 + 20 * age, 8), 0.9))
        widths = width * np.linspace(
            1.1, 0.5 if self.kind in ("bare", "twiner") else 0.85, len(line)
        )
        glint = ribbon(line[:-5] + 0.2 * width, 0.2 * widths[:-5])
        return tip, [(ribbon(line, widths), 1.0), (glint, 1.15), *parts]


def backdrop(rng, kind):
    """Return the empty set, and a colour for its plants."""
    dark = kind in ("cloth", "clutter")
    level = rng.uniform(25, 75) if dark else rng.uniform(165, 220)
    image = level * rng.uniform(0.9, 1.1, 3) + 12 * mottle(rng, (3, 6)) + 2 * mottle(rng, (90, 90))
    image = np.clip(image + dark * 7 * mottle(rng, (5, 40)), 0, 255).astype(np.uint8)
    if kind == "grid":
        pitch = rng.integers(18, 45)
        image[::pitch] = image[:, ::pitch] = level * rng.uniform(0.45, 0.8)
    for _ in range(22 * (kind == "clutter")):
        start, heading = complex(*rng.uniform(0, SIZE, 2)), np.exp(7j * rng.uniform())
        wire = start + heading * rng.uniform(20, 200) * ALONG * np.exp(0.5j * rng.normal() * ALONG)
        fill(
            image, ribbon(wire, rng.uniform(1, 12)), rng.uniform(10, 150) * rng.uniform(0.8, 1.2, 3)
        )
    plant = (90, 195, 150) if dark else (75, 80, 80) if kind == "backlit" else (70, 160, 125)
    return image, np.array(plant) * rng.uniform(0.8, 1.15, 3)


def scene(seed: int) -> Iterator[tuple[np.ndarray, complex, complex | None]]:
    """Yield each frame with its stem base and its tip, which is None where no plant shows."""
    rng = np.random.default_rng([seed, 4])
    kind, setting = KINDS[seed % len(KINDS)], BACKDROPS[seed % len(BACKDROPS)]
    empty, colour = backdrop(rng, setting)
    plant = Seedling(rng, kind, SIZE * (0.5 + 0.82j))
    apart = 1j * rng.uniform(70, 100) if kind == "curl" else rng.uniform(45, 110)
    plant.base -= (kind == "curl") * (130 * plant.side + 60j)
    stake, shadow, night, tinted, bumped, removed, crowded = rng.uniform(size=7) < 0.35
    neighbours = [Seedling(rng, kind, plant.base + apart * side) for side in (-1, 1) if crowded]
    for neighbour in neighbours:
        neighbour.side, neighbour.lean = plant.side, plant.lean + 0.2 * rng.normal()
    fill(empty, plant.base + 22j + 38 * OVAL.real + 22j * OVAL.imag, rng.uniform(30, 200, 3))
    if stake:
        foot = plant.base + rng.choice((-1, 1)) * rng.uniform(12, 40)
        fill(
            empty, ribbon(foot - 1j * ALONG * rng.uniform(120, 300), 4), colour.mean() * np.ones(3)
        )
    tint = rng.permutation([1.1, 0.3, 0.8]) if tinted else np.ones(3)
    cast, blur = complex(*rng.uniform(-25, 25, 2)), rng.uniform(0.5, 1.3)
    dusk, bump_at, blackout = rng.integers(10, 55, 3)
    bump, noise = complex(*rng.uniform(-22, 22, 2)), rng.uniform(1, 5)
    for frame in range(FRAMES):
        tip, parts = plant.draw(frame)
        gone = removed and frame >= FRAMES - 6
        parts = [p for other in neighbours for p in other.draw(frame)[1]] + ([] if gone else parts)
        dark = night and dusk <= frame < dusk + 20
        image, shade = empty.copy(), np.zeros((SIZE, SIZE), np.uint8)
        for corners, _ in parts if shadow else ():
            fill(shade, corners + cast, [90])
        image = (image * (1 - cv2.GaussianBlur(shade, (0, 0), 2.5)[..., None] / 255)).astype("u1")
        image //= 3 if dark and setting != "backlit" else 1  # Leaves shine in infrared.
        for corners, tone in parts:
            lit = np.full(3, 170) if dark and setting != "backlit" else colour
            fill(image, corners, np.minimum(lit * tone, 255))
        image = image.astype(np.float32)
        image = image.mean(2, keepdims=True) * np.full(3, 0.6) if dark else image * tint
        shift = bump if bumped and frame >= bump_at else 0j
        move = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
        image = cv2.warpAffine(image, move, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        image = (
            cv2.GaussianBlur(image, (0, 0), blur) * rng.uniform(0.92, 1.08) * (frame != blackout)
        )
        image = np.clip(image + noise * rng.standard_normal(image.shape, "f4"), 0, 255).astype("u1")
        image = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
        yield image, plant.base + shift, None if gone or frame == blackout else tip + shift
