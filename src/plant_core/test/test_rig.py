import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.rig import Rig, load_rig

CLEAN = """\
# Box 2, für Bohnen
step_min: 2.5
lamps:
  - name: left
    x_cm: -35.5
  - {name: "no", x_cm: 35, leds: 060}
flash:
  active_high: false
camera:
  anchor_px: [320.5, 430]
storage:
  nas: "Bohnen für Jörg #2"
"""


def through_excel(text, separator, columns):
    saved = io.StringIO()
    rows = ([line] + [""] * (columns - 1) for line in text.splitlines())
    csv.writer(saved, delimiter=separator).writerows(rows)
    return saved.getvalue().encode("cp1252")


def read(tmp_path, content):
    path = tmp_path / "rig.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_rig(path)


def test_values_take_the_type_of_their_key_and_paths_start_from_the_file(tmp_path):
    rig = read(tmp_path, CLEAN)
    assert (rig.lamp_names, rig.lamps[1].leds) == (("left", "no"), 60)
    assert (rig.step_min, rig.flash.active_high) == (2.5, False)
    assert rig.storage.nas == tmp_path / "Bohnen für Jörg #2"
    assert Rig.model_validate_json(rig.model_dump_json()) == rig


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("  ", "\xa0\xa0").replace("-35", "−35"),
        CLEAN.replace('"no"', "“no”").replace("false", "FALSE"),
        CLEAN.replace("Box 2,", "Box [2").replace(", ", ",\n      "),
        through_excel(CLEAN, ",", 1),
        through_excel(CLEAN, ",", 3),
        through_excel(CLEAN, ";", 3),
        through_excel(CLEAN, "\t", 2),
    ],
    ids=range(12),
)
def test_a_trip_through_windows_or_excel_changes_nothing(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "camera:\n  px_per_mc: 3",
            "line 2: unknown key camera.px_per_mc; did you mean px_per_cm?",
        ),
        ("Step_Min: 3", "did you mean step_min?"),
        ("px_per_cm: 3", "did you mean camera.px_per_cm?"),
        ("strips: {color: [1, 2, 3]}", "did you mean colour?"),
        ("lamps:\n- {nmae: a, x_cm: 1}", "line 2: unknown key lamps.nmae; did you mean name?"),
        ("zzz: 1", "the keys here are format, step_min"),
        ("step_min: 5\nduration_h: 1\nstep_min: 6", "line 3: step_min is already set on line 1"),
        ("step_min: 2,5", "write it with a decimal point"),
        ("camera: {anchor_px: [320,5, 430]}", "at most 2 items"),
        ("camera:\n  anchor_px: 320, 430", "write it in brackets"),
        ("step_min: 5 min", "it should be a valid number"),
        ("step_min: .nan", "it should be a valid number"),
        ("step_min:", "step_min is empty"),
        ("step_min:5", "holds no settings"),
        ("camera:\n  width: [1", "not valid YAML"),
        ("strips: {dma: 5}", "DMA 5 corrupts"),
        ("strips: {colour: [0, 256, 0]}", "less than or equal to 255"),
        ("strips: {pin: 4}", "pin 4 cannot drive them"),
        ("strips: {brightness: 0.001}", "no light"),
        ("flash: {pin: 10}", "also the strips' pin"),
        ("lamps: [{name: a, x_cm: 1}, {name: a, x_cm: -1}]", "same name"),
        ("lamps: [{name: a, x_cm: 35}, {name: b, x_cm: 35}]", "a lamp on each side"),
        ("lamps: [{name: off, x_cm: 1}]", "no lamp is lit"),
        ("camera: {source: footage}", "go together"),
        ("format: 2", "newer growbox"),
        ("a: &a [*a]", "nested too deeply"),
        ("a: " + "[" * 5000, "holds no settings"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\xff\xfe", "holds no settings"),
        ("\n", "is empty"),
        ("a: [" + "1," * 10**5, "too long"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_one_line_that_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(GrowboxError, match=r"rig\.yaml") as error:
        read(tmp_path, text)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("key", ["webhook", "webhook_file"])
def test_a_webhook_url_is_refused_without_being_repeated(tmp_path, key):
    with pytest.raises(GrowboxError, match="webhook_file") as error:
        read(tmp_path, f"alerts:\n  {key}: https://hooks.invalid/s3cret")
    assert "s3cret" not in str(error.value)


@given(
    st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(":-[]{}&*!,#'\"\n a1~?|", max_size=5)
)
def test_any_slip_gives_a_rig_or_one_line(tmp_path_factory, place, cut, typed):
    folder: Path = tmp_path_factory.getbasetemp()
    try:
        assert isinstance(read(folder, CLEAN[:place] + typed + CLEAN[place + cut :]), Rig)
    except GrowboxError as error:
        assert "\n" not in str(error)
