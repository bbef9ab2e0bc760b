"""Gaussian mixtures by expectation and maximization."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from .._base import arguments
from .._base.arguments import Seed
from .._base.blas import serial_blas
from .._base.data import Data, Floats, Integers, MatrixLike, Moments, as_array, as_data, check_same_columns
from .._base.estimator import Estimator
from .._base.memory import require_memory, require_table
from .._base.messages import counted, listing, notify
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary, format_number
from .._native import core
from .gaussians import (
    COVARIANCE_TYPES,
    DIAGONAL_TYPES,
    MixtureParameters,
    compact,
    parameter_count,
)
from .kmeans import KMeans
from .mixture_problem import Climb, MixtureProblem, mixture_coordinates
from .mixture_search import STARTS, MixtureSearch


def _rescaled(matrices: Floats, factor: Floats, diagonal: bool) -> Floats:
    """Covariances or precisions, with their rows and columns multiplied by `factor`."""
    return matrices * factor * (factor if diagonal else factor[:, None])


def _checked(name: str, given: Any, shape: tuple[int, ...]) -> Floats:
    values = as_array(given, name, np.float64).copy()
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, with shape {shape}.")
    return values


class _Given(NamedTuple):
    """The parts of a start in the input's units, or None."""

    weights: Any
    means: Any
    precisions: Any

    @property
    def is_empty(self) -> bool:
        return all(part is None for part in self)


class GaussianMixture(DensityMixin, Estimator):
    """A mixture of Gaussians by maximum likelihood, which aims at the best optimum, not the first.

    Unless the covariances are spherical, the result does not depend on the columns' units. Components are numbered
    by their means in the first column, or as in a given start.

    Parameters
    ----------
    n_components : int, default 1
    covariance_type : {"full", "tied", "diag", "spherical"}, default "full"
    tol : float, default 1e-7
        Stops when the mean log-likelihood is estimated to be this near the top of its climb.
    reg_covar : float, default 1e-6
        Added to each variance as a share of that column's variance within the starting clusters, so that
        a collapsing component is held up whatever the units. scikit-learn adds it as it is.
    max_iter : int, default 1000
        The most passes over the rows in one climb. 0 keeps the first start.
    n_init : int or "auto", default "auto"
        How many starts to compare. "auto" is set by the size of the problem, and ends early where starts agree.
    weights_init, means_init, precisions_init : array, optional
        A start in the input's units, from which the fit climbs to the nearest optimum.
    init_params : {"auto", "kmeans", "k-means++", "random_from_data", "random"}, default "auto"
        The partitions that the starts come from. "auto" mixes several kinds.
    warm_start : bool, default False
        A further `fit` climbs from the last one's result.
    random_state : int, generator or None, default 0
    n_jobs : int, optional
    verbose : int or bool, default 0
        Print the progress.
    verbose_interval
        Accepted as in scikit-learn, without effect.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : ndarray
        Shaped as in scikit-learn, in float64.
    collapsed_ : ndarray of bool
        Components that only `reg_covar` keeps from zero variance in some direction, such as a rating on which all
        their rows agree. The search discounts what such a collapse earns.
    lower_bound_ : float
    lower_bounds_ : list of float
        Its best value after each step of the last climb.
    n_iter_ : int
        The passes of the last climb.
    converged_ : bool

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_mixture(300, 2, 2, weights=[1, 2], separation=20)
    >>> sorted(lowdim.GaussianMixture(2).fit(X).weights_.round(2).tolist())
    [0.33, 0.67]
    """

    _stored = fields(
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "collapsed_",
        "lower_bound_",
        "n_iter_",
        "converged_",
        covariance_type="_type",
        coordinates="_coordinates",
        working_parameters="_parameters",
        seed="_seed",
        n_samples="_rows",
        lower_bounds="_heights",
    )
    _heights: Floats = np.empty(0)
    _type: str
    weights_: Floats
    means_: Floats
    precisions_: Floats
    collapsed_: Any
    converged_: bool
    _tuning = ("verbose_interval",)

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-7,
        reg_covar: float = 1e-6,
        max_iter: int = 1000,
        n_init: int | str = "auto",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        init_params: str = "auto",
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.init_params = init_params
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Fit the mixture to the rows of `X`."""
        is_warm = arguments.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        data, seed = self._read(self._read_new(X) if is_warm else X, min_rows=2), arguments.seed(self.random_state)
        arguments.choice("init_params", self.init_params, ("auto", *STARTS))
        if is_warm and (self.n_components, self.covariance_type) != (len(self.weights_), self._type):
            raise ValueError("warm_start needs the n_components and the covariance_type of the last fit.")
        given = (self.weights_init, self.means_init, self.precisions_init)
        start = _Given(*((self.weights_, self.means_, self.precisions_) if is_warm else given))
        self._type = arguments.choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        count, (size, dimension) = arguments.integer("n_components", self.n_components), data.shape
        if count > size:
            raise ValueError(f"n_components={count} must be at most n_samples={size}.")
        if self._type not in DIAGONAL_TYPES:
            require_memory(
                80 * count * dimension**2, "Full covariances", "Use covariance_type='diag', or reduce with PCA first."
            )
        tolerance, steps = arguments.number("tol", self.tol), arguments.integer("max_iter", self.max_iter, 0)
        floor_share, random = arguments.number("reg_covar", self.reg_covar), np.random.default_rng(seed)
        with running(self.n_jobs) as run, serial_blas:
            moments = data.moments(run)
            self._coordinates = mixture_coordinates(data, moments, self._type)
            partition = self._first_partition(run, data, moments, start.means, random)
            problem = MixtureProblem(run, data, moments, self._coordinates, self._type, floor_share, partition)
            best = self._best_start(problem, start, partition[1], random, steps)
            climbs = problem.climb(problem.rows, [best], tolerance, steps or 1, final=True)
            if not climbs or not climbs[0].parameters.is_regular():
                raise ValueError("A component's covariance is singular. Raise reg_covar, or use fewer components.")
            # A step gives the likelihood of the place that it leaves.
            climb = climbs[0] if steps else climbs[0]._replace(parameters=best, steps=0)
            last_bound = self.lower_bound_ if is_warm else -np.inf
            self._keep(problem, climb, seed, in_order=start.is_empty)
        self.converged_ |= steps > 0 and abs(self.lower_bound_ - last_bound) <= tolerance
        if steps and not self.converged_:
            notify(f"The mixture did not converge in max_iter={self.max_iter} steps.", ConvergenceWarning)
        if self.collapsed_.any():
            notify(
                f"Components {listing(np.flatnonzero(self.collapsed_))} have no spread in some direction, "
                "so their density is set by reg_covar."
            )
        return self

    def _keep(self, problem: MixtureProblem, climb: Climb, seed: int, *, in_order: bool = True) -> Self:
        self._type, self._coordinates = problem.covariance_type, problem.coordinates
        self._parameters = climb.parameters.in_order() if in_order else climb.parameters
        self.n_iter_, self.converged_, self.collapsed_ = (
            climb.steps,
            climb.converged,
            problem.collapsed(self._parameters),
        )
        self.lower_bound_ = float(climb.log_likelihood + np.log(self._coordinates.factor).sum())
        self._heights = climb.heights + np.log(self._coordinates.factor).sum()
        self._seed, self._rows = seed, problem.data.shape[0]
        self._publish()
        self._remember_columns(problem.data)
        return self

    def _first_partition(
        self, run: core.Runner, data: Data, moments: Moments, given: Any, random: np.random.Generator
    ) -> tuple[Integers, Floats]:
        """Labels and working centres: by K-means, or by the given means."""
        if given is None:
            clusters = KMeans(
                self.n_components,
                algorithm="auto" if data.values.size < 10**6 else "lloyd",
                tol=1e-4,
                scale=self._type != "spherical",
                random_state=random,
                n_jobs=self.n_jobs,
            ).fit(data)
            return clusters.labels_, self._coordinates.to_working(clusters.cluster_centers_)
        means = _checked("means_init", given, (self.n_components, data.shape[1]))
        check_same_columns(data.columns, as_data(given, "means_init"), "as X")
        # Components that start on one spot might never part.
        repeats = pd.DataFrame(means).duplicated().to_numpy()
        means[repeats] += moments.deviation / 2 * random.normal(size=means[repeats].shape)
        means = self._coordinates.to_working(means)
        return core.nearest_centres(run, self._coordinates.rows(data), means, False)[0], means

    def _best_start(
        self, problem: MixtureProblem, given: _Given, centres: Floats, random: np.random.Generator, steps: int
    ) -> MixtureParameters:
        count = None if arguments.is_auto(self.n_init) else arguments.integer("n_init", self.n_init, 1, 10_000)
        if given.means is not None:
            return self._with_given(replace(problem.first_start, means=centres), given)
        if len(centres) == 1:
            return self._with_given(problem.first_start, given)
        search = MixtureSearch(problem, random, steps)
        starts = (self._with_given(start, given) for start in search.starts(self.init_params))
        return search.best(starts, count, may_move=given.is_empty) if steps else next(starts)

    def _with_given(self, start: MixtureParameters, given: _Given) -> MixtureParameters:
        """Put in the weights and precisions that the user gave."""
        count = len(start.weights)
        if given.weights is not None:
            weights = _checked("weights_init", given.weights, (count,))
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise ValueError("weights_init must be shares that add up to 1.")
            start = replace(start, weights=weights)
        if given.precisions is not None:
            matrices = _checked("precisions_init", given.precisions, compact(self._type, start.covariances).shape)
            precisions = _rescaled(
                matrices.reshape(count, -1) if start.is_diagonal else matrices,
                1 / self._coordinates.factor,
                start.is_diagonal,
            )
            if (precisions if start.is_diagonal else np.linalg.eigvalsh(precisions)).min() <= 0:
                raise ValueError("precisions_init must be positive definite.")
            covariances = 1 / precisions if start.is_diagonal else np.linalg.inv(precisions)
            start = replace(start, covariances=np.broadcast_to(covariances, start.covariances.shape))
        return start

    def _publish(self) -> None:
        parameters, factor, diagonal = self._parameters, self._coordinates.factor, self._parameters.is_diagonal
        self.weights_, self.means_ = parameters.weights.copy(), self._coordinates.to_input(parameters.means)
        self.covariances_ = compact(self._type, _rescaled(parameters.covariances, 1 / factor, diagonal))
        self.precisions_ = compact(self._type, _rescaled(parameters.precisions(), factor, diagonal))

    @property
    def precisions_cholesky_(self) -> Floats:
        """Upper triangles U, with U U' the precision; or for the diagonal types, roots."""
        self._require_fit()
        parameters, factor = self._parameters, self._coordinates.factor
        if parameters.is_diagonal:
            return np.sqrt(self.precisions_)
        with serial_blas:
            whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(parameters.covariances)))
        return compact(self._type, (whiteners * factor).transpose(0, 2, 1))

    @property
    def lower_bounds_(self) -> list[float]:
        self._require_fit()
        return self._heights.tolist() or [self.lower_bound_]

    def _posteriors(self, X: MatrixLike) -> tuple[Floats, Floats]:
        data = self._read_new(X)
        require_table(data.shape[0], len(self.weights_), 12)
        with running(self.n_jobs) as run, serial_blas:
            data.require_finite(run)
            shares, logs = core.mixture_posteriors(
                run, self._coordinates.rows(data), self._parameters.native(), self._parameters.is_diagonal
            )
        return shares.astype(data.dtype, copy=False), logs + np.log(self._coordinates.factor).sum()

    def predict_proba(self, X: MatrixLike) -> Floats:
        """Give each component's responsibility for each row."""
        return self._posteriors(X)[0]

    def predict(self, X: MatrixLike) -> Integers:
        """Give each row's most responsible component."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: MatrixLike, y: Any = None) -> Integers:
        """Fit, and give each row's most responsible component."""
        return self.fit(X).predict(X)

    def score_samples(self, X: MatrixLike) -> Floats:
        """Give the log density at each row."""
        return self._posteriors(X)[1]

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """Give the mean log density of the rows."""
        return float(self.score_samples(X).mean())

    def _parameter_count(self) -> int:
        return parameter_count(self._type, *self.means_.shape)

    def aic(self, X: MatrixLike) -> float:
        """Give Akaike's criterion on `X`. Lower is better."""
        return float(-2 * self.score_samples(X).sum() + 2 * self._parameter_count())

    def bic(self, X: MatrixLike) -> float:
        """Give the Bayesian criterion on `X`. Lower is better."""
        logs = self.score_samples(X)
        return float(-2 * logs.sum() + np.log(len(logs)) * self._parameter_count())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Draw rows from the mixture, and give the component of each."""
        self._require_fit()
        seed = self._seed if arguments.is_integer(self.random_state) else arguments.seed(self.random_state)
        count = arguments.integer("n_samples", n_samples)
        require_memory(32 * count * self.n_features_in_, f"Drawing {count:,} rows", "Lower n_samples.")
        with serial_blas:
            rows, labels = self._parameters.draw(count, np.random.default_rng(seed))
        return self._coordinates.to_input(rows), labels

    def summary(self) -> Summary:
        """Summarize the fit: its likelihood, and each component's weight and mean."""
        names = self._column_names
        components = pd.RangeIndex(len(self.weights_), name="component")
        likelihood = self.lower_bound_ * self._rows
        bic = -2 * likelihood + np.log(self._rows) * self._parameter_count()
        outcome = f"{'Converged' if self.converged_ else 'Did not converge'} in {counted(self.n_iter_, 'step')}."
        tables = {
            "Components": pd.DataFrame({"weight": self.weights_, "collapsed": self.collapsed_}, components),
            "Means": pd.DataFrame(self.means_.T, names, components),
        }
        title = f"Gaussian mixture: {counted(len(components), 'component')} with {self._type} covariances"
        return Summary(
            title, [f"Log-likelihood {format_number(likelihood)}, BIC {format_number(bic)}. {outcome}"], tables
        )
