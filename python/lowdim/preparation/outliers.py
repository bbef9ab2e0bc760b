"""Gross outliers: lone rows so far from all the others that they would decide any fit by least squares."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from .._base.arguments import sample_rows
from .._base.data import Floats, Integers
from ..io.codes import is_usual_code

FEWEST_IN_GROUP = 8
# An outlier lies this many times as far from the median as 95% of the rows do.
_FAR = 4
# A long tail has no such break between its far rows and the next.
_BREAK = 1.5
# Beyond a break this wide, up to a fifth of the rows may be outliers.
_CHASM = 15
_SAMPLE_CELLS = 2**21


class Outliers(NamedTuple):
    rows: Integers
    """Positions, the farthest first."""
    columns: list[Integers]
    """For each row, the columns that put it far out, the most extreme first."""


def fewest_in_group(rows: int) -> int:
    return min(FEWEST_IN_GROUP, max(rows // 8, 4))


def centres_and_spreads(cells: Floats) -> tuple[Floats, Floats]:
    """Medians, and how far 90% of the cells off the median reach. So a rare flag has the spread of its one step."""
    ordered = np.sort(cells, axis=0).astype(np.float64)
    observed, columns = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(cells.shape[1])
    centres = np.nan_to_num(ordered[np.maximum(observed - 1, 0) // 2, columns])
    deviations = np.sort(np.nan_to_num(np.abs(ordered - centres)), axis=0)
    off = np.count_nonzero(deviations, axis=0)
    wide, narrow = (
        deviations[-1 - np.clip(np.ceil(share * off), 0, np.maximum(off - 1, 0)).astype(int), columns]
        for share in (0.1, 0.25)
    )
    # In a small table, more than a tenth of the cells can be mistakes.
    return centres, np.where(wide > 0, np.minimum(wide, 10 * narrow), np.inf)


def _have_company(far: Floats, cells: Floats, fewest: int) -> Any:
    """Which of these rows are a group. Rows whose extreme cell is a code for missing, such as 99999, are none."""
    peers, extremes = far[sample_rows(len(far), 500, 0)], cells[np.arange(len(far)), np.abs(far).argmax(axis=1)]
    counts = [
        (cdist(far[block], peers) < np.linalg.norm(far[block], axis=1, keepdims=True) / 3).sum(axis=1)
        for block in gen_batches(len(far), 5000)
    ]
    return (np.concatenate(counts) > fewest // 2) & ~np.array([is_usual_code(value) for value in extremes])


def gross_outliers(cells: Floats) -> Outliers:
    """Look at every row. Missing cells count as ordinary, and units play no part."""
    rows, columns = cells.shape
    centres, spreads = centres_and_spreads(cells[sample_rows(rows, max(_SAMPLE_CELLS // columns, 2000), 0)])

    def standard(chosen: Any) -> Floats:
        return np.clip(np.nan_to_num((cells[chosen] - centres) / spreads, copy=False), -1e100, 1e100)

    distances = np.concatenate(
        [np.linalg.norm(standard(block), axis=1) for block in gen_batches(rows, max(_SAMPLE_CELLS // columns, 1))]
    )
    order = np.argsort(-distances, kind="stable")[: rows // 5 + 1]
    ranked, few = distances[order], min(max(rows // 20, 1 + (rows >= 16)), len(order) - 1)
    is_far = (ranked[:-1] > _FAR * max(ranked[few], 1)) & (ranked[:-1] > _BREAK * ranked[1:])
    breaks = np.flatnonzero(is_far | (ranked[:-1] > _CHASM * np.maximum(ranked[1:], 1)))
    found = order[: breaks[-1] + 1 if len(breaks) else 0]
    far = standard(found)
    if len(found) >= (fewest := fewest_in_group(rows)):
        alone = ~_have_company(far, cells[found], fewest)
        found, far = found[alone], far[alone]
    sizes = np.abs(far)
    return Outliers(found, [np.argsort(-row, kind="stable")[: np.count_nonzero(row > row.max() / 3)] for row in sizes])
