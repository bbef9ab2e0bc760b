"""Families that were written after the rules were fixed. No threshold may be set on them."""

import numpy as np

from .families import Family, autoregressive, factors, five_points, groups, rotated, scattered


def spending(rng):
    """Households' outlays in whole units: each good's share bends with income, and luxuries are often not bought."""
    income = rng.lognormal(7.5, 0.6, (2500, 1))
    outlays = 200 * (income / 1800) ** np.linspace(0.3, 2, 7) * rng.lognormal(0, 0.35, (2500, 7))
    return np.round(outlays * (rng.random(outlays.shape) < 1 - np.linspace(0, 0.5, 7) * np.exp(-income / 2500)))


def lifetimes(rng):
    """Weibull times that share a frailty, cut off at the end of the study."""
    return np.minimum(rng.weibull(1.5, (700, 5)) / rng.gamma(3, 1 / 3, (700, 1)) ** (1 / 1.5), 3)


def weather(rng):
    """Five years of days: columns that go round the seasons out of step, under spells that last a few days."""
    seasons = np.sin(2 * np.pi * np.arange(1825)[:, None] / 365 + rng.uniform(0, 2 * np.pi, 5))
    return seasons + 0.35 * autoregressive(rng.normal(size=(1825, 5)), 0.6)


def saddle(rng):
    across, up = rng.uniform(-1, 1, (2, 1200))
    sheet = np.pad(np.c_[across, up, across**2 - up**2, np.sin(2 * across * up)], [(0, 0), (0, 8)])
    return rotated(rng, sheet) + rng.normal(size=sheet.shape) * (0.04 + 0.04 * across[:, None] ** 2)


def cells(rng):
    """Overdispersed counts of one kind of cell, at unequal depths and along one state, in logarithms."""
    rates = rng.lognormal(-0.5, 1, 300) * rng.lognormal(0, 0.4, (900, 1))
    rates = rates * np.exp(rng.normal(size=(900, 1)) * rng.normal(0, 0.25, 300))
    return np.log1p(rng.poisson(rates * rng.gamma(3, 1 / 3, rates.shape)))


def skewed_groups(rng):
    centres = np.repeat(scattered(rng, 4, 6, 8), [500, 250, 120, 60], axis=0)
    return np.c_[centres + rng.gamma(2, 0.7, centres.shape), rng.exponential(size=(930, 14))]


def topics(rng):
    """Unit vectors around a common direction, in topics whose sizes follow Zipf's law."""
    centres = rng.normal(size=(12, 96)) + rng.normal(size=96)
    rows = np.repeat(centres, 720 // np.arange(1, 13), axis=0)
    rows = rows + 1.2 * rng.normal(size=rows.shape) * np.geomspace(1.6, 0.6, 96)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def regimes(rng):
    """A series that returns again and again to three levels."""
    states = np.repeat(rng.permutation(np.arange(24) % 3), rng.integers(15, 60, 24))
    return scattered(rng, 3, 4, 8)[states] + autoregressive(rng.normal(size=(len(states), 4)), 0.5)


def waves(rng):
    along = rng.uniform(0, 4 * np.pi, 1500)
    return np.c_[along, np.sin(along) + 1.6 * (np.arange(1500) // 500)] + 0.12 * rng.normal(size=(1500, 2))


def patients(rng):
    """Three measurements, four ratings and three diagnoses, all of which differ by group."""
    latent = groups(rng, np.c_[scattered(rng, 4, 3, 7), rng.normal(0, 0.8, (4, 7))], [90, 70, 50, 30])
    return np.c_[np.round(latent[:, :3] * [12, 0.4, 3] + 80, 1), five_points(latent[:, 3:7]), latent[:, 7:] > 0.5]


def panel(rng):
    """Units of unequal size, each followed for ten years."""
    noise = np.vstack([autoregressive(rng.normal(size=(10, 24)), 0.6) for _ in range(40)])
    return (factors(rng, 400, 24, [1, 0.7]) + noise) * np.repeat(rng.lognormal(0, 0.5, (40, 1)), 10, axis=0)


def returns(rng):
    """A market and three sectors, with calm and wild stretches and jumps in single stocks."""
    volatility = np.exp(0.5 * autoregressive(rng.normal(size=(750, 1)), 0.97))
    common = 1.2 * rng.normal(size=(750, 1)) * rng.uniform(0.6, 1.4, 60) + factors(rng, 750, 60, [0.45, 0.4, 0.35])
    return volatility * (common + rng.standard_t(3, (750, 60)) * rng.uniform(0.5, 1.2, 60))


def seasonal_noise(rng):
    """Each column remembers its own value of twelve rows before."""
    return autoregressive(rng.normal(size=(25, 12 * 40)), 0.7).reshape(300, 40)


def spectra(rng):
    """Mixtures of four overlapping bands, on 200 wavelengths."""
    bands = np.exp(-0.5 * ((np.arange(200) - np.array([[40], [75], [110], [160]])) / 18) ** 2)
    return rng.uniform(size=(80, 4)) @ bands + 0.02 * rng.normal(size=(80, 200))


ONE_POPULATION = {
    "spending": Family(spending, 1, True),
    "censored lifetimes": Family(lifetimes, 1, True),
    "daily weather": Family(weather, 1, True, series=True),
    "saddle in 12 columns": Family(saddle, 1, False),
    "counts of one cell type": Family(cells, 1, False),
}
GROUPED = {
    "skewed groups among noise": Family(skewed_groups, 4, True),
    "12 topics of Zipf sizes": Family(topics, 12, False),
    "recurring regimes": Family(regimes, 3, True, series=True),
    "three waves": Family(waves, 3, False),
    "mixed patient records": Family(patients, 4, True),
}
RANKS = {
    "panel of unequal units": Family(panel, 2, True),
    "stock returns": Family(returns, 4, True),
    "seasonal noise": Family(seasonal_noise, 0, True),
    "spectra": Family(spectra, 4, False),
}
