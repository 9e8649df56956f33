"""What there is to play in a bag, and the settings to play it with."""

import logging
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from plant_bringup.bags.bag_reading import CutError, Recorded, read_bag, stamp_in
from plant_bringup.run.request import choose_controller, earlier_choice
from plant_bringup.run.setups import Setup
from plant_controller.registry import DEFAULT
from plant_core.errors import GrowboxError
from plant_core.geometry import from_ros
from plant_core.io.images import Picture, UnreadableError
from plant_core.rig import Rig, load_planar_rig
from plant_core.runs import FORMAT, Event, RunSettings
from plant_core.tasks import PAPER_TASK, Task, read_task

log = logging.getLogger("growbox")

COMPRESSED, RAW = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image"
STEM, TIP = "visualization_msgs/msg/Marker", "geometry_msgs/msg/PoseStamped"
SOURCES = (
    ("camera/image_raw/compressed", COMPRESSED),
    ("", COMPRESSED),
    ("", RAW),
    ("plant/stem", STEM),
    ("plant/tip", TIP),
)
"""What a replay can begin its steps with, best first: the topic's ending, and its type."""
KEPT_WHOLE = ("lights/command", "lights/state", "plant/target", "run/setup", "run/edits")


def step_stamp(message: Recorded) -> int:
    """Some camera drivers leave their stamps at zero."""
    is_photo = message.type in (COMPRESSED, RAW)
    return stamp_in(message.data) or (message.time_ns if is_photo else 0)


@dataclass
class Playlist:
    """A bag's table of contents, from one pass that keeps no photo but the first."""

    bag: Path
    topic: str = ""
    cuts: list[CutError] = field(default_factory=list)
    first: dict[str, Recorded] = field(default_factory=dict)
    stamps: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    kept: dict[str, list[Recorded]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, bag: Path, topic: str = "") -> "Playlist":
        playlist = cls(bag)
        for message in read_bag(bag, playlist.cuts.append):
            if message.topic.endswith(KEPT_WHOLE):
                playlist.kept[message.topic].append(message)
            elif message.type in (COMPRESSED, RAW, STEM, TIP) and len(message.data) >= 12:
                playlist.first.setdefault(message.topic, message)
                playlist.stamps[message.topic].add(step_stamp(message))
        playlist.topic = playlist._choose(topic)
        return playlist

    @property
    def has_photos(self) -> bool:
        return self.first[self.topic].type in (COMPRESSED, RAW)

    def beside(self, name: str) -> str:
        """Return the topic of this name that belongs to the same box as the one that is played."""
        box = next(
            (self.topic.removesuffix(e) for e, _ in SOURCES if e and self.topic.endswith(e)), "/"
        )
        return box + name

    def messages(self, name: str) -> list[Recorded]:
        return self.kept[self.beside(name)]

    def steps(self) -> list[int]:
        """Return the stamps to play. Where the bag shows which were answered, only those."""
        answered = {stamp_in(command.data) for command in self.messages("lights/command")}
        if answered.isdisjoint(self.stamps[self.topic]):
            return sorted(self.stamps[self.topic])
        return sorted(answered & (self.stamps[self.topic] | self.stamps[self.beside("plant/stem")]))

    def play(self) -> Iterator[Recorded]:
        """Yield the message that begins each step; without a photo, that is its stem message."""
        left, stem = set(self.steps()), self.beside("plant/stem")
        for message in read_bag(self.bag):
            if message.topic not in (self.topic, stem):
                continue
            stamp_ns = step_stamp(message)
            begins = message.topic == self.topic or stamp_ns not in self.stamps[self.topic]
            if begins and stamp_ns in left:
                left.remove(stamp_ns)
                yield message

    def _choose(self, asked: str) -> str:
        playable = [topic for topic in self.first if not topic.endswith("detector/overlay")]
        for ending, kind in SOURCES:
            found = [t for t in playable if t.endswith(ending) and self.first[t].type == kind]
            found = [t for t in found if not asked or t.endswith("/" + asked.lstrip("/"))]
            found = [asked] if asked in found else found
            if len(found) > 1:
                raise GrowboxError(f"{self.bag} has {' and '.join(found)}; pick one with --topic")
            if found:
                return found[0]
        if self.cuts and not playable:
            raise GrowboxError(f"{self.cuts[0]} before its first photo or tip; copy it again")
        if asked and playable:
            raise GrowboxError(f"{self.bag} has no {asked}; give --topic {' or '.join(playable)}")
        raise GrowboxError(
            f"{self.bag} has no photos or tips; record camera/image_raw/compressed or plant/tip"
        )


@dataclass(frozen=True)
class Replay:
    """A replay as asked for. What is None is as it was in the recorded run."""

    bag: Path
    topic: str = ""
    rig: Path | None = None
    controller: str | None = None
    targets: Path | None = None
    speed: float | None = None
    record: bool = False


def resolve_replay(asked: Replay) -> tuple[Setup, int]:
    """Return a replay's setup, and its number of steps."""
    playlist = Playlist.of(asked.bag, asked.topic)
    for cut in playlist.cuts:
        log.warning("%s; only the part before that is played", cut)
    try:
        then = _recorded_setup(playlist)
        rig = then.settings.rig if asked.rig is None else load_planar_rig(asked.rig)
        _check_photos(playlist, rig)
    except (SerdeError, ValidationError, struct.error) as error:
        raise GrowboxError(f"{asked.bag} holds a damaged message; copy it again") from error
    if asked.controller is not None:
        controller = choose_controller(asked.controller, rig)
    elif then.settings.is_steered_from_outside:
        raise GrowboxError(f"{asked.bag} was steered by your own node; give --controller")
    else:
        stored = then.settings.controller, then.settings.controller_source, then.controller
        controller = earlier_choice("--controller", *stored)
    task, generate, edits = then.settings.task, then.settings.generate_targets, then.edits
    if asked.targets is not None:
        task, generate, edits = read_task(asked.targets), False, ()
    elif task == Task() and not (generate or edits or controller.name == "alternate"):
        task = PAPER_TASK
    settings = RunSettings(
        mode="replay",
        rig=rig,
        task=task,
        controller=controller.name,
        controller_source=controller.source,
        plant=then.settings.plant,
        plant_source=then.settings.plant_source,
        seed=then.settings.seed,
        generate_targets=generate,
        speed=asked.speed,
        photos=playlist.has_photos,
        record=asked.record,
        bag=asked.bag.resolve(),
        topic=playlist.topic,
    )
    setup = Setup(
        settings=settings,
        controller=controller.content,
        model=then.model,
        edits=edits,
        controller_plug_in=controller.plug_in,
    )
    return setup, len(playlist.steps())


def _recorded_setup(playlist: Playlist) -> Setup:
    setups = playlist.messages("run/setup")
    if not setups:
        points = (_decode(target).point for target in playlist.messages("plant/target"))
        task = Task.through(*dict.fromkeys(from_ros(point.y, point.z) for point in points))
        return Setup(
            settings=RunSettings(
                mode="replay",
                rig=Rig(),
                task=task,
                controller=DEFAULT,
                controller_source="built_in",
            )
        )
    setup = Setup.model_validate_json(_decode(setups[-1]).data)
    if setup.settings.format > FORMAT:
        raise GrowboxError(f"{playlist.bag} was made by a newer growbox; upgrade to play it")
    told, stamps = playlist.messages("run/edits"), playlist.steps()
    events = TypeAdapter(list[Event]).validate_json(_decode(told[-1]).data) if told else []
    edits = [
        event.model_copy(update={"frame": bisect_right(stamps, event.stamp_ns or -1)})
        for event in events
        if event.kind != "finish"
    ]
    return setup.model_copy(update={"edits": tuple(edits)})


def _check_photos(playlist: Playlist, rig: Rig) -> None:
    """The stem base and the scale hold for one size of photo."""
    if not playlist.has_photos:
        return
    photo = _decode(playlist.first[playlist.topic])
    try:
        is_raw = hasattr(photo, "width")
        width, height = (photo.width, photo.height) if is_raw else Picture(bytes(photo.data)).size
    except UnreadableError:
        return
    if (width, height) != (rig.camera.width, rig.camera.height):
        raise GrowboxError(
            f"{playlist.bag} has photos of {width}x{height}, and the rig's camera is "
            f"{rig.camera.width}x{rig.camera.height}; give --rig the file of the box that took them"
        )


def _decode(message: Recorded) -> Any:
    return get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(message.data, message.type)
