import math
import pickle

import pytest

import pmle
from decisions.families import WIDE, likelihood, sparse, spectral
from pmle.decisions import required_snr, threshold


@pytest.mark.parametrize("bracket", [(0.5, 2), (0.93, 1.4), (0.01, 30)])
def test_maximum_likelihood_turns_informative_at_snr_one(bracket):
    found = threshold(likelihood, bracket=bracket)
    assert found.location == pytest.approx(1, abs=1e-3)
    assert (found.jump, found.jump_size, found.rising, found.converged) == (False, 0, True, True)


def test_a_sparse_signal_jumps_where_the_two_maxima_tie():
    found = threshold(sparse, bracket=(300, 600))
    assert 420 < found.location < 460
    assert found.jump and 0.5 < found.jump_size < 0.6454691  # the cosine at 460
    assert found.below.value == pytest.approx(found.above.value, rel=1e-5)
    assert pickle.loads(pickle.dumps(found)).location == found.location


def test_a_falling_family_and_a_crossing_at_zero():
    found = threshold(lambda noise: spectral(math.exp(-noise)), (-1, 0.7))
    assert found.location == pytest.approx(0, abs=1e-6)
    assert not found.rising and not found.jump


def test_a_window_inside_the_bracket_is_found():
    found = threshold(lambda t: spectral(1.5 - (t - 1) ** 2), (0, 2))
    assert found.location == pytest.approx(1 - math.sqrt(0.5), abs=1e-5)


def test_a_signal_with_a_mean_must_beat_the_constant_vector():
    signal = pmle.Signal([-1, 1], [0.2, 0.8])
    found = threshold(lambda snr: likelihood(snr, signal, WIDE), (0.5, 3))
    # The eigenvector's cosine, sqrt(1 - 1 / snr^2), passes the constant's 0.6 at 1.25.
    assert found.location == pytest.approx(1.25, abs=1e-5)
    assert not found.jump


@pytest.mark.parametrize("cosine", [0.05, 0.6, 0.999])
def test_required_snr_inverts_the_spectral_formula(cosine):
    assert required_snr(spectral, cosine).location == pytest.approx(
        1 / math.sqrt(1 - cosine**2), rel=1e-5
    )


def test_required_snr_matches_the_reference_and_reports_a_jump_over_the_target():
    assert required_snr(likelihood, 0.7569525, (1, 3)).location == pytest.approx(1.5, abs=2e-5)
    found = required_snr(sparse, 0.3, (400, 480))
    assert found.jump and found.above.cosine > 0.5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: threshold(spectral, (2, 3)), "informative at all of"),
        (lambda: threshold(spectral, (0.2, 0.9)), "informative at none of"),
        (lambda: threshold(spectral, (3, 2)), "low < high"),
        (lambda: threshold(spectral, 2), "pair"),
        (lambda: threshold(spectral(2), (0, 2)), "family must be a function"),
        (lambda: threshold(lambda snr: snr, (0, 2)), "expected a pmle.Task"),
        (lambda: required_snr(spectral, 1), "between 0 and 1"),
        (lambda: required_snr(spectral, 0.99, (1, 2)), "to 0.866"),
    ],
)
def test_errors_name_the_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_required_snr_looks_below_its_first_rung():
    found = required_snr(lambda snr: spectral(1e5 * snr), 0.6)
    assert found.location == pytest.approx(1.25e-5, rel=1e-5) and found.rising


def test_a_window_narrower_than_the_scan_is_found():
    signal, space = pmle.Signal.sparse_rademacher(0.04), pmle.Finite([-1, 0, 1])

    def family(snr):
        return pmle.Task(pmle.Gaussian(20.2), pmle.Gaussian(snr), signal, space)

    assert pmle.threshold(family, (1, 300)).location == pytest.approx(27.06, abs=0.005)


def test_the_transitions_of_bayes_and_message_passing():
    signal, space = pmle.Signal.sparse_rademacher(0.02), pmle.Finite([-1, 0, 1])

    def family(snr):
        return pmle.Task(pmle.Gaussian(snr), pmle.Gaussian(snr), signal, space)

    easy, possible = (pmle.threshold(family, (10, 80), of) for of in ("message passing", "bayes"))
    assert easy.location == pytest.approx(1 / 0.02, rel=1e-3)  # Kesten and Stigum's
    assert possible.jump
    assert possible.location < 0.8 * easy.location
    below, above = (pmle.bayes((k * possible.location) ** 2, signal) for k in (0.9999, 1.0001))
    assert below.cosine < 1e-3 < 0.5 < above.cosine


@pytest.mark.parametrize(
    ("options", "bracket", "temperature", "within"),
    [
        ({"field": 0.1}, (0.3, 1.2), 0.8188, 1e-4),
        ({"field": 0.5}, (0.3, 1.2), 0.5351, 1e-4),
        ({"covariance": {3: 0.5}}, (0.5, 0.8), 0.651385, 2e-6),
        ({"covariance": {3: 0.5}, "steps": 1}, (0.15, 0.5), 0.240, 5e-4),
    ],
)
def test_where_replica_symmetry_breaks(options, bracket, temperature, within):
    def family(at):
        return pmle.spin_glass(inverse_temperature=1 / at, **options)

    found = pmle.threshold(family, bracket, "symmetry breaking")
    assert found.location == pytest.approx(temperature, abs=within)
    assert found.rising


def test_an_unknown_transition_is_refused():
    with pytest.raises(ValueError, match="message passing"):
        pmle.threshold(pmle.spin_glass, (0, 1), "amp")
