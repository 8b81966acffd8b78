import unittest

import numpy as np
import pytest

dimod = pytest.importorskip("dimod")
testing = pytest.importorskip("dimod.testing")

from pmle.dimod import GroundStateSampler  # noqa: E402


@testing.load_sampler_bqm_tests(GroundStateSampler)
class TestDimodsOwnSuite(unittest.TestCase):
    def test_the_interface(self):
        testing.assert_sampler_api(GroundStateSampler())


def model(n, vartype, density=0.5):
    bqm = dimod.generators.gnp_random_bqm(n, density, vartype, random_state=n)
    bqm.scale(-1, ignored_interactions=list(bqm.quadratic)[::2])
    return bqm.relabel_variables({0: "a", 1: ("b", 2), 2: frozenset([3])})


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("reads", [None, 1, 7, 5000])
def test_reads_find_the_exact_ground_state(vartype, reads):
    bqm = model(12, vartype)
    found = GroundStateSampler().sample(bqm, num_reads=reads, seed=1)
    testing.assert_sampleset_energies(found.truncate(10), bqm)
    assert len(found) == (reads or 1)
    assert found.first.energy == pytest.approx(dimod.ExactSolver().sample(bqm).first.energy)


@pytest.mark.parametrize("density", [0.06, 0.5])
def test_seeds_and_initial_states(density):
    bqm, sampler = model(100, "SPIN", density), GroundStateSampler()
    first = sampler.sample(bqm, num_reads=3, effort=0.01)
    again = sampler.sample(bqm, num_reads=3, effort=0.01, seed=first.info["seed"])
    assert np.array_equal(first.record.sample, again.record.sample)
    good = sampler.sample(bqm, seed=0)
    reversed_bits = {name: (x + 1) // 2 for name, x in reversed(list(good.first.sample.items()))}
    for generator in ("random", "tile"):
        found = sampler.sample(
            bqm,
            num_reads=2,
            initial_states=reversed_bits,
            initial_states_generator=generator,
            effort=1e-3,
        )
        assert len(found) == 2
        assert found.record.energy[0] <= good.first.energy + 1e-9


def test_bad_arguments_are_named():
    bqm, sample = model(5, "SPIN"), GroundStateSampler().sample
    with pytest.raises(ValueError, match="num_reads"):
        sample(bqm, num_reads=0)
    with pytest.raises(ValueError, match="mismatch"):
        sample(bqm, initial_states={"a": 1})
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        sample(bqm, num_sweeps=10)
    bqm.set_linear("a", np.inf)
    with pytest.raises(ValueError, match="finite"):
        sample(bqm)


def test_initial_states_may_come_from_an_iterator():
    states = iter([{"a": 1, "b": 1}] * 2)
    samples = GroundStateSampler().sample_ising({"a": 1}, {("a", "b"): 1}, initial_states=states)
    assert samples.record.energy.tolist() == [-2, -2]


def test_a_constrained_model_is_refused_by_name():
    with pytest.raises(TypeError, match="not a ConstrainedQuadraticModel"):
        GroundStateSampler().sample(dimod.ConstrainedQuadraticModel())


@pytest.mark.parametrize("size", [12, 150])
def test_more_reads_never_give_a_worse_best_one(size):
    model = dimod.generators.gnm_random_bqm(size, 4 * size, "SPIN", random_state=0)
    one, three = (GroundStateSampler().sample(model, num_reads=k, seed=1) for k in (1, 3))
    assert len(three) == 3
    assert np.array_equal(three.record.sample[0], one.record.sample[0])
    assert three.info["status"] == one.info["status"]
