import os

import pytest

from cli.running import data, refusal, run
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


def test_the_reading_is_shown(links):
    reading = data(f"fit {links}")["reading"]
    assert reading.startswith("an edge list; separated by commas; header on line 1")
    assert f"Read as {reading}\n" in run(f"fit {links}")[1]


def test_every_reading_option_reaches_the_reader(tmp_path):
    (path := tmp_path / "a.txt").write_text("1,250:é:b\n2,500:b:c\n1,000:c:é\n", "cp1252")
    options = "--format edges --encoding cp1252 --separator : --decimal , --no-header"
    result = data(f"fit {path} {options} --columns 2,3 --weight 1 --direction mean --bipartite")
    assert (result["labels"][0], result["rows"], result["weights"]) == ("left é", 6, "column 1")
    assert "decimal commas" in result["reading"] and "averaged" in result["reading"]
    assert "--key does not apply" in refusal(f"fit {path} {options} --key A")


def test_a_null_is_not_offered_options_that_it_does_not_take(links, tmp_path):
    (null := tmp_path / "null.csv").write_text("0,1\n2,0\n")
    assert "only --encoding applies to --null" in refusal(f"fit {links} --null {null}")
