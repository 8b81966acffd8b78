import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pmle
from decisions.families import PLUS_MINUS, TERNARY, WIDE, likelihood, spectral
from pmle import plots
from pmle.theory import landscape


@pytest.fixture
def ax():
    figure = Figure(figsize=(4, 3))
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=40)  # some faults only show when drawn


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.fixture(scope="module")
def plane():
    def family(snr, rho):
        return likelihood(snr, pmle.Signal.sparse_rademacher(rho), WIDE)

    return pmle.sweep(family, {"snr": np.geomspace(0.5, 50, 5), "rho": [0.2, 0.4, 0.6]})


def test_accuracy_draws_the_prediction_its_baselines_and_the_trials(ax):
    frame = pmle.sweep(likelihood, {"snr": [2.0, 0.5, 1.5]}, simulate=30, trials=2)
    assert plots.accuracy(frame, ax=ax) is ax
    assert legend(ax) == ["predicted", "Bayes optimum", "top eigenvector", "simulated, N = 30"]
    assert lines(ax)["predicted"] == pytest.approx(
        np.array([[0.5, 0], [1.5, 0.7569525], [2, 0.9408506]]), abs=5e-6
    )
    assert ax.containers[0][0].get_ydata().tolist() == frame["simulated_cosine"][[1, 2, 0]].tolist()


def test_accuracy_draws_a_curve_for_each_value_of_a_second_parameter(ax, plane):
    saved = pd.read_csv(io.StringIO(plane.to_csv(index=False)))
    plots.accuracy(saved, baselines=False, ax=ax)
    assert legend(ax) == ["rho = 0.2", "rho = 0.4", "rho = 0.6"]
    assert (ax.get_xlabel(), ax.get_xscale()) == ("snr", "log")


def test_objects_and_dollar_signs_can_name_curves(ax):
    spaces = {"$x^$": PLUS_MINUS, WIDE: WIDE}
    frame = pmle.sweep(
        lambda snr, space: likelihood(snr, space=spaces[space]),
        {"snr": [2, 3], "space": list(spaces)},
    )
    plots.accuracy(frame, ax=ax)
    assert legend(ax)[:2] == [r"\$x^\$", "[-40, 40]"]


def test_a_phase_diagram_puts_each_value_in_its_cell(ax, plane):
    plots.phase_diagram(plane.sample(frac=1, random_state=0), ax=ax)
    expected = plane["cosine"].to_numpy().reshape(5, 3).T
    assert np.array_equal(ax.collections[0].get_array(), expected)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")
    assert legend(ax) == ["this estimator", "Bayes optimum", "message passing"]


@pytest.mark.parametrize("space", [PLUS_MINUS, TERNARY])
def test_the_landscape_marks_its_maxima(ax, space):
    task = likelihood(2, space=space)
    plots.landscape(landscape(task.beta, task.signal, space, resolution=7), ax=ax)
    overlaps = np.abs(lines(ax)["maximum"][:, 0])
    assert overlaps == pytest.approx(task.predict().overlap, abs=1e-4)


@pytest.mark.parametrize("task", [likelihood(0.5), spectral(2)])
def test_the_order_parameter_is_drawn_as_its_steps(ax, task):
    prediction = task.predict()
    plots.order_parameter(prediction, label="m", ax=ax)
    heights, breaks, _ = ax.patches[0].get_data()
    assert np.array_equal(heights, prediction.order_parameter.heights)
    assert breaks[-1] == pytest.approx(prediction.norm)


def test_a_sorted_matrix_shows_the_blocks_without_diagonal_or_gaps(ax):
    x = np.random.default_rng(0).permutation(np.repeat([-1.0, 1.0], 300))
    matrix = np.outer(x, x) + np.diag(np.full(600, 99.0))
    matrix[3, 5] = matrix[5, 3] = np.nan
    plots.sorted_matrix(matrix, x, pixels=4, ax=ax)
    assert np.array_equal(ax.images[0].get_array(), np.outer([-1, -1, 1, 1], [-1, -1, 1, 1]))


def test_a_small_matrix_keeps_its_labels(ax):
    x = np.array([1.0, -1, 1, -1])
    frame = pd.DataFrame(np.outer(x, x), index=list("abcd"), columns=list("abcd"))
    plots.sorted_matrix(frame, pmle.fit(frame), ax=ax)
    assert "".join(label.get_text() for label in ax.get_yticklabels()) in ("acbd", "bdac")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda frame: plots.accuracy(frame, x="beta"), "no column 'beta'"),
        (lambda frame: plots.accuracy(frame[:1]), "no numeric parameter varies"),
        (lambda frame: plots.accuracy([1, 2]), "pmle.sweep"),
        (lambda frame: plots.phase_diagram(frame[:3]), "two parameters"),
        (
            lambda frame: plots.phase_diagram(pd.concat([frame, frame.assign(cosine=0.5)])),
            "several rows",
        ),
        (lambda frame: plots.sorted_matrix(np.eye(3), [1, 2]), "2 entries"),
        (plots.landscape, "pmle.landscape"),
        (plots.order_parameter, "expected a prediction"),
    ],
)
def test_errors_name_the_cause(plane, draw, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        draw(plane)


@pytest.fixture(scope="module")
def trials():
    grid = {"snr": [2, 3], "gain": [1, 2]}
    return pmle.sweep(lambda snr, gain: spectral(snr * gain), grid, simulate=[10, 20])


def test_row_numbers_are_not_taken_for_a_parameter(ax, trials):
    saved = pd.read_csv(io.StringIO(trials.query("n == 10").to_csv()))
    plots.phase_diagram(saved, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("snr", "gain")
    assert plots.accuracy(saved.query("gain == 2").reset_index(), ax=ax).get_xlabel() == "snr"


def test_only_the_trials_of_the_drawn_curve_stand_beside_it(ax, trials):
    curve, small = trials.query("gain == 2"), trials.query("n == 10")
    plots.accuracy(curve, simulated=small, ax=ax)
    (drawn,) = ax.containers
    assert list(drawn[0].get_ydata()) == list(small.query("gain == 2")["simulated_cosine"])
    with pytest.raises(ValueError, match="gain = 2, but no simulated point"):
        plots.accuracy(curve, simulated=small.query("gain == 1"))
    with pytest.raises(ValueError, match="fix gain"):
        plots.accuracy(curve.drop(columns="gain"), simulated=small)


def test_a_prediction_is_drawn_once_however_many_sizes_were_simulated(ax, trials):
    plots.phase_diagram(trials, ax=ax)
    expected = np.sqrt(1 - 1 / np.outer([1, 2], [2, 3]) ** 2)
    assert np.allclose(ax.collections[0].get_array(), expected, atol=1e-6)
    for value, cause in (("simulated_value", "several rows"), ("regime", "column of numbers")):
        with pytest.raises(ValueError, match=cause):
            plots.phase_diagram(trials, value=value)


@pytest.mark.parametrize("form", [lambda fit: fit, lambda fit: fit.to_series()])
def test_a_fit_is_aligned_with_the_matrix_by_name(ax, form):
    x, names, other = np.array([1.0, -1, 1, -1]), list("wxyz"), list("wyxz")
    frame = pd.DataFrame(np.outer(x, x), index=names, columns=names)
    plots.sorted_matrix(frame.loc[other, other], form(pmle.fit(frame)), ax=ax)
    assert "".join(label.get_text() for label in ax.get_yticklabels()) in ("wyxz", "xzwy")


@pytest.fixture(scope="module")
def pairs():
    return pmle.sweep(lambda snr, other: spectral(snr), {"snr": [0.5, 2.0, 3.0], "other": [1, 2]})


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame[["snr", "other", "cosine"]],
        lambda frame: frame.set_index(["snr", "other"]),
    ],
)
def test_a_frame_may_be_reshaped_before_it_is_drawn(pairs, reshape):
    curve = plots.accuracy(reshape(pairs), ax=Figure().subplots()).lines[0]
    assert curve.get_ydata().tolist() == pairs["cosine"][::2].tolist()
    mesh = plots.phase_diagram(reshape(pairs), ax=Figure().subplots()).collections[0]
    assert mesh.get_array()[0].tolist() == pairs["cosine"][::2].tolist()


def test_a_frame_that_would_give_a_false_curve_is_refused(pairs):
    with pytest.raises(ValueError, match="by="):
        plots.accuracy(pairs[["snr", "cosine"]].assign(cosine=np.arange(6) / 6))
    with pytest.raises(ValueError, match="finite"):
        plots.accuracy(pairs.replace({"snr": {3.0: np.inf}}))


def test_a_name_that_starts_with_an_underscore_is_in_the_legend(pairs):
    ax = plots.accuracy(pairs.assign(other=["_a", "b"] * 3), ax=Figure().subplots())
    assert "_a" in [text.get_text().strip() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("plot", [plots.accuracy, plots.phase_diagram])
def test_joined_sweeps_may_differ_by_their_tolerance(plot, plane, ax):
    assert plot(pd.concat([plane, plane.assign(cosine=plane["cosine"] + 1e-5)]), ax=ax) is ax
    with pytest.raises(ValueError, match="share one"):
        plot(pd.concat([plane, plane.assign(cosine=plane["cosine"] / 2)]), ax=ax)
