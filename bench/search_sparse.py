"""Time to equal quality on sparse graphs, on one thread: pmle against dwave-samplers and OpenJij.

A solver's time is that of the quickest rung of its ladder at which the median run reaches the
target. pmle is timed from a SciPy matrix, and a peer from its own model. FOLDER holds the Gset.
"""

import argparse
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dimod
import igraph
import numpy as np
import openjij
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse

import pmle

BEST_CUTS = {"G14": 3064, "G22": 13359, "G55": 10299, "G70": 9595, "G81": 14060}
REGULAR_CUT, LATTICE_VALUE = 0.9241, 1.7876  # an edge and a site, for large N
Run = Callable[[int], float]  # from a seed to a value


class Instance(NamedTuple):
    name: str
    couplings: Any
    target: float  # for sum_{i<j} J_ij x_i x_j


def max_cut(name: str, weights: Any, best: float) -> Instance:
    return Instance(name, -weights, 2 * 0.995 * best - weights.sum() / 2)


def symmetric(n: int, first: Any, second: Any, weights: Any) -> Any:
    half = sparse.coo_array((weights, (first, second)), (n, n), dtype=float)
    return (half + half.T).tocsr()


def regular_graph(n: int) -> Any:
    random.seed(n)
    first, second = np.array(igraph.Graph.K_Regular(n, 3).get_edgelist(), np.int32).T
    return symmetric(n, first, second, np.ones(len(first)))


def lattice(side: int) -> Any:
    sites = np.arange(side**3, dtype=np.int32).reshape(side, side, side)
    neighbours = np.concatenate([np.roll(sites, 1, axis).ravel() for axis in range(3)])
    signs = np.random.default_rng(side).choice([-1, 1], len(neighbours))
    return symmetric(sites.size, np.tile(sites.ravel(), 3), neighbours, signs)


def instances(folder: Path) -> Iterator[Instance]:
    for name, best in BEST_CUTS.items():
        yield max_cut(name, pmle.read_matrix(folder / f"{name}.txt").values, best)
    yield max_cut("3-regular", regular_graph(100_000), REGULAR_CUT * 150_000)
    yield Instance("3-D lattice", lattice(46), 0.99 * LATTICE_VALUE * 46**3)


def peers(couplings: Any) -> dict[str, Callable[[int, int], float]]:
    """Each takes sweeps and a seed. Both cool from 0.6 to 0.15 times the root mean degree."""
    n, upper = couplings.shape[0], sparse.triu(couplings).tocoo()
    hot, cold = (1 / (share * math.sqrt(couplings.nnz / n)) for share in (0.6, 0.15))
    model = dimod.BQM.from_numpy_vectors(np.zeros(n), (*upper.coords, -upper.data), 0, "SPIN")
    own_model = openjij.BinaryQuadraticModel(
        dict(model.linear), dict(model.quadratic), "SPIN", sparse=True
    )

    def dwave(sweeps: int, seed: int) -> float:
        sampler = SimulatedAnnealingSampler()
        found = sampler.sample(model, beta_range=(hot, cold), num_sweeps=sweeps, seed=seed)
        return -found.record.energy[0]

    def jij(sweeps: int, seed: int) -> float:
        found = openjij.SASampler().sample(own_model, hot, cold, sweeps, sparse=True, seed=seed + 1)
        return -found.record.energy[0]

    return {"dwave-samplers": dwave, "OpenJij": jij}


def first_to_reach(
    ladder: Callable[[Any], Run], rung: float, target: float, seeds: int, most_seconds: float
) -> tuple[float, float, bool]:
    """The median seconds, the rung, and whether it reached the target. Rungs rise by sqrt 2."""
    while True:
        values, times = [], []
        for seed in range(seeds):
            start = time.thread_time()
            values.append(ladder(rung)(seed))
            times.append(time.thread_time() - start)
            if sum(value < target for value in values) > seeds // 2:
                break  # the median can no longer reach the target
        seconds, reached = statistics.median(times), statistics.median(values) >= target
        if reached or seconds > most_seconds:
            return seconds, rung, reached
        rung *= math.sqrt(2)


def compare(instance: Instance, most_seconds: float) -> str:
    name, couplings, target = instance
    large = couplings.shape[0] > 10_000

    def ours(effort: float) -> Run:
        return lambda seed: pmle.ground_state(couplings, effort=effort, seed=seed, threads=1).value

    results = []
    for peer, anneal in peers(couplings).items():
        seconds, sweeps, reached = first_to_reach(
            lambda rung, anneal=anneal: partial(anneal, round(rung)),
            512 if large else 64,
            target,
            1 if large else 9,
            most_seconds,
        )
        results.append((not reached, seconds, f"{peer}, {sweeps:.0f} sweeps"))
        most_seconds = min(most_seconds, seconds)
    missed, peer_seconds, peer = min(results)
    seconds, effort, reached = first_to_reach(ours, 0.0025, target, 5 if large else 21, 10)
    over = "over " if missed else ""
    ratio = f"{over}{peer_seconds / seconds:.1f}" if reached else "not reached"
    cells = (name, peer, f"{over}{1e3 * peer_seconds:.1f}", f"{effort:.2g}", f"{1e3 * seconds:.2f}")
    return "| " + " | ".join((*cells, ratio)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="only the instances whose name starts so")
    parser.add_argument("--most", type=float, default=5, help="seconds after which a peer stops")
    arguments = parser.parse_args()
    print("| Instance | Best peer | Peer, ms | Effort | pmle, ms | Times sooner |")
    print("|---|---|--:|--:|--:|--:|")
    for instance in instances(arguments.folder):
        if instance.name.startswith(arguments.only):
            print(compare(instance, arguments.most), flush=True)


if __name__ == "__main__":
    main()
