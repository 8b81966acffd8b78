import csv
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pmle
from fitting.samples import BINARY, BOX, SIGNS, TERNARY, spiked, two_groups
from pmle.fitting import gradient_ascent


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_sum_is_positive(space, seed):
    x0 = two_groups(40, 0.3)
    assert pmle.fit(spiked(x0, 8), space=space, seed=seed).x @ x0 < 0


@pytest.mark.parametrize("seed", range(3))
def test_of_equal_groups_the_first_row_s_is_positive(seed):
    x0 = two_groups(40)
    assert np.array_equal(pmle.fit(spiked(x0, 8), seed=seed).x, x0)


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
def test_an_unobserved_row_is_undetermined(space):
    Y = spiked(two_groups(40), 8)
    Y[3] = Y[:, 3] = np.nan
    found = pmle.fit(Y, space=space)
    assert np.flatnonzero(found.undetermined).tolist() == [3]
    assert np.flatnonzero(found.to_series().isna()).tolist() == [3]
    assert found.errors(two_groups(40)) == 1
    assert "Undetermined" in found.summary()


@pytest.mark.parametrize("null", ["mean", "degree", None])
def test_isolated_nodes_are_undetermined_and_oddities_are_counted(null):
    graph = nx.MultiGraph(nx.barbell_graph(70, 0))
    graph.add_edges_from([("alone", "alone"), (0, 1), (1, 0)])
    found = pmle.fit(graph, null=null)
    assert found.to_frame().query("undetermined").index.tolist() == ["alone"]
    assert (found.matrix.duplicates, found.matrix.loops) == (2, 1)
    assert "2 duplicate edges" in found.summary()


def test_the_summary_points_out_names_that_look_mistyped():
    graph = nx.path_graph(["Medici", "Pazzi", "MEDICI", "Strozzi"])
    assert "separate rows: Medici, MEDICI" in pmle.fit(graph).summary()


def test_errors_take_any_names_for_two_classes():
    graph = nx.karate_club_graph()
    found, clubs = pmle.fit(graph, null="degree"), dict(graph.nodes(data="club"))
    coded = pd.Series(clubs).map({"Mr. Hi": 100, "Officer": 200})
    for truth in (clubs, list(clubs.values()), coded[::-1], coded == 100, np.sign(150 - coded)):
        assert found.errors(truth) == 1
    assert found.errors(coded.where(coded.index != 8)) == 0
    assert found.cosine(clubs) == pytest.approx(32 / 34)
    with pytest.raises(ValueError, match="34 entries"):
        found.errors([1, -1])


def test_a_truth_is_aligned_by_name_in_any_shape():
    names, x0 = [f"row {i}" for i in range(20)], two_groups(20, 0.3)
    Y = pd.DataFrame(spiked(x0, 12), names, names)
    found, truth = pmle.fit(Y), pd.Series(x0, names)[::-1]
    assert found.errors(truth.to_frame()) == found.errors(x0[:, None]) == 0
    assert gradient_ascent(Y, pmle.Gaussian(12)).cosines(truth)[-1] > 0.9
    with pytest.raises(ValueError, match="one vector"):
        found.errors([x0, x0])


def test_a_support_is_not_confused_with_its_complement():
    x0 = np.maximum(two_groups(40, 0.25), 0)
    found = pmle.fit(spiked(x0, 30), space=BINARY)
    assert (found.errors(x0), found.errors(1 - x0)) == (0, 40)


def test_restarts_agree_on_a_signal_and_not_on_noise():
    assert pmle.fit(spiked(two_groups(400), 3)).agreement > 0.99
    assert pmle.fit(spiked(two_groups(400), 0)).agreement < 0.95


@pytest.mark.parametrize("loss", [None, "cauchy", pmle.Huber(2, 1)], ids=str)
def test_results_pickle(loss):
    found = pmle.fit(spiked(two_groups(30), 3), loss)
    copy = pickle.loads(pickle.dumps(found))
    assert copy.summary() == found.summary()
    assert pickle.loads(pickle.dumps(copy.check())) == found.check()


def test_labels_stay_text_in_a_spreadsheet(tmp_path):
    names = [
        "=1+1",
        "+a",
        "-b",
        "@c",
        "\t=d",
        "\N{FULLWIDTH EQUALS SIGN}e",
        " =e",
        'f,"g"\nh',
        "i;=j",
    ]
    found = pmle.fit(pd.DataFrame(spiked(two_groups(9), 9), names, names))
    found.to_csv(tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == [f"'{name}" for name in names[:7]] + names[7:]
    assert [float(row["estimate"]) for row in rows] == found.x.tolist()


def test_gradient_ascent_needs_the_correction_when_ill_scored():
    x0, loss = two_groups(300), pmle.Gaussian(2.5)
    Y = spiked(x0, 2.5) + 1
    corrected, plain = gradient_ascent(Y, loss), gradient_ascent(Y, loss, null=None)
    assert corrected.cosines(x0)[0] < 0.2 and corrected.cosines(x0)[-1] > 0.9
    assert plain.converged and abs(plain.x.mean()) == 1
    assert (np.diff(corrected.values) > 0).all()
    assert np.abs(corrected.trajectory).max() <= 1
    assert corrected.value <= pmle.fit(Y, loss).value + 1e-12


@pytest.mark.parametrize("loss", [pmle.Gaussian(2), pmle.Huber(2, 0.5), lambda y, w: np.cos(y - w)])
@pytest.mark.parametrize("alpha", ["auto", 0.8])
def test_a_fixed_step_follows_the_gradient(loss, alpha):
    Y, start = spiked(two_groups(12), 2), np.linspace(-0.3, 0.6, 12)
    Y[0, 1] = Y[1, 0] = np.nan

    def path(x, steps):
        return gradient_ascent(Y, loss, BOX, alpha=alpha, steps=steps, step_size=0.01, start=x)

    slopes = [
        (path(start + h, 0).value - path(start - h, 0).value) / 2e-6 for h in 1e-6 * np.eye(12)
    ]
    assert path(start, 1).trajectory[1] == pytest.approx(start + 0.12 * np.array(slopes), abs=1e-8)
