"""How near the default fits of mixtures and factor models come to the best of 50 starts run to convergence.

The 50 starts are scikit-learn's for mixtures, and SciPy's L-BFGS-B on the textbook likelihood for factor models.
"""

import argparse
import time
import warnings

import numpy as np
import sklearn.mixture
from scipy import optimize
from threadpoolctl import threadpool_limits

import lowdim

STARTS, NEAR = 50, 0.01


def in_varied_units(X, random):
    return X * 10 ** random.uniform(-3, 3, X.shape[1])


def generated_mixture(seed):
    """Rows, a number of components and a covariance type. One in five asks for a component more or fewer."""
    random = np.random.default_rng([0, seed])
    rows, columns, count = int(10 ** random.uniform(2.3, 3.8)), random.integers(1, 11), random.integers(2, 8)
    labels = random.choice(count, rows, p=random.dirichlet(np.full(count, 3)))
    means = random.normal(size=(count, columns)) * random.uniform(1.5, 7) / np.sqrt(2 * columns)
    shapes = np.linalg.qr(random.normal(size=(count, columns, columns)))[0]
    shapes *= np.exp(random.normal(size=(count, 1, columns)) * random.uniform(0, 0.7))
    X = means[labels] + np.einsum("nij,nj->ni", shapes[labels], random.normal(size=(rows, columns)))
    count = max(count + random.choice([-1, 0, 1], p=[0.1, 0.8, 0.1]), 2)
    return in_varied_units(X, random), int(count), random.choice(["full", "tied", "diag"], p=[0.6, 0.2, 0.2])


def generated_factors(seed):
    """Rows and a number of factors. Half ask for another number than the true one."""
    random = np.random.default_rng([1, seed])
    rows, columns = int(10 ** random.uniform(1.9, 3.5)), random.integers(6, 31)
    count = random.integers(1, min(columns // 3, 6) + 1)
    loadings = random.normal(size=(count, columns)) * (random.random((count, columns)) < random.uniform(0.3, 1))
    X = random.normal(size=(rows, count)) @ loadings
    X += random.normal(size=X.shape) * np.exp(random.normal(size=columns) * 0.6) * random.uniform(0.5, 2)
    asked = np.clip(count + random.choice([-2, -1, 0, 1, 2], p=[0.1, 0.2, 0.5, 0.1, 0.1]), 1, columns // 2 - 1)
    return in_varied_units(X, random), int(asked)


def best_mixture(X, count, kind, starts=STARTS):
    """The mean log-likelihood. A fit with a collapsed component has no maximum to compare with, and is left out."""
    standard, best = (X - X.mean(axis=0)) / X.std(axis=0), -np.inf
    for start in range(starts):
        model = sklearn.mixture.GaussianMixture(
            count,
            covariance_type=kind,
            tol=1e-6,
            max_iter=2000,
            init_params=["kmeans", "k-means++", "random_from_data"][start % 3],
            random_state=start,
        ).fit(standard)
        if (model.covariances_ if kind == "diag" else np.linalg.eigvalsh(model.covariances_)).min() > 2e-6:
            best = max(best, model.score(standard))
    return best - np.log(X.std(axis=0)).sum()


def best_factors(X, count, starts=STARTS):
    """The mean log-likelihood, with R's lower bound on the uniquenesses."""
    correlation, columns = np.corrcoef(X.T), X.shape[1]

    def discrepancy(uniquenesses):
        values, vectors = np.linalg.eigh(correlation / np.sqrt(np.outer(uniquenesses, uniquenesses)))
        loadings = np.sqrt(uniquenesses)[:, None] * vectors[:, -count:] * np.sqrt(np.maximum(values[-count:] - 1, 0))
        model = loadings @ loadings.T + np.diag(uniquenesses)
        value = np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, correlation))
        return value, np.diag(model - correlation) / uniquenesses**2

    firsts = np.random.default_rng(0).uniform(0.005, 1, (starts, columns))
    options = {"jac": True, "bounds": [(0.005, 1)] * columns, "method": "L-BFGS-B", "tol": 1e-12}
    least = min(optimize.minimize(discrepancy, first, **options).fun for first in firsts)
    return -(least + columns * np.log(2 * np.pi)) / 2 - np.log(X.std(axis=0)).sum()


def mixture_case(seed):
    X, count, kind = generated_mixture(seed)
    return X, lowdim.GaussianMixture(count, covariance_type=kind), best_mixture(X, count, kind)


def factor_case(seed):
    X, count = generated_factors(seed)
    return X, lowdim.FactorAnalysis(count), best_factors(X, count)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.optima", description=__doc__)
    parser.add_argument("first_seed", type=int, nargs="?", default=2000)
    seeds = parser.parse_args().first_seed + np.arange(100)
    warnings.simplefilter("ignore")
    print(
        f"| Model | Within {NEAR} per row | Better by more | Largest shortfall | Median time |\n|---|---|---|---|---|"
    )
    for case in (factor_case, mixture_case):
        shortfalls, times = [], []
        # The references work on small matrices, where threads only get in the way.
        with threadpool_limits(1):
            cases = list(map(case, seeds))
        for X, model, best in cases:
            began = time.perf_counter()
            model.fit(X)
            times.append(time.perf_counter() - began)
            shortfalls.append(best - model.score(X))
        near, better = np.less(shortfalls, NEAR).sum(), np.less(shortfalls, -NEAR).sum()
        figures = f"{near} of {len(seeds)} | {better} | {max(shortfalls):.3f} | {np.median(times):.3f} s"
        print(f"| `{type(model).__name__}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
