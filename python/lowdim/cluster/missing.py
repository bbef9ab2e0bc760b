"""K-means on the observed cells alone (Chi, Chi and Baraniuk, 2016)."""

import numpy as np
from scipy import sparse

from .._base.coordinates import Coordinates
from .._base.data import Data, Floats, Integers
from .._base.missing import fill_gaps
from .._native import core


def fill_from_centres(run: core.Runner, data: Data, coordinates: Coordinates, centres: Floats) -> Data:
    """Complete each row from the centre that is nearest in its observed cells."""

    def nearest_centres(cells: Floats) -> Floats:
        return coordinates.to_input(centres)[core.nearest_on_observed(run, coordinates.to_working(cells), centres)]

    return fill_gaps(data, nearest_centres)


def observed_centres(
    data: Data, weights: Floats | None, coordinates: Coordinates, labels: Integers, centres: Floats
) -> Floats:
    """The means of the observed cells, where a cluster has any. Refilling alone would only creep toward them."""
    rows, working = np.arange(len(labels)), coordinates.to_working(data.values)
    members = sparse.csr_array(
        (np.ones(len(rows)) if weights is None else weights, (labels, rows)), (len(centres), len(rows))
    )
    totals = members @ ~np.isnan(working)
    return np.divide(members @ np.nan_to_num(working, copy=False), totals, out=centres.copy(), where=totals > 0)
