"""Random projection."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import combine
from .._base.blas import serial_blas
from .._base.data import Floats, MatrixLike, as_data
from .._base.estimator import Transformer
from .._base.memory import require_memory, require_table
from .._base.running import parallel_map, running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from ..geometry.dimension import jl_min_dim


def _gaussian_map(count: int, columns: int, seed: int, n_jobs: int | None) -> Floats:
    """Each block has its own random stream, so the threads do not matter."""
    require_memory(16 * count * columns, "A Gaussian map of this size", "Use kind='sparse'.")
    directions = np.empty((columns, count))

    def draw(_: object, start: int) -> None:
        block = directions[start : start + 1024]
        np.random.default_rng([seed, start]).standard_normal(out=block)
        block /= np.sqrt(count)

    parallel_map(draw, range(0, columns, 1024), n_jobs, "Random map")
    return directions.T


def _sparse_map(count: int, columns: int, density: float, seed: int) -> sparse.csr_array:
    require_memory(64 * density * count * columns, "A sparse map of this size", "Lower density or n_components.")
    random, cells = np.random.default_rng(seed), count * columns
    places = random.choice(cells, random.binomial(cells, density), replace=False, shuffle=False)
    signs = random.choice([-1.0, 1.0], len(places)) / np.sqrt(density * count)
    return sparse.csr_array((signs, np.divmod(places, columns)), shape=(count, columns))


class RandomProjection(Transformer):
    """A random linear map that nearly keeps all distances, without looking at the data.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        "auto" is `jl_min_dim(n_samples, eps)`.
    eps : float, default 0.1
        The change allowed in squared distances.
    kind : {"gaussian", "sparse"}, default "gaussian"
    density : float or "auto", default "auto"
        The share of a sparse map's entries that are not zero; "auto" is 1 / sqrt(n_features). Very sparse
        data need a denser map to keep their distances.
    dense_output : bool, default True
        False keeps the result of a sparse map on sparse rows sparse.
    compute_inverse_components : bool, default False
        Keep the map's pseudo-inverse, which `inverse_transform` otherwise finds on each call.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Attributes
    ----------
    components_ : ndarray or sparse matrix of shape (n_components_, n_features)
    inverse_components_ : ndarray of shape (n_features, n_components_)
    density_ : float
    n_components_ : int

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(50, 2000))
    >>> Y = lowdim.RandomProjection(eps=0.5).fit_transform(X)
    >>> Y.shape, bool(lowdim.distance_distortion(X, Y)["max_distortion"] < 0.5)
    ((50, 188), True)
    """

    _takes_sparse = True
    _stored = fields("components_", "n_components_", "density_", "inverse_components_")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        eps: float = 0.1,
        kind: str = "gaussian",
        density: float | str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        compute_inverse_components: bool = False,
        dense_output: bool = True,
    ) -> None:
        self.n_components = n_components
        self.eps = eps
        self.kind = kind
        self.density = density
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.compute_inverse_components = compute_inverse_components
        self.dense_output = dense_output

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Draw the map. Only the shape of `X` matters."""
        data, seed = self._read(X), arguments.seed(self.random_state)
        rows, columns = data.shape
        arguments.number("eps", self.eps, 0, 1, strict=True)
        with running(self.n_jobs) as run:
            data.require_finite(run)
        if arguments.is_auto(self.n_components):
            count = jl_min_dim(rows, self.eps)
            if count > columns:
                raise ValueError(
                    f"eps={self.eps} calls for {count:,} dimensions for {rows:,} rows, "
                    f"but X has only {columns:,}. Raise eps, or give n_components."
                )
        else:
            count = arguments.integer("n_components", self.n_components)
        if arguments.choice("kind", self.kind, ("gaussian", "sparse")) == "gaussian":
            if not arguments.is_auto(self.density):
                raise ValueError(f"density={self.density!r} needs kind='sparse': a Gaussian map has no zeros.")
            self.components_: Any = _gaussian_map(count, columns, seed, self.n_jobs)
            self.density_ = 1.0
        else:
            density = columns**-0.5 if arguments.is_auto(self.density) else self.density
            self.density_ = arguments.number("density", density, 1e-12, 1)
            self.components_ = _sparse_map(count, columns, self.density_, seed)
        arguments.flag("dense_output", self.dense_output)
        self._forget("inverse_components_")
        if arguments.flag("compute_inverse_components", self.compute_inverse_components):
            self.inverse_components_ = self._inverse()
        self.n_components_ = count
        self._remember_columns(data)
        return self

    def transform(self, X: MatrixLike) -> Floats:
        """Project rows."""
        data = self._read_new(X)
        stays_sparse = data.is_sparse and sparse.issparse(self.components_) and not self.dense_output
        require_table(data.shape[0] * (not stays_sparse), self.n_components_)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            if stays_sparse:
                return (data.values @ self.components_.T).astype(data.dtype)
            if not sparse.issparse(self.components_):
                return core.project(run, core.Rows(data.native), self.components_.T, 1.0)
        projected = np.empty((data.shape[0], self.n_components_), data.dtype)
        height = 4096 if data.is_sparse else 32

        def project(_: object, start: int) -> None:
            block = self.components_ @ data.values[start : start + height].T
            projected[start : start + height] = (block.toarray() if data.is_sparse else block).T

        parallel_map(project, range(0, data.shape[0], height), self.n_jobs, "Projection")
        return projected

    def _inverse(self) -> Floats:
        require_memory(48 * np.prod(self.components_.shape), "The inverse of this map", "Lower n_components.")
        with serial_blas:
            return np.linalg.pinv(as_data(self.components_).dense())

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """Give the shortest rows that have these projections."""
        data = self._read_scores(X)
        inverse = self.inverse_components_ if hasattr(self, "inverse_components_") else self._inverse()
        with running(self.n_jobs) as run:
            return combine(run, data, inverse.T)

    def summary(self) -> Summary:
        """Summarize the map."""
        self._require_fit()
        title = f"Random projection ({self.kind}): from {self.n_features_in_:,} to {self.n_components_:,} dimensions"
        return Summary(title, ["Its axes mean nothing. distance_distortion measures how well it kept the distances."])
