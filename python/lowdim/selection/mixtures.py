"""choose_mixture: Gaussian mixtures compared by BIC."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.blas import serial_blas
from .._base.data import MatrixLike, as_data
from .._base.memory import require_memory
from .._base.messages import counted
from .._base.running import parallel_map, running
from .._base.summary import Summarized, Summary, format_number
from ..cluster import GaussianMixture
from ..cluster.gaussians import COVARIANCE_TYPES, DIAGONAL_TYPES, parameter_count
from ..cluster.mixture_ladder import MixtureLadder

_USUAL_MOST, _VERY_MOST = 9, 25
# A fit this close to the best in BIC is climbed to its top. Raftery (1995) calls a difference of over 6 strong.
_CONTENDING, _STRONG = 30, 6
UNSURE = 0.2
# From this many rows on, the threads share the rows of one fit, and not the covariance types.
_MANY_ROWS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class MixtureChoice(Summarized):
    best: GaussianMixture
    table: pd.DataFrame
    """A row per fit, with the lowest BIC among the eligible first."""
    models: dict[tuple[str, int], GaussianMixture]
    """By covariance type and K."""
    labels: pd.Series
    uncertainty: pd.Series
    """The chance, under the best model, that a row's label is wrong."""

    @property
    def bic(self) -> pd.DataFrame:
        """A row per K and a column per covariance type. Fits that are not eligible are missing."""
        table = self.table.assign(bic=self.table["bic"].where(self.table["eligible"]))
        wide = table.pivot(index="n_components", columns="covariance_type", values="bic")
        return wide[[kind for kind in COVARIANCE_TYPES if kind in wide]]

    def summary(self) -> Summary:
        def name(fit: pd.Series) -> str:
            return f"{counted(fit['n_components'], 'component')} with {fit['covariance_type']} covariances"

        eligible, count = self.table[self.table["eligible"]], self.best.n_components
        first, others = self.table.iloc[0], eligible.iloc[1:]
        sentences = [f"BIC prefers {name(first)}: {format_number(first['bic'])}, where lower is better."]
        if len(others):
            gap = others["bic"].iloc[0] - first["bic"]
            close = ", which is too close to call" * bool(gap < _STRONG and count > 1)
            sentences[0] += f" The next best is {name(others.iloc[0])}, at {gap:.1f} more{close}."
        if 1 < count == self.table["n_components"].max() > self.table["n_components"].min():
            sentences.append("That is the most that were tried, so more may do better.")
        if left_out := len(self.table) - len(eligible):
            sentences.append(
                f"Left out {counted(left_out, 'fit')} in which a component closed in on tied values or a few rows."
            )
        if count > 1:
            unsure = (self.uncertainty > UNSURE).mean()
            sentences += [
                f"For {unsure:.0%} of the rows, the chance of a wrong label is over {UNSURE:.0%}.",
                "Components are not always groups: it takes several to describe one skewed or curved cloud. "
                "check(choice.best, X) says which have a gap between them.",
            ]
        return Summary("How many components in a mixture", sentences, {"BIC": self.bic})


def _counts(ks: Any, rows: int) -> list[int]:
    if ks is None:
        return list(range(1, min(_USUAL_MOST, max(rows // 3, 1)) + 1))
    given = (
        [ks] if arguments.is_integer(ks) else list(ks) if isinstance(ks, Iterable) and not isinstance(ks, str) else []
    )
    if not given:
        raise ValueError(f"ks must be numbers of components, such as range(1, 10), not {ks!r}.")
    return sorted({arguments.integer("Each of ks", count, 1, rows) for count in given})


def _types(covariance_types: Any) -> list[str]:
    is_many = isinstance(covariance_types, Iterable) and not isinstance(covariance_types, str)
    given = (list(covariance_types) if is_many else []) or [covariance_types]
    return list(dict.fromkeys(arguments.choice("Each of covariance_types", kind, COVARIANCE_TYPES) for kind in given))


def _table(ladders: Iterable[MixtureLadder], rows: int, columns: int) -> pd.DataFrame:
    fits = []
    for ladder in ladders:
        for count, model in ladder.models.items():
            size, likelihood = parameter_count(ladder.covariance_type, count, columns), model.lower_bound_ * rows
            # With no more rows than columns, all the rows together lie flat, and no component counts as collapsed.
            is_flat = ladder.covariance_type not in DIAGONAL_TYPES and rows <= columns + count - 1
            fits.append(
                {
                    "n_components": count,
                    "covariance_type": ladder.covariance_type,
                    "log_likelihood": likelihood,
                    "n_parameters": size,
                    "bic": size * np.log(rows) - 2 * likelihood,
                    "eligible": not (is_flat or model.collapsed_.any()),
                    "converged": model.converged_,
                    "rounding_gain": 2 * ladder.compute_rounding_gain(count),
                }
            )
    if not fits:
        raise ValueError("Every mixture had a singular covariance. Use fewer components.")
    table = pd.DataFrame(fits)
    corrected_bic = (table["bic"] + table.pop("rounding_gain"))[table["eligible"]]
    if len(corrected_bic):
        # A fit that beats this one does so only by fitting the grid of rounded values.
        table["eligible"] &= table["bic"] >= table["bic"][corrected_bic.idxmin()] - 1e-6 * rows
    # One component has the same fit whether its covariance is full or tied, up to rounding.
    order = np.lexsort((((table["bic"] - table["bic"].min()) / rows).round(9), ~table["eligible"]))
    return table.iloc[order].reset_index(drop=True)


def choose_mixture(
    X: MatrixLike,
    ks: Iterable[int] | None = None,
    *,
    covariance_types: Iterable[str] = COVARIANCE_TYPES,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> MixtureChoice:
    """Fit Gaussian mixtures over K and the covariance types, and choose by BIC, as R's `Mclust` does.

    BIC counts the Gaussians that the density needs, which may be more than its groups. `choose_k` counts the groups.

    Parameters
    ----------
    X : array or frame
    ks : iterable of int, optional
        By default 1 to 9, and further, up to 25, while the best is among the last two.
    covariance_types : iterable of str, default all four
        Of "full", "tied", "diag" and "spherical". Spheres are in the input's units.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    MixtureChoice
        With `best`, a fitted `GaussianMixture`; `table`, with a row per fit; `bic`, by K and type; `models`; and each
        row's `labels` and `uncertainty`. A fit with a collapsed component is not `eligible`, nor is one that leads only
        because its components fit the grid of rounded values. In a large table, one whose
        BIC is far from the best is not climbed until it has `converged`.

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_mixture(300, 2, 3)
    >>> choice = lowdim.choose_mixture(X, range(1, 5))
    >>> choice.best.n_components, bool(choice.uncertainty.median() < 0.01)
    (3, True)
    """
    data, seed = as_data(X, min_rows=2, dense_only="choose_mixture"), arguments.seed(random_state)
    (rows, columns), counts, types = data.shape, _counts(ks, data.shape[0]), _types(covariance_types)
    squares = sum(kind not in DIAGONAL_TYPES for kind in types) * columns**2
    way_out = "Use covariance_types=['diag'], or reduce with PCA first."
    require_memory(80 * (sum(counts) + 10 * counts[-1]) * (squares + columns), "Comparing these mixtures", way_out)
    with running(n_jobs) as run, serial_blas:
        moments = data.moments(run)
        ladders = {kind: MixtureLadder(data, moments, kind, seed) for kind in types}
        if rows < _MANY_ROWS:
            parallel_map(lambda run, ladder: ladder.ascend(run, counts), list(ladders.values()), n_jobs, "Mixtures")
        else:
            for ladder in ladders.values():
                ladder.ascend(run, counts)
        searched: set[tuple[str, int]] = set()
        while True:
            table = _table(ladders.values(), rows, columns)
            kind, count = leader = table.loc[0, "covariance_type"], int(table.loc[0, "n_components"])
            top = max(ladders[kind].models)
            if ks is None and _USUAL_MOST <= top <= count + 1 and top < min(_VERY_MOST, rows // 3):
                ladders[kind].ascend(run, [top, top + 1])
                if top + 1 in ladders[kind].models:
                    continue
            if leader in searched:
                break
            searched.add(leader)
            ladders[kind].finish(run, count, searches=True)
            for fit in table[1:][
                table["eligible"][1:] & (table["bic"][1:] < table["bic"][0] + _CONTENDING)
            ].itertuples():
                ladders[fit.covariance_type].finish(run, fit.n_components, searches=False)
    if not table["eligible"][0]:
        raise ValueError("In every mixture a component closed in on tied values or a few rows. Use fewer components.")
    models = {(name, k): model.set_params(n_jobs=n_jobs) for name in types for k, model in ladders[name].models.items()}
    chances = models[leader].predict_proba(data)
    labels = pd.Series(chances.argmax(axis=1), data.row_names, name="component")
    return MixtureChoice(
        models[leader], table, models, labels, pd.Series(1 - chances.max(axis=1), data.row_names, name="uncertainty")
    )
