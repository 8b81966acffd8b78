"""The scikit-learn estimators."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pmle
from pmle.sklearn import BlockClustering, EmpiricalBayesPCA

GROUPS = np.arange(600) % 3


def table(columns, size):
    random = np.random.default_rng(0)
    X = size * random.normal(size=(3, columns))[GROUPS] + random.normal(size=(600, columns))
    return np.where(random.random(X.shape) < 0.05, np.nan, X)


@parametrize_with_checks([BlockClustering(), EmpiricalBayesPCA(), EmpiricalBayesPCA(2)])
def test_the_conventions_hold(estimator, check):
    check(estimator)


@pytest.mark.parametrize("first", [BlockClustering, EmpiricalBayesPCA])
def test_a_pipeline_classifies_new_rows(first):
    X = pd.DataFrame(table(100, 0.5)).add_prefix("gene ")
    model = make_pipeline(first(), LogisticRegression()).set_output(transform="pandas")
    assert model.fit(X[:450], GROUPS[:450]).score(X[450:], GROUPS[450:]) > 0.95
    assert list(model[0].transform(X[450:]).index) == list(range(450, 600))


@pytest.mark.parametrize(("columns", "size"), [(5, 3), (400, 0.2)])
def test_new_rows_are_placed_as_well_as_fitted_ones_and_as_surely(columns, size):
    X = table(columns, size)
    model = BlockClustering(3).fit(X[:300])
    names = [np.bincount(GROUPS[:300][model.labels_ == k]).argmax() for k in range(3)]
    fitted = np.mean(np.take(names, model.labels_) == GROUPS[:300])
    new = np.mean(np.take(names, model.predict(X[300:])) == GROUPS[300:])
    assert fitted > 0.85 and new == pytest.approx(fitted, abs=0.05)
    assert model.transform(X[300:]).max(axis=1).mean() == pytest.approx(new, abs=0.05)
    assert model.predict(np.full((1, columns), np.nan)) == -1


def test_the_factors_are_those_of_factorize():
    X = table(100, 0.5)
    model, found = EmpiricalBayesPCA(n_jobs=-2), pmle.factorize(X)
    scores = model.fit_transform(np.ma.array(np.nan_to_num(X, nan=99), mask=np.isnan(X)))
    assert np.array_equal(scores, found.rows) and model.n_components_ == 2
    assert model.inverse_transform(scores) == pytest.approx(found.reconstruct())
    assert list(EmpiricalBayesPCA().fit(table(100, 0)).strengths_) == [0]


@pytest.mark.parametrize("convert", [nx.to_numpy_array, nx.to_scipy_sparse_array])
def test_a_precomputed_graph(convert):
    A = convert(nx.planted_partition_graph(3, 50, 0.3, 0.02, seed=0))
    model = BlockClustering(affinity="precomputed", random_state=np.random.RandomState(1))
    assert adjusted_rand_score(model.fit_predict(A), np.arange(150) // 50) == 1
    assert not hasattr(model, "predict")
    with pytest.warns(UserWarning, match="not symmetric"):
        assert model.fit(A * np.tri(150)).n_clusters_ == 3
    with pytest.raises(ValueError, match="must be square"):
        model.fit(A[:10])
    with pytest.raises(ValueError, match="classify is for a table"):
        model.result_.classify(A)
