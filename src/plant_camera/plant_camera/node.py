"""The camera node: one photo a step, on a steady clock, under the lights node's flash."""

import contextlib
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from std_srvs.srv import SetBool

from plant_camera.capture import Capture, FootageEndedError, FreezeCheck, check_size, flash_photo
from plant_core.errors import GrowboxError
from plant_core.observation import NO_PHOTO, OUTAGE, Sighting
from plant_core.ros import topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.sender import StepSender
from plant_core.runs import Event
from plant_core.system.clock import RunClock

FLASH_TRIES = 10
FLASH_REPLY_S = 0.5
LIGHTS_START_S = 30.0
SOONEST_S, LATEST_S = 0.002, 1.0


class FlashClient:
    """Blocks until the lights node has switched, so it is for a thread other than the node's."""

    def __init__(self, node: GrowboxNode, stop: threading.Event) -> None:
        self._client = node.create_client(SetBool, topics.FLASH_SERVICE)
        self._stop = stop
        self.lasted = True
        """Whether the flash was still on when it was last switched off."""

    @property
    def ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def switch(self, on: bool) -> None:
        reply = self._ask(on)
        if on and reply is None:
            raise GrowboxError("The lights node does not answer, so there is no flash; see its log")
        self.lasted = reply is not None and reply.message == topics.FLASH_WAS[True]

    def _ask(self, on: bool) -> Any:
        """A request to a node that is being restarted is lost, so ask again."""
        answered: queue.SimpleQueue[Any] = queue.SimpleQueue()
        requests = []
        try:
            for _ in range(FLASH_TRIES):
                requests.append(self._client.call_async(SetBool.Request(data=on)))
                requests[-1].add_done_callback(answered.put)
                if self._stop.is_set():
                    break
                with contextlib.suppress(queue.Empty):
                    return answered.get(timeout=FLASH_REPLY_S).result()
        finally:
            for request in requests:
                self._client.remove_pending_request(request)
        return None


class CameraNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("camera", **options)
        self._check_settings()
        speed = self.settings.speed if self.settings else None
        clock_file = self.folder.clock_file if self.folder else None
        self._taken, last_stamp_ns = 0, None
        for step in self.folder.each_step(self.rig) if self.folder else ():
            self._taken, last_stamp_ns = self._taken + 1, step.stamp_ns
        self._steps = RunClock(
            clock_file,
            self.rig.step_min,
            speed or 1.0,
            last_stamp_ns=last_stamp_ns,
            on_jump=partial(self.events.add, "clock"),
        )
        self._sender = StepSender(self)
        self._stop = threading.Event()
        self._flash = FlashClient(self, self._stop)
        self._capture = Capture(self.rig.camera, self._stop)
        self._freeze_check = FreezeCheck(self._capture)
        self._wait_for_lights_until = time.monotonic() + LIGHTS_START_S
        # Photos are taken on another thread, so that the node goes on answering.
        self._thread = ThreadPoolExecutor(1)
        self._wake = self.create_guard_condition(self._advance)
        self._timer = self.every(LATEST_S, self._advance)
        self._stamp_ns: int | None = None
        self._job: Future[Any] | None = self._submit(self._capture.wait_ready)

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()
        self._capture.close()
        super().close()

    def _check_settings(self) -> None:
        camera = self.rig.camera
        if camera.exposure is None and camera.has_exposure:
            raise GrowboxError("The rig has no locked exposure; run growbox calibrate")
        ours = self.resolve_topic_name(topics.PHOTO.name)
        if camera.source == "ros" and camera.topic in (ours, ours.removesuffix("/compressed")):
            raise GrowboxError(
                f"camera.topic is {camera.topic}, where growbox puts its own photos; "
                "start the driver in a namespace, such as /driver"
            )

    def _submit(self, work: Any) -> Future[Any]:
        job = self._thread.submit(work)
        job.add_done_callback(lambda _: self._wake.trigger())
        return job

    def _advance(self) -> None:
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            self._finish(job)
        wait_s = LATEST_S
        if self._job is None and self._lights_are_late():
            wait_s = FLASH_REPLY_S / 10
        elif self._job is None:
            self._stamp_ns = self._steps.due()
            if self._stamp_ns is None:
                wait_s = self._steps.wait_s()
            elif self._steps.stamp_is_a_guess:
                # A photo under this stamp would put hours of growth into one lit step.
                self._sender.send_sighting(Sighting(self._stamp_ns, OUTAGE))
                self._taken += 1
                wait_s = self._steps.wait_s()
            else:
                self._job = self._submit(self._shoot)
        self._timer.timer_period_ns = round(min(max(wait_s, SOONEST_S), LATEST_S) * 1e9)
        self._timer.reset()

    def _lights_are_late(self) -> bool:
        starting = time.monotonic() < self._wait_for_lights_until
        return starting and self.rig.flash.driver != "none" and not self._flash.ready

    def _shoot(self) -> bytes:
        photo = flash_photo(self._capture, self.rig.flash, self._flash.switch, self._taken)
        if not self._flash.lasted:
            raise GrowboxError("The flash went off during the photo; see the lights node's log")
        check_size(photo, self.rig.camera)
        self._freeze_check.check(photo)
        return photo.jpeg

    def _finish(self, job: Future[Any]) -> None:
        try:
            jpeg = job.result()
        except FootageEndedError:
            self._end_run()
        except GrowboxError as error:
            # A camera that never worked stops the start. Later, even light is better than none.
            if not self._taken:
                raise
            self.fault("camera", str(error))
            if self._stamp_ns is not None:
                self.events.add("missed_photo", str(error))
                self._sender.send_sighting(Sighting(self._stamp_ns, NO_PHOTO))
        else:
            self.clear("camera")
            if self._stamp_ns is not None:
                self._sender.send_photo(self._stamp_ns, jpeg)
        self._taken += self._stamp_ns is not None
        self.readings = {"steps": self._taken}

    def _end_run(self) -> None:
        if self.folder is None:
            self.done = True
        elif self._sender.saved:
            with contextlib.suppress(OSError):  # It is asked again at the next step.
                self.folder.request(Event(kind="finish"))


def main() -> None:
    run_node(CameraNode)


if __name__ == "__main__":
    main()
