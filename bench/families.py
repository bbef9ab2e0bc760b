"""Families of tables whose number of clusters, or rank, is not in doubt. The rules' thresholds were set on them.

Groups are separate modes or separate connected pieces, far enough apart to be seen with that many rows. Skew,
curvature, ties, stray rows and slow drift are not groups. Grouped rows come sorted by group, as files often do.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Family(NamedTuple):
    draw: Callable[[Generator], np.ndarray]
    truth: int
    """The number of clusters, or the rank."""
    scale: bool
    """What a user who knows the columns' units would pass."""
    series: bool = False
    """Whether the rows are in the order of time, which a user would also pass."""

    def table(self, seed: int) -> np.ndarray:
        return np.asarray(self.draw(np.random.default_rng(seed)), dtype=float)


def rotated(rng: Generator, X: np.ndarray) -> np.ndarray:
    return X @ np.linalg.qr(rng.normal(size=(X.shape[1], X.shape[1])))[0]


def correlated(rng: Generator, n: int, d: int, correlation: float) -> np.ndarray:
    return np.sqrt(correlation) * rng.normal(size=(n, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(n, d))


def student(rng: Generator, X: np.ndarray, freedom: float) -> np.ndarray:
    """Gaussian rows made multivariate t."""
    return X / np.sqrt(rng.chisquare(freedom, (len(X), 1)) / freedom)


def arc(rng: Generator, n: int, turns: float, noise: float, radius: float = 1.0) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi * turns, n)
    return radius * np.c_[np.cos(angle), np.sin(angle)] + noise * rng.normal(size=(n, 2))


def with_strays(rng: Generator, X: np.ndarray, count: int, distance: float) -> np.ndarray:
    """Add lone rows, far away and each in its own direction."""
    directions = rng.normal(size=(count, X.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.r_[X, X.mean(axis=0) + distance * rng.uniform(1, 2, (count, 1)) * directions]


def fan(rng: Generator) -> np.ndarray:
    """Size times shape: the spread grows with the size."""
    return rng.gamma(4, size=(1000, 1)) * rng.uniform(0.5, 1.5, (1000, 3))


def banana(rng: Generator) -> np.ndarray:
    along = rng.normal(size=1500)
    return np.c_[along, 0.6 * along**2 + 0.3 * rng.normal(size=1500)]


def gradient(rng: Generator) -> np.ndarray:
    """Species that each peak somewhere along one evenly sampled gradient: PCA's horseshoe."""
    place = rng.uniform(0, 1, (600, 1))
    return np.exp(-0.5 * ((place - np.linspace(-0.3, 1.3, 20)) / 0.15) ** 2) + 0.08 * rng.normal(size=(600, 20))


def s_sheet(rng: Generator) -> np.ndarray:
    along = rng.uniform(-1.5 * np.pi, 1.5 * np.pi, 1500)
    sheet = np.c_[np.sin(along), rng.uniform(0, 2, 1500), np.sign(along) * (np.cos(along) - 1)]
    return sheet + 0.05 * rng.normal(size=sheet.shape)


def five_points(latent: np.ndarray) -> np.ndarray:
    return 1 + np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])


ONE_POPULATION = {
    "Gaussian": Family(lambda rng: rng.normal(size=(500, 10)), 1, False),
    "stretched Gaussian": Family(lambda rng: rotated(rng, rng.normal(size=(1000, 4)) * [10, 3, 1, 1]), 1, False),
    "30 rows": Family(lambda rng: correlated(rng, 30, 4, 0.4), 1, True),
    "60 rows, 500 columns": Family(lambda rng: rng.normal(size=(60, 500)), 1, False),
    "uniform square, 20,000 rows": Family(lambda rng: rng.uniform(size=(20_000, 2)), 1, False),
    "log-normal": Family(lambda rng: np.exp(0.8 * correlated(rng, 1000, 6, 0.5)), 1, True),
    "t3": Family(lambda rng: student(rng, correlated(rng, 800, 5, 0.3), 3), 1, True),
    "Gaussian and 5 strays": Family(lambda rng: with_strays(rng, rng.normal(size=(500, 4)), 5, 15), 1, False),
    "flat shares": Family(lambda rng: rng.dirichlet([1, 1, 1], 1000), 1, False),
    "Dirichlet shares": Family(lambda rng: rng.dirichlet([3, 2, 2, 1.5, 1.5], 2000), 1, False),
    "fan": Family(fan, 1, True),
    "banana": Family(banana, 1, False),
    "arc": Family(lambda rng: arc(rng, 800, 0.5, 0.08), 1, False),
    "circle": Family(lambda rng: arc(rng, 1000, 1, 0.1), 1, False),
    "gradient": Family(gradient, 1, False),
    "S-shaped sheet": Family(s_sheet, 1, False),
    "independent 10% flags": Family(lambda rng: rng.random((1000, 12)) < 0.1, 1, False),
    "five-point items, one trait": Family(lambda rng: five_points(correlated(rng, 1000, 8, 0.4)), 1, False),
    "small counts": Family(lambda rng: rng.poisson(rng.gamma(5, 0.3, (1500, 1)), (1500, 4)), 1, True),
    "random walks": Family(lambda rng: rng.normal(size=(400, 15)).cumsum(axis=0), 1, True, series=True),
}


def corners(k: int, d: int, apart: float) -> np.ndarray:
    """k centres in d columns, every pair the same distance apart."""
    return np.eye(k, d) * apart / np.sqrt(2)


def scattered(rng: Generator, k: int, d: int, apart: float) -> np.ndarray:
    """k random centres, the closest two of them `apart` apart."""
    centres = rng.normal(size=(k, d))
    return centres * apart / np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)].min()


def triangle(d: int, side: float) -> np.ndarray:
    return np.pad(side * np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]]), [(0, 0), (0, d - 2)])


def groups(rng: Generator, centres: np.ndarray, sizes: int | Sequence[int]) -> np.ndarray:
    """Unit Gaussians, so that distances between centres are in standard deviations."""
    means = np.repeat(centres, sizes, axis=0)
    return means + rng.normal(size=means.shape)


def cigars(rng: Generator) -> np.ndarray:
    return rotated(rng, groups(rng, np.array([[0, 0], [0, 7]]), 400) * [12, 1])


def moons(rng: Generator) -> np.ndarray:
    return np.r_[arc(rng, 400, 0.5, 0.06), [1, 0.5] - arc(rng, 400, 0.5, 0.06)]


def unequal_spreads(rng: Generator) -> np.ndarray:
    shapes = zip(triangle(3, 14), [0.4, 1, 2.5], [80, 300, 900], strict=True)
    return np.vstack([centre + spread * rng.normal(size=(size, 3)) for centre, spread, size in shapes])


def heavy_tailed_groups(rng: Generator) -> np.ndarray:
    """In columns of very different units."""
    X = np.repeat(corners(3, 5, 9), [400, 250, 150], axis=0) + student(rng, rng.normal(size=(800, 5)), 4)
    return rotated(rng, X) * [1, 1000, 0.01, 50, 5]


def latent_classes(rng: Generator) -> np.ndarray:
    """Each class says yes to its own third of 36 questions."""
    chances = np.where(np.arange(36) % 3 == np.repeat(np.arange(3), 200)[:, None], 0.85, 0.15)
    return rng.random(chances.shape) < chances


GROUPED = {
    "4 round groups": Family(lambda rng: rotated(rng, groups(rng, corners(4, 8, 6), [80, 120, 160, 240])), 4, False),
    "3 groups of 20 rows": Family(lambda rng: groups(rng, triangle(3, 8), 20), 3, False),
    "120 rows, 1,000 columns": Family(lambda rng: groups(rng, scattered(rng, 3, 1000, 16), 40), 3, False),
    "unequal sizes and spreads": Family(unequal_spreads, 3, False),
    "t4 groups, mixed units": Family(heavy_tailed_groups, 3, True),
    "latent classes": Family(latent_classes, 3, False),
    "parallel cigars": Family(cigars, 2, False),
    "3 sd apart, 5,000 rows": Family(lambda rng: rotated(rng, groups(rng, corners(2, 2, 3), 2500)), 2, False),
    "3.5 sd apart, 5,000 rows": Family(lambda rng: rotated(rng, groups(rng, triangle(5, 3.5), 1667)), 3, False),
    "1% of 50,000 rows": Family(lambda rng: groups(rng, corners(2, 5, 7), [49_500, 500]), 2, False),
    "0.3% of 50,000 rows": Family(lambda rng: groups(rng, corners(2, 5, 9), [49_850, 150]), 2, False),
    "signal in 2 of 50 columns": Family(lambda rng: groups(rng, triangle(50, 7), 200), 3, True),
    "3 groups and 5 strays": Family(lambda rng: with_strays(rng, groups(rng, triangle(4, 8), 200), 5, 40), 3, False),
    "concentric rings": Family(lambda rng: np.r_[arc(rng, 400, 1, 0.1), arc(rng, 800, 1, 0.1, 2.2)], 2, False),
    "two moons": Family(moons, 2, False),
    "15 groups": Family(lambda rng: groups(rng, scattered(rng, 15, 5, 7), 100), 15, False),
    "40 groups": Family(lambda rng: groups(rng, scattered(rng, 40, 16, 8), 100), 40, False),
}


def factors(rng: Generator, n: int, d: int, strengths: Sequence[float]) -> np.ndarray:
    """Common factors. A strength is the standard deviation that its factor gives a typical column."""
    loadings = np.linalg.qr(rng.normal(size=(d, len(strengths))))[0].T * np.sqrt(d)
    return rng.normal(size=(n, len(strengths))) * strengths @ loadings


def autoregressive(X: np.ndarray, memory: float) -> np.ndarray:
    """Each column as a stationary AR(1) series of the same variance."""
    X = X.copy()
    for row in range(1, len(X)):
        X[row] = memory * X[row - 1] + np.sqrt(1 - memory**2) * X[row]
    return X


def planted(rng: Generator, n: int, d: int, strengths: Sequence[float]) -> np.ndarray:
    return factors(rng, n, d, strengths) + rng.normal(size=(n, d))


def unequal_rows(rng: Generator, n: int, d: int) -> np.ndarray:
    return rng.normal(size=(n, d)) * rng.uniform(0.3, 2, (n, 1))


def dominant_factor(rng: Generator) -> np.ndarray:
    """A market that moves every column, and two sectors that stand far above the noise but not above the market."""
    sectors = np.c_[np.resize([1, -1], 40), np.resize([1, 1, -1, -1], 40)].T
    return 3 * rng.normal(size=(500, 1)) + 0.35 * rng.normal(size=(500, 2)) @ sectors + rng.normal(size=(500, 40))


def three_traits(rng: Generator) -> np.ndarray:
    return five_points(np.hstack([correlated(rng, 600, 6, 0.45) for _ in range(3)]))


RANKS = {
    "noise, mixed units": Family(lambda rng: rng.normal(size=(300, 30)) * np.geomspace(0.01, 100, 30), 0, True),
    "5 factors": Family(lambda rng: planted(rng, 400, 50, [0.9, 0.8, 0.7, 0.6, 0.5]), 5, True),
    "60 rows, 400 columns": Family(lambda rng: planted(rng, 60, 400, [0.6, 0.5, 0.4]), 3, False),
    "five-point items, 3 traits": Family(three_traits, 3, True),
    "unequal rows, noise": Family(lambda rng: unequal_rows(rng, 200, 60), 0, True),
    "unequal rows, 2 factors": Family(
        lambda rng: factors(rng, 200, 100, [0.7, 0.5]) + unequal_rows(rng, 200, 100), 2, True
    ),
    "t4 rows, noise": Family(lambda rng: student(rng, rng.normal(size=(300, 40)), 4), 0, True),
    "AR(0.5) columns, noise": Family(lambda rng: autoregressive(rng.normal(size=(250, 50)), 0.5), 0, True),
    "AR(0.5) columns, 3 factors": Family(
        lambda rng: autoregressive(planted(rng, 250, 100, [0.7, 0.6, 0.5]), 0.5), 3, True
    ),
    "random walks": Family(lambda rng: rng.normal(size=(300, 30)).cumsum(axis=0), 0, True),
    "a dominant factor, 2 weak ones": Family(dominant_factor, 3, True),
}
