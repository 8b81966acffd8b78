"""Tables far from the model: small real ones, a noisy line, rare entries, ties and outliers."""

import numpy as np
import pytest
from sklearn import datasets

import pmle
from factorizing.tables import cosine


def rank_one(seed, size=0.12, shape=(600, 300)):
    random = np.random.default_rng(seed)
    u, v = (random.standard_normal((n, 1)) for n in shape)
    return size * u @ v.T, u, v, random


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_the_fit_of_a_real_table_beats_its_means(name, seed):
    X = getattr(datasets, f"load_{name}")().data[:600]
    X = X[np.random.default_rng(seed).random(len(X)) < 0.7]
    found, units = pmle.factorize(X, seed=seed), X.std(axis=0) + 0.1 * X.std(axis=0).mean()
    assert np.std((found.reconstruct() - X) / units) < 0.8 * np.std((X.mean(axis=0) - X) / units)
    assert np.std(found.transform(X) - found.rows) < 0.5


@pytest.mark.parametrize("seed", [3, 8, 13, 14])
@pytest.mark.parametrize("side", [0, 1])
def test_one_noisy_line_does_not_spoil_the_factor(side, seed):
    L, u, v, random = rank_one(seed)
    noise = random.standard_normal(L.shape)
    noise.swapaxes(0, side)[0] *= 1000
    found = pmle.factorize(L + noise)
    assert cosine(found.rows, u) == pytest.approx(found.row_cosines[0], abs=0.05)
    assert cosine(found.columns, v) == pytest.approx(found.column_cosines[0], abs=0.05)


@pytest.mark.parametrize("density, stated", [(0.003, False), (0.008, True)])
def test_rare_entries_get_no_false_accuracy(density, stated):
    random = np.random.default_rng(3)
    u, v = (random.choice([-1.0, 1.0], (n, 1)) for n in (2000, 1000))
    found = pmle.factorize(random.random((2000, 1000)) < density * (1 + 0.9 * u @ v.T), 1)
    assert cosine(found.rows, u) > 0.7 and bool(found.objections) != stated
    assert not abs(found.row_cosines[0] - cosine(found.rows, u)) > 0.03


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_allele_of_one_small_population_does_not_stop_message_passing(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(6), [220, 220, 180, 180, 160, 40])
    shared = random.uniform(0.15, 0.85, 500)
    frequencies = np.clip(shared + 0.06 * random.standard_normal((6, 500)), 0.02, 0.98)
    frequencies[:, 0] = [0.001] * 5 + [0.55]
    found = pmle.factorize(random.binomial(2, frequencies[groups]), 5)
    actual = cosine(found.rows, np.eye(6)[groups, :5])
    assert actual > 0.97  # the singular vectors give 0.83
    assert found.row_cosines.mean() == pytest.approx(actual, abs=0.02)


def test_ties_do_not_hide_heavy_tails():
    L, u, _, random = rank_one(0, 0.2)
    inflated = np.exp(L + 1.5 * random.standard_normal(L.shape)) * (random.random(L.shape) > 0.25)
    for X in (inflated, np.round(L + random.standard_t(2, L.shape))):
        found = pmle.factorize(X)
        assert found.loss == "huber" and cosine(found.rows, u) > 0.65


@pytest.mark.parametrize("columns", [8, 100])
def test_many_groups_are_counted(columns):
    X, truth = datasets.make_blobs(600, columns, centers=20, random_state=0)
    found = pmle.cluster(X)
    assert found.k == 20 and found.errors(truth) == 0


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("seed", [0, 3, 5])
def test_outliers_neither_take_a_group_nor_join_two(seed, k):
    truth = np.arange(600) % 3
    X = 10 * np.eye(3, 5)[truth] + np.random.default_rng(seed).standard_t(2, (600, 5))
    assert pmle.cluster(X, k).errors(truth) < 30


def test_unanimous_voters_are_placed():
    party = np.arange(600) % 2
    votes = np.random.default_rng(0).random((600, 15)) < np.where(party, 0.93, 0.07)[:, None]
    assert pmle.cluster(votes, 2).errors(party) == 0
