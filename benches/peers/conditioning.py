"""The means by the method named, or with CHOLMOD a second factor (`refactor`) or `draws`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pyamg
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sksparse.cholmod import cho_factor
from timing import best_time, report

TOLERANCE = 1e-8
DRAWS = 100


def race(name: str, package: str, work: Callable[[], Any], answer: Callable[[Any], Any]) -> None:
    latest: list[Any] = []

    def lap() -> None:
        latest[:] = [work()]

    seconds = best_time(lap)
    report(name, [package], seconds, answer(latest[0]))


def main() -> None:
    starts, columns = (np.load(f"{name}.npy").astype(np.int32) for name in ("starts", "columns"))
    matrix, h = sparse.csr_array((np.load("values.npy"), columns, starts)), np.load("h.npy")
    by_columns, method = matrix.T, sys.argv[1]

    def jacobi() -> Any:
        inverse = 1 / matrix.diagonal()
        scale = LinearOperator(matrix.shape, lambda x: inverse * x, dtype=float)
        return cg(matrix, h, rtol=TOLERANCE, M=scale)[0]

    def multigrid(build: Callable[[Any], Any]) -> Callable[[], Any]:
        return lambda: build(matrix).solve(h, tol=TOLERANCE, accel="cg")

    def cholmod(order: str) -> Any:
        # Its default is the simplicial factor, which is several times slower.
        return cho_factor(by_columns, lower=True, order=order, supernodal_mode="supernodal")

    means = {
        "cg": ("SciPy Jacobi CG", "scipy", jacobi),
        "classical": ("pyamg classical", "pyamg", multigrid(pyamg.ruge_stuben_solver)),
        "aggregation": ("pyamg aggregation", "pyamg", multigrid(pyamg.smoothed_aggregation_solver)),
        "cholmod": ("CHOLMOD", "scikit-sparse", lambda: cholmod("amd").solve(h)),
    }
    if method in means:
        race(*means[method], lambda mean: mean)
        return

    # The analysis is not timed, so CHOLMOD gets the order that makes its arithmetic cheapest.
    factor = cholmod("nesdis")
    rng, place = np.random.Generator(np.random.SFC64(0)), np.argsort(factor.perm)

    def draw() -> Any:
        noise = rng.standard_normal((DRAWS, len(h))).T
        draws = np.take(factor.solve(noise, system="Lt").T, place, axis=1)
        draws += factor.solve(h)
        return draws

    if method == "refactor":
        race(
            "CHOLMOD",
            "scikit-sparse",
            lambda: factor.factorize(by_columns),
            lambda _: np.array([factor.logdet()]),
        )
    else:
        race("CHOLMOD", "scikit-sparse", draw, lambda draws: np.array([draws.var(axis=0).mean()]))


if __name__ == "__main__":
    main()
