"""Raises the effort until each Max-Cut instance in a folder reaches its published cut.

The instances come from the Biq Mac library, the Gset, and Inagaki et al. 2016 (K2000).
"""

import argparse
import time
from pathlib import Path

import numpy as np

import pmle
from search_problems import Matrix

PUBLISHED_CUTS = {
    "g05_100.0": 1430,
    "w09_100.0": 2121,
    "be150.8.1.sparse.mc": 27089,
    "bqp500-1.sparse.mc": 116586,
    "G1.txt": 11624,
    "WK2000_1.npz": 33337,
}


def read_weights(path: Path) -> Matrix:
    """From `n m` and then 1-based `i j w` lines, or K2000's upper triangle as packed bits."""
    if path.suffix == ".npz":
        weights, upper = np.zeros((2000, 2000)), np.triu_indices(2000, 1)
        weights[upper] = 2.0 * np.unpackbits(np.load(path)["upper_bits"])[: len(upper[0])] - 1
    else:
        n = int(np.loadtxt(path, max_rows=1, usecols=0))
        first, second, entries = np.loadtxt(path, skiprows=1, unpack=True)
        weights = np.zeros((n, n))
        weights[first.astype(int) - 1, second.astype(int) - 1] = entries
    return weights + weights.T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full", action="store_true", help="go up to effort 10,000, not 1000")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Instance | N | Published cut | Found | Effort | Seconds |\n|---|--:|--:|--:|--:|--:|")
    for name, published in PUBLISHED_CUTS.items():
        weights = read_weights(arguments.folder / name)
        for effort in (1, 10, 100, 1000, 10_000)[: None if arguments.full else -1]:
            start = time.perf_counter()
            found = pmle.ground_state(-weights, effort=effort, seed=arguments.seed)
            seconds = time.perf_counter() - start
            cut = (weights.sum() + 2 * found.value) / 4
            if cut >= published:
                break
        cells = (name, len(weights), published, f"{cut:.0f}", effort, f"{seconds:.3g}")
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
