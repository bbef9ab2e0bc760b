"""sampling_adequacy: whether the columns are worth a factor analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._base.blas import serial_blas
from .._base.data import MatrixLike, as_data
from .._base.frames import encode_ordered
from .._base.messages import listing, notify
from .._base.running import running
from .._base.summary import Summarized, Summary
from ..correlation.matrix import Correlations
from ..correlation.pearson import unit_diagonal
from ..decomposition.factor_fit import bartlett_rows

_WORDS = {0.8: "well suited", 0.6: "suited", 0.5: "barely suited", 0: "not suited"}


@dataclass(frozen=True, eq=False, repr=False)
class SamplingAdequacy(Summarized):
    kmo: float
    items: pd.Series
    """Each column's own measure."""
    chi_square: float | None
    dof: int
    p_value: float | None
    notes: list[str]

    @property
    def finding(self) -> str:
        word = next(word for least, word in _WORDS.items() if self.kmo >= least)
        if self.p_value is not None and self.p_value >= 0.05:
            word = _WORDS[0]
        finding = f"The columns are {word} to a factor analysis: KMO {self.kmo:.2f}"
        if self.p_value is not None:
            chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
            finding += f"; Bartlett's chi-square {self.chi_square:,.1f} on {self.dof:,} degrees of freedom, {chance}"
        if len(weak := self.items.index[self.items < 0.5 - 1e-9]) and word != _WORDS[0]:
            finding += f". The KMO is below 0.5 for {listing(map(repr, weak))}"
        return f"{finding}."

    def summary(self) -> Summary:
        return Summary("Sampling adequacy", [self.finding, *self.notes], {"Columns": self.items.to_frame()})


def sampling_adequacy(
    X: MatrixLike,
    *,
    correlation: str = "pearson",
    n_samples: int | None = None,
    missing: str = "pairwise",
    sample_weight: Any = None,
    frequency_weights: bool = False,
    n_jobs: int | None = None,
) -> SamplingAdequacy:
    """Give the Kaiser-Meyer-Olkin measure and Bartlett's test of sphericity, as R's psych does.

    KMO is the share of the squared correlations in the sum of them and the squared partial correlations. It is near
    1 if common factors explain them, and near 0.5 for noise. Bartlett's test is that no two columns are correlated.

    Parameters
    ----------
    X : array or frame
    correlation, n_samples, missing, sample_weight, frequency_weights
        As in `FactorAnalysis`, but gaps are left out by pairs by default. For ratings the test uses Pearson's
        correlations in any case, since it does not hold for polychoric ones.
    n_jobs : int, optional

    Returns
    -------
    SamplingAdequacy
        With `kmo`, each column's in `items`, and the test's `chi_square`, `dof` and `p_value`.

    Examples
    --------
    >>> import lowdim
    >>> answers, _ = lowdim.datasets.make_questionnaire()
    >>> found = lowdim.sampling_adequacy(answers)
    >>> found.kmo > 0.8, found.p_value < 0.001
    (True, True)
    """
    data = as_data(encode_ordered(X), min_rows=2, dense_only="sampling_adequacy")
    with running(n_jobs) as run, serial_blas:
        found = tested = Correlations(run, data, correlation, missing, sample_weight, n_samples, frequency_weights)
        found.require_columns(2)
        if correlation == "polychoric":
            tested = Correlations(run, data, "pearson", missing, sample_weight, None, frequency_weights)
        if min(found.eigenvalues[-1], tested.eigenvalues[-1]) < 1e-12:
            raise ValueError(
                "The correlation matrix is singular or not positive definite, so there are no partial correlations. "
                "There are too few rows, or one column is a copy or a total of others."
            )
        size = len(found.matrix)
        whole, partial = (
            np.square(matrix - np.diag(np.diagonal(matrix))).sum(axis=0) + 1e-24
            for matrix in (found.matrix, unit_diagonal(np.linalg.inv(found.matrix)))
        )
    for note in found.notes:
        notify(note)
    dof, chi_square, p_value = size * (size - 1) // 2, None, None
    if tested.n_samples is not None:
        chi_square = max(float(-bartlett_rows(tested.n_samples, size, 0) * np.log(tested.eigenvalues).sum()), 0.0)
        p_value = float(stats.chi2.sf(chi_square, dof))
    items = pd.Series(whole / (whole + partial), found.kept_names, name="kmo")
    return SamplingAdequacy(float(whole.sum() / (whole + partial).sum()), items, chi_square, dof, p_value, found.notes)
