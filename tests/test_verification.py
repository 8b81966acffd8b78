"""verify passes on right answers in every regime, and fails on each wrong constant."""

import json
import pickle

import pytest

import pmle
from pmle import theory
from pmle.cli.main import main
from pmle.tasks import task as task_module

SPINS, SIGNS = pmle.Finite([-1, 1]), pmle.Signal.rademacher()
SKEWED = pmle.Signal([-1, 1], [0.3, 0.7])
LIKELIHOOD, WEAK = pmle.Gaussian(2), pmle.Gaussian(0.3)
QUICK = {"n": 400, "trials": 12, "samples": 1000}


def spiked(model=LIKELIHOOD, signal=SIGNS, space=SPINS, alpha=None):
    return pmle.Task(model, LIKELIHOOD, signal, space, alpha)


def failing_routes(verification):
    return {row.route.partition(",")[0] for row in verification.comparisons if not row.agrees}


TASKS = {
    "spins": spiked(),
    "interval": spiked(space=pmle.Interval(-1, 1)),
    "interval, broken symmetry": pmle.Task(WEAK, WEAK, SIGNS, pmle.Interval(-1, 1)),
    "positive score": spiked(pmle.Gaussian(2, mean=1), SKEWED),
    "negative score": spiked(pmle.Gaussian(2, mean=-1), SKEWED),
    "ridge": spiked(pmle.Gaussian(2, mean=1), SKEWED, alpha=2.0),
    "fitted offset": spiked(pmle.Gaussian(2, mean=1), SKEWED, alpha="auto"),
}


@pytest.mark.parametrize("name", TASKS)
def test_every_route_agrees(name):
    found = pickle.loads(pickle.dumps(pmle.verify(TASKS[name], **QUICK)))
    assert found.passed, found.summary()
    routes = {row.route for row in found.comparisons}
    valued = {"certificate", "cascade, quadrature", "cascade, sampled"}
    assert routes == (set() if name == "positive score" else valued) | {
        "Gamma-limit",
        "search, N = 400",
    }


def solve_with_noise_scaled_by(factor, monkeypatch):
    solve = theory.solve

    def wrong(beta, *arguments, **options):
        return solve(beta._replace(b1=factor * beta.b1), *arguments, **options)

    monkeypatch.setattr(theory, "solve", wrong)


def test_the_printed_pde_coefficient_fails_every_route(monkeypatch):
    solve_with_noise_scaled_by(0.5, monkeypatch)  # b1/4 in place of b1/2
    found = pmle.verify(pmle.Task(pmle.Gaussian(1), pmle.Gaussian(1), SIGNS, SPINS), **QUICK)
    assert not found
    assert failing_routes(found) == {"cascade", "Gamma-limit", "search"}


def test_a_constant_wrong_in_its_fifth_digit_fails(monkeypatch):
    solve_with_noise_scaled_by(1.0001, monkeypatch)
    assert failing_routes(pmle.verify(spiked(), n=None)) == {"cascade", "Gamma-limit"}


def test_a_wrong_information_parameter_fails_the_search(monkeypatch):
    monkeypatch.setattr(task_module, "information", lambda *_, **__: pmle.Beta(4, 4, 2, 0))
    assert failing_routes(pmle.verify(spiked(), **QUICK)) == {"search"}


def test_command(capsys, monkeypatch):
    words = ["verify", "--snr", "1.5", "--no-search", "--samples", "500"]
    assert main([*words, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["passed"]
    assert all(abs(row["difference"]) <= row["error"] for row in printed["comparisons"])
    solve_with_noise_scaled_by(0.5, monkeypatch)
    assert main(words) == 1
    assert "DIFFERS" in capsys.readouterr().out


@pytest.mark.parametrize("options", [{"n": 5}, {"trials": 1}, {"samples": 3}])
def test_bad_input_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be at least"):
        pmle.verify(spiked(), **options)
