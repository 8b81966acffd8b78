import math

import numpy as np
import pytest

import pmle
from pmle import Signal
from theory.cases import CASES, SIGNS, SPINS, TERNARY


def test_the_profile_is_psi_and_ends_at_the_maximum():
    problem = CASES["z2_snr_1.5"][:3]
    found = pmle.profile(*problem, points=7)
    assert (found.overlap[-1], found.value[-1]) == pytest.approx((0.7569525, 0.6822127), abs=1e-4)
    assert found.value[0] == pytest.approx(1.5 * 0.7631667 - 2.25 / 4, abs=2e-6)
    left, right = (pmle.psi(*problem, overlap=found.overlap[3] + h).value for h in (-0.01, 0.01))
    assert found.slope[3] == pytest.approx((right - left) / 0.02, abs=2e-4)
    assert (found.trapped, found.barrier) == (False, 0)
    assert math.isnan(found.barrier_overlap)


def test_every_point_keeps_to_the_steps():
    found = pmle.profile(*CASES["z2_snr_1.5"][:3], points=3, steps=0)
    assert found.value[0] == pytest.approx(1.5 * math.sqrt(2 / math.pi) - 2.25 / 4, abs=2e-6)


def test_a_sparse_signal_lies_behind_a_barrier():
    problem = CASES["sparse_above_jump"][:3]
    found = pmle.profile(*problem)
    near = found.barrier_overlap * np.linspace(0.7, 1.3, 13)
    dip = min(pmle.psi(*problem, overlap=each, tol=1e-6).value for each in near)
    assert found.trapped
    assert found.barrier == pytest.approx(found.value[0] - dip, rel=0.01)


def test_without_a_signal_psi_only_falls():
    found = pmle.profile((0.25, 0.25, 0.25, 0), SIGNS, SPINS, points=5, inverse_temperature=3)
    assert found.overlap[[0, -1]].tolist() == [0, 1]
    assert np.all(np.diff(found.value) < 0)
    assert not found.trapped


def test_bad_profiles_are_refused():
    with pytest.raises(ValueError, match="points"):
        pmle.profile((1, 1, 1, 0), SIGNS, SPINS, points=2)
    with pytest.raises(ValueError, match="no profile"):
        pmle.profile((1, 1, 1, 1), Signal.bernoulli(0.3), TERNARY)
