"""What the Parisi solver returns."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray

Regime: TypeAlias = Literal["well-scored", "positive score", "negative score", "corrected"]


class Multipliers(NamedTuple):
    """Lagrange multipliers of the norm S, the overlap M and the mean v, with no atom in gamma."""

    mu: float
    lam: float
    rho: float


@dataclass(frozen=True, eq=False)
class OrderParameter:
    """gamma = m(t) dt + atom delta_S, where m is `heights[k]` from `breaks[k]` to `breaks[k+1]`.

    `breaks` runs from 0 to S. At inverse temperature L, m is L times the overlap's
    distribution function.
    """

    breaks: FloatArray
    heights: FloatArray
    atom: float = 0.0

    def __call__(self, t: ArrayLike) -> FloatArray:
        """m(t)."""
        return self.heights[np.searchsorted(self.breaks[1:-1], t, side="right")]


@dataclass(frozen=True, eq=False)
class Maximizer:
    """One local maximum of psi, or its value at a point."""

    value: float
    norm: float  #: S
    overlap: float  #: M, with its sign
    mean: float  #: v
    cosine: float  #: |M| / sqrt(S E x0^2); not a number when S = 0
    multipliers: Multipliers
    order_parameter: OrderParameter
    symmetry_broken: bool


@dataclass(frozen=True, eq=False)
class JointLaw:
    """`probabilities[i, j]` that an entry has the true value `truth[i]` and `estimate[j]`."""

    truth: FloatArray
    estimate: FloatArray
    probabilities: FloatArray
