"""Every way of holding one matrix in memory gives one answer."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pmle
from fitting.samples import mirrored, spiked, two_groups, with_holes
from pmle.data import MAX_ROWS, as_matrix

N = 210  # more than one tile
GRAPH = (spiked(two_groups(N), 2) > 0.5).astype(float)
NAMES = [f"n{i}" for i in range(N)]


def read_only(Y):
    Y = Y.copy()
    Y.flags.writeable = False
    return Y


def wide_indices(Y):
    matrix = sparse.csr_array(Y)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    **{
        name: lambda Y, name=name: Y.astype(name)
        for name in ("bool", "int8", "uint64", "float16", "float32", "longdouble", ">f8", "object")
    },
    **{
        name: lambda Y, name=name: sparse.coo_array(Y).asformat(name)
        for name in ("coo", "csr", "csc", "lil", "dok", "bsr")
    },
    "sparse matrix of bools": lambda Y: sparse.csr_matrix(Y.astype(bool)),
    "wide indices": wide_indices,
    "fortran": np.asfortranarray,
    "strided": lambda Y: np.repeat(Y, 2, axis=1)[:, ::2],
    "reversed": lambda Y: Y[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    "masked": np.ma.masked_array,
    "frame": pd.DataFrame,
    "shuffled columns": lambda Y: pd.DataFrame(Y, NAMES, NAMES).iloc[:, ::-1],
    "header as text": lambda Y: pd.DataFrame(Y, columns=map(str, range(N))),
    "header only": lambda Y: pd.DataFrame(Y, columns=NAMES),
    "nullable frame": lambda Y: pd.DataFrame(Y).astype("Int64"),
    "graph": nx.from_numpy_array,
    "directed graph": lambda Y: nx.from_numpy_array(Y, create_using=nx.DiGraph),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("null", ["mean", "degree"])
def test_all_forms_give_one_answer(form, null):
    expected, found = pmle.fit(GRAPH, null=null), pmle.fit(FORMS[form](GRAPH.copy()), null=null)
    assert np.array_equal(found.x, expected.x)
    assert found.value == expected.value


def test_all_marks_for_missing_give_one_answer():
    Y = with_holes(spiked(two_groups(N), 3), 0.3)
    masked = np.ma.masked_array(np.nan_to_num(Y, nan=np.inf), np.isnan(Y))
    expected = pmle.fit(Y)
    assert expected.matrix.missing == np.isnan(Y).sum() // 2
    for form in (masked, masked.T, pd.DataFrame(Y).astype("Float64"), sparse.csr_array(Y)):
        assert pmle.fit(form).value == expected.value


@pytest.mark.parametrize("loss", [None, "huber", pmle.Huber(2, 1)], ids=str)
@pytest.mark.parametrize("holes", [0, 0.2])
def test_the_data_are_never_written_to(loss, holes):
    Y = read_only(with_holes(spiked(two_groups(40), 3), holes) + np.eye(40))
    assert pmle.fit(Y, loss).check().structure
    assert np.shares_memory(as_matrix(Y).values, Y)


def test_labels_come_back():
    graph = nx.grid_2d_graph(3, 3)
    assert pmle.fit(graph).to_series().index.tolist() == list(graph)
    assert pmle.fit(pd.DataFrame(GRAPH, NAMES, NAMES)).to_series().index.tolist() == NAMES


def test_repeated_sparse_entries_add_without_overflow():
    entries = (np.full(4, 100, np.int8), ([0, 0, 1, 1], [1, 1, 0, 0]))
    matrix = as_matrix(sparse.coo_array(entries, shape=(3, 3)))
    assert (matrix.values[0, 1], matrix.duplicates) == (200, 1)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-6)])
def test_round_off_asymmetry_is_accepted(dtype, error):
    Y = spiked(two_groups(N), 3)
    rough = (Y + error * np.random.default_rng(0).standard_normal(Y.shape)).astype(dtype)
    assert np.array_equal(pmle.fit(rough).x, pmle.fit(Y).x)


def test_asymmetry_in_the_sixth_digit_is_accepted():
    Y = spiked(two_groups(N), 4) + 50
    assert np.array_equal(pmle.fit(Y * (1 + 4e-6 * np.tri(N))).x, pmle.fit(Y).x)


def changed(row, column, value, base=GRAPH):
    Y = base.copy()
    Y[row, column] = value
    return Y


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        (changed(3, 200, 0.5), r"not symmetric.*\(3, 200\).*Y \+ Y.T"),
        (changed(3, 200, 0.5) + 1e9, "not symmetric"),
        (changed(3, 200, 0.5) * 1e-30, "not symmetric"),
        (changed(3, 9, 0.5, GRAPH + mirrored(changed(0, 1, 1e12, 0 * GRAPH))), "not symmetric"),
        (changed(3, 200, np.nan), "not symmetric"),
        (np.triu(GRAPH), "only its upper triangle"),
        (np.where(np.tri(N), GRAPH, np.nan), "only its lower triangle"),
        (sparse.triu(sparse.coo_array(GRAPH)), "only its upper triangle"),
        (nx.DiGraph([(0, 1), (1, 2), (2, 0)]), "not symmetric"),
        (changed([3, 200], [200, 3], -np.inf), "infinite.*NaN"),
        (pd.DataFrame(np.eye(3), list("aab"), list("aab")), "duplicate label: 'a'"),
        (pd.DataFrame(np.eye(3), list("abc"), list("abd")), "labels do not match"),
        (pd.DataFrame({"name": ["a", "b"], "a": [0, 1], "b": [1, 0]}), "set_index"),
        (np.empty((0, 0)), "empty"),
        (nx.Graph(), "empty"),
        (np.full((4, 4), np.nan), "every entry"),
        (np.ones((1, 1)), "at least two"),
        (np.ones((3, 4)), "not square"),
        ([[0, 1], [1]], "not square"),
        (np.ones(4), "square matrix"),
        (np.broadcast_to(0.0, (MAX_ROWS + 1,) * 2), "too large"),
        (sparse.coo_array((10**9, 10**9)), "too large"),
    ],
)
def test_bad_matrices_are_refused_by_cause(Y, message):
    with pytest.raises(ValueError, match=message):
        pmle.fit(Y)


@pytest.mark.parametrize("Y", [GRAPH * 1j, [["a", "b"], ["b", "a"]], None, "votes.csv"])
def test_what_is_not_a_real_matrix_is_refused(Y):
    with pytest.raises(TypeError, match=r"real numbers|expected"):
        pmle.fit(Y)
