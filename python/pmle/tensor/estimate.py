"""The maximum-likelihood support of a tensor."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    checked_time_limit,
    one_of,
    positive_number,
    thread_count,
    whole_number,
)
from pmle._display import Displayed
from pmle._native import tensor as core
from pmle._progress import Progress
from pmle.tensor.limits import MAX_SECONDS, count_text, duration_text
from pmle.tensor.model import IndexArray, log_supports
from pmle.tensor.observation import checked_tensor

_RUNS_PER_EFFORT = 1000


@dataclass(frozen=True, eq=False)
class Estimate(Displayed):
    """The best support found. It is the MLE only if `proven`.

    Attributes:
        support: (k,): the indices that were chosen, sorted.
        value: The inner product of Y with x^(x)d.
        bound: No support has a larger value; equal to `value` if proven.
        status: "optimal" if proven, "heuristic" if the search spent its effort, or "time_limit".
        p: The number of indices.
    """

    support: IndexArray
    value: float
    bound: float
    status: Literal["optimal", "time_limit", "heuristic"]
    p: int

    @property
    def proven(self) -> bool:
        """Whether the support is certainly the MLE."""
        return self.status == "optimal"

    @property
    def x(self) -> FloatArray:
        """The unit vector that is constant on the support."""
        vector = np.zeros(self.p)
        vector[self.support] = self.support.size**-0.5
        return vector


def mle(
    Y: ArrayLike,
    k: int,
    *,
    method: Literal["exact", "heuristic"] = "exact",
    time_limit: float | None = None,
    effort: float = 1.0,
    seed: Seed = 0,
    threads: int | None = None,
) -> Estimate:
    """The support of k indices whose x maximises <Y, x^(x)d>. Y need not be symmetric.

    "exact" is branch and bound. Of tied supports it returns the first in dictionary order. At
    `time_limit` seconds it stops with its best support and a bound. Without a limit, a proof that
    is forecast to take over an hour is refused with a ValueError.

    "heuristic" is a tabu search whose work is in proportion to `effort`. It proves nothing.

    Unless the time limit is reached, the answer is the same for any number of threads.
    """
    one_of("method", method, ("exact", "heuristic"))
    start = time.monotonic()
    entries, scale = checked_tensor(Y)
    p = entries.shape[0]
    k = whole_number("k", k, 1, p)
    time_limit = checked_time_limit(time_limit)
    if time_limit is not None:
        time_limit = max(time_limit - (time.monotonic() - start), math.ulp(1.0))
    runs = math.ceil(min(positive_number("effort", effort) * _RUNS_PER_EFFORT, 2**62))
    try:
        with Progress("tensor MLE") as progress:
            support, value, bound, proven = core.maximize(
                entries,
                k,
                None if method == "exact" else runs,
                checked_seed(seed),
                thread_count(threads),
                time_limit,
                MAX_SECONDS if time_limit is None else math.inf,
                progress,
            )
    except core.TooLong as forecast:
        raise ValueError(
            f"proving the best of C({p}, {k}) = {count_text(log_supports(p, k))} supports would "
            f"take {duration_text(float(str(forecast)))} on this tensor. Set a time limit to get "
            "the best support found and a bound, use the heuristic method, or lower k"
        ) from None
    if not math.isfinite(value * scale):
        raise OverflowError("the best value is beyond the range of float64: scale Y down")
    return Estimate(
        support=np.array(support, dtype=np.intp),
        value=value * scale,
        bound=(value if proven else max(bound, value)) * scale,
        status="optimal" if proven else "time_limit" if method == "exact" else "heuristic",
        p=p,
    )
