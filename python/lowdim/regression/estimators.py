"""Principal components regression and partial least squares."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.exceptions import NotFittedError

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import check_component_count, column_signs
from .._base.blas import serial_blas
from .._base.data import Data, Floats, Integers, MatrixLike
from .._base.estimator import Estimator, Transformer
from .._base.memory import require_table
from .._base.messages import counted
from .._base.peers import Refusal
from .._base.running import parallel_map, running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from .paths import Training, error_table, make_folds, read_outcome, running_path

_ITERATION = {"max_iter": 500, "tol": 1e-6, "copy": True}


class _ComponentRegression(RegressorMixin, Estimator):
    _stored = fields(
        "coef_",
        "intercept_",
        "n_components_",
        "cv_path_",
        coordinates="_coordinates",
        working_slopes="_slopes",
        outcome_mean="_mean",
    )
    _default_most: int

    def __init__(
        self,
        n_components: int | str = "cv",
        *,
        scale: bool = True,
        cv: Any = 10,
        max_components: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.cv = cv
        self.max_components = max_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _path(self, training: Training, most: int) -> Floats:
        raise NotImplementedError

    def _final_path(self, training: Training, most: int) -> Floats:
        return self._path(training, most)

    def fit(self, X: MatrixLike, y: Any, groups: Any = None) -> Self:
        """Fit. In cross-validation, scaling and components are refitted in each fold. `groups` go to the splitter."""
        data = self._read(X, min_rows=2)
        outcome, scale = read_outcome(y, data), arguments.flag("scale", self.scale)
        self.cv_path_: pd.DataFrame | None = None
        if isinstance(self.n_components, str):
            arguments.choice("n_components", self.n_components, ["cv"])
            self.cv_path_ = self._cross_validate(data, outcome, scale, groups)
            count = int(self.cv_path_["mse"].idxmin())
        else:
            count = check_component_count("n_components", self.n_components, data)

        with running(self.n_jobs) as run, serial_blas:
            training = Training(run, data, outcome, scale)
            self._slopes = self._final_path(training, max(count, 1))[:, [count]]
            self._coordinates, self._mean, self.n_components_ = training.coordinates, training.mean, count
            self.coef_ = self._slopes.ravel() * self._coordinates.factor
            self.intercept_ = self._mean - float(self.coef_ @ self._coordinates.origin)
        self._remember_columns(data)
        return self

    def _cross_validate(self, data: Data, outcome: Floats, scale: bool, groups: Any) -> pd.DataFrame:
        folds = make_folds(self.cv, data, outcome, arguments.seed(self.random_state), groups)
        most = self._default_most if self.max_components is None else self.max_components
        most_rows = max(len(train) for train, _ in folds)
        most = max(min(arguments.integer("max_components", most), data.shape[1], most_rows - 1), 1)
        with running(self.n_jobs) as run:
            data.require_finite(run)

        def squared_errors(run: core.Runner, fold: tuple[Integers, Integers]) -> Floats:
            train, test = fold
            training = Training(run, data.take(train), outcome[train], scale)
            return np.square(training.predict(data.take(test), self._path(training, most)) - outcome[test, None])

        errors = parallel_map(squared_errors, folds, self.n_jobs, "Cross-validation")
        return error_table(errors).rename_axis("n_components")

    def predict(self, X: MatrixLike) -> Floats:
        """Predict the outcome of each row."""
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            return core.project(run, self._coordinates.rows(data), self._slopes, 1.0).ravel() + self._mean

    @property
    def coefficients_(self) -> pd.Series:
        """`coef_` with the columns' names."""
        names = self._column_names
        return pd.Series(self.coef_.copy(), index=names, name="coefficient")

    def summary(self) -> Summary:
        """Summarize the fit: the number of components, the cross-validated R², and the coefficients."""
        tables, sentences = {"Coefficients in the input's units": self.coefficients_.to_frame()}, []
        if self.cv_path_ is not None:
            sentences.append(
                f"Cross-validated R² {self.cv_path_['r2'].max():.3f}, "
                f"the best of 0 to {len(self.cv_path_) - 1} components, "
                "and so slightly optimistic."
            )
        return Summary(f"{type(self).__name__}: {counted(self.n_components_, 'component')}", sentences, tables)


class PCR(_ComponentRegression):
    """Principal components regression, with the numbers of R's `pls::pcr`.

    Parameters
    ----------
    n_components : int or "cv", default "cv"
        "cv" takes the number with the lowest cross-validated error, which may be 0. The whole path costs
        one decomposition per fold.
    scale : bool, default True
    cv : int, splitter or iterable of folds, default 10
        An integer means seeded shuffled folds, or forward-chaining folds where the index is dates.
    max_components : int, optional
        The most that "cv" tries: 100 by default.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        In the input's units.
    intercept_ : float
    n_components_ : int
    cv_path_ : DataFrame or None
        The columns mse, se and r2, for each number of components from 0.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.PCR(1).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([7.])
    """

    _takes_sparse = True
    _default_most = 100

    def _path(self, training: Training, most: int) -> Floats:
        return training.pcr_path(most)


class PLS(_ComponentRegression, Transformer):
    """Partial least squares for one outcome, with the numbers of R's `pls::plsr`.

    Its components are chosen to covary with the outcome, so it needs fewer than `PCR`. The parameters and
    attributes are those of `PCR`, but "cv" tries at most 20 components by default. It also has these, with
    a column per component, as scikit-learn's `PLSRegression` does. `transform` gives the scores.

    Attributes
    ----------
    x_weights_, x_rotations_, x_loadings_ : ndarray of shape (n_features, n_components)
        For the scaled columns. There is one component even if cross-validation chose none.
    y_loadings_ : ndarray of shape (1, n_components)
        For the outcome, scaled if the columns are.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.PLS(2).fit([[0, 1], [1, 0], [2, 2], [3, 1]], [1, 2, 6, 7]).coef_.round(6)
    array([2., 1.])
    """

    _default_most = 20
    _stored = fields("x_weights_", "x_rotations_", "x_loadings_", "y_loadings_")
    _refused: ClassVar = {
        **{
            name: Refusal("One outcome needs no iteration: leave it out.", (value,))
            for name, value in _ITERATION.items()
        },
        "n_iter_": Refusal("One outcome needs no iteration."),
        "x_scores_": Refusal("transform(X) gives them."),
        "inverse_transform": Refusal("Multiply the scores by x_loadings_.T, which gives the scaled columns."),
        **dict.fromkeys(
            ["y_scores_", "y_weights_", "y_rotations_"], Refusal("With one outcome, y_loadings_ says it all.")
        ),
    }

    def _path(self, training: Training, most: int) -> Floats:
        return training.pls_path(most)

    def _final_path(self, training: Training, most: int) -> Floats:
        found, gain = training.pls_components(most), training.coordinates.gain
        unit = training.residual.std(ddof=1) if self.scale else 1
        signs = column_signs(found.weights.T)
        # The length of the scores that unit weights give.
        lengths = np.einsum("cj,cj->c", found.weights, found.loadings)
        parts = (
            found.weights.T,
            found.directions.T * lengths,
            found.loadings.T / lengths,
            found.slopes[None] / lengths * gain / (unit or 1),
        )
        self.x_weights_, self.x_rotations_, self.x_loadings_, self.y_loadings_ = (
            np.pad(part * signs, ((0, 0), (0, most - len(signs)))) for part in parts
        )
        return running_path(found.directions.T * found.slopes, most)

    @property
    def _n_features_out(self) -> int:
        if not hasattr(self, "x_rotations_"):
            raise NotFittedError("This PLS has no scores: it is not fitted, or its file holds none. Call 'fit' first.")
        return self.x_rotations_.shape[1]

    def transform(self, X: MatrixLike) -> Floats:
        """Give the rows' scores."""
        data = self._read_new(X)
        require_table(data.shape[0], self._n_features_out, 8)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            return core.project(run, self._coordinates.rows(data), self.x_rotations_, 1 / self._coordinates.gain)
