"""The public fit."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import Seed, checked_seed, thread_count
from pmle._progress import Progress
from pmle.beta import Alpha, as_alpha
from pmle.data import as_matrix
from pmle.data.convert import aligned_rows
from pmle.data.matrix import Absent
from pmle.estimation import Method, SearchOptions
from pmle.estimation.search import NO_BOUND
from pmle.fitting.declaration import null_name, on_likelihood
from pmle.fitting.estimate import Fitted, as_fit
from pmle.fitting.gram import has_zero_diagonal, is_gram
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.result import Fit
from pmle.fitting.settings import SCALED_LOSSES, Groups, Settings
from pmle.models import Model, as_model
from pmle.penalties import Penalty, as_site
from pmle.spaces import PLUS_MINUS_ONE, SpaceLike


def fit(
    Y: Any,
    loss: Any = None,
    space: SpaceLike = PLUS_MINUS_ONE,
    null: Any = "auto",
    alpha: Alpha = "auto",
    size: int | None = None,
    seed: Seed = 0,
    *,
    groups: Groups = "auto",
    absent: Absent | None = None,
    starts: ArrayLike | None = None,
    restarts: int | None = None,
    method: Method = "heuristic",
    bound: bool = False,
    effort: float = 1.0,
    threads: int | None = None,
    time_limit: float | None = None,
    penalty: Penalty | None = None,
) -> Fit:
    """Find the x in `space` that maximises sum_{i<j} g(Y_ij, x_i x_j / sqrt N), less a null.

    Args:
        Y: A symmetric array, masked array, sparse matrix, frame or graph, or the result of
            `read_matrix`. It is never changed. NaN is missing, and the diagonal is ignored.
        loss: None lets the data choose, or with a named null is "squares". "squares" (least
            squares), the robust "huber" and "cauchy", and "blocks" (a graph's block model) fit
            their own scale. A model such as `Gaussian(1.5)`, or a function g(y, w), is used
            exactly as given.
        space: A `Finite` set or an `Interval`.
        null: What Y looks like with no groups: "mean", "degree" (a product of row factors),
            "rows" (a sum of row effects), a matrix of expected values, or None. "auto" lets the
            data choose, and with a given loss is "mean".
        alpha: A number adds the ridge N alpha mean(x)^2 / 2. "auto" fits a named null jointly
            with x, and None does neither.
        size: The number of non-zero entries.
        seed: Without `time_limit`, one seed gives one answer for any number of threads.
        groups: Whether entries are larger within a group ("attract") or between groups
            ("repel"); "either" keeps the better fit, and "auto" repels only for distances. A
            given loss says this by its snr's sign.
        absent: For sparse data, whether a pair that is not stored is "zero" (the default) or
            "missing".
        starts: One vector or several rows, to search from as well. A Series is aligned by name.
        restarts: The number of runs from random states. None lets `effort` decide.
        method: "exact" proves the maximum of a small problem on a finite space.
        bound: With a given loss, also compute a certified upper bound, in O(N^3) time.
        effort: Scales the search's work in proportion, from about 0.01 upwards.
        threads: None uses the cores that the process may use.
        time_limit: Seconds. The passes that read the matrix and score x are always finished.
        penalty: Subtracted at each entry: `L1(kappa)`, or on a finite space any function of x. A
            loss that fits its own scale does so first, without it; None is then "squares".
    """
    from pmle._native import search

    began = time.monotonic()
    site, alpha = as_site(space, penalty), as_alpha(alpha)
    space, loss = site.space, _checked_loss(loss, groups)
    if site.penalised:
        loss = "squares" if loss is None else loss
        if bound or loss == "blocks":
            raise ValueError(
                NO_BOUND if bound else 'the block model takes no penalty; use loss="squares"'
            )
    if bound and not isinstance(loss, Model):
        raise ValueError("bound=True needs a loss with a given scale, such as Gaussian(snr)")
    matrix = as_matrix(Y, absent, threads)
    if starts is not None:
        starts = aligned_rows("starts", starts, matrix.n, matrix.labels)
        if not np.isfinite(starts).all():
            raise ValueError("starts must be finite; fill any undetermined entries first")
    options = SearchOptions(
        effort, checked_seed(seed), threads, time_limit, method, size, None, starts, restarts, bound
    )
    states = options.checked_starts(space, matrix.n)
    scaled = None if isinstance(loss, Model) else loss or "auto"
    own = site if site.penalised else None
    settings = Settings(space, null_name(null, loss), alpha, size, groups, scaled, None, own)
    choosing = settings.null == "auto"
    entries = (
        matrix.least,
        matrix.peak,
        matrix.mostly_zero,
        choosing and has_zero_diagonal(matrix),
        choosing and is_gram(matrix),
    )

    def maximize(data: PseudoLikelihood) -> Fitted:
        left = time_limit and max(began + time_limit - time.monotonic(), 1e-6)
        now = replace(options, time_limit=left)
        with Progress("Fitting") as progress:
            found = search.fit_matrix(
                data, settings, now, states, site.search_costs, entries, progress
            )
        return Fitted(**found)

    found = on_likelihood(maximize, matrix, loss, space, null, thread_count(threads))
    return as_fit(found, matrix, None if scaled else loss, bound)


def _checked_loss(loss: Any, groups: str) -> Any:
    if not isinstance(groups, str) or groups not in get_args(Groups):
        raise ValueError(f'groups must be "auto", "attract", "repel" or "either", not {groups!r}')
    if isinstance(loss, str) and loss not in SCALED_LOSSES:
        names = ", ".join(f'"{name}"' for name in SCALED_LOSSES)
        raise ValueError(f"loss must be None, {names}, a model or a function g(y, w), not {loss!r}")
    if loss is None or isinstance(loss, str):
        return loss
    if groups not in ("auto", "attract"):
        raise ValueError(
            "groups is for losses that choose their own scale; for groups that repel, give "
            "this loss a negative snr"
        )
    return as_model("loss", loss)
