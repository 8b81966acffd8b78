"""Measures what `Fit.check` claims, and fits its constants. Each part takes a few minutes.

python bench/calibration.py alarms      the false-alarm rate of the test for structure
python bench/calibration.py power       how often that test finds a weak signal
python bench/calibration.py accuracy    the error and coverage of the cosine
python bench/calibration.py constants   the values for cpp/search/constants.hpp
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist, squareform

import pmle
from graph_problems import adjacency, planted

Generator = np.random.Generator
SIGNS, TERNARY = pmle.Finite([-1, 1]), pmle.Finite([-1, 0, 1])
TRACY_WIDOM_MEAN = -1.2065335746


def mirrored(values: np.ndarray) -> np.ndarray:
    return np.triu(values, 1) + np.triu(values, 1).T


def normal(g: Generator, n: int) -> np.ndarray:
    return mirrored(g.standard_normal((n, n)))


def activity(g: Generator, n: int) -> np.ndarray:
    rows = np.exp(g.normal(0, 0.6, n))
    return np.outer(rows, rows)


def row_effects(g: Generator, n: int) -> np.ndarray:
    effects = g.normal(0, 1.7 / np.sqrt(n), n)
    return normal(g, n) + effects + effects[:, None]


def configuration(g: Generator, n: int, degree: float) -> Any:
    """Pareto degrees, matched at random; then loops and repeats are erased."""
    weights = np.minimum(g.random(n) ** -0.4, 50)
    stubs = g.permutation(np.repeat(np.arange(n), g.poisson(degree * weights / weights.mean())))
    return adjacency(n, *stubs[: len(stubs) // 2 * 2].reshape(2, -1)) > 0


SMALL, GRAPHS = (40, 200), (200, 1000, 5000)
# Each kind of noise, with the sizes at which it is drawn.
NOISES: dict[str, tuple[Callable[[Generator, int], Any], tuple[int, ...]]] = {
    "normal": (normal, SMALL),
    "exponential": (lambda g, n: mirrored(g.exponential(size=(n, n))), SMALL),
    "Cauchy": (lambda g, n: mirrored(g.standard_cauchy((n, n))), SMALL),
    "normal, uneven rows": (lambda g, n: normal(g, n) * activity(g, n), SMALL),
    "normal, half missing": (
        lambda g, n: np.where(mirrored(g.random((n, n)) < 0.5), np.nan, normal(g, n)),
        SMALL,
    ),
    "normal, row effects": (row_effects, (200, 600)),
    "graph of density 1/2": (lambda g, n: mirrored(g.random((n, n)) < 0.5), SMALL),
    **{
        f"correlations of {p} samples": (
            lambda g, n, p=p: np.corrcoef(g.standard_normal((n, p), np.float32)),
            (200,),
        )
        for p in (50, 500, 14_000)
    },
    "covariances of 500 samples, uneven rows": (
        lambda g, n: np.cov(g.standard_normal((n, 500))) * activity(g, n) ** 0.5,
        (200,),
    ),
    "distances in 100 dimensions": (
        lambda g, n: squareform(pdist(g.standard_normal((n, 100)))),
        (200,),
    ),
    **{
        f"Erdos-Renyi, degree {d}": (
            lambda g, n, d=d: adjacency(n, *g.integers(n, size=(2, n * d // 2))) > 0,
            GRAPHS,
        )
        for d in (3, 10, 50)
    },
    **{
        f"configuration model, degree {d}": (lambda g, n, d=d: configuration(g, n, d), GRAPHS)
        for d in (3, 10, 50)
    },
}

# The signal, the space, N, and snr E x0^2.
SPIKES = [
    *(("+-1", pmle.Signal.rademacher(), SIGNS, 2000, snr) for snr in (1.5, 2, 3)),
    *(("+-1", pmle.Signal.rademacher(), SIGNS, 400, snr) for snr in (1.5, 2, 3)),
    ("+-1, 80 to 20", pmle.Signal([-1, 1], [0.2, 0.8]), SIGNS, 600, 2),
    ("+-1, 90 to 10", pmle.Signal([-1, 1], [0.1, 0.9]), SIGNS, 600, 2.5),
    ("+-1, 95 to 5", pmle.Signal([-1, 1], [0.05, 0.95]), SIGNS, 600, 3),
    ("uniform, fitted on +-1", pmle.Signal.uniform(), SIGNS, 2000, 2),
    ("{-1, 0, 1}, 30% non-zero", pmle.Signal.sparse_rademacher(0.3), TERNARY, 1000, 2),
    ("{0, 1}, 30% non-zero", pmle.Signal.bernoulli(0.3), pmle.Finite([0, 1]), 1000, 2),
    ("uniform on [-1, 1]", pmle.Signal.uniform(), pmle.Interval(-1, 1), 1000, 2),
]


def p_value(Y: Any) -> float:
    return pmle.fit(Y, effort=0.05, threads=1).check(threads=1).p_value


def alarms(trials: int, only: str) -> None:
    print("| Noise | N | Alarms at 1% | Alarms at 5% |\n|---|--:|--:|--:|")
    for name, (noise, sizes) in NOISES.items():
        if only not in name:
            continue
        p_values = np.array(
            [
                [p_value(noise(np.random.default_rng([n, k]), n)) for k in range(trials)]
                for n in sizes
            ]
        )
        rates = (
            ", ".join(f"{r:.1%}" for r in (p_values <= level).mean(1)) for level in (0.01, 0.05)
        )
        print(f"| {name} | {', '.join(map(str, sizes))} | {' | '.join(rates)} |", flush=True)


def spiked(signal: pmle.Signal, n: int, snr: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    generator = np.random.default_rng([n, seed])
    x0 = signal.sample(n, generator)
    spike = snr / signal.second_moment * np.outer(x0, x0) / np.sqrt(n)
    return mirrored(spike) + normal(generator, n), x0


def power(trials: int, _: str) -> None:
    print("| Signal | N | snr | Found at 1% |\n|---|--:|--:|--:|")
    signs = pmle.Signal.rademacher()
    draws = {
        "spiked Gaussian": (lambda n, snr, k: spiked(signs, n, snr, k), (1.2, 1.4)),
        "planted graph": (lambda n, snr, k: planted(n, 10, snr, False, seed=k), (1.5, 2)),
        "planted graph, uneven": (lambda n, snr, k: planted(n, 10, snr, seed=k), (2, 3)),
    }
    for name, (draw, snrs) in draws.items():
        for n, snr in ((n, snr) for n in (400, 1500) for snr in snrs):
            found = np.mean([p_value(draw(n, snr, k)[0]) <= 0.01 for k in range(trials)])
            print(f"| {name} | {n} | {snr} | {found:.0%} |", flush=True)


def predictions(trials: int, only: str) -> Iterator[tuple[str, np.ndarray]]:
    """For each spike, rows of the actual cosine, the predicted one and its interval."""
    for name, signal, space, n, snr in SPIKES:
        rows = []
        for seed in range(trials * (only in name)):
            Y, x0 = spiked(signal, n, snr, seed)
            check = (found := pmle.fit(Y, None, space)).check()
            if check.interval is not None:
                rows.append((found.cosine(x0), check.cosine, *check.interval))
        if rows:
            yield f"{name} | {n} | {snr} | {len(rows)} of {trials}", np.transpose(rows)


def accuracy(trials: int, only: str) -> None:
    print("| Signal | N | snr | Predicted | Mean cosine | Mean abs. error | Half-width | Covered |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, (actual, predicted, low, high) in predictions(trials, only):
        covered = np.count_nonzero((low <= actual) & (actual <= high))
        print(
            f"| {title} | {actual.mean():.3f} | {np.abs(predicted - actual).mean():.4f} "
            f"| {(high - low).mean() / 2:.4f} | {covered} |",
            flush=True,
        )


def constants(trials: int, only: str) -> None:
    n, shifts = 200, []
    for seed in range(200 * trials):
        Y = normal(np.random.default_rng(seed), n)
        Y = mirrored(Y - Y.sum() / (n * (n - 1)))
        Y /= np.sqrt(np.sum(Y**2) / n)
        top = linalg.eigvalsh(Y, subset_by_index=(n - 1, n - 1))[0]
        shifts.append(n * (2 + np.sum(Y**2, axis=1).var() + TRACY_WIDOM_MEAN * n ** (-2 / 3) - top))
    print(f"kEdgeShift = {np.mean(shifts):.2f} +- {np.std(shifts) / np.sqrt(len(shifts)):.2f}")
    misses = [
        np.abs(cosines[0] - cosines[1]) / (cosines[1] - cosines[2])
        for _, cosines in predictions(trials, only)
    ]
    print(f"kWidening *= {max(np.quantile(case, 0.9) for case in misses):.2f}")


if __name__ == "__main__":
    parts = {"alarms": alarms, "power": power, "accuracy": accuracy, "constants": constants}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=parts)
    parser.add_argument("--trials", type=int, help="(default: 500 for alarms, and otherwise 50)")
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    chosen = parser.parse_args()
    parts[chosen.what](chosen.trials or (500 if chosen.what == "alarms" else 50), chosen.only)
