"""`cluster` and `factorize` as scikit-learn estimators. They need the extra [sklearn]."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count, whole_number
from pmle.clustering import cluster
from pmle.data import as_table
from pmle.data.storage import is_sparse
from pmle.factorizing import factorize
from pmle.factorizing.losses import Loss

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.utils import check_array, check_random_state, check_symmetric
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise ImportError(
        "pmle.sklearn needs scikit-learn 1.6 or later; install pmle with the extra [sklearn]"
    ) from None

__all__ = ["BlockClustering", "EmpiricalBayesPCA"]


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """scikit-learn's conventions for data, seeds and threads."""

    random_state: Seed | np.random.RandomState | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, **options: Any) -> Any:
        if np.ma.is_masked(X):  # scikit-learn would drop the mask
            X = X.astype(float).filled(np.nan)
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite="allow-nan", **options)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def _seed_and_threads(self) -> tuple[int, int]:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        cores = thread_count(None)
        jobs = cores if self.n_jobs is None else whole_number("n_jobs", self.n_jobs, -(2**31))
        return checked_seed(seed), jobs if jobs >= 0 else max(cores + 1 + jobs, 1)


def _takes_features(estimator: BlockClustering) -> bool:
    return estimator.affinity != "precomputed"


class BlockClustering(ClusterMixin, _Estimator):
    """Groups of rows by `pmle.cluster`, which also chooses their number.

    Args:
        n_clusters: The number of groups. None chooses it, and gives 1 if there is no structure.
        affinity: "features" takes X as items by features, with NaN for a missing entry.
            "precomputed" takes it as a graph or a matrix of similarities, dense or sparse, and
            averages it with its transpose if they differ. No new row can then be placed.
        random_state: An integer, a NumPy generator, or None for NumPy's global one.
        n_jobs: The number of threads. None and -1 use every core, and -2 all but one.

    Attributes:
        labels_: Each row's group, from 0, or -1 if the data say nothing of it.
        probabilities_: (n, n_clusters_), under the fitted model; NaN where the label is -1.
        n_clusters_: The number of groups.
        result_: The `pmle.Clustering`, whose `check` estimates the share of misplaced rows.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        affinity: Literal["features", "precomputed"] = "features",
        random_state: Seed | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.affinity = n_clusters, affinity
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = not _takes_features(self)
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the groups. `y` is ignored."""
        if self.affinity not in ("features", "precomputed"):
            raise ValueError(f'affinity must be "features" or "precomputed", not {self.affinity!r}')
        k = None if self.n_clusters is None else whole_number("n_clusters", self.n_clusters, 1)
        X = self._checked(X, ensure_min_samples=2)
        if _takes_features(self):
            X = as_table(X)
        elif X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed affinity must be square, not of shape {X.shape}")
        elif is_sparse(X) or not np.array_equal(X, X.T, equal_nan=True):
            X = check_symmetric(X.astype(float))
        self.result_ = found = cluster(X, k, *self._seed_and_threads())
        self.labels_, self.probabilities_ = found.labels, found.probabilities
        self.n_clusters_ = self._n_features_out = found.k
        return self

    def fit_transform(self, X: Any, y: Any = None) -> FloatArray:
        """Fit, and return `probabilities_`."""
        return self.fit(X).probabilities_.copy()

    @available_if(_takes_features)
    def predict(self, X: Any) -> NDArray[np.intp]:
        """Each new row's likeliest group, or -1 if it has no entry."""
        chances = self._probabilities(X)
        return np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))

    def transform(self, X: Any) -> FloatArray:
        """Each new row's probability of each group; NaN for a row with no entry."""
        return self._probabilities(X)

    def _probabilities(self, X: Any) -> FloatArray:
        if not _takes_features(self):
            raise ValueError('with affinity="precomputed" no new row can be placed')
        X = self._new_rows(X)
        return self.result_.classify(X)


class EmpiricalBayesPCA(_Estimator):
    """Factors by `pmle.factorize`, which also chooses their number. NaN is missing.

    X is about `mean_ + scores @ components_`. Unlike PCA's, the scores estimate factors whose mean
    square is 1, and the components are in X's units.

    Args:
        n_components: The number of factors. None takes as many as stand out from the noise, and at
            least one, so that the next step of a pipeline has a column. One dimension is always
            left for the noise.
        loss: "squares", "huber", or "poisson" for counts. With "auto" the entries decide.
        level: The chance that the choice of their number takes noise for one more factor.
        random_state: An integer, a NumPy generator, or None for NumPy's global one.
        n_jobs: The number of threads. None and -1 use every core, and -2 all but one.

    Attributes:
        components_: (n_components_, p). Posterior means of the loadings, in X's units. For counts
            they are relative to `mean_`.
        mean_: (p,). The columns' means.
        strengths_: Each factor's signal-to-noise ratio; 0 if it does not stand out from the noise.
        n_components_: The number of factors.
        result_: The `pmle.Factorization`, with the expected accuracy and the noise's levels.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        loss: Loss = "auto",
        level: float = 0.01,
        random_state: Seed | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.loss, self.level = n_components, loss, level
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the factors. `y` is ignored."""
        rank = self.n_components
        rank = None if rank is None else whole_number("n_components", rank, 1)
        X = as_table(self._checked(X, ensure_min_samples=2, ensure_min_features=2))
        if rank and rank <= min(X.shape):  # PCA allows these, but they leave no room for noise
            rank = max(min(rank, X.shape[0] - 2, X.shape[1] - 1), 1)
        how = self._seed_and_threads()
        found = factorize(X, rank, *how, loss=self.loss, level=self.level)
        self.result_ = found = found if found.rank else factorize(X, 1, *how, loss=self.loss)
        self.components_, self.mean_ = found.columns.T, found.means
        self.strengths_ = found.strengths
        self.n_components_ = self._n_features_out = found.rank
        return self

    def fit_transform(self, X: Any, y: Any = None) -> FloatArray:
        """Fit, and return the rows' factors. They are better than `transform` of the same rows."""
        return self.fit(X).result_.rows.copy()

    def transform(self, X: Any) -> FloatArray:
        """The factors of new rows, under the prior that was learned."""
        X = self._new_rows(X)
        return self.result_.transform(X)

    def inverse_transform(self, X: Any) -> FloatArray:
        """Rows in the table's units, from their factors. For counts, rows of a typical size."""
        check_is_fitted(self)
        signal = check_array(X) @ self.components_
        return self.mean_ + signal * (self.mean_ if self.result_.loss == "poisson" else 1)
