"""Files as people and programs really save them."""

import csv
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from fitting.samples import spiked, two_groups, with_holes
from pmle.inputs import MAX_ROWS, read_matrix, streams, write_csv

Y = spiked(two_groups(6), 2).round(3) + np.eye(6)
Y[0, 4] = Y[4, 0] = np.nan
NAMES = ("Smith, J", "NA", "Zoë", "#4", "O'Neil", "e f")
FRAME = pd.DataFrame(Y, NAMES, NAMES)
NUMBERS = tuple(range(6))
IDS = (40, 7, 12, 3, 99, 5)


def read(tmp_path, text, **options):
    (tmp_path / "data.txt").write_bytes(text.encode())
    return read_matrix(tmp_path / "data.txt", **options)


TABLES = {
    "names": (FRAME.to_csv(), NAMES),
    "tabs": (FRAME.to_csv(sep="\t", na_rep="NA"), NAMES),
    "decimal commas": (FRAME.to_csv(sep=";", decimal=","), NAMES),
    "Windows": ("\ufeff" + FRAME.to_csv(lineterminator="\r\n"), NAMES),
    "a corner": (FRAME.to_csv(index_label="name"), NAMES),
    "as R writes": (FRAME.to_csv(index_label=False, sep=" ", na_rep="NA"), NAMES),
    "header in capitals": (FRAME.rename(columns=str.upper).to_csv(), NAMES),
    "decomposed accents": (FRAME.to_csv().replace("ë", "e\u0308"), NAMES),
    "header only": (FRAME.to_csv(index=False), NAMES),
    "row names only": (FRAME.to_csv(header=False), NAMES),
    "shuffled columns": (FRAME.iloc[:, ::-1].to_csv(), NAMES),
    "titles": ("Votes, 2005\nBy pair,,,,,,\n,,,,,,\n\n" + FRAME.to_csv(), NAMES),
    "a note below": (FRAME.to_csv() + ",,,,,,\nSource: the clerk,,,,,,\n", NAMES),
    "padding": ("".join(f",{line},,\n\n" for line in FRAME.to_csv().splitlines()), NAMES),
    "no names": (FRAME.to_csv(header=False, index=False), None),
    "no names, padded": (
        FRAME.to_csv(header=False, index=False).replace("\n", ",\n,,,,,,\n"),
        None,
    ),
    "spaces": ("# comment\n" + FRAME.to_string(header=False, index=False), None),
    "numbered": (pd.DataFrame(Y).to_csv(), NUMBERS),
    "numbered header": (pd.DataFrame(Y).to_csv(index=False), NUMBERS),
    "numbered rows": (pd.DataFrame(Y).to_csv(header=False), NUMBERS),
    "default index": (pd.DataFrame(Y, columns=NAMES).to_csv(), NAMES),
    "identifiers above": (pd.DataFrame(Y, columns=IDS).to_csv(index=False), IDS),
    "fractions for names": (
        pd.DataFrame(Y, *[np.add(IDS, 0.5)] * 2).to_csv(),
        tuple(f"{name}.5" for name in IDS),
    ),
    "semicolons in names": (
        pd.DataFrame(Y, *[[f"x;{name}" for name in IDS]] * 2).to_csv(),
        tuple(f"x;{name}" for name in IDS),
    ),
    "totals": (
        FRAME.assign(All=FRAME.sum()).pipe(lambda rows: rows.T.assign(All=rows.sum())).to_csv(),
        NAMES,
    ),
    "a row of totals": (FRAME.T.assign(Total=FRAME.sum()).T.to_csv(), NAMES),
    "a column of totals": (FRAME.assign(Total=FRAME.sum()).to_csv(), NAMES),
    "dashes": (FRAME.to_csv(na_rep="\N{EM DASH}").replace("-", "\N{EN DASH}"), NAMES),
    "a no-break space": (FRAME.to_csv().replace("e f", "e\N{NO-BREAK SPACE}f", 1), NAMES),
    "identifiers": (pd.DataFrame(Y, IDS, IDS).to_csv(index_label="id"), IDS),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(form, tmp_path):
    text, labels = TABLES[form]
    matrix = read(tmp_path, text)
    np.testing.assert_array_equal(matrix.values, Y)
    assert (matrix.labels, matrix.missing) == (labels, 1)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("row", [0, 2, 5])
def test_an_empty_diagonal_and_an_empty_row_are_kept(named, row, tmp_path):
    holed = np.where(np.eye(6), np.nan, Y)
    holed[row] = holed[:, row] = np.nan
    text = pd.DataFrame(holed, NAMES, NAMES).to_csv(header=named, index=named)
    np.testing.assert_array_equal(read(tmp_path, text).values, holed)


EDGES = [(1, 2, 1.5), (1, 3, -1), (2, 3, 2), (3, 10, 4), (2, 10, 1)]
ADJACENCY = [[0, 1.5, -1, 0], [1.5, 0, 2, 1], [-1, 2, 0, 4], [0, 1, 4, 0]]


def listed(line):
    return "".join(line.format(*edge) + "\n" for edge in EDGES)


@pytest.mark.parametrize(
    "text",
    [
        listed("{} {} {}"),
        "% sym signed\n% 5 4 4\n" + listed("{}\t{}\t{}"),
        "4 5\n" + listed("{}  {} {}"),
        "Links\n\nu,v,strength\n" + listed("{},{},{}\n,,"),
        "Weight;Type;Target;Source\n" + listed("{2};Undirected;{1};{0}").replace(".", ","),
        listed("{} {} {{'weight': {}}}"),
        listed("{0},{1},{2}\n{1},{0},{2}"),
        pd.DataFrame(EDGES, columns=["person", "friend", "hours"]).to_csv(),
        pd.DataFrame(EDGES).to_csv(),
        "id,from,to,hours,kind,since\n" + listed("7,{},{},{},friend,2020-01-31"),
        "%%MatrixMarket matrix coordinate real symmetric\n11 11 5\n" + listed("{} {} {}"),
        "10 5 J\n" + listed("{} {} {}"),
        "source,target,count,weight,sign\n" + listed("{},{},3,{},1"),
        "source,target,\n" + listed("{},{},{}"),
        "Unnamed: 0,source,target,Unnamed: 3\n" + listed("7,{},{},{}"),
        "0,1,weight\n" + listed("{},{},{}"),
    ],
)
def test_edge_lists(text, tmp_path):
    matrix = read(tmp_path, text)
    assert matrix.values.tolist() == ADJACENCY
    assert (matrix.labels, matrix.duplicates) == ((1, 2, 3, 10), 0)


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(EDGES, columns=list("uvw"))[["u", "v"]].to_csv(),
        "id,source,target\n" + listed("9{0},{0},{1}"),
        "source,target,type\n" + listed("{},{},friend"),
        "4 5\n" + listed("{} {}"),
        "4 5\n" + listed("{0} {1}\n{1} {0}"),
        "Unnamed: 0,source,target\n" + listed("{0}{1},{0},{1}"),
        "source,target,Type,Id,Label\n" + listed("{0},{1},Undirected,{0}{1},{0}{1}"),
        "source,target,created\n" + listed("{},{},02.01.2020"),
    ],
)
def test_other_columns_and_counts_are_neither_weights_nor_nodes(text, tmp_path):
    matrix = read(tmp_path, text)
    assert matrix.labels == (1, 2, 3, 10)
    assert np.array_equal(matrix.values, np.not_equal(ADJACENCY, 0))


def test_repeated_edges_add_up_and_loops_are_counted(tmp_path):
    matrix = read(tmp_path, "from,to\nb,a\na,b\nc,c\nb,c\n")
    assert matrix.labels == ("b", "a", "c")
    assert matrix.values.tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 1]]
    assert (matrix.duplicates, matrix.loops) == (1, 1)


def test_what_networkx_writes_is_read_back(tmp_path):
    graph = nx.les_miserables_graph()
    nx.write_edgelist(graph, tmp_path / "edges.gz")
    matrix = read_matrix(tmp_path / "edges.gz")
    assert np.array_equal(matrix.values, nx.to_numpy_array(graph, matrix.labels))


def test_binary_formats_and_matrix_market(tmp_path):
    full = np.nan_to_num(Y)
    np.save(tmp_path / "a.npy", np.asfortranarray(full))
    np.savez_compressed(tmp_path / "b.npz", votes=full, labels=NAMES)
    sparse.save_npz(tmp_path / "c.npz", sparse.csc_array(full))
    io.mmwrite(tmp_path / "d.mtx", full)
    io.mmwrite(tmp_path / "e.mtx", sparse.coo_array(full), symmetry="symmetric")
    (tmp_path / "f.mtx.gz").write_bytes(gzip.compress((tmp_path / "e.mtx").read_bytes()))
    for path in tmp_path.iterdir():
        assert np.array_equal(read_matrix(path).values, full)
    assert read_matrix(tmp_path / "b.npz").labels == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n# nothing\n", "empty"),
        (FRAME.iloc[:5].to_csv(), "not square"),
        (FRAME.iloc[:, :2].to_csv(), "not square"),
        (FRAME.iloc[:, :3].to_csv(header=False, index=False), "not square"),
        ("1\n.2,1\n.3,.4,1\n.5,.6,.7,1\n", "single triangle"),
        (FRAME.where(np.tri(6) > 0).to_csv(), "lower triangle"),
        (FRAME.to_csv().replace(str(Y[2, 3]), "high"), "line 4: 'high' is not a number"),
        (FRAME.to_csv().replace("Zoë", "e f"), "duplicate label"),
        ("a;b\n0;1,234\n1,234;0\n", "decimals or thousands"),
        (listed("{} {} {}") + "7 8\n" + listed("{} {} {}"), "line 6"),
        ("who,whom\n" + listed("n{},n{}"), "header or an edge"),
        ("1 2\n" + listed("{} {} {}"), "line 1"),
        (listed("{0} {1} {2}\n{1} {0} 9"), "not symmetric"),
        ("source,target,year,km\n" + listed("{},{},1999,{}"), "cannot tell"),
        ("source,target,year\n" + listed("{},{},1999"), "cannot tell"),
        ("source,target,relation\n1,2,-\n" + listed("{},{},+"), "line 3: '.'.*column 'relation'"),
        ("source,target,length\n" + listed("{},{},4 km"), "'4 km' is not a number"),
        ("source,target,label\n" + listed("{},{},-1"), "cannot tell whether 'label'"),
        ("source,target\n" + "1,2\n" * 50 + "2,3,5\n", "line 2: .*nothing in column 3"),
        ("10 9\n" + "".join(f"1 {k}\n" for k in range(2, 11)), "count 10 nodes and 9 edges"),
        ("10 9\n" + "".join(f"0 {k}\n" for k in range(1, 10)), "count 10 nodes and 9 edges"),
        ("source,target,share\n" + listed("{},{},5%"), "'5%' is not a number"),
        ("who,whom,hours\n" + listed("n{},n{},{}").replace("1.5", "#DIV/0!"), "line 2"),
        (listed("{},{},{}").replace("1.5", "about 1.5"), "line 1"),
        (listed("{},{}") + "Source,the clerk", "line 6 has the only names"),
        (2 * ("from,to\n" + listed("n{},n{}")), "line 7 repeats the header"),
        (FRAME.fillna(0).to_csv(header=False, index=False)[3:], "could be names or entries"),
        (FRAME.assign(age=40).to_csv(), "the column 'age' has no row"),
        (",".join(["1"] * (MAX_ROWS + 1)), "too large"),
    ],
    ids=lambda item: item[:20],
)
def test_bad_text_is_refused_by_cause(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_another_encoding_must_be_named(tmp_path):
    FRAME.to_csv(tmp_path / "old.csv", encoding="cp1252")
    with pytest.raises(ValueError, match="encoding"):
        read_matrix(tmp_path / "old.csv")
    assert read_matrix(tmp_path / "old.csv", encoding="cp1252").labels == NAMES


def test_size_is_refused_from_the_header(tmp_path):
    with open(tmp_path / "huge.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    banner = "%%MatrixMarket matrix array real general\n"
    (tmp_path / "huge.mtx").write_text(banner + "1000000 1000000\n1\n")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="too large"):
            read_matrix(path)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mtx", "a.csv.gz", "a.xlsx"])
@pytest.mark.parametrize(
    "content", [b"", b"\x93NUMPY\x01\x00\x10\x00{'descr': '<f8',", b"PK\x03\x04.."]
)
def test_damaged_files_are_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        read_matrix(tmp_path / name)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield ["a", 1.0]
        raise OSError("disk full")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_csv(tmp_path / "out.csv", ["label", "estimate"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("header", ["", "u,v\n", "Gene A,Gene B\n", "id1,id2\n", "#my,links\n"])
def test_a_header_above_names_is_not_an_edge(header, tmp_path):
    assert read(tmp_path, header + listed("n{},n{}")).labels == ("n1", "n2", "n3", "n10")


def test_a_first_edge_that_stands_apart_is_kept_beside_its_like(tmp_path):
    assert read(tmp_path, "n1,n2\n" + listed("n{}0,n{}0")).n == 6
    assert read(tmp_path, "ann,bob\ncy,di\n" + listed("n{},n{}")).n == 8


def test_three_rows_below_numbers_are_a_table(tmp_path):
    assert read(tmp_path, "0,1,2\n0,1,2\n1,0,3\n2,3,0\n").values[2].tolist() == [2, 3, 0]


LONG = pd.DataFrame(
    with_holes(spiked(two_groups(90), 2), 0.1), *[[f"row, {i}" for i in range(90)]] * 2
)
CHAIN = [f"n{i},n{i + 1},{i}.5" for i in range(300)]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK", 3000)


@pytest.mark.parametrize(
    "text",
    [
        LONG.to_csv(),
        LONG.to_csv(header=False, index=False).rstrip("\n"),
        LONG.to_csv(sep="\t", na_rep="NA", lineterminator="\r\n"),
        LONG.to_csv(sep=" ", na_rep="nan", index_label=False),
        LONG.to_csv(sep=";", decimal=","),
        LONG.to_csv().replace('\n"row, 70"', f'\n{"," * 90}\n# note\n"row, 70"'),
        LONG.to_csv() + "Source: the clerk" + "," * 90,
    ],
    ids=range(7),
)
def test_long_tables_are_read_in_batches(text, tmp_path, small_batches):
    matrix = read(tmp_path, text)
    np.testing.assert_allclose(matrix.values, LONG, rtol=1e-12)  # pandas 2 may round
    assert matrix.labels in (None, tuple(LONG.index))


@pytest.mark.parametrize("header", [[], ["source,target,weight"], ["301 300"]])
@pytest.mark.parametrize("break_", [[], ["", "# more"]])
def test_long_edge_lists_are_read_in_batches(header, break_, tmp_path, small_batches):
    matrix = read(tmp_path, "\n".join(header + CHAIN[:200] + break_ + CHAIN[200:]))
    assert matrix.labels == tuple(f"n{i}" for i in range(301))
    assert np.array_equal(np.triu(matrix.values), np.diag(np.arange(300) + 0.5, 1))


@pytest.mark.parametrize("line", ["a{0},b{0}\n", '"a{0}","b{0}"\n'])
def test_too_many_nodes_are_refused_before_the_file_ends(line, tmp_path, small_batches):
    text = "from,to\n" + "".join(map(line.format, range(MAX_ROWS + 999))) + "\n" * 2**21
    (tmp_path / "long.csv").write_bytes(text.encode() + b"\xff")
    with pytest.raises(ValueError, match="too large"):
        read_matrix(tmp_path / "long.csv")


@pytest.mark.parametrize("odd", ["n7", "two\nlines", 'a "b", c'])
def test_quoted_edge_lists_are_read_in_batches(odd, tmp_path, small_batches):
    names = [f"name, {i}" for i in range(200)] + [odd] + [f"{i}." for i in range(100)]
    frame = pd.DataFrame({"from": names[:-1], "to": names[1:], "weight": np.arange(300) + 0.5})
    matrix = read(tmp_path, frame.to_csv(quoting=csv.QUOTE_NONNUMERIC))
    assert matrix.labels == tuple(names)
    assert np.array_equal(np.triu(matrix.values), np.diag(frame["weight"], 1))


def test_a_fault_far_down_is_named_by_its_line(tmp_path, small_batches):
    with pytest.raises(ValueError, match="line 251: 'x' is not"):
        read(tmp_path, "\n".join(CHAIN).replace("250.5", "x"))
    with pytest.raises(ValueError, match="line 82 has 91 entries"):
        read(tmp_path, LONG.to_csv().replace('\n"row, 80"', '\n"row, 80",1'))


def test_weights_that_begin_far_down_are_read(tmp_path):
    lines = [f"0,{k},{'NA' if k <= 50 else k}\n" for k in range(1, 61)]
    matrix = read(tmp_path, "source,target,score\n" + "".join(lines))
    assert (matrix.missing, matrix.weights) == (50, "column 'score'")
    assert matrix.values[0, 51:].tolist() == list(range(51, 61))


@pytest.mark.parametrize(("first", "nodes"), [("34 78", 34), ("36 78", 34), ("20 78", 35)])
def test_a_count_may_include_nodes_with_no_edge(first, nodes, tmp_path):
    lines = [first, *nx.generate_edgelist(nx.karate_club_graph(), data=False)]
    matrix = read(tmp_path, "\n".join(lines))
    assert (matrix.n, matrix.values.sum()) == (nodes, 2 * (78 + nodes - 34))
