"""Repeated trials of a task at one size, beside its prediction."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias, get_args

import numpy as np

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    one_of,
    positive_number,
    thread_count,
    whole_number,
)
from pmle._display import Displayed
from pmle._parallel import run_all
from pmle.beta import Alpha, Beta
from pmle.models import Model
from pmle.signals import Signal
from pmle.spaces import Finite, Space
from pmle.tasks.sampling import checked_size, derived_seed

if TYPE_CHECKING:
    from pmle.fitting import Fit
    from pmle.tasks.quadratic import Estimate
    from pmle.theory import Prediction

Start: TypeAlias = Literal["random", "truth"]

MAX_TRIALS = 1_000_000
MESSAGE_PASSING = "message_passing"

_SHORT_WORK = 3000**2  # n^2 effort
_SHORT_PROOF_BITS = 48
_USUAL_RESTARTS = 8
_COSINE_GAP = 0.1


class Simulable(Protocol):
    """What trials need of a `Task`, whose methods run them."""

    @property
    def model(self) -> Model: ...
    @property
    def signal(self) -> Signal: ...
    @property
    def space(self) -> Space: ...
    @property
    def alpha(self) -> Alpha: ...
    @property
    def beta(self) -> Beta: ...
    def predict(self) -> Prediction: ...
    def sample(
        self, n: int, seed: int, *, stratified: bool, threads: int
    ) -> tuple[FloatArray, FloatArray]: ...
    def fit(self, Y: Any, seed: int, **options: Any) -> Fit | Estimate: ...
    def simulate(self, n: int, trials: int, seed: int, **options: Any) -> Simulation: ...


class Average(NamedTuple):
    """A mean over trials, and its standard error: not a number for a single trial."""

    mean: float
    error: float = math.nan

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return "undefined"
        return f"{self.mean:.4f}" + ("" if math.isnan(self.error) else f" +- {self.error:.4f}")


def average(samples: FloatArray) -> Average:
    """Trials in which the quantity is undefined are left out."""
    defined = samples[~np.isnan(samples)]
    mean = float(defined.mean()) if defined.size else math.nan
    if defined.size < 2:
        return Average(mean, math.nan)
    return Average(mean, float(defined.std(ddof=1)) / math.sqrt(defined.size))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Displayed):
    """Estimates from sampled matrices. Each array has one entry a trial.

    Attributes:
        task: What was simulated.
        n: The size N of each matrix.
        start: "truth" when the search also started at the planted vector.
        value: (objective at x - objective at 0) / N.
        cosine: |x . x0| / (|x| |x0|); not a number where either vector is 0.
        norm: S, the mean of x_i^2.
        overlap: M, the mean of x_i x0_i, with its sign.
        mean: v, the mean of x_i.
        blind: With start="truth", the same trials without that start.
        message_passing: Whether x is the posterior mean, and `value` its free energy.
    """

    task: Simulable
    n: int
    start: Start
    value: FloatArray
    cosine: FloatArray
    norm: FloatArray
    overlap: FloatArray
    mean: FloatArray
    blind: Simulation | None = None
    message_passing: bool = False

    @property
    def trials(self) -> int:
        """The number of sampled matrices."""
        return self.value.size

    @property
    def average_value(self) -> Average:
        """The mean of `value`, with its standard error."""
        return average(self.value)

    @property
    def average_cosine(self) -> Average:
        """The mean of `cosine`, with its standard error."""
        return average(self.cosine)

    @cached_property
    def prediction(self) -> Prediction:
        """The task's limit as N grows."""
        return self.task.predict()

    @property
    def predicted_cosine(self) -> float:
        """The limit. Message passing that may also start at the truth reaches the Bayes optimum."""
        from pmle.theory.baselines import bayes, state_evolution

        if not self.message_passing:
            return self.prediction.cosine
        limit = bayes if self.start == "truth" else state_evolution
        return limit(self.task.model.fisher_information, self.task.signal).cosine

    @property
    def predicted_value(self) -> float:
        """The limit, with an ill-scored task's b4 sum_{i<j} x_i x_j / n^(3/2) put back."""
        if self.message_passing:
            return math.nan
        prediction, beta = self.prediction, self.task.beta
        rest = prediction.value
        if prediction.regime == "positive score":  # a constant vector, on which the noise cancels
            rest = beta.b2 * prediction.overlap**2 / 2 - beta.b3 * prediction.norm**2 / 4
        diagonal = beta.b4 * prediction.norm / 2 if self.task.alpha is None else 0.0
        return (prediction.leading * self.n - diagonal) / math.sqrt(self.n) + rest

    @property
    def out_of_reach(self) -> int:
        """In how many trials only the truth led to a better and more accurate estimate."""
        if self.blind is None:
            return 0
        gain = np.nan_to_num(self.cosine) - np.nan_to_num(self.blind.cosine)
        return int(np.sum((self.value > self.blind.value) & (gain > _COSINE_GAP)))

    @property
    def message(self) -> str:
        """What a reader must know to compare these trials with the prediction; often nothing."""
        if self.blind is not None:
            label = "The search also started at the truth, which no real estimator can do."
            if not self.out_of_reach:
                return f"{label} It made no material difference."
            return (
                f"{label} In {self.out_of_reach} of {self.trials} trials that found a better "
                f"estimate, out of the search's own reach: alone, it had value "
                f"{self.blind.average_value} and cosine {self.blind.average_cosine}."
            )
        short = int(np.sum(np.nan_to_num(self.cosine) < self.predicted_cosine - 3 * _COSINE_GAP))
        if short:
            return (
                f"In {short} of {self.trials} trials the cosine falls far short of the prediction. "
                "Either n is too small, or the best estimate is out of the search's reach; "
                'start="truth" tells which.'
            )
        return ""

    def summary(self) -> str:
        """The trials' means beside the prediction."""
        heading = f"N = {self.n}, {self.trials} trial{'s' * (self.trials > 1)}"
        try:
            limits = self.predicted_value, self.predicted_cosine
            predicted = [str(Average(limit)) for limit in limits]
            message = self.message
        except ValueError as error:  # a task outside the theory can still be simulated
            predicted, message = ["none", "none"], f"There is no prediction: {error}."
        rows = [
            ("", "predicted", f"simulated ({heading})"),
            ("value", predicted[0], self.average_value),
            ("cosine", predicted[1], self.average_cosine),
        ]
        lines = [f"{name:<8}{theory:<12}{found}" for name, theory, found in rows]
        return "\n".join([*lines, message]).rstrip()

    __str__ = summary

    def __repr__(self) -> str:
        return (
            f"Simulation(n={self.n}, trials={self.trials}, start={self.start!r}, "
            f"value={self.average_value}, cosine={self.average_cosine})"
        )


def simulate(
    task: Simulable,
    n: int,
    trials: int,
    seed: Seed,
    start: Start,
    stratified: bool,
    threads: int | None,
    options: dict[str, Any],
) -> Simulation:
    n, seed, threads = checked_size(n), checked_seed(seed), thread_count(threads)
    trials = whole_number("trials", trials, 1, MAX_TRIALS)
    one_of("start", start, get_args(Start))
    if "starts" in options:
        raise TypeError('each trial has its own planted vector; use start="truth", not starts=')
    workers = min(threads, trials) if _trials_are_short(task, n, options) else 1
    share = threads // workers

    def trial(index: int) -> list[list[float]]:
        data_seed, search_seed = derived_seed(seed, index, 0), derived_seed(seed, index, 1)
        matrix, planted = task.sample(n, data_seed, stratified=stratified, threads=share)
        fits = [task.fit(matrix, search_seed, threads=share, **options)]
        if start == "truth":
            informed = task.fit(matrix, search_seed, threads=share, starts=planted, **options)
            fits.append(max(fits[0], informed, key=lambda found: found.value))
        return [[found.value, *_accuracy(found.x, planted)] for found in fits]

    columns = np.array(run_all(trial, trials, workers, "Simulating")).transpose(1, 2, 0)
    passing = options.get("method") == MESSAGE_PASSING

    def result(start: Start, blind: Simulation | None) -> Simulation:
        value, cosine, norm, overlap, mean = columns[int(start == "truth")]
        return Simulation(task, n, start, value, cosine, norm, overlap, mean, blind, passing)

    return result(start, result("random", None) if start == "truth" else None)


def _trials_are_short(task: Simulable, n: int, options: dict[str, Any]) -> bool:
    """Whether trials can run side by side, although each holds a matrix and delays Ctrl-C."""
    if options.get("method") == "exact" and isinstance(task.space, Finite):
        return n * math.log2(len(task.space.values)) <= _SHORT_PROOF_BITS
    effort = positive_number("effort", options.get("effort", 1.0))
    restarts = whole_number("restarts", options.get("restarts") or 0)
    return n * n * max(effort, 1.0) * max(restarts / _USUAL_RESTARTS, 1.0) <= _SHORT_WORK


def _accuracy(x: FloatArray, planted: FloatArray) -> list[float]:
    norm, overlap = float(np.mean(x * x)), float(np.mean(x * planted))
    lengths = math.sqrt(norm) * math.sqrt(np.mean(planted * planted))
    return [min(abs(overlap) / lengths, 1.0) if lengths else math.nan, norm, overlap, x.mean()]
