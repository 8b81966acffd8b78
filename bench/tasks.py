"""Times of sampling, simulation, comparison and pmle reproduce. Ten times the size is in pairs."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

from harness import Case, command, growing, report, threaded
from pmle import Additive, Bernoulli, Finite, Gaussian, Huber, Interval, Likelihood, Signal, Task
from pmle.cli.forecast import predict
from pmle.tasks import equivalence, least_squares, universal_task

SIGNS = (Signal.rademacher(), Finite([-1, 1]))


def numpy_spiked(n: int) -> np.ndarray:
    """The usual three lines."""
    generator = np.random.default_rng(0)
    x0, noise = generator.choice([-1.0, 1.0], n), generator.standard_normal((n, n))
    return (noise + noise.T) / np.sqrt(2) + 1.5 / np.sqrt(n) * np.outer(x0, x0)


def cases() -> Iterator[Case]:
    spiked = Task(Gaussian(1.5), Gaussian(1.5), *SIGNS)
    for n in (10, 790, 2500, 7000, 20_000):
        yield Case(
            f"Task.sample, Gaussian, N = {n}",
            partial(spiked.sample, n, threads=1),
            baseline=partial(numpy_spiked, n) if n <= 2500 else None,
            two_threads=partial(spiked.sample, n, threads=2) if n >= 2500 else None,
            ten_times=partial(spiked.sample, 2500, threads=1) if n == 790 else None,
            full_only=n > 7000,
        )
    models = {
        "block model": Bernoulli(0.75),
        "t noise": Additive(stats.t(3), 2),
        "user's density": Likelihood(lambda y, w: -np.abs(y - w) - np.log(2)),
    }
    for name, model in models.items():
        sample = partial(Task(model, model, *SIGNS).sample, 2500)
        yield threaded(f"Task.sample, {name}, N = 2500", sample)
    robust = Task(Gaussian(2), Huber(2, 1), Signal.rademacher(), Interval(-1, 1))
    for name, task, n, trials in (
        ("+-1", spiked, 10, 100),
        ("+-1", spiked, 300, 20),
        ("+-1", spiked, 2500, 4),
        ("+-1", spiked, 20_000, 1),
        ("Huber loss, interval", robust, 250, 8),
    ):
        simulate = partial(task.simulate, n, trials)
        yield Case(
            f"Task.simulate, {name}, N = {n}, {trials} trials",
            partial(simulate, threads=1),
            two_threads=partial(simulate, threads=2),
            full_only=n > 2500,
        )
    yield Case(
        "Task.simulate from the truth, N = 300, 20 trials",
        partial(spiked.simulate, 300, 20, start="truth", threads=1),
    )
    yield Case("Simulation.summary", spiked.simulate(100, 20).summary)
    small, large = spiked.sample(200)[0], spiked.sample(2000)[0]
    yield growing("Task.fit, N = 200", partial(spiked.fit, threads=1), small, large)
    passing = partial(spiked.fit, method="message_passing", threads=1)
    yield growing("Task.fit by message passing, N = 200", passing, small, large)
    yield growing("Task.ascend, N = 200", partial(spiked.ascend, threads=1), small, large)
    yield Case(
        "Task.extrapolate, N = 32 to 256, 20 trials each",
        partial(spiked.extrapolate, [32, 64, 128, 256], 20, threads=1),
    )
    yield Case("Task, with its beta", lambda: Task(Gaussian(2), Huber(2, 1), *SIGNS).beta)
    yield Case("Task.predict", spiked.predict)
    yield Case("predict (baseline: Task.predict)", partial(predict, 1.5), spiked.predict)
    yield threaded("predict, with 8 trials at N = 1000", partial(predict, 1.5, simulate=1000))
    block = Task(Bernoulli(0.75), Bernoulli(0.75), *SIGNS)
    box = universal_task(block, space=Interval(-1, 1))
    yield Case("universal_task", partial(universal_task, block))
    yield Case("equivalence, by parameters", partial(equivalence, spiked, block))
    yield Case("equivalence, by maximisers", partial(equivalence, spiked, box))
    yield Case("least_squares, t noise", lambda: least_squares(Additive(stats.t(3), 2)).verdict)
    yield Case("LeastSquares.task", partial(least_squares(Bernoulli(0.75)).task, *SIGNS))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("figure1", "figure2", "transition", "critical", "experiments", "ground-state"):
            run = command("reproduce", name, "--out", folder)
            yield Case(f"pmle reproduce {name}", run, full_only=name != "figure1")


if __name__ == "__main__":
    report(cases())
