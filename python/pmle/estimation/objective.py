"""The function that a search maximises."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Objective:
    """With A = `matrix`, u = `null_vectors`, c = `null_weights`, K = `quartic_matrix` (all ones
    if None) and v = mean(x), this is

        sum_{i<j} (scale A_ij - offset - sum_k c_k u_ki u_kj) x_i x_j  +  field . x
          - quartic sum_{i<j} K_ij x_i^2 x_j^2  +  ridge N v^2 / 2
          + pair_square (sum_{i<j} x_i x_j)^2.

    A and K are symmetric up to round-off and finite off the diagonal, which is ignored. They are
    read in place, in any layout, if they hold bools, integers, float32 or float64.

    With `missing`, a NaN in A takes its pair out of the first sum, and out of the quartic one if
    K is None. The last two terms still run over all pairs.

    The likelihood's b3 term is quartic = b3 / (2 N). Fitting an offset jointly with x, once the
    couplings are centred, is pair_square = b3 / (N^2 (N - 1)).
    """

    matrix: NDArray[Any]  # (N, N)
    scale: float = 1.0
    offset: float = 0.0
    null_vectors: ArrayLike | None = None  # (rank, N)
    null_weights: ArrayLike | None = None  # (rank,), of either sign; None means ones
    field: ArrayLike | None = None  # (N,), or one number for every site
    quartic: float = 0.0
    quartic_matrix: NDArray[Any] | None = None  # (N, N)
    ridge: float = 0.0
    pair_square: float = 0.0
    missing: bool = False
