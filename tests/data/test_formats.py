"""The named formats, in the forms that public collections hold them."""

import bz2
import gzip
import lzma
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from data.reading import BRIDGED, adjacency, dense, labels, listed, read
from pmle import read_matrix

BANNER = "%%MatrixMarket matrix coordinate pattern symmetric\n"
REAL = BANNER.replace("pattern", "real") + "6 6 7\n"
METIS = "6 7\n2 3\n1 3\n1 2 4\n3 5 6\n4 6\n4 5\n"
GML_NODES = "".join(f'node [ id {k - 1} label "{k}" ]\n' for k in range(1, 7))
GML_EDGES = listed("edge [ source {} target {} ]", np.subtract(BRIDGED, 1))
GEXF = "\n".join(nx.generate_gexf(nx.Graph(BRIDGED)))

SAMPLES = {
    "DIMACS": "c two triangles\n\np edge 6 7\n" + listed("e {} {}"),
    "DIMACS, both ways": "p col 6 14\nn 1 5\n" + listed("e {0} {1}\ne {1} {0}"),
    "DIMACS, counted twice": "p edge 6 14\n" + listed("e {} {}"),
    "DIMACS, arcs": "p sp 6 14\n" + listed("a {0} {1} 1\na {1} {0} 1"),
    "KONECT": "% sym unweighted\n" + listed("{}\t{} "),
    "KONECT, below a comment": "# saved\n% sym unweighted\n" + listed("{} {}"),
    "KONECT, timed": "% sym positive\n% 7 6 6\n" + listed("{} {} 1\t160000000{k}"),
    "Matrix Market": BANNER + "%comment\n6 6 7\n" + listed("{1} {0}"),
    "Matrix Market, in lower case": BANNER.lower() + "6 6 7\n" + listed("{1} {0}"),
    "Matrix Market, size in a comment": BANNER[1:] + "% 6 6 7\n" + listed("{1} {0}"),
    "Matrix Market, both triangles": BANNER + "6 6 14\n" + listed("{0} {1}\n{1} {0}"),
    "METIS": METIS,
    "METIS, with empty lines": METIS.replace("\n", "\n\n"),
    "METIS, nodes weighted": "% c\n6 7 110 2\n" + listed("9 8 7 {}", zip(METIS.split("\n")[1:-1])),
    "Pajek": "% c\n\n*Vertices 6\n\n*Arcs\n*Edges\n" + listed("{} {}"),
    "Pajek, lists": "*Network n\n*Vertices 6\n*Edgeslist\n1 2 3\n3 2 4\n4 5 6\n5 6\n*Arcs\n",
    "Pajek, mixed": '*Vertices 6\n*Arcs :1 "a"\n1 2\n2 1\n*Edges\n' + listed("{} {}", BRIDGED[1:]),
    "GML": f'Creator "me"\ngraph\n[\n{GML_NODES}{GML_EDGES}]\n',
    "GEXF, from Gephi": GEXF.replace("1.2draft", "1.3"),
}


@pytest.mark.parametrize("name", ["data.txt", "data.csv", "data.npy"])
@pytest.mark.parametrize("form", SAMPLES)
def test_the_content_tells_the_format_and_nodes_keep_their_numbers(form, name, tmp_path):
    matrix = read(tmp_path, "\ufeff" + SAMPLES[form].replace("\n", "\r\n"), name)
    assert labels(matrix) == (1, 2, 3, 4, 5, 6)
    assert np.array_equal(dense(matrix), adjacency())
    assert matrix.reading.startswith(form.split(",")[0])


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_its_signature(compress, tmp_path):
    np.save(tmp_path / "a.npy", adjacency())
    for content in (SAMPLES["Matrix Market"].encode(), (tmp_path / "a.npy").read_bytes()):
        assert np.array_equal(dense(read(tmp_path, compress(content))), adjacency())


@pytest.mark.parametrize(
    "text",
    [
        REAL + listed("{1} {0} 1,5"),
        REAL.replace("real", "integer") + listed("{1} {0} 1.5"),
        REAL + listed("{1} {0} 0.015D+02"),
        f"graph [ {GML_NODES}{GML_EDGES.replace(']', 'value 15e-01 ]')}]",
        f"graph [ {GML_NODES}{GML_EDGES.replace(']', 'Weight 15.E-01 ]')}]",
    ],
    ids=range(5),
)
def test_numbers_are_not_cut_short(text, tmp_path):
    assert np.array_equal(dense(read(tmp_path, text)), 1.5 * adjacency())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%%MatrixMarket matrix array real symmetric\n3 3\n1\n2\n3\n", "line 2 announces 6"),
        (REAL + listed("{1} {0} 1", BRIDGED[:5]), "line 2 announces 7 entries, but 5"),
        (REAL + listed("{1} {0}"), "line 3 should hold a row, a column and a number"),
        (REAL + listed("{1} {0} 1").replace("6 5", "7 5"), "line 9 .*from 1 to 6"),
        (REAL.replace("real", "complex"), "line 1: the matrix is complex"),
        (BANNER + listed("{} {}"), "line 2 should give the numbers of rows"),
        ("p edge 6 8\n" + listed("e {} {}"), "line 1 announces 8"),
        ("p edge 6 8\nx 1 5\n" + listed("e {} {}"), "line 2 should start with 'e'"),
        ("% sym unweighted\n% 9 6 6\n" + listed("{} {}"), "line 2 announces 9"),
        (METIS.replace("4 5\n", "4 7\n"), "line 7: nodes are numbered from 1 to 6"),
        ("3\na 0 1 2\nb 1 0\nc 2 3 0\n", "line 3 should hold a name and 3 distances"),
        ("*Vertices 6\n*Arcs\n\n1 2\n*Edges\n1 x\n2 3\n", "line 6"),
        ('{"nodes": []}', "JSON"),
        ("<?xml version='1.0'?><svg/>", "not GraphML or GEXF"),
        ("MATLAB 7.3 MAT-file", "'-v7'"),
    ],
    ids=range(15),
)
def test_a_fault_is_named(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "% asym unweighted\n" + listed("{} {}"),
        BANNER.replace("symmetric", "general") + "6 6 7\n" + listed("{} {}"),
        "*Vertices 6\n*Arcs\n" + listed("{} {}"),
        f"graph [ directed 1 {GML_NODES}{GML_EDGES}]",
    ],
    ids=range(4),
)
def test_a_directed_graph_needs_a_direction(text, tmp_path):
    with pytest.raises(ValueError, match=r"not symmetric.*--direction"):
        read(tmp_path, text)
    assert np.array_equal(dense(read(tmp_path, text, direction="sum")), adjacency())


def test_a_dense_matrix_market_file_may_have_missing_entries(tmp_path):
    text = "%%MatrixMarket matrix array real symmetric\n3 3\n0\nnan\n2\n0\n3\n0\n"
    assert read(tmp_path, text).missing == 1


def test_the_sides_of_a_bipartite_graph_are_kept_apart(tmp_path):
    edges = [(1, 1), (1, 2), (2, 1), (2, 3), (3, 3), (3, 4)]
    matrix = read(tmp_path, "% bip unweighted\n% 6 3 4\n" + listed("{} {}", edges))
    assert labels(matrix) == ("left 1", "left 2", "left 3", *(f"right {k}" for k in range(1, 5)))
    assert np.array_equal(dense(matrix), adjacency(np.add(edges, (0, 3)), 7))


def test_a_regular_graph_in_metis_needs_its_format_named(tmp_path):
    text = "4 4\n2 4\n1 3\n2 4\n1 3\n"
    with pytest.raises(ValueError, match="--format metis"):
        read(tmp_path, text)
    assert dense(read(tmp_path, text, format="metis")).sum(axis=0).tolist() == [2] * 4


def test_sif_has_lists_of_targets_lone_nodes_and_repeats(tmp_path):
    matrix = read(tmp_path, "a 1\tpp\tb\tc\nb\tpp\ta 1\nb\tpd\tc\nd\n", "data.sif")
    assert labels(matrix) == ("a 1", "b", "c", "d")
    assert np.array_equal(dense(matrix), adjacency([(1, 2), (1, 3), (2, 3)], 4))


@pytest.mark.parametrize(
    "rows",
    [
        "Ape 1  0.0 1.0 2.0\nBat    1.0 0.0 3.0\nCat    2.0 3.0 0.0\n",
        "Ape 1  0.0 1.0\n 2.0\nBat    1.0 0.0\n 3.0\nCat    2.0 3.0\n 0.0\n",
        "Ape 1\nBat    1.0\nCat    2.0 3.0\n",
        "Ape 1  0\nBat    1 0\nCat    2 3 0\n",
    ],
    ids=["square", "wrapped", "lower", "lower with diagonal"],
)
def test_phylip(rows, tmp_path):
    matrix = read(tmp_path, "   3\n" + rows)
    assert labels(matrix) == ("Ape 1", "Bat", "Cat")
    assert dense(matrix).tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]


def test_any_attribute_can_be_the_weight(tmp_path):
    graph = nx.Graph([(1, 2, {"km": 2}), (2, 3, {"km": 0.5}), (1, 3, {})])
    nx.write_graphml(graph, path := tmp_path / "a.xml")
    assert "km ignored" in read_matrix(path).reading
    assert dense(read_matrix(path, weight="km"))[np.triu_indices(3, 1)].tolist() == [2, 1, 0.5]


def test_one_of_several_sheets_or_arrays_is_chosen_by_its_key(tmp_path):
    arrays = {"one": adjacency(), "two": 2 * adjacency()}
    np.savez(tmp_path / "a.npz", **arrays)
    io.savemat(tmp_path / "a.mat", arrays)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, values in arrays.items():
            pd.DataFrame(values).to_excel(book, sheet_name=name, startrow=2, startcol=1)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"'?one'?.*'?two'?.*--key"):
            read_matrix(path)
        assert np.array_equal(dense(read_matrix(path, key="two")), arrays["two"])


def test_matlab_structs_and_other_variables(tmp_path):
    problem = {"A": sparse.csc_array(adjacency()), "name": "bridged"}
    io.savemat(tmp_path / "a.mat", {"Problem": problem, "info": np.ones((6, 2)), "by": "me"})
    io.savemat(tmp_path / "b.mat", {"A": adjacency()}, format="4")
    for path in tmp_path.iterdir():
        assert np.array_equal(dense(read_matrix(path)), adjacency())


def test_labels_beside_an_array(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", votes=adjacency(), labels=list("abcdef"))
    assert labels(read_matrix(tmp_path / "a.npz")) == tuple("abcdef")


def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(ImportError, match=r"igraph.*\[graphs\]"):
        read(tmp_path, SAMPLES["GML"])
