"""Sparse data stay sparse, and give the objective that the same matrix gives as an array."""

import _thread
import threading
import tracemalloc

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pmle
import pmle.estimation
import pmle.models
from fitting.samples import BINARY, BOX, SIGNS, TERNARY, all_states, mirrored, objective
from pmle.data import MAX_NODES, MAX_ROWS, as_matrix, storage
from pmle.estimation import Objective, Windows, maximize
from search.oracle import values_of

N = 400
FIVE = pmle.Finite([-1, -0.5, 0, 0.5, 1])
SPACES = [SIGNS, BINARY, TERNARY, FIVE, BOX]


def planted(n, degree=12, inside=0.7, seed=0):
    p = degree / n
    model = pmle.Bernoulli(inside * p * np.sqrt(n), p)
    return pmle.Task(model, model, pmle.Signal.rademacher(), SIGNS).sample(n, seed, sparse=True)


GRAPH, X0 = planted(N)
LOSSES = {
    "gaussian": pmle.Gaussian(0.4, 0.01, 0.2),
    "huber": pmle.Huber(0.4, 0.5),
    "bernoulli": pmle.Bernoulli(0.3, 12 / N),
    "function": lambda y, w: -np.log(np.cosh(y - 0.4 * w)),
}


def with_gaps(graph):
    gaps = mirrored(np.random.default_rng(0).random(graph.shape) < 0.005)
    return sparse.csr_array(np.where(gaps, np.nan, graph.toarray()))


def as_array(graph, absent):
    Y = graph.toarray()
    return np.where(Y == 0, np.nan, Y) if absent == "missing" else Y


def value_at(Y, x, loss, space, null, **options):
    return pmle.gradient_ascent(Y, loss, space, null, steps=0, start=x, **options).value


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("gaps", [False, True])
def test_the_value_and_margins_are_those_of_the_written_out_objective(space, name, gaps):
    graph, loss = with_gaps(GRAPH) if gaps else GRAPH, pmle.models.as_model("loss", LOSSES[name])
    found, Y = pmle.fit(graph, loss, space, alpha=-0.1, effort=0.1), graph.toarray()
    assert found.matrix.storage.starts is not None
    value = objective(Y, loss, found.x, "mean", -0.1)
    assert found.value == pytest.approx(value, rel=1e-7, abs=1e-10)
    others = [v for v in getattr(space, "values", [-found.x[0]]) if v != found.x[0]]
    changed = np.array([np.r_[v, found.x[1:]] for v in others])
    drop = N * (value - objective(Y, loss, changed, "mean", -0.1).max())
    assert found.margins[0] == pytest.approx(drop, abs=1e-7)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("null", ["mean", "degree", "rows", None, "matrix"])
@pytest.mark.parametrize("name", ["gaussian", "bernoulli"])
def test_both_forms_have_one_objective_and_values_as_good(space, null, name):
    null, loss = planted(N, seed=1)[0] * 0.05 if null == "matrix" else null, LOSSES[name]
    found, dense = (pmle.fit(Y, loss, space, null, effort=0.3) for Y in (GRAPH, GRAPH.toarray()))
    assert found.value == pytest.approx(
        value_at(GRAPH.toarray(), found.x, loss, space, null), rel=1e-9, abs=1e-12
    )
    assert found.value >= dense.value - 0.02 * abs(dense.value) - 1e-9


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
@pytest.mark.parametrize("loss", ["squares", "huber", "cauchy", pmle.Huber(20, 1)], ids=str)
@pytest.mark.parametrize("null", ["mean", "rows"])
def test_absent_pairs_may_be_unobserved(space, loss, null):
    noise = mirrored(np.random.default_rng(0).standard_normal((N, N)))
    seen = planted(N, 20, 0)[0].toarray()
    data = sparse.csr_array(seen * (0.3 + np.outer(X0, X0) + noise))
    found = pmle.fit(data, loss, space, null, absent="missing", effort=0.3)
    dense = pmle.fit(as_array(data, "missing"), loss, space, null, effort=0.3)
    assert found.matrix.missing == dense.matrix.missing
    assert found.value == pytest.approx(dense.value, rel=0.01)
    assert found.cosine(X0) > 0.9 and found.check().structure


def test_a_stored_zero_is_observed_and_an_array_has_no_absent_pairs():
    data = sparse.csr_array(([0.0, 0, 1, 1], ([0, 1, 1, 2], [1, 0, 2, 1])), (N, N))
    assert as_matrix(data, "missing").pairs == 2
    with pytest.raises(ValueError, match="write the missing entries as NaN"):
        pmle.fit(np.ones((3, 3)), absent="missing")


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
@pytest.mark.parametrize("loss", [None, "squares", "huber", "cauchy"])
def test_losses_that_choose_their_scale_choose_the_same(space, loss):
    found, dense = (pmle.fit(Y, loss, space, effort=0.3) for Y in (GRAPH, GRAPH.toarray()))
    assert found.settings == dense.settings
    assert found.value == pytest.approx(dense.value, rel=0.01)
    assert found.cosine(X0) > 0.8


@pytest.mark.parametrize("name", ["gaussian", "huber"])
@pytest.mark.parametrize("absent", ["zero", "missing"])
@pytest.mark.parametrize("size", [None, 3])
def test_a_small_sparse_problem_reaches_the_enumerated_maximum(name, absent, size, monkeypatch):
    monkeypatch.setattr(storage, "SMALL_ROWS", 0)
    monkeypatch.setattr(storage, "DENSE_SHARE", 1)
    space, random = pmle.Finite([-1, 0, 2]), np.random.default_rng(1)
    data = sparse.csr_array(mirrored(random.normal(size=(8, 8)) * (random.random((8, 8)) < 0.5)))
    states = all_states(space, 8)
    states = states[np.count_nonzero(states, axis=1) == size] if size else states
    found = pmle.fit(data, LOSSES[name], space, alpha=0.5, size=size, absent=absent)
    best = objective(as_array(data, absent), LOSSES[name], states, "mean", 0.5).max()
    assert found.value == pytest.approx(best, abs=1e-10)


@pytest.mark.parametrize("size", [12, 150])
@pytest.mark.parametrize("loss", [None, LOSSES["bernoulli"]], ids=str)
def test_a_size_is_kept(size, loss):
    found, dense = (pmle.fit(Y, loss, BINARY, size=size) for Y in (GRAPH, GRAPH.toarray()))
    assert found.x.sum() == size
    assert found.value >= dense.value - 0.05 * abs(dense.value)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("windows", [None, Windows(mean=(0.2, 0.21))])
def test_every_term_of_a_search_is_scored_exactly(space, windows):
    random = np.random.default_rng(3)
    terms = {
        "scale": -2,
        "offset": -0.05,
        "null_vectors": random.random((2, N)),
        "null_weights": [0.02, -0.01],
    }
    terms |= {"field": random.normal(size=N), "quartic": 2 / N, "ridge": -1, "missing": True}
    graph, options = with_gaps(GRAPH), pmle.estimation.SearchOptions(windows=windows)
    found, dense = (
        maximize(Objective(Y, **terms), space, options) for Y in (graph, graph.toarray())
    )
    written = values_of(Objective(graph.toarray(), **terms), found.x)[0]
    assert found.value == pytest.approx(written, rel=1e-11)
    assert found.value > 0.99 * dense.value


def test_a_sparse_search_proves_and_bounds():
    assert pmle.ground_state(-GRAPH, bound=True).bound == pytest.approx(
        pmle.ground_state(-GRAPH.toarray(), bound=True).bound, rel=1e-3
    )
    assert pmle.ground_state(GRAPH, BINARY, size=2, method="exact").value == 1


def test_a_chain_has_no_domain_wall():
    couplings = np.random.default_rng(0).standard_normal(2999)
    chain = sparse.diags_array([couplings] * 2, offsets=[-1, 1])
    assert pmle.ground_state(chain, effort=0.05).value == pytest.approx(np.abs(couplings).sum())


GRAPHS = {
    "networkx": nx.from_scipy_sparse_array,
    "igraph": lambda A: igraph.Graph(N, np.argwhere(np.triu(A.toarray())).tolist()),
    "coo": sparse.coo_matrix,
    "bool, with repeats": lambda A: sparse.coo_array(
        (np.ones(2 * A.nnz, bool), np.tile(A.nonzero(), 2)), A.shape
    ),
    "sparse frame": lambda A: pd.DataFrame(A.toarray()).astype(pd.SparseDtype(float, 0)),
}


@pytest.mark.parametrize("form", GRAPHS)
def test_every_kind_of_graph_gives_one_answer(form):
    found = pmle.fit(GRAPHS[form](GRAPH))
    assert found.matrix.storage.starts is not None and found.matrix.peak == 1
    assert np.array_equal(found.x, pmle.fit(GRAPH).x)


@pytest.mark.parametrize("name", ["weight", "Weight", "value"])
def test_weights_and_names_are_found(name):
    first = nx.Graph([("a", "b", {name: 2}), ("b", "c")])
    second = igraph.Graph(
        [(0, 1), (1, 2)], vertex_attrs={"name": list("abc")}, edge_attrs={name: [2, None]}
    )
    for matrix in map(as_matrix, (first, second)):
        assert matrix.labels == tuple("abc")
        assert matrix.values.toarray().tolist() == [[0, 2, 0], [2, 0, 1], [0, 1, 0]]
    assert pmle.ground_state(first).value == 3


def test_a_sparse_frame_whose_gaps_are_nan_is_ambiguous():
    frame = pd.DataFrame(as_array(GRAPH, "missing")).astype(pd.SparseDtype(float, np.nan))
    with pytest.raises(ValueError, match="fills its gaps with NaN"):
        pmle.fit(frame)
    assert np.array_equal(pmle.fit(frame.fillna(0)).x, pmle.fit(GRAPH).x)
    assert as_matrix(frame.sparse.to_dense()).pairs == GRAPH.nnz // 2


LARGE, LARGE_X0 = planted(MAX_ROWS + 10_000, 10, 0.6)


def test_a_large_graph_is_fitted_checked_and_drawn_in_little_memory():
    pmle.plots.sorted_matrix(GRAPH, pmle.fit(GRAPH))  # loads the libraries
    tracemalloc.start()
    found = pmle.fit(LARGE)
    check = found.check()
    image = pmle.plots.sorted_matrix(LARGE, found, pixels=2).images[0].get_array()
    information = pmle.estimate_information(LARGE, pmle.Gaussian(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.cosine(LARGE_X0) > 0.9 and check.structure and found.margins.min() >= 0
    assert image[0, 0] > 3 * image[0, 1]
    assert information.b4 == pytest.approx(LARGE.nnz / (LARGE.shape[0] * (LARGE.shape[0] - 1)))
    assert peak < 100 * LARGE.nnz


@pytest.mark.parametrize("absent", ["zero", "missing"])
def test_the_plot_and_the_information_match_the_array(absent):
    data = as_matrix(with_gaps(GRAPH), absent)
    forms = data, as_array(data.values, absent)
    first, second = (pmle.plots.sorted_matrix(Y, X0, pixels=7).images[0].get_array() for Y in forms)
    assert np.allclose(first, second)
    first, second = (pmle.estimate_information(Y, LOSSES["bernoulli"]) for Y in forms)
    assert (first.b1, first.b3, first.b4) == pytest.approx((second.b1, second.b3, second.b4))


@pytest.mark.parametrize(
    "options", [{}, {"loss": "huber"}, {"space": BOX}, {"space": BINARY, "size": 9000}], ids=str
)
def test_one_answer_for_any_number_of_threads(options):
    one, three = (pmle.fit(LARGE, effort=0.04, threads=k, **options) for k in (1, 3))
    assert np.array_equal(one.x, three.x) and np.array_equal(one.margins, three.margins)


@pytest.mark.parametrize("call", [pmle.fit, pmle.ground_state])
def test_ctrl_c_and_a_time_limit_stop_the_work(call):
    assert call(LARGE, effort=1e6, time_limit=0.3).status == "time_limit"
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        call(LARGE, effort=1e6, threads=2, time_limit=600)


def test_what_needs_all_pairs_is_made_dense_or_refused():
    loss = pmle.Huber(300, 0.2)  # its corner lies among the products of the interval
    assert (
        pmle.fit(GRAPH, loss, BOX, effort=0.1).value
        == pmle.fit(GRAPH.toarray(), loss, BOX, effort=0.1).value
    )
    with pytest.raises(ValueError, match=r"not smooth.*needs all N\^2 pairs"):
        pmle.fit(LARGE, loss, BOX)
    with pytest.raises(ValueError, match=r"needs all N\^2 pairs"):
        pmle.ground_state(LARGE, bound=True)
    for call in (pmle.fit, pmle.ground_state):
        with pytest.raises(ValueError, match="the limit is"):
            call(sparse.coo_array((MAX_NODES + 1,) * 2))


@pytest.mark.parametrize(
    "model",
    [pmle.Bernoulli(0.4, 0.05), pmle.Poisson(2, 0.3), pmle.SparseRademacher(0.2, 0.05)],
    ids=str,
)
def test_a_sparse_sample_has_the_law_of_the_model(model):
    Y, x0 = pmle.Task(model, model, pmle.Signal.rademacher(), SIGNS).sample(600, 3, sparse=True)
    assert (Y != Y.T).nnz == 0 and not Y.diagonal().any()
    i, j = np.triu_indices(600, 1)
    for product in (-1, 1):
        entries = Y.toarray()[i, j][x0[i] * x0[j] == product]
        for y in np.unique(entries):
            expected = len(entries) * np.exp(model(y, product / np.sqrt(600)))
            assert abs(np.count_nonzero(entries == y) - expected) < 4.5 * np.sqrt(expected) + 2


def test_a_model_with_no_zeros_has_no_sparse_sample():
    task = pmle.Task(pmle.Gaussian(1), pmle.Gaussian(1), pmle.Signal.rademacher(), SIGNS)
    with pytest.raises(ValueError, match="sparse=True needs"):
        task.sample(100, sparse=True)
