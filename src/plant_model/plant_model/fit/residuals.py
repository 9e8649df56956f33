"""Sorting what light does not explain into nutation, the detector's noise, jitter and drift."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import Floats
from plant_model.fit.individual import Course, Response, hat_basis, smoother
from plant_model.memory import Noise

SHORTEST_MIN, LONGEST_MIN = 40.0, 220.0
"""The periods of nutation that are looked for."""
BAND = 0.2
"""The nutation's frequencies, as a share of its main one."""
LONGEST_COHERENCE_MIN = 2000.0
FINEST_CM = 0.005


@dataclass(frozen=True)
class Residuals:
    period_min: float
    nutation_cm: Floats
    """The nutation's standard deviation at the course's knots."""
    noise: Noise


def sort_residuals(course: Course, response: Response) -> Residuals:
    minutes, seen = course.history.step_min, np.isfinite(response.errors)
    errors = np.interp(np.arange(len(seen)), np.flatnonzero(seen), response.errors[seen])
    period, wave = _nutation(errors / course.size**0.5, minutes)
    wave *= course.size**0.5
    hats = hat_basis(course.size, course.knots_cm)
    envelope = smoother(hats, seen) @ abs(wave) / 2**0.5

    apart = max(min(round(4 * period / minutes), len(wave) // 3), 1)
    pairs = wave[apart:] * wave[:-apart].conj()
    alike = np.clip(abs(pairs.sum()) / (abs(pairs).sum() + 1e-12), 0.1, 0.999)
    coherence = np.clip(-apart * minutes / np.log(alike), period, LONGEST_COHERENCE_MIN)

    left = response.errors - wave.real
    tip = max(_root_mean_square(np.diff(left, 2)) / 6**0.5, FINEST_CM)
    apart = max(round(20 / minutes), 1)
    walked = max(_root_mean_square(left[apart:] - left[:-apart]) ** 2 - 2 * tip**2, tip**2 / 4)
    size = _root_mean_square(course.size)
    noise = Noise(
        tip_cm=tip,
        jitter=(walked / (apart * minutes)) ** 0.5 / size,
        drift=np.clip(
            _root_mean_square(left) / _root_mean_square(hats @ response.reach_cm), 0.02, 1
        ),
        height=max(_root_mean_square(course.height_errors), FINEST_CM) / size,
        bias=np.clip(abs(response.bias), 0.01, 1),
        coherence_min=coherence,
    )
    return Residuals(period, np.maximum(envelope, FINEST_CM), noise)


def _nutation(errors: Floats, minutes: float) -> tuple[float, NDArray[np.complex128]]:
    """Return the period of the rhythm that stands out most, and that rhythm as a complex wave."""
    padded = 4 * len(errors)
    spectrum, frequencies = np.fft.fft(errors, padded), np.fft.fftfreq(padded, minutes)
    tried = 1 / np.geomspace(max(SHORTEST_MIN, 3 * minutes), LONGEST_MIN, 100)[:, None]
    apart = (frequencies[: padded // 2] / tried - 1) ** 2
    power = abs(spectrum[: padded // 2]) ** 2
    line, around = (np.exp(-apart / width**2) @ power for width in (BAND / 4, BAND))
    frequency = float(tried[(line / (around + 1e-30)).argmax(), 0])
    band = np.exp(-(((frequencies / frequency - 1) / BAND) ** 4))
    return 1 / frequency, np.fft.ifft(2 * spectrum * band)[: len(errors)]


def _root_mean_square(values: Floats) -> float:
    values = values[np.isfinite(values)]
    return float(np.sqrt((values**2).sum() / max(len(values), 1)))
