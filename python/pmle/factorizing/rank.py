"""Whether the residuals hold another factor.

Their top singular value is compared with those of copies whose entries have random signs. These
keep the variance of every entry, so uneven or heavy-tailed noise raises no false alarm.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pmle._arguments import FloatArray
from pmle.data.storage import is_sparse
from pmle.factorizing.entries import Operator, Pair, each_side, inverse_root
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.scales import standing_out

MOST_CHOSEN_RANK = 50

#: Before their spread is trusted. The top value of a few lines is skewed, and cheap to copy.
_FEWEST_COPIES, _FEWEST_OF_LINES = 6, 40
_CLEAR = 8.0  # standard deviations of the copies, beyond which more of them would change nothing
_MARGIN = 0.3  # of those deviations, since the copies are not exactly like the residuals
_TOLERANCE = 2e-3  # on the residual; the value's own error is about its square over the gap
_NOISY = 3.0  # deviations, of a line's log noise among the others'
_NOISY_LEVEL = 0.1  # the share of the level that each side's noisiest lines get


def choose_rank(fit: LinearFit, level: float, most: int) -> None:
    """Raise the fit's rank until what is left passes for noise."""
    most = min(max(min(most, min(fit.freedom) // 2), 1), min(fit.freedom) - 1)
    fit.settle(0)
    while fit.rank < most and not fit.noiseless:
        rank = fit.rank
        if count := _further_factors(fit, level, min(max(rank, 3), most - rank)):
            fit.settle(rank + count)
        elif count := _propose_narrow_factors(fit, level):
            fit.settle(min(rank + count, most))
            if (clear := fit.clear_among(fit.values)) < fit.rank:  # the fit could not hold them all
                fit.settle(max(clear, rank))
                return
        else:
            return


def fit_rank(fit: LinearFit, level: float, rank: int) -> None:
    """Fit the strongest `rank` factors, those in a few rows or columns included."""
    fit.settle(rank)
    if rank and not fit.noiseless and _propose_narrow_factors(fit, level):
        fit.settle(rank)


def _bar(top: float, copy: Callable[[], float], level: float, fewest: int) -> float:
    """What a value must exceed to be a factor's. The test stops at a copy as large as `top`."""
    copies: list[float] = []
    bar = math.inf
    while bar >= top > max(copies, default=0.0) and (len(copies) + 1) * level < 1:
        copies.append(copy())
        if (len(copies) + 1) * level >= 1:
            bar = max(copies) + _MARGIN * float(np.std(copies))
        elif len(copies) >= fewest:
            bar = float(np.mean(copies) + _CLEAR * np.std(copies, ddof=1))
    return bar


def _further_factors(fit: LinearFit, level: float, most: int) -> int:
    directions = fit.fitted_directions()

    def top_values(noise: Operator, count: int) -> FloatArray:
        """As shares of the whole, since a copy loses more than the data do by the projection."""
        fit.report()
        rest, total = noise.deflated(directions)
        values = rest.singular_vectors(count, _TOLERANCE, fit.random)[0]
        return values / math.sqrt(max(total, 1e-300))

    values = top_values(fit.noise, most)
    bar = _bar(values[0], lambda: top_values(_signed_copy(fit), 1)[0], level, _FEWEST_COPIES)
    if values[0] <= bar:
        fit.load()
    return int(np.count_nonzero(values > bar))


def _signed_copy(fit: LinearFit) -> Operator:
    entries, noise = fit.entries, fit.noise
    implicit = is_sparse(entries.table.values) and entries.table.absent == "zero"
    if implicit:
        fit.load()
        wanted = each_side(lambda side: np.maximum(noise.power_sums(side, 2), 0))
    entries.engine.flip_signs(int(fit.random.integers(2**63)))
    # There the signs go on the entries themselves, which still hold the means and the signal.
    for side in (1, 0, 1) if implicit else ():
        scales = list(noise.scales)
        scales[side] = scales[side] * np.sqrt(wanted[side] / (noise.power_sums(side, 2) + 1e-30))
        noise = Operator.scaled(entries.engine, (scales[0], scales[1]))
    return noise


def _propose_narrow_factors(fit: LinearFit, level: float) -> int:
    """Hand the fit what the noisiest columns, or else rows, have in common. Returns how many.

    A factor in m columns passes for their noise. Once they are scaled down by that, its eigenvalue
    is below m, which a wide table's bulk hides. Among those columns alone it stands out.
    """
    shape = fit.entries.shape
    for side in (1, 0):
        logs = np.log(np.sqrt(fit.sizes[side]) / fit.scales[side])
        # So many lines in double precision take a quarter of the table's room in single.
        places = standing_out(logs[None], shape[1 - side], _NOISY)[: min(shape) // 8]
        if len(places) < 2:
            continue
        directions = fit.fitted_directions()
        picks = np.zeros((len(places), shape[side]))
        picks[np.arange(len(places)), places] = 1
        # The projection correlates the lines, as I - D'D, and this undoes it.
        fitted = directions[side][:, places]
        picks = inverse_root(np.eye(len(places)) - fitted.T @ fitted, 0.1) @ picks
        lines = fit.noise.deflated(directions)[0].times(1 - side, picks)
        values, axes = np.linalg.eigh(lines @ lines.T)
        copy = partial(_signed_top, lines, fit)
        found = values > _bar(values[-1], copy, _NOISY_LEVEL * level, _FEWEST_OF_LINES)
        if found.any():
            factors: Pair = axes.T[found] @ lines, axes.T[found] @ picks
            fit.propose((factors[1 - side], factors[side]))
            return int(found.sum())
    return 0


def _signed_top(lines: FloatArray, fit: LinearFit) -> float:
    signed = np.where(fit.random.integers(2, size=lines.shape, dtype=bool), lines, -lines)
    return float(np.linalg.eigvalsh(signed @ signed.T)[-1])
