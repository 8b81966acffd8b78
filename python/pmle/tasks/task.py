"""A model, a loss, a signal and a space: one estimation problem, in theory and in practice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from pmle._arguments import (
    FloatArray,
    Seed,
    check_fields,
    checked_seed,
    one_of,
    set_fields,
    whole_number,
)
from pmle.beta import Alpha, Beta, as_alpha
from pmle.constraints import bounded, checked_share
from pmle.data import as_matrix
from pmle.estimation import SearchOptions, Windows
from pmle.models import Model, as_model, information
from pmle.penalties import L1, LogPrior, Penalty, as_site
from pmle.rows import RowClass, Rows, UnevenRows, as_rows, uneven_degrees
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space
from pmle.tasks.extrapolation import Extrapolation, extrapolate
from pmle.tasks.layout import Layout, layout_of
from pmle.tasks.sampling import checked_size
from pmle.tasks.simulation import MESSAGE_PASSING, Simulation, Start, simulate
from pmle.tasks.uneven_sampling import sample_rows

if TYPE_CHECKING:
    from pmle.fitting import Ascent, Fit
    from pmle.tasks.message_passing import PosteriorMean
    from pmle.tasks.quadratic import Estimate
    from pmle.theory import Prediction

#: Any other penalty is kept as its table, so that a task can be compared, pickled and described.
_KEPT = (L1, LogPrior, type(None))


@dataclass(frozen=True)
class Task:
    """Data drawn from `model` around a `signal`, and the x in `space` that maximises `loss`.

    Attributes:
        model: The law of an entry of the data.
        loss: What is summed over the pairs and maximised.
        signal: The law of the true entries.
        space: Where each entry of x may lie: a list of values, an `Interval`, a `Sphere` or an
            `Orthant`.
        alpha: None is the plain estimator. A number centres the score and adds that ridge on the
            mean of x, and "auto" fits the score's offset jointly with x.
        well_scored: Overrides the decision whether b4 is zero, as in `information`.
        size: Fixes the share of non-zero entries.
        norm: Fixes the mean of x^2, as a `Sphere` or an `Orthant` does.
        penalty: Subtracted at each entry, as in `solve`.
        rows: How the rows differ, as in `solve`.
        null: "degree" is modularity, which keeps only the loss's score.
        order: Of a spiked tensor, which can be predicted but not sampled.
    """

    model: Model
    loss: Model
    signal: Signal
    space: Space
    alpha: Alpha = None
    _: KW_ONLY
    well_scored: bool | None = None
    size: float | None = None
    norm: float | None = None
    penalty: Penalty | None = None
    rows: Rows | None = None
    null: Literal["degree"] | None = None
    order: int = 2

    def __post_init__(self) -> None:
        space, norm = bounded(self.space, self.signal, self.norm, self.size)
        rows, site = as_rows(self.rows), as_site(space, self.penalty)
        if isinstance(rows, tuple):
            rows = tuple(_tabulated(each, space, self.penalty) for each in rows)
        check_fields(self, model=as_model, loss=as_model)
        set_fields(
            self,
            signal=as_signal(self.signal),
            space=site.space,
            alpha=as_alpha(self.alpha),
            size=None if self.size is None else checked_share(self.size),
            norm=norm,
            penalty=self.penalty if isinstance(self.penalty, _KEPT) else site,
            rows=rows,
            order=whole_number("order", self.order, 2),
        )
        one_of("null", self.null, (None, "degree"))
        if self.null and self.rows is None:
            set_fields(self, rows=uneven_degrees(Signal([1])))
        if self.null and (getattr(self.rows, "kind", None) != "degrees" or self.alpha is not None):
            raise ValueError('null="degree" goes with rows=uneven_degrees(...), and without alpha')

    @property
    def extras(self) -> dict[str, Any]:
        """Those of the last six arguments that were given."""
        names = ("size", "norm", "penalty", "rows", "null")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return given if self.order == 2 else given | {"order": self.order}

    def layout(self, n: int) -> Layout:
        """Each row's class and scale, in the matrices of size n that this task samples and fits."""
        return layout_of(self.rows, self.signal, self.space, self.penalty, n)

    @cached_property
    def beta(self) -> Beta:
        """The information parameters of the loss under the model."""
        return information(self.model, self.loss, well_scored=self.well_scored)

    @property
    def ideal_alpha(self) -> float:
        """The ridge b2 (E x0)^2, with which the corrected estimator acts as a well-scored one."""
        return self.beta.b2 * self.signal.mean**2

    def predict(self, **options: Any) -> Prediction:
        """The limit of the estimator's value and accuracy. `options` are those of `solve`."""
        from pmle.theory import solve

        self._check_score()
        extras = {
            "mean_square" if name == "norm" else name: each for name, each in self.extras.items()
        }
        beta = self.beta._replace(b3=0.0) if self.null else self.beta
        return solve(beta, self.signal, self.space, self.alpha, **extras, **options)

    def sample(
        self,
        n: int,
        seed: Seed = 0,
        *,
        stratified: bool = False,
        sparse: bool = False,
        threads: int | None = None,
    ) -> tuple[Any, FloatArray]:
        """A symmetric n x n matrix Y with a zero diagonal, and the vector x0 planted in it.

        The entries of x0 are independent. With `stratified` they are the signal's quantiles in
        a random order instead, so that x0 has the right proportions in every draw. With
        `sparse`, Y is a SciPy `csr_array`, drawn in time proportional to its non-zero entries.
        """
        self._check_matrix()
        if not sparse:
            checked_size(n)
        return sample_rows(self.model, self.layout(n), seed, stratified, sparse, threads)

    @overload
    def fit(
        self, Y: Any, seed: Seed = 0, *, method: Literal["message_passing"], **options: Any
    ) -> PosteriorMean: ...
    @overload
    def fit(self, Y: Any, seed: Seed = 0, **options: Any) -> Fit | Estimate: ...
    def fit(self, Y: Any, seed: Seed = 0, **options: Any) -> Fit | Estimate | PosteriorMean:
        """The estimate that `predict` describes. `options` are those of `fit`'s search.

        `method="message_passing"` gives the posterior mean under the task's model and signal
        instead, which `state_evolution` predicts. Its options are `absent`, `starts`, `max_rounds`
        and `threads`.

        With a fixed norm, or with rows that differ in more than their missing pairs, the loss is
        taken to second order in w, and the result is an `Estimate`. The rows are those of `layout`.
        """
        from pmle.fitting import fit
        from pmle.tasks.message_passing import posterior_mean

        self._check_matrix()
        if options.get("method") == MESSAGE_PASSING:
            if self.rows is not None:
                raise ValueError(
                    "a task's message passing needs even rows; for others, use cluster"
                )
            del options["method"]
            return posterior_mean(Y, self.model, self.signal, seed, **options)
        self._check_score()
        estimator = self._estimator(options)
        matrix = as_matrix(Y, options.pop("absent", None), options.get("threads"))
        size = None if self.size is None else round(self.size * matrix.n)
        alike = self.rows is None or getattr(self.rows, "kind", None) == "missingness"
        if alike and self.norm is None:
            return fit(matrix, seed=seed, size=size, penalty=self.penalty, **estimator, **options)
        from pmle.tasks.quadratic import maximize_quadratic

        windows = None if self.norm is None else _norm_window(self.norm, self.space, matrix.n)
        search = SearchOptions(seed=checked_seed(seed), size=size, windows=windows, **options)
        b3 = 0.0 if self.null else self.beta.b3
        return maximize_quadratic(
            matrix, self.loss, b3, self.layout(matrix.n), self.alpha, bool(self.null), search
        )

    def ascend(self, Y: Any, seed: Seed = 0, **options: Any) -> Ascent:
        """Projected gradient ascent on the same objective. See `gradient_ascent`."""
        from pmle.fitting import gradient_ascent

        if self.extras:
            raise ValueError(f"gradient ascent takes no {', '.join(self.extras)}; use fit")
        return gradient_ascent(Y, seed=seed, **self._estimator(options), **options)

    def simulate(
        self,
        n: int,
        trials: int = 1,
        seed: Seed = 0,
        *,
        start: Start = "random",
        stratified: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> Simulation:
        """Sample and fit `trials` matrices. The result does not depend on `threads`.

        The search never sees x0, unless `start="truth"` adds a search from there. `options` are
        those of the task's `fit`, such as `effort` or `method="message_passing"`.
        """
        return simulate(self, n, trials, seed, start, stratified, threads, options)

    def extrapolate(
        self,
        sizes: Sequence[int],
        trials: int | Sequence[int],
        seed: Seed = 0,
        *,
        powers: Sequence[float] | None = None,
        **options: Any,
    ) -> Extrapolation:
        """Simulate at each size, and fit limit + sum_k a_k N^-powers[k] to the means.

        `trials` is one number, or one for each size. The powers default to 2/3 and 1, and to 1/2
        and 1 for an ill-scored task. `options` are those of `simulate`.
        """
        return extrapolate(self, sizes, trials, seed, powers, options)

    def _check_matrix(self) -> None:
        if self.order != 2:
            raise ValueError(
                f"a tensor of order {self.order} can be predicted, but not sampled or fitted; "
                "pmle.tensor does that for sparse ones"
            )

    def _check_score(self) -> None:
        """Uneven rows mostly need b4 = 0, since their factors do not say how b4 varies by row."""
        rows = self.rows
        if rows is None or self.null:
            return
        if isinstance(rows, UnevenRows) and rows.kind == "missingness":
            if self.alpha in (0, "auto") or (self.alpha is None and self.beta.b4 == 0):
                return
            raise ValueError('with missing pairs, an ill-scored loss needs alpha="auto" or alpha=0')
        weighted = isinstance(rows, UnevenRows) or any(each.factors != (1, 1, 1) for each in rows)
        if weighted and (self.alpha is not None or self.beta.b4):
            raise ValueError("rows with factors need a well-scored loss (b4 = 0), and no alpha")

    def _estimator(self, options: dict[str, Any]) -> dict[str, Any]:
        """The arguments that make a fit this task's estimator, which `options` must not set."""
        for name in ("loss", "space", "null", "alpha", "size", "groups", "penalty", "windows"):
            if name in options:
                raise TypeError(
                    f"{name}= would change the estimator that this task predicts; "
                    "make another Task, or call pmle.fit"
                )
        score = {"null": None} if self.alpha is None else {"null": "mean", "alpha": self.alpha}
        return {"loss": self.loss, "space": self.space, **score}


def _tabulated(row: RowClass, space: Space, penalty: Penalty | None) -> RowClass:
    own = penalty if row.penalty is None and row.space is not None else row.penalty
    if isinstance(own, _KEPT):
        return row
    site = as_site(row.space or space, own)
    return replace(row, space=site.space, penalty=site)


def _norm_window(norm: float, space: Space, n: int) -> Windows:
    """On a finite space one entry moves the norm by a whole step, so the window holds one."""
    slack = (
        0.501 * max(-space.low, space.high) ** 2 / n if isinstance(space, Finite) else 1e-7 * norm
    )
    return Windows(norm=(norm - slack, norm + slack))
