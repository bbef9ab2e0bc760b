"""PCA from a matrix of inner products alone, which kernel PCA and classical scaling share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.axes import column_signs, largest_eigenpairs
from .._base.blas import serial_blas
from .._base.data import Floats
from .._base.memory import require_memory
from .._base.stored import fields
from .._native import core


def _rows_of(matrix: Floats) -> core.Matrix:
    return core.dense_matrix(np.ascontiguousarray(matrix, dtype=np.float64))


def doubly_centred(matrix: Floats) -> Floats:
    centred = matrix - matrix.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


@dataclass(frozen=True, eq=False)
class KernelAxes:
    values: Floats
    """Eigenvalues of the doubly centred matrix, largest first. Null and negative ones are zero."""
    vectors: Floats
    column_means: Floats

    _stored = fields("values", "vectors", "column_means")

    def positive(self) -> KernelAxes:
        """Without the null axes, unless all are."""
        count = max(int(np.count_nonzero(self.values)), 1)
        return KernelAxes(self.values[:count], self.vectors[:, :count], self.column_means)

    def project(self, run: core.Runner, products: Floats) -> Floats:
        """The scores of rows, from their inner products with the fitted rows (Gower, 1968)."""
        # The vectors sum to zero, so the rows' own means drop out. Taking that out exactly keeps it so.
        weights = (self.vectors - self.vectors.mean(axis=0)) / np.sqrt(np.where(self.values > 0, self.values, np.inf))
        return core.project(run, core.Rows(_rows_of(products), self.column_means), weights, 1.0)


def kernel_axes(run: core.Runner, matrix: Floats, count: int | None, dtype: Any) -> KernelAxes:
    """The leading `count` axes of a symmetric float64 matrix; or, for None, all with a positive value."""
    size = len(matrix)
    means, deviations, _ = core.column_moments(run, _rows_of(matrix), None)
    if not np.isfinite(means + deviations).all():
        raise ValueError("The kernel overflowed. Standardize the columns, or lower gamma or the degree.")
    with serial_blas:
        found = None if count is None else core.centred_eigenpairs(run, matrix, count)
        if found is None:
            require_memory(32 * size**2, f"The whole spectrum of {size:,} rows", "Ask for fewer components.")
            found = largest_eigenpairs(doubly_centred(matrix), count or size)
    values, vectors = found
    values[values <= 4 * size * np.finfo(np.float64).eps * (np.abs(means) + deviations).max()] = 0
    kept = max(int(np.count_nonzero(values)), 1) if count is None else count
    return KernelAxes(values[:kept], vectors[:, :kept] * column_signs(vectors[:, :kept], dtype), means)
