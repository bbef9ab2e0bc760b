"""The search for a mixture's best optimum: varied starts, short climbs that thin them out, then splits and merges."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base import arguments
from .._base.data import Floats, as_data
from .._native import core
from .gaussians import DIAGONAL_TYPES, MixtureParameters
from .mixture_problem import Climb, MixtureProblem
from .split_merge import proposals

# An optimum that this many starts reach, and none beats, is taken to be easy to find.
_QUORUM = 6
_MOST_STARTS, _ENTRANTS, _MOST_ROUNDS = 60, 18, 20
# In the mean log-likelihood: where the search's climbs stop, and within which two optima count as one.
_ROUGH = 1e-4


# scikit-learn's `init_params`, each as a seeding and a number of Lloyd's passes.
STARTS = {
    "kmeans": (core.Seeding.plus_plus, 30),
    "k-means++": (core.Seeding.plus_plus, 1),
    "random_from_data": (core.Seeding.random_rows, 1),
    "random": (core.Seeding.random_labels, 1),
}


class Effort(NamedTuple):
    budget: float
    """In rough operations, on top of `full_passes` over all the rows."""
    full_passes: int
    passes_per_start: int
    fewest_rows: int
    """Of the sample, which also has `rows_per_mean` for each cell of the means."""
    rows_per_mean: int
    heat: int
    """The most steps for every entrant in a race. Its best quarter then get `final` more."""
    final: int
    fruitless_rounds: int


# Set by bench/optima.py and the rows "mixture-default" and "mixture-choice".
THOROUGH = Effort(2e10, 10, 100, 4000, 20, 28, 100, 6)
BRISK = Effort(1e8, 0, 40, 1000, 8, 8, 14, 1)


def _distinct(climbs: list[Climb]) -> list[Climb]:
    """The best first, without those that are as good as the one before, and so most likely the same."""
    ranked = sorted(climbs, key=lambda climb: -climb.merit)
    return ranked[:1] + [climb for better, climb in itertools.pairwise(ranked) if better.merit - climb.merit > _ROUGH]


def _has_quorum(climbs: list[Climb]) -> bool:
    merits = np.array([climb.merit for climb in climbs])
    return int((merits > merits.max(initial=-np.inf) - _ROUGH).sum()) >= _QUORUM


def _whitened(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
    return centred @ (axes / np.sqrt(np.maximum(variances, 1e-10 * variances[-1] or 1)))


class MixtureSearch:
    """Starts are compared on a sample of a large table. The choice among the last few is made on all its rows."""

    def __init__(
        self, problem: MixtureProblem, random: np.random.Generator, most_steps: int, effort: Effort = THOROUGH
    ) -> None:
        self._problem, self._random, self._most_steps, self._effort = problem, random, most_steps, effort
        (size, dimension), self._count = problem.data.shape, len(problem.first_start.weights)
        chosen = arguments.sample_rows(
            size, max(effort.fewest_rows, effort.rows_per_mean * self._count * dimension), random
        )
        self._points = problem.coordinates.to_working(problem.data.values[chosen])
        self._rows = core.Rows(as_data(self._points).native)
        self._passes_left = (effort.budget / problem.row_cost + effort.full_passes * size) / len(chosen)

    def starts(self, method: str = "auto") -> Iterator[MixtureParameters]:
        """K-means of all rows, then partitions of the sample: rough or refined, in standard or in whitened columns.

        The other `STARTS` keep to one kind of partition.
        """
        problem, points, white = self._problem, self._points, self._rows
        if method in ("auto", "kmeans"):
            yield problem.first_start
        # Whitening shows groups that lie across the long axes, which diagonal covariances could not follow.
        if problem.covariance_type not in DIAGONAL_TYPES:
            white = core.Rows(as_data(_whitened(points)).native)
        rough, refined = STARTS["random_from_data"], STARTS["kmeans"]
        kinds = [(self._rows, rough), (white, rough), (self._rows, rough), (white, refined), (self._rows, refined)]
        for rows, (seeding, passes) in itertools.cycle(kinds if method == "auto" else [(self._rows, STARTS[method])]):
            labels = core.kmeans(
                problem.run,
                rows,
                weights=None,
                spherical=False,
                clusters=self._count,
                refinement=core.Refinement.lloyd,
                seeding=seeding,
                centres=None,
                starts=1,
                max_iterations=passes,
                tolerance=0,
                mean_variance=1,
                seed=arguments.seed(self._random),
            )[1]
            # Sums are taken about a row of each cluster, so that nothing cancels.
            members = np.zeros(self._count, int)
            members[labels] = np.arange(len(labels))
            yield problem.start_from(self._rows, labels, points[members])

    def best(
        self, starts: Iterator[MixtureParameters], count: int | None, *, may_move: bool, fewest: int = 1
    ) -> MixtureParameters:
        """The place from which to make the last climb. Without a `count` of starts, the budget sets the most."""
        affordable = self._passes_left / self._effort.passes_per_start
        first, most = next(starts), count or int(np.clip(affordable, fewest, max(_MOST_STARTS, fewest)))
        if most == 1 and not (may_move and self._can_afford_a_round()):
            return first
        entrants = itertools.islice(itertools.chain([first], starts), most)
        heats: list[Climb] = []
        while (count or not _has_quorum(heats)) and (wave := list(itertools.islice(entrants, _ENTRANTS))):
            heats += self._climb(wave, self._effort.heat)
        climbs = self._finals(heats)
        if may_move and climbs:
            climbs = self._split_and_merge(climbs, 1 if _has_quorum(heats) else self._effort.fruitless_rounds)
        if len(self._points) < self._problem.data.shape[0]:
            # The first start has seen every row, and so any group too rare for the sample.
            finalists = [first, *(climb.parameters for climb in climbs[: 3 if self._effort.full_passes else 1])]
            climbs = self._problem.climb(self._problem.rows, finalists, 0, min(2, self._most_steps))
        return climbs[0].parameters if climbs else first

    def _split_and_merge(self, climbs: list[Climb], patience: int) -> list[Climb]:
        for _ in range(_MOST_ROUNDS):
            if patience == 0 or not self._can_afford_a_round():
                break
            leader, affordable = climbs[0], min(int(self._passes_left / self._effort.heat), _ENTRANTS)
            heats = self._climb(proposals(leader.parameters, self._points, affordable, self._random), self._effort.heat)
            climbs = _distinct(climbs + self._finals(heats))
            patience -= climbs[0].merit < leader.merit + 10 * _ROUGH
        return climbs

    def _can_afford_a_round(self) -> bool:
        return self._passes_left >= _ENTRANTS * self._effort.heat / 3

    def _finals(self, heats: list[Climb]) -> list[Climb]:
        leaders = _distinct(heats)[: max(len(heats) // 4, 2)]
        unfinished = [climb.parameters for climb in leaders if not climb.converged]
        return _distinct([climb for climb in leaders if climb.converged] + self._climb(unfinished, self._effort.final))

    def _climb(self, starts: list[MixtureParameters], steps: int) -> list[Climb]:
        climbs = self._problem.climb(self._rows, starts, _ROUGH, min(steps, self._most_steps))
        self._passes_left -= sum(climb.steps for climb in climbs)
        return climbs
