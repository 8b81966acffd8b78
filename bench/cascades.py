"""The independent routes: cascades, the Gamma-limit and verify."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pmle
from harness import Case, command, growing, report, threaded
from pmle import (
    OrderParameter,
    cascade_functional,
    sample_cascade,
    sample_functional,
    sample_overlaps,
)

NOISE = (1, 0, 0, 0)
SIGNS, SPINS = pmle.Signal.rademacher(), pmle.Finite([-1, 1])
BOX = pmle.Interval(-1, 1)


def parisi_like(levels: int) -> OrderParameter:
    """Steps that crowd towards t = 1, where m grows."""
    gaps = np.linspace(1, 0, levels + 1) ** 3
    return OrderParameter(1 - gaps, np.r_[0, 0.5 / np.sqrt(gaps[1:-1])])


def plain_nested_quadrature(gamma: OrderParameter, cold: float, nodes: int) -> float:
    """E phi for +-1 on a product Gauss-Hermite grid: the recursion as textbooks write it."""
    z, weights = np.polynomial.hermite_e.hermegauss(nodes)
    weights /= weights.sum()
    y = sum(np.ix_(*(np.sqrt(width) * z for width in np.diff(gamma.breaks))))
    x = np.logaddexp(cold * y, -cold * y) / cold
    for m in gamma.heights[::-1]:
        x = np.log(np.exp(m * x) @ weights) / m if m else x @ weights
    return float(x)


def quadrature_cases() -> Iterator[Case]:
    three = parisi_like(3)
    warm = partial(cascade_functional, three, NOISE, SIGNS, SPINS, inverse_temperature=8)
    exact = warm().expected_phi
    nodes = next(
        n for n in range(20, 400, 20) if abs(plain_nested_quadrature(three, 8, n) - exact) < 1e-9
    )
    yield Case(
        "cascade_functional, +-1, 3 levels, L = 8 (baseline: Gauss-Hermite to 1e-9)",
        warm,
        baseline=partial(plain_nested_quadrature, three, 8, nodes),
    )
    spaces = {"+-1": SPINS, "33 values": pmle.Finite(np.linspace(-1, 1, 33)), "[-1,1]": BOX}
    for name, space in spaces.items():
        for cold in (None, 1e4):
            call = partial(
                cascade_functional,
                beta=NOISE,
                signal=SIGNS,
                space=space,
                multipliers=(-0.5, 0.3, 0),
                inverse_temperature=cold,
            )
            yield Case(
                f"cascade_functional, {name}, 3 levels, L = {cold or np.inf:g}",
                partial(call, three),
                ten_times=partial(call, parisi_like(30)),
            )
    atoms = partial(cascade_functional, three, NOISE, space=SPINS, multipliers=(0, 1, 0))
    few, many = (pmle.Signal(np.linspace(-1, 1, count)) for count in (1000, 10_000))
    yield Case(
        "cascade_functional, 1,000 atoms", partial(atoms, few), ten_times=partial(atoms, many)
    )


def sampling_cases() -> Iterator[Case]:
    three = parisi_like(3)
    for cold in (None, 8):
        common = {"inverse_temperature": cold, "samples": 1000, "states": 256}
        calls = {
            "sample_functional": partial(sample_functional, three, NOISE, SIGNS, SPINS, **common),
            "sample_overlaps": partial(sample_overlaps, three, **common),
        }
        for name, call in calls.items():
            title = f"{name}, 3 levels, 1,000 trees, L = {cold or np.inf:g}"
            yield threaded(title, call, ten_times=partial(call, states=2560))
    one = partial(sample_cascade, three, 8, states=1000)
    yield Case(
        "sample_cascade, 2,000 states, 100 sites",
        partial(one, sites=100),
        ten_times=partial(one, sites=1000),
    )
    pairs = (np.random.default_rng(0).integers(1000, size=(2, count)) for count in (10**4, 10**5))
    tree = one(sites=1)
    yield growing("Cascade.overlaps, 10,000 pairs", lambda ends: tree.overlaps(*ends), *pairs)


def cases() -> Iterator[Case]:
    yield from quadrature_cases()
    yield from sampling_cases()
    ternary = pmle.Signal.sparse_rademacher(0.4), pmle.Finite([-1, 0, 1])
    for name, arguments in {
        "SK": (NOISE, SIGNS, SPINS),
        "{-1,0,1}": ((10, 10, 10, 0), *ternary),
        "[-1,1]": ((2.25, 2.25, 2.25, 0), SIGNS, BOX),
    }.items():
        yield Case(f"gamma_limit, {name}", partial(pmle.gamma_limit, *arguments))
    task = pmle.Task(pmle.Gaussian(1.5), pmle.Gaussian(1.5), SIGNS, SPINS)
    for n in (None, 1000):
        yield threaded(f"verify, +-1, n = {n}", partial(pmle.verify, task, n))
    yield Case("pmle verify", command("verify", "--snr", "1.5"), full_only=True)


if __name__ == "__main__":
    report(cases())
