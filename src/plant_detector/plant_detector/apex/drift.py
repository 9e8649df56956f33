"""Drift correction: small steps toward the place that the first tip had in the outline.

Matching the head is exact from frame to frame, but drifts. The outline misleads for a few
frames when a leaf swings by, but never drifts. Small steps keep the best of each.
"""

import numpy as np

from plant_detector.apex.centre_line import TIP_HEADING_SEGMENTS, Points, end_heading, turn_angles
from plant_detector.apex.ends import ShootEnd, cap_of, end_of, search_radius
from plant_detector.apex.patch import ACROSS
from plant_detector.apex.response_map import SHOOT_RESPONSE, ResponseMap

# Across the stem.
CAP_GAIN, TIP_CENTRE_GAIN, AXIS_GAIN = 0.3, 0.5, 0.12
CAP_RADIUS_WIDTHS = 3
AXIS_SKIPPED_TIP_SEGMENTS, AXIS_HEADING_SEGMENTS = 2, 4
TIP_SECTION_BEHIND_WIDTHS, TIP_SECTION_RADIUS_WIDTHS = 0.5, 1.3
STEM_EDGE_RATIO = 0.4
"""Of the cross-section's peak."""

# Along the stem.
KINK_GAIN, OVERSHOOT_GAIN, FORK_GAIN = 0.3, 0.5, 0.2
BARE_END_GAIN, LEAFY_END_GAIN = 0.2, 0.1
MAX_NODE_BEHIND_WIDTHS = 2.5
KINK_RAD = 0.6
KINK_SKIPPED_BASE_SEGMENTS = 14
KINK_BEFORE_SEGMENTS, KINK_AFTER_SEGMENTS = 3, 2
FORK_TOLERANCE_WIDTHS = 0.8
"""Drooping leaves put the fork a little too far in."""
OVERSHOOT_WIDTHS = 0.3


def drift_correction(response: ResponseMap, line: Points, first: ShootEnd) -> complex:
    """Return how far to move the tip in this frame."""
    heading = end_heading(line)
    if cap := cap_of(response, line, CAP_RADIUS_WIDTHS * response.width):
        aside = CAP_GAIN * (cap - line[-1])
    elif centre := _tip_centre(response, line):
        aside = TIP_CENTRE_GAIN * (centre - line[-1])
    else:
        stem = line[:-AXIS_SKIPPED_TIP_SEGMENTS]
        on_axis = stem[-1] + end_heading(stem, AXIS_HEADING_SEGMENTS) * abs(line[-1] - stem[-1])
        aside = AXIS_GAIN * (on_axis - line[-1])
    return complex(_step_ahead(response, line, first, bool(cap)), (aside / heading).imag) * heading


def _step_ahead(response: ResponseMap, line: Points, first: ShootEnd, has_cap: bool) -> float:
    """Return pixels to move along the stem: a share of the error, larger for surer signs."""
    end, width = end_of(response, line), response.width
    # Where the tip began between two leaves, as on a sunflower seedling, it must stay there.
    at_node = first.paired and not has_cap and (first.fork or 0) > -MAX_NODE_BEHIND_WIDTHS * width
    node = first.fork if at_node else None
    upper = line[KINK_SKIPPED_BASE_SEGMENTS - KINK_BEFORE_SEGMENTS :]
    turns = turn_angles(upper, KINK_BEFORE_SEGMENTS, KINK_AFTER_SEGMENTS)
    if node is not None and turns.max() > KINK_RAD:  # The line has turned into a leaf.
        return -KINK_GAIN * float(abs(line[-1] - line[KINK_SKIPPED_BASE_SEGMENTS + turns.argmax()]))
    to_fork = 0.0 if node is None or end.fork is None else end.fork - node
    if to_fork < 0:
        to_fork = min(to_fork + FORK_TOLERANCE_WIDTHS * width, 0)
    if end.beyond is None:
        grown_past = end.bare and (first.beyond is not None or not first.bare)
        return BARE_END_GAIN * search_radius(response, line) if grown_past else FORK_GAIN * to_fork
    to_end = end.beyond - (first.beyond or 0.0)
    if max(to_end, end.beyond) < -OVERSHOOT_WIDTHS * width:  # The tip is in thin air.
        return OVERSHOOT_GAIN * max(to_end, end.beyond)
    # A leaf can put the end much too far out, so only bare stem or a fork draws the tip out.
    return BARE_END_GAIN * to_end if end.bare else min(LEAFY_END_GAIN * to_end, FORK_GAIN * to_fork)


def _tip_centre(response: ResponseMap, line: Points) -> complex | None:
    """Return the stem's middle just behind the tip, if it stands clear of any leaf there."""
    steps = 1j * TIP_SECTION_RADIUS_WIDTHS * ACROSS - TIP_SECTION_BEHIND_WIDTHS
    across = line[-1] + response.width * end_heading(line, TIP_HEADING_SEGMENTS) * steps
    section = response.patch.read(response.shoot, across)
    peak = int(section.argmax())
    low = np.flatnonzero(section < STEM_EDGE_RATIO * section[peak])
    if section[peak] < SHOOT_RESPONSE or not (low < peak).any() or not (low > peak).any():
        return None
    run = np.s_[low[low < peak][-1] : low[low > peak][0] + 1]
    return complex(across[run] @ section[run] / section[run].sum())
