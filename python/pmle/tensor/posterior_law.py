"""The exact posterior of the support."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, thread_count, whole_number
from pmle._display import Displayed
from pmle._native import tensor as core
from pmle._progress import Progress
from pmle.tensor.limits import MAX_SECONDS, count_text, duration_text, enumeration_seconds
from pmle.tensor.model import IndexArray, chosen_power, log_supports
from pmle.tensor.observation import checked_tensor


@dataclass(frozen=True, eq=False)
class Posterior(Displayed):
    """The law of the support given Y. The mean and Top_s are built on first use.

    Attributes:
        marginals: (p,), the chance that each index is in the support.
        log_evidence: The log of the density of Y over its density under pure noise, in nats.
        mle_probability: The chance of the likeliest support.
        power: The signal's power, which is its squared amplitude.
        k: The size of the support.
        d: The order of the tensor.
    """

    marginals: FloatArray
    log_evidence: float
    mle_probability: float
    power: float
    k: int
    d: int
    _inclusion: FloatArray = field(repr=False)  # the same chance for sets of up to d indices

    @cached_property
    def mean(self) -> FloatArray:
        """E[x^(x)d | Y], shaped like Y: the estimate with the least squared error."""
        mean = np.zeros((self.marginals.size,) * self.d)
        core.expand(self._inclusion, self.k, mean)
        return mean

    @cached_property
    def top_s_indices(self) -> IndexArray:
        """(s, d): where the s = k^d largest entries of the mean are, largest first.

        Ties go to the first entries in row-major order.
        """
        likeliest = np.argsort(-self.marginals)[: self.k]
        block = self.mean[np.ix_(*[likeliest] * self.d)]
        # Any s entries bound the s-th largest from below, which leaves few to sort.
        contenders = np.flatnonzero(self.mean >= block.min())
        ranking = np.argsort(-self.mean.flat[contenders], kind="stable")[: block.size]
        return np.column_stack(np.unravel_index(contenders[ranking], self.mean.shape))

    @cached_property
    def top_s(self) -> FloatArray:
        """The tensor that is 1 / sqrt(s) at those entries. It need not be of the form x^(x)d."""
        top = np.zeros(self.mean.shape)
        top[tuple(self.top_s_indices.T)] = self.k ** (-self.d / 2)
        return top


def posterior(
    Y: ArrayLike,
    k: int,
    power: float | None = None,
    *,
    relative_power: float | None = None,
    threads: int | None = None,
) -> Posterior:
    """Sum over all C(p, k) supports, for Y = sqrt(power) x^(x)d + standard normal noise.

    Give `power`, or `relative_power` as a multiple of the critical power. Memory does not grow
    with C(p, k), and the result is the same for any number of threads. A sum that would take over
    an hour is refused with a ValueError.
    """
    entries, scale = checked_tensor(Y)
    p, d = entries.shape[0], entries.ndim
    k = whole_number("k", k, 1, p)
    power = chosen_power(p, k, power, relative_power)
    threads = thread_count(threads)
    _check_size(p, k, d, threads)
    amplitude = math.sqrt(power) * scale
    with Progress("tensor posterior") as progress:
        inclusion, probability, log_sum = core.posterior(entries, k, amplitude, threads, progress)
    return Posterior(
        marginals=inclusion[1 : p + 1].copy(),
        log_evidence=log_sum - power / 2 - log_supports(p, k),
        mle_probability=probability,
        power=power,
        k=k,
        d=d,
        _inclusion=inclusion,
    )


def _check_size(p: int, k: int, d: int, threads: int) -> None:
    def seconds(size: int) -> float:
        return enumeration_seconds(p, size, d) / threads

    if seconds(k) <= MAX_SECONDS:
        return
    feasible = next(size for size in range(p) if seconds(size + 1) > MAX_SECONDS)
    time = duration_text(seconds(k)) if math.isfinite(seconds(k)) else "weeks or more"
    raise ValueError(
        f"the posterior sums over C({p}, {k}) = {count_text(log_supports(p, k))} supports, which "
        f"would take {time}. At this p it can reach k = {feasible}; the MLE reaches much further"
    )
