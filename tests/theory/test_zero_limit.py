"""The Gamma-limit, against independently solved cases and the zero-temperature solver."""

import math
import pickle

import numpy as np
import pytest

import pmle

SPINS, TERNARY, BINARY = pmle.Finite([-1, 1]), pmle.Finite([-1, 0, 1]), pmle.Finite([0, 1])
BOX, WIDE = pmle.Interval(-1, 1), pmle.Interval(-12, 12)
SIGNS, SPARSE = pmle.Signal.rademacher(), pmle.Signal.sparse_rademacher
NOISE = (1, 0, 0, 0)


def matched(b):
    return (b, b, b, 0)


def skewed(share):
    return pmle.Signal([-1, 1], [1 - share, share])


# The arguments; then the value, S and |M|, known to 2e-7 and 5e-6.
SOLVED = {
    "sk": ((NOISE, SIGNS, SPINS), 0.7631667265, 1, 0),
    "z2_snr_1.1": ((matched(1.21), SIGNS, SPINS), 0.5384648029, 1, 0.2628946),
    "z2_snr_2.0": ((matched(4), SIGNS, SPINS), 1.0391075088, 1, 0.9408506),
    "ternary_mle": ((matched(10), SPARSE(0.4), TERNARY), 0.8042731295, 0.5631544, 0.2410753),
    "binary_mle": (
        (matched(12), pmle.Signal.bernoulli(0.3), BINARY),
        0.5154087464,
        0.3890259,
        0.2125724,
    ),
    "sparse_above_jump": ((matched(460), SPARSE(0.04), TERNARY), 0.24299914, 0.0638053, 0.0326087),
    "negative_score": (((1, 2, 1, -1), skewed(0.7), SPINS), 0.5864206899, 1, 0.5601808),
    "corrected": (((1, 2, 1, 1), skewed(0.8), SPINS, 0.0), 0.6699055727, 1, 0.8627231),
    "box_noise": ((NOISE, SIGNS, BOX), 0.7631667265, 1, 0),
    "box_z2": ((matched(2.25), SIGNS, BOX), 0.7738998806, 0.7871021, 0.7348261),
    "box_uniform": ((matched(20), pmle.Signal.uniform(), BOX), 1.0900279137, 0.4258891, 0.284481),
    "box_wide": ((matched(4), SIGNS, WIDE), 1.5625, 1.25, 0.9682458),
}


@pytest.mark.parametrize("name", SOLVED)
def test_solved_cases(name):
    arguments, value, norm, overlap = SOLVED[name]
    limit = pmle.gamma_limit(*arguments)
    assert limit.converged
    assert limit.error < (1e-6 if isinstance(arguments[2], pmle.Finite) else 1e-4)
    assert abs(limit.value - value) <= limit.error + 2e-7
    assert abs(limit.norm - norm) <= limit.norm_error + 5e-6 < 1e-3
    assert abs(abs(limit.overlap) - overlap) <= limit.overlap_error + 5e-6 < 1e-3


@pytest.mark.parametrize(("name", "coldest"), [("sk", 32), ("ternary_mle", 16), ("box_z2", 200)])
def test_extrapolation_gains_on_the_coldest_solve(name, coldest):
    arguments, value, *_ = SOLVED[name]
    limit = pmle.gamma_limit(*arguments, coldest=coldest)
    assert limit.inverse_temperatures[-1] == coldest
    assert not limit.converged
    assert abs(limit.value - value) < min(limit.error, abs(limit.solves[-1].value - value) / 20)


def test_it_rests_on_finite_temperatures_alone():
    limit = pickle.loads(pickle.dumps(pmle.gamma_limit(NOISE, SIGNS, SPINS)))
    assert limit.inverse_temperatures.max() <= 1e4
    for cold, solve in zip(limit.inverse_temperatures, limit.solves, strict=True):
        expected = pmle.free_energy(NOISE, SIGNS, SPINS, inverse_temperature=cold)
        assert abs(solve.value - expected.value) <= solve.error + expected.error


def test_the_atom_of_a_wide_interval_is_a_quarter():
    limit = pmle.gamma_limit(matched(4), SIGNS, WIDE)
    assert abs(limit.order_parameter.atom - 0.25) <= limit.atom_error < 1e-3
    assert not limit.order_parameter.heights.any()


def test_scaled_overlap_law_converges_to_gamma():
    def mass(gamma, t):
        return np.clip(t[:, None] - gamma.breaks[:-1], 0, np.diff(gamma.breaks)) @ gamma.heights

    t = np.linspace(0, 0.98, 50)
    target = mass(pmle.solve(NOISE, SIGNS, SPINS).order_parameter, t)
    limit = pmle.gamma_limit(NOISE, SIGNS, SPINS, coldest=64)
    gaps = [np.abs(mass(solve.order_parameter, t) - target).max() for solve in limit.solves]
    assert gaps[0] > gaps[1] > gaps[2] > gaps[-1]
    assert gaps[-1] < 0.02 * target[-1]
    assert limit.order_parameter.atom <= limit.atom_error < 0.05


def test_a_slice():
    limit = pmle.gamma_limit((1, 2, 1, 0), SPARSE(0.3), TERNARY, norm=0.4, overlap=0.15)
    assert abs(limit.value - 0.2846916291) <= limit.error + 2e-8 < 1e-6


def test_a_degenerate_ground_state_keeps_its_entropy():
    # Without noise, every x with half its entries non-zero has the same value.
    limit = pmle.gamma_limit((0, 0, 1, 0), SIGNS, TERNARY, norm=0.5, overlap=0.0, coldest=64)
    assert limit.value == pytest.approx(-1 / 16, abs=1e-9)


def test_a_positive_score_has_only_its_leading_term():
    limit = pmle.gamma_limit((1, 1, 1, 0.5), skewed(0.8), pmle.Finite([-1, 2]))
    assert math.isnan(limit.value)
    assert (limit.leading, limit.norm, limit.cosine) == pytest.approx((1, 4, 0.6))


@pytest.mark.parametrize("seed", range(12))
def test_error_bars_hold_on_random_problems(seed):
    generator = np.random.default_rng(seed)
    ends = np.sort(generator.uniform(-1.5, 1.5, 3))
    space = pmle.Finite(ends) if seed % 2 else pmle.Interval(ends[0], ends[-1])
    signal = pmle.Signal(generator.normal(size=3))
    beta = (*np.exp(generator.uniform(-1, 2, 3)), [0, 0, 1, -1][seed // 2 % 4])
    alpha = [None, "auto", 0.5, None][seed // 2 % 4]
    limit = pmle.gamma_limit(beta, signal, space, alpha)
    solved = pmle.solve(beta, signal, space, alpha, tol=1e-9)  # so that its own S is good to 1e-6
    assert limit.converged
    assert abs(limit.value - solved.value) <= limit.error + solved.error
    assert abs(limit.cosine - solved.cosine) <= limit.cosine_error + solved.cosine_error
    assert abs(limit.norm - solved.norm) <= limit.norm_error + 1e-6


@pytest.mark.parametrize("name", ["tol", "coldest"])
def test_bad_input_is_named(name):
    with pytest.raises(ValueError, match=f"{name} must be positive"):
        pmle.gamma_limit(NOISE, SIGNS, SPINS, **{name: 0})


def test_the_error_holds_where_the_fits_turn_round():
    arguments = ((0.54, 10.69, 1.09, 0), SPARSE(0.79), pmle.Interval(-0.93, 1.49))
    limit = pmle.gamma_limit(*arguments)
    assert 1e-6 < abs(limit.value - pmle.solve(*arguments).value) < limit.error


@pytest.mark.parametrize("space", [pmle.Finite([1, 2]), pmle.Interval(1, 2)], ids=str)
def test_a_negative_score_that_leaves_one_vector(space):
    limit = pmle.gamma_limit((1, 2, 3, -1), skewed(0.8), space)
    assert (limit.value, limit.leading, limit.norm) == pytest.approx((0.36 - 0.75, -0.5, 1))


def test_constraints_outside_the_domain():
    assert pmle.gamma_limit(NOISE, SIGNS, SPINS, norm=0.5).value == -math.inf


def test_it_converges_where_the_entropy_is_known_less_well_than_the_value():
    arguments = ((18.176, 0.364, 1.222, 0), pmle.Signal([0.03, 0.29, 0.55]), pmle.Finite([1, 2, 5]))
    limit, solved = pmle.gamma_limit(*arguments), pmle.solve(*arguments)
    assert limit.converged
    assert abs(limit.value - solved.value) <= limit.error + solved.error < 2e-6


@pytest.mark.parametrize(
    ("arguments", "atom"),
    [
        (((0.058, 12.83, 0.044, 0), SIGNS, pmle.Interval(-1.77, 0.2)), 0),
        (((0.574, 2.89, 0, 0), pmle.Signal([0.67, 1.11, 1.26]), pmle.Interval(-1.45, 1.41)), 0),
        (
            (
                (29.496, -0.761, 28.712, 1),
                pmle.Signal.bernoulli(0.19),
                pmle.Interval(-2.25, -0.63),
                1,
            ),
            0.0024297053,
        ),
    ],
)
def test_the_error_bar_covers_a_small_atom(arguments, atom):
    limit = pmle.gamma_limit(*arguments)
    assert abs(limit.order_parameter.atom - atom) <= limit.atom_error < 0.02
