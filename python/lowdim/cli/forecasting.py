"""What `lowdim forecast` fits and prints."""

from pathlib import Path
from typing import Any

import pandas as pd

from .._base.messages import name_text
from ..forecasting import forecast
from ..forecasting.periods import find_time_direction
from ..io import Table
from ..io.export import is_anndata, write_table
from ..preparation.study import Study
from ..reporting.panel import has_periods, panel_of
from .output import say, say_json
from .preparing import roles


def run(table: Table, target: str, log: list[str], output: Path | None, as_json: bool, **options: Any) -> None:
    if is_anndata(output):
        raise ValueError("Forecasts cannot be written as AnnData. Use .csv.")
    study = Study(table, target=target, log=log, categorical=False, n_jobs=options["n_jobs"])
    study.notes[:] = [note for note in study.notes if not note.startswith(("Imputed", "The categories", "No cluster"))]
    if not has_periods(study) and (table.columns["role"] == "date").any():
        raise ValueError(
            "The dates repeat, are not evenly spaced, or are a spreadsheet's day numbers. "
            "A panel has one row for each period, with a date such as 2024-01-31."
        )
    found = forecast(*panel_of(study), **options)
    notes = [f"Read {study.size(len(study.frame))}.", *table.notes, *study.notes]
    if not has_periods(study):
        is_reversed = study.frame.index.dtype.kind not in "iuM" and find_time_direction(study.frame.index) < 0
        order = "the newest to the oldest, as their names suggest" if is_reversed else "the oldest to the newest"
        notes.append(f"No column of dates names the rows, so they were taken to run from {order}.")
    predictions = found.predictions.assign(actual=found.actual)
    if output:
        ahead = found.ahead.to_frame(found.date_ahead).T.rename_axis(predictions.index.name)
        rows = pd.concat([predictions, ahead])
        write_table(rows.rename(index=name_text) if rows.index.dtype == object else rows, output, table.path)
        notes.append(f"Wrote {output}. Its last row lies ahead. For a figure, run: lowdim report FILE --target COLUMN")
    if as_json:
        facts = {"models": found.table, "ahead": found.ahead.to_dict(), "predictions": predictions}
        return say_json(notes=notes, sentences=found.summary().sentences, **facts, r_squared=found.r_squared())
    say(roles(table), "\n".join(notes), found)
