"""Data whose structure is known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Floats, default_column_names
from .._base.estimator import numbered


def _frame(values: Floats) -> pd.DataFrame:
    return pd.DataFrame(values, columns=default_column_names(values.shape[1]))


def make_mixture(
    n_samples: int = 300,
    n_features: int = 2,
    n_clusters: int = 3,
    *,
    separation: float = 6.0,
    weights: Sequence[float] | None = None,
    random_state: Seed = 0,
) -> tuple[pd.DataFrame, pd.Series]:
    """Draw unit Gaussian clusters, and give each row's cluster.

    Each centre lies exactly `separation` from an earlier one, in a random direction, and no nearer to any
    other. `weights` are the clusters' relative sizes.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.datasets.make_mixture(90, 2, 2, weights=[2, 1])[1].value_counts().tolist()
    [60, 30]
    """
    random, count = arguments.generator(random_state), arguments.integer("n_clusters", n_clusters)
    shares = np.ones(count) if weights is None else np.array(weights, dtype=float)
    if shares.shape != (count,) or not (shares > 0).all():
        raise ValueError(f"weights must be {count} positive numbers.")
    centres = np.zeros((1, arguments.integer("n_features", n_features)))
    while len(centres) < count:
        step = random.normal(size=n_features)
        grown = np.vstack([centres, centres[random.integers(len(centres))] + step / np.linalg.norm(step)])
        centres = grown if pdist(grown).min() > 1 - 1e-9 else centres
    quantiles = (np.arange(arguments.integer("n_samples", n_samples)) + 0.5) / n_samples
    groups = random.permutation(np.searchsorted(np.cumsum(shares) / shares.sum(), quantiles))
    rows = arguments.number("separation", separation) * centres[groups] + random.normal(size=(n_samples, n_features))
    return _frame(rows), pd.Series(groups, name="cluster")


def make_factor_model(
    n_samples: int = 200, n_features: int = 12, n_factors: int = 3, *, noise: float = 0.5, random_state: Seed = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Draw rows from equally strong Gaussian factors plus noise, and give the factors.

    The signal has a mean variance of 1 per column, and `noise` is the standard deviation added to it.

    Examples
    --------
    >>> import lowdim
    >>> X, factors = lowdim.datasets.make_factor_model(50, 8, 2)
    >>> X.shape, factors.shape
    ((50, 8), (50, 2))
    """
    random, count = arguments.generator(random_state), arguments.integer("n_factors", n_factors, 1, n_features)
    loadings = np.linalg.qr(random.normal(size=(n_features, count)))[0] * np.sqrt(n_features / count)
    factors = random.normal(size=(arguments.integer("n_samples", n_samples), count))
    rows = factors @ loadings.T + random.normal(scale=arguments.number("noise", noise), size=(n_samples, n_features))
    return _frame(rows), pd.DataFrame(factors, columns=numbered("Factor", count))


def make_questionnaire(
    n_samples: int = 500,
    n_items: int = 15,
    n_factors: int = 3,
    *,
    n_levels: int = 5,
    skew: float = 1.0,
    random_state: Seed = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Draw answers from 1 to `n_levels`, and give the loadings of the normal variables behind them.

    Each item loads 0.6 to 0.85 on one factor, and the factors correlate 0.3. Its thresholds are shifted by up to
    `skew` deviations, so that some items are easy to agree with and others hard.

    Examples
    --------
    >>> import lowdim
    >>> answers, loadings = lowdim.datasets.make_questionnaire(100, 6, 2)
    >>> list(answers), loadings.shape
    (['A1', 'A2', 'A3', 'B1', 'B2', 'B3'], (6, 2))
    """
    random, items = arguments.generator(random_state), arguments.integer("n_items", n_items)
    rows, count = (
        arguments.integer("n_samples", n_samples),
        arguments.integer("n_factors", n_factors, 1, min(items, 26)),
    )
    scales, strengths = np.arange(items) * count // items, random.uniform(0.6, 0.85, items)
    factors = np.sqrt(0.3) * random.normal(size=(rows, 1)) + np.sqrt(0.7) * random.normal(size=(rows, count))
    latent = factors[:, scales] * strengths + random.normal(size=(rows, items)) * np.sqrt(1 - strengths**2)
    cuts = np.linspace(-2, 2, arguments.integer("n_levels", n_levels, 2) + 1)[1:-1]
    answers = np.searchsorted(cuts, latent + arguments.number("skew", skew) * random.uniform(-1, 1, items)) + 1
    names = [f"{chr(65 + scale)}{item + 1 - np.searchsorted(scales, scale)}" for item, scale in enumerate(scales)]
    loadings = np.eye(count)[scales] * strengths[:, None]
    return pd.DataFrame(answers, columns=names), pd.DataFrame(loadings, names, numbered("Factor", count))


def make_twins(n_samples: int = 1000, *, correlation: float = 0.95, random_state: Seed = 0) -> pd.DataFrame:
    """Draw the standardized heights of pairs of twins: one thin Gaussian cloud.

    Examples
    --------
    >>> import lowdim
    >>> float(lowdim.datasets.make_twins(10_000).corr().round(2).iloc[0, 1])
    0.95
    """
    correlation = arguments.number("correlation", correlation, -1, 1)
    first, own = arguments.generator(random_state).normal(size=(2, arguments.integer("n_samples", n_samples)))
    return pd.DataFrame({"twin1": first, "twin2": correlation * first + np.sqrt(1 - correlation**2) * own})


def make_helix(
    n_samples: int = 500, n_features: int = 3, *, noise: float = 0.01, random_state: Seed = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Draw points along three turns of a helix, with noise in every column, and give their angles.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.datasets.make_helix(100, 10)[0].shape
    (100, 10)
    """
    random = arguments.generator(random_state)
    angle = random.uniform(0, 6 * np.pi, arguments.integer("n_samples", n_samples))
    rows = random.normal(
        scale=arguments.number("noise", noise), size=(n_samples, arguments.integer("n_features", n_features, 3))
    )
    rows[:, :3] += np.column_stack([np.cos(angle), np.sin(angle), angle / 6])
    return _frame(rows), pd.Series(angle, name="angle")


def make_swiss_roll(
    n_samples: int = 1500, *, noise: float = 0.05, random_state: Seed = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Draw points on a rolled-up sheet, and give their angles along the roll.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.datasets.make_swiss_roll(100)[0].shape
    (100, 3)
    """
    random = arguments.generator(random_state)
    angle = random.uniform(1.5 * np.pi, 4.5 * np.pi, arguments.integer("n_samples", n_samples))
    rows = np.column_stack([angle * np.cos(angle), random.uniform(0, 21, n_samples), angle * np.sin(angle)])
    rows += random.normal(scale=arguments.number("noise", noise), size=rows.shape)
    return _frame(rows), pd.Series(angle, name="angle")
