"""Removes from a table's description whatever may hold a row's name or value, for a report without rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from ..io import Table
from ..io.cells import find_column
from ..io.columns import describe_roles

_NOTES_HIDDEN = "The other notes on how the table was read are left out, since they may quote its cells."
_HEADER_HIDDEN = "The first row may be data and not a header, so the columns are numbered (--header shows their names)."


class Redaction:
    """`table` has the same values as the given one, and a description that is known to hold none of them."""

    def __init__(self, table: Table) -> None:
        origin, notes = table.origin, []
        roles = table.columns["role"]
        self._new_names: dict[Any, str] = {}
        if origin.is_transposed:
            roles = pd.Series("measurement", table.X.columns)
            notes.append("Rows and columns were exchanged.")
        elif origin.has_ambiguous_header:
            self._new_names = {name: f"column {number}" for number, name in enumerate(roles.index, 1)}
            notes.append(_HEADER_HIDDEN)
        X, aside, original = map(self._rename_frame, (table.X, table.aside, table.original))
        columns = pd.DataFrame({"role": roles, "reason": ""}).rename(index=self._new_names)
        notes += describe_roles(columns[columns.index.isin(aside.columns)])
        if set(table.notes) - set(notes):
            notes.append(_NOTES_HIDDEN)
        call = origin.redacted_call or table.call
        self.table = replace(table, X=X, aside=aside, original=original, notes=notes, columns=columns, call=call)

    def _rename_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self._new_names:
            return frame
        return frame.rename(columns=self._new_names).rename_axis(self._new_names.get(frame.index.name))

    def rename_option(self, value: Any) -> Any:
        """Return an option that names a column, or lists some, with the names that `table` has."""
        if (
            not self._new_names
            or value is None
            or isinstance(value, bool)
            or (isinstance(value, str) and value == "auto")
        ):
            return value
        if isinstance(value, Iterable) and not isinstance(value, str):
            return [self.rename_option(name) for name in value]
        return self._new_names[find_column(value, self._new_names)]
