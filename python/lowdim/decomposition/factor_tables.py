"""The named tables of a fitted factor model."""

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Floats
from .._base.estimator import Transformer, numbered
from .._base.messages import counted, listing
from .._base.summary import Summary
from .factor_fit import FitIndices
from .factor_search import LEAST_UNIQUENESS

SALIENT = 0.3
"""The usual size from which a loading is read."""


class FactorTables(Transformer):
    rotation: str | None
    correlation: str
    n_samples: int | None
    chi_square_: float | None
    p_value_: float | None
    dof_: int
    identified_: bool
    _loadings: Floats
    _uniquenesses: Floats
    _correlations: Floats
    _score_weights: Floats
    _indices: Floats = np.empty((0, len(FitIndices._fields)))
    """A row of `FitIndices` for the plain test, and perhaps one for the corrected."""
    _notes: tuple[str, ...] = ()

    def _by_factor(self, values: Floats) -> pd.DataFrame:
        names = self._column_names
        return pd.DataFrame(values.copy(), names, numbered("Factor", self.n_components_))

    @property
    def loadings_(self) -> pd.DataFrame:
        self._require_fit()
        return self._by_factor(self._loadings)

    @property
    def score_weights_(self) -> pd.DataFrame:
        """Standardized rows times these are their scores."""
        self._require_fit()
        return self._by_factor(self._score_weights)

    @property
    def factor_correlations_(self) -> pd.DataFrame:
        factors = self.loadings_.columns
        return pd.DataFrame(self._correlations.copy(), factors, factors)

    @property
    def uniquenesses_(self) -> pd.Series:
        names = self._column_names
        return pd.Series(self._uniquenesses.copy(), names, name="uniqueness")

    @property
    def communalities_(self) -> pd.Series:
        return (1 - self.uniquenesses_).rename("communality")

    @property
    def heywood_(self) -> pd.Series:
        return (self.uniquenesses_ < LEAST_UNIQUENESS * (1 + 1e-6)).rename("heywood")

    @property
    def importance_(self) -> pd.DataFrame:
        """The variance that each factor explains. Correlated factors split what they share, as in psych."""
        factors = self.loadings_.columns
        variance = np.einsum("ic,cd,id->c", self._loadings, self._correlations, self._loadings)
        share = variance / self.n_features_in_
        return pd.DataFrame({"variance": variance, "share": share, "cumulative": share.cumsum()}, factors)

    @property
    def fit_indices_(self) -> pd.DataFrame:
        self._require_fit()
        table = pd.DataFrame(self._indices.copy(), ["plain", "corrected"][: len(self._indices)], FitIndices._fields)
        return table.dropna() if len(table) > 1 else table.dropna(axis=1)

    def _plain_index(self, name: str) -> float | None:
        self._require_fit()
        found = getattr(FitIndices(*self._indices[:1].ravel()), name)
        return None if np.isnan(found) else float(found)

    @property
    def rmsea_(self) -> float | None:
        return self._plain_index("rmsea")

    @property
    def rmsea_interval_(self) -> tuple[float | None, float | None] | None:
        return None if self.rmsea_ is None else (self._plain_index("rmsea_lower"), self._plain_index("rmsea_upper"))

    @property
    def tli_(self) -> float | None:
        return self._plain_index("tli")

    @property
    def rmsr_(self) -> float | None:
        return self._plain_index("rmsr")

    def sorted_loadings(self, cut: float = SALIENT) -> pd.DataFrame:
        """Give the loadings as papers print them: by each column's strongest factor, with NaN for those below `cut`."""
        loadings, sizes = self.loadings_, np.abs(self._loadings)
        shown = loadings.where(sizes >= arguments.number("cut", cut, 0, 1))
        order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1), sizes.max(axis=1) < cut))
        return shown.assign(communality=1 - self._uniquenesses).iloc[order]

    def _cautions(self) -> list[str]:
        cautions = list(self._notes)
        if not self.identified_:
            cautions.append("One factor is not identified by fewer than three columns: other loadings fit as well.")
        elif self.heywood_.any():
            names = listing(map(repr, self.heywood_.index[self.heywood_]))
            cautions.append(
                f"Heywood case: the uniqueness of {names} is at its lower bound, so the solution is improper."
            )
        if self.chi_square_ is None and len(self._indices) < 2:
            is_unknown = self.n_samples is None and self.correlation == "precomputed"
            reason = "n_samples was not given" if is_unknown else "The correlation matrix is singular"
            cautions.append(f"{reason}, so there is no test of fit.")
        return cautions

    def _fit_sentences(self) -> list[str]:
        if self.p_value_ is None:
            return []
        best = FitIndices(*self._indices[-1]) if len(self._indices) else FitIndices(self.chi_square_ or 0)
        chance = f"p = {self.p_value_:.3g}" if self.p_value_ else "p < 1e-300"
        test = f"chi-square {best.chi_square:.2f} on {self.dof_} degrees of freedom, {chance}"
        sentences = [f"Test that these factors are enough: {test}."]
        if len(self._indices):
            rmsea = f"RMSEA {best.rmsea:.3f} (90% interval {best.rmsea_lower:.3f} to {best.rmsea_upper:.3f})"
            sentences.append(f"{rmsea}, TLI {best.tli:.3f}, RMSR {best.rmsr:.3f}.")
        if len(self._indices) > 1:
            sentences.append(
                "These allow for correlations that are noisier than the plain test, which is R's, assumes."
            )
        return sentences

    def summary(self) -> Summary:
        """Summarize the fit: the test and the indices, the loadings and the uniquenesses."""
        tables = {"Loadings": self.loadings_.assign(uniqueness=self._uniquenesses)}
        if self.rotation in ("promax", "oblimin"):
            tables["Factor correlations"] = self.factor_correlations_
        if len(self._indices) > 1:
            tables["Fit"] = self.fit_indices_
        return Summary(
            f"Factor analysis: {counted(self.n_components_, 'factor')}, {self.rotation or 'no'} rotation",
            self._fit_sentences() + self._cautions(),
            tables,
        )
