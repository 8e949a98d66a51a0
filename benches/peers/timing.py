"""The peers' side of a race, for Python."""

import os
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any


def best_time(work: Callable[[], object]) -> float:
    """The best time of `work`, repeated for as long as gauss repeats its own."""
    start, best = time.perf_counter(), float("inf")
    while True:
        lap = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - lap)
        if time.perf_counter() - start >= float(os.environ["PEER_PATIENCE"]):
            return best


def report(name: str, packages: list[str], seconds: float, answer: Any) -> None:
    """Hands the time and the answer, a NumPy array, to the race."""
    answer.astype("<f8").tofile("answer.bin")
    print(name, ", ".join(f"{p} {version(p)}" for p in packages), seconds, sep="\n")
