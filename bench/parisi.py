"""The Parisi solver, against the NumPy solver of the same scheme where that applies."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import pmle
from harness import Case, growing, report, threaded
from pmle import Finite, Interval, Signal

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from theory import numpy_solver
from theory.cases import BOX, CASES, NOISE, SIGNS, SPINS, TERNARY

# The NumPy solver takes neither a maximum on the boundary of C nor an m that breaks its power law.
WITH_BASELINE = (
    "sk",
    "z2_snr_1.1",
    "z2_snr_1.5",
    "ternary_mle",
    "binary_mle",
    "box_z2",
    "box_uniform",
)


def likelihood(snr: float) -> tuple[float, ...]:
    return (snr**2, snr**2, snr**2, 0)


def cases() -> Iterator[Case]:
    for name, case in CASES.items():
        baseline = partial(numpy_solver.solve, *case[:3]) if name in WITH_BASELINE else None
        yield Case(f"psi, {name}", partial(pmle.psi, *case[:3], **case.options), baseline)
    yield Case("solve sk, tol 1e-10", partial(pmle.solve, NOISE, SIGNS, SPINS, tol=1e-10))
    yield Case(
        "Prediction.certificate, spin_glass, width 1e-8",
        lambda: pmle.spin_glass().certificate(1e-8),
    )
    yield Case("Prediction.certificate, 3-spin", lambda: pmle.spin_glass({3: 0.5}).certificate())
    yield Case("profile", partial(pmle.profile, *CASES["sparse_above_jump"][:3]))
    for values in ([-1, 0, 1], [-100, -1, 0, 1, 30]):
        run = partial(pmle.solve, likelihood(2), Signal.bernoulli(0.5), Finite(values), "auto")
        yield Case(f"solve fitted offset on {values}", run)
    for snr in (0.01, 0.7, 1.001, 3, 30):
        yield Case(f"solve +-1, snr {snr}", partial(pmle.solve, likelihood(snr), SIGNS, SPINS))
    for count in (5, 9, 33):
        space = Finite(np.linspace(-1, 1, count))
        for snr in (0.5, 4):
            run = partial(pmle.solve, likelihood(snr), Signal.uniform(), space)
            yield Case(f"solve {count} values, snr {snr}", run)
    drawn = np.random.default_rng(0).normal(size=10_000)
    for atoms in (1, 100, 1000):
        run, larger = (
            partial(pmle.solve, likelihood(1.7), Signal.from_vector(drawn[:count]), TERNARY)
            for count in (atoms, 10 * atoms)
        )
        yield Case(f"solve {atoms} atoms", run, ten_times=larger)
    for rho in (1e-1, 1e-2, 1e-3):
        run = partial(pmle.solve, likelihood(0.7 / rho), Signal.sparse_rademacher(rho), TERNARY)
        yield Case(f"solve sparsity {rho}", run)
    yield Case(
        "solve an estimate with S = 1e-6", partial(pmle.solve, (1, 0, 1e4, 0), SIGNS, TERNARY)
    )
    skewed = Signal([-1, 0, 1], [0.1, 0.5, 0.4])
    yield Case("solve fitted offset", partial(pmle.solve, (9, 9, 9, 1), skewed, TERNARY, "auto"))
    yield Case("solve b1 = 0", partial(pmle.solve, (0, 3, 1, 0), skewed, Interval(-0.5, 2)))
    yield Case(
        "solve pure p-spin, p = 2 to 20",
        lambda: [pmle.solve(NOISE, SIGNS, SPINS, covariance={p: 0.5}) for p in range(2, 21)],
    )
    for name in ("sk", "z2_snr_1.5", "ternary_mle", "box_uniform"):
        problem = CASES[name][:3]
        for cold in (0.01, 4, 100, 10_000):
            yield Case(
                f"free_energy {name}, L = {cold} (baseline: solve)",
                partial(pmle.free_energy, *problem, cold),
                partial(pmle.solve, *problem),
            )
    surface = partial(pmle.landscape, *CASES["ternary_mle"][:3])
    yield threaded("landscape 41 x 41", surface)
    yield Case("domain", partial(pmle.domain, Signal.uniform(), BOX))
    region = pmle.domain(Signal.uniform(), BOX)
    yield Case("Domain.boundary", lambda: region.boundary)
    yield Case("Domain.overlap_range", partial(region.overlap_range, 0.4))
    yield Case("Domain.contains", partial(region.contains, 0.4, 0.1))
    found = pmle.solve(*CASES["ternary_mle"][:3])
    gamma, problem = found.order_parameter, CASES["ternary_mle"][:3]
    yield Case("parisi_functional", lambda: pmle.parisi_functional(gamma, *problem).value)
    run, larger = (partial(found.functional().phi, 0.1, drawn[:count]) for count in (1000, 10_000))
    yield Case("ParisiFunctional.phi at 1000 fields", run, ten_times=larger)
    functional = found.functional()
    yield Case("Prediction.functional", found.functional)
    yield Case("Prediction.joint_law", found.joint_law)
    yield Case("Prediction.local_field_density", found.local_field_density)
    yield Case("ParisiFunctional.local_field_law", functional.local_field_law)
    yield Case("ParisiFunctional.replicon", partial(functional.replicon, 0.1))
    yield Case("ParisiFunctional.witness", functional.witness)
    yield growing("ParisiFunctional.joint_law, 64 bins", functional.joint_law, 64, 640)


if __name__ == "__main__":
    report(cases())
