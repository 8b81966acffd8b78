"""A model, a loss, a signal and a space: one estimation problem, in theory and in practice."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from pmle._arguments import FloatArray
from pmle.beta import Alpha, Beta, as_alpha
from pmle.models import Model, as_model, information
from pmle.signals import Signal, as_signal
from pmle.spaces import Space, as_space
from pmle.tasks.extrapolation import Extrapolation, extrapolate
from pmle.tasks.sampling import sample_matrix, sample_sparse
from pmle.tasks.simulation import MESSAGE_PASSING, Simulation, Start, simulate

if TYPE_CHECKING:
    from pmle.fitting import Ascent, Fit
    from pmle.tasks.message_passing import PosteriorMean
    from pmle.theory import Prediction


@dataclass(frozen=True)
class Task:
    """Data drawn from `model` around a `signal`, and the x in `space` that maximises `loss`.

    `alpha=None` is the plain estimator. A number centres the score and adds that ridge on the
    mean of x, and "auto" fits the score's offset jointly with x. `well_scored` overrides the
    decision whether b4 is zero, as in `information`.
    """

    model: Model
    loss: Model
    signal: Signal
    space: Space
    alpha: Alpha = None
    _: KW_ONLY
    well_scored: bool | None = None

    def __post_init__(self) -> None:
        checked = {
            "model": as_model("model", self.model),
            "loss": as_model("loss", self.loss),
            "signal": as_signal(self.signal),
            "space": as_space(self.space),
            "alpha": as_alpha(self.alpha),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @cached_property
    def beta(self) -> Beta:
        return information(self.model, self.loss, well_scored=self.well_scored)

    @property
    def ideal_alpha(self) -> float:
        """The ridge b2 (E x0)^2, with which the corrected estimator acts as a well-scored one."""
        return self.beta.b2 * self.signal.mean**2

    def predict(self, **options: Any) -> "Prediction":
        """The limit of the estimator's value and accuracy. `options` are those of `solve`."""
        from pmle.theory import solve

        return solve(self.beta, self.signal, self.space, self.alpha, **options)

    def sample(
        self,
        n: int,
        seed: int = 0,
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
        if sparse:
            return sample_sparse(self.model, self.signal, n, seed, stratified)
        return sample_matrix(self.model, self.signal, n, seed, stratified, threads)

    @overload
    def fit(
        self, Y: Any, seed: int = 0, *, method: Literal["message_passing"], **options: Any
    ) -> "PosteriorMean": ...
    @overload
    def fit(self, Y: Any, seed: int = 0, **options: Any) -> "Fit": ...
    def fit(self, Y: Any, seed: int = 0, **options: Any) -> "Fit | PosteriorMean":
        """The estimate that `predict` describes. `options` are those of `fit`'s search.

        `method="message_passing"` gives the posterior mean under the task's model and signal
        instead, which `state_evolution` predicts. Its options are `absent`, `starts`, `max_rounds`
        and `threads`.
        """
        from pmle.fitting import fit
        from pmle.tasks.message_passing import posterior_mean

        if options.get("method") == MESSAGE_PASSING:
            del options["method"]
            return posterior_mean(Y, self.model, self.signal, seed, **options)
        return fit(Y, seed=seed, **self._estimator(options))

    def ascend(self, Y: Any, seed: int = 0, **options: Any) -> "Ascent":
        """Projected gradient ascent on the same objective. See `gradient_ascent`."""
        from pmle.fitting import gradient_ascent

        return gradient_ascent(Y, seed=seed, **self._estimator(options))

    def simulate(
        self,
        n: int,
        trials: int = 1,
        seed: int = 0,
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
        seed: int = 0,
        *,
        powers: Sequence[float] | None = None,
        **options: Any,
    ) -> Extrapolation:
        """Simulate at each size, and fit limit + sum_k a_k N^-powers[k] to the means.

        `trials` is one number, or one for each size. The powers default to 2/3 and 1, and to 1/2
        and 1 for an ill-scored task. `options` are those of `simulate`.
        """
        return extrapolate(self, sizes, trials, seed, powers, options)

    def _estimator(self, options: dict[str, Any]) -> dict[str, Any]:
        """`options`, with the arguments that make a fit this task's estimator."""
        for name in ("loss", "space", "null", "alpha", "size", "groups"):
            if name in options:
                raise TypeError(
                    f"{name}= would change the estimator that this task predicts; "
                    "make another Task, or call pmle.fit"
                )
        score = {"null": None} if self.alpha is None else {"null": "mean", "alpha": self.alpha}
        return {"loss": self.loss, "space": self.space, **score, **options}
