"""The share of rows that an estimate misplaces, when the model may be wrong.

A posterior is too sure of itself on real data. Refits on most of the data show by how much: if the
model were right, a refit's own estimate of its accuracy would equal the full posterior's estimate
of it. What the refits claim beyond that is added to the posterior's error.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmle._progress import Progress
from pmle.inference.groups import GroupModel, Groups, Request, matched

_KEPT = 0.7
_EFFORT = 0.3  # many rough refits say more than a few careful ones
_MOST_REFITS, _ROWS_TO_REFIT = 20, 20_000  # one refit of many rows is precise enough


def expected_error(
    model: GroupModel, request: Request, found: Groups, labels: NDArray[Any]
) -> tuple[float, str]:
    """For `labels`, in which -1 counts as misplaced; and how that was estimated.

    Every other refit begins at the request's start, if it has one.
    """
    error = 1 - float(matched(labels, found.probabilities).mean())
    count = int(np.clip(_ROWS_TO_REFIT // len(labels), 1, _MOST_REFITS))
    seeds = np.random.default_rng(request.seed).integers(2**63, size=count).tolist()
    # A refit must not fall back on fewer groups, whose accuracy would be another quantity.
    k = max(int(found.likeliest().max()) + 1, 2)
    request = request._replace(k=k, most_groups=1, kept=_KEPT, effort=_EFFORT)
    starts = request.start[:0], request.start
    excess = 0.0
    with Progress("Refitting") as progress:
        for done, seed in enumerate(seeds):
            progress(done / count)
            refit = model.solve(request._replace(seed=seed, start=starts[done % 2]))
            likeliest = refit.likeliest()
            # One that finds no structure claims nothing, whatever its probabilities are.
            if refit.evidence > 0 and (placed := likeliest >= 0).any():
                granted = matched(likeliest, found.probabilities)
                excess += float(np.mean((refit.probabilities.max(axis=1) - granted)[placed]))
    share = float(np.mean(labels >= 0))
    # No labelling does worse than chance, once its groups are matched as well as they can be.
    worst = max(error, 1 - share / found.k)
    # Where the labels leave the posterior's likeliest, it is largely on the rows that refits move.
    least = 1 - float(np.nansum(found.probabilities.max(axis=1))) / len(labels)
    error = min(least + math.hypot(error - least, share * max(excess, 0.0) / count), worst)
    return error, f"the posterior and refits on {_KEPT:.0%} of the {model.resampled}"


def describe_error(error: float, method: str | None) -> str:
    return (
        f"about {error:.1%} of the rows, from {method}. This concerns the data's own strongest "
        "groups, which need not be those that you have in mind"
    )
