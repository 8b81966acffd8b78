"""Projected gradient ascent on the pseudo-likelihood."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.spaces import PLUS_MINUS_ONE, Space


@dataclass(frozen=True, eq=False)
class Ascent:
    """Also: cosines(truth), one for each row of the trajectory."""

    x: FloatArray  #: the last iterate, projected on the space
    value: float  #: as in `fit`
    trajectory: FloatArray  #: (steps taken + 1, N) iterates in the space's convex hull
    values: FloatArray  #: the objective per site at each
    converged: bool


def gradient_ascent(
    Y: Any,
    loss: Any,
    space: Space = PLUS_MINUS_ONE,
    null: Any = "mean",
    alpha: Alpha = "auto",
    *,
    steps: int = 100,
    step_size: float | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
) -> Ascent:
    """Stops early once converged. `null=None` is the plain estimator, as in `fit`."""
    raise NotImplementedError
