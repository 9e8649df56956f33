"""A stem's centre line: evenly spaced points from base to tip, each a complex x + iy in pixels.

Multiplying by a unit complex number turns a point, which keeps all of this short.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]

SEGMENTS = 24
END_HEADING_SEGMENTS = 5
TIP_HEADING_SEGMENTS = 2
"""For the direction of the very tip, which may curl away from that of the end."""
EXTRAPOLATION_SEGMENTS = 3
MIN_SHORTENED_LENGTHS = 0.5
TIP_BLEND_EXPONENT = 3
"""The higher, the nearer the tip a line bends to reach a new one."""
BENDING_WEIGHT = 0.1
"""Of curvature in smoothing, beside a weight of 1 for change of curvature."""

ALONG = np.linspace(0, 1, SEGMENTS + 1)
MIDDLES = (ALONG[1:] + ALONG[:-1]) / 2
TIP_CURL = MIDDLES**4
"""A way to bend, as each segment's turn: hardly any but near the tip."""
_BENDS = np.diff(np.eye(SEGMENTS + 1), 2, axis=0)
_KINKS = np.diff(np.eye(SEGMENTS + 1), 3, axis=0)
BENDING, KINKING = _BENDS.T @ _BENDS, _KINKS.T @ _KINKS


def length_of(line: Points) -> float:
    return float(np.abs(line[1:] - line[:-1]).sum())


def headings(line: Points) -> Points:
    """Return the unit direction at each point."""
    steps = np.concatenate([line[1:2] - line[:1], line[2:] - line[:-2], line[-1:] - line[-2:-1]])
    return np.asarray(steps / (np.abs(steps) + 1e-9))


def end_heading(line: Points, segments: int = END_HEADING_SEGMENTS) -> complex:
    chord = complex(line[-1] - line[-1 - segments])
    return chord / (abs(chord) + 1e-9)


def turn_angles(line: Points, before: int, after: int) -> Points:
    """Return the radians between chords of so many segments, at each point that has both."""
    corners = line[before:-after]
    chords_in, chords_out = corners - line[: -before - after], line[before + after :] - corners
    return np.asarray(np.abs(np.angle(chords_out / chords_in)))


def points_at(path: Points, distances: Points) -> Points:
    """Return points at distances along a path, which goes straight on past its end."""
    reach = max(float(distances[-1]), 1.0)
    heading = end_heading(path, min(EXTRAPOLATION_SEGMENTS, len(path) - 1))
    path = np.append(path, path[-1] + reach * heading)
    along = np.concatenate([[0.0], np.abs(path[1:] - path[:-1]).cumsum()])
    return np.asarray(np.interp(distances, along, path))


def resampled(path: Points, length: float | None = None) -> Points:
    """Return the centre line along a path of any points."""
    return points_at(path, ALONG * (length_of(path) if length is None else length))


def bent(line: Points, turns: Points) -> Points:
    """Return one line for each row of `turns`, which are unit numbers that turn each segment."""
    steps = np.empty((len(turns), SEGMENTS + 1), np.complex64)
    steps[:, 0] = line[0]
    steps[:, 1:] = turns * (line[1:] - line[:-1]).astype(np.complex64)
    return steps.cumsum(axis=1)


def ending_at(line: Points, tip: complex) -> Points:
    """Lengthen or shorten a line at its end, then bend it gently to reach `tip`."""
    length = length_of(line)
    extra = ((tip - line[-1]) / end_heading(line)).real
    line = resampled(line, max(length + extra, MIN_SHORTENED_LENGTHS * length))
    return np.asarray(line + (tip - line[-1]) * ALONG**TIP_BLEND_EXPONENT)


def smooth_through(points: Points, weights: Points, stiffness: float) -> Points:
    """Return a curve through weighted points, with no wiggles under `stiffness` segments."""
    energy = np.diag(weights) + stiffness**6 * KINKING + BENDING_WEIGHT * stiffness**4 * BENDING
    return np.linalg.solve(energy, weights * points)
