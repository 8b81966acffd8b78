import os

import pytest

from pmle.cli import fit
from pmle.cli.main import main


@pytest.fixture
def links(tmp_path):
    (tmp_path / "links.csv").write_text("source,target,hours\na,b,3\nb,c,1\nc,d,4\na,d,1\n")
    return str(tmp_path / "links.csv")


def test_the_column_of_weights_is_shown(links, capsys):
    assert main(["fit", links]) == 0
    assert "Weights: column 'hours'" in capsys.readouterr().out


def test_a_read_only_output_is_refused_before_the_fit(links, tmp_path, monkeypatch, capsys):
    (out := tmp_path / "out.csv").touch()
    monkeypatch.setattr(os, "access", lambda path, mode: path != out)  # root may write anything
    monkeypatch.delattr(fit, "fit")
    assert main(["fit", links, "--out", str(out)]) == 1
    assert "it is read-only" in capsys.readouterr().err
