"""The t-SNE estimator."""

from typing import Any

import numpy as np

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Floats, Integers
from .._base.messages import notify
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import MetricParams, read_metric_with
from ..neighbors.copies import Copies
from .embedding import GraphEmbedding

_MOST_ROWS_FOR_EXACT_FORCES = 1000


class TSNE(GraphEmbedding):
    """t-distributed stochastic neighbour embedding.

    Parameters
    ----------
    n_components : {1, 2, 3}, default 2
    perplexity : float, default 30
        Each row attracts three times this many neighbours. It is lowered, with a notice, for few rows.
    max_iter : int, default 750
        All the steps. The first 250, or the first third if that is fewer, are exaggerated.
    early_exaggeration : float, default 12
    exaggeration : float or "auto", default "auto"
        For the later steps. "auto" is 1 up to 100,000 rows, and rises to 4 at a million.
    learning_rate : float or "auto", default "auto"
        In scikit-learn's units. "auto" is n / (4 * exaggeration) in each phase.
    metric : str, default "euclidean"
        Any of `pairwise_distances` but "gower", or "precomputed" for a matrix or sparse graph of distances.
    metric_params : dict, optional
        The further arguments of `pairwise_distances`.
    n_iter_without_progress : int, optional
        After the exaggerated steps, stop once the divergence has not fallen for this many. Every 50th is looked at.
    min_grad_norm : float, default 0
        Or once the gradient is shorter than this.
    init : {"pca", "spectral", "random"} or array, default "pca"
        A sparse graph of distances has no principal components, and gets the spectral start.
    method : {"auto", "barnes_hut", "exact"}, default "auto"
        "auto" sums the repulsion exactly up to 1,000 rows, and by a tree above. "exact" also lets every
        row attract every other.
    angle : float, default 0.55
        The tree's coarseness, from 0 (exact) to 1.
    random_state : int, generator or None, default 0
    n_jobs : int, optional
    verbose : int or bool, default 0
        Print the progress.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    coordinates_ : DataFrame
    kl_divergence_ : float
    force_error_ : float
        The relative error of the final repulsive forces, against exact sums on 256 rows.
    neighbor_recall_ : float
    exact_neighbors_ : bool
    perplexity_, learning_rate_ : float
    n_iter_ : int

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> lowdim.TSNE().fit_transform(X).shape
    (200, 2)
    """

    _stored = fields("perplexity_", "learning_rate_", "kl_divergence_", "force_error_", "n_iter_")
    _axis_name = "TSNE"
    _force_options = "learning_rate, early_exaggeration or exaggeration"
    _default_init = "pca"
    _start_spread = 1e-4
    _most_dimensions = 3

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float = 30.0,
        max_iter: int = 750,
        early_exaggeration: float = 12.0,
        exaggeration: float | str = "auto",
        learning_rate: float | str = "auto",
        metric: str = "euclidean",
        init: Any = "pca",
        method: str = "auto",
        angle: float = 0.55,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
        metric_params: dict[str, Any] | None = None,
        n_iter_without_progress: int | None = None,
        min_grad_norm: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.max_iter = max_iter
        self.early_exaggeration = early_exaggeration
        self.exaggeration = exaggeration
        self.learning_rate = learning_rate
        self.metric = metric
        self.init = init
        self.method = method
        self.angle = angle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.metric_params = metric_params
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm

    def _read_metric(self) -> tuple[str, MetricParams]:
        return read_metric_with(self.metric, self.metric_params, "metric_params", without=("gower",))

    def _neighbor_count(self, rows: int) -> int:
        self._options(rows)
        perplexity = arguments.number("perplexity", self.perplexity, strict=True)
        return rows - 1 if self.method == "exact" else min(max(int(3 * perplexity), 1), rows - 1)

    def _options(self, rows: int) -> dict[str, Any]:
        angle = arguments.number("angle", self.angle, 0, 1)
        method = arguments.choice("method", self.method, ("auto", "barnes_hut", "exact"))
        exact = method == "exact" or (method == "auto" and rows <= _MOST_ROWS_FOR_EXACT_FORCES)
        steps = arguments.integer("max_iter", self.max_iter)
        late = np.clip((rows / 1e5) ** 0.6, 1, 4) if arguments.is_auto(self.exaggeration) else self.exaggeration
        # The core's gradient leaves out the factor 4 that scikit-learn's has.
        rate = (
            0
            if arguments.is_auto(self.learning_rate)
            else 4 * arguments.number("learning_rate", self.learning_rate, strict=True)
        )
        patience = self.n_iter_without_progress
        return {
            "steps": steps,
            "early_steps": min(250, steps // 3),
            "early_exaggeration": arguments.number("early_exaggeration", self.early_exaggeration, 1),
            "late_exaggeration": arguments.number("exaggeration", late, strict=True),
            "learning_rate": rate,
            "angle": 0 if exact else angle,
            "patience": 0 if patience is None else max(arguments.integer("n_iter_without_progress", patience, -1), 1),
            "least_gradient": arguments.number("min_grad_norm", self.min_grad_norm),
        }

    def _connect(
        self, run: core.Runner, indices: Integers, distances: Floats, copies: Copies, target: Any
    ) -> core.Edges:
        rows = len(indices)
        self.perplexity_ = min(float(self.perplexity), max((rows - 1) / (1 if self.method == "exact" else 3), 1))
        if self.perplexity_ < self.perplexity:
            notify(f"perplexity={self.perplexity} is too high for {rows} distinct rows; using {self.perplexity_:.3g}.")
        return core.Edges(run, indices, core.perplexity_weights(run, distances, self.perplexity_), False)

    def _lay_out(self, run: core.Runner, edges: core.Edges, start: Floats, seed: int) -> Floats:
        options = self._options(len(start))
        points, self.kl_divergence_, self.force_error_, self.n_iter_ = core.tsne(
            run, edges, start, core.TsneOptions(**options)
        )
        self.learning_rate_ = float(options["learning_rate"] or len(start) / options["late_exaggeration"]) / 4
        return points

    def _place(self, run: core.Runner, indices: Integers, distances: Floats) -> Floats:
        # A low perplexity keeps a new row with its closest neighbours, which a map may have torn from the rest.
        return core.tsne_place(
            run, self._points, indices, core.perplexity_weights(run, distances, min(self.perplexity_, 5))
        )

    def _describe(self) -> list[str]:
        forces = f"approximate, with a measured error of {self.force_error_:.2%}" if self.force_error_ else "exact"
        return [
            f"Perplexity {self.perplexity_:.3g}, {self.n_iter_} steps, KL divergence {self.kl_divergence_:.3f}.",
            f"Repulsive forces are {forces}.",
        ]
