import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from pmle import Bernoulli, Finite, Gaussian, Interval, Likelihood, Signal, Task
from pmle.models import Noiseless

SPIKED = Task(Gaussian(1.5), Gaussian(1.5), Signal.rademacher(), Finite([-1, 1]))


@pytest.mark.parametrize("n", [2, 3, 63, 64, 65, 513, 600])  # both sides of a band and a tile
def test_every_pair_gets_its_own_w(n):
    Y, x0 = Task(Noiseless(2, 5), Gaussian(1), Signal.uniform(), Interval(-1, 1)).sample(n)
    expected = 5 + 2 * np.outer(x0, x0) / np.sqrt(n)
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(Y, expected, rtol=1e-15)
    assert (Y == Y.T).all()


def test_the_noise_is_independent_and_normal():
    Y, x0 = SPIKED.sample(600, seed=3)
    noise = Y - 1.5 * np.outer(x0, x0) / np.sqrt(600)
    upper = noise[np.triu_indices(600, 1)]
    assert stats.kstest(upper, "norm").pvalue > 1e-3
    assert np.unique(upper).size == upper.size
    assert np.linalg.eigvalsh(noise)[-1] == pytest.approx(2 * np.sqrt(600), rel=0.03)


def test_one_seed_gives_one_matrix_for_any_number_of_threads():
    one, two = (SPIKED.sample(1100, 7, threads=threads)[0] for threads in (1, 3))
    assert (one == two).all()
    assert (one != SPIKED.sample(1100, 8)[0]).any()


def test_sampling_holds_one_matrix():
    tracemalloc.start()
    Y, _ = SPIKED.sample(1500, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * Y.nbytes


@pytest.mark.parametrize("signal", [Signal.sparse_rademacher(0.5), Signal.uniform(-1, 2)])
def test_a_users_model_is_sampled_around_any_signal(signal):
    model = Likelihood(lambda y, w: stats.laplace.logpdf(y - 20 * w))
    Y, x0 = Task(model, model, signal, Interval(-1, 1)).sample(200)
    noise = (Y - 20 * np.outer(x0, x0) / np.sqrt(200))[np.triu_indices(200, 1)]
    assert stats.kstest(noise, "laplace").pvalue > 1e-3


def test_a_stratified_signal_has_its_exact_proportions():
    task = Task(Gaussian(1), Gaussian(1), Signal.bernoulli(0.3), Finite([0, 1]))
    vectors = [task.sample(50, seed, stratified=True)[1] for seed in range(3)]
    assert [x0.sum() for x0 in vectors] == [15] * 3
    assert (vectors[0] != vectors[1]).any()


def test_a_size_at_which_the_model_is_no_law_is_refused():
    task = Task(Bernoulli(4), Bernoulli(4), Signal.rademacher(), Finite([-1, 1]))
    with pytest.raises(ValueError, match="larger N"):
        task.sample(50)
    assert set(task.sample(64)[0].ravel()) == {0, 1}


@pytest.mark.parametrize(("n", "cause"), [(1, "at least 2"), (10**6, "at most")])
def test_impossible_sizes_are_refused(n, cause):
    with pytest.raises(ValueError, match=cause):
        SPIKED.sample(n)


def test_a_task_is_a_value_even_with_a_lambda():
    task = Task(Gaussian(1), lambda y, w: -abs(y - w), Signal.uniform(), Interval(-1, 1), 1)
    copy = pickle.loads(pickle.dumps(task))
    assert (copy, hash(copy), repr(copy), copy.beta) == (task, hash(task), repr(task), task.beta)
    assert task != SPIKED
