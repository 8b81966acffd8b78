"""From a linear fit to posterior means, by message passing with priors learned from the data."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.factorizing.entries import SIDES, Pair, each_side, inverse_root
from pmle.factorizing.linear import LinearFit, Spikes, above_edge
from pmle.factorizing.noise import MOST_KURTOSIS, projected_kurtoses

_MOST_ROUNDS = 30
_LEAST_GAIN = 0.005
_NOISE = 2.0  # Tracy-Widom units, which noise passes in 1% of tables
_DOUBTFUL_VECTORS = 3
#: The relative fall in a factor's signal or support at which the singular vectors are kept instead.
_LOST = 0.1
_CLEAR_GAIN = 0.5  # in merit; further vectors give a smaller one by fitting the noise
_EVEN = 0.05  # the deviation of log precisions below which they count as equal
_UNCORRELATED = 0.25


class Learned(NamedTuple):
    """One side of the engine's result; cpp/inference/empirical_bayes.hpp describes it."""

    estimates: FloatArray
    observations: FloatArray
    covariance: FloatArray
    axes: FloatArray
    priors: list[Any]


class Precision(NamedTuple):
    """How precisely a row is seen: gain^(2 by_gain) share^by_share, over the mean of that."""

    by_gain: bool = False
    by_share: bool = False
    unit: float = 1.0

    def of(self, gains: FloatArray, shares: FloatArray) -> FloatArray:
        roots = (gains if self.by_gain else np.sqrt(shares) ** self.by_share) / self.unit
        return np.maximum(roots**2, 1e-12)


class RowPrior(NamedTuple):
    """How a row of the working table gives its factors: y = basis W_i, then `out` E(x | y)."""

    basis: FloatArray
    axes: FloatArray  #: as rows. Each of `mixtures` is the prior along the next few of them.
    mixtures: list[Any]
    precision: Precision
    out: FloatArray


@dataclass(frozen=True, eq=False)
class Posterior:
    """The working table's signal is estimated by factors[0]' factors[1]."""

    #: The cosine at which a factor inside the bulk is kept, for the sake of its direction.
    FAINTEST: ClassVar[float] = 1e-3

    factors: Pair
    errors: Pair  #: the posterior variance of each factor over its second moment, in X's units
    sizes: FloatArray  #: the true factors' singular values
    observations: FloatArray  #: of the rows: sqrt(precision) x + white noise
    prior: RowPrior
    rounds: int = 0
    converged: bool = True
    order: Any = None  #: the places of the factors to report, the strongest first

    @property
    def merit(self) -> float:
        """The sum of the reported factors' squared cosines, over both sides."""
        return float(np.sum(1 - np.array(self.errors)[:, self.order]))


def estimate(fit: LinearFit) -> Posterior:
    """Message passing from the singular vectors, which are kept if they are expected to be better.

    Near the edge of the bulk a factor is spread over several singular vectors. So if the fit has
    such a factor, further runs start from a few more, among which the priors may pick it out.
    That extends `fit`.
    """
    rank = fit.rank
    clear = fit.clear_among(fit.values)
    outside = int(np.count_nonzero(fit.spikes.sizes))
    best = _ordered(_linear(fit), fit, rank)
    if outside:
        found = _passed(fit, outside)
        before = np.log(np.sum(best.observations[:outside] ** 2, axis=1)).sum()
        after = np.linalg.slogdet(found.observations @ found.observations.T)[1]
        if after > before - _LOST * outside and _is_supported(fit, found, outside):
            best = _ordered(found, fit, rank)
    most = min(clear + _DOUBTFUL_VECTORS, min(fit.freedom) // 2)
    if clear < rank and most > outside:
        fit.extend(max(most, rank))
        for count in range(outside + 1, most + 1):
            found = _ordered(_passed(fit, count), fit, rank)
            if found.merit > best.merit + _CLEAR_GAIN and _is_supported(fit, found, count):
                return found
    return best


def _is_supported(fit: LinearFit, found: Posterior, count: int) -> bool:
    """Among rare entries, message passing can close in on a few lines that share some by chance.

    So a factor along which the noise has grown far from Gaussian needs the support of singular
    vectors along which it is Gaussian. If they have a cosine c with the truth and a posterior mean
    has c', its cosine with them is c / c', which is at least c.
    """
    # Together, since each call passes over the table.
    both = each_side(lambda side: np.vstack([fit.vectors[side], found.factors[side][:count]]))
    before, after = np.split(projected_kurtoses(fit, both), [fit.rank])
    doubtful = np.flatnonzero(after > max(MOST_KURTOSIS, 2 * before.max()))
    sound = (fit.spikes.sizes > 0) & (before <= MOST_KURTOSIS)

    def supported(side: int) -> bool:
        factors = found.factors[side][doubtful]
        overlaps = np.linalg.norm(factors @ fit.vectors[side][sound].T, axis=1)
        least = (1 - _LOST) * fit.spikes.cosines(side)[sound].min(initial=1)
        return bool(np.all(overlaps >= least * np.linalg.norm(factors, axis=1)))

    return all(map(supported, SIDES))


def _ordered(found: Posterior, fit: LinearFit, rank: int) -> Posterior:
    """With its strongest factors picked out."""
    chance = Spikes.of(np.array([above_edge(fit.freedom, _NOISE)]), fit.freedom)
    # Without an overlap beyond chance, a factor's size is a ratio of two errors.
    shown = (1 - found.errors[0]) * (1 - found.errors[1]) > np.prod(1 - np.array(chance.errors))
    lengths = np.prod([np.linalg.norm(side, axis=1) for side in found.factors], axis=0)
    picked = np.argsort(-lengths, kind="stable")[:rank]
    sizes = found.sizes * shown
    return replace(found, sizes=sizes, order=picked[np.argsort(-sizes[picked], kind="stable")])


def _passed(fit: LinearFit, count: int) -> Posterior:
    """The first `count` factors by message passing, and the linear estimate of the rest."""
    linear = _linear(fit)
    starts = each_side(lambda side: _observations(fit, side)[:count])
    rules = [_precision(fit, side, starts[side]) for side in SIDES]
    precisions = each_side(lambda side: rules[side].of(fit.gains[side], fit.shares[side]))
    units = each_side(lambda side: fit.gains[side].min() / fit.gains[side])
    sides, rounds, converged = fit.table.engine.estimate_factors(
        fit.table.scales,
        fit.table.low_rank,
        precisions,
        each_side(lambda side: precisions[side] * units[side] ** 2),
        fit.nulls(),
        (fit.vectors[0][:count], starts[1]),
        _MOST_ROUNDS,
        _LEAST_GAIN,
        lambda share: fit.progress(0.8 + 0.2 * share),
    )
    learned = [Learned(*side) for side in sides]
    moments = each_side(lambda side: learned[side].observations @ learned[side].observations.T)
    whitening = each_side(lambda s: inverse_root(learned[s].estimates @ learned[s].estimates.T))
    axes = _factor_axes(learned)
    maps = axes @ whitening[0], axes
    factors = each_side(lambda side: maps[side] @ learned[side].estimates)

    def along(side: int, matrix: FloatArray) -> FloatArray:
        return np.maximum(np.sum(maps[side] @ matrix * maps[side], axis=1), 0)

    def errors(side: int) -> FloatArray:
        variances = along(side, learned[side].covariance)
        squares = np.mean((factors[side] * units[side]) ** 2, axis=1)
        return np.append(variances / (variances + squares), linear.errors[side][count:])

    powers = [along(side, moments[side] - fit.freedom[side] * np.eye(count)) for side in SIDES]
    rows, columns = learned
    prior = RowPrior(
        np.vstack([whitening[1] @ columns.estimates, fit.vectors[1][count:]]),
        _with_corner(np.eye(fit.rank), rows.axes),
        rows.priors + linear.prior.mixtures[count:],
        rules[0],
        _with_corner(linear.prior.out, maps[0]),
    )
    return replace(
        linear,
        factors=each_side(lambda side: np.vstack([factors[side], linear.factors[side][count:]])),
        errors=each_side(errors),
        sizes=np.append(np.sqrt(powers[0] * powers[1]), linear.sizes[count:]),
        observations=rows.observations,
        prior=prior,
        rounds=rounds,
        converged=converged,
    )


def _observations(fit: LinearFit, side: int) -> FloatArray:
    """The singular vectors, scaled so that the noise in each entry has variance 1."""
    return fit.vectors[side] * np.sqrt(fit.freedom[side] / fit.spikes.errors[side])[:, None]


def _linear(fit: LinearFit) -> Posterior:
    """The posterior means under Gaussian priors, which are the singular vectors, shrunk."""
    spikes = fit.spikes
    roots = np.sqrt(np.maximum(spikes.sizes, math.prod(fit.freedom) ** 0.25))
    cosines = each_side(lambda side: np.maximum(spikes.cosines(side), Posterior.FAINTEST))
    factors = each_side(lambda side: (roots * cosines[side])[:, None] * fit.vectors[side])
    observations = _observations(fit, 0)
    prior = RowPrior(
        fit.vectors[1],
        np.eye(fit.rank),
        [([1.0], [0.0], [deviation]) for deviation in cosines[0] / np.sqrt(spikes.errors[0])],
        _precision(fit, 0, observations),
        np.diag(1 / (roots * cosines[1])),
    )
    return Posterior(factors, spikes.errors, spikes.sizes, observations, prior)


def _precision(fit: LinearFit, side: int, observations: FloatArray) -> Precision:
    """A noisy row may have the same signal as the others, or one that is as much larger, as when
    columns are in different units. The likelihood under a Gaussian prior tells which. The second
    must win clearly, since it would blow a noisy row's noise up into signal.
    """
    gains, shares = fit.gains[side], fit.shares[side]
    powers = np.maximum(np.mean(observations**2, axis=1) - 1, 0)[:, None]

    def cost(rule: Precision) -> float:
        variances = 1 + powers * rule.of(gains, shares)
        return float(np.sum(np.log(variances) + observations**2 / variances))

    typical = gains.max() * math.sqrt(np.mean((gains / gains.max()) ** 2))
    same, scaled = Precision(True, False, typical), Precision(False, True, math.sqrt(shares.mean()))
    best = scaled if cost(scaled) + 2 * math.log(len(gains)) < cost(same) else same
    return best if np.std(np.log(best.of(gains, shares))) > _EVEN else Precision()


def _with_corner(matrix: FloatArray, corner: FloatArray) -> FloatArray:
    joined = matrix.copy()
    joined[: len(corner), : len(corner)] = corner[:, : len(corner)]
    return joined


def _factor_axes(learned: list[Learned]) -> FloatArray:
    """The combinations of the columns' estimates, and the rows' whitened ones, that are factors.

    The columns were last estimated from the rows' whitened estimates, so the product of those two
    is the signal. It is split along its singular vectors. But those mix factors of like strength,
    so a prior's own axes are used where they give uncorrelated factors too.
    """
    gram = learned[1].estimates @ learned[1].estimates.T
    for axes in (learned[1].axes, learned[0].axes):
        lengths = np.sqrt(np.diag(moments := axes @ gram @ axes.T))
        if len(axes) and np.all(
            np.abs(np.triu(moments, 1)) < _UNCORRELATED * np.outer(lengths, lengths)
        ):
            return axes
    return np.linalg.eigh(gram)[1].T
