import itertools
import math
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from pmle import tensor
from tensor.oracles import best_support


def noise(generator, p, d):
    return generator.standard_normal((p,) * d)


def with_outlier(generator, p, d):
    y = noise(generator, p, d)
    y[tuple(generator.integers(p, size=d))] = 1e9
    return y


def with_hub(generator, p, d):
    y = noise(generator, p, d)
    y[generator.integers(p)] += 30
    return y


KINDS = {
    "normal": noise,
    "cauchy": lambda g, p, d: g.standard_cauchy((p,) * d),
    "offset": lambda g, p, d: noise(g, p, d) - 1e6,
    "outlier": with_outlier,
    "hub": with_hub,
    "masked": lambda g, p, d: np.where(g.random((p,) * d) < p ** (1 - d), -1e200, noise(g, p, d)),
    "ties": lambda g, p, d: g.integers(-1, 2, (p,) * d),
    "rare_ones": lambda g, p, d: g.random((p,) * d) < 2 / p**d,
    "constant": lambda g, p, d: np.full((p,) * d, 0.5),
}


def assert_is_the_mle(y, k, **options):
    support, value = best_support(y, k)
    found = tensor.mle(y, k, **options)
    assert found.value == pytest.approx(value, rel=1e-12, abs=1e-12)
    # Where every support holds a mask, float64 cannot tell them apart.
    assert tuple(found.support) == support or value < -1e100
    assert found.proven
    assert found.bound == found.value


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [2, 3, 4, 5])
def test_equals_enumeration_for_every_k(kind, d):
    for p in [1, 2, 3, 6, {2: 11, 3: 10, 4: 9, 5: 8}[d]]:
        y = KINDS[kind](np.random.default_rng([p, d]), p, d)
        for k in range(1, p + 1):
            assert_is_the_mle(y, k)


@pytest.mark.parametrize("p", [15, 16, 17, 63, 64, 65, 257])  # vectors, words and tiles end here
def test_equals_enumeration_across_block_edges(p):
    y = noise(np.random.default_rng(p), p, 2)
    pairs = y + y.T + np.diag(y)[:, None] / 2 + np.diag(y) / 2
    np.fill_diagonal(pairs, -np.inf)
    triples = ((row[:, None] + row + pairs).max() for row in pairs)
    assert tensor.mle(y, 3).value == pytest.approx(max(triples) / 3, rel=1e-13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("p", "k", "d"), [(44, 6, 2), (26, 7, 3), (18, 6, 4), (26, 19, 2)])
def test_no_support_is_missed_where_the_trees_take_turns(kind, p, k, d):
    """At a vast power the posterior is uniform on the best supports, and visits every support."""
    y = KINDS[kind](np.random.default_rng([p, k]), p, d)
    found = tensor.mle(y, k, threads=1)
    law = tensor.posterior(y, k, power=1e16)
    ties = 1 / law.mle_probability
    assert ties == pytest.approx(round(ties), rel=1e-12)
    assert ties >= 1
    assert (law.marginals[found.support] >= law.mle_probability * (1 - 1e-12)).all()
    for threads, seed in [(2, 1), (3, 2)]:
        assert (tensor.mle(y, k, threads=threads, seed=seed).support == found.support).all()


def test_ties_among_many_cliques_go_to_the_first():
    upper = np.triu(np.random.default_rng(0).random((90, 90)) < 0.6, 1)
    graph = upper | upper.T

    def cliques(members, candidates):
        if len(members) == 7:
            yield members
        for v in candidates:
            yield from cliques([*members, v], [u for u in candidates if u > v and graph[u, v]])

    first = next(cliques([], range(90)))
    for threads in (1, 2, 5):
        assert tensor.mle(graph, 7, threads=threads).support.tolist() == first


@pytest.mark.parametrize("value", [0.0, 0.1, -3e-7])
@pytest.mark.parametrize(("p", "k", "d"), [(300, 40, 2), (40, 12, 3), (300, 280, 2)])
def test_a_constant_tensor_is_proven_without_visiting_its_ties(value, p, k, d):
    assert tensor.mle(np.full((p,) * d, value), k).support.tolist() == list(range(k))


@pytest.mark.parametrize(("p", "k", "d"), [(1000, 6, 2), (100, 12, 2), (100, 6, 3)])
def test_proves_large_problems_at_the_critical_power(p, k, d):
    y, truth = tensor.sample(p, k, d, 1.0, seed=3)
    found = tensor.mle(y, k)
    assert found.proven
    assert found.value >= np.vdot(y, tensor.spike(truth, p, d)) - 1e-12
    order = np.random.default_rng(0).permutation(p)
    shuffled = tensor.mle(y[np.ix_(*[order] * d)], k)
    assert sorted(order[shuffled.support]) == found.support.tolist()


@pytest.mark.parametrize(("p", "k", "d"), [(400, 60, 2), (70, 25, 3)])
def test_proves_a_strong_signal_of_any_size(p, k, d):
    y, truth = tensor.sample(p, k, d, power=100.0 * k**d)
    assert (tensor.mle(y, k).support == truth).all()


def test_a_time_limit_gives_a_bound_and_no_proof():
    y, truth = tensor.sample(300, 30, 2, 1.0)
    start = time.monotonic()
    found = tensor.mle(y, 30, time_limit=0.1)
    assert time.monotonic() - start < 5
    assert (found.proven, found.status) == (False, "time_limit")
    assert found.value == pytest.approx(found.x @ y @ found.x)
    assert found.bound > max(found.value, y[np.ix_(truth, truth)].sum() / 30)


@pytest.mark.parametrize("method", ["exact", "heuristic"])
def test_a_time_limit_that_passes_while_the_tables_are_made(method):
    y = np.zeros((8000, 8000))
    truth = [5, 77, 4000, 7999]
    y[np.ix_(truth, truth)] = 1
    found = tensor.mle(y, 4, method=method, time_limit=1e-9)
    assert found.support.tolist() == truth
    assert found.bound >= found.value == 4


def test_a_frame_is_aligned_by_name():
    y, _ = tensor.sample(6, 2, 2, 1.0)
    frame = pd.DataFrame(y, index=list("abcdef"), columns=list("abcdef"))
    found = tensor.mle(frame[list("fedcba")], 2)
    support, value = best_support(y, 2)
    assert (tuple(found.support), found.value) == (support, pytest.approx(value))


def test_a_frame_may_be_as_a_file_gives_it():
    y = noise(np.random.default_rng(1), 6, 2)
    frame = pd.DataFrame(y, columns=list("012345"), dtype="Float64")[list("543210")]
    assert tuple(tensor.mle(frame, 2).support) == best_support(y, 2)[0]


def test_a_bad_entry_is_located_in_a_large_tensor():
    y = np.zeros((2100, 2100), dtype=np.float32)
    y[2099, 7] = np.nan
    with pytest.raises(ValueError, match=r"Y\[2099, 7\] is nan"):
        tensor.mle(y, 2)


@pytest.mark.parametrize("limit", [1e-9, 2e-3, 1e-2, 3e-2])
@pytest.mark.parametrize("k", [15, 65])
def test_the_bound_covers_the_maximum(limit, k):
    y, _ = tensor.sample(80 if k < 40 else 72, k, 2, 0.0)
    best = tensor.mle(y, k).value
    stopped = tensor.mle(y, k, time_limit=limit)
    assert stopped.value <= best <= stopped.bound


@pytest.mark.parametrize("kind", ["normal", "cauchy", "masked", "hub", "outlier"])
@pytest.mark.parametrize(
    ("p", "k", "d"), [(80, 7, 2), (30, 5, 3), (14, 10, 4), (10, 5, 5), (9, 1, 2)]
)
def test_the_heuristic_finds_the_maximum_and_claims_nothing(kind, p, k, d):
    y = KINDS[kind](np.random.default_rng(p), p, d)
    best, found = tensor.mle(y, k), tensor.mle(y, k, method="heuristic", effort=0.3)
    assert found.value == pytest.approx(best.value, rel=1e-12)
    assert (found.proven, found.status) == (False, "heuristic")
    assert found.bound >= best.value


@pytest.mark.parametrize("seed", range(10))
def test_a_huge_outlier_does_not_blind_the_heuristic(seed):
    y = with_outlier(np.random.default_rng(seed), 60, 2)
    found = tensor.mle(y, 7, method="heuristic", effort=0.3)
    assert found.support.tolist() == tensor.mle(y, 7).support.tolist()


def test_the_heuristic_gives_one_answer_for_any_threads():
    y = np.random.default_rng(0).integers(2, size=(400, 400))
    found = [tensor.mle(y, 25, method="heuristic", effort=0.02, threads=n) for n in (1, 2, 7)]
    assert len({tuple(estimate.support) for estimate in found}) == 1


def test_the_heuristic_recovers_a_signal_beyond_proof():
    y, truth = tensor.sample(500, 30, 2, 3.0)
    assert (tensor.mle(y, 30, method="heuristic").support == truth).all()


def test_a_hopeless_proof_is_refused():
    with pytest.raises(ValueError, match=r"C\(500, 40\) = 2.2e59.*time limit.*heuristic"):
        tensor.mle(tensor.sample(500, 40, 2, 0.0)[0], 40)


@pytest.mark.parametrize("scale", [1e-310, 1e-100, 1e100, 1e306])
def test_any_scale(scale):
    y = noise(np.random.default_rng(1), 14, 3)
    plain, scaled = tensor.mle(y, 5), tensor.mle(y * scale, 5)
    assert (scaled.support == plain.support).all()
    assert scaled.value / scale == pytest.approx(plain.value, rel=1e-11)


def test_any_form_of_one_tensor_gives_one_answer():
    y = np.random.default_rng(2).integers(100, size=(12, 12))
    frozen = y.astype(float)
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"." + frozen.tobytes(), offset=1).reshape(y.shape)
    types = [np.int8, np.uint64, np.float16, np.float32, np.longdouble, ">f8"]
    forms = [
        *(y.astype(dtype) for dtype in types),
        *(frozen, unaligned, y.tolist(), np.asfortranarray(y), np.ma.masked_array(y)),
        *(y.repeat(2, axis=1)[:, ::2], y.T, (y + y.T) / 2),
        *(pd.DataFrame(y), scipy.sparse.csr_array(y)),
    ]
    support, value = best_support(y, 4)
    for form in forms:
        found = tensor.mle(form, 4)
        assert (tuple(found.support), found.value) == (support, value)


def test_symmetrising_changes_nothing():
    y = noise(np.random.default_rng(3), 15, 3)
    symmetric = sum(y.transpose(axes) for axes in itertools.permutations(range(3))) / 6
    assert tensor.mle(symmetric, 4).value == pytest.approx(tensor.mle(y, 4).value)


@pytest.mark.parametrize(
    ("y", "options", "error", "words"),
    [
        (np.zeros(3), {}, ValueError, "two or more axes"),
        (np.zeros((3, 3, 4)), {}, ValueError, r"\(3, 3, 4\)"),
        (np.zeros((0, 0)), {}, ValueError, "positive length"),
        (np.diag([1, math.nan]), {}, ValueError, r"Y\[1, 1\] is nan"),
        (np.diag([-math.inf, 1]), {}, ValueError, r"Y\[0, 0\] is -inf"),
        (np.eye(2, dtype=complex), {}, TypeError, "real numbers"),
        (np.ma.masked_equal(np.eye(2), 0), {}, ValueError, "masked"),
        (np.broadcast_to(0.0, (5000,) * 3), {}, ValueError, "p can be at most 812"),
        (np.full((3, 3), 1e308), {"k": 3}, OverflowError, "scale Y down"),
        (np.eye(2), {"k": 3}, ValueError, "k must be at most 2"),
        (np.eye(2), {"k": 0}, ValueError, "k must be at least 1"),
        (np.eye(2), {"k": 1.5}, TypeError, "k must be an integer"),
        (np.eye(2), {"method": "best"}, ValueError, "method"),
        (np.eye(2), {"time_limit": 0}, ValueError, "time_limit"),
    ],
)
def test_bad_input_names_its_cause(y, options, error, words):
    with pytest.raises(error, match=words):
        tensor.mle(y, **{"k": 1} | options)


def test_a_frame_may_be_labelled_by_overlapping_intervals():
    y = noise(np.random.default_rng(1), 6, 2)
    windows = pd.IntervalIndex.from_tuples([(k, k + 2) for k in range(6)])
    frame = pd.DataFrame(y, windows, windows).iloc[:, ::-1]
    assert tuple(tensor.mle(frame, 2).support) == best_support(y, 2)[0]


@pytest.mark.parametrize("d", [2, 3])
def test_a_data_array_is_aligned_by_name(d):
    import xarray as xr

    y, axes = np.random.default_rng(d).normal(size=(6,) * d), list("ijk"[:d])
    labelled = xr.DataArray(y, {axis: list("abcdef") for axis in axes}, axes)
    for array in (xr.DataArray(y), labelled, labelled.isel(j=[3, 0, 5, 1, 2, 4])):
        found = tensor.mle(array, 2)
        assert tuple(found.support) == best_support(y, 2)[0]
        assert found.value == tensor.mle(y, 2).value
    with pytest.raises(TypeError, match="pick one of its variables"):
        tensor.mle(labelled.to_dataset(name="y"), 2)
