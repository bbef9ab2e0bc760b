"""PCA of rows that are never all in one place: batches of a stream, or blocks on a cluster."""

from dataclasses import dataclass

import numpy as np

from .._base.axes import component_coordinates
from .._base.blas import serial_blas
from .._base.blocks import Blocks
from .._base.coordinates import Coordinates
from .._base.data import Data, Floats
from .._base.memory import require_memory
from .._base.stored import fields
from .._base.tally import Tally
from .._native import core


@dataclass(frozen=True, eq=False)
class Scatter:
    """`root.T @ root` is the centred sum of squares and products. Merging roots never squares the condition number."""

    tally: Tally
    root: Floats

    _stored = fields("tally", "root")

    @classmethod
    def of(cls, run: core.Runner, data: Data, weights: Floats | None = None) -> Scatter:
        require_memory(48 * min(data.shape) * data.shape[1], "Merging the moments of this many columns", "Use fit.")
        tally = Tally.of(run, data, weights)
        coordinates = component_coordinates(tally.moments, tally.weight, True, True)
        rows = coordinates.rows(data, None if weights is None else np.sqrt(weights))
        with serial_blas:
            values, vectors, _ = core.truncated_svd(
                run, rows, min(data.shape), core.SvdRoute.auto, int(np.count_nonzero(tally.deviation))
            )
        return cls(tally, coordinates.to_input(vectors.T * values[:, None], shift=False))

    def merged(self, other: Scatter) -> Scatter:
        first, second = self.tally, other.tally
        between = first.gap_to(second) * np.sqrt(first.weight * second.weight / (first.weight + second.weight))
        with serial_blas:
            return Scatter(
                first.merged(second), np.asarray(np.linalg.qr(np.vstack([self.root, other.root, between]), mode="r"))
            )

    def spectrum(self, coordinates: Coordinates, center: bool) -> tuple[Floats, Floats]:
        """Singular values and right vectors in working coordinates."""
        offset = np.sqrt(self.tally.weight) * self.tally.moments.mean
        with serial_blas:
            _, values, vectors = np.linalg.svd(
                (self.root if center else np.vstack([self.root, offset])) * coordinates.factor, full_matrices=False
            )
        return values, vectors.T.copy()


def scatter_block(run: core.Runner, data: Data, number: int) -> Scatter:
    return Scatter.of(run, data)


def _normal_product(run: core.Runner, data: Data, number: int, coordinates: Coordinates, directions: Floats) -> Floats:
    return core.normal_product(run, coordinates.rows(data), directions)


def krylov_over_blocks(run: core.Runner, blocks: Blocks, coordinates: Coordinates, count: int) -> tuple[Floats, Floats]:
    """One pass over the blocks per step, each sending only a few vectors."""
    with serial_blas:
        found = core.operator_eigenpairs(
            run,
            len(coordinates.origin),
            count,
            lambda directions: blocks.reduce(_normal_product, np.add, coordinates, directions),
        )
    return np.sqrt(np.maximum(found[0], 0)), found[1]
