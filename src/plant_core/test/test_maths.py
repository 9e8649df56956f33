import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from plant_core.geometry import View, distance_to_line, line_length, resample_line
from plant_core.intervals import clustered_share, estimate, share

numbers = st.floats(-1000, 1000)
points = st.tuples(numbers, numbers)


def test_centimetres_point_right_and_up():
    assert View((100, 200), 10).to_cm((110, 150)).tolist() == [1, 5]


@given(points, points, st.floats(1, 100))
def test_pixels_come_back_from_centimetres(anchor, point, scale):
    view = View(anchor, scale)
    assert view.to_px(view.to_cm(point)) == pytest.approx(point, abs=1e-6)


@given(st.lists(points, min_size=2, max_size=8))
def test_resampled_points_lie_on_the_line_and_keep_its_ends(corners):
    line = np.array(corners)
    resampled = resample_line(line)
    assert resampled[[0, -1]] == pytest.approx(line[[0, -1]], abs=1e-6)
    assert distance_to_line(resampled, line).max() < 1e-5
    assert line_length(resampled) <= line_length(line) + 1e-6


def test_the_interval_of_a_mean_is_students():
    sample = np.random.default_rng(0).normal(size=7)
    found = estimate([*sample, None])
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert (found.low, found.high, found.count) == pytest.approx((*expected, 7))
    assert estimate([1.0]).text() == "1.00"
    assert estimate([None]) is None


@given(st.integers(0, 50), st.integers(1, 50))
def test_the_interval_of_a_share_is_wilsons(hits, misses):
    found = share(hits, hits + misses)
    expected = stats.binomtest(hits, hits + misses).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-9)


def test_a_share_of_targets_that_fail_together_has_an_interval_that_still_covers():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        found = clustered_share(rng.binomial(6, rng.beta(0.8, 0.2, 40)), [6] * 40)
        covered.append(found.low <= 0.8 <= found.high)
    assert np.mean(covered) > 0.92
