"""Any loss's scores as the data of least squares, which can then be multiplied by a vector."""

import math
from dataclasses import replace

from pmle.fitting.likelihood import Moments, PseudoLikelihood
from pmle.fitting.scale import NoInformation


def score_matrix(
    target: PseudoLikelihood, unit: float = 1.0, shift: float = 0.0
) -> PseudoLikelihood:
    """(score - shift) / unit."""
    # A dense table has lost its null already, but the null's vectors are still of use to the tests.
    null = target.null.scaled(0.0)
    if target.storage.implicit:
        null = target.null.plus(-target.score_of_zero)
    return replace(target.scores(unit**-0.5), null=null.plus(shift).scaled(1 / unit))


def centred_scores(target: PseudoLikelihood) -> tuple[PseudoLikelihood, Moments, float]:
    """Scaled so that the row variances average 1; and, in that unit, N times their mean."""
    mean = float(target.row_sums().sum()) / (2 * target.pairs)
    largest = target.moments().largest or 1.0
    scores = score_matrix(target, largest, mean)
    moments = scores.moments()
    if moments.largest <= 1e-6:
        raise NoInformation("The score is constant. Use another loss.")
    unit = math.sqrt(moments.squares.mean())
    offset = mean / largest / unit * 2 * target.pairs / (target.n - 1)
    return scores.scaled(1 / unit), moments.scaled(1 / unit), offset
