"""Whether rows differ by more than noise, and by more than groups of unequal size would explain."""

import math
from collections.abc import Callable

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.search import GROUP_SIGNS, Maximum

EVIDENCE = 6.0  #: the log-likelihood that a richer model must gain

_ALIGNED = 2.5  # standard deviations
_EXPLAINED = 0.75  # of the evidence


def even_rows_fit(
    residuals: PseudoLikelihood,
    with_rows: Callable[[], PseudoLikelihood],
    groups: str,
    fit: Callable[[], Maximum],
) -> Maximum | None:
    """`fit`, which has the mean null; or None if the rows need a null of their own.

    `residuals` are standardised around the mean, and `with_rows` gives those around that null.
    """
    roots = np.sqrt(residuals.partner_sums(np.ones(residuals.n)))
    seen = roots > 0
    sums = residuals.row_sums() / np.where(seen, roots, 1)
    if (evidence := _excess(sums[seen])) <= EVIDENCE:
        return fit()
    # The row sums of unequal groups point at the groups, so they predict what the null leaves.
    # Those of row effects are independent of it.
    rest = with_rows()
    spread = math.sqrt(2 * rest.scores(sums).moments().squares.sum())
    alignment = float(sums @ rest.product()(sums))
    if max(sign * alignment for sign in GROUP_SIGNS[groups]) <= _ALIGNED * spread:
        return None
    found = fit()
    design = np.array([roots, roots * found.x]).T
    left = _excess((sums - design @ np.linalg.lstsq(design, sums)[0])[seen])
    return found if left <= max(EVIDENCE, (1 - _EXPLAINED) * evidence) else None


def _excess(sums: FloatArray) -> float:
    """The log-likelihood that standard normal numbers gain if their variance may exceed 1."""
    ratio = max(float(np.mean(sums**2)), 1.0)
    return len(sums) / 2 * (ratio - 1 - math.log(ratio))
