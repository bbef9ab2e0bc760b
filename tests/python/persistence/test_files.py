import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import lowdim
from contract import ESTIMATORS, TABLE, fitted, outputs
from lowdim._base.stored import fields
from lowdim.persistence.encoding import CLASSES
from saved_models import FORMS, ROWS, answers, cases

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::UserWarning")]

VERSION_1 = Path(__file__).parent / "version-1"
FRAME = pd.DataFrame(TABLE, pd.date_range("2000", periods=120, tz="Europe/Oslo"), list("abcdef"))


def test_a_new_process_gives_the_same_bits(tmp_path):
    gaps = FRAME.mask(FRAME > 4.5)
    models = {name: fitted(name, FRAME) for name in ESTIMATORS} | {
        "imputing": lowdim.PCA(2, missing="impute", scale=True).fit(gaps),
        "cosine": lowdim.KMeans(3, metric="cosine", init=FRAME[:3], random_state=np.random.default_rng(0)).fit(FRAME),
        "streaming": lowdim.PCA(2).partial_fit(FRAME),
        "sparse": lowdim.UMAP().fit(sparse.csr_array(TABLE)),
        "landmarks": lowdim.KernelPCA(2, kernel="rbf", n_landmarks=20, fit_inverse_transform=True).fit(FRAME),
        "splitter": lowdim.PCR(cv=KFold(3)).fit(TABLE, TABLE[:, 0]),
        "manhattan": lowdim.ClassicalMDS(metric="manhattan").fit(FRAME),
        "sparse map": lowdim.RandomProjection(3, kind="sparse").fit(FRAME),
    }
    for name, model in models.items():
        lowdim.save(model, tmp_path / f"{name}.lowdim")
    script = """import sys, pathlib, numpy, lowdim, contract
for path in pathlib.Path(sys.argv[1]).glob("*.lowdim"):
    numpy.save(path.with_suffix(".npy"), contract.outputs(lowdim.load(path), contract.TABLE + 0.1))"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=Path(__file__).parents[1])
    for name, model in models.items():
        assert_array_equal(np.load(tmp_path / f"{name}.npy"), outputs(model, TABLE + 0.1))
        assert vars(lowdim.load(tmp_path / f"{name}.lowdim")).keys() == vars(model).keys()


@pytest.mark.parametrize(
    "index",
    [
        FRAME.index,
        pd.period_range("2000", periods=120, freq="M"),
        pd.MultiIndex.from_product([list("xy"), range(60)]),
        pd.Index([f"é{row}" for row in range(120)]),
        pd.Index([pd.NA, *map(str, range(119))], dtype="string"),
        pd.Index([pd.NA, *range(119)], dtype="Int64"),
        pd.interval_range(0, 120),
    ],
)
def test_names_survive(tmp_path, index):
    model = lowdim.KMeans(3).fit(FRAME.set_axis(index))
    lowdim.save(model, tmp_path / "model")
    assert repr(lowdim.load(tmp_path / "model").members()) == repr(model.members())
    assert lowdim.load(tmp_path / "model").profile().equals(model.profile())


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    change(arrays)
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"version": 1', b'"version": 3', "newer"),
        (b'"KMeans"', b'"system"', "damaged"),
        (b"{", b"[", "damaged"),
        (b'"lowdim"', b'"other"', "another format"),
    ],
)
def test_newer_and_foreign_files(tmp_path, old, new, cause):
    def change(arrays):
        arrays["header"] = np.frombuffer(arrays["header"].tobytes().replace(old, new), np.uint8)

    (tmp_path / "model").write_bytes(rewritten(VERSION_1 / "KMeans.lowdim", change))
    with pytest.raises(ValueError, match=cause):
        lowdim.load(tmp_path / "model")


def test_damage_is_refused_or_harmless(tmp_path):
    content, random = (VERSION_1 / "PCA.lowdim").read_bytes(), np.random.default_rng(0)
    expected, refused = lowdim.load(VERSION_1 / "PCA.lowdim").transform(TABLE), 0
    for place in random.integers(len(content), size=300).tolist():
        (tmp_path / "model").write_bytes(
            content[:place] + (bytes([content[place] ^ 16]) + content[place + 1 :]) * (place % 4 > 0)
        )
        try:
            model = lowdim.load(tmp_path / "model")
        except ValueError:
            refused += 1
        else:
            assert_array_equal(model.transform(TABLE), expected)
    assert refused > 200


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(TypeError, match="never code"):
        lowdim.save(lowdim.KMeans(2, init=lambda X, count, random_state: X[:count]).fit(TABLE), tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_refit_leaves_no_earlier_rows_in_the_file(tmp_path):
    model = lowdim.ClassicalMDS(metric="manhattan").fit(TABLE)
    lowdim.save(model.set_params(metric="euclidean").fit(TABLE[:20] + 1), tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        assert all(archive[name].shape != TABLE.shape for name in archive.files)


def header_of(path):
    with np.load(path) as archive:
        return json.loads(archive["header"].tobytes())


@pytest.mark.parametrize("name", cases())
def test_every_state_comes_back_and_is_stated_by_its_class(tmp_path, name):
    form, fit = cases()[name]
    model = fit(FORMS[form](ROWS))
    lowdim.save(model, tmp_path / "model")
    # An attribute that the class does not state would be stored under its own name, as if a user had added it.
    assert list(header_of(tmp_path / "model")["model"]["added"]) == ["source", "waves_"] * ("annotated" in name)
    found, expected = answers(lowdim.load(tmp_path / "model"), form), answers(model, form)
    if name == "KMeans-dask":
        del expected["labels_"], expected["members"]
    assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


class LaterSVD(lowdim.TruncatedSVD):
    """As a later release might have it: with one more argument, and `_coordinates` called `_frame`."""

    _stored = fields(coordinates="_frame")

    def __init__(
        self,
        n_components=2,
        *,
        algorithm="auto",
        n_iter=5,
        tol=0.0,
        random_state=0,
        n_jobs=None,
        n_oversamples=10,
        power_iteration_normalizer="auto",
        stretch=1,
    ):
        super().__init__(n_components, algorithm=algorithm, n_iter=n_iter, tol=tol, random_state=random_state)
        self.n_oversamples, self.power_iteration_normalizer = n_oversamples, power_iteration_normalizer
        self.n_jobs, self.stretch = n_jobs, stretch

    def fit(self, X, y=None):
        self._frame = vars(super().fit(X)).pop("_coordinates")
        return self

    def transform(self, X):
        return self.stretch * self._frame.to_working(X) @ self.components_.T / self._frame.gain


def test_a_class_can_gain_an_argument_and_rename_an_attribute(tmp_path, monkeypatch):
    first, earlier, later = VERSION_1 / "TruncatedSVD.lowdim", tmp_path / "earlier", tmp_path / "later"
    lowdim.save(lowdim.load(first), earlier)
    expected = lowdim.load(first).transform(TABLE)
    with monkeypatch.context() as release:
        release.setitem(CLASSES, "TruncatedSVD", LaterSVD)
        for model in map(lowdim.load, (first, earlier)):
            assert (type(model), model.stretch, hasattr(model, "_coordinates")) == (LaterSVD, 1, False)
            assert_allclose(model.transform(TABLE), expected)
        model = LaterSVD(stretch=3).fit(TABLE)
        lowdim.save(model, later)
        assert_array_equal(lowdim.load(later).transform(TABLE), model.transform(TABLE))
    assert header_of(later)["model"]["fields"].keys() == header_of(earlier)["model"]["fields"].keys()
    with pytest.raises(ValueError, match="the argument 'stretch', from a newer lowdim"):
        lowdim.load(later)


def test_metadata_routing_survives(tmp_path):
    weights = np.arange(120.0)
    with config_context(enable_metadata_routing=True):
        model = lowdim.KMeans(3).set_fit_request(sample_weight="mass").set_score_request(sample_weight=False)
    lowdim.save(model.fit(TABLE), tmp_path / "model")
    loaded = lowdim.load(tmp_path / "model")
    assert loaded.get_metadata_routing().score.requests == {"sample_weight": False}
    with config_context(enable_metadata_routing=True):
        make_pipeline(loaded).fit(TABLE, mass=weights)
    assert loaded.inertia_ == lowdim.KMeans(3).fit(TABLE, sample_weight=weights).inertia_


def test_code_that_others_attach_is_left_out_with_a_notice(tmp_path):
    model = lowdim.PCA(2).fit(TABLE)
    model.source, model._hook = "survey", [np.ones(10**5), print]
    with pytest.warns(lowdim.Notice, match="'_hook'"):
        lowdim.save(model, tmp_path / "model")
    loaded = lowdim.load(tmp_path / "model")
    assert (loaded.source, hasattr(loaded, "_hook")) == ("survey", False)
    assert (tmp_path / "model").stat().st_size < 10**5


def test_a_pca_can_be_applied_from_the_documented_fields_alone(tmp_path):
    model = lowdim.PCA(2, scale=True).fit(FRAME)
    lowdim.save(model, tmp_path / "model")
    stored = header_of(tmp_path / "model")["model"]["fields"]
    with np.load(tmp_path / "model") as archive:
        mean, scale, loadings = (archive[stored[field]["array"]] for field in ("mean", "scale", "loadings"))
    assert stored["feature_names_in"]["objects"] == list("abcdef")
    assert_allclose((TABLE - mean) / scale @ loadings, model.transform(FRAME))


def test_tables_of_mixed_types_survive(tmp_path):
    model = lowdim.KMeans(2, init=TABLE[:2].astype(object)).fit(TABLE)
    model.sources = pd.DataFrame({"year": [2019, 2021], "wave": ["first", "second"], "kept": [True, False]})
    lowdim.save(model, tmp_path / "model")
    loaded = lowdim.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.sources, model.sources)
    assert_array_equal(loaded.init, model.init)
