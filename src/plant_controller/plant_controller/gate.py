"""The gate between the detector and all that steers or scores: which tips a run believes.

It needs no model, only that a shoot neither lengthens nor swings at any speed. A shoot's length
is taken as its tip's distance from the base, since not every detector gives a stem.
"""

import math
import statistics
from collections import deque
from dataclasses import dataclass

from plant_core.geometry import Point

NOISE_CM = 0.4
LENGTH_ERROR = 0.08
"""As a share of the length: a detector wavers about the apex by this much."""
PLACE_ERROR = 0.12
MOST_GROWTH_CM_H = 1.0
MOST_STRETCH_PER_H = 0.05
"""As a share of the length, for a shoot that straightens or turns into the camera's plane."""
MOST_SWING_PER_H = 1.2
"""In shoot lengths."""
USUAL_MOVES = 3.0
"""A noisy detector, or a shoot that circles fast, may move by this many of its median moves."""
RECENT_TIPS = 12
UNKNOWN_TIME_MIN = 360.0
"""The time allowed for a power cut of unknown length, and after a first tip that may be wrong."""
MOST_FALSE_TRACKS = 8
STILL_CM = 0.1
STILL_MIN, HELD_STILL_MIN = 240.0, 1200.0
"""A slow plant that is held under its target hardly moves, so that takes longer to be a fault."""
STILL_TIPS = 12
AVERAGED_TIPS = 6


@dataclass
class FalseTrack:
    """Where the detector went when it jumped, and how long the shoot had had to get there."""

    tip_cm: Point
    minutes: float


class Gate:
    """Call `admits` on each tip, and then `believe` or `refuse`. A resume makes only the latter."""

    def __init__(self, base_cm: Point) -> None:
        self._base_cm = base_cm
        self._recent: deque[Point] = deque(maxlen=RECENT_TIPS)
        self._moves_cm: deque[float] = deque(maxlen=RECENT_TIPS)
        self._longest_cm = 0.0
        self._could_be_cm: deque[float] = deque(maxlen=RECENT_TIPS)
        """A detector may take some photos to catch up with what grew while there were none."""
        self._believed_min = 0.0
        self._outage_min = 0.0
        self._false_tracks: deque[FalseTrack] = deque(maxlen=MOST_FALSE_TRACKS)
        self._stillness = Stillness()

    @property
    def refusing(self) -> bool:
        return bool(self._false_tracks)

    def admits(self, time_min: float, tip_cm: Point) -> bool:
        # Nearly every tip lies this close to the last, and needs no more thought.
        if not self._recent or math.dist(tip_cm, self._recent[-1]) <= NOISE_CM:
            return True
        hours = self._minutes_for(time_min, tip_cm) / 60
        length = self._longest_cm
        noise = max(NOISE_CM, USUAL_MOVES * statistics.median(self._moves_cm or [0.0]))
        longest = (
            max(self._could_grow_to(hours), max(self._could_be_cm)) + LENGTH_ERROR * length + noise
        )
        lengthening = max(0.0, math.dist(tip_cm, self._base_cm) - length)
        farthest = length * (PLACE_ERROR + MOST_SWING_PER_H * hours) + lengthening + noise
        # Any recent tip will do, so that one that was a little off does not shut out the rest.
        moved = min(math.dist(tip_cm, recent) for recent in self._recent)
        return math.dist(tip_cm, self._base_cm) <= longest and moved <= farthest

    def believe(self, time_min: float, tip_cm: Point) -> None:
        if self._recent:
            self._moves_cm.append(math.dist(tip_cm, self._recent[-1]))
        hours = max(time_min - self._believed_min, self._outage_min) / 60
        self._could_be_cm.append(self._could_grow_to(hours) if self._recent else 0.0)
        self._outage_min = 0.0
        self._recent.append(tip_cm)
        self._longest_cm = max(self._longest_cm, math.dist(tip_cm, self._base_cm))
        self._believed_min = time_min
        self._false_tracks.clear()
        self._stillness.observe(time_min, tip_cm)

    def refuse(self, time_min: float, tip_cm: Point) -> None:
        if track := self._false_track_at(tip_cm):
            track.tip_cm = tip_cm
        else:
            self._false_tracks.append(FalseTrack(tip_cm, self._minutes_for(time_min, tip_cm)))

    def allow_for_outage(self) -> None:
        """More time has passed than the clock shows."""
        self._outage_min = UNKNOWN_TIME_MIN

    def alerts(self, is_held: bool = False) -> list[str]:
        if self.refusing:
            return [
                "the tip jumped farther than a shoot can move, so it is not believed; "
                "look at the photo, and confirm the tip if it is right"
            ]
        if self._stillness.is_still(HELD_STILL_MIN if is_held else STILL_MIN):
            return [
                f"the tip has not moved for {self._stillness.minutes / 60:.0f} h; "
                "check that the plant is alive, and that the detector has it"
            ]
        return []

    def _could_grow_to(self, hours: float) -> float:
        return self._longest_cm * (1 + MOST_STRETCH_PER_H * hours) + MOST_GROWTH_CM_H * hours

    def _minutes_for(self, time_min: float, tip_cm: Point) -> float:
        """A jump stays a jump: waiting does not make the place that it led to believable."""
        if track := self._false_track_at(tip_cm):
            return track.minutes
        unknown_min = UNKNOWN_TIME_MIN if len(self._recent) == 1 else self._outage_min
        return max(time_min - self._believed_min, unknown_min)

    def _false_track_at(self, tip_cm: Point) -> FalseTrack | None:
        near_cm = NOISE_CM + PLACE_ERROR * math.dist(tip_cm, self._base_cm)
        near = (track for track in self._false_tracks if math.dist(track.tip_cm, tip_cm) <= near_cm)
        return next(near, None)


class Stillness:
    """How long the tip, averaged against the detector's noise, has stayed in one place."""

    def __init__(self) -> None:
        self._batch: list[Point] = []
        self._place_cm: Point | None = None
        self._since_min = self.minutes = 0.0
        self._tips = 0

    def is_still(self, least_min: float) -> bool:
        return self.minutes >= least_min and self._tips >= STILL_TIPS

    def observe(self, time_min: float, tip_cm: Point) -> None:
        self._batch.append(tip_cm)
        if len(self._batch) < AVERAGED_TIPS:
            return
        mean = tuple(sum(axis) / AVERAGED_TIPS for axis in zip(*self._batch, strict=True))
        self._batch.clear()
        if self._place_cm is None or math.dist(mean, self._place_cm) > STILL_CM:
            self._place_cm, self._since_min, self._tips = mean, time_min, 0
        self.minutes, self._tips = time_min - self._since_min, self._tips + AVERAGED_TIPS
