"""Table 1 of "Pseudo-Maximum Likelihood Theory for High-Dimensional Rank One Inference"."""

from typing import Any

from pmle._tables import markdown_table
from pmle.models import Bernoulli, Gaussian, Model, Signs, SparseRademacher, information


def table_one(true_snr: float, assumed_snr: float, offset: float, p: float) -> list[dict[str, Any]]:
    """Each row's corrected formulas, and what `information` computes for these l0, l, C and p."""
    rows: list[tuple[str, Model, Model, list[str]]] = [
        (
            "Spiked Wigner",
            Gaussian(true_snr),
            Gaussian(assumed_snr, mean=-offset),
            ["l^2", "l l0", "l^2", "l C"],
        ),
        (
            "Community detection",
            Bernoulli(true_snr),
            Bernoulli(assumed_snr),
            ["4 l^2", "4 l l0", "4 l^2", "0"],
        ),
        (
            "Sparse Rademacher, least squares",
            SparseRademacher(true_snr, p),
            Gaussian(assumed_snr),
            ["l^2 p", "0", "l^2", "0"],
        ),
        (
            "Sparse Rademacher, likelihood",
            SparseRademacher(true_snr, p),
            SparseRademacher(assumed_snr, p),
            ["4 l^2 / (p (1 - p))", "4 l l0 / (p (1 - p))", "4 l^2 / (p (1 - p))", "0"],
        ),
        (
            "Signs of a spiked Wigner matrix",
            Signs(true_snr),
            Signs(assumed_snr),
            ["2 l^2 / pi", "2 l l0 / pi", "2 l^2 / pi", "0"],
        ),
    ]
    return [
        {
            "name": name,
            "model": repr(model),
            "loss": repr(loss),
            "formulas": formulas,
            "beta": information(model, loss),
        }
        for name, model, loss, formulas in rows
    ]


def report_table() -> tuple[str, dict[str, Any]]:
    settings = {"true_snr": 1.5, "assumed_snr": 2.0, "offset": 0.5, "p": 0.2}
    rows = table_one(**settings)
    cells = [
        [
            row["name"],
            *(
                formula if formula == f"{value:g}" else f"{formula} = {value:.6g}"
                for formula, value in zip(row["formulas"], row["beta"], strict=True)
            ),
        ]
        for row in rows
    ]
    title = "Table 1, corrected, at true snr l0 = {}, assumed snr l = {}, offset C = {} and p = {}"
    table = markdown_table(["Model", "b1", "b2", "b3", "b4"], cells)
    return f"{title.format(*settings.values())}\n\n{table}", {**settings, "rows": rows}
