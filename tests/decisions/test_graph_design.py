import json
import math
from dataclasses import replace

import numpy as np
import pytest

import pmle
from pmle.cli.main import main


def design(b, degree, share=0.5, n=10_000):
    eps, p = math.sqrt(b / degree), degree / n
    return pmle.GraphDesign(n, p * (1 + eps), p * (1 - eps), (share, 1 - share), [1, 1, 4])


# Modularity by an independent annealer, 20 graphs each, with errors of 0.004.
@pytest.mark.parametrize(
    ("b", "share", "cosines"),
    [
        (1.44, 0.5, {50: 0.549, 20: 0.55, 10: 0.56, 5: 0.569}),
        (2.56, 0.5, {50: 0.77, 20: 0.774, 10: 0.785, 5: 0.788}),
        (4, 0.75, {50: 0.397, 20: 0.368, 10: 0.343}),
    ],
)
def test_sparse_graphs_match_annealing(b, share, cosines):
    for degree, cosine in cosines.items():
        found = design(b, degree, share).predict()
        assert found.cosine == pytest.approx(cosine, abs=0.04)
        assert found.misplaced == pytest.approx(10_000 * (1 - found.cosine) / 2)


def test_a_dense_graph_has_less_noise_than_poisson_counts():
    assert design(1.44, 1000).predict().cosine == pytest.approx(0.635119, abs=2e-3)


@pytest.mark.parametrize("repel", [False, True])
def test_a_sample_has_its_edges_and_is_split_as_predicted(repel):
    plan = design(2.56, 20, n=3000)
    plan = replace(plan, within=plan.between, between=plan.within) if repel else plan
    (graph, truth), expected = plan.sample(), plan.predict()
    assert (graph.max(), graph.sum() / 2) == pytest.approx((1, expected.edges), rel=0.06)
    groups = "repel" if repel else "attract"
    found = pmle.fit(graph, "squares", null="degree", alpha=None, groups=groups, effort=0.3)
    assert np.abs(found.x @ truth) / 3000 == pytest.approx(expected.cosine, abs=0.05)


def test_the_required_size_is_the_least_that_reaches_the_target():
    plan = pmle.GraphDesign(1000, 0.012, 0.006)
    assert plan.predict().expected_error == 0.5
    n = plan.required_nodes(0.1)
    assert (
        replace(plan, n=n).predict().expected_error
        <= 0.1
        < replace(plan, n=n - 5).predict().expected_error
    )
    growth = plan.required_edges(0.1) / plan.predict().edges
    denser = replace(plan, within=0.012 * growth, between=0.006 * growth)
    assert denser.predict().expected_error == pytest.approx(0.1, abs=1e-4)


def test_limits_are_named():
    assert "too low" in design(1.44, 3).predict().caveats[0]
    with pytest.raises(ValueError, match="too alike"):
        pmle.GraphDesign(100, 0.1, 0.1).required_nodes(0.1)
    with pytest.raises(ValueError, match="add up to 1"):
        pmle.GraphDesign(100, 0.2, 0.1, (0.5, 0.6))


def test_the_command(capsys):
    words = "plan --nodes 2000 --within 0.012 --between 0.004 --degrees 3,3 --error 0.1 --json"
    assert main(words.split()) == 0
    answer, plan = (
        json.loads(capsys.readouterr().out),
        pmle.GraphDesign(2000, 0.012, 0.004),
    )
    assert answer["expected_error"] == plan.predict().expected_error
    assert answer["required_nodes"] == plan.required_nodes(0.1)


@pytest.mark.parametrize("text", ["0 1\n1 1\n2 4\n", "1\nNA\n4\n"])
def test_a_file_of_degrees_holds_one_number_for_each_node(text, capsys, tmp_path):
    (file := tmp_path / "degrees.txt").write_text(text)
    words = "plan --nodes 2000 --within 0.012 --between 0.004 --degrees"
    assert main([*words.split(), str(file)]) != 0
    assert "must hold one" in capsys.readouterr().err
