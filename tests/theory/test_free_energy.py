import math

import numpy as np
import pytest

import pmle
from pmle import Signal
from theory import laws
from theory.cases import BOX, NOISE, SIGNS, SPINS, TERNARY


@pytest.mark.parametrize("cold", [0.01, 0.5, 1])
def test_the_paramagnet_is_exact(cold):
    found = pmle.free_energy(NOISE, SIGNS, SPINS, cold)
    assert found.value == pytest.approx(math.log(2) / cold + cold / 4, abs=1e-10)
    assert found.entropy == pytest.approx(math.log(2) - cold**2 / 4, abs=1e-8)
    assert not found.symmetry_broken
    assert [each.tolist() for each in found.overlap_distribution] == [[0], [1]]


@pytest.mark.parametrize(
    ("cold", "value", "within"),
    [(2, 0.7911776, 1e-7), (4, 0.766869, 1e-6), (8, 0.763635, 1e-6), (1e4, 0.76316673, 1e-7)],
)
def test_the_spin_glass(cold, value, within):
    found = pmle.free_energy(NOISE, SIGNS, SPINS, inverse_temperature=cold)
    assert found.value == pytest.approx(value, abs=within)
    assert found.converged
    assert found.symmetry_broken


def test_the_overlap_without_noise_is_curie_weiss():
    found = pmle.free_energy((0, 2, 0, 0), SIGNS, SPINS, 1)
    assert found.overlap == pytest.approx(math.tanh(2 * found.overlap))
    assert found.overlap_distribution[0] == pytest.approx([found.overlap**2], abs=1e-5)


@pytest.mark.parametrize(("cold", "broken"), [(1.4, False), (1.6, True)])
def test_three_spins_freeze_at_once(cold, broken):
    assert (
        pmle.free_energy(NOISE, SIGNS, SPINS, cold, covariance={3: 0.5}).symmetry_broken == broken
    )


def test_the_overlap_law_gives_the_energy():
    # Gaussian integration by parts: the energy is L (1 - E q^2) / 2.
    found = pmle.free_energy(NOISE, SIGNS, SPINS, 3, tol=1e-9)
    points, masses = found.overlap_distribution
    assert masses.sum() == pytest.approx(1)
    assert found.value - found.entropy / 3 == pytest.approx(
        1.5 * (1 - masses @ points**2), abs=1e-5
    )


@pytest.mark.parametrize("space", [TERNARY, BOX])
@pytest.mark.parametrize("options", [{}, {"alpha": "auto"}, {"norm": 0.5, "overlap": 0.2}])
def test_the_entropy_is_the_slope_in_temperature(space, options):
    def at(temperature):
        signal = Signal([-1, 1], [0.3, 0.7])
        return pmle.free_energy(
            (1, 0.9, 0.7, 0), signal, space, 1 / temperature, tol=1e-9, **options
        )

    slope = (at(0.2005).value - at(0.1995).value) / 1e-3
    assert at(0.2).entropy == pytest.approx(slope, abs=2e-5)


@pytest.mark.parametrize("seed", range(16))
def test_random_problems_from_hot_to_cold(seed):
    beta, signal, space, alpha = laws.random_problem(100 + seed, decades=2)
    beta = (*beta[:3], 0)
    zero = pmle.solve(beta, signal, space, alpha)
    found = [pmle.free_energy(beta, signal, space, cold, alpha) for cold in (0.01, 1, 100, 1e4)]
    assert all(each.converged for each in found)
    # Counting adds entropy, and averaging over an interval can only lose to the maximum.
    sign = -1 if isinstance(space, pmle.Interval) else 1
    gaps = sign * (np.array([each.value for each in found]) - zero.value)
    assert (np.diff(np.r_[gaps, 0]) <= laws.slack(zero, *found)).all()
    assert gaps[-1] < 2e-3


# Just below a critical temperature, one more step gains far more than its second order shows.
@pytest.mark.parametrize("seed", [653, 1076, 2531, 2935, 3912, 4736])
def test_error_bounds_hold_near_a_critical_temperature(seed):
    beta, signal, space, alpha = laws.random_problem(seed, decades=4)
    cold = 10 ** np.random.default_rng(seed + 1).uniform(-2, 4)
    found, tight = (pmle.free_energy(beta, signal, space, cold, alpha, tol) for tol in (1e-7, 5e-9))
    assert found.converged
    assert abs(found.value - tight.value) <= laws.slack(found, tight)


def test_a_signal_too_fine_to_integrate_falls_back_on_a_coarser_rule():
    problem = ((1e-4, 3000, 0, 0), Signal.uniform(-1, 2), pmle.Interval(0, 2), 100)
    found, rough = pmle.free_energy(*problem), pmle.free_energy(*problem, tol=1e-4)
    assert abs(found.value - rough.value) <= laws.slack(found, rough)
    assert found.error < 1e-6 * found.scale
