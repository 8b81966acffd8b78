"""How close the search comes to the best known values, and its growth with size, on one thread.

FOLDER holds the Gset and K2000. Times are of the processor.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import pmle
from search_maxcut import PUBLISHED_CUTS, read_weights
from search_sparse import BEST_CUTS, symmetric


def median_search(couplings: Any, seeds: int, **options: Any) -> tuple[Any, float]:
    """Each seed's value, and the median seconds."""
    values, times = [], []
    for seed in range(seeds):
        start = time.process_time()
        values.append(pmle.ground_state(couplings, seed=seed, threads=1, **options).value)
        times.append(time.process_time() - start)
    return np.array(values), float(np.median(times))


def gset(arguments: argparse.Namespace) -> None:
    for name, best in BEST_CUTS.items():
        weights = pmle.read_matrix(arguments.folder / f"{name}.txt").values
        for seeds, options in ((5, {}), (1, {"effort": 1e6, "time_limit": 10})):
            values, seconds = median_search(-weights, seeds, **options)
            cut = (weights.sum() + 2 * np.median(values)) / 4
            print(f"{name} {options}: {cut:.0f}, {cut / best:.3%} of the best, {seconds:.3f} s")


def k2000(arguments: argparse.Namespace) -> None:
    weights = read_weights(arguments.folder / "WK2000_1.npz")
    for effort in arguments.efforts:
        values, seconds = median_search(-weights, 24, effort=effort)
        hits = ((weights.sum() + 2 * values) / 4 >= PUBLISHED_CUTS["WK2000_1.npz"]).sum()
        print(f"K2000 at effort {effort:g}: {hits} of 24 seeds reach 33337, in {seconds:.2f} s")


def supports(_: argparse.Namespace) -> None:
    upper = np.triu(np.random.default_rng(1).standard_normal((2500, 2500)), 1)
    for size in (12, 25, 50, 100, 200):
        problem = {"space": pmle.Finite([0, 1]), "size": size}
        values, seconds = median_search(upper + upper.T, 8, **problem)
        (long,), _seconds = median_search(upper + upper.T, 1, effort=12, **problem)
        print(f"size {size}: mean {values.mean():.2f} in {seconds:.3f} s; at effort 12 {long:.2f}")


def growth(_: argparse.Namespace) -> None:
    for n in (10**5, 10**6, 10**7):
        first, second = np.random.default_rng(0).integers(n, size=(2, 5 * n // 2), dtype=np.int32)
        couplings = symmetric(n, first, second, -1.0 * (first != second))
        (value,), seconds = median_search(couplings, 1, effort=0.02)
        print(f"{n:,} nodes: {value / n:.4f} a node, {seconds:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (gset, k2000, supports, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--efforts", type=float, nargs="+", default=[28, 40], help="for K2000")
    arguments = parser.parse_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(arguments)


if __name__ == "__main__":
    main()
