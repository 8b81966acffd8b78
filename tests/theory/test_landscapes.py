import numpy as np
import pytest
from scipy import optimize

import pmle
from pmle import Finite, Signal
from theory.cases import BOX, SIGNS, SPINS, TERNARY


@pytest.mark.parametrize("seed", range(8))
def test_the_domain_matches_linear_programming(seed):
    rng = np.random.default_rng(seed)
    signal = Signal(rng.normal(size=3), rng.dirichlet(np.ones(3)))
    region = pmle.domain(signal, Finite(rng.normal(size=4)))
    values = np.array(region.space.values)
    norm = rng.uniform(*region.norm_range)
    # The unknowns are the joint probabilities of x0 and x.
    rows = np.r_[np.kron(np.eye(3), np.ones(4)), [np.tile(values**2, 3)]]
    products = np.outer(signal.atoms, values).ravel()
    ends = [
        sign * optimize.linprog(sign * products, A_eq=rows, b_eq=np.r_[signal.weights, norm]).fun
        for sign in (1, -1)
    ]
    assert region.overlap_range(norm) == pytest.approx(ends, abs=1e-9)
    assert region.contains(norm, np.mean(ends))
    assert not region.contains(norm, ends[1] + 1e-6)


def test_the_domain_of_an_interval_is_bounded_by_cauchy_schwarz():
    norm, overlap = pmle.domain(SIGNS, BOX).boundary.T
    assert overlap**2 == pytest.approx(norm, abs=1e-12)


@pytest.mark.parametrize("space", [SPINS, TERNARY, BOX])
def test_the_landscape_is_psi_and_peaks_at_the_solution(space):
    beta, signal = (6, 6, 6, 0), Signal.sparse_rademacher(0.7)
    surface = pmle.landscape(beta, signal, space, resolution=9)
    assert surface.value.shape == (1 if space is SPINS else 9, 9)
    assert np.isfinite(surface.value).all()
    assert surface.value == pytest.approx(surface.value[:, ::-1], abs=1e-3)
    best = pmle.solve(beta, signal, space)
    assert surface.local_maxima[0].value == pytest.approx(best.value, abs=1e-7)
    assert best.value - 0.1 < surface.value.max() <= best.value + 1e-4
    point = pmle.psi(beta, signal, space, surface.norm[-1, 3], surface.overlap[-1, 3])
    assert abs(surface.value[-1, 3] - point.value) <= surface.error[-1, 3] + point.error


def test_a_collapsed_estimator_has_no_landscape():
    with pytest.raises(ValueError, match="Ill scored"):
        pmle.landscape((1, 1, 1, 1), SIGNS, SPINS)
