"""Times of sampling, simulation, comparison and pmle reproduce. Ten times the size is in pairs."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

from harness import Case, command, report
from pmle import Additive, Bernoulli, Finite, Gaussian, Interval, Likelihood, Signal, Task
from pmle.tasks import equivalence, least_squares, universal_task

SIGNS = (Signal.rademacher(), Finite([-1, 1]))


def numpy_spiked(n: int) -> np.ndarray:
    """The usual three lines."""
    generator = np.random.default_rng(0)
    x0, noise = generator.choice([-1.0, 1.0], n), generator.standard_normal((n, n))
    return (noise + noise.T) / np.sqrt(2) + 1.5 / np.sqrt(n) * np.outer(x0, x0)


def cases() -> Iterator[Case]:
    spiked = Task(Gaussian(1.5), Gaussian(1.5), *SIGNS)
    for n in (10, 790, 2500, 20_000):
        yield Case(
            f"Task.sample, Gaussian, N = {n}",
            partial(spiked.sample, n, threads=1),
            baseline=partial(numpy_spiked, n) if n <= 2500 else None,
            two_threads=partial(spiked.sample, n, threads=2) if n >= 2500 else None,
            ten_times=partial(spiked.sample, 2500, threads=1) if n == 790 else None,
            full_only=n > 2500,
        )
    models = {
        "block model": Bernoulli(0.75),
        "t noise": Additive(stats.t(3), 2),
        "user's density": Likelihood(lambda y, w: -np.abs(y - w) - np.log(2)),
    }
    for name, model in models.items():
        sample = partial(Task(model, model, *SIGNS).sample, 2500)
        yield Case(
            f"Task.sample, {name}, N = 2500",
            partial(sample, threads=1),
            two_threads=partial(sample, threads=2),
        )
    for n, trials in ((10, 100), (300, 20), (2500, 4)):
        simulate = partial(spiked.simulate, n, trials)
        yield Case(
            f"Task.simulate, N = {n}, {trials} trials",
            partial(simulate, threads=1),
            two_threads=partial(simulate, threads=2),
        )
    yield Case(
        "Task.extrapolate, N = 32 to 256, 20 trials each",
        partial(spiked.extrapolate, [32, 64, 128, 256], 20, threads=1),
    )
    yield Case("Task.predict", spiked.predict)
    block = Task(Bernoulli(0.75), Bernoulli(0.75), *SIGNS)
    box = universal_task(block, space=Interval(-1, 1))
    yield Case("equivalence, by parameters", partial(equivalence, spiked, block))
    yield Case("equivalence, by maximisers", partial(equivalence, spiked, box))
    yield Case("least_squares, t noise", lambda: least_squares(Additive(stats.t(3), 2)).verdict)
    yield Case("pmle reproduce table", command("reproduce", "table"))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("figure1", "figure2"):
            yield Case(f"pmle reproduce {name}", command("reproduce", name, "--out", folder))
    for name in ("experiments", "ground-state"):
        yield Case(f"pmle reproduce {name}", command("reproduce", name), full_only=True)


if __name__ == "__main__":
    report(cases())
