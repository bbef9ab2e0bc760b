"""From the groups of a sample to those of every row, the rare ones included."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.utils import gen_batches

from ..._base.arguments import sample_rows
from ..._base.coordinates import Coordinates
from ..._base.data import Data, Floats, Integers, has_dates
from ..._base.series import is_series
from ..._native import core
from ...neighbors.copies import equal_rows
from ...preparation.outliers import FEWEST_IN_GROUP, centres_and_spreads
from .cloud import Cloud, whitening
from .judge import CLEAR, POSSIBLE, Judge, Valley
from .kernels import kmeans, nearest, spaced
from .search import Pair, Partition, find_groups

MOST_ROWS = 5000
# Each valley adds its surprise above this to the case that there are groups at all.
_CHANCE_SURPRISE = 3.5


@dataclass(frozen=True, eq=False)
class Grouping:
    labels: Integers
    """0 for the largest group."""
    valleys: dict[Pair, Valley]
    p_value: float
    n_searched: int

    @property
    def n_clear(self) -> int:
        """The groups that are left when only clear valleys count."""
        doubtful = np.eye(self.labels.max() + 1, dtype=bool)
        for pair, valley in self.valleys.items():
            doubtful[pair] = valley.p_value >= CLEAR
        return int(connected_components(doubtful, directed=False)[0])


def _is_continuous(column: Floats) -> bool:
    """Whether its cells mostly differ, and are on so fine a grid that they would seldom tie by chance."""
    values = np.unique(column).astype(np.float64)
    return bool(2 * len(values) > len(column) and np.ptp(values) > 5 * len(values) * np.diff(values).min())


def independent_rows(data: Data, rows: Integers, series: bool) -> Integers:
    """These rows, by date in a dated series. Copies of a row of measurements are one observation, not many."""
    rows = rows[data.row_names[rows].argsort(kind="stable")] if series and has_dates(data) else rows
    first = equal_rows(data.values[rows]).distinct
    if 12 <= len(first) < len(rows) and any(map(_is_continuous, data.values[rows[first]].T)):
        return rows[first]
    return rows


def _cells(run: core.Runner, points: Floats, groups: list[Integers], size: int, seed: int) -> list[list[Integers]]:
    """Each group, cut by K-means into cells of about this size."""
    labels = [kmeans(run, points[rows], max(len(rows) // size, 1), seed) for rows in groups]
    return [[rows[own == cell] for cell in range(own.max() + 1)] for rows, own in zip(groups, labels, strict=True)]


def _spread_labels(partition: Partition, judge: Judge, data: Data, coordinates: Coordinates, seed: int) -> Integers:
    """Every row takes the group of its nearest prototype, from the fewest prototypes that reproduce the sample's."""
    run, cloud, groups = judge.run, judge.cloud, list(partition.groups.values())
    labels = np.empty(len(cloud.points), np.intp)
    for number, rows in enumerate(groups):
        labels[rows] = number
    white, plain = whitening(cloud.points, labels), np.eye(cloud.points.shape[1])
    fits = []
    for metric, size in [(white, len(labels)), (white, 100), (plain, 100), (plain, 8)]:
        points = cloud.points @ metric
        cells = _cells(run, points, groups, size, seed)
        prototypes = np.array([points[cell].mean(axis=0) for own in cells for cell in own])
        owners = np.repeat(np.arange(len(groups)), [len(own) for own in cells])
        is_right = owners[nearest(run, points, prototypes, 1)[0][:, 0]] == labels
        fits.append((min(is_right[rows].mean() for rows in groups), metric, prototypes, owners))
        if fits[-1][0] > 0.97:
            break
    _, metric, prototypes, owners = max(fits, key=lambda fit: fit[0])
    blocks = (
        cloud.place(coordinates.to_working(data.values[block])) @ metric
        for block in gen_batches(data.shape[0], max(2**22 // data.shape[1], 1))
    )
    return np.concatenate([owners[nearest(run, block, prototypes, 1)[0][:, 0]] for block in blocks])


class _RareGroups:
    """A group too small for the sample shows as rows far from the sample's cells, and near one another."""

    def __init__(
        self, judge: Judge, partition: Partition, data: Data, standard: Coordinates, sample: Integers, seed: int
    ) -> None:
        self._run, self._data, self._standard, self._seed = judge.run, data, standard, seed
        self._is_series = judge.cloud.is_series
        points = standard.to_working(data.values[sample])
        cells = _cells(self._run, points, list(partition.groups.values()), max(len(points) // 24, 40), seed)
        centres = [points[cell].mean(axis=0) for own in cells for cell in own if 4 * len(cell) >= max(map(len, own))]
        self._remoteness = self._squares_to(np.array(centres))

    def _squares_to(self, centres: Floats) -> Floats:
        return core.nearest_centres(self._run, self._standard.rows(self._data), centres, True)[1]

    def _points(self, rows: Integers) -> Floats:
        return self._standard.to_working(self._data.values[rows])

    def _valley(self, members: Integers, others: Integers) -> Valley:
        rows = independent_rows(self._data, spaced(np.union1d(members, others), 3000), self._is_series)
        is_member = np.isin(rows, members)
        if min(is_member.sum(), (~is_member).sum()) < FEWEST_IN_GROUP:
            return Valley(-np.inf, 1.0)
        cloud = Cloud.of(self._run, self._points(rows), self._is_series, self._data.shape[0], self._seed)
        valley, side = Judge(self._run, cloud, self._seed).straight(np.arange(len(rows)), is_member, [])
        return valley if np.count_nonzero(side != is_member) <= 0.3 * is_member.sum() else Valley(-np.inf, 1.0)

    def add(self, labels: Integers, valleys: dict[Pair, Valley]) -> None:
        remote = np.argsort(-self._remoteness, kind="stable")[: np.clip(len(labels) // 25, 30, 4000)]
        neighbours, distances = nearest(self._run, self._points(remote), self._points(remote), FEWEST_IN_GROUP)
        closeness = distances[:, -1] ** 2 / np.maximum(self._remoteness[remote], 1e-300)
        is_tried, failures = np.zeros(len(labels), bool), 0
        for place in np.argsort(closeness, kind="stable")[: np.count_nonzero(closeness < 1)]:
            members = remote[neighbours[place]]
            if is_tried[members].mean() > 0.5:
                continue
            is_tried[members] = True
            for _ in range(3):
                squares = self._squares_to(self._points(spaced(members, 1000)).mean(axis=0, keepdims=True))
                members = np.union1d(np.flatnonzero(squares < self._remoteness), remote[place])
            is_tried[members] = True
            parent = int(np.bincount(labels[members]).argmax())
            others = np.setdiff1d(np.flatnonzero(labels == parent), members, assume_unique=True)
            wanted = max(4 * len(members), 400)
            near = others[np.argpartition(squares[others], wanted)[:wanted]] if len(others) > wanted else others
            if len(others) > len(members) and (valley := self._valley(members, near)).p_value < CLEAR:
                valleys[parent, int(labels.max()) + 1] = valley
                labels[members], self._remoteness = labels.max() + 1, np.minimum(self._remoteness, squares)
            elif (failures := failures + 1) == 6:
                break


def _joint_p_value(valleys: dict[Pair, Valley], count: int) -> float:
    """From the weakest valleys that still part all the groups."""
    if not valleys:
        return 1.0
    graph = sparse.coo_matrix(
        ([valley.surprise for valley in valleys.values()], tuple(zip(*valleys, strict=True))), (count, count)
    )
    return Valley(_CHANCE_SURPRISE + (minimum_spanning_tree(graph).data - _CHANCE_SURPRISE).sum(), 0.0).p_value


def search_coordinates(cells: Floats, scale: bool) -> Coordinates:
    """Standardizing would make a rare flag the widest column, so its step counts for at most three deviations."""
    centres, spreads = centres_and_spreads(cells)
    units = np.where(np.isinf(spreads), 1, spreads)
    deviations = np.maximum(((cells - centres) / units).std(axis=0), 1 / 3) * spreads
    widest = deviations.max(where=np.isfinite(deviations), initial=0) or 1
    return Coordinates(centres, deviations if scale else np.where(np.isinf(spreads), np.inf, widest), 1.0)


def group_rows(run: core.Runner, data: Data, scale: bool, series: bool, seed: int) -> Grouping:
    """For dense, finite rows without gross outliers. Only in a `series` does the row order count."""
    sample = independent_rows(data, sample_rows(data.shape[0], MOST_ROWS, seed), series)
    coordinates = search_coordinates(data.values[sample], scale)
    table = coordinates.to_working(data.values[sample])
    judge = Judge(run, Cloud.of(run, table, series and is_series(table), len(table), seed), seed)
    partition = find_groups(judge, seed)
    # A slight valley around a handful of the sample is better judged as a rare group, on all the rows.
    for pair, valley in list(partition.valleys.items()) * (data.shape[0] > MOST_ROWS):
        if (
            pair in partition.valleys
            and valley.p_value > CLEAR
            and min(len(partition.groups[number]) for number in pair) < 50
        ):
            partition.replace(pair, np.union1d(*(partition.groups[number] for number in pair)))
    partition.settle()
    places = {number: place for place, number in enumerate(partition.groups)}
    valleys = {(places[first], places[second]): valley for (first, second), valley in partition.valleys.items()}
    labels: Integers = np.zeros(data.shape[0], np.intp)
    if valleys and len(sample) < len(labels):
        labels = _spread_labels(partition, judge, data, coordinates, seed)
    for place, rows in enumerate(partition.groups.values()):
        labels[sample[rows]] = place
    if len(sample) >= 100:
        standard = coordinates if scale else search_coordinates(data.values[sample], True)
        _RareGroups(judge, partition, data, standard, sample, seed).add(labels, valleys)
    p_value = _joint_p_value(valleys, labels.max() + 1)
    if p_value >= POSSIBLE:
        return Grouping(np.zeros_like(labels), {}, p_value, len(sample))
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    ranked = {(int(ranks[list(pair)].min()), int(ranks[list(pair)].max())): valley for pair, valley in valleys.items()}
    return Grouping(ranks[labels], dict(sorted(ranked.items())), p_value, len(sample))
