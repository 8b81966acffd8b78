"""What other estimators achieve: the Bayes optimum, message passing and the top eigenvector."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, overload

import numpy as np

from pmle._arguments import FloatArray, positive_number, whole_number
from pmle._display import Displayed
from pmle.beta import as_beta
from pmle.rows import Family, Rows, as_rows, families
from pmle.signals import Signal, as_signal
from pmle.spaces import PLUS_MINUS_ONE
from pmle.theory.fixed_points import Evolution, TableEvolution, weighted_power
from pmle.theory.problem import MAX_ORDER

_RULE_SIZE = 24  # of the Gauss rule for rows of many scales


@dataclass(frozen=True)
class Accuracy(Displayed):
    """The limiting accuracy of an estimate at its best scale, and up to sign where that is lost.

    Attributes:
        cosine: Between the estimate and x0, from 0 to 1; not a number when the signal is 0.
        mmse: The mean squared error of an entry of x0.
        matrix_mmse: The mean squared error of an entry of x0 x0^T, or of the tensor.
    """

    cosine: float
    mmse: float
    matrix_mmse: float

    @classmethod
    def from_squared_cosine(cls, squared: float, power: float, order: int = 2) -> Self:
        """`power` is E x0^2."""
        if power == 0:
            return cls(math.nan, 0.0, 0.0)
        squared = min(max(squared, 0.0), 1.0)
        return cls(math.sqrt(squared), power * (1 - squared), power**order * (1 - squared**order))


@dataclass(frozen=True)
class TableAccuracy(Accuracy):
    """The limiting accuracy of the factors u and v of a table.

    Attributes:
        cosine: Between the rows' factor and its estimate.
        mmse: The mean squared error of an entry of u.
        matrix_mmse: That of an entry of u v^T.
        column_cosine: Between the columns' factor and its estimate.
        column_mmse: The mean squared error of an entry of v.
    """

    column_cosine: float
    column_mmse: float

    @classmethod
    def from_squared_cosines(cls, squares: Iterable[float], signals: Iterable[Signal]) -> Self:
        """From those of the rows' and the columns' estimates."""
        u, v = signals
        rows, columns = map(
            Accuracy.from_squared_cosine, squares, (u.second_moment, v.second_moment)
        )
        explained = (u.second_moment - rows.mmse) * (v.second_moment - columns.mmse)
        error = u.second_moment * v.second_moment - explained
        return cls(rows.cosine, rows.mmse, error, columns.cosine, columns.mmse)


@overload
def bayes(
    fisher_information: float, signal: Signal, *, rows: Rows | None = None, order: int = 2
) -> Accuracy: ...
@overload
def bayes(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def bayes(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> Accuracy:
    """The best that any estimator can do. The information may be infinite.

    For a table, `aspect` is its columns over its rows, and `signal` is the law of the rows'
    factor. That of the columns is `column_signal`, or else the same. `rows` and a tensor's
    `order` are as for `solve`.
    """
    return bayes_and_state_evolution(
        fisher_information, signal, aspect, column_signal, rows=rows, order=order
    )[0]


@overload
def state_evolution(
    fisher_information: float, signal: Signal, *, rows: Rows | None = None, order: int = 2
) -> Accuracy: ...
@overload
def state_evolution(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> Accuracy:
    """What Bayesian message passing reaches from the signal's mean or the top eigenvector.

    `aspect` and `column_signal` describe a table, as for `bayes`.
    """
    return bayes_and_state_evolution(
        fisher_information, signal, aspect, column_signal, rows=rows, order=order
    )[1]


@overload
def top_eigenvector(
    beta: Iterable[float], signal: Signal, *, rows: Rows | None = None
) -> Accuracy: ...
@overload
def top_eigenvector(
    beta: Iterable[float], signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def top_eigenvector(
    beta: Iterable[float],
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
) -> Accuracy:
    """The top eigenvector of the score matrix g'(Y) - b4; for least squares, that of Y - E Y.

    With `aspect` and `column_signal`, as for `bayes`, it is a table's top pair of singular vectors.
    """
    b1, b2, _, _ = as_beta(beta)
    if table := _table(signal, aspect, column_signal, rows):
        a, signals = table
        power = b2 * b2 * signals[0].second_moment * signals[1].second_moment
        noise = b1 / power if power else math.inf  # 1 / s
        squares = (a - noise**2) / (a + noise), (a - noise**2) / (a + a * noise)
        return TableAccuracy.from_squared_cosines(squares if a > noise**2 else (0, 0), signals)
    kinds = _families(signal, rows)
    return Accuracy.from_squared_cosine(_eigenvector_overlap(b1, b2, kinds), _power(kinds))


def constant_vector(signal: Signal, rows: Rows | None = None, order: int = 2) -> Accuracy:
    """What ignoring the data achieves: a constant in each class of rows. An estimator is
    informative when it does better."""
    kinds = _families(signal, rows)
    known, power = sum(each.shares.sum() * each.signal.mean**2 for each in kinds), _power(kinds)
    return Accuracy.from_squared_cosine(known / power if power else 0.0, power, order)


def _families(signal: Signal, rows: Rows | None) -> tuple[Family, ...]:
    """A class's space and penalty belong to an estimator, and no baseline heeds them."""
    if isinstance(rows := as_rows(rows), tuple):
        rows = [replace(each, space=None, penalty=None, field=0.0) for each in rows]
    return families(rows, signal, PLUS_MINUS_ONE)


def _power(kinds: tuple[Family, ...]) -> float:
    return math.fsum(each.shares.sum() * each.signal.second_moment for each in kinds)


def _eigenvector_overlap(b1: float, b2: float, kinds: tuple[Family, ...]) -> float:
    """The squared cosine, from the noise's resolvent g = 1 / (z (1 - u f1)) at the eigenvalue z.

    There z^2 u = b1 E f1 / (1 - u f1) and b2 E (f2 x0)^2 g = 1. The eigenvector's entries are
    g (b2 M f2 x0 + noise), and it leaves the bulk while b1 E (f1 g)^2 < 1.
    """
    shares = np.concatenate([each.shares for each in kinds])
    f1, f2, _ = np.concatenate([each.factors for each in kinds]).T
    powers = np.concatenate([each.shares * each.signal.second_moment for each in kinds])
    spike = powers * f2**2
    if b2 <= 0 or not spike.any():
        return 0.0

    def resolvent(u: float) -> FloatArray:
        scaled = 1 / (1 - u * f1)
        return scaled * math.sqrt(u / (shares @ (f1 * scaled)))  # times the root of b1

    low, high = 0.0, 1 / f1.max()
    signal = b2 / math.sqrt(b1) if b1 else math.inf
    if signal * spike.sum() > 1e9 * math.sqrt(shares @ f1 * f1.max()):  # the noise is rounding
        return float((powers @ f2) ** 2 / (spike.sum() * powers.sum()))
    while high - low > 1e-15 * high:
        g = resolvent(middle := (low + high) / 2)
        above = signal * (spike @ g) < 1 and shares @ (f1 * g) ** 2 < 1
        low, high = (middle, high) if above else (low, middle)
    g = resolvent(low)
    if signal * (spike @ g) < 1 - 1e-9:
        return 0.0
    noise = (spike * f1) @ g**2 / max(1 - shares @ (f1 * g) ** 2, 1e-300)
    length = spike @ g**2 + noise * (shares * f1) @ g**2
    return float((powers @ (f2 * g)) ** 2 / (length * powers.sum()))


def bayes_and_state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> tuple[Accuracy, Accuracy]:
    """Both at the cost of one: the best fixed point, and the lowest stable one."""
    if not isinstance(fisher_information, numbers.Real):
        raise TypeError(f"fisher_information must be a real number, not {fisher_information!r}")
    information = float(fisher_information)
    if not information >= 0:
        raise ValueError(f"fisher_information must be at least 0, not {information}")
    order = whole_number("order", order, 2, MAX_ORDER)
    if table := _table(signal, aspect, column_signal, rows, order):
        return _table_fixed_points(information, *table)
    kinds = _families(signal, rows)
    classes = [row for each in kinds for row in each.classes(_RULE_SIZE)]
    power = weighted_power(classes)
    strength = information * power**order / math.factorial(order - 1) if power else 0.0
    if strength == 0 or all(row.signal.atoms.size == 1 for row in classes):
        return (constant_vector(signal, rows, order),) * 2
    evolution = Evolution(strength, classes, order)
    if strength > 1 / np.finfo(float).eps:  # even a linear estimate is exact to rounding
        best, lowest = math.inf, math.inf if order == 2 or evolution.informed else 0.0
    else:
        stable = list(evolution.stable_fixed_points())
        best, lowest = max(stable, key=evolution.potential).r, stable[0].r
    total = _power(kinds)
    first, second = (
        Accuracy.from_squared_cosine(evolution.explained(r) / total, total, order)
        for r in (best, lowest)
    )
    return first, second


def _table(
    signal: Signal,
    aspect: float | None,
    column_signal: Signal | None,
    rows: Rows | None,
    order: int = 2,
) -> tuple[float, tuple[Signal, Signal]] | None:
    """The aspect ratio and the two sides' laws, or None for a symmetric matrix."""
    if aspect is None:
        if column_signal is not None:
            raise ValueError("column_signal is for a table; give its aspect, columns over rows")
        return None
    if rows is not None or order != 2:
        raise ValueError("rows and order are for symmetric data, and aspect is for a table")
    columns = signal if column_signal is None else column_signal
    return positive_number("aspect", aspect), (as_signal(signal), as_signal(columns))


def _table_fixed_points(
    information: float, aspect: float, signals: tuple[Signal, Signal]
) -> tuple[TableAccuracy, TableAccuracy]:
    power = signals[0].second_moment * signals[1].second_moment
    if power == 0 or information == 0:
        best = lowest = [np.nan_to_num(constant_vector(side).cosine) ** 2 for side in signals]
    elif min(aspect, 1) * information * power > 1 / np.finfo(float).eps:
        best = lowest = [1.0, 1.0]
    else:
        evolution = TableEvolution(information * power, aspect, signals)
        stable = list(evolution.stable_fixed_points())
        ends = max(stable, key=evolution.potential), stable[0]
        best, lowest = ([side.overlap for side in evolution.sides(at.r)] for at in ends)
    accuracy = TableAccuracy.from_squared_cosines
    return accuracy(best, signals), accuracy(lowest, signals)
