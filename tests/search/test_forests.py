"""Small alphabets and sizes on sparse graphs, against enumeration and dynamic programming."""

import numpy as np
import pytest
import scipy.sparse

from pmle import Finite, ground_state
from pmle.estimation import Objective
from search.oracle import SPACES, enumerated_maximum, feasible, random_constraints, values_of
from search.test_sparse import graph, random_graph

TERNARY = Finite([-1, 0, 1])


def tree(n, random):
    children = np.arange(1, n)
    return graph(n, children, random.integers(children), random.standard_normal(n - 1))


def tree_maxima(couplings, field, values):
    """The maximum for each size, on a tree in which each parent comes before its children."""
    values, dense = np.asarray(values), couplings.toarray()
    tables = [np.full((len(values), 2), -np.inf) for _ in field]
    for i, table in enumerate(tables):
        table[range(len(values)), (values != 0) * 1] = (
            field[i] * values + dense[i, i] * values**2 / 2
        )
    for i in range(len(field) - 1, 0, -1):
        parent = np.flatnonzero(dense[i])[0]
        bonds = dense[i, parent] * np.outer(values, values)
        message, own = (bonds[:, :, None] + tables[i]).max(axis=1), tables[parent]
        tables[parent] = np.full((len(values), own.shape[1] + message.shape[1] - 1), -np.inf)
        for size, column in enumerate(message.T):
            part = tables[parent][:, size : size + own.shape[1]]
            np.maximum(part, own + column[:, None], out=part)
    return tables[0].max(axis=0)


def with_diagonal(couplings, random):
    return couplings + scipy.sparse.diags_array(-2 * random.random(couplings.shape[0]))


@pytest.mark.parametrize("space", [TERNARY, Finite([-2, 0, 0.7, 1]), Finite(range(-3, 7))])
def test_a_tree_is_solved_on_any_small_alphabet(space):
    random = np.random.default_rng(0)
    couplings, field = with_diagonal(tree(500, random), random), random.standard_normal(500)
    found = ground_state(couplings, space, field=field)
    assert found.status == "optimal"
    assert found.value == pytest.approx(tree_maxima(couplings, field, space.values).max(), 1e-12)


@pytest.mark.parametrize("space", [TERNARY, Finite([0, 1])])
def test_sizes_on_a_tree_are_nearly_exact_and_often_proven(space):
    random = np.random.default_rng(1)
    couplings, field = with_diagonal(tree(500, random), random), random.standard_normal(500)
    maxima, proven = tree_maxima(couplings, field, space.values), 0
    for size in range(50, 500, 50):
        found = ground_state(couplings, space, field=field, size=size)
        assert np.count_nonzero(found.x) == size
        proven += found.status == "optimal"
        tolerance = 1e-12 if found.status == "optimal" else 1e-3
        assert found.value == pytest.approx(maxima[size], tolerance)
    assert proven >= 3


def test_many_small_components_each_reach_their_maximum():
    random = np.random.default_rng(2)
    blocks = [with_diagonal(random_graph(7, 5, random), random) for _ in range(200)]
    best = sum(enumerated_maximum(Objective(b.toarray(), diagonal=True), TERNARY) for b in blocks)
    found = ground_state(scipy.sparse.block_diag(blocks), TERNARY)
    assert found.value == pytest.approx(best, 1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_small_sparse_problems_are_feasible_and_only_proven_if_optimal(seed):
    random = np.random.default_rng(seed)
    n, space = 7, SPACES[seed % len(SPACES)]
    couplings = with_diagonal(random_graph(n, random.uniform(0.5, 3), random), random)
    terms = {"field": random.standard_normal(n), "ridge": random.choice([0, 0, -2, 1])}
    constraints = random_constraints(n, space, random)
    # A number of restarts turns the automatic proof off.
    found = ground_state(couplings, space, restarts=4, **terms, **constraints)
    objective = Objective(couplings.toarray(), diagonal=space != SPACES[0], **terms)
    assert feasible(found.x, **constraints).all()
    assert found.value == pytest.approx(values_of(objective, found.x)[0])
    if found.status == "optimal":
        assert found.value == pytest.approx(enumerated_maximum(objective, space, **constraints))


@pytest.mark.parametrize("terms", [{}, {"size": 200}, {"quartic": 1e-3}])
def test_threads_do_not_change_the_recombined_state(terms):
    random = np.random.default_rng(3)
    couplings = with_diagonal(random_graph(800, 3, random), random)
    one, two = (ground_state(couplings, TERNARY, threads=k, **terms) for k in (1, 2))
    assert np.array_equal(one.restart_states, two.restart_states)
    assert np.array_equal(one.x, two.x)
