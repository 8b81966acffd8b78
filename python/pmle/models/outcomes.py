"""The three ways in which a model tells how the law of an outcome moves with w.

In each, `measure` is the law at w = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.sums import Measure

NORMALISATION_TOLERANCE = 1e-4  # lets through a constant that was typed to four digits


@dataclass(frozen=True, eq=False)
class Scored:
    """y = transform(z), and a formula gives the score of z."""

    measure: Measure
    score: Callable[[FloatArray], FloatArray]
    transform: Callable[[FloatArray], FloatArray] = np.asarray


class Flat(Scored):
    """The likelihood is even in w, as for the squared entries of a spiked matrix. So the score is
    0, and a signal of size 1/sqrt(N) leaves no trace."""

    def __init__(
        self, measure: Measure, transform: Callable[[FloatArray], FloatArray] = np.asarray
    ) -> None:
        super().__init__(measure, np.zeros_like, transform)


@dataclass(frozen=True, eq=False)
class Shifted:
    """y = z + snr w. The support may move, and the density may jump."""

    measure: Measure
    snr: float


@dataclass(frozen=True, eq=False)
class Varying:
    """`at(w)` is the law at w, for w within `step` of 0, where it changes little."""

    measure: Measure
    at: Callable[[float], Measure]
    step: float


Outcomes: TypeAlias = Scored | Shifted | Varying


def check_normalised(mass: float, w: float) -> None:
    if not abs(mass - 1) <= NORMALISATION_TOLERANCE:
        raise ValueError(
            f"the model is not normalised: at w = {w:.4g}, exp g(y, w) has a total mass of "
            f"{mass:.6g} on its support, not 1. Keep every term of the log-density, and give "
            "`support` as a list for discrete outcomes or as a (low, high) tuple for a density"
        )
