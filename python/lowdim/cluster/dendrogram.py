"""Reading SciPy's linkage matrix."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._base.data import Floats, Integers


def labels_after(linkage: Floats, merges: int) -> Integers:
    """Each row's cluster after so many merges, numbered by first appearance as R's `cutree` does."""
    rows = len(linkage) + 1
    children, parents = linkage[:merges, :2].astype(np.intp).ravel(), np.arange(rows, rows + merges).repeat(2)
    links = sparse.coo_array((np.ones(2 * merges, bool), (children, parents)), (rows + merges,) * 2)
    return connected_components(links, directed=False)[1][:rows]


def spans(linkage: Floats) -> tuple[Integers, Integers]:
    """Where each node's rows begin in the dendrogram's order, and how many they are. The rows are the first nodes."""
    rows = len(linkage) + 1
    sizes, starts = [1] * rows + linkage[:, 3].astype(np.intp).tolist(), [0] * (2 * rows - 1)
    for node, (left, right) in reversed(list(enumerate(linkage[:, :2].astype(np.intp).tolist(), rows))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    return np.array(starts), np.array(sizes)
