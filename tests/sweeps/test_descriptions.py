"""A task is known by its values: every change that matters is noticed, and no other."""

import json
import sys
import types
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pmle
from decisions.families import spectral
from pmle.sweeps import sweep
from pmle.sweeps.descriptions import describe, mismatch


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sweep.jsonl"


def change(first, second, simulated=False):
    """The part in which two tasks differ, each given by what it changes in a plain one."""
    stored = json.dumps(describe(replace(spectral(2), **first), simulated))
    return mismatch(json.loads(stored), replace(spectral(2), **second), simulated)


def histogram(c):
    return stats.rv_histogram((np.r_[np.ones(30), c, 2 - c, np.ones(30)], np.arange(63.0)))


def clipped(at):
    return lambda y, w: -np.minimum(np.abs(y - w), at)


PARTS = {
    "a parameter": lambda c: {"loss": pmle.Huber(2, c)},
    "a default": lambda c: {"model": pmle.Gaussian(2, sigma=c)},
    "alpha": lambda c: {"alpha": c},
    "a long space": lambda c: {"space": pmle.Finite([*range(-20, 0), c])},
    "a rare atom": lambda c: {"signal": pmle.Signal.bernoulli(1e-15 * c)},
    "many atoms": lambda c: {"signal": pmle.Signal([*range(-999, 0), 500 * c])},
    "a uniform signal": lambda c: {"signal": pmle.Signal.uniform(-1, c)},
    "a signal's law": lambda c: {"signal": pmle.Signal.from_scipy(stats.beta(2, c))},
    "a histogram signal": lambda c: {"signal": pmle.Signal.from_scipy(histogram(c))},
    "histogram noise": lambda c: {"model": pmle.Additive(histogram(c), 2)},
    "tabled noise": lambda c: {
        "model": pmle.Additive(stats.rv_discrete(values=([0, 1], [c / 2, 1 - c / 2])), 2)
    },
    "a transformation": lambda c: {"model": pmle.Transformed(lambda z: np.minimum(z, c), 2)},
    "a support": lambda c: {"loss": pmle.Likelihood(np.multiply, (0, c))},
    "a loss at large outcomes": lambda c: {
        "model": pmle.Gaussian(2, sigma=1e8),
        "loss": clipped(c * 3e8),
    },
    "a loss at small outcomes": lambda c: {
        "model": pmle.Gaussian(2, sigma=1e-8),
        "loss": lambda y, w: y * w * (1 + c * (np.abs(y) < 1e-8) * (y != 0)),
    },
    "a loss far from 0": lambda c: {
        "model": pmle.Gaussian(2, mean=1e4),
        "loss": lambda y, w: (y - 1e4) * w * np.where(np.abs(y - 1e4) < 1, c, 1),
    },
    "a loss in a heavy tail": lambda c: {
        "model": pmle.Additive(stats.cauchy(), 2),
        "loss": clipped(c * 1e6),
    },
    "a loss at one count": lambda c: {
        "model": pmle.Poisson(2, 1000),
        "loss": lambda y, w: np.where(y == 1013, c, 1) * w,
    },
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_a_small_change_is_noticed_and_one_in_the_last_bits_is_not(part):
    assert change(part(1.0), part(1.0001))
    assert not change(part(1.0), part(1 + 4e-16))


def test_the_part_that_changed_is_named():
    assert change({}, {"loss": pmle.Gaussian(3)}) == "task.loss.snr"
    assert change({}, {"well_scored": False}) == "task.well_scored"
    kinds = [{"loss": pmle.Likelihood(np.multiply, support)} for support in ((0, 1), [0, 1])]
    assert change(*kinds)


def test_other_code_for_the_same_values_is_the_same_task():
    def written_out(y, w):
        distance = np.abs(y - w)
        return -distance - np.log1p(np.exp(-2 * distance))

    assert not change({"loss": lambda y, w: -np.logaddexp(y - w, w - y)}, {"loss": written_out})


@pytest.mark.parametrize(
    "signal",
    [
        pmle.Signal.uniform,
        lambda: pmle.Signal.from_scipy(stats.beta(2, 3)),
        lambda: pmle.Signal.from_scipy(histogram(0.5)),
    ],
)
def test_a_signal_is_not_known_by_its_quadrature_rule(signal):
    assert not change({"signal": signal()}, {"signal": signal().refined})


def test_a_new_field_with_a_default_leaves_a_description_valid():
    stored = describe(spectral(2), False)

    @dataclass(frozen=True)
    class Task(pmle.Task):
        size: float | None = None

    Task.__module__ = "pmle.tasks"
    grown = Task(**vars(spectral(2)))
    assert not mismatch(stored, grown, False)
    assert mismatch(stored, replace(grown, size=0.5), False) == "task.size"


def subclass(**members):
    """Laplace noise, whose name and `repr` say nothing of what it computes."""
    noise = pmle.Additive(stats.laplace(), 2)
    defaults = {
        "__call__": lambda self, y, w: noise(y, w),
        "sample": lambda self, w, generator: noise.sample(w, generator),
        "outcomes": property(lambda self: noise.outcomes),
        "__repr__": lambda self: "Mine()",
    }
    return type("Mine", (pmle.Model,), defaults | {"__module__": __name__} | members)()


EDITS = {
    "__call__": lambda c: lambda self, y, w: -c * np.abs(y - 2 * w),
    "derivative": lambda c: lambda self, y, w: c * np.sign(y - 2 * w),
    "score": lambda c: lambda self, y: c * np.sign(y),
    "curvature": lambda c: lambda self, y: c + 0 * y,
    "sample": lambda c: lambda self, w, generator: c * w + generator.laplace(size=w.shape),
    "outcomes": lambda c: property(lambda self: pmle.Additive(stats.laplace(0, c), 2).outcomes),
    "fisher_information": lambda c: property(lambda self: c),
    "location_snr": lambda c: c,
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_to_any_member_of_a_subclass_is_noticed(name):
    first, same, edited = ({"model": subclass(**{name: EDITS[name](c)})} for c in (2, 2, 2.001))
    assert not change(first, same, simulated=True)
    assert change(first, edited, simulated=True)


@pytest.mark.parametrize(
    "law", [lambda c: pmle.Gaussian(c), lambda c: pmle.Additive(stats.t(3), c)]
)
def test_an_edit_to_how_a_subclasss_outcomes_move_is_noticed(law):
    first, edited = (subclass(outcomes=law(c).outcomes) for c in (2, 2.001))
    assert change({"model": first}, {"model": edited}) == "task.model.outcomes"


def test_two_objects_of_a_plain_subclass_serve_as_model_and_loss():
    model = subclass(snr=2)
    task = replace(spectral(2), model=model, loss=type(model)())
    assert sweep(lambda _: task, {"_": [0]})["b2"][0] == pytest.approx(4)


def test_a_sweep_of_a_subclass_resumes_until_it_is_edited(file):
    def run(gain):
        class Mine(pmle.Huber):
            def derivative(self, y, w):
                return gain * super().derivative(y, w)

        return sweep(lambda snr: replace(spectral(snr), loss=Mine(2, 1)), {"snr": [2]}, file=file)

    pd.testing.assert_frame_equal(run(1), run(1))
    with pytest.raises(ValueError, match=r"another task \(task.loss.derivative differs"):
        run(2)


LOSSES = {
    "inherited": """
class Base:
    def __call__(self, y, w): return -GAIN * (y - w) ** 2
class Mine(Base): pass
loss = Mine()""",
    "static": """
class Mine:
    gain = staticmethod(lambda: GAIN)
    def __call__(self, y, w): return -self.gain() * (y - w) ** 2
loss = Mine()""",
    "class attribute": """
class Mine:
    gains = (GAIN, 3)
    def __call__(self, y, w): return -self.gains[0] * (y - w) ** 2
loss = Mine()""",
    "cached": """
import functools
gain = functools.cache(lambda: GAIN)
def loss(y, w): return -gain() * (y - w) ** 2""",
    "imported inside": """
gain = GAIN
def loss(y, w):
    import users_module
    return -users_module.gain * (y - w) ** 2""",
    "memoised": """
memo = {}
def loss(y, w): return -memo.setdefault("gain", GAIN) * (y - w) ** 2""",
    "memoised elsewhere": """
import users_module
memo = {}
def gain(): return memo.setdefault("gain", GAIN)
def loss(y, w): return -users_module.gain() * (y - w) ** 2""",
    "with a domain": """
settings = {"gain": GAIN}
def loss(y, w):
    if abs(y).max() > 1000: raise ValueError
    return -settings["gain"] * (y - w) ** 2""",
}


@pytest.mark.parametrize("source", LOSSES.values(), ids=LOSSES)
def test_a_loss_resumes_until_it_is_edited(source, file, monkeypatch):
    def run(gain):
        module = types.ModuleType("users_module")
        monkeypatch.setitem(sys.modules, "users_module", module)
        exec(source.replace("GAIN", gain), vars(module))
        return sweep(
            lambda snr: replace(spectral(snr), loss=module.loss),
            {"snr": [2, 3]},
            file=file,
            threads=1,
        )

    pd.testing.assert_frame_equal(run("0.5"), run("0.5"))
    with pytest.raises(ValueError, match="another task"):
        run("0.50001")
