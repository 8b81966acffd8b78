"""From a matrix, a loss and a null to the objective that is to be maximised."""

import math
from dataclasses import replace

from pmle.beta import Alpha
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.nulls import Null, NullName
from pmle.fitting.observations import Observations
from pmle.fitting.squares import SquaredError, fitted_residuals
from pmle.inputs import DataMatrix
from pmle.models import Gaussian, Likelihood, Model
from pmle.spaces import Space

_ROWS_TO_SHARE_A_FUNCTION = 2500


def pseudo_likelihood(
    matrix: DataMatrix,
    loss: Model,
    space: Space,
    null: NullName | DataMatrix | None,
    alpha: Alpha,
) -> PseudoLikelihood:
    """The objective for a loss that is taken as it is given."""
    reach = largest_w(space, matrix.n)
    if type(loss) is Gaussian:
        residuals = fitted_residuals(matrix, null, loss.mean)
        return SquaredError(residuals.data, loss, reach, residuals=residuals).corrected(null, alpha)
    if not isinstance(null, DataMatrix):
        return with_null(PseudoLikelihood(Observations(matrix), loss, reach), null, alpha)
    if loss.location_snr is None:
        plain = PseudoLikelihood(Observations(matrix), loss, reach, expected=null)
    else:
        plain = PseudoLikelihood(Observations(matrix, null), loss, reach)
    return plain.corrected(null, alpha)


def with_null(plain: PseudoLikelihood, name: NullName | None, alpha: Alpha) -> PseudoLikelihood:
    null = Null.fitted(name, plain.data, plain.slope)
    return replace(plain, null=null).corrected(name, alpha)


def threads_for(loss: object, n: int, threads: int | None) -> int | None:
    """Threads call a user's function at the same time only on large matrices."""
    return 1 if isinstance(loss, Likelihood) and n < _ROWS_TO_SHARE_A_FUNCTION else threads


def largest_w(space: Space, n: int) -> float:
    return (max(-space.low, space.high) ** 2 or 1.0) / math.sqrt(n)
