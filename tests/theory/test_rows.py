"""Classes of rows, penalties, a fixed size and tensors, in the solver and the baselines."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import pmle
from pmle import L1, Finite, Interval, RowClass, Signal
from theory import uneven

SIGNS, SPINS, TERNARY = Signal.rademacher(), Finite([-1, 1]), Finite([-1, 0, 1])
LOPSIDED = Signal([-1, 1], [0.25, 0.75])
DEGREES = pmle.uneven_degrees([1, 1, 4])

# From an independent k-step solver: the value to 3e-7, and the cosine, S, R and M to 1e-5.
REFERENCE = {
    "weighted noise": (
        ((1.44, 1.44, 1.44, 0), SIGNS, SPINS),
        {"rows": pmle.uneven_noise([0.7, 1.4])},
        (0.709843, 0.743478, 1.27551, 1.27551, 1.068232),
    ),
    "unweighted noise": (
        ((16, 16, 16, 0), Signal.sparse_rademacher(0.5), TERNARY),
        {"rows": pmle.uneven_noise([0.7, 1.4], weighted=False)},
        (1.48927468, 0.705452, 0.802019, 0.575486, 0.378416),
    ),
    "missingness and L1": (
        ((49, 49, 49, 0), Signal.sparse_rademacher(0.4), Interval(-1, 1)),
        {"rows": pmle.uneven_missingness([0.3, 0.3, 0.9, 0.9, 0.9]), "penalty": L1(2)},
        (0.37236908, 0.826975, 0.209392, 0.209392, 0.205103),
    ),
    "hints and revealed labels": (
        ((0.81, 0.81, 0.81, 0), SIGNS, SPINS),
        {"rows": pmle.side_information(SIGNS, accuracy=0.7, revealed=0.1)},
        (0.55465623, 0.530796, 1, 1, 0.530796),
    ),
    "degrees": (
        ((1.44, 1.44, 0, 0), SIGNS, SPINS),
        {"rows": DEGREES, "null": "degree"},
        (0.90709604, 0.535115, 1, 1, 0.642881),
    ),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_matches_the_reference(name):
    arguments, options, (value, *others) = REFERENCE[name]
    found = pmle.solve(*arguments, **options)
    assert found.converged
    assert found.value == pytest.approx(value, abs=3e-7)
    moments = found.cosine, found.norm, found.curvature_norm, found.overlap
    assert moments == pytest.approx(others, abs=1e-5)
    bounds, law = found.certificate(), found.joint_law(512)
    assert bounds.lower - 3e-7 < value < bounds.upper + 3e-7 < bounds.lower + 1e-5
    assert 0 <= found.functional().value - bounds.lower < 1e-5
    assert law.truth @ law.probabilities @ law.estimate == pytest.approx(
        found.unweighted.overlap, abs=1e-4
    )


def test_the_degree_null_shifts_the_space():
    found = pmle.solve((9, 9, 0, 0), LOPSIDED, SPINS, rows=DEGREES, null="degree")
    assert found.value == pytest.approx(2.832114, abs=5e-6)
    assert (found.cosine, found.shift, found.overlap) == pytest.approx(
        (0.67882, 0.26735, 0.62894), abs=1e-4
    )
    assert pmle.error_rates(found).misclassification == pytest.approx((1 - 0.67882) / 2, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_obey_the_laws(seed):
    assert uneven.check(seed).converged


@pytest.mark.parametrize("space", [SPINS, TERNARY, Interval(-1, 2)], ids=str)
def test_equal_classes_are_plain_rows_and_a_common_factor_rescales_beta(space):
    plain = pmle.solve((8, 18, 4, 0), LOPSIDED, space)
    halves = pmle.solve((8, 18, 4, 0), LOPSIDED, space, rows=[RowClass(0.3), RowClass(0.7)])
    assert (halves.value, halves.cosine) == (plain.value, plain.cosine)
    atoms = zip(LOPSIDED.atoms, LOPSIDED.weights, strict=True)
    rows = [RowClass(weight, (2, 3, 0.5), Signal([atom])) for atom, weight in atoms]
    scaled = pmle.solve((2, 2, 16, 0), SIGNS, space, rows=rows)
    assert scaled.value == pytest.approx(plain.value, abs=plain.error + scaled.error)
    assert scaled.cosine == pytest.approx(plain.cosine, abs=1e-5)


@pytest.mark.parametrize("alpha", [None, 0.5, "auto"])
def test_a_common_factor_carries_through_the_score(alpha):
    plain = pmle.solve((16, 16, 16, -4), LOPSIDED, TERNARY, alpha, field=0.1)
    ridge = alpha / 4 if alpha == 0.5 else alpha
    rows = [RowClass(1, (2, 2, 2))]
    scaled = pmle.solve((4, 4, 4, -1), LOPSIDED, TERNARY, ridge, field=0.1, rows=rows)
    assert (scaled.value, scaled.cosine) == pytest.approx((plain.value, plain.cosine), abs=1e-5)


@pytest.mark.parametrize("rows", [None, pmle.uneven_noise([0.8, 1.2])])
@pytest.mark.parametrize("order", [2, 3])
def test_the_posterior_has_the_bayes_overlap(rows, order):
    prior, b = Signal([-1, 0, 1], [0.1, 0.6, 0.3]), {2: 12, 3: 110}[order]
    gibbs = pmle.free_energy(
        (b, b, b, 0), prior, TERNARY, 1, penalty=pmle.LogPrior(prior), rows=rows, order=order
    )
    best = pmle.bayes(b, prior, rows=rows, order=order)
    assert best.cosine > 0.6
    assert gibbs.unweighted.overlap == pytest.approx(0.4 * best.cosine**2, abs=1e-6)


def test_a_quadratic_penalty_is_a_multiplier_and_an_infinite_one_removes_a_value():
    beta, signal = (9, 9, 9, 0), Signal.sparse_rademacher(0.5)
    free = pmle.psi(beta, signal, TERNARY, 0.4)
    paid = pmle.psi(beta, signal, TERNARY, 0.4, penalty=lambda x: 2 + 0.7 * x * x)
    assert paid.value == pytest.approx(free.value - 2.28, abs=1e-6)
    barred = pmle.solve(beta, signal, TERNARY, penalty={-1: 0, 0: math.inf, 1: 0})
    assert barred.value == pmle.solve(beta, signal, SPINS).value


@pytest.mark.parametrize("space", [TERNARY, Interval(-1, 1), Interval(-100, 100)], ids=str)
def test_a_large_penalty_leaves_nothing(space):
    found = pmle.solve((4, 4, 4, 0), SIGNS, space, penalty=L1(30))
    assert (found.value, found.norm, found.converged) == (0, 0, True)


@pytest.mark.parametrize("weighted", [True, False])
def test_the_sphere_gives_the_top_eigenvector(weighted):
    rows = pmle.uneven_noise([0.8, 1.0, 1.3], weighted)
    found = pmle.solve((6, 6, 0, 0), SIGNS, pmle.Sphere(), rows=rows)
    assert found.unweighted.norm == 1
    assert found.cosine == pytest.approx(
        pmle.top_eigenvector((6, 6, 0, 0), SIGNS, rows=rows).cosine, abs=1e-6
    )


def test_the_orthant_gives_non_negative_pca():
    """Half of the entries are 0, which leaves the root of a half of the sphere's value."""
    assert pmle.solve((1, 0, 0, 0), SIGNS, pmle.Orthant()).value == pytest.approx(
        math.sqrt(0.5), abs=1e-7
    )


def test_a_fixed_size_with_uneven_rows_is_the_best_of_its_slices():
    arguments, rows = ((30, 30, 30, 0), Signal.sparse_rademacher(0.3), TERNARY), DEGREES
    free = pmle.solve(*arguments, rows=rows, penalty=L1(0.2))
    size = free.unweighted.norm
    fixed = pmle.solve(*arguments, rows=rows, size=size)
    assert fixed.value - 0.2 * size == pytest.approx(free.value, abs=1e-6)
    assert fixed.cosine == pytest.approx(free.cosine, abs=1e-4)


@pytest.mark.parametrize("null", [None, "degree"])
def test_a_gauss_rule_stands_for_many_scales(null):
    degrees = np.random.default_rng(0).geometric(0.2, 2000) - 1
    found = pmle.solve((4, 4, 0, 0), LOPSIDED, SPINS, rows=pmle.uneven_degrees(degrees), null=null)
    values, counts = np.unique(degrees, return_counts=True)
    # Fields that differ, however little, keep the classes apart.
    rows = [
        RowClass(count / 2000, (value / degrees.mean(),) * 3, field=1e-14 * value)
        for value, count in zip(values, counts, strict=True)
    ]
    mean = None if null is None else found.mean
    whole = pmle.psi((4, 4, 0, 0), LOPSIDED, SPINS, mean=mean, rows=rows, null=null)
    assert found.converged
    assert len(found.rows) < len(whole.rows) / 2
    assert found.value == pytest.approx(whole.value, abs=found.error + whole.error)
    assert found.cosine == pytest.approx(whole.cosine, abs=found.cosine_error + whole.cosine_error)


def test_a_continuous_law_of_scales_matches_its_own_quadrature():
    nodes, weights = np.polynomial.legendre.leggauss(8)
    rows = [RowClass(w / 2, ((1 + x / 4) ** 2, 1, 1)) for x, w in zip(nodes, weights, strict=True)]
    arguments = (16, 16, 16, 0), Signal.uniform(), Interval(-1, 1)
    found = pmle.solve(*arguments, rows=pmle.uneven_noise(stats.uniform(0.75, 0.5), weighted=False))
    assert found.value == pytest.approx(pmle.solve(*arguments, rows=rows).value, abs=2e-7)


@pytest.mark.parametrize(
    ("space", "b", "overlap"), [(SPINS, 7.0961, 0.844), (pmle.Sphere(), 8.7347, 0.803)]
)
def test_a_spiked_tensor_jumps(space, b, overlap):
    found = pmle.threshold(lambda b: pmle.solve((b, b, b, 0), SIGNS, space, order=3), (6, 10))
    assert found.jump
    assert found.location == pytest.approx(b, abs=1e-4)
    assert found.above.overlap == pytest.approx(overlap, abs=1e-3)


# At rho = 0.1 the losing branch's best M lies above rho^2. Holding it there would give 0.8897.
@pytest.mark.parametrize(
    ("order", "rho", "ratio", "cosine"),
    [(3, 0.1, 0.8905, 0.867), (3, 0.01, 0.9822, 0.977), (3, 1e-4, 0.9985, 0.997)],
)
def test_a_sparse_tensor_jumps_near_the_critical_power(order, rho, ratio, cosine):
    unit = 2 * math.factorial(order) * stats.bernoulli(rho).entropy() / rho**order
    below, above = (
        pmle.solve((b, b, b, 0), Signal.bernoulli(rho), Finite([0, 1]), order=order, size=rho)
        for b in unit * (ratio + np.array([-1e-4, 1e-4]))
    )
    assert below.cosine < 0.13
    assert above.cosine == pytest.approx(cosine, abs=1e-3)


def test_the_bayes_threshold_of_a_spherical_tensor_follows_the_closed_potential():
    """A normal signal has Q = r / (1 + r) and I = log(1 + r) / 2."""
    information, normal = 12.0, Signal.from_scipy(stats.norm())
    q = optimize.brentq(lambda q: information * q * (1 - q) / 2 - 1, 0.5, 1)
    assert pmle.bayes(information, normal, order=3).cosine ** 2 == pytest.approx(q, abs=1e-6)
    assert pmle.state_evolution(information, normal, order=3).cosine == 0
    assert pmle.bayes(8.5, normal, order=3).cosine == 0


def test_the_baselines_of_uneven_rows():
    rows = pmle.uneven_noise([0.7, 1.4])
    assert pmle.state_evolution(1.44, SIGNS, rows=rows).cosine == pytest.approx(0.81567, abs=1e-4)
    below, above = (pmle.bayes(s**2, SIGNS, rows=DEGREES).cosine for s in (0.8164, 0.8166))
    assert below == 0 < above
    hinted = pmle.side_information(SIGNS, 0.7, 0.1)
    assert pmle.bayes(0, SIGNS, rows=hinted).cosine ** 2 == pytest.approx(0.1 + 0.9 * 0.4**2)
    onset = pmle.threshold(
        lambda s: pmle.solve((s * s, s * s, 0, 0), SIGNS, SPINS, rows=DEGREES), (0.8, 0.9)
    )
    assert onset.location == pytest.approx(0.837, abs=0.002)


def test_a_covariance_with_a_signal_says_that_it_is_no_tensor():
    assert "order=" in pmle.solve((9, 9, 9, 0), SIGNS, SPINS, covariance={3: 0.5}).message
    assert "order=" not in pmle.solve((9, 9, 9, 0), SIGNS, SPINS, order=3).message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (lambda: {"rows": [RowClass(0.5), RowClass(0.4)]}, "add up to 1"),
        (lambda: {"rows": []}, "add up to 1"),
        (lambda: {"rows": [RowClass(1, (1, -1, 1))]}, "cannot be negative"),
        (lambda: {"rows": [RowClass(1, (0, 1, 1))]}, "without data"),
        (lambda: {"rows": [RowClass(1, (0, 0, 0))]}, "no data"),
        (lambda: {"rows": pmle.uneven_missingness([0.5, 1.5])}, "cannot be 1.5"),
        (lambda: {"penalty": L1(-1)}, "without bound"),
        (lambda: {"penalty": lambda x: np.log(abs(x))}, "unbounded"),
        (lambda: {"penalty": np.sqrt}, "not a number"),
        (lambda: {"penalty": lambda x: math.inf}, "infinite"),
        (lambda: {"penalty": abs, "rows": [RowClass(1, space=Interval(0, 1))]}, "must be pmle.L1"),
        (lambda: {"size": 0.5, "rows": [RowClass(1, space=Finite([0, 1, 2]))]}, "one modulus"),
        (lambda: {"order": 3, "alpha": 0}, "well scored"),
        (lambda: {"order": 1}, "at least 2"),
        (lambda: {"null": "rows"}, "null must be"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        pmle.solve((1, 1, 1, 0), SIGNS, TERNARY, **options())
