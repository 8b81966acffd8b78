"""What `solve`, `psi` and `free_energy` return."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pmle._arguments import FloatArray, finite_number, whole_number
from pmle.theory.functional import ParisiFunctional
from pmle.theory.problem import Problem
from pmle.theory.regimes import Outcome
from pmle.theory.results import JointLaw, Maximizer, Multipliers, OrderParameter, Regime


@dataclass(frozen=True, eq=False)
class Prediction:
    """The large-N limit of an estimator. Single numbers describe the first of `maximizers`."""

    value: float  #: per site, once `leading` sqrt N is taken off; -inf outside C
    norm: float  #: S
    overlap: float  #: M; the positive one where the sign is a tie
    mean: float  #: v
    cosine: float  #: |M| / sqrt(S E x0^2); not a number when S = 0
    error: float  #: bounds the error of `value`
    cosine_error: float  #: bounds the error of `cosine`, and covers every maximiser
    converged: bool  #: whether `error` is at most `tol` times `scale`
    scale: float  #: the largest term of `value`
    leading: float  #: the coefficient of sqrt N in an ill-scored maximum
    regime: Regime
    symmetry_broken: bool
    message: str
    multipliers: Multipliers = field(repr=False)
    order_parameter: OrderParameter = field(repr=False)
    #: Every point whose value cannot be told from the greatest.
    maximizers: tuple[Maximizer, ...] = field(repr=False)
    #: Those, then losing maxima met on the way, with larger errors; `landscape` looks for all.
    local_maxima: tuple[Maximizer, ...] = field(repr=False)
    _problem: Problem = field(repr=False)

    @classmethod
    def _from(cls, problem: Problem, outcome: Outcome, tol: float) -> Self:
        best = outcome.maxima[0] if outcome.maxima else _nothing(problem)
        least = best.value - best.error
        tied = tuple(each for each in outcome.maxima if each is best or not _at_most(each) < least)
        error = max([best.error, *(_at_most(each) - best.value for each in tied[1:])])
        converged = error <= tol * best.scale
        message = outcome.message
        if not outcome.maxima:
            message += " These constraints lie outside the domain C."
        elif not any(problem.beta[:3]) and problem.frozen and not problem.beta.b4:
            message += " The objective is flat, so any vector maximises it."
        elif best.norm == 0:
            message += " The estimate is 0, so its cosine is undefined."
        if not converged:
            message += (
                f" Not converged: the error bound is {error:.1e}, and {tol * best.scale:.1e} was"
                " asked for."
            )
        spreads = [abs(each.cosine - best.cosine) + each.cosine_error for each in tied]
        return cls(
            value=best.value,
            norm=best.norm,
            overlap=best.overlap,
            mean=best.mean,
            cosine=best.cosine,
            error=error,
            cosine_error=max(spreads, default=math.nan),
            converged=converged,
            scale=best.scale,
            leading=outcome.leading,
            regime=outcome.regime,
            symmetry_broken=best.symmetry_broken,
            message=message,
            multipliers=best.multipliers,
            order_parameter=best.order_parameter,
            maximizers=tied,
            local_maxima=tuple(outcome.maxima),
            _problem=problem,
        )

    def functional(self) -> ParisiFunctional:
        """The Parisi functional at this solution, with phi(t, y) and the local-field law."""
        if math.isnan(self.multipliers.mu) or self._problem.beta.b1 == 0:
            raise ValueError("this solution involves no noise, so it has no local field")
        return self._functional()

    def _functional(self) -> ParisiFunctional:
        if math.isnan(self.value):
            raise ValueError("with b4 > 0 a slice has no local field; fix its mean too")
        return ParisiFunctional(
            self._problem, self.order_parameter, self.multipliers, self.overlap, self.mean
        )

    def joint_law(self, bins: int = 64, cuts: Iterable[float] = ()) -> JointLaw:
        """The joint law of an entry's true value and its estimate, at the first maximiser.

        On an interval the estimates are its two ends and the centres of about `bins` bins,
        none of which straddles 0 or one of the `cuts`.
        """
        problem = self._problem
        if not self.maximizers or not problem.frozen:
            raise ValueError("a joint law needs a maximiser at zero temperature")
        if math.isnan(self.multipliers.mu):
            signal = problem.signal
            return JointLaw(signal.atoms, np.array([self.mean]), signal.weights[:, None])
        edges = [finite_number("a cut", cut) for cut in cuts]
        return self._functional().joint_law(whole_number("bins", bins, 1, 4096), edges)

    def __str__(self) -> str:
        rows = {
            "value": f"{self.value:.10g} +- {self.error:.1e}",
            "cosine": f"{self.cosine:.7g} +- {self.cosine_error:.1e}",
            "norm S": f"{self.norm:.7g}",
            "overlap M": f"{self.overlap:.7g}",
            "mean v": f"{self.mean:.7g}",
            "replica symmetry": "broken" if self.symmetry_broken else "unbroken",
        }
        if self.leading:
            rows["leading term"] = f"{self.leading:.7g} sqrt(N)"
        return "\n".join([self.message, *(f"{name:<17} {text}" for name, text in rows.items())])


@dataclass(frozen=True, eq=False)
class FreeEnergy(Prediction):
    """The limit of E log sum_x exp(L H) / (L N), and the Gibbs measure behind it."""

    @property
    def inverse_temperature(self) -> float:
        return self._problem.inverse_temperature

    @property
    def entropy(self) -> float:
        """Per site: against counting measure, or normalised length on an interval."""
        return self.maximizers[0].entropy if self.maximizers else -math.inf

    @property
    def entropy_error(self) -> float:
        return self.maximizers[0].entropy_error if self.maximizers else 0.0

    @property
    def overlap_distribution(self) -> tuple[FloatArray, FloatArray]:
        """The points and masses of the law of x.x' / N, for two samples near one maximiser."""
        gamma = self.order_parameter
        masses = np.diff(gamma.heights / self.inverse_temperature, prepend=0, append=1)
        return gamma.breaks[masses > 1e-15], masses[masses > 1e-15]


def _at_most(maximum: Maximizer) -> float:
    return min(maximum.value + maximum.error, maximum.ceiling)


def _nothing(problem: Problem) -> Maximizer:
    """Stands for the maximiser outside C."""
    norm, overlap, mean = (
        math.nan if given is None else given
        for given in (problem.norm, problem.overlap, problem.mean)
    )
    multipliers = Multipliers(math.nan, math.nan, math.nan)
    gamma = OrderParameter(np.zeros(2), np.zeros(1))
    return Maximizer(-math.inf, norm, overlap, mean, math.nan, multipliers, gamma, False)
