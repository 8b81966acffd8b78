"""Measures what `Fit.check` claims: its false-alarm rate, and the error and coverage of its cosine.

python bench/calibration.py alarms      a few minutes
python bench/calibration.py accuracy    a few minutes
"""

import argparse
from collections.abc import Callable

import numpy as np

import pmle

Noise = Callable[[np.random.Generator, int], np.ndarray]


def _activity(generator: np.random.Generator, n: int) -> np.ndarray:
    rows = np.exp(generator.normal(0, 0.6, n))
    return np.outer(rows, rows)


# Each kind of noise, with the null that describes it.
NOISES: dict[str, tuple[Noise, str]] = {
    "normal": (lambda g, n: g.standard_normal((n, n)), "mean"),
    "exponential": (lambda g, n: g.exponential(size=(n, n)), "mean"),
    "Cauchy": (lambda g, n: g.standard_cauchy((n, n)), "mean"),
    "normal, uneven rows": (lambda g, n: g.standard_normal((n, n)) * _activity(g, n), "mean"),
    "normal, half missing": (
        lambda g, n: np.where(g.random((n, n)) < 0.5, np.nan, g.standard_normal((n, n))),
        "mean",
    ),
    "graph of density 1/2": (lambda g, n: g.random((n, n)) < 0.5, "mean"),
    "graph of degree 6": (lambda g, n: g.random((n, n)) < 6 / n, "mean"),
    "graph of uneven degrees": (lambda g, n: g.random((n, n)) < 6 / n * _activity(g, n), "degree"),
}

SIGNS, TERNARY = pmle.Finite([-1, 1]), pmle.Finite([-1, 0, 1])
# The signal, the space, N, and snr E x0^2.
SPIKES = [
    *(("+-1", pmle.Signal.rademacher(), SIGNS, 2000, snr) for snr in (1.5, 2, 3)),
    *(("+-1", pmle.Signal.rademacher(), SIGNS, 400, snr) for snr in (1.5, 2, 3)),
    ("+-1, 80 to 20", pmle.Signal([-1, 1], [0.2, 0.8]), SIGNS, 2000, 2),
    ("uniform, fitted on +-1", pmle.Signal.uniform(), SIGNS, 2000, 2),
    ("{-1, 0, 1}, 30% non-zero", pmle.Signal.sparse_rademacher(0.3), TERNARY, 1000, 2),
    ("{0, 1}, 30% non-zero", pmle.Signal.bernoulli(0.3), pmle.Finite([0, 1]), 1000, 2),
    ("uniform on [-1, 1]", pmle.Signal.uniform(), pmle.Interval(-1, 1), 1000, 2),
]


def _mirrored(values: np.ndarray) -> np.ndarray:
    return np.triu(values, 1) + np.triu(values, 1).T


def alarms(trials: int) -> None:
    print("| Noise | N | Alarms at 1% | Alarms at 5% |\n|---|--:|--:|--:|")
    for name, (noise, null) in NOISES.items():
        for n in (40, 200):
            p_values = np.array(
                [
                    pmle.fit(Y, pmle.Gaussian(1), null=null, effort=0.01, threads=1).check().p_value
                    for seed in range(trials)
                    for Y in [_mirrored(noise(np.random.default_rng(seed + 1), n))]
                ]
            )
            rates = " | ".join(f"{np.mean(p_values <= level):.1%}" for level in (0.01, 0.05))
            print(f"| {name} | {n} | {rates} |", flush=True)


def accuracy(trials: int) -> None:
    print("| Signal | N | snr | Predicted | Mean cosine | Mean abs. error | Half-width | Covered |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, signal, space, n, snr in SPIKES:
        rows = []
        for seed in range(trials):
            generator = np.random.default_rng([n, seed])
            x0 = signal.sample(n, generator)
            spike = snr / signal.second_moment * np.outer(x0, x0) / np.sqrt(n)
            found = pmle.fit(_mirrored(spike + generator.standard_normal((n, n))), None, space)
            check = found.check()
            if check.interval is not None:
                rows.append((found.cosine(x0), check.cosine, *check.interval))
        actual, predicted, low, high = np.reshape(rows, (-1, 4)).T
        print(
            f"| {name} | {n} | {snr} | {len(rows)} of {trials} | {actual.mean():.3f} "
            f"| {np.abs(predicted - actual).mean():.4f} | {(high - low).mean() / 2:.4f} "
            f"| {np.count_nonzero((low <= actual) & (actual <= high))} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("alarms", "accuracy"))
    parser.add_argument("--trials", type=int, help="(default: 500 for alarms, 50 for accuracy)")
    chosen = parser.parse_args()
    alarms(chosen.trials or 500) if chosen.what == "alarms" else accuracy(chosen.trials or 50)
