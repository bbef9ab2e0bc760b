"""A model as JSON that points to named arrays. Only the classes listed here are ever built."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import cluster, decomposition, manifold, neighbors, preparation, regression
from .._base.coordinates import Coordinates
from .._base.data import is_dask
from .._base.estimator import Estimator
from .._base.messages import notify
from .._base.stored import stored_fields
from .._base.tally import Tally
from ..cluster.gaussians import MixtureParameters
from ..decomposition.kernel_axes import KernelAxes
from ..decomposition.kernel_pca import WayBack
from ..decomposition.scatter import Scatter
from ..manifold.umap import UmapSettings
from ..neighbors.searcher import Searcher
from ..preparation.encoding import Encoding
from ..preparation.low_rank import LowRankModel
from ..preparation.support import Support
from .values import BUILDERS, describe

type Arrays = dict[str, np.ndarray]

CLASSES: dict[str, type] = {
    name: kind
    for package in (cluster, decomposition, manifold, neighbors, preparation, regression)
    for name in package.__all__
    if isinstance(kind := getattr(package, name), type) and issubclass(kind, Estimator)
} | {
    "Coordinates": Coordinates,
    "Encoding": Encoding,
    "KernelAxes": KernelAxes,
    "LowRankModel": LowRankModel,
    "MixtureParameters": MixtureParameters,
    "Scatter": Scatter,
    "Searcher": Searcher,
    "Support": Support,
    "Tally": Tally,
    "UmapSettings": UmapSettings,
    "WayBack": WayBack,
}
"""By the names that they have in files, which last."""


class UnknownNameError(Exception):
    """A sound file names a class, an argument or a field that this release lacks."""


def stored_name(value: Any) -> str | None:
    return next((name for name, kind in CLASSES.items() if type(value) is kind), None)


def encode(value: Any, arrays: Arrays, path: tuple[str, ...] = ()) -> Any:
    """Give the JSON form of `value`, adding its arrays to `arrays` under the paths that lead to them."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        # What it drew is already in the model. A refit draws a fresh seed, as the generator would have.
        return None
    if isinstance(value, list):
        return [encode(item, arrays, (*path, str(place))) for place, item in enumerate(value)]
    if isinstance(value, np.ndarray) and not (value.dtype.hasobject or np.ma.isMaskedArray(value)):
        arrays[".".join(path)] = np.asarray(value)
        return {"array": ".".join(path)}
    if name := stored_name(value):
        return {"class": name, **_encode_state(value, arrays, path)}
    tag, parts = describe(value)
    return {tag: encode(parts, arrays, path)}


def _encode_state(value: Any, arrays: Arrays, path: tuple[str, ...]) -> dict[str, Any]:
    def each(items: dict[str, Any], *prefix: str) -> dict[str, Any]:
        return {name: encode(item, arrays, (*path, *prefix, name)) for name, item in items.items()}

    attributes = stored_fields(type(value))
    fields = {field: getattr(value, name) for field, name in attributes.items() if hasattr(value, name)}
    state = {"fields": each({field: item for field, item in fields.items() if not is_dask(item)})}
    if not isinstance(value, Estimator):
        return state
    arguments = value.get_params(deep=False)
    # The requests of metadata routing are stored as a field.
    known = {*arguments, *attributes.values(), "_metadata_request"}
    added = {name: item for name, item in vars(value).items() if name not in known}
    return {"arguments": each(arguments, "arguments"), **state, "added": _encode_added(added, arrays, path)}


def _encode_added(added: dict[str, Any], arrays: Arrays, path: tuple[str, ...]) -> dict[str, Any]:
    """Attributes that others have put on a model. The model works without them, so one that is no data is left out."""
    forms = {}
    for place, (name, item) in enumerate(added.items()):
        own: Arrays = {}
        try:
            forms[name] = encode(item, own, (*path, "added", str(place)))
        except TypeError, RecursionError:
            notify(f"The attribute {name!r}, which lowdim did not set, is not plain data and was not saved.")
        else:
            arrays |= own
    return forms


def decode(form: Any, arrays: Arrays) -> Any:
    if isinstance(form, list):
        return [decode(item, arrays) for item in form]
    if not isinstance(form, dict):
        return form
    if "class" in form:
        return _build(form, arrays)
    [(tag, parts)] = form.items()
    return arrays[parts] if tag == "array" else BUILDERS[tag](decode(parts, arrays))


def _build(form: dict[str, Any], arrays: Arrays) -> Any:
    def each(part: str) -> dict[str, Any]:
        return {name: decode(item, arrays) for name, item in form[part].items()}

    _require_known("class", [form["class"]], CLASSES)
    kind: Any = CLASSES[form["class"]]
    attributes = stored_fields(kind)
    _require_known("field", form["fields"], attributes)
    if issubclass(kind, Estimator):
        _require_known("argument", form["arguments"], inspect.signature(kind).parameters)
        built = kind(**each("arguments"))
        vars(built).update(each("added") | vars(built))
    else:
        built = object.__new__(kind)
    for field, item in each("fields").items():
        object.__setattr__(built, attributes[field], item)
    return built


def _require_known(noun: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := set(names).difference(known):
        raise UnknownNameError(f"the {noun} {min(unknown)!r}")
