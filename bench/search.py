"""Times `ground_state` on each space, size and awkward matrix. search_peers.py has the peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dimod
import networkx as nx
import numpy as np

import pmle
from graph_problems import planted
from harness import Case, full_run, report, threaded
from pmle.dimod import GroundStateSampler
from pmle.estimation import Windows
from search_problems import Matrix, goe


def search(
    couplings: Matrix, *space: Any, threads: int = 1, **options: Any
) -> Callable[[], object]:
    return partial(pmle.ground_state, couplings, *space, threads=threads, **options)


def case(name: str, couplings: Matrix, *space: Any, **options: Any) -> Case:
    run = partial(search, couplings, *space, **options)
    return Case(f"ground_state, {name}, N = {len(couplings)}", run(), two_threads=run(threads=2))


def sparse_cases() -> Iterator[Case]:
    small, large = (-planted(n, 5, 0, False)[0] for n in (5000, 50_000))
    for effort in (0.02, 1):
        calls = (partial(pmle.ground_state, graph, effort=effort) for graph in (small, large))
        name = f"ground_state, Max-Cut, 5000 nodes, effort {effort}"
        yield threaded(name, next(calls), ten_times=next(calls))
    models = (
        dimod.generators.ran_r(1, nx.gnm_random_graph(n, 3 * n, 0), seed=0) for n in (500, 5000)
    )
    calls = (partial(GroundStateSampler().sample, model, seed=0) for model in models)
    yield threaded("GroundStateSampler.sample, 500 spins", next(calls), ten_times=next(calls))


def cases() -> Iterator[Case]:
    for n in (10, 100, 250):
        yield Case(f"ground_state, +-1, N = {n}", search(goe(n)), ten_times=search(goe(10 * n)))
    yield case("+-1", goe(2500))
    yield case("+-1, effort 0.05", goe(2500), effort=0.05)

    n = 1000
    couplings, random = goe(n), np.random.default_rng(0)
    binary, ternary = pmle.Finite([0, 1]), pmle.Finite([-1, 0, 1])
    yield case("+-1", couplings)
    yield case("+-1, effort 20", couplings, effort=20)
    yield case("{0, 1}", couplings, binary, quartic=1 / n)
    for count in (3, 5, 7, 9, 33):
        space = pmle.Finite(np.linspace(-1, 1, count))
        yield case(f"{count} values", couplings, space, quartic=1 / n)
    for end in (1, 10):
        yield case(f"[-{end}, {end}]", couplings, pmle.Interval(-end, end), quartic=1 / n)
    for size in (1, 50):
        yield case(f"{{0, 1}}, size {size}", couplings, binary, size=size)
    truth = random.choice([-1, 1], n)
    windows = Windows(norm=(0.49, 0.51), overlap=(0.29, 0.31), truth=truth)
    yield case("3 values, windows", couplings, ternary, windows=windows)
    yield case("3 values, quartic matrix", couplings, ternary, quartic=(couplings > 0) * 2 / n)
    yield case("+-1, snr 30", couplings + 30 * np.outer(truth, truth) / n)
    yield case("+-1, large negative mean", couplings - 1e3)
    yield case("+-1, Cauchy", couplings / (goe(n, 1) + np.eye(n)))
    yield case("+-1, float32", couplings.astype(np.float32))
    yield case("+-1, with a bound", couplings, bound=True)
    yield case("[-1, 1]", goe(2500), pmle.Interval(-1, 1), quartic=1 / 2500)
    yield case("+-1, exact", goe(40), method="exact")
    yield case("+-1, exact", goe(60), method="exact")
    yield case("3 values, exact", goe(30), ternary, quartic=1 / 30, method="exact")
    yield from sparse_cases()
    if full_run():
        yield case("+-1", goe(20_000))


if __name__ == "__main__":
    report(cases())
