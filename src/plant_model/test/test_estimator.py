import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import Forecaster, dynamics
from plant_model.arithmetic import exp, fading, turn
from plant_model.dynamics import (
    BASE,
    LAGS_MIN,
    LENGTH,
    PERIODS,
    SIDEWAYS,
    UPWARD,
    Shoot,
)
from plant_model.estimator import MOST_REJECTED, Estimator
from plant_model.history import samples
from plant_model.prior import built_in_prior
from plant_model.response import RATES, gains_for
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import plants_named

ESTIMATOR, SEEDS = Estimator(), st.integers(0, 10**6)
LEFT, RIGHT = {"left": 1.0}, {"right": 1.0}


def any_shoot(seed):
    rng = np.random.default_rng(seed)
    upward = (
        rng.uniform(0.05, 0.3, UPWARD)
        + np.eye(UPWARD)[LENGTH] * rng.uniform(1, 20)
        + np.eye(UPWARD)[0]
    )
    lags, sideways = rng.uniform(-1, 1, len(LAGS_MIN)), rng.uniform(-0.2, 0.2, SIDEWAYS)
    return Shoot(tuple(lags), rng.normal(), tuple(sideways), tuple(upward))


def differences(function, shoot, part):
    """Return the true Jacobian by central differences."""
    state = np.array(getattr(shoot, part))
    nudged = (
        np.array(
            [
                function(shoot._replace(**{part: tuple(row)}))
                for row in state + nudge * np.eye(len(state))
            ]
        )
        for nudge in (1e-6, -1e-6)
    )
    return np.subtract(*nudged).T / 2e-6


def advanced(shoot):
    return dynamics.advance(shoot, dynamics.posture_of(shoot), 0.4, 5.0, ESTIMATOR.persistence)


@given(SEEDS)
def test_the_process_jacobians_are_the_true_ones(seed):
    shoot = any_shoot(seed)
    turns = dynamics.rotations(shoot, ESTIMATOR.persistence, 5.0)
    ours = ESTIMATOR.sideways_jacobian(advanced(shoot), turns, 5.0)
    true = differences(lambda each: advanced(each).sideways, shoot, "sideways")
    assert np.delete(ours, PERIODS, 1) == pytest.approx(np.delete(true, PERIODS, 1), abs=1e-7)
    # The sine of a step's turn stands in for its angle, and damping's small part is left out.
    assert ours[:, PERIODS] == pytest.approx(true[:, PERIODS], rel=0.06, abs=0.008)
    ours = ESTIMATOR.upward_jacobian(dynamics.posture_of(shoot), 5.0)
    assert ours == pytest.approx(
        differences(lambda s: advanced(s).upward, shoot, "upward"), abs=2e-3
    )


@given(SEEDS)
def test_the_measurement_jacobians_are_the_true_ones(seed):
    def tip(shoot):
        return dynamics.tip(shoot, dynamics.posture_of(shoot))

    shoot = any_shoot(seed)
    x, y = ESTIMATOR.measurement_jacobians(shoot, dynamics.posture_of(shoot))
    assert x == pytest.approx(differences(tip, shoot, "sideways")[0], abs=1e-6)
    true = differences(tip, shoot, "upward")[1]
    assert np.delete(y, LENGTH) == pytest.approx(np.delete(true, LENGTH), abs=1e-6)
    assert y[LENGTH] == pytest.approx(true[LENGTH], abs=0.35)


@given(st.floats(40, 300), st.floats(0.5, 10), st.floats(-4, 4))
def test_the_arithmetic_is_near_the_true_functions(period, minutes, power):
    angle = math.tau * minutes / period
    assert turn(period, minutes) == pytest.approx((math.cos(angle), math.sin(angle)), abs=1e-3)
    assert fading(period, minutes) == pytest.approx(math.exp(-minutes / period), abs=3e-3)
    assert exp(power) == pytest.approx(math.exp(power), rel=1e-3)


@given(st.floats(10, 50), st.floats(50, 200))
def test_the_gains_can_stand_for_a_late_and_slow_response(delay, slowness):
    gains = gains_for((1 + RATES * delay / 3) ** -3 / (1 + RATES * slowness))
    lags, true = (0.0,) * len(LAGS_MIN), np.zeros(4)
    for _ in range(600):
        lags = dynamics.felt(lags, 1.0, 1.0)
        true += -np.diff(true, prepend=1.0) / (*[delay / 3] * 3, slowness)
        assert gains @ lags[1:] == pytest.approx(true[-1], abs=0.06)


def watched(plant, steps, light=lambda step: (LEFT, RIGHT)[step // 50 % 2], noise_cm=0.05):
    forecaster, rng, innovations = Forecaster(), np.random.default_rng(0), []
    for step in range(steps):
        plant.grow(light(step), 5)
        forecaster.observe(5 * step, rng.normal(plant.tip_cm, noise_cm), light(step))
        innovations += [miss.cm / miss.variance**0.5 for miss in forecaster.innovations]
    return forecaster, np.array(innovations)


@pytest.mark.parametrize("noise_cm", [0.05, 0.2])
def test_it_learns_the_noise_so_that_innovations_are_as_large_as_it_states(noise_cm):
    later = np.concatenate(
        [watched(Bean(seed), 700, noise_cm=noise_cm)[1][350:] for seed in range(3)]
    )
    assert 0.4 < later.var() < 1.5


@pytest.mark.parametrize("family", ["climbing_bean", "sunflower"])
def test_it_finds_the_period_of_fast_and_of_slow_nutation(family):
    found = []
    for plant in map(plants_named(family, Rig()).make, range(5)):
        (belief,) = watched(plant, 600, lambda step: {})[0].beliefs
        period = dynamics.periods_min(belief.shoot)[np.argmax(belief.variances.sways)]
        found.append(period / plant.state.traits.period_min)
    assert np.median(abs(np.log(found))) < 0.15


def test_a_forecast_follows_the_light_to_come_and_changes_nothing():
    forecaster, _ = watched(bean := Bean(1), 330)
    twin, lights = copy.copy(forecaster), [RIGHT] * 24
    tips = forecaster.predict(lights)
    assert forecaster.predict([LEFT] * 24)[-1, 0] < tips[-1, 0] - 2
    np.testing.assert_array_equal(twin.predict(iter(lights)), tips)
    before = bean.tip_cm
    bean.grow(RIGHT, 120)
    assert math.dist(tips[-1], bean.tip_cm) < math.dist(before, bean.tip_cm) / 3
    twin.observe(10**6, (0, 5), None)
    np.testing.assert_array_equal(forecaster.predict(lights), tips)
    assert forecaster.predict([]).shape == (0, 2)


def test_a_forecaster_needs_a_tip_and_times_that_rise():
    forecaster = Forecaster()
    forecaster.observe(0, (math.nan, math.nan), None)
    with pytest.raises(ValueError, match="observe a tip first"):
        forecaster.predict([LEFT])
    with pytest.raises(ValueError, match="must rise"):
        forecaster.observe(-5, (0, 3), LEFT)


def test_a_tip_that_jumps_is_passed_over_until_it_stays():
    def seeing(belief, x, y):
        return ESTIMATOR.correct(belief, ESTIMATOR.innovations(belief, x, y), 5.0)

    first = belief = seeing(ESTIMATOR.first(built_in_prior(), 0.0, 5.0), 0.0, 5.0)
    for count in range(1, MOST_REJECTED + 1):
        belief = seeing(belief, 3.0, 6.0)
        assert (belief.shoot, belief.rejected) == (first.shoot, count)
        np.testing.assert_array_equal(belief.sideways, first.sideways)
    assert seeing(belief, 0.0, 5.0).rejected == 0
    shoot = (belief := seeing(belief, 3.0, 6.0)).shoot
    assert (shoot.sideways[BASE], shoot.upward[LENGTH], belief.rejected) == pytest.approx((3, 6, 0))


def test_samples_share_out_the_light_and_keep_what_is_unknown_so():
    lit = np.array([[0, 0], [0, 1], [1, 0], [np.nan, np.nan]])
    track = Track(
        "", np.array([0, 2.5, 10, 25]), lit, np.array([[0.0, 1], [1.5, 1], [np.nan] * 2, [5, 1]])
    )
    assert list(samples(track, Rig(), least_min=5)) == [
        (0, (0, 1), None, 0),
        (10, None, {"left": 0.75, "right": 0.25}, 2),
        (25, (5, 1), None, 3),
    ]
