"""The oracle is held to closed forms, finite differences and independently solved cases."""

import numpy as np
import pytest
from scipy import integrate, stats

from pmle import Finite, Interval, OrderParameter, Signal
from theory import numpy_solver
from theory.cases import CASES, NOISE, SIGNS, SPINS


@pytest.mark.parametrize(
    "name", ["z2_snr_1.5", "z2_snr_2.0", "ternary_mle", "binary_mle", "box_z2", "box_uniform"]
)
def test_solved_cases(name):
    case = CASES[name]
    value, norm, overlap, *_ = case.expected
    found = numpy_solver.solve(*case[:3])
    assert found.value == pytest.approx(value, abs=1e-7)
    assert (found.norm, found.overlap) == pytest.approx((norm, overlap), abs=5e-6)


@pytest.mark.parametrize(
    ("steps", "value", "within"),
    [
        (0, np.sqrt(2 / np.pi), 1e-14),
        (1, 0.76525943, 1e-8),
        (2, 0.76360801, 1e-8),
        (None, 0.7631667265, 1e-7),
    ],
)
def test_sherrington_kirkpatrick(steps, value, within):
    found = numpy_solver.solve(NOISE, SIGNS, SPINS, steps=steps)
    assert found.value == pytest.approx(value, abs=within)


def test_slice():
    found = numpy_solver.psi(NOISE, SIGNS, SPINS, norm=1, overlap=0.5)
    assert found.value == pytest.approx(0.6203764066, abs=1e-7)


def test_high_temperature_is_annealed():
    cold = 0.7
    gamma = OrderParameter(np.array([0, 0.3, 1]), np.array([cold, cold]))
    found = numpy_solver.functional(
        gamma, NOISE, SIGNS, SPINS, multipliers=(0, 0, 0), inverse_temperature=cold
    )
    assert found.value == pytest.approx(np.log(2) / cold + cold / 4, abs=1e-12)


@pytest.mark.parametrize("height", [0.8, 4.0])  # at 4 the tilt outgrows the Gaussian
def test_one_cell_on_an_interval_matches_adaptive_quadrature(height):
    space, mu, field = Interval(-0.5, 1), -0.6, 0.2

    def integrand(u):
        x = space.project(-u / (2 * mu))
        return np.exp(height * (u * x + mu * x * x)) * stats.norm.pdf(u, field, np.sqrt(0.5))

    mass = integrate.quad(integrand, -12, 12, points=[-0.6, 1.2], epsabs=0, epsrel=1e-13)[0]
    gamma = OrderParameter(np.array([0, 0.5]), np.array([height]))
    found = numpy_solver.functional(gamma, NOISE, SIGNS, space, multipliers=(mu, 0, field))
    assert found.expected_phi == pytest.approx(np.log(mass) / height, abs=1e-12)


@pytest.mark.parametrize("cold", [None, 6.0])
@pytest.mark.parametrize("space", [Finite([-1, 0.2, 0.9]), Interval(-0.5, 1)], ids=str)
def test_gradient_matches_central_differences(space, cold):
    signal = Signal([-1, 0.3, 9], [0.3, 0.6, 0.1])  # the last atom is beyond every kink

    def evaluate(point):
        gamma = OrderParameter(np.r_[0, point[:3]], point[3:6], atom=0.1)
        return numpy_solver.functional(
            gamma,
            (1.3, 0.7, 0.4, 0),
            signal,
            space,
            multipliers=point[6:],
            overlap=0.2,
            mean=0.1,
            inverse_temperature=cold,
        )

    point = np.array([0.3, 0.55, 0.6, 0.4, 1.2, 3.0, -0.5, 1.1, 0.2])
    at = evaluate(point)
    slopes = [
        (evaluate(point + h).value - evaluate(point - h).value) / 2e-5 for h in 1e-5 * np.eye(9)
    ]
    assert np.r_[at.d_breaks, at.d_heights, at.d_multipliers] == pytest.approx(slopes, abs=1e-8)
