"""A small use of every public name, and a way to compare what two uses gave."""

import dataclasses
import functools
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats

import pmle
from pmle import tensor
from pmle.models.base import LossOnly

SIGNS, SPINS, BOX = pmle.Signal.rademacher(), pmle.Finite([-1, 1]), pmle.Interval(-1, 1)
TERNARY = ((9, 9, 9, 0), pmle.Signal.sparse_rademacher(0.6), pmle.Finite([-1, 0, 1]))
GAMMA = pmle.OrderParameter([0, 0.5, 1], [0, 1.4])
AT_GAMMA = (GAMMA, (1, 0, 0, 0), SIGNS, SPINS)


def family(snr, space=SPINS):
    return pmle.Task(pmle.Gaussian(snr), pmle.Gaussian(snr), SIGNS, space)


def logistic(snr):
    """A closure, which `pickle` alone would refuse."""
    return lambda y, w: -2 * np.logaddexp((y - snr * w) / 2, (snr * w - y) / 2)


TASK = family(3)
Y, TRUTH = TASK.sample(40)
DESIGN = pmle.TableDesign(0.6, SIGNS, SIGNS)
CUBE, SUPPORT = tensor.sample(12, 3, 3, 1.5)


def read_a_file(read):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        path.write_text(",a,b,c\na,0,1,\nb,1,0,2\nc,,2,0\n")
        return read(path)


#: For a function, a call of it; for a class, a call that gives an instance.
CALLS = {
    "Finite": lambda: pmle.Finite([0, 2, 5]),
    "Interval": lambda: pmle.Interval(0, 2),
    "Signal": lambda: pmle.Signal.from_scipy(stats.beta(2, 3)),
    "Gaussian": lambda: pmle.Gaussian(2, 0.1, 3),
    "Bernoulli": lambda: pmle.Bernoulli(1, 0.3),
    "SparseRademacher": lambda: pmle.SparseRademacher(1, 0.3),
    "Signs": lambda: pmle.Signs(2),
    "Poisson": lambda: pmle.Poisson(1, 4),
    "Additive": lambda: pmle.Additive(stats.t(3), 2),
    "Transformed": lambda: pmle.Transformed(lambda z: np.clip(z, -1, 2), 2),
    "Huber": lambda: pmle.Huber(2, 1),
    "Quadratic": lambda: pmle.Quadratic(-1),
    "Likelihood": lambda: pmle.Likelihood(logistic(2)),
    "information": lambda: pmle.information(pmle.Gaussian(2), pmle.Huber(2, 1)),
    "information_report": lambda: pmle.information_report(pmle.Gaussian(2), logistic(2)),
    "estimate_information": lambda: pmle.estimate_information(Y, logistic(2)),
    "equivalence": lambda: pmle.equivalence(TASK, family(4)),
    "universal_task": lambda: pmle.universal_task((0, 2, 1, 0)),
    "least_squares": lambda: pmle.least_squares(pmle.Additive(stats.laplace(1), 2)),
    "solve": lambda: pmle.solve(*TERNARY),
    "psi": lambda: pmle.psi(*TERNARY, 0.6, 0.3),
    "free_energy": lambda: pmle.free_energy((4, 4, 4, 0), pmle.Signal.uniform(), BOX, 3),
    "spin_glass": lambda: pmle.spin_glass({3: 0.5}, inverse_temperature=2),
    "Certificate": lambda: TASK.predict().certificate(),
    "FieldDensity": lambda: TASK.predict().local_field_density(),
    "profile": lambda: pmle.profile((9, 9, 9, 0), SIGNS, SPINS, points=3),
    "Maximizer": lambda: TASK.predict().maximizers[0],
    "Multipliers": lambda: TASK.predict().multipliers,
    "JointLaw": lambda: TASK.predict().joint_law(),
    "landscape": lambda: pmle.landscape((9, 9, 9, 0), SIGNS, SPINS, resolution=3),
    "domain": lambda: pmle.domain(*TERNARY[1:]),
    "parisi_functional": lambda: pmle.parisi_functional(*AT_GAMMA),
    "OrderParameter": lambda: pmle.OrderParameter([0, 0.2, 1], [0.5, 2], 0.1),
    "Task": lambda: pmle.Task(pmle.Gaussian(4), logistic(4), SIGNS, BOX, 0.0),
    "Simulation": lambda: TASK.simulate(30, 3, start="truth"),
    "Extrapolation": lambda: TASK.extrapolate([8, 10, 12, 16], 3),
    "fit": lambda: pmle.fit(nx.florentine_families_graph(), null="degree"),
    "Fit": lambda: pmle.fit(Y, logistic(3), BOX),
    "Check": lambda: pmle.fit(Y).check(),
    "cluster": lambda: pmle.cluster(nx.les_miserables_graph()),
    "Clustering": lambda: pmle.cluster(Y, 2),
    "ClusterCheck": lambda: pmle.cluster(nx.barbell_graph(6, 1), 2).check(),
    "PosteriorMean": lambda: TASK.fit(Y, method="message_passing"),
    "gradient_ascent": lambda: pmle.gradient_ascent(Y, TASK.loss, steps=5),
    "factorize": lambda: pmle.factorize(DESIGN.sample(60, 30)[0]),
    "as_table": lambda: pmle.as_table(Y),
    "TableDesign": lambda: pmle.TableDesign(0.1, SIGNS, TERNARY[1]),
    "TableSimulation": lambda: DESIGN.simulate(40, 30, trials=2),
    "TableAccuracy": lambda: pmle.bayes(4, SIGNS, 0.5),
    "read_matrix": lambda: read_a_file(pmle.read_matrix),
    "read_table": lambda: read_a_file(pmle.read_table),
    "ground_state": lambda: pmle.ground_state(Y, TERNARY[2], quartic=1, bound=True),
    "SearchResult": lambda: pmle.ground_state(Y[:20, :20], method="exact"),
    "Windows": lambda: pmle.Windows(norm=(0.2, 0.8), overlap=(0, 1), truth=TRUTH),
    "L1": lambda: pmle.L1(0.5),
    "LogPrior": lambda: pmle.LogPrior(SIGNS),
    "Sphere": lambda: pmle.Sphere(2),
    "Orthant": lambda: pmle.Orthant(),
    "RowClass": lambda: pmle.RowClass(0.5, (1, 2, 3), SIGNS, SPINS, pmle.L1(1), field=0.1),
    "uneven_noise": lambda: pmle.uneven_noise([1, 2], weighted=False),
    "uneven_missingness": lambda: pmle.uneven_missingness([0.5, 1]),
    "uneven_degrees": lambda: pmle.solve(*TERNARY, rows=pmle.uneven_degrees(range(30)), tol=1e-4),
    "side_information": lambda: pmle.side_information(TERNARY[1], 0.8, 0.1),
    "GraphDesign": lambda: pmle.GraphDesign(100, 0.3, 0.1),
    "GraphAccuracy": lambda: pmle.GraphDesign(100, 0.3, 0.1).predict(),
    "predict": lambda: pmle.predict(3, simulate=20, trials=2),
    "assess": lambda: pmle.assess(TASK),
    "bayes": lambda: pmle.bayes(9, TERNARY[1]),
    "state_evolution": lambda: pmle.state_evolution(9, TERNARY[1]),
    "top_eigenvector": lambda: pmle.top_eigenvector(*TERNARY[:2]),
    "error_rates": lambda: pmle.error_rates(TASK.predict()),
    "threshold": lambda: pmle.threshold(lambda b2: pmle.universal_task((0, b2, 0, 0)), (-1, 2)),
    "required_snr": lambda: pmle.required_snr(family, 0.999, (3, 4)),
    "tune": lambda: pmle.tune(lambda end: family(3, pmle.Interval(-end, end)), {"end": (1, 2)}),
    "rank_losses": lambda: pmle.rank_losses(TASK.model, [pmle.Huber(3, 1)], SIGNS, SPINS),
    "sweep": lambda: pmle.sweep(family, {"snr": [3, 4, 5]}, simulate=20),
    "verify": lambda: pmle.verify(TASK, None, samples=100),
    "Comparison": lambda: pmle.Comparison("a route", "value", 1.0, 1.1, 0.2),
    "gamma_limit": lambda: pmle.gamma_limit((9, 9, 9, 0), SIGNS, SPINS, tol=1e-4),
    "cascade_functional": lambda: pmle.cascade_functional(*AT_GAMMA),
    "sample_functional": lambda: pmle.sample_functional(*AT_GAMMA, samples=200),
    "sample_overlaps": lambda: pmle.sample_overlaps(GAMMA, 5, samples=200),
    "sample_cascade": lambda: pmle.sample_cascade(GAMMA, 5, sites=3),
    "tensor.sample": lambda: tensor.sample(8, 2, 3, 1.0),
    "tensor.spike": lambda: tensor.spike(SUPPORT, 12, 2),
    "tensor.mle": lambda: tensor.mle(CUBE, 5),
    "tensor.Estimate": lambda: tensor.mle(CUBE, 5, method="heuristic", effort=0.1),
    "tensor.posterior": lambda: tensor.posterior(CUBE, 3, relative_power=1.5),
    "tensor.curves": lambda: tensor.curves(8, 2, 3, [0.5, 2], 100),
    "tensor.critical_power": lambda: tensor.critical_power(100, 5),
    "tensor.overlap_rate": lambda: tensor.overlap_rate([0.5, 1], 100, 5, 2),
    "tensor.overlap_condition": lambda: tensor.overlap_condition(100, 5, 2),
    "tensor.sparsity_conditions": lambda: tensor.sparsity_conditions(100, 5, 2),
    "tensor.FinitePrior": lambda: tensor.FinitePrior(np.eye(4)),
}

PUBLIC = {name: getattr(pmle, name) for name in pmle.__all__} | {
    f"tensor.{name}": getattr(tensor, name) for name in tensor.__all__
}

#: What to call on an object, beside its properties: the arguments, for each class and method.
_METHODS = {
    pmle.Finite: {"project": ([0.3, 9],)},
    pmle.Interval: {"project": ([0.3, 9],)},
    pmle.Signal: {"sample": (5,)},
    pmle.Model: {"__call__": ([0, 1], 0.1), "score": ([0, 1],), "curvature": ([0, 1],)},
    pmle.LeastSquares: {"beta": (), "task": (SIGNS, SPINS)},
    pmle.Prediction: {"functional": (), "joint_law": ()},
    pmle.FreeEnergy: {"functional": ()},
    pmle.Domain: {"contains": (0.5, 0.1), "overlap_range": (0.5,)},
    pmle.ParisiFunctional: {"phi": (0.2, [0, 1]), "local_field_law": ()},
    pmle.Task: {"predict": (), "sample": (6,)},
    pmle.Simulation: {"summary": ()},
    pmle.Fit: {"summary": (), "to_frame": (), "check": ()},
    pmle.Factorization: {"reconstruct": (), "transform": (Y[:, :30],), "spectrum": (4,)},
    pmle.TableDesign: {"predict": (50, 20)},
    pmle.Clustering: {"summary": (), "to_frame": (), "check": (), "groups": ()},
    pmle.Ascent: {"cosines": (TRUTH,)},
    pmle.Assessment: {"to_dict": ()},
    pmle.Verification: {"summary": ()},
    pmle.Cascade: {"overlaps": (0, [1, 2])},
    tensor.Curves: {"to_frame": ()},
    tensor.FinitePrior: {"curves": ([1.0], 20), "overlap_condition": ()},
}


def contents(thing):
    """The public data of a result, as nested lists and dicts."""
    if isinstance(thing, pmle.Model):
        return repr(thing)
    if dataclasses.is_dataclass(thing):
        names = [field.name for field in dataclasses.fields(thing) if field.name[0] != "_"]
        return {name: contents(getattr(thing, name)) for name in names}
    if hasattr(thing, "toarray"):
        return thing.toarray()
    if isinstance(thing, pd.DataFrame):
        return thing.to_dict("split")
    if isinstance(thing, dict):
        return {key: contents(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(contents, thing))
    return thing.rows if isinstance(thing, tensor.FinitePrior) else thing


def behaviour(thing):
    """Its contents, and what its properties and methods answer."""
    if type(thing) not in [each for each in PUBLIC.values() if isinstance(each, type)]:
        return contents(thing)
    answers = {"contents": thing, "text": str(thing)}
    for name in dir(type(thing)):
        member = getattr(type(thing), name, None)
        computed = isinstance(member, property | functools.cached_property)
        if computed and _is_answer(thing, name):
            answers[name] = getattr(thing, name)
    is_model = isinstance(thing, pmle.Model)
    for name, given in _METHODS.get(pmle.Model if is_model else type(thing), {}).items():
        answers[name] = getattr(thing, name)(*given)
    if is_model and "fisher_information" in answers:
        answers["sample"] = thing.sample([0.0, 0.1], np.random.default_rng(0))
    return contents(answers)


def _is_answer(thing, name):
    if name == "fisher_information":
        return not isinstance(thing, LossOnly)
    return name[0] != "_" and name != "outcomes"  # a model's means of integration
