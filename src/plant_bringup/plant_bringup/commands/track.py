"""growbox track"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson, RigFile, check_positive, parse_point
from plant_core.errors import GrowboxError


def track(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A video, or a folder of photos.")],
    out: Annotated[Path, Option(metavar="FILE", help="The track.")] = Path("track.csv"),
    anchor: Annotated[
        str | None, Option(metavar="X,Y", help="The stem base, in pixels from the top left.")
    ] = None,
    tip: Annotated[str | None, Option(metavar="X,Y", help="The tip in the first frame.")] = None,
    px_per_cm: Annotated[
        float | None, Option(metavar="S", help="Pixels to a centimetre, at the plant.")
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="MIN", help="Minutes between frames. [default: from EXIF or names]"),
    ] = None,
    lamps: Annotated[
        Path | None, Option(metavar="FILE", help="Which lamp was lit, by frame or by time.")
    ] = None,
    background: Annotated[
        Path | None, Option(metavar="DIR", help="Photos without the plant, named by lamp.")
    ] = None,
    method: Annotated[Literal["apex", "paper"], Option(help="The detector.")] = "apex",
    correct: Annotated[
        list[str] | None,
        Option(metavar="FRAME:X,Y", help="The true tip in a frame, to retrace from. Repeatable."),
    ] = None,
    overlay: Annotated[bool, Option(help="Write a video and a contact sheet to check.")] = True,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Follow a shoot's tip and stem through a time-lapse.

    A rig file, if given, supplies the anchor and the scale.

    \b
    Examples:
      growbox track bean.avi --anchor 362,336 --px-per-cm 11 --interval 5 --lamps lamps.csv
      growbox track photos/ --anchor 1000,760 --tip 1030,430 --out middle.csv
      growbox track photos/ --anchor 1000,760 --tip 1030,430 --correct 132:922,405
    """
    from plant_camera.footage import CONTACT_SHEET_SUFFIX, VIDEO_SUFFIXES, open_footage
    from plant_core.geometry import View
    from plant_core.io.files import check_output
    from plant_core.io.images import PHOTO_KINDS
    from plant_core.io.lamp_logs import read_lamp_log
    from plant_core.rig import load_planar_rig
    from plant_core.tracks import TrackRow, write_track
    from plant_detector import make_detector
    from plant_detector.backgrounds import read_backgrounds
    from plant_detector.overlay import overlay_files
    from plant_detector.tracking import track_frames

    check_positive("--px-per-cm", px_per_cm)
    check_positive("--interval", interval)
    if out.suffix.lower() in (*PHOTO_KINDS, *VIDEO_SUFFIXES):
        raise GrowboxError(f"{out} names a picture or a video; give --out a .csv name")
    box = load_planar_rig(rig)
    footage = open_footage(source, interval)
    video, sheet = (out.parent / (out.stem + end) for end in (".overlay.mp4", CONTACT_SHEET_SUFFIX))
    for path in (out, video, sheet) if overlay else (out,):
        check_output(path, source, lamps, rig)

    if rig and footage.size == (box.camera.width, box.camera.height):
        anchor = anchor or "{},{}".format(*box.camera.anchor_px)
        px_per_cm = px_per_cm or box.camera.px_per_cm
    if anchor is None:
        raise GrowboxError(f"The stem base in {source} is not known; give --anchor X,Y in pixels")
    anchor_px = _pixel("--anchor", anchor, footage.size)
    corrections = {0: _pixel("--tip", tip, footage.size)} if tip else {}
    corrections |= dict(_correction(text, footage.count, footage.size) for text in correct or ())
    backgrounds = read_backgrounds(background, box.lamp_names) if background else None
    tracked = track_frames(
        footage,
        make_detector(anchor_px, None, method, backgrounds),
        View(anchor_px, px_per_cm) if px_per_cm else None,
        read_lamp_log(lamps, box) if lamps else None,
        corrections,
    )
    statuses: Counter[str] = Counter()

    def rows() -> Iterator[TrackRow]:
        for frame, row in tracked:
            statuses[row.status] += 1
            if draw:
                draw(frame.picture, row)
            show(row.frame + 1)
            yield row

    with ExitStack() as stack:
        show = stack.enter_context(terminal.progress("Tracking", footage.count))
        pictures = overlay_files(video, sheet, footage.count, footage.size)
        draw = stack.enter_context(pictures) if overlay else None
        write_track(out, rows())

    if not px_per_cm:
        terminal.note("No scale, so positions are in pixels only; add --px-per-cm for centimetres")
    if not footage.has_times:
        terminal.note("No times, so frames are only numbered; add --interval for minutes")
    if as_json:
        terminal.print_json({"frames": statuses.total(), "statuses": statuses, "track": str(out)})
    else:
        _print_summary(statuses, out, [sheet, video] if overlay else [])


def _print_summary(statuses: Counter[str], out: Path, pictures: list[Path]) -> None:
    missed = ", ".join(f"{count} {status}" for status, count in statuses.items() if status != "ok")
    found = f"{out}: a tip in {statuses['ok']} of {statuses.total()} frames"
    print(f"{found} ({missed})" if missed else found)
    if not statuses["ok"]:
        print("Check --anchor, and give the first frame's tip with --tip")
    elif pictures:
        print("Check {} or {}; mend a wrong tip with --correct FRAME:X,Y".format(*pictures))


def _pixel(option: str, text: str, size: tuple[int, int]) -> tuple[float, float]:
    x, y = parse_point(option, text)
    if not (0 <= x <= size[0] and 0 <= y <= size[1]):
        frame = "{}×{}".format(*size)
        raise GrowboxError(f"{option} {text} is outside the {frame} frame; count from its top left")
    return x, y


def _correction(text: str, count: int, size: tuple[int, int]) -> tuple[int, tuple[float, float]]:
    frame, _, point = text.partition(":")
    if not frame.isdecimal() or int(frame) >= count:
        raise GrowboxError(f"--correct is {text!r}; give FRAME:X,Y with a frame below {count}")
    return int(frame), _pixel("--correct", point, size)
