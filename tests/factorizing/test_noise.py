"""No factor is found in noise, and no accuracy is stated where the noise does not fit."""

import numpy as np
import pytest
from scipy import sparse

import pmle
from factorizing.tables import cosine, planted, signal

SHAPE = (120, 60)


def uneven(random):
    return np.outer(*(3 ** random.uniform(-1, 1, size) for size in SHAPE))


NULLS = {
    "even": lambda r: r.standard_normal(SHAPE),
    "wide": lambda r: r.standard_normal((20, 300)),
    "uneven": lambda r: uneven(r) * r.standard_normal(SHAPE),
    "uneven and skewed": lambda r: uneven(r) * (r.exponential(size=SHAPE) - 1),
    "a few noisy columns": lambda r: r.standard_normal(SHAPE) * np.where(np.arange(60) < 5, 9, 1),
    "Cauchy": lambda r: r.standard_cauchy(SHAPE),
    "missing": lambda r: np.where(r.random(SHAPE) < 0.5, np.nan, r.standard_normal(SHAPE)),
    "symmetric": lambda r: (lambda noise: noise + noise.T)(r.standard_normal((80, 80))),
    "counts": lambda r: r.poisson(uneven(r)),
    "overdispersed counts": lambda r: r.poisson(r.gamma(8, uneven(r) * r.lognormal(1, 2, 60))),
    "sparse": lambda r: sparse.csr_array(r.random((200, 100)) < r.uniform(0.01, 0.2, 100)),
}


@pytest.mark.parametrize("name", NULLS)
def test_noise_has_rank_zero(name):
    ranks = [pmle.factorize(NULLS[name](np.random.default_rng(s)), seed=s).rank for s in range(30)]
    assert np.count_nonzero(ranks) <= 2  # at level 1%, more has a chance of 0.3%


def test_rank_zero_is_the_columns_means():
    X = NULLS["even"](np.random.default_rng(0)) + np.arange(60)
    found = pmle.factorize(X)
    assert found.rows.shape == (120, 0) and found.transform(X[:3]).shape == (3, 0)
    assert found.reconstruct() == pytest.approx(np.tile(X.mean(axis=0), (120, 1)), abs=0.03)


@pytest.mark.parametrize("rank", [2, None])
def test_correlated_noise_gets_factors_and_an_objection(rank):
    L, U, _, random = signal(n=400, p=200, strengths=(8, 6))
    noise = random.standard_normal((400, 201))
    found = pmle.factorize(L + noise[:, 1:] + noise[:, :-1], rank)
    assert found.objections and "Objection" in str(found)
    assert np.isnan(found.row_cosines).all() and np.isnan(found.column_cosines).all()
    assert cosine(found.rows[:, :2], U) > 0.85


@pytest.mark.parametrize("seed", range(5))
def test_a_rank_that_cuts_between_close_factors_gets_an_objection(seed):
    random = np.random.default_rng(seed)
    U, V = (np.linalg.qr(random.standard_normal((n, 8)))[0] for n in (600, 300))
    X = 40 * U @ V.T + random.standard_normal((600, 300))
    assert "weakest factors" in pmle.factorize(X, 5).objections[0]
    assert not pmle.factorize(X, 8).objections


def test_a_few_columns_get_an_objection():
    X, _, _ = planted("normal", "normal", 300, 6, (30, 20))
    assert "too few columns" in pmle.factorize(X, 2).objections[0]


def test_the_bulks_width_matches_all_the_eigenvalues():
    random = np.random.default_rng(0)
    noise = random.standard_normal((900, 301))
    X = noise[:, 1:] + 0.3 * noise[:, :-1]
    values = np.linalg.eigvalsh(np.corrcoef(X.T))[:-1]
    expected = values.var() / values.mean() ** 2 * 3
    assert pmle.factorize(X, 1).bulk_width == pytest.approx(expected, rel=0.05)


def test_the_spectrum_follows_the_law_of_the_noise():
    X, _, _ = planted()
    values, noise = pmle.factorize(X).spectrum(20)
    exact = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:20] / (799**0.5 + 20)
    assert values == pytest.approx(exact, rel=0.01)
    assert np.isnan(noise[:2]).all() and values[2:] == pytest.approx(noise[2:], abs=0.015)


def test_a_block_of_missing_entries_leaves_the_noise_even():
    L, _, _, random = signal("normal", "normal", 300, 160, (8, 8))
    X = L + random.standard_normal(L.shape)
    X[:150, :80] = np.nan
    found = pmle.factorize(X)
    assert found.rank == 2
    assert np.outer(found.row_noise, found.column_noise) == pytest.approx(1, abs=0.15)


def test_a_wide_table_of_independent_noise_gets_no_objection():
    X, _, _ = planted("normal", "normal", 20, 10_000, (1.4, 1.0))
    found = pmle.factorize(X, 2)
    assert not found.objections and found.row_noise == pytest.approx(1, abs=0.04)


def test_repeated_rows_do_not_pass_for_a_table_without_noise():
    random = np.random.default_rng(0)
    X = random.standard_normal((40, 40)) / np.arange(1, 41) @ random.standard_normal((40, 600))
    X[:2] = X[2:4]
    found = pmle.factorize(X)
    assert found.objections and 0.5 < np.median(found.row_noise) < 2


def test_outliers_in_new_rows_are_clipped():
    L, U, _, random = signal("normal", "normal", 500, 200, (8, 6))
    X = L + random.standard_cauchy(L.shape)
    assert cosine(pmle.factorize(X[:300], 2).transform(X[300:]), U[300:]) > 0.85
