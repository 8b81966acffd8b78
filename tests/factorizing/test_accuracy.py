"""`factorize` on planted tables: better than PCA, and right about its own accuracy."""

import numpy as np
import pytest
from scipy import sparse

import pmle
from factorizing.tables import STRENGTHS, cosine, pca, planted, signal


def scales(random, shape):
    return np.outer(*(3 ** random.uniform(-0.7, 0.5, size) for size in shape))


def with_typos(L, random):
    X = L + random.standard_normal(L.shape)
    X[3, 4], X[10, 40] = 1e7, -999
    return X


def counts(L, random):
    sizes = random.normal(0, 0.5, (len(L), 1)) + random.normal(-0.5, 1, L.shape[1])
    return random.poisson(np.exp(sizes + L))


def gaps(share):
    return lambda L, r: np.where(r.random(L.shape) < share, np.nan, L + r.standard_normal(L.shape))


# The noise, the factors' laws, the loss that it calls for, and the least gain over PCA.
CASES = {
    "sparse": (gaps(0), ("sparse", "sparse"), "squares", 0.08),
    "clusters": (gaps(0), ("clusters", "normal"), "squares", 0.04),
    "Gaussian": (gaps(0), ("normal", "normal"), "squares", -0.005),
    "missing": (gaps(0.3), ("sparse", "sparse"), "squares", 0.1),
    "uneven": (lambda L, r: L + scales(r, L.shape) * r.normal(size=L.shape), (), "squares", 0.2),
    "heavy tails": (lambda L, r: L + r.standard_t(2.5, L.shape), ("signs",) * 2, "huber", 0.4),
    "typos": (with_typos, (), "huber", 0.7),
    "binary": (lambda L, r: r.random(L.shape) < 0.3 + 0.46 * L, ("signs",) * 2, "squares", 0.03),
    "counts": (counts, ("signs", "normal"), "poisson", 0.2),
}


@pytest.mark.parametrize("name", CASES)
def test_planted_factors(name):
    noise, laws, loss, gain = CASES[name]
    L, U, V, random = signal(*laws)
    X = noise(L, random)
    found = pmle.factorize(X)
    assert (found.rank, found.loss, found.objections, found.converged) == (2, loss, (), True)
    assert cosine(found.rows, U) >= cosine(pca(X), U) + gain
    # At this size a cosine varies by about 0.015 from one table to the next.
    assert found.row_cosines.mean() == pytest.approx(cosine(found.rows, U), abs=0.04)
    assert found.column_cosines.mean() == pytest.approx(cosine(found.columns, V), abs=0.04)


def test_the_factors_are_posterior_means_in_the_tables_units():
    L, U, _, random = signal()
    units, means = 10 ** random.uniform(-3, 3, (2, L.shape[1]))
    found = pmle.factorize((L + random.standard_normal(L.shape)) * units + means, 2)
    assert found.strengths == pytest.approx(STRENGTHS, rel=0.06)
    assert np.mean(found.rows**2, axis=0) == pytest.approx(found.row_cosines**2)
    assert np.abs(np.mean(found.rows * U, axis=0)) == pytest.approx(found.row_cosines**2, abs=0.06)
    assert np.median(np.outer(found.row_noise, found.column_noise / units)) == pytest.approx(
        1, 0.02
    )
    estimate = (found.reconstruct() - found.means) / units
    assert np.sum(estimate * L) / np.sum(estimate**2) == pytest.approx(1, abs=0.1)


def test_equally_strong_sparse_factors_are_kept_apart():
    X, U, _ = planted("sparse", "sparse", strengths=(2.5, 2.5))
    found = pmle.factorize(X, 2).rows
    assert np.abs(np.corrcoef(found.T, U.T)[:2, 2:]).max(axis=1).min() > 0.9


@pytest.mark.parametrize(
    ("missing", "noise", "law"),
    [
        (0, 0, "normal"),
        (0.5, 0, "normal"),
        (0.8, 1e-3, "normal"),
        (0, 0, "sparse"),
        (0.3, 1e-3, "sparse"),
    ],
)
def test_a_strong_signal_is_recovered_where_it_was_not_seen(missing, noise, law):
    L, _, _, random = signal("normal", law, 300, 200, (30, 10))
    L += np.arange(200) * 0.1
    X = np.where(random.random(L.shape) < missing, np.nan, L + noise * random.normal(size=L.shape))
    found = pmle.factorize(X)
    assert found.rank == 2 and found.converged
    assert np.std(found.reconstruct() - L) < 3e-3 * np.std(L - L.mean(axis=0))


def test_a_few_ratings_in_each_row_suffice():
    L, U, _, random = signal("normal", "normal", 1000, 500, (20, 15))
    seen = random.random(L.shape) < 0.05
    ratings = sparse.csr_array(seen * (3 + L + random.standard_normal(L.shape)))
    found = pmle.factorize(pmle.as_table(ratings, absent="missing"), 2)
    assert found.converged and cosine(found.rows, U) > 0.89
    assert found.row_cosines.mean() == pytest.approx(cosine(found.rows, U), abs=0.03)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("side", ["columns", "rows"])
def test_factors_in_a_few_lines_are_not_taken_for_their_noise(rank, side):
    random = np.random.default_rng(0)
    U, X = random.standard_normal((150, 2)), random.standard_normal((150, 1500))
    X *= np.exp(0.2 * random.standard_normal(1500))
    X[:, :6] += U.repeat(3, axis=1) * [3, -3, 3, 4, 4, -4]
    found = pmle.factorize(X if side == "columns" else X.T, rank)
    assert found.rank == 2 and not found.objections
    assert cosine(found.rows if side == "columns" else found.columns, U) > 0.95


@pytest.mark.parametrize(("mean", "excess"), [(200, 0), (1e5, 0), (500, 0.2)])
def test_large_counts_get_the_poisson_loss(mean, excess):
    L, U, _, random = signal("normal", "normal", 400, 200, (5, 4))
    logs = L * np.hypot(mean**-0.5, excess) + excess * random.standard_normal(L.shape)
    found = pmle.factorize(counts(np.log(mean) + logs, random))
    assert (found.loss, found.rank) == ("poisson", 2) and cosine(found.rows, U) > 0.9


@pytest.mark.parametrize("units", [0, 3])
def test_whole_numbers_with_a_general_factor_are_no_counts(units):
    random = np.random.default_rng(0)
    general = random.standard_normal((300, 1))
    X = (100 + 10 * general + 10 * random.normal(size=(300, 40))) * np.logspace(0, units, 40)
    found = pmle.factorize(X.round())
    assert found.loss == "squares" and cosine(found.rows, general) > 0.97


def test_a_short_wide_table():
    X, U, _ = planted("signs", "normal", 60, 3000, (1.0, 0.6))
    assert cosine(pmle.factorize(X, 2).rows, U) > cosine(pca(X), U) + 0.01


def test_a_symmetric_matrix_with_factors_that_attract_and_repel():
    _, U, _, random = signal("signs", n=600)
    noise = random.standard_normal((600, 600))
    Y = (noise + noise.T) / np.sqrt(2) + (U * [2, -1.7]) @ U.T / np.sqrt(600) + 50 * np.eye(600)
    found = pmle.factorize(Y)
    assert found.rank == 2 and cosine(found.rows, U) > 0.88 and cosine(found.columns, U) > 0.88
    assert found.row_cosines.mean() == pytest.approx(cosine(found.rows, U), abs=0.03)
    assert np.array_equal(found.reconstruct(), found.reconstruct().T)


def test_noise_is_given_no_cosine():
    tables = np.random.default_rng(0).standard_normal((30, 100, 300))
    cosines = [pmle.factorize(X, 1).row_cosines[0] for X in tables]
    assert np.count_nonzero(cosines) <= 2  # noise passes for a factor in about 1% of tables


def test_factors_beyond_the_true_rank_are_marked_and_do_no_harm():
    X, U, _ = planted()
    found = pmle.factorize(X, 6)
    assert cosine(found.rows[:, :2], U) > cosine(pmle.factorize(X, 2).rows, U) - 0.01
    assert found.row_cosines[3:].max() < 0.3 and found.strengths[-1] == 0


@pytest.mark.parametrize("name", ["clusters", "missing", "uneven", "heavy tails", "counts"])
def test_new_rows_are_estimated_as_well_as_fitted_ones(name):
    noise, laws, *_ = CASES[name]
    L, U, _, random = signal(*laws, n=1600, strengths=(4.0, 3.2))
    X = noise(L, random)
    found = pmle.factorize(X[:800], 2)
    new = found.transform(X[800:])
    assert cosine(new, U[800:]) == pytest.approx(cosine(found.rows, U[:800]), abs=0.03)
    assert new.std(axis=0) == pytest.approx(found.rows.std(axis=0), rel=0.1)
    assert np.diag(np.corrcoef(found.transform(X[:800]).T, found.rows.T), 2).min() > 0.9
    assert found.transform(X[805:807]) == pytest.approx(new[5:7], abs=1e-9)
