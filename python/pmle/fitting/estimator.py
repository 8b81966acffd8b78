"""The public fit."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from pmle.beta import Alpha
from pmle.fitting.result import Fit
from pmle.spaces import PLUS_MINUS_ONE, Space


def fit(
    Y: Any,
    loss: Any = None,
    space: Space = PLUS_MINUS_ONE,
    null: Any = "mean",
    alpha: Alpha = "auto",
    size: int | None = None,
    seed: int = 0,
    *,
    groups: Literal["attract", "repel", "either"] = "attract",
    starts: ArrayLike | None = None,
    method: str = "auto",
    effort: float = 1.0,
    threads: int | None = None,
    time_limit: float | None = None,
) -> Fit:
    """Maximise the pseudo-likelihood. `starts` (one vector or rows) join the search's own."""
    raise NotImplementedError
