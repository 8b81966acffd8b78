"""Entry-wise errors, from the predicted joint law of an estimated entry and its true value."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pmle._arguments import FloatArray, finite_number
from pmle._display import Displayed
from pmle.theory.results import JointLaw

if TYPE_CHECKING:
    from pmle.theory import Prediction

_MOST_CLASSES = 256  # beyond this, the signal is as good as continuous


@dataclass(frozen=True)
class ErrorRates(Displayed):
    """Shares of entries, from 0 to 1. One is not a number when the entries that it counts among do
    not occur.

    Attributes:
        misclassification: The true value is not the one nearest to the estimated entry.
        sign_error: Among entries where both are non-zero, their signs differ.
        false_discovery: Among discoveries, the true entry is 0.
        power: Among true entries that are not 0, the discoveries.
    """

    misclassification: float
    sign_error: float
    false_discovery: float
    power: float


def error_rates(prediction: Prediction | JointLaw, cutoff: float = 0.0) -> ErrorRates:
    """The limiting rates, where a discovery is an estimated entry above `cutoff` in size.

    An entry half way between two true values is given to each half of the time.
    """
    if finite_number("cutoff", cutoff) < 0:
        raise ValueError(f"cutoff must be at least 0, not {cutoff}")
    if not isinstance(prediction, JointLaw) and not hasattr(prediction, "joint_law"):
        raise TypeError(f"expected a prediction, such as task.predict(), not {prediction!r}")
    law = prediction if isinstance(prediction, JointLaw) else _cut_law(prediction, cutoff)
    truth, estimate, mass = law.truth, law.estimate, law.probabilities

    def total(rows: np.ndarray, columns: np.ndarray) -> float:
        return float(rows @ mass @ columns)

    present, found = truth != 0, np.abs(estimate) > cutoff
    opposed = total(truth > 0, estimate < 0) + total(truth < 0, estimate > 0)
    hits, false = total(present, found), total(~present, found)
    return ErrorRates(
        misclassification=_misclassified(truth, estimate, mass),
        sign_error=_share(opposed, total(present, estimate != 0)),
        false_discovery=_share(false, false + hits),
        power=_share(hits, hits + total(present, ~found)),
    )


def _cut_law(prediction: Prediction, cutoff: float) -> JointLaw:
    """On an interval the law is binned, and no bin may straddle a value that decides a rate."""
    coarse = prediction.joint_law(1)
    if coarse.truth.size > _MOST_CLASSES:
        return prediction.joint_law(cuts=[-cutoff, cutoff])
    return prediction.joint_law(1, cuts=[-cutoff, cutoff, *_borders(coarse.truth)])


def _borders(truth: FloatArray) -> FloatArray:
    return (truth[:-1] + truth[1:]) / 2


def _misclassified(truth: FloatArray, estimate: FloatArray, mass: FloatArray) -> float:
    borders, columns = _borders(truth), np.arange(estimate.size)
    wrong = mass.copy()  # summed directly, so that a tiny rate keeps its digits
    for rows in (np.searchsorted(borders, estimate), np.searchsorted(borders, estimate, "right")):
        wrong[rows, columns] -= mass[rows, columns] / 2
    return float(wrong.sum())


def _share(part: float, whole: float) -> float:
    return part / whole if whole > 0 else math.nan
