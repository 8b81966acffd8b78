"""Edge lists as people and programs really save them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from data.reading import BRIDGED, adjacency, dense, labels, listed, read
from pmle import read_matrix

EDGES = [(1, 2, 1.5), (1, 3, -1), (2, 3, 2), (3, 10, 4), (2, 10, 1)]
WEIGHTS = [[0, 1.5, -1, 0], [1.5, 0, 2, 1], [-1, 2, 0, 4], [0, 1, 4, 0]]
RING = [(k % 20, (k + 1 + k // 20) % 20) for k in range(60)]


def weighted(line):
    return listed(line, EDGES)


@pytest.mark.parametrize(
    "text",
    [
        weighted("{} {} {}"),
        weighted("  {} {}\t{} "),
        weighted("{}|{}|{}"),
        weighted("{} {} {}").replace(".", ","),
        weighted(",{},{},{},"),
        "% sym signed\n% 5 4 4\n" + weighted("{}\t{}\t{}"),
        "4 5\n" + weighted("{}  {} {}"),
        "Links\n\nu,v,strength\n" + weighted("{},{},{}\n,,\n# note"),
        "Links among friends\nfrom to hours\n" + weighted("{} {} {}"),
        "Weight;Type;Target;Source\n" + weighted("{2};Undirected;{1};{0}").replace(".", ","),
        weighted("{} {} {{'colour': 'red', 'weight': np.float64({})}}"),
        weighted("{0},{1},{2}\n{1},{0},{2}"),
        pd.DataFrame(EDGES, columns=["person", "friend", "hours"]).to_csv(),
        pd.DataFrame(EDGES).to_csv(),
        "id,from,to,hours,kind,since\n" + weighted("7,{},{},{},friend,2020-01-31"),
        "source,target,count,weight,sign\n" + weighted("{},{},3,{},1"),
        "source,target,year,km\n" + weighted("{},{},1999,{}"),
        "source,target,weight,note\n" + weighted("{},{},{}"),
        "source,target,weight\n" + weighted("{},{},{},"),
        "Unnamed: 0,source,target,Unnamed: 3\n" + weighted("7,{},{},{}"),
        "0,1,weight\n" + weighted("{},{},{}"),
        "weight,gene1,gene2\n" + weighted("{2},{0},{1}"),
        "weight,person,friend\n" + weighted("{2},{0},{1}"),
        '"from" "to" "weight"\n' + weighted('"{k}" {} {} {}'),
    ],
    ids=range(24),
)
def test_weighted_lists(text, tmp_path):
    matrix = read(tmp_path, text)
    assert dense(matrix).tolist() == WEIGHTS
    assert (labels(matrix), matrix.duplicates) == ((1, 2, 3, 10), 0)


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(BRIDGED, columns=["u", "v"]).to_csv(),
        "id,source,target\n" + listed("9{k},{},{}"),
        "id,u,v\n" + listed("10{k},{},{}"),
        "source,target,type\n" + listed("{},{},friend"),
        "6 7\n" + listed("{} {}"),
        "6 7\n" + listed("{0} {1}\n{1} {0}"),
        "6 6 7\n" + listed("{} {}"),
        "6 6 7\n" + listed("{} {} 1"),
        "6 7 J\n" + listed("{} {} 1"),
        "Unnamed: 0,source,target\n" + listed("{k},{},{}"),
        "source,target,Type,Id,Label\n" + listed("{},{},Undirected,{k},{k}"),
        "source,target,created\n" + listed("{},{},02.01.2020"),
        '"from" "to"\n' + listed('"{k}" {} {}'),
        "src dst time\n" + listed("{} {} {k}0"),
        "t i j\n" + listed("1{k}0 {} {}"),
        "author1,author2,year\n" + listed("{},{},200{k}"),
        "#FromNodeId\tToNodeId\n" + listed("{}\t{}"),
        "source,target\n" + listed("{},{}.0"),
        listed("{} {} {{}}"),
    ],
    ids=range(19),
)
def test_other_columns_and_counts_are_neither_weights_nor_nodes(text, tmp_path):
    matrix = read(tmp_path, text)
    assert labels(matrix) == (1, 2, 3, 4, 5, 6)
    assert np.array_equal(dense(matrix), adjacency())


@pytest.mark.parametrize(
    ("text", "flag", "cure"),
    [
        (listed("{} {} 160000000{k}"), "Unix times.*--weight none", {"weight": None}),
        (listed("{} {} 160000000{k}000"), "Unix times.*--weight none", {"weight": "none"}),
        ("a1 a2 pvalue cor\n" + listed("G{} G{} 0.01 1"), "--weight 4", {"weight": "cor"}),
        ("from,to,layer\n" + listed("{},{},{k}"), "--weight none", {"weight": None}),
        ("from,to,length\n" + listed("{},{},4 km"), "line 2: .*--weight none", {"weight": None}),
        (listed("{} {} 1 {k}"), "--format edges", {"format": "edges", "weight": 3}),
        ("who,whom\n" + listed("n{},n{}"), "line 1 .*--header", {"header": True}),
        ("id,who,whom\n" + listed("{k},{},{}"), "--columns 2,3", {"columns": (2, 3)}),
        ("a,kind,b\n" + listed("n{},knows,n{}"), "--columns 1,3", {"columns": ("a", "b")}),
        ('"from" "to"\n' + listed('"{k}0" {} {}'), "--columns 2,3", {"columns": (2, 3)}),
        ("My links\n" + listed("{} {} 1"), "line 1 .*--no-header", {"header": False}),
        (listed("{0} {1} 1\n{1} {0} 0.5"), "--direction", {"direction": "max"}),
        ("0,1,2\n" + listed("{},{},1.0"), "line 1 .*--header", {"header": True}),
        (listed("1{k}0 {} {}"), "--columns 2,3", {"columns": (2, 3), "weight": None}),
        (listed("{}:{}"), "--separator", {"separator": ":"}),
    ],
    ids=range(15),
)
def test_an_ambiguity_is_named_with_an_option_that_settles_it(text, flag, cure, tmp_path):
    with pytest.raises(ValueError, match=flag):
        read(tmp_path, text)
    assert np.array_equal(dense(read(tmp_path, text, **cure)), adjacency())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (weighted("{} {} {}") + "7 8\n" + weighted("{} {} {}"), "line 6 has 2 cells"),
        ("1 2\n" + weighted("{} {} {}"), "line 1"),
        ("source,target,relation\n" + listed("{},{},+"), "line 2: '.'.*column 'relation'"),
        ("source,target\n" + "1,2\n" * 60 + "2,3,5\n", "line 62 has 3 cells"),
        ("source,target,weight\na,b,0,5\nb,c,1\nc,d,1\nd,a,1\n", "line 2 has 4 cells"),
        ("source,target,weight\n" + listed("n{},n{},0,5"), "line 1 has 3 names for 4 columns"),
        ("source,target,share\n" + listed("{},{},5%"), "line 2: '5%' is not a number"),
        ("who,whom,hours\n" + weighted("n{},n{},{}").replace("1.5", "#DIV/0!"), "line 2"),
        (weighted("{},{},{}").replace("1.5", "about 1.5"), "line 1: 'about 1.5'"),
        (listed("{},{}") + "Source,the clerk", "line 8: 'Source' is unlike"),
        ("from,to\n" + listed("{},{}") + "1,NA\n6,NA\n", "line 9: 'NA' is unlike"),
        ("from,to\n" + listed("{},{}") + "1,\n", "line 9 has no name in column 2"),
        (2 * ("from,to\n" + listed("n{},n{}")), "line 9. Delete a repeated header"),
        (listed("n{},n{}") + 'n3,"Big Joe\n' + listed("n{},n{}"), "line 8: a quote"),
        (2 * ('n3,"Big Joe\n' + listed("n{},n{}")), "line 1: a quote"),
        ("a b {[]:1}\nb c {}\nc d {}\nd a {}\n", "line 1"),
        ("6 9\n" + listed("{} {} 1"), "line 1 announces 9 entries, but 7 follow"),
        ("6 9\n" + listed("{} {}"), "line 1 could be an edge, or count"),
        ("id,u,v\n" + listed("{k},{},{}") + "Total,20,29", "line 9 holds totals"),
        ('"a,b",c,1\nc,d,\n"d,e",a\nd,f,2\nf,c,1\n', "line 3 has 2 cells"),
        (listed("n{} n{}") + "#the end", "line 8: '#the' is unlike"),
        ("source,target\n", "line 1 could be a header"),
        ("5 7\n" + listed("{} {} 1"), "line 1 announces 5 nodes"),
    ],
    ids=range(23),
)
def test_a_fault_is_named_by_its_line(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("line", ["1{k}00 {} {}", "{k} {} {}"])
def test_times_or_row_numbers_before_the_ends_are_noticed_without_a_header(line, tmp_path):
    text = listed(line, RING)
    with pytest.raises(ValueError, match="--columns 2,3"):
        read(tmp_path, text)
    matrix = read(tmp_path, text, columns=(2, 3), weight=None)
    assert (labels(matrix), dense(matrix).sum()) == (tuple(range(20)), 120)


def test_a_first_line_that_fits_as_counts_and_as_an_edge_is_settled_by_an_option(tmp_path):
    text = "10 9\n" + "".join(f"1 {k}\n" for k in range(2, 11))
    with pytest.raises(ValueError, match=r"--format gset. If it is an edge, use --no-header"):
        read(tmp_path, text)
    assert dense(read(tmp_path, text, header=False)).sum() == 20
    assert dense(read(tmp_path, text, format="gset")).sum() == 18


@pytest.mark.parametrize(
    ("first", "nodes", "edges"), [("34 78", 34, 78), ("36 78", 36, 78), ("20 78", 35, 79)]
)
def test_a_count_brings_the_nodes_with_no_edge(first, nodes, edges, tmp_path):
    lines = [first, *nx.generate_edgelist(nx.karate_club_graph(), data=False)]
    matrix = read(tmp_path, "\n".join(lines))
    assert (matrix.n, dense(matrix).sum()) == (nodes, 2 * edges)


def test_a_list_of_classes_is_not_taken_for_edges(tmp_path):
    text = "senator,party\n" + "".join(f"s{k},{k % 2}\n" for k in range(30))
    with pytest.raises(ValueError, match="--columns 1,2"):
        read(tmp_path, text)
    assert read(tmp_path, text, columns=(1, 2)).n == 32


def test_a_triangle_is_not_a_table(tmp_path):
    assert labels(read(tmp_path, "1 2\n2 3\n3 1\n")) == (1, 2, 3)


def test_two_edges_under_a_count_are_not_a_table(tmp_path):
    matrix = read(tmp_path, "3 2\n1 2 3\n2 3 -2\n")
    assert dense(matrix).tolist() == [[0, 3, 0], [3, 0, -2], [0, -2, 0]]


def test_repeated_edges_add_up_and_loops_are_counted(tmp_path):
    matrix = read(tmp_path, "from,to\nb,a\na,b\nc,c\nb,c\n")
    assert labels(matrix) == ("b", "a", "c")
    assert dense(matrix)[np.triu_indices(3, 1)].tolist() == [2, 1, 0]
    assert (matrix.duplicates, matrix.loops) == (1, 1)
    assert "both directions added up" in matrix.reading


@pytest.mark.parametrize(
    ("direction", "pairs"), [("sum", [55, -1, 2]), ("mean", [27.5, -0.5, 1]), ("max", [30, -1, 1])]
)
def test_directions_are_merged_as_asked(direction, pairs, tmp_path):
    matrix = read(tmp_path, "a b 20\nb a 30\na b 5\nb c 1\nc b 1\nc a -1\n", direction=direction)
    assert dense(matrix)[np.triu_indices(3, 1)].tolist() == pairs


@pytest.mark.parametrize(
    "header", ["", "Links, 1977\nfrom,to\n", "u,v\n", "Gene A,Gene B\n", "id1,id2\n"]
)
def test_a_header_above_names_is_not_an_edge(header, tmp_path):
    assert labels(read(tmp_path, header + weighted("n{},n{}"))) == ("n1", "n2", "n3", "n10")


@pytest.mark.parametrize(
    "names",
    [
        ("007", "7", "8"),
        ("1.1", "1.10", "1.2"),
        ("2E1", "20", "3"),
        (2**63 + 1, 2**63 + 2, 2**63 + 3),
    ],
)
def test_names_that_look_like_numbers_are_kept_apart(names, tmp_path):
    text = "from,to\n{0},{1}\n{1},{2}\n".format(*names)
    assert labels(read(tmp_path, text, columns=("from", "to"))) == names


def test_a_missing_mark_among_names_is_a_name_only_if_the_columns_are_named(tmp_path):
    text = "from,to\nZA,NA\nNA,AO\nAO,ZM\n"
    with pytest.raises(ValueError, match=r"line 2: 'NA' .*--columns"):
        read(tmp_path, text)
    assert labels(read(tmp_path, text, columns=("from", "to"))) == ("ZA", "NA", "AO", "ZM")


def test_names_that_differ_in_case_are_pointed_out(tmp_path):
    assert "such as 'ANN', kept apart" in read(tmp_path, "ann,bob\nbob,cy\ncy,ANN\n").reading


@pytest.mark.parametrize("form", ["{:.0e}", "{:.18e}", "{:.2E}", "{:.1f}", '"{},0"'])
def test_a_whole_number_is_one_node_however_it_is_written(form, tmp_path):
    text = f"from,to\n1,{form.format(100000)}\n100000,2\n"
    assert labels(read(tmp_path, text)) == (1, 2, 100000)


def test_two_sets_of_nodes_are_kept_apart_on_request(tmp_path):
    matrix = read(tmp_path, "user,film\n1,1\n1,2\n2,2\n", bipartite=True)
    assert labels(matrix) == ("left 1", "left 2", "right 1", "right 2")
    assert np.array_equal(dense(matrix), adjacency([(1, 3), (1, 4), (2, 4)], 4))


def test_what_networkx_writes_is_read_back(tmp_path):
    graph = nx.les_miserables_graph()
    nx.write_edgelist(graph, tmp_path / "edges.gz")
    matrix = read_matrix(tmp_path / "edges.gz")
    assert np.array_equal(dense(matrix), nx.to_numpy_array(graph, labels(matrix)))


@pytest.mark.parametrize("mark", ["NA", ""])
def test_weights_that_begin_far_down_are_read(mark, tmp_path):
    lines = [f"0,{k},{mark if k <= 60 else k}\n" for k in range(1, 71)]
    matrix = read(tmp_path, "source,target,score\n" + "".join(lines))
    assert (matrix.missing, matrix.weights) == (60, "column 'score'")
    assert dense(matrix)[0, 61:].tolist() == list(range(61, 71))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "hours"}, "no column 'hours'"),
        ({"columns": (1, 1)}, "two different"),
        ({"columns": "ab"}, "columns must be"),
        ({"direction": "both"}, "direction must be"),
        ({"format": "csv"}, "format must be"),
        ({"separator": "::"}, "separator must be"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"key": "A"}, "does not apply"),
        ({"format": "table", "weight": 3}, "does not apply"),
    ],
)
def test_a_bad_option_is_named(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, listed("{} {} 1"), **options)
