import math

import numpy as np
import pytest
from scipy import stats

from pmle import (
    Additive,
    Bernoulli,
    Finite,
    Gaussian,
    Interval,
    Signal,
    Signs,
    SparseRademacher,
    Task,
)
from pmle.tasks import equivalence, least_squares, universal_task

SIGNS = (Signal.rademacher(), Finite([-1, 1]))
UNEVEN = (Signal([-1, 1], [0.2, 0.8]), Finite([-1, 1]))
BOX = (Signal.rademacher(), Interval(-1, 1))


def _mle(model, setting=SIGNS):
    return Task(model, model, *setting)


@pytest.mark.parametrize("beta", [(2, 3, 0.5, 0), (0, 1, 1, 0), (4, -1, -2, 0.3), (1, 0, 0, -1)])
def test_the_universal_task_has_any_beta(beta):
    np.testing.assert_allclose(universal_task(beta).beta, beta, rtol=1e-15)


def test_the_block_model_is_a_spiked_matrix():
    block = _mle(Bernoulli(0.75))
    for other in (
        _mle(Gaussian(1.5)),
        _mle(Signs(1.5 * math.sqrt(math.pi / 2))),
        universal_task(block),
    ):
        found = equivalence(block, other)
        assert (found.strong, found.coarse) == (True, True)
        assert "2.25" in found.reason


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (((4, 4, 4, 0), *BOX), ((36, 12, 12, 0), *BOX), "ratio 0.333"),
        (((4, 4, 4, 0), *SIGNS), ((1, 2, 7, 0), *SIGNS), "b3 plays no part"),
        (((1, 2, 1, -1), *UNEVEN), ((4, 4, 2, -50), *UNEVEN), "ratio 0.5"),
        (((1, 2, 1, 1), *UNEVEN, 1.0), ((4, 4, 2, -3), *UNEVEN, 2.0), "net ridge"),
        (((1, 2, 1, 0), *UNEVEN), ((1, 2, 1, 5), *UNEVEN, 0.72), "net ridge"),
        (((1, 2, 1, 1), *UNEVEN), ((9, 1, 0, 2), *UNEVEN), "constant vector"),
        (((1, 0.3, 1, 0), *SIGNS), ((1, 0.8, 1, 0), *SIGNS), "maximisers agree"),
        (((1, 0, 0, 0), *SIGNS), ((1, 0, 0, 0), *BOX), "maximisers agree"),
    ],
)
def test_coarse_equivalence_gives_its_reason_and_the_solver_agrees(first, second, reason):
    tasks = universal_task(*first), universal_task(*second)
    found = equivalence(*tasks)
    assert (found.strong, found.coarse) == (False, True)
    assert reason in found.reason
    one, other = (task.predict() for task in tasks)
    assert (one.norm, one.cosine) == pytest.approx((other.norm, other.cosine), abs=1e-4)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (_mle(Gaussian(0.5)), _mle(Gaussian(2))),  # these meet the condition as it is printed
        (universal_task((4, 4, 4, 0), *BOX), universal_task((4, 4, 8, 0), *BOX)),
        (universal_task((1, 2, 1, 0), *UNEVEN), universal_task((1, 2, 1, -1), *UNEVEN)),
        (universal_task((1, 2, 1, 1), *UNEVEN, 0), universal_task((1, 2, 1, 1), *UNEVEN, 1)),
        # A fitted offset brings b3 back, even on +-1.
        (
            universal_task((1, 2, 1, 0), *UNEVEN, "auto"),
            universal_task((1, 2, 4, 0), *UNEVEN, "auto"),
        ),
    ],
)
def test_different_tasks_are_told_apart(first, second):
    found = equivalence(first, second)
    assert (found.strong, found.coarse, bool(found)) == (False, False, False)
    assert "maximisers differ" in str(found)


@pytest.mark.parametrize(
    ("model", "b_ls", "efficiency"),
    [
        (Gaussian(3, 1, 2), 1.5, 1),
        (Bernoulli(1, 0.2), 2.5, 1),
        (Additive(stats.laplace(), 2), math.sqrt(2), 0.5),
        (Additive(stats.t(3), -1), -1 / math.sqrt(3), 0.5),
    ],
)
def test_the_rao_scale_restores_the_rao_relation(model, b_ls, efficiency):
    fit = least_squares(model)
    assert (fit.b_ls, fit.efficiency) == pytest.approx((b_ls, efficiency))
    assert fit.beta()[:3] == pytest.approx([b_ls**2] * 3)
    assert not fit.uninformative


def test_the_corrected_estimator_does_as_well_as_with_centred_noise():
    fit = least_squares(Gaussian(2, mean=1))
    assert "needs the correction" in fit.verdict
    assert fit.task(*UNEVEN, corrected=False).predict().cosine == pytest.approx(0.6)
    assert fit.task(*UNEVEN).predict().cosine == pytest.approx(0.9408506, abs=1e-5)


def test_least_squares_is_blind_to_a_sparse_rademacher_matrix():
    fit = least_squares(SparseRademacher(5, 0.3))
    assert fit.uninformative
    assert "uninformative" in fit.verdict
    assert fit.beta(2) == pytest.approx((4 / 0.3, 0, 4 / 0.3, 0))
    assert fit.task(*SIGNS).predict().cosine == 0
