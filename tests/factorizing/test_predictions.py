"""The predictions for tables: against reference values, plain iteration and simulation."""

import math

import numpy as np
import pytest
from scipy import stats

import pmle
from pmle.theory.scalar_channel import posterior

SIGNS, NORMAL = pmle.Signal.rademacher(), pmle.Signal.from_scipy(stats.norm())
SPARSE = pmle.Signal([-(10**0.5), 0, 10**0.5], [0.05, 0.9, 0.05])


def cosines(accuracy):
    return accuracy.cosine, accuracy.column_cosine


@pytest.mark.parametrize(
    ("s", "columns", "singular", "passing"),
    [
        (4, SPARSE, (0.763763, 0.83666), (0.8741, 0.9916)),
        (2.56, SPARSE, (0.624561, 0.706858), (0.7615, 0.9258)),
        (2.25, NORMAL, (0.565916, 0.64715), (0.5886, 0.6619)),
    ],
)
def test_reference_values(s, columns, singular, passing):
    table = SIGNS, 0.5, columns
    assert cosines(pmle.top_eigenvector((s, s, s, 0), *table)) == pytest.approx(singular, abs=1e-6)
    assert cosines(pmle.state_evolution(s, *table)) == pytest.approx(passing, abs=3e-4)
    assert cosines(pmle.bayes(s, *table)) == pytest.approx(passing, abs=3e-4)


def iterated(J, a, u, v, start):
    """State evolution from a share of the largest overlap, and the potential where it ends."""
    qv = start * v.second_moment
    for _ in range(400):
        rows = posterior(a * J * qv, u.atoms, u.weights)
        columns = posterior(J * rows.overlap, v.atoms, v.weights)
        qu, qv = rows.overlap, columns.overlap
    gain = a * J * (qv * u.second_moment + qu * v.second_moment - qu * qv) / 2
    found = math.sqrt(qu / u.second_moment), math.sqrt(qv / v.second_moment)
    return gain - rows.information - a * columns.information, found


@pytest.mark.parametrize(
    ("s", "a", "u", "v"),
    [
        (0.8, 1, pmle.Signal.sparse_rademacher(0.02), pmle.Signal.sparse_rademacher(0.02)),
        (0.3, 1, pmle.Signal.sparse_rademacher(0.02), pmle.Signal.sparse_rademacher(0.02)),
        (0.4, 2, pmle.Signal.bernoulli(0.01), pmle.Signal.bernoulli(0.02)),
        (0.5, 0.3, pmle.Signal.bernoulli(0.3), SIGNS),
        (0.2, 100, SIGNS, pmle.Signal.uniform()),
        (3, 0.01, SIGNS, pmle.Signal([2.0])),
    ],
)
def test_fixed_points_match_plain_iteration(s, a, u, v):
    J = s / u.second_moment / v.second_moment
    low, high = iterated(J, a, u, v, 1e-9), iterated(J, a, u, v, 1)
    assert cosines(pmle.state_evolution(J, u, a, v)) == pytest.approx(low[1], abs=1e-5)
    assert cosines(pmle.bayes(J, u, a, v)) == pytest.approx(max(low, high)[1], abs=1e-5)


@pytest.mark.parametrize("s", [0, 0.5, 1.3, 9, 1e6, math.inf])
def test_a_square_table_is_like_a_symmetric_matrix(s):
    for predict in (pmle.bayes, pmle.state_evolution):
        table, matrix = predict(s, SPARSE, 1), predict(s, SPARSE)
        assert cosines(table) == pytest.approx([matrix.cosine] * 2, abs=1e-7)
        assert table.matrix_mmse == pytest.approx(matrix.matrix_mmse, abs=1e-7)


def test_a_required_size_is_the_least_and_simulates_as_predicted():
    design = pmle.TableDesign(0.1, SIGNS, SPARSE)
    columns, rows = design.required_columns(0.9, 600), design.required_rows(0.9, 300, of="columns")
    assert design.predict(600, columns - 1).cosine < 0.9 <= design.predict(600, columns).cosine
    assert (
        design.predict(rows - 1, 300).column_cosine < 0.9 <= design.predict(rows, 300).column_cosine
    )
    assert design.required_columns(0.9, 600, method="pca") > 1.5 * columns
    simulated = design.simulate(600, columns, trials=20)
    assert simulated.cosine == pytest.approx(0.9, abs=0.01 + 3 * simulated.error)
    with pytest.raises(ValueError, match="needs more columns"):
        design.required_rows(0.99, columns=50)
    with pytest.raises(ValueError, match="give its aspect"):
        pmle.bayes(2, SIGNS, column_signal=SPARSE)
    with pytest.raises(ValueError, match="aspect must be positive"):
        pmle.bayes(2, SIGNS, 0)


@pytest.mark.parametrize("rank", [1, 2])
def test_the_posterior_under_a_mixture_matches_a_sum_over_a_grid(rank):
    from pmle._native import search

    random = np.random.default_rng(rank)
    weights, means = np.array([0.5, 0.3, 0.2]), random.standard_normal((3, rank))
    roots = random.standard_normal((3, rank, rank))
    roots[0], roots[1, :, 1:] = 0, 0  # an atom, and a Gaussian along a line
    observed, precisions = 2 * random.standard_normal((rank, 5)), random.uniform(0.2, 2, 5)
    line = np.linspace(-8, 8, 201)
    normals = np.stack(np.meshgrid(*[line] * rank), -1).reshape(-1, rank)
    points = np.concatenate(
        [mean + normals @ root.T for mean, root in zip(means, roots, strict=True)]
    )
    masses = np.outer(weights, np.exp(-np.sum(normals**2, axis=1) / 2)).ravel()
    prior = weights, means.T.ravel(), roots.transpose(0, 2, 1).ravel()
    found = search.row_posteriors(prior, observed, precisions)[0]
    for y, w, mean in zip(observed.T, precisions, found.T, strict=True):
        shares = masses * np.exp(-np.sum((y - np.sqrt(w) * points) ** 2, axis=1) / 2)
        assert mean == pytest.approx(shares @ points / shares.sum(), abs=1e-8)
