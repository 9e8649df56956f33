"""The reach rule, the order of targets and the scores.

They hold no branches, so the same lines serve a node's floats, arrays and compiled kernels.
`off_cm` is the tip's level distance from a target, and `rise_cm` its height above it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from plant_core.tasks import GIVE_UP_CM, REACH_CM
from plant_model.arithmetic import Number, maximum, where


def in_line(off_cm: Number) -> Number:
    return off_cm <= REACH_CM


def reached(off_cm: Number, rise_cm: Number) -> Number:
    return in_line(off_cm) & (abs(rise_cm) <= REACH_CM)


def outgrown(rise_cm: Number) -> Number:
    return rise_cm >= GIVE_UP_CM


def progress(start_off_cm: Number, span_cm: Number, end_off_cm: Number) -> Number:
    """Return the net way made towards a target; missing the one before earns nothing extra."""
    return np.minimum(start_off_cm, span_cm) - end_off_cm


def f1(progress_cm: Number, span_cm: Number) -> Number:
    """Return progress as a share of the level distance from target to target."""
    return progress_cm / np.maximum(span_cm, REACH_CM)


class TargetState(NamedTuple):
    """How one target has gone. Each flag is 0 or 1."""

    has_begun: Number = 0.0
    has_lined_up: Number = 0.0
    has_ended: Number = 0.0
    is_reached: Number = 0.0
    ended_at: Number = 0.0
    start_off_cm: Number = 0.0
    off_cm: Number = 0.0
    held_steps: Number = 0.0
    held_square_cm2: Number = 0.0


def advance(
    targets: Iterable[tuple[TargetState, Number, Number]], now: Number, is_seen: Number = 1.0
) -> Iterator[TargetState]:
    """Take in a tip, given each target's state, `off_cm` and `rise_cm`, and yield the new states.

    A target's turn comes when all before it have ended, even on this very tip.
    """
    is_its_turn = is_seen
    for state, off_cm, rise_cm in targets:
        is_active = is_its_turn * (1 - state.has_ended)
        has_lined_up = maximum(state.has_lined_up, is_active * in_line(off_cm))
        holds, reaches = is_active * has_lined_up, is_active * reached(off_cm, rise_cm)
        ends = reaches + is_active * outgrown(rise_cm)
        is_its_turn = is_its_turn * (state.has_ended + ends)
        yield TargetState(
            maximum(state.has_begun, is_active),
            has_lined_up,
            state.has_ended + ends,
            state.is_reached + reaches,
            where(ends, now, state.ended_at),
            where(state.has_begun, state.start_off_cm, off_cm),
            where(is_active, off_cm, state.off_cm),
            state.held_steps + holds,
            state.held_square_cm2 + holds * off_cm * off_cm,
        )


class Totals(NamedTuple):
    f1: Number
    f2: Number
    hold_error_cm: Number
    """Zero if the tip never lined up."""


def totals(states: Sequence[TargetState], spans_cm: Sequence[Number]) -> Totals:
    """Score a plant. Each span is the level distance to a target from the one before."""
    pairs = zip(states, spans_cm, strict=True)
    way = sum(s.has_begun * progress(s.start_off_cm, span, s.off_cm) for s, span in pairs)
    held_steps = np.maximum(sum(state.held_steps for state in states), 1)
    return Totals(
        f1(way, sum(spans_cm)),
        sum(state.is_reached for state in states) / len(states),
        np.sqrt(sum(state.held_square_cm2 for state in states) / held_steps),
    )
