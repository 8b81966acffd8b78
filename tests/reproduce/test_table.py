import json

import numpy as np
import pytest

from pmle.cli.main import main
from pmle.reproduce.table import table_one


@pytest.mark.parametrize("seed", range(3))
def test_table_one_matches_its_closed_forms(seed):
    true, assumed, offset, p = np.random.default_rng(seed).uniform(
        [0.1, 0.1, -2, 0.05], [3, 3, 2, 0.95]
    )
    rao = np.array([assumed**2, assumed * true, assumed**2, 0])
    expected = [
        rao + np.array([0, 0, 0, assumed * offset]),
        4 * rao,
        [assumed**2 * p, 0, assumed**2, 0],
        4 * rao / (p * (1 - p)),
        2 * rao / np.pi,
    ]
    rows = table_one(true, assumed, offset, p)
    np.testing.assert_allclose([row["beta"] for row in rows], expected, rtol=1e-14)


def test_the_command_prints_the_table_and_writes_nothing(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "table", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["table"]["rows"][0]["beta"] == [4, 3, 4, 1]
    assert not list(tmp_path.iterdir())


def test_an_unknown_target_is_one_line(capsys):
    assert main(["reproduce", "figure3"]) == 1
    assert "unknown target 'figure3'" in capsys.readouterr().err
