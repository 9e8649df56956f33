"""Whether a run's record is fit to go on from, and mending what a power cut leaves in it.

The checks write nothing. Each raises GrowboxError, naming the file and what is wrong with it.
"""

import os
from pathlib import Path

from plant_bringup.run.setups import Setup, digest_of
from plant_core.errors import GrowboxError
from plant_core.io.files import set_aside
from plant_core.runs import EDITS, EventQueue, RunFolder, RunSettings

RESTORE = "restore it from the NAS or a backup, or give --out a new folder"
SHOWN_BYTES = 80


def check_copies(folder: RunFolder, begun: Setup, asked: Setup) -> dict[Path, bytes]:
    """Return the copies that are lost or changed, and that the user has given again."""
    settings, digests = begun.settings, begun.settings.sha256 or {}
    needed = {
        folder.controller_file: settings.controller_source == "file",
        folder.model_file: settings.generate_targets
        or (settings.mode == "sim" and settings.plant_source == "file"),
    }
    stored, given, lost = begun.copies(folder), asked.copies(folder), {}
    for file, is_needed in needed.items():
        digest = digests.get(file.name)
        if (is_needed or digest) and not _matches(stored.get(file), digest):
            if not _matches(given.get(file), digest):
                problem = "has been changed" if file in stored else "is missing"
                raise GrowboxError(
                    f"{file} {problem}; give the run the same file again, or {RESTORE}"
                )
            lost[file] = given[file]
    return lost


def check_logs(folder: RunFolder, settings: RunSettings) -> None:
    if not next(folder.step_log.lines(), None):
        problem = "is empty" if folder.steps_file.exists() else "is missing"
        raise GrowboxError(f"{folder.steps_file} {problem}; {RESTORE}")
    steps, highest_target = 0, -1
    for step in folder.each_step(settings.rig):
        if step.seen.frame != steps:
            problem = f"has frame {step.seen.frame} where {steps} belongs"
            raise GrowboxError(
                f"{folder.steps_file} {problem}, so rows were moved or deleted; {RESTORE}"
            )
        steps += 1
        highest_target = max(highest_target, -1 if step.target_id is None else step.target_id)
    # A real run's photo is saved only once its row is on the disk.
    last_photo = max(map(int, _photo_names(folder)), default=-1)
    if settings.mode == "real" and last_photo >= steps + bool(folder.step_log.torn_end()):
        problem = f"has {steps} steps, but the photos go on to frame {last_photo}"
        raise GrowboxError(f"{folder.steps_file} {problem}; {RESTORE}")
    targets = len(settings.task.targets) + sum(e.kind == "add_target" for e in folder.edits())
    has_logs = folder.events_file.exists() or folder.edits_file.exists()
    # Release 0.1.0 made no log until there was an event, and `requests` only for a change.
    needs_logs = settings.sha256 is not None or (folder.requests.exists() and not folder.pending())
    if (needs_logs and not has_logs) or (
        highest_target >= targets and not settings.generate_targets
    ):
        problem = "is missing or cut off, and with it the changes to the targets"
        raise GrowboxError(f"{folder.events_file} {problem}; {RESTORE}")


def mend(folder: RunFolder, events: EventQueue) -> None:
    """Nothing whole is removed, and all that was found goes into the events."""
    logged = folder.events()
    edits, kept_edits = [event for event in logged if event.kind in EDITS], folder.edit_log.events()
    is_lost = folder.edits_file.exists() and not folder.events_file.exists()
    torn = {
        log.path: log.cut_torn_end() for log in (folder.step_log, folder.event_log, folder.edit_log)
    }
    for file, line in torn.items():
        if line:
            shown = line[:SHOWN_BYTES].decode(errors="replace")
            events.add("repair", f"{file.name} ended in a torn row, which was cut off: {shown!r}")
    if torn[folder.steps_file] and (photo := folder.photo(folder.count())).exists():
        set_aside(photo)
    if is_lost or len(edits) < len(kept_edits):
        problem = f"{folder.events_file.name} was missing or cut off"
        events.add("fault", f"run: {problem}; the targets are as {folder.edits_file.name} has them")
    if quirk := _resaved(folder.steps_file):
        events.add("repair", f"{folder.steps_file.name} {quirk}; every row is kept")
    for name in _photo_names(folder):
        message = f"the photo {name}.jpg is empty"
        if not folder.photo(int(name)).stat().st_size and all(e.message != message for e in logged):
            events.add("missed_photo", message)
    folder.photos.mkdir(exist_ok=True)
    folder.edits_file.touch()
    for edit in edits[len(kept_edits) :]:
        folder.edit_log.add(edit)


def _matches(content: bytes | None, digest: str | None) -> bool:
    return content is not None and digest in (None, digest_of(content))


def _resaved(file: Path) -> str:
    with file.open("rb") as stream:
        stream.seek(-2, os.SEEK_END)
        ending = stream.read()
    if b"\r" in ending:
        return "was saved with other line ends"
    return "" if ending.endswith(b"\n") else "lacked its last line end"


def _photo_names(folder: RunFolder) -> list[str]:
    return [photo.stem for photo in folder.photos.glob(f"{'[0-9]' * 6}.jpg")]
