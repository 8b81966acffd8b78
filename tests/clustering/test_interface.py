"""What `cluster` refuses and reports, its command, and its plots."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import pmle
from cli.running import data, refusal, run
from clustering.problems import planted
from pmle.inference import groups

CAVES = nx.relabel_nodes(nx.connected_caveman_graph(4, 7), lambda node: f"n{node}")
TRUTH = {f"n{node}": "abcd"[node // 7] for node in range(28)}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"k": 0}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": 29}, "at most 28"),
        ({"groups": "both"}, "groups must"),
        ({"k": 2, "known": TRUTH}, "4 groups"),
        ({"known": {"stranger": 0}}, "not a row"),
        ({"known": [0, 1]}, "28"),
        ({"effort": 0}, "effort"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pmle.cluster(CAVES, **options)


@pytest.mark.parametrize("graph", [nx.empty_graph(5), sparse.csr_array((1000, 1000))])
def test_an_empty_graph_is_refused(graph):
    with pytest.raises(ValueError, match="empty"):
        pmle.cluster(graph)


def test_too_many_messages_are_refused(monkeypatch):
    monkeypatch.setattr(groups, "MOST_MESSAGES", 1000)
    with pytest.raises(ValueError, match="beyond the limit"):
        pmle.cluster(CAVES, 20)


def test_isolated_nodes_are_undetermined():
    graph = CAVES.copy()
    graph.add_node("alone")
    found = pmle.cluster(graph)
    assert found.k == 4 and found.labels[-1] == -1 and np.isnan(found.probabilities[-1]).all()
    assert "Undetermined  1 row: alone" in str(found)
    assert found.errors(TRUTH) == 0 and found.errors(TRUTH | {"alone": "a"}) == 1
    assert found.check().expected_error >= 1 / 29


def test_a_run_that_is_cut_short_says_so():
    found = pmle.cluster(planted(3000, 3, 8, 1.5)[0], 3, max_rounds=2)
    assert not found.converged and "not converged" in str(found)


def test_named_known_groups_come_first_in_their_order():
    found = pmle.cluster(CAVES, known={"n3": "first", "n24": "second"})
    assert found.k == 4 and "n4" in found.groups()[0] and "n25" in found.groups()[1]


def test_a_random_graph_with_a_given_k_is_not_called_structure():
    found = pmle.cluster(nx.gnm_random_graph(500, 2500, 1), 3)
    assert "may be noise" in " ".join(str(found).split())
    assert not found.check().structure and found.check().expected_error is None


def test_a_small_real_graph_has_structure():
    check = pmle.cluster(nx.karate_club_graph(), 2).check()
    assert check.structure and 0 < check.expected_error < 0.2


def test_the_command_reads_a_graph(tmp_path):
    edges, out = tmp_path / "edges.txt", tmp_path / "groups.csv"
    nx.write_edgelist(nx.relabel_nodes(CAVES, {"n0": "=n0"}), edges, data=False)
    found = data(f"cluster {edges} --check --out {out}")
    assert found["k"] == 4 and found["sizes"] == [7] * 4 and found["check"]["structure"]
    written = pd.read_csv(out, index_col="label")
    assert list(written.group) == found["labels"] and "'=n0" in written.index
    assert "2, as asked" in run(f"cluster {edges} -k 2")[1]
    assert "k must" in refusal(f"cluster {edges} -k 0")
    assert "--out" in refusal(f"cluster {edges} --out {edges}")


def test_the_command_reads_a_table(tmp_path):
    X = np.random.default_rng(0).standard_normal((90, 4)) + 8 * np.eye(3, 4)[np.arange(90) % 3]
    frame = pd.DataFrame(X, [f"item {i}" for i in range(90)], list("wxyz"))
    frame.to_csv(tmp_path / "table.csv")
    found = data(f"cluster {tmp_path / 'table.csv'}")
    assert found["sizes"] == [30] * 3 and found["names"] == list(frame.index)


def test_the_plots_show_the_groups():
    found = pmle.cluster(CAVES)
    ax = pmle.plots.sorted_matrix(CAVES, found, ax=Figure().subplots())
    assert sorted({line.get_ydata()[0] for line in ax.lines[::2]}) == [7, 14, 21]
    assert ax.images[0].get_array()[:7, :7].mean() > 0.9
    ax = pmle.plots.affinities(found, ax=Figure().subplots())
    assert np.array_equal(ax.images[0].get_array(), found.affinities)
    assert (found.affinities.argmax(axis=1) == np.arange(4)).all()
