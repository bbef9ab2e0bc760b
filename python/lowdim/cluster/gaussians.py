"""The parameters of a Gaussian mixture in working coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._base.data import Floats, Integers
from .._base.stored import fields

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
DIAGONAL_TYPES = ("diag", "spherical")


@dataclass(frozen=True, eq=False)
class MixtureParameters:
    weights: Floats
    means: Floats
    covariances: Floats
    """One matrix per component or, for the diagonal types, one row. What the type shares is repeated."""

    _stored = fields("weights", "means", "covariances")

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == 2

    def variances(self) -> Floats:
        """A row per component."""
        return self.covariances if self.is_diagonal else np.diagonal(self.covariances, axis1=1, axis2=2)

    def is_regular(self) -> bool:
        if self.is_diagonal:
            return bool(self.covariances.all())
        return not any(lapack.dpotrf(covariance, lower=True)[1] for covariance in self.covariances)

    def precisions(self) -> Floats:
        if self.is_diagonal:
            return 1 / self.covariances
        whiteners = np.linalg.inv(np.linalg.cholesky(self.covariances))
        return whiteners.transpose(0, 2, 1) @ whiteners

    def directions_below(self, least: Floats) -> Integers:
        """Per component, the number of directions in which it has less variance than these of the columns."""
        if self.is_diagonal:
            return (self.covariances < least).sum(axis=1)
        # Standardizing first keeps the signs of the eigenvalues, and keeps narrow columns from being rounded away.
        deviations = np.sqrt(self.variances() + least)
        excess = (self.covariances - np.diag(least)) / deviations[:, :, None] / deviations[:, None, :]
        return (np.linalg.eigvalsh(excess) < 1e-13).sum(axis=1)

    def in_order(self) -> MixtureParameters:
        """By their means in the first column, and then in the next."""
        return self.take(np.lexsort(self.means.round(9).T[::-1]))

    def take(self, components: Any) -> MixtureParameters:
        """A copy, of those given by position or mask."""
        return MixtureParameters(self.weights[components], self.means[components], self.covariances[components])

    def native(self) -> tuple[Floats, Floats, Floats]:
        return self.weights[None], self.means, self.covariances.reshape(-1, self.means.shape[1])

    @classmethod
    def from_native(cls, parts: tuple[Floats, Floats, Floats], covariance_type: str) -> MixtureParameters:
        weights, means, covariances = parts
        shape = means.shape if covariance_type in DIAGONAL_TYPES else (*means.shape, -1)
        return cls(weights.ravel(), means, covariances.reshape(shape))

    def draw(self, count: int, random: np.random.Generator) -> tuple[Floats, Integers]:
        """Rows, and the component of each."""
        labels = random.choice(len(self.weights), count, p=self.weights)
        noise = random.normal(size=(count, self.means.shape[1]))
        for component, covariance in enumerate(self.covariances):
            own = labels == component
            if self.is_diagonal:
                noise[own] *= np.sqrt(covariance)
            else:
                noise[own] = noise[own] @ np.linalg.cholesky(covariance).T
        return self.means[labels] + noise, labels


def compact(covariance_type: str, covariances: Floats) -> Floats:
    """In scikit-learn's shapes, which store what is shared once."""
    if covariance_type == "tied":
        return covariances[0]
    return covariances[:, 0] if covariance_type == "spherical" else covariances


def parameter_count(covariance_type: str, count: int, dimension: int) -> int:
    triangle = dimension * (dimension + 1) // 2
    spreads = {"full": count * triangle, "tied": triangle, "diag": count * dimension, "spherical": count}
    return spreads[covariance_type] + count * dimension + count - 1
