"""The named tables of a fitted K-means."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from .._base import arguments
from .._base.data import Floats, Integers, align_rows
from .._base.messages import counted
from .._base.summary import Summary, format_number
from .centres import CentreModel


def cross_table(found: Integers, clusters: pd.Index, labels: pd.Series) -> pd.DataFrame:
    present = labels.notna().to_numpy()
    # Beside the word for a missing label, only text can be sorted.
    names = labels.to_numpy(object) if present.all() else np.where(present, labels.astype(str), "(missing)")
    table = pd.crosstab(found, names).reindex(clusters, fill_value=0).rename_axis(columns=labels.name)
    present = present & (found >= 0)
    table.attrs["adjusted_rand"] = float(adjusted_rand_score(pd.factorize(labels[present])[0], found[present]))
    return table


def compute_relative_inertias(inertias: Floats, total: float) -> Floats:
    return inertias / total if total > 0 else np.ones_like(inertias)


class KMeansTables(CentreModel):
    scale: bool
    labels_: Integers
    sizes_: Integers
    within_ss_: Floats
    start_inertias_: Floats
    inertia_: float
    between_ss_: float
    total_ss_: float
    n_iter_: int
    converged_: bool
    _index: pd.Index | None
    _relative_inertias: Floats | None = None
    """Each start's W over the total sum of squares. It is finite even where those two overflow."""
    _mean: Floats
    _deviation: Floats

    def members(self) -> dict[int, list[Any]]:
        """List the row names in each cluster, or the row numbers if the input had no names."""
        clusters = self._cluster_names
        labels = np.asarray(self.labels_)
        names = pd.RangeIndex(len(labels)) if self._index is None else self._index
        groups = np.split(
            np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :], np.cumsum(self.sizes_)[:-1]
        )
        return {cluster: names[rows].tolist() for cluster, rows in zip(clusters, groups, strict=True)}

    def profile(self, units: str = "raw") -> pd.DataFrame:
        """Give the centres as a table with a row per cluster.

        Parameters
        ----------
        units : {"raw", "standard"}, default "raw"
            The input's units, or standard deviations from each column's mean.
        """
        index = self._cluster_names
        centres = self.cluster_centers_.copy()
        if arguments.choice("units", units, ("raw", "standard")) == "standard":
            if self._spherical:
                raise ValueError("Cosine centres are directions, so they have no standard units.")
            centres = (centres - self._mean) / np.where(self._deviation > 0, self._deviation, np.inf)
        return pd.DataFrame(centres, index=index, columns=self._column_names)

    def distinctions(self, n: int = 5) -> pd.DataFrame:
        """List the `n` columns that most set each cluster apart.

        They are ranked by the v-test: the cluster's mean less the overall mean, over its standard error in a
        random group of that size. It describes; it is no test, since the clusters were made to differ.
        """
        standard, rows = self.profile("standard").to_numpy(), int(self.sizes_.sum())
        errors = np.sqrt((rows - self.sizes_) / rows / np.maximum(self.sizes_, 1))[:, None]
        tests = standard / np.where((errors > 0) & (self.sizes_[:, None] > 0), errors, np.inf)
        columns = np.argsort(-np.abs(tests), axis=1, kind="stable")[:, : arguments.integer("n", n)]
        clusters, columns = np.arange(len(tests)).repeat(columns.shape[1]), columns.ravel()
        table = {
            "mean": self.cluster_centers_[clusters, columns],
            "overall_mean": self._mean[columns],
            "deviations": standard[clusters, columns],
            "v_test": tests[clusters, columns],
        }
        return pd.DataFrame(
            table, pd.MultiIndex.from_arrays([clusters, self._column_names[columns]], names=["cluster", "column"])
        )

    def crosstab(self, known: Any) -> pd.DataFrame:
        """Count the fitted rows by cluster and by a known label. `attrs["adjusted_rand"]` is their agreement."""
        clusters, found = self._cluster_names, np.asarray(self.labels_)
        labels = pd.Series(align_rows(known, self._index, "known"))
        if len(labels) != len(found):
            raise ValueError(f"known must have one label for each of the {len(found)} fitted rows.")
        return cross_table(found, clusters, labels)

    @property
    def best_start_count_(self) -> int:
        """How many starts reached the best W."""
        self._require_fit()
        inertias = self._get_relative_inertias()
        return int((inertias <= inertias.min() * (1 + 1e-9)).sum())

    def _get_relative_inertias(self) -> Floats:
        if self._relative_inertias is not None:
            return self._relative_inertias
        return compute_relative_inertias(self.start_inertias_, self.total_ss_)

    def summary(self) -> Summary:
        """Summarize the fit: sizes, sums of squares, starts and centres."""
        clusters = pd.DataFrame({"size": self.sizes_, "within_ss": self.within_ss_}, index=self._cluster_names)
        share = max(1 - float(self._get_relative_inertias().min()), 0.0)
        sentences = [
            f"Within-cluster sum of squares W = {format_number(self.inertia_)}; between / total = {share:.1%}.",
            f"{self.best_start_count_} of {counted(len(self.start_inertias_), 'start')} reached this W.",
        ]
        if not self.converged_:
            sentences.append(f"The best start did not converge in {self.n_iter_} passes.")
        tables = {"Clusters": clusters, "Centres in the input's units": self.profile().T}
        if not self._spherical:
            tables["Centres in standard deviations from the mean"] = self.profile("standard").T
        columns = counted(self.n_features_in_, "standardized column" if self.scale else "column")
        title = f"K-means: {counted(len(clusters), 'cluster')} of {counted(int(self.sizes_.sum()), 'row')} in {columns}"
        return Summary(title, sentences, tables)
