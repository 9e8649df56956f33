import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_report.charts import photos, scene, timelines
from plant_report.charts.chart import Axis
from plant_report.charts.palette import RISING, shade
from plant_report.pages import page
from plant_report.run import Run


@given(st.floats(-1e3, 1e3), st.floats(0.05, 1e4))
def test_an_axis_gets_a_few_true_ticks(low, span):
    axis = Axis("", low, low + span)
    ticks = axis.ticks()
    assert 2 <= len(ticks) <= axis.most_ticks + 1
    for value, text in ticks.items():
        assert -1e-6 <= axis.fraction(value) <= 1 + 1e-6
        assert float(text.replace("−", "-")) == pytest.approx(value, abs=span / 1000)


def test_a_line_breaks_where_the_tip_was_lost():
    points = np.array([(0, 0), (1, 1), (np.nan, np.nan), (2, 0), (4, 4)])
    assert page.svg_path(points, scene.plane("", (0, 4, 0, 4), [])) == (
        "M0 4000L1000 3000M2000 4000L4000 0"
    )


def test_each_move_takes_the_colour_of_the_lamp_that_caused_it(start_run):
    run = Run(start_run().advance().path)
    drawn = {}
    for line in scene.lines_by_lamp(run, run.series.tip_cm):
        for start, end in zip(line.points, line.points[1:], strict=False):
            if np.isfinite(start + end).all():
                drawn[tuple(start), tuple(end)] = line.legend
    assert drawn == {
        (before.seen.tip_cm, after.seen.tip_cm): f"{next(iter(before.command))} lamp"
        for before, after in zip(run.steps, run.steps[1:], strict=False)
        if before.seen.tip_cm and after.seen.tip_cm
    }


@pytest.mark.parametrize("most_bars", [1000, 50])
def test_a_lamp_lane_is_filled_for_the_hours_it_shone(start_run, monkeypatch, most_bars):
    monkeypatch.setattr(timelines, "MOST_BARS", most_bars)
    run = Run(start_run(task=Task(), controller="alternate").advance(18 * 12 + 1).path)
    lanes = [bar.points for bar in timelines.lamp_chart(run).marks]
    hours = [np.trapezoid(lane[:, 1] - lane[0, 1], lane[:, 0]) / timelines.LANE for lane in lanes]
    assert hours == pytest.approx([12, 6])


@pytest.mark.parametrize("least_px", [100, 2000])
@pytest.mark.parametrize("extent", [(-8, 8, -1, 16), (-60, 9, 3, 60)])
def test_a_cropped_photo_keeps_its_place(tmp_path, least_px, extent):
    rig = Rig()
    x, y = rig.view.to_px((4, 8)).astype(int)
    pixels = np.zeros((rig.camera.height, rig.camera.width), np.uint8)
    pixels[y - 20 : y + 21, x - 20 : x + 21] = 255
    Image.fromarray(pixels).save(tmp_path / "photo.jpg")
    photo = photos.crop(tmp_path / "photo.jpg", rig, extent, least_px)
    grey = np.asarray(photo.image.convert("L"), float)
    down, across = (np.average(index + 0.5, weights=grey) for index in np.indices(grey.shape))
    left, right, bottom, top = photo.extent
    assert left + (right - left) * across / grey.shape[1] == pytest.approx(4, abs=0.02)
    assert top - (top - bottom) * down / grey.shape[0] == pytest.approx(8, abs=0.02)


def test_a_map_has_its_first_row_lowest_and_is_clear_without_data():
    pixels = np.asarray(shade(np.array([[0.0, np.nan], [1.0, 7.0]]), RISING).convert("RGBA"))
    assert pixels[1, 0].tolist() == [0x44, 0x01, 0x54, 255]
    assert pixels[0].tolist() == [[0xFD, 0xE7, 0x25, 255]] * 2
    assert pixels[1, 1, 3] == 0
