"""What every estimator shares: scikit-learn's protocol on top of our input path."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .containers import unwrap
from .data import Data, MatrixLike, as_data, check_same_columns, default_column_names
from .distance_matrix import warn_if_distance_matrix
from .peers import TUNING, Refusal, without_refused
from .progress import narrating
from .stored import fields


def _all_or_nothing(fit: Callable[..., Any]) -> Callable[..., Any]:
    """A fit that fails or is interrupted leaves the model as it was, not half old and half new.

    So a fit must replace the arrays that a model holds, and never write into them.
    """

    @functools.wraps(fit)
    def attempt(self: Any, *positional: Any, **named: Any) -> Any:
        before = dict(vars(self))
        for name in self._tuning:
            TUNING[name](name, getattr(self, name))
        try:
            with narrating(type(self).__name__, before.get("verbose", False)):
                return fit(self, *positional, **named)
        except BaseException:
            self.__dict__ = before
            raise

    return attempt


def _keep_row_names(transform: Callable[..., Any]) -> Callable[..., Any]:
    """scikit-learn's `set_output` copies the index of a frame, but not the row names of an AnnData or a DataArray."""

    @functools.wraps(transform)
    def transform_with_names(self: Any, X: MatrixLike, *positional: Any, **named: Any) -> Any:
        result = transform(self, X, *positional, **named)
        # UMAP(output_dens=True) returns the map first in a tuple.
        frame = result[0] if isinstance(result, tuple) else result
        if isinstance(frame, pd.DataFrame) and (row_names := unwrap(X).row_names) is not None:
            frame.index = row_names
        return result

    return transform_with_names


def _refusing(build: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(build)
    def attempt(self: Any, *positional: Any, **named: Any) -> None:
        build(self, *positional, **without_refused(type(self), named))

    return attempt


class Estimator(BaseEstimator):
    _tuning: ClassVar[tuple[str, ...]] = ()
    _refused: ClassVar[dict[str, Refusal]] = {}
    _takes_sparse: ClassVar[bool] = False
    _stored = fields(
        "n_features_in_",
        "feature_names_in_",
        columns="_columns",
        output_containers="_sklearn_output_config",
        metadata_requests="_requests",
    )

    def __init_subclass__(cls, **options: Any) -> None:
        for name in vars(cls).keys() & {"fit", "partial_fit", "fit_transform"}:
            setattr(cls, name, _all_or_nothing(vars(cls)[name]))
        if "_refused" in vars(cls):
            cls.__init__ = _refusing(cls.__init__)  # type: ignore[method-assign]
        super().__init_subclass__(**options)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self._refused:
                raise AttributeError(f"lowdim's {type(self).__name__} has no {name}. {self._refused[name].way_out}")
            return self.__getattribute__(name)

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments."""
        return super().set_params(**without_refused(type(self), params))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its summary in place of scikit-learn's diagram."""
        if self.__sklearn_is_fitted__() and hasattr(self, "summary"):
            return {"text/plain": repr(self), "text/html": self.summary()._repr_html_()}
        return super()._repr_mimebundle_(**options)

    def _read(self, X: MatrixLike, min_rows: int = 1) -> Data:
        return as_data(X, min_rows=min_rows, dense_only=None if self._takes_sparse else type(self).__name__)

    def _remember_columns(self, data: Data | pd.DataFrame) -> None:
        """This also marks the estimator as fitted."""
        if isinstance(data, Data):
            warn_if_distance_matrix(data, self._get_precomputable_metric())
        self.n_features_in_ = data.shape[1]
        self._columns = data.columns
        if data.columns is not None and all(isinstance(name, str) for name in data.columns):
            self.feature_names_in_ = np.array(data.columns, dtype=object)
        else:
            self._forget("feature_names_in_")

    def _get_precomputable_metric(self) -> str | None:
        """Return the metric, if the estimator also accepts "precomputed"."""
        return getattr(self, "metric", None)

    def _forget(self, *names: str) -> None:
        """Drop what an earlier fit may have set, and this one does not."""
        for name in names:
            self.__dict__.pop(name, None)

    def _read_new(self, X: MatrixLike) -> Data:
        """Read rows that must have the columns seen in `fit`."""
        self._require_fit()
        data = self._read(X)
        self._check_columns(data)
        return data

    def _check_columns(self, data: Data | pd.DataFrame) -> None:
        check_same_columns(self._columns, data)
        if data.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {data.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")

    @property
    def _column_names(self) -> pd.Index:
        self._require_fit()
        return default_column_names(self.n_features_in_) if self._columns is None else self._columns

    @property
    def _requests(self) -> dict[str, dict[str, Any]]:
        """By method, what `set_fit_request` and its kin have asked scikit-learn to route."""
        routing = self.get_metadata_routing()
        methods = [name[4:-8] for name in dir(type(self)) if name.startswith("set_") and name.endswith("_request")]
        asked = {method: getattr(routing, method).requests for method in methods}
        return {method: named for method, named in asked.items() if any(alias is not None for alias in named.values())}

    @_requests.setter
    def _requests(self, asked: dict[str, dict[str, Any]]) -> None:
        with config_context(enable_metadata_routing=True):
            for method, named in asked.items():
                getattr(self, f"set_{method}_request")(**named)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.allow_nan = (
            getattr(self, "missing", None) == "impute" or getattr(self, "metric", None) == "nan_euclidean"
        )
        tags.input_tags.pairwise = tags.input_tags.positive_only = getattr(self, "metric", None) == "precomputed"
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Transformer(TransformerMixin, Estimator):
    """An estimator whose output columns are numbered, as in `pca0`, `pca1`."""

    n_components_: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in vars(cls).keys() & {"transform", "fit_transform"}:
            setattr(cls, name, _keep_row_names(vars(cls)[name]))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _read_scores(self, X: MatrixLike) -> Data:
        """Read rows in the output's columns, for `inverse_transform`."""
        names, data = pd.Index(self.get_feature_names_out()), as_data(X)
        if data.shape[1] != len(names):
            raise ValueError(f"X has {data.shape[1]} columns, but the model has {len(names)} components.")
        # Scores may carry any names, but those that this library gives them show their order.
        for expected in (names, numbered("PC", len(names)), pd.RangeIndex(len(names))):
            if data.columns is not None and set(data.columns) == set(expected):
                check_same_columns(expected, data)
        return data

    def _check_input_features(self, input_features: Any) -> None:
        self._require_fit()
        if input_features is not None:
            if hasattr(self, "feature_names_in_") and not np.array_equal(input_features, self.feature_names_in_):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to {self.n_features_in_}")

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Name the output columns as scikit-learn does: the class in lower case, then a number."""
        self._check_input_features(input_features)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{column}" for column in range(self._n_features_out)], dtype=object)


def numbered(prefix: str, count: int) -> pd.Index:
    """Names such as PC1, PC2, as R gives them."""
    return pd.Index([f"{prefix}{number}" for number in range(1, count + 1)])
