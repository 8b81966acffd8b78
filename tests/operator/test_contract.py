"""The contract of cpp/operator/operator.hpp, on every back end, against the matrix written out."""

import numpy as np
import pytest
from scipy import sparse

import pmle
from pmle._native import search
from pmle.data import as_matrix, storage
from pmle.data.edges import matrix_from_edges
from pmle.data.storage import Couplings, LowRank, Storage
from search.oracle import symmetric


def compressed(values, absent_is_missing):
    rows = sparse.csr_array(values)
    starts = rows.indptr.astype(np.int64)
    return Storage(rows.data, starts, rows.indices.astype(np.int32), absent_is_missing)


# Each gives the storage of a matrix, and the matrix that it then stands for.
BACK_ENDS = {
    "dense": lambda A: (Storage(A), A),
    "dense float32": lambda A: (Storage(A.astype("f4")), A.astype("f4").astype(float)),
    "dense, strided": lambda A: (Storage(np.repeat(A, 2, axis=1)[:, ::2]), A),
    "dense, masked": lambda A: (Storage(np.nan_to_num(A), mask=np.isnan(A)), A),
    "dense, less a baseline": lambda A: (Storage(3 * A, baseline=Storage(A)), 3 * A - A),
    "dense, squared": lambda A: (Storage(A, squared=True), A * A),
    "sparse": lambda A: (compressed(A, False), A),
    "sparse, absent is missing": lambda A: (compressed(A, True), np.where(A == 0, np.nan, A)),
}
WEIGHTS = {
    "ones": lambda random, shape: np.ones(shape),
    "counts": lambda random, shape: random.integers(1, 4, shape) * 1.0,
    "normal": lambda random, shape: random.standard_normal(shape),
    "Cauchy, with gaps": lambda random, shape: np.where(
        random.random(shape) < 0.2, np.nan, random.standard_cauchy(shape)
    ),
}


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(("n", "rank", "density"), [(3, 0, 1), (70, 0, 0.6), (130, 2, 0.05)])
def test_every_route_gives_the_product(back_end, weights, n, rank, density):
    random = np.random.default_rng(n)
    edges = random.random((n, n)) < density
    stored, A = BACK_ENDS[back_end](symmetric(np.where(edges, WEIGHTS[weights](random, (n, n)), 0)))
    null = LowRank(0.01 * rank, random.standard_normal((rank, n)), 0.02 * random.normal(size=rank))
    J = symmetric(
        np.nan_to_num(-1.5 * A - null.offset - null.vectors.T * null.weights @ null.vectors)
    )
    x, size = random.standard_normal(n), np.linalg.norm(J, axis=1).max()
    operator = search.Operator(Couplings(stored, -1.5, null, missing=True), 2)

    assert operator.times(x) == pytest.approx(J @ x, abs=1e-13 * size)
    operator.write_dense(written := np.empty((n, n)))
    assert written == pytest.approx(J, abs=1e-14 * size)

    routes = operator.routes(x)
    fields = np.ldexp(routes["fields"], routes["exponent"]) + routes["centre"] * (x.sum() - x)
    # Single entries and moves are in float64. The fast fields keep about eight bits of an entry.
    for field, tolerance in zip(fields, (1e-13, 1e-13, 0.05, 0.05), strict=True):
        assert field == pytest.approx(J @ x, abs=tolerance * size)
    if rank == 0 and routes["centre"] == 0:
        norms = np.ldexp(routes["row_norms"], routes["exponent"])
        assert norms == pytest.approx(np.linalg.norm(J, axis=1), rel=0.01, abs=0.01 * size)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("change", "accepted"),
    [(1e-7, True), (1e-3, False), (np.nan, False)],
)
@pytest.mark.parametrize("place", [(0, 1), (1, 0), (5, 290), (290, 5)])
def test_symmetry_has_one_rule(form, change, accepted, place):

    A = np.eye(300, k=1) + np.eye(300, k=-1)
    A[place] += change
    assert (as_matrix(form(symmetric(A))).storage.starts is None) == (form is np.asarray)
    for call in (pmle.fit, pmle.ground_state):
        if accepted:
            call(form(A), effort=0.01)
            continue
        with pytest.raises(ValueError, match=r"symmetric|finite"):
            call(form(A), effort=0.01)


def test_round_off_is_judged_against_the_whole_matrix():
    random = np.random.default_rng(0)
    graph = symmetric(random.random((200, 200)) < 0.1)
    assert as_matrix((graph + 1e-7 * random.random(graph.shape)).astype(np.float32)).n == 200


@pytest.mark.parametrize(("n", "count"), [(2, 9), (300, 0), (300, 2000), (5000, 70_000)])
def test_edges_become_the_rows_that_scipy_makes(n, count):
    random = np.random.default_rng(count)
    ends, weights = random.integers(n, size=(2, count)), random.integers(-1, 3, count)
    half = sparse.coo_array((weights * 1.0, tuple(ends)), (n, n)).tocsr()
    matrix = matrix_from_edges(n, *ends, weights, directed=False)
    assert (matrix.values != half + half.T - sparse.diags_array(half.diagonal())).nnz == 0
    assert matrix.values.has_canonical_format
    pairs = np.sort(ends[:, ends[0] != ends[1]], axis=0)
    assert matrix.duplicates == pairs.shape[1] - len(np.unique(n * pairs[0] + pairs[1]))


@pytest.mark.parametrize("loop", [0.0, 5.0, np.nan])
def test_loops_leave_compressed_rows(loop):
    n = storage.SMALL_ROWS + 1
    ring = np.arange(n), np.roll(np.arange(n), 1)
    ends = np.c_[ring, [[0, 7, n - 1]] * 2]
    stored = matrix_from_edges(n, *ends, np.r_[np.ones(n), [loop] * 3], directed=False).storage
    assert np.array_equal(
        sparse.csr_array((stored.values, stored.columns, stored.starts)).toarray(),
        np.roll(np.eye(n), 1, 0) + np.roll(np.eye(n), 1, 1),
    )
    assert len(stored.values) == 2 * n
