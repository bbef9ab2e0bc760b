"""The groups of one cloud."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations

import numpy as np

from ..._base.data import Integers
from ..._base.running import checkpoint
from ...preparation.outliers import fewest_in_group
from .judge import CLEAR, NO_VALLEY, SMALLEST_P, Judge, Valley
from .kernels import nearest, separations, spaced
from .proposals import curved_partitions, straight_partitions

Pair = tuple[int, int]


class Partition:
    """Groups of rows, by numbers that are never used twice, and the valleys that are known between them."""

    def __init__(self, judge: Judge, groups: list[Integers], *, may_curve: bool) -> None:
        self._judge, self._may_curve = judge, may_curve
        self.groups = dict(enumerate(groups))
        self.valleys: dict[Pair, Valley] = {}
        self._next = len(groups)

    def replace(self, pair: Pair, *groups: Integers) -> None:
        for number in pair:
            del self.groups[number]
        self.valleys = {known: valley for known, valley in self.valleys.items() if not set(known) & set(pair)}
        for rows in groups:
            self.groups[self._next], self._next = rows, self._next + 1

    def neighbours(self) -> list[Pair]:
        """The closest pairs first: each group with its nearest few, unless a third lies between."""
        numbers, points = list(self.groups), self._judge.cloud.points
        gaps = [] if self._may_curve else [separations(points, list(self.groups.values()))]
        if self._may_curve or 4 < len(numbers) <= 10:
            samples = [points[spaced(rows, 300)] for rows in self.groups.values()]
            everything, sizes = np.vstack(samples), np.array([len(sample) for sample in samples])
            reaches = [nearest(self._judge.run, everything, sample, 1)[1][:, 0] for sample in samples]
            gaps.append(np.array([np.minimum.reduceat(reach, np.cumsum(sizes) - sizes) for reach in reaches]))
        pairs = set()
        for gap, count in zip(gaps, (3 if len(numbers) < 12 else 2, 2), strict=False):
            np.fill_diagonal(gap, np.inf)
            close = np.argsort(gap, axis=1, kind="stable")[:, : min(count, len(numbers) - 1)]
            pairs |= {(min(one, other), max(one, other)) for one, row in enumerate(close.tolist()) for other in row}
        return [(numbers[one], numbers[other]) for one, other in sorted(pairs, key=lambda pair: (gaps[0][pair], pair))]

    def _try(self, pair: Pair, may_move: bool) -> bool:
        """Judge a pair, and say whether the groups stayed as they were."""
        checkpoint()
        first, second = (self.groups[number] for number in pair)
        rows = np.sort(np.concatenate([first, second]))
        is_second = np.isin(rows, second)
        fewest = fewest_in_group(self._judge.cloud.n_rows)
        if min(len(first), len(second)) < fewest:
            self.replace(pair, rows)
            return False
        others = [group for number, group in self.groups.items() if number not in pair]
        valley, side = self._judge.straight(rows, is_second, others)
        if not valley.counts and max(len(first), len(second)) > 1.8 * max(min(len(first), len(second)), 20):
            small, large = sorted((first, second), key=len)
            valley = max(valley, self._judge.piecewise(small, large, others))
        if self._may_curve and (valley.p_value > CLEAR or (side != is_second).mean() > 0.02):
            curved = self._judge.curved(rows, is_second)
            if curved.counts or curved.surprise > valley.surprise:
                valley, side = curved, is_second
        if not valley.counts or min(side.sum(), (~side).sum()) < fewest:
            self.replace(pair, rows)
            return False
        if may_move and np.count_nonzero(side != is_second) > 0.1 * min(len(first), len(second)):
            self.replace(pair, rows[~side], rows[side])
            self.valleys[self._next - 2, self._next - 1] = valley
            return False
        if may_move:
            self.groups[pair[0]], self.groups[pair[1]] = rows[~side], rows[side]
        self.valleys[pair] = valley
        return True

    def settle(self) -> Partition:
        """Join neighbours until every two have a valley between them, and move each boundary into its valley."""
        patience = 3 * len(self.groups)
        while len(self.groups) > 1 and (open_pairs := [pair for pair in self.neighbours() if pair not in self.valleys]):
            # A group waits for any closer pair that has changed, so that it is judged at its full size.
            waiting: set[int] = set()
            for pair in open_pairs:
                if not waiting.isdisjoint(pair):
                    waiting.update(pair)
                elif not self._try(pair, patience > 0):
                    waiting.update(pair)
                    patience -= 1
        return self

    @property
    def weakest(self) -> Valley:
        return min(self.valleys.values())


def _split(judge: Judge, rows: Integers, seed: int) -> Partition | None:
    """The proposal that leaves the most groups with a clear valley among them, or else the best."""
    points, seen, best, is_clear = judge.cloud.points[rows], set(), None, False
    straight = ((labels, False) for labels in straight_partitions(judge.run, points, seed))
    curved = ((labels, True) for labels in curved_partitions(judge.run, points[:, judge.cloud.is_fine]))
    for labels, may_curve in chain(straight, curved):
        groups = [rows[labels == label] for label in np.unique(labels)]
        if best and is_clear and (may_curve or len(groups) <= 1.5 * len(best.groups)):
            break
        if (key := (may_curve, *sorted((len(group), group[0]) for group in groups))) in seen:
            continue
        seen.add(key)
        if (partition := Partition(judge, groups, may_curve=may_curve).settle()).valleys:
            if max(partition.valleys.values()).p_value < CLEAR:
                best = partition if not (best and is_clear) or len(partition.groups) > len(best.groups) else best
                is_clear = True
            elif not is_clear and (best is None or partition.weakest > best.weakest):
                best = partition
    return best


def find_groups(judge: Judge, seed: int) -> Partition:
    """Split until no group has a valley within it. Each is seen afresh, in its own components."""
    waiting: list[Integers] = [np.arange(len(judge.cloud.points))]
    known: dict[frozenset[bytes], Valley] = {}
    leaves, any_curved, root = [], False, None
    while waiting:
        rows = waiting.pop()
        if len(rows) >= 12 and (partition := _split(judge, rows, seed)):
            root = root or partition
            waiting += partition.groups.values()
            known |= {
                frozenset(partition.groups[number].tobytes() for number in pair): valley
                for pair, valley in partition.valleys.items()
            }
            any_curved |= any(valley.is_curved for valley in partition.valleys.values())
        else:
            leaves.append(rows)
    # A boundary between two groups may have cut through a third.
    partition = Partition(judge, leaves, may_curve=any_curved)
    for first, second in combinations(range(len(leaves)), 2):
        if valley := known.get(frozenset((leaves[first].tobytes(), leaves[second].tobytes()))):
            partition.valleys[first, second] = valley
    # A chance split within a group can leave a piece that joins the wrong side, and then all else follows it.
    if len(partition.settle().groups) == 1 and root and root.weakest.p_value < SMALLEST_P:
        return root
    return partition


def weakest_boundaries(judge: Judge, labellings: Iterable[Integers]) -> Iterator[Valley]:
    """Of each labelling of the cloud, as it stands."""
    # Fits at neighbouring Ks share most of their clusters.
    known: dict[tuple[bytes, bytes], Valley] = {}
    for labels in labellings:
        groups: list[Integers] = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        groups.sort(key=lambda rows: rows[0])
        weakest = Valley(np.inf, 0.0)
        for pair in Partition(judge, groups, may_curve=False).neighbours():
            first, second = (groups[number] for number in pair)
            if (key := (first.tobytes(), second.tobytes())) not in known:
                others = [rows for number, rows in enumerate(groups) if number not in pair]
                known[key] = boundary(judge, first, second, others)
            if not (weakest := min(weakest, known[key])).counts:
                break
        yield weakest


def boundary(judge: Judge, first: Integers, second: Integers, others: list[Integers]) -> Valley:
    """The valley across a hyperplane, if it lies where these groups meet."""
    if (smaller := min(len(first), len(second))) < 4:
        return NO_VALLEY
    rows = np.union1d(first, second)
    valley, side = judge.straight(rows, is_second := np.isin(rows, second), others)
    return valley if np.count_nonzero(side != is_second) <= 0.2 * smaller else NO_VALLEY
