"""The PCA estimator."""

import functools
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import (
    Axes,
    check_component_count,
    component_coordinates,
    read_route,
    tidy_axes,
    working_spread,
)
from .._base.blocks import Blocks
from .._base.coordinates import Coordinates
from .._base.data import Data, Floats, MatrixLike, Moments, as_weights, is_dask, without_zero_weights
from .._base.messages import notify
from .._base.missing import incomplete_rows, without_empty_rows
from .._base.running import running
from .._base.stored import fields
from .._base.tally import Tally, tally_block
from .._native import core
from ..preparation.low_rank import fit_low_rank
from .fitted_table import CompleteTable, ImputedTable
from .pca_tables import PCATables
from .rank_rules import RULES, RankEvidence, minka_rank
from .scatter import Scatter, krylov_over_blocks, scatter_block


def _count_reaching(axes: Axes, sum_of_squares: float) -> int:
    return int(np.searchsorted(np.cumsum(np.square(axes.values)), sum_of_squares * (1 - 1e-12))) + 1


def _first(axes: Axes, count: int) -> Axes:
    count = max(count, 1)
    return Axes(axes.values[:count], np.ascontiguousarray(axes.vectors[:, :count]), axes.route)


class PCA(PCATables):
    """Principal component analysis, with the numbers of R's `prcomp`.

    Parameters
    ----------
    n_components : int, float, str or None, default None
        A number of components; a share of the variance between 0 and 1 to reach; or a rule of `choose_rank`,
        such as "parallel", "kaiser", "broken-stick", "cv" or "bai-ng"; or "mle", for Minka's. None keeps the
        numerical rank.
        Null components that are asked for by number have zero variance and scores.
    center : bool, default True
    scale : bool, default False
        Divide each column by its standard deviation. A constant column gets no weight.
    whiten : bool, default False
        Give the scores unit variance.
    missing : {"error", "impute"}, default "error"
        "impute" fills missing cells with their expectations under probabilistic PCA of the standardized columns, in
        `fit` and in new rows. Variances and shares include the residual variance of those cells. A row with no
        observed cell has no effect, and NaN for scores.
    svd_solver : {"auto", "gram", "krylov", "direct"}, default "auto"
        Every route is exact: one that would lose accuracy hands over to another. scikit-learn's
        names are accepted too.
    random_state : int, generator or None, default 0
        For rules that resample. The decomposition itself is not random.
    n_jobs : int, optional
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted as in scikit-learn, without effect.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Unit vectors, each with its largest entry positive.
    loadings_, correlations_, contributions_, cos2_ : DataFrame
        A row per column of the input, and the columns PC1, PC2, ...
    sdev_, explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
        In float64, with the divisor n - 1.
    importance_ : DataFrame
    mean_, scale_ : ndarray of shape (n_features,)
        What was subtracted and divided by.
    noise_variance_ : float
        The mean variance of the components left out.
    n_components_, n_samples_ : int
    solver_ : str
        The route that gave the result.

    Examples
    --------
    >>> import lowdim
    >>> model = lowdim.PCA().fit([[-2, 0], [2, 0], [0, -1], [0, 1]])
    >>> model.explained_variance_ratio_
    array([0.8, 0.2])
    >>> model.loadings_
        PC1  PC2
    x0  1.0  0.0
    x1  0.0  1.0
    """

    _stored = fields(
        "components_",
        "mean_",
        "scale_",
        "sdev_",
        "singular_values_",
        "explained_variance_",
        "explained_variance_ratio_",
        "noise_variance_",
        "n_components_",
        "n_samples_",
        "solver_",
        loadings="_vectors",
        coordinates="_coordinates",
        working_deviations="_spread",
        total_weight="_total_weight",
        imputer="_imputer",
        scatter="_scatter",
    )
    _scatter: Scatter | None
    _tuning = ("copy", "tol", "iterated_power", "n_oversamples", "power_iteration_normalizer")

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        center: bool = True,
        scale: bool = False,
        whiten: bool = False,
        missing: str = "error",
        svd_solver: str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        copy: bool = True,
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.center = center
        self.scale = scale
        self.whiten = whiten
        self.missing = missing
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.copy = copy
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of `X`. Weights are frequencies: the divisor is their sum less 1."""
        with running(self.n_jobs) as run:
            if is_dask(X):
                self._fit_blocks(run, Blocks(X), sample_weight)
            else:
                self._fit(run, self._read(X, min_rows=2), sample_weight)
        return self

    def fit_transform(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and give exactly what `transform` would."""
        if is_dask(X):
            return self.fit(X, sample_weight=sample_weight).transform(X)
        with running(self.n_jobs) as run:
            data = self._read(X, min_rows=2)
            self._fit(run, data, sample_weight)
            return self._project(run, self._complete(run, data, checked=sample_weight is None), self.whiten)

    def partial_fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The result is that of `fit` on all the batches so far, up to rounding."""
        fitted = self.__sklearn_is_fitted__()
        data = self._read_new(X) if fitted else self._read(X)
        data, weights = without_zero_weights(data, as_weights(sample_weight, data))
        self._check_mergeable()
        with running(self.n_jobs) as run:
            scatter = Scatter.of(run, data, weights)
        if fitted:
            scatter = (self._scatter or self._scatter_of_fit()).merged(scatter)
        self._fit_scatter(scatter, data)
        return self

    def _scatter_of_fit(self) -> Scatter:
        if not self.center or self.explained_variance_ratio_.sum() < 1 - 1e-6:
            raise ValueError("fit kept too little of the earlier rows to add to them. Use partial_fit for every batch.")
        root = self._coordinates.to_input(
            self._vectors.T * self.singular_values_[:, None] * self._coordinates.gain, shift=False
        )
        deviation = np.asarray(np.hypot.reduce(root, axis=0, initial=0)) / np.sqrt(self._total_weight)
        return Scatter(Tally(self._total_weight, self.mean_, np.zeros_like(self.mean_), deviation), root)

    def _check_options(self) -> None:
        for name in ("center", "scale", "whiten"):
            arguments.flag(name, getattr(self, name))
        arguments.choice("missing", self.missing, ("error", "impute"))
        read_route("svd_solver", self.svd_solver)
        arguments.check_seed(self.random_state)

    def _check_mergeable(self) -> None:
        self._check_options()
        if self.missing == "impute" or isinstance(self.n_components, str):
            raise ValueError("missing='impute' and the rules for n_components need all the rows at once, in memory.")

    def _fit_blocks(self, run: core.Runner, blocks: Blocks, sample_weight: Any) -> None:
        self._check_mergeable()
        if sample_weight is not None:
            raise ValueError("sample_weight is not supported for Dask input.")
        columns, count = blocks.template.shape[1], None
        if arguments.is_integer(self.n_components):
            count = arguments.integer("n_components", self.n_components)
        # The square root of a wide table's scatter is too large to send, and most of it is not wanted.
        wide = self.svd_solver == "krylov" or (self.svd_solver == "auto" and columns > 2000)
        if wide and count is not None and 5 * count + 400 < columns:
            self._scatter = None
            spectrum_in = functools.partial(krylov_over_blocks, run, blocks, count=count)
            self._fit_merged(blocks.reduce(tally_block, Tally.merged), spectrum_in, "krylov", blocks.template)
        else:
            self._fit_scatter(blocks.reduce(scatter_block, Scatter.merged), blocks.template)

    def _fit_scatter(self, scatter: Scatter, template: Data) -> None:
        self._scatter = scatter
        self._fit_merged(scatter.tally, functools.partial(scatter.spectrum, center=self.center), "merged", template)

    def _fit_merged(
        self, tally: Tally, spectrum_in: Callable[[Coordinates], tuple[Floats, Floats]], route: str, template: Data
    ) -> None:
        # Until there are two rows every variance is zero, whatever the divisor.
        moments, total_weight = tally.moments, tally.weight if tally.weight > 1 else 2
        coordinates = component_coordinates(moments, total_weight, self.center, self.scale)
        longest = max(int(total_weight), template.shape[1])
        axes = tidy_axes(
            Axes(*spectrum_in(coordinates), route), moments, coordinates, total_weight, longest, template.dtype
        )
        if self.n_components is None:
            count = int(np.count_nonzero(axes.values))
        elif arguments.is_integer(self.n_components):
            count = arguments.integer("n_components", self.n_components, 1, template.shape[1])
        else:
            count = _count_reaching(axes, self._share() * float(np.square(axes.values).sum()))
        self._imputer = None
        self._keep(_first(axes, count), moments, coordinates, total_weight, template, round(tally.weight))

    def _share(self) -> float:
        return arguments.number("n_components, as a share of the variance,", self.n_components, 0, 1, strict=True)

    def _fit(self, run: core.Runner, data: Data, sample_weight: Any) -> None:
        self._check_options()
        impute = self.missing == "impute"
        data, weights = without_zero_weights(data, as_weights(sample_weight, data))
        if impute:
            data, weights = without_empty_rows(data, weights)
        total_weight = data.shape[0] if weights is None else float(weights.sum())
        if total_weight <= 1:
            raise ValueError(
                "sample_weight counts rows, so it must add up to more than 1. Multiply it by their number."
            )

        self._scatter = None
        # Where no cell is missing, new rows may still need it.
        self._imputer = imputer = fit_low_rank(run, data, weights) if impute and not data.is_sparse else None
        if imputer is not None and len(incomplete_rows(data)):
            table: CompleteTable = ImputedTable(run, data, weights, self.center, self.scale, imputer)
        else:
            table = CompleteTable(run, data, weights, self.center, self.scale)
        axes = self._find_axes(run, data, table)
        self._keep(axes, table.moments, table.coordinates, total_weight, data, data.shape[0])

    def _find_axes(self, run: core.Runner, given: Data, table: CompleteTable) -> Axes:
        data, weights = table.data, table.weights
        leading = functools.partial(table.axes, route=read_route("svd_solver", self.svd_solver))
        wanted, most = self.n_components, min(data.shape)
        if arguments.is_integer(wanted):
            return leading(check_component_count("n_components", wanted, data))
        if wanted is None:
            axes = leading(most)
            count = int(np.count_nonzero(axes.values))
        elif isinstance(wanted, Real):
            goal = (
                self._share() * table.total_weight * np.square(working_spread(table.moments, table.coordinates)).sum()
            )
            # All the components of a large matrix cost far more than the few that are usually needed.
            axes = leading(most if most <= 2000 else 64)
            while np.square(axes.values).sum() < goal and len(axes.values) < most:
                axes = leading(min(4 * len(axes.values), most))
            count = _count_reaching(axes, goal)
        elif isinstance(wanted, str) and wanted == "mle":
            if table.total_weight < data.shape[1]:
                raise ValueError("n_components='mle' needs at least as many rows as columns.")
            axes = leading(most)
            count = minka_rank(axes.values**2, table.total_weight)
        else:
            rule = arguments.choice(
                "n_components, if not None, an integer or a share,", wanted, [*RULES, "bai-ng", "mle"]
            )
            if data.is_sparse or weights is not None or not self.center:
                raise ValueError(f"n_components={rule!r} needs dense, centred and unweighted rows.")
            seed = arguments.seed(self.random_state)
            imputer = self._imputer if data is not given else None
            count = RankEvidence(run, given, scale=self.scale, seed=seed, n_jobs=self.n_jobs, imputer=imputer).rank(
                rule
            )
            if count == 0:
                notify(f"By the rule {rule!r}, no component stands out from noise. The first is kept all the same.")
            axes = leading(max(count, 1))
        return _first(axes, count)

    def _keep(
        self, axes: Axes, moments: Moments, coordinates: Coordinates, total_weight: float, data: Data, rows: int
    ) -> None:
        self._coordinates, self._vectors, self._total_weight = coordinates, axes.vectors, total_weight
        self._spread = working_spread(moments, coordinates) * np.sqrt(total_weight / (total_weight - 1))
        deviations = axes.values / np.sqrt(total_weight - 1)
        total = np.square(self._spread).sum()
        left_out = max(min(rows, data.shape[1]) - len(deviations), 0)
        gain = coordinates.gain

        self.components_ = np.array(axes.vectors.T, dtype=data.dtype, order="C")
        self.n_components_, self.n_samples_, self.solver_ = len(deviations), rows, axes.route
        self.singular_values_, self.sdev_ = axes.values / gain, deviations / gain
        # A variance above the range of float64 is infinite. Its root and its share are not.
        with np.errstate(over="ignore"):
            self.explained_variance_ = np.square(self.sdev_)
        self.explained_variance_ratio_ = np.square(deviations) / (total if total > 0 else 1)
        # A remainder that is only the rounding of this subtraction would pass for a very thin, very dense cloud.
        remainder = total - np.square(deviations).sum()
        has_noise = left_out and remainder > 1e-14 * total
        self.noise_variance_ = float(remainder / left_out) / gain / gain if has_noise else 0.0
        self.mean_ = coordinates.origin.copy()
        self.scale_ = np.where(np.isinf(coordinates.scale), 1, coordinates.scale)
        self._remember_columns(data)
