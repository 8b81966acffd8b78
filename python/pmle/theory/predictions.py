"""What `solve`, `psi` and `free_energy` return."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pmle._arguments import FloatArray, finite_number, positive_number, whole_number
from pmle._display import Displayed
from pmle._native import parisi
from pmle.rows import RowClass
from pmle.theory.certificates import Certificate
from pmle.theory.core import as_maximizer, run_solver
from pmle.theory.functional import ParisiFunctional
from pmle.theory.problem import Problem
from pmle.theory.results import (
    FieldDensity,
    JointLaw,
    Maximizer,
    Moments,
    Multipliers,
    OrderParameter,
    Regime,
    mixed_law,
)

_CURE = 'Correct the score: alpha="auto" (--alpha auto) here, and null="mean" in fit.'
_ONLY_THE_NOISE = (
    " covariance= changed only the noise, and the spike is still a matrix's; for a spiked tensor,"
    " use order=."
)
_FIELD_BINS, _NEARBY_BINS = 200, 5
_CERTIFICATE_TOLERANCES = 10  # in a certificate's width, by default


@dataclass(frozen=True, eq=False)
class Prediction(Displayed):
    """The large-N limit of an estimator. Single numbers describe the first of `maximizers`.

    Attributes:
        value: The maximum per site, once `leading` sqrt N is taken off; -inf if no vector meets the
            constraints.
        norm: S, the mean of x_i^2.
        overlap: M, the mean of x_i x0_i; the positive one where the sign is a tie.
        mean: v, the mean of x_i.
        cosine: Between x and x0, up to sign: 1 is perfect and 0 is useless. Not a number when
            x = 0.
        error: Bounds the error of `value`.
        cosine_error: Bounds the error of `cosine`, and covers every maximiser.
        converged: Whether `error` is at most `tol` times `scale`.
        scale: The largest term of `value`.
        leading: The coefficient of sqrt N in an ill-scored maximum.
        regime: "well-scored", "positive score", "negative score" or "corrected", by the loss's mean
            score b4 and its correction.
        symmetry_broken: Whether replica symmetry is broken, so that many distant vectors are nearly
            best.
        message: What else a reader should know of this answer, in words; often empty.
        multipliers: Those of S, M and v.
        order_parameter: The Parisi measure at the maximum.
        maximizers: Every point whose value cannot be told from the greatest.
        local_maxima: Those, then losing maxima met on the way, with larger errors; `landscape`
            looks for all.
    """

    value: float
    norm: float
    overlap: float
    mean: float
    cosine: float
    error: float
    cosine_error: float
    converged: bool
    scale: float
    leading: float
    regime: Regime
    symmetry_broken: bool
    message: str
    multipliers: Multipliers = field(repr=False)
    order_parameter: OrderParameter = field(repr=False)
    maximizers: tuple[Maximizer, ...] = field(repr=False)
    local_maxima: tuple[Maximizer, ...] = field(repr=False)
    _problem: Problem = field(repr=False)
    _tol: float = field(repr=False)
    _steps: int | None = field(repr=False)

    @classmethod
    def _from(
        cls, problem: Problem, solution: parisi.Solution, tol: float, steps: int | None
    ) -> Self:
        maxima = tuple(as_maximizer(each, problem) for each in solution.maxima)
        best = maxima[0] if maxima else _nothing(problem)
        regime, message = _regime(problem, solution)
        if not maxima:
            message += " These constraints lie outside the domain C."
        elif not any(problem.beta) and problem.frozen and problem.plain:
            message += " The objective is flat, so any vector maximises it."
        elif best.unweighted.norm == 0:
            message += " The estimate is 0, so its cosine is undefined."
        if problem.beta.b2 and problem.order == 2 < problem.covariance[-1][0] and best.scale:
            message += _ONLY_THE_NOISE
        error = solution.error + problem.rule_errors[0]
        cosine_error = solution.cosine_error + problem.rule_errors[1]
        converged = solution.converged and not error > max(tol * best.scale, solution.error)
        if not converged:
            message += (
                f" Not converged: the error bound is {error:.1e}, and"
                f" {tol * best.scale:.1e} was asked for."
            )
        return cls(
            value=best.value,
            norm=best.norm,
            overlap=best.overlap,
            mean=best.mean,
            cosine=best.cosine,
            error=error,
            cosine_error=cosine_error,
            converged=converged,
            scale=best.scale,
            leading=problem.beta.b4 * solution.mean**2 / 2 + 0.0,
            regime=regime,
            symmetry_broken=best.symmetry_broken,
            message=message.strip(),
            multipliers=best.multipliers,
            order_parameter=best.order_parameter,
            maximizers=tuple(maxima[index] for index in solution.tied),
            local_maxima=maxima,
            _problem=problem,
            _tol=tol,
            _steps=steps,
        )

    @property
    def curvature_norm(self) -> float:
        """R = E f3 x^2, on which b3 acts."""
        return self.maximizers[0].curvature_norm if self.maximizers else math.nan

    @property
    def unweighted(self) -> Moments:
        """The means of x^2, x0 x and x, without the rows' factors."""
        return self.maximizers[0].unweighted if self.maximizers else Moments()

    @property
    def shift(self) -> float:
        """What the degree null takes from each entry: the mean of x, weighted by f2."""
        return self._problem.shift

    @property
    def rows(self) -> tuple[RowClass, ...]:
        """The classes that were solved: equal ones are merged, and many scales become a few."""
        return tuple(
            RowClass(row.share, row.factors, row.signal, row.site.space, row.site, field=row.field)
            for row in replace(self._problem, shift=0.0).rows
        )

    def certificate(self, width: float | None = None) -> Certificate:
        """Proved bounds on the value, and whether message passing can reach it.

        m is refined until they are `width` times `scale` apart; by default, ten times the solve's
        `tol`. After a solve with `steps`, they are the bounds that this m gives.
        """
        if math.isnan(self.value):
            raise ValueError(f"there is no finite value to certify. {self.message}")
        width = (
            _CERTIFICATE_TOLERANCES * self._tol
            if width is None
            else positive_number("width", width)
        )
        solution = run_solver(self._problem, self._tol, self._steps, certificate_width=width)
        return Certificate._from(solution, self._problem.rule_errors[0])

    @property
    def replicon(self) -> float:
        """The least of 1 - xi''(q) E phi_yy^2 over the jumps q of m. S counts as one at zero
        temperature, where kinks make this -inf on a finite space.

        A negative one shows that m needs more steps. So it changes sign on the de Almeida-Thouless
        line with `steps=0`, and at the Gardner temperature with `steps=1`.
        """
        functional, gamma = self.functional(), self.order_parameter
        at_end = self._problem.frozen or gamma.heights.size == 1
        jumps = gamma.breaks[1:] if at_end else gamma.breaks[1:-1]
        return min(map(functional.replicon, jumps.tolist()))

    def local_field_density(self, t: float | None = None, row: int = 0) -> FieldDensity:
        """The density of the local field at time t, by default S, with an error bar.

        The bar is the change from an m with a third as many steps, at its greatest nearby.
        `row` picks one of `rows`.
        """
        steps = min((self.order_parameter.heights.size - 1) // 3, 8)
        fields, _, density = self.functional().local_field_law(t, row)
        solution = run_solver(self._problem, self._tol, steps)
        rough = self._from(self._problem, solution, self._tol, steps)
        coarse = rough.functional().local_field_law(None if t is None else min(t, rough.norm), row)
        if density is None or coarse.density is None:
            raise ValueError("at t = 0 the local field has atoms, and no density")
        change = np.abs(density - np.interp(fields, coarse.fields, coarse.density, 0, 0))
        # The change passes through 0 where the error need not.
        grid = np.linspace(fields[0], fields[-1], _FIELD_BINS)
        bins = np.searchsorted(grid, fields)
        binned = np.zeros(_FIELD_BINS + 2 * _NEARBY_BINS)
        np.maximum.at(binned, bins + _NEARBY_BINS, change)
        nearby = np.lib.stride_tricks.sliding_window_view(binned, 2 * _NEARBY_BINS + 1).max(axis=1)
        return FieldDensity(fields, density, nearby[bins] + self._tol * density.max())

    def functional(self) -> ParisiFunctional:
        """The Parisi functional at this solution, with phi(t, y) and the local-field law."""
        if math.isnan(self.multipliers.mu) or self._problem.beta.b1 == 0:
            raise ValueError(
                "this solution is constant or involves no noise, so it has no local field"
            )
        return self._functional()

    def _functional(self) -> ParisiFunctional:
        if math.isnan(self.value):
            raise ValueError("with b4 > 0 a slice has no local field; fix its mean too")
        problem = self._problem
        mean = 0.0 if problem.shift else self.mean
        squares = self.curvature_norm, *self.maximizers[0].square_multipliers
        return ParisiFunctional(
            problem, self.order_parameter, self.multipliers, self.overlap, mean, squares
        )

    def joint_law(
        self, bins: int = 64, cuts: Iterable[float] = (), row: int | None = None
    ) -> JointLaw:
        """The joint law of an entry's true value and its estimate, at the first maximiser.

        On an interval the estimates are its two ends and the centres of about `bins` bins,
        none of which straddles 0 or one of the `cuts`. `row` picks one of `rows`, in place of all.
        """
        problem = self._problem
        if not self.maximizers or not problem.frozen:
            raise ValueError("a joint law needs a maximiser at zero temperature")
        indices = (
            range(len(problem.rows))
            if row is None
            else [whole_number("row", row, 0, len(problem.rows) - 1)]
        )
        if math.isnan(self.multipliers.mu):
            laws = [self._constant_law(index) for index in indices]
        else:
            edges = [finite_number("a cut", cut) - problem.shift for cut in cuts]
            laws = self._functional().joint_laws(
                whole_number("bins", bins, 1, 4096), edges, indices
            )
        return mixed_law(laws, [problem.rows[index].share for index in indices])

    def _constant_law(self, index: int) -> JointLaw:
        """Every row is at one end of its space, or as near to 0 as it can be."""
        problem = self._problem
        spaces = [row.site.space for row in problem.rows]
        choices = (
            np.array([(space.low, space.project(0.0), space.high) for space in spaces])
            + problem.shift
        )
        means = np.array([row.share for row in problem.rows]) @ choices
        choice, signal = np.abs(means - self.unweighted.mean).argmin(), problem.rows[index].signal
        return JointLaw(signal.atoms, choices[index, [choice]], signal.weights[:, None])

    def __str__(self) -> str:
        rows = {
            "value": f"{self.value:.10g} +- {self.error:.1e}",
            "cosine": f"{self.cosine:.7g} +- {self.cosine_error:.1e}",
            "norm S": f"{self.norm:.7g}",
            "overlap M": f"{self.overlap:.7g}",
            "mean v": f"{self.mean:.7g}",
            "replica symmetry": "broken" if self.symmetry_broken else "unbroken",
        }
        if not self._problem.power:
            del rows["cosine"], rows["overlap M"]
        if self.leading:
            rows["leading term"] = f"{self.leading:.7g} sqrt(N)"
        lines = [self.message, *(f"{name:<17} {text}" for name, text in rows.items())]
        return "\n".join(lines).lstrip()


@dataclass(frozen=True, eq=False)
class FreeEnergy(Prediction):
    """The limit of E log sum_x exp(L H) / (L N), and the Gibbs measure behind it.

    Its fields are those of `Prediction`, with the free energy per site as `value`.
    """

    @property
    def inverse_temperature(self) -> float:
        """L."""
        return self._problem.inverse_temperature

    @property
    def entropy(self) -> float:
        """Per site: against counting measure, or normalised length on an interval."""
        return self.maximizers[0].entropy if self.maximizers else -math.inf

    @property
    def entropy_error(self) -> float:
        """Bounds the error of `entropy`."""
        return self.maximizers[0].entropy_error if self.maximizers else 0.0

    @property
    def energy(self) -> float:
        """The Gibbs average of H / N, which is the value less entropy / L."""
        return self.value - self.entropy / self.inverse_temperature

    @property
    def energy_error(self) -> float:
        """Bounds the error of `energy`."""
        return self.error + self.entropy_error / self.inverse_temperature

    @property
    def overlap_distribution(self) -> tuple[FloatArray, FloatArray]:
        """The points and masses of the law of x.x' / N, for two samples near one maximiser."""
        gamma = self.order_parameter
        masses = np.diff(gamma.heights / self.inverse_temperature, prepend=0, append=1)
        return gamma.breaks[masses > 1e-15], masses[masses > 1e-15]


def _regime(problem: Problem, solution: parisi.Solution) -> tuple[Regime, str]:
    """Which regime of the score b4 holds, and what to tell the user."""
    if problem.alpha is not None:
        ridge = "a fitted offset" if problem.alpha == "auto" else f"the ridge {problem.alpha:g}"
        return "corrected", f"Score-corrected with {ridge}, so b4 has no effect."
    if problem.beta.b4 == 0:
        return "well-scored", ""
    mean = f"{solution.mean + 0.0:g}"
    effects = {
        "largest_mean": f"the estimate collapses to the largest mean, whatever the data. {_CURE}",
        "forced_mean": f"the estimate's mean is forced to {mean}, whatever the truth's. {_CURE}",
        "constant": f"the estimate collapses to the constant {mean}. {_CURE}",
        "none": "no vector meets the constraints."
        if problem.mean is None
        else "at a fixed mean, b4 only adds the leading term.",
    }
    if problem.beta.b4 > 0:
        return "positive score", f"Ill scored (b4 > 0): {effects[solution.collapse.name]}"
    return "negative score", f"Ill scored (b4 < 0): {effects[solution.collapse.name]}"


def _nothing(problem: Problem) -> Maximizer:
    """Stands for the maximiser outside C."""
    norm, overlap, mean = (
        math.nan if given is None else given
        for given in (problem.norm, problem.overlap, problem.mean)
    )
    multipliers = Multipliers(math.nan, math.nan, math.nan)
    gamma = OrderParameter(np.zeros(2), np.zeros(1))
    return Maximizer(-math.inf, norm, overlap, mean, math.nan, multipliers, gamma, False)
