"""A converged solve has an optimal m, and its bounds hold where calibration alone once failed."""

import math

import numpy as np
import pytest

import pmle
from pmle import Finite, Interval, Signal
from theory import laws
from theory.cases import BINARY, NOISE, SIGNS, SPINS
from theory.crisanti_sommers import spherical_value

WIDE = Interval(-12, 12)  # with S = 1 it is the sphere


def test_a_step_close_to_the_end_is_found():
    found = pmle.psi(NOISE, SIGNS, WIDE, norm=1, covariance={4: 0.95, 38: 0.05})
    assert found.converged
    assert found.value == pytest.approx(1.9363188, abs=5e-8)


@pytest.mark.parametrize("seed", range(20))
def test_spherical_mixtures_match_crisanti_and_sommers(seed):
    rng = np.random.default_rng(seed)
    powers = {int(rng.integers(2, 5)), int(rng.integers(4, 9)), int(rng.integers(9, 41))}
    covariance = dict(zip(sorted(powers), rng.dirichlet([4, 0.5, 0.3][: len(powers)]), strict=True))
    field = rng.uniform(0, 0.6) * (seed % 3 == 0)
    cold = rng.uniform(1.2, 6) if seed % 2 else math.inf
    found = pmle.spin_glass(covariance, WIDE, inverse_temperature=cold, field=field, norm=1)
    volume = (math.log(2 * math.pi * math.e) / 2 - math.log(24)) / cold  # the sphere's, in the box
    exact = spherical_value(covariance, field, cold) + volume
    assert found.converged
    # The oracle's value is an upper bound, which stops within 1e-9 of the minimum.
    assert -1e-9 - found.error <= found.value - exact <= found.error
    proved = found.certificate()
    assert proved.lower <= exact <= proved.upper + 1e-9


def test_the_spherical_oracle_has_the_closed_forms():
    assert spherical_value({2: 0.5}, 0.7) == pytest.approx(math.sqrt(1.49), abs=1e-12)
    assert spherical_value({3: 0.5}, 0, 1.0) == pytest.approx(0.25, abs=1e-10)


def test_symmetry_is_broken_just_below_the_de_almeida_thouless_line():
    found = pmle.free_energy(NOISE, SIGNS, SPINS, 1 / 0.52, field=0.5, tol=1e-11)
    assert found.converged
    assert found.symmetry_broken
    assert found.value <= 0.90628991


@pytest.mark.parametrize(("field", "temperature"), [(0.1, 0.8188), (0.5, 0.5351)])
def test_the_de_almeida_thouless_line(field, temperature):
    def glass(at, **options):
        return pmle.spin_glass(inverse_temperature=1 / at, field=field, **options)

    assert glass(temperature - 1e-4).symmetry_broken
    assert not glass(temperature + 1e-4).symmetry_broken
    assert glass(temperature - 1e-4, steps=0).replicon < 0 < glass(temperature + 1e-4).replicon


def test_the_replicon_is_that_of_de_almeida_and_thouless():
    found = pmle.spin_glass(inverse_temperature=1.5, field=0.8)
    z, weights = np.polynomial.hermite_e.hermegauss(120)
    fields = 0.8 + math.sqrt(found.order_parameter.breaks[1]) * z
    exact = 1 - 1.5**2 * np.average(np.cosh(1.5 * fields) ** -4, weights=weights)
    assert found.replicon == pytest.approx(exact, abs=1e-8)


def test_the_static_and_gardner_temperatures_of_the_three_spin_model():
    def glass(temperature, **options):
        return pmle.spin_glass({3: 0.5}, inverse_temperature=1 / temperature, **options)

    assert glass(0.651383).symmetry_broken
    assert not glass(0.651387).symmetry_broken
    assert glass(0.2395, steps=1).replicon < 0 < glass(0.2405, steps=1).replicon
    # m has a cell at 0, one for each step, and one at L.
    assert [glass(at).order_parameter.heights.size for at in (0.233, 0.2405)] == [4, 3]


def test_a_warm_spiked_matrix_is_within_its_bound():
    found = pmle.free_energy((2.25, 2.25, 2.25, 0), SIGNS, SPINS, 2.52377)
    proved = found.certificate(1e-10)
    assert proved.width < 1e-9
    assert proved.lower - found.error <= found.value <= proved.upper + found.error


def test_the_entropy_is_within_its_bound():
    found = pmle.free_energy((1, 7.5, 4.1, 0), Signal.bernoulli(0.145), Finite(range(-2, 3)), 1.78)
    assert 0 < found.entropy_error < 1e-4
    assert found.entropy == pytest.approx(0.8723214, abs=1e-7)


@pytest.mark.parametrize("cold", [0.8, 2, 5])
def test_the_energy_is_the_slope_of_the_log_partition_function(cold):
    def log_sum(at):
        return at * pmle.spin_glass(inverse_temperature=at, field=0.2, tol=1e-10).value

    found = pmle.spin_glass(inverse_temperature=cold, field=0.2)
    slope = (log_sum(cold + 1e-3) - log_sum(cold - 1e-3)) / 2e-3
    assert abs(found.energy - slope) <= min(found.energy_error + 1e-6, 2e-5)


@pytest.mark.parametrize("space", [BINARY, Interval(0, 1), Finite([0, 1, 3])])
def test_a_field_can_leave_nothing(space):
    found = pmle.solve((1, 1, 1, 0), SIGNS, space, field=-1)
    assert (found.value, found.norm, found.converged) == (0, 0, True)


@pytest.mark.parametrize(
    ("rho", "space", "value"), [(2e-9, BINARY, 0.25), (1e-8, Interval(0, 1), 0.59022)]
)
def test_a_very_rare_signal_with_a_fitted_offset(rho, space, value):
    found = pmle.solve((rho**-2, rho**-2, rho**-2, 0), Signal.bernoulli(rho), space, "auto")
    assert found.converged
    assert found.error < 1e-7
    assert found.value == pytest.approx(value, abs=5e-6)


@pytest.mark.parametrize("far", [(-100, 30), (-1000, 300), (-500, 2000)])
def test_far_points_change_nothing(far):
    found = pmle.solve((4, 4, 4, 0), Signal.bernoulli(0.5), Finite([-1, 0, 1, *far]), "auto")
    assert found.converged
    assert found.value == pytest.approx(0.7286806, abs=1e-7)


@pytest.mark.parametrize("b1", [0, 1e-12])
def test_problems_without_noise_converge(b1):
    for seed in range(60):
        assert pmle.solve(*laws.random_problem(seed, 4).with_beta(0, b1)).converged, seed


@pytest.mark.parametrize(
    "seed",
    [
        *range(5, 30),
        287,
        339,
        548,
        641,
        798,
        1398,
        1970,
        100163,
        100236,
        100303,
        100355,
        100360,
        100582,
    ],
)
def test_bounds_hold_on_random_settings(seed):
    setting = laws.random_setting(seed)
    found = setting.solve()
    assert found.converged
    laws.check_bounds(setting, found, found.certificate())


@pytest.mark.parametrize("cold", [1.5, 30, 600])
def test_heat_smooths_a_continuous_signal_without_noise(cold):
    found = pmle.free_energy((0, 7, 0, 0), Signal.uniform(), SPINS, cold)
    atoms = (np.arange(200_000) + 0.5) / 200_000
    fields = 7 * found.overlap * atoms * cold
    exact = np.logaddexp(fields, -fields).mean() / cold - 3.5 * found.overlap**2
    assert found.converged
    assert abs(found.value - exact) <= found.error + 1e-11


def test_a_maximum_that_only_the_faintest_noise_shows():
    b2, b3, rho = 1.6e5, 8e-4, 0.058
    found = pmle.solve((0, b2, b3, 0), pmle.Signal.sparse_rademacher(rho), [-1, 1], "auto")
    # The entries with no signal all take one sign, which the offset absorbs.
    assert abs(found.value - (b2 * rho**2 / 2 - b3 * (1 - (1 - rho) ** 4) / 4)) <= found.error


@pytest.mark.parametrize(("seed", "entry"), [(2008653, 1), (2003316, 0.54)])
def test_a_rare_signal_beats_the_noise_that_hides_it(seed, entry):
    setting = laws.random_setting(seed)
    rho, strength = setting.problem.signal.second_moment, setting.problem.beta[1]
    at_truth = strength * rho**2 * (entry**2 / 2 - entry**4 / 4)
    assert setting.solve().value == pytest.approx(at_truth, rel=1e-5)


@pytest.mark.parametrize(("seed", "value"), [(2102789, 0.267934), (2106311, 0.0316085)])
def test_a_narrow_peak_beside_a_constant_vector_is_found(seed, value):
    assert laws.random_setting(seed).solve().value == pytest.approx(value, rel=2e-5)


@pytest.mark.parametrize(
    ("seed", "value"), [(2102757, 34.679114), (2104839, 34.567155), (2107622, 0.5463534)]
)
def test_a_high_power_of_the_covariance_hides_no_peak_near_the_top_of_s(seed, value):
    found = laws.random_setting(seed).solve()
    assert found.converged
    assert found.value == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("cold", [None, 1.0])
@pytest.mark.parametrize(("b3", "norm"), [(20, 2), (-1, 15)])
def test_a_steep_penalty_leaves_two_values_at_a_forced_mean(b3, norm, cold):
    """The gentler penalty is solved on the whole space, and the steeper one on two values."""
    space = pmle.Finite([-3, -1, 2, 5])
    gentle, steep = (
        laws.Setting(
            laws.Problem((0.04, 0.3, size, -1), pmle.Signal.rademacher(), space, None), cold, {}
        ).solve(1e-10 if size != b3 else 1e-9)
        for size in (b3, 1e3 * b3)
    )
    assert gentle.norm == pytest.approx(norm) == steep.norm
    paid = 999 * b3 * norm**2 / 4
    assert abs(steep.value + paid - gentle.value) <= laws.slack(steep, gentle)
    assert steep.cosine == pytest.approx(gentle.cosine, abs=1e-3)
    # The multipliers hold on the whole space.
    z = np.array(space.values)
    scores = steep.multipliers.mu * z**2 + steep.multipliers.rho * z
    assert np.prod(z[np.argsort(scores)[-2:]]) == -norm


@pytest.mark.parametrize("seed", [200439, 202635, 204360, 204523])
def test_the_cosines_bound_reaches_a_soft_maximum_at_zero(seed):
    setting = laws.random_setting(seed)
    found = setting.solve()
    laws.check_bounds(setting, found, found.certificate())


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(2076, id="strong continuous signal"),
        pytest.param(200646, id="far points"),
        pytest.param(201303, id="frozen near 0"),
        pytest.param(201683, id="tied constants"),
        pytest.param(203591, id="narrow violation"),
        pytest.param(203798, id="losers on a ridge"),
        pytest.param(800641, id="a corner that needs louder noise"),
        pytest.param(1001624, id="a steep covariance outside C"),
        pytest.param(204384, id="saturated in heat"),
        pytest.param(204698, id="start outside C"),
        pytest.param(701983, id="a multiplier far from its start"),
        pytest.param(702301, id="a rare signal with a forced mean"),
        pytest.param(704414, id="nearly exact with a forced mean"),
        pytest.param(802726, id="a forced mean that keeps S from 0"),
        pytest.param(1400286, id="a tangent left behind as S falls"),
        pytest.param(2008814, id="S pinned at its least by a forced mean"),
        pytest.param(904463, id="S pinned at its greatest by a forced mean"),
    ],
)
def test_hard_settings_converge(seed):
    setting = laws.random_setting(seed)
    found, tight = setting.solve(), setting.solve(1e-8)
    assert found.converged
    assert abs(found.value - tight.value) <= laws.slack(found, tight)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(204266, id="descents that stall"),
        pytest.param(700227, id="error in the norm"),
        pytest.param(800636, id="error on a mesh"),
        pytest.param(901347, id="frozen at the end"),
        pytest.param(1100515, id="8 deviations into the tail"),
        pytest.param(1200167, id="13 deviations into the tail"),
        pytest.param(902532, id="a maximum that splits"),
        pytest.param(2006879, id="an overlap between two rows of the grid"),
        pytest.param(2003659, id="a rare signal beside a ridge, in a field"),
        pytest.param(2010986, id="a ridge below the rounding of its terms"),
    ],
)
def test_bounds_hold_on_hard_settings(seed):
    setting = laws.random_setting(seed)
    found = setting.solve()
    laws.check_bounds(setting, found, found.certificate())


@pytest.mark.parametrize("distance", [3e-3, 2e-3, 1e-3, 5e-4, 1e-4])
def test_the_transition_in_zero_field(distance):
    assert pmle.spin_glass(inverse_temperature=1 + distance).symmetry_broken
    assert not pmle.spin_glass(inverse_temperature=1 - distance).symmetry_broken
    # The replicon is of second order in the distance, so its sign needs more room.
    assert pmle.spin_glass(inverse_temperature=1.001 + distance, steps=0).replicon < 0


def test_one_step_is_unstable_in_the_ground_state_of_spins_but_not_of_the_sphere():
    assert pmle.spin_glass({3: 0.5}, steps=1).replicon < 0
    assert 0 < pmle.spin_glass({3: 0.5}, WIDE, norm=1, steps=1).replicon < 1


def test_the_spherical_sk_model_is_marginal_but_symmetric():
    found = pmle.spin_glass(space=pmle.Sphere(1))
    assert not found.symmetry_broken and abs(found.replicon) < 1e-7


@pytest.mark.parametrize("depth", [50, 54, 56, 90, 300, 2000])
def test_rare_excitations_are_independent(depth):
    found = pmle.spin_glass(space=Finite([0, 1, 2]), inverse_temperature=depth / 4, field=-4)
    share = math.exp(-depth)
    assert found.converged
    assert found.value == pytest.approx(4 * share / depth, rel=1e-6, abs=0)
    assert found.entropy == pytest.approx((1 + depth) * share, rel=1e-3, abs=0)


@pytest.mark.parametrize("field", [5, 7])
def test_a_random_field_outweighs_a_uniform_one_somewhere(field):
    found = pmle.spin_glass({1: 1, 2: 1e-6}, BINARY, field=-field)
    tail = math.erfc(field / math.sqrt(2)) / 2
    exact = math.exp(-(field**2) / 2) / math.sqrt(2 * math.pi) - field * tail  # E (z - field)+
    assert found.converged
    assert found.value == pytest.approx(exact, rel=1e-6, abs=0)


def test_a_certificate_at_a_fixed_norm_is_as_narrow_as_asked():
    found = pmle.spin_glass(space=BINARY, norm=0.1)
    assert found.certificate().width <= 1e-6 * found.scale
