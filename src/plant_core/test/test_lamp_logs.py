from datetime import datetime, timedelta, timezone

import pytest

from plant_core.errors import GrowboxError
from plant_core.io.lamp_logs import read_lamp_log
from plant_core.rig import Rig

START = datetime(2027, 3, 12, 23, 50)


def lamps(tmp_path, text, dated=True):
    (tmp_path / "lamps.csv").write_text(text)
    log = read_lamp_log(tmp_path / "lamps.csv", Rig())
    times = [frame * 7.7 for frame in range(5)]
    taken = [START + timedelta(minutes=t) if dated else None for t in times]
    return [log.lamp_at(frame, times[frame], taken[frame]) for frame in range(5)]


@pytest.mark.parametrize(
    "text",
    [
        "frame,lamp\n0,left\n1,left\n2,left\n3,right\n4,right\n",
        "Lamp;Frame\nRIGHT ;3\nLeft;0\n",
        "time_min,lamp\n0,left\n23.1,right\n",
        "Time (s),lamp\n0,left\n1386,right\n",
        "time,lamp\n2027-03-12T23:50:00,left\n2027-03-13T00:10:00,right\n",
        "time,lamp\n2027:03:12 23:50:00,left\n2027:03:13 00:10:00,right\n",
        "date,time,lamp\n12.03.2027,23:50,left\n13.03.2027,00:10,right\n",
        "timestamp,lamp\n3/12/2027 11:50 PM,left\n3/13/2027 12:10 AM,right\n",
        "time,lamp\n2027-03-12T23:50+02:00,left\n2027-03-13T00:10+02:00,right\n",
        "timestamp,lamp\n12 Mar 2027 23:50,left\n13 Mar 2027 00:10,right\n",
    ],
)
def test_every_form_of_log_gives_the_same_lamps(tmp_path, text):
    assert lamps(tmp_path, text) == ["left", "left", "left", "right", "right"]


@pytest.mark.parametrize(
    "switch",
    [
        "2027-03-12T22:10:00Z",
        "2027-03-12 22:10 UTC",
        "2027-03-13 00:10+02:00",
        "2027-03-12 23:10 UTC+1",
    ],
)
def test_a_log_and_photos_in_different_time_zones_are_matched_by_their_offsets(tmp_path, switch):
    (tmp_path / "lamps.csv").write_text(f"time,lamp\n2027-03-12T20:00Z,left\n{switch},right\n")
    log, start = (
        read_lamp_log(tmp_path / "lamps.csv", Rig()),
        START.replace(tzinfo=timezone(timedelta(hours=2))),
    )
    taken = [start + timedelta(minutes=7.7 * frame) for frame in range(5)]
    assert [log.lamp_at(0, None, moment) for moment in taken] == ["left"] * 3 + ["right"] * 2


def test_frames_before_the_log_have_no_lamp(tmp_path):
    assert lamps(tmp_path, "frame,lamp\n2,left\n4,off\n") == ["", "", "left", "left", "off"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,lamp\n0,top\n", "no lamp 'top'; use one of left, right"),
        ("frame,lamp\n0,left\n0,right\n", "another lamp"),
        ("time,lamp\n01/02/2027 10:00,left\n", "day-first or month-first"),
        ("time,lamp\n2027-03-12 10:00Z,left\n2027-03-12 11:00,right\n", "no offset"),
        ("time,lamp\n360,left\n", "no unit"),
        ("time,lamp\n06:00,left\n", "no full date"),
        ("time,lamp\n2027-03-12 10:00,left\n", "frames have no dates"),
    ],
)
def test_ambiguous_logs_name_the_cause(tmp_path, text, cause):
    with pytest.raises(GrowboxError, match=cause):
        lamps(tmp_path, text, dated=False)
