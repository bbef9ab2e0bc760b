"""The truncated singular value decomposition."""

from typing import Any, Self

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import check_component_count, combine, component_coordinates, principal_axes, read_route
from .._base.coordinates import Coordinates
from .._base.data import Floats, MatrixLike, as_data
from .._base.estimator import Transformer, numbered
from .._base.memory import require_memory, require_table
from .._base.messages import counted
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core


def truncated_svd(
    X: MatrixLike, k: int, *, center: bool = False, solver: str = "auto", n_jobs: int | None = None
) -> tuple[Floats, Floats, Floats]:
    """Find the `k` largest singular values and their vectors.

    Each triplet has ``|X' u - s v| <= 1e-9 * s[0]`` for float64 input, and ``1e-5 * s[0]`` for float32.

    Parameters
    ----------
    X : array, frame or sparse matrix
    k : int
    center : bool, default False
        Subtract the column means first. A sparse matrix stays sparse.
    solver : {"auto", "gram", "krylov", "direct"}, default "auto"
        A route that would lose accuracy hands over to one that does not.
    n_jobs : int, optional

    Returns
    -------
    U : ndarray of shape (n_samples, k)
    s : ndarray of shape (k,)
        Largest first. Values at the level of rounding are zero.
    Vt : ndarray of shape (k, n_features)
        The largest entry of each row is positive.

    Examples
    --------
    >>> import lowdim
    >>> U, s, Vt = lowdim.truncated_svd([[3, 0], [0, 4], [0, 0]], 1)
    >>> s, Vt
    (array([4.]), array([[0., 1.]]))
    """
    data = as_data(X)
    count = check_component_count("k", k, data)
    require_memory(data.shape[0] * count * data.dtype.itemsize, f"U, with {count:,} columns,", "Lower k.")
    with running(n_jobs) as run:
        moments = data.moments(run)
        coordinates = component_coordinates(moments, data.shape[0], arguments.flag("center", center), False)
        values, vectors, _ = principal_axes(run, data, moments, coordinates, count, route=read_route("solver", solver))
        left = core.project(run, coordinates.rows(data), vectors / np.where(values > 0, values, np.inf), 1.0)
        if values[-1] <= values[0] * (1e-2 if data.dtype == np.float32 else 1e-5):
            # X v / s is then no longer orthogonal to working precision, or not defined at all.
            left = core.orthonormalize_in_order(run, left).astype(data.dtype, copy=False)
    return left, (values / coordinates.gain).astype(data.dtype), np.ascontiguousarray(vectors.T, dtype=data.dtype)


class TruncatedSVD(Transformer):
    """Reduce a matrix, typically a sparse one, without centring it.

    Parameters
    ----------
    n_components : int, default 2
    algorithm : {"auto", "gram", "krylov", "direct"}, default "auto"
    n_jobs : int, optional
    n_iter, tol, random_state, n_oversamples, power_iteration_normalizer
        Accepted as in scikit-learn, without effect: the result is converged and not random.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    singular_values_, explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        Variances have the divisor n - 1.
    loadings_ : DataFrame
        The components as named columns.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.TruncatedSVD(1).fit_transform([[3, 0], [0, 4], [0, 0]]).ravel()
    array([0., 4., 0.])
    """

    _takes_sparse = True
    _stored = fields(
        "components_",
        "singular_values_",
        "explained_variance_",
        "explained_variance_ratio_",
        "solver_",
        coordinates="_coordinates",
    )
    _tuning = ("n_iter", "tol", "n_oversamples", "power_iteration_normalizer")

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "auto",
        n_iter: int = 5,
        tol: float = 0.0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Find the components of `X`."""
        arguments.check_seed(self.random_state)
        data = self._read(X)
        count, rows = check_component_count("n_components", self.n_components, data), data.shape[0]
        require_memory(rows * count * data.dtype.itemsize, "The table of scores", "Ask for fewer components.")
        with running(self.n_jobs) as run:
            moments = data.moments(run)
            coordinates = component_coordinates(moments, rows, False, False)
            values, vectors, self.solver_ = principal_axes(
                run, data, moments, coordinates, count, route=read_route("algorithm", self.algorithm)
            )
            # The variance of the scores comes from centred rows, since s^2 - n mean^2 would cancel.
            centred = Coordinates(moments.mean, coordinates.scale, coordinates.gain)
            scores = as_data(core.project(run, centred.rows(data), vectors * (values > 0), 1.0))
            variances = np.square(scores.moments(run).deviation)
        total = np.square(moments.deviation * coordinates.gain).sum()
        self._coordinates = coordinates
        self.components_ = np.ascontiguousarray(vectors.T, dtype=data.dtype)
        self.singular_values_ = values / coordinates.gain
        self.explained_variance_ = variances * (rows / max(rows - 1, 1)) / coordinates.gain / coordinates.gain
        self.explained_variance_ratio_ = variances / total if total > 0 else variances
        self._remember_columns(data)
        return self

    def transform(self, X: MatrixLike) -> Floats:
        """Project rows on the components."""
        data = self._read_new(X)
        require_table(data.shape[0], self._n_features_out, data.dtype.itemsize)
        directions = self.components_.T * (self.singular_values_ > 0)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            return core.project(run, self._coordinates.rows(data), directions, 1 / self._coordinates.gain)

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """Map scores back to the original columns."""
        scores = self._read_scores(X)
        with running(self.n_jobs) as run:
            return combine(run, scores, self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @property
    def loadings_(self) -> pd.DataFrame:
        columns = self._column_names
        return pd.DataFrame(self.components_.T.copy(), index=columns, columns=numbered("SV", self._n_features_out))

    def summary(self) -> Summary:
        """Summarize the fit: singular values, shares of variance and loadings."""
        loadings = self.loadings_
        values = pd.DataFrame(
            {"singular_value": self.singular_values_, "share": self.explained_variance_ratio_}, index=loadings.columns
        )
        title = f"Truncated SVD: {counted(len(values), 'component')} of {counted(self.n_features_in_, 'column')}"
        return Summary(title, [], {"Components": values, "Loadings": loadings})
