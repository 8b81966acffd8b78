"""What the score would be with no groups: fitted on the observed pairs, without the diagonal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.observations import Block, Observations
from pmle.inputs import DataMatrix, as_matrix
from pmle.inputs.matrix import positions, row_blocks

NullName: TypeAlias = Literal["mean", "degree", "rows"]
NULL_NAMES: tuple[str, ...] = get_args(NullName)

_SCALINGS, _NEWTON_STEPS = 60, 15
_RIDGE = 1e-13
_TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Null:
    """P_ij = offset + sum_k weights_k vectors_ki vectors_kj."""

    offset: float = 0.0
    vectors: FloatArray | None = None
    weights: FloatArray | None = None

    def at(self, block: Block) -> FloatArray | float:
        if self.vectors is None or self.weights is None:
            return self.offset
        left = self.vectors[:, block.rows].T * self.weights
        return np.dot(left, self.vectors[:, block.columns]) + self.offset

    @classmethod
    def fitted(
        cls, name: NullName | None, data: Observations, score: Callable[[FloatArray], FloatArray]
    ) -> Self:
        """The named null, with the same total ("mean") or the same row sums as the scores."""
        if name is None:
            return cls()
        with np.errstate(all="ignore"):
            sums = data.row_sums(lambda block: score(block.y))
            finite = np.isfinite(sums.sum())
        if not finite:
            raise ValueError(
                "the loss's score is not finite at every entry of the matrix, or its sum "
                "overflows; check that the entries are outcomes that the loss allows"
            )
        if name == "degree":
            with np.errstate(all="ignore"):
                no_edge = float(score(np.array([-data.centre]))[0])
            return cls(no_edge, *_degree_product(data, sums, no_edge))
        mean = float(sums.sum() / (2 * data.pairs))
        if name == "mean":
            return cls(mean)
        return cls(mean, *_row_effects(data, sums - mean * data.counts))


def checked_null(null: Any, matrix: DataMatrix) -> NullName | DataMatrix | None:
    """A name, or a matrix in the order of the data's rows."""
    if null is None or (isinstance(null, str) and null in NULL_NAMES):
        return null  # type: ignore[return-value]
    if isinstance(null, str) or np.isscalar(null):
        raise ValueError(f'null must be "mean", "degree", "rows", a matrix or None, not {null!r}')
    try:
        given = as_matrix(null)
    except (TypeError, ValueError) as error:
        raise type(error)(f"null: {error}") from None
    if given.n != matrix.n:
        raise ValueError(f"the null has {given.n} rows, but the matrix has {matrix.n}")
    if given.labels and matrix.labels and given.labels != matrix.labels:
        order = positions(matrix.labels, given.labels, "the null")
        given = DataMatrix(given.block(*np.ix_(order, order)), missing=given.missing)
    for rows in row_blocks(matrix.n) if given.missing else ():
        lacking = np.isnan(given.block(rows)) & ~np.isnan(matrix.block(rows))
        if np.triu(lacking, rows.start + 1).any():
            raise ValueError("the null is missing at an observed pair; give it a value there")
    return given


def _degree_product(
    data: Observations, sums: FloatArray, no_edge: float
) -> tuple[FloatArray, FloatArray]:
    """theta with theta_i sum_j theta_j = degree_i, by symmetric Sinkhorn scaling.

    That is slow where a few hubs hold half of the degree, and then Newton's method takes over.
    """
    degrees = sums - no_edge * data.counts
    degrees[np.abs(degrees) <= 1e-12 * abs(no_edge) * data.counts] = 0
    if degrees.min() < 0 < degrees.max():
        raise ValueError(
            'null="degree" needs row sums of one sign, as in a graph; for signed data use '
            'null="rows"'
        )
    total = degrees.sum()
    shares = degrees / (total or 1.0)

    def misfit(theta: FloatArray) -> FloatArray:
        return shares - theta * data.partner_sums(theta)

    theta = shares
    for _ in range(_SCALINGS):
        partners = data.partner_sums(theta)
        previous, theta = theta, np.sqrt(theta * shares / np.where(partners > 0, partners, 1))
        if np.abs(theta - previous).max() <= _TOLERANCE * theta.max():
            return theta[None], np.array([total])
    left = misfit(theta)
    for _ in range(_NEWTON_STEPS):
        step = _effects(data, theta, left)
        trial = theta * np.exp(step / max(np.abs(step).max(), 1.0))
        if not np.linalg.norm(after := misfit(trial)) < np.linalg.norm(left):
            break
        theta, left = trial, after
    return theta[None], np.array([total])


def _row_effects(data: Observations, sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Least-squares a with P_ij = a_i + a_j."""
    unit = np.abs(sums).max() / data.n or 1.0
    a = _effects(data, np.ones(data.n), sums / unit)
    return np.array([a + 1, a - 1]), np.array([unit, -unit]) / 2


def _effects(data: Observations, theta: FloatArray, sums: FloatArray) -> FloatArray:
    """a with sum_j theta_i theta_j (a_i + a_j) = sums_i, by conjugate gradients.

    The system is singular if the observed pairs form a bipartite graph, so a little is added to
    its diagonal, which keeps round-off in `sums` from growing.
    """
    diagonal = theta * data.partner_sums(theta)
    inverse = 1 / np.where(diagonal > 0, diagonal, np.inf)
    a, left, direction = np.zeros(data.n), sums, sums * inverse
    size = first = left @ direction
    for _ in range(2 * data.n):
        if size <= _TOLERANCE**2 * first:
            break
        image = (1 + _RIDGE) * diagonal * direction + theta * data.partner_sums(theta * direction)
        length = size / (direction @ image)
        a, left = a + length * direction, left - length * image
        previous, size = size, left @ (left * inverse)
        direction = left * inverse + size / previous * direction
    return a
