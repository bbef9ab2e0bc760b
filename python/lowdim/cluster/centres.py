"""What every centre-based model does once it has its centres."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from .._base import arguments
from .._base.blocks import lazy_on_dask
from .._base.coordinates import Coordinates, unit_row_factors
from .._base.data import Data, Floats, Integers, MatrixLike, as_data, as_weights, check_same_columns
from .._base.estimator import Transformer
from .._base.memory import require_memory, require_table
from .._base.missing import notice_empty_rows
from .._base.running import running
from .._base.stored import fields
from .._native import core
from . import missing

SEEDINGS = {
    "k-means++": core.Seeding.plus_plus,
    "random": core.Seeding.random_rows,
    "random-labels": core.Seeding.random_labels,
}


def check_cluster_count(n_clusters: Any, rows: int) -> int:
    count = arguments.integer("n_clusters", n_clusters)
    if count > rows:
        raise ValueError(f"n_samples={rows} should be >= n_clusters={count}: each cluster needs a row.")
    return count


def require_centres(clusters: int, data: Data) -> None:
    """Centres are dense, even where the rows are sparse."""
    require_memory(
        48 * clusters * data.shape[1], f"K-means with {clusters:,} centres", "Use fewer clusters or columns."
    )


def read_init(init: Any, data: Data, clusters: int, seed: int) -> tuple[core.Seeding, Floats | None]:
    """Split `init` into a seeding method and, if it gives them, centres in the input's units."""
    if isinstance(init, str):
        return SEEDINGS[arguments.choice("init", init, SEEDINGS)], None
    if callable(init):
        init = init(data.values.copy(), clusters, random_state=np.random.RandomState(seed % 2**32))
    given = as_data(init, "init")
    check_same_columns(data.columns, given, "as X")
    if given.shape != (clusters, data.shape[1]):
        raise ValueError(f"init has shape {given.shape}, but n_clusters and X call for {(clusters, data.shape[1])}.")
    given.require_finite(core.Runner(1, None))
    return core.Seeding.plus_plus, given.dense().astype(np.float64)


class CentreModel(ClusterMixin, Transformer):
    _takes_sparse = True
    _stored = fields(
        "cluster_centers_",
        "labels_",
        "inertia_",
        "n_iter_",
        coordinates="_coordinates",
        spherical="_spherical",
        centre_remainders="_rounded_off",
    )
    n_jobs: int | None

    def _get_precomputable_metric(self) -> None:
        return None

    def _keep_centres(self, centres: Floats, coordinates: Coordinates, data: Data, *, spherical: bool = False) -> None:
        """Store centres given in working coordinates."""
        self._coordinates, self._spherical = coordinates, spherical
        # Unit centres carry no gain.
        in_input_units = coordinates.to_input(centres * coordinates.gain if spherical else centres)
        self.cluster_centers_ = in_input_units.astype(data.dtype)
        # Rounding to the input's precision could move a boundary past a row. Keeping what was
        # rounded off makes predict agree with labels_, and still follow an edited cluster_centers_.
        self._rounded_off = centres - self._published_centres()

    def _published_centres(self) -> Floats:
        """`cluster_centers_` in working coordinates."""
        centres = self._coordinates.to_working(np.asarray(self.cluster_centers_, dtype=np.float64))
        return centres / self._coordinates.gain if self._spherical else centres

    def _working_centres(self) -> Floats:
        centres = self._published_centres()
        same_shape = np.shape(self._rounded_off) == centres.shape
        return centres + self._rounded_off if same_shape else centres

    def _place(self, run: core.Runner, data: Data) -> tuple[core.Rows, Floats, Any]:
        """New rows and the centres in common coordinates, and which rows have no direction."""
        coordinates, centres = self._coordinates, self._working_centres()
        if getattr(self, "missing", None) == "impute":
            data = missing.fill_from_centres(run, data, coordinates, centres)
        data.require_finite(run)
        if self._spherical:
            factors = unit_row_factors(run, coordinates.rows(data))
            return coordinates.rows(data, factors), centres, factors == 0
        return *coordinates.beside(data, centres), slice(0)

    def _without_cells(self, data: Data, consequence: str) -> Any:
        return notice_empty_rows(data, consequence) if getattr(self, "missing", None) == "impute" else slice(0)

    def _assign(self, data: Data, *, measure: bool = False) -> tuple[Integers, Floats]:
        """Each row's cluster and, if asked, its share of the objective."""
        with running(self.n_jobs) as run:
            rows, centres, directionless = self._place(run, data)
            labels, squares = core.nearest_centres(run, rows, centres, measure)
        labels[directionless] = 0
        labels[self._without_cells(data, "the label -1")] = -1
        if measure and self._spherical:
            squares[directionless] = 2
        return labels, self._objective_from(squares)

    def _objective_from(self, squares: Any) -> Any:
        """Turn squared working distances into the user's: for unit vectors, 1 - cos = |x - c|^2 / 2."""
        gain = self._coordinates.gain
        # A sum of squares above the range of float64 is infinite.
        with np.errstate(over="ignore"):
            return squares / 2 if self._spherical else squares / gain / gain

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> Integers:
        """Give each row the number of its nearest centre. Ties go to the lower number."""
        return self._assign(self._read_new(X))[0]

    @lazy_on_dask
    def transform(self, X: MatrixLike) -> Floats:
        """Give each row's distance to every centre, in the space that was clustered."""
        data = self._read_new(X)
        require_table(data.shape[0], self._n_features_out, 12)
        with running(self.n_jobs) as run:
            rows, centres, directionless = self._place(run, data)
            distances = core.centre_distances(run, rows, centres)
        if self._spherical:
            distances /= 2
            distances[directionless] = 1
        else:
            np.sqrt(distances, out=distances)
            distances /= self._coordinates.gain
        distances[self._without_cells(data, "NaN for its distances")] = np.nan
        return distances.astype(data.dtype, copy=False)

    def score(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> float:
        """Give minus the sum of squares of `X` about its nearest centres, so that higher is better."""
        data = self._read_new(X)
        weights = as_weights(sample_weight, data)
        squares = self._assign(data, measure=True)[1]
        return -float((squares if weights is None else weights * squares).sum())

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _cluster_names(self) -> pd.Index:
        self._require_fit()
        return pd.RangeIndex(len(self.cluster_centers_), name="cluster")
