"""A questionnaire from its items to its scales, for the report and for `lowdim factors`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from .._base.blas import serial_blas
from .._base.data import Data, Floats, as_data
from .._base.messages import Notice, counted, listing
from .._base.running import running
from ..checks import factors
from ..checks.findings import Findings
from ..correlation.matrix import Correlations
from ..correlation.ordinal import count_levels, is_rating
from ..correlation.published import read_covariance
from ..decomposition import FactorAnalysis
from ..decomposition.factor import most_factors
from ..decomposition.factor_tables import SALIENT
from ..preparation.encoding import as_table
from ..preparation.study import Study
from ..questionnaires import reliability, sampling_adequacy
from ..questionnaires.adequacy import SamplingAdequacy
from ..selection import choose_rank
from ..selection.rank import RankChoice

SAMPLE_ROWS = 2000


def rating_columns(study: Study) -> Any:
    """Which measurements are the items of a questionnaire: none, unless two thirds of them are ratings."""
    if study.raw.is_sparse or len(study.measurements) < 3:
        return np.zeros(len(study.measurements), bool)
    is_item = is_rating(study.measured.values) & ~study.measurements.isin(study.logged)
    # A few columns of two values, among longer scales, are groups such as sex.
    is_flag = is_item & (count_levels(study.measured.values) == 2)
    is_item &= ~(is_flag & (5 * is_flag.sum() <= is_item.sum()))
    return is_item & (is_item.sum() >= max(3, 2 / 3 * len(is_item)))


def _count(sample: Data, seed: int, n_jobs: int | None) -> RankChoice:
    return choose_rank(sample, missing="impute", max_rank=1, n_permutations=100, random_state=seed, n_jobs=n_jobs)


class Questionnaire:
    """`settings` are the arguments that `FactorAnalysis`, `sampling_adequacy` and `reliability` share."""

    def __init__(
        self,
        items: Data,
        rank: RankChoice,
        n_factors: int | None,
        rotation: str | None,
        weights: Floats | None,
        seed: int,
        **settings: Any,
    ) -> None:
        self.items, self.rank, self.correlation = items, rank, settings["correlation"]
        count = min(max(rank.best, 1), most_factors(items.shape[1])) if n_factors is None else n_factors
        self.model = FactorAnalysis(count, rotation=rotation, missing="pairwise", random_state=seed, **settings)
        # What these would say, the findings and the sentences say.
        with warnings.catch_warnings(action="ignore", category=Notice):
            self.model.fit(items, sample_weight=weights)
            # The scales are sums of the answers themselves, and not of the variables behind them.
            plain = settings | {
                "correlation": self.correlation.replace("polychoric", "pearson"),
                "sample_weight": weights,
            }
            self.adequacy = self._adequacy(plain)
            self.scales = self._scales(plain)
        self.findings = Findings(run_check(self.model, items) for run_check in factors.CHECKS.values())

    @classmethod
    def of_answers(
        cls, study: Study, columns: Any, correlation: str, n_factors: int | None, rotation: str | None, seed: int
    ) -> Questionnaire:
        """`columns` is a mask over the measurements."""
        places = np.flatnonzero(columns)
        cells = study.encoding.encode(as_table(study.frame[study.is_analysed])).dense()[:, places]
        items = as_data(pd.DataFrame(cells, study.raw.index, study.measurements[places]))
        rank = _count(items.take(study.individuals(SAMPLE_ROWS, seed)[0]), seed, study.n_jobs)
        settings = {"correlation": correlation, "frequency_weights": study.frequency_weights, "n_jobs": study.n_jobs}
        return cls(items, rank, n_factors, rotation, study.weights, seed, **settings)

    @classmethod
    def of_correlations(
        cls, matrix: Data, n_samples: int, n_factors: int | None, rotation: str | None, seed: int, n_jobs: int | None
    ) -> Questionnaire:
        """The factors are counted in a normal sample that has exactly these correlations."""
        with running(n_jobs) as run, serial_blas:
            values, vectors = np.linalg.eigh(Correlations(run, matrix, "precomputed", n_samples=n_samples).matrix)
            noise = np.random.default_rng(seed).normal(
                size=(max(min(n_samples, SAMPLE_ROWS), len(values) + 1), len(values))
            )
            rows = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(np.maximum(values, 0)) @ vectors.T
        settings = {"correlation": "precomputed", "n_samples": n_samples, "n_jobs": n_jobs}
        return cls(matrix, _count(as_data(rows), seed, n_jobs), n_factors, rotation, None, seed, **settings)

    def _adequacy(self, settings: dict[str, Any]) -> SamplingAdequacy | None:
        """None if the correlations are singular."""
        try:
            return sampling_adequacy(self.items, **settings)
        except ValueError:
            return None

    def _scales(self, settings: dict[str, Any]) -> pd.DataFrame:
        """For each factor, the reliability of the sum of the items that load on it most."""
        loadings, rows = self.model.loadings_, {}
        sizes, cells = loadings.abs().to_numpy(), pd.DataFrame(self.items.values, columns=loadings.index)
        if self.correlation == "precomputed":
            cells = pd.DataFrame(read_covariance(self.items), columns=loadings.index)
        for place, (name, column) in enumerate(loadings.items()):
            own = (sizes.argmax(axis=1) == place) & (sizes[:, place] >= SALIENT)
            rows[name] = {"items": int(own.sum()), "alpha": np.nan, "omega": np.nan, "reversed": ""}
            if own.sum() > 1:
                chosen = cells.loc[own if self.correlation == "precomputed" else slice(None), own]
                found = reliability(chosen, reverse=list(column.index[own & (column < 0)]), **settings)
                rows[name] |= {
                    "alpha": found.alpha,
                    "omega": found.omega,
                    "reversed": ", ".join(map(str, found.reversed)),
                }
        return self.model.importance_[["share"]].join(
            pd.DataFrame.from_dict(rows, orient="index").astype({"reversed": object})
        )

    @property
    def method(self) -> str:
        model, kind = self.model, {"polychoric": "polychoric", "pearson": "Pearson's", "precomputed": "the given"}
        rotation = f", with {model.rotation or 'no'} rotation" * (model.n_components_ > 1)
        gaps = self.correlation != "precomputed" and np.isnan(self.items.values).any()
        return (
            f"{counted(model.n_components_, 'factor')} of {counted(self.items.shape[1], 'item')}, by maximum "
            f"likelihood on {kind[self.correlation]} correlations{rotation}."
            + " Each correlation uses the rows that have both items."
            * bool(gaps)
        )

    @property
    def sentences(self) -> list[str]:
        adequacy = [] if self.adequacy is None else [self.adequacy.finding]
        cautions = [caution for caution in self.model._cautions() if not caution.startswith("Heywood")]
        if self.model.n_components_ == most_factors(self.items.shape[1]) < self.rank.best:
            cautions.append("So few items identify no more factors than that.")
        scaled = ["So p and RMSEA do not follow from the chi-square by the usual formulas."]
        fit = self.model._fit_sentences() + scaled * ("corrected" in self.model.fit_indices_.index)
        return [*adequacy, self.method, *fit, *cautions]

    @property
    def finding(self) -> str:
        """For the report's opening."""
        table, alphas = self.model.sorted_loadings().drop(columns="communality"), self.scales["alpha"].dropna()
        marked = [
            listing(column.abs().nlargest(2).dropna().index) for _, column in table.items() if column.notna().any()
        ]
        finding = f"As a questionnaire, the ratings have {counted(table.shape[1], 'factor')}"
        if 0 < len(marked) <= 6:
            finding += f", led by {'; '.join(marked)}"
        if len(alphas) > 1:
            return f"{finding}. The scales' alphas run from {alphas.min():.2f} to {alphas.max():.2f}."
        return f"{finding}. The scale's alpha is {alphas.iloc[0]:.2f}." if len(alphas) else f"{finding}."

    def is_general(self, fewest: int) -> bool:
        """Whether every correlation rests on so many rows, and gives no count away, as that of two flags would."""
        seen = ~np.isnan(self.items.values)
        return bool((seen.T.astype(np.float32) @ seen).min() >= fewest and count_levels(self.items.values).min() > 2)
