"""Model files that are sound archives, with contents that `save` did not write."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lowdim
from contract import TABLE, outputs
from saved_models import FIRST_ESTIMATORS

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore")]

# The files that bear just a class's name have no checksum.
VERSION_1 = Path(__file__).parent / "version-1"
every_estimator = pytest.mark.parametrize("name", FIRST_ESTIMATORS)


class Archive:
    def __init__(self, path):
        with np.load(path) as archive:
            self.arrays = dict(archive)
        self.header = json.loads(self.arrays.pop("header").tobytes())

    def load(self, folder):
        with (folder / "changed").open("wb") as stream:
            np.savez(stream, header=np.frombuffer(json.dumps(self.header).encode(), np.uint8), **self.arrays)
        return lowdim.load(folder / "changed")

    def attributes(self):
        """Version 1's pairs of a name and a value."""
        return self.header["model"]["object"][1]["dict"]

    def arrays_of(self, *attributes):
        forms = json.dumps([form for name, form in self.attributes() if name in attributes])
        return [name for name in self.arrays if f'"array": {name.removeprefix("arr_")}}}' in forms]


def reshaped(array):
    shapes = [array[1:], array[:0], array[..., 1:], array[None], np.concatenate([array, array], axis=-1), np.array(1.0)]
    return [*shapes, *(np.ones(array.shape, kind) for kind in ("i1", "f2", "c16", "U1"))]


def nudged(array):
    changed = array.copy()
    changed.flat[-1] = not array.flat[-1] if array.dtype == bool else array.flat[-1] + 1
    return changed


@every_estimator
@pytest.mark.parametrize("version", [1, 2])
def test_with_a_checksum_every_change_is_refused(tmp_path, name, version):
    source = max(path for path in VERSION_1.glob(f"{name}-*") if "early" not in path.name)
    if version == 2:
        lowdim.save(lowdim.load(source), source := tmp_path / "sound")
    assert type(Archive(source).load(tmp_path)).__name__ == name
    changes = []
    for member, array in Archive(source).arrays.items():
        for damaged in [array[None], *[nudged(array) for _ in range(array.size > 0)]]:
            changes.append(Archive(source))
            changes[-1].arrays[member] = damaged
    changes.append(Archive(source))
    changes[-1].header = json.loads(json.dumps(changes[-1].header).replace("null", "1", 1))
    for archive in changes:
        with pytest.raises(ValueError, match="changed after it was saved"):
            archive.load(tmp_path)


def test_version_2_needs_its_checksum(tmp_path):
    lowdim.save(lowdim.PCA().fit(TABLE), tmp_path / "sound")
    archive = Archive(tmp_path / "sound")
    del archive.header["checksum"]
    with pytest.raises(ValueError, match="damaged"):
        archive.load(tmp_path)


@every_estimator
def test_without_a_checksum_every_wrong_shape_or_type_is_refused(tmp_path, name):
    source = VERSION_1 / f"{name}.lowdim"
    # These have a length that nothing else in the model fixes.
    free = Archive(source).arrays_of("start_inertias_", "labels_", "cluster_centers_", "cv_path_", "eigenvectors_")
    free += Archive(source).arrays_of("embedding_") * (name != "ClassicalMDS")
    for member, array in Archive(source).arrays.items():
        for damaged in [array[None]] if member in free else reshaped(array):
            archive = Archive(source)
            archive.arrays[member] = damaged
            with pytest.raises(ValueError, match="damaged"):
                archive.load(tmp_path)


@every_estimator
def test_without_a_checksum_a_lost_attribute_is_refused_or_changes_no_result(tmp_path, name):
    source = VERSION_1 / f"{name}.lowdim"
    expected = outputs(lowdim.load(source), TABLE[:5])
    dispensable = {"labels_", "_order", *["inertia_", "n_iter_"] * (name == "MiniBatchKMeans")}
    for place, (attribute, _) in enumerate(Archive(source).attributes()):
        archive = Archive(source)
        del archive.attributes()[place]
        if attribute in dispensable:
            assert_array_equal(outputs(archive.load(tmp_path), TABLE[:5]), expected)
        else:
            with pytest.raises(ValueError, match="damaged"):
                archive.load(tmp_path)


@every_estimator
def test_without_a_checksum_false_counts_are_refused(tmp_path, name):
    """A false count of rows would give graphs with indices past their shape, which SciPy writes through unchecked."""
    source = VERSION_1 / f"{name}.lowdim"
    for place, (attribute, _) in enumerate(Archive(source).attributes()):
        if attribute in ("n_features_in_", "n_samples_fit_"):
            archive = Archive(source)
            archive.attributes()[place][1] = 7
            with pytest.raises(ValueError, match="does not fit the rest"):
                archive.load(tmp_path)


@every_estimator
def test_without_a_checksum_nan_is_refused_or_changes_no_result(tmp_path, name):
    """Figures in powers of the input's units, such as W, can overflow. They are reported, but never computed with."""
    source = VERSION_1 / f"{name}.lowdim"
    expected = outputs(lowdim.load(source), TABLE[:5])
    for member, array in Archive(source).arrays.items():
        if array.dtype.kind == "f":
            archive = Archive(source)
            archive.arrays[member] = np.full_like(array, np.nan)
            try:
                model = archive.load(tmp_path)
            except ValueError:
                continue
            assert_array_equal(outputs(model, TABLE[:5]), expected)
