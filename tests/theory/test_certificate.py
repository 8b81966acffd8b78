"""The two-sided bound, and what message passing reaches."""

import math

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import pmle
from pmle import OrderParameter
from theory.cases import CASES, NOISE, SIGNS, SPINS, TERNARY

SK = 0.7631667265

#: Breaks, heights, and the upper and lower bounds that an independent program gives them.
WITNESSES = [
    ([0, 1], [0], 0.7978845608, 0.7627597636),
    ([0, 1], [0.81726], 0.7688280256, 0.763072339),
    ([0, 0.442115, 0.791121, 0.958762, 1], [0.28968, 0.86319, 1.84181, 5.31179],
     0.7632596863, 0.7631591892),
    ([0, 0.238087, 0.472052, 0.673383, 0.823135, 0.919692, 0.972411, 0.994679, 1],
     [0.1576, 0.45656, 0.76676, 1.15427, 1.73696, 2.7959, 5.27606, 14.83751],
     0.7631746914, 0.7631658483),
    ([0, 0.176612, 0.354253, 0.521982, 0.668132, 0.785626, 0.872984, 0.93279, 0.969817, 0.989678,
      0.998012, 1],
     [0.11752, 0.34284, 0.56405, 0.80212, 1.0868, 1.46358, 2.01443, 2.91373, 4.61101, 8.64707,
      24.28001],
     0.7631691719, 0.7631664312),
]  # fmt: skip


@pytest.mark.parametrize(("breaks", "heights", "upper", "lower"), WITNESSES)
def test_any_m_bounds_the_sk_constant_on_both_sides(breaks, heights, upper, lower):
    functional = pmle.parisi_functional(OrderParameter(breaks, heights), NOISE, SIGNS, SPINS)
    witness = functional.witness()
    assert functional.value == pytest.approx(upper, abs=2e-9)
    assert witness.algorithmic_lower == pytest.approx(lower, abs=3e-8)
    assert witness.algorithmic_lower <= witness.lower <= SK


def test_the_sk_constant_is_bracketed_to_eight_digits():
    proved = pmle.spin_glass().certificate(1e-8)
    assert proved.lower <= SK <= proved.upper < proved.lower + 1e-8
    assert proved.reachable
    assert proved.algorithmic_value == pytest.approx(SK, abs=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_the_bracket_holds_each_solved_case(name):
    case = CASES[name]
    proved = pmle.psi(*case[:3], **case.options).certificate()
    assert 0 <= proved.width < 1e-6
    assert proved.lower - case.value_within <= case.expected[0] <= proved.upper + case.value_within
    assert proved.lower <= pmle.psi(*case[:3], **case.options, tol=1e-10).value <= proved.upper


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_a_few_steps_give_a_wider_bracket(steps):
    found = pmle.spin_glass(steps=steps)
    proved = found.certificate()
    assert 0.7627 < proved.lower < SK
    assert proved.upper == pytest.approx(found.value, abs=found.error)
    assert proved.reachable is not False


def test_message_passing_stops_short_in_the_three_spin_model():
    proved = pmle.spin_glass({3: 0.5}).certificate()
    assert 0.81317 <= proved.lower <= proved.upper <= 0.8131703
    assert proved.reachable is False
    assert 0.799968 <= proved.algorithmic_value <= 0.799976 - proved.algorithmic_error


def test_the_functional_takes_an_m_that_falls():
    breaks = np.sin(np.pi * np.arange(9) / 16) ** 2
    gamma = OrderParameter(breaks, [116.06, 10.24, 2.8, 1.42, 1.05, 1.05, 1.4, 3.32])
    functional = pmle.parisi_functional(gamma, NOISE, SIGNS, SPINS, covariance={3: 0.5})
    assert functional.value == pytest.approx(0.8002296487, abs=1e-9)
    assert 0.79 < functional.witness().algorithmic_lower < 0.799976


@pytest.mark.parametrize("covariance", [{3: 0.5}, {2: 0.3, 4: 0.4}, {2: 0.5, 4: 0.02}])
def test_on_the_sphere_message_passing_reaches_the_integral_of_the_root_of_xi(covariance):
    t, weights = np.polynomial.legendre.leggauss(60)
    u = (1 + t) / 2  # q = u^2 takes away the root's singularity
    rate = sum(weight * p * (p - 1) * u ** (2 * p - 4) for p, weight in covariance.items())
    exact = weights @ (u * np.sqrt(rate))
    proved = pmle.spin_glass(covariance, pmle.Interval(-12, 12), norm=1).certificate()
    assert 0 <= exact - proved.algorithmic_value <= min(proved.algorithmic_error, 2e-6)
    assert proved.algorithmic_error < 1e-3
    assert proved.reachable == (exact > proved.lower)


def test_a_sparse_estimate_of_pure_noise_is_out_of_reach():
    dense, sparse = (pmle.spin_glass(space=TERNARY, norm=at).certificate() for at in (0.1, 0.01))
    assert 0.0601932 * (1 - 3.9e-5) <= dense.algorithmic_value <= dense.upper <= 0.0601932
    assert sparse.upper == pytest.approx(0.0024757, abs=5e-8)
    assert sparse.reachable is False
    assert 0.0024428 <= sparse.algorithmic_value <= 0.0024442


def test_a_free_energy_has_bounds_but_no_algorithmic_value():
    proved = pmle.spin_glass(inverse_temperature=2).certificate()
    assert (proved.lower, proved.upper) == pytest.approx((0.7911776, 0.7911776), abs=1e-6)
    assert proved.reachable is None
    assert math.isnan(proved.algorithmic_value)


def test_degenerate_predictions():
    assert pmle.psi(NOISE, SIGNS, SPINS, overlap=2).certificate().upper == -math.inf
    nothing = pmle.solve((0, 1, 3, 0), SIGNS, TERNARY).certificate()
    assert nothing.lower == 0 <= nothing.upper < 1e-9
    with pytest.raises(ValueError, match="no finite value"):
        pmle.solve((1, 1, 1, 1), SIGNS, SPINS).certificate()
    with pytest.raises(ValueError, match="width"):
        pmle.spin_glass().certificate(0)


@pytest.mark.parametrize("options", [{}, {"field": 0.3}, {"inverse_temperature": 4}])
def test_the_local_fields_error_bar_covers_a_finer_solve(options):
    found = pmle.spin_glass(**options).local_field_density(0.7)
    fields, density, error = found.fields, found.density, found.error
    finer = pmle.spin_glass(**options, tol=1e-11).functional().local_field_law(0.7)
    smooth = CubicSpline(finer.fields, finer.density)
    assert np.all(np.abs(smooth(fields) - density) <= error + 2e-4)  # which the spline costs
    assert error.max() < 0.05 * density.max()


@pytest.mark.parametrize("delay", [1e-9, 1e-5, 1e-3])
def test_the_local_fields_density_is_continuous_across_a_break_of_m(delay):
    functional = pmle.spin_glass(steps=3).functional()
    before, after = (functional.local_field_law(functional.gamma.breaks[2] + d) for d in (0, delay))
    assert CubicSpline(before.fields, before.density)(after.fields) == pytest.approx(
        after.density, abs=2e-3
    )
