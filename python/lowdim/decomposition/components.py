"""What PCA does once it has its components: scores, the way back, and the density."""

import copy
from typing import Any, Self

import numpy as np

from .._base.axes import combine
from .._base.blas import serial_blas
from .._base.blocks import lazy_on_dask
from .._base.coordinates import Coordinates
from .._base.data import Data, Floats, MatrixLike
from .._base.estimator import Transformer
from .._base.memory import require_memory
from .._base.missing import notice_empty_rows
from .._base.running import running
from .._native import core
from ..preparation.low_rank import LowRankModel


def precision_of(covariance: Floats) -> Floats:
    """The inverse, whatever the columns' units. Null directions get no weight."""
    units = np.sqrt(np.where(np.diagonal(covariance) > 0, np.diagonal(covariance), np.inf))
    with serial_blas:
        return np.linalg.pinv(covariance / units / units[:, None], 1e-14, hermitian=True) / units / units[:, None]


class ComponentModel(Transformer):
    _takes_sparse = True
    n_jobs: int | None
    whiten: bool
    sdev_: Floats
    explained_variance_: Floats
    noise_variance_: float
    _coordinates: Coordinates
    _vectors: Floats
    """The components as float64 columns."""
    _imputer: LowRankModel | None

    @lazy_on_dask
    def transform(self, X: MatrixLike) -> Floats:
        """Give the scores of rows, as an array. `scores` gives them as a named table."""
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            return self._project(run, self._complete(run, data), self.whiten)

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """Map scores back to the input's columns and units."""
        scores, coordinates = self._read_scores(X), self._coordinates
        components = self._vectors.T * (self.sdev_[:, None] if self.whiten else 1)
        with running(self.n_jobs) as run:
            rows = combine(run, scores, components * np.where(np.isinf(coordinates.scale), 0, coordinates.scale))
        return (rows + coordinates.origin).astype(rows.dtype, copy=False)

    def _leading(self, count: int) -> Self:
        """A copy that transforms to the first `count` components alone."""
        model = copy.copy(self)
        model._vectors, model.sdev_, model.n_components_ = self._vectors[:, :count], self.sdev_[:count], count
        return model

    def _complete(self, run: core.Runner, data: Data, *, checked: bool = False) -> Data:
        is_empty = np.zeros(0, bool)
        if self._imputer is not None:
            is_empty, data = notice_empty_rows(data, "NaN for its scores"), self._imputer.fill(run, data)
        if not checked:
            data.require_finite(run)
        return (
            data.with_values(np.where(is_empty[:, None], np.nan, data.values), data.index) if is_empty.any() else data
        )

    def _project(self, run: core.Runner, data: Data, whiten: bool) -> Floats:
        size = data.shape[0] * self.n_components_ * data.dtype.itemsize
        require_memory(size, "The table of scores", "Keep fewer components, or transform fewer rows at once.")
        gain = self._coordinates.gain
        divisors = np.where(self.sdev_ > 0, self.sdev_ * gain if whiten else 1, np.inf)
        return core.project(run, self._coordinates.rows(data), self._vectors / divisors, 1.0 if whiten else 1 / gain)

    def _distances_from_centre(self, run: core.Runner, data: Data) -> Floats:
        """In the scaled columns."""
        coordinates = self._coordinates
        if not data.is_sparse:
            return core.row_lengths(run, coordinates.rows(data)) / coordinates.gain
        # row_lengths sees the stored cells alone, but the zeros are away from the centre too.
        rows, centre = coordinates.beside(data, np.zeros((1, data.shape[1])))
        return np.sqrt(core.centre_distances(run, rows, centre).ravel()) / coordinates.gain

    def get_covariance(self) -> Floats:
        """Give the covariance of the scaled columns under probabilistic PCA: components plus equal noise."""
        self._require_fit()
        require_memory(16 * self.n_features_in_**2, "The covariance", "Use components_ and noise_variance_, its parts.")
        signal = self._vectors * np.sqrt(np.maximum(self.explained_variance_ - self.noise_variance_, 0))
        return np.einsum("ic,jc->ij", signal, signal) + self.noise_variance_ * np.eye(self.n_features_in_)

    def get_precision(self) -> Floats:
        """Give the inverse of `get_covariance`, or its pseudo-inverse if it is singular."""
        return precision_of(self.get_covariance())

    def score_samples(self, X: MatrixLike) -> Floats:
        """Give each row's log-likelihood under probabilistic PCA, in the scaled columns."""
        data = self._read_new(X)
        left_out = self.n_features_in_ - self.n_components_
        if not self.sdev_.all() or (left_out and self.noise_variance_ == 0):
            raise ValueError("The fitted covariance is singular, so it has no density. Keep fewer components.")
        with running(self.n_jobs) as run:
            data = self._complete(run, data)
            scores = self._project(run, data, False).astype(np.float64)
            lengths = self._distances_from_centre(run, data)
        deviance = np.square(scores / self.sdev_).sum(axis=1) + 2 * np.log(self.sdev_).sum()
        if left_out:
            deviance += (lengths**2 - np.square(scores).sum(axis=1)) / self.noise_variance_
            deviance += left_out * np.log(self.noise_variance_)
        return -(deviance + self.n_features_in_ * np.log(2 * np.pi)) / 2

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """Give the mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())
