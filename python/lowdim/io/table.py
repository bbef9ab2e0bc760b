"""Table: measurements, labels, and an account of how they were read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._base.messages import counted
from .._base.summary import Summary
from .roles import MEASUREMENT, Role, label_role


def role_table(names: list[Any], roles: list[Role]) -> pd.DataFrame:
    return pd.DataFrame(roles, pd.Index(names, tupleize_cols=False), ["role", "reason"])


def annotation_role(cells: pd.Series) -> Role:
    return Role("aside", "an annotation of the rows") if cells.dtype.kind in "fiu" else label_role(cells)


class TableOrigin(NamedTuple):
    """What the analysis and a confidential report need to know of how a table was read."""

    is_single_cell: bool = False
    """Whether the format is one for single cells, in which integers are raw counts."""
    obsm: str | None = None
    """The key of the coordinates that were read from AnnData."""
    is_transposed: bool = False
    """Whether `Table.columns` describes the rows of `Table.X`."""
    has_ambiguous_header: bool = False
    """Whether the header was detected, and may be a row of data."""
    redacted_call: str | None = None
    """`Table.call` without the arguments that may hold a row's name or value, if it has any."""


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` found in a file.

    Attributes
    ----------
    X : DataFrame
        The measurements, indexed by the row names if there are any.
    aside : DataFrame
        The other columns, with the same index.
    notes : list of str
        Every guess that was made.
    path : Path or None
    call : str
        The Python that reads it again.
    columns : DataFrame
        For each column of the file, its `role` and the `reason`. The roles are "measurement", "category", "id",
        "date", "weight", "text", "metadata", "empty" and "aside".
    original : DataFrame
        The columns of `aside`, with their cells and the row names exactly as the file has them.
    is_coordinates : bool
        Whether `X` holds scores or a map, which standardizing would distort.

    Examples
    --------
    >>> import lowdim, pandas as pd
    >>> table = lowdim.read_table(pd.DataFrame({"kind": ["a", "a"], "size": [1.5, 2.5]}))
    >>> list(table.X), list(table.aside)
    (['size'], ['kind'])
    >>> table.columns
                 role               reason
    kind     category  1 label that recurs
    size  measurement              numbers
    """

    X: pd.DataFrame
    aside: pd.DataFrame
    notes: list[str]
    path: Path | None = None
    call: str = "...  # the same table"
    columns: pd.DataFrame = None
    original: pd.DataFrame = None
    is_coordinates: bool = False
    origin: TableOrigin = field(default_factory=TableOrigin)

    def __post_init__(self) -> None:
        if self.columns is None:
            roles = [*[MEASUREMENT] * self.X.shape[1], *(annotation_role(cells) for _, cells in self.aside.items())]
            object.__setattr__(self, "columns", role_table([*self.X.columns, *self.aside.columns], roles))
        if self.original is None:
            object.__setattr__(self, "original", self.aside)

    def __repr__(self) -> str:
        return "\n".join([f"{counted(len(self.X), 'row')} and {counted(self.X.shape[1], 'measurement')}.", *self.notes])

    def _repr_html_(self) -> str:
        title, *notes = repr(self).splitlines()
        first = self.X.iloc[:5, :12].astype(float)
        return Summary(title, notes, {"Columns": self.columns, "The first rows": first})._repr_html_()
