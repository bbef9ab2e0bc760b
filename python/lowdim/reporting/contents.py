"""All that a report may say. Sentences, tables, figures and downloads are made from this, never from the analysis."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from .._base.coordinates import standard_deviation
from .._base.data import as_data
from .._base.messages import name_text
from .._base.missing import column_moments
from .._base.running import running
from ..checks.finding import Finding
from ..checks.findings import Findings
from ..cluster.kmeans_tables import cross_table
from .analysis import Analysis
from .disclosure import Disclosure
from .profiles import Profiles

_MOST_CATEGORIES, _MOST_CROSSINGS, _MOST_CORRELATED = 15, 6, 30
# Bai and Ng's criteria are for panels that are long both ways. On smaller tables they keep all that they may.
_FEWEST_FOR_BAI_NG = 30


@dataclass(frozen=True, eq=False)
class Crossing:
    """The clusters against a set-aside column."""

    name: Any
    counts: pd.DataFrame
    """A row per category. Those that may not be shown are missing."""
    adjusted_rand: float | None
    match: str | None
    """How well they agree, in a word; None for hardly at all."""


@dataclass(frozen=True, eq=False)
class Regression:
    target: Any
    best: str
    baseline: str
    event: str | None
    """The value whose chance is predicted, if the target is binary."""
    dates_repeat: bool
    table: pd.DataFrame
    coefficients: pd.DataFrame
    sentences: list[str]
    rows: int | None
    left_out: int | None
    outliers: list[str] | None
    has_outliers: bool


def cell_text(value: float) -> str:
    """As the user would search the file for it."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _are_nested(first: pd.Series, second: pd.Series) -> bool:
    """Whether one column's categories are sums of the other's, and so are totals beside them."""
    pairs = pd.DataFrame({"first": pd.factorize(first)[0], "second": pd.factorize(second)[0]})
    return len(pairs.drop_duplicates()) == pairs.nunique().max()


class Contents:
    def __init__(self, analysis: Analysis, rule: Disclosure) -> None:
        self.rule = rule
        self.rows = analysis if rule.shows_rows else None
        """The analysis itself, for what shows single rows."""

        # These rest on every row.
        self._study = study = analysis.study
        # The clusters' sizes add up to the rows analysed, so the table's total would count the outliers.
        self.n_rows = len(study.frame) if rule.shows_rows or study.outliers is None else study.raw.shape[0]
        self.size, self.roles = study.size(self.n_rows), analysis.table.columns
        self.measurements, self.categories, self.weighted_by = study.measurements, study.categories, study.weight_name
        self.sampled_rows = len(analysis.sample_rows) if analysis.is_sampled else None
        self.path, self.scale, self.seed = analysis.table.path, analysis.scale, analysis.seed
        self.rank, self.shares = analysis.rank, analysis.pca.explained_variance_ratio_
        self.noun, self.n_clusters = analysis.noun, analysis.n_clusters
        self.follows_valleys, self.is_embedding = analysis.follows_valleys, study.is_embedding
        self.kmeans_agrees = adjusted_rand_score(analysis.labels, analysis.kmeans.labels_) >= 0.7
        self.rules, self.has_outliers = self._rules(analysis), study.outliers is not None
        self.outliers = study.outliers if rule.shows_rows else None
        self.n_starts, self.sensitivity = len(analysis.kmeans.start_inertias_), analysis.sensitivity
        self.map_sentences = None if analysis.umap is None else analysis.umap.summary().sentences
        self.map_is_reduced, self.map_axes = analysis.map_is_reduced, analysis.map.columns
        self.map_quality, self.map_scores = analysis.quality.summary(), analysis.quality.table

        other_notes = [note for note in study.notes if note not in study.missing_notes]
        self.notes = [*analysis.table.notes, *other_notes, *study.missing_counts.describe(rule.fewest)]
        self.is_map = analysis.is_map
        shown_columns = self._shown_columns(slice(None)) & self._shown_columns(np.unique(analysis.sample_rows))
        hidden_columns = analysis.data.column_names[~shown_columns]
        self.findings = Findings(self._finding(finding, hidden_columns) for finding in analysis.findings)
        self.profiles = Profiles(analysis, rule, self._shown_columns, shown_columns)
        # A category's loadings give its levels' totals, and so by subtraction a share that is hidden.
        is_whole = self.profiles.means.reindex(analysis.data.column_names[len(self.measurements) :]).notna().all(
            axis=1
        ) & (len(self.profiles.groups) == self.n_clusters)
        self._take_loadings(
            analysis, shown_columns & np.r_[np.ones(len(self.measurements), bool), is_whole | rule.shows_rows]
        )
        evidence = analysis.choice.table[rule.allows(analysis.choice.smallest_sizes)]
        # Where a few rows make the first component, they make the sums of squares too.
        self.choice = replace(analysis.choice, table=evidence if "PC1" in self.loadings else evidence.assign(W=np.nan))
        self.favourites = analysis.choice.table[["silhouette", "gap"]].idxmax()
        valleys = analysis.choice.valleys if analysis.follows_valleys else analysis.choice.valleys.iloc[:0]
        self.doubtful_valleys = valleys.index[valleys["verdict"] != "clear"].tolist()
        # A valley's density rests on the few rows in it.
        self.valleys = valleys if rule.shows_rows else valleys[["verdict"]]
        # With the means, a correlation of two flags counts the rows that have both.
        self.correlated = self._correlated(analysis) if rule.shows_rows else None
        is_listed = rule.shows_rows and len(self.measurements) and not (analysis.data.is_sparse or self.is_embedding)
        self.column_figures = self._measurements(analysis) if is_listed else None
        names = analysis.row_labels if rule.shows_rows else None
        self.component_ends = {
            component: [name_text(names[end]) for end in (scores.argmin(), scores.argmax())]
            for component, scores in analysis.scores.items()
            if names is not None
        }
        self.crossings = self._crossings(analysis)
        bins = int(np.clip(np.sqrt(self.n_rows) / 2, 3, 80))
        self.density = None if rule.shows_rows else rule.histogram(analysis.map.to_numpy(), bins)
        self.target, self.forecast = study.target, analysis.forecast
        if self.forecast is not None and not rule.columns(as_data(self.forecast.actual.to_numpy()[:, None]))[0]:
            self.forecast = None
            self.notes.append("The forecasts would rest on too few values to be shown.")
        self.regression = None
        if analysis.outcome is not None and analysis.forecast is None:
            self.regression = self._regression(analysis, analysis.outcome.name)
        self.questionnaire = found = analysis.questionnaire
        if found and not rule.shows_rows:
            is_general = found.is_general(rule.fewest) and not found.items.column_names.isin(hidden_columns).any()
            self.questionnaire = found if is_general else None

    @property
    def forecast_scores(self) -> pd.DataFrame:
        """One date can make up a mean square, and the forecast ahead tells of the last. Ratios have no units."""
        assert self.forecast is not None
        table = self.forecast.table
        return table.assign(ahead=self.forecast.ahead) if self.rule.shows_rows else table.drop(columns="rmse")

    def _shown_columns(self, rows: Any, *, weighted: bool = True) -> Any:
        """Which columns of these rows may be summarized. A category's shares add up, so its levels go together."""
        study = self._study
        if self.rule.shows_rows:
            return np.ones(study.raw.shape[1], bool)
        weights = study.weights[rows] if weighted and study.weights is not None else None
        data, sources = study.raw.take(rows), study.encoding.sources
        shown = self.rule.columns(data) & (weights is None or self.rule.columns(data, weights))
        return ~np.isin(sources, sources[~shown])

    def _finding(self, finding: Finding, hidden_columns: pd.Index) -> Finding:
        few = finding.basis is not None and not self.rule.allows(finding.basis)
        if finding.gist and (few or any(repr(column) in finding.message for column in hidden_columns)):
            finding = replace(finding, message=finding.gist)
        return finding if self.rule.shows_rows else replace(finding, rows=(), basis=None)

    def _take_loadings(self, analysis: Analysis, shown_columns: Any) -> None:
        components = analysis.intervals.share.index
        scores = analysis.scores[components].to_numpy().T * (
            1 if analysis.weights is None else np.sqrt(analysis.weights)
        )
        shown = np.array([self.rule.squares(one) and self.rule.squares(one[analysis.sample_rows]) for one in scores])
        shown &= shown_columns.any()
        self.loadings = analysis.pca.loadings_.loc[shown_columns, components[shown]]
        self.intervals = replace(
            analysis.intervals, loadings=analysis.intervals.loadings[np.outer(shown, shown_columns).ravel()]
        )

    def _rules(self, analysis: Analysis) -> pd.DataFrame:
        """Those that apply to this table."""
        table, order = analysis.rank.table, min(len(analysis.sample_rows), len(analysis.rank.components))
        is_classic = ~table.index.isin(["factors", "detectable"])
        applies = ~(table.index.str.startswith("bai-ng") & (order < _FEWEST_FOR_BAI_NG))
        return table[applies & ~((table.index == "cv") & (order < 4)) & ~(is_classic & analysis.rank.is_trending)]

    def _measurements(self, analysis: Analysis) -> pd.DataFrame:
        cells = self._study.measured
        with running(self._study.n_jobs) as run:
            moments, totals = column_moments(run, cells, analysis.weights)
        figures = {
            "missing": np.isnan(cells.values).sum(axis=0),
            "mean": moments.mean,
            "standard deviation": standard_deviation(moments, totals),
            "least": np.fmin.reduce(cells.values).astype(np.float64),
            "greatest": np.fmax.reduce(cells.values).astype(np.float64),
        }
        return pd.DataFrame(figures, cells.column_names)

    def _correlated(self, analysis: Analysis) -> pd.DataFrame | None:
        """The sampled rows of the columns for the heat map: of many, those that the components rest on most."""
        squares = np.square(analysis.pca.loadings_[analysis.intervals.share.index].to_numpy())
        strengths = (squares.argsort(axis=0).argsort(axis=0).max(axis=1) + 1) * squares.any(axis=1)
        places = np.flatnonzero(strengths)
        places = np.sort(places[np.argsort(-strengths[places], kind="stable")[:_MOST_CORRELATED]])
        if self.is_embedding or len(places) < 2:
            return None
        cells = as_data(analysis.matrix.values[analysis.sample_rows][:, places]).dense()
        return pd.DataFrame(cells, columns=analysis.matrix.column_names[places])

    def _crossings(self, analysis: Analysis) -> list[Crossing]:
        """For each set-aside column of a few categories, best agreement first."""
        found = []
        aside = analysis.table.aside[self._study.is_analysed]
        for _, column in aside.loc[:, ~aside.columns.isin([*self.categories, self.weighted_by])].items():
            counts = column.value_counts().loc[lambda counts: counts > 0]
            if 1 < len(counts) <= min(_MOST_CATEGORIES, len(column) / 2) and self.rule.allows(counts).all():
                found.append(
                    (
                        column,
                        cross_table(
                            analysis.labels,
                            pd.RangeIndex(self.n_clusters, name="cluster"),
                            column.reset_index(drop=True),
                        ),
                    )
                )
        kept: list[tuple[pd.Series, pd.DataFrame]] = []
        for column, table in sorted(found, key=lambda pair: -pair[1].attrs["adjusted_rand"]):
            if self.rule.shows_rows or not any(_are_nested(column, other) for other, _ in kept):
                kept.append((column, table))
        return [self._crossing(table) for _, table in kept[:_MOST_CROSSINGS]]

    def _crossing(self, table: pd.DataFrame) -> Crossing:
        # A cluster's counts add up to its size: they are parts of it if it is shown, and would give it away if not.
        shown = np.array([self.rule.parts(counts) for counts in table.to_numpy()]) & self.profiles.shown_sizes[:, None]
        agreement = table.attrs["adjusted_rand"]
        return Crossing(
            table.columns.name,
            table.astype("Int64").where(shown).T,
            # It is a function of all the counts, from which a hidden one could be solved.
            agreement if shown.all() else None,
            "closely" if agreement > 0.75 else "partly" if agreement > 0.3 else None,
        )

    def _regression(self, analysis: Analysis, target: Any) -> Regression:
        found, used, classes = (
            analysis.regression,
            analysis.regression_rows,
            analysis.regression.models["null"].classes_,
        )
        outcome = (
            analysis.regression_outcome if classes is None else analysis.regression_outcome == classes[1]
        ).astype(float)
        is_general = self.rule.columns(as_data(outcome[:, None]))[0] and self.rule.squares(outcome - outcome.mean())
        hidden = analysis.data.column_names[
            ~(self._shown_columns(used, weighted=False) & self._shown_columns(slice(None)) & is_general)
        ]
        table, sentences, scored = found.table, found.summary().sentences, len(found.test_rows)
        event = None if classes is None else cell_text(classes[1]) if classes.dtype.kind == "f" else str(classes[1])
        if not self.rule.shows_rows:
            # One large error can make up a mean square. R² has no units, and so cannot give its size away.
            table, sentences = table.assign(cv_mse=np.nan, test_mse=np.nan), sentences[1:]
            if not self.rule.allows(scored) or not (classes is None or is_general):
                table, event = (
                    table.assign(**dict.fromkeys(table.filter(regex="^(test|cv)_"), np.nan)),
                    event and "one of its two values",
                )
                sentences = ["The scores would rest on too few rows to be shown."]
            elif classes is not None:
                missed = np.round(scored * (1 - table["test_accuracy"]))
                table.loc[
                    ~(self.rule.allows(missed) & self.rule.allows(scored - missed)), ["test_accuracy", "test_auc"]
                ] = np.nan
        return Regression(
            target,
            found.best,
            found.baseline,
            event,
            not found.test_rows.is_unique,
            table.round(dict.fromkeys(table.filter(like="r2"), 12)),
            found.coefficients[~found.coefficients.index.isin(hidden)],
            sentences,
            len(used) if self.rule.shows_rows else None,
            analysis.regression_left_out if self.rule.shows_rows else None,
            [cell_text(value) for value in analysis.extreme_outcomes] if self.rule.shows_rows else None,
            len(analysis.extreme_outcomes) > 0,
        )
