"""Ways out of a mixture's local optimum: merge two components, and split one (Ueda and others, 2000)."""

import numpy as np

from .._base.data import Floats, Integers
from .gaussians import MixtureParameters

# The chance of taking the cheapest merge, or else the next; and how many deviations each half moves in a split.
_CHEAPEST, _SPLIT_STEP = 0.3, 0.8
# A tight group's share of its host's weight, and of its volume.
_TIGHT = 0.1


def _squares(offsets: Floats, diagonal: bool) -> Floats:
    return offsets**2 if diagonal else offsets[..., :, None] * offsets[..., None, :]


def _merged(mixture: MixtureParameters, first: int, second: Integers) -> MixtureParameters:
    """For each component in `second`, the Gaussian with the moments that it and `first` have together."""
    weights = mixture.weights[first] + mixture.weights[second]
    share, gaps = mixture.weights[first] / weights, mixture.means[first] - mixture.means[second]
    covariances = mixture.covariances[second]
    change = mixture.covariances[first] - covariances + ((1 - share) * _squares(gaps, mixture.is_diagonal).T).T
    return MixtureParameters(weights, mixture.means[second] + share[:, None] * gaps, covariances + (share * change.T).T)


def _costs(mixture: MixtureParameters) -> Floats:
    """Each component's part of minus the mean log-likelihood, if it had its rows to itself, up to a constant."""
    covariances = mixture.covariances
    log_determinants = np.log(covariances).sum(axis=1) if mixture.is_diagonal else np.linalg.slogdet(covariances)[1]
    return mixture.weights * (log_determinants / 2 - np.log(mixture.weights))


def _cheapest_merges(mixture: MixtureParameters) -> Integers:
    count, own = len(mixture.weights), _costs(mixture)
    losses = [
        _costs(_merged(mixture, first, np.arange(first + 1, count))) - own[first] - own[first + 1 :]
        for first in range(count - 1)
    ]
    return np.column_stack(np.triu_indices(count, 1))[np.argsort(np.concatenate(losses), kind="stable")]


def _split_offset(covariance: Floats, along_length: bool, random: np.random.Generator) -> Floats:
    """In a random direction, which may lean toward the component's long axes."""
    variances, axes = (covariance, None) if covariance.ndim == 1 else np.linalg.eigh(covariance)
    deviations, noise = np.sqrt(np.maximum(variances, 0)), random.normal(size=len(variances))
    direction = (noise if axes is None else noise @ axes) * (deviations if along_length else 1)
    offset = _SPLIT_STEP * deviations * direction / np.linalg.norm(direction)
    return offset if axes is None else axes @ offset


def _without_one(mixture: MixtureParameters, kept: int, freed: int) -> MixtureParameters:
    """A copy in which `kept` stands for both, and `freed` has no weight."""
    weights, means, covariances = mixture.weights.copy(), mixture.means.copy(), mixture.covariances.copy()
    both = _merged(mixture, kept, np.array([freed]))
    weights[kept], means[kept], covariances[kept] = both.weights[0], both.means[0], both.covariances[0]
    weights[freed] = 0
    return MixtureParameters(weights, means, covariances)


def _split(mixture: MixtureParameters, host: int, freed: int, offset: Floats) -> None:
    """In place. The two halves together keep the host's mean and covariance."""
    pair = [host, freed]
    mixture.weights[pair] = mixture.weights[host] / 2
    mixture.means[pair] = mixture.means[host] + [offset, -offset]
    mixture.covariances[pair] = mixture.covariances[host] - _squares(offset, mixture.is_diagonal)


def with_one_more(mixture: MixtureParameters, most: int, random: np.random.Generator) -> list[MixtureParameters]:
    """Mixtures in which one component is split, the widest and heaviest first."""
    count, found = len(mixture.weights), []
    spreads = mixture.weights * np.exp(np.log(mixture.variances()).mean(axis=1))
    for host in np.argsort(-spreads, kind="stable")[:most]:
        found.append(mixture.take(np.append(np.arange(count), host)))
        _split(found[-1], host, count, _split_offset(mixture.covariances[host], True, random))
    return found


def with_one_fewer(mixture: MixtureParameters, most: int) -> list[MixtureParameters]:
    """Mixtures in which two components are merged, the cheapest first."""
    everyone = np.arange(len(mixture.weights))
    return [_without_one(mixture, *pair).take(everyone != pair[1]) for pair in _cheapest_merges(mixture)[:most]]


def proposals(
    mixture: MixtureParameters, points: Floats, count: int, random: np.random.Generator
) -> list[MixtureParameters]:
    """Mixtures in which a merge has freed a component, to split another or to try a tight group around a row."""
    pairs, found = _cheapest_merges(mixture), []
    for number in range(count):
        kept, freed = pairs[(random.geometric(_CHEAPEST) - 1) % len(pairs)]
        found.append(proposal := _without_one(mixture, kept, freed))
        weights, means, covariances = proposal.weights, proposal.means, proposal.covariances
        host = random.choice(len(weights), p=np.sqrt(weights) / np.sqrt(weights).sum())
        if number % 3 == 2:
            weights[[host, freed]] = weights[host] * np.array([1 - _TIGHT, _TIGHT])
            means[freed] = random.choice(points)
            covariances[freed] = _TIGHT ** (2 / points.shape[1]) * covariances[host]
        else:
            _split(proposal, host, freed, _split_offset(covariances[host], number % 3 == 1, random))
    return found
