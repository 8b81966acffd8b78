"""Every term, space and constraint against enumeration."""

import itertools

import numpy as np
import pytest

from pmle import Finite, Interval, ground_state
from pmle.estimation import Objective, SearchOptions, Windows, maximize
from search.oracle import (
    SPACES,
    enumerated_maximum,
    feasible,
    goe,
    random_constraints,
    random_objective,
    symmetric,
    values_of,
)


def random_case(seed):
    random = np.random.default_rng(seed)
    space = SPACES[seed % len(SPACES)]
    n = int(random.integers(1, {2: 14, 3: 9, 4: 8}[len(space.values)]))
    return random_objective(n, random), space, random_constraints(n, space, random)


@pytest.mark.parametrize("batch", range(6))
def test_both_methods_match_enumeration(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        objective, space, constraints = random_case(seed)
        best = enumerated_maximum(objective, space, **constraints)
        # With almost no effort, the proof has to find the maximum itself.
        # Naming the restarts keeps the heuristic from proving so small a problem.
        for method, effort, runs in (("exact", 1e-3, 1), ("heuristic", 1, 32)):
            options = SearchOptions(effort, threads=1, method=method, restarts=runs, **constraints)
            found = maximize(objective, space, options)
            assert found.value == pytest.approx(best, abs=1e-9), (seed, method)
            assert values_of(objective, found.x)[0] == pytest.approx(best, abs=1e-9)
            assert set(found.x) <= set(space.values)
            assert feasible(found.x, **constraints).all()
            assert method == "heuristic" or (found.status, found.bound) == ("optimal", found.value)


@pytest.mark.parametrize("seed", [2164, 3471, 3933])
def test_a_tiny_problem_is_proven_by_default(seed):
    objective, space, constraints = random_case(seed)
    found = maximize(objective, space, SearchOptions(**constraints))
    assert found.status == "optimal"
    assert found.value == pytest.approx(enumerated_maximum(objective, space, **constraints))


@pytest.mark.parametrize("n", [1, 2, 7, 16, 17])
def test_integers_add_without_rounding(n):
    couplings = symmetric(np.random.default_rng(n).integers(-4, 15, (n, n)) - 10)
    best = enumerated_maximum(Objective(couplings), Finite([-1, 1]))
    assert ground_state(couplings, method="exact").value == best
    assert ground_state(couplings).value == best


@pytest.mark.parametrize("values", [(-1, 1), (0, 1)])
def test_a_proof_split_into_branches_matches_enumeration(values):
    n, half = 26, 13
    couplings, field = (
        goe(n, 5) - 0.05 * (1 - np.eye(n)),
        np.random.default_rng(0).normal(0.2, 0.2, n),
    )
    states = np.array(list(itertools.product(values, repeat=half)), float)
    first, second = (
        values_of(Objective(couplings[part, part], field=field[part]), states)
        for part in (slice(half), slice(half, n))
    )
    across = couplings[:half, half:] @ states.T
    best = max(
        (first[rows, None] + second + states[rows] @ across).max()
        for rows in np.split(np.arange(len(states)), 64)
    )
    poor = {"starts": np.ones(n), "restarts": 0, "effort": 1e-3, "field": field}
    proofs = [
        ground_state(couplings, Finite(values), threads=threads, method="exact", **poor)
        for threads in (1, 2)
    ]
    assert proofs[0].value == pytest.approx(best, abs=1e-10)
    assert np.array_equal(proofs[0].x, proofs[1].x)


def test_forty_sites_are_proved():
    couplings = goe(40)
    proof = ground_state(couplings, effort=1e-3, method="exact")
    assert proof.status == "optimal"
    assert proof.value == pytest.approx(ground_state(couplings, effort=3).value, rel=1e-12)


@pytest.mark.parametrize("entry", [0, -0.1, 1 / 3])
def test_ties_do_not_stall_a_proof(entry):
    proof = ground_state(np.full((40, 40), entry), method="exact", time_limit=20)
    assert proof.status == "optimal"
    assert proof.value == pytest.approx(max(780 * entry, -20 * entry))


def test_a_proof_that_runs_out_of_time_says_so():
    cut_short = ground_state(goe(300), method="exact", time_limit=0.05)
    assert (cut_short.status, cut_short.bound) == ("time_limit", None)


@pytest.mark.parametrize(
    ("n", "space", "message"),
    [(5, Interval(0, 1), "finite space"), (100, Finite([-1, 1]), r"2\^100 states")],
)
def test_a_proof_out_of_reach_is_refused(n, space, message):
    with pytest.raises(ValueError, match=message):
        ground_state(goe(n), space, method="exact")


@pytest.mark.parametrize(("n", "message"), [(9, "no x in the space"), (99, "found no x")])
def test_windows_that_nothing_meets_are_an_error(n, message):
    with pytest.raises(ValueError, match=message):
        ground_state(goe(n), windows=Windows(mean=(0, 0)))


def test_a_space_of_one_point():
    couplings = goe(5)
    found = ground_state(couplings, Interval(2, 2), field=1)
    assert (found.x == 2).all()
    assert found.value == pytest.approx(2 * couplings.sum() + 10)
    assert ground_state(couplings, Finite([0]), bound=True).bound == 0
