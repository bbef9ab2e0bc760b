"""What sets each cluster or segment apart, as far as it may be shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base.messages import name_text
from .._base.missing import column_moments
from .._base.running import running
from .analysis import Analysis
from .disclosure import Disclosure

_MOST_PROFILED = 15
# In standard deviations. A smaller difference from the overall mean is no trait.
_TELLING = 0.3


class Trait(NamedTuple):
    column: Any
    word: str
    """Such as "high" or "seldom"."""
    is_share: bool
    mean: float | None
    overall: float | None


@dataclass(frozen=True, eq=False)
class Group:
    number: int
    size: int | None
    traits: list[Trait] | None
    """The most telling first. None if no column may be described."""
    members: list[str]
    """The most typical first."""
    weight_share: float | None


class Profiles:
    """`shown_in` says which columns of some rows may be summarized, and `shown_columns` which of all the rows."""

    def __init__(
        self, analysis: Analysis, rule: Disclosure, shown_in: Callable[[Any], Any], shown_columns: Any
    ) -> None:
        study, labels, count = analysis.study, analysis.labels, analysis.n_clusters
        sizes = np.bincount(labels, minlength=count)
        described: list[int] = np.flatnonzero(rule.allows(sizes) & (sizes > 0)).tolist()
        self.shown_sizes = rule.parts(sizes)
        is_measured = np.arange(study.raw.shape[1]) < len(study.measurements)
        shown = np.ones((len(described), len(is_measured)), bool)
        for place, cluster in enumerate([] if rule.shows_rows else described):
            shown[place] = shown_in(labels == cluster) & (shown_columns | is_measured)

        with running(study.n_jobs) as run:
            raw, prepared = (column_moments(run, data, study.weights)[0] for data in (study.raw, study.matrix))
        means, centres = (study.profile(labels, count, data) for data in (study.raw, study.matrix))
        standard = (
            ((centres - prepared.mean) / np.where(prepared.deviation > 0, prepared.deviation, np.inf))
            .iloc[described]
            .where(shown)
        )
        if study.missing != "error":
            # As in a v-test, a mean tells less the fewer of the group's rows it rests on.
            is_observed = pd.DataFrame(~np.isnan(study.raw.values), columns=standard.columns)
            standard *= np.sqrt(is_observed.groupby(labels).mean().loc[described].to_numpy())
        masses = np.bincount(labels, study.weights, count)
        self.groups = []
        for cluster, deviations in zip(described, standard.to_numpy(), strict=True):
            # A category is told by one level, and rather by one that the group has than by one that it lacks.
            order = np.argsort(-np.abs(deviations) * np.where(is_measured | (deviations > 0), 1, 0.5), kind="stable")
            order = order[np.abs(deviations[order]) >= _TELLING]
            leading = order[np.sort(np.unique(study.encoding.sources[order], return_index=True)[1])[:3]]
            traits = [
                Trait(
                    means.columns[place],
                    (("seldom", "often"), ("low", "high"))[int(is_measured[place])][int(deviations[place] > 0)],
                    not is_measured[place],
                    means.iloc[cluster, place] if rule.shows_rows else None,
                    raw.mean[place] if rule.shows_rows else None,
                )
                for place in leading
            ]
            self.groups.append(
                Group(
                    cluster,
                    int(sizes[cluster]) if self.shown_sizes[cluster] else None,
                    traits if traits or not np.isnan(deviations).any() else None,
                    [name_text(name) for name in analysis.members(cluster)] if rule.shows_rows else [],
                    masses[cluster] / masses.sum() if study.weights is not None and rule.shows_rows else None,
                )
            )
        for cluster in (cluster for cluster in described if not self.shown_sizes[cluster]):
            means.iloc[cluster] = rule.without_count(means.iloc[cluster], raw.deviation, int(sizes[cluster]))
        # Even the name of a rare level tells of its few rows.
        is_named = is_measured | shown_columns
        self.means = means.iloc[described].where(shown).T[is_named].rename(columns=f"{analysis.noun} {{}}".format)
        weighted = standard.abs().mul(sizes[described], axis=0).sum().to_numpy()[is_named]
        self.telling_means = self.means.iloc[np.sort(np.argsort(-weighted, kind="stable")[:_MOST_PROFILED])]
