"""scikit-learn's factor analysis, ridge regression and shrinkage, on x.npy and y.npy."""

import sys
from typing import Any

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import RidgeCV
from timing import best_time, report


def factor(x: Any, count: str) -> tuple[float, Any]:
    """The time on standardised data, and the fitted model's log-likelihood in the data's units."""
    deviation = x.std(axis=0)
    z, model = (x - x.mean(axis=0)) / deviation, FactorAnalysis(int(count))
    seconds = best_time(lambda: model.fit(z))
    # Its own `score` forms the whole precision matrix.
    root = np.sqrt(model.noise_variance_)
    loadings, z = model.components_ / root, z / root
    inner, pulls = np.eye(len(loadings)) + loadings @ loadings.T, loadings @ z.T
    distance = (z**2).sum() - (pulls * np.linalg.solve(inner, pulls)).sum()
    log_det = np.linalg.slogdet(inner)[1] + np.log(2 * np.pi * (root * deviation) ** 2).sum()
    return seconds, np.array([-0.5 * (len(z) * log_det + distance)])


def ridge(x: Any, penalties: str) -> tuple[float, Any]:
    y = np.load("y.npy")
    model = RidgeCV([float(penalty) for penalty in penalties.split(",")], alpha_per_target=True)
    return best_time(lambda: model.fit(x, y)), model.coef_ @ x[0]


def shrink(x: Any) -> tuple[float, Any]:
    model = LedoitWolf(store_precision=False)
    return best_time(lambda: model.fit(x)), model.covariance_[0]


def main() -> None:
    work: Any = {"factor": factor, "ridge": ridge, "shrink": shrink}[sys.argv[1]]
    seconds, answer = work(np.load("x.npy"), *sys.argv[2:])
    report("scikit-learn", ["scikit-learn"], seconds, answer)


if __name__ == "__main__":
    main()
