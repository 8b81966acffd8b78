"""Reduction, replicas and renormalisation, against enumeration and dynamic programming."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import maximum_flow

from pmle import Finite, Interval, ground_state
from pmle.estimation import Objective
from search.oracle import best_change_of_two_sites, goe, values_of

SPIN, BINARY = Finite([-1, 1]), Finite([0, 1])


def graph(n, first, second, weights):
    half = scipy.sparse.coo_array((weights * (first != second), (first, second)), (n, n))
    return (half + half.T).tocsr()


def random_graph(n, degree, random):
    m = int(n * degree / 2)
    return graph(n, *random.integers(n, size=(2, m)), random.standard_normal(m))


def strip(length, width, random):
    sites = np.arange(length * width).reshape(length, width)
    first = np.r_[sites[:-1].ravel(), sites[:, :-1].ravel()]
    second = np.r_[sites[1:].ravel(), sites[:, 1:].ravel()]
    return graph(sites.size, first, second, random.standard_normal(len(first)))


def transfer_matrix_maximum(couplings, field, width):
    states = np.array(list(itertools.product((-1.0, 1.0), repeat=width)))
    best = np.zeros(len(states))
    for top in range(0, len(field), width):
        row = slice(top, top + width)
        if top:
            best = (best[:, None] + states @ couplings[top - width : top, row] @ states.T).max(0)
        best = best + values_of(Objective(couplings[row, row], field=field[row]), states)
    return best.max()


@pytest.mark.parametrize("seed", range(40))
def test_small_graphs_match_the_proof(seed):
    random = np.random.default_rng(seed)
    n, space = int(random.integers(17, 30)), [SPIN, BINARY, Finite([-0.3, 2])][seed % 3]
    couplings = random_graph(n, random.uniform(1, 4), random).toarray()
    couplings += np.diag(random.standard_normal(n))
    field = random.standard_normal(n) * (random.random(n) < seed % 4 / 3)
    found = ground_state(couplings, space, field=field)
    proven = ground_state(couplings, space, field=field, method="exact")
    objective = Objective(couplings, field=field, diagonal=space != SPIN)
    assert found.value == pytest.approx(proven.value, rel=1e-12)
    assert found.restart_values == pytest.approx(values_of(objective, found.restart_states))


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("shape", ["ring", "tree"])
def test_an_unfrustrated_ring_or_tree_is_solved_exactly(shape, dense):
    n, random = 1000, np.random.default_rng(0)
    first = np.arange(n)
    second = (first + 1) % n if shape == "ring" else (first * random.random(n)).astype(int)
    signs = random.choice([-1, 1], n)
    couplings = graph(n, first, second, random.random(n) * signs[first] * signs[second])
    found = ground_state(couplings.toarray() if dense else couplings, effort=0.01)
    assert (found.status, found.value) == ("optimal", pytest.approx(abs(couplings).sum() / 2))


def test_a_tree_with_fields_matches_dynamic_programming():
    n, random = 5000, np.random.default_rng(1)
    parents = (np.arange(n) * random.random(n) ** 0.1).astype(int)
    weights, field = random.standard_normal((2, n))
    best = np.c_[np.zeros(n), field]  # of each subtree, by the value of its root
    for i in range(n - 1, 0, -1):
        best[parents[i]] += best[i].max(), (best[i] + [0, weights[i]]).max()
    found = ground_state(graph(n, np.arange(n), parents, weights), BINARY, field=field)
    assert (found.status, found.value) == ("optimal", pytest.approx(best[0].max()))


@pytest.mark.parametrize("strength", [0, 0.3])
def test_a_shuffled_strip_with_real_weights_reaches_its_exact_maximum(strength):
    random = np.random.default_rng(2)
    couplings, field = strip(150, 8, random), strength * random.standard_normal(1200)
    best = transfer_matrix_maximum(couplings.toarray(), field, 8)
    order = random.permutation(1200)
    found = ground_state(couplings[order][:, order], field=field[order])
    assert found.value == pytest.approx(best, rel=1e-12)


def test_a_large_shuffled_lattice_is_reordered_and_solved():
    random = np.random.default_rng(3)
    signs, order = random.choice([-1, 1], 60_000), random.permutation(60_000)
    couplings = (abs(strip(300, 200, random)) * signs * signs[:, None]).tocsr()[order][:, order]
    best = abs(couplings).sum() / 2
    assert ground_state(couplings, effort=0.03).value > 0.9995 * best


@pytest.mark.parametrize("strength", [100, 200])
def test_a_ferromagnet_in_a_random_field_comes_close_to_the_minimum_cut(strength):
    random, n = np.random.default_rng(8), 3600
    couplings = 100 * (strip(60, 60, random) != 0).astype(np.int32)
    field = np.round(strength * random.standard_normal(n)).astype(np.int32)
    i, j = couplings.nonzero()
    sources = np.r_[i, np.where(field > 0, n, np.arange(n))].astype(np.int32)
    targets = np.r_[j, np.where(field > 0, np.arange(n), n + 1)].astype(np.int32)
    capacities = np.r_[couplings.data, abs(field)]
    network = scipy.sparse.csr_array((capacities, (sources, targets)), (n + 2, n + 2))
    best = couplings.sum() / 2 + abs(field).sum() - 2 * maximum_flow(network, n, n + 1).flow_value
    assert 0.999 * best <= ground_state(couplings, field=field).value <= best


def test_components_are_solved_apart():
    blocks = [goe(n, seed) for seed, n in enumerate([1, 2, 7, 10, 11, 18, 24] * 12)]
    best = sum(ground_state(block, method="exact").value for block in blocks)
    joined = scipy.sparse.block_diag([scipy.sparse.coo_array(block) for block in blocks])
    found = ground_state(joined, effort=0.1)
    assert found.value == pytest.approx(best)


@pytest.mark.parametrize("space", [SPIN, BINARY], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_the_quickest_search_ends_where_no_two_sites_gain(space, seed):
    couplings = random_graph(120, 8, np.random.default_rng(seed)).toarray()
    found = ground_state(couplings, space, 1e-4, seed)
    best = best_change_of_two_sites(Objective(couplings), space, found.x)
    assert best == pytest.approx(found.value, rel=1e-12)


def test_starts_restarts_and_threads():
    couplings = random_graph(1500, 7, np.random.default_rng(4))
    good = ground_state(couplings, effort=0.5)
    near = ground_state(couplings, effort=1e-3, starts=good.x, restarts=0)
    assert near.value >= good.value - 1e-9
    inside = ground_state(couplings, Interval(-1, 1), 1e-3, starts=0.99 * good.x, restarts=2)
    assert inside.restart_values[0] >= good.value - 1e-9
    for threads in (1, 3):
        other = ground_state(couplings, effort=0.5, threads=threads)
        assert np.array_equal(other.restart_states, good.restart_states)


def test_a_time_limit_hurries_the_search():
    couplings = random_graph(3000, 7, np.random.default_rng(5))
    hurried = ground_state(couplings, effort=1e9, time_limit=0.3)
    assert hurried.status == "time_limit"
    assert hurried.value > 0.98 * ground_state(couplings, effort=0.1).value
    assert set(ground_state(couplings, time_limit=1e-9).x) == {-1, 1}


@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1e20, 1e200])
def test_any_scale_gives_about_the_same_value(scale):
    couplings = random_graph(400, 5, np.random.default_rng(6))
    expected = ground_state(couplings).value
    assert ground_state(scale * couplings).value / scale == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("fault", "message"), [(np.nan, "finite"), (0.5, "symmetric")])
def test_one_bad_entry_is_named(fault, message):
    couplings = random_graph(400, 5, np.random.default_rng(7))
    couplings.data[0] += fault
    for matrix in (couplings, couplings.toarray()):
        with pytest.raises(ValueError, match=rf"{message}.*\[0, {couplings.indices[0]}\]"):
            ground_state(matrix)


@pytest.mark.parametrize("space", [SPIN, BINARY, Finite([-1, 0, 1])])
@pytest.mark.parametrize("couplings", [np.zeros((40, 40)), scipy.sparse.csr_array((40, 40))])
def test_without_couplings_each_site_follows_its_field(couplings, space):
    field = np.random.default_rng(0).standard_normal(40)
    found = ground_state(couplings, space, field=field)
    assert np.array_equal(found.x, np.where(field > 0, space.high, space.low))
    assert found.status == "optimal"
