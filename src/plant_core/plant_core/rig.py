"""The rig file: everything particular to one grow box. The defaults are the paper's."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from plant_core.errors import GrowboxError
from plant_core.geometry import PAPER_PX_PER_CM, Pixel, Point, View
from plant_core.io.settings import read_settings
from plant_core.io.tables import column_key

FORMAT = 1
SPI_PIN = 10
STRIP_PINS = (SPI_PIN, 12, 13, 18, 19, 21)
SIGNS = {"attracts": 1.0, "repels": -1.0, "feeds": 0.0}
WORDS_FOR_DARK = ("off", "none", "dark")


def _from_rig_folder(path: Path, info: ValidationInfo) -> Path:
    if re.match(r"\w{2,}:/", path.as_posix()):
        # Not repeated in the message, since an address may hold a password.
        raise ValueError("give a path on this machine, not an address")
    return info.context["folder"] / path.expanduser() if info.context else path


RigPath = Annotated[Path, AfterValidator(_from_rig_folder)]
Byte = Annotated[int, Field(ge=0, le=255)]
Positive = Annotated[float, Field(gt=0)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Lamp(Settings):
    name: str
    x_cm: float
    y_cm: float = 30.0
    z_cm: float = 0.0
    leds: int = Field(144, gt=0, le=2000)
    brightness: float = Field(1.0, gt=0, le=1)
    """As a share of the strips' own."""
    effect: Literal["attracts", "repels", "feeds"] = "attracts"

    @property
    def strength(self) -> float:
        """How hard it draws a shoot towards it; below zero if it drives one away."""
        return self.brightness * SIGNS[self.effect]

    @field_validator("name")
    @classmethod
    def _fits_in_a_column_name(cls, name: str) -> str:
        if not name or name != column_key(name):
            raise ValueError("use lower-case letters, digits and _, like back_left")
        if name in WORDS_FOR_DARK:
            raise ValueError(f"{name} means that no lamp is lit; choose another name")
        return name


class StripSettings(Settings):
    """The lamps' LED strips, chained on one data line in the order of `lamps`."""

    driver: Literal["ws281x", "pi5", "none"] = "ws281x"
    pin: int = SPI_PIN
    dma: int = Field(10, ge=0, le=14)
    colour: tuple[Byte, Byte, Byte] = (255, 255, 255)
    brightness: float = Field(1.0, gt=0, le=1)
    safe_state: Literal["even", "dark"] = "even"
    """Without commands: each lamp in turn, which feeds the plant and bends it nowhere; or none."""
    watchdog_steps: float = Field(3.0, ge=1.5, le=100)

    def rgb(self, share: float = 1.0) -> tuple[int, int, int]:
        red, green, blue = (round(level * self.brightness * share) for level in self.colour)
        return red, green, blue

    @field_validator("dma")
    @classmethod
    def _spares_the_card(cls, dma: int) -> int:
        if dma == 5:
            raise ValueError("DMA 5 corrupts the Pi's SD card; use 10")
        return dma

    @model_validator(mode="after")
    def _can_light(self) -> Self:
        pins = (SPI_PIN,) if self.driver == "pi5" else STRIP_PINS
        if self.pin not in pins:
            raise ValueError(f"pin {self.pin} cannot drive them; use {', '.join(map(str, pins))}")
        if not any(self.rgb()):
            raise ValueError("this colour and brightness give no light; raise them")
        return self


class Flash(Settings):
    driver: Literal["relay", "none"] = "relay"
    pin: int = Field(17, ge=2, le=27)
    active_high: bool = True
    settle_s: float = Field(2.0, ge=0, le=60)
    keep_lamp: bool = False


class Exposure(Settings):
    time_us: int = Field(gt=0)
    gain: float | None = Field(None, ge=0)
    colour_gains: tuple[Positive, Positive] | None = None
    white_balance_k: int | None = Field(None, gt=0)
    focus: float | None = Field(None, ge=0)


class Camera(Settings):
    name: str = "camera"
    source: Literal["picamera2", "usb", "ros", "footage"] = "picamera2"
    device: str = "0"
    """Picamera2's camera number, or a USB camera's number or /dev path."""
    topic: str = Field("/driver/camera/image_raw", pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")
    """Another ROS driver's images: CompressedImage if it ends in /compressed, else Image."""
    footage: RigPath | None = None
    width: int = Field(2592, ge=16, le=16384)
    height: int = Field(1944, ge=16, le=16384)
    anchor_px: Pixel = (1296.0, 1300.0)
    px_per_cm: Positive = PAPER_PX_PER_CM
    exposure: Exposure | None = None
    timeout_s: float = Field(15.0, gt=0, le=120)

    @property
    def has_exposure(self) -> bool:
        """Whether growbox sets the exposure. Another driver locks its own."""
        return self.source in ("picamera2", "usb")

    def contains(self, point_px: Point) -> bool:
        return 0 <= point_px[0] < self.width and 0 <= point_px[1] < self.height

    @model_validator(mode="after")
    def _has_its_footage(self) -> Self:
        if (self.source == "footage") != (self.footage is not None):
            raise ValueError("`source: footage` and `footage: PATH` go together; give both or none")
        return self


class Pot(Settings):
    """Where one plant's stem base is."""

    name: str = "plant"
    x_cm: float = 0.0
    z_cm: float = 0.0


class DetectorSettings(Settings):
    method: Literal["apex", "paper"] = "apex"
    tip_px: Pixel | None = None
    backgrounds: RigPath | None = None


class Storage(Settings):
    nas: RigPath | None = None
    reserve_mb: int = Field(200, ge=0)
    """Room that photos must leave on the disk, for the logs and the system."""


class AlertSettings(Settings):
    webhook_file: RigPath | None = None
    """A file that holds the URL. The URL is a secret, and rig files and runs get shared."""


class Rig(Settings):
    model_config = ConfigDict(populate_by_name=True)

    format: int = FORMAT
    step_min: float = Field(5.0, gt=0, le=1440)
    duration_h: float = Field(72.0, gt=0, le=8760)
    lamps: tuple[Lamp, ...] = (Lamp(name="left", x_cm=-35.0), Lamp(name="right", x_cm=35.0))
    strips: StripSettings = StripSettings()
    flash: Flash = Flash()
    camera: Camera = Camera()
    """The only one, unless there is a list."""
    camera_list: tuple[Camera, ...] = Field((), alias="cameras")
    plants: tuple[Pot, ...] = Field((Pot(),), min_length=1)
    detector: DetectorSettings = DetectorSettings()
    storage: Storage = Storage()
    alerts: AlertSettings = AlertSettings()

    @classmethod
    def with_lamps(cls, names: tuple[str, ...], step_min: float = 5.0) -> Self:
        """Return the paper's rig, with other names for its left and right lamp."""
        pairs = zip(names, Rig().lamps, strict=True)
        return cls(
            step_min=step_min, lamps=tuple(Lamp(name=n, x_cm=lamp.x_cm) for n, lamp in pairs)
        )

    @property
    def steps(self) -> int:
        """How many photos a whole run takes."""
        return max(round(self.duration_h * 60 / self.step_min), 0) + 1

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return self.camera_list or (self.camera,)

    @property
    def level_axes(self) -> int:
        """One camera sees a plant move along x. More see it move along z as well."""
        return min(len(self.cameras), 2)

    @property
    def bases_cm(self) -> tuple[Point, ...]:
        return tuple((pot.x_cm, 0.0, pot.z_cm)[: self.level_axes + 1] for pot in self.plants)

    def centred_on(self, pot: Pot) -> Self:
        """Return the rig as one of its plants has it: alone, and at the origin."""
        lamps = tuple(
            lamp.model_copy(update={"x_cm": lamp.x_cm - pot.x_cm, "z_cm": lamp.z_cm - pot.z_cm})
            for lamp in self.lamps
        )
        return self.model_copy(update={"lamps": lamps, "plants": (Pot(name=pot.name),)})

    @property
    def lamp_names(self) -> tuple[str, ...]:
        return tuple(lamp.name for lamp in self.lamps)

    @property
    def sides(self) -> tuple[str, str]:
        """The names of the leftmost and the rightmost lamp, which are all that the paper knows."""
        ordered = sorted(self.lamps, key=lambda lamp: lamp.x_cm)
        return ordered[0].name, ordered[-1].name

    @property
    def view(self) -> View:
        return View(self.camera.anchor_px, self.camera.px_per_cm)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError("this file is for a newer growbox; upgrade to read it")
        return version

    @field_validator("lamps")
    @classmethod
    def _can_steer(cls, lamps: tuple[Lamp, ...]) -> tuple[Lamp, ...]:
        if len({lamp.name for lamp in lamps}) < len(lamps):
            raise ValueError("two lamps have the same name; rename one")
        if not (any(lamp.x_cm < 0 for lamp in lamps) and any(lamp.x_cm > 0 for lamp in lamps)):
            raise ValueError("list a lamp on each side of the plant, with x_cm below and above 0")
        if not any(lamp.strength * lamp.x_cm for lamp in lamps):
            raise ValueError("no lamp can bend the plant; let one attract or repel")
        return lamps

    @field_validator("plants")
    @classmethod
    def _begin_at_the_origin(cls, plants: tuple[Pot, ...]) -> tuple[Pot, ...]:
        if plants[0].x_cm or plants[0].z_cm:
            raise ValueError("all places count from the first plant; give it x_cm: 0")
        if len({pot.name for pot in plants}) < len(plants):
            raise ValueError("two plants have the same name; rename one")
        return plants

    @model_validator(mode="after")
    def _gives_its_cameras_once(self) -> Self:
        if self.camera_list and "camera" in self.model_fields_set:
            raise ValueError("camera and cameras are both given; keep one")
        if len(self.camera_list) == 1:
            raise ValueError("cameras lists only one; give it under camera")
        return self

    @model_validator(mode="after")
    def _pins_differ(self) -> Self:
        if self.flash.driver == "relay" and self.flash.pin == self.strips.pin:
            raise ValueError("flash.pin is also the strips' pin; wire the relay to another")
        return self


def load_rig(path: Path | None = None) -> Rig:
    """Read a rig file, or return the paper's rig."""
    return Rig() if path is None else read_settings(path, Rig)


def load_planar_rig(path: Path | Rig | None = None) -> Rig:
    """Return a rig that the commands and nodes can serve: one camera, and one plant."""
    rig = path if isinstance(path, Rig) else load_rig(path)
    if len(rig.cameras) > 1 or len(rig.plants) > 1:
        name = "The rig" if isinstance(path, Rig) else path
        raise GrowboxError(f"{name} has several cameras or plants, and commands take one of each")
    return rig
