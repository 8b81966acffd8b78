import json

import networkx as nx
import pandas as pd
import pytest

import pmle
from pmle.cli.main import main

GRAPH = nx.les_miserables_graph()


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = nx.to_pandas_adjacency(GRAPH)
    frame.to_csv("links.csv")
    (0 * frame + 0.1).to_csv("null.csv")
    return frame


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("", {}),
        ("--loss gaussian --snr 2", {"loss": pmle.Gaussian(2)}),
        ("--null none --groups either", {"null": None, "groups": "either"}),
        ("--null degree --loss huber", {"null": "degree", "loss": "huber"}),
        ("--space -1,0,1 --size 20", {"space": pmle.Finite([-1, 0, 1]), "size": 20}),
        ("--space interval:-1,1 --alpha -0.5", {"space": pmle.Interval(-1, 1), "alpha": -0.5}),
        ("--loss poisson:rate=0.3,snr=1", {"loss": pmle.Poisson(1, 0.3)}),
        ("--null null.csv --loss gaussian:snr=2", {"null": None, "loss": pmle.Gaussian(2, 0.1)}),
    ],
)
def test_the_command_agrees_with_the_call(table, capsys, words, options):
    assert main(["fit", "links.csv", "--json", "--out", "out.csv", *words.split()]) == 0
    expected, printed = pmle.fit(table, **options), json.loads(capsys.readouterr().out)
    assert printed["value"] == pytest.approx(expected.value, rel=1e-9)
    assert printed["labels"] == list(GRAPH)
    written = pd.read_csv("out.csv", index_col="label")["estimate"]
    assert written.to_dict() == pytest.approx(expected.to_series().to_dict(), abs=1e-6)


def test_the_summary_names_every_member_and_the_objections(table, capsys):
    assert main(["fit", "links.csv", "--null", "degree", "--check"]) == 0
    text = capsys.readouterr().out
    assert all(name in text for name in GRAPH)
    assert "not proven" in text and "does not apply" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.csv", "no file"),
        (".", "directory"),
        ("links.csv --out links.csv", "would replace"),
        ("links.csv --out nowhere/out.csv", "folder"),
        ("links.csv --null degre", "--null must be"),
        ("links.csv --size 5 --out out.csv", "needs 0"),
    ],
)
def test_errors_take_one_line_and_write_nothing(table, tmp_path, capsys, words, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["fit", *words.split()]) == 1
    printed = capsys.readouterr()
    assert cause in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
