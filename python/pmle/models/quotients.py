"""The information parameters as limits of difference quotients, taken after averaging.

With D_h(y) = (g(y, h) - g(y, -h)) / 2h, and E_t the mean under the model at w = t,

    b4 = E_0 D_h,    b1 = Var_0 D_h,    b3 = -E_0 (g(y, h) - 2 g(y, 0) + g(y, -h)) / h^2,
    b2 = (E_t D_h - E_-t D_h) / 2t,

in the limit of small h and t. The averages are smooth in h and t even where g has a kink or the
support moves, so a few steps that halve can be extrapolated to 0.
"""

import math
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray
from pmle.beta import Beta
from pmle.models.differences import EPSILON
from pmle.models.limits import limit_at_zero
from pmle.models.outcomes import Outcomes, Scored, Shifted, Varying, check_normalised
from pmle.models.steps import loss_step, rounding_size
from pmle.models.sums import Atoms, Estimate, bulk_width

_LEVELS = 7  # steps in a batch
_BATCHES = 4
_TARGET = 2e-9  # this and the next are relative to each parameter's natural size
WORST_ERROR = 1e-3
_NEGLIGIBLE_LOSS = 1e-7  # the probability on which a loss may overflow unnoticed


class Divergence(ValueError):
    """One of the expectations that the theory needs does not exist."""


class LogLikelihood(Protocol):
    """What integration needs of a `Model`, whose own Fisher information it computes."""

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray: ...
    def score(self, y: ArrayLike) -> FloatArray: ...
    def curvature(self, y: ArrayLike) -> FloatArray: ...
    @property
    def outcomes(self) -> Outcomes: ...
    @property
    def analytic(self) -> bool: ...
    @property
    def score_terms(self) -> float: ...
    @property
    def location_snr(self) -> float | None: ...


class _Scores(NamedTuple):
    """One row a step."""

    value: FloatArray  # D less a typical score; 0 where it is lost
    size: FloatArray  # what its rounding error follows
    lost: np.ndarray  # where g is not finite


class Pair:
    """A model and a loss, with the steps that suit them."""

    def __init__(self, model: LogLikelihood, loss: LogLikelihood) -> None:
        self.model, self.loss, self.outcomes = model, loss, model.outcomes
        outcomes = self.outcomes
        self.transform = outcomes.transform if isinstance(outcomes, Scored) else np.asarray
        typical = self.transform(outcomes.measure.typical)
        defined = np.isfinite(loss(typical, 0.0))
        self.example = typical[~defined][:1].tolist()
        if not defined.any():
            raise self._undefined()
        typical = typical[defined]
        self.step, self.floor = 1.0, 0.0
        if not loss.analytic:
            # Where g depends on y - snr w, a power of two for snr w is subtracted exactly.
            unit = 1 / abs(loss.location_snr or 1.0)
            self.step = unit * loss_step(lambda y, w: loss(y, unit * w), typical)
            self.floor = rounding_size(loss, typical, self.step)
        # Scores are summed as departures from a typical one, so a large b4 costs b1 no digits.
        self.centre, self.rarity, usual = 0.0, 1.0, typical
        if isinstance(measure := outcomes.measure, Atoms):  # whose typical points may be very rare
            usual = self.transform(measure.points[[measure.masses.argmax()]])
            self.rarity = float(np.sort(measure.masses)[:-1].sum()) or 1.0
        scores = self._scores(usual, np.array([[self.step / 64]])).value[0]
        self.centre = float(np.sort(scores)[scores.size // 2])
        # A shift of the noise is a shift of w for such a loss, so b2 follows from b3.
        self.ratio = None
        if isinstance(outcomes, Shifted) and (loss.location_snr or outcomes.snr == 0):
            self.ratio = outcomes.snr / (loss.location_snr or 1.0)
        self.model_step = self._model_step(typical)

    def _model_step(self, typical: FloatArray) -> float:
        if isinstance(self.outcomes, Varying):
            return self.outcomes.step
        if isinstance(self.outcomes, Shifted) and self.outcomes.snr:
            width = bulk_width(typical) or 1.0
            return 2.0 ** round(math.log2(width / 8)) / abs(self.outcomes.snr)
        return math.inf

    def limits(self, everything: bool) -> tuple[Beta, Beta]:
        """The parameters and their errors. Without `everything`, only b1 is to be trusted."""
        wanted = slice(None) if everything else slice(1)
        rows: list[Estimate] = []
        for batch in range(_BATCHES):
            shares = np.exp2(-np.arange(batch * _LEVELS, (batch + 1.0) * _LEVELS))[:, None]
            with np.errstate(all="ignore"):
                rows.append(self._quotients(shares, everything))
            values, noises = (np.hstack(part) for part in zip(*rows, strict=True))
            beta, error = np.array(list(map(limit_at_zero, values.tolist(), noises.tolist()))).T
            beta[0] = max(beta[0], 0.0)
            sizes = self._natural_sizes(Beta(*beta))
            settled = (error <= _TARGET * sizes) | (error <= 2 * noises[:, -1])
            if settled[wanted].all():
                break
        allowed = WORST_ERROR * sizes
        # Rare outcomes force a short step, which makes the natural size of b3 too large.
        allowed[2] = min(allowed[2], max(abs(beta[2]), math.sqrt(self.rarity) * sizes[2]) / 3)
        failed = ~(error <= allowed)[wanted]
        if failed.any():
            raise self._unsettled(int(failed.argmax()), in_a_tail=bool(np.isinf(noises[0]).any()))
        error[0] += EPSILON * self.loss.score_terms**2  # from outcomes within rounding of a jump
        # The regime depends on this bound, so it gets a wide margin.
        error[3] = 4 * error[3] + (1e-13 if self.loss.analytic else 1e-11) * math.sqrt(beta[0])
        return Beta(*beta.tolist()), Beta(*error.tolist())

    def _natural_sizes(self, beta: Beta) -> FloatArray:
        spread = max(math.sqrt(beta.b1), 1e-6 * abs(beta.b4))
        if not self.loss.analytic:
            spread = max(spread, 1e-3 * abs(beta.b3) * self.step)
        if spread == 0:
            return np.full(4, np.inf)
        # A parameter that vanishes is judged against what the score's spread could have given.
        slope = spread / self.model_step if math.isfinite(self.model_step) else math.inf
        curvature = math.inf if self.loss.analytic and beta.b3 == 0 else 0.1 * spread / self.step
        return np.maximum(np.abs(beta), [spread**2, 0.1 * slope, curvature, spread])

    def _quotients(self, shares: FloatArray, everything: bool) -> Estimate:
        """The (4, levels) parameters at these shares of the first steps."""
        steps = self.step * (shares[:1] if self.loss.analytic else shares)
        with_slopes = everything and self.ratio is None
        integrand = partial(self._integrand, steps, shares if with_slopes else None)
        value, error = self.outcomes.measure.expect(integrand, exact=self.loss.analytic)
        check_normalised(value[0] if np.isfinite(error[0]) else math.inf, 0.0)
        cuts = np.cumsum([1, 1, *[len(steps)] * 4, len(shares)])
        _, undefined, lost, mean, square, curvature, slope, moved_out = np.split(
            value / value[0], cuts
        )
        mass_error, _, _, mean_error, square_error, curvature_error, slope_error, _ = np.split(
            error, cuts
        )
        self._check_defined(undefined[0], lost)
        if self.ratio is not None:
            slope, slope_error = self.ratio * curvature, abs(self.ratio) * curvature_error
        elif not everything:
            slope = slope_error = np.zeros(1)
        elif isinstance(self.outcomes, Varying):
            slope, slope_error, moved_out = self._slopes_between_laws(self.outcomes, shares)
        self._check_defined(undefined[0], moved_out)

        def rows(*parts: FloatArray) -> FloatArray:
            return np.array([np.broadcast_to(part, len(shares)) for part in parts])

        bounds = rows(
            square_error + 2 * np.abs(mean) * mean_error, slope_error, curvature_error, mean_error
        )
        bounds += (mass_error + 4 * undefined) * np.abs(
            rows(square, slope, curvature, np.sqrt(square))
        )
        bounds[np.isnan(bounds)] = np.inf
        return Estimate(rows(square - mean**2, slope, curvature, self.centre + mean), bounds)

    def _integrand(
        self, steps: FloatArray, shares: FloatArray | None, z: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Rows: 1; where g is undefined at 0, and at each step; D; D^2; -g''; and b2's terms."""
        y = self.transform(z)
        if self.loss.analytic:
            score, size, lost = self._scores(y, steps)
            curvature = self.loss.curvature(y)[None]
            curvature_size, undefined = np.abs(curvature) + self.loss.score_terms**2, lost
        else:
            table = self.loss(y, np.r_[[[0.0]], steps, -steps])
            at_zero, up, down = table[:1], *np.split(table[1:], 2)
            score, size, _ = self._differences(up, down, steps)
            curvature = ((at_zero - up) + (at_zero - down)) / steps**2
            curvature_size, lost, undefined = (
                4 * size / steps,
                ~np.isfinite(curvature),
                ~np.isfinite(at_zero),
            )
        if lost.any():
            curvature[lost] = curvature_size[lost] = 0.0
            self.example = self.example or y[undefined[0]][:1].tolist()
        marks = [np.ones((1, z.size)), undefined, lost]
        values = [*marks, score, score**2, curvature]
        sizes = [*marks, size, 2 * np.abs(score) * size, curvature_size]
        if shares is not None and isinstance(self.outcomes, Scored):
            true_score = self.outcomes.score(z)
            values.append(score * true_score)
            sizes.append(size * np.abs(true_score))
        elif shares is not None and isinstance(self.outcomes, Shifted):
            t, shift = self.model_step * shares, self.outcomes.snr * self.model_step * shares
            ahead, behind = (self._scores(y + by, self.step * shares) for by in (shift, -shift))
            values += [(ahead.value - behind.value) / (2 * t), ahead.lost | behind.lost]
            sizes += [(ahead.size + behind.size) / t, values[-1]]
        return np.concatenate(values), np.concatenate(sizes)

    def _scores(self, y: FloatArray, steps: FloatArray) -> _Scores:
        with np.errstate(all="ignore"):
            if self.loss.analytic:
                score = np.atleast_2d(self.loss.score(y))
                return self._centred(score, np.abs(score) + self.loss.score_terms)
            return self._differences(self.loss(y, steps), self.loss(y, -steps), steps)

    def _differences(self, up: FloatArray, down: FloatArray, steps: FloatArray) -> _Scores:
        size = (np.maximum(np.abs(up), np.abs(down)) + self.floor) / steps
        return self._centred((up - down) / (2 * steps), size)

    def _centred(self, score: FloatArray, size: FloatArray) -> _Scores:
        score, lost = score - self.centre, ~np.isfinite(score)
        if lost.any():
            score[lost] = size[lost] = 0.0
        return _Scores(score, size, lost)

    def _slopes_between_laws(self, outcomes: Varying, shares: FloatArray) -> FloatArray:
        """Rows: b2 at each share, its error, and the probability on which g is undefined."""

        def means(t: float, step: FloatArray) -> FloatArray:
            def integrand(y: FloatArray) -> tuple[FloatArray, FloatArray]:
                score, size, lost = self._scores(y, step)
                ones = np.ones_like(score)
                return np.concatenate([ones, score, lost]), np.concatenate([ones, size, lost])

            (mass, total, lost), error = outcomes.at(t).expect(integrand, self.loss.analytic)
            return np.array(
                [total / mass / (2 * t), (error[1] + abs(total) * error[0]) / abs(t), lost]
            )

        steps = zip(outcomes.step * shares[:, 0], self.step * shares[:, None], strict=True)
        return np.transpose([means(t, step) + means(-t, step) for t, step in steps])

    def _check_defined(self, undefined: float, lost: FloatArray) -> None:
        if undefined > _NEGLIGIBLE_LOSS:
            raise self._undefined()
        lost = lost - undefined
        # Of N^2 pairs with w near 1/sqrt(N), fewer than N may fall where the loss is infinite.
        if len(lost) > 1 and lost[-1] > 1e-9 and lost[-1] > 0.24 * lost[-2]:
            raise Divergence(
                f"the loss {self.loss!r} is undefined at the needed w: however small w is, it is "
                "not finite at too many outcomes, as when its support moves with w. Use a loss "
                "that is finite everywhere, such as Gaussian or Huber"
            )

    def _undefined(self) -> ValueError:
        where = f", such as y = {self.example[0]:.6g}" if self.example else ""
        return ValueError(
            f"the loss {self.loss!r} is undefined at w = 0: it is not finite at outcomes that "
            f"the model gives{where}"
        )

    def _unsettled(self, index: int, in_a_tail: bool) -> Divergence:
        if index == 0 and in_a_tail:
            return Divergence(
                f"the variance of the score (b1) diverges: the tails of {self.model!r} are too "
                f"heavy for {self.loss!r}. A loss with a bounded score, such as Huber, has a "
                "prediction"
            )
        name = ("the variance of the score (b1)", "b2", "the curvature (b3)", "b4")[index]
        return Divergence(
            f"{name} diverges, or cannot be resolved in float64, for the model {self.model!r} and "
            f"the loss {self.loss!r}: the loss may have a jump, a pole, or a kink at an outcome "
            "of positive probability; or the noise may be too narrow for its distance from 0, or "
            "an outcome too rare"
        )
