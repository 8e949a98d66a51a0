"""Reading and writing files. The argument names the task."""

import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import mmread
from timing import best_time, report

READERS: dict[str, Callable[[], Any]] = {
    "pandas": lambda: pd.read_csv("table.csv").to_numpy(),
    "NumPy's loadtxt": lambda: np.loadtxt("table.csv", delimiter=",", skiprows=1),
}


def with_faster_reader(suffix: str, finish: Callable[[Any], Any]) -> None:
    """Reports whichever reader gives the answer sooner."""

    def seconds_with(read: Callable[[], Any]) -> float:
        return best_time(lambda: finish(read()))

    seconds, name = min((seconds_with(read), name) for name, read in READERS.items())
    report(name + suffix, ["numpy", "pandas"], seconds, finish(READERS[name]()))


def covariance_process() -> None:
    """The faster of two whole scripts, each importing only what it needs."""
    scripts = {
        "pandas": "import pandas; rows = pandas.read_csv('table.csv').to_numpy()",
        "NumPy's loadtxt": "rows = np.loadtxt('table.csv', delimiter=',', skiprows=1)",
    }
    finish = "np.save('covariance.npy', np.cov(rows, rowvar=False, bias=True))"

    def seconds_with(script: str) -> float:
        command = [sys.executable, "-c", f"import numpy as np; {script}; {finish}"]
        return best_time(lambda: subprocess.run(command, check=True))

    seconds, name = min((seconds_with(script), name) for name, script in scripts.items())
    report(f"{name}, whole process", ["numpy", "pandas"], seconds, np.load("covariance.npy"))


def main() -> None:
    task = sys.argv[1]
    if task == "mmread":
        seconds = best_time(lambda: mmread("band.mtx"))
        report("SciPy's mmread", ["scipy"], seconds, mmread("band.mtx").tocsr().data)
    elif task == "mmread-csr":
        seconds = best_time(lambda: mmread("band.mtx").tocsr())
        report("mmread and tocsr", ["scipy"], seconds, mmread("band.mtx").tocsr().data)
    elif task == "to_csv":
        values = np.load("values.npy")
        frame = pd.DataFrame(values, index=[f"x{row + 1}" for row in range(len(values))])
        seconds = best_time(lambda: frame.to_csv("theirs.csv"))
        written = pd.read_csv("theirs.csv", index_col=0, float_precision="round_trip")
        report("pandas", ["pandas"], seconds, written.to_numpy())
    elif task == "covariance":
        with_faster_reader(", then cov", lambda rows: np.cov(rows, rowvar=False, bias=True))
    elif task == "covariance-process":
        covariance_process()
    elif task == "table":
        with_faster_reader("", lambda rows: rows)
    else:
        seconds = best_time(lambda: np.load("values.npy"))
        report("NumPy", ["numpy"], seconds, np.load("values.npy"))


if __name__ == "__main__":
    main()
