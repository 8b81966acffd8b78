"""Diagonals, penalties, and moves of two sites."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import linear_sum_assignment

from pmle import Finite, Interval, ground_state, read_matrix
from pmle.estimation import Objective, SearchOptions, maximize
from search import oracle
from search.oracle import SPACES, goe

BINARY = Finite([0, 1])


def test_the_diagonal_of_a_qubo_counts():
    found = ground_state(-2 * np.array([[-3, 1], [1, 2]]), BINARY)
    assert (found.x.tolist(), found.value, found.status) == ([1, 0], 3, "optimal")
    assert ground_state(np.diag([5.0, np.nan])).value == 0
    with pytest.raises(ValueError, match="diagonal"):
        ground_state(np.diag([5.0, np.nan]), BINARY)


@pytest.mark.parametrize("seed", range(36))
def test_a_diagonal_beside_every_other_term_matches_enumeration(seed):
    random = np.random.default_rng(seed)
    space, n = SPACES[seed % len(SPACES)], int(random.integers(1, 8))
    objective = oracle.random_objective(n, random)
    matrix = objective.matrix + np.diag(random.normal(seed % 4 - 1, 2, n))
    objective = replace(objective, matrix=matrix, diagonal=True)
    constraints = oracle.random_constraints(n, space, random)
    best = oracle.enumerated_maximum(objective, space, **constraints)
    assert maximize(objective, space, SearchOptions(**constraints)).value == pytest.approx(best)
    unproven = maximize(objective, space, SearchOptions(restarts=32, bound=True, **constraints))
    assert unproven.value == pytest.approx(best)
    assert unproven.bound >= best - 1e-9


def test_a_concave_form_on_an_interval_peaks_inside():
    couplings, field = goe(80) - 4 * np.eye(80), np.random.default_rng(0).normal(0, 0.3, 80)
    found = ground_state(couplings, Interval(-1, 1), field=field)
    assert found.x == pytest.approx(np.linalg.solve(couplings, -field), abs=1e-4)


@pytest.mark.parametrize("penalty", [5, 1000])
@pytest.mark.parametrize(("groups", "size"), [(200, 5), (40, 25), (3, 30)])
def test_one_hot_groups_reach_the_optimum(groups, size, penalty):
    couplings = -2 * penalty * np.kron(np.eye(groups), 1 - np.eye(size))
    rewards = np.random.default_rng(0).random((groups, size))
    found = ground_state(couplings, BINARY, field=penalty + rewards.ravel())
    assert found.value - groups * penalty == pytest.approx(rewards.max(axis=1).sum())


@pytest.mark.parametrize("penalty", [10, 1e3, 1e5])
def test_a_penalty_with_random_signs_is_the_problem_of_a_mean(penalty):
    couplings, signs = goe(300) * np.sqrt(300), np.random.default_rng(0).choice([-1, 1], 300)
    signed = ground_state(couplings - penalty * np.outer(signs, signs))
    plain = ground_state(couplings * np.outer(signs, signs) - penalty)
    assert signed.x @ signs == 0
    assert signed.value - 150 * penalty == pytest.approx(plain.value - 150 * penalty, rel=1e-3)


@pytest.mark.parametrize("seed", range(9))
def test_a_knapsack_with_slack_bits_comes_within_two_percent(seed):
    weights, values = np.random.default_rng(seed).integers(10, 101, (2, 25))
    capacity, penalty = weights.sum() // (2 + seed % 2), [10, 101, 1000][seed % 3]
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    terms = np.r_[weights, 2 ** np.arange(9)]
    field = 2 * penalty * capacity * terms + np.r_[values, np.zeros(9)]
    found = ground_state(-2 * penalty * np.outer(terms, terms), BINARY, field=field)
    assert found.x @ terms == capacity
    assert found.x[:25] @ values >= 0.98 * best[-1]


@pytest.mark.parametrize("k", [8, 20])
def test_an_assignment_is_searched_by_exchanges(k):
    rewards, ones = np.random.default_rng(k).random((k, k)), np.ones((k, k))
    couplings = -200 * (np.kron(np.eye(k), ones) + np.kron(ones, np.eye(k)))
    found = ground_state(couplings, BINARY, field=400 + rewards.ravel())
    assert found.value - 200 * k >= 0.99 * rewards[linear_sum_assignment(-rewards)].sum()


@pytest.mark.parametrize("seed", range(36))
def test_no_change_of_two_sites_improves_a_result(seed):
    random = np.random.default_rng(seed)
    space, n = SPACES[seed % len(SPACES)], 60
    objective = oracle.random_objective(n, random)
    constraints = oracle.random_constraints(n, space, random)
    found = maximize(objective, space, SearchOptions(0.01, **constraints))
    best = oracle.best_change_of_two_sites(objective, space, found.x, **constraints)
    assert best == pytest.approx(found.value, rel=1e-9)


def test_no_swap_improves_a_sparse_result_under_a_size_and_a_null():
    links = nx.to_scipy_sparse_array(nx.gnm_random_graph(270, 800, seed=0))
    degrees = links.sum(axis=1)
    objective = Objective(links, null_vectors=[degrees], null_weights=[1 / degrees.sum()])
    found = maximize(objective, BINARY, SearchOptions(0.01, size=100))
    dense = replace(objective, matrix=links.toarray())
    assert oracle.best_change_of_two_sites(dense, BINARY, found.x, 100) == pytest.approx(
        found.value
    )


def test_frames_and_series_are_matched_by_name():
    names, field = list("abcdef"), np.arange(6.0) - 2
    couplings = 3 * goe(6) - np.diag(np.arange(6))
    expected = ground_state(couplings, BINARY, field=field)
    frame = pd.DataFrame(couplings, names, names).iloc[:, ::-1]
    for matrix in (frame, frame.astype("Float64")):
        for named in (pd.Series(field, names)[::-1], dict(zip(names, field, strict=True))):
            found = ground_state(matrix, BINARY, field=named)
            assert (found.value, list(found.labels)) == (pytest.approx(expected.value), names)
            assert np.array_equal(found.x, expected.x)


def test_graphs_files_and_sparse_matrices_agree_on_loops(tmp_path):
    edges = [("a", "b", -2.0), ("b", "c", 1.5), ("a", "a", 3.0), ("c", "c", -1.0)]
    graph = nx.Graph()
    graph.add_weighted_edges_from(edges)
    (file := tmp_path / "edges.csv").write_text(
        "source,target,weight\n" + "".join(f"{i},{j},{w}\n" for i, j, w in edges)
    )
    sparse = scipy.sparse.coo_matrix(nx.to_numpy_array(graph))
    for matrix in (graph, read_matrix(file), sparse):
        assert ground_state(matrix, BINARY).value == 1.5
