"""How large a table must be for a given accuracy, predicted and simulated."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    finite_number,
    one_of,
    positive_number,
    whole_number,
)
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.factorizing.estimator import factorize
from pmle.signals import Signal, as_signal
from pmle.theory.baselines import TableAccuracy, bayes, state_evolution, top_eigenvector

Method: TypeAlias = Literal["message_passing", "bayes", "pca"]
Side: TypeAlias = Literal["rows", "columns"]

_LARGEST_SIDE = 2**30
_MOST_ENTRIES = 500_000_000  # of a simulated table


@dataclass(frozen=True, eq=False)
class TableSimulation(Displayed):
    """What `factorize` achieved on tables drawn from a design.

    Attributes:
        cosine, column_cosine: The mean |cosine| with the rows' and the columns' true factor.
        error, column_error: Their standard errors; NaN for one trial.
        trials: (trials, 2). Both cosines for each table.
    """

    cosine: float
    column_cosine: float
    error: float
    column_error: float
    trials: FloatArray


@dataclass(frozen=True)
class TableDesign:
    """Tables X_ij = effect u_i v_j + standard normal noise, of a size yet to be chosen.

    Attributes:
        effect: The signal in one entry, in deviations of the noise.
        row_signal, column_signal: The laws of the u_i and of the v_j.
    """

    effect: float
    row_signal: Signal
    column_signal: Signal

    def __post_init__(self) -> None:
        positive_number("effect", self.effect)
        if not all(as_signal(law).second_moment for law in (self.row_signal, self.column_signal)):
            raise ValueError("a signal that is always 0 cannot be estimated")

    def predict(self, rows: int, columns: int, method: Method = "message_passing") -> TableAccuracy:
        """The accuracy for a large table: of `factorize`, of the best estimator, or of PCA."""
        one_of("method", method, get_args(Method))
        information = self.effect**2 * whole_number("rows", rows, 1)
        table = self.row_signal, whole_number("columns", columns, 1) / rows, self.column_signal
        if method == "pca":
            return top_eigenvector((information, information, information, 0), *table)
        return (
            bayes(information, *table)
            if method == "bayes"
            else state_evolution(information, *table)
        )

    def required_rows(
        self, cosine: float, columns: int, of: Side = "rows", method: Method = "message_passing"
    ) -> int:
        """The fewest rows with which the rows' factor, or the columns', reaches this cosine."""
        return _fewest("rows", cosine, of, lambda rows: self.predict(rows, columns, method))

    def required_columns(
        self, cosine: float, rows: int, of: Side = "rows", method: Method = "message_passing"
    ) -> int:
        """The fewest columns with which the rows' factor, or the columns', reaches this cosine."""
        return _fewest("columns", cosine, of, lambda columns: self.predict(rows, columns, method))

    def sample(
        self, rows: int, columns: int, seed: Seed = 0
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """A table, with its u and v."""
        shape = whole_number("rows", rows, 1), whole_number("columns", columns, 1)
        if math.prod(shape) > _MOST_ENTRIES:
            raise ValueError(
                f"a simulated table may have {_MOST_ENTRIES:,} entries, not {rows * columns:,}"
            )
        given = isinstance(seed, np.random.Generator)
        random = np.random.default_rng(seed if given else checked_seed(seed))
        u, v = self.row_signal.sample(rows, random), self.column_signal.sample(columns, random)
        table = random.standard_normal(shape)
        step = max(2**16 // columns, 1)
        for first in range(0, rows, step):
            table[first : first + step] += np.outer(self.effect * u[first : first + step], v)
        return table, u, v

    def simulate(
        self, rows: int, columns: int, trials: int = 8, seed: Seed = 0, threads: int | None = None
    ) -> TableSimulation:
        """Run `factorize` at rank 1, without centring, on tables drawn from the design."""
        cosines = np.empty((whole_number("trials", trials, 1), 2))
        random = np.random.default_rng(checked_seed(seed))
        with Progress("Simulating") as progress:
            for trial in range(trials):
                progress(trial / trials)
                table, u, v = self.sample(rows, columns, random)
                found = factorize(table, 1, seed, threads, centre=False)
                for side, (x, truth) in enumerate(
                    [(found.rows[:, 0], u), (found.columns[:, 0], v)]
                ):
                    lengths = np.linalg.norm(x) * np.linalg.norm(truth)
                    cosines[trial, side] = abs(x @ truth) / lengths if lengths else 0.0
        errors = cosines.std(axis=0, ddof=1) / math.sqrt(trials) if trials > 1 else [math.nan] * 2
        means = cosines.mean(axis=0)
        return TableSimulation(
            float(means[0]), float(means[1]), float(errors[0]), float(errors[1]), cosines
        )


def _fewest(name: str, target: float, of: Side, predict: Callable[[int], TableAccuracy]) -> int:
    """By bisection, since neither cosine falls as a side grows."""
    if not 0 < finite_number("cosine", target) < 1:
        raise ValueError(f"cosine must be between 0 and 1, not {target}")
    one_of("of", of, get_args(Side))

    def cosine(size: int) -> float:
        accuracy = predict(size)
        return accuracy.cosine if of == "rows" else accuracy.column_cosine

    if (limit := cosine(_LARGEST_SIDE)) < target:
        other = "columns" if name == "rows" else "rows"
        raise ValueError(
            f"no number of {name} reaches a cosine of {target}: with {_LARGEST_SIDE:,} it is "
            f"{limit:.4f}. That needs more {other}"
        )
    return bisect.bisect_left(range(_LARGEST_SIDE), target, lo=1, key=cosine)
