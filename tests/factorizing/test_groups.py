"""Groups among a table's rows, and the plots of its factors."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

import pmle
from factorizing.tables import planted

CLASSES = np.arange(900) % 3


def misplaced(probabilities, truth):
    labels, k = probabilities.argmax(axis=1), probabilities.shape[1]
    return min(
        np.mean(np.take(order, labels) != truth) for order in itertools.permutations(range(k))
    )


@pytest.mark.parametrize("k", [3, None])
def test_groups_are_found_with_their_error(k):
    X, _, _ = planted("clusters", "normal", 900, 400, (2.4, 2.4))
    X[0] = np.nan
    found = pmle.cluster(X, k)
    assert found.k == 3 and found.converged and np.isnan(found.probabilities[0]).all()
    assert found.probabilities[1:].sum(axis=1) == pytest.approx(1)
    error = misplaced(found.probabilities[1:], CLASSES[1:])
    assert error < 0.1 and found.check().expected_error == pytest.approx(error, abs=0.03)


@pytest.mark.parametrize("shape", [(300, 100), (300, 4)])
def test_noise_is_one_group(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    assert pmle.cluster(X).k == 1
    forced = pmle.cluster(X, 3)
    assert forced.k == 3 and not forced.check().structure


def test_a_gaussian_factor_is_one_group():
    assert pmle.cluster(planted("normal", "normal", 400, 200, (6, 4))[0]).k == 1


@pytest.mark.parametrize("k", [4, None])
def test_more_groups_than_columns(k):
    random, truth = np.random.default_rng(0), np.arange(400) % 4
    X = np.array([[0, 0], [6, 1], [1, 7], [8, 8]])[truth] + random.standard_normal((400, 2))
    assert misplaced(pmle.cluster(X * [1, 100], k).probabilities, truth) < 0.02


def test_threads_do_not_change_the_groups():
    X, _, _ = planted("clusters", "normal", 300, 100, (4, 4))
    one, two = (pmle.cluster(X, 3, threads=threads).probabilities for threads in (1, 2))
    assert np.array_equal(one, two)
    with pytest.raises(ValueError, match="k must be at most 5"):
        pmle.cluster(X[:5], 6)


def test_the_plots_show_the_result():
    found = pmle.factorize(planted("clusters", "normal", 900, 100, (8, 6))[0])
    ax = pmle.plots.factors(found, CLASSES, ax=Figure().subplots())
    assert np.array_equal(ax.collections[1].get_offsets(), found.rows[1::3])
    above, rest, _ = pmle.plots.singular_values(found, count=10, ax=Figure().subplots()).lines
    assert above.get_ydata().min() > 1.2 and rest.get_ydata() == pytest.approx([0.97] * 8, abs=0.05)
    with pytest.raises(ValueError, match="at most 2"):
        pmle.plots.factors(found, which=(1, 3))


SINGLE = {
    "uniform": lambda r: r.random((400, 2)),
    "skewed": lambda r: r.exponential(size=(400, 3)),
    "binary": lambda r: r.random((400, 5)) < 0.3,
    "a skewed factor": lambda r: (
        r.exponential(size=(400, 1)) * r.normal(size=60) + r.normal(size=(400, 60))
    ),
}


@pytest.mark.parametrize("name", SINGLE)
def test_a_group_need_not_be_gaussian(name):
    assert pmle.cluster(SINGLE[name](np.random.default_rng(0))).k == 1


@pytest.mark.parametrize("columns", [1, 4])
def test_few_columns_place_every_row_that_has_an_entry(columns):
    random, truth = np.random.default_rng(0), np.arange(200) % 2
    X = np.round(8 * truth[:, None] + random.standard_normal((200, columns)))  # some are constant
    X[random.random(X.shape) < 0.1] = np.nan
    found, seen = pmle.cluster(X), ~np.isnan(X).all(axis=1)
    assert found.k == 2 and np.array_equal(~np.isnan(found.probabilities[:, 0]), seen)
    assert misplaced(found.probabilities[seen], truth[seen]) < 0.01


def test_many_groups_in_few_more_columns():
    random, truth = np.random.default_rng(0), np.arange(300) % 15
    X = 5 * random.standard_normal((15, 18))[truth] + random.standard_normal((300, 18))
    labels = pmle.cluster(X, 15).probabilities.argmax(axis=1)
    assert len(set(labels)) == 15 and np.array_equal(labels, labels[truth])


@pytest.mark.parametrize(("count", "k"), [(3, None), (3, 3), (5, None)])
def test_groups_that_differ_in_one_column_each(count, k):
    random, truth = np.random.default_rng(count), np.arange(900) % count
    X = (3 if count == 3 else 4) * np.eye(count, 200)[truth] + random.standard_normal((900, 200))
    found = pmle.cluster(X[:600], k)
    assert found.k == count and found.errors(truth[:600]) < 40
    assert misplaced(found.classify(X[600:]), truth[600:]) < 0.07


def test_columns_that_are_only_noisier_make_no_groups():
    random = np.random.default_rng(0)
    X = random.standard_normal((900, 100))
    X[:, :3] = np.c_[10 * X[:, 0], 5 * random.exponential(size=900), 50 * (X[:, 2] > 0)]
    assert pmle.cluster(X).k == 1
    X[:, 3:] += 0.5 * random.standard_normal((3, 97))[CLASSES]
    assert misplaced(pmle.cluster(X, 3).probabilities, CLASSES) < 0.02


@pytest.mark.parametrize("k", [None, 2])
def test_one_column(k):
    truth = np.arange(60) % 2
    X = (8 * truth + np.random.default_rng(0).standard_normal(60))[:, None]
    found = pmle.cluster(X, k)
    assert found.k == 2 and found.errors(truth) == 0 and found.check().structure
    assert list(found.classify([[0], [8]]).argmax(axis=1)) == list(found.labels[:2])
