"""bootstrap_pca: intervals for shares of variance and for loadings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linear_sum_assignment

from .._base import arguments
from .._base.arguments import Seed
from .._base.axes import check_component_count, working_spread
from .._base.blas import serial_blas
from .._base.data import Data, Floats, MatrixLike, as_data, as_weights, has_dates, without_zero_weights
from .._base.estimator import numbered
from .._base.memory import require_memory
from .._base.missing import incomplete_rows, without_empty_rows
from .._base.running import running
from .._base.series import autocorrelations, is_series
from .._base.summary import Summarized, Summary
from .._native import core
from ..decomposition.fitted_table import CompleteTable, ImputedTable
from ..decomposition.rank_rules import replicates_for
from ..preparation.low_rank import LowRankModel, fit_low_rank
from ..preparation.outliers import centres_and_spreads

# The share on left-out rows varies more than the share in the sample. Set by simulation.
_LOWER_WIDENING = 1.25
_IMPUTATIONS = 10
# What intervals from blocks still lack after the widening for their number. Set by simulation.
_BLOCK_WIDENING = 1.1


@dataclass(frozen=True, eq=False, repr=False)
class PCABootstrap(Summarized):
    cumulative_share: pd.DataFrame
    share: pd.DataFrame
    loadings: pd.DataFrame
    """Indexed by component and column."""
    replicates: pd.DataFrame
    """The cumulative shares of each resample."""
    method: str
    level: float
    block_length: int

    def summary(self) -> Summary:
        drawn = "rows" if self.block_length == 1 else f"blocks of {self.block_length} consecutive rows"
        sentence = (
            f"{self.level:.0%} intervals, by the {self.method} method, "
            f"from {len(self.replicates):,} resamples of {drawn}."
        )
        return Summary(
            "Bootstrap of PCA", [sentence], {"Cumulative share": self.cumulative_share, "Loadings": self.loadings}
        )


def _share_interval(
    estimate: Floats, drawn: Floats, left_out: Floats, method: str, level: float, rows: int
) -> dict[str, Floats]:
    if method == "percentile":
        lower, upper = np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], axis=0)
    else:
        # Components fitted to a sample flatter that sample, and do worse than the true ones on other rows.
        # The true share lies between the two, give or take the sampling error of either.
        unseen = left_out[np.isfinite(left_out).all(axis=1)].mean(axis=0)
        error = stats.t.ppf((1 + level) / 2, rows - 1) * drawn.std(axis=0, ddof=1)
        lower, upper = np.minimum(estimate, unseen) - _LOWER_WIDENING * error, np.maximum(estimate, unseen) + error
    return {"estimate": np.minimum(estimate, 1), "lower": np.clip(lower, 0, 1), "upper": np.clip(upper, 0, 1)}


def _block_length(data: Data) -> int:
    """Politis and White's (2004) best length for an autoregression, half as long again for the sake of coverage."""
    rows, is_dated = data.shape[0], has_dates(data)
    cells = data.values[:20_000, arguments.sample_rows(data.shape[1], 200, 0)].astype(np.float64)
    centres, spreads = centres_and_spreads(cells)
    table = np.clip(np.nan_to_num((cells - centres) / spreads), -5, 5)
    if not (is_dated or is_series(table)):
        return 1
    # Variances and correlations are means of products, whose memory is the square of the columns'.
    memory = min(float(np.quantile(autocorrelations(table - table.mean(axis=0)), 0.9)) ** 2, 0.999)
    length = 1.5 * max((2 * memory / (1 - memory**2)) ** (2 / 3) * (1.5 * rows) ** (1 / 3), rows ** (1 / 3))
    return max(min(round(length), rows // 5), min(rows // 2, 2))


def _aligned(replicates: Floats, fitted: Floats) -> Floats:
    """Match each resample's components to the fitted ones in order and sign: near ties swap places."""
    overlaps = np.einsum("jc,bdj->bcd", fitted, replicates)
    matches = np.array([linear_sum_assignment(np.abs(overlap), maximize=True)[1] for overlap in overlaps])[:, :, None]
    signs = np.where(np.take_along_axis(overlaps, matches, axis=2) < 0, -1, 1)
    return np.take_along_axis(replicates, matches, axis=1) * signs


def _imputations(
    run: core.Runner, data: Data, weights: Floats | None, fitted: LowRankModel, seed: int
) -> Iterator[Data]:
    """Each from a model of its own, fitted by the Bayesian bootstrap, whose weights leave no column unobserved."""
    for number in range(_IMPUTATIONS):
        mass = np.random.default_rng([seed, number]).exponential(size=data.shape[0]) * (
            1 if weights is None else weights
        )
        model = fit_low_rank(run, data, mass / mass.mean(), rounds=4, start=fitted)
        yield model.draw_at_random(run, data, [seed, number, 1])


def bootstrap_pca(
    X: MatrixLike,
    n_components: int = 2,
    *,
    scale: bool = False,
    missing: str = "error",
    sample_weight: Any = None,
    n_resamples: int | None = None,
    level: float = 0.95,
    method: str = "bracket",
    block_length: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> PCABootstrap:
    """Give intervals for PCA's shares of variance and its loadings.

    Parameters
    ----------
    X : array or frame
    n_components : int, default 2
    scale : bool, default False
        Standardize the table, and each resample afresh.
    missing : {"error", "impute"}, default "error"
        With "impute" the estimates are those of `PCA`, and the resamples are shared among several imputations, each
        from a model fitted to a resample. So the intervals also carry the doubt about the missing cells.
    sample_weight : array, optional
        Rows are drawn with equal chances and keep their weights, as suits survey weights. Where a weight counts
        identical rows, the intervals are wider than they need be.
    n_resamples : int, optional
        From 1,000 on a small table down to 100 on a large one.
    level : float, default 0.95
    method : {"bracket", "percentile"}, default "bracket"
        For the shares. "bracket" spans the share in the sample and the share on rows left out, widened by
        the sampling error. "percentile" is biased upward, and covers far less often than it claims.
        Loadings get percentile intervals, after alignment in sign and order.
    block_length : int, optional
        Resample runs of consecutive rows. By default 1; but if the index holds dates, or the rows are plainly a
        series, from 1.5 n^(1/3) up to n / 5, by how long their memory is.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    PCABootstrap
        Its tables `cumulative_share`, `share` and `loadings` have the columns estimate, lower and upper.

    Examples
    --------
    >>> import lowdim
    >>> shares = lowdim.bootstrap_pca(lowdim.datasets.make_twins(), 1).cumulative_share
    >>> bool(shares.loc["PC1", "lower"] < 0.975 < shares.loc["PC1", "upper"])
    True
    """
    data = as_data(X, min_rows=4, dense_only="bootstrap_pca")
    data, weights = without_zero_weights(data, as_weights(sample_weight, data))
    if arguments.choice("missing", missing, ("error", "impute")) == "impute":
        data, weights = without_empty_rows(data, weights)
    data = as_data(data, min_rows=4)
    (rows, columns), count = data.shape, check_component_count("n_components", n_components, data)
    arguments.choice("method", method, ("bracket", "percentile"))
    arguments.number("level", level, 0, 1, strict=True)
    replicates = (
        replicates_for(data, 100, 1000) if n_resamples is None else arguments.integer("n_resamples", n_resamples, 20)
    )
    block_length = None if block_length is None else arguments.integer("block_length", block_length, 1, rows // 2)
    if block_length != 1 and has_dates(data):
        order = data.row_names.argsort(kind="stable")
        data, weights = data.take(order), None if weights is None else weights[order]
    block_length = block_length or _block_length(data)
    searched = min(count + 2, *data.shape)
    require_memory(
        32 * (replicates * searched * columns + data.values.size), "The bootstrap", "Use fewer rows or resamples."
    )

    scale, seed = arguments.flag("scale", scale), arguments.seed(random_state)
    with running(n_jobs) as run, serial_blas:
        if missing == "impute" and len(incomplete_rows(data)):
            imputer = fit_low_rank(run, data, weights)
            table: CompleteTable = ImputedTable(run, data, weights, True, scale, imputer)
            versions, each = _imputations(run, data, weights, imputer, seed), -(-replicates // _IMPUTATIONS)
        else:
            table, versions, each = CompleteTable(run, data, weights, True, scale), iter([data]), replicates
        total = table.total_weight * np.square(working_spread(table.moments, table.coordinates)).sum()
        if total == 0:
            raise ValueError("Every column of X is constant, so there is no variance to share.")
        values, vectors, _ = table.axes(count, core.SvdRoute.auto)
        results = [
            core.bootstrap_components(
                run,
                table.coordinates.rows(version),
                weights,
                searched,
                each,
                block_length,
                scale,
                (seed + number) % 2**64,
            )
            for number, version in enumerate(versions)
        ]
    shares, left_out, drawn_vectors = (np.concatenate(parts)[:replicates] for parts in zip(*results, strict=True))
    names, parts = numbered("PC", count), (values**2 / total, shares[:, :count], left_out[:, :count])
    running_totals = [np.cumsum(part, axis=-1) for part in parts]
    lower, upper = np.quantile(
        _aligned(drawn_vectors.reshape(replicates, searched, columns), vectors),
        [(1 - level) / 2, (1 + level) / 2],
        axis=0,
    )
    if block_length > 1:
        # A few long blocks vary less than the series does, and tell its variance roughly.
        blocks = rows / block_length
        widening = stats.t.ppf((1 + level) / 2, blocks - 1) / stats.norm.ppf((1 + level) / 2) / np.sqrt(1 - 1 / blocks)
        lower, upper = (
            np.clip(vectors.T + _BLOCK_WIDENING * widening * (end - vectors.T), -1, 1) for end in (lower, upper)
        )
    loadings = pd.DataFrame(
        {"estimate": vectors.T.ravel(), "lower": lower.ravel(), "upper": upper.ravel()},
        index=pd.MultiIndex.from_product([names, data.column_names.to_flat_index()], names=["component", "column"]),
    )
    cumulative, single = (
        pd.DataFrame(_share_interval(estimate, drawn, unseen, method, level, rows // block_length), index=names)
        for estimate, drawn, unseen in (running_totals, parts)
    )
    return PCABootstrap(
        cumulative, single, loadings, pd.DataFrame(running_totals[1], columns=names), method, level, block_length
    )
