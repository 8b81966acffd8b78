import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"

#: For each example, something that it must print.
FINDINGS = {
    "accuracy": "0.941",
    "heavy_tails": "true likelihood",
    "solution": "predicted to be 0.",
    "sparse_pca": "with a jump of 0.55",
    "wrong_snr": "On [-1, 1]",
}


@pytest.mark.filterwarnings("error::RuntimeWarning")  # a failed or unconverged point
@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_prints_its_finding_and_draws_its_picture(script, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script))["plt"].close("all")
    assert FINDINGS[script.stem] in capsys.readouterr().out
    assert (tmp_path / f"{script.stem}.png").stat().st_size > 10_000
