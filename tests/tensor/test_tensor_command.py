import json

import numpy as np
import pytest

from pmle import tensor
from pmle.cli.main import main


@pytest.fixture
def saved(tmp_path):
    y, _ = tensor.sample(20, 3, 3, 2.0)
    np.save(tmp_path / "y.npy", np.asfortranarray(y))
    return str(tmp_path / "y.npy"), y


def test_fit_gives_the_mle_and_the_posterior(saved, capsys):
    path, y = saved
    assert main(["tensor", "fit", path, "-k", "3", "--relative-power", "2", "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["support"], data["proven"]) == (tensor.mle(y, 3).support.tolist(), True)
    marginals = tensor.posterior(y, 3, relative_power=2).marginals
    assert data["posterior"]["marginals"] == marginals.tolist()


def test_a_heuristic_fit_is_not_called_proven(saved, capsys):
    assert main(["tensor", "fit", saved[0], "-k", "3", "--method", "heuristic"]) == 0
    text = capsys.readouterr().out
    assert "not proven" in text
    assert "bound" in text


def test_curves_as_json_and_as_text(capsys):
    assert main(["tensor", "--json", "curves", "-p", "9", "-k", "2", "--relative-powers", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["mmse"] == tensor.curves(9, 2, 2, 1).mmse.tolist()
    assert main(["tensor", "curves", "-p", "1e8", "-k", "1"]) == 0
    assert "0.360971682" in capsys.readouterr().out


@pytest.mark.parametrize("flaw", ["empty", "text", "cut", "objects", "archive"])
def test_a_bad_file_gets_one_line(flaw, tmp_path, capsys):
    path = tmp_path / "y.npy"
    with path.open("wb") as file:
        if flaw == "text":
            file.write(b"1,2\n2,1\n")
        elif flaw == "archive":
            np.savez(file, y=np.eye(3))
        elif flaw != "empty":
            np.save(file, np.eye(30, dtype=object if flaw == "objects" else float))
            file.truncate(1000)
    assert main(["tensor", "fit", str(path), "-k", "1"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "is not a .npy file of numbers" in line


def test_reproduce_draws_the_transition(tmp_path, capsys):
    assert main(["reproduce", "transition", "--out", str(tmp_path), "--json"]) == 0
    assert (tmp_path / "transition.png").read_bytes().startswith(b"\x89PNG")
    curves = json.loads(capsys.readouterr().out)["transition"]["curves"]
    for k in {curve["k"] for curve in curves}:
        falls = [curve["mmse"][5] - curve["mmse"][15] for curve in curves if curve["k"] == k]
        assert falls == sorted(falls)
