"""Taking hold of a run's folder: a new one, or one whose run goes on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plant_bringup.run.resuming import check_copies, check_logs, mend
from plant_bringup.run.setups import Setup, setup_of
from plant_core.errors import GrowboxError
from plant_core.io.files import write_whole
from plant_core.runs import EventQueue, RunFolder
from plant_core.system.locks import folder_lock


@contextmanager
def prepared(out: Path, setup: Setup, events: EventQueue) -> Iterator[RunFolder]:
    """Yield a folder that is ready for the nodes, and that no other run can take meanwhile."""
    folder = RunFolder(out)
    if out.exists() and not out.is_dir():
        raise GrowboxError(f"{out} is a file; give --out a folder")
    out.mkdir(parents=True, exist_ok=True)
    with folder_lock(out, first=True):
        refuse_finished(folder)
        if folder.settings_file.exists() and _has_begun(folder):
            _resume(folder, setup, events)
            yield folder
            return
        copies = [file for file in setup.copies(folder) if not file.exists()]
        if not folder.settings_file.exists():
            _refuse_strangers(folder, setup)
        try:
            _begin(folder, setup)
            yield folder
        except (GrowboxError, OSError):
            with suppress(OSError):
                _undo_if_empty(folder, copies)
            raise


def refuse_finished(folder: RunFolder) -> None:
    if folder.wrapped_up:
        raise GrowboxError(f"{folder.path} holds a finished run; give --out a new folder")


def _has_begun(folder: RunFolder) -> bool:
    """A start that was cut short leaves the settings alone."""
    traces = (folder.steps_file, folder.events_file, folder.clock_file, folder.log_file)
    return any(file.exists() for file in (*traces, folder.summary_file, folder.photo(0)))


def _begin(folder: RunFolder, setup: Setup) -> None:
    for file, content in setup.copies(folder).items():
        write_whole(file, content, keep_earlier=True)
    folder.start(setup.settings_with_digests(folder))
    folder.wrap_up_file.touch()
    for edit in setup.edits:
        folder.add_event(edit)


def _resume(folder: RunFolder, setup: Setup, events: EventQueue) -> None:
    """Check everything before anything is written."""
    begun = setup_of(folder)
    lost = check_copies(folder, begun, setup)
    _refuse_changes(folder, begun.with_copies(folder, lost), setup)
    if folder.finished:
        return
    check_logs(folder, begun.settings)
    try:
        for file, content in lost.items():
            write_whole(file, content, keep_earlier=True)
        mend(folder, events)
        folder.health_file.unlink(missing_ok=True)
        folder.wrap_up_file.touch()
        folder.write_settings(setup.settings_with_digests(folder))
    except OSError as error:
        # A living plant is steered on regardless; anything else can wait for room.
        if setup.settings.mode != "real":
            raise
        problem = f"the run's folder cannot be written ({error.strerror})"
        events.add("fault", f"run: {problem}, so it goes on with the settings that it had")
    events.add("resume")


def _refuse_strangers(folder: RunFolder, setup: Setup) -> None:
    copies = setup.copies(folder)
    for path in (
        *(folder.controller_file, folder.model_file, folder.summary_file, folder.report_file),
        *(*_made_by_a_start(folder), folder.photos, folder.requests, folder.bag),
    ):
        if path.exists() and not (path.is_file() and path.read_bytes() == copies.get(path)):
            raise GrowboxError(f"{path} is in the way of a run; give --out a new folder")


def _refuse_changes(folder: RunFolder, begun: Setup, asked: Setup) -> None:
    """Hardware, storage and pace may change in mid-run; what the logged steps mean may not."""

    def fixed(setup: Setup) -> dict[str, object]:
        settings, rig = setup.settings, setup.settings.rig
        lamps = [(lamp.name, lamp.x_cm, lamp.y_cm) for lamp in rig.lamps]
        return {
            "mode": (settings.mode, settings.photos, settings.bag, settings.topic),
            "rig": (rig.step_min, lamps, rig.view),
            "controller": setup.controller or settings.controller,
            "targets": (settings.task, settings.generate_targets),
            "plant or model": (settings.plant_source == "file" or settings.plant, setup.model),
            "seed": settings.seed,
        }

    before, now = fixed(begun), fixed(asked)
    if changed := [name for name in before if before[name] != now[name]]:
        if folder.finished:
            raise GrowboxError(f"{folder.path} holds a finished run; give --out a new folder")
        raise GrowboxError(
            f"{folder.path} holds an unfinished run that differs in its {' and '.join(changed)}; "
            "leave that option out to resume it, or give --out a new folder"
        )


def _undo_if_empty(folder: RunFolder, copies: list[Path]) -> None:
    """Let a run that failed before its first step be tried again with other settings."""
    if folder.count() == 0 and not any(folder.photos.glob("*")) and not folder.bag.exists():
        for file in (*_made_by_a_start(folder), folder.wrap_up_file, *copies, folder.settings_file):
            file.unlink(missing_ok=True)
        folder.photos.rmdir()


def _made_by_a_start(folder: RunFolder) -> tuple[Path, ...]:
    logs = (folder.steps_file, folder.events_file, folder.edits_file)
    return (*logs, folder.health_file, folder.clock_file)
