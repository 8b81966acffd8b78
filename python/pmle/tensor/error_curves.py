"""The errors of the sparse tensor model against the relative power."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, Seed, checked_seed, one_of, thread_count, whole_number
from pmle._native import tensor as core
from pmle._parallel import run_all
from pmle._progress import Progress
from pmle.tensor.limits import (
    MAX_SECONDS,
    MAX_WEIGHTS,
    count_text,
    duration_text,
    enumeration_seconds,
    weight_count,
)
from pmle.tensor.losses import LOSSES, Curves, average, checked_relative_powers, to_curves
from pmle.tensor.model import checked_sizes, critical_power, log_supports
from pmle.tensor.one_sparse import one_sparse_losses

_AUTO_ENUMERATION_SECONDS = 300.0  # on one thread, so that the choice does not depend on threads
_POINTS_PER_BATCH = 2**18


def curves(
    p: int,
    k: int,
    d: int,
    relative_powers: ArrayLike,
    trials: int = 1000,
    seed: Seed = 0,
    *,
    method: Literal["auto", "posterior", "mle"] = "auto",
    threads: int | None = None,
) -> Curves:
    """MEP, MMSE, constrained MMSE, the error rate of Top_s, the KL divergence and support overlap.

    "posterior" enumerates the supports in every trial. "mle" gives only the MEP, by the exact MLE,
    and reaches much larger sizes. "auto" uses exact integrals for k = 1, and otherwise enumerates
    if that takes no more than a few minutes. The result's `method` tells which was used.

    All powers share each trial's noise. One seed gives one answer for any number of threads. A job
    that would take over an hour is refused with a ValueError.
    """
    one_of("method", method, ("auto", "posterior", "mle"))
    p, k, d = checked_sizes(p, k, d)
    if k == p:
        raise ValueError(f"k = p = {p} leaves one support, so the critical power is 0: lower k")
    relative = checked_relative_powers(relative_powers)
    trials = whole_number("trials", trials, 1, 2**62)
    seed, threads = checked_seed(seed), thread_count(threads)
    critical = critical_power(p, k)
    powers, places = np.unique(relative * critical, return_inverse=True)

    if method == "auto" and k == 1:
        exact = run_all(
            lambda i: one_sparse_losses(p, powers[i]), powers.size, threads, "Integrating"
        )
        means = np.array(exact)[places]
        return to_curves(relative, critical, 0, "integral", means, np.zeros_like(means))

    _check_weights(p, k, d)
    # Each thread holds several tables of its own trial's weights.
    threads = min(threads, int(2 * MAX_WEIGHTS // weight_count(p, k, d)))
    seconds = enumeration_seconds(p, k, d) * trials * powers.size
    if method == "auto":
        method = "posterior" if seconds <= _AUTO_ENUMERATION_SECONDS else "mle"
    enumerates = method == "posterior"
    if enumerates and (seconds := seconds / min(threads, trials)) > MAX_SECONDS:
        raise _refusal(p, k, trials, seconds, "the method 'mle', which gives the MEP alone")

    def batches(progress: Progress) -> Iterator[FloatArray]:
        size = max(_POINTS_PER_BATCH // powers.size, 64)
        for first in range(0, trials, size):
            count = min(size, trials - first)

            def report(share: float, first: int = first, count: int = count) -> None:
                progress((first + share * count) / trials)

            # The time of a search is known only by trying it, so the first batch forecasts it.
            time_budget = math.inf if enumerates or first else MAX_SECONDS * count / trials
            try:
                losses = core.trials(
                    enumerates,
                    p,
                    k,
                    d,
                    powers.tolist(),
                    seed,
                    first,
                    count,
                    threads,
                    time_budget,
                    report,
                )
            except core.TooLong as forecast:
                total = float(str(forecast)) * trials / count
                raise _refusal(p, k, trials, total, "k = 1, which is exact at any p") from None
            report(1)
            yield losses.reshape(count, powers.size, -1)

    with Progress("tensor curves") as progress:
        means, errors = average(batches(progress))
    if not enumerates:
        means, errors = _mep_alone(means[:, 0], trials)
    return to_curves(relative, critical, trials, method, means[places], errors[places])


def _mep_alone(mep: FloatArray, trials: int) -> tuple[FloatArray, FloatArray]:
    means, errors = np.full((2, mep.size, len(LOSSES)), np.nan)
    means[:, 0] = mep
    # Laplace's rule keeps the error of a count above 0 when all trials agree.
    smoothed = (mep * trials + 1) / (trials + 2)
    errors[:, 0] = np.sqrt(smoothed * (1 - smoothed) / trials)
    return means, errors


def _check_weights(p: int, k: int, d: int) -> None:
    if weight_count(p, k, d) <= MAX_WEIGHTS:
        return
    order = min(k, d)
    too_large = bisect.bisect_left(
        range(p),
        True,
        hi=min(p, MAX_WEIGHTS + 1),
        key=lambda n: weight_count(n, k, d) > MAX_WEIGHTS,
    )
    raise ValueError(
        f"a trial at p = {p} draws a weight for each set of up to {order} indices, over "
        f"{count_text(log_supports(p, min(order, p // 2)))} in all, and the limit is "
        f"{MAX_WEIGHTS:,}. Use p up to {too_large - 1}, or the exact integrals for k = 1"
    )


def _refusal(p: int, k: int, trials: int, seconds: float, alternative: str) -> ValueError:
    feasible = math.floor(trials * MAX_SECONDS / seconds / 2)  # a forecast is only rough
    fewer = f"at most {feasible:,} trials, " if feasible >= 2 else ""
    return ValueError(
        f"{trials:,} trials over C({p}, {k}) = {count_text(log_supports(p, k))} supports would "
        f"take {duration_text(seconds)}. Use {fewer}a smaller k or p, or {alternative}"
    )
