"""With a loss given, `fit` maximises that loss itself and reports its value."""

import numpy as np
import pytest
from scipy import optimize, stats

import pmle
from fitting.samples import (
    BINARY,
    BOX,
    SIGNS,
    TERNARY,
    all_states,
    mirrored,
    objective,
    spiked,
    two_groups,
    with_holes,
)
from pmle.models import as_model


def log_cosh(y, w):
    return -np.log(np.cosh(y - 2 * w))


def absolute(y, w):
    return -np.abs(y - 2 * w)


def case(name, n, seed=0):
    generator = np.random.default_rng(seed)
    real = spiked(two_groups(n, 0.7), 2, seed) + 0.3
    chances = generator.random((n, n))
    return {
        "gaussian": (real, pmle.Gaussian(1.5, mean=0.1, sigma=0.8)),
        "huber": (real, pmle.Huber(2.5, 0.5)),
        "student": (real, pmle.Additive(stats.t(2), 2.5)),
        "function": (real, as_model("loss", log_cosh)),
        "kink": (real, as_model("loss", absolute)),
        "bernoulli": (mirrored(chances < 0.45) * 1.0, pmle.Bernoulli(0.25, 0.4)),
        "signs": (np.sign(real), pmle.Signs(2)),
        "poisson": (mirrored(generator.poisson(3, (n, n))) * 1.0, pmle.Poisson(1.5, 3)),
        "sparse": (np.sign(real) * mirrored(chances < 0.5), pmle.SparseRademacher(0.15, 0.5)),
    }[name]


LOSSES = [
    "gaussian",
    "huber",
    "student",
    "function",
    "kink",
    "bernoulli",
    "signs",
    "poisson",
    "sparse",
]
UNEVEN = pmle.Finite([-1, 0.5, 2])


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("space", [SIGNS, BINARY, pmle.Finite([-1, 2]), TERNARY, UNEVEN], ids=str)
@pytest.mark.parametrize(("null", "alpha"), [(None, None), ("mean", 0.7)])
def test_reaches_the_enumerated_maximum(name, space, null, alpha):
    Y, loss = case(name, 7)
    found = pmle.fit(Y, loss, space, null, alpha)
    # The mean score of a function with no derivative comes from a difference.
    assert found.value == pytest.approx(objective(Y, loss, found.x, null, alpha), abs=1e-8)
    best = objective(Y, loss, all_states(space, 7), null, alpha).max()
    assert found.value == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("name", ["gaussian", "huber", "bernoulli"])
@pytest.mark.parametrize("holes", [0, 0.4])
@pytest.mark.parametrize("size", [None, 4])
def test_polish_alone_reaches_the_enumerated_maximum(name, holes, size):
    space = pmle.Finite([-1, 0, 2])
    Y, loss = case(name, 11, seed=1)  # too many states to be enumerated by default
    alpha = "auto" if name == "gaussian" else 0.5
    Y, states = with_holes(Y, holes), all_states(space, 11)
    if size is not None:
        states = states[np.count_nonzero(states, axis=1) == size]
    found = pmle.fit(Y, loss, space, alpha=alpha, size=size)
    assert found.value == pytest.approx(objective(Y, loss, states, "mean", alpha).max(), abs=1e-10)


def test_joint_offset_is_the_least_squares_fit_of_an_offset():
    Y, loss = case("gaussian", 40)
    Y = with_holes(Y, 0.3)
    found = pmle.fit(Y, loss)
    i, j = np.nonzero(np.triu(~np.isnan(Y), 1))
    residuals = Y[i, j] - loss.snr * found.x[i] * found.x[j] / np.sqrt(40)
    explained = len(i) * (Y[i, j].var() - residuals.var()) / (2 * loss.sigma**2)
    assert found.value == pytest.approx(explained / 40, rel=1e-11)


@pytest.mark.parametrize("name", ["gaussian", "huber", "function", "bernoulli"])
@pytest.mark.parametrize("space", [BOX, pmle.Interval(0, 1.5)], ids=str)
def test_interval_fit_is_no_worse_than_restarted_scipy(name, space):
    Y, loss = case(name, 10)
    found = pmle.fit(Y, loss, space, "mean", 0.3)
    assert found.value == pytest.approx(objective(Y, loss, found.x, "mean", 0.3), abs=1e-8)
    for start in np.random.default_rng(0).uniform(space.low, space.high, (3, 10)):
        rival = optimize.minimize(
            lambda x: -objective(Y, loss, x, "mean", 0.3),
            start,
            bounds=[(space.low, space.high)] * 10,
        )
        assert found.value >= -rival.fun - 1e-7


def test_a_wide_interval_gives_the_same_fit_as_a_snug_one():
    Y = spiked(two_groups(150), 3)
    snug, wide = (pmle.fit(Y, pmle.Huber(3, 1), pmle.Interval(-a, a), alpha=0) for a in (4, 400))
    assert wide.value == pytest.approx(snug.value, rel=1e-7)


@pytest.mark.parametrize(
    ("space", "seed"),
    [(pmle.Interval(0, 1.5), 0), (pmle.Interval(0, 1.5), 4), (pmle.Finite([-2, -1, 0, 1, 2]), 2)],
)
def test_a_slight_flattening_does_not_make_a_constant_the_best_fit(space, seed):
    assert pmle.fit(spiked(two_groups(40), 1, seed), pmle.Huber(3, 1), space).x.std() > 0.4


@pytest.mark.parametrize("outlier", [3e2, 1e9, 1e60])
def test_an_outlier_in_a_rounded_table_ties_its_two_rows(outlier):
    Y = spiked(two_groups(1010), 3)
    Y[70, 900] = Y[900, 70] = outlier
    found = pmle.fit(Y, lambda y, w: y * w, null=None, effort=0.1)
    assert found.x[70] == found.x[900]
    assert outlier > 1e30 or found.errors(two_groups(1010)) <= 5


def test_a_loss_that_flattens_is_not_lured_to_a_constant():
    x0 = two_groups(100)
    assert pmle.fit(spiked(x0, 10), pmle.Huber(10, 0.3), pmle.Interval(-100, 100)).errors(x0) == 0


@pytest.mark.parametrize("outlier", [0, 1e7])
def test_large_matrices_are_rounded_for_the_search_but_scored_exactly(outlier):
    Y, loss = with_holes(spiked(two_groups(1010), 2.5), 0.2), pmle.Gaussian(2.5)
    Y[0, 1] = Y[1, 0] = outlier
    found = pmle.fit(Y, loss, null=None, effort=0.3)
    assert found.value == pytest.approx(objective(Y, loss, found.x), rel=1e-8)  # it squares 1e7
    assert found.margins.min() >= 0
    assert found.cosine(two_groups(1010)) > 0.9


@pytest.mark.parametrize("space", [SIGNS, UNEVEN], ids=str)
def test_margins_are_what_one_row_would_lose(space):
    Y, loss = case("signs", 30)
    Y = with_holes(Y, 0.2)
    found = pmle.fit(Y, loss, space)
    for row in range(30):
        others = np.tile(found.x, (len(space.values) - 1, 1))
        others[:, row] = [value for value in space.values if value != found.x[row]]
        drop = 30 * (found.value - objective(Y, loss, others, "mean", "auto").max())
        assert found.margins[row] == pytest.approx(drop, abs=1e-9)
        assert drop >= 0


@pytest.mark.parametrize(("name", "space"), [("huber", SIGNS), ("signs", TERNARY)], ids=str)
def test_the_bound_covers_the_proven_maximum(name, space):
    Y, loss = case(name, 14)
    proven = pmle.fit(Y, loss, space, method="exact")
    assert proven.bound == proven.value
    assert proven.value - 1e-12 <= pmle.fit(Y, loss, space, bound=True).bound < 2 * proven.value
    with pytest.raises(ValueError, match="bound=True needs"):
        pmle.fit(Y, loss, BOX, bound=True)


def test_exact_method_proves_or_refuses():
    Y, loss = case("huber", 12)
    assert pmle.fit(Y, loss, method="exact").status == "optimal"
    assert pmle.fit(Y, loss, UNEVEN, method="exact").status == "optimal"
    Y, loss = case("huber", 30)
    assert pmle.fit(Y, loss).status == "heuristic"
    with pytest.raises(ValueError, match="every state"):
        pmle.fit(Y, loss, UNEVEN, method="exact")
    with pytest.raises(ValueError, match="finite space"):
        pmle.fit(Y, loss, BOX, method="exact")


@pytest.mark.parametrize("name", ["gaussian", "huber"])
@pytest.mark.parametrize("space", [SIGNS, UNEVEN, BOX], ids=str)
def test_a_fit_is_no_worse_than_its_start(name, space):
    Y, loss = case(name, 80)
    good = pmle.fit(Y, loss, space)
    again = pmle.fit(Y, loss, space, starts=good.x, restarts=0, effort=0.01, seed=5)
    assert again.value >= good.value - 1e-10


def test_a_loss_undefined_at_the_needed_w_is_named():
    Y, _ = case("bernoulli", 9)
    with pytest.raises(ValueError, match=r"undefined or infinite.*smaller snr"):
        pmle.fit(Y, pmle.Bernoulli(3), null=None)


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
def test_a_function_gives_the_same_fit_as_the_catalogue(space):
    Y, loss = case("gaussian", 60)
    own = pmle.fit(Y, lambda y, w: -((y - 0.1 - 1.5 * w) ** 2) / (2 * 0.8**2), space)
    assert own.value == pytest.approx(pmle.fit(Y, loss, space).value, rel=1e-7)


@pytest.mark.parametrize(("sigma", "snr"), [(1e-6, 3), (1e6, 3), (1, 1e-4), (1, 1e3)])
@pytest.mark.parametrize("space", [SIGNS, pmle.Interval(-300, 300)], ids=str)
def test_a_function_keeps_its_digits_at_any_scale_of_the_noise(sigma, snr, space):
    Y, loss = sigma * (spiked(two_groups(60, 0.7), 3) + 0.3), pmle.Huber(snr, sigma)
    found = pmle.fit(Y, lambda y, w: loss(y, w), space, alpha=0, effort=0.1)
    assert found.value == pytest.approx(objective(Y, loss, found.x, "mean", 0), rel=1e-8)


@pytest.mark.parametrize("alpha", [0, "auto"])
@pytest.mark.parametrize("end", [10, 300, 1e6])
def test_widening_an_interval_changes_neither_the_estimator_nor_its_maximum(alpha, end):
    Y, loss = spiked(two_groups(120, 0.7), 3) + 0.3, pmle.Huber(3, 1)
    snug, wide = (
        pmle.fit(Y, loss, pmle.Interval(-a, a), alpha=alpha, effort=0.1) for a in (3, end)
    )
    assert wide.value == pytest.approx(snug.value, rel=1e-7)
    assert wide.value == pytest.approx(objective(Y, loss, wide.x, "mean", alpha), rel=1e-9)


@pytest.mark.parametrize("loss", [None, "cauchy", log_cosh])
def test_shared_passes_give_one_answer_for_any_number_of_threads(loss):
    Y = with_holes(spiked(two_groups(1100), 3), 0.2)
    one, three = (pmle.fit(Y, loss, effort=0.1, threads=threads) for threads in (1, 3))
    assert (one.value, one.margins.tolist()) == (three.value, three.margins.tolist())


@pytest.mark.parametrize(
    ("name", "space"), [("huber", SIGNS), ("huber", BOX), ("gaussian", TERNARY)], ids=str
)
def test_rows_that_span_several_chunks_are_scored_exactly(name, space):
    Y, loss = case(name, 1100)
    Y = with_holes(Y, 0.1)
    found = pmle.fit(Y, loss, space, effort=0.05)
    assert found.value == pytest.approx(objective(Y, loss, found.x, "mean", "auto"), rel=1e-10)


def test_a_matrix_with_very_few_observed_pairs():
    Y = np.full((900, 900), np.nan)
    Y[0, 1] = Y[1, 0] = 2.0
    found = pmle.fit(Y, log_cosh, null=None, effort=0.05)
    assert found.value * 900 == pytest.approx(log_cosh(2, 1 / 30) - log_cosh(2, 0))
