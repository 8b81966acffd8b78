"""What users expect of every call: lists as spaces, generators as seeds, and readable help."""

import dataclasses
import inspect
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import pmle
from cli.running import run
from package.public_calls import (
    CALLS,
    CUBE,
    DESIGN,
    GAMMA,
    PUBLIC,
    SIGNS,
    SPINS,
    TASK,
    Y,
    contents,
    family,
)
from pmle import tensor
from pmle._display import Displayed, field_meanings

CLASSES = {name: each for name, each in PUBLIC.items() if inspect.isclass(each)}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)} | {
    f"{name}.{method}": each
    for name, kind in CLASSES.items()
    for method, each in inspect.getmembers(kind, inspect.isfunction)
    if method[0] != "_"
}
BETA, AT_GAMMA = (9, 9, 9, 0), (GAMMA, (1, 0, 0, 0), SIGNS)

#: A call of each function that takes a space, which is its one missing argument.
WITH_SPACE = {
    "solve": lambda space: pmle.solve(BETA, SIGNS, space),
    "psi": lambda space: pmle.psi(BETA, SIGNS, space, 1, 0.9),
    "free_energy": lambda space: pmle.free_energy(BETA, SIGNS, space, 1),
    "spin_glass": lambda space: pmle.spin_glass(space=space, inverse_temperature=0.5),
    "profile": lambda space: pmle.profile(BETA, SIGNS, space, points=3),
    "landscape": lambda space: pmle.landscape(BETA, SIGNS, space, resolution=3),
    "domain": lambda space: pmle.domain(SIGNS, space),
    "parisi_functional": lambda space: pmle.parisi_functional(*AT_GAMMA, space),
    "cascade_functional": lambda space: pmle.cascade_functional(*AT_GAMMA, space),
    "sample_functional": lambda space: pmle.sample_functional(*AT_GAMMA, space, samples=100),
    "gamma_limit": lambda space: pmle.gamma_limit(BETA, SIGNS, space, tol=1e-3),
    "fit": lambda space: pmle.fit(Y, space=space, effort=0.1),
    "gradient_ascent": lambda space: pmle.gradient_ascent(Y, TASK.loss, space, steps=3),
    "ground_state": lambda space: pmle.ground_state(Y, space, effort=0.1),
    "predict": lambda space: pmle.predict(3, space=space),
    "rank_losses": lambda space: pmle.rank_losses(TASK.model, [TASK.loss], SIGNS, space),
    "universal_task": lambda space: pmle.universal_task(BETA, space=space),
    "LeastSquares.task": lambda space: pmle.least_squares(TASK.model).task(SIGNS, space),
    "Task": lambda space: family(3, space),
    "RowClass": lambda space: pmle.RowClass(1, space=space),
}

WITH_SEED = {
    "fit": lambda seed: pmle.fit(Y, seed=seed, effort=0.1),
    "Fit.check": lambda seed: pmle.fit(Y, effort=0.1).check(seed=seed),
    "cluster": lambda seed: pmle.cluster(Y, 2, seed),
    "Clustering.check": lambda seed: pmle.cluster(Y, 2).check(seed=seed),
    "factorize": lambda seed: pmle.factorize(Y[:, :30], seed=seed),
    "ground_state": lambda seed: pmle.ground_state(Y, seed=seed, effort=0.1),
    "gradient_ascent": lambda seed: pmle.gradient_ascent(Y, TASK.loss, steps=3, seed=seed),
    "predict": lambda seed: pmle.predict(3, simulate=10, trials=2, seed=seed),
    "sweep": lambda seed: pmle.sweep(family, {"snr": [3]}, simulate=10, seed=seed),
    "verify": lambda seed: pmle.verify(TASK, None, samples=100, seed=seed),
    "sample_functional": lambda seed: pmle.sample_functional(
        *AT_GAMMA, SPINS, samples=100, seed=seed
    ),
    "sample_overlaps": lambda seed: pmle.sample_overlaps(GAMMA, 5, samples=100, seed=seed),
    "sample_cascade": lambda seed: pmle.sample_cascade(GAMMA, 5, seed=seed),
    "Signal.sample": lambda seed: SIGNS.sample(5, seed),
    "Task.sample": lambda seed: TASK.sample(5, seed),
    "Task.fit": lambda seed: TASK.fit(Y, seed, effort=0.1),
    "Task.ascend": lambda seed: TASK.ascend(Y, seed, steps=3),
    "Task.simulate": lambda seed: TASK.simulate(10, 2, seed),
    "Task.extrapolate": lambda seed: TASK.extrapolate([8, 10, 12, 16], 3, seed),
    "GraphDesign.sample": lambda seed: pmle.GraphDesign(20, 0.3, 0.1).sample(seed),
    "TableDesign.sample": lambda seed: DESIGN.sample(5, 4, seed),
    "TableDesign.simulate": lambda seed: DESIGN.simulate(30, 20, 2, seed),
    "tensor.sample": lambda seed: tensor.sample(8, 2, 3, 1.0, seed=seed),
    "tensor.mle": lambda seed: tensor.mle(CUBE, 3, seed=seed),
    "tensor.curves": lambda seed: tensor.curves(8, 2, 3, [0.5], 20, seed=seed),
    "tensor.FinitePrior.curves": lambda seed: tensor.FinitePrior(np.eye(4)).curves([1], 9, seed),
}


@pytest.mark.parametrize(("argument", "calls"), [("space", WITH_SPACE), ("seed", WITH_SEED)])
def test_no_call_is_left_out(argument, calls):
    takers = {name for name, f in FUNCTIONS.items() if argument in inspect.signature(f).parameters}
    assert takers <= set(calls)


@pytest.mark.parametrize("name", WITH_SPACE)
def test_values_stand_for_their_space(name):
    call = WITH_SPACE[name]
    np.testing.assert_equal(contents(call(np.array([1, -1]))), contents(call(SPINS)))


def test_a_pair_in_round_brackets_could_be_an_interval():
    assert family(3, [-1, 1]) == family(3, {1, -1}) == family(3, range(-1, 2, 2)) == TASK
    with pytest.raises(TypeError, match="ambiguous"):
        family(3, (-1, 1))


@pytest.mark.parametrize("name", WITH_SEED)
def test_a_generator_is_a_seed_and_moves_on(name):
    first, second = np.random.default_rng(1), np.random.default_rng(1)
    np.testing.assert_equal(contents(WITH_SEED[name](first)), contents(WITH_SEED[name](second)))
    assert first.random() == second.random() != np.random.default_rng(1).random()


def test_predict_is_the_command():
    text = pmle.predict(3, model="laplace", loss="huber:1", space="-1,1", simulate=20)
    line = "predict --snr 3 --model laplace --loss huber:1 --space -1,1 --simulate 20"
    assert repr(text) == run(line)[1].rstrip()
    objects = pmle.predict(model=text.assessment.task.model, loss=pmle.Huber(3, 1), signal=SIGNS)
    assert objects.cosine == text.cosine
    assert pmle.predict(beta=np.array(BETA)).value == pytest.approx(TASK.predict().value)
    with pytest.raises(ValueError, match="snr would have no effect"):
        pmle.predict(2, model=pmle.Gaussian(3))


@pytest.mark.parametrize("name", CLASSES)
def test_help_describes_every_field(name):
    kind = CLASSES[name]
    names = getattr(kind, "_fields", ())
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.name[0] != "_"]
    assert set(names) <= set(field_meanings(kind))


def test_help_spells_out_no_type_alias():
    for name, each in (FUNCTIONS | CLASSES).items():
        assert not re.search(r"numpy\.(_typing|ndarray\[)", str(inspect.signature(each))), name


@pytest.mark.parametrize("name", ["solve", "ground_state", "read_matrix", "assess", "Simulation"])
def test_a_notebook_gets_short_and_well_formed_html(name):
    shown = CALLS[name]()._repr_html_()
    assert ElementTree.fromstring(f"<div>{shown}</div>").find("*") is not None
    assert "..." not in shown and len(shown) < 6000


def test_a_notebook_shows_a_conclusion_and_marks_names_as_code():
    certificate = CALLS["solve"]().certificate()
    shown = ElementTree.fromstring(f"<div>{certificate._repr_html_()}</div>")
    assert shown.find("pre").text == str(certificate)
    assert shown.find(".//code").text == "algorithmic_error"


def test_a_label_is_not_taken_for_html():
    table = pmle.DataTable(np.eye(2), row_labels=("<script>", "b"))
    assert isinstance(table, Displayed) and "&lt;script&gt;" in table._repr_html_()
