"""Every public object can be pickled, and its copy works."""

import functools
import inspect
import pickle

import numpy as np
import pytest

import pmle
from package.public_calls import CALLS, PUBLIC, behaviour


@functools.cache
def made(name):
    """A result, and its pickle from before anything was asked of it."""
    result = CALLS[name]()
    return result, pickle.dumps(result)


def test_every_public_function_and_class_has_an_example():
    assert {name for name, each in PUBLIC.items() if inspect.isfunction(each)} <= set(CALLS)
    classes = {each for each in PUBLIC.values() if inspect.isclass(each)} - {pmle.Model}
    assert classes <= {type(made(name)[0]) for name in CALLS}


@pytest.mark.parametrize("name", CALLS)
def test_a_copy_behaves_as_the_original(name):
    original, fresh = made(name)
    expected = behaviour(original)
    used = pickle.dumps(original)  # with whatever it has cached by now
    for pickled in (fresh, used):
        np.testing.assert_equal(behaviour(pickle.loads(pickled)), expected)


@pytest.mark.parametrize("name", ["Signal", "Additive", "Likelihood", "Transformed", "Task"])
def test_a_copy_of_a_description_is_equal(name):
    original, pickled = made(name)
    assert {original: "found"}[pickle.loads(pickled)] == "found"


def test_a_function_or_a_class_travels_by_name():
    for each in filter(callable, PUBLIC.values()):
        assert pickle.loads(pickle.dumps(each)) is each
