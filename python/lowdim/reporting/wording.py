"""The report's plain sentences."""

import numpy as np

from .._base.messages import counted, listing, name_text, without_controls
from ..regression.comparison import LAST_VALUE
from .contents import Contents, Regression, cell_text
from .profiles import Group, Trait

_ORDINALS = ("first", "second", "third")
_MOST_GROUPS_IN_OPENING = 5


def _figure(value: float) -> str:
    """Three significant digits, or all of a whole number's."""
    return f"{value:,.0f}" if 99.5 <= abs(value) < 1e12 else f"{value:.3g}"


def _share(value: float) -> str:
    """Never rounded up to all."""
    return f"{value:.0%}" if value < 0.99 or value == 1 else f"{min(value, 0.999):.1%}"


def _quoted(text: str) -> str:
    return f"“{text if len(text) <= 70 else text[:70].rsplit(' ', 1)[0] + '…'}”"


def component_meaning(contents: Contents, component: str) -> str:
    if contents.is_embedding:
        ends = contents.component_ends.get(component)
        return f"runs from {_quoted(ends[0])} to {_quoted(ends[1])}" if ends else "is a direction with no name"
    if component not in contents.loadings:
        return "rests on too few rows to describe"
    loadings = contents.loadings[component]
    strong = loadings[loadings.abs() >= 0.5 * loadings.abs().max()].sort_values(key=abs, ascending=False)
    sides = {"rises": strong.index[strong > 0], "falls": strong.index[strong < 0]}
    return ", and ".join(
        f"{verb} with {listing(names, 4 if len(names) == 4 else 3)}" for verb, names in sides.items() if len(names)
    )


def _trait(trait: Trait, is_first: bool) -> str:
    words = f"{trait.word} {trait.column}"
    if trait.mean is None or trait.overall is None:
        return words
    mean, overall = (f"{value:.0%}" if trait.is_share else _figure(value) for value in (trait.mean, trait.overall))
    return f"{words} ({mean} against {overall}{' overall' * is_first})"


def traits(group: Group, contents: Contents, most: int = 3) -> str:
    if contents.is_embedding:
        return (
            f"such as {listing(map(_quoted, list(dict.fromkeys(group.members))[:most]))}"
            if group.members
            else "no column describes it"
        )
    if group.traits is None:
        return "too few values to describe"
    return (
        listing(_trait(trait, place == 0) for place, trait in enumerate(group.traits[:most]))
        or "near the overall mean in every column"
    )


def _table(contents: Contents) -> str:
    units = "each standardized so that its units play no part" if contents.scale else "in their own units"
    if contents.is_embedding:
        units = "which look like an embedding, so rows are compared by direction (cosine) and not standardized"
    elif contents.categories:
        units = (
            "analysed together as in FAMD"
            + ("" if contents.scale else ", but with the measurements in their own units")
            if len(contents.measurements)
            else "analysed as in multiple correspondence analysis"
        )
    weighted = "" if contents.weighted_by is None else f"; rows are weighted by {contents.weighted_by}"
    return " ".join([f"The table has {contents.size}, {units}{weighted}.", *_outliers(contents)])


def _outliers(contents: Contents) -> list[str]:
    if not contents.has_outliers:
        return []
    if (cells := contents.outliers) is None:
        return ["That is without its gross outliers, which were left out of the analysis."]
    worst = cells[~cells["position"].duplicated()]
    named = [
        f"{name_text(cell.Index)} ({cell.column} is {cell_text(cell.value)}, "
        f"against a median of {_figure(cell.median)})"
        for cell in worst.itertuples()
    ]
    lies, were = ("lies", "it was") if len(worst) == 1 else ("lie", "they were")
    return [
        f"{counted(len(worst), 'row')} {lies} so far from the rest that {were} left out of the analysis: "
        f"{listing(named, 3)}."
    ]


def _components(contents: Contents) -> str:
    shares, rank, best = contents.shares, contents.rank, contents.rank.best
    if rank.is_trending:
        return f"{rank.finding} Analyse changes or growth rates instead."
    if best == 0:
        return f"{rank.finding} The first carries {shares[0]:.0%} of the variance."
    carried, limits = f"{shares[:best].sum():.0%} of the variance", contents.intervals.cumulative_share
    if best <= len(limits) and not contents.sampled_rows:
        carried += f" (95% interval {limits['lower'].iloc[best - 1]:.0%} to {limits['upper'].iloc[best - 1]:.0%})"
    if best == 1:
        return f"1 component stands out from noise and carries {carried}. It {component_meaning(contents, 'PC1')}."
    described = [
        f"The {ordinal} ({share:.0%}) {component_meaning(contents, name)}."
        for ordinal, share, name in zip(_ORDINALS[:best], shares, limits.index, strict=False)
        if not contents.is_embedding or contents.component_ends
    ]
    return " ".join([f"{best} components stand out from noise and together carry {carried}.", *described])


def _clusters(contents: Contents) -> str:
    count, choice = contents.n_clusters, contents.choice
    if contents.categories:
        sentence = (
            f"Categories leave gaps between any rows, so the {count} groups shown are useful segments and no more"
        )
    elif contents.is_map:
        sentence = f"The columns are a map, which opens gaps of its own, so the {count} groups shown are only segments"
    elif contents.rank.is_trending:
        sentence = f"In series that trend, the {count} groups shown are stretches of time and no evidence of clusters"
    elif choice.best == 1:
        sentence = f"There is no evidence of clusters, so the {count} groups shown are useful segments and no more"
    elif count != choice.best:
        sentence = f"The gaps between the rows support {choice.best} clusters, but the page shows {count}, as asked"
    elif choice.n_clear == count:
        sentence = f"The rows fall into {count} clusters, with real gaps between them"
    elif choice.n_clear > 1:
        sentence = f"The rows fall into {choice.n_clear} clusters with real gaps between them"
        sentence += f", and perhaps into the {count} shown"
    else:
        sentence = f"The rows may fall into {count} clusters, though no one gap between them is beyond doubt"
    if contents.crossings and (crossing := contents.crossings[0]).match:
        sentence += f"; they {crossing.match} match {crossing.name}, which was not used to find them"
    sentences = [f"{sentence}."]
    if choice.n_clear > 1 and (doubtful := contents.doubtful_valleys):
        pairs = "; ".join(
            [f"{first} and {second}" for first, second in doubtful[:4]] + ["others"] * (len(doubtful) > 4)
        )
        sentences[0] += f" The gap is in doubt between clusters {pairs}."
    groups = sorted(contents.profiles.groups, key=lambda group: -(group.size or 0))
    for group in groups[: _MOST_GROUPS_IN_OPENING if len(groups) <= _MOST_GROUPS_IN_OPENING else 3]:
        if group.members if contents.is_embedding else group.traits is not None:
            size = f" ({counted(group.size, 'row')})" if group.size else ""
            is_named = group.members and not (contents.is_embedding or group.members[0].isdigit())
            typical = f", such as {group.members[0]}" if is_named else ""
            sentences.append(
                f"{contents.noun.capitalize()} {group.number}{size}{typical}: {traits(group, contents, 2)}."
            )
    if (rest := len(groups) + 1 - len(sentences)) and len(sentences) > 1:
        sentences.append(f"{rest} more {'is' if rest == 1 else 'are'} described below.")
    return "\n".join(sentences)


def _regression(regression: Regression) -> str:
    scores, target = regression.table.loc[regression.best], regression.target
    last = "its mean at the date before" if regression.dates_repeat else "its last value"
    against = last if regression.baseline == LAST_VALUE else "its mean"
    if regression.event is not None and regression.baseline != LAST_VALUE:
        against = "its overall share"
    if np.isnan(scores["test_r2"]):
        return f"How well {target} is predicted would rest on too few rows to be shown."
    if regression.best in ("null", LAST_VALUE) or scores["test_r2"] <= 0:
        return f"No model predicts {target} better than {against} in cross-validation."
    limits = f"95% interval {_share(scores['test_r2_lower'])} to {_share(scores['test_r2_upper'])}"
    if scores["test_r2_lower"] <= 0:
        best = f"the best has an R² of {scores['test_r2']:.0%} ({limits})"
        return f"No model predicts {target} clearly better than {against}: {best}."
    model = f"The best model of {target}, {regression.best},"
    if (
        regression.event is not None
        and regression.table.loc[[regression.best, regression.baseline], "test_auc"].notna().all()
    ):
        plain = regression.table.loc[regression.baseline, "test_accuracy"]
        return (
            f"{model} is right about {_share(scores['test_accuracy'])} of the rows in cross-validation, against "
            f"{plain:.0%} without the other columns (AUC {scores['test_auc']:.2f})."
        )
    what = f"the squared error of {last}" if regression.baseline == LAST_VALUE else "its variance"
    timing = " It uses the other columns of the same date, so it is no forecast." * (
        LAST_VALUE in regression.table.index
    )
    return f"{model} explains {_share(scores['test_r2'])} of {what} in cross-validation ({limits}).{timing}"


def _robustness(contents: Contents) -> list[str]:
    if not contents.kmeans_agrees:
        return ["K-means, which looks for round groups of like size, would cut these rows differently."]
    table = contents.sensitivity
    fragile = table.index[~table["clusters_survive"] & ~table.index.str.startswith("K =")]
    changes = [name if name.startswith("without") else f"with {name}" for name in fragile]
    if changes:
        return [f"K-means gives other {contents.noun}s {listing(changes)}."]
    return [f"K-means gives much the same {contents.noun}s with other scaling, another seed, or no extreme rows."]


def opening(contents: Contents) -> list[str]:
    paragraphs = [_table(contents), _components(contents), _clusters(contents)]
    if contents.questionnaire is not None:
        paragraphs.append(contents.questionnaire.finding)
    if contents.forecast is not None:
        paragraphs.append(contents.forecast.finding)
    if contents.regression is not None:
        paragraphs.append(_regression(regression := contents.regression))
        if regression.has_outliers:
            values = f": {listing(regression.outliers)}" if regression.outliers else ""
            paragraphs[-1] += f" Gross outliers of the target were left out{values}."
    told = {"no-clusters", *["trend"] * contents.rank.is_trending}
    if warnings := [finding for finding in contents.findings.warnings if finding.name not in told]:
        sentence, others = f"Take care: {warnings[0].message}", len(warnings) - 1
        if others:
            sentence += f" See also the {'other warning' if others == 1 else 'other warnings'} below."
        paragraphs.append(sentence)
    return [without_controls(paragraph) for paragraph in paragraphs + _robustness(contents)]
