"""The four numbers to which a model and a loss reduce."""

from collections.abc import Iterable, Mapping, Set
from typing import Literal, NamedTuple, TypeAlias

from pmle._arguments import finite_number

#: No score correction, a ridge on the mean, or the offset fitted jointly with x.
Alpha: TypeAlias = float | Literal["auto"] | None


class Beta(NamedTuple):
    """Information parameters; ' is the derivative in w at 0, and E is under the null model.

    Attributes:
        b1: Var g', the noise.
        b2: E[g' g0'], the signal.
        b3: -E g'', the penalty on the norm.
        b4: E g', the score; the loss is well scored when it is 0.
    """

    b1: float
    b2: float
    b3: float
    b4: float


def as_beta(beta: Iterable[float]) -> Beta:
    """Check any sequence of four numbers."""
    ordered = isinstance(beta, Iterable) and not isinstance(beta, Set | Mapping)
    values = tuple(beta) if ordered else (beta,)
    if len(values) != len(Beta._fields):
        raise ValueError(f"beta must be four numbers (b1, b2, b3, b4), not {beta!r}")
    checked = Beta(*map(finite_number, Beta._fields, values))
    if checked.b1 < 0:
        raise ValueError(f"b1 is a variance, so it cannot be {checked.b1}")
    return checked


def as_alpha(alpha: object) -> Alpha:
    if alpha is None:
        return None
    if isinstance(alpha, str):
        if alpha != "auto":
            raise ValueError(f'alpha must be a number, "auto" or None, not {alpha!r}')
        return "auto"
    return finite_number("alpha", alpha)
