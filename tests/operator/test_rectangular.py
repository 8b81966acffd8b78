"""The contract of cpp/operator/rectangular.hpp, on each back end, against the table itself."""

import numpy as np
import pytest
from scipy import sparse

from pmle._native import search
from pmle.data.storage import Storage

ALL = (np.empty(0, np.int32),) * 2


def compressed(X, absent_is_missing):
    rows = sparse.csr_array(X)
    return Storage(rows.data, rows.indptr, rows.indices, absent_is_missing)


# Each gives the storage of a table, and the table that it then stands for.
BACK_ENDS = {
    "dense": lambda X: (Storage(X), X),
    "dense, by column": lambda X: (Storage(np.asfortranarray(X)), X),
    "dense int8": lambda X: (Storage(np.nan_to_num(X).astype("i1")), np.trunc(np.nan_to_num(X))),
    "dense, masked": lambda X: (Storage(np.nan_to_num(X), mask=np.isnan(X)), X),
    "sparse": lambda X: (compressed(X, False), X),
    "sparse, absent is missing": lambda X: (compressed(X, True), np.where(X == 0, np.nan, X)),
}


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize(("shape", "vectors"), [((2, 3), 1), ((37, 65), 7), ((2100, 260), 2)])
def test_every_pass_matches_the_table(back_end, shape, vectors):
    random = np.random.default_rng(vectors)
    X = 3 * random.standard_normal(shape) * (random.random(shape) < 0.5)
    X[1:][random.random(shape)[1:] < 0.1] = np.nan
    stored, X = BACK_ENDS[back_end](X)
    scales, outer = ([random.uniform(0.5, 2, n) for n in shape] for _ in range(2))
    fit, low_rank = ([random.standard_normal((2, n)) for n in shape] for _ in range(2))
    bound = np.inf if back_end == "sparse" else 2.0
    R = np.nan_to_num(np.clip(np.outer(*scales) * X - fit[0].T @ fit[1], -bound, bound))
    W = np.outer(*outer) * R + low_rank[0].T @ low_rank[1]

    engine, threaded = (search.Rectangular(stored, shape, False, ALL, count) for count in (1, 3))
    summary = engine.summary()
    assert (summary["zeros"], summary["whole"]) == (np.sum(X == 0), "int8" in back_end)
    for each in (engine, threaded):
        each.load(scales, fit, bound)
    for side in (0, 1):
        lines, seen = X.swapaxes(0, side), ~np.isnan(X.swapaxes(0, side))
        ends = (
            np.min(lines, 1, where=seen, initial=np.inf),
            np.max(lines, 1, where=seen, initial=-np.inf),
        )
        assert np.allclose(summary["margins"][side], [seen.sum(1), np.nansum(lines, 1), *ends])
        block = random.standard_normal((vectors, shape[1 - side]))
        images, expected = (
            engine.times(outer, low_rank, bool(side), block),
            block @ W.swapaxes(0, side).T,
        )
        assert images == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())  # float32
        assert np.array_equal(images, threaded.times(outer, low_rank, bool(side), block))
        for power, entries in ((2, R), (4, R * (X != 0) if back_end == "sparse" else R)):
            expected = entries.swapaxes(0, side) ** power @ outer[1 - side]
            assert engine.power_sums(bool(side), power, outer[1 - side]) == pytest.approx(
                expected, 1e-4
            )


@pytest.mark.parametrize(("shape", "count"), [((2, 3), 2), ((9, 40), 5), ((300, 120), 7)])
@pytest.mark.parametrize("strength", [0, 1e4])
def test_singular_vectors_match_a_full_decomposition(shape, count, strength):
    random = np.random.default_rng(count)
    X, ones = random.standard_normal(shape), [np.ones(n) for n in shape]
    spike = [strength**0.5 * random.standard_normal((1, n)) for n in shape]
    engine = search.Rectangular(Storage(X), shape, False, ALL, 1)
    engine.load(ones, [np.empty((0, n)) for n in shape], np.inf)
    start = random.standard_normal((count, min(shape)))
    values, (left, right) = engine.singular_vectors(ones, spike, start, count, 1e-5)
    u, exact, v = np.linalg.svd(X + spike[0].T @ spike[1], full_matrices=False)
    assert values == pytest.approx(exact[:count], rel=1e-4)
    assert np.abs([np.diag(left @ u), np.diag(right @ v.T)]) == pytest.approx(1, abs=1e-3)


def written_out(engine, n):
    ones, none = (np.ones(n),) * 2, (np.empty((0, n)),) * 2
    return engine.times(ones, none, True, np.eye(n))


@pytest.mark.parametrize("back_end", ["dense", "dense, by column", "sparse"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_random_signs_are_like_noise(back_end, symmetric):
    X = 1 - np.eye(200)
    engine = search.Rectangular(BACK_ENDS[back_end](X)[0], X.shape, symmetric, ALL, 1)
    engine.load((np.ones(200),) * 2, (np.empty((0, 200)),) * 2, np.inf)
    engine.flip_signs(5)
    signs = written_out(engine, 200)
    assert np.array_equal(np.abs(signs), X) and np.array_equal(signs, signs.T) == symmetric
    assert np.linalg.norm(signs, 2) == pytest.approx(2 * 200**0.5, rel=0.05)


@pytest.mark.parametrize("order", "CF")
def test_a_part_of_a_dense_table(order):
    X = np.arange(30.0).reshape(5, 6).copy(order)
    kept = np.array([0, 3, 4]), np.array([1, 2, 5])
    engine = search.Rectangular(Storage(X), X.shape, False, kept, 1)
    engine.load((np.ones(3),) * 2, (np.empty((0, 3)),) * 2, np.inf)
    assert np.array_equal(written_out(engine, 3), X[np.ix_(*kept)])
