"""With no loss given, the fit chooses its own scale."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest

import pmle
from fitting.samples import BINARY, BOX, SIGNS, TERNARY, all_states, spiked, two_groups, with_holes

SPACES = [SIGNS, BINARY, TERNARY, pmle.Finite([1, 2, 3]), BOX, pmle.Interval(0, 1)]


def drawn_from(space, n):
    generator = np.random.default_rng(1)
    if isinstance(space, pmle.Finite):
        return generator.choice(space.values, n)
    return generator.uniform(space.low, space.high, n)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("loss", [None, "huber"])
def test_units_and_origin_change_no_label(space, loss):
    Y = spiked(drawn_from(space, 110), 4)
    found = pmle.fit(Y, loss, space)
    for changed in (1000 * Y, Y + 1e4, 1e-100 * Y, 1e100 * (Y - 3)):
        assert pmle.fit(changed, loss, space).x == pytest.approx(found.x, abs=1e-3)


@pytest.mark.parametrize("space", SPACES[:3], ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_round_off_does_not_break_ties_in_a_graph(space, seed):
    Y = nx.to_numpy_array(nx.gnp_random_graph(40, 0.12, seed))
    # With a constant added it is no longer a graph, so only a named null treats it as one.
    for null, changes in {"mean": (1000 * Y, Y / 3, Y + 0.1), "auto": (1000 * Y, Y / 3)}.items():
        found = pmle.fit(Y, space=space, null=null)
        for changed in changes:
            assert pmle.fit(changed, space=space, null=null).x.tolist() == found.x.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_finds_groups_of_ninety_to_ten(seed):
    x0 = two_groups(800, 0.9)
    assert pmle.fit(spiked(x0, 2, seed) + 5).errors(x0) < 0.08 * 800


@pytest.mark.parametrize("space", [BINARY, TERNARY], ids=str)
@pytest.mark.parametrize("size", [None, 25])
def test_finds_a_small_support(space, size):
    x0 = np.zeros(400)
    x0[:25] = np.resize([value for value in space.values if value], 25)
    found = pmle.fit(spiked(x0, 45), space=space, size=size)
    assert found.errors(x0) == 0
    assert found.loss.snr == pytest.approx(45, rel=0.1)
    assert found.margins.min() > 0


@pytest.mark.parametrize("space", [SIGNS, BINARY, TERNARY, pmle.Finite([1, 2])], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_scale_offset_and_x_are_the_joint_least_squares_fit(space, seed):
    n = 8 if space is TERNARY else 12
    Y = spiked(drawn_from(space, n), 2, seed) + 1
    i, j = np.triu_indices(n, 1)
    states = all_states(space, n)
    products = states[:, i] * states[:, j]
    products = products[products.std(axis=1) > 0]
    correlations = (products - products.mean(axis=1, keepdims=True)) @ Y[i, j] / len(i)
    correlations /= products.std(axis=1) * Y[i, j].std()
    best = len(i) * correlations.max() ** 2 / (2 * n)
    proven = pmle.fit(Y, space=space, method="exact")
    assert (proven.value, proven.status) == (pytest.approx(best, rel=1e-9), "optimal")
    assert pmle.fit(Y, space=space).value == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("space", [SIGNS, BINARY, TERNARY], ids=str)
def test_data_without_noise_are_recovered(space):
    x0 = drawn_from(space, 30)
    assert pmle.fit(np.outer(x0, x0), space=space).errors(x0) == 0


def test_a_fine_alphabet_ends_at_a_local_maximum_with_its_best_scale():
    space, n = pmle.Finite(np.linspace(-1, 1, 33)), 300
    Y = spiked(two_groups(n), 3)
    found, (i, j) = pmle.fit(Y, space=space), np.triu_indices(n, 1)
    slope = np.polyfit(found.x[i] * found.x[j] / np.sqrt(n), Y[i, j], 1)[0]
    assert found.loss.snr == pytest.approx(slope, rel=1e-9)
    assert found.margins.min() >= 0


def test_an_interval_is_filled_but_not_undone():
    x0 = drawn_from(BOX, 400)
    found = pmle.fit(spiked(x0, 15), space=BOX)
    assert found.loss.snr == pytest.approx(15, rel=0.15)
    assert 0.01 < np.mean(np.abs(found.x) == 1) < 0.3
    assert found.cosine(x0) > 0.97


def test_missing_pairs_are_masked_and_the_diagonal_is_ignored():
    x0, generator = two_groups(120), np.random.default_rng(0)
    chances = generator.uniform(0.2, 1, 120)
    Y = with_holes(spiked(x0, 9) + 50, 1 - np.outer(chances, chances), seed=1)
    found = pmle.fit(Y)
    assert found.errors(x0) <= 1
    assert pmle.fit(np.nan_to_num(Y)).errors(x0) > 30
    np.fill_diagonal(Y, np.resize([np.inf, np.nan, 1e300], 120))
    assert pmle.fit(Y).value == found.value


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
@pytest.mark.parametrize("null", ["mean", "rows"])
def test_robust_losses_survive_cauchy_noise(loss, null):
    x0 = two_groups(200)
    Y = 7 + 0.01 * spiked(x0, 6, noise="standard_cauchy")
    assert pmle.fit(Y, loss, null=null).errors(x0) <= 1
    assert pmle.fit(Y, null=null).errors(x0) > 50


@pytest.mark.parametrize("loss", [None, "huber"])
@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX], ids=str)
def test_groups_may_repel(loss, space):
    x0 = two_groups(120)
    Y = spiked(x0, -8)
    for groups in ("repel", "either"):
        found = pmle.fit(Y, loss, space, groups=groups)
        assert found.errors(x0) == 0
        assert "repel" in found.summary()
    assert pmle.fit(-Y, loss, space, groups="either").errors(x0) == 0
    assert pmle.fit(Y, loss, space).errors(x0) > 30


def test_finds_uneven_groups_near_the_threshold_with_missing_pairs():
    x0 = two_groups(1100, 0.8)
    Y = with_holes(spiked(x0, 2, 5), 0.3)
    assert pmle.fit(Y).value >= pmle.fit(Y, starts=x0).value * (1 - 2e-3)


def test_a_mask_and_nan_give_one_answer_even_in_pure_noise():
    Y = with_holes(spiked(two_groups(500), 0) + 0.02, 0.3)
    masked = np.ma.array(np.nan_to_num(Y), mask=np.isnan(Y))
    assert np.array_equal(pmle.fit(masked, effort=0.05).x, pmle.fit(Y, effort=0.05).x)


def test_one_seed_gives_one_answer_on_any_number_of_threads():
    Y = spiked(two_groups(200), 0)
    assert np.array_equal(pmle.fit(Y, threads=1).x, pmle.fit(Y, threads=2).x)


@pytest.mark.parametrize("form", ["complete", "NaN", "masked NaN", "masked"])
def test_least_squares_makes_no_large_temporaries(form):
    Y = with_holes(spiked(two_groups(2000), 3), 0 if form == "complete" else 0.3)
    if form == "masked":
        Y = np.ma.array(np.nan_to_num(Y), mask=np.isnan(Y))
    else:
        Y[0, 1] = Y[1, 0] = 1e7
        Y = np.ma.masked_invalid(Y) if form == "masked NaN" else Y
    tracemalloc.start()  # it sees NumPy's memory; the search adds at most a quarter of the matrix
    pmle.fit(Y, "squares", effort=0.05, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < {"complete": 0.1, "masked": 0.375}.get(form, 0.125) * Y.nbytes


@pytest.mark.parametrize("space", [pmle.Finite([-1, 0, 2]), BOX], ids=str)
def test_a_time_limit_also_ends_the_tries_on_the_loss_itself(space):
    Y = spiked(two_groups(30), 3)
    assert pmle.fit(Y, pmle.Huber(2, 1), space, effort=1e9, time_limit=0.05).status == "time_limit"


@pytest.mark.parametrize("constant", [1e11, -1e13])
def test_a_huge_constant_does_not_merge_the_groups_of_a_small_matrix(constant):
    assert pmle.fit(spiked(two_groups(60), 5) + constant).errors(two_groups(60)) == 0


@pytest.mark.parametrize(("loss", "factor"), [(None, 1e-310), ("huber", 1e200)])
def test_units_beyond_double_precision_are_refused(loss, factor):
    with pytest.raises(ValueError, match="multiply the matrix by a constant"):
        pmle.fit(factor * spiked(two_groups(20), 5), loss)


def test_a_time_limit_is_reported():
    found = pmle.fit(spiked(two_groups(200), 0), space=TERNARY, effort=1e4, time_limit=0.05)
    assert found.status == "time_limit"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": "median"}, "null must be"),
        ({"null": np.zeros((3, 3))}, "null has 3 rows"),
        ({"null": "degree"}, "row sums of one sign"),
        ({"loss": "l1"}, "loss must be"),
        ({"groups": "both"}, "groups must be"),
        ({"loss": pmle.Gaussian(1), "groups": "repel"}, "negative snr"),
        ({"starts": np.ones(3)}, "must have 20 entries"),
        ({"starts": np.full(20, np.nan)}, "finite"),
        ({"size": 3}, "needs 0 in the space"),
        ({"size": 30, "space": BINARY}, "at most"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        pmle.fit(spiked(two_groups(20), 1), **options)


@pytest.mark.parametrize("loss", [None, "huber"])
def test_a_constant_matrix_is_refused(loss):
    with pytest.raises(ValueError, match="no information"):
        pmle.fit(np.full((9, 9), 0.1), loss)


@pytest.mark.parametrize("null", ["mean", "rows"])
def test_an_added_constant_leaves_isolated_nodes_undetermined(null):
    graph = nx.karate_club_graph()
    graph.add_nodes_from("pq")
    Y = nx.to_numpy_array(graph)
    plain, shifted = (pmle.fit(Y + constant, null=null) for constant in (0, 3))
    assert np.flatnonzero(shifted.undetermined).tolist() == [34, 35]
    assert shifted.groups() == plain.groups()


def test_a_group_of_one_is_not_taken_for_an_isolated_node():
    x0 = two_groups(20, 0.95)
    assert pmle.fit(np.outer(x0, x0)).errors(x0) == 0
