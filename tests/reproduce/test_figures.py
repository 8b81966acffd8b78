import json

import pytest

from pmle.cli.main import main
from pmle.reproduce.critical import jump_at


def test_each_ascent_ends_at_its_predicted_line(capsys, tmp_path):
    words = ["reproduce", "figure1", "figure2", "--n", "500", "--out", str(tmp_path / "new")]
    assert main([*words, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    informative = []
    for name, figure in figures.items():
        assert (tmp_path / "new" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        for label, curve in figure["curves"].items():
            # A random vector has a cosine of about 1 / sqrt(500) = 0.045.
            assert curve["cosines"][-1] == pytest.approx(curve["predicted"], abs=0.13)
            if curve["predicted"] > 0.8:
                informative.append((name, label))
    assert informative == [
        ("figure1", "corrected least squares"),
        ("figure2", "maximum likelihood"),
    ]


def test_the_threshold_at_linear_sparsity_approaches_the_critical_power():
    jumps = [jump_at(rho, 3) for rho in (0.1, 0.01, 1e-4)]
    assert jumps == pytest.approx([0.8905, 0.9822, 0.9985], abs=1e-4)
