"""Tasks with uneven rows, penalties and constraints, from Python and the command line."""

import json
import math

import numpy as np
import pytest

import pmle
from pmle import L1, Finite, Gaussian, Interval, Poisson, RowClass, Signal, Task
from pmle.cli.main import main

SIGNS, SPINS, TERNARY = Signal.rademacher(), Finite([-1, 1]), Finite([-1, 0, 1])
SPARSE, BOX, COUNTS = Signal.sparse_rademacher(0.4), Interval(-1, 1), Poisson(12, 16)
DEGREES = pmle.uneven_degrees([1, 1, 4])


def matched(snr, signal, space, **options):
    return Task(Gaussian(snr), Gaussian(snr), signal, space, **options)


TASKS = {
    "noise": matched(2, SIGNS, SPINS, rows=pmle.uneven_noise([0.7, 1.4])),
    "unweighted": matched(5, SPARSE, TERNARY, rows=pmle.uneven_noise([0.7, 1.2], False)),
    "missing": matched(8, SPARSE, BOX, rows=pmle.uneven_missingness([0.4, 0.9]), penalty=L1(2)),
    "degrees": Task(COUNTS, COUNTS, SIGNS, SPINS, rows=DEGREES),
    "degree null": Task(
        COUNTS, COUNTS, Signal([-1, 1], [0.4, 0.6]), SPINS, rows=DEGREES, null="degree"
    ),
    "labels": matched(1.5, SIGNS, BOX, rows=pmle.side_information(SIGNS, 0.7, 0.1)),
    "three labels": matched(4, SPARSE, TERNARY, rows=pmle.side_information(SPARSE, 0.6, 0.1)),
    "factors": matched(
        5, SPARSE, BOX, rows=[RowClass(0.4, (2, 1.5, 1)), RowClass(0.6, (0.5, 1, 2), penalty=L1(1))]
    ),
    "prior": matched(5, SPARSE, TERNARY, penalty=pmle.LogPrior(SPARSE)),
    "size": matched(9, Signal.bernoulli(0.2), Finite([0, 1]), size=0.2),
    "sphere": matched(2, SIGNS, pmle.Sphere()),
    "orthant": matched(5, Signal.bernoulli(0.3), pmle.Orthant(0.3), alpha="auto"),
}


@pytest.mark.parametrize("name", TASKS)
def test_a_task_meets_its_simulation(name):
    n = 400
    run = TASKS[name].simulate(n, 8, stratified=True, effort=0.3)
    found, (value, error), (cosine, spread) = run.prediction, run.average_value, run.average_cosine
    # The ground state falls short by about N^(-2/3) of its largest term.
    assert abs(value - found.value) <= 3 * error + found.scale * n ** (-2 / 3)
    assert abs(cosine - found.cosine) <= 3 * spread + n ** (-2 / 3)


def test_weighted_least_squares_is_maximised_exactly():
    sigma = np.array([2, 0.5, 1, 1.5, 0.7, 1, 0.9])
    task = matched(3, SPARSE, TERNARY, rows=pmle.uneven_noise(sigma), penalty=L1(0.1))
    Y, _ = task.sample(7)
    found = task.fit(Y, method="exact")
    w = np.outer(found.x, found.x) / math.sqrt(7)
    terms = (Y**2 - (Y - 3 * w) ** 2) / (2 * np.outer(sigma, sigma) ** 2)
    assert found.x.any()
    assert 7 * found.value == pytest.approx(np.triu(terms, 1).sum() - 0.1 * np.abs(found.x).sum())


def test_samples_have_the_rows_that_were_asked_for():
    Y, _ = TASKS["missing"].sample(600)
    seen = ~np.isnan(Y)
    assert np.array_equal(seen, seen.T)
    assert (seen[:300, :300].mean(), seen[:300, 300:].mean()) == pytest.approx(
        (0.16, 0.36), abs=0.01
    )
    task = Task(Poisson(0.1, 0.005), Poisson(0.1, 0.005), SIGNS, SPINS, rows=DEGREES, null="degree")
    graph, truth = task.sample(6000, sparse=True)
    degrees = graph.sum(axis=1)
    assert (degrees[:4000].mean(), degrees[4000:].mean()) == pytest.approx((15, 60), rel=0.02)
    assert task.fit(graph, effort=0.3).cosine(truth) == pytest.approx(
        task.predict().cosine, abs=0.05
    )


def test_a_fit_keeps_its_size_norm_and_labels():
    assert np.count_nonzero(TASKS["size"].fit(TASKS["size"].sample(100)[0]).x) == 20
    x = TASKS["orthant"].fit(TASKS["orthant"].sample(100)[0]).x
    assert (x.min(), np.mean(x**2)) == pytest.approx((0, 0.3), abs=1e-6)
    for name in ("labels", "three labels"):
        Y, truth = TASKS[name].sample(100)
        assert TASKS[name].fit(Y).x[-10:].tolist() == truth[-10:].tolist()


def test_a_penalty_is_tuned_and_a_tensor_has_thresholds():
    best = pmle.tune(
        lambda kappa: matched(5, SPARSE, TERNARY, penalty=L1(kappa)), {"kappa": (0, 3)}
    )
    assert best.prediction.cosine > matched(5, SPARSE, TERNARY).predict().cosine
    found = [
        pmle.threshold(lambda snr: matched(snr, SIGNS, SPINS, order=3), (2, 3), of).location ** 2
        for of in ("bayes", "estimator")
    ]
    assert found[0] < found[1] == pytest.approx(7.0961, abs=1e-3)


def test_a_sweep_resumes_and_notices_another_penalty_or_other_rows(tmp_path):
    def family(cost=1.0, share=0.5):
        rows = [RowClass(share, (2, 2, 2)), RowClass(1 - share, space=Finite([-1, 0, 2]))]
        return lambda snr: matched(snr, SPARSE, TERNARY, penalty=lambda x: cost * x * x, rows=rows)

    grid, path = {"snr": [4, 5]}, tmp_path / "rows.jsonl"
    first = pmle.sweep(family(), grid, file=path)
    assert first["cosine"].min() > 0.5
    assert pmle.sweep(family(), grid, file=path).equals(first)
    for other in (family(cost=2), family(share=0.4)):
        with pytest.raises(ValueError, match=r"task\.(penalty|rows)"):
            pmle.sweep(other, grid, file=path)


def test_equivalence_heeds_a_penalty():
    task = TASKS["prior"]
    assert pmle.equivalence(task, pmle.universal_task(task)).strong
    assert not pmle.equivalence(task, matched(5, SPARSE, TERNARY))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("noise", "--snr 2 --rows noise:0.7,1.4"),
        (
            "missing",
            "--snr 8 --signal sparse-rademacher:0.4 --space interval:-1,1 "
            "--rows observed:0.4,0.9 --penalty l1:2",
        ),
        (
            "degree null",
            "--snr 12 --model poisson:16 --signal -1@0.4,1@0.6 --rows degrees:FILE --null degree",
        ),
        ("labels", "--snr 1.5 --space interval:-1,1 --rows hints:0.7,0.1"),
        ("prior", "--snr 5 --signal sparse-rademacher:0.4 --penalty prior"),
        ("size", "--snr 9 --signal bernoulli:0.2 --size 0.2"),
        ("orthant", "--snr 5 --signal bernoulli:0.3 --space orthant:0.3 --alpha auto"),
    ],
)
def test_the_command_line_builds_the_same_task(name, words, capsys, tmp_path):
    (tmp_path / "d.txt").write_text("1\n4\n1\n")
    words = [word.replace("FILE", str(tmp_path / "d.txt")) for word in words.split()]
    assert main(["predict", *words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cosine"] == pytest.approx(
        TASKS[name].predict().cosine
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: matched(3, SIGNS, SPINS, order=3).sample(20), "not sampled"),
        (lambda: matched(3, SIGNS, SPINS, rows=DEGREES).sample(20), "Poisson"),
        (lambda: matched(3, SIGNS, SPINS, rows=DEGREES, alpha=0).predict(), "well-scored"),
        (lambda: matched(3, SPARSE, TERNARY, size=20), "share"),
        (lambda: matched(3, SPARSE, pmle.Sphere(), size=0.5), "not both"),
    ],
)
def test_what_a_task_cannot_do_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
