"""A table with dates as a panel to forecast from, for the report and for `lowdim forecast`."""

import numpy as np
import pandas as pd

from .._base.data import check_series
from ..forecasting.periods import are_regular, as_time
from ..io.fredmd import restore_outliers
from ..preparation.encoding import as_table
from ..preparation.study import Study


def has_periods(study: Study) -> bool:
    """Whether evenly spaced dates name the rows. Numbers are dates only where the reader took them for such."""
    index = study.frame.index
    if study.raw.is_sparse or (index.dtype.kind in "iu" and study.table.columns["role"].get(index.name) != "date"):
        return False
    return (dates := as_time(index)) is not None and are_regular(dates)


def is_time_series(study: Study, series: bool | None) -> bool:
    """Return whether the row order is temporal. With `series=None` it is only if dates name the rows."""
    return check_series(series, study.raw) or (series is None and has_periods(study))


def panel_of(study: Study) -> tuple[pd.DataFrame, pd.Series]:
    """All the series, and the target among them. They keep every row: leaving out an outlier would use the future."""
    cells, outcome = study.encoding.encode(as_table(restore_outliers(study.frame))), study.outcome()
    assert outcome is not None
    if outcome.dtype.kind != "f":
        codes, labels = pd.factorize(outcome, sort=True)
        name = f"the chance that {outcome.name} is {labels[1]}"
        outcome = pd.Series(np.where(codes < 0, np.nan, codes), outcome.index, name=name)
    series = pd.DataFrame(np.c_[cells.dense(), outcome], study.frame.index, [*cells.column_names, outcome.name])
    return series, outcome
