"""Times of the information parameters, and of a model's own methods."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import differentiate, integrate, special, stats

from harness import Case, report
from pmle import Additive, Bernoulli, Gaussian, Huber, Likelihood, Poisson, Signs, information
from pmle.models import Transformed, estimate_information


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
        "tanh of a spiked matrix": (lambda: (Transformed(np.tanh, 2),) * 2, None),
    }
    for name, (build, baseline) in pairs.items():
        yield Case(f"information: {name}", lambda build=build: information(*build()), baseline)


def cases() -> Iterator[Case]:
    yield from _information_cases()
    generator = np.random.default_rng(0)
    y, more = generator.standard_t(3, 10**5), generator.standard_t(3, 10**6)
    user = Likelihood(_lorentz)
    yield Case(
        "score of a user's function, 10^5 outcomes",
        partial(user.score, y),
        lambda: differentiate.derivative(lambda w, y: _lorentz(y, w), 0.0, args=(y,)),
        ten_times=partial(user.score, more),
    )
    w = generator.uniform(-0.02, 0.02, 10**6)
    for model in (Gaussian(2), Bernoulli(1), Signs(2), Poisson(2, 3), Likelihood(_logistic)):
        name = type(model).__name__
        yield Case(f"{name}.sample, 10^6 outcomes", partial(model.sample, w, generator))
    small, large = (np.triu(generator.normal(size=(n, n)), 1) for n in (800, 2530))
    small, large = small + small.T, large + large.T
    for name, loss in (("Huber", Huber(1, 1)), ("a user's function", user)):
        yield Case(
            f"estimate_information, N = 800, {name}",
            partial(estimate_information, small, loss),
            ten_times=partial(estimate_information, large, loss),
        )


if __name__ == "__main__":
    report(cases())
