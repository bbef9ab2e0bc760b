"""Mixtures of one covariance type at many K, each of which gives starts to its neighbours."""

import itertools
from collections.abc import Sequence

import numpy as np

from .._base import arguments
from .._base.data import Data, Moments
from .._native import core
from .gaussians import MixtureParameters
from .mixture import GaussianMixture
from .mixture_problem import Climb, MixtureProblem, mixture_coordinates
from .mixture_search import BRISK, THOROUGH, Effort, MixtureSearch
from .rounded_likelihood import RoundedRows
from .split_merge import with_one_fewer, with_one_more

_DEFAULTS = GaussianMixture()
# Set by the row "mixture-choice". A climb on all rows gets the steps that this many operations pay for.
_CLIMB_BUDGET, _FEWEST_STEPS = 1e8, 8
_SPLITS, _MERGES, _PARTITIONS = 3, 2, 3


class MixtureLadder:
    """Holds the best climb so far at each K. One thread at a time may work on it, under `serial_blas`."""

    def __init__(self, data: Data, moments: Moments, covariance_type: str, seed: int) -> None:
        self._data, self._moments, self.covariance_type, self._seed = data, moments, covariance_type, seed
        self._coordinates = mixture_coordinates(data, moments, covariance_type)
        self._random = np.random.default_rng(seed)
        self._problems: dict[int, MixtureProblem] = {}
        self._climbs: dict[int, Climb] = {}
        self.models: dict[int, GaussianMixture] = {}
        self._rounded_rows = RoundedRows(data, self._coordinates)
        self._rounding_gains: dict[int, float] = {}

    def compute_rounding_gain(self, count: int) -> float:
        """Return the log-likelihood that the model with `count` components owes to rounded columns."""
        if count not in self._rounding_gains:
            excess = self._rounded_rows.compute_excess(self._climbs[count].parameters)
            self._rounding_gains[count] = excess * self._data.shape[0]
        return self._rounding_gains[count]

    def _problem(self, run: core.Runner, count: int) -> MixtureProblem:
        if count not in self._problems:
            centres, labels = core.kmeans(
                run,
                self._coordinates.rows(self._data),
                weights=None,
                spherical=False,
                clusters=count,
                refinement=core.Refinement.lloyd,
                seeding=core.Seeding.plus_plus,
                centres=None,
                starts=1,
                max_iterations=20,
                tolerance=0,
                mean_variance=1,
                seed=arguments.seed(self._random),
            )[:2]
            self._problems[count] = MixtureProblem(
                run,
                self._data,
                self._moments,
                self._coordinates,
                self.covariance_type,
                _DEFAULTS.reg_covar,
                (labels, centres),
            )
        self._problems[count].run = run
        return self._problems[count]

    def _offer(self, problem: MixtureProblem, start: MixtureParameters, steps: int | None = None) -> None:
        """Climb on all rows, and keep the result if it is the best at its K."""
        affordable = _CLIMB_BUDGET / problem.row_cost / self._data.shape[0]
        steps, count = steps or int(np.clip(affordable, _FEWEST_STEPS, _DEFAULTS.max_iter)), len(start.weights)
        for climb in problem.climb(problem.rows, [start], _DEFAULTS.tol, steps, final=True):
            if climb.parameters.is_regular() and climb.merit >= self._climbs.get(count, climb).merit - _DEFAULTS.tol:
                self._climbs[count] = climb
                self._rounding_gains.pop(count, None)
                model = GaussianMixture(count, covariance_type=self.covariance_type, random_state=self._seed)
                self.models[count] = model._keep(problem, climb, self._seed)

    def _search(self, problem: MixtureProblem, known: list[MixtureParameters], effort: Effort) -> MixtureParameters:
        if len(problem.first_start.weights) == 1:
            return problem.first_start
        search = MixtureSearch(problem, self._random, _DEFAULTS.max_iter, effort)
        starts = search.starts()
        entrants = itertools.chain([next(starts)], known, starts)
        return search.best(entrants, None, may_move=True, fewest=len(known) + _PARTITIONS)

    def ascend(self, run: core.Runner, counts: Sequence[int]) -> None:
        """Fit each K briskly, with splits of the K below among its starts. Then try merges on the way down."""
        for count in counts:
            problem, below = self._problem(run, count), self._climbs.get(count - 1)
            splits = with_one_more(below.parameters, _SPLITS, self._random) if below else []
            self._offer(problem, self._search(problem, splits, BRISK))
        for count in reversed(counts):
            if count > 1 and count in self._climbs and count + 1 in self._climbs:
                problem, merges = self._problem(run, count), with_one_fewer(self._climbs[count + 1].parameters, _MERGES)
                for climb in problem.climb(problem.rows, merges, 0, 3)[:1]:
                    if climb.merit > self._climbs[count].merit:
                        self._offer(problem, climb.parameters)

    def finish(self, run: core.Runner, count: int, *, searches: bool) -> None:
        """Climb to the top at this K; and with `searches`, look for better optima as `GaussianMixture` does."""
        problem, climb = self._problem(run, count), self._climbs[count]
        if not climb.converged:
            self._offer(problem, climb.parameters, _DEFAULTS.max_iter)
        if searches:
            self._offer(problem, self._search(problem, [self._climbs[count].parameters], THOROUGH), _DEFAULTS.max_iter)
