"""choose_rank: the rules for the number of components, side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import MatrixLike, as_data
from .._base.estimator import numbered
from .._base.frames import encode_ordered
from .._base.messages import counted
from .._base.missing import incomplete_rows, without_empty_rows
from .._base.running import running
from .._base.summary import Summarized, Summary
from ..decomposition.rank_rules import RULES, RankEvidence, broken_stick
from ..preparation.low_rank import fit_low_rank

_BAI_NG = "an information criterion, for panels with many rows and many columns"
_MEANINGS = {
    "factors": "the detectable ones, up to the last that is large or set off by a gap",
    "detectable": "all that explain correlations beyond chance, however slight",
    "kaiser": "components with more than an average column's variance; tends to keep too many",
    "broken-stick": "shares above those of a stick broken at random; tends to keep too few",
    "parallel": "variances above the 95th percentile of tables whose columns were shuffled",
    "cv": "the fewest within one standard error of the best prediction of held-out cells",
}


@dataclass(frozen=True, eq=False, repr=False)
class RankChoice(Summarized):
    best: int
    """The components worth interpreting, by the rule "factors". It may be 0."""
    detectable: int
    """All that stand out from noise, however slightly."""
    is_trending: bool
    """Whether the columns trend or wander. Their levels then have no rank, and the two counts are of their changes."""
    table: pd.DataFrame
    """Each rule's rank."""
    components: pd.DataFrame
    """Each component's eigenvalue and share, beside the rules' thresholds."""
    cross_validation: pd.DataFrame
    bai_ng: pd.DataFrame
    n_permutations: int
    of_difficulty: int
    """Further components that stand out, but only group ordinal items by how readily people agree with them."""

    @property
    def finding(self) -> str:
        """The verdict, in a sentence or two."""
        stands = "stands" if self.best == 1 else "stand"
        if self.is_trending:
            shared = f"have {counted(self.best, 'common factor')}" if self.best else "have no common factor"
            return (
                "The columns trend over time. Any such series go together, so the components of their levels "
                f"mean little. Their changes from row to row {shared}."
            )
        if self.detectable == 0:
            return "No component stands out from noise."
        if self.best == 0:
            return "The columns are slightly correlated, but no component stands apart from the rest."
        slight = self.detectable - self.best
        more = f" {slight} more {'is' if slight == 1 else 'are'} detectable, but slight." * bool(slight)
        if self.of_difficulty:
            more += f" Not counted: {self.of_difficulty} more, due only to how easy the items are to agree with."
        return f"{counted(self.best, 'component')} {stands} out from noise and from the rest.{more}"

    def summary(self) -> Summary:
        ranks, sentences = self.table["rank"].drop("detectable"), [self.finding]
        if ranks.min() < ranks.max() and not self.is_trending:
            sentences.append(f"The rules disagree, from {ranks.min()} to {ranks.max()}.")
        return Summary(
            "How many components", sentences, {"Rules": self.table[["rank"]], "Components": self.components.head(8)}
        )


def choose_rank(
    X: MatrixLike,
    *,
    scale: bool = True,
    missing: str = "error",
    series: bool | None = None,
    max_rank: int | None = None,
    share: float = 0.8,
    n_permutations: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> RankChoice:
    """Count the components by ten rules.

    The default, "factors", holds when rows have unequal variances or heavy tails, when they are a series, when
    one factor dominates, and when the columns are skewed ratings.

    Parameters
    ----------
    X : array or frame
    scale : bool, default True
    missing : {"error", "impute"}, default "error"
        "impute" fills gaps with their residuals. The tests then count only as many rows as a pair of
        columns shares, since the filled cells add no evidence.
    series : bool, optional
        Whether the rows are in the order of time. By default they are if the index holds dates, or if the columns are
        strongly autocorrelated. Pass False for rows that are sorted by their values.
    max_rank : int, optional
        The most that cross-validation and the Bai-Ng criteria try: 15 by default, or for Bai-Ng half the
        smaller dimension if that is less.
    share : float, default 0.8
        For the variance rule.
    n_permutations : int, optional
        From 1,000 on a small table down to 40 on a large one.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    RankChoice
        With `best`, which may be 0; `detectable`; `is_trending`; `table`, with each rule's answer; and the tables
        `components`, `cross_validation` and `bai_ng`.

    Examples
    --------
    >>> import lowdim
    >>> X, _ = lowdim.datasets.make_factor_model(200, 12, 2)
    >>> lowdim.choose_rank(X).best
    2
    """
    data = as_data(encode_ordered(X), min_rows=3, dense_only="choose_rank")
    imputes = arguments.choice("missing", missing, ("error", "impute")) == "impute" and len(incomplete_rows(data))
    data = as_data(without_empty_rows(data, None)[0], min_rows=3) if imputes else data
    with running(n_jobs) as run:
        evidence = RankEvidence(
            run,
            data,
            scale=arguments.flag("scale", scale),
            seed=arguments.seed(random_state),
            n_jobs=n_jobs,
            series=None if series is None else arguments.flag("series", series),
            imputer=fit_low_rank(run, data, None) if imputes else None,
            max_rank=None if max_rank is None else arguments.integer("max_rank", max_rank),
            share=arguments.number("share", share, 0, 1, strict=True),
            n_permutations=None if n_permutations is None else arguments.integer("n_permutations", n_permutations, 20),
        )
        ranks = {rule: evidence.rank(rule) for rule in RULES}
    meanings = {"variance": f"the fewest that carry {share:.0%} of the variance", **_MEANINGS}
    table = pd.DataFrame({"rank": ranks, "meaning": {rule: meanings.get(rule, _BAI_NG) for rule in RULES}})
    table = table.rename_axis("rule")
    for rule, tried in [("cv", evidence.cross_validation), *((name, evidence.bai_ng) for name in evidence.bai_ng)]:
        if 0 < ranks[rule] == tried.index[-1]:
            table.loc[rule, "meaning"] += "; this is the most that was tried"
    components = {
        "eigenvalue": evidence.eigenvalues,
        "share": evidence.shares,
        "cumulative": np.cumsum(evidence.shares),
        "kaiser": evidence.eigenvalues.sum() / evidence.columns,
        "broken_stick": broken_stick(evidence.count),
        "parallel_05": evidence.null_quantile(0.05),
        "parallel_95": evidence.null_quantile(0.95),
    }
    named = pd.DataFrame(components, index=numbered("PC", evidence.count))
    return RankChoice(
        ranks["factors"],
        ranks["detectable"],
        evidence.factors.is_trending,
        table,
        named,
        evidence.cross_validation,
        evidence.bai_ng,
        evidence.n_permutations,
        evidence.factors.of_difficulty,
    )
