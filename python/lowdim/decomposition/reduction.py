"""Wide tables as their leading components, in which neighbours are less at the mercy of noise."""

from typing import Any

from .._base.data import Data, as_data
from .pca import PCA

USUAL_COMPONENTS = 50


def is_wide(rows: Data) -> bool:
    return min(rows.shape) > 2 * USUAL_COMPONENTS


def reduced(rows: Data, count: int = USUAL_COMPONENTS, **options: Any) -> tuple[PCA, Data]:
    model = PCA(count, **options).fit(rows)
    return model, as_data(model.scores(rows))
