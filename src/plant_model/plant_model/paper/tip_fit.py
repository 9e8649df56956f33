"""Fitting the paper's tip-motion model (its section 2.2.3) by binning and convolution."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from plant_core.errors import GrowboxError
from plant_core.geometry import PAPER_PX_PER_CM, Floats
from plant_core.rig import Rig
from plant_core.tracks import Track, check_scale
from plant_model.paper.tip_tables import CELL_CM, TipTables

WINDOW_CELLS = round(200 / PAPER_PX_PER_CM / CELL_CM)
NEAREST_CELLS = round(12 / PAPER_PX_PER_CM / CELL_CM)
FEWEST_MOVES = 30
WHOLE_SHARE = 0.9
STRAY_SHARE = 0.02
CEILING_SHARE = 0.95
MIRROR = np.array([-1, 1, -1, 1])


def fit_tip_model(tracks: Sequence[Track], rig: Rig, mirror: bool = True) -> TipTables:
    """Average the tips' moves round every cell, weighted by inverse squared distance."""
    seen = moves_by_lamp(tracks, rig)
    left, right = seen
    if mirror:
        left, right = np.vstack([left, right * MIRROR]), np.vstack([right, left * MIRROR])
    if min(len(left), len(right)) < FEWEST_MOVES:
        raise _too_little(tracks, rig, seen, mirror)
    moves = np.vstack([left, right])
    cells = np.rint(moves[:, :2] / CELL_CM).astype(int)
    first = cells.min(axis=0) - WINDOW_CELLS - 1
    columns, rows = cells.max(axis=0) + WINDOW_CELLS + 2 - first
    cells -= first
    bins = cells[:, 1] * columns + cells[:, 0]
    sums = [
        _binned(lamp_bins, lamp_moves[:, 2:], (rows, columns))
        for lamp_bins, lamp_moves in zip(np.split(bins, [len(left)]), (left, right), strict=True)
    ]
    rates, counts = map(np.array, zip(*map(_weighted, sums), strict=True))
    covered = counts > FEWEST_MOVES - 0.5
    if not covered.all(axis=0).any():
        raise _too_little(tracks, rig, seen, mirror)

    start_y, ceiling = np.quantile(moves[:, 1], [STRAY_SHARE, CEILING_SHARE]).tolist()
    growth = float(moves[:, 3].mean())
    # Where there is no data the lamps do nothing, and above it the plant stops growing.
    rates[~covered] = 0, growth, *moves[:, 2:].std(axis=0)
    rates[:, cells[:, 1].max() + 1 :, :, 1] *= covered[:, cells[:, 1].max() + 1 :]
    return TipTables(
        rates=rates.astype(np.float32),
        covered=covered,
        span_cm=(_span(sums[0][0] + sums[1][0]) + first[0]) * CELL_CM,
        corner_cm=(float(first[0] - 0.5) * CELL_CM, float(first[1] - 0.5) * CELL_CM),
        start_cm=(float(np.median(moves[moves[:, 1] <= start_y, 0])), start_y),
        ceiling_cm=ceiling,
        growth_cm_min=growth,
        step_min=rig.step_min,
        sides=rig.sides,
        tracks=len(tracks),
        moves=(len(seen[0]), len(seen[1])),
        mirrored=mirror,
    )


def moves_by_lamp(tracks: Sequence[Track], rig: Rig) -> tuple[Floats, Floats]:
    """Return rows of x, y, dx/min and dy/min, under the left lamp and under the right."""
    found: list[list[Floats]] = [[np.empty((0, 4))], [np.empty((0, 4))]]
    for track in tracks:
        check_scale(track)
        for side, lamp in enumerate(rig.sides):
            lit = track.lit[:, rig.lamp_names.index(lamp)] >= WHOLE_SHARE
            begin, end = np.array([*_frame_pairs(track, lit.tolist(), rig)], int).reshape(-1, 2).T
            minutes = (track.time_min[end] - track.time_min[begin])[:, None]
            tips = track.tip_cm
            found[side].append(np.hstack([tips[begin], (tips[end] - tips[begin]) / minutes]))
    return np.vstack(found[0]), np.vstack(found[1])


def coverage_text(tables: TipTables) -> str:
    """Say what the model rests on, where it holds, and what looks wrong with it."""
    (left, right), (left_moves, right_moves) = tables.sides, tables.moves
    low, high = tables.span_cm[-1]
    x, y = tables.start_cm[0], tables.start_cm[1] + tables.rise_cm / 2
    pull_mm_h = (tables.at(True, x, y)[0] - tables.at(False, x, y)[0]) / 2 * 600
    lines = [
        f"{tables.tracks} track{'s' * (tables.tracks != 1)}: {left_moves} moves under {left} and "
        f"{right_moves} under {right}{', mirrored about the stem base' * tables.mirrored}.",
        f"The data covers heights of {tables.start_cm[1]:.1f} to {tables.ceiling_cm:.1f} cm and "
        f"x from {low:.1f} to {high:.1f} cm. Generated targets go no higher or wider.",
        f"The tip rises {tables.growth_cm_min * 600:.1f} mm/h, and at half height it moves "
        f"{abs(pull_mm_h):.1f} mm/h {'towards' if pull_mm_h > 0 else 'away from'} the lit lamp.",
    ]
    if pull_mm_h <= 0:
        lines.append("Shoots bend towards light: check that the lamps' names are not swapped.")
    return "\n".join(lines)


def _frame_pairs(track: Track, lit: list[bool], rig: Rig) -> Iterator[tuple[int, int]]:
    """Yield the frames that begin and end each move made wholly under one lamp.

    A move lasts most of a step, or the detector's noise would swamp it. It may bridge a few
    frames without a tip, but no long gap.
    """
    if len(lit) < 2:
        return
    shortest = 0.75 * rig.step_min
    longest = 4 * max(float(np.median(np.diff(track.time_min))), rig.step_min)
    times, seen = track.time_min.tolist(), np.isfinite(track.tip_cm.sum(axis=1)).tolist()
    begin = None
    for frame, time in enumerate(times):
        if begin is not None and (not lit[frame] or time - times[begin] > longest):
            begin = None
        if seen[frame] and begin is None:
            begin = frame
        elif seen[frame] and begin is not None and time - times[begin] >= shortest:
            yield begin, frame
            begin = frame


def _binned(bins: Floats, rates: Floats, shape: tuple[int, int]) -> Floats:
    """Return five layers: each cell's count, and its sums of dx, dy and their squares."""
    layers = np.ones(len(bins)), *rates.T, *rates.T**2
    return np.array([np.bincount(bins, w, shape[0] * shape[1]).reshape(shape) for w in layers])


def _weighted(sums: Floats) -> tuple[Floats, Floats]:
    """Return each cell's means and deviations (eq. 9-13), and the moves in its window."""
    shape = sums.shape[1:]
    padded = [fft.next_fast_len(size, real=True) for size in shape]
    # The grid has a window's margin all round, so nothing wraps over its edges.
    down, across = (np.minimum(np.arange(size), np.arange(size, 0, -1)) for size in padded)
    squared = down[:, None] ** 2 + across**2
    window = (squared <= WINDOW_CELLS**2).astype(float)

    def convolved(layers: Floats, kernel: Floats) -> Floats:
        spread = fft.irfft2(fft.rfft2(layers, padded) * fft.rfft2(kernel), padded)
        return np.asarray(spread[..., : shape[0], : shape[1]])

    weight, *totals = convolved(sums, window / np.maximum(squared, NEAREST_CELLS**2))
    means, squares = np.split(totals / np.maximum(weight, 1e-9), 2)
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    return np.stack([*means, *deviations], axis=-1), convolved(sums[0], window)


def _span(counts: Floats) -> Floats:
    """Return the first and last column visited up to each row, leaving out a few strays."""
    below = counts.cumsum(axis=0)
    below[below.sum(axis=1) == 0] = below[below.any(axis=1).argmax()]
    strays = STRAY_SHARE * below.sum(axis=1, keepdims=True)
    first = (below.cumsum(axis=1) <= strays).sum(axis=1)
    last = counts.shape[1] - 1 - (below[:, ::-1].cumsum(axis=1) <= strays).sum(axis=1)
    return np.column_stack([first, last]).astype(float)


def _too_little(
    tracks: Sequence[Track], rig: Rig, seen: tuple[Floats, Floats], mirror: bool
) -> GrowboxError:
    names = ", ".join(track.name for track in tracks[:3]) + ", ..." * (len(tracks) > 3)
    if all(np.isnan(track.lit).all() for track in tracks):
        return GrowboxError(f"{names}: no frame names its lamp; track again with --lamps")
    counts = " and ".join(f"{len(m)} under {lamp}" for m, lamp in zip(seen, rig.sides, strict=True))
    return GrowboxError(
        f"{names}: too few moves of the tip ({counts}), as a model needs {FEWEST_MOVES} close "
        f"together{' under each lamp' * (not mirror)}; record a day or more with "
        "growbox run real --controller alternate"
    )
