"""Everything that the report computes."""

import functools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Integers, has_dates
from .._base.messages import Notice
from .._base.progress import announce
from ..checks import clusters, columns, components, maps
from ..checks.finding import Finding
from ..checks.findings import Findings
from ..checks.sensitivity import sensitivity
from ..cluster import KMeans
from ..decomposition import PCA
from ..decomposition.reduction import is_wide, reduced
from ..forecasting import forecast
from ..forecasting.evaluation import Forecast
from ..manifold import UMAP, embedding_quality
from ..manifold.names import is_map
from ..preparation import Preparation
from ..preparation.outliers import gross_outliers
from ..preparation.study import CONFIDENTIAL_POSITIONS, Study
from ..regression import compare_regressions
from ..selection import bootstrap_pca, choose_k, choose_rank
from ..selection.segments import careful_starts, fit_segments, most_useful
from ..selection.valleys.kernels import means, squared_distances
from .panel import has_periods, is_time_series, panel_of
from .questionnaire import SAMPLE_ROWS, Questionnaire, rating_columns

MOST_COMPONENTS_SHOWN = 4
# Below this many rows a neighbour graph joins nearly everything, and the components are the better map.
FEWEST_ROWS_FOR_UMAP = 100
_FEWEST_RESPONDENTS, _MOST_ITEMS, _FEWEST_PERIODS = 50, 150, 40


_GAPS_IN_A_TREND = Finding("no-clusters", "not run", "The columns trend, so any groups are stretches of time.")
_NO_STARTS = Finding("local-minimum", "not run", "The clusters follow the valleys, and not a sum of squares.")


class Analysis:
    """`data` has the rows in their own units, and `matrix` has them prepared. Both keep their gaps."""

    def __init__(
        self,
        study: Study,
        *,
        n_clusters: int | None,
        n_components: int | None,
        horizon: int | None,
        series: bool | None,
        seed: int,
    ) -> None:
        self.study, self.table, self.scale, self.seed = study, study.table, study.scale, seed
        self.data, self.matrix, self.weights = study.raw, study.matrix, study.weights
        self.outcome = study.outcome()
        self.sample_rows, self._sample_weights, is_whole = study.individuals(SAMPLE_ROWS, seed)
        self.is_sampled = not is_whole
        if len(counting := np.unique(self.sample_rows)) < 10 or study.frame.shape[1] < 2:
            raise ValueError(
                "A report needs at least 10 rows and 2 measurements or categories; "
                f"the table has {(len(counting), study.frame.shape[1])}."
            )
        self._shared: dict[str, Any] = {"random_state": seed, "n_jobs": study.n_jobs}
        # A sample is standardized afresh, but indicators must keep FAMD's weights.
        self._rescale = self.scale and not study.categories
        self.is_series = is_time_series(study, series)
        self._complete = study.fill_missing(self.matrix)
        self._clustered = study.fill_missing(study.clustering_matrix) if study.categories else self._complete
        # What these would say, the page says in its own words.
        with warnings.catch_warnings(action="ignore", category=Notice):
            self.forecast = self._forecast(horizon)
            announce("Counting components")
            self._find_components(n_components)
            announce("Looking for clusters")
            self._find_clusters(n_clusters)
            announce("Drawing the map")
            self._draw_map()
            announce("Checking")
            self._check()
            self.questionnaire = self._find_factors()
            if self.outcome is not None and self.forecast is None:
                announce("Comparing regressions")
                self._regress(self.outcome)

    def _dense_sample(self, data: Data, complete: Data) -> Data:
        """A column that has no cell in the sample takes its expectations."""
        sample = data.take(self.sample_rows)
        values = sample.dense()
        if (is_unobserved := np.isnan(values).all(axis=0)).any():
            values = np.where(is_unobserved, complete.values[self.sample_rows], values)
        return sample.with_values(values, sample.index)

    def _find_components(self, asked: int | None) -> None:
        sample = self._dense_sample(self.matrix, self._complete)
        free = self.study.for_rank_rules(sample)
        self.rank = choose_rank(
            free, scale=self._rescale, missing=self.study.missing, series=self.is_series, **self._shared
        )
        most = min(self.data.shape[0], free.shape[1])
        self.kept = self.rank.best if asked is None else arguments.integer("n_components", asked, 1, most)
        self.pca = PCA(max(self.kept, self.rank.best, 2), missing=self.study.missing, **self._shared)
        self.pca.fit(self.matrix, sample_weight=self.weights)
        self.scores = self.pca.scores(self.matrix).iloc[:, : max(self.kept, 2)]
        self.intervals = bootstrap_pca(
            sample,
            min(max(self.kept, 2), MOST_COMPONENTS_SHOWN),
            scale=self._rescale,
            missing=self.study.missing,
            sample_weight=self._sample_weights,
            block_length=None if self.is_series else 1,
            **self._shared,
        )

    def _find_clusters(self, asked: int | None) -> None:
        sees_all = not self.data.is_sparse and (self.weights is None or self.weights.all())
        rows = self._clustered if sees_all else self._dense_sample(self._clustered, self._clustered)
        self.choice = choose_k(rows, series=self.is_series, **self._shared)
        self.is_map = is_map(self.data.columns)
        self._no_test_of_gaps = _GAPS_IN_A_TREND if self.rank.is_trending else None
        self._no_test_of_gaps = clusters.GAPS_IN_A_MAP if self.is_map else self._no_test_of_gaps
        self._no_test_of_gaps = clusters.GAPS_BY_CONSTRUCTION if self.study.categories else self._no_test_of_gaps
        if self._no_test_of_gaps:
            table = self.choice.table.assign(p_value=np.nan, eligible=False)
            by_silhouette = most_useful(table["silhouette"].loc[:6], self.choice.smallest_sizes.loc[:6])
            self.choice = replace(self.choice, best=1, n_clear=1, verdict="none", segments=by_silhouette, table=table)
        self.n_clusters = self.choice.segments if asked is None else asked
        starts = careful_starts(self.data.shape[0] * self.data.shape[1])
        self.kmeans = KMeans(self.n_clusters, n_init=starts, missing=self.study.missing, **self._shared)
        self._ignored_rows: Integers = np.empty(0, np.intp)
        if asked is None and self.choice.best == 1:
            self._ignored_rows = fit_segments(self.kmeans, self.study.clustering_matrix, self.weights)
        else:
            self.kmeans.fit(self.study.clustering_matrix, sample_weight=self.weights)
        self.labels = self.kmeans.labels_
        self.noun = "cluster" if self.choice.best > 1 else "segment"
        self.follows_valleys = sees_all and asked is None and self.choice.best > 1
        if self.follows_valleys:
            self.labels = self.choice.labels.copy()
            # What stands out only once the gross outliers are gone was analysed, and joins the nearest cluster.
            if (is_stray := self.labels < 0).any():
                centres = means(self._complete.values[~is_stray], self.labels[~is_stray])
                self.labels[is_stray] = squared_distances(self._complete.values[is_stray], centres).argmin(axis=1)
        self.clusters = pd.Series(self.labels, self.data.row_names, name=self.noun)

    @functools.cached_property
    def row_labels(self) -> pd.Index | None:
        """What tells a reader which row is which: its text if it is an embedding, or else its name."""
        roles = self.table.columns["role"]
        texts = [name for name in roles.index[roles.isin(["text", "id"])] if name in self.table.aside]
        if self.study.is_embedding and texts:
            cells = self.table.aside[texts][self.study.is_analysed].astype(str)
            longest = cells.apply(lambda column: column.str.len().mean())
            if longest.max() > self.data.row_names.astype(str).str.len().to_numpy().mean():
                return pd.Index(cells[longest.idxmax()].fillna(""))
        return None if isinstance(self.study.frame.index, pd.RangeIndex) else self.data.row_names

    def members(self, cluster: int) -> list[Any]:
        """The labels of a cluster's rows, the nearest to its mean first."""
        if self.row_labels is None:
            return []
        rows = np.flatnonzero(self.labels == cluster)
        points = self.scores.to_numpy()[rows] if self.data.is_sparse else self._clustered.values[rows]
        return list(
            self.row_labels[rows[np.argsort(np.square(points - points.mean(axis=0)).sum(axis=1), kind="stable")]]
        )

    def _draw_map(self) -> None:
        rows = self._complete
        self.umap, self.map_is_reduced = None, is_wide(rows)
        if rows.shape[0] < FEWEST_ROWS_FOR_UMAP or rows.shape[1] == 2:
            self.map = self.scores.iloc[:, :2]
        else:
            self._mapped = reduced(rows, **self._shared)[1] if self.map_is_reduced else rows
            self.umap = UMAP(**self._shared).fit(self._mapped)
            self.map = self.umap.coordinates_
        self.quality = embedding_quality(rows, self.map, sample_size=SAMPLE_ROWS, **self._shared)

    def _rows_of_frame(self, rows: Any) -> tuple[Any, Preparation]:
        """These of the observed rows, with a preparation that can be fitted to them."""
        cells = self.study.frame.iloc[np.flatnonzero(self.study.is_analysed)[rows]]
        preparation = Preparation(
            **self.study.settings,
            missing="expected" if self.study.missing == "impute" or self.study.categories else "error",
        )
        return cells.sparse.to_dense() if self.data.is_sparse else cells, preparation

    def _check(self) -> None:
        pca, kmeans, matrix = self.pca, self.kmeans, self.matrix
        findings = [
            components.activity(pca, matrix, self.study.measured),
            components.few_rows(pca, matrix),
            columns.STANDARDIZED if self.scale else columns.scale(pca, matrix),
            columns.skew(pca, self.study.measured, self.study.logged),
            components.trend(pca, matrix, self.is_series),
            components.near_tie(pca, matrix, self.weights),
            self._no_test_of_gaps or clusters.gaps_finding(self.choice.best, self.choice.n_clear),
            _NO_STARTS if self.follows_valleys else clusters.local_minimum(kmeans, matrix),
            clusters.follows_gaps(self.labels, matrix),
        ]
        self.findings = Findings(
            findings + ([] if self.umap is None else [maps.map_distortion(self.umap, self._mapped)])
        )
        cells, preparation = self._rows_of_frame(self.sample_rows)
        refit = functools.partial(
            sensitivity,
            cells,
            kmeans.n_clusters,
            min(max(self.kept, 1), MOST_COMPONENTS_SHOWN),
            scale=self.scale,
            sample_weight=self._sample_weights,
            **self._shared,
        )
        self.sensitivity = refit(preparation=preparation)
        if self.study.categories:
            cluster_columns = ["clusters", "clusters_survive"]
            unweighted_levels = preparation.set_params(scale_levels=False)
            self.sensitivity[cluster_columns] = refit(preparation=unweighted_levels)[cluster_columns]

    def _find_factors(self) -> Questionnaire | None:
        columns = rating_columns(self.study)
        has_rows = len(self.sample_rows) >= max(_FEWEST_RESPONDENTS, 2 * columns.sum())
        if not (0 < columns.sum() <= _MOST_ITEMS and has_rows and self.rank.best) or self.rank.is_trending:
            return None
        announce("Fitting factors")
        try:
            found = Questionnaire.of_answers(self.study, columns, "polychoric", None, "oblimin", self.seed)
        except ValueError as error:
            # As where two questions were never put to the same people.
            self.study.notes.append(f"The ratings were not analysed as a questionnaire: {error}")
            return None
        return found if found.rank.best else None

    def _forecast(self, horizon: int | None) -> Forecast | None:
        """None where the target is to be explained by its own date's columns."""
        if horizon is not None and self.outcome is None:
            raise ValueError("horizon needs a target to forecast.")
        if self.outcome is None or (horizon is not None and arguments.integer("horizon", horizon, 0) == 0):
            return None
        if horizon is None and not (has_periods(self.study) and self.outcome.count() >= _FEWEST_PERIODS):
            return None
        if not has_periods(self.study):
            raise ValueError("horizon needs a table whose rows are named by evenly spaced dates, each once.")
        announce("Forecasting")
        return forecast(*panel_of(self.study), horizon or 1, n_jobs=self.study.n_jobs)

    def _regress(self, outcome: pd.Series) -> None:
        values = outcome[self.study.is_analysed]
        usable = np.flatnonzero(values.notna().to_numpy() & (self.weights is None or self.weights > 0))
        self.extreme_outcomes = values.iloc[:0]
        if self.study.drops_outliers and values.dtype.kind == "f" and len(usable) >= 12:
            extreme = gross_outliers(values.to_numpy()[usable, None]).rows
            as_read = self.study.numbers(self.study.target, "the target")[self.study.is_analysed]
            self.extreme_outcomes, usable = as_read.iloc[usable[extreme]], np.delete(usable, extreme)
        if len(usable) < 10:
            raise ValueError(
                f"Only {len(usable)} rows have both the target and a measurement, too few for a regression."
            )
        self.regression_rows = usable[arguments.sample_rows(len(usable), SAMPLE_ROWS, self.seed)]
        self.regression_left_out, self.regression_outcome = (
            len(outcome) - len(usable),
            values.to_numpy()[self.regression_rows],
        )
        if values.dtype.kind != "f" and values.iloc[self.regression_rows].nunique() < 2:
            raise ValueError(f"The target {outcome.name!r} has only one value in the rows that can be used.")
        cells, preparation = self._rows_of_frame(self.regression_rows)
        if (dates := self._panel_dates()) is not None:
            cells = cells.set_axis(dates[self.regression_rows])
        self.regression = compare_regressions(
            cells, self.regression_outcome, scale=self.scale, preparation=preparation, **self._shared
        )

    def _panel_dates(self) -> pd.DatetimeIndex | None:
        """Dates that repeat do not name the rows, but a fold must still not learn from the rows' future."""
        columns = self.table.aside[self.study.is_analysed].select_dtypes(["datetime", "datetimetz"])
        if self.is_dated or columns.shape[1] != 1:
            return None
        dates = pd.DatetimeIndex(columns.iloc[:, 0])
        return dates if not dates.hasnans and dates[self.regression_rows].nunique() >= 12 else None

    @property
    def is_dated(self) -> bool:
        return has_dates(self.data)

    @property
    def is_in_time(self) -> bool:
        return self.is_dated or has_periods(self.study)

    def python(self, shows_rows: bool) -> list[str]:
        """The lines that lead from `table` to the main results."""
        weighted, shared = self.study.python_weights, f"missing={self.study.missing!r}, random_state={self.seed}"
        clusters = f"{self.kmeans.n_clusters}, n_init={self.kmeans.n_init!r}"
        lines = [
            *self.study.python(shows_rows),
            f"pca = lowdim.PCA({self.pca.n_components}, {shared}).fit(matrix{weighted})",
        ]
        clustered, cluster_weights = "clustered" if self.study.categories else "matrix", weighted
        if len(self._ignored_rows):
            # The printed frame also has the rows with no observed cell.
            positions = np.flatnonzero(self.study.is_observed)[self._ignored_rows].tolist()
            lines.append(f"extreme = {positions}" if shows_rows else f"extreme = []  # {CONFIDENTIAL_POSITIONS}")
            lines.append("is_ordinary = [row not in extreme for row in range(len(matrix))]")
            cluster_weights = ", sample_weight=is_ordinary" + " * weights" * bool(weighted)
        lines.append(f"kmeans = lowdim.KMeans({clusters}, {shared}).fit({clustered}{cluster_weights})")
        if self.follows_valleys:
            complete = "matrix"
            if self.study.missing == "impute":
                complete = "complete"
                lines.append("observed = matrix.notna().any(axis=1).to_numpy()")
                fit = f"fit(matrix[observed]{weighted + '[observed]' * bool(weighted)})"
                lines.append(f'complete = lowdim.Preparation(False, missing="expected").{fit}.frame(matrix[observed])')
            lines.append(f"clusters = lowdim.choose_k({complete}, series={self.is_series}, random_state={self.seed})")
        if self.questionnaire is not None:
            model, names = self.questionnaire.model, list(self.questionnaire.items.column_names)
            items = "frame" if len(names) == self.study.frame.shape[1] else f"frame[{names!r}]"
            options = f'rotation="oblimin", correlation="polychoric", missing="pairwise", random_state={self.seed}'
            options += ", frequency_weights=True" * self.study.frequency_weights
            fit = f"fit({items}{weighted})"
            lines.append(f"factors = lowdim.FactorAnalysis({model.n_components}, {options}).{fit}")
        # Otherwise the intervals are of other rows than `matrix` has.
        if not (self.is_sampled or self.data.is_sparse or (self._sample_weights is None) != (self.weights is None)):
            shown = f"{len(self.intervals.share)}, scale={self._rescale}" + ", block_length=1" * (not self.is_series)
            lines.append(f"intervals = lowdim.bootstrap_pca(matrix, {shown}, {shared}{weighted})")
        return lines
