"""A pretend grow box: the virtual bean, its lamps, bulb and camera, behind stand-in libraries.

Processes started with `env` load those libraries in place of the Pi's. With GROWBOX_NODE_LIBRARIES
set to a folder, they also take their other libraries from there first, such as an older NumPy.
"""

import bisect
import contextlib
import math
import mmap
import os
import tempfile
import threading
import time
from collections import namedtuple
from multiprocessing.connection import Client, Listener
from pathlib import Path

import cv2

from plant_core.rig import Rig
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer

STAND_INS = Path(__file__).parent / "stand_ins"
RIGHT_EXPOSURE_US = 20_000
LEAST_GAIN = 1.12
EXPOSURE = {"time_us": RIGHT_EXPOSURE_US, "gain": LEAST_GAIN, "colour_gains": [1.6, 1.4]}
SMALL_CAMERA = {"width": 480, "height": 360, "anchor_px": [240, 330], "px_per_cm": 12}
CANE_CM = 12
FLASH_PIN = "GPIO17"
PIN_CLASS = "[gpiozero_mock_pin_classes]\nwired = wired_pins:WiredPin\n"

Light = namedtuple("Light", "since lamps flash_since")
Shot = namedtuple("Shot", "at lamps flash metadata")


class FakeBox:
    def __init__(self, camera=SMALL_CAMERA, seed=1):
        self.truth = Rig.model_validate({"camera": camera})
        self.bean = Bean(seed, self.truth)
        self.chain = ["left", "right"]
        self.relay_closes_high = self.strips_start = self.strips_work = self.has_camera = True
        self.obeys_exposure = True
        self.automatic_exposure_us = 66_000
        self.warm_up_s = 0.0
        self.hangs = 0
        self.is_frozen = self.has_cane = False
        self._last_frame = None
        self.pixels = []
        self.history = [Light(0.0, (), None)]
        self.shots = []
        self.loaded = set()
        self.renderer = Renderer(self.truth, seed)
        self._lock = threading.Lock()
        # A socket's path must be short, which pytest's folders are not.
        self._folder = tempfile.TemporaryDirectory(prefix="box")
        self._home = Path(self._folder.name)
        (self._home / "pins-0.dist-info").mkdir()
        (self._home / "pins-0.dist-info/METADATA").write_text("Name: pins\nVersion: 0\n")
        (self._home / "pins-0.dist-info/entry_points.txt").write_text(PIN_CLASS)
        (self._home / "clocks").write_bytes(bytes(16))
        with (self._home / "clocks").open("r+b") as file:
            self._clocks = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self._listener = Listener(str(self._home / "wires"), backlog=16)
        self._open = True
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    @property
    def env(self):
        libraries = os.environ.get("GROWBOX_NODE_LIBRARIES")
        paths = [STAND_INS, self._home, *([Path(libraries).resolve()] if libraries else [])]
        return os.environ | {
            "PYTHONPATH": os.pathsep.join([*map(str, paths), os.environ.get("PYTHONPATH", "")]),
            "FAKE_BOX": str(self._home),
            "TMPDIR": str(self._home),
            "GPIOZERO_PIN_FACTORY": "mock",
            "GPIOZERO_MOCK_PIN_CLASS": "wired",
        }

    @property
    def lit(self):
        return self.history[-1].lamps

    @property
    def flash_on(self):
        return self.history[-1].flash_since is not None

    @property
    def dark(self):
        return not self.lit and not self.flash_on

    def move_wall_clock(self, seconds):
        self._clocks[0] += round(seconds * 1e9)

    def set_wall_clock(self, unix_ns):
        self._clocks[0] = unix_ns - time.time_ns()

    def hold_uptime(self, nanoseconds):
        self._clocks[1] = nanoseconds

    def black_out(self):
        with self._lock:
            self._change(lamps=(), flash_since=None)

    def grow(self, minutes):
        with self._lock:
            self.bean.grow(dict.fromkeys(self.lit, 1.0), minutes)

    def close(self):
        self._open = False
        Client(self._listener.address).close()
        self._acceptor.join()
        self._listener.close()
        self._folder.cleanup()

    # The stand-in libraries call these.

    def open_strips(self):
        return self.strips_start

    def write_strips(self, pixels):
        if self.strips_work:
            self.pixels = pixels
            strips = zip(self.chain, (pixels[:144], pixels[144:]), strict=True)
            self._change(lamps=tuple(lamp for lamp, leds in strips if lamp and any(leds)))
        return self.strips_work

    def set_pin(self, name, high):
        on = high == self.relay_closes_high
        if name == FLASH_PIN and on != self.flash_on:
            self._change(flash_since=time.monotonic() if on else None)

    def open_camera(self, *libraries):
        self.loaded.update(map(Path, libraries))
        controls = dict.fromkeys(("ExposureTime", "ColourGains", "AfMode", "LensPosition"))
        return controls | {"AnalogueGain": (LEAST_GAIN, 16.0, 1.0)} if self.has_camera else None

    def camera_metadata(self, controls):
        chosen = {"ExposureTime": self.automatic_exposure_us, "AnalogueGain": 2.0}
        chosen |= {"ColourGains": (1.6, 1.4), "LensPosition": 1.35}
        chosen |= controls if self.obeys_exposure else {}
        return chosen | {"AnalogueGain": max(chosen["AnalogueGain"], LEAST_GAIN)}

    def camera_hangs(self):
        hangs, self.hangs = self.hangs > 0, max(0, self.hangs - 1)
        return hangs

    def expose(self, at, metadata):
        light = self.history[bisect.bisect(self.history, at, key=lambda light: light.since) - 1]
        flash = 0.0
        if light.flash_since is not None:
            flash = min(1.0, (at - light.flash_since + 1e-6) / (self.warm_up_s + 1e-6))
        self.shots.append(Shot(at, light.lamps, flash, metadata))
        if self.is_frozen and self._last_frame:
            return self._last_frame
        image = self.renderer.frame(self.bean, dict.fromkeys(light.lamps, 1.0), flash > 0)
        if self.has_cane:
            self._draw_cane(image)
        gain = metadata["ExposureTime"] * metadata["AnalogueGain"] / LEAST_GAIN / RIGHT_EXPOSURE_US
        self._last_frame = cv2.convertScaleAbs(image, alpha=gain * (flash or 1)).tobytes()
        return self._last_frame

    def _draw_cane(self, image):
        """A stick of the stem's own colour, in line with it."""
        stem, view = self.bean.stem_cm, self.truth.view
        heading = (stem[-1] - stem[-3]) / math.dist(stem[-1], stem[-3])
        middle, start, end = view.to_px([stem[4], stem[-1], stem[-1] + CANE_CM * heading]).round()
        colour = image[int(middle[1]), int(middle[0])].tolist()
        ends = (tuple(map(int, point)) for point in (start, end))
        cv2.line(image, *ends, colour, round(0.2 * view.px_per_cm), cv2.LINE_AA)

    def _change(self, **changes):
        if (light := self.history[-1]._replace(**changes)) != self.history[-1]:
            self.history.append(light._replace(since=time.monotonic()))

    def _accept(self):
        while (wire := self._listener.accept()) and self._open:
            threading.Thread(target=self._serve, args=[wire], daemon=True).start()

    def _serve(self, wire):
        with wire, contextlib.suppress(EOFError, OSError):
            while True:
                name, arguments = wire.recv()
                with self._lock:
                    answer = getattr(self, name)(*arguments)
                wire.send(answer)
