import math

import numpy as np
import pytest

import pmle
from pmle import Finite, Interval, Signal
from theory import laws, numpy_solver
from theory.cases import BINARY, BOX, SIGNS, SPINS, TERNARY


@pytest.mark.parametrize("seed", range(40, 80))
def test_random_problems_obey_the_laws(seed):
    assert laws.check(laws.random_problem(seed, decades=3 if seed % 2 else 8)).converged


@pytest.mark.parametrize("seed", range(12))
def test_multipliers_are_the_gradient_of_psi(seed):
    rng = np.random.default_rng(seed)
    space = (TERNARY, BOX, Finite([-1, 0.2, 0.7]), Interval(-0.5, 1))[seed % 4]
    signal = Signal([-1, 0.3, 1.2], rng.dirichlet([5, 5, 5]))
    b1, b2, b3 = rng.uniform(0.5, 2, 3)
    at = np.array([0.4, 0.1, 0.05])

    def psi(point):
        return pmle.psi((b1, b2, b3, 0), signal, space, *point, tol=1e-9)

    mu, lam, rho = psi(at).multipliers
    exact = [-mu - b3 * at[0] / 2, b2 * at[1] - lam, -rho]
    differences = [(psi(at + h).value - psi(at - h).value) / 1e-3 for h in 5e-4 * np.eye(3)]
    # The multipliers belong to the last m that was solved, and are not extrapolated.
    assert differences == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_steps_match_the_numpy_solver(seed):
    rng = np.random.default_rng(seed)
    space = (SPINS, TERNARY, BINARY)[seed % 3]
    signal = Signal.bernoulli(0.4) if space is BINARY else Signal.sparse_rademacher(0.7)
    beta = (*rng.uniform(4, 8, 3), 0)
    oracle = numpy_solver.solve(beta, signal, space, steps=2)
    found = pmle.solve(beta, signal, space, steps=2)
    assert found.value == pytest.approx(oracle.value, abs=2e-8)
    assert found.norm == pytest.approx(oracle.norm, abs=1e-5)


@pytest.mark.parametrize("half_width", [30, 1e3, 1e6])
@pytest.mark.parametrize("signal", [SIGNS, Signal.sparse_rademacher(0.5), Signal.uniform(0, 2)])
def test_a_wide_interval_gives_the_spectral_answer(half_width, signal):
    b1, b2, b3 = 2.0, 5.0, 3.0
    found = pmle.solve((b1, b2, b3, 0), signal, Interval(-half_width, half_width))
    assert found.cosine**2 == pytest.approx(1 - b1 / (b2 * signal.second_moment) ** 2, abs=1e-8)
    assert not found.symmetry_broken


@pytest.mark.parametrize("half_width", [10, 1e4, 1e8])
def test_a_fitted_offset_on_a_wide_interval(half_width):
    problem = ((4, 4, 4, 1), Signal([-1, 1], [0.2, 0.8]), Interval(-half_width, half_width))
    assert pmle.solve(*problem, "auto").value == pytest.approx(1.434077646, abs=1e-8)
    # A wider interval only dilutes the measure.
    warm = pmle.free_energy(*problem, 5, "auto").value + math.log(half_width / 20) / 5
    assert warm == pytest.approx(pmle.free_energy(*problem[:2], Interval(-20, 20), 5, "auto").value)


@pytest.mark.parametrize("space", [SPINS, TERNARY, Interval(-40, 40)])
def test_the_estimator_turns_informative_at_snr_one(space):
    below, above = (pmle.solve((s * s,) * 3 + (0,), SIGNS, space) for s in (0.9995, 1.0005))
    assert below.cosine == 0
    assert above.cosine > 1e-3
    assert len(above.maximizers) == 2


@pytest.mark.parametrize("factor", [1e-100, 1e-8, 1e8, 1e100])
def test_any_scale_of_beta(factor):
    found = pmle.solve((2.25 * factor**2, 2.25 * factor, 2.25 * factor, 0), SIGNS, SPINS)
    assert found.value / factor == pytest.approx(0.6822127034, abs=1e-7)


@pytest.mark.parametrize("unit", [1e-20, 0.3, 1e20])
def test_any_scale_of_x(unit):
    beta = (10 / unit**4, 10 / unit**4, 10 / unit**4, 0)
    signal = Signal([-unit, 0, unit], [0.2, 0.6, 0.2])
    found = pmle.solve(beta, signal, Finite([-unit, 0, unit]))
    assert (found.value, found.cosine) == pytest.approx((0.80427314, 0.507936), abs=1e-6)


def test_many_atoms_act_as_their_law():
    atoms = (np.arange(10_000) + 0.5) / 5000 - 1
    found = pmle.solve((20, 20, 20, 0), Signal.from_vector(atoms), BOX)
    assert found.value == pytest.approx(1.0900279137, abs=1e-7)


# Structure narrower than the last step, a jump of m, and a threshold close by: each once fooled
# an error bound that rested on the (k + c)^-4 law.
@pytest.mark.parametrize(
    "problem",
    [
        laws.Problem((4.75, 0.0869, 0.046, 0), SIGNS, BOX, None),
        laws.Problem((11.1, 0.104, 0.102, 0), SIGNS, TERNARY, None),
        laws.Problem((0.625, 0.052, 0.246, 0), SIGNS, Finite(np.linspace(-1, 1, 29)), None),
        laws.Problem((0.4, 0, 11.5, 0), SIGNS, BINARY, "auto"),
        laws.Problem((2.187e-4, 11.22, 0, -1), SIGNS, Finite([-1, 0, 5]), None),
        laws.Problem((5.0625e-4, 0, 2.386, -1), SIGNS, TERNARY, None),
        laws.Problem((1172.67, 0, 557.61, 0), SIGNS, Finite(np.linspace(-1, 1, 25)), None),
        laws.Problem((0.15645, 0, 2.23744, -1), SIGNS, Finite([-3, -2, 0, 1]), None),
        laws.Problem((1.02, 1.02, 1.02, 0), SIGNS, SPINS, None),
        laws.Problem((1.69, 1.69, 1.69, 0), SIGNS, TERNARY, None),
    ],
)
def test_error_bounds_hold_where_the_power_law_fails(problem):
    found = laws.check(problem, [laws.check_tighter_solve])
    assert found.converged
    assert found.cosine_error < 0.1 * max(found.cosine, 1e-3)


@pytest.mark.parametrize("b1", [0, 1e-30])
@pytest.mark.parametrize("rho", [1e-3, 1e-5, 1e-7, 1e-8, 1e-9, 5e-10])
def test_a_rare_signal_is_found_in_next_to_no_noise(rho, b1):
    found = pmle.solve((b1, 1, 1, 0), Signal.sparse_rademacher(rho), TERNARY)
    assert (4 * found.value / rho**2, found.cosine) == pytest.approx((1, 1))


def test_without_noise_the_answer_is_a_closed_form():
    found = pmle.solve((0, 1, 1, 0), Signal.sparse_rademacher(0.3), TERNARY)
    assert (found.value, found.cosine) == pytest.approx((0.3**2 / 4, 1), abs=1e-10)
    assert not found.symmetry_broken
    shrunk = pmle.solve((0, 1, 4, 0), SIGNS, BOX)
    assert (shrunk.value, shrunk.norm) == pytest.approx((1 / 16, 1 / 4), abs=1e-9)
    nothing = pmle.solve((0, 1, 3, 0), SIGNS, TERNARY)
    assert (nothing.value, nothing.norm) == (0, 0)
    assert math.isnan(nothing.cosine)


def test_a_maximum_made_by_faint_noise_scales_with_it():
    # The fitted offset leaves a ridge of constant vectors that is nearly as high.
    faint, loud = (pmle.solve((b1, 0, 1, 0), SIGNS, Interval(0, 1), "auto") for b1 in (3e-10, 3e-4))
    assert faint.value == pytest.approx(1e-6 * loud.value, rel=1e-6)


def test_faint_noise_does_not_hide_a_small_maximum():
    space = Finite([-0.86, -0.22, -0.06, 0.07, 1.71, 2.22])
    problem = ((0.0021, 8486, 99.8, 0), Signal.sparse_rademacher(0.0015), space)
    rival = pmle.psi(*problem, norm=0.008, alpha="auto")
    assert pmle.solve(*problem, "auto").value >= rival.value > 0.02


def test_a_sharp_peak_between_grid_points():
    signal = Signal([-2.113, -0.509], [0.787, 0.213])
    found = pmle.solve((0, 3, 17.6, 0), signal, Finite([0, 1]), "auto")
    assert (found.norm, found.overlap) == pytest.approx((0.787, -2.113 * 0.787))


def test_without_noise_two_constraints_meet_at_a_corner():
    # The largest norm at mean 0 mixes the two ends.
    found = pmle.solve((0, 31, -3253, -1), Signal.sparse_rademacher(0.01), Finite([-3, 1, 2, 4]))
    assert found.converged
    assert (found.norm, found.overlap) == pytest.approx((12, 0.035))


def test_without_noise_a_continuous_signal_is_integrated_finely_enough():
    # Keeping the entries with |x0| > 1 - S gives M = S - S^2 / 2.
    norm = (3 - math.sqrt(5)) / 2
    found = pmle.solve((0, 1, 1, 0), Signal.uniform(), TERNARY)
    assert abs(found.value - ((norm - norm**2 / 2) ** 2 / 2 - norm**2 / 4)) <= found.error
    assert found.converged


# With few entries not 0, m is set by the size of those entries, and not by the root of S.
@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (((0.0736188, 0, 186.853466, -1), SIGNS, Finite([-2, 0, 1]), None), 1.6791404e-07),
        (
            (
                (4.638981e-4, 0.19842846, 2395.7326, -1),
                Signal.bernoulli(0.53401034),
                TERNARY,
                161.45335,
            ),
            5.775677e-14,
        ),
    ],
)
def test_a_very_sparse_estimate(problem, value):
    found = laws.check(laws.Problem(*problem))
    assert found.converged
    assert found.value == pytest.approx(value, rel=1e-6, abs=0)


@pytest.mark.parametrize("space", [BINARY, TERNARY, Finite([0, 5])])
def test_a_constant_vector_does_not_hide_a_sparse_estimate(space):
    beta = (2e-4, 0, 2000, 0)
    found = pmle.solve(beta, Signal.uniform(), space, "auto")
    assert found.converged
    assert found.value == pytest.approx(pmle.solve(beta, SIGNS, space).value, rel=1e-6, abs=0)


@pytest.mark.parametrize("alpha", ["auto", 0, -2])
@pytest.mark.parametrize("b2", [-1e4, 1e3])
def test_the_correction_removes_a_constant_signal(b2, alpha):
    found = pmle.solve((0.01, b2, 0.1, 0), Signal([1.6]), BINARY, alpha)
    without = pmle.solve((0.01, 0, 0.1, 0), SIGNS, BINARY, alpha)
    assert found.converged
    assert (found.value, found.overlap) == pytest.approx((without.value, 1.6 * without.mean))
    assert found.functional().value == pytest.approx(found.value, rel=1e-3)


@pytest.mark.parametrize(
    "seed",
    [
        7725,  # a jump of m that spreads
        *(9793, 10436, 11158, 13147, 14671, 26959),  # an S that only the noise holds
        *(5836, 7363, 9816),  # a fitted offset, and a flat maximum in v
        51978,  # a first step of m that starts with mu far off
        *(8402, 12527),  # a ridge of constant vectors
        *(11879, 13013, 15419, 22803),  # no noise, and corners that stall the search
    ],
)
def test_error_bounds_hold_on_soft_maxima(seed):
    assert laws.check(laws.random_problem(seed, 8), [laws.check_tighter_solve]).converged


@pytest.mark.parametrize("tol", [1e-7, 5e-9])
@pytest.mark.parametrize(
    ("b3", "space", "norm"),
    [(-2.8186608e-4, Interval(-1.48, 3.38), 1.48 * 3.38), (853.96, Finite([-0.25, 1.71]), 0.4275)],
)
def test_a_mean_of_zero_is_met_at_an_end_of_the_domain(b3, space, norm, tol):
    found = pmle.solve((0, -0.0246, b3, -1), SIGNS, space, tol=tol)
    assert (found.norm, found.value) == pytest.approx((norm, -b3 * norm**2 / 4))


def test_a_point_on_the_ridge_of_constant_vectors_is_no_maximiser():
    found = pmle.solve((1, 0, 100, 0), SIGNS, Interval(0.5, 2), "auto")
    assert found.converged
    assert [each.norm for each in found.maximizers] == pytest.approx([0.3198], abs=1e-4)


def test_a_slice_without_noise_stays_below_the_maximum():
    assert laws.check(laws.random_problem(11988, 8), [laws.check_scan]).converged


def test_a_space_of_one_value_obeys_the_laws():
    assert laws.check(laws.random_problem(11698, 8)).converged


@pytest.mark.parametrize(("space", "alpha"), [(TERNARY, None), (Interval(0, 1), -4000)])
def test_a_very_sparse_estimate_keeps_its_small_overlap(space, alpha):
    problem = laws.Problem((1e-4, 90, 1577, 0), SIGNS, space, alpha)
    found = laws.check(problem, [laws.check_envelope])
    assert found.overlap > found.norm / 2  # the envelope law has checked its digits


@pytest.mark.parametrize("space", [TERNARY, BOX])
@pytest.mark.parametrize("b3", [1e-3, 1e-5, 1e-7, 1e-8])
def test_without_noise_the_cosines_bound_covers_a_weak_penalty(b3, space):
    found = pmle.solve((0, 1, b3, -1), Signal.sparse_rademacher(0.1), space)
    assert 1 - found.cosine <= found.cosine_error
    assert found.cosine_error < 1e-2 or b3 < 1e-4
