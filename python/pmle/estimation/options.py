"""How hard a search works, and the constraints that it keeps."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import (
    FloatArray,
    checked_seed,
    checked_time_limit,
    positive_number,
    thread_count,
    whole_number,
)
from pmle.data.matrix import Labels
from pmle.estimation.objective import checked_rows
from pmle.spaces import Finite, Space

Method: TypeAlias = Literal["heuristic", "exact"]

MAX_RESTARTS = 4096
_MAX_EXACT_BITS = 80
_MAX_EXACT_SITES = 1000
_MAX_BOUND_SITES = 20_000


@dataclass(frozen=True, eq=False)
class Windows:
    """Closed ranges (low, high) for the estimate's moments. An infinite end leaves that side open.

    Attributes:
        norm: For S = |x|^2 / N.
        overlap: For M = x . truth / N.
        mean: For v = mean(x).
        truth: (N,); needed with `overlap`.
    """

    norm: tuple[float, float] | None = None
    overlap: tuple[float, float] | None = None
    mean: tuple[float, float] | None = None
    truth: ArrayLike | None = None

    def __post_init__(self) -> None:
        for name in ("norm", "overlap", "mean"):
            window = getattr(self, name)
            if window is not None:
                ends = np.asarray(window)
                pair = ends.shape == (2,) and ends.dtype.kind in "iuf"
                if not (pair and ends[0] <= ends[1] and ends[0] < np.inf and ends[1] > -np.inf):
                    raise ValueError(f"the {name} window must be (low, high), not {window!r}")
                object.__setattr__(self, name, tuple(ends.astype(float).tolist()))
        if self.overlap is not None and self.truth is None:
            raise ValueError("a window on the overlap needs `truth`, the vector to overlap with")


@dataclass(frozen=True, eq=False)
class SearchOptions:
    """The options of `ground_state`, which describes them."""

    effort: float = 1.0
    seed: int = 0
    threads: int | None = None
    time_limit: float | None = None
    method: Method = "heuristic"
    size: int | None = None
    windows: Windows | None = None
    starts: ArrayLike | None = None  # (N,) or (count, N)
    restarts: int | None = None  # random ones; 0 searches only near `starts`
    bound: bool = False

    def __post_init__(self) -> None:
        positive_number("effort", self.effort)
        object.__setattr__(self, "seed", checked_seed(self.seed))
        thread_count(self.threads)
        checked_time_limit(self.time_limit)
        if self.method not in get_args(Method):
            raise ValueError(f"method must be 'heuristic' or 'exact', not {self.method!r}")
        if self.size is not None:
            whole_number("size", self.size)
        if not isinstance(self.windows, Windows | None):
            raise TypeError(f"windows must be pmle.Windows(...), not {self.windows!r}")
        if self.restarts is not None:
            whole_number("restarts", self.restarts, 0, MAX_RESTARTS)

    def checked_starts(self, space: Space, n: int, labels: Labels | None = None) -> FloatArray:
        """Refuse options that do not suit n sites in this space, and return the starts in it."""
        if self.size is not None:
            if self.size > n:
                raise ValueError(f"size must be at most N = {n}, not {self.size}")
            if space.project(0.0) != 0:
                raise ValueError(
                    f"size counts the non-zero entries, so it needs 0 in the space {space}"
                )
            if self.size > 0 and space.low == space.high:
                raise ValueError(f"size={self.size} needs a non-zero value in the space {space}")
        if self.method == "exact":
            self._check_provable(space, n)
        if self.bound and n > _MAX_BOUND_SITES:
            raise ValueError(
                f"bound=True needs all N^2 pairs, and takes at most {_MAX_BOUND_SITES} sites, "
                f"not {n}"
            )
        starts = checked_rows("starts", self.starts, n, labels)
        if self.restarts == 0 and len(starts) == 0:
            raise ValueError("restarts=0 searches only near `starts`, but none were given")
        return space.project(starts) if len(starts) else starts

    def _check_provable(self, space: Space, n: int) -> None:
        if not isinstance(space, Finite):
            raise ValueError("method='exact' needs a finite space; on an interval use bound=True")
        if n > _MAX_EXACT_SITES:
            raise ValueError(
                f"method='exact' takes at most {_MAX_EXACT_SITES} sites, not {n}; use bound=True"
            )
        choices, size = len(space.values), self.size
        states = choices**n if size is None else math.comb(n, size) * (choices - 1) ** size
        if states > 2**_MAX_EXACT_BITS and self.time_limit is None:
            raise ValueError(
                f"method='exact' would face 2^{math.log2(states):.0f} states, and the limit is "
                f"2^{_MAX_EXACT_BITS}; set time_limit to try anyway, or use bound=True"
            )
