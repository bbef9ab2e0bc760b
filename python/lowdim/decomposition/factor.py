"""Factor analysis by maximum likelihood."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import component_coordinates
from .._base.blas import serial_blas
from .._base.coordinates import Coordinates
from .._base.data import Data, Floats, MatrixLike, as_array, as_data
from .._base.frames import encode_ordered, get_ordered_categories
from .._base.messages import notify
from .._base.missing import notice_empty_rows
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..correlation.matrix import Correlations
from ..preparation.low_rank import LowRankModel
from .components import precision_of
from .factor_fit import fit_indices, freedom
from .factor_search import best_descent, best_loadings
from .factor_tables import FactorTables
from .rotation import ROTATIONS, rotated


def most_factors(columns: int) -> int:
    """The most that are identified, and at least 1."""
    return max((count for count in range(1, columns) if freedom(columns, count) >= 0), default=1)


class FactorAnalysis(FactorTables):
    """Common factors by maximum likelihood, with the numbers of R's `factanal` or a better optimum.

    Parameters
    ----------
    n_components : int, optional
        By default the most factors that are identified, and at least 1. More than that are refused.
    rotation : {None, "varimax", "quartimax", "promax", "oblimin"}, default None
    correlation : {"pearson", "polychoric", "precomputed"}, default "pearson"
        "polychoric" is for ratings. With "precomputed", `X` is a matrix of correlations or covariances, or one
        triangle of it, and rows cannot be scored.
    n_samples : int, optional
        The number of rows behind a precomputed matrix, which the test of fit needs.
    missing : {"error", "pairwise", "impute"}, default "error"
        "pairwise" takes each correlation from the rows that have both columns. "impute" estimates Pearson's by EM,
        which also holds where answers are missing because of other answers; polychoric ones stay pairwise. Under
        either, a row is scored with the model's expectations in its gaps.
    scores : {"regression", "bartlett"}, default "regression"
        What `transform` gives: the best prediction of the factors, or the unbiased one. The attribute of this
        name is the method; `get_params` gives the argument.
    frequency_weights : bool, default False
        Whether each `sample_weight` counts identical rows. By default they are sampling weights: only their ratios
        matter, and the tests and fit indices use Kish's effective number of rows.
    n_init : int or "auto", default "auto"
        How many starts to compare. The first is R's, and "auto" is set by the number of columns.
    max_iter : int, default 1000
    n_jobs : int, optional
    random_state : int, generator or None, default 0
    noise_variance_init : array, optional
        The first start, in the input's units.
    tol, copy, svd_method, iterated_power
        Accepted as in scikit-learn, without effect: the fit always converges fully.

    Attributes
    ----------
    loadings_, factor_correlations_ : DataFrame
    uniquenesses_, communalities_ : Series
        Like the loadings, on the correlation scale. A constant column is left out of the fit, with a notice,
        and has loadings 0 and uniqueness 1.
    chi_square_, dof_, p_value_
        The test that these factors are enough. The statistic is None if the correlation matrix is singular,
        and the p-value if there is no test. Where `fit_indices_` has a corrected p-value, it is that.
    rmsea_, rmsea_interval_, tli_, rmsr_
        As in R's `psych::fa`, with a 90% interval; or None.
    fit_indices_ : DataFrame
        All of those, in the row "plain". Polychoric correlations, gaps and sampling weights make that row too
        harsh, and then the row "corrected" allows for their noise. An index that does not exist is left out.
    importance_, score_weights_ : DataFrame
    heywood_ : Series of bool
        Columns whose uniqueness ran into its lower bound, 0.005.
    identified_ : bool
    components_, noise_variance_, mean_ : ndarray
        In the input's units, as in scikit-learn.
    loglike_ : list of float
        The log-likelihood after each step from the best start, taking the correlations for Pearson's.

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_factor_model(500, 8, 2)
    >>> model = lowdim.FactorAnalysis(2, rotation="varimax").fit(X)
    >>> model.dof_, model.p_value_ > 0.01
    (13, True)
    """

    _stored = fields(
        "components_",
        "noise_variance_",
        "mean_",
        "chi_square_",
        "p_value_",
        "dof_",
        "identified_",
        "n_components_",
        "n_iter_",
        coordinates="_coordinates",
        uniquenesses="_uniquenesses",
        unrotated_loadings="_unrotated",
        loadings="_loadings",
        factor_correlations="_correlations",
        score_weights="_score_weights",
        fit_indices="_indices",
        notes="_notes",
        loglike="_likelihoods",
        categories="_categories",
    )
    _tuning = ("tol", "copy", "svd_method", "iterated_power")
    _likelihoods: Floats = np.empty(0)
    _categories: dict[Any, list[Any]] | None = None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rotation: str | None = None,
        correlation: str = "pearson",
        n_samples: int | None = None,
        missing: str = "error",
        scores: str = "regression",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        tol: float = 0.0,
        noise_variance_init: Any = None,
        copy: bool = True,
        svd_method: str = "randomized",
        iterated_power: int = 3,
        frequency_weights: bool = False,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.correlation = correlation
        self.n_samples = n_samples
        self.missing = missing
        self.scores = scores
        self.n_init = n_init
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tol = tol
        self.noise_variance_init = noise_variance_init
        self.copy = copy
        self.svd_method = svd_method
        self.iterated_power = iterated_power
        self.frequency_weights = frequency_weights

    @property
    def scores(self) -> Any:
        """`scores(X)` gives the result of `transform` as a table with the rows' names."""
        return self._named_scores

    @scores.setter
    def scores(self, method: str) -> None:
        # R gives this name to the argument, and PCA to the method. The argument lives where scikit-learn expects it.
        self.__dict__["scores"] = method

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the constructor's arguments."""
        return super().get_params(deep) | {"scores": vars(self)["scores"]}

    def _read(self, X: MatrixLike, min_rows: int = 1) -> Data:
        return super()._read(encode_ordered(X, self._categories or {}), min_rows)

    def _factor_count(self, columns: int) -> int:
        most = most_factors(columns)
        count = most if self.n_components is None else arguments.integer("n_components", self.n_components)
        if count > most:
            raise ValueError(
                f"n_components={count} is too many for n_features={columns} varying columns: the model would have "
                "more parameters than there are correlations (negative degrees of freedom). "
                f"At most {most} can be identified."
            )
        return count

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error" or self.correlation == "precomputed"
        return tags

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the factors to the correlations of `X`. An ordered categorical column counts as its codes."""
        self._categories = get_ordered_categories(X) or None
        data = self._read(X, min_rows=2)
        method = arguments.choice("scores", vars(self)["scores"], ("regression", "bartlett"))
        rotation = None if self.rotation is None else arguments.choice("rotation", self.rotation, ROTATIONS)
        steps, random = arguments.integer("max_iter", self.max_iter), arguments.generator(self.random_state)
        starts = None if arguments.is_auto(self.n_init) else arguments.integer("n_init", self.n_init)
        with running(self.n_jobs) as run, serial_blas:
            found = Correlations(
                run, data, self.correlation, self.missing, sample_weight, self.n_samples, self.frequency_weights
            )
            size, count = len(found.matrix), self._factor_count(len(found.matrix))
            best = best_descent(found.matrix, self._first_start(found, count), count, starts, steps, random)
            loadings = best_loadings(found.matrix, best.uniquenesses, count)[0]
            self._uniquenesses, self._unrotated = np.ones(data.shape[1]), np.zeros((data.shape[1], count))
            self._uniquenesses[found.varies], self._unrotated[found.varies] = best.uniquenesses, loadings
            self._loadings, self._correlations = rotated(self._unrotated, rotation)
            self._prepare_scores(method)
            indices = fit_indices(found, loadings, best.uniquenesses, best.deviance, random)
            self._indices, self._notes = np.array(indices), tuple(found.cautions)

        self.dof_, self.n_iter_, self.n_components_ = freedom(size, count), max(best.steps, 1), count
        self.identified_ = self.dof_ >= 0
        self.chi_square_, self.p_value_ = (
            None if np.isnan(value) else float(value) for value in (indices[0].chi_square, indices[-1].p_value)
        )
        self._coordinates = component_coordinates(moments := found.moments, found.totals, True, True)
        self.mean_, self.components_ = moments.mean, (self._loadings * moments.deviation[:, None]).T.astype(data.dtype)
        self.noise_variance_ = self._uniquenesses * moments.deviation**2
        constant = np.log(2 * np.pi) * size + 2 * np.log(moments.deviation[found.varies]).sum()
        self._likelihoods = -(found.n_samples or 1) / 2 * (np.array(best.path) + constant)
        self._remember_columns(data)
        for caution in self._cautions():
            notify(caution)
        if best.steps >= steps:
            notify(f"Factor analysis did not converge in max_iter={self.max_iter} steps.", ConvergenceWarning)
        return self

    def _first_start(self, found: Correlations, count: int) -> Floats:
        """R's is a share of what the other columns leave unexplained, which bounds a uniqueness."""
        if self.noise_variance_init is None:
            return (1 - 0.5 * count / len(found.matrix)) * found.unexplained
        given = as_array(self.noise_variance_init, "noise_variance_init", np.float64)
        if given.shape != found.varies.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError(f"noise_variance_init must have a variance for each of the {len(found.varies)} columns.")
        return given[found.varies] / found.moments.deviation[found.varies] ** 2

    @property
    def loglike_(self) -> list[float]:
        self._require_fit()
        return self._likelihoods.tolist()

    def _prepare_scores(self, method: str) -> None:
        weighted = self._loadings / self._uniquenesses[:, None]
        information = self._loadings.T @ weighted
        prior = np.linalg.inv(self._correlations) if method == "regression" else 0
        self._score_weights = weighted @ np.linalg.pinv(information + prior, 1e-10, hermitian=True)

    def transform(self, X: MatrixLike) -> Floats:
        """Give each row's factor scores."""
        return self._project(self._read_new(X))

    def _named_scores(self, X: MatrixLike) -> pd.DataFrame:
        data = self._read_new(X)
        return pd.DataFrame(self._project(data), data.row_names, self.loadings_.columns)

    def _complete(self, run: core.Runner, data: Data) -> Data:
        """With the model's expectations in the gaps. A row without any cell stays empty."""
        if self.correlation == "precomputed":
            raise ValueError(
                "With correlation='precomputed' the columns' means are unknown, so rows cannot be scored. "
                "Multiply standardized rows by score_weights_."
            )
        if self.missing == "error":
            data.require_finite(run, "Drop them, or pass missing='pairwise' or 'impute'.")
            return data
        own, roots = self._coordinates, np.sqrt(self._uniquenesses)
        model = LowRankModel(Coordinates(own.origin, own.scale * roots, 1.0), self._unrotated / roots[:, None], 1.0)
        is_empty, filled = notice_empty_rows(data, "NaN for its scores"), model.fill(run, data)
        return data.with_values(np.where(is_empty[:, None], np.nan, filled.values), data.index)

    def _project(self, data: Data) -> Floats:
        with running(self.n_jobs) as run:
            rows = self._coordinates.rows(self._complete(run, data))
            return core.project(run, rows, self._score_weights, 1 / self._coordinates.gain)

    def get_covariance(self) -> Floats:
        """Give the model's covariance, in the input's units and with the divisor n."""
        self._require_fit()
        common = self._unrotated * np.sqrt(self.noise_variance_ / self._uniquenesses)[:, None]
        return np.einsum("ic,jc->ij", common, common) + np.diag(self.noise_variance_)

    def get_precision(self) -> Floats:
        """Give the inverse of `get_covariance`. A constant column gets zeros."""
        return precision_of(self.get_covariance())

    def score_samples(self, X: MatrixLike) -> Floats:
        """Give each row's log-likelihood, in the columns that vary."""
        data = self._read_new(X)
        varies, common = self.noise_variance_ > 0, self._unrotated[self.noise_variance_ > 0]
        deviations = np.sqrt(self.noise_variance_ / self._uniquenesses)[varies]
        with running(self.n_jobs) as run, serial_blas:
            data = self._complete(run, data)
            root = np.linalg.cholesky(common @ common.T + np.diag(self._uniquenesses[varies]))
            standard = as_data((data.values - self.mean_)[:, varies] / deviations)
            white = core.project(run, core.Rows(standard.native), np.linalg.inv(root).T, 1.0)
        constant = np.log(np.sqrt(2 * np.pi) * np.diagonal(root) * deviations).sum()
        return -np.square(white).sum(axis=1) / 2 - constant

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """Give the mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())
