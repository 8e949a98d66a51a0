"""Prints the best wall time of a command in seconds, and its peak memory in megabytes."""

import resource
import subprocess
import sys

from timing import best_time


def main() -> None:
    seconds = best_time(lambda: subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True))
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * bytes_per_unit / 1e6)


if __name__ == "__main__":
    main()
