"""How well a factor model fits: the test, RMSEA, TLI and RMSR, as R's psych has them and corrected."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, stats

from .._base.data import Floats
from ..correlation.matrix import Correlations

# Resamples for the correction: as many as this number of cells of cross-tables pays for.
_BUDGET, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 2e9, 12, 50


class FitIndices(NamedTuple):
    chi_square: float = np.nan
    p_value: float = np.nan
    rmsea: float = np.nan
    rmsea_lower: float = np.nan
    rmsea_upper: float = np.nan
    tli: float = np.nan
    rmsr: float = np.nan


def freedom(columns: int, factors: int) -> int:
    return ((columns - factors) ** 2 - columns - factors) // 2


def bartlett_rows(rows: float, columns: int, factors: int) -> float:
    """Bartlett's multiplier, with which the likelihood ratio is nearer to a chi-square in small samples."""
    return max(rows - 1 - (2 * columns + 5) / 6 - 2 * factors / 3, 1)


def _noncentrality(chi_square: float, dof: int, percentile: float) -> float:
    """That which puts `chi_square` at this percentile, or 0."""
    if stats.chi2.cdf(chi_square, dof) <= percentile:
        return 0.0
    if chi_square > 1e7:
        return max(chi_square - dof - stats.norm.ppf(percentile) * np.sqrt(4 * chi_square - 2 * dof), 0)
    most = chi_square + 10 * np.sqrt(chi_square) + 10
    return optimize.brentq(lambda shift: stats.ncx2.cdf(chi_square, dof, shift) - percentile, 1e-300, most)


def _indices(discrepancy: float, baseline: float, rows: float, multiplier: float, dof: int) -> FitIndices:
    """`baseline` is the discrepancy of uncorrelated columns, per degree of freedom."""
    chi_square = multiplier * discrepancy
    if dof <= 0:
        return FitIndices(chi_square)
    lower, upper = (np.sqrt(_noncentrality(chi_square, dof, level) / dof / (rows - 1)) for level in (0.95, 0.05))
    rmsea = np.sqrt(max(chi_square / dof / rows - 1 / (rows - 1), 0))
    tli = (baseline - discrepancy / dof) / (baseline - 1 / multiplier or 1)
    return FitIndices(chi_square, stats.chi2.sf(chi_square, dof), rmsea, lower, upper, tli)


def _misfits(errors: list[Floats], loadings: Floats, uniquenesses: Floats) -> Floats:
    """For each error in the correlations, a row with what no change of the model could absorb.

    Its squared length is the discrepancy, to second order (Browne, 1984).
    """
    roots = np.sqrt(uniquenesses)[:, None]
    beyond = linalg.null_space((loadings / roots).T, 1e-6) / roots
    weight = beyond @ beyond.T
    absorbing = np.linalg.pinv(weight**2, 1e-10, hermitian=True)
    left = (error - np.diag(absorbing @ (weight @ error * weight).sum(axis=1)) for error in errors)
    return np.array([(beyond.T @ error @ beyond).ravel() for error in left]) / np.sqrt(2)


def fit_indices(
    found: Correlations, loadings: Floats, uniquenesses: Floats, deviance: float, random: np.random.Generator
) -> list[FitIndices]:
    """The plain indices; and the corrected ones too, unless the correlations are plain.

    Other correlations are noisier than the plain test assumes. Resamples show how much discrepancy their noise alone
    would make, and its mean and variance are then allowed for (Satorra and Bentler, 1994).
    """
    (size, count), rows = loadings.shape, found.n_samples
    dof, pairs = freedom(size, count), max(size * (size - 1) // 2, 1)
    common = loadings @ loadings.T
    rmsr = float(np.sqrt(np.square(np.triu(found.matrix - common, 1)).sum() / pairs))
    plain, discrepancy = FitIndices(), np.inf
    if rows is None:
        return [plain._replace(rmsr=rmsr)]
    multiplier = bartlett_rows(rows, size, count)
    if found.is_regular:
        log_determinant = float(np.log(found.eigenvalues).sum())
        discrepancy = max(deviance - log_determinant - size, 0)
        plain = _indices(discrepancy, -log_determinant / pairs, rows, multiplier, dof)
    if found.is_plain or dof <= 0:
        return [plain._replace(rmsr=rmsr)]

    resamples = int(np.clip(_BUDGET / (found.n_rows + 5000) / pairs, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    misfits = _misfits([found.estimates - common, *found.sampling_errors(resamples, random)], loadings, uniquenesses)
    products = misfits @ misfits.T
    mean, half_variance = (
        np.diagonal(products)[1:].mean(),
        np.square(products[1:, 1:][np.triu_indices(resamples, 1)]).mean(),
    )
    if not (half_variance > 0 and mean < dof / 2):
        return [plain._replace(rmsr=rmsr)]
    # The second-order discrepancy needs no positive definite matrix, and does not soar near a singular one.
    discrepancy = min(discrepancy, products[0, 0])
    baseline = discrepancy - np.linalg.slogdet(common + np.diag(uniquenesses))[1]
    corrected = _indices(discrepancy, baseline / pairs, dof / mean + 1, dof / mean, dof)
    p_value = stats.chi2.sf(discrepancy * mean / half_variance, mean**2 / half_variance)
    return [plain._replace(rmsr=rmsr), corrected._replace(p_value=p_value, rmsr=rmsr)]
