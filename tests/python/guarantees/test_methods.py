"""Every method that takes a table, of every fitted estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lowdim
from contract import (
    ESTIMATORS,
    JOBS,
    LABELLERS,
    TABLE,
    arrays_in,
    call,
    fitted,
    layouts,
    methods,
    numbers,
    outcome,
    outputs,
)
from support import normal

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)
every_method = pytest.mark.parametrize(
    ("name", "method"), [(name, method) for name in ESTIMATORS for method in methods(getattr(lowdim, name)())]
)
# These sum over the rows, or rank them against each other.
OVER_THE_BATCH = ("score", "aic", "bic", "extremes", "row_contributions")
NEW = TABLE[:23] + 0.25


def model_and_rows(name, method, X=TABLE, new=NEW):
    """A fitted model, and rows of the kind that the method takes."""
    model = fitted(name, X, **({"fit_inverse_transform": True} if name == "KernelPCA" else {}))
    return model, model.transform(new) if method == "inverse_transform" else new


def by_row(result):
    """A flat array of everything that the result says of each row."""
    parts = result if isinstance(result, tuple) else [result]
    tables = [part.toarray() if sparse.issparse(part) else np.asarray(part) for part in parts]
    return [np.hstack(cells) for cells in zip(*tables, strict=True)]


@every_method
@pytest.mark.any_build
def test_every_layout_gives_the_same_bits(name, method):
    model, rows = model_and_rows(name, method)
    expected = numbers(call(model, method, rows))
    for X in layouts(rows):
        assert_array_equal(numbers(call(model, method, X)), expected)
    for X in ((rows * 4).astype(np.int16), rows > 0.5):
        assert_array_equal(numbers(call(model, method, X)), numbers(call(model, method, X.astype(float))))


@every_method
def test_sparse_rows_equal_dense_or_are_refused(name, method):
    model, rows = model_and_rows(name, method)
    rows = rows * (rows > 0)
    if JOBS[name].centres_only_dense:
        with pytest.raises(TypeError, match="toarray"):
            call(model, method, sparse.csr_array(rows))
    elif JOBS[name].takes_sparse or method == "inverse_transform":
        found = numbers(call(model, method, sparse.csr_array(rows)))
        assert_allclose(found, numbers(call(model, method, rows)), atol=1e-8)
    else:
        with pytest.raises(TypeError, match="TruncatedSVD"):
            call(model, method, sparse.csr_array(rows))


@every_method
@pytest.mark.any_build
def test_results_share_memory_with_neither_the_rows_nor_the_model(name, method):
    model, rows = model_and_rows(name, method, new=TABLE)
    X = rows.copy()
    results = arrays_in(call(model, method, X))
    assert_array_equal(X, rows)
    assert not any(np.shares_memory(result, other) for result in results for other in [X, *arrays_in(model, True)])


@every_method
@pytest.mark.any_build
def test_bad_rows_are_refused(name, method):
    model, rows = model_and_rows(name, method)
    imputes = getattr(model, "missing", None) == "impute"
    for bad in [np.inf] if imputes else [np.nan, np.inf]:
        X = rows.copy()
        X[5, 1] = bad
        with pytest.raises(ValueError, match="infinity in 'x1'" if imputes else "column 1, first in row 5"):
            call(model, method, X)
    for X, cause in ((rows[:0], "0 sample"), (rows[:, :1], "X has 1 "), (rows[0], "2D")):
        with pytest.raises(ValueError, match=cause):
            call(model, method, X)
    with pytest.raises(NotFittedError):
        call(clone(model), method, rows)


@every_method
@pytest.mark.any_build
def test_reordered_columns_are_refused(name, method):
    for frame in (pd.DataFrame(TABLE).add_prefix("c"), pd.DataFrame(TABLE)):
        model, rows = model_and_rows(name, method, frame, frame)
        if method == "inverse_transform":
            rows = model.scores(frame) if name == "PCA" else pd.DataFrame(rows, columns=model.get_feature_names_out())
        call(model, method, rows)
        with pytest.raises(ValueError, match="same order"):
            call(model, method, rows.iloc[:, ::-1])


@pytest.mark.parametrize(("name", "method"), [pair for pair in every_method.args[1] if pair[1] not in OVER_THE_BATCH])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_does_not_depend_on_its_batch(name, method, dtype):
    model, rows = model_and_rows(name, method, TABLE.astype(dtype), (TABLE[:23] + 0.3).astype(dtype))
    together, backwards = by_row(call(model, method, rows)), by_row(call(model, method, rows[::-1]))[::-1]
    for row, expected, found in zip(rows, together, backwards, strict=True):
        assert_array_equal(found, expected)
        assert_array_equal(by_row(call(model, method, row[None]))[0], expected)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in LABELLERS])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_precision_is_kept(name, dtype):
    assert outputs(fitted(name, TABLE.astype(dtype)), NEW.astype(dtype)).dtype == dtype


@pytest.mark.any_build
@pytest.mark.parametrize(
    ("name", "method"),
    [(name, method) for name, method in every_method.args[1] if hasattr(getattr(lowdim, name), f"fit_{method}")],
)
def test_fitting_and_applying_at_once_gives_the_same(name, method):
    model = fitted(name, TABLE)
    found = getattr(clone(model), f"fit_{method}")(TABLE, outcome(TABLE) if name == "PLS" else None)
    assert_allclose(numbers(found), numbers(call(model, method, TABLE)), atol=1e-10)


def everything(model):
    """The fitted attributes, and what each method gives."""
    return numbers([model, *(call(model, method, NEW) for method in methods(model) if method != "inverse_transform")])


@every_estimator
@pytest.mark.any_build
def test_estimators_keep_nothing_of_the_input_and_survive_pickling(name):
    X = TABLE.copy()
    model = fitted(name, X)
    expected = everything(model)
    X[:] = 0
    assert_array_equal(everything(model), expected)
    assert_array_equal(everything(pickle.loads(pickle.dumps(model))), expected)
    assert clone(model).get_params() == model.get_params()
    assert_array_equal(everything(fitted(name, TABLE, clone(model))), expected)
    assert_array_equal(everything(fitted(name, TABLE, fitted(name, normal(50, 9)))), expected)


@pytest.mark.any_build
@pytest.mark.parametrize("label", [label for label, job in JOBS.items() if job.name in ESTIMATORS])
def test_an_interrupted_fit_leaves_the_model_as_it_was(label, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    job = JOBS[label]
    model = job.result(TABLE)
    expected = everything(model)
    # Every first fit ends with the one step, and a later batch of K-means with the other.
    for step in ("_remember_columns", "_assign"):
        monkeypatch.setattr(type(model), step, interrupt, raising=False)
    with pytest.raises(KeyboardInterrupt):
        fitted(job.name, normal(50, 6) * 9, model, **job.arguments)
    monkeypatch.undo()
    assert_array_equal(everything(model), expected)
