"""The information parameters that a data matrix reveals: b1, b3 and b4, but not b2."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, finite_number, floats, open_probability
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.data import DataMatrix, as_matrix
from pmle.models.base import Model
from pmle.models.likelihood import ModelLike, as_model
from pmle.models.quadrature import LEVELS
from pmle.models.steps import loss_step


@dataclass(frozen=True)
class InformationEstimate(Displayed):
    """Means over the observed pairs, with their standard errors.

    Attributes:
        b1: Var g', the noise.
        b3: -E g'', the penalty on the norm.
        b4: E g', the score.
        b1_error: The standard error of b1.
        b3_error: The standard error of b3.
        b4_error: The standard error of b4.
        allowance: How much of b4 a signal with a non-zero mean could account for.
        p_value: Of the hypothesis that the loss is well scored.
        ill_scored: Whether that hypothesis is rejected at the chosen level.
        pairs: The number of observed pairs.
    """

    b1: float
    b3: float
    b4: float
    b1_error: float
    b3_error: float
    b4_error: float
    allowance: float
    p_value: float
    ill_scored: bool
    pairs: int

    def __str__(self) -> str:
        verdict = (
            "The loss is ill-scored on this matrix (p = {:.2g}): centre its score, with "
            'null="mean" in fit or an alpha in Task.'
            if self.ill_scored
            else "There is no evidence that the loss is ill-scored (p = {:.2g})."
        )
        return (
            f"b1 = {self.b1:.5g} +- {self.b1_error:.2g}, "
            f"b3 = {self.b3:.5g} +- {self.b3_error:.2g}, "
            f"b4 = {self.b4:.5g} +- {self.b4_error:.2g}\n{verdict.format(self.p_value)}"
        )


def estimate_information(
    Y: Any, loss: ModelLike, *, level: float = 0.01, imbalance: float = 3.0
) -> InformationEstimate:
    """Estimate b1, b3 and b4 of `loss` from the matrix `Y`, and test whether b4 is zero.

    A signal adds b2 (E x0)^2 / sqrt(N) to the mean score, which is far more than that mean's
    standard error. It also spreads the rows' mean scores, and this bounds it for every signal
    with |E x0| <= `imbalance` sd(x0). Where E x0 = 0 is known, `imbalance=0` is the sharper test.
    """
    loss, matrix = as_model("loss", loss), as_matrix(Y)
    level = open_probability("level", level)
    if finite_number("imbalance", imbalance) < 0:
        raise ValueError(f"imbalance cannot be negative, not {imbalance}")
    pairs = matrix.pairs
    if pairs < 3:
        raise ValueError(f"standard errors need at least 3 observed pairs, not {pairs}")
    (centre, typical_curvature), unit, sums, row_sums, row_counts = _sums(matrix, loss, pairs)
    mean, square, cube, fourth, curvature, curvature_square = (sums / pairs).tolist()
    b1 = max(square - mean**2, 0.0)
    fourth_central = fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4
    b1_error, b3_error, b4_error = (
        math.sqrt(max(variance, 0.0) / (pairs - 1))
        for variance in (fourth_central - b1**2, curvature_square - curvature**2, b1)
    )

    # Row i's mean score is b2 x0_i E x0 / sqrt(N) plus noise. Add two standard errors to the
    # variance of the first part, which is the square of the shift over that of the imbalance.
    seen = row_counts > 0
    counts, row_means = row_counts[seen], row_sums[seen] / row_counts[seen] - mean
    noise = b1 * counts.size / counts.sum()
    excess = np.average(row_means**2, weights=counts) - noise * (1 - 2 * math.sqrt(2 / counts.size))
    allowance = unit * imbalance * math.sqrt(max(excess, 0.0))
    b1, b1_error = unit * unit * b1, unit * unit * b1_error
    b4, b4_error = centre + unit * mean, unit * b4_error
    beyond = max(abs(b4) - allowance, 0.0)
    p_value = math.erfc(beyond / b4_error / math.sqrt(2)) if b4_error else float(beyond == 0)
    estimates = (
        b1 * pairs / (pairs - 1),
        typical_curvature + curvature,
        b4,
        b1_error,
        b3_error,
        b4_error,
    )
    return InformationEstimate(*estimates, allowance, p_value, p_value < level, pairs)


def _sums(
    matrix: DataMatrix, loss: Model, pairs: int
) -> tuple[list[float], float, FloatArray, FloatArray, FloatArray]:
    """A typical score and curvature, a unit, sums of powers of departures, and sums by row.

    Departures of the score are in that unit, so that their fourth powers stay in range.
    """
    n = matrix.n
    sums, row_sums, row_counts = np.zeros(6), np.zeros(n), np.zeros(n)
    step, unit, centres = 0.0, 0.0, list[float]()
    stored = np.zeros(n)

    def add(y: FloatArray, count: float = 1.0) -> FloatArray:
        """Add `count` pairs of each entry to the sums, and return the scores."""
        nonlocal step, unit, centres, sums
        if not (loss.analytic or step):
            # A kink needs a step that many pairs straddle, yet one short enough that its
            # bias stays below the standard error.
            step = loss_step(loss, np.quantile(y, LEVELS, method="nearest")) / pairs ** (1 / 3)
        terms = _terms(loss, y, step)
        centres = centres or [float(np.median(term[:1000])) for term in terms]
        score, curvature = terms[0] - centres[0], terms[1] - centres[1]
        unit = unit or float(np.abs(score).max())
        score /= unit or 1.0
        square = score * score
        powers = (
            score.sum(),
            square.sum(),
            square @ score,
            square @ square,
            curvature.sum(),
            curvature @ curvature,
        )
        sums = sums + count * np.array(powers)
        return score

    with Progress("Scoring") as progress, np.errstate(all="ignore"):
        for rows, columns, y in matrix.pieces():
            observed = ~np.isnan(y)
            scores = np.zeros(len(y))
            if observed.any():
                scores[observed] = add(y[observed])
                progress(1 - (1 - rows[-1] / n) ** 2)
            for totals, terms in (
                (row_sums, scores),
                (row_counts, floats(observed)),
                (stored, 1.0),
            ):
                np.add.at(totals, rows, terms)
                np.add.at(totals, columns, terms)
        if matrix.storage.implicit:
            zeros = n - 1 - stored
            row_sums += add(np.zeros(1), zeros.sum() / 2) * zeros
            row_counts += zeros
    return centres, unit, sums, row_sums, row_counts


def _terms(loss: Model, y: FloatArray, step: float) -> tuple[FloatArray, FloatArray]:
    """The score, and a curvature whose mean counts the kinks."""
    if loss.analytic:
        score, curvature = loss.score(y), loss.curvature(y)
    else:
        score = (loss(y, step / 1024) - loss(y, -step / 1024)) * (512 / step)
        curvature = (2 * loss(y, 0.0) - loss(y, step) - loss(y, -step)) / step**2
    undefined = ~np.isfinite(score + curvature)
    if undefined.any():
        raise ValueError(f"the loss {loss!r} is undefined near w = 0 at y = {y[undefined][0]:.6g}")
    return score, curvature
