"""Stems as rods: evenly spaced points from base to tip, each a complex x + iy in pixels.

Multiplying by a unit complex number turns a point, which keeps all of this short.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]

SEGMENTS = 24
ALONG = np.linspace(0, 1, SEGMENTS + 1)
MIDDLES = (ALONG[1:] + ALONG[:-1]) / 2
_BENDS = np.diff(np.eye(SEGMENTS + 1), 2, axis=0)
_KINKS = np.diff(np.eye(SEGMENTS + 1), 3, axis=0)
BENDING, KINKING = _BENDS.T @ _BENDS, _KINKS.T @ _KINKS


def length_of(rod: Points) -> float:
    return float(np.abs(rod[1:] - rod[:-1]).sum())


def headings(rod: Points) -> Points:
    """Return the unit direction at each point."""
    steps = np.concatenate([rod[1:2] - rod[:1], rod[2:] - rod[:-2], rod[-1:] - rod[-2:-1]])
    return np.asarray(steps / (np.abs(steps) + 1e-9))


def end_heading(rod: Points, segments: int = 5) -> complex:
    chord = complex(rod[-1] - rod[-1 - segments])
    return chord / (abs(chord) + 1e-9)


def points_at(line: Points, distances: Points) -> Points:
    """Return points at distances along a line, which goes straight on past its end."""
    reach = max(float(distances[-1]), 1.0)
    line = np.append(line, line[-1] + reach * end_heading(line, min(3, len(line) - 1)))
    along = np.concatenate([[0.0], np.abs(line[1:] - line[:-1]).cumsum()])
    return np.asarray(np.interp(distances, along, line))


def rod_along(line: Points, length: float | None = None) -> Points:
    return points_at(line, ALONG * (length_of(line) if length is None else length))


def bent(rod: Points, turns: Points) -> Points:
    """Return one rod for each row of `turns`, which are unit numbers that turn each segment."""
    steps = np.empty((len(turns), SEGMENTS + 1), np.complex64)
    steps[:, 0] = rod[0]
    steps[:, 1:] = turns * (rod[1:] - rod[:-1]).astype(np.complex64)
    return steps.cumsum(axis=1)


def ending_at(rod: Points, tip: complex) -> Points:
    """Lengthen or shorten a rod at its end, then bend it gently to reach `tip`."""
    length = length_of(rod)
    extra = ((tip - rod[-1]) / end_heading(rod)).real
    rod = rod_along(rod, max(length + extra, length / 2))
    return np.asarray(rod + (tip - rod[-1]) * ALONG**3)


def smooth_through(points: Points, weights: Points, stiffness: float) -> Points:
    """Return a curve through weighted points, with no wiggles under `stiffness` segments."""
    energy = np.diag(weights) + stiffness**6 * KINKING + 0.1 * stiffness**4 * BENDING
    return np.linalg.solve(energy, weights * points)
