import csv
from dataclasses import replace

import numpy as np
import pytest

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tracks import TrackRow, write_track
from plant_model.importers.track_files import ImportOptions, import_track

# One plant as each tracker saves it: 10 px/cm, base at (100, 200) of a 300 px high frame.
TIPS = [[1.0, 5.0], [np.nan, np.nan], [-2.0, 6.0]]
EXPORTS = {
    "imagej": " \tTrack n°\tSlice n°\tX\tY\tDistance\n"
    "1\t1\t1\t110\t150\t-1\n2\t1\t2\t\t\t\n3\t1\t3\t80\t140\t3\n",
    "sleap": "track,frame_idx,instance.score,leaf.x,leaf.y,tip.x,tip.y,tip.score\n"
    ",0,1,5,5,110,150,0.9\n,1,1,5,5,,,\n,2,1,5,5,80,140,0.9\n",
    "deeplabcut": "scorer,DLC,DLC,DLC\nbodyparts,end,end,end\ncoords,x,y,likelihood\n"
    "0,110,150,0.99\n1,3,4,0.01\n2,80,140,0.99\n",
    "deeplabcut, several plants": "scorer,D,D,D,D\nindividuals,a,a,b,b\n"
    "bodyparts,apex,apex,leaf,leaf\ncoords,x,y,x,y\n0,110,150,1,1\n1,,,1,1\n2,80,140,1,1\n",
}
OLD_PLANT_TRACER = (
    "frame_number,apex x,apex y,ruler 0 mm x,ruler 0 mm y,ruler 20 mm x,ruler 20 mm y\n"
    "0,110,150,0,0,20,0\n1,,,0,0,20,0\n2,80,140,0,0,20,0\n"
)


@pytest.fixture
def known(tmp_path):
    (tmp_path / "lamps.csv").write_text("frame,lamp\n0,left\n2,right\n")
    return ImportOptions(tmp_path / "lamps.csv", anchor=(100, 200), px_per_cm=10, interval_min=5)


@pytest.fixture
def read(tmp_path):
    def read(text, known):
        (tmp_path / "export.csv").write_text(text, encoding="cp1252")
        return import_track(tmp_path / "export.csv", Rig(), known)

    return read


def check(track):
    np.testing.assert_allclose(track.tip_cm, TIPS)
    assert track.time_min.tolist() == [0, 5, 10]
    assert track.lit.tolist() == [[1, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize("tracker", EXPORTS)
def test_each_tracker_gives_the_same_track(read, known, tracker):
    check(read(EXPORTS[tracker], known))


def test_plant_tracer_millimetres_have_y_up_and_a_marked_base_is_used(read, known):
    header = "frame_number,Apex x (mm),Apex y (mm),Base x (mm),Base y (mm)\n"
    text = header + "0,110,150,100,100\n1,,,100,100\n2,80,160,100,100\n"
    check(read(text, replace(known, anchor=None, px_per_cm=None)))


def test_units_and_direction_are_asked_for_rather_than_guessed(read, known):
    with pytest.raises(GrowboxError, match=r"--px-per-cm S \(its ruler marks give 10.0\), --y-ax"):
        read(OLD_PLANT_TRACER, replace(known, px_per_cm=None))
    with pytest.raises(GrowboxError, match="below the stem base"):
        read(OLD_PLANT_TRACER, replace(known, y_up=True))
    check(read(OLD_PLANT_TRACER, replace(known, y_up=False)))


def test_one_of_several_plants_must_be_named(read, known):
    text = EXPORTS["imagej"] + "4\t2\t1\t7\t7\t-1\n"
    with pytest.raises(GrowboxError, match="markers track_1, track_2; name the tip with --marker"):
        read(text, known)
    check(read(text, replace(known, marker="Track 1")))


def test_a_written_track_reads_back_with_its_stems_and_takes_lamps_later(tmp_path, known):
    stem = np.linspace((0, 0), TIPS[0], 10)
    rows = [
        TrackRow(0, 0.0, tip_cm=(1.0, 5.0), stem_cm=stem),
        TrackRow(1, 5.0, status="no_plant"),
        TrackRow(2, 10.0, tip_cm=(-2.0, 6.0)),
    ]
    write_track(tmp_path / "track.csv", rows)
    assert np.isnan(import_track(tmp_path / "track.csv", Rig()).lit).all()
    track = import_track(tmp_path / "track.csv", Rig(), known)
    check(track)
    np.testing.assert_allclose(track.stem_cm[0], stem, atol=1e-3)


def test_a_sorted_track_is_put_back_in_order_but_two_plants_are_refused(read):
    text = "time_min,lamp,x_cm,y_cm\n10,right,-2,6\n0,left,1,5\n5,left,,\n"
    check(read(text, None))
    with pytest.raises(GrowboxError, match="comes twice"):
        read(text + "0,left,2,5\n", None)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_real_plant_tracer_exports_match_their_pixel_track(footage, known, suffix):
    cm_per_px = 2 * 0.020815272
    base_mm = (118 * cm_per_px * 10, (240 - 165) * cm_per_px * 10)
    export = footage / "tracker_exports" / f"2019-07-12 circumnutation_trackpoints.{suffix}"
    track = import_track(export, Rig(), replace(known, anchor=base_mm))
    with (footage / "circumnutation" / "labels.csv").open() as file:
        pixels = np.array(list(csv.reader(file))[1:], float)[:, 1:]
    np.testing.assert_allclose(track.tip_cm, (pixels - (118, 165)) * (1, -1) * cm_per_px, atol=0.01)


def test_a_mistyped_time_costs_only_its_own_row_and_is_named(read, caplog):
    text = "time_min,lamp,x_cm,y_cm\n0,left,1,5\n5,left,,\n70000,left,1,5\n10,right,-2,6\n"
    check(read(text, None))
    assert "line 4: the time jumps by days" in caplog.text
