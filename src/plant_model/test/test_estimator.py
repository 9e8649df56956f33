import numpy as np
import pytest
from plant_model.memory import TRAITS, MemoryModel, Noise

from plant_model import dynamics
from plant_model.estimator import MOST_REJECTED, SIDEWAYS, UPWARD, Estimator, NoiseScales
from plant_sim.plants.fitted import MemoryPlant

STEP_MIN = 5.0
TYPICAL = dict.fromkeys(TRAITS, 1.0) | {
    "lag_min": 25.0,
    "period_min": 80.0,
    "size": 3.0,
    "stiffness": 0.09,
    "inertia": 0.15,
}
MODEL = MemoryModel(
    sides=("left", "right"),
    plants=6,
    knots_cm=(2, 12),
    reach_cm=(1.2, 8),
    response_rate_per_min=(0.003, 0.004),
    nutation_cm=(0.05, 0.15),
    growth_cm_min=(0.003, 0.003),
    typical=TYPICAL,
    spread=np.diag([0.1**2 if t in ("arc", "size") else 0.2**2 for t in TRAITS]).tolist(),
    bias=0,
    noise=Noise(tip_cm=0.05, jitter=0.0017, drift=0.05, height=0.016, bias=0.1, coherence_min=1000),
    bending=(),
)
NEUTRAL = NoiseScales._make([1.0] * len(NoiseScales._fields))
ESTIMATOR = Estimator(MODEL, STEP_MIN, NEUTRAL)
posture_of = MODEL.curves.posture
IN_LOGARITHMS = set(TRAITS) - {"size"}


def leaning(size, light, steps):
    """Return the belief about a nutating shoot that has had this light for so many steps."""
    belief = ESTIMATOR.first(0.0, size)
    shoot = belief.shoot._replace(nutation=0.8, nutation_ahead=-0.5, drift=0.05)
    for _ in range(steps):
        shoot = advanced(shoot, [light])
    return belief._replace(shoot=shoot)


def advanced(shoot, lights):
    for light in lights:
        coherence = MODEL.noise.coherence_min
        shoot = dynamics.advance(shoot, posture_of(shoot), light, STEP_MIN, coherence)
    return shoot


def differences(shoot, lights, fields):
    """Return the true Jacobian by central differences, keyed by (field after, field before)."""

    def after(name, nudge):
        value = getattr(shoot, name)
        value = value * np.exp(nudge) if name in IN_LOGARITHMS else value + nudge
        end = advanced(shoot._replace(**{name: value}), lights)._asdict()
        return np.array([np.log(end[f]) if f in IN_LOGARITHMS else end[f] for f in fields])

    columns = [(after(name, 1e-5) - after(name, -1e-5)) / 2e-5 for name in fields]
    return by_name(np.column_stack(columns), fields)


def claimed(belief, lights):
    """Return the product of the filter's sideways Jacobians along these lights."""
    product = np.eye(len(SIDEWAYS))
    for light in lights:
        before, posture = belief.shoot, posture_of(belief.shoot)
        belief = ESTIMATOR.predict(belief, posture, light)
        *_, speed_by_lag = belief.lagging
        product = ESTIMATOR.sideways_jacobian(before, belief.shoot, posture, speed_by_lag) @ product
    return by_name(product, SIDEWAYS)


def by_name(matrix, fields):
    return {(fields[i], fields[j]): value for (i, j), value in np.ndenumerate(matrix)}


@pytest.fixture(
    params=[(4.0, 1.0, 12), (8.0, -0.6, 60), (6.0, 1.0, 250)],
    ids=["young", "leaning left", "bent far"],
)
def case(request):
    size, light, steps = request.param
    return leaning(size, light, steps), light


def test_the_jacobian_is_exact_but_for_x_and_the_period(case):
    belief, light = case
    ours, true = claimed(belief, [light]), differences(belief.shoot, [light], SIDEWAYS)
    for (row, column), value in true.items():
        if row.startswith("nutation") and column == "period_min":
            # The sine of a step's turn stands in for its angle.
            assert ours[row, column] == pytest.approx(value, rel=0.04)
        elif row != "x" or column in ("nutation", "nutation_ahead", "period_min"):
            assert ours[row, column] == pytest.approx(value, abs=1e-8), (row, column)


def test_one_step_of_x_is_overstated_by_the_inertia_left_out(case):
    belief, light = case
    shoot = belief.shoot
    ours, true = claimed(belief, [light]), differences(shoot, [light], SIDEWAYS)
    _, uptake = dynamics.uptakes(shoot.lag_min, shoot.inertia, posture_of(shoot).rate, STEP_MIN)
    assert (1 - ours["x", "x"]) * uptake == pytest.approx(1 - true["x", "x"], rel=0.03)
    for column in ("drift", "reach", "response_rate"):
        assert ours["x", column] * uptake == pytest.approx(true["x", column], rel=0.03), column


def test_the_row_of_x_holds_over_an_hour_of_steady_light(case):
    belief, light = case
    lights = [light] * 12
    ours, true = claimed(belief, lights), differences(belief.shoot, lights, SIDEWAYS)
    assert ours["x", "x"] == pytest.approx(true["x", "x"], rel=0.02)
    for column in ("drift", "reach", "response_rate"):
        assert ours["x", column] == pytest.approx(true["x", column], rel=0.06), column


def test_the_row_of_x_holds_two_hours_after_the_light_changes_sides(case):
    belief, light = case
    lights = [-light] * 24
    ours, true = claimed(belief, lights), differences(belief.shoot, lights, SIDEWAYS)
    # The entry for reach is the loosest, as it takes the last lag's output for the felt light.
    bounds = {"x": 0.01, "drift": 0.01, "lag_min": 0.015, "response_rate": 0.05, "reach": 0.2}
    for column, bound in bounds.items():
        assert ours["x", column] == pytest.approx(true["x", column], rel=bound), column


def test_the_upward_jacobian_leaves_out_only_what_a_lean_costs_growth(case):
    belief, light = case
    before = belief.shoot
    ours = by_name(ESTIMATOR.upward_jacobian(before, advanced(before, [light])), UPWARD)
    true = differences(before, [light], UPWARD)
    left_out = {("size", "size"): 2e-4, ("size", "stiffness"): 4e-3}
    for entry, value in true.items():
        assert ours[entry] == pytest.approx(value, abs=left_out.get(entry, 1e-8)), entry


def normalised_innovations(estimator, seed):
    """Return x's innovations, in stated standard deviations, for a plant drawn from the model."""
    rng, plant = np.random.default_rng(seed), MemoryPlant(MODEL, seed)

    def seen():
        return rng.normal(plant.tip_cm, MODEL.noise.tip_cm).tolist()

    belief, innovations = estimator.first(*seen()), []
    for light in np.repeat(rng.choice([-1.0, 1.0], 10), 20).tolist():
        plant.grow({"right" if light > 0 else "left": 1.0}, STEP_MIN)
        belief = estimator.predict(belief, posture_of(belief.shoot), light)
        posture, (x, y) = posture_of(belief.shoot), seen()
        expected_x, _ = dynamics.tip(belief.shoot, posture)
        _, variance = estimator.innovation_statistics(belief, posture)
        innovations.append((x - expected_x) / variance**0.5)
        belief = estimator.correct(belief, posture, x, y)
    return innovations


def test_innovations_are_white_and_as_large_as_the_filter_states():
    innovations = np.array([normalised_innovations(ESTIMATOR, seed) for seed in range(20)])
    # With 4,000 of them, each bound is about three standard errors.
    assert innovations.var() == pytest.approx(1, abs=0.07)
    assert innovations.mean() == pytest.approx(0, abs=0.05)
    assert (innovations[:, 1:] * innovations[:, :-1]).mean() == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(("scale", "least", "most"), [(0.5, 2, 5), (2.0, 0.2, 0.5)])
def test_a_wrong_noise_shows_in_the_innovations(scale, least, most):
    estimator = Estimator(MODEL, STEP_MIN, NEUTRAL._replace(tip=scale, jitter=scale))
    assert least < np.var([normalised_innovations(estimator, seed) for seed in range(3)]) < most


def test_a_tip_that_jumps_is_passed_over_until_it_stays():
    first = belief = ESTIMATOR.first(0.0, 5.0)
    posture = posture_of(belief.shoot)
    for count in range(1, MOST_REJECTED + 1):
        belief = ESTIMATOR.correct(belief, posture, 3.0, 6.0)
        assert (belief.shoot, belief.rejected) == (first.shoot, count)
        np.testing.assert_array_equal(belief.sideways, first.sideways)
    assert ESTIMATOR.correct(belief, posture, 0.0, 5.0).rejected == 0
    belief = ESTIMATOR.correct(belief, posture, 3.0, 6.0)
    assert (belief.shoot.x, belief.shoot.size, belief.rejected) == (3, 6, 0)
