"""reliability: how well the sum of some items measures one thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._base import arguments
from .._base.axes import largest_eigenpairs
from .._base.blas import serial_blas
from .._base.coordinates import standard_deviation
from .._base.data import Floats, MatrixLike, as_data
from .._base.frames import encode_ordered
from .._base.messages import counted, listing, notify
from .._base.running import checkpoint, running
from .._base.summary import Summarized, Summary
from ..correlation.matrix import Correlations
from ..decomposition.factor_search import best_descent, best_loadings

# A second eigenvalue is a further factor if it lies this far above the edge of noise, and has this share of the first.
_ABOVE_NOISE, _SECOND_SHARE = 1.1, 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Reliability(Summarized):
    alpha: float
    alpha_interval: tuple[float, float] | None
    """Feldt's, at 95%. It holds for Pearson's correlations."""
    alpha_standardized: float
    alpha_as_given: float
    """With no item reversed."""
    omega: float
    items: pd.DataFrame
    reversed: list[Any]
    notes: list[str]

    def summary(self) -> Summary:
        interval = " (95% interval {:.3f} to {:.3f})".format(*self.alpha_interval) if self.alpha_interval else ""
        sentences = [f"Cronbach's alpha is {self.alpha:.3f}{interval}, and McDonald's omega {self.omega:.3f}."]
        if self.reversed:
            names = listing(map(repr, self.reversed), 12)
            sentences.append(f"That is with {names} reversed. As given, alpha is {self.alpha_as_given:.3f}.")
        return Summary(
            f"Reliability of {counted(len(self.items), 'item')}", sentences + self.notes, {"Items": self.items}
        )


def _alpha(covariance: Floats) -> float:
    size, trace = len(covariance), np.trace(covariance)
    return float(size / (size - 1) * (1 - trace / max(covariance.sum(), 1e-9 * trace)))


def _one_factor(correlation: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Loadings and uniquenesses. Two items do not identify them, and are taken to load alike."""
    checkpoint()
    if len(correlation) == 2:
        shared = abs(correlation[0, 1])
        return np.sqrt(shared) * np.array([1, np.sign(correlation[0, 1])]), np.full(2, 1 - shared)
    uniquenesses = best_descent(correlation, 0.9 * start, 1, 1, 1000, np.random.default_rng(0)).uniquenesses
    loadings = best_loadings(correlation, uniquenesses, 1)[0].ravel()
    return loadings * np.copysign(1, loadings.sum()), uniquenesses


def _omega(correlation: Floats, uniquenesses: Floats) -> float:
    return max(1 - float(uniquenesses.sum()) / max(float(correlation.sum()), 1e-9), 0.0)


def _keys(correlation: Floats, rows: float | None) -> Floats:
    """-1 for the smaller camp of the items, if the first component shows two.

    Reversing on chance would raise the alpha of noise. So the component must stand out from noise, and an item must
    go against the others by two standard errors.
    """
    size, rows = len(correlation), rows or np.inf
    (value,), vector = largest_eigenpairs(correlation, 1)
    signs = np.where(vector.ravel() < 0, -1.0, 1.0)
    signs *= np.sign(signs.sum()) or signs[0]
    is_clear = _item_rest(correlation * np.outer(signs, signs)) > 2 / np.sqrt(rows)
    return np.where(is_clear & (value > (1 + np.sqrt(size / rows)) ** 2), signs, 1)


def _item_rest(covariance: Floats) -> Floats:
    """Each item's correlation with the sum of the others."""
    own, sums = np.diagonal(covariance), covariance.sum(axis=1)
    return (sums - own) / np.sqrt(own * np.maximum(covariance.sum() - 2 * sums + own, 1e-9 * own.sum()))


def _given_keys(reverse: Any, names: pd.Index) -> Floats:
    chosen = [] if reverse is None or reverse is False else [reverse] if np.ndim(reverse) == 0 else list(reverse)
    if unknown := [name for name in chosen if not pd.api.types.is_hashable(name) or name not in names]:
        raise ValueError(
            f"reverse must be 'auto', False or a list of columns, but X has no {listing(map(repr, unknown))}."
        )
    return np.where(names.isin(chosen), -1.0, 1.0)


def _cautions(found: Correlations, item_rest: Floats) -> list[str]:
    cautions, (first, second) = found.cautions, found.eigenvalues[:2]
    if len(against := found.kept_names[item_rest < 0]):
        cautions = [*cautions, f"The other items' sum falls with {listing(map(repr, against))}."]
    noise = (1 + np.sqrt(len(item_rest) / (found.n_samples or np.inf))) ** 2
    if second > max(_ABOVE_NOISE * noise, _SECOND_SHARE * first):
        several = f"The items measure more than one thing (eigenvalues {first:.1f} and {second:.1f})"
        cautions = [*cautions, f"{several}, which a high alpha does not rule out. Take one scale at a time."]
    return cautions


def reliability(
    X: MatrixLike,
    *,
    reverse: Any = "auto",
    correlation: str = "pearson",
    n_samples: int | None = None,
    missing: str = "pairwise",
    sample_weight: Any = None,
    frequency_weights: bool = False,
    n_jobs: int | None = None,
) -> Reliability:
    """Give Cronbach's alpha and McDonald's omega for the items of one scale, as R's psych does.

    Alpha assumes that all items measure the scale equally well. Omega, from one factor of the standardized items,
    does not.

    Parameters
    ----------
    X : array or frame
    reverse : "auto", False or list of columns, default "auto"
        The items that are worded the other way round. "auto" finds those that clearly go against the majority, and
        names them in a notice.
    correlation, n_samples, missing, sample_weight, frequency_weights
        As in `FactorAnalysis`, but gaps are left out by pairs by default. "polychoric" gives the ordinal alpha and
        omega: those of the normal variables behind the answers, which are higher than those of their sum.
    n_jobs : int, optional

    Returns
    -------
    Reliability
        With `alpha`, `alpha_interval`, `alpha_standardized`, `alpha_as_given`, `omega` and `reversed`. `items` has
        each one's correlation with the rest, its loading and, if there are over 2, alpha and omega without it.

    Examples
    --------
    >>> import lowdim
    >>> answers, _ = lowdim.datasets.make_questionnaire(500, 5, 1)
    >>> found = lowdim.reliability(answers.assign(A2=6 - answers["A2"]))
    >>> found.reversed, found.alpha > 0.7 > found.alpha_as_given
    (['A2'], True)
    """
    data = as_data(encode_ordered(X), min_rows=2, dense_only="reliability")
    with running(n_jobs) as run, serial_blas:
        found = Correlations(run, data, correlation, missing, sample_weight, n_samples, frequency_weights)
        found.require_columns(2)
        size, rows = len(found.matrix), found.n_samples
        keys = (
            _keys(found.matrix, rows) if arguments.is_auto(reverse) else _given_keys(reverse, found.names)[found.varies]
        )
        own = standard_deviation(found.moments, found.totals)[found.varies]
        deviations = np.ones(size) if correlation == "polychoric" else own
        spreads, flips = np.outer(*[deviations / deviations.max()] * 2), np.outer(keys, keys)
        keyed, covariance = found.matrix * flips, found.matrix * flips * spreads
        loadings, uniquenesses = _one_factor(keyed, found.unexplained)
        items: dict[str, Any] = {"reversed": keys < 0, "item_rest": _item_rest(covariance), "loading": loadings}
        if size > 2:
            rests = [np.delete(np.arange(size), item) for item in range(size)]
            items["alpha_if_dropped"] = [_alpha(covariance[np.ix_(rest, rest)]) for rest in rests]
            items["omega_if_dropped"] = [
                _omega(part := keyed[np.ix_(rest, rest)], _one_factor(part, uniquenesses[rest])[1]) for rest in rests
            ]
        notes = _cautions(found, items["item_rest"])
    alpha, interval, names = _alpha(covariance), None, found.kept_names[keys < 0].tolist()
    if rows is not None and rows > 2 and correlation != "polychoric":
        dof = min(rows - 1, 1e9)
        lower, upper = 1 - (1 - alpha) * stats.f.ppf([0.975, 0.025], dof, dof * (size - 1))
        interval = float(lower), float(upper)
    for note in found.notes:
        notify(note)
    if names and arguments.is_auto(reverse):
        notify(f"Reversed {listing(map(repr, names), 12)}, for going against the other items. See `reverse`.")
    as_given, omega = _alpha(found.matrix * spreads), _omega(keyed, uniquenesses)
    table = pd.DataFrame(items, found.kept_names)
    return Reliability(alpha, interval, _alpha(keyed), as_given, omega, table, names, notes)
