"""The reach rule and the scores.

They hold no branches, so the same lines serve a node's floats and the compiled kernel.
"""

from plant_core.geometry import PAPER_PX_PER_CM

REACH_CM = 12 / PAPER_PX_PER_CM
GIVE_UP_CM = 40 / PAPER_PX_PER_CM


def in_line(tip_x: float, target_x: float) -> bool:
    return abs(tip_x - target_x) <= REACH_CM


def reached(tip_x: float, tip_y: float, target_x: float, target_y: float) -> bool:
    return in_line(tip_x, target_x) & (abs(tip_y - target_y) <= REACH_CM)


def outgrown(tip_y: float, target_y: float) -> bool:
    return tip_y - target_y >= GIVE_UP_CM


def progress(target_x: float, previous_x: float, start_x: float, end_x: float) -> float:
    """Return the net way made towards a target; missing the one before earns nothing extra."""
    return min(abs(target_x - start_x), abs(target_x - previous_x)) - abs(target_x - end_x)


def f1(progress_cm: float, span_cm: float) -> float:
    """Return progress as a share of the sideways distance from target to target."""
    return progress_cm / max(span_cm, REACH_CM)
