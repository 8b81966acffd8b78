import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

from pmle.signals import Signal
from pmle.theory.baselines import bayes, constant_vector, state_evolution, top_eigenvector
from pmle.theory.scalar_channel import posterior

NODES = np.linspace(-9, 9, 361)
WEIGHTS = stats.norm.pdf(NODES) * (NODES[1] - NODES[0])


def channel(r, signal):
    """The oracle: E log of the partition function, and Q(r), summed over the truth and Z."""
    x, w = signal.atoms, signal.weights
    fields = r * x[:, None] + math.sqrt(r) * NODES
    exponents = fields[..., None] * x - r * x**2 / 2 + np.log(w)
    means = special.softmax(exponents, axis=-1) @ x
    return w @ special.logsumexp(exponents, axis=-1) @ WEIGHTS, (w * x) @ means @ WEIGHTS


def iterate(information, signal, q):
    for _ in range(5000):
        q, previous = channel(information * q, signal)[1], q
        if abs(q - previous) < 1e-13 * signal.second_moment:
            return q
    raise AssertionError("the oracle did not settle")


def random_signal(seed):
    generator = np.random.default_rng(seed)
    size = generator.integers(2, 5)
    atoms, weights = generator.normal(size=size), generator.dirichlet(np.full(size, 0.4)) + 1e-3
    weights /= weights.sum()
    return Signal(atoms - (seed % 2) * (weights @ atoms), weights)


@pytest.mark.parametrize("r", [1e-4, 0.3, 4, 50, 1e4])
@pytest.mark.parametrize("seed", range(4))
def test_channel_matches_a_direct_sum(r, seed):
    signal = random_signal(seed)
    log_partition, overlap = channel(r, signal)
    found = posterior(r, signal.atoms, signal.weights)
    assert found.overlap == pytest.approx(overlap, abs=1e-10)
    assert found.information == pytest.approx(
        r * signal.second_moment / 2 - log_partition, abs=1e-9
    )
    step = 1e-4 * r
    rise = channel(r + step, signal)[1] - channel(r - step, signal)[1]
    assert found.slope == pytest.approx(rise / (2 * step), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_both_baselines_match_plain_iteration(seed):
    signal = random_signal(seed)
    power = signal.second_moment
    information = [0.4, 0.8, 1.6][seed % 3] / power**2
    lowest = iterate(information, signal, signal.mean**2 + 1e-6 * power)
    assert state_evolution(information, signal).cosine ** 2 == pytest.approx(
        lowest / power, abs=1e-9
    )

    def potential(q):
        return channel(information * q, signal)[0] - information * q**2 / 4

    found = bayes(information, signal).cosine ** 2 * power
    assert channel(information * found, signal)[1] == pytest.approx(found, abs=1e-10 * power)
    assert potential(found) >= max(map(potential, np.linspace(0, power, 60))) - 1e-12


@pytest.mark.parametrize("information", [0.5, 1.001, 2.25, 100])
def test_a_gaussian_signal_gives_the_spectral_answer(information):
    signal = Signal.from_scipy(stats.norm(scale=2))
    expected = math.sqrt(max(1 - 1 / information, 0))
    assert bayes(information / 16, signal).cosine == pytest.approx(expected, abs=1e-7)
    beta = (information / 16,) * 3 + (0,)
    assert top_eigenvector(beta, signal).cosine == pytest.approx(expected, abs=1e-7)


def test_ten_thousand_atoms_agree_with_the_law_that_they_fill():
    midpoints = Signal((np.arange(10_000) + 0.5) / 5000 - 1)
    # The midpoint rule's second moment is short by 1e-8.
    assert bayes(20, midpoints).cosine == pytest.approx(
        bayes(20, Signal.uniform()).cosine, abs=1e-7
    )


@pytest.mark.parametrize("signal", [Signal.sparse_rademacher(1e-3), Signal.bernoulli(1e-3)])
def test_a_very_sparse_signal_has_a_hard_phase(signal):
    information = 0.05 / signal.second_moment**2
    informed = iterate(information, signal, signal.second_moment)
    assert bayes(information, signal).cosine ** 2 == pytest.approx(informed / 1e-3, abs=1e-9)
    assert state_evolution(information, signal).cosine < 0.04
    # Here the informed fixed point still exists, but it loses.
    information = 0.03 / signal.second_moment**2
    assert iterate(information, signal, signal.second_moment) > 0.5e-3
    assert bayes(information, signal).cosine < 0.04


def test_state_evolution_stops_at_a_bottleneck_narrower_than_any_grid():
    signal = Signal.bernoulli(0.01)
    spinodal = max(r / channel(r, signal)[1] for r in np.linspace(0.5, 3, 500))
    assert state_evolution(spinodal * (1 - 1e-6), signal).cosine < 0.3
    assert state_evolution(spinodal * (1 + 1e-5), signal).cosine > 0.9


@pytest.mark.parametrize("scale", [1e-40, 1e-3, 1e40])
def test_the_scale_of_the_signal_trades_against_the_information(scale):
    scaled = Signal([0, scale], [0.9, 0.1])
    expected = bayes(50, Signal.bernoulli(0.1))
    assert bayes(50 / scale**4, scaled).cosine == pytest.approx(expected.cosine, abs=1e-10)
    assert bayes(50 / scale**4, scaled).mmse == pytest.approx(expected.mmse * scale**2)


def test_the_ends_of_the_range():
    signal = Signal.bernoulli(0.25)
    assert bayes(0, signal) == constant_vector(signal)
    assert constant_vector(signal).cosine == 0.5
    assert bayes(0, signal).mmse == 0.25 * 0.75
    assert bayes(0, signal).matrix_mmse == 0.25**2 - 0.25**4
    for information in [*np.geomspace(1e9, 1e18, 30), 1e300, math.inf]:
        assert bayes(information, signal).cosine == pytest.approx(1, abs=1e-9)
    assert bayes(1e-300, signal).cosine == pytest.approx(0.5)
    assert bayes(2, Signal([3])).cosine == 1
    assert math.isnan(bayes(math.inf, Signal([0])).cosine)
    assert top_eigenvector((0, 1, 0, 0), signal).cosine == 1
    assert top_eigenvector((1, -50, 0, 0), signal).cosine == 0
    assert pickle.loads(pickle.dumps(bayes(9, signal))) == bayes(9, signal)


@pytest.mark.parametrize("information", [-1, math.nan, "1"])
def test_bad_information_is_named(information):
    with pytest.raises((ValueError, TypeError), match="fisher_information"):
        bayes(information, Signal.rademacher())


def test_state_evolution_and_the_eigenvector_match_a_simulation():
    n, information = 1500, 30.0
    signal, generator = Signal.sparse_rademacher(0.3), np.random.default_rng(1)
    truth = np.repeat([-1.0, 0.0, 1.0], [225, 1050, 225])
    noise = np.triu(generator.normal(size=(n, n)), 1)
    data = (noise + noise.T) / math.sqrt(n) + math.sqrt(information) * np.outer(truth, truth) / n

    def cosine(x):
        return abs(x @ truth) / np.linalg.norm(x) / np.linalg.norm(truth)

    x = generator.normal(size=n)
    for _ in range(200):
        x = data @ x + 2 * x
        x /= np.linalg.norm(x)
    # Over seeds, both cosines have a standard deviation of about 0.015 at this size.
    assert cosine(x) == pytest.approx(top_eigenvector((30, 30, 30, 0), signal).cosine, abs=0.045)

    x, previous, atoms = x * math.sqrt(0.15 * n), np.zeros(n), signal.atoms
    reaction = 0.0
    for _ in range(40):
        field = math.sqrt(information) * data @ x - reaction * previous
        exponents = np.outer(field, atoms) - information * np.mean(x**2) * atoms**2 / 2
        law = special.softmax(exponents + np.log(signal.weights), axis=1)
        previous, x = x, law @ atoms
        reaction = information * np.mean(law @ atoms**2 - x**2)
    assert cosine(x) == pytest.approx(state_evolution(information, signal).cosine, abs=0.045)
