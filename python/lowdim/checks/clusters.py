"""Checks of clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from .._base import arguments
from .._base.data import Data, Integers, as_data
from .._base.missing import incomplete_rows
from ..cluster import KMeans
from ..manifold.names import MAP_MESSAGE, is_map
from ..preparation.transformer import fill_expected
from ..selection.clusters import Groups
from ..selection.segments import MOST_ROWS
from .boundaries import Labels
from .finding import Finding, verdict

GAPS_BY_CONSTRUCTION = Finding(
    "no-clusters", "not run", "Categories put gaps between rows by construction, so the gaps are no evidence."
)
GAPS_IN_A_MAP = Finding("no-clusters", "warning", MAP_MESSAGE)


def gaps_finding(supported: int, clear: int) -> Finding:
    """`clear` of the `supported` clusters have clear valleys between them."""
    more = f", and perhaps {supported}" * (supported > clear)
    return verdict(
        "no-clusters",
        supported == 1,
        "There is no evidence of clusters: no valley in the density parts the rows. "
        "The groups are useful segments, not natural kinds.",
        f"The rows have real gaps between them, which support {clear} clusters{more}."
        if clear > 1
        else f"Valleys in the density suggest {supported} clusters, but another sample may not show them all.",
    )


def no_clusters(labels: Labels, data: Data) -> Finding:
    if is_map(data.columns):
        return GAPS_IN_A_MAP
    if data.shape[0] < 9:
        return Finding("no-clusters", "not run", "The test needs at least 9 rows.")
    rows = fill_expected(data, None, labels.n_jobs)
    if data.is_sparse:
        rows = as_data(data.take(arguments.sample_rows(data.shape[0], MOST_ROWS, 0)).dense())
    metric = "cosine" if labels.metric in ("cosine", "correlation") else "euclidean"
    groups = Groups(rows, labels.scale, metric, labels.series, 0, labels.n_jobs)
    finding = gaps_finding(groups.count, groups.found.n_clear)
    if rows.shape[0] < data.shape[0]:
        return replace(finding, message=f"{finding.message} Tested on a sample of {MOST_ROWS:,} rows.")
    return finding


def local_minimum(model: KMeans, data: Data) -> Finding:
    starts, reached = len(model.start_inertias_), model.best_start_count_
    if starts < 3:
        return Finding(
            "local-minimum", "not run", "There were too few starts to compare. Raise n_init to run this check."
        )
    return verdict(
        "local-minimum",
        reached == 1 or reached < 0.15 * starts,
        f"Only {reached} of {starts} starts reached the best sum of squares, so a better partition may exist.",
        f"{reached} of {starts} starts reached the same best partition.",
    )


def imputation(model: KMeans, data: Data) -> Finding:
    return follows_gaps(model.predict(data), data)


def follows_gaps(labels: Integers, data: Data) -> Finding:
    if len(incomplete_rows(data)) == 0:
        return Finding("imputation", "not run", "No analysed row has a missing cell.")
    gaps = np.isnan(data.values)
    columns = np.argsort(-gaps.sum(axis=0), kind="stable")[:20]
    follows = []
    for column in columns[gaps[:, columns].any(axis=0)]:
        counts = pd.crosstab(labels, gaps[:, column])
        test = stats.chi2_contingency(counts, correction=False)
        if test.pvalue < 1e-3 / len(columns) and np.sqrt(test.statistic / len(labels)) > 0.3:
            follows.append(data.column_names[column])
    finding = verdict(
        "imputation",
        follows,
        f"The clusters follow which rows lack {', '.join(map(repr, follows[:3]))}. "
        "They may reflect how the data were collected.",
        "The clusters do not follow the pattern of missing cells.",
    )
    return replace(finding, gist="The clusters follow the pattern of missing cells.") if follows else finding
