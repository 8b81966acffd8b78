"""Block models with any number of groups. cpp/clustering/cluster.hpp describes the records."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle._progress import Progress

MOST_GROUPS, MOST_CHOSEN_GROUPS = 256, 64
#: Of edges x k. Each takes about 9 bytes, and twice that while a poor start is repaired.
MOST_MESSAGES = 500_000_000
MOST_ROUNDS = 300

Codes: TypeAlias = NDArray[np.int32]

_NO_ROWS: Codes = np.empty(0, np.int32)


class Request(NamedTuple):
    k: int | None
    pattern: str
    seed: int
    threads: int
    known: Codes = _NO_ROWS
    start: Codes = _NO_ROWS
    kept: float = 1.0
    effort: float = 1.0
    most_groups: int = MOST_CHOSEN_GROUPS
    most_rounds: int = MOST_ROUNDS

    @property
    def steered(self) -> bool:
        """Whether the caller has said more of the groups than their number."""
        return bool(self.known.size or self.start.size or self.pattern != "either")


class Groups(NamedTuple):
    probabilities: FloatArray
    affinities: FloatArray | None
    evidence: float
    rounds: int
    converged: bool
    classifier: Callable[[Any], FloatArray] | None = None  #: the probabilities of further rows

    @property
    def k(self) -> int:
        return self.probabilities.shape[1]

    def likeliest(self) -> NDArray[np.intp]:
        """Each row's group, or -1."""
        return np.where(np.isnan(self.probabilities[:, 0]), -1, self.probabilities.argmax(axis=1))


class GroupModel(NamedTuple):
    """One data set, ready to be fitted."""

    solve: Callable[[Request], Groups]
    kind: str  #: what the data were taken for, in words
    resampled: str  #: what a refit leaves a share of out


def run_engine(name: str, *arguments: Any) -> Groups:
    from pmle._native import search

    with Progress("Passing messages") as progress:
        return Groups(*getattr(search, name)(*arguments, progress))


def within_memory(request: Request, edges: int) -> Request:
    """The request, with a choice of k cut to what the limit allows."""
    most = MOST_MESSAGES // max(edges, 1)
    if (request.k or 2) > most:
        raise ValueError(
            f"{edges:,} edges times {request.k or 2} groups is beyond the limit of "
            f"{MOST_MESSAGES:,}; ask for fewer groups, or cluster a part of the graph"
        )
    return request._replace(most_groups=min(request.most_groups, most))


def matched(labels: NDArray[Any], weights: FloatArray) -> FloatArray:
    """Each row's weight in the column matched to its label, under the best one-to-one match.

    It is 0 for the label -1, for a label that no column is left for, and for NaN.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import csr_array

    rows = np.flatnonzero((labels >= 0) & ~np.isnan(weights[:, 0]))
    members = csr_array((np.ones(len(rows)), (labels[rows], rows)), (labels.max() + 2, len(labels)))
    names, columns = linear_sum_assignment(np.asarray(members @ weights)[:-1], maximize=True)
    column_of = np.full(labels.max() + 1, -1)
    column_of[names] = columns
    rows = rows[column_of[labels[rows]] >= 0]
    found = np.zeros(len(labels))
    found[rows] = weights[rows, column_of[labels[rows]]]
    return found
