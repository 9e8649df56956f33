"""What looks after an unattended run's files: room on the disk, and the NAS copy."""

import math
import shutil
import threading
import time

from plant_bringup.record.nas import NasCopy
from plant_core.rig import Rig
from plant_core.runs import RunFolder

COPY_EVERY_S = (1.0, 60.0)
"""Once a step, within these limits."""
STALLED_S = 10.0
BACKLOG_PHOTOS = 3


class Housekeeping:
    """No method but `finish` waits for the NAS."""

    def __init__(self, folder: RunFolder, rig: Rig, speed: float = 1.0) -> None:
        self._folder = folder
        self._reserve = rig.storage.reserve_mb << 20
        self._nas_problem = ""
        self._nas = None if rig.storage.nas is None else NasCopy(folder, rig.storage.nas)
        self._copy_every_s = min(max(rig.step_min * 60 / speed, COPY_EVERY_S[0]), COPY_EVERY_S[1])
        self._last_pass = threading.Event()
        self._copied_at = 0.0
        self._pass_began = math.inf
        self._copier = threading.Thread(target=self._copy_until_finished, daemon=True)
        if self._nas is not None:
            self._copier.start()

    def room_for(self, size: int) -> bool:
        """Photos give way before the disk is full, so that the steps can still be logged."""
        return shutil.disk_usage(self._folder.path).free - size >= self._reserve

    def problems(self) -> dict[str, str]:
        """Return each subject's fault, which is empty if there is none."""
        backlog = self._nas.backlog() if self._nas else 0
        is_slow = backlog > BACKLOG_PHOTOS and time.monotonic() - self._pass_began > STALLED_S
        behind = is_slow or (backlog and self._nas_problem)
        cause = self._nas_problem or "it is slow or does not answer"
        return {
            "disk": "" if self.room_for(0) else "the disk is full, so photos are lost; make room",
            "nas": f"{backlog} photos wait for the NAS: {cause}" if behind else "",
            "nas copy": self._nas.disagreement if self._nas else "",
        }

    def finish(self) -> str:
        """Copy for as long as the NAS keeps taking data. Return what is left undone, if any."""
        self._copied_at = time.monotonic()
        self._last_pass.set()
        while self._copier.is_alive() and time.monotonic() - self._copied_at < STALLED_S:
            self._copier.join(0.1)
        if self._copier.is_alive() or self._nas_problem:
            return f"the NAS copy is not complete; copy {self._folder.path} yourself"
        return ""

    def _copy_until_finished(self) -> None:
        assert self._nas is not None
        while True:
            is_last, self._pass_began = self._last_pass.is_set(), time.monotonic()
            try:
                self._nas.copy(self._note_progress)
                self._nas.free_photos(until=lambda: self.room_for(self._reserve))
                self._nas_problem = ""
            except OSError as error:
                self._nas_problem = error.strerror or str(error)
            self._pass_began = math.inf
            if is_last:
                return
            self._last_pass.wait(self._copy_every_s)

    def _note_progress(self) -> None:
        self._copied_at = time.monotonic()
