"""Independent component analysis."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, stats
from sklearn.exceptions import ConvergenceWarning

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import check_component_count, column_signs, combine, component_coordinates, principal_axes
from .._base.blas import serial_blas
from .._base.coordinates import Coordinates
from .._base.data import Floats, MatrixLike, as_array
from .._base.estimator import Transformer, numbered
from .._base.memory import require_memory
from .._base.messages import counted, listing, notify
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core


def _nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def _shape_of(sources: Floats) -> Floats:
    """For each row of `sources`: its skewness, its excess kurtosis, and the negentropy J that they imply."""
    squares, length = sources * sources, sources.shape[1]
    variance = squares.mean(axis=1)
    skewness = np.einsum("ij,ij->i", squares, sources) / length / variance**1.5
    kurtosis = np.einsum("ij,ij->i", squares, squares) / length / variance**2 - 3
    return np.column_stack([skewness, kurtosis, skewness**2 / 12 + kurtosis**2 / 48])


class FastICA(Transformer):
    """Unmix independent, non-Gaussian sources (Hyvärinen, 1999).

    Sources have unit variance, and come in decreasing order of non-Gaussianity. Each source correlates
    positively with the column that it correlates with most.

    Parameters
    ----------
    n_components : int, optional
        By default the numerical rank. At most min(n_samples, n_features), and lowered to the rank with a notice.
    algorithm : {"parallel", "deflation"}, default "parallel"
        Whether the sources are sought together, or one by one.
    fun : {"logcosh", "exp", "cube"} or callable, default "logcosh"
        A callable is given a row per source, and gives g and the mean of g' along each row.
    fun_args : dict, optional
        The callable's keyword arguments; or for "logcosh" its `alpha`, from 1 to 2.
    whiten : {"unit-variance", "arbitrary-variance"} or False, default "unit-variance"
        The first two are the same. False takes `X` for white already, and keeps all its columns.
    w_init : array of shape (n_components, n_components), optional
        The first rotation of the white columns. By default it is random.
    max_iter : int, default 200
    tol : float, default 1e-4
    random_state : int, generator or None, default 0
    n_jobs : int, optional
    whiten_solver
        Accepted as in scikit-learn, without effect.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
    mixing_ : ndarray of shape (n_features, n_components_)
    whitening_ : ndarray of shape (n_components_, n_features)
    mean_ : ndarray
    non_gaussianity_ : DataFrame
        Per source: skewness, excess kurtosis, the negentropy that they imply, and whether it looks Gaussian.
        Two or more Gaussian sources cannot be told apart, which gets a notice.
    n_iter_ : int

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> sources = np.random.default_rng(0).uniform(size=(2000, 2))
    >>> found = lowdim.FastICA().fit_transform(sources @ [[1, 1], [0.5, 2]])
    >>> np.abs(np.corrcoef(sources.T, found.T)[:2, 2:]).max(axis=1).round(2)
    array([1., 1.])
    """

    _stored = fields(
        "components_",
        "mixing_",
        "mean_",
        "n_components_",
        "n_iter_",
        coordinates="_coordinates",
        working_unmixing="_unmixing",
        source_shapes="_shape",
        gaussian_below="_gaussian_below",
        whitening="whitening_",
    )
    _tuning = ("whiten_solver",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        fun: Any = "logcosh",
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        whiten: str | bool = "unit-variance",
        algorithm: str = "parallel",
        fun_args: dict[str, Any] | None = None,
        w_init: Any = None,
        whiten_solver: str = "svd",
    ) -> None:
        self.n_components = n_components
        self.fun = fun
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.whiten = whiten
        self.algorithm = algorithm
        self.fun_args = fun_args
        self.w_init = w_init
        self.whiten_solver = whiten_solver

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Find the sources of `X`."""
        data = self._read(X, min_rows=2)
        if whitens := self.whiten is not False:
            arguments.choice("whiten", self.whiten, ("unit-variance", "arbitrary-variance"))
        elif self.n_components not in (None, data.shape[1]):
            raise ValueError("With whiten=False every column is kept, so leave n_components at None.")
        wanted = min(data.shape)
        if self.n_components is not None:
            wanted = check_component_count("n_components", self.n_components, data)
        require_memory(24 * data.shape[0] * wanted, f"Finding {wanted:,} sources", "Lower n_components.")
        with running(self.n_jobs) as run, serial_blas:
            moments = data.moments(run)
            if whitens:
                # When no direction is to be dropped, units are irrelevant, and standardizing keeps them so.
                self._coordinates = component_coordinates(moments, data.shape[0], True, wanted == data.shape[1])
                values, vectors, _ = principal_axes(run, data, moments, self._coordinates, wanted)
                deviations, vectors = values[values > 0] / np.sqrt(data.shape[0] - 1), vectors[:, values > 0]
            else:
                deviations, vectors = np.ones(data.shape[1]), np.eye(data.shape[1])
                self._coordinates = Coordinates(np.zeros_like(deviations), deviations, 1.0)
            if len(deviations) == 0:
                raise ValueError("Every column of X is constant, so there are no sources.")
            white = core.project(run, self._coordinates.rows(data), vectors / deviations, 1.0)
            white = white.astype(np.float64, copy=False)
            rotation, converged = self._find_rotation(run, white)
            shape = _shape_of(rotation @ white.T)
            order = np.argsort(-shape[:, 2], kind="stable")
            rotation, self._shape = rotation[order], shape[order]
            mixing = self._coordinates.to_input(rotation * deviations @ vectors.T, shift=False).T
            signs = column_signs(
                mixing / np.where(moments.deviation > 0, moments.deviation, np.inf)[:, None], data.dtype
            )
            self._unmixing = vectors / deviations @ rotation.T * signs
        self._shape[:, 0] *= signs
        # 2 n J is the Jarque-Bera statistic. The search for odd directions adds degrees of freedom to its two.
        self._gaussian_below = float(stats.chi2.ppf(0.999, 2 * len(deviations))) / (2 * data.shape[0])
        self.mixing_, self.mean_, self.n_components_ = mixing * signs, self._coordinates.origin.copy(), len(deviations)
        self.whitening_ = ((vectors / deviations).T * self._coordinates.factor).astype(data.dtype)
        self.components_ = (self._unmixing.T * self._coordinates.factor).astype(data.dtype)
        self._remember_columns(data)

        if self.n_components is not None and self.n_components_ < wanted:
            notify(f"X has rank {self.n_components_}, so there are only that many sources.")
        if cautions := self._cautions():
            notify(cautions[0])
        elif not converged:
            notify(f"FastICA did not converge in max_iter={self.max_iter} steps.", ConvergenceWarning)
        return self

    def _update_rule(self, run: core.Runner, white: Floats) -> Callable[[Floats], Floats]:
        """For each row w, the fixed point E[z g(w.z)] - w E[g'(w.z)] over the white rows z."""
        if not (self.fun_args is None or isinstance(self.fun_args, Mapping)):
            raise ValueError(f"fun_args must be a dictionary, not {self.fun_args!r}.")
        options = dict(self.fun_args or {})

        def by_callable(rotation: Floats) -> Floats:
            values, slopes = self.fun(rotation @ white.T, **options)
            return values @ white / len(white) - np.reshape(slopes, (-1, 1)) * rotation

        if callable(self.fun):
            return by_callable
        contrast = core.Contrast.__members__[arguments.choice("fun", self.fun, core.Contrast.__members__)]
        alpha = arguments.number("alpha in fun_args", options.pop("alpha", 1), 1, 2) if self.fun == "logcosh" else 1
        if options:
            raise ValueError(f"fun_args has {next(iter(options))!r}, which fun={self.fun!r} does not take.")
        return lambda rotation: core.ica_update(run, white, alpha * rotation, contrast)

    def _find_rotation(self, run: core.Runner, white: Floats) -> tuple[Floats, bool]:
        update, shape = self._update_rule(run, white), (white.shape[1],) * 2
        tolerance, steps = arguments.number("tol", self.tol), arguments.integer("max_iter", self.max_iter)
        start = arguments.generator(self.random_state).normal(size=shape)
        start = start if self.w_init is None else as_array(self.w_init, "w_init", np.float64)
        if start.shape != shape or not np.isfinite(start).all():
            raise ValueError(f"w_init must be finite, with shape {shape}.")
        together = arguments.choice("algorithm", self.algorithm, ("parallel", "deflation")) == "parallel"
        found, self.n_iter_, converged = np.empty((0, shape[1])), 0, True
        for block in [start] if together else start[:, None]:
            # The new rows are sought among the directions that are orthogonal to those found.
            free = linalg.null_space(found) if len(found) else np.eye(shape[1])
            rows = _nearest_rotation(block @ free) @ free.T
            for step in range(1, steps + 1):
                previous, rows = rows, _nearest_rotation(update(rows) @ free) @ free.T
                self.n_iter_ = max(self.n_iter_, step)
                if np.abs(np.abs((rows * previous).sum(axis=1)) - 1).max() < tolerance:
                    break
            else:
                converged = False
            found = np.vstack([found, rows])
        return found, converged

    def _cautions(self) -> list[str]:
        gaussian = self.non_gaussianity_.query("looks_gaussian").index
        if len(gaussian) < 2:
            return []
        return [f"{listing(gaussian)} look Gaussian, so they cannot be identified: any rotation of them fits as well."]

    def transform(self, X: MatrixLike, copy: bool = True) -> Floats:
        """Give the sources behind each row. `X` is never changed, whatever `copy` says."""
        arguments.flag("copy", copy)
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            data.require_finite(run)
            return core.project(run, self._coordinates.rows(data), self._unmixing, 1.0)

    def inverse_transform(self, X: MatrixLike, copy: bool = True) -> Floats:
        """Mix sources back into the input's columns."""
        arguments.flag("copy", copy)
        sources = self._read_scores(X)
        with running(self.n_jobs) as run:
            rows = combine(run, sources, self.mixing_.T)
        return (rows + self.mean_).astype(rows.dtype, copy=False)

    @property
    def non_gaussianity_(self) -> pd.DataFrame:
        self._require_fit()
        table = pd.DataFrame(
            self._shape.copy(), numbered("IC", self.n_components_), ["skewness", "excess_kurtosis", "negentropy"]
        )
        return table.assign(looks_gaussian=table["negentropy"] < self._gaussian_below)

    def summary(self) -> Summary:
        """Summarize the fit: how far from Gaussian each source is, and how it enters the columns."""
        sources = self.non_gaussianity_
        tables = {"Sources": sources, "Mixing": pd.DataFrame(self.mixing_, self._column_names, sources.index)}
        return Summary(f"FastICA: {counted(len(sources), 'source')}", self._cautions(), tables)
