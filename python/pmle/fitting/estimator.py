"""The public fit."""

import math
import time
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pmle.beta import Alpha, as_alpha
from pmle.estimation import Method, SearchOptions
from pmle.fitting.maximum import Search, find_maximum
from pmle.fitting.nulls import checked_null
from pmle.fitting.reading import read_estimate
from pmle.fitting.result import Fit, Settings
from pmle.fitting.robust import ROBUST_LOSSES, fit_robustly
from pmle.fitting.scale import ScaleFamily, best_of, fit_scale
from pmle.fitting.targets import pseudo_likelihood, threads_for
from pmle.inputs import as_matrix
from pmle.inputs.convert import aligned_rows
from pmle.inputs.passes import sharing_passes
from pmle.models import as_model
from pmle.spaces import PLUS_MINUS_ONE, Interval, Space, as_space

GROUP_SIGNS = {"attract": (1.0,), "repel": (-1.0,), "either": (1.0, -1.0)}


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
    restarts: int | None = None,
    method: Method = "heuristic",
    bound: bool = False,
    effort: float = 1.0,
    threads: int | None = None,
    time_limit: float | None = None,
) -> Fit:
    """Find the x in `space` that maximises sum_{i<j} g(Y_ij, x_i x_j / sqrt N), less a null.

    Args:
        Y: A symmetric array, masked array, sparse matrix, frame or graph, or the result of
            `read_matrix`. It is never changed. NaN is missing, and the diagonal is ignored.
        loss: None is least squares with its scale fitted too, and "huber" and "cauchy" are
            robust losses that also choose their own. A model such as `Gaussian(1.5)`, or a
            function g(y, w), is used exactly as given.
        space: A `Finite` set or an `Interval`.
        null: What Y looks like with no groups: "mean", "degree" (a product of row factors),
            "rows" (a sum of row effects), a matrix of expected values, or None.
        alpha: A number adds the ridge N alpha mean(x)^2 / 2. With the mean null, "auto" fits
            the offset jointly with x; with other nulls it adds nothing.
        size: The number of non-zero entries.
        seed: Without `time_limit`, one seed gives one answer for any number of threads.
        groups: Whether entries are larger within a group ("attract") or between groups
            ("repel"); "either" keeps the better fit. A given loss says this by its snr's sign.
        starts: One vector or several rows, to search from as well. A Series is aligned by name.
        restarts: The number of runs from random states. None lets `effort` decide.
        method: "exact" proves the maximum of a small problem on a finite space.
        bound: With a given loss, also compute a certified upper bound, in O(N^3) time.
        effort: Scales the search's work in proportion, from about 0.01 upwards.
        threads: None uses every core.
        time_limit: Seconds. The passes that read the matrix and score x are always finished.
    """
    began = time.monotonic()
    space, alpha = as_space(space), as_alpha(alpha)
    loss = _checked_loss(loss, groups)
    if bound and (loss is None or isinstance(loss, str)):
        raise ValueError("bound=True needs a loss with a given scale, such as Gaussian(snr)")
    if method == "exact" and isinstance(space, Interval):
        raise ValueError("method='exact' needs a finite space")
    with sharing_passes(threads):
        matrix = as_matrix(Y)
    with sharing_passes(threads_for(loss, matrix.n, threads)):
        null = checked_null(null, matrix)
        if starts is not None:
            starts = aligned_rows("starts", starts, matrix.n, matrix.labels)
            if not np.isfinite(starts).all():
                raise ValueError("starts must be finite; fill any undetermined entries first")
        options = SearchOptions(
            effort,
            seed,
            threads,
            time_limit,
            method,
            size,
            starts=starts,
            restarts=restarts,
            bound=bound,
        )
        search = Search(space, options, began + (time_limit or math.inf))

        signs = GROUP_SIGNS[groups]
        if loss is None:
            family = ScaleFamily.of(matrix, space, null, alpha)
            found = best_of([fit_scale(family, search, sign) for sign in signs])
        elif isinstance(loss, str):
            found = fit_robustly(matrix, loss, null, alpha, search, signs)
        else:
            found = find_maximum(pseudo_likelihood(matrix, loss, space, null, alpha), search)
        null_name = null if null is None or isinstance(null, str) else "matrix"
        scaled = "squares" if loss is None else loss if isinstance(loss, str) else None
        return read_estimate(found, Settings(space, null_name, alpha, size, groups, scaled))


def _checked_loss(loss: Any, groups: str) -> Any:
    if not isinstance(groups, str) or groups not in GROUP_SIGNS:
        raise ValueError(f'groups must be "attract", "repel" or "either", not {groups!r}')
    if isinstance(loss, str) and loss not in ROBUST_LOSSES:
        raise ValueError(
            f'loss must be None, "huber", "cauchy", a model or a function g(y, w), not {loss!r}'
        )
    if loss is None or isinstance(loss, str):
        return loss
    if groups != "attract":
        raise ValueError(
            "groups is for losses that choose their own scale; for groups that repel, give "
            "this loss a negative snr"
        )
    return as_model("loss", loss)
