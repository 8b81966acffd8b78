"""Telling a correlation, covariance or Gram matrix from one with independent entries.

Off its diagonal and scaled to unit variance, the spectrum of such a matrix follows the
Marchenko-Pastur law with skewness sqrt(N / samples), and ends at 2 + skewness.
"""

import math

import numpy as np

from pmle._arguments import FloatArray, floats
from pmle.data import DataMatrix
from pmle.data.storage import is_sparse
from pmle.fitting.likelihood import Moments, PseudoLikelihood

_TESTED_ROWS, _SPECTRUM_ROWS = 60, 400
_FEWEST_ROWS = 20
_SIGNALS = 3  # eigenvalues at each end that may be structure
_SIGNIFICANT = 3.5  # standard deviations
_LARGEST_ENTRY = 0.8  # of the norm of its rows


def gram_diagonal(matrix: DataMatrix) -> FloatArray | None:
    """The diagonal, if it is given, and a sample of rows with it is positive semidefinite."""
    if is_sparse(matrix.values) or matrix.missing or matrix.loops < matrix.n / 2:
        return None
    diagonal, step = floats(matrix.values.diagonal()), matrix.n // _TESTED_ROWS + 1
    if not (
        np.isfinite(diagonal).all()
        and (diagonal >= 0).all()
        and matrix.peak <= 1.01 * diagonal.max()
    ):
        return None
    sample = floats(matrix.values[::step, ::step]) / diagonal.max()
    eigenvalues = np.linalg.eigvalsh(sample)
    return diagonal if eigenvalues[0] >= -1e-3 * sample.trace() / len(sample) else None


def gram_skewness(
    scores: PseudoLikelihood, moments: Moments, target: PseudoLikelihood, matrix: DataMatrix
) -> tuple[float, float]:
    """The skewness of the noise's spectrum and its error; both 0 for independent entries."""
    n, variances = scores.n, moments.squares
    if matrix.mostly_zero or scores.storage.starts is not None:
        return 0.0, 0.0  # where pairs are few, triangles are part of the structure
    implied = None
    if (diagonal := gram_diagonal(matrix)) is not None and target.storage.baseline is None:
        # The correlations' variance is 1 / samples.
        rows = np.flatnonzero(diagonal)[:: n // _SPECTRUM_ROWS + 1]
        roots = np.sqrt(diagonal[rows])
        correlations = (matrix.values[np.ix_(rows, rows)] / roots / roots[:, None])[
            ~np.eye(len(rows), dtype=np.bool_)
        ]
        implied = math.copysign(math.sqrt(n * correlations.var()), target.loss.location_snr or 1.0)
    if n < _FEWEST_ROWS:
        return implied or 0.0, 0.0
    rows = np.linspace(0, n - 1, min(n, _SPECTRUM_ROWS)).astype(np.intp)
    weights = np.where(variances > 0, variances, np.inf)[rows] ** -0.5
    table = np.nan_to_num(
        scores.storage.values[np.ix_(rows, rows)] - scores.null.offset / scores.gain
    )
    np.fill_diagonal(table, 0)
    table *= scores.gain * np.outer(weights, weights)
    row_norm = np.linalg.norm(table) * math.sqrt(n) / len(rows)
    if implied is None and np.abs(table).max() > _LARGEST_ENTRY * row_norm:
        return 0.0, 0.0  # heavy tails make any skewness
    spectrum = np.linalg.eigvalsh(table)
    spectrum = floats(np.clip(spectrum, spectrum[_SIGNALS], spectrum[-1 - _SIGNALS]))
    spectrum -= spectrum.mean()
    # A share of the rows has the root of that share of the skewness.
    widening = math.sqrt(n / len(rows))
    skewness = widening * float(np.mean(spectrum**3) / (np.mean(spectrum**2) ** 1.5 or 1.0))
    error = widening * math.sqrt(6) / len(rows)
    # Structure adds to the correlations' variance, so the diagonal is trusted only where it agrees.
    if implied is not None and abs(skewness - implied) < _SIGNIFICANT * error + 0.15 * abs(implied):
        return implied, 0.0
    return (skewness, error) if abs(skewness) > _SIGNIFICANT * error else (0.0, 0.0)
