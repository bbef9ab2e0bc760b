"""The factors of a panel as they could be known at its last date.

The gaps are filled by the factors themselves (Stock and Watson, 2002). That takes a thirtieth of the time of
`impute`, which matters with a fit for every date.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.axes import column_signs, largest_eigenpairs
from .._base.data import Floats
from .._base.running import checkpoint
from .._base.series import far_from_median, is_trending
from ..decomposition.rank_rules import bai_ng_criteria

# A series joins the panel once it has this many cells.
_FEWEST_CELLS = 12
_FEWEST_OF_A_FLAG = 6
# The filled cells stand still when they move by this many standard deviations, in the root mean square.
_TOLERANCE, _MOST_ROUNDS = 2e-3, 40


class PanelFactors(NamedTuple):
    scores: Floats
    """As many as may be used, each with a mean square of 1."""
    rank: int
    """By Bai and Ng's second criterion."""
    standard: Floats
    """The series that are `used`, with their gaps."""
    used: Any
    are_of_changes: bool


def _standardized(cells: Floats) -> tuple[Floats, Any]:
    """The series that have enough cells, and vary."""
    used = (np.count_nonzero(~np.isnan(cells), axis=0) >= _FEWEST_CELLS) & (
        np.fmax.reduce(cells) > np.fmin.reduce(cells)
    )
    offsets = cells[:, used] - np.fmin.reduce(cells[:, used])
    offsets /= np.fmax.reduce(offsets)
    offsets -= np.nanmean(offsets, axis=0)
    return offsets / np.sqrt(np.nanmean(offsets**2, axis=0)), used


def _are_outliers(cells: Floats) -> Any:
    """Beside the far cells, a flag's first few changes: they would move a factor as no regression has seen it move."""
    ends = np.array([cells == np.fmin.reduce(cells), cells == np.fmax.reduce(cells)])
    is_flag = (ends.any(axis=0) | np.isnan(cells)).all(axis=0)
    is_rare = (ends & (ends.sum(axis=1, keepdims=True) < _FEWEST_OF_A_FLAG)).any(axis=0)
    return far_from_median(cells) | (is_flag & is_rare)


def _components(table: Floats, most: int) -> tuple[Floats, Floats, int]:
    """The first components' sums of squares, their unit loadings, and their number by Bai and Ng's criterion."""
    is_wide = len(table) < table.shape[1]
    squares, vectors = largest_eigenpairs(gram := table @ table.T if is_wide else table.T @ table, most)
    vectors, squares = (part[..., squares > 1e-10 * squares[0]] for part in (vectors, squares))
    residuals = 1 - np.append(0, squares.cumsum()) / np.trace(gram)
    count = int(bai_ng_criteria(residuals, *table.shape)[1].argmin())
    return squares, table.T @ vectors / np.sqrt(squares) if is_wide else vectors, count


def _fill(table: Floats, gaps: tuple[Any, ...], squares: Floats, loadings: Floats) -> None:
    """In place. Each factor is shrunk by its share of noise, so that a row with few cells stays near the mean."""
    noise = (np.square(table).sum() - squares.sum()) / max(min(table.shape) - len(squares), 1)
    shrinkage = np.clip(1 - noise / squares, 0, 1)
    for _ in range(_MOST_ROUNDS):
        checkpoint()
        scores, before = table @ loadings, table[gaps]
        table[gaps] = np.einsum("ic,ic->i", scores[gaps[0]] * shrinkage, loadings[gaps[1]])
        if np.mean(np.square(table[gaps] - before)) < _TOLERANCE**2:
            break
        loadings = np.linalg.qr(table.T @ scores)[0]


def panel_factors(past: Floats, most: int, removes_outliers: bool) -> PanelFactors:
    """Of the series' changes if most of them trend, since the factors of such levels are spurious."""
    standard, used = _standardized(past)
    if trends := is_trending(np.nan_to_num(standard), True):
        past = np.diff(past, axis=0, prepend=np.nan)
    if trends or removes_outliers:
        standard, used = _standardized(np.where(_are_outliers(past), np.nan, past) if removes_outliers else past)
    if not used.any():
        return PanelFactors(standard, 0, standard, used, trends)
    table, gaps = np.nan_to_num(standard), np.nonzero(np.isnan(standard))
    # Near full rank the residual vanishes, and the criterion would always choose the most.
    most = min(most, max(min(table.shape) // 2, 1))
    squares, loadings, count = _components(table, most)
    if count and len(gaps[0]):
        _fill(table, gaps, squares[:count], loadings[:, :count])
        table -= table.mean(axis=0)
        squares, loadings, count = _components(table, most)
    scores = table @ (loadings * column_signs(loadings) / np.sqrt(squares / len(table)))
    return PanelFactors(scores, count, standard, used, trends)
