"""The cascade's recursion, against closed forms and two PDE solvers."""

import pickle

import numpy as np
import pytest
from scipy import special

from cascade.problems import NOISE, SIGNS, SPINS, random_problem, steps
from pmle import theory
from pmle.signals import Signal
from pmle.spaces import Finite, Interval
from pmle.theory.cascade import cascade_functional
from theory import numpy_solver


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_the_compiled_solver(seed):
    arguments, options = random_problem(seed)
    options["alpha"] = [None, 0.4, "auto"][seed // 20]
    found = cascade_functional(*arguments, **options)
    expected = theory.parisi_functional(*arguments, **options)
    assert found.value == pytest.approx(expected.value, abs=1e-9)
    assert found.expected_phi == pytest.approx(expected.expected_phi, abs=1e-9)


@pytest.mark.parametrize("seed", range(100, 140))
def test_error_covers_the_gap_to_the_numpy_solver(seed):
    arguments, options = random_problem(seed)
    found = cascade_functional(*arguments, **options)
    expected = numpy_solver.functional(*arguments, **options)
    assert found.error < 1e-11
    # The oracle cuts its Gaussians at 7.5 deviations, which costs it about 1e-13 a level.
    assert abs(found.value - expected.value) <= found.error + 1e-12


@pytest.mark.parametrize("height", [0, 1e-300, 1e-9, 1e-3, 0.09, 0.11, 2, 50, 2e4])
def test_one_level_on_spins_has_a_closed_form(height):
    # E exp(m |z|) = exp(m^2 / 2) (1 + erf(m / sqrt 2))
    lift = np.log1p(special.erf(height / np.sqrt(2))) / height if height else np.sqrt(2 / np.pi)
    found = cascade_functional(steps([0, 1], [height]), NOISE, SIGNS, SPINS)
    assert abs(found.value - (height / 4 + lift)) <= found.error <= 1e-12 * (1 + height)


@pytest.mark.parametrize("cold", [0.01, 0.7])
def test_high_temperature_is_annealed(cold):
    found = cascade_functional(steps([0, 1], [cold]), NOISE, SIGNS, SPINS, inverse_temperature=cold)
    assert found.value == pytest.approx(np.log(2) / cold + cold / 4, rel=1e-14)


@pytest.mark.parametrize("cold", [None, 3.0, 1e4])
@pytest.mark.parametrize("half_width", [30, 1e6])
def test_a_wide_interval_is_gaussian(cold, half_width):
    mu, variance = -0.8, 1.5
    expected = variance / (-4 * mu)
    if cold:
        expected += np.log(np.sqrt(np.pi / (-cold * mu)) / (2 * half_width)) / cold
    found = cascade_functional(
        steps([0, variance], [0]),
        NOISE,
        SIGNS,
        Interval(-half_width, half_width),
        multipliers=(mu, 0, 0),
        inverse_temperature=cold,
    )
    assert found.expected_phi == pytest.approx(expected, abs=1e-11)


def test_cutting_a_step_or_adding_an_empty_one_changes_nothing():
    plain = cascade_functional(steps([0, 0.4, 1], [0.5, 2]), NOISE, SIGNS, SPINS)
    cut = cascade_functional(steps([0, 0.1, 0.4, 0.4, 1], [0.5, 0.5, 1, 2]), NOISE, SIGNS, SPINS)
    assert cut.value == pytest.approx(plain.value, abs=1e-14)


@pytest.mark.parametrize("factor", [1e-60, 1e60])
def test_scaling_law(factor):
    def value(c):
        gamma = steps([0, 0.4, 1], [0.5 / c, 2 / c])
        beta, multipliers = (c * c, c, c, 0), (-0.5 * c, 0.3 * c, 0.1 * c)
        return cascade_functional(gamma, beta, SIGNS, Finite([-1, 0, 1]), multipliers=multipliers)

    assert value(factor).value / factor == pytest.approx(value(1).value, abs=1e-12)


@pytest.mark.parametrize("width", [1e-320, 1e-100, 1e-33, 1e-20])
@pytest.mark.parametrize("field", [0, 0.7])
def test_steps_narrower_than_rounding(width, field):
    def expected_phi(*gamma):
        options = {"multipliers": (0, 0, field)}
        return cascade_functional(steps(*gamma), NOISE, SIGNS, SPINS, **options).expected_phi

    assert expected_phi([0, width, 1], [1, 2]) == pytest.approx(
        expected_phi([0, 1], [2]), abs=1e-12
    )
    assert expected_phi([0, width, 2 * width], [1, 2]) == pytest.approx(field, abs=2e-10)


def test_a_function_that_vanishes_within_reach():
    gamma, space = steps([0, 0.3, 0.5, 1], [0, 1e-3, 8]), Finite([0, 1])
    found = cascade_functional(gamma, NOISE, SIGNS, space, multipliers=(-100, 1, 0))
    assert abs(found.expected_phi) <= found.error < 1e-13


def test_no_noise_and_one_point():
    gamma, options = steps([0, 1], [2]), {"multipliers": (0.5, 2, 0.25)}
    assert cascade_functional(gamma, (0, 0, 0, 0), SIGNS, SPINS, **options).expected_phi == 2.5
    found = cascade_functional(gamma, NOISE, Signal([1]), Finite([2]), **options)
    assert found.expected_phi == pytest.approx(2.25 * 2 + 0.5 * 4 + 2 * 4 / 2, abs=1e-12)
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("gamma", "options", "message"),
    [
        (steps([0, 1], [3]), {"inverse_temperature": 2}, "inverse temperature"),
        (steps([0, 1], [1]), {"inverse_temperature": 0}, "positive"),
        (steps([0, 1], [1]), {"multipliers": (1, 2)}, "three numbers"),
        (steps([0, 1], [1e9]), {}, "too high"),
    ],
)
def test_bad_input_is_named(gamma, options, message):
    with pytest.raises(ValueError, match=message):
        cascade_functional(gamma, NOISE, SIGNS, SPINS, **options)
