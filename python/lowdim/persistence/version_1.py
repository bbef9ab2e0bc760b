"""Translates format version 1 into version 2. Frozen: it knows the two formats, and nothing of the code.

Version 1 held each object's attributes under the names that they then had. Its first files have no checksum, so in
those each attribute is held against the kind and shape that it must have.
"""

import hashlib
import json
from typing import Any

import numpy as np

# A line per attribute: its name, its field, and its kind. Letters after a kind name the axes, whose lengths must
# agree within a model. "size" is an integer that is such a length. "floats" are finite, but "units", being powers of
# the input's, may overflow. A kind that ends in "?" may be null, and one in "*" absent.
# The field "-" is dropped.
_COLUMNS = """
    n_features_in_ n_features_in size:d
    _columns columns names:d?
    feature_names_in_ feature_names_in names:d*
    _sklearn_output_config output_containers dict*
"""
_CENTRES = """
    _coordinates coordinates Coordinates
    _spherical spherical bool
    cluster_centers_ cluster_centers floats:cd
    _rounded_off centre_remainders floats:kd
    labels_ labels integers:n*
"""
_MAP = """
    embedding_ embedding floats:nk
    _index row_names names:n?
    _points points floats:mk
    _searcher searcher Searcher
    _placing_count placing_neighbors int
    neighbor_recall_ neighbor_recall float
    exact_neighbors_ exact_neighbors bool
"""
_SEARCH = """
    _searcher searcher Searcher
    effective_metric_ - str
    n_samples_fit_ - size:m
"""
_REGRESSION = """
    _coordinates coordinates Coordinates
    _slopes working_slopes floats:d1
    _mean outcome_mean float
    coef_ coef units:d
    intercept_ intercept float
    n_components_ n_components int
    cv_path_ cv_path frame?
"""
_REGRESSION_ARGUMENTS = "n_components scale cv max_components random_state n_jobs"
_SEARCH_ARGUMENTS = "n_neighbors metric p n_jobs algorithm leaf_size metric_params"

# The constructor's arguments, then the attributes.
_ESTIMATORS = {
    "KMeans": (
        "n_clusters algorithm init n_init max_iter tol metric scale missing random_state n_jobs verbose copy_x",
        _CENTRES
        + """
        _mean mean floats:d
        _deviation deviation floats:d
        _index row_names names:n?
        sizes_ sizes integers:k
        within_ss_ within_ss units:k
        inertia_ inertia float
        between_ss_ between_ss float
        total_ss_ total_ss float
        start_inertias_ start_inertias units:s
        n_iter_ n_iter int
        converged_ converged bool
        algorithm_ algorithm str
        """,
    ),
    "MiniBatchKMeans": (
        "n_clusters init n_init batch_size max_iter max_no_improvement compute_labels random_state n_jobs",
        _CENTRES
        + """
        _masses masses floats:k
        inertia_ inertia float*
        n_steps_ n_steps int
        n_iter_ n_iter int*
        """,
    ),
    "GaussianMixture": (
        "n_components covariance_type tol reg_covar max_iter n_init weights_init means_init precisions_init "
        "random_state n_jobs",
        """
        _type covariance_type str
        _coordinates coordinates Coordinates
        _parameters working_parameters MixtureParameters
        _seed seed int
        _rows n_samples int
        weights_ weights floats:k
        means_ means floats:kd
        covariances_ covariances units:kdd|dd|kd|k
        precisions_ precisions units:kdd|dd|kd|k
        collapsed_ collapsed flags:k
        lower_bound_ lower_bound float
        n_iter_ n_iter int
        converged_ converged bool
        """,
    ),
    "PCA": (
        "n_components center scale whiten missing svd_solver random_state n_jobs copy tol iterated_power",
        """
        _coordinates coordinates Coordinates
        _vectors loadings floats:dj
        _spread working_deviations floats:d
        _total_weight total_weight float
        _imputer imputer LowRankModel?
        _scatter scatter Scatter?
        components_ components floats:kd
        sdev_ sdev floats:j
        singular_values_ singular_values units:k
        explained_variance_ explained_variance units:k
        explained_variance_ratio_ explained_variance_ratio floats:k
        noise_variance_ noise_variance float
        mean_ mean floats:d
        scale_ scale floats:d
        n_components_ n_components size:j
        n_samples_ n_samples int
        solver_ solver str
        """,
    ),
    "TruncatedSVD": (
        "n_components algorithm n_iter tol random_state n_jobs",
        """
        _coordinates coordinates Coordinates
        components_ components floats:kd
        singular_values_ singular_values floats:k
        explained_variance_ explained_variance units:k
        explained_variance_ratio_ explained_variance_ratio floats:k
        solver_ solver str
        """,
    ),
    "FactorAnalysis": (
        "n_components rotation scores max_iter n_jobs random_state tol",
        """
        _coordinates coordinates Coordinates
        _uniquenesses uniquenesses floats:d
        _unrotated unrotated_loadings floats:dk
        _loadings loadings floats:dk
        _correlations factor_correlations floats:kk
        _score_weights score_weights floats:dk
        components_ components floats:kd
        noise_variance_ noise_variance units:d
        mean_ mean floats:d
        chi_square_ chi_square float?
        p_value_ p_value float?
        dof_ dof int
        identified_ identified bool
        n_components_ n_components size:k
        n_iter_ n_iter int
        """,
    ),
    "FastICA": (
        "n_components fun max_iter tol random_state n_jobs whiten",
        """
        _coordinates coordinates Coordinates
        _unmixing working_unmixing floats:dk
        _shape source_shapes floats:k3
        _gaussian_below gaussian_below float
        _order - integers:k*
        components_ components units:kd
        mixing_ mixing floats:dk
        mean_ mean floats:d
        n_components_ n_components size:k
        n_iter_ n_iter int
        """,
    ),
    "KernelPCA": (
        "n_components kernel gamma degree coef0 n_landmarks fit_inverse_transform alpha random_state n_jobs "
        "eigen_solver",
        """
        _basis basis floats:bd|00
        _axes axes KernelAxes?
        _weights landmark_weights floats:bk
        _product_means landmark_means floats:b
        _way_back way_back WayBack?
        gamma_ gamma float
        eigenvalues_ eigenvalues floats:k
        eigenvectors_ eigenvectors floats:nk
        approximation_error_ approximation_error float
        """,
    ),
    "RandomProjection": (
        "n_components eps kind density random_state n_jobs",
        """
        components_ components floats:kd
        n_components_ n_components size:k
        """,
    ),
    "ClassicalMDS": (
        "n_components metric n_jobs",
        """
        _metric metric str
        _index row_names names:n?
        _components pca PCA
        _signs signs floats:k
        _rows rows floats:bd?
        _unit unit float
        _axes axes KernelAxes
        embedding_ embedding floats:nk
        eigenvalues_ eigenvalues units:k
        all_eigenvalues_ all_eigenvalues units:n
        goodness_of_fit_ goodness_of_fit tuple
        """,
    ),
    "TSNE": (
        "n_components perplexity max_iter early_exaggeration exaggeration learning_rate metric init method angle "
        "random_state n_jobs verbose",
        _MAP
        + """
        perplexity_ perplexity float
        learning_rate_ learning_rate float
        kl_divergence_ kl_divergence float
        force_error_ force_error float
        n_iter_ n_iter int
        """,
    ),
    "UMAP": (
        "n_neighbors n_components min_dist spread n_epochs metric init learning_rate repulsion_strength "
        "negative_sample_rate random_state n_jobs verbose low_memory",
        _MAP
        + """
        _settings settings UmapSettings
        n_neighbors_ n_neighbors int
        n_epochs_ n_epochs int
        """,
    ),
    "NearestNeighbors": (f"{_SEARCH_ARGUMENTS} radius", _SEARCH),
    "KNeighborsTransformer": (f"{_SEARCH_ARGUMENTS} mode", _SEARCH),
    "PCR": (_REGRESSION_ARGUMENTS, _REGRESSION),
    "PLS": (_REGRESSION_ARGUMENTS, _REGRESSION),
}
# These keep their attributes' names as fields.
_PARTS = {
    "Coordinates": {"origin": "floats:d", "scale": "divisors:d", "gain": "float"},
    "KernelAxes": {"values": "floats:k", "vectors": "floats:bk", "column_means": "floats:b"},
    "LowRankModel": {"coordinates": "Coordinates", "loadings": "floats:dr", "noise": "float"},
    "MixtureParameters": {"weights": "floats:k", "means": "floats:kd", "covariances": "floats:kdd|kd"},
    "Scatter": {"tally": "Tally", "root": "floats:td"},
    "Searcher": {"metric": "str", "kept": "integers:m?", "values": "floats:md|00"},
    "Tally": {"weight": "float", "anchor": "floats:d", "shift": "floats:d", "deviation": "floats:d"},
    "UmapSettings": {
        "a": "float",
        "b": "float",
        "epochs": "int",
        "learning_rate": "float",
        "repulsion": "float",
        "seed": "int",
    },
    "WayBack": {"scores": "floats:nk", "weights": "floats:nd", "mean": "floats:d"},
}
_SPLITTERS = {
    "KFold": "n_splits shuffle random_state",
    "GroupKFold": "n_splits shuffle random_state",
    "TimeSeriesSplit": "n_splits max_train_size test_size gap",
    "ShuffleSplit": "n_splits test_size train_size random_state",
    "PredefinedSplit": "test_fold",
    "LeaveOneOut": "",
    "LeaveOneGroupOut": "",
}
_SCALARS: dict[str, tuple[type, ...]] = {"bool": (bool,), "int": (int,), "float": (int, float), "str": (str,)}
_CELLS = {
    "floats": lambda cells: cells.dtype in (np.float32, np.float64) and np.isfinite(cells).all(),
    "divisors": lambda cells: cells.dtype == np.float64 and (cells > 0).all(),
    "units": lambda cells: cells.dtype in (np.float32, np.float64),
    "integers": lambda cells: cells.dtype in (np.int32, np.int64),
    "flags": lambda cells: cells.dtype == bool,
}


def translate(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    """Give the model's form in version 2. It points to the same arrays."""
    if "checksum" in header and header["checksum"] != _checksum(header["model"], arrays):
        raise ValueError("It was changed after it was saved.")
    return _Translator(arrays, "checksum" in header).value(header["model"])


def _checksum(form: Any, arrays: dict[str, np.ndarray]) -> str:
    ordered = [arrays[f"arr_{number}"] for number in range(len(arrays))]
    digest = hashlib.sha256(json.dumps([form, [[array.dtype.str, array.shape] for array in ordered]]).encode())
    for array in ordered:
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


def _attributes(form: dict[str, Any], kind: str) -> dict[str, Any]:
    """Of an object, or of a part that was a dictionary or a tuple."""
    [(tag, parts)] = form.items()
    if tag == "object":
        return dict(parts[1]["dict"])
    return dict(parts if tag == "dict" else zip(_PARTS[kind], parts, strict=True))


def _of_the_other_route(name: str, state: dict[str, Any]) -> list[str]:
    """Where a fit takes one of two routes, the attributes of the other. An earlier fit may have left them."""
    if name == "ClassicalMDS":
        return ["_rows", "_unit", "_axes"] if state["_metric"] == "euclidean" else ["_components", "_signs"]
    return ["_weights", "_product_means"] if name == "KernelPCA" and state["_axes"] is not None else []


class _Translator:
    def __init__(self, arrays: dict[str, np.ndarray], intact: bool) -> None:
        """An `intact` file holds what was saved, even where a user had edited the model out of shape."""
        self._arrays, self._intact = arrays, intact

    def value(self, form: Any) -> Any:
        if isinstance(form, list):
            return [self.value(item) for item in form]
        if not isinstance(form, dict):
            return form
        [(tag, parts)] = form.items()
        if tag == "none":
            return None
        if tag == "array":
            return {"array": f"arr_{parts}"}
        if tag != "object":
            return {tag: self.value(parts)}
        name, state = parts[0], dict(parts[1]["dict"])
        if name in _SPLITTERS:
            return {"splitter": [name, {"dict": [[key, self.value(state[key])] for key in _SPLITTERS[name].split()]}]}
        return self._estimator(name, state, {})

    def _estimator(self, name: str, state: dict[str, Any], lengths: dict[str, int]) -> dict[str, Any]:
        arguments = {argument: self.value(state.pop(argument)) for argument in _ESTIMATORS[name][0].split()}
        stale = _of_the_other_route(name, state)
        words, fields = (_COLUMNS + _ESTIMATORS[name][1]).split(), {}
        for attribute, field, kind in zip(words[::3], words[1::3], words[2::3], strict=True):
            if attribute in stale:
                state.pop(attribute, None)
            elif attribute in state or not kind.endswith("*"):
                fields[field] = self._field(attribute, state.pop(attribute), kind.rstrip("*"), lengths)
        fields.pop("-", None)
        added = {attribute: self.value(form) for attribute, form in state.items()}
        return {"class": name, "arguments": arguments, "fields": fields, "added": added}

    def _field(self, attribute: str, form: Any, kind: str, lengths: dict[str, int]) -> Any:
        if form is None and kind.endswith("?"):
            return None
        kind, _, shapes = kind.rstrip("?").partition(":")
        if kind in _ESTIMATORS:
            return self._estimator(kind, _attributes(form, kind), {"d": lengths.get("d", 0)})
        if kind in _PARTS:
            state = _attributes(form, kind)
            fields = {key: self._field(key, state[key], part, lengths) for key, part in _PARTS[kind].items()}
            return {"class": kind, "fields": fields}
        if not self._intact and not self._fits(form, kind, shapes, lengths):
            raise ValueError(f"Its {attribute} does not fit the rest.")
        return self.value(form)

    def _fits(self, form: Any, kind: str, shapes: str, lengths: dict[str, int]) -> bool:
        if kind in _SCALARS:
            return type(form) in _SCALARS[kind] or (kind == "float" and form in ({"float": "inf"}, {"float": "nan"}))
        if kind == "size":
            return type(form) is int and _agrees((form,), shapes, lengths)
        if kind == "names":
            return _agrees((self._count(form),), shapes, lengths)
        if kind not in _CELLS:
            return kind in form
        cells = self._arrays[f"arr_{(form['sparse'][0] if 'sparse' in form else form)['array']}"]
        shape = form["sparse"][3]["tuple"] if "sparse" in form else cells.shape
        return _CELLS[kind](cells) and _agrees(tuple(shape), shapes, lengths)

    def _count(self, names: Any) -> int:
        [(tag, parts)] = names.items()
        if tag == "array":
            return len(self._arrays[f"arr_{parts}"])
        return len(parts) if tag == "objects" else len(range(*parts[:3])) if tag == "range" else self._count(parts[0])


def _agrees(shape: tuple[int, ...], patterns: str, lengths: dict[str, int]) -> bool:
    """Whether the shape fits one of the patterns. The first array with an axis sets its length."""
    for pattern in patterns.split("|"):
        trial = lengths | {digit: int(digit) for digit in "013"}
        if len(pattern) == len(shape) and all(
            trial.setdefault(axis, length) == length for axis, length in zip(pattern, shape, strict=True)
        ):
            lengths |= trial
            return True
    return False
