"""Belief propagation on graphs: against an oracle, a start at the truth, and its own estimate."""

import networkx as nx
import numpy as np
import pytest

import pmle
from clustering.problems import belief_propagation, block_graph, error, planted, with_weights

EYE = np.eye(3)


@pytest.mark.parametrize("k", [2, 3, 7])
def test_the_marginals_are_a_fixed_point_of_plain_propagation(k):
    graph, _ = planted(2100, k, 8, 2.5, seed=k, uneven=True)
    found = pmle.cluster(graph, k)
    linked = found.labels >= 0
    shares = found.probabilities[linked].mean(axis=0)
    slow = belief_propagation(graph, found.affinities, shares, found.probabilities)
    # The engine stops once a sweep moves the marginals by 0.5% of their distance from the prior.
    assert np.abs(slow - found.probabilities)[linked].sum(axis=1).mean() < 0.03
    assert found.converged


CASES = {
    "two weak groups": lambda: planted(20_000, 2, 5, 1.6),
    "five groups": lambda: planted(10_000, 5, 10, 2, uneven=True),
    "twenty groups": lambda: planted(10_000, 20, 20, 3, uneven=True),
    "strong groups": lambda: planted(5000, 10, 12, 10),
    "unequal groups": lambda: block_graph(
        [4000, 1500, 500], 4 + np.diag([12, 32, 96]), uneven=True
    ),
    "groups that repel": lambda: block_graph([2000] * 3, 12 - 11 * EYE),
    "both patterns": lambda: block_graph(
        [1500] * 4, [[20, 3, 3, 3], [3, 20, 3, 3], [3, 3, 2, 21], [3, 3, 21, 2]]
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_as_good_as_a_start_at_the_truth_and_knows_its_error(name):
    graph, groups = CASES[name]()
    k = groups.max() + 1
    found = pmle.cluster(graph, k)
    assert error(found, groups) < error(pmle.cluster(graph, k, start=groups), groups) + 0.01
    assert found.check().expected_error == pytest.approx(error(found, groups), abs=0.025)


@pytest.mark.parametrize("k", [2, 3, 6, 12])
def test_the_number_of_groups_is_found(k):
    assert pmle.cluster(planted(6000, k, 12, 2.5, seed=k, uneven=True)[0]).k == k


@pytest.mark.parametrize(("k", "degree", "snr"), [(8, 10, 1.5), (20, 20, 2)])
def test_many_weak_groups_are_counted_and_fitted_as_well_as_if_k_were_given(k, degree, snr):
    graph = planted(12_000, k, degree, snr, seed=k)[0]
    chosen = pmle.cluster(graph)
    assert chosen.k == k and chosen.converged
    assert chosen.evidence > 0.99 * pmle.cluster(graph, k).evidence


@pytest.mark.parametrize("uneven", [False, True])
def test_a_random_graph_is_one_group(uneven):
    for seed, (n, degree) in enumerate([(50, 4), (200, 3), (200, 20), (1000, 5), (3000, 10)]):
        found = pmle.cluster(block_graph([n], [[degree]], seed, uneven)[0])
        check = found.check()
        assert found.k == 1 and not check.structure and check.expected_error is None


def test_the_heavy_edges_between_the_hubs_of_a_random_multigraph_make_no_group():
    for seed in range(4):
        degrees = 2 * np.minimum(8 * np.random.default_rng(seed).random(300) ** -0.4, 150).astype(
            int
        )
        assert pmle.cluster(nx.configuration_model(degrees.tolist(), seed=seed)).k == 1


def test_a_few_huge_hubs_do_not_make_the_sweeps_oscillate():
    graph, groups = planted(1000, 2, 18, 2.5)
    generator, graph = np.random.default_rng(0), graph.toarray()
    for hub in range(4):
        chances = np.where(groups == groups[hub], 0.4, 0.24)
        graph[hub] = graph[:, hub] = generator.random(1000) < chances
    found = pmle.cluster(graph, 2)
    assert found.converged and error(found, groups) < 0.25


WEIGHTS = {
    "counts": (lambda same, random: 1 + random.poisson(1 + 3 * same), {}),
    "signs": (lambda same, random: np.where(same ^ (random.random(len(same)) < 0.15), 1, -1), {}),
    "scores": (lambda same, random: random.normal(5 + 2 * same), {"absent": "missing"}),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_groups_that_only_the_weights_show(name):
    graph, groups = block_graph([1000] * 3, np.full((3, 3), 10))
    (weight, options), generator = WEIGHTS[name], np.random.default_rng(1)
    graph = with_weights(graph, lambda i, j: weight(groups[i] == groups[j], generator))
    found = pmle.cluster(graph, **options)
    assert found.k == 3 and error(found, groups) < 0.09


def test_wild_weights_that_say_nothing_do_no_harm():
    graph, groups = block_graph([1000] * 3, 4 + 16 * EYE)
    wild = with_weights(graph, lambda i, j: np.random.default_rng(1).lognormal(0, 2, len(i)))
    assert error(pmle.cluster(wild, 3), groups) < error(pmle.cluster(graph, 3), groups) + 0.01


def test_missing_pairs_are_not_taken_for_absent_edges():
    graph, groups = block_graph([150] * 3, 10 + 50 * EYE)
    generator = np.random.default_rng(2)
    batch = generator.random(450) < 0.5
    hidden = np.triu((batch[:, None] != batch) & (generator.random(graph.shape) < 0.8), 1)
    found = pmle.cluster(np.where(hidden | hidden.T, np.nan, graph.toarray()))
    assert found.k == 3 and error(found, groups) < 0.03


def test_groups_span_a_bipartite_graph_unless_k_calls_for_its_sides():
    graph, groups = block_graph([600] * 3 + [300] * 3, np.kron([[0, 1], [1, 0]], 5 + 30 * EYE))
    assert error(pmle.cluster(graph), groups % 3) < 0.09
    assert error(pmle.cluster(graph, 6), groups) < 0.09


def test_known_labels_are_kept_and_reveal_groups_below_the_threshold():
    graph, groups = planted(6000, 3, 9, 0.7)
    known = np.where(np.arange(6000) < 600, groups, -1)
    found = pmle.cluster(graph, 3, known=known)
    assert np.array_equal(found.labels[:600], groups[:600])
    assert np.mean(found.labels != groups) < 0.5 < error(pmle.cluster(graph, 3), groups)
    assert found.check().expected_error == pytest.approx(error(found, groups), abs=0.04)


@pytest.mark.parametrize("k", range(2, 11))
def test_groups_beyond_the_true_ones_mix_none_of_them(k):
    found = pmle.cluster(nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5)), k)
    assert found.probabilities.sum(axis=1) == pytest.approx(1)
    assert set(found.labels[:5]).isdisjoint(found.labels[5:])


def test_any_small_graph_gets_probabilities():
    generator = np.random.default_rng(0)
    for seed in range(150):
        n = int(generator.integers(3, 25))
        graph = nx.gnm_random_graph(n, int(generator.integers(1, 2 * n)), seed)
        k = None if seed % 3 == 0 else int(generator.integers(1, n + 1))
        found = pmle.cluster(graph, k, seed, threads=1, effort=0.3)
        linked = np.array([degree > 0 for _, degree in graph.degree])
        assert found.probabilities[linked].sum(axis=1) == pytest.approx(1), seed
        assert k is not None or found.sizes.all(), seed


def test_threads_do_not_change_the_answer():
    graph, _ = planted(40_000, 4, 10, 2, uneven=True)
    one, three = (pmle.cluster(graph, 4, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.probabilities, three.probabilities, equal_nan=True)


def test_a_fit_of_a_sparse_graph_has_an_error_rate():
    graph, groups = planted(10_000, 2, 8, 2, uneven=True)
    found = pmle.fit(graph)
    check = found.check()
    assert check.cosine is None and "refits" in check.error_method
    assert check.expected_error == pytest.approx(error(found, groups), abs=0.02)
    assert "strongest groups" in " ".join(str(check).split())


@pytest.mark.parametrize("k, known", [(30, {0: 29, 1: 20}), (9, {0: 8}), (9, None)])
def test_more_groups_than_linked_nodes_leave_some_empty(k, known):
    graph = nx.empty_graph(60)
    graph.add_edges_from([(0, 1), (1, 2), (2, 0), (2, 3)])
    found = pmle.cluster(graph, k, known=known)
    assert found.probabilities[:4].sum(axis=1) == pytest.approx(1)
    assert all(found.labels[node] == group for node, group in (known or {}).items())
