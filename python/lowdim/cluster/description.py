"""describe_clusters: what sets each group of rows apart."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Integers, MatrixLike, align_rows, as_array, as_data, as_weights
from .._base.memory import require_table
from .._base.messages import counted, listing, name_text
from .._base.running import running
from .._base.summary import Summarized, Summary
from .._native import core
from ..preparation.encoding import Encoding, as_table
from .v_tests import Contrasts, RowWeights

# By default the table keeps all the columns of each cluster, up to this many lines in all.
_MOST_LINES = 2_000_000
# A smaller v-test is common in a random group.
_TELLING = 2


@dataclass(frozen=True, eq=False, repr=False)
class ClusterDescription(Summarized):
    table: pd.DataFrame
    """A line for each cluster and column, or level of a category. Within a cluster, the highest `v_test` is first."""
    sizes: pd.Series
    typical: pd.DataFrame
    """For each cluster, the rows nearest to its mean: `cluster`, `row`, `position` and `distance`."""
    notes: list[str]
    is_of_counts: bool
    """Whether most cells are zero and none is negative, so that what a cluster lacks says little."""
    weight_shares: pd.Series | None = None
    """Each cluster's share of the total weight, if there are weights."""

    def top(self, n: int = 10) -> pd.DataFrame:
        """Give the `n` columns or levels in which each cluster is highest: its terms, or its marker genes."""
        higher = self.table[self.table["v_test"] > 0]
        leading = higher.groupby("cluster", sort=False).head(arguments.integer("n", n))
        names = {cluster: pd.Series(trait_names(lines)) for cluster, lines in leading.groupby("cluster", sort=False)}
        return pd.DataFrame(names, columns=self.sizes.index)

    def _repr_html_(self) -> str:
        leading = self.table.groupby("cluster", sort=False).head(3).set_index("cluster")
        return replace(self.summary(), tables={"Highest traits": leading})._repr_html_()

    def _sentence(self, cluster: Any, lines: pd.DataFrame) -> str:
        lines = lines[(lines["v_test"] if self.is_of_counts else lines["v_test"].abs()) >= _TELLING]
        # A category is told by the levels that a group has.
        lines = lines[lines["level"].isna() | (lines["v_test"] > 0)]
        lines = lines.iloc[
            np.argsort(-lines["v_test"].abs().to_numpy(), kind="stable")[: 8 if self.is_of_counts else 4]
        ]
        traits = [
            f"{name} ({line.mean:.0%} against {line.overall_mean:.0%})"
            if pd.notna(line.level)
            else name
            if self.is_of_counts
            else f"{'high' if line.v_test > 0 else 'low'} {name} ({_against(line.mean, line.overall_mean)})"
            for name, line in zip(trait_names(lines), lines.itertuples(), strict=True)
        ]
        size = counted(int(self.sizes[cluster]), "row")
        if self.weight_shares is not None:
            size += f", {self.weight_shares[cluster]:.0%} of the weight"
        title = "Noise" if cluster == -1 else f"Cluster {name_text(cluster)}"
        return f"{title} ({size}): {', '.join(traits) or 'nothing stands out'}."

    def summary(self) -> Summary:
        """Name what most sets each cluster apart, and its most typical rows."""
        sentences, shown = [], self.sizes.index[:40]
        for cluster in shown:
            sentences.append(self._sentence(cluster, self.table[self.table["cluster"] == cluster]))
            rows = self.typical[self.typical["cluster"] == cluster].head(3)
            if cluster != -1 and len(rows) and rows["row"].dtype.kind not in "iu":
                sentences[-1] += f" Typical: {'; '.join(name_text(row)[:80] for row in rows['row'])}."
        if more := len(self.sizes) - len(shown):
            sentences.append(f"{counted(more, 'more cluster')} in `table`.")
        caution = "Clusters that were found in these columns were made to differ, so the differences prove nothing."
        return Summary("What sets each cluster apart", [*sentences, *self.notes, caution])


def trait_names(lines: pd.DataFrame) -> list[str]:
    return [
        name_text(column) if pd.isna(level) else f"{name_text(column)}={name_text(level)}"
        for column, level in zip(lines["column"], lines["level"], strict=True)
    ]


def _against(mean: float, overall: float) -> str:
    """To the same place: the third digit of the larger, or the second of their difference."""
    larger, apart = max(abs(mean), abs(overall)), abs(mean - overall) or abs(mean) or 1
    if not 1e-4 < larger < 1e15:
        return f"{mean:.4g} against {overall:.4g}"
    places = max(2 - int(np.floor(np.log10(larger))), 1 - int(np.floor(np.log10(apart))), 0)
    return f"{mean:z,.{places}f} against {overall:z,.{places}f}"


def read_groups(labels: Any, index: pd.Index | None, rows: int) -> tuple[Integers, pd.Index]:
    """Each row's group, or -1 if its label is missing; and the groups' names. A Series is matched by its names."""
    labels = align_rows(labels, index, "labels")
    values = labels if isinstance(labels, pd.Series | pd.Categorical) else as_array(labels, "labels")
    if values.shape != (rows,):
        raise ValueError(f"labels must have shape ({rows},), one per row, not {values.shape}.")
    codes, names = pd.factorize(values, sort=True)
    if len(names) == 0:
        raise ValueError("labels has only missing values.")
    return codes, pd.Index(np.asarray(names), name="cluster")


def _split_columns(table: pd.DataFrame | Data) -> tuple[Data | None, list[pd.Series]]:
    """The measurements, and the categories."""
    if isinstance(table, Data):
        return table, []
    encoding = Encoding.of(table, "auto", None)
    categories = [table.iloc[:, place] for place in encoding.categorical]
    return as_data(table.iloc[:, encoding.measured]) if len(encoding.measured) else None, categories


def describe_clusters(
    X: MatrixLike,
    labels: Any,
    *,
    sample_weight: Any = None,
    frequency_weights: bool = False,
    columns: Iterable[Any] | None = None,
    n_columns: int | None = None,
    n_typical: int = 5,
    n_jobs: int | None = None,
) -> ClusterDescription:
    """Say what sets each group of rows apart, as FactoMineR's `catdes` does.

    A v-test is a group's mean less the overall mean, over its standard error in a random group of that size. For a
    category, it is the normal deviate of the hypergeometric p-value. Missing cells are left out column by column.

    The p-values hold for groups that were fixed without these columns. Clusters that were found in them were made to
    differ, and get tiny p-values even in pure noise. Use them to rank the columns. `check` says if groups exist.

    Parameters
    ----------
    X : array, frame or sparse matrix
        It need not be the table that was clustered, and may hold categories. Normalize counts first.
    labels : array or Series
        Of any type. HDBSCAN's noise, -1, is described as a group. Rows with a missing label are left out.
    sample_weight : array, optional
        For the means, the shares and the v-tests. Rows of weight zero are left out.
    frequency_weights : bool, default False
        Whether each weight counts identical rows. By default they are sampling weights, whose scale does not matter.
    columns : list, optional
        Names for the columns of a matrix, such as a vocabulary.
    n_columns : int, optional
        Keep only so many lines for each cluster, those of largest absolute v-test. By default all are kept, up to
        2,000,000 lines in all.
    n_typical : int, default 5
    n_jobs : int, optional

    Returns
    -------
    ClusterDescription
        With `table`, `sizes`, `weight_shares`, `typical` and `top(n)`. The table has `cluster`, `column`, `level`,
        `v_test`, `p_value`, `mean`, `overall_mean`, and the shares of cells that are not zero, `present` and
        `overall_present`.
        A group with no observed cell in a column has no mean there, and a v-test of 0.

    Examples
    --------
    >>> import lowdim, pandas as pd
    >>> X = pd.DataFrame({"size": [1, 2, 3, 7, 8, 9], "age": [5, 3, 4, 1, 2, 3]})
    >>> found = lowdim.describe_clusters(X, ["a", "a", "a", "b", "b", "b"])
    >>> found.table[["cluster", "column", "v_test"]].round(2)
      cluster column  v_test
    0       a    age    1.73
    1       a   size   -2.16
    2       b   size    2.16
    3       b    age   -1.73
    """
    table, typical_count = as_table(X), arguments.integer("n_typical", n_typical, 0)
    most = None if n_columns is None else arguments.integer("n_columns", n_columns)
    weights, are_frequencies = as_weights(sample_weight, table), arguments.flag("frequency_weights", frequency_weights)
    codes, names = read_groups(labels, table.index, table.shape[0])
    data, categories = _split_columns(table)
    if columns is not None:
        given = pd.Index([] if isinstance(columns, str) or not isinstance(columns, Iterable) else list(columns))
        if data is None or categories or len(given) != data.shape[1]:
            raise ValueError(f"columns must name each of the {table.shape[1]} columns of a numeric X.")
        data = replace(data, columns=given)
    row_names = pd.RangeIndex(len(codes)) if table.index is None else table.index
    with running(n_jobs) as run:
        return build_description(
            run, data, categories, RowWeights(weights, are_frequencies), codes, names, row_names, most, typical_count
        )


def build_description(
    run: core.Runner,
    data: Data | None,
    categories: list[pd.Series],
    weights: RowWeights,
    codes: Integers,
    names: pd.Index,
    row_names: pd.Index,
    most: int | None = None,
    typical_count: int = 5,
) -> ClusterDescription:
    """Rows whose code is -1 or whose weight is zero are left out."""
    is_described, notes = codes >= 0, []
    if not is_described.all():
        notes.append(f"Left out {counted(int((~is_described).sum()), 'row')} without a label.")
    if weights.values is not None:
        if not weights.values.all():
            notes.append(f"Left out {counted(int((weights.values == 0).sum()), 'row')} of weight zero.")
        is_described &= weights.values > 0
        if not is_described.any():
            raise ValueError("sample_weight is zero in every row that has a label.")
        values = weights.values[is_described]
        if not weights.are_frequencies:
            values = values / values.max()
        weights = weights._replace(values=None if (values == 1).all() else values)
    positions = np.flatnonzero(is_described)
    if len(positions) < len(codes):
        data, categories = data and data.take(positions), [cells.iloc[positions] for cells in categories]
        categories = [cells for cells in categories if cells.notna().any()]
    used_codes, codes = np.unique(codes[positions], return_inverse=True)
    names, contrasts = names[used_codes], Contrasts(run, data, categories, weights)
    kept = most or max(_MOST_LINES // len(names), 1)
    if most is None and kept < len(contrasts.traits):
        notes.append(f"The table keeps each cluster's {kept:,} most telling columns. `n_columns` changes that.")
    if contrasts.unobserved:
        notes.append(f"No cell is observed in {listing(map(repr, contrasts.unobserved))}.")
    require_table(len(names) * min(kept, len(contrasts.traits)), 18)
    sizes = np.bincount(codes)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    lines, typical = (
        pd.concat(parts, keys=names).reset_index(level=0).reset_index(drop=True)
        for parts in zip(*(contrasts.describe(rows, kept, typical_count) for rows in groups), strict=True)
    )
    typical["position"] = positions[typical["position"]]
    typical.insert(1, "row", row_names[typical["position"]].to_flat_index())
    shares = None
    if weights.values is not None:
        shares = pd.Series(np.bincount(codes, weights.values) / weights.values.sum(), names, name="weight_share")
    size_series = pd.Series(sizes, names, name="size")
    return ClusterDescription(lines, size_series, typical, notes, contrasts.is_of_counts, shares)
