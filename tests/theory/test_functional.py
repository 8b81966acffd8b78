import math

import numpy as np
import pytest
from scipy import stats

import pmle
from pmle import Finite, Interval, OrderParameter, Signal
from theory import numpy_solver
from theory.cases import BOX, CASES, NOISE, SIGNS, SPINS, TERNARY

SPACES = [SPINS, TERNARY, Finite([-1, -0.9, 0.1, 0.6]), BOX, Interval(0.2, 1.3)]


@pytest.mark.parametrize("cold", [None, 12])
@pytest.mark.parametrize("seed", range(15))
def test_the_functional_matches_numpy(seed, cold):
    rng = np.random.default_rng(seed)
    cells = 1 + seed % 4
    breaks = np.r_[0, np.cumsum(rng.uniform(0.03, 0.3, cells))]
    gamma = OrderParameter(breaks, np.sort(rng.uniform(0, 6, cells)), rng.uniform(0, 0.2))
    problem = (gamma, (*rng.uniform(0.5, 2, 3), 0), Signal(rng.normal(size=3)), SPACES[seed % 5])
    options = {
        "multipliers": (rng.uniform(-2, 0.3), *rng.normal(size=2)),
        "overlap": 0.2,
        "mean": -0.1,
        "inverse_temperature": cold,
    }
    expected = numpy_solver.functional(*problem, **options).value
    assert pmle.parisi_functional(*problem, **options).value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_a_solution_bounds_its_own_value(name):
    case = CASES[name]
    found = pmle.psi(case.beta, case.signal, case.space, **case.options)
    # The last m lies above the limit by less than a few steps gain.
    assert -found.error <= found.functional().value - found.value < 2e-5


def test_a_cold_interval_has_logarithms_beside_its_kink():
    # The value is E log(sinh(L y) / (L y)) / L, by adaptive quadrature.
    functional = pmle.parisi_functional(
        OrderParameter([0, 1], [0]), NOISE, SIGNS, BOX, inverse_temperature=1000
    )
    assert functional.expected_phi == pytest.approx(0.7909181835324, abs=1e-12)


def test_phi_solves_the_pde():
    gamma = OrderParameter([0, 0.3, 0.8], [0.5, 2])
    phi = pmle.parisi_functional(
        gamma, (1.5, 0, 0, 0), SIGNS, TERNARY, multipliers=(-0.7, 0, 0)
    ).phi
    y = np.linspace(-4, 4, 17)
    for t in (0.1, 0.6):
        rate = (phi(t + 1e-4, y) - phi(t - 1e-4, y)) / 2e-4
        assert rate == pytest.approx(
            -0.75 * (phi(t, y, 2) + gamma(t) * phi(t, y, 1) ** 2), abs=1e-7
        )
    assert phi(0.8, y) == pytest.approx(np.maximum(np.abs(y) - 0.7, 0))


def test_the_field_is_gaussian_where_m_is_zero():
    gamma = OrderParameter([0, 0.5, 1], [0, 3])
    functional = pmle.parisi_functional(
        gamma, (2, 0, 0, 0), Signal([1]), SPINS, multipliers=(0, 0.4, 0)
    )
    law = functional.local_field_law(0.25)
    assert law.density == pytest.approx(stats.norm.pdf(law.fields, 0.4, math.sqrt(0.5)), abs=1e-12)
    assert functional.local_field_law(0).fields.tolist() == [0.4]


def test_the_sk_fields_are_self_consistent_and_have_a_pseudogap():
    found = pmle.solve(NOISE, SIGNS, SPINS)
    functional = found.functional()
    for t in found.order_parameter.breaks[1:-1]:
        law = functional.local_field_law(t)
        assert law.masses @ functional.phi(t, law.fields, 1) ** 2 == pytest.approx(t, abs=1e-5)
    law = functional.local_field_law()
    # The atom of gamma pushes each field outwards by its mass.
    assert law.masses @ np.abs(law.fields) + found.order_parameter.atom == pytest.approx(
        2 * found.value, abs=1e-4
    )
    assert np.interp(0, law.fields, law.density) < 0.03


@pytest.mark.parametrize(
    "name", ["z2_snr_1.5", "ternary_mle", "binary_mle", "box_uniform", "box_wide"]
)
def test_the_joint_law_has_the_predicted_moments(name):
    found = pmle.solve(*CASES[name][:3])
    law = found.joint_law(bins=400)
    assert law.probabilities.sum() == pytest.approx(1)
    assert law.truth @ law.probabilities @ law.estimate == pytest.approx(found.overlap, abs=1e-4)
    assert law.probabilities.sum(axis=0) @ law.estimate**2 == pytest.approx(found.norm, abs=1e-3)


@pytest.mark.parametrize(
    ("breaks", "heights", "cause"),
    [
        ([0, 1], [1, 2], "need 3 breaks"),
        ([0.1, 1], [1], "from 0"),
        ([0, 0.5, 1], [2, -1], "non-negative"),
    ],
)
def test_a_bad_gamma_is_refused(breaks, heights, cause):
    with pytest.raises(ValueError, match=cause):
        OrderParameter(breaks, heights)


def test_phi_of_no_fields_is_empty():
    assert pmle.solve(NOISE, SIGNS, SPINS).functional().phi(0, []).shape == (0,)
