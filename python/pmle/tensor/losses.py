"""Error curves as a result, and the averaging of trials that leads to them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, finite_vector
from pmle._display import Displayed

if TYPE_CHECKING:
    import pandas as pd

Method: TypeAlias = Literal["posterior", "mle", "integral"]

# Trials give these in this order, but with the posterior's entropy in the place of the divergence.
LOSSES = ("mep", "mmse", "constrained_mmse", "top_s_error_rate", "kl", "support_overlap")

_MAX_RELATIVE_POWER = 1e12


@dataclass(frozen=True, eq=False)
class Curves(Displayed):
    """Errors at each relative power.

    With the method "mle" only `mep` is known, and the other curves are NaN. With "integral" all
    are exact, and the standard errors are 0.

    Attributes:
        relative_powers: The powers of the signal, over the critical one.
        critical_power: Twice the logarithm of the number of possible signals.
        trials: The number of samples of the noise.
        method: How the curves were computed.
        mep: The chance that the MLE is not the signal.
        mep_error: Its standard error.
        mmse: The squared error of the posterior mean.
        mmse_error: Its standard error.
        constrained_mmse: The squared error of Top_s.
        constrained_mmse_error: Its standard error.
        top_s_error_rate: The chance that Top_s is not the signal.
        top_s_error_rate_error: Its standard error.
        kl: The divergence of the law of Y from pure noise, in nats.
        kl_error: Its standard error.
        support_overlap: The share of the signal's support that the MLE finds.
        support_overlap_error: Its standard error.
    """

    relative_powers: FloatArray
    critical_power: float
    trials: int
    method: Method
    mep: FloatArray
    mep_error: FloatArray
    mmse: FloatArray
    mmse_error: FloatArray
    constrained_mmse: FloatArray
    constrained_mmse_error: FloatArray
    top_s_error_rate: FloatArray
    top_s_error_rate_error: FloatArray
    kl: FloatArray
    kl_error: FloatArray
    support_overlap: FloatArray
    support_overlap_error: FloatArray

    @property
    def powers(self) -> FloatArray:
        """The powers of the signal themselves."""
        return self.relative_powers * self.critical_power

    @property
    def kl_over_critical_power(self) -> FloatArray:
        """`kl` in units of the critical power."""
        return self.kl / self.critical_power

    @property
    def kl_over_critical_power_error(self) -> FloatArray:
        """Its standard error."""
        return self.kl_error / self.critical_power

    def to_dict(self) -> dict[str, FloatArray]:
        """The relative powers, and each curve followed by its standard error."""
        names = [name + suffix for name in LOSSES for suffix in ("", "_error")]
        return {"relative_powers": self.relative_powers} | {n: getattr(self, n) for n in names}

    def to_frame(self) -> pd.DataFrame:
        """One row for each power."""
        import pandas as pd

        return pd.DataFrame(self.to_dict())


def checked_relative_powers(relative_powers: ArrayLike) -> FloatArray:
    values = finite_vector("relative_powers", np.atleast_1d(relative_powers))
    outside = values[(values < 0) | (values > _MAX_RELATIVE_POWER)]
    if outside.size:
        raise ValueError(
            f"relative_powers must be from 0 to {_MAX_RELATIVE_POWER:g}, but include {outside[0]}"
        )
    return values


def average(batches: Iterable[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The mean over the first axis of all batches, and its standard error (NaN for one trial)."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for batch in batches:
        step = batch.mean(axis=0) - mean
        share = len(batch) / (count + len(batch))
        squares = squares + len(batch) * batch.var(axis=0) + count * share * step**2
        mean = mean + share * step
        count += len(batch)
    return mean, np.sqrt(squares / (count * (count - 1) or np.nan))


def to_curves(
    relative_powers: FloatArray,
    critical_power: float,
    trials: int,
    method: Method,
    means: FloatArray,
    errors: FloatArray,
) -> Curves:
    """`means` and `errors` have a row for each power and a column for each of LOSSES."""
    columns = {name: means[:, i].copy() for i, name in enumerate(LOSSES)}
    columns |= {f"{name}_error": errors[:, i].copy() for i, name in enumerate(LOSSES)}
    # KL = power / 2 - I(X; Y), and I(X; Y) = log M - H(X | Y).
    columns["kl"] = np.maximum((relative_powers - 1) * critical_power / 2 + columns["kl"], 0)
    return Curves(relative_powers, critical_power, trials, method, **columns)
