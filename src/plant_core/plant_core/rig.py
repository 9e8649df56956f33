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

from plant_core.geometry import PAPER_PX_PER_CM, Point, View
from plant_core.io.settings import read_settings
from plant_core.io.tables import column_key

FORMAT = 1
SPI_PIN = 10
STRIP_PINS = (SPI_PIN, 12, 13, 18, 19, 21)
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
    leds: int = Field(144, gt=0, le=2000)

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

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = (round(level * self.brightness) for level in self.colour)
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
        if not any(self.rgb):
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
    source: Literal["picamera2", "usb", "ros", "footage"] = "picamera2"
    device: str = "0"
    """Picamera2's camera number, or a USB camera's number or /dev path."""
    topic: str = Field("/driver/camera/image_raw", pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")
    """Another ROS driver's images: CompressedImage if it ends in /compressed, else Image."""
    footage: RigPath | None = None
    width: int = Field(2592, ge=16, le=16384)
    height: int = Field(1944, ge=16, le=16384)
    anchor_px: Point = (1296.0, 1300.0)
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


class DetectorSettings(Settings):
    method: Literal["apex", "paper"] = "apex"
    tip_px: Point | None = None
    backgrounds: RigPath | None = None


class Storage(Settings):
    nas: RigPath | None = None
    reserve_mb: int = Field(200, ge=0)
    """Room that photos must leave on the disk, for the logs and the system."""


class AlertSettings(Settings):
    webhook_file: RigPath | None = None
    """A file that holds the URL. The URL is a secret, and rig files and runs get shared."""


class Rig(Settings):
    format: int = FORMAT
    step_min: float = Field(5.0, gt=0, le=1440)
    duration_h: float = Field(72.0, gt=0, le=8760)
    lamps: tuple[Lamp, ...] = (Lamp(name="left", x_cm=-35.0), Lamp(name="right", x_cm=35.0))
    strips: StripSettings = StripSettings()
    flash: Flash = Flash()
    camera: Camera = Camera()
    detector: DetectorSettings = DetectorSettings()
    storage: Storage = Storage()
    alerts: AlertSettings = AlertSettings()

    @property
    def lamp_names(self) -> tuple[str, ...]:
        return tuple(lamp.name for lamp in self.lamps)

    @property
    def sides(self) -> tuple[str, str]:
        """The names of the leftmost and the rightmost lamp."""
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
        return lamps

    @model_validator(mode="after")
    def _pins_differ(self) -> Self:
        if self.flash.driver == "relay" and self.flash.pin == self.strips.pin:
            raise ValueError("flash.pin is also the strips' pin; wire the relay to another")
        return self


def load_rig(path: Path | None = None) -> Rig:
    """Read a rig file, or return the paper's rig."""
    return Rig() if path is None else read_settings(path, Rig)
