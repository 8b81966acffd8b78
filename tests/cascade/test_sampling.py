"""Sampled cascades, against the recursion and the exact laws of their weights and fields."""

import pickle

import numpy as np
import pytest
from scipy import stats

from cascade.problems import NOISE, SIGNS, SPINS, random_problem, steps
from pmle.signals import Signal
from pmle.spaces import Finite
from pmle.theory.cascade import (
    cascade_functional,
    sample_cascade,
    sample_functional,
    sample_overlaps,
)

THREE_LEVELS = steps([0, 0.2, 0.5, 0.8, 1], [0, 0.6, 1.5, 3.6])


def test_estimates_scatter_around_the_recursion_as_their_errors_say():
    scores = []
    for seed in range(20):
        arguments, options = random_problem(seed, highest=2.0)
        found = sample_functional(*arguments, **options, samples=400, seed=seed)
        if found.converged:
            scores.append(
                (found.value - cascade_functional(*arguments, **options).value) / found.error
            )
    assert len(scores) >= 18
    assert abs(np.mean(scores)) < 3.5 / np.sqrt(len(scores))
    assert 0.5 < np.std(scores) < 1.5


def test_three_step_bound_on_the_sherrington_kirkpatrick_ground_state():
    gamma = steps(
        [0, 0.24386928, 0.69890752, 0.9395869, 1], [0, 0.62632824, 1.49236221, 4.37897397]
    )
    assert cascade_functional(gamma, NOISE, SIGNS, SPINS).value == pytest.approx(
        0.76331348, abs=1e-8
    )
    found = sample_functional(gamma, NOISE, SIGNS, SPINS)
    assert found.converged
    assert abs(found.value - 0.76331348) < 3.5 * found.error < 0.04


def test_weight_left_out_near_zeta_one_is_not_lost():
    # With zeta = 0.95 the 64 heaviest states hold less than a third of the weight.
    arguments, options = (steps([0, 1], [0.95]), NOISE, SIGNS, SPINS), {"inverse_temperature": 1}
    found = sample_functional(*arguments, **options, states=64)
    gap = found.value - cascade_functional(*arguments, **options).value
    assert abs(gap) <= 3.5 * found.error + found.bias < 0.05


def test_bias_covers_the_truncation_and_falls_with_more_states():
    arguments = (steps([0, 1], [2.0]), NOISE, SIGNS, SPINS)
    exact = cascade_functional(*arguments).value
    few, many = (sample_functional(*arguments, states=count) for count in (16, 1024))
    assert 3 * few.error < exact - few.value < few.bias
    assert not few.converged
    assert many.bias < few.bias / 10


@pytest.mark.parametrize(
    ("gamma", "space", "mu"),
    [
        (steps([0, 1], [30]), Finite([0, 1]), -7),  # x = 1 needs 7 deviations, yet dominates
        (steps([0, 0.99, 1], [0, 100]), Finite([0.9, 1.1]), -1),
        (steps([0, 0.9999, 1], [0, 2000]), Finite(np.linspace(-1, 1, 33)), -1),
    ],
)
def test_sums_decided_far_out_in_the_tail(gamma, space, mu):
    arguments, options = (gamma, NOISE, SIGNS, space), {"multipliers": (mu, 0, 0)}
    found = sample_functional(*arguments, **options, samples=1000)
    gap = found.value - cascade_functional(*arguments, **options).value
    assert found.converged
    assert abs(gap) <= 3.5 * found.error + found.bias < 0.05


@pytest.mark.parametrize(
    ("signal", "field"), [(SIGNS, 4), (Signal([0.1, 100], [1 - 1e-5, 1e-5]), 80)]
)
def test_the_error_covers_events_too_rare_to_sample(signal, field):
    arguments, options = (steps([0, 1], [0]), NOISE, signal, SPINS), {"multipliers": (0, field, 0)}
    found = sample_functional(*arguments, **options, samples=1000)
    assert abs(found.value - cascade_functional(*arguments, **options).value) < found.error < 0.01


def test_two_tails_beyond_reach_are_not_converged():
    assert not sample_functional(steps([0, 1], [10]), NOISE, SIGNS, SPINS, samples=100).converged


def test_one_seed_gives_one_answer_for_any_number_of_threads():
    arguments, options = random_problem(3)
    one, three, other = (
        sample_functional(*arguments, **options, samples=100, states=32, seed=seed, threads=threads)
        for seed, threads in ((5, 1), (5, 3), (6, 1))
    )
    assert one == three != other


@pytest.mark.parametrize(
    ("cold", "overlaps", "expected"),
    [
        (4, [0.2, 0.5, 0.8, 1], [0.15, 0.225, 0.525, 0.1]),
        (3.6, [0.2, 0.5, 0.8], [1 / 6, 1 / 4, 7 / 12]),
        (100, [0.2, 0.5, 0.8, 1], [0.006, 0.009, 0.021, 0.964]),
        (None, [0.2, 0.5, 0.8], [1 / 6, 1 / 4, 7 / 12]),
    ],
)
def test_overlap_law(cold, overlaps, expected):
    law = sample_overlaps(THREE_LEVELS, cold, states=128)
    assert law.overlaps.tolist() == overlaps
    assert law.expected == pytest.approx(expected)
    assert (np.abs(law.probabilities - expected) < 3.5 * law.errors).all()
    assert law.errors.max() < 0.01


@pytest.mark.parametrize("cold", [None, 2.0])
def test_a_replica_symmetric_cascade_has_one_state(cold):
    gamma = steps([0, 0.7], [0])
    law, cascade = sample_overlaps(gamma, cold, samples=2), sample_cascade(gamma, cold)
    assert (law.overlaps.tolist(), law.probabilities.tolist()) == ([0.7], [1])
    assert (cascade.weights.tolist(), cascade.missing) == ([1], 0)


def test_weights_are_poisson_dirichlet_at_the_last_exponent():
    zeta = 3.6 / 6
    cascades = [sample_cascade(THREE_LEVELS, 6, states=64, seed=seed) for seed in range(1500)]
    for power, moment in ((2, 1 - zeta), (3, (1 - zeta) * (2 - zeta) / 2)):
        sums = [np.sum(cascade.weights**power) for cascade in cascades]
        assert abs(np.mean(sums) - moment) < 3.5 * stats.sem(sums)
    assert all(0 < cascade.missing < 1 for cascade in cascades)


def test_zero_temperature_gaps_are_exponential():
    best = np.array(
        [sample_cascade(THREE_LEVELS, states=64, seed=s).energies[:3] for s in range(1000)]
    )
    assert not best[:, 0].any()
    for rank in (1, 2):
        gaps = best[:, rank - 1] - best[:, rank]
        assert stats.kstest(gaps, stats.expon(scale=1 / (3.6 * rank)).cdf).pvalue > 1e-3


@pytest.mark.parametrize("covariance", [None, lambda q: q * q / 2])
def test_fields_have_the_covariance_of_the_tree(covariance):
    sites = 20_000
    cascade = sample_cascade(THREE_LEVELS, 4, states=16, sites=sites, covariance=covariance)
    cascade = pickle.loads(pickle.dumps(cascade))
    states = np.arange(cascade.weights.size)
    overlaps = cascade.overlaps(states[:, None], states)
    assert set(overlaps.ravel()) == {0.2, 0.5, 0.8, 1}
    expected = covariance(overlaps) if covariance else overlaps
    # Each entry has a deviation of at most sqrt(2 / sites), and there are about 1000 of them.
    assert cascade.fields.T @ cascade.fields / sites == pytest.approx(
        expected, abs=5 * np.sqrt(2 / sites)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": 10**9}, "limit"),
        ({"sites": 10**9}, "limit"),
        ({"states": 3}, "at least 16"),
        ({"covariance": lambda q: 1 - q}, "rise from 0"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sample_cascade(THREE_LEVELS, **options)
