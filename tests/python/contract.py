"""How to run each public name on a table, for the tests in guarantees/.

Each public name needs a job in `JOBS` or a reason in `EXEMPT`. Methods and arguments are found by their signatures.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import polars
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor

import lowdim
from support import blobs, normal

TABLE = np.round((blobs(120, 6)[0] / 3 + normal(120, 6, seed=1) * np.linspace(1, 0.2, 6)) * 256) / 256
ESTIMATORS = [
    name
    for name in lowdim.__all__
    if isinstance(kind := getattr(lowdim, name), type) and issubclass(kind, BaseEstimator)
]
LABELLERS = ["AgglomerativeClustering", "HDBSCAN", "Leiden"]
"""Their results are labels. Only HDBSCAN takes new rows."""
SETTINGS = {
    "HDBSCAN": {"min_samples": 3},
    "KMeans": {"n_clusters": 3},
    "MiniBatchKMeans": {"n_clusters": 3},
    "PCA": {"n_components": 3},
    "FAMD": {"n_components": 3},
    "GaussianMixture": {"n_components": 3},
    "FactorAnalysis": {"n_components": 2, "rotation": "promax"},
    "FastICA": {"n_components": 2, "tol": 1e-12},
    "KernelPCA": {"n_components": 3},
    "RandomProjection": {"n_components": 3},
    "PCR": {"max_components": 4},
    "PLS": {"max_components": 4},
    "TSNE": {"max_iter": 120},
    "UMAP": {"n_epochs": 60},
}


def layouts(X):
    """The same float64 cells, held in every other way."""
    read_only = X.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    strided = X[::-1].repeat(2, axis=1)[::-1, ::2]
    arrays = [np.asfortranarray(X), strided, read_only, X.astype(">f8"), unaligned]
    return [*arrays, X.tolist(), pd.DataFrame(X), polars.DataFrame(X)]


def size_of(X):
    return X.shape[0] if hasattr(X, "shape") else len(X)


def groups(X):
    return np.arange(size_of(X)) % 3


def outcome(X):
    return groups(X) + normal(size_of(X)) / 9


def some_map(X):
    return normal(size_of(X), 2)


def parameters(function):
    found = inspect.signature(function).parameters
    return {name: parameter for name, parameter in found.items() if parameter.kind != parameter.VAR_KEYWORD}


@functools.cache
def parameters_of(name):
    """Those of a public name, beside the table or model that it works on."""
    kind = getattr(lowdim, name)
    names = [*parameters(kind), *parameters(kind.fit)] if name in ESTIMATORS else parameters(kind)
    return [name for name in names if name not in ("self", "X", "model", "panel")]


def fitted(name, X, model=None, fit="fit", **options):
    """Each option goes to the method `fit` if it has such a parameter, and otherwise to the constructor."""
    kind = getattr(lowdim, name)
    given = {key: options.pop(key) for key in list(options) if key in parameters(getattr(kind, fit))}
    model = kind(**SETTINGS.get(name, {}) | options) if model is None else model
    getattr(model, fit)(X, **({"y": outcome(X)} if is_regressor(model) else {}) | given)
    return model


def outputs(model, X):
    if isinstance(model, lowdim.NearestNeighbors):
        return model.kneighbors(X)[0]
    if type(model).__name__ in LABELLERS:
        return model.predict(X) if hasattr(model, "predict") else model.labels_
    method = "predict" if is_regressor(model) else "transform" if hasattr(model, "transform") else "predict_proba"
    result = getattr(model, method)(X)
    return result.toarray() if sparse.issparse(result) else result


def methods(model):
    """The names of the public methods that take a table and leave the model as it is."""
    return [
        name
        for name, member in inspect.getmembers(type(model), callable)
        if not name.startswith(("_", "fit", "partial_fit")) and "X" in parameters(getattr(model, name))
    ]


def call(model, method, X, **options):
    needs_outcome = method == "score" and is_regressor(model)
    return getattr(model, method)(X, **({"y": outcome(X)} if needs_outcome else {}) | options)


def arrays_in(value, private=False):
    """Every array and float that can be reached from a result. From a model, those in its fitted attributes."""
    if isinstance(value, np.ndarray) and value.dtype.kind not in "OM":
        return [value]
    if isinstance(value, float | np.floating):
        return [np.array(value)]
    if sparse.issparse(value):
        return [value.data, value.indices, value.indptr]
    if isinstance(value, pd.DataFrame):
        parts = [column for _, column in value.items()]
    elif isinstance(value, pd.Series):
        parts = [value.to_numpy()]
    elif isinstance(value, BaseEstimator):
        public = [name for name in object.__dir__(value) if name.endswith("_") and not name.startswith("_")]
        # The constructor's arguments are kept as given, as scikit-learn requires.
        stored = sorted(vars(value).keys() - value.get_params().keys())
        parts = [getattr(value, name, None) for name in (stored if private else sorted(public))]
    elif isinstance(value, np.ndarray | list | tuple):
        parts = value
    elif isinstance(value, dict):
        parts = value.values()
    elif type(value).__module__.startswith("lowdim"):
        parts = [part for name, part in getattr(value, "__dict__", {}).items() if private or not name.startswith("_")]
    else:
        parts = []
    return [array for part in parts for array in arrays_in(part, private)]


def numbers(result):
    return np.concatenate([np.empty(0), *(array.ravel() for array in arrays_in(result))], dtype=float)


@dataclass
class Job:
    name: str
    arguments: dict = field(default_factory=dict)
    """Those beside the table. A function here is called on the table, to give the argument."""
    view: Callable = lambda result: result
    """The part of a function's result that follows `power`."""
    power: int = 0
    """The view scales as this power of the input's unit."""
    keeps_offset: bool = False
    """The method does not centre, so an offset changes its result."""
    takes_sparse: bool = True
    centres_only_dense: bool = False
    chaotic: bool = False
    """A layout, in which a change in the last bit grows into another, equally good, map."""
    imputes: bool = False
    rows: int = 2500
    columns: int = 70
    """A shape that is large enough to be shared among threads."""

    def result(self, X, **options):
        given = {key: value(X) if callable(value) else value for key, value in self.arguments.items()} | options
        if self.name in ESTIMATORS:
            return fitted(self.name, X, **given)
        function = getattr(lowdim, self.name)
        if self.name == "check":
            series = given.pop("series", None)
            return function(fitted(given.pop("of"), X, **given), X, series=series)
        result = function(X, **given)
        return list(result) if isinstance(result, Iterator) else result

    def __call__(self, X, **options):
        result = self.result(X, **options)
        return np.asarray(outputs(result, X) if self.name in ESTIMATORS else self.view(result))


def statuses(findings):
    return [["pass", "warning", "not run"].index(finding.status) for finding in findings]


_JOBS = [
    Job("KMeans", power=1),
    Job("MiniBatchKMeans", power=1),
    Job("PCA", power=1),
    Job("FAMD", takes_sparse=False),
    Job("Preparation", imputes=True, centres_only_dense=True),
    Job("impute", {"residuals": False}, np.asarray, power=1, keeps_offset=True, takes_sparse=False, imputes=True),
    Job("TruncatedSVD", power=1, keeps_offset=True),
    Job("NearestNeighbors", power=1),
    Job("KNeighborsTransformer", power=1),
    Job("TSNE", chaotic=True),
    Job("UMAP", chaotic=True),
    Job("GaussianMixture", takes_sparse=False),
    *map(Job, LABELLERS),
    Job("describe_clusters", {"labels": groups}, lambda found: found.table["v_test"], imputes=True),
    Job("FactorAnalysis", takes_sparse=False),
    Job("FastICA", takes_sparse=False),
    Job("KernelPCA", power=1, takes_sparse=False, rows=900),
    Job("ClassicalMDS", power=1, takes_sparse=False),
    Job("RandomProjection", power=1, keeps_offset=True),
    Job("PCR"),
    Job("PLS", takes_sparse=False),
    Job(
        "choose_k",
        {"ks": [3]},
        lambda choice: choice.table.drop(columns=["W", "eligible"]),
        takes_sparse=False,
        rows=400,
    ),
    Job("choose_rank", {"n_permutations": 20}, lambda choice: choice.components, takes_sparse=False, rows=400),
    Job(
        "choose_mixture",
        {"ks": [1, 3], "covariance_types": ["tied"]},
        lambda choice: choice.uncertainty,
        takes_sparse=False,
        rows=1500,
        columns=12,
    ),
    Job("polychoric", takes_sparse=False, imputes=True),
    Job("reliability", view=lambda found: found.items.astype(float), takes_sparse=False, imputes=True, columns=12),
    Job("sampling_adequacy", view=lambda found: found.items, takes_sparse=False, imputes=True),
    Job(
        "forecast",
        {"target": outcome, "start": lambda X: size_of(X) - 10},
        lambda found: found.predictions,
        takes_sparse=False,
        imputes=True,
        rows=400,
    ),
    Job("bootstrap_pca", {"n_components": 1, "n_resamples": 20}, lambda result: result.loadings, takes_sparse=False),
    Job("cluster_stability", {"n_clusters": 4, "n_resamples": 4}, lambda result: result.table),
    Job("compare_regressions", {"y": groups, "cv": 2}, lambda result: result.table[["cv_mse", "test_mse"]], rows=400),
    Job("distance_concentration", view=lambda figures: figures[["relative_spread", "contrast"]]),
    Job("distance_distortion", {"Y": some_map}, lambda figures: figures["mean_ratio"], power=-2),
    Job(
        "sensitivity", {"n_clusters": 2}, lambda table: table.astype(float), takes_sparse=False, imputes=True, rows=400
    ),
    Job("check", {"of": "PCA"}, statuses),
    Job("intrinsic_dimension"),
    Job("kmeans_plusplus", {"n_clusters": 5}, lambda result: result[1]),
    Job("kmeans_steps", {"n_clusters": 4}, lambda steps: [step.labels for step in steps]),
    Job("truncated_svd", {"k": 3, "center": True}, lambda triplets: triplets[0]),
    Job("pairwise_distances", power=1),
    Job("pdist", power=1),
    Job("knn_graph", {"n_neighbors": 9, "method": "approximate"}, lambda graph: graph.indices),
    Job("silhouette_samples", {"labels": groups}),
    Job("silhouette_score", {"labels": groups}),
    Job("trustworthiness", {"X_embedded": some_map}),
    Job("continuity", {"X_embedded": some_map}),
    Job("embedding_quality", {"Y": some_map}, lambda quality: quality.table.loc["map"]),
]
JOBS = {job.name: job for job in _JOBS}
JOBS |= {
    f"{name}.partial_fit": replace(JOBS[name], arguments={"fit": "partial_fit"})
    for name in ESTIMATORS
    if hasattr(getattr(lowdim, name), "partial_fit")
}


def takers_of(argument):
    """The jobs that have a parameter of this name, in their function, constructor or `fit`."""
    return [label for label, job in JOBS.items() if argument in parameters_of(job.name)]


EXEMPT = {
    "__version__": "A string.",
    "show_config": "Takes no data.",
    "Notice": "A warning class.",
    "NeighborGraph": "The result of knn_graph. One made by hand is checked where it is used: see test_malformed.py.",
    "Table": "The result of read_table.",
    "save": "Takes a fitted model, not a table: see persistence/.",
    "load": "Takes a file: see persistence/.",
    "datasets": "Takes no data.",
    "plot": "Gives figures, whose numbers come from the jobs above: see plot/.",
    "report": "Runs a dozen of the jobs above in one call, so it has a shorter test of its own in test_forms.py.",
    "jl_min_dim": "Takes two numbers.",
    "read_fredmd": "Takes a file: see io/.",
    "read_triplets": "Takes a file: see io/.",
    "read_table": "Takes a file or a frame of raw text cells, which it exists to convert: see io/.",
}
