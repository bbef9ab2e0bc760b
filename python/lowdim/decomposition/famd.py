"""Factor analysis of mixed data (Escofier, 1979; Pagès, 2004)."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Floats, MatrixLike, as_weights, rescale_small_weights
from .._base.estimator import Transformer
from .._base.messages import counted, listing
from .._base.missing import empty_rows, incomplete_rows
from .._base.stored import fields
from .._base.summary import Summary
from ..preparation import Preparation
from ..preparation.encoding import as_table
from .pca import PCA


def _of_pca(name: str) -> property:
    def get(model: FAMD) -> Any:
        model._require_fit()
        return getattr(model._pca, name)

    return property(get, doc=f"As `PCA.{name}`, with a column for each measurement and for each level.")


class FAMD(Transformer):
    """Principal components of measurements and categories together, with the numbers of FactoMineR's `FAMD`.

    Measurements are standardized, and each level's indicator is divided by the square root of its share, so that
    a column of either kind can add at most 1 to a component. With categories alone this is multiple correspondence
    analysis, and the numbers are those of FactoMineR's `MCA`.

    Parameters
    ----------
    n_components : int, float or None, default None
        A number of components, or a share of the variance to reach. None keeps all.
    categorical : "auto" or list of columns, default "auto"
        As in `Preparation`.
    missing : {"error", "impute"}, default "error"
        As in `PCA`.
    n_jobs : int, optional

    Attributes
    ----------
    explained_variance_, sdev_ : ndarray
        FactoMineR's eigenvalues, with the divisor n, and their square roots.
    explained_variance_ratio_, components_, importance_, loadings_, correlations_, contributions_, cos2_
        As in `PCA`. Indicators are called column=level.
    categories_ : dict
    n_components_, n_samples_ : int

    Examples
    --------
    >>> import lowdim, pandas as pd
    >>> frame = pd.DataFrame({"wage": [1.0, 1.0, 3.0, 3.0], "sector": ["farm", "farm", "mill", "mill"]})
    >>> model = lowdim.FAMD().fit(frame)
    >>> model.explained_variance_.round(6), list(model.loadings_.index)
    (array([2.]), ['wage', 'sector=farm', 'sector=mill'])
    """

    _stored = fields(
        "explained_variance_", "sdev_", "n_components_", preparation="_preparation", pca="_pca", stretch="_stretch"
    )

    components_, explained_variance_ratio_ = _of_pca("components_"), _of_pca("explained_variance_ratio_")
    singular_values_, n_samples_ = _of_pca("singular_values_"), _of_pca("n_samples_")
    loadings_, correlations_ = _of_pca("loadings_"), _of_pca("correlations_")
    contributions_, cos2_ = _of_pca("contributions_"), _of_pca("cos2_")

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        categorical: Any = "auto",
        missing: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.categorical = categorical
        self.missing = missing
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of `X`. Weights count rows, or if their mean is below 0.9 are scaled to 1."""
        imputes = arguments.choice("missing", self.missing, ("error", "impute")) == "impute"
        if isinstance(self.n_components, str):
            raise ValueError(f"n_components must be a number, a share or None, not {self.n_components!r}.")
        table = as_table(X, "FAMD")
        table = self._read(table, min_rows=2) if isinstance(table, Data) else table
        self._preparation = Preparation(
            categorical=self.categorical, missing="keep" if imputes else "error", n_jobs=self.n_jobs
        )
        data = self._preparation.fit(table, sample_weight=sample_weight)._matrix(table)
        weights, encoding = rescale_small_weights(as_weights(sample_weight, data)), self._preparation._encoding
        count = float((~empty_rows(data) * (1 if weights is None else weights)).sum())
        # From the divisor n - 1 to n. MCA also takes the mean over its columns, where FAMD takes the sum.
        self._stretch = float(
            np.sqrt(count / max(count - 1, 1e-300) / (1 if len(encoding.measured) else len(encoding.levels)))
        )
        # Imputed indicators add up only nearly, which is no component.
        most = min(data.shape[0], data.shape[1] - len(encoding.levels))
        wanted = most if self.n_components is None and most > 0 and len(incomplete_rows(data)) else self.n_components
        self._pca = PCA(wanted, missing=self.missing, n_jobs=self.n_jobs).set_output(transform="default")
        self._pca.fit(self._stretched(data), sample_weight=weights)
        self.sdev_ = self._pca.sdev_ * np.sqrt((count - 1) / count)
        self.explained_variance_, self.n_components_ = np.square(self.sdev_), self._pca.n_components_
        self._remember_columns(table)
        return self

    def _stretched(self, data: Data) -> Data:
        return data.with_values(data.values * self._stretch, data.index)

    def _prepared(self, X: MatrixLike) -> Data:
        self._require_fit()
        self._check_columns(table := as_table(X, "FAMD"))
        return self._stretched(self._preparation._matrix(table))

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The levels of each categorical column."""
        self._require_fit()
        return self._preparation.categories_

    @property
    def importance_(self) -> pd.DataFrame:
        """Each component's standard deviation and share."""
        self._require_fit()
        return self._pca.importance_.assign(sdev=self.sdev_)

    def transform(self, X: MatrixLike) -> Floats:
        """Give the coordinates of rows, as an array. `scores` gives them as a named table."""
        data = self._prepared(X)
        return self._pca.transform(data)

    def scores(self, X: MatrixLike) -> pd.DataFrame:
        """Give the result of `transform` as a table with the rows' names."""
        data = self._prepared(X)
        return self._pca.scores(data)

    def row_contributions(self, X: MatrixLike) -> pd.DataFrame:
        """Give each row's share of each component's sum of squares in `X`."""
        data = self._prepared(X)
        return self._pca.row_contributions(data)

    def row_cos2(self, X: MatrixLike) -> pd.DataFrame:
        """Give the share of each row's squared distance from the centre that each component carries."""
        data = self._prepared(X)
        return self._pca.row_cos2(data)

    def extremes(self, X: MatrixLike, component: int | str = "PC1", n: int = 5) -> pd.DataFrame:
        """List the `n` lowest and the `n` highest rows on a component."""
        data = self._prepared(X)
        return self._pca.extremes(data, component, n)

    def orient(self, column: Any = None, component: int | str = "PC1", **columns: Any) -> Self:
        """Flip components so that chosen columns or levels load positively, as `PCA.orient` does."""
        self._require_fit()
        self._pca.orient(column, component, **columns)
        return self

    def summary(self) -> Summary:
        """Summarize the fit: the importance table, and the loadings of the first components."""
        importance, summary, encoding = self.importance_.head(10), self._pca.summary(), self._preparation._encoding
        columns = listing(
            [counted(len(encoding.measured), "measurement"), counted(len(encoding.levels), "categorical column")]
        )
        title = f"FAMD: {counted(self.n_components_, 'component')} of {counted(self.n_samples_, 'row')} in {columns}"
        return replace(summary, title=title, tables=summary.tables | {"Importance": importance})
