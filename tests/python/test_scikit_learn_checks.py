import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks

import lowdim

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]

PUBLIC = [getattr(lowdim, name) for name in lowdim.__all__]
ESTIMATORS = [
    kind(2) if kind is lowdim.RandomProjection else kind()
    for kind in PUBLIC
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]

# scikit-learn excuses its own counterparts from the same checks.
SEEDING = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "Seeding draws other rows from a repeated table.",
)
EXCUSED = {
    "KMeans": SEEDING,
    "MiniBatchKMeans": SEEDING,
}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda model: EXCUSED.get(type(model).__name__, {}))
def test_check_estimator(estimator, check):
    check(estimator)
