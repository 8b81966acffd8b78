"""Random graphs and tables come back from each format, and mangled text is refused by cause."""

import csv
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from data.reading import dense, labels, listed, save
from pmle import read_matrix, read_table
from pmle.data import streams

SEEDS = range(8)
NAMINGS = ["{}", "n{}", "0{}", "Zoë {}, Jr", "#{}"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Small enough that the larger files have several, each of many lines."""
    monkeypatch.setattr(streams, "_BLOCK", 3000)


def random_graph(rng):
    """Its nodes are 1 to n, and each has an edge."""
    n = int(rng.integers(8, 60))
    graph = nx.gnp_random_graph(n, 0.3, seed=int(rng.integers(1 << 30)))
    nx.add_path(graph, range(n))
    for _, _, data in graph.edges(data=True):
        data["weight"] = float(rng.choice([-1, 1]) * rng.integers(1, 10**4) / 8)
    return nx.convert_node_labels_to_integers(graph, 1)


def edge_lines(graph, line):
    return listed(line, graph.edges(data="weight"))


def metis(graph):
    rows = (" ".join(f"{j} {graph[i][j]['weight']}" for j in graph[i]) + "\n" for i in graph)
    return f"{len(graph)} {graph.size()} 1\n" + "".join(rows)


def phylip(graph):
    rows = nx.to_numpy_array(graph).tolist()
    lines = (f"n{i} " + " ".join(map(str, row)) + "\n" for i, row in enumerate(rows, 1))
    return f"{len(rows)}\n" + "".join(lines)


def market(graph):
    banner = "%%MatrixMarket matrix coordinate real symmetric\n"
    return f"{banner}{len(graph)} {len(graph)} {graph.size()}\n" + edge_lines(graph, "{1} {0} {2}")


TEXTS = {
    "edges.txt": lambda g: edge_lines(g, "{} {} {}"),
    "edges.csv": lambda g: "source,target,weight\n" + edge_lines(g, '"n{}",n{},{}'),
    "table.csv": lambda g: nx.to_pandas_adjacency(g).to_csv(),
    "gset": lambda g: f"{len(g)} {g.size()}\n" + edge_lines(g, "{} {} {}"),
    "dimacs": lambda g: f"p edge {len(g)} {g.size()}\n" + edge_lines(g, "e {} {} {}"),
    "konect": lambda g: "% sym signed\n" + edge_lines(g, "{} {} {} 160000000{k}"),
    "mtx": market,
    "metis": metis,
    "phylip": phylip,
    "a.sif": lambda g: edge_lines(g, "{} pp {}"),
}
WRITERS = {
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "pajek": nx.write_pajek,
    "a.xlsx": lambda g, path: nx.to_pandas_edgelist(g).to_excel(path),
    "a.parquet": lambda g, path: nx.to_pandas_edgelist(g).to_parquet(path),
    "a.mtx": lambda g, path: io.mmwrite(path, nx.to_scipy_sparse_array(g), symmetry="general"),
    "dense.mtx": lambda g, path: io.mmwrite(path, nx.to_numpy_array(g), symmetry="symmetric"),
    "a.mat": lambda g, path: io.savemat(path, {"A": nx.to_scipy_sparse_array(g)}),
    "a.npz": lambda g, path: sparse.save_npz(path, nx.to_scipy_sparse_array(g)),
}


def graph_for(form, rng):
    """With the weights that the format can hold."""
    graph = random_graph(rng)
    for _, _, data in graph.edges(data=True):
        if form in ("metis", "a.sif"):
            data["weight"] = int(rng.integers(1, 99)) if form == "metis" else 1
    return graph


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("form", [*TEXTS, *WRITERS])
def test_graphs_come_back(form, seed, tmp_path):
    graph = graph_for(form, np.random.default_rng(seed))
    if form in TEXTS:
        save(tmp_path, TEXTS[form](graph), form)
    else:
        WRITERS[form](graph, tmp_path / form)
    matrix = read_matrix(tmp_path / form)
    nodes = [int(str(name).removeprefix("n")) for name in labels(matrix) or graph]
    assert sorted(nodes) == list(graph)
    assert np.array_equal(dense(matrix), nx.to_numpy_array(graph, nodes))


def saved_somehow(frame, rng, **options):
    """With a random separator, decimal mark, quoting, title, comments and empty rows."""
    separator = str(rng.choice(list(",;\t| ")))
    text = frame.to_csv(
        sep=separator,
        decimal=str(rng.choice([".", ","])),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])),
        na_rep=str(rng.choice(["NA", "nan", "-"])),
        **options,
    )
    lines = text.splitlines()
    for filler in ("", "  ", '# a note, with 1 "', "% 2"):
        lines.insert(rng.integers(len(lines)), filler)
    title = ["The survey", ""] if rng.random() < 0.5 and options["header"] else []
    return "\ufeff" * rng.integers(2) + str(rng.choice(["\n", "\r\n", "\r"])).join(title + lines)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("naming", NAMINGS)
def test_edge_lists_come_back_however_they_are_saved(naming, seed, tmp_path):
    rng = np.random.default_rng([seed, NAMINGS.index(naming)])
    graph = nx.relabel_nodes(random_graph(rng), int if naming == "{}" else naming.format)
    header = bool(rng.integers(2))
    frame = nx.to_pandas_edgelist(graph).sample(frac=1, random_state=seed, ignore_index=True)
    text = saved_somehow(frame, rng, header=header, index=header and bool(rng.integers(2)))
    matrix = read_matrix(save(tmp_path, text))
    assert set(labels(matrix)) == set(graph)
    assert np.array_equal(dense(matrix), nx.to_numpy_array(graph, labels(matrix)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", ["txt", "xlsx", "parquet"])
def test_rectangles_come_back(form, seed, tmp_path):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(6, 80), rng.integers(2, 12)
    values = rng.integers(-(10**4), 10**4, (height, width)) / 16
    values[1:-1][rng.random((height - 2, width)) < 0.1] = np.nan
    header, index = rng.integers(2, size=2).astype(bool) | [form == "parquet", False]
    frame = pd.DataFrame(
        values,
        [f"row {i}" for i in range(height)] if index else None,
        [f"column {j}" for j in range(width)] if header else None,
    )
    if not index:  # an empty row with no name is only an empty row
        frame = frame.dropna(how="all", ignore_index=True)
    path = tmp_path / f"table.{form}"
    if form == "txt":
        save(tmp_path, saved_somehow(frame, rng, header=header, index=index), path.name)
    elif form == "xlsx":
        frame.to_excel(path, header=bool(header), index=bool(index))
    else:
        frame.to_parquet(path)
    pd.testing.assert_frame_equal(read_table(path), frame)


SCRAPS = [*'\n\n \t,;|"#%-.09ex{}\0é', "", "NA", "1e999", "99999999999999999999", "\n\n", "\n1 2\n"]
#: Faults of the whole file, which have no one line.
CAUSES = (
    "not symmetric|not square|is empty|has one row|too large|is infinite|duplicate label"
    "|labels do not match|is not utf-8 text|cannot tell whether|it is JSON"
)


@pytest.mark.parametrize("seed", SEEDS[:2])
@pytest.mark.parametrize("form", TEXTS)
def test_mangled_text_gives_a_matrix_or_names_the_fault(form, seed, tmp_path):
    rng = np.random.default_rng(seed)
    graph = graph_for(form, rng)
    clean = TEXTS[form](graph.subgraph(range(1, int(rng.integers(4, 9)))))
    for _ in range(40):
        text = clean[: rng.integers(len(clean))] if rng.random() < 0.15 else clean
        for _ in range(rng.integers(1, 4)):
            place = int(rng.integers(len(text) + 1))
            scrap = SCRAPS[rng.integers(len(SCRAPS))]
            text = text[:place] + scrap + text[place + rng.integers(3) :]
        try:
            values = dense(read_matrix(save(tmp_path, text, form)))
        except ValueError as error:
            assert re.search(rf"line \d+|{CAUSES}", str(error)), text
        else:
            np.testing.assert_allclose(values, values.T, rtol=1e-3, err_msg=text)
