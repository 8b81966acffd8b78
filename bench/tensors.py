"""Times pmle.tensor against NumPy enumeration with shared prefixes."""

import itertools
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from harness import Case, command, report, threaded
from pmle import tensor


def numpy_enumeration(y: np.ndarray, k: int) -> float:
    """The MLE's value for d = 2 or 3. Supports that differ in their last two indices only share
    the sums of their prefix, and are scored together as one matrix."""
    p, d = len(y), y.ndim
    total = sum(y.transpose(axes) for axes in itertools.permutations(range(d)))
    singles = y[(np.arange(p),) * d]
    if d == 2:
        pairs = total
    else:
        repeated = np.einsum("iij->ij", total) / 2
        pairs = repeated + repeated.T
    pairs = np.where(np.tri(p, k=-1, dtype=bool), pairs, -np.inf)

    def best(picks: int, gains: np.ndarray, links: np.ndarray) -> float:
        if picks == 2:
            return ((links + gains).max(axis=1) + gains).max()
        return max(
            gains[v]
            + best(
                picks - 1,
                gains[:v] + links[v, :v],
                links[:v, :v] if d == 2 else links[:v, :v] + total[v, :v, :v],
            )
            for v in range(picks - 1, len(gains))
        )

    return best(k, singles, pairs) / k ** (d / 2)


def observed(p: int, k: int, d: int, relative_power: float = 1.0) -> np.ndarray:
    return tensor.sample(p, k, d, relative_power, seed=1)[0]


def whole_posterior(y: np.ndarray, k: int, threads: int) -> object:
    return tensor.posterior(
        y, k, relative_power=1, threads=threads
    ).top_s_indices  # needs the mean too


def _estimates() -> Iterator[Case]:
    for p, k, d in [(100, 4, 2), (60, 4, 3), (45, 5, 3)]:
        y = observed(p, k, d)
        baseline = partial(numpy_enumeration, y, k)
        np.testing.assert_allclose(tensor.mle(y, k).value, baseline(), rtol=1e-12)
        yield Case(f"tensor.mle {p, k, d}", partial(tensor.mle, y, k, threads=1), baseline)
        posterior = partial(tensor.posterior, y, k, relative_power=1, threads=1)
        yield Case(f"tensor.posterior {p, k, d}", posterior, baseline)
        yield Case(
            f"... with its mean and Top_s {p, k, d}", partial(whole_posterior, y, k, 1), baseline
        )
    for p, k, d in [
        (1000, 6, 2),
        (100, 12, 2),
        (100, 6, 3),
        (40, 6, 4),
        (1000, 9, 2),
        (100, 11, 3),
    ]:
        yield threaded(f"tensor.mle {p, k, d}", partial(tensor.mle, observed(p, k, d), k))
    for p, k, d, larger in [
        (10, 3, 2, 32),
        (500, 3, 2, 1581),
        (1581, 3, 2, 5000),
        (140, 4, 3, 300),
    ]:
        yield Case(
            f"tensor.mle {p, k, d}, and at 10 times the entries",
            partial(tensor.mle, observed(p, k, d), k, threads=1),
            ten_times=partial(tensor.mle, observed(larger, k, d), k, threads=1),
        )
    for p, k, d in [(100, 12, 2), (2000, 40, 2), (200, 15, 3)]:
        call = partial(tensor.mle, observed(p, k, d), k, method="heuristic")
        yield threaded(f"tensor.mle heuristic {p, k, d}", call)
    for p, k, d in [(100, 6, 2), (100, 6, 3), (30, 15, 2)]:
        yield threaded(
            f"tensor.posterior {p, k, d}", partial(whole_posterior, observed(p, k, d), k)
        )


def _curves_and_theory() -> Iterator[Case]:
    powers = [0.5, 1, 1.5, 2]
    for p, k, d, trials in [
        (12, 3, 2, 50_000),
        (20, 2, 3, 50_000),
        (30, 3, 3, 2000),
        (30, 27, 3, 2000),
        (60, 4, 3, 200),
        (300, 7, 2, 100),
    ]:
        call = partial(tensor.curves, p, k, d, powers, trials)
        yield threaded(f"tensor.curves {p, k, d}, {trials} trials", call)
    yield threaded(
        "tensor.curves (1e12, 1, 2), 26 powers",
        partial(tensor.curves, 10**12, 1, 2, np.linspace(0, 2.5, 26)),
    )
    yield Case(
        "tensor.sample (100, 6, 3)",
        partial(observed, 100, 6, 3),
        ten_times=partial(observed, 215, 6, 3),
    )
    yield Case("tensor.spike (100, 6, 3)", partial(tensor.spike, np.arange(6), 100, 3))
    theory = {
        "tensor.critical_power": lambda p, k, d: tensor.critical_power(p, k),
        "tensor.overlap_rate": partial(tensor.overlap_rate, [0.25, 0.5, 1]),
        "tensor.overlap_condition": tensor.overlap_condition,
        "tensor.sparsity_conditions": tensor.sparsity_conditions,
    }
    for name, call in theory.items():
        yield Case(
            f"{name} (1e9, 1000, 3)",
            partial(call, 10**9, 1000, 3),
            ten_times=partial(call, 10**10, 10_000, 3),
        )
    rows = np.random.default_rng(0).standard_normal((2000, 50))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    prior = tensor.FinitePrior(rows)
    yield Case("FinitePrior, 2000 rows", partial(tensor.FinitePrior, rows))
    yield Case("FinitePrior.overlap_rate, 2000 rows", partial(prior.overlap_rate, 0.3))
    yield threaded(
        "FinitePrior.curves, 2000 rows, 4000 trials", partial(prior.curves, powers, 4000)
    )
    yield Case("FinitePrior.overlap_condition, 2000 rows", prior.overlap_condition)


def cases() -> Iterator[Case]:
    yield from _estimates()
    yield from _curves_and_theory()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "y.npy"
        np.save(path, observed(100, 6, 3))
        yield Case("pmle tensor fit (100, 6, 3)", command("tensor", "fit", str(path), "-k", "6"))
        posterior = command("tensor", "fit", str(path), "-k", "5", "--relative-power", "1")
        yield Case("pmle tensor fit (100, 5, 3), with the posterior", posterior)
        np.save(path, observed(3000, 4, 2))
        yield Case("pmle tensor fit (3000, 4, 2)", command("tensor", "fit", str(path), "-k", "4"))
    yield Case("pmle tensor curves (30, 3, 2)", command("tensor", "curves", "-p", "30", "-k", "3"))


if __name__ == "__main__":
    report(cases())
