"""`factorize`: the low-rank factors of a table."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pmle._arguments import Seed, finite_number, whole_number
from pmle._progress import Progress
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.losses import Loss
from pmle.factorizing.noise import describe_rest
from pmle.factorizing.posterior import estimate
from pmle.factorizing.rank import MOST_CHOSEN_RANK, choose_rank, fit_rank
from pmle.factorizing.result import Factorization, assemble

MOST_RANK = 200


def factorize(
    X: Any,
    rank: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
    *,
    loss: Loss = "auto",
    centre: bool = True,
    level: float = 0.01,
) -> Factorization:
    """Write a table as its columns' means, plus a few factors, plus noise.

    It starts from the singular vectors, and improves them by message passing with priors that it
    learns from the data. Each row and each column may have its own level of noise.

    Args:
        X: An array, masked array, frame or sparse matrix of items by features. NaN is missing.
            The diagonal of a symmetric matrix is ignored.
        rank: The number of factors. By default, as many as stand out from the noise, up to 50.
        seed: Of the random numbers. One seed gives one answer, for any number of threads.
        threads: By default, the cores that pmle may use.
        loss: "squares"; "huber", which clips as far as the noise's tails call for; or "poisson",
            for counts, which divides each row by its size. By default the entries decide.
        centre: Whether to take out the columns' means.
        level: The chance that the choice of rank takes noise for one more factor.
    """
    if rank is not None:
        rank = whole_number("rank", rank)
    if not 1e-3 <= finite_number("level", level) <= 0.5:
        raise ValueError(f"level must be between 0.001 and 0.5, not {level}")
    with Progress("Factorizing") as progress:
        fit = LinearFit(X, seed, threads, loss, bool(centre), progress)
        if rank is None:
            choose_rank(fit, level, MOST_CHOSEN_RANK)
        elif rank > (most := min(min(fit.freedom) - 1, MOST_RANK)):
            n, p = fit.entries.shape
            raise ValueError(
                f"rank {rank} is too high: with {n} rows and {p} columns that vary, it can be at "
                f"most {most}"
            )
        else:
            fit_rank(fit, level, rank)
        rest = describe_rest(fit)
        found = estimate(fit)
        if rank is None:  # entries missing in blocks can pass the test, and yet give no factor
            found = replace(found, order=found.order[found.sizes[found.order] > 0])
        return assemble(fit, found, rest, level)
