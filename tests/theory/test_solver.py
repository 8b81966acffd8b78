import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pmle
from pmle import Finite, Interval, Signal
from theory.cases import BINARY, BOX, CASES, NOISE, SIGNS, SPINS, TERNARY

SK = 0.76316672656


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("tol", [1e-7, 1e-10])
def test_reference_cases(name, tol):
    case = CASES[name]
    found = pmle.psi(case.beta, case.signal, case.space, tol=tol, **case.options)
    assert found.converged
    assert found.value == pytest.approx(case.expected[0], abs=case.value_within)
    others = (found.norm, abs(found.overlap), abs(found.mean), found.cosine)
    if len(case.expected) > 1:
        assert others == pytest.approx(case.expected[1:], abs=case.others_within)


def test_the_sk_constant_to_every_published_digit():
    found = pmle.solve(NOISE, SIGNS, SPINS, tol=1e-10)
    assert found.converged
    assert found.symmetry_broken
    assert found.value == pytest.approx(SK, abs=2e-11)
    assert found.error < 1e-10


def test_a_tolerance_out_of_reach_is_reported():
    found = pmle.solve(NOISE, SIGNS, SPINS, tol=1e-16)
    assert not found.converged
    assert "Not converged" in found.message
    assert abs(found.value - SK) < found.error + 1e-11


@pytest.mark.parametrize(
    ("steps", "value"),
    [(0, math.sqrt(2 / math.pi)), (1, 0.76525943), (2, 0.76360801), (3, 0.76331348)],
)
def test_a_fixed_number_of_steps(steps, value):
    found = pmle.solve(NOISE, SIGNS, SPINS, steps=steps)
    assert found.value == pytest.approx(value, abs=1e-8)
    assert found.order_parameter.heights.size == steps + 1


def test_an_external_field():
    assert pmle.solve(NOISE, SIGNS, SPINS, field=0.5).value == pytest.approx(0.87506666, abs=2e-8)


@pytest.mark.parametrize(
    ("power", "one", "two"),
    [(3, 0.813535, 0.813191), (4, 0.825471, 0.825431), (5, 0.829629, 0.829624)],
)
def test_pure_p_spin(power, one, two):
    values = [
        pmle.solve(NOISE, SIGNS, SPINS, steps=k, covariance={power: 0.5}).value
        for k in (1, 2, None)
    ]
    assert values[:2] == pytest.approx([one, two], abs=1e-6)
    assert two - 3e-5 < values[2] < values[1]


def test_p_spin_rises_to_the_random_energy_model():
    found = [pmle.solve(NOISE, SIGNS, SPINS, covariance={p: 0.5}) for p in [*range(2, 21), 60]]
    assert all(each.converged for each in found)
    assert (np.diff([each.value for each in found]) > 0).all()
    assert found[-1].value == pytest.approx(math.sqrt(math.log(2)), abs=1e-8)


def test_a_power_of_one_is_a_random_field():
    found = pmle.solve((1e-12, 0, 0, 0), SIGNS, SPINS, covariance={1: 1e12, 2: 0.5})
    assert found.value == pytest.approx(math.sqrt(2 / math.pi), abs=1e-7)


def test_every_maximiser_is_listed():
    found = pmle.solve((2.25, 2.25, 2.25, 0), Signal([-1, 1], [0.2, 0.8]), SPINS)
    first, second = found.maximizers
    assert (first.overlap, first.mean) == (found.overlap, found.mean)
    assert (second.overlap, second.mean) == (-found.overlap, -found.mean)
    assert found.mean == pytest.approx(0.6 * found.overlap)


def test_the_best_of_several_local_maxima_wins():
    signal = Signal.sparse_rademacher(0.04)
    assert pmle.solve((420, 420, 420, 0), signal, TERNARY).cosine == 0
    below = pmle.landscape((420, 420, 420, 0), signal, TERNARY, resolution=2).local_maxima
    assert [peak.cosine > 0.3 for peak in below] == [False, True, True]
    above = pmle.landscape((460, 460, 460, 0), signal, TERNARY, resolution=2).local_maxima
    assert (above[2].value, above[2].overlap) == pytest.approx((0.23535, 0), abs=1e-5)


def test_the_atom_of_a_wide_interval():
    found = pmle.solve((4, 4, 4, 0), SIGNS, Interval(-12, 12))
    assert found.order_parameter.atom == pytest.approx(0.25, abs=1e-6)
    assert found.multipliers.mu == pytest.approx(-2.5, abs=1e-5)


def test_negative_b2_and_b3():
    assert pmle.solve((1, -3, 0, 0), SIGNS, SPINS).value == pytest.approx(SK, abs=1e-7)
    assert pmle.solve((1, 0, -2, 0), SIGNS, TERNARY).value == pytest.approx(SK + 0.5, abs=1e-7)


@pytest.mark.parametrize(
    ("space", "means"), [(SPINS, [1, -1]), (Finite([-2, 1]), [-2]), (Interval(0, 3), [3])]
)
def test_a_positive_score_gives_the_largest_constant(space, means):
    found = pmle.solve((1, 1, 1, 0.5), Signal([-1, 1], [0.2, 0.8]), space)
    assert [each.mean for each in found.maximizers] == means
    assert found.leading == 0.5 * means[0] ** 2 / 2
    assert math.isnan(found.value)
    assert found.cosine == pytest.approx(0.6)
    assert 'alpha="auto"' in found.message


def test_a_negative_score_gives_the_point_nearest_zero():
    found = pmle.solve((1, 2, 3, -1), Signal.bernoulli(0.5), Interval(2, 5))
    assert (found.mean, found.leading, found.value) == (2, -2, 2 * 1 / 2 - 3 * 16 / 4)
    vanishing = pmle.solve((1, 2, 3, -1), Signal.bernoulli(0.5), BINARY)
    assert (vanishing.value, vanishing.norm) == (0, 0)
    assert math.isnan(vanishing.cosine)


def test_the_ideal_ridge_gives_the_well_scored_answer():
    signal = Signal([-1, 1], [0.2, 0.8])
    corrected = pmle.solve((1, 2, 1, -7), signal, TERNARY, alpha=2 * 0.6**2)
    assert corrected.value == pytest.approx(pmle.solve((1, 2, 1, 0), signal, TERNARY).value)


def test_the_fitted_offset_adds_its_quartic_term():
    beta, signal = (1, 2, 1.5, 1), Signal([-1, 1], [0.2, 0.8])
    found = pmle.solve(beta, signal, SPINS, "auto")

    def at(mean):
        return pmle.psi(beta, signal, SPINS, mean=mean, alpha=0).value + 1.5 * mean**4 / 4

    assert found.value == pytest.approx(at(found.mean), abs=1e-7)
    assert found.value > max(at(found.mean + step) for step in (-0.3, -0.01, 0.01, 0.3))


@pytest.mark.parametrize(("b3", "space"), [(1e15, SPINS), (-1e7, TERNARY)])
def test_a_constant_penalty_does_not_blunt_the_cosine(b3, space):
    found = pmle.solve((1, 2, b3, 0), SIGNS, space)
    assert abs(found.cosine - 0.9408508) < found.cosine_error + 1e-7 < 1e-3


def test_a_steep_concave_term_acts_as_a_constraint():
    assert pmle.solve((1, -1e12, 0, 0), SIGNS, SPINS).value == pytest.approx(SK, abs=1e-7)
    steep = pmle.solve((1, 2, 1, 0), Signal([-1, 1], [0.3, 0.7]), SPINS, alpha=-1e12)
    assert steep.value == pytest.approx(CASES["negative_score"].expected[0], abs=1e-7)


@pytest.mark.parametrize("b2", [1.7, 1.9, 2.0, 2.2])
def test_a_thin_sliver_is_refined_and_not_just_accepted(b2):
    found, tight = (pmle.solve((1, b2, 0, 0), SIGNS, SPINS, tol=tol) for tol in (1e-7, 1e-10))
    assert abs(found.value - tight.value) <= found.error < 1e-6


@pytest.mark.parametrize(
    ("space", "at"),
    [
        (BINARY, {"mean": 1}),
        (BINARY, {"mean": 0}),
        (BINARY, {"overlap": 0.5}),
        (TERNARY, {"overlap": 1}),
    ],
)
def test_a_constraint_that_leaves_one_vector(space, at):
    assert pmle.psi(NOISE, SIGNS, space, **at).value == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("top", [0.1 + 0.2, 0.3 + 1e-10, 0.3 + 1e-8])
def test_a_space_that_is_all_but_symmetric(top):
    assert pmle.solve(NOISE, SIGNS, Finite([-0.3, top])).value == pytest.approx(0.09 * SK, abs=2e-8)


def test_many_spins_choose_between_nothing_and_everything():
    nothing = pmle.solve((1, 0, 6, 0), SIGNS, BOX, covariance={4: 0.5})
    assert (nothing.value, nothing.norm) == (0, 0)
    problem = ((1, 0, 3.3, 0), SIGNS, TERNARY)
    full = pmle.psi(*problem, norm=1, covariance={6: 0.5})
    assert pmle.solve(*problem, covariance={6: 0.5}).value > full.value - 1e-7 > 0


def test_an_ill_scored_slice_of_a_wide_interval():
    signal = Signal([-1, 1], [0.2, 0.8])
    found = pmle.psi((1, 2, 1, 1), signal, Interval(-1e9, 1e9), norm=1, overlap=0.9)
    assert found.mean == pytest.approx(0.9 * 0.6 + math.sqrt(0.19) * 0.8)


def test_a_flat_objective():
    found = pmle.solve((0, 0, 0, 0), SIGNS, SPINS)
    assert found.converged
    assert abs(found.value) <= found.error < 1e-10


def test_a_field_breaks_the_tie_of_a_positive_score():
    assert [each.mean for each in pmle.solve((1, 1, 1, 1), SIGNS, SPINS, field=-1).maximizers] == [
        -1
    ]


def test_a_space_of_one_point():
    found = pmle.solve((1, 2, 3, 0), Signal.bernoulli(0.25), Finite([-2]))
    assert (found.value, found.cosine) == (2 * 0.25 / 2 - 3 * 16 / 4, 0.5)


@pytest.mark.parametrize(
    ("space", "at"),
    [(SPINS, (0.9, 0)), (SPINS, (1, 1.001)), (BOX, (0.25, 0.51)), (BINARY, (0.3, 0, 0.4))],
)
def test_psi_is_minus_infinity_outside_the_domain(space, at):
    found = pmle.psi((1, 1, 1, 0), SIGNS, space, *at)
    assert found.value == -math.inf
    assert not found.maximizers


def test_psi_on_the_boundary_of_the_domain():
    assert pmle.psi((1, 3, 1, 0), SIGNS, SPINS, 1, 1).value == pytest.approx(1.25, abs=1e-7)
    curved = pmle.psi((1, 3, 1, 0), SIGNS, BOX, 0.25, 0.5)
    assert curved.value == pytest.approx(23 / 64, abs=1e-12)
    assert curved.error < 1e-6
    assert pmle.psi((1, 3, 1, 0), SIGNS, BOX, 0, 0).value == 0
    # At S = 1 nothing fixes mu.
    signal = Signal.sparse_rademacher(0.4)
    edge, spins = (pmle.psi((13, 13, 13, 0), signal, space, 1, 0.32) for space in (TERNARY, SPINS))
    assert edge.value == pytest.approx(spins.value, abs=edge.error + spins.error)


def test_an_ill_scored_slice_drives_the_mean():
    signal = Signal([-1, 1], [0.1, 0.9])
    # At M = 0.9 only a twentieth of the entries may differ from the truth, whose mean is 0.8.
    assert pmle.psi((1, 1, 1, 2), signal, SPINS, 1, 0.9).leading == pytest.approx(0.81)
    assert pmle.psi((1, 1, 1, -2), signal, SPINS, 1, 0.9).leading == pytest.approx(-0.49)


def test_results_pickle_and_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: pmle.solve((4, 4, 4, 0), SIGNS, TERNARY), range(8)))
    copy = pickle.loads(pickle.dumps(found[0]))
    assert {each.value for each in found} == {copy.value}
    assert copy.functional().value == found[0].functional().value


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"beta": (1, 2, 3)}, "four numbers"),
        ({"beta": (-1, 0, 0, 0)}, "variance"),
        ({"beta": (1, math.nan, 0, 0)}, "b2 must be finite"),
        ({"space": (-1, 1)}, "ambiguous"),
        ({"space": Finite(range(5000))}, "at most 1024"),
        ({"space": Finite([-1e200, 1e200])}, "range"),
        ({"space": Finite([1, 1 + 1e-9])}, "merge them"),
        ({"beta": {1, 2, 3, 0}}, "four numbers"),
        ({"signal": [1, -1]}, "pmle.Signal"),
        ({"alpha": "best"}, "auto"),
        ({"tol": 0}, "tol must be positive"),
        ({"steps": 1.5}, "steps must be an integer"),
        ({"covariance": {1: 1.0}}, "power of 2 or more"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        pmle.solve(**{"beta": NOISE, "signal": SIGNS, "space": SPINS, **change})
