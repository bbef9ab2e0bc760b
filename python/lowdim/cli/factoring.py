"""What `lowdim factors` fits and prints."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, as_data
from .._base.messages import Notice, counted, listing, name_text
from ..correlation.ordinal import count_levels
from ..correlation.published import looks_like_correlations
from ..io import Table
from ..io.export import write_table
from ..preparation.study import Study
from ..reporting.questionnaire import Questionnaire, rating_columns
from .annotating import annotations
from .output import say, say_json
from .preparing import roles, save

_BESIDE_A_MATRIX = re.compile(
    r"m|means?|sd|s\.d\.|std\.?( dev\.?)?|n|alpha|\N{GREEK SMALL LETTER ALPHA}", re.IGNORECASE
)


def _square(table: Table) -> Data | None:
    """The table as a matrix with a column for each row, if it is one as papers print them.

    A triangle's last columns are so short that the reader may set them aside, and the very last may be left out.
    """
    cells = pd.concat([table.X, table.aside], axis=1)
    names = [name for name in table.columns.index if name in cells and not _BESIDE_A_MATRIX.fullmatch(str(name))]
    if len(names) not in (len(cells) - 1, len(cells)):
        return None
    numbers = cells[names].apply(
        lambda column: (
            column
            if column.name in table.X
            else column.astype(str)
            .str.replace("\N{MINUS SIGN}", "-")
            .str.replace(",", ".")
            .str.extract(r"^(-?[\d.]*\d)")[0]
        )
    )
    values = np.pad(
        numbers.to_numpy(np.float64, na_value=np.nan), ((0, 0), (0, len(cells) - len(names))), constant_values=np.nan
    )
    if set(names) == set(cells.index):
        return as_data(pd.DataFrame(values, cells.index, names))
    labels = names if isinstance(cells.index, pd.RangeIndex) and len(names) == len(cells) else cells.index
    return as_data(pd.DataFrame(values, labels, labels))


def _of_answers(
    study: Study, correlation: str, n_factors: int | None, rotation: str | None, seed: int
) -> Questionnaire:
    columns, varies = rating_columns(study), count_levels(study.measured.dense()) > 1
    if correlation == "auto" and columns.any():
        correlation = "polychoric"
        if len(others := study.measurements[varies & ~columns]):
            study.notes.append(
                f"Left out as unlike the ratings: {listing(map(repr, others), 8)} (--correlation pearson keeps all)."
            )
    else:
        columns, correlation = varies, correlation.replace("auto", "pearson")
    if len(constant := study.measurements[~varies]):
        study.notes.append(f"Left out as constant: {listing(map(repr, constant), 8)}.")
    if columns.sum() < 3:
        raise ValueError(f"A factor analysis needs at least 3 columns that vary; the table has {columns.sum()}.")
    return Questionnaire.of_answers(study, columns, correlation, n_factors, rotation, seed)


def _text(table: pd.DataFrame) -> str:
    shown = table.rename(index=lambda name: " ".join(name_text(name).split())[:48])
    return "\n".join(line.rstrip() for line in shown.to_string(float_format="{:.2f}".format, na_rep="").splitlines())


def _paragraphs(found: Questionnaire, cut: float, is_chosen: bool) -> list[Any]:
    model, rank = found.model, found.rank
    count = [
        rank.finding.replace("component", "factor"),
        f"Parallel analysis keeps {rank.table.loc['parallel', 'rank']}.",
    ]
    count += ["One factor is shown all the same."] * (is_chosen and rank.best == 0) + [
        "(-k sets the number.)"
    ] * is_chosen
    paragraphs = [
        "\n".join([" ".join(count), *found.sentences]),
        f"Loadings{f', without those below {cut:g}' * (cut > 0)}\n{_text(model.sorted_loadings(cut))}",
        f"Each factor's share of the variance, and the reliability of its items' sum\n{_text(found.scales)}",
    ]
    if model.rotation in ("promax", "oblimin") and model.n_components_ > 1:
        paragraphs.append(f"Factor correlations\n{_text(model.factor_correlations_)}")
    return [*paragraphs, found.findings]


def _facts(found: Questionnaire) -> dict[str, Any]:
    model, adequacy = found.model, found.adequacy
    return {
        "sentences": found.sentences,
        "rank": found.rank.best,
        "correlation": found.correlation,
        "kmo": adequacy and adequacy.kmo,
        "bartlett": adequacy and {name: getattr(adequacy, name) for name in ("chi_square", "dof", "p_value")},
        "loadings": model.loadings_,
        "uniquenesses": model.uniquenesses_.to_dict(),
        "factor_correlations": model.factor_correlations_,
        "dof": model.dof_,
        "fit": model.fit_indices_,
        "scales": found.scales,
        "checks": found.findings.table,
    }


def run(
    table: Table,
    *,
    n_factors: int | None,
    rotation: str,
    correlation: str,
    n_samples: int | None,
    cut: float,
    preparation: dict[str, Any],
    seed: int,
    threads: int | None,
    output: Path | None,
    as_json: bool,
) -> None:
    turn = arguments.choice("--rotation", rotation.lower(), ("oblimin", "promax", "varimax", "quartimax", "none"))
    correlation = arguments.choice("--correlation", correlation.lower(), ("auto", "pearson", "polychoric"))
    chosen, cut = (n_factors, None if turn == "none" else turn, seed), arguments.number("--cut", cut, 0, 1)
    facts: dict[str, Any] = {}
    matrix = _square(table)
    is_matrix = matrix is not None and looks_like_correlations(matrix.values)
    if is_matrix != (n_samples is not None):
        raise ValueError(
            "The file holds a correlation matrix. Give the number of rows behind it with --n-samples."
            if is_matrix
            else "--n-samples is for a file of correlations: square or a triangle, with 1 or nothing on the diagonal."
        )
    if matrix is not None and n_samples is not None:
        is_prepared = any(preparation[name] for name in ("weights", "frequency_weights", "log"))
        if is_prepared or preparation["counts"] is True or correlation != "auto":
            raise ValueError("--weights, --log, --counts and --correlation do not apply to a correlation matrix.")
        found = Questionnaire.of_correlations(matrix, arguments.integer("--n-samples", n_samples, 3), *chosen, threads)
        notes = [f"Read the correlations of {len(table.X)} columns."]
        if output:
            write_table(found.model.sorted_loadings(0), output, table.path)
    else:
        study = Study(table, **preparation, n_jobs=threads)
        study.notes[:] = [note for note in study.notes if not note.startswith(("Imputed", "The categories"))]
        found = _of_answers(study, correlation, *chosen)
        if output or as_json:
            with warnings.catch_warnings(action="ignore", category=Notice):
                scores, added = found.model.scores(found.items), annotations(study)
            shares = (~np.isnan(found.items.values)).mean(axis=1)
            if few := int(np.count_nonzero((shares > 0) & (shares < 0.5))):
                study.notes.append(
                    f"The scores of {counted(few, 'row')} rest on under half of the items: see 'answered'."
                )
            added.obsm["X_factors"], facts["scores"] = scores.to_numpy(), study.for_every_row(scores).to_numpy()
            save(scores.assign(answered=shares) if few else scores, study, output, added)
        notes = [f"Read {study.size(len(study.frame))}.", *table.notes, *study.notes]
    if as_json:
        return say_json(notes=notes, roles=table.columns, **_facts(found), **facts)
    say(*[roles(table)] * (not is_matrix), "\n".join(notes), *_paragraphs(found, cut, n_factors is None))
