"""The default chooses its model from the data, and `check` certifies only what is there."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform

import pmle
from fitting.samples import (
    BOX,
    SIGNS,
    TERNARY,
    all_states,
    mirrored,
    spiked,
    two_groups,
    with_holes,
)

X0 = two_groups(300)
RANDOM = np.random.default_rng


def block_graph(x0, degree, across, weights=None, seed=0):
    weights = np.ones(len(x0)) if weights is None else weights
    chances = np.where(np.outer(x0, x0) > 0, 1, across) * np.outer(weights, weights)
    chances *= degree / chances.mean() / len(x0)
    return sparse.csr_array(mirrored(RANDOM(seed).random(chances.shape) < chances) * 1.0)


def with_effects(Y, deviation, seed=0):
    effects = RANDOM(seed).normal(0, deviation, len(Y))
    return mirrored(Y + effects + effects[:, None])


def with_outlier(Y):
    Y[3, 77] = Y[77, 3] = -9999
    return Y


PARETO = np.minimum(RANDOM(0).random(300) ** -0.6, 30)
POINTS = RANDOM(0).standard_normal((300, 20)) + X0[:, None]
SIGNED = block_graph(X0, 8, 1).toarray() * np.sign(spiked(X0, 30))
KINDS = {
    "even graph": (block_graph(X0, 14, 0.1), "a graph", "blocks", "mean"),
    "uneven graph": (block_graph(X0, 20, 0.05, PARETO), "a graph", "blocks", "degree"),
    "signed graph": (SIGNED, "a signed graph", "squares", None),
    "distances": (squareform(pdist(POINTS)), "distances", "squares", "rows"),
    "Gram": (np.corrcoef(POINTS * np.resize([1, -1], 20)), "a correlation", "squares", "mean"),
    "row effects": (with_effects(spiked(X0, 4), 1), "noisy", "squares", "rows"),
    "outlier": (with_outlier(spiked(X0, 4)), "entries with outliers", "huber", "mean"),
    "heavy tails": (spiked(X0, 8, noise="standard_cauchy"), "entries with", "huber", "mean"),
    "plain": (spiked(X0, 4) + 5, "noisy", "squares", "mean"),
    "positive, with no diagonal": (mirrored(spiked(X0, 4) + 9), "noisy", "squares", "mean"),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_data_is_told_apart_and_solved(name):
    Y, kind, loss, null = KINDS[name]
    found = pmle.fit(Y)
    assert found.settings.kind.startswith(kind)
    assert (found.settings.scaled, found.settings.null) == (loss, null)
    assert found.errors(X0) <= 6
    assert f"chosen for {kind}" in found.summary() and "override" in found.summary()
    if kind != "distances":  # naming the choice gives the same fit
        assert np.array_equal(pmle.fit(Y, loss, null=null).x, found.x)


def test_what_the_caller_names_is_used():
    Y = with_outlier(with_effects(spiked(X0, 4), 1))
    assert pmle.fit(Y, null="mean").settings[1:7] == (
        "mean",
        "auto",
        None,
        "attract",
        "squares",
        None,
    )
    assert pmle.fit(Y, "squares").settings.scaled == "squares"
    assert pmle.fit(Y, "cauchy").settings.null == "rows"
    assert pmle.fit(Y, pmle.Gaussian(4)).settings.null == "mean"
    assert pmle.fit(KINDS["distances"][0], groups="attract").settings.groups == "attract"
    with pytest.raises(ValueError, match='"blocks" needs entries of one sign'):
        pmle.fit(Y, "blocks")


def test_an_outlier_is_named():
    found = pmle.fit(KINDS["outlier"][0])
    assert found.outliers == ((3, 77, pytest.approx(-9999)),)
    assert pmle.fit(1000 * spiked(X0, 4), pmle.Gaussian(1e-3)).outliers == ()
    assert "-9999 at (3, 77)" in found.summary()


@pytest.mark.parametrize("seed", range(3))
def test_unequal_groups_are_not_taken_for_row_effects(seed):
    assert pmle.fit(spiked(two_groups(600, 0.9), 2.5, seed)).settings.null == "mean"


def test_a_block_model_finds_groups_of_unequal_size_and_density():
    graph = nx.stochastic_block_model(
        [1500, 500], [[8 / 1500, 0.2 / 500], [0.2 / 500, 8 / 500]], seed=1
    )
    assert pmle.fit(graph).errors(two_groups(2000, 0.75)) <= 6


def test_the_degree_null_is_fitted_jointly_unless_alpha_is_none():
    x0 = two_groups(1500, 0.8)
    graph = block_graph(x0, 30, 0.15)
    assert pmle.fit(graph, null="degree").cosine(x0) > 0.99
    assert pmle.fit(graph, null="degree", alpha=None).cosine(x0) < 0.5


@pytest.mark.parametrize("null", ["mean", "degree"])
@pytest.mark.parametrize("groups", ["attract", "repel"])
def test_the_block_model_matches_its_likelihood_written_out(null, groups):
    graph = block_graph(two_groups(300, 0.7), 12, 0.1 if groups == "attract" else 10, PARETO)
    found, A = pmle.fit(7 * graph, "blocks", null=null, groups=groups), graph.toarray()
    theta = A.sum(axis=1) if null == "degree" else np.ones(300)
    members = np.array([found.x > 0, found.x < 0]) * 1.0
    edges, shares = members @ A @ members.T, members @ theta / theta.sum()
    affinities = edges / (A.sum() * np.outer(shares, shares))
    # The fit adds half an edge to each block.
    assert found.affinities == pytest.approx(affinities, rel=0.02)
    assert found.value == pytest.approx(np.sum(edges * np.log(affinities)) / 2 / 300, rel=1e-4)
    assert (np.linalg.det(found.affinities) > 0) == (groups == "attract")


@pytest.mark.parametrize("space", [SIGNS, TERNARY], ids=str)
def test_row_effects_and_x_are_the_joint_least_squares_fit(space):
    n, loss = 9, pmle.Gaussian(4)
    Y, (i, j) = with_effects(spiked(two_groups(n, 0.7), 4), 1), np.triu_indices(n, 1)
    design = np.eye(n)[i] + np.eye(n)[j]
    states = all_states(space, n)
    residuals = Y[i, j] - loss.snr * np.vstack([np.zeros(len(i)), states[:, i] * states[:, j]]) / 3
    squares = np.sum((residuals - residuals @ design @ np.linalg.pinv(design)) ** 2, axis=1)
    best = (squares[0] - squares[1:].min()) / 2 / n
    assert pmle.fit(Y, loss, space, "rows").value == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("space", [SIGNS, TERNARY, BOX, pmle.Interval(-50, 50)], ids=str)
def test_the_rows_null_does_not_pull_towards_equal_halves(space):
    x0 = two_groups(400, 0.85)
    found = pmle.fit(with_effects(spiked(x0, 8), 1), pmle.Gaussian(8), space, "rows")
    assert abs(np.corrcoef(found.x, x0)[0, 1]) > 0.95


def test_the_gradient_counts_the_joint_row_effects():
    Y, start = spiked(two_groups(12), 2), np.linspace(-0.3, 0.6, 12)

    def path(x, steps):
        return pmle.gradient_ascent(
            Y, pmle.Huber(2, 1), BOX, "rows", steps=steps, step_size=0.01, start=x
        )

    slopes = [
        (path(start + h, 0).value - path(start - h, 0).value) / 2e-6 for h in 1e-6 * np.eye(12)
    ]
    assert path(start, 1).trajectory[1] == pytest.approx(start + 0.12 * np.array(slopes), abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["array", "sparse"])
def test_a_band_of_observed_pairs_is_solved(seed, form):
    x0, (i, j) = RANDOM(seed).choice([-1.0, 1.0], 600), np.indices((600, 600))
    Y = np.where(abs(i - j) <= 10, spiked(x0, 20, seed + 9), np.nan)
    data = Y if form == "array" else sparse.csr_array(np.nan_to_num(Y))
    assert pmle.fit(data, absent=None if form == "array" else "missing").cosine(x0) > 0.99


def test_components_with_no_pair_between_them_are_reported():
    x0 = RANDOM(0).choice([-1.0, 1.0], 200)
    Y = spiked(x0, 8)
    assert pmle.fit(with_holes(Y, 0.8)).components is None
    Y[:80, 80:] = Y[80:, :80] = np.nan
    found = pmle.fit(Y)
    assert found.components.tolist() == [1] * 80 + [0] * 120
    assert np.array_equal(found.undetermined, found.components == 1)
    assert abs(found.x[:80] @ x0[:80]) == 80 and "2 components" in found.summary()


def test_a_masked_or_labelled_truth_is_respected():
    names = [f"row {i}" for i in range(300)]
    found = pmle.fit(pd.DataFrame(spiked(X0, 8), names, names))
    wrong = np.where(np.arange(300) < 20, -X0, X0)
    assert found.errors(np.ma.array(wrong, mask=np.arange(300) < 20)) == 0
    order = RANDOM(0).permutation(300)
    assert found.errors(xarray.DataArray(X0[order], {"row": np.array(names)[order]})) == 0


NOISES = {
    "correlations of few samples": lambda r: np.corrcoef(r.standard_normal((150, 50))),
    "correlations of many samples": lambda r: np.corrcoef(r.standard_normal((150, 4000))),
    "correlations with no diagonal": lambda r: mirrored(np.corrcoef(r.standard_normal((150, 900)))),
    "few samples, rounded": lambda r: np.corrcoef(r.standard_normal((200, 50))).round(2),
    "correlations with gaps": lambda r: with_holes(
        np.corrcoef(r.standard_normal((200, 300))), 0.6, r
    ),
    "uneven covariances": lambda r: np.cov(
        r.standard_normal((200, 300)) * r.lognormal(0, 1, (200, 1))
    ),
    "distances": lambda r: squareform(pdist(r.standard_normal((200, 50)))),
    "uneven counts": lambda r: mirrored(r.poisson(5 * np.outer(PARETO, PARETO) ** 0.4)),
    "row effects": lambda r: with_effects(mirrored(r.standard_normal((300, 300))), 0.1, r),
    "sparse graph": lambda r: block_graph(X0, 3, 1, seed=r),
    "uneven graph": lambda r: block_graph(X0, 8, 1, PARETO, seed=r),
}


@pytest.mark.parametrize("name", NOISES)
def test_noise_of_each_kind_is_not_certified(name):
    checks = [pmle.fit(NOISES[name](RANDOM(k)), effort=0.05).check(level=0.05) for k in range(40)]
    assert sum(check.structure for check in checks) <= stats.binom.ppf(0.995, 40, 0.05)


def test_structure_in_correlations_is_found_and_gets_no_cosine():
    table = RANDOM(0).standard_normal((300, 600)) + 0.12 * np.outer(X0, RANDOM(1).normal(size=600))
    check = pmle.fit(np.corrcoef(table)).check()
    assert check.structure and check.cosine is None and "not independent" in check.objections[0]


@pytest.mark.parametrize(
    ("x0", "snr", "deviation"), [(two_groups(600, 0.95), 3, 0), (two_groups(600), 1.5, 0.07)]
)
def test_intervals_cover_with_unequal_groups_and_row_effects(x0, snr, deviation):
    fits = [
        pmle.fit(with_effects(spiked(x0, snr, k), deviation, k + 50), effort=0.2) for k in range(12)
    ]
    intervals = [found.check().interval for found in fits]
    assert (
        sum(low <= f.cosine(x0) <= high for f, (low, high) in zip(fits, intervals, strict=True))
        >= 10
    )


def test_a_matrix_centred_on_both_sides_is_known_to_be_certain():
    x0, centring = np.r_[np.ones(80), -np.ones(100)], np.eye(180) - 1 / 180
    found = pmle.fit(centring @ spiked(x0, 5) @ centring)
    assert (found.errors(x0), found.check().interval[1]) == (0, 1)
    assert found.agreement > 0.99


@pytest.mark.parametrize(
    ("Y", "asked", "cure"),
    [
        (spiked(X0, 6, noise="standard_cauchy"), {"loss": "squares"}, {"loss": "huber"}),
        (with_effects(spiked(X0, 3), 0.15), {"null": "mean"}, {"null": "rows"}),
        (spiked(X0, -3), {}, {"groups": "either"}),
        (spiked(X0, 3) + 0.3, {"loss": pmle.Gaussian(3), "null": None}, {"null": "mean"}),
    ],
    ids=["outliers", "row effects", "repulsion", "offset"],
)
def test_the_cure_that_an_objection_names_works(Y, asked, cure):
    ((name, value),) = cure.items()
    assert f'{name}="{value}"' in " ".join(pmle.fit(Y, **asked).check().objections)
    assert pmle.fit(Y, **asked | cure).check().cosine > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_weak_unequal_groups_keep_the_mean_null(seed):
    x0 = two_groups(1000, 0.8)
    assert pmle.fit(spiked(x0, 1.5, seed)).cosine(x0) > 0.5
    assert pmle.fit(block_graph(x0[::2], 105, 0.7, seed=seed)).errors(x0[::2]) < 40


def spoiled(Y, entry):
    Y = Y.copy()
    Y[0, 1] = Y[1, 0] = entry
    return Y


CLEAR = block_graph(X0, 17, 0.13).toarray()
DISTANCES, ROW_FACTORS = KINDS["distances"][0], RANDOM(0).lognormal(0, 0.5, 300)
RATES = 5 * np.outer(ROW_FACTORS, ROW_FACTORS)
AWKWARD = {
    "log-normal weights": CLEAR * mirrored(RANDOM(0).lognormal(0, 2, CLEAR.shape)),
    "one huge weight": spoiled(CLEAR, 1000),
    "tiny weights": 1e-200 * CLEAR,
    "round-off below 0": spoiled(CLEAR, -1e-9),
    "one negative edge": spoiled(CLEAR, -1),
    "a code in a graph": spoiled(CLEAR, -9999),
    "signs at random": CLEAR * mirrored(RANDOM(0).choice([1, -1], CLEAR.shape, p=[0.9, 0.1])),
    "round-off on the diagonal of distances": DISTANCES + 1e-15 * np.diag(X0),
    "a code among distances": spoiled(DISTANCES, 9999),
    "a code among correlations": spoiled(KINDS["Gram"][0], -9999),
    "counts": mirrored(RANDOM(0).poisson(RATES * (1 + 0.12 * np.outer(X0, X0)))),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_entries_do_not_hide_the_groups(name):
    assert pmle.fit(AWKWARD[name]).errors(X0) <= 9


def test_three_nodes_in_a_row_are_fitted():
    assert pmle.fit(nx.path_graph(3)).x.size == 3
