"""Times the default fit of planted graphs against regularised spectral clustering.

`--full` adds 1e6 and 1e7 nodes.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pmle
from graph_problems import accuracy, planted, spectral
from harness import Case, full_run, report, threaded

DEGREE, SNR = 10, 3


def default_fit(n: int) -> Iterator[Case]:
    graph, groups = planted(n, DEGREE, SNR)
    run = partial(pmle.fit, graph)
    found, peer = run(), partial(spectral, graph) if n <= 1_000_000 else None
    scores = f"{accuracy(found.x, groups):.1%} right"
    if peer:
        scores += f", spectral {accuracy(peer(), groups):.1%}"
    name = f"fit, {n:,} nodes ({scores})"
    yield threaded(name, run, peer)
    if peer:
        yield Case(f"Fit.check, {n:,} nodes", partial(found.check, threads=1))


def other_calls(n: int) -> Iterator[Case]:
    graph = (planted(n, DEGREE, 4, False)[0] > 0) * 1.0
    model = pmle.Bernoulli(0.6 * DEGREE / np.sqrt(n), DEGREE / n)
    task = pmle.Task(model, model, pmle.Signal.rademacher(), pmle.Finite([-1, 1]))
    calls = {
        "fit, least squares": partial(pmle.fit, graph, "squares"),
        'fit, "huber"': partial(pmle.fit, graph, "huber"),
        "fit, Bernoulli loss": partial(pmle.fit, graph, model),
        "fit, {-1, 0, 1}": partial(pmle.fit, graph, space=pmle.Finite([-1, 0, 1])),
        "fit, interval": partial(pmle.fit, graph, space=pmle.Interval(-1, 1)),
        "fit, {0, 1}, size N / 10": partial(
            pmle.fit, graph, None, pmle.Finite([0, 1]), size=n // 10
        ),
        "ground_state, Max-Cut": partial(pmle.ground_state, -graph),
        "Task.sample": partial(task.sample, n, sparse=True),
    }
    for name, call in calls.items():
        yield threaded(f"{name}, {n:,} nodes", call)


def cases() -> Iterator[Case]:
    for n in (2000, 20_000, 100_000):
        yield from default_fit(n)
    yield from other_calls(20_000)
    if full_run():
        yield from default_fit(1_000_000)
        yield from default_fit(10_000_000)


if __name__ == "__main__":
    report(cases())
