"""From a matrix, a loss and a null to their pseudo-likelihood."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pmle.data import DataMatrix, as_matrix
from pmle.data.pairing import aligned_storage
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.settings import NULL_NAMES
from pmle.models import Model
from pmle.spaces import Space

T = TypeVar("T")


def null_name(null: Any, loss: Any) -> str | None:
    """With a given loss, "auto" is the mean."""
    if not np.isscalar(null):
        return None if null is None else "matrix"
    if null not in ("auto", *NULL_NAMES):
        raise ValueError(
            f'null must be "auto", "mean", "degree", "rows", a matrix or None, not {null!r}'
        )
    return "mean" if null == "auto" and isinstance(loss, Model) else str(null)


def on_likelihood(
    job: Callable[[PseudoLikelihood], T],
    matrix: DataMatrix,
    loss: Any,
    space: Space,
    null: Any,
    threads: int,
) -> T:
    """`job` of the objective, or of the plain data if the loss is yet to be fitted.

    Sparse data are made dense only if the job has no other way.
    """
    from pmle._native import search

    def declared(matrix: DataMatrix) -> PseudoLikelihood:
        data, name = PseudoLikelihood(matrix.storage, matrix.pairs, threads), null_name(null, loss)
        if name == "matrix":
            data = _beside_null(data, matrix, null, loss)
        return replace(data.with_loss(loss, space), null=name) if isinstance(loss, Model) else data

    try:
        return job(declared(matrix))
    except search.NeedsAllPairs as reason:
        matrix = matrix.dense(str(reason))
    return job(declared(matrix))


def _beside_null(
    data: PseudoLikelihood, matrix: DataMatrix, null: Any, loss: Any
) -> PseudoLikelihood:
    """A null matrix is taken off the data, if the loss is a function of the residual."""
    try:
        given = as_matrix(null, threads=data.threads)
    except (TypeError, ValueError) as error:
        raise type(error)(f"null: {error}") from None
    storage, expected = aligned_storage(matrix, given, "the null")
    if isinstance(loss, Model) and loss.location_snr is None:
        return replace(data, storage=storage, expected=expected)
    return replace(data, storage=storage._replace(baseline=expected))
