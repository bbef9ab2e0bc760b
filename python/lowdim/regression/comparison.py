"""compare_regressions: eight linear models on the same folds."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning

from .._base import arguments
from .._base.arguments import Seed
from .._base.blas import serial_blas
from .._base.data import Data, Floats, Integers, MatrixLike, as_array, as_data, has_dates
from .._base.memory import require_memory
from .._base.messages import Notice, counted, listing
from .._base.running import parallel_map, running
from .._base.summary import Summarized, Summary
from .._native import core
from ..preparation.encoding import as_table, take_rows
from ..preparation.transformer import Preparation, check_preparation, refitted
from .fitted import LinearModel
from .least_squares import Path, least_squares_paths
from .logistic import logistic_paths
from .paths import Folds, Training, make_folds, read_outcome
from .scoring import Trials, r2_interval

LAST_VALUE = "last value"


def _read_target(y: Any, data: Data, kind: str) -> tuple[Floats, Any]:
    """The outcome as numbers, and its two values if it is binary."""
    if kind != "numeric" and y is not None and as_array(y, "y").ndim == 1:
        codes, classes = pd.factorize(pd.Series(y), sort=True)
        if len(classes) == 2:
            coded = np.where(codes < 0, np.nan, codes)
            labelled = pd.Series(coded, y.index) if isinstance(y, pd.Series) else coded
            return read_outcome(labelled, data), np.asarray(classes)
    if kind == "binary":
        raise ValueError("outcome='binary' needs y to be one column with exactly 2 different values.")
    return read_outcome(y, data), None


def _hold_out(data: Data, share: float, seed: int) -> tuple[Integers, Integers]:
    rows = data.shape[0]
    if has_dates(data):
        period, dates = pd.factorize(data.row_names, sort=True)
        held = period >= len(dates) - max(round(share * len(dates)), 1)
    else:
        held = np.random.default_rng(seed).permutation(rows) < max(round(share * rows), 1)
    if (~held).sum() < 4:
        raise ValueError("test_size leaves too few rows to train on.")
    return np.flatnonzero(~held), np.flatnonzero(held)


def _folds(cv: Any, repeats: int, data: Data, outcome: Floats, is_binary: bool, seed: int) -> Folds:
    if not arguments.is_integer(cv) or has_dates(data):
        return make_folds(cv, data, outcome, seed)
    count, rows = min(arguments.integer("cv", cv, 2), len(outcome)), np.arange(len(outcome))
    folds: Folds = []
    require_memory(
        (8 * count + 2400) * repeats * len(outcome), f"The rows of {count * repeats:,} folds", "Lower cv or repeats."
    )
    for repeat in range(repeats):
        if is_binary:
            # Dealing out each class in turn gives every fold its share of both.
            order = np.lexsort((np.random.default_rng([seed, repeat]).random(len(rows)), outcome))
            folds += [(np.setdiff1d(rows, order[fold::count]), np.sort(order[fold::count])) for fold in range(count)]
        else:
            folds += make_folds(count, data, outcome, seed + repeat)
    return folds


def _last_values(data: Data, outcome: Floats) -> Floats:
    """For each row, the outcome's mean at the date before its own."""
    period = pd.factorize(data.row_names, sort=True)[0]
    return (np.bincount(period, outcome) / np.bincount(period))[np.maximum(period - 1, 0)]


class _Fit(NamedTuple):
    """All the paths, fitted to one set of rows."""

    preparation: Preparation | None
    training: Training
    paths: dict[str, Path]

    def model(self, name: str, step: int, classes: Any) -> LinearModel:
        path, coordinates, data = self.paths[name], self.training.coordinates, self.training.data
        slopes = path.coefficients[:, [step]]
        level = self.training.mean if classes is None else float(path.intercepts[step])
        coefficients = slopes.ravel() * coordinates.factor
        intercept = level - coefficients @ coordinates.origin
        if self.preparation is not None:
            coefficients = coefficients * self.preparation._factor
            intercept -= coefficients @ self.preparation.mean_
        named = pd.Series(coefficients, data.column_names, name=name)
        return LinearModel(
            name, named, float(intercept), classes, self.preparation, data.columns, coordinates, slopes, level
        )


@dataclass(frozen=True, eq=False)
class _Problem:
    table: pd.DataFrame | Data
    data: Data
    outcome: Floats
    is_binary: bool
    preparation: Preparation | None
    scale: bool
    most: int

    def fit(self, run: core.Runner, rows: Integers, is_final: bool) -> _Fit:
        known, preparation = self.data.take(rows), None
        if self.preparation is not None:
            if not known.is_sparse and len(unobserved := known.column_names[np.isnan(known.values).all(axis=0)]):
                raise ValueError(
                    f"So few cells of {listing(map(repr, unobserved))} are observed that a fold has none. Set it aside."
                )
            preparation = refitted(self.preparation, take_rows(self.table, rows), n_jobs=1)
            known = preparation._matrix(take_rows(self.table, rows))
        training = Training(run, known, self.outcome[rows], self.scale and preparation is None)
        if self.is_binary:
            steps = int(np.clip(2e8 / known.shape[0] / known.shape[1], 200, 2000)) if is_final else 100
            return _Fit(preparation, training, logistic_paths(training, self.most, steps))
        return _Fit(preparation, training, least_squares_paths(training, self.most))

    def predict(self, fit: _Fit, rows: Integers) -> dict[str, Floats]:
        """By model, a row per row and a column per step. For a binary outcome these are chances."""
        held = self.data.take(rows) if fit.preparation is None else fit.preparation._matrix(take_rows(self.table, rows))
        linear = {name: fit.training.predict(held, path.coefficients) for name, path in fit.paths.items()}
        if not self.is_binary:
            return linear
        return {name: expit(linear[name] - fit.training.mean + path.intercepts) for name, path in fit.paths.items()}


@dataclass(frozen=True, eq=False, repr=False)
class RegressionComparison(Summarized):
    table: pd.DataFrame
    models: dict[str, LinearModel]
    """By name, each as tuned, and fitted to all the rows but any that `test_size` held out."""
    baseline: str
    """What R² is measured against: "null", the training rows' mean, or with dates "last value" if that does better."""
    test_rows: pd.Index
    """The rows that were scored."""
    n_folds: int
    n_repeats: int
    by_date: bool
    is_held_out: Any
    """For each row, whether `test_size` kept it out of `models`."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """In the input's units, with a column per model."""
        return pd.concat([model.coefficients_ for name, model in self.models.items() if name != LAST_VALUE], axis=1)

    @property
    def best(self) -> str:
        """The model with the lowest cross-validated error, which may be a baseline."""
        return str(self.table["cv_mse"].idxmin())

    def summary(self) -> Summary:
        folds = counted(self.n_folds, "fold") + f", drawn {self.n_repeats} times" * (self.n_repeats > 1)
        are_latest = self.by_date and len(self.test_rows) < len(self.is_held_out)
        rows = f"the {'latest ' * are_latest}{counted(len(self.test_rows), 'row')}"
        score, lower, upper = self.table.loc[self.best, ["test_r2", "test_r2_lower", "test_r2_upper"]]
        against = "the training rows' mean" if self.baseline == "null" else "the outcome's last value"
        sentences = [
            f"Each model was tuned on the same {folds}, and scored on {rows} by fits that had not seen them.",
            f"No model does better than {against}."
            if self.best in ("null", LAST_VALUE)
            else f"Cross-validation prefers {self.best}, whose R² is {score:.3f} "
            f"(95% interval {lower:.3f} to {upper:.3f}).",
            f"R² is measured against {against}, so it can be negative.",
        ]
        return Summary("Regressions compared", sentences, {"Models": self.table})


def _scores(
    trials: Trials, predictions: dict[str, list[Floats]], tuning: range, data: Data, is_binary: bool
) -> tuple[pd.DataFrame, str]:
    """A row per model, with the step that all the tuning folds choose; and the name of the baseline."""
    curves = {name: trials.curve(parts, tuning) for name, parts in predictions.items()}
    tuned = {name: trials.tuned(parts) for name, parts in predictions.items()}
    losses = {name: trials.losses(parts) for name, parts in tuned.items()}
    baseline = min((name for name in ("null", LAST_VALUE) if name in losses), key=lambda name: losses[name].mean())
    batches = np.arange(len(losses[baseline]))
    if has_dates(data):
        period, dates = pd.factorize(data.row_names[np.unique(trials.rows)], sort=True)
        batches = period * min(len(dates), 12) // len(dates)
    rows = {}
    for name, curve in curves.items():
        score, lower, upper = r2_interval(losses[name], losses[baseline], batches)
        rows[name] = {
            "cv_r2": 1 - curve.min() / curves[baseline][0] if curves[baseline][0] > 0 else 0.0,
            "test_r2": score,
            "test_r2_lower": lower,
            "test_r2_upper": upper,
            **(trials.classification(tuned[name]) if is_binary else {}),
            "cv_mse": curve.min(),
            "test_mse": losses[name].mean(),
            "step": curve.argmin(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), baseline


def compare_regressions(
    X: MatrixLike,
    y: Any,
    *,
    cv: Any = 10,
    repeats: int | None = None,
    test_size: float | None = None,
    outcome: str = "auto",
    max_components: int = 100,
    scale: bool = True,
    preparation: Preparation | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> RegressionComparison:
    """Compare the null model, OLS, PCR, PLS, ridge, and the lasso on the columns, on the scores and on both.

    Scaling and components are refitted within every fold. Each fold is scored at the tuning that the other rows chose.
    If the index is dates, folds only predict later dates, the later half of them is scored, and the outcome's last
    value competes. A binary outcome gets the logistic form of each model, and its errors are Brier scores.

    Parameters
    ----------
    X : array, frame or sparse matrix
        A sparse matrix is made dense, one training set at a time.
    y : array
        Numbers, or any two values.
    cv : int or splitter, default 10
        As in `PCR`.
    repeats : int, optional
        How often shuffled folds are drawn: from 5 times on a small table down to once on a large one.
    test_size : float, optional
        Hold this share of the rows out of all fitting and tuning, and score on them alone: a random share, or the
        latest if the index is dates.
    outcome : {"auto", "numeric", "binary"}, default "auto"
        "auto" is binary if `y` has exactly two values.
    max_components : int, default 100
    scale : bool, default True
    preparation : Preparation, optional
        For a table with categories, gaps or columns to log. A copy is fitted within every fold. With
        missing="expected", gaps get their best guesses. Its `scale` must be the same as this function's.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    RegressionComparison
        Its `table` gives each model's `test_r2` with a 95% interval, its errors, and how many columns and scores it
        used. `models` has the fitted models by name, each with `predict`, `coef_` and `intercept_`.

    Examples
    --------
    >>> import lowdim
    >>> X, factors = lowdim.datasets.make_factor_model(100, 12, 2)
    >>> found = lowdim.compare_regressions(X, factors.iloc[:, 0])
    >>> bool(found.table.loc["PCR", "test_r2_lower"] > 0.5)
    True
    >>> found.models["PCR"].predict(X).shape
    (100,)
    """
    scale, seed = arguments.flag("scale", scale), arguments.seed(random_state)
    check_preparation(preparation, scale)
    if preparation is not None and preparation.missing == "keep":
        raise ValueError("preparation must fill missing cells or refuse them, and cannot keep them.")
    table = as_data(X) if preparation is None else as_table(X)
    # With a preparation, this gives only the shape and the names of the rows.
    data = as_data(
        table if preparation is None else refitted(preparation, table, missing="keep")._matrix(table), min_rows=8
    )
    values, classes = _read_target(y, data, arguments.choice("outcome", outcome, ("auto", "numeric", "binary")))
    (rows, columns), is_binary = data.shape, classes is not None
    require_memory(96 * rows * columns, "Comparing regressions", "Use PCR alone, which keeps sparse data sparse.")
    if preparation is None:
        with running(n_jobs) as run:
            data.require_finite(run)

    train: Integers = np.arange(rows)
    test = train[:0]
    if test_size is not None:
        train, test = _hold_out(data, arguments.number("test_size", test_size, 0, 1, strict=True), seed)
    is_shuffled = arguments.is_integer(cv) and not has_dates(data)
    if repeats is None:
        repeats = int(np.clip(min(600 / rows, 12_000 / (rows * columns)), 1, 5)) if is_shuffled else 1
    if arguments.integer("repeats", repeats) > 1 and not is_shuffled:
        raise ValueError("repeats needs shuffled folds: an integer cv, and an index that is not dates.")
    folds = [
        (train[fitted], train[held])
        for fitted, held in _folds(cv, repeats, data.take(train), values[train], is_binary, seed)
    ]
    most = min(arguments.integer("max_components", max_components), columns, len(train) - 1)
    problem = _Problem(table, data, values, is_binary, preparation, scale, most)

    def try_fold(run: core.Runner, fold: tuple[Integers, Integers]) -> tuple[Any, dict[str, Floats]]:
        fit = problem.fit(run, fold[0], is_final := fold[0] is train)
        return fit if is_final else None, problem.predict(fit, fold[1]) if len(fold[1]) else {}

    # The weakest penalties need not converge: cross-validation judges them as they are.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), serial_blas:
        warnings.simplefilter("ignore", Notice)
        (final, on_test), *others = parallel_map(try_fold, [(train, test), *folds], n_jobs, "Regressions")
    held = [fold[1] for fold in folds] + [test] * bool(len(test))
    found = [predicted for _, predicted in others] + [on_test] * bool(len(test))
    predictions = {name: [predicted[name] for predicted in found] for name in final.paths}
    is_forward = bool(len(test)) or (has_dates(data) and arguments.is_integer(cv))
    scored = range(len(folds) if len(test) else len(folds) // 2 if is_forward else 0, len(held))
    # The earliest folds learn from so few dates that their errors would decide everything.
    tuning = range(len(folds)) if len(test) else scored
    if has_dates(data):
        last = _last_values(data, values)
        predictions[LAST_VALUE] = [last[part, None] for part in held]
    trials = Trials(values, held, scored, len(tuning) if is_forward else None)
    summary, baseline = _scores(trials, predictions, tuning, data, is_binary)
    steps = summary.pop("step")
    for part in ("columns", "scores"):
        counts = {
            name: np.broadcast_to(getattr(path, part), path.coefficients.shape[1])[steps[name]]
            for name, path in final.paths.items()
        }
        summary[part] = [int(counts.get(name, 0)) for name in summary.index]
    models = {name: final.model(name, steps[name], classes) for name in final.paths}
    if has_dates(data):
        latest = float(values[train][data.row_names[train] == data.row_names[train].max()].mean())
        level = float(logit(np.clip(latest, 1e-9, 1 - 1e-9))) if is_binary else latest
        models[LAST_VALUE] = replace(models["null"], name=LAST_VALUE, intercept_=level, _level=level)
    return RegressionComparison(
        summary,
        models,
        baseline,
        data.row_names[np.unique(trials.rows)],
        len(folds) // repeats,
        repeats,
        has_dates(data),
        np.isin(np.arange(rows), test),
    )
