"""The reach rule and the scores.

They hold no branches, so the same lines serve a node's floats, arrays and compiled kernels.
"""

from plant_core.tasks import GIVE_UP_CM, REACH_CM
from plant_model.arithmetic import Number, least, most


def in_line(tip_x: Number, target_x: Number) -> Number:
    return abs(tip_x - target_x) <= REACH_CM


def reached(tip_x: Number, tip_y: Number, target_x: Number, target_y: Number) -> Number:
    return in_line(tip_x, target_x) & (abs(tip_y - target_y) <= REACH_CM)


def outgrown(tip_y: Number, target_y: Number) -> Number:
    return tip_y - target_y >= GIVE_UP_CM


def progress(target_x: Number, previous_x: Number, start_x: Number, end_x: Number) -> Number:
    """Return the net way made towards a target; missing the one before earns nothing extra."""
    return least(abs(target_x - start_x), abs(target_x - previous_x)) - abs(target_x - end_x)


def f1(progress_cm: Number, span_cm: Number) -> Number:
    """Return progress as a share of the sideways distance from target to target."""
    return progress_cm / most(span_cm, REACH_CM)
