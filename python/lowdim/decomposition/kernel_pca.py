"""Kernel PCA."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_kernels
from sklearn.utils import Tags, gen_batches

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import column_signs
from .._base.blas import serial_blas
from .._base.coordinates import unit_row_factors
from .._base.data import Data, Floats, MatrixLike, as_data
from .._base.estimator import Transformer, numbered
from .._base.memory import require_memory, require_table
from .._base.messages import counted
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from ..geometry.space import Space
from .kernel_axes import KernelAxes, kernel_axes
from .pca import PCA

_KERNELS = ("linear", "rbf", "poly", "polynomial", "sigmoid", "cosine", "precomputed")


@dataclass(frozen=True, eq=False)
class WayBack:
    """Kernel ridge regression from the fitted rows' scores to their centred columns."""

    scores: Floats
    weights: Floats
    mean: Floats

    _stored = fields("scores", "weights", "mean")


class KernelPCA(Transformer):
    """PCA in the space that a kernel implies (Schölkopf, Smola and Müller, 1998).

    The largest coordinate on each component is positive.

    Parameters
    ----------
    n_components : int, optional
        By default all with a positive eigenvalue. A few are found by Krylov iteration, far faster.
    kernel : {"linear", "rbf", "poly", "sigmoid", "cosine", "precomputed"} or callable, default "linear"
        A callable is given two rows and `kernel_params`. It is slow, and such a model cannot be saved.
    kernel_params : dict, optional
    remove_zero_eig : bool, default False
        Leave out null components that were asked for by number.
    gamma, degree, coef0 : float, default 1 / n_features, 3 and 1
        As in scikit-learn.
    n_landmarks : int, optional
        Approximate the kernel through this many random rows (Nyström), in memory linear in the rows.
    fit_inverse_transform : bool, default False
        Learn the way back by kernel ridge regression, with the penalty `alpha`.
    alpha : float, default 1
        Raised to 1e-12 of the kernel's size, if it is below that.
    random_state : int, generator or None, default 0
    n_jobs : int, optional
    eigen_solver, tol, max_iter, iterated_power, copy_X
        Accepted as in scikit-learn, without effect.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Of the centred kernel matrix. Null and negative ones are zero, with zero scores.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
    X_fit_ : ndarray
        The rows that new ones are compared with: all, or the landmarks.
    X_transformed_fit_, dual_coef_ : ndarray
        With `fit_inverse_transform`, the fitted rows' scores and their weights for the centred columns.
    approximation_error_ : float
        With landmarks, the share of the kernel's trace that they miss, on up to 1,000 rows; otherwise 0.

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_swiss_roll(300)
    >>> lowdim.KernelPCA(2, kernel="rbf", gamma=0.01).fit_transform(X).shape
    (300, 2)
    """

    _stored = fields(
        "eigenvalues_",
        "eigenvectors_",
        "approximation_error_",
        "gamma_",
        basis="_basis",
        axes="_axes",
        landmark_weights="_weights",
        landmark_means="_product_means",
        way_back="_way_back",
    )
    _axes: KernelAxes | None
    """None after a fit through landmarks."""
    _way_back: WayBack | None
    _tuning = ("eigen_solver", "tol", "max_iter", "iterated_power", "copy_X")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        n_landmarks: int | None = None,
        fit_inverse_transform: bool = False,
        alpha: float = 1.0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        eigen_solver: str = "auto",
        kernel_params: dict[str, Any] | None = None,
        remove_zero_eig: bool = False,
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        copy_X: bool = True,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.fit_inverse_transform = fit_inverse_transform
        self.alpha = alpha
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.eigen_solver = eigen_solver
        self.kernel_params = kernel_params
        self.remove_zero_eig = remove_zero_eig
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.copy_X = copy_X

    def _evaluate(self, run: core.Runner, rows: Floats, basis: Floats, *, centred: bool = True) -> Floats:
        """The kernel between `rows` and `basis`, in float64. Centring leaves a linear kernel's components alone."""
        if self.kernel == "precomputed":
            return rows.astype(np.float64, copy=False)
        if callable(self.kernel):
            return pairwise_kernels(rows.astype(np.float64), basis.copy(), self.kernel, **(self.kernel_params or {}))
        data, others = as_data(rows.astype(np.float64, copy=False)), as_data(basis)
        if self.kernel == "rbf":
            space = Space(run, others, "sqeuclidean")
            same = rows is basis
            matrix = core.pairwise_distances(run, space.pairs(run, None if same else data), same, False)
            matrix = matrix if same else np.ascontiguousarray(matrix.T)
            core.decay_in_place(run, matrix, self.gamma_)
            return matrix
        origin = others.moments(run).mean if self.kernel == "linear" and centred else np.zeros(basis.shape[1])
        factors = None
        if self.kernel == "cosine":
            factors = unit_row_factors(run, core.Rows(data.native))
            basis = basis * unit_row_factors(run, core.Rows(others.native))[:, None]
        matrix = core.project(run, core.Rows(data.native, origin, None, factors), (basis - origin).T, 1.0)
        if self.kernel in ("linear", "cosine"):
            return matrix
        matrix *= self.gamma_
        matrix += self.coef0
        with np.errstate(over="ignore", invalid="ignore"):
            if self.kernel == "sigmoid":
                return np.tanh(matrix, out=matrix)
            return np.power(matrix, float(self.degree), out=matrix)

    def _check_options(self) -> None:
        arguments.number("coef0", self.coef0, -np.inf)
        arguments.number("degree", self.degree)
        arguments.number("alpha", self.alpha, strict=self.fit_inverse_transform is True)
        arguments.flag("remove_zero_eig", self.remove_zero_eig)
        if not callable(self.kernel):
            arguments.choice("kernel", self.kernel, _KERNELS)
        if not (
            self.kernel_params is None
            or (isinstance(self.kernel_params, dict) and (callable(self.kernel) or not self.kernel_params))
        ):
            raise ValueError("kernel_params must be a dictionary, for a callable kernel. Others take gamma and degree.")
        arguments.check_seed(self.random_state)

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Find the components of `X`."""
        self._check_options()
        data = self._read(X, min_rows=2)
        rows, precomputed = data.shape[0], self.kernel == "precomputed"
        count = None if self.n_components is None else min(arguments.integer("n_components", self.n_components), rows)
        self.gamma_ = 1 / data.shape[1] if self.gamma is None else arguments.number("gamma", self.gamma)
        self._way_back = None
        self._forget("_weights", "_product_means")
        with running(self.n_jobs) as run:
            data.require_finite(run)
            if precomputed:
                self._check_precomputed(data)
            if self.n_landmarks is None:
                self._fit_exactly(run, data, count)
            else:
                self._fit_landmarks(run, data, count)
            if arguments.flag("fit_inverse_transform", self.fit_inverse_transform):
                self._way_back = self._fit_way_back(run, data)
        self._remember_columns(data)
        return self

    def _check_precomputed(self, data: Data) -> None:
        kernel = data.values
        if len(kernel) != kernel.shape[1] or not linalg.issymmetric(kernel, atol=1e-5 * np.abs(kernel).max()):
            raise ValueError("With kernel='precomputed', X must be a square, symmetric matrix.")
        if self.n_landmarks is not None or self.fit_inverse_transform:
            raise ValueError(
                "n_landmarks and fit_inverse_transform need the rows themselves, not a precomputed kernel."
            )

    def _fit_exactly(self, run: core.Runner, data: Data, count: int | None) -> None:
        rows, precomputed = data.shape[0], self.kernel == "precomputed"
        require_memory(8 * rows**2, f"The kernel of {rows:,} rows", "Approximate it with n_landmarks=2000 (Nyström).")
        self._basis = np.empty((0, 0)) if precomputed else data.values.astype(np.float64)
        matrix = self._evaluate(run, data.values if precomputed else self._basis, self._basis)
        self._axes = kernel_axes(run, matrix, count, data.dtype)
        self._axes = self._axes.positive() if self.remove_zero_eig else self._axes
        self.eigenvalues_, self.eigenvectors_ = self._axes.values, self._axes.vectors
        self.approximation_error_ = 0.0

    def _fit_landmarks(self, run: core.Runner, data: Data, count: int | None) -> None:
        """With K the landmarks' kernel, the features k(x, landmarks) K^-1/2 have nearly the kernel's inner products."""
        landmarks = arguments.sample_rows(
            data.shape[0], arguments.integer("n_landmarks", self.n_landmarks, 2), self.random_state
        )
        require_memory(24 * data.shape[0] * len(landmarks), "The Nyström features", "Lower n_landmarks.")
        self._basis, self._axes = data.values[landmarks].astype(np.float64), None
        with serial_blas:
            values, vectors = linalg.eigh(self._evaluate(run, self._basis, self._basis))
        if not values[-1] > 0:
            raise ValueError("The kernel is zero on the landmarks.")
        root = vectors[:, values > 1e-12 * values[-1]] / np.sqrt(values[values > 1e-12 * values[-1]])
        products = as_data(self._evaluate(run, data.values, self._basis))
        features = core.project(run, core.Rows(products.native), root, 1.0)
        inner = PCA(None if count is None else min(count, root.shape[1]), n_jobs=self.n_jobs)
        scores = inner.set_output(transform="default").fit_transform(features)
        signs, lengths = column_signs(scores), inner.singular_values_
        self._weights = np.einsum("ij,cj->ic", root, inner.components_) * signs * (lengths > 0)
        self._product_means = products.moments(run).mean
        self.eigenvalues_, self.eigenvectors_ = lengths**2, scores * signs / np.where(lengths > 0, lengths, np.inf)

        sample = arguments.sample_rows(data.shape[0], 1000, 0)
        own = data.values[sample].astype(np.float64)
        exact = (
            np.square(own - self._basis.mean(axis=0)).sum()
            if self.kernel == "linear"
            else np.trace(self._evaluate(run, own, own))
        )
        self.approximation_error_ = float(abs(1 - np.square(features[sample]).sum() / exact))

    def _fit_way_back(self, run: core.Runner, data: Data) -> WayBack:
        rows = data.shape[0]
        require_memory(
            16 * rows**2,
            f"Learning the way back from {rows:,} rows",
            "Fit fewer rows, or without fit_inverse_transform.",
        )
        scores, mean = self.eigenvectors_ * np.sqrt(self.eigenvalues_), data.moments(run).mean
        matrix = self._evaluate(run, scores, scores, centred=False)
        largest = max(matrix.max(), -matrix.min())
        if not np.isfinite(largest):
            raise ValueError(
                "The kernel of the scores overflowed. Standardize the columns, or lower gamma or the degree."
            )
        # In large units alpha is lost in the kernel's rounding, which would leave the system singular.
        matrix.flat[:: rows + 1] += max(self.alpha, 1e-12 * rows * largest)
        with serial_blas:
            return WayBack(scores, linalg.solve(matrix, data.values - mean, assume_a="sym", overwrite_a=True), mean)

    def fit_transform(self, X: MatrixLike, y: Any = None) -> Floats:
        """Fit, and give the scores. They equal those of `transform` up to rounding."""
        data = self._read(X, min_rows=2)
        self.fit(data)
        return (self.eigenvectors_ * np.sqrt(self.eigenvalues_)).astype(data.dtype)

    def transform(self, X: MatrixLike) -> Floats:
        """Give the scores of new rows. For a precomputed kernel, `X` holds their kernel with the fitted rows."""
        data, parts = self._read_new(X), []
        require_table(data.shape[0], self._n_features_out, 16)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            for batch in gen_batches(data.shape[0], 1024):
                products = as_data(self._evaluate(run, data.values[batch], self._basis), "The kernel")
                products.require_finite(run)
                if self._axes is None:
                    parts.append(core.project(run, core.Rows(products.native, self._product_means), self._weights, 1.0))
                else:
                    parts.append(self._axes.project(run, products.values))
        return np.concatenate(parts, dtype=data.dtype)

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """Map scores back to the input's columns. Needs `fit_inverse_transform=True`."""
        way, data = self._learned_way_back(), self._read_scores(X)
        require_table(data.shape[0], max(len(way.scores), len(way.mean)), 16)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            products = as_data(self._evaluate(run, data.dense(), way.scores, centred=False))
            return (core.project(run, core.Rows(products.native), way.weights, 1.0) + way.mean).astype(data.dtype)

    @property
    def X_fit_(self) -> Floats:
        self._require_fit()
        return self._basis.copy()

    def _learned_way_back(self) -> WayBack:
        self._require_fit()
        if self._way_back is None:
            raise NotFittedError("That needs a model fitted with fit_inverse_transform=True.")
        return self._way_back

    @property
    def X_transformed_fit_(self) -> Floats:
        return self._learned_way_back().scores.copy()

    @property
    def dual_coef_(self) -> Floats:
        return self._learned_way_back().weights.copy()

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def summary(self) -> Summary:
        """Summarize the fit: the eigenvalues, and any approximation."""
        self._require_fit()
        table = pd.DataFrame({"eigenvalue": self.eigenvalues_}, numbered("KPC", self._n_features_out))
        sentences = []
        if self._axes is None:
            missed = f"{self.approximation_error_:.2%} of the kernel's trace"
            sentences.append(f"Approximate: {len(self._basis):,} landmarks miss {missed}.")
        title = f"Kernel PCA: {counted(len(table), 'component')}, {self.kernel} kernel"
        return Summary(title, sentences, {"Components": table})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
