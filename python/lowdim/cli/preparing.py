"""What every command tells of the table that it prepared."""

from pathlib import Path
from typing import Any

import pandas as pd

from .._base import arguments
from .._base.data import Data
from .._base.messages import counted
from ..checks.columns import skew
from ..decomposition import PCA
from ..decomposition.reduction import USUAL_COMPONENTS, is_wide, reduced
from ..io import Table
from ..io.annotated import Annotations, write_anndata
from ..io.columns import telling_roles
from ..io.export import is_anndata, write_table
from ..preparation.study import Study
from .output import say, say_json


def notes(study: Study) -> list[str]:
    scaling = (
        "Columns were standardized (--no-scale keeps their units)." if study.scale else "Columns keep their own units."
    )
    scaling = "The columns are an embedding, so each row was given unit length." if study.is_embedding else scaling
    finding = skew(None, study.measured, study.logged)
    return [
        f"Read {study.size(len(study.frame))}.",
        *study.table.notes,
        *study.notes,
        *[scaling] * bool(len(study.measurements)),
        *[finding.message] * (finding.status == "warning"),
    ]


def roles(table: Table) -> str:
    shown = table.columns if len(table.columns) <= 32 else telling_roles(table.columns)
    names = [" ".join(str(name).split())[:40] for name in shown.index]
    width = max(map(len, [*names, "Column"]))
    lines = [
        f"{name:{width}}  {role:11}  {reason}".rstrip()
        for name, role, reason in [
            ("Column", "Role", "Reason" * bool(any(shown["reason"]))),
            *zip(names, *shown.T.to_numpy(), strict=True),
        ]
    ]
    more = len(table.columns) - len(shown)
    return "\n".join(lines + [f"and {more:,} more, which --json lists"] * bool(more))


def leading_rows(
    study: Study, rows: Data, components: int | None, *, reduces: bool, seed: int
) -> tuple[PCA | None, Data]:
    """The study's completed rows; or their components, if asked for, or if they are wide and the method `reduces`."""
    count = USUAL_COMPONENTS * (reduces and is_wide(rows)) if components is None else components
    if arguments.integer("--components", count, 0, min(rows.shape)) == 0:
        return None, rows
    model, scores = reduced(rows, count, random_state=seed, n_jobs=study.n_jobs)
    study.notes.append(
        f"The rows are compared on their first {counted(scores.shape[1], 'principal component')}, with "
        f"{model.explained_variance_ratio_.sum():.0%} of the variance (--components 0 keeps the columns)."
    )
    return model, scores


def save(result: pd.DataFrame, study: Study, output: Path | None, found: Annotations) -> None:
    """Beside the set-aside columns, as the file has them. Those keep their names. AnnData gets what was `found`."""
    if output and is_anndata(output):
        study.notes.append(write_anndata(study.table, found, output))
    elif output:
        original = study.table.original
        taken = {*original.columns, *original.index.names}
        result = study.for_every_row(result).rename(columns=lambda name: f"lowdim_{name}" if name in taken else name)
        write_table(pd.concat([result.set_axis(original.index), original], axis=1), output, study.table.path)
        study.notes.append(f"Wrote {output}, with a row for each of the file's, in order, and the set-aside columns.")


def say_with_study(study: Study, *paragraphs: Any) -> None:
    say(roles(study.table), "\n".join(notes(study)), *paragraphs)


def say_json_with_study(study: Study, more_notes: list[str], **facts: Any) -> None:
    shared = {"roles": study.table.columns, "columns": study.matrix.column_names, "rows": study.frame.index}
    say_json(notes=notes(study) + more_notes, **shared, **facts)
