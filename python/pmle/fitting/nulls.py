"""What the score would be with no groups: fitted on the observed pairs, without the diagonal."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.data import DataMatrix, as_matrix
from pmle.data.pairing import aligned_storage
from pmle.data.storage import LowRank
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.models import Gaussian, Model
from pmle.spaces import Space, one_modulus

T = TypeVar("T")
NullName: TypeAlias = Literal["mean", "degree", "rows"]
NULL_NAMES: tuple[str, ...] = get_args(NullName)

_NEWTON_STEPS = 20
_TOLERANCE = 1e-13


def dense_if_needed(
    job: Callable[[PseudoLikelihood], T], matrix: DataMatrix, null: Any, loss: Any, threads: int
) -> T:
    """`job` of the observations. Sparse ones are made dense only if it has no other way."""
    from pmle._native import search

    try:
        return job(_observations(matrix, null, loss, threads))
    except search.NeedsAllPairs as reason:
        matrix = matrix.dense(str(reason))
    return job(_observations(matrix, null, loss, threads))


def given_loss(
    data: PseudoLikelihood, loss: Model, space: Space, null: str | None, alpha: Alpha
) -> PseudoLikelihood:
    """The objective for a loss that is taken as it is given."""
    return with_alpha(with_null(data.with_loss(loss, space), null), space, null, alpha)


def _observations(matrix: DataMatrix, null: Any, loss: Any, threads: int) -> PseudoLikelihood:
    """The data, with a null matrix taken off them if the loss is a function of the residual."""
    if null is None or (isinstance(null, str) and null in ("auto", *NULL_NAMES)):
        return PseudoLikelihood(matrix.storage, matrix.pairs, threads)
    if isinstance(null, str) or np.isscalar(null):
        raise ValueError(
            f'null must be "auto", "mean", "degree", "rows", a matrix or None, not {null!r}'
        )
    try:
        given = as_matrix(null, threads=threads)
    except (TypeError, ValueError) as error:
        raise type(error)(f"null: {error}") from None
    storage, expected = aligned_storage(matrix, given, "the null")
    if isinstance(loss, Model) and loss.location_snr is None:
        return PseudoLikelihood(storage, matrix.pairs, threads, expected=expected)
    return PseudoLikelihood(storage._replace(baseline=expected), matrix.pairs, threads)


def with_null(target: PseudoLikelihood, name: str | None) -> PseudoLikelihood:
    """The named null has the same total ("mean") or the same row sums as the scores."""
    if target.expected is not None:
        return replace(target, null=LowRank(target.score_of_zero if target.storage.implicit else 0))
    if name not in NULL_NAMES:
        return target
    sums = target.row_sums()
    null = LowRank(float(sums.sum() / (2 * target.pairs)))
    if name == "degree":
        null = _degree_product(target, sums)
    elif name == "rows":
        ones = np.ones(target.n)
        sums -= null.offset * target.partner_sums(ones)
        unit = np.abs(sums).max() / target.n or 1.0
        effects = _effects(target, ones, sums / unit)
        null = null.plus(0, effects + 1, unit / 2).plus(0, effects - 1, -unit / 2)
    if type(target.loss) is Gaussian and target.gain and name != "degree":
        # Taking a large offset off the entries themselves keeps their digits.
        return replace(
            target, centre=target.centre + null.offset / target.gain, null=null._replace(offset=0.0)
        )
    return replace(target, null=null)


def with_alpha(
    target: PseudoLikelihood, space: Space, name: str | None, alpha: Alpha
) -> PseudoLikelihood:
    """With the terms on the mean of x that `alpha` asks for."""
    if alpha != "auto":
        return replace(target, ridge=float(alpha or 0.0))
    n = target.n
    # The term for row sums counts all pairs, which is fair to missing ones only if x_i^2 is fixed.
    if name not in NULL_NAMES or (
        name != "mean" and (n < 3 or not (target.complete or one_modulus(space)))
    ):
        return target
    if type(target.loss) is Gaussian:
        curvature = target.loss.fisher_information
    else:
        curvature = float(target.row_sums(2).sum()) / (2 * target.pairs)
    if name == "mean":
        return replace(target, joint=curvature / (2 * n * target.pairs))
    if name == "degree":  # the null takes up only that share of a constant which lies along theta
        theta = target.null.vectors[0]
        curvature *= float(theta.mean() ** 2 / (np.mean(theta**2) or 1.0))
    return replace(target, centring=curvature * target.pairs / (n * n * (n - 1)))


def _degree_product(target: PseudoLikelihood, sums: FloatArray) -> LowRank:
    """Above the score of a 0, theta with theta_i sum_j theta_j = degree_i. Newton, in log theta."""
    no_edge, counts = target.score_of_zero, target.partner_sums(np.ones(target.n))
    degrees = sums - no_edge * counts
    degrees[np.abs(degrees) <= 1e-12 * abs(no_edge) * counts] = 0
    if degrees.min() < 0 < degrees.max():
        raise ValueError(
            'null="degree" needs row sums of one sign, as in a graph; for signed data use '
            'null="rows"'
        )
    total = degrees.sum()
    theta = shares = degrees / (total or 1.0)
    for _ in range(_NEWTON_STEPS):
        # A step of Sinkhorn's scaling keeps Newton's method within its reach.
        partners = target.partner_sums(theta)
        theta = np.sqrt(theta * shares / np.where(partners > 0, partners, 1))
        misfit = shares - theta * target.partner_sums(theta)
        if np.abs(misfit).max() <= _TOLERANCE * shares.max():
            break
        step = _effects(target, theta, misfit, 1e-6)
        theta = theta * np.exp(step / max(np.abs(step).max(), 1.0))
    return LowRank().plus(no_edge, theta, total)


def _effects(
    target: PseudoLikelihood, theta: FloatArray, sums: FloatArray, tolerance: float = _TOLERANCE
) -> FloatArray:
    """a with sum_j theta_i theta_j (a_i + a_j) = sums_i, by conjugate gradients.

    The system is singular if the observed pairs form a bipartite graph, so a little is added to
    its diagonal, which keeps round-off in `sums` from growing.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    diagonal = theta * target.partner_sums(theta)
    weights = np.where(diagonal > 0, diagonal, np.inf) ** -0.5

    def times(a: FloatArray) -> FloatArray:
        return (1 + 1e-9 * np.sqrt(tolerance)) * a + weights * theta * target.partner_sums(
            weights * theta * a
        )

    operator = LinearOperator((target.n, target.n), times, dtype=np.float64)
    return weights * cg(operator, weights * sums, rtol=tolerance, maxiter=2 * target.n)[0]
