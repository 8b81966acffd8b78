"""Times of the information parameters, and of the methods of models, signals and spaces."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import differentiate, integrate, special, stats

from harness import Case, growing, report
from pmle import (
    Additive,
    Bernoulli,
    Finite,
    Gaussian,
    Huber,
    Interval,
    Likelihood,
    Poisson,
    Quadratic,
    Signal,
    Signs,
    SparseRademacher,
    Transformed,
    estimate_information,
    information,
    information_report,
)


def quadpack(law: Any, score: Callable[[float], float], cuts: list[float]) -> Callable[[], object]:
    """What a user would write, given the score: three integrals, with the kinks pointed out."""
    edges = [-np.inf, *cuts, np.inf]

    def mean(f: Callable[[float], float]) -> float:
        pieces = pairwise(edges)
        return sum(integrate.quad(lambda y: f(y) * law.pdf(y), *ends)[0] for ends in pieces)

    def slope(y: float) -> float:
        return (score(y + 1e-5) - score(y - 1e-5)) / 2e-5

    return lambda: (mean(score), mean(lambda y: score(y) ** 2), mean(slope))


def _lorentz(y: Any, w: Any) -> Any:
    return -np.log1p((y - w) ** 2)


def _logistic(y: Any, w: Any) -> Any:
    return -2 * np.logaddexp((y - w) / 2, (w - y) / 2)


def _exponential(y: Any, w: Any) -> Any:
    return np.where(y >= w, w - y, -np.inf)


def _information_cases() -> Iterator[Case]:
    law = stats.t(3)
    # Each call builds its own objects, so that nothing is timed from a cache.
    pairs = {
        "catalogue pair": (lambda: (Bernoulli(1), Gaussian(2, 0.5)), None),
        "t noise, Huber": (
            lambda: (Additive(law, 2), Huber(1, 1.3)),
            quadpack(law, lambda y: min(max(y, -1.3), 1.3), [-1.3, 1.3]),
        ),
        "t noise, smooth function": (
            lambda: (Additive(law, 2), _lorentz),
            quadpack(law, lambda y: 2 * y / (1 + y * y), []),
        ),
        "t noise, function with kinks": (
            lambda: (Additive(law, 2), lambda y, w: -special.huber(1.3, y - w)),
            quadpack(law, lambda y: min(max(y, -1.3), 1.3), [-1.3, 1.3]),
        ),
        "user's density, its likelihood": (lambda: (Likelihood(_logistic),) * 2, None),
        "user's density, absolute loss": (
            lambda: (Likelihood(_logistic), lambda y, w: -np.abs(y - w)),
            None,
        ),
        "Poisson of rate 10^4, Huber": (lambda: (Poisson(1, 1e4), Huber(1, 1e4)), None),
        "user's density with a hard edge": (lambda: (_exponential, Huber(1, 1)), None),
        "tanh of a spiked matrix": (lambda: (Transformed(np.tanh, 2),) * 2, None),
        "sine of a spiked matrix": (lambda: (Transformed(np.sin, 2),) * 2, None),
        "z + sin 2z of a spiked matrix": (
            lambda: (Transformed(lambda z: z + np.sin(2 * z), 2),) * 2,
            None,
        ),
    }
    for name, (build, baseline) in pairs.items():
        yield Case(f"information: {name}", lambda build=build: information(*build()), baseline)
    yield Case("information_report, Huber", partial(information_report, Gaussian(2), Huber(1, 1)))
    yield Case(
        "fisher_information, Gumbel noise", lambda: Additive(stats.gumbel_r(), 1).fisher_information
    )


def _model_cases() -> Iterator[Case]:
    generator = np.random.default_rng(0)
    y, more = generator.standard_t(3, 10**5), generator.standard_t(3, 10**6)
    user = Likelihood(_lorentz)
    yield Case(
        "Model.score of a user's function, 10^5 outcomes",
        partial(user.score, y),
        lambda: differentiate.derivative(lambda w, y: _lorentz(y, w), 0.0, args=(y,)),
        ten_times=partial(user.score, more),
    )
    w = generator.uniform(-0.02, 0.02, 10**6)
    laws = [
        Gaussian(2),
        Bernoulli(1),
        SparseRademacher(1, 0.3),
        Signs(2),
        Poisson(2, 3),
        Additive(stats.t(3), 2),
        Transformed(np.tanh, 2),
        Likelihood(_logistic),
    ]
    for model in laws:
        name = type(model).__name__
        yield Case(f"Model.sample, {name}, 10^6 outcomes", partial(model.sample, w, generator))
    for model in (*laws, Huber(1, 1), Quadratic(2)):
        source = model if model in laws else laws[0]
        y = source.sample(w[: 10**5], generator)
        yield Case(
            f"g, Model.derivative and Model.curvature, {type(model).__name__}, 10^5 outcomes",
            lambda g=model, y=y: (g(y, w[: y.size]), g.derivative(y, w[: y.size]), g.curvature(y)),
        )


def _signal_and_space_cases() -> Iterator[Case]:
    small, large = (np.random.default_rng(0).normal(size=n) for n in (10**5, 10**6))
    yield Case("Signal.sparse_rademacher", partial(Signal.sparse_rademacher, 1e-3))
    yield Case("Signal.uniform", Signal.uniform)
    calls = {
        "Signal.from_vector": Signal.from_vector,
        "Finite.project on 33 values": Finite(np.linspace(-1, 1, 33)).project,
        "Interval.project": Interval(-1, 1).project,
    }
    for name, call in calls.items():
        yield growing(f"{name}, 10^5 entries", call, small, large)
    for law in (stats.beta(2, 3), stats.poisson(1000)):
        yield Case(f"Signal.from_scipy, {law.dist.name}", partial(Signal.from_scipy, law))
    draw = Signal(small[: 10**4]).sample
    yield growing("Signal.sample, 10^4 atoms, 10^4 entries", draw, 10**4, 10**5)


def _estimate_cases() -> Iterator[Case]:
    generator, user = np.random.default_rng(0), Likelihood(_lorentz)
    small, large = (np.triu(generator.normal(size=(n, n)), 1) for n in (800, 2530))
    small, large = small + small.T, large + large.T
    yield Case("estimate_information, N = 10", partial(estimate_information, small[:10, :10], user))
    for name, loss in (("Huber", Huber(1, 1)), ("a user's function", user)):
        yield Case(
            f"estimate_information, N = 800, {name}",
            partial(estimate_information, small, loss),
            ten_times=partial(estimate_information, large, loss),
        )


def cases() -> Iterator[Case]:
    yield from _information_cases()
    yield from _model_cases()
    yield from _signal_and_space_cases()
    yield from _estimate_cases()


if __name__ == "__main__":
    report(cases())
