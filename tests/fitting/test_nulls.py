import numpy as np
import pandas as pd
import pytest

import pmle
from fitting.samples import mirrored, spiked, two_groups, with_holes
from pmle._native import search
from pmle.data import as_matrix
from pmle.fitting.likelihood import PseudoLikelihood

X0 = two_groups(300)


def residual_row_sums(Y, name):
    matrix = as_matrix(Y)
    target = search.fit_null(PseudoLikelihood(matrix.storage, matrix.pairs, 1, null=name))
    offset, vectors, weights = target.null
    residuals = Y - target.centre - offset - (vectors.T * weights) @ vectors
    return np.nansum(residuals - np.diag(residuals.diagonal()), axis=1)


def uneven_graph():
    """Two groups with heavy-tailed degrees, and the chances of edges without the groups."""
    generator = np.random.default_rng(0)
    activity = np.exp(generator.normal(0, 0.8, 300))
    expected = np.minimum(0.1 * np.outer(activity, activity), 0.6)
    return mirrored(
        generator.random((300, 300)) < expected * (1 + 0.6 * np.outer(X0, X0))
    ), expected


@pytest.mark.parametrize("null", ["degree", "rows"])
@pytest.mark.parametrize("holes", [0, 0.5])
def test_residuals_sum_to_zero_in_each_row(null, holes):
    Y = with_holes(uneven_graph()[0] + 5 * np.eye(300), holes)
    assert np.abs(residual_row_sums(Y, null)).max() < 1e-9


@pytest.mark.parametrize("loss", [None, "huber", pmle.Bernoulli(0.5, 0.2)], ids=str)
def test_degree_and_given_nulls_see_past_uneven_degrees(loss):
    graph, expected = uneven_graph()
    assert pmle.fit(graph, loss, null="degree").errors(X0) < 15
    assert pmle.fit(graph, loss, null=expected).errors(X0) < 15


@pytest.mark.parametrize("loss", [None, pmle.Gaussian(3)], ids=str)
def test_rows_null_removes_row_effects(loss):
    Y, effects = spiked(X0, 3), np.random.default_rng(0).normal(0, 5, 300)
    shifted = pmle.fit(Y + effects + effects[:, None], loss, null="rows")
    assert shifted.value == pytest.approx(pmle.fit(Y, loss, null="rows").value, rel=1e-9)
    assert shifted.errors(X0) < 5


@pytest.mark.parametrize("loss", [None, "huber", pmle.Huber(3, 1)], ids=str)
def test_a_given_null_is_aligned_by_name_and_subtracted(loss):
    Y, null = spiked(X0, 3), 10 * spiked(X0, 0, seed=1)
    names = [f"row {i}" for i in range(300)]
    backwards = pd.DataFrame(null, names, names).iloc[::-1, ::-1]
    found = pmle.fit(pd.DataFrame(Y + null, names, names), loss, null=backwards)
    assert found.value == pytest.approx(pmle.fit(Y, loss, null=None).value, rel=1e-6)


def test_data_equal_to_their_null_leave_only_the_penalty():
    factors = np.random.default_rng(0).uniform(1, 2, 20)
    found = pmle.fit(np.outer(factors, factors), pmle.Gaussian(2), null="degree", alpha=None)
    assert found.value == pytest.approx(-(2**2) / 4 * 19 / 20)


def test_a_null_must_cover_the_observed_pairs():
    Y = spiked(X0, 3)
    with pytest.raises(ValueError, match="null is missing"):
        pmle.fit(Y, null=with_holes(0 * Y, 0.1))
    assert pmle.fit(with_holes(Y, 0.1), null=with_holes(0 * Y, 0.1)).errors(X0) < 5


@pytest.mark.parametrize("null", ["degree", "rows"])
@pytest.mark.parametrize("design", ["hubs", "bipartite", "band"])
def test_nulls_converge_on_lopsided_designs(null, design):
    i, j = np.indices((300, 300))
    seen = {"hubs": np.minimum(i, j) < 3, "bipartite": (i + j) % 2 == 1, "band": abs(i - j) < 3}
    Y = np.where(seen[design], spiked(X0, 2) + 9 + (i + j) / 10, np.nan)
    assert np.abs(residual_row_sums(Y, null)).max() < 1e-8


def test_row_effects_alone_hold_no_information():
    effects = np.array([0.3, 0.7, 1.1, 2.9, -0.3])
    with pytest.raises(ValueError, match="no information"):
        pmle.fit(effects + effects[:, None], null="rows")
