"""Classical multidimensional scaling."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import linalg

from .._base import arguments
from .._base.axes import column_signs
from .._base.blas import serial_blas
from .._base.data import Data, Floats, MatrixLike, as_data
from .._base.memory import require_memory
from .._base.messages import counted, notify
from .._base.peers import Refusal
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from ..decomposition.kernel_axes import doubly_centred, kernel_axes
from ..decomposition.pca import PCA
from ..geometry.metrics import MetricParams, read_metric_with
from ..geometry.precomputed import read_distances_to_fitted
from ..geometry.space import Space, read_rows
from .embedding import Embedding


class ClassicalMDS(Embedding):
    """Coordinates whose distances best match given ones, with the numbers of R's `cmdscale`.

    The largest coordinate on each axis is positive. From rows under the Euclidean metric it is PCA, and
    needs no matrix of distances.

    Parameters
    ----------
    n_components : int, default 2
        Axes without a positive eigenvalue get zero coordinates, with a notice.
    metric : str, default "euclidean"
        Any of `pairwise_distances` but "gower", or "precomputed".
    metric_params : dict, optional
        The further arguments of `pairwise_distances`.
    n_jobs : int, optional

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    coordinates_ : DataFrame
    eigenvalues_ : ndarray of shape (n_components,)
    all_eigenvalues_ : ndarray of shape (n_samples,)
        Negative ones show that the distances are not Euclidean.
    goodness_of_fit_ : tuple of float
        The kept eigenvalues' share of the absolute values of all, and of the positive ones.

    Examples
    --------
    >>> import lowdim
    >>> distances = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    >>> lowdim.ClassicalMDS(1, metric="precomputed").fit_transform(distances).ravel().round(2)
    array([-1.33, -0.33,  1.67])
    """

    _stored = fields(
        "eigenvalues_",
        "all_eigenvalues_",
        "goodness_of_fit_",
        metric="_metric",
        pca="_components",
        signs="_signs",
        rows="_rows",
        unit="_unit",
        axes="_axes",
        metric_params="_params",
    )
    _refused: ClassVar = {"dissimilarity_matrix_": Refusal("It is not kept: pairwise_distances gives it.")}
    _params: MetricParams | None = None
    _axis_name = "MDS"
    _signs: Floats

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Find coordinates for the rows of `X`."""
        self._metric, self._params = read_metric_with(
            self.metric, self.metric_params, "metric_params", without=("gower",)
        )
        data = read_rows(X, "precomputed", 2) if self._metric == "precomputed" else self._read(X, min_rows=2)
        count = arguments.integer("n_components", self.n_components, 1, data.shape[0])
        # An earlier fit under another metric must not leave its rows in a saved model.
        self._forget("_components", "_signs", "_rows", "_axes", "_unit")
        if self._metric == "euclidean" and not self._params:
            spectrum, unit = self._fit_rows(data, count)
        else:
            with running(self.n_jobs) as run:
                spectrum, unit = self._fit_distances(run, data, count), self._unit
        # The spectrum is in squared `unit`, so that its ratios are finite even where the eigenvalues overflow.
        with np.errstate(over="ignore"):
            self.all_eigenvalues_ = spectrum * unit * unit
        self.eigenvalues_ = np.maximum(self.all_eigenvalues_[:count], 0)
        self.embedding_ = self.embedding_.astype(data.dtype)
        self.goodness_of_fit_ = tuple(
            float(np.maximum(spectrum[:count], 0).sum() / (total or 1))
            for total in (np.abs(spectrum).sum(), spectrum[spectrum > 0].sum())
        )
        self._index = data.index
        self._remember_columns(data)
        if (real := int(self.embedding_.any(axis=0).sum())) < count:
            notify(f"Only {real} of the first {count} eigenvalues are positive; the other axes are zero.")
        return self

    def _fit_rows(self, data: Data, count: int) -> tuple[Floats, float]:
        whole = PCA(n_jobs=self.n_jobs).set_output(transform="default").fit(data)
        spectrum, unit = np.zeros(data.shape[0]), 1 / whole._coordinates.gain
        spectrum[: whole.n_components_] = (whole.singular_values_ / unit) ** 2
        self._components = whole._leading(min(count, whole.n_components_))
        self._signs = np.ones(count)
        scores = self._place_rows(data)
        self._signs = column_signs(scores, data.dtype)
        self.embedding_ = scores * self._signs
        return spectrum, unit

    def _place_rows(self, data: Data) -> Floats:
        scores = self._components.transform(data)
        return np.pad(scores, ((0, 0), (0, len(self._signs) - scores.shape[1]))) * self._signs

    def _fit_distances(self, run: core.Runner, data: Data, count: int) -> Floats:
        rows = data.shape[0]
        require_memory(
            32 * rows**2, f"Scaling the distances of {rows:,} rows", "Use the Euclidean metric, which needs no matrix."
        )
        space = Space(run, data, self._metric, None, self._params)
        self._params = space.params
        distances = core.pairwise_distances(run, space.pairs(run), True, False)
        self._rows = None if self._metric == "precomputed" else data.values.copy()
        self._unit = float(distances.max()) or 1.0
        products = -np.square(distances / self._unit) / 2
        self._axes = kernel_axes(run, products, count, data.dtype)
        self.embedding_ = self._axes.vectors * np.sqrt(self._axes.values) * self._unit
        with serial_blas:
            return linalg.eigvalsh(doubly_centred(products), overwrite_a=True, check_finite=False)[::-1]

    def fit_transform(self, X: MatrixLike, y: Any = None) -> Floats:
        """Fit, and give the coordinates."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: MatrixLike) -> Floats:
        """Place new rows. For precomputed distances, `X` holds their distances to the fitted rows."""
        data = self._read_new(X)
        if self._metric == "euclidean" and not self._params:
            return self._place_rows(data).astype(data.dtype)
        with running(self.n_jobs) as run:
            if self._rows is None:
                distances = read_distances_to_fitted(data).values.astype(np.float64)
            else:
                distances = core.pairwise_distances(
                    run,
                    Space(run, as_data(self._rows), self._metric, None, self._params).pairs(run, data),
                    False,
                    False,
                ).T
            return (self._axes.project(run, -np.square(distances / self._unit) / 2) * self._unit).astype(data.dtype)

    def summary(self) -> Summary:
        """Summarize the fit: its goodness, and whether the distances are Euclidean."""
        axes, spectrum = self.coordinates_.columns, self.all_eigenvalues_
        sentences = [
            "Goodness of fit {:.3f}, or {:.3f} of the positive eigenvalues alone.".format(*self.goodness_of_fit_)
        ]
        if negative := int((spectrum < -1e-9 * spectrum[0]).sum()):
            sentences.append(
                f"The distances are not Euclidean: {counted(negative, 'negative eigenvalue')}, "
                f"down to {spectrum[-1] / spectrum[0]:.1%} of the first."
            )
        title = f"Classical MDS: {counted(len(self.embedding_), 'row')} in {counted(len(axes), 'dimension')}"
        return Summary(title, sentences, {"Axes": pd.DataFrame({"eigenvalue": self.eigenvalues_}, axes)})
