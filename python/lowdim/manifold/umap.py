"""The UMAP estimator."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.optimize import curve_fit

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Floats, Integers, MatrixLike, as_data
from .._base.memory import require_table
from .._base.messages import counted, notify
from .._base.missing import observed_means
from .._base.peers import is_same
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import MetricParams, read_metric_with
from ..geometry.space import Space
from ..neighbors.copies import Copies
from ..neighbors.fuzzy import among_all_rows, as_matrix, fuzzy_edges, log_radii
from ..neighbors.graph import build_graph, lists_to_sparse
from ..neighbors.searcher import Searcher
from .embedding import GraphEmbedding
from .target import read_target, supervised
from .umap_learn import UMAP_REFUSALS, read_precomputed_knn

# The repelling points that each point meets in a late epoch, at the usual negative sample rate.
_USUAL_SAMPLES, _USUAL_RATE = 32, 5
# Fewer false neighbours remain in the map at this much more repulsion, for slightly narrower gaps. Benchmark: umap.
_REPULSION_GAIN = 1.5
_TARGET_METRICS = {
    "categorical": "categorical",
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "l1": "manhattan",
}


def similarity_curve(min_dist: float, spread: float) -> tuple[float, float]:
    """The a and b with which 1 / (1 + a d^2b) best follows 1 up to `min_dist` and an exponential decay beyond."""
    distances = np.linspace(0, 3, 300)[1:]
    wanted = np.exp(-np.maximum(distances - min_dist / spread, 0))
    (a, b), _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distances, wanted)
    return float(a / spread ** (2 * b)), float(b)


@dataclass(frozen=True)
class UmapSettings:
    """What the layout ran with, and new rows are placed with."""

    a: float
    b: float
    epochs: int
    learning_rate: float
    repulsion: float
    seed: int
    samples: int = _USUAL_SAMPLES

    _stored = fields("a", "b", "epochs", "learning_rate", "repulsion", "seed", "samples")

    def native(self) -> core.UmapOptions:
        return core.UmapOptions(**asdict(self))


def _radii_in_map(run: core.Runner, points: Floats, count: int) -> Floats:
    if count == 0:
        return np.zeros(len(points))
    found = build_graph(run, Space(run, as_data(points), "euclidean"), count)
    return log_radii(as_matrix(fuzzy_edges(run, found.indices, found.distances)), found.indices, found.distances)


def _check_finiteness_option(value: Any) -> None:
    """Whatever it says, missing cells are taken under the metric "nan_euclidean" and refused under the others."""
    if not is_same(value, "allow-nan"):
        arguments.flag("ensure_all_finite", value)


class UMAP(GraphEmbedding):
    """Uniform manifold approximation and projection.

    Parameters
    ----------
    n_neighbors : int, default 15
        Counts the row itself, as in umap-learn. It is lowered, with a notice, for few rows.
    n_components : int, default 2
    min_dist : float, default 0.1
    spread : float, default 1
    n_epochs : int, optional
        500 up to 10,000 rows, and 200 above.
    metric : str, default "euclidean"
        Any of `pairwise_distances` but "gower", or "precomputed" for a matrix or sparse graph of distances.
    metric_kwds : dict, optional
        The further arguments of `pairwise_distances`.
    densmap : bool, default False
        Keep the relative density of each row's neighbourhood, which UMAP evens out (Narayan, Berger and Cho, 2021).
        It adds 200 to the default epochs. New rows are placed as without it.
    dens_lambda, dens_frac, dens_var_shift : float, default 2, 0.3 and 0.1
        The weight of the density, the last share of the epochs in which it counts, and what is added to the variance
        of the map's log radii.
    output_dens : bool, default False
        `fit_transform` then gives `rad_orig_` and `rad_emb_` after the map.
    a, b : float, optional
        The similarity 1 / (1 + a d^2b) in the map, in place of that from `min_dist` and `spread`.
    set_op_mix_ratio : float, default 1
        From 1, where two rows are joined if either is the other's neighbour, to 0, where both must be.
    local_connectivity : float, default 1
        How many nearest neighbours get the full weight.
    disconnection_distance : float, optional
        Neighbours this far away get no edge. A row that has none left stays where it starts, or if new gets NaN.
    precomputed_knn : tuple, optional
        Indices and distances, each row with itself among them. It is `fit`'s `graph` in umap-learn's form.
    transform_seed : int, optional
        For placing new rows. By default it is the fit's.
    init : {"spectral", "pca", "random"} or array, default "spectral"
        "spectral" lays out each connected component of the graph where the principal components put it.
        "auto" means "spectral".
    learning_rate, repulsion_strength : float, default 1
    negative_sample_rate : float, default 5
        Each point meets 16 to 32 repelling points in an epoch at a rate of 5, and more in proportion, up to a
        rate of 1,000. As in umap-learn, more samples also mean more repulsion in all.
    target_metric : {"categorical", "euclidean", "manhattan"} or None, default "categorical"
        How `fit` reads `y`, if it is given: as classes, of which -1, None and NaN are unknown, or as numbers.
        None ignores `y`, as a Pipeline that ends in a predictor may want.
    target_weight : float, default 0.5
        From 0 to 1: how much `y` counts beside `X`. Classes count somewhat even at 0.
    target_n_neighbors : int, default -1
        For a `y` of numbers; -1 means `n_neighbors`.
    random_state : int, generator or None, default 0
    n_jobs : int, optional
        A seeded map is the same on any number of threads.
    verbose : bool, default False
        Print the progress.
    low_memory, unique, angular_rp_forest, force_approximation_algorithm, transform_queue_size, tqdm_kwds
        Accepted as in umap-learn, without effect. Copies of a row always share a point.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    coordinates_ : DataFrame
    graph_ : sparse matrix of shape (n_samples, n_samples)
        The fuzzy graph that was laid out. A later copy of a row has that row's edges, and one of weight 1 to it.
    rad_orig_, rad_emb_ : ndarray of shape (n_samples,)
        With `densmap` or `output_dens`, the log of the mean squared distance to each row's neighbours, in the data and
        in the map.
    neighbor_recall_ : float
    exact_neighbors_ : bool
    n_neighbors_, n_epochs_ : int

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> model = lowdim.UMAP().fit(X)
    >>> bool((model.transform(X[:3]) == model.embedding_[:3]).all())
    True
    """

    _stored = fields(
        "n_neighbors_",
        "n_epochs_",
        settings="_settings",
        graph="_graph",
        nodes="_nodes",
        supervised="_is_supervised",
        rad_orig="rad_orig_",
        rad_emb="rad_emb_",
    )
    _is_supervised = False
    _axis_name = "UMAP"
    _force_options = "learning_rate, repulsion_strength or negative_sample_rate"
    _default_init = "spectral"
    _start_spread = 10.0
    _most_dimensions = 10_000
    _tuning = (
        "low_memory",
        "unique",
        "angular_rp_forest",
        "force_approximation_algorithm",
        "transform_queue_size",
        "tqdm_kwds",
    )
    _refused: ClassVar = UMAP_REFUSALS

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: str = "euclidean",
        *,
        min_dist: float = 0.1,
        spread: float = 1.0,
        n_epochs: int | None = None,
        init: Any = "spectral",
        learning_rate: float = 1.0,
        repulsion_strength: float = 1.0,
        negative_sample_rate: float = 5,
        target_metric: str | None = "categorical",
        target_weight: float = 0.5,
        target_n_neighbors: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        low_memory: bool = True,
        metric_kwds: dict[str, Any] | None = None,
        a: float | None = None,
        b: float | None = None,
        set_op_mix_ratio: float = 1.0,
        local_connectivity: float = 1.0,
        disconnection_distance: float | None = None,
        precomputed_knn: Any = (None, None, None),
        transform_seed: int | None = None,
        densmap: bool = False,
        dens_lambda: float = 2.0,
        dens_frac: float = 0.3,
        dens_var_shift: float = 0.1,
        output_dens: bool = False,
        unique: bool = False,
        angular_rp_forest: bool = False,
        force_approximation_algorithm: bool = False,
        transform_queue_size: float = 4.0,
        tqdm_kwds: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.min_dist = min_dist
        self.spread = spread
        self.n_epochs = n_epochs
        self.metric = metric
        self.init = init
        self.learning_rate = learning_rate
        self.repulsion_strength = repulsion_strength
        self.negative_sample_rate = negative_sample_rate
        self.target_metric = target_metric
        self.target_weight = target_weight
        self.target_n_neighbors = target_n_neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.low_memory = low_memory
        self.metric_kwds = metric_kwds
        self.a = a
        self.b = b
        self.set_op_mix_ratio = set_op_mix_ratio
        self.local_connectivity = local_connectivity
        self.disconnection_distance = disconnection_distance
        self.precomputed_knn = precomputed_knn
        self.transform_seed = transform_seed
        self.densmap = densmap
        self.dens_lambda = dens_lambda
        self.dens_frac = dens_frac
        self.dens_var_shift = dens_var_shift
        self.output_dens = output_dens
        self.unique = unique
        self.angular_rp_forest = angular_rp_forest
        self.force_approximation_algorithm = force_approximation_algorithm
        self.transform_queue_size = transform_queue_size
        self.tqdm_kwds = tqdm_kwds

    def _read_metric(self) -> tuple[str, MetricParams]:
        return read_metric_with(self.metric, self.metric_kwds, "metric_kwds", without=("gower",))

    def _given_graph(self, graph: Any) -> Any:
        given = self.precomputed_knn
        if given is None or (isinstance(given, tuple | list) and all(part is None for part in given)):
            return graph
        if graph is not None:
            raise ValueError("Pass either precomputed_knn or graph.")
        return read_precomputed_knn(given)

    def _neighbor_count(self, rows: int) -> int:
        self._options(rows)
        self._graph_options()
        self._density_options()
        self._placing_seed(0)
        return min(arguments.integer("n_neighbors", self.n_neighbors, 2), rows) - 1

    def _graph_options(self) -> tuple[float, float, float]:
        """The last three arguments of `fuzzy_edges`."""
        cut = self.disconnection_distance
        return (
            arguments.number("local_connectivity", self.local_connectivity),
            arguments.number("set_op_mix_ratio", self.set_op_mix_ratio, 0, 1),
            np.inf
            if cut is None or is_same(cut, np.inf)
            else arguments.number("disconnection_distance", cut, strict=True),
        )

    def _density_options(self) -> tuple[float, float, float]:
        arguments.flag("output_dens", self.output_dens)
        return (
            arguments.number("dens_lambda", self.dens_lambda, 0, 1e6),
            arguments.number("dens_frac", self.dens_frac, 0, 1),
            arguments.number("dens_var_shift", self.dens_var_shift, 0, 1e6),
        )

    def _placing_seed(self, default: int) -> int:
        seed = self.transform_seed
        return default if seed is None else arguments.integer("transform_seed", seed, 0, 2**64 - 1)

    def _curve(self) -> tuple[float, float]:
        spread = arguments.number("spread", self.spread, strict=True)
        min_dist = arguments.number("min_dist, which cannot exceed spread,", self.min_dist, 0, spread)
        if self.a is None and self.b is None:
            return similarity_curve(min_dist, spread)
        a, b = (
            arguments.number(f"{name}, which goes with {other},", getattr(self, name), 1e-6, most)
            for name, other, most in (("a", "b", 1e6), ("b", "a", 10))
        )
        return a, b

    def _options(self, rows: int) -> dict[str, Any]:
        a, b = self._curve()
        strength = arguments.number("repulsion_strength", self.repulsion_strength)
        rate = arguments.number("negative_sample_rate", self.negative_sample_rate, 0, 1000)
        usual = (500 if rows <= 10_000 else 200) + 200 * arguments.flag("densmap", self.densmap)
        epochs = usual if self.n_epochs is None else self.n_epochs
        return {
            "a": a,
            "b": b,
            "epochs": arguments.integer("n_epochs", epochs, 0),
            "learning_rate": arguments.number("learning_rate", self.learning_rate, strict=True),
            "repulsion": _REPULSION_GAIN * strength * rate,
            "samples": max(round(_USUAL_SAMPLES * rate / _USUAL_RATE), 1),
        }

    def _target_options(self) -> dict[str, Any]:
        neighbors = self.target_n_neighbors
        is_usual = arguments.is_integer(neighbors) and neighbors == -1
        metric = self.target_metric if self.target_metric is not None else "categorical"
        return {
            "metric": _TARGET_METRICS[arguments.choice("target_metric", metric, _TARGET_METRICS)],
            "weight": arguments.number("target_weight", self.target_weight, 0, 1),
            "count": arguments.integer("target_n_neighbors", self.n_neighbors if is_usual else neighbors, 2) - 1,
        }

    def _read_target(self, y: Any, data: Data) -> Any:
        metric = self._target_options()["metric"]
        return None if y is None or self.target_metric is None else read_target(y, data, metric)

    def _connect(
        self, run: core.Runner, indices: Integers, distances: Floats, copies: Copies, target: Any
    ) -> core.Edges:
        self.n_neighbors_ = min(self.n_neighbors, len(indices))
        if self.n_neighbors_ < self.n_neighbors:
            notify(
                f"n_neighbors={self.n_neighbors} exceeds the {len(indices)} distinct rows; using {self.n_neighbors_}."
            )
        edges = fuzzy_edges(run, indices, distances, *self._graph_options())
        self._graph, self._nodes, self._is_supervised = as_matrix(edges), copies.point, target is not None
        if len(indices) > 1 and (alone := int(np.count_nonzero(np.diff(self._graph.indptr) == 0))):
            notify(
                f"The graph leaves {counted(alone, 'row')} without a neighbour. The place of such a row means nothing."
            )
        self._forget("rad_orig_", "rad_emb_")
        if self.densmap or self.output_dens:
            self.rad_orig_ = log_radii(self._graph, indices, distances)[copies.point]
        if target is None:
            return edges
        self._graph = supervised(run, self._graph, target, copies.point, **self._target_options())
        return core.Edges(as_data(self._graph).native)

    @property
    def graph_(self) -> sparse.csr_matrix:
        self._require_fit()
        if not hasattr(self, "_graph"):
            raise AttributeError("This model was saved without its graph_. Fit it again.")
        return among_all_rows(self._graph, self._nodes)

    def _lay_out(self, run: core.Runner, edges: core.Edges, start: Floats, seed: int) -> Floats:
        self._settings = UmapSettings(**self._options(len(start)), seed=seed)
        self.n_epochs_ = self._settings.epochs
        if self.densmap:
            radii = np.empty(len(start))
            radii[self._nodes] = self.rad_orig_
            standard = (radii - radii.mean()) / max(radii.std(), 1e-6)
            points = core.densmap(run, edges, start, self._settings.native(), standard, *self._density_options())
        else:
            points = core.umap(run, edges, start, self._settings.native())
        if hasattr(self, "rad_orig_") and np.isfinite(points).all():
            self.rad_emb_ = _radii_in_map(run, points, self.n_neighbors_ - 1)[self._nodes]
        return points

    def fit(self, X: MatrixLike, y: Any = None, graph: Any = None, *, ensure_all_finite: Any = True) -> Self:
        """Map the rows of `X`. `graph`, from `knn_graph`, saves the search for neighbours."""
        _check_finiteness_option(ensure_all_finite)
        return super().fit(X, y, graph)

    def fit_transform(self, X: MatrixLike, y: Any = None, graph: Any = None, *, ensure_all_finite: Any = True) -> Any:
        """Fit, and give the map."""
        points = self.fit(X, y, graph, ensure_all_finite=ensure_all_finite).embedding_.copy()
        return (points, self.rad_orig_.copy(), self.rad_emb_.copy()) if self.output_dens else points

    def transform(self, X: MatrixLike, *, ensure_all_finite: Any = True) -> Floats:
        """Place rows on the fixed map, each on its own. A training row lands on its own coordinates."""
        _check_finiteness_option(ensure_all_finite)
        return super().transform(X)

    def _place(self, run: core.Runner, indices: Integers, distances: Floats) -> Floats:
        connectivity, _, cut = self._graph_options()
        is_near, points = distances[:, 0] < cut, np.full((len(indices), self._points.shape[1]), np.nan, np.float32)
        if not is_near.all():
            notify("Rows with no neighbour within disconnection_distance get NaN.")
        weights = core.membership_weights(run, distances[is_near], connectivity) * (distances[is_near] < cut)
        settings = replace(self._settings, seed=self._placing_seed(self._settings.seed))
        points[is_near] = core.umap_place(run, self._points, indices[is_near], weights, settings.native())
        return points

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """Give a typical row for each place in the map: the weighted mean of the fitted rows that lie nearest to it."""
        places, rows = self._read_scores(X), self._searcher.values
        if self._searcher.metric == "precomputed":
            raise ValueError("inverse_transform needs a map of rows, not of precomputed distances.")
        require_table(places.shape[0], rows.shape[1], 16)
        with running(self.n_jobs) as run:
            indices, distances = Searcher(as_data(self._points), "euclidean").search(
                run, places, max(self._placing_count, 1)
            )
            weights = core.membership_weights(run, distances).astype(np.float64)
        return observed_means(lists_to_sparse(indices, weights, rows.shape[0]), rows).astype(places.dtype)

    def _describe(self) -> list[str]:
        caution = "It was drawn with the help of y, and so parts the values of y whether or not X does."
        curve = f"min_dist {self.min_dist}" if self.a is None else f"a = {self.a}, b = {self.b}"
        return [
            f"{self.n_neighbors_} neighbours, {curve}, {self.n_epochs_} epochs{', as densMAP' * bool(self.densmap)}.",
            *[caution] * self._is_supervised,
        ]
