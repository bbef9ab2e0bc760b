"""Which of the boundaries between given groups lie in a valley."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from ..._base.arguments import sample_rows
from ..._base.data import Data, Floats, Integers
from ..._base.running import checkpoint
from ..._base.series import is_series
from ..._native import core
from ...preparation.outliers import FEWEST_IN_GROUP
from .all_rows import independent_rows, search_coordinates
from .cloud import Cloud
from .judge import CLEAR, POSSIBLE, Judge, Valley
from .kernels import means, nearest, squared_distances
from .search import Pair, boundary

MOST_GROUPS, MOST_ROWS = 100, 30_000
# A pair is judged on at most so many of its rows, but on no fewer of the smaller group's than these.
_ROWS_OF_A_PAIR, _ROWS_OF_THE_SMALLER = 2500, 150
_NEIGHBOURS_OF_A_GROUP = 3


class Boundaries(NamedTuple):
    valleys: dict[Pair, Valley]
    clouds: list[Integers]
    """The sets of groups that no valley parts."""


def _neighbouring_pairs(run: core.Runner, points: Floats, labels: Integers) -> list[Pair]:
    """Each group with the few that it touches most, and as many more pairs as join all. The closest are first."""
    sizes, centres = np.bincount(labels), means(points, labels)
    contacts = np.zeros((len(sizes),) * 2)
    np.add.at(contacts, (labels[:, None], labels[nearest(run, points, points, 10)[0]]), 1)
    contacts = (contacts + contacts.T) / np.minimum.outer(sizes, sizes)
    np.fill_diagonal(contacts, 0)
    order = np.lexsort((squared_distances(centres, centres).ravel(), -contacts.ravel()))
    ranks = np.argsort(order).reshape(contacts.shape)
    tree = minimum_spanning_tree(np.triu(ranks + 1.0, 1))
    touched = np.argsort(-contacts, axis=1, kind="stable")[:, :_NEIGHBOURS_OF_A_GROUP]
    pairs = [(one, other) for one, row in enumerate(touched.tolist()) for other in row if contacts[one, other] > 0]
    pairs += zip(*tree.nonzero(), strict=True)
    return sorted({(int(min(pair)), int(max(pair))) for pair in pairs}, key=lambda pair: ranks[pair])


def _valley(run: core.Runner, cloud: Cloud, labels: Integers, pair: Pair, pairs: list[Pair], seed: int) -> Valley:
    """The groups around the pair are thinned as much as it is, so that their densities compare."""
    checkpoint()
    around = sorted({group for other in pairs if set(other) & set(pair) for group in other} - set(pair))
    sizes = np.bincount(labels)[list(pair)]
    share = max(_ROWS_OF_A_PAIR / sizes.sum(), _ROWS_OF_THE_SMALLER / sizes.min())
    rows = np.flatnonzero(np.isin(labels, [*pair, *around]))
    rows = rows[sample_rows(len(rows), round(share * len(rows)), seed)]
    widths = None if cloud.widths is None else cloud.widths[rows]
    judge = Judge(run, replace(cloud, points=cloud.points[rows], widths=widths, n_rows=min(len(labels), 5000)), seed)
    first, second, *rest = (np.flatnonzero(labels[rows] == label) for label in (*pair, *around))
    others: list[Integers] = [group for group in rest if len(group)]
    valley = boundary(judge, first, second, others)
    small, large = sorted((first, second), key=len)
    if not valley.counts and len(large) > 1.8 * max(len(small), 20):
        valley = max(valley, judge.piecewise(small, large, others))
    if valley.p_value > CLEAR:
        both = np.union1d(first, second)
        valley = max(valley, judge.curved(both, np.isin(both, second)))
    return valley


def _clouds(run: core.Runner, cloud: Cloud, labels: Integers, valleys: dict[Pair, Valley], seed: int) -> Boundaries:
    """Join the groups that no valley parts, the closest first.

    A small group may show no valley to either of two that have one between them. So two sets are judged again,
    whole, if any pair across them has a valley, or if only a small part of them meets. A valley that only this shows is
    listed under their largest groups.
    """
    sizes, owners, parted = np.bincount(labels), np.arange(labels.max() + 1), set()
    listed = dict(valleys)
    for pair in (pair for pair, valley in valleys.items() if valley.p_value >= POSSIBLE):
        first, second = sorted(owners[list(pair)].tolist())
        key = (owners == first).tobytes(), (owners == second).tobytes()
        if first == second or key in parted:
            continue
        joined = [(int(owners[one]), int(owners[other])) for one, other in valleys]
        across = [valley for ends, valley in zip(joined, valleys.values(), strict=True) if set(ends) == {first, second}]
        is_disputed = max(across).p_value < POSSIBLE
        is_narrow = 3 * sizes[list(pair)].min() < min(sizes[owners == first].sum(), sizes[owners == second].sum())
        whole = _valley(run, cloud, owners[labels], (first, second), joined, seed) if is_disputed or is_narrow else None
        if whole and whole.p_value < (POSSIBLE if is_disputed else CLEAR):
            parted.add(key)
            if not is_disputed:
                one, other = sorted(int(np.where(owners == owner, sizes, 0).argmax()) for owner in (first, second))
                listed[one, other] = whole
        else:
            owners[owners == second] = first
    return Boundaries(listed, [np.flatnonzero(owners == owner) for owner in np.unique(owners)])


def judge_boundaries(
    run: core.Runner, data: Data, labels: Integers, scale: bool, series: bool, seed: int
) -> Boundaries:
    """For dense, finite rows without gross outliers. Groups that are too small, or too many, are left out.

    Their rows, and those labelled -1, go to the group of the nearest other row. Leaving them out would dig a valley.
    """
    sample = independent_rows(data, sample_rows(data.shape[0], MOST_ROWS, seed), series)
    labels = labels[sample]
    sizes = np.bincount(labels + 1)[1:]
    judged = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes >= FEWEST_IN_GROUP), MOST_GROUPS)])
    if len(judged) < 2:
        return Boundaries({}, [])
    table = search_coordinates(data.values[sample], scale).to_working(data.values[sample])
    cloud = Cloud.of(run, table, series and is_series(table), len(table), seed)
    is_judged, labels = np.isin(labels, judged), np.searchsorted(judged, labels)
    if not is_judged.all():
        closest = nearest(run, cloud.points[~is_judged], cloud.points[is_judged], 1)[0][:, 0]
        labels[~is_judged] = labels[is_judged][closest]
    pairs = _neighbouring_pairs(run, cloud.points, labels)
    valleys = {pair: _valley(run, cloud, labels, pair, pairs, seed) for pair in pairs}
    found = _clouds(run, cloud, labels, valleys, seed)
    return Boundaries(
        {(int(judged[one]), int(judged[other])): found.valleys[one, other] for one, other in sorted(found.valleys)},
        [judged[groups] for groups in found.clouds],
    )
