"""The public clustering."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    positive_number,
    thread_count,
    whole_number,
)
from pmle.clustering.known import given_groups
from pmle.clustering.result import Clustering
from pmle.clustering.sources import as_source
from pmle.data.matrix import Absent
from pmle.inference.groups import MOST_GROUPS, MOST_ROUNDS, Groups, Request

Pattern: TypeAlias = Literal["auto", "attract", "repel"]


def cluster(
    data: Any,
    k: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
    *,
    known: Any = None,
    start: Any = None,
    groups: Pattern = "auto",
    absent: Absent | None = None,
    effort: float = 1.0,
    max_rounds: int = MOST_ROUNDS,
) -> Clustering:
    """Split the rows into groups, by the posterior of a block model that is learned from the data.

    Args:
        data: A graph or a symmetric matrix, in any form that `fit` takes; or a table of items by
            features, in any form that `factorize` takes. It is never changed. NaN is missing.
        k: The number of groups. None chooses it, and gives 1 if there is no structure.
        seed: One seed gives one answer for any number of threads.
        threads: None uses the cores that the process may use.
        known: The groups of some rows of a graph or matrix, as a vector, a Series or a mapping by
            name. None, NaN and -1 mean unknown. Numbers from 0 are kept as labels, and other names
            are numbered in the order in which the rows show them.
        start: Groups in the same form, from which to start in place of the eigenvectors.
        groups: Whether entries are larger within a group ("attract") or between groups ("repel").
            "auto" allows any pattern.
        absent: For sparse data, whether a pair that is not stored is "zero" (the default) or
            "missing".
        effort: Scales the number of starts.
        max_rounds: The most rounds of message passing from one start.
    """
    k = None if k is None else whole_number("k", k, 1, MOST_GROUPS)
    if not isinstance(groups, str) or groups not in get_args(Pattern):
        raise ValueError(f'groups must be "auto", "attract" or "repel", not {groups!r}')
    request = Request(
        k,
        "either" if groups == "auto" else groups,
        checked_seed(seed),
        thread_count(threads),
        effort=positive_number("effort", effort),
        most_rounds=whole_number("max_rounds", max_rounds, 1, 2**30),
    )
    source = as_source(data, absent, request.threads)
    if k is not None and k > source.n:
        raise ValueError(f"k must be at most {source.n}, the number of rows, not {k}")
    if known is not None:
        request = request._replace(known=given_groups("known", known, source.n, source.labels, k))
    if start is not None:
        first = given_groups("start", start, source.n, source.labels, k)
        if known is not None:
            first = np.where(request.known >= 0, request.known, first)
        request = request._replace(start=first, k=k or max(int(first.max()) + 1, 1))
    model = source.model(request)
    found = _in_order(model.solve(request), request)
    return Clustering(
        found.k,
        found.likeliest(),
        found.probabilities,
        found.affinities,
        found.converged,
        found.rounds,
        found.evidence,
        model.kind,
        source,
        request,
        found.classifier,
    )


def _in_order(found: Groups, request: Request) -> Groups:
    """With the known groups first, and then the largest."""
    sizes = np.bincount(found.likeliest() + 1, minlength=found.k + 1)[1:]
    given = np.flatnonzero(request.known >= 0)
    named = request.known.max(initial=-1) + 1
    order = np.concatenate([np.arange(named), named + np.argsort(-sizes[named:], kind="stable")])
    probabilities = found.probabilities.take(order, axis=1)
    probabilities[given] = np.eye(found.k)[request.known[given]]  # some may have no edge
    affinities = None if found.affinities is None else found.affinities[np.ix_(order, order)]
    classifier = found.classifier and partial(_reordered, found.classifier, order)
    return found._replace(probabilities=probabilities, affinities=affinities, classifier=classifier)


def _reordered(classifier: Callable[[Any], FloatArray], order: Any, rows: Any) -> FloatArray:
    return classifier(rows)[:, order]
