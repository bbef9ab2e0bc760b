"""The one reader of precomputed distances. It completes a triangle, forgives rounding, and refuses the rest."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.utils import gen_batches

from .._base.data import Data, Floats, Integers
from .._native import core

# As shares of a large cell. Distances from float32 products are off by about 1e-6, and by the root of that where a
# root or an arc cosine was taken of what should have been zero.
_ROUNDING, _ROUNDING_AT_ZERO = 5e-4, 2e-2
_TILE = 256
# Whether a matrix holds similarities is judged on this many rows, and from at least that many.
_JUDGED_ROWS, _FEWEST_JUDGED = 200, 12
# Rows that are far apart have dissimilar distances to the others. Under weights this correlation is near 0 or negative.
_MIN_DISTANCE_CORRELATION = 0.3


def read_distances(data: Data, *, directed: bool = False) -> Data:
    """Read the distances among one set of rows. If `directed`, each row's need not mirror its column's.

    A sparse matrix is a graph, which holds the distances to each row's neighbours alone.
    """
    if data.shape[0] != data.shape[1]:
        raise ValueError(f"As precomputed distances, {data.name} must be a square matrix, not {data.shape}.")
    data = _finite(_completed(data))
    error = _diagonal_error(data)
    # The diagonal shows how large the rounding is, even where all rows are close.
    tolerance = max(_ROUNDING * _large_cell(data), 2 * (error or 0))
    cleaned = _without_negatives(data, tolerance)
    if error is None:
        diagonal = data.values.diagonal()
        row = int(np.abs(diagonal).argmax())
        raise ValueError(
            f"As precomputed distances, {data.name} must have zeros on its diagonal, but has {diagonal[row]:.3g} in "
            f"row {data.row_names[row]}. If it holds similarities, turn them into distances, as in 1 - {data.name}."
        )
    if data.is_sparse:
        if _holds_weights(cleaned):
            raise ValueError(
                f"{data.name} holds connectivities or similarities: its values do not grow as rows lie farther apart. "
                "Build the graph with mode='distance'. If these are distances, pass them as a dense matrix."
            )
        return cleaned
    _refuse_dense_graph(cleaned)
    _refuse_similarities(cleaned)
    if not directed:
        _require_symmetry(cleaned, tolerance)
    if error > 0:
        cleaned = cleaned.with_values(data.values.copy(), data.index) if cleaned is data else cleaned
        np.fill_diagonal(cleaned.values, 0)
    return cleaned


def read_distances_to_fitted(data: Data) -> Data:
    """Read the distances from new rows to the fitted ones, which may be the very matrix that was fitted."""
    if data.shape[0] == data.shape[1] and _diagonal_error(data) is not None:
        data = _completed(data)
    # With no diagonal to show the rounding, allow for rows that are all close.
    return _without_negatives(_finite(data), 4 * _ROUNDING * _large_cell(data))


def _cells(data: Data) -> Floats:
    return data.values.data[: data.values.indptr[-1]] if data.is_sparse else data.values


def _large_cell(data: Data) -> float:
    """Not the largest, which may stand for infinity."""
    cells = _cells(data).ravel()
    # An odd step meets every column of most shapes.
    magnitudes = np.abs(cells[:: len(cells) // 10**5 | 1])
    return float(np.quantile(magnitudes[magnitudes > 0], 0.9)) if (magnitudes > 0).any() else 0.0


def _diagonal_error(data: Data) -> float | None:
    """How far the diagonal is from zero, or None if that is more than rounding."""
    error = float(np.fmax.reduce(np.abs(data.values.diagonal()), initial=0))
    return error if error == 0 or error <= _ROUNDING_AT_ZERO * _large_cell(data) else None


def _finite(data: Data) -> Data:
    if not np.isfinite([_cells(data).min(initial=0), _cells(data).max(initial=0)]).all():
        data.require_finite(core.Runner(1, None), "Give every distance, or those of one whole triangle.")
    return data


def _is_blank_above(matrix: Floats) -> bool:
    return not any(np.nan_to_num(cells[row + 1 :]).any() for row, cells in enumerate(matrix))


def _completed(data: Data) -> Data:
    """Mirror one triangle into the other, if that holds only zeros or NaN."""
    if data.is_sparse:
        graph = data.values.tocoo()
        above, below = graph.row < graph.col, graph.row > graph.col
        if above.any() == below.any():
            return data
        given = above | below
        places = np.append(graph.row, graph.col[given]), np.append(graph.col, graph.row[given])
        mirrored = sparse.coo_array((np.append(graph.data, graph.data[given]), places), graph.shape)
        return data.with_values(mirrored, data.index)
    blank_above, blank_below = _is_blank_above(data.values), _is_blank_above(data.values.T)
    if blank_above == blank_below:
        return data
    lower = np.tril(data.values if blank_above else data.values.T, -1)
    whole = lower + lower.T
    np.fill_diagonal(whole, np.nan_to_num(data.values.diagonal()))
    return data.with_values(whole, data.index)


def _without_negatives(data: Data, tolerance: float) -> Data:
    lowest = _cells(data).min(initial=0)
    if lowest < -tolerance:
        raise ValueError(
            f"Negative values in data: {data.name} must hold precomputed distances, but goes down to {lowest:.3g}. "
            f"If it holds correlations or other similarities, turn them into distances, as in 1 - {data.name}."
        )
    if lowest == 0:
        return data
    cleaned = data.with_values(data.values.copy(), data.index)
    np.maximum(_cells(cleaned), 0, out=_cells(cleaned))
    return cleaned


def _judged_rows(data: Data) -> Integers:
    return np.unique(np.linspace(0, data.shape[0] - 1, _JUDGED_ROWS).astype(int))


def _rises_with_overlap(graph: Any, rows: Integers, starts: Integers, ends: Integers, values: Floats) -> bool:
    """Whether, within rows, an edge's value is larger where more paths of two steps run beside it."""
    links = sparse.csr_array((np.ones(graph.nnz, np.float32), graph.indices, graph.indptr), graph.shape)
    paths = np.ravel((links[rows] @ links)[starts, ends])
    ranks = pd.DataFrame({"value": values, "paths": paths}).groupby(starts).rank(pct=True)
    ranks -= ranks.groupby(starts).transform("mean")
    # The correlation must be above chance, and above the weak ones that hubs can cause.
    return ranks.prod(axis=1).sum() > max(0.15, 4 / np.sqrt(len(values))) * np.sqrt(np.square(ranks).sum().prod())


def _list_edges(graph: Any, rows: Integers) -> tuple[Integers, Integers, Floats]:
    """Return the edges that leave `rows`, without loops: the index in `rows`, the target and the value."""
    edges = graph[rows].tocoo()
    others = rows[edges.row] != edges.col
    return edges.row[others], edges.col[others], edges.data[others]


def holds_distances(data: Data) -> bool:
    """Return whether a sparse, square matrix of non-negative values holds distances and not edge weights."""
    graph, size, rows = data.values, data.shape[0], _judged_rows(data)
    starts, ends, values = _list_edges(graph, rows)
    if size < _FEWEST_JUDGED or len(values) == 0 or np.ptp(values) == 0 or _diagonal_error(data) is None:
        return False
    if graph.nnz <= size * min(size / 2, 500):
        return _rises_with_overlap(graph, rows, starts, ends, -values)
    block = graph[rows][:, rows].toarray().astype(np.float64)
    block = np.maximum(block, block.T)
    if not block.any():
        return False
    # A pair that is not stored would lie beyond all that are.
    roots = np.sqrt(np.where(block > 0, block / block.max(), 1 - np.eye(len(rows))))
    return _obeys_triangle_inequality(roots) and _correlate_with_dissimilarity(roots) > _MIN_DISTANCE_CORRELATION


def _holds_weights(data: Data) -> bool:
    graph, size, rows = data.values, data.shape[0], _judged_rows(data)
    starts, ends, values = _list_edges(graph, rows)
    # A stored zero is the distance to a copy. An edge of no weight would not be stored.
    if size < 3 or len(values) == 0 or not values.all():
        return False
    if np.ptp(values) == 0:
        return bool(np.isclose(values[0], [1, len(rows) / len(values)]).any())
    if size < _FEWEST_JUDGED or graph.nnz > size * min(size / 2, 500):
        return False
    is_symmetric = np.array_equal(np.ravel(graph[ends, rows[starts]]), values)
    # Among tied distances the lower index wins, which makes hubs that look like overlap.
    is_untied = 4 * len(np.unique(values)) > len(values)
    # In UMAP's fuzzy graph, every row's strongest edge is 1.
    if is_symmetric and is_untied and np.allclose(graph[rows].max(axis=1).toarray(), 1):
        return True
    return (is_symmetric or is_untied) and _rises_with_overlap(graph, rows, starts, ends, values)


def _obeys_triangle_inequality(matrix: Floats) -> bool:
    """Return whether 95% of the elements do, up to rounding."""
    shortest_detours = functools.reduce(np.minimum, map(np.add.outer, matrix.T, matrix, strict=True))
    return bool((matrix > 1.01 * shortest_detours).mean() < 0.05)


def _correlate_with_dissimilarity(matrix: Floats) -> float:
    """Return the correlation of each element (i, j) with the squared distance between the rows i and j."""
    elements = matrix[np.triu_indices(len(matrix), 1)]
    # With a zero diagonal, two rows would differ by their own element twice over.
    dissimilarities = pdist(matrix, "sqeuclidean") - 2 * elements**2
    covariance = ((elements - elements.mean()) * dissimilarities).mean()
    return float(covariance / (elements.std() * dissimilarities.std() or 1))


def _refuse_similarities(data: Data) -> None:
    """Even with a zero diagonal, they break the triangle inequality and are large between rows that are alike."""
    rows = _judged_rows(data)
    matrix = data.values[np.ix_(rows, rows)].astype(np.float64)
    if len(rows) < _FEWEST_JUDGED or not matrix.any():
        return
    # Roots of squared distances, and of cosine distances, obey the triangle inequality too.
    roots = np.sqrt(matrix / matrix.max())
    if not _obeys_triangle_inequality(roots) and _correlate_with_dissimilarity(roots) < -0.2:
        raise ValueError(
            f"{data.name} is largest between rows that are alike, so it holds similarities. "
            f"Turn them into distances, as in 1 - {data.name} with zeros on the diagonal."
        )


def _refuse_dense_graph(data: Data) -> None:
    """Rows at distance zero are copies, and so have their zeros in the same places. Those of a graph do not."""
    matrix, size = data.values, data.shape[0]
    edges = np.count_nonzero(matrix)
    if 2 * edges >= size**2 - size and (edges == size**2 - size or np.count_nonzero(matrix == 1) < edges):
        return
    zeros = matrix == 0
    np.fill_diagonal(zeros, True)
    if (zeros != zeros[zeros.argmax(axis=1)]).any(axis=1).mean() > 0.5:
        raise ValueError(
            f"{data.name} is zero between rows that are not alike, so it is a graph or a connectivity matrix, not one "
            "of distances. Give every distance, or a sparse matrix of those to each row's neighbours."
        )


def _require_symmetry(data: Data, tolerance: float) -> None:
    matrix, tiles = data.values, list(gen_batches(data.shape[0], _TILE))
    for number, rows in enumerate(tiles):
        for columns in tiles[number:]:
            gaps = np.abs(matrix[rows, columns] - matrix[columns, rows].T) - _ROUNDING * matrix[rows, columns]
            if gaps.max() > tolerance:
                row, column = np.add(np.unravel_index(gaps.argmax(), gaps.shape), (rows.start, columns.start))
                raise ValueError(
                    f"As precomputed distances, {data.name} must be symmetric, but has {matrix[row, column]:.3g} from "
                    f"row {data.row_names[row]} to row {data.row_names[column]} and {matrix[column, row]:.3g} back. "
                    f"If both directions count, pass ({data.name} + {data.name}.T) / 2."
                )
