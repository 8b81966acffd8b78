"""Time to equal quality, on one thread: pmle against OpenJij, simulated-bifurcation and L-BFGS-B.

Each solver has a ladder of settings, and its time is that of the quickest rung at which its median
run reaches the target. The target is 99.5% of the best known value or, if no peer gets that far,
the best median of any peer. Every solver is timed from a NumPy matrix to a vector. Encoding the
problem in spins for a peer is not timed.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import openjij
import simulated_bifurcation
import torch
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

import pmle
from pmle.spaces import Space
from search_problems import Matrix, goe

_SHARE = 0.995
Run = Callable[[int], Matrix]  # from a seed to a state
Ladder = list[tuple[str, Run]]


@dataclass(frozen=True)
class Problem:
    name: str
    couplings: Matrix
    space: Space
    quartic: float = 0.0
    temperature: float = 1.0  # near which the spins of its encoding freeze

    def value(self, x: Matrix) -> float:
        return float(x @ self.couplings @ x - self.quartic * ((x @ x) ** 2 - np.sum(x**4))) / 2


@dataclass(frozen=True)
class Spins:
    """Maximise s'(couplings)s / 2 + field . s over +-1, and `decode` the answer."""

    couplings: Matrix
    field: Matrix
    decode: Callable[[Matrix], Matrix]


def encode(problem: Problem) -> Spins:
    couplings, n = problem.couplings, len(problem.couplings)
    if problem.space == pmle.Finite([-1, 1]):
        return Spins(couplings, np.zeros(n), lambda spins: spins)
    penalty = problem.quartic * (1 - np.eye(n))
    if problem.space == pmle.Finite([0, 1]):
        bits = couplings - penalty
        return Spins(bits / 4, bits.sum(axis=1) / 4, lambda spins: (spins + 1) / 2)
    # x = a - b and x^2 = a + b. Setting both bits only pays the quartic twice, so none will.
    bits = np.kron([[1, -1], [-1, 1]], couplings) - np.kron(np.ones((2, 2)), penalty)
    return Spins(bits / 4, bits.sum(axis=1) / 4, lambda spins: (spins[:n] - spins[n:]) / 2)


def openjij_ladder(spins: Spins, temperature: float) -> Ladder:
    energies = np.triu(-spins.couplings) - np.diag(spins.field)
    labels = list(range(len(energies)))

    def run(sweeps: int, seed: int) -> Matrix:
        model = openjij.BinaryQuadraticModel.from_numpy_matrix(energies, labels, vartype="SPIN")
        response = openjij.SASampler().sample(
            model, 1 / temperature, 10 / temperature, sweeps, sparse=False, seed=seed + 1
        )
        sample = response.first.sample
        return spins.decode(np.array([sample[label] for label in labels], float))

    return [(f"{sweeps} sweeps", partial(run, sweeps)) for sweeps in _rungs(16, 4096)]


def bifurcation_ladder(spins: Spins, mode: str) -> Ladder:
    energies, field = torch.from_numpy(spins.couplings), torch.from_numpy(-spins.field)

    def run(steps: int, seed: int) -> Matrix:
        torch.manual_seed(seed)
        simulated_bifurcation.set_env(time_step=0.6, pressure_slope=1 / (0.6 * steps))
        model = simulated_bifurcation.core.Ising(energies, field, dtype=torch.float32)
        found = model.minimize(
            agents=1, max_steps=steps, mode=mode, verbose=False, early_stopping=False
        )
        return spins.decode(found[:, 0].numpy().astype(float))

    return [(f"{steps} steps", partial(run, steps)) for steps in _rungs(32, 2048)]


def lbfgs_ladder(problem: Problem) -> Ladder:
    bounds = Bounds(problem.space.low, problem.space.high)

    def cost(x: Matrix) -> tuple[float, Matrix]:
        fields, others = problem.couplings @ x, problem.quartic * (x @ x - x * x)
        return -x @ (fields - others * x) / 2, 2 * others * x - fields

    def run(restarts: int, seed: int) -> Matrix:
        # Small starts let the top eigenvectors grow first, which beats starts across the box.
        starts = np.random.default_rng(seed).normal(0, 0.01, (restarts, len(problem.couplings)))
        options = {"ftol": 1e-6}
        ends = [
            minimize(cost, x, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
            for x in starts
        ]
        return min(ends, key=lambda end: end.fun).x

    return [(f"{restarts} starts", partial(run, restarts)) for restarts in (1, 2, 4, 8, 16)]


def pmle_run(problem: Problem, effort: float, seed: int) -> Matrix:
    return pmle.ground_state(
        problem.couplings, problem.space, effort, seed, threads=1, quartic=problem.quartic
    ).x


def _rungs(first: int, last: int) -> list[int]:
    return [round(first * 2 ** (k / 2)) for k in range(1 + round(2 * math.log2(last / first)))]


def climb(
    problem: Problem, ladder: Ladder, target: float, seeds: int, most_seconds: float
) -> tuple[float, float, str]:
    """The median value, median seconds and name of the first rung to reach the target, or else
    of the best rung."""
    ladder[0][1](0)  # the first call loads code
    rungs = []
    for name, run in ladder:
        values, times = [], []
        for seed in range(seeds):
            start = time.thread_time()
            x = run(seed)
            times.append(time.thread_time() - start)
            values.append(problem.value(x))
            if sum(value < target for value in values) > seeds // 2 and name != ladder[-1][0]:
                break  # the median can no longer reach the target
        rungs.append((statistics.median(values), statistics.median(times), name))
        if rungs[-1][0] >= target or rungs[-1][1] > most_seconds:
            break
    return max(rungs, key=lambda rung: rung[0])


def compare(problem: Problem, seeds: int) -> str:
    best = problem.value(pmle_run(problem, 30, 12345))
    if isinstance(problem.space, pmle.Interval):
        ladders = {"L-BFGS-B": lbfgs_ladder(problem)}
    else:
        spins = encode(problem)
        ladders = {
            "OpenJij": openjij_ladder(spins, problem.temperature),
            "ballistic SB": bifurcation_ladder(spins, "ballistic"),
            "discrete SB": bifurcation_ladder(spins, "discrete"),
        }
    target, most_seconds, results = _SHARE * best, 1.5, []
    for peer, ladder in ladders.items():
        value, seconds, rung = climb(problem, ladder, target, seeds, most_seconds)
        results.append((min(value, target), -seconds, f"{peer}, {rung}"))
        if value >= target:
            most_seconds = min(most_seconds, seconds)
    target, peer_seconds, peer = max(results)
    efforts = [rung / 10_000 for rung in _rungs(25, 102_400)]
    ours = [(f"effort {effort:g}", partial(pmle_run, problem, effort)) for effort in efforts]
    value, seconds, rung = climb(problem, ours, target, 3 * seeds, math.inf)
    ratio = f"{-peer_seconds / seconds:.0f}" if value >= target else "not reached"
    return (
        f"| {problem.name} | {len(problem.couplings)} | {target / best:.2%} | {peer} "
        f"| {-1e3 * peer_seconds:.0f} | {rung} | {1e3 * seconds:.2f} | {ratio} |"
    )


def problems(instance: int) -> Iterator[Problem]:
    n = 1000
    couplings = goe(n, instance)
    yield Problem("+-1", couplings, pmle.Finite([-1, 1]))
    yield Problem("+-1", goe(2500, instance), pmle.Finite([-1, 1]))
    yield Problem("{0, 1}, b3 = 2", couplings, pmle.Finite([0, 1]), 1 / n, 0.25)
    yield Problem("{-1, 0, 1}, b3 = 2", couplings, pmle.Finite([-1, 0, 1]), 1 / n, 0.35)
    yield Problem("[-1, 1], b3 = 0", couplings, pmle.Interval(-1, 1))
    yield Problem("[-1, 1], b3 = 1", couplings, pmle.Interval(-1, 1), 0.5 / n)
    yield Problem("[-1, 1], b3 = 3", couplings, pmle.Interval(-1, 1), 1.5 / n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="three matrices and more seeds")
    parser.add_argument("--only", default="", help="only the problems whose name starts so")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Space | N | Target | Best peer | Peer ms | pmle | pmle ms | Times sooner |")
    print("|---|--:|--:|---|--:|---|--:|--:|")
    with threadpool_limits(1):
        for instance in range(3 if arguments.full else 1):
            for problem in problems(instance):
                if problem.name.startswith(arguments.only):
                    print(compare(problem, 9 if arguments.full else 3), flush=True)


if __name__ == "__main__":
    main()
