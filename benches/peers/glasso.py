"""scikit-learn's side of glasso.R. It reports an infinite time if no tolerance is met in time."""

import signal
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.covariance import graphical_lasso
from timing import best_time, report

TIME_LIMIT = 8


def kkt(covariance: Any, penalty: float, precision: Any) -> float:
    inverse = np.linalg.inv(precision)
    gap, bound = inverse - covariance, penalty * (1 - np.eye(len(precision)))
    excess = np.where(precision != 0, abs(gap - bound * np.sign(precision)), abs(gap) - bound)
    return float((excess / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))).max())


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    size, penalty, bound = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
    covariance, labels = np.fromfile("S.bin").reshape(size, size), np.fromfile("components.bin")
    parts = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    parts = [part for part in parts if len(part) > 1]
    blocks = [covariance[np.ix_(part, part)] for part in parts]

    def solve_all(tolerance: float) -> list[Any]:
        options = {"tol": tolerance, "enet_tol": tolerance / 1e4, "max_iter": 1000}
        return [graphical_lasso(block, penalty, **options)[1] for block in blocks]

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, give_up)
    seconds, diagonal = float("inf"), np.ones(size)
    for tolerance in 10.0 ** -np.arange(1, 9):
        signal.alarm(TIME_LIMIT)
        try:
            precisions = solve_all(tolerance)
        except FloatingPointError:
            continue
        except TimeoutError:
            break
        finally:
            signal.alarm(0)
        if all(
            kkt(b, penalty, found) <= bound for b, found in zip(blocks, precisions, strict=True)
        ):
            seconds = best_time(partial(solve_all, tolerance))
            diagonal[np.concatenate(parts)] = np.concatenate([p.diagonal() for p in precisions])
            break
    report("scikit-learn", ["scikit-learn"], seconds, diagonal)


if __name__ == "__main__":
    main()
