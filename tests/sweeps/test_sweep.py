import math
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pmle
from decisions.families import PLUS_MINUS, likelihood, sparse, spectral
from pmle.sweeps import sweep
from sweeps.clusters import local_cluster

GRID = {"snr": [0.8, 1.5, 2.0, 2.5]}
SIMULATED = {"simulate": [40, 60], "trials": 2, "seed": 5}


def fatal_family(marker, snr_that_kills):
    """Least squares, but the first worker to evaluate one of the losses dies on the spot."""
    parent = os.getpid()

    def family(snr):
        def loss(y, w):
            if os.getpid() != parent and not os.path.exists(marker):
                open(marker, "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            return -((y - snr * w) ** 2) / 2

        model = pmle.Gaussian(snr)
        chosen = loss if snr == snr_that_kills else model
        return pmle.Task(model, chosen, pmle.Signal.rademacher(), PLUS_MINUS)

    return family


def test_rows_follow_the_grid_and_match_single_calls():
    frame = sweep(sparse, {"rho": np.array([0.4, 0.8]), "beta": range(10, 40, 10)})
    assert frame[["rho", "beta"]].values.tolist() == [
        [r, b] for r in (0.4, 0.8) for b in (10, 20, 30)
    ]
    assert frame["cosine"][0] == pytest.approx(0.507936, abs=5e-6)
    assert frame["value"][4] == sparse(20, 0.8).predict().value
    assert frame["bayes_cosine"][4] == pmle.bayes(frame["b1"][4], sparse(20, 0.8).signal).cosine
    assert frame["converged"].all() and not frame["failure"].any()


def test_every_form_of_a_grid_gives_one_frame():
    import polars as pl
    import xarray as xr

    expected = sweep(spectral, GRID)
    for grid in (
        pl.DataFrame(GRID),
        {"snr": pl.Series(GRID["snr"])},
        {"snr": xr.DataArray(GRID["snr"])},
        pd.DataFrame(GRID),
        [{"snr": snr} for snr in GRID["snr"]],
        {"snr": iter(GRID["snr"])},
    ):
        pd.testing.assert_frame_equal(sweep(spectral, grid), expected)


def test_objects_may_be_axes_and_a_parameter_keeps_its_name():
    spaces = [PLUS_MINUS, pmle.Interval(-1, 1)]
    frame = sweep(lambda mean, space: likelihood(mean, space=space), {"mean": 1.5, "space": spaces})
    assert frame["space"].tolist() == spaces and frame["mean"].tolist() == [1.5, 1.5]
    assert frame["cosine"].tolist() == pytest.approx([0.7569525, 0.8282645], abs=5e-6)
    assert "mean_result" in frame


def test_there_is_no_hysteresis_across_a_jump():
    betas = [400, 420, 460, 480]
    up, down = sweep(sparse, {"beta": betas}, threads=1), sweep(sparse, {"beta": betas[::-1]})
    assert up["informative"].tolist() == [False, False, True, True]
    pd.testing.assert_frame_equal(up, down[::-1].reset_index(drop=True), check_exact=True)


def test_the_phase_diagram_has_no_holes_past_the_spectral_threshold():
    frame = sweep(
        lambda rho, strength: sparse((strength / rho) ** 2, rho),
        {"rho": [0.2, 0.6, 1], "strength": np.linspace(1.05, 1.55, 11)},
    )
    assert frame["informative"].all()
    assert (np.diff(frame["cosine"].to_numpy().reshape(3, -1)) > 0).all()


def test_a_simulated_row_can_be_repeated_from_its_seed():
    frame = sweep(likelihood, GRID, **SIMULATED)
    assert frame["n"].tolist() == [40, 60] * 4 and frame["seed"].is_unique
    trials = likelihood(1.5).simulate(60, 2, int(frame["seed"][3]))
    assert frame["simulated_cosine"][3] == trials.average_cosine.mean
    assert frame["simulated_value_error"][3] == trials.average_value.error


def test_results_do_not_depend_on_the_executor():
    def run(**where):
        return sweep(lambda snr: likelihood(snr), GRID, **SIMULATED, **where)

    expected = run(threads=1)
    pd.testing.assert_frame_equal(run(), expected, check_exact=True)
    spawning = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, spawning)):
        with executor:
            pd.testing.assert_frame_equal(run(executor=executor), expected, check_exact=True)


def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    family = fatal_family(str(tmp_path / "killed"), 2.0)
    with local_cluster(2, tmp_path) as client:
        frame = sweep(family, GRID, executor=client, **SIMULATED)
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(frame, sweep(family, GRID, **SIMULATED), check_exact=True)


def test_a_broken_process_pool_loses_nothing_that_was_done(tmp_path):
    family, file = fatal_family(str(tmp_path / "killed"), 2.0), tmp_path / "sweep.jsonl"
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        pytest.warns(RuntimeWarning, match="2 of 4 points failed.*BrokenProcessPool"),
    ):
        partial = sweep(family, GRID, executor=pool, file=file)
    assert partial["cosine"].notna().tolist() == [True, True, False, False]
    pd.testing.assert_frame_equal(sweep(family, GRID, file=file), sweep(family, GRID))


def test_a_failed_point_is_reported_and_the_rest_go_on():
    with pytest.warns(RuntimeWarning, match=r"1 of 3 points failed.*'rho': 1.5.*probability"):
        frame = sweep(sparse, {"beta": 10, "rho": [0.4, 1.5, 0.8]})
    assert frame["converged"].tolist() == [True, False, True]
    assert math.isnan(frame["cosine"][1]) and frame["failure"][1].startswith("ValueError: rho")


def test_a_failed_simulation_keeps_its_prediction():
    def blocks(snr):
        model = pmle.Bernoulli(snr)
        return pmle.Task(model, model, pmle.Signal.rademacher(), PLUS_MINUS)

    with pytest.warns(RuntimeWarning, match="undefined at the needed w"):
        frame = sweep(blocks, {"snr": [0.75, 4]}, simulate=16)
    assert frame["cosine"].notna().all()
    assert frame["simulated_cosine"].notna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ({"snr": []}, {}, "no points"),
        ([1, 2], {}, "dict of axes"),
        ({"snr": {1, 2}}, {}, "need an order"),
        ({"rho": [1]}, {}, "must take the parameters rho"),
        ([{"snr": 1}, {"rho": 1}], {}, "every point must give"),
        ({"snr": range(10**12)}, {}, "at most 1,000,000"),
        ({"snr": range(2000), "space": range(2000)}, {}, "4,000,000"),
        (GRID, {"executor": "dask"}, "executor must be"),
        (GRID, {"simulate": 1.5}, "n must be an integer"),
        (GRID, {"simulate": 10, "start": "planted"}, "start must be"),
    ],
)
def test_errors_name_the_cause(grid, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        sweep(likelihood, grid, **options)
