"""save and load."""

import hashlib
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._base.configuration import VERSION
from .._base.estimator import Estimator
from ..io.writing import replacing
from . import version_1
from .encoding import Arrays, UnknownNameError, decode, encode, stored_name

FORMAT_VERSION = 2


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file of plain arrays and JSON, all at once.

    Parameters
    ----------
    model : any fitted estimator of lowdim
    path : path

    Examples
    --------
    >>> import lowdim, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "model.lowdim")
    >>> lowdim.save(lowdim.KMeans(2).fit([[0], [1], [9]]), path)
    >>> lowdim.load(path).inertia_
    0.5
    """
    if not (isinstance(model, Estimator) and stored_name(model)):
        raise TypeError(f"save takes one of lowdim's own estimators, not {type(model).__name__}.")
    model._require_fit()
    arrays: Arrays = {}
    form = encode(model, arrays)
    header = {"format": "lowdim", "version": FORMAT_VERSION, "written_by": VERSION, "model": form}
    header["checksum"] = _checksum(form, arrays)
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    with replacing(path) as stream:
        np.savez(stream, **members)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, or comes from a newer version.

    Examples
    --------
    >>> import lowdim, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "model.lowdim")
    >>> lowdim.save(lowdim.PCA(1).fit([[0, 1], [1, 2], [5, 1]]), path)
    >>> lowdim.load(path)
    PCA(n_components=1)
    """
    content = Path(path).expanduser().read_bytes()
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        model = decode(_current_form(json.loads(arrays.pop("header").tobytes()), arrays), arrays)
        model._require_fit()
    except UnknownNameError as error:
        raise ValueError(f"{path} has {error}, from a newer lowdim than {VERSION}. Upgrade to read it.") from None
    # The archive, the arrays and the JSON each fail in many ways of their own, and all mean the same.
    except Exception as error:
        cause = str(error).partition("\n")[0] if type(error) is ValueError else type(error).__name__
        raise ValueError(f"{path} is damaged, or is not a model saved by lowdim ({cause.rstrip('.')}).") from error
    return model


def _current_form(header: dict[str, Any], arrays: Arrays) -> Any:
    if header["format"] != "lowdim":
        raise ValueError("It has another format.")
    if header["version"] > FORMAT_VERSION:
        raise UnknownNameError(f"format version {header['version']}")
    if header["version"] == 1:
        return version_1.translate(header, arrays)
    if header["checksum"] != _checksum(header["model"], arrays):
        raise ValueError("It was changed after it was saved.")
    return header["model"]


def _checksum(form: Any, arrays: Arrays) -> str:
    """The archive's own checksums cover each member, but not whether the members still belong together."""
    names = sorted(arrays)
    layouts = [[name, arrays[name].dtype.str, arrays[name].shape] for name in names]
    digest = hashlib.sha256(json.dumps([form, layouts]).encode())
    for name in names:
        digest.update(arrays[name].ravel().view(np.uint8).data)
    return digest.hexdigest()
