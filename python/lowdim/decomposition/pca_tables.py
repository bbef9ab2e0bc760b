"""The named tables of a fitted PCA."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.axes import combine
from .._base.data import Floats, MatrixLike, as_data
from .._base.estimator import numbered
from .._base.memory import require_table
from .._base.messages import counted
from .._base.running import running
from .._base.summary import Summary
from .components import ComponentModel


def column_groups(groups: Any, columns: pd.Index) -> pd.Series:
    """`groups` maps columns to groups, or lists a group for each. A column that it lacks is in the group "other"."""
    if isinstance(groups, Mapping | pd.Series):
        named = pd.Series(groups, dtype=object)
        if not columns.isin(named.index).any():
            raise ValueError("groups must map the columns' names to their groups, but it names none of them.")
        return named[~named.index.duplicated()].reindex(columns).fillna("other").rename("group")
    if np.shape(groups) != columns.shape:
        raise ValueError(f"groups must map columns to groups, or have an entry for each of the {len(columns)} columns.")
    return pd.Series(list(groups), columns, object, "group")


def r_squared_table(shares: pd.DataFrame, groups: Any) -> pd.DataFrame:
    table = shares.assign(total=shares.sum(axis=1).clip(upper=1))
    if groups is None:
        return table
    return table.groupby(column_groups(groups, table.index).to_numpy(), sort=False).mean().rename_axis("group")


class PCATables(ComponentModel):
    scale: bool
    components_: Floats
    explained_variance_ratio_: Floats
    n_samples_: int
    _spread: Floats
    """The standard deviation of each column, in working coordinates."""

    def _table(self, values: Floats, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(values, index=index, columns=numbered("PC", self.n_components_))

    @property
    def importance_(self) -> pd.DataFrame:
        """R's importance table, with a row per component."""
        self._require_fit()
        share = self.explained_variance_ratio_
        columns = {"sdev": self.sdev_, "share": share, "cumulative": np.cumsum(share)}
        return pd.DataFrame(columns, index=numbered("PC", self.n_components_))

    @property
    def loadings_(self) -> pd.DataFrame:
        """The unit eigenvectors: R's `rotation`."""
        names = self._column_names
        return self._table(self._vectors.copy(), names)

    @property
    def correlations_(self) -> pd.DataFrame:
        """The correlation of each column with each component; zero for a constant column."""
        spread = np.where(self.loadings_.any(axis=1) & (self._spread > 0), self._spread, np.inf)
        return (self.loadings_ * (self.sdev_ * self._coordinates.gain) / spread[:, None]).clip(-1, 1)

    @property
    def contributions_(self) -> pd.DataFrame:
        """Each column's share of each component. The shares of a component add up to 1."""
        return self.loadings_**2

    @property
    def cos2_(self) -> pd.DataFrame:
        """The share of each column's variance that each component carries."""
        return self.correlations_**2

    def r_squared(self, groups: Any = None) -> pd.DataFrame:
        """Give `cos2_`, which is each column's R² on each component, with its total; or the means within `groups`.

        `groups` maps columns to groups, or lists a group for each.
        """
        return r_squared_table(self.cos2_, groups)

    def _scores(self, X: MatrixLike, whiten: bool) -> pd.DataFrame:
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            return self._table(self._project(run, self._complete(run, data), whiten), data.row_names)

    def scores(self, X: MatrixLike) -> pd.DataFrame:
        """Give the result of `transform` as a table with the rows' names."""
        return self._scores(X, self.whiten)

    def residuals(self, X: MatrixLike) -> pd.DataFrame:
        """Give each row less its projection on the components, in the input's units. A missing cell stays missing."""
        data = self._read_new(X)
        require_table(*data.shape, 24)
        coordinates = self._coordinates
        with running(self.n_jobs) as run:
            scores = np.nan_to_num(self._project(run, self._complete(run, data), False))
            fitted = combine(
                run, as_data(scores), self._vectors.T * np.where(np.isinf(coordinates.scale), 0, coordinates.scale)
            )
        left = (data.dense() - coordinates.origin - fitted).astype(data.dtype, copy=False)
        return pd.DataFrame(left, data.row_names, self._column_names)

    def row_contributions(self, X: MatrixLike) -> pd.DataFrame:
        """Give each row's share of each component's sum of squares in `X`."""
        squares = self._scores(X, True).astype(np.float64) ** 2
        return (squares / squares.sum()).fillna(0)

    def row_cos2(self, X: MatrixLike) -> pd.DataFrame:
        """Give the share of each row's squared distance from the centre that each component carries."""
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            data = self._complete(run, data)
            lengths = self._distances_from_centre(run, data)
            cosines = self._project(run, data, False) / np.where(lengths > 0, lengths, np.inf)[:, None]
        return self._table(np.square(cosines), data.row_names)

    def extremes(self, X: MatrixLike, component: int | str = "PC1", n: int = 5) -> pd.DataFrame:
        """List the `n` lowest and the `n` highest rows on a component, given by name or counted from 1."""
        scores = self.scores(X).iloc[:, self._position_of(component)]
        count = arguments.integer("n", n)
        ends = {"lowest": scores.nsmallest(count), "highest": scores.nlargest(count)}
        return pd.concat([end.to_frame("score").assign(end=name) for name, end in ends.items()])

    def orient(self, column: Any = None, component: int | str = "PC1", **columns: Any) -> Self:
        """Flip components so that chosen columns load positively. No fit or distance changes.

        Examples
        --------
        >>> import lowdim
        >>> model = lowdim.PCA().fit([[-2, 1], [2, -1], [0, 0.1]])
        >>> bool(model.orient("x1").loadings_.loc["x1", "PC1"] > 0)
        True
        >>> bool(model.orient(PC1="x0", PC2="x1").loadings_.loc["x0", "PC1"] > 0)
        True
        """
        loadings = self.loadings_
        choices: dict[Any, Any] = columns if column is None else {component: column, **columns}
        signs = np.ones(self.n_components_)
        for chosen, name in choices.items():
            if name not in loadings.index:
                raise ValueError(f"There is no column named {name!r}.")
            position = self._position_of(chosen)
            signs[position] = -1 if loadings.loc[[name]].iloc[0, position] < 0 else 1
        self._vectors = self._vectors * signs
        self.components_ = self.components_ * signs[:, None].astype(self.components_.dtype)
        return self

    def _position_of(self, component: int | str) -> int:
        if isinstance(component, str):
            names = numbered("PC", self.n_components_)
            if component not in names:
                raise ValueError(f"component must be one of PC1 to {names[-1]}, not {component!r}.")
            return names.get_loc(component)
        return arguments.integer("component", component, 1, self.n_components_) - 1

    def summary(self) -> Summary:
        """Summarize the fit: the importance table, and the loadings of the first components."""
        importance, loadings = self.importance_.head(10), self.loadings_.iloc[:, :5]
        columns = counted(self.n_features_in_, "standardized column" if self.scale else "column")
        title = f"PCA: {counted(self.n_components_, 'component')} of {counted(self.n_samples_, 'row')} in {columns}"
        shares = ", ".join(f"{name} {share:.1%}" for name, share in importance["share"].head(3).items())
        heading = "Loadings"
        if len(loadings) > 20:
            heading = "Loadings of the columns that weigh most"
            leaders = np.argsort(-loadings.abs().to_numpy(), axis=0, kind="stable")[:4]
            loadings = loadings.iloc[pd.unique(leaders.T.ravel())]
        return Summary(title, [f"Share of variance: {shares}."], {"Importance": importance, heading: loadings})
