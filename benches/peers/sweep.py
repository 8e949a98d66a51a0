"""One CSR product (`product`), or a vectorised sweep with the means after N of them (`N`)."""

import sys
from typing import Any

import numpy as np
from scipy import sparse
from timing import best_time, report


def main() -> None:
    couplings, diagonal, h = (np.load(f"{name}.npy") for name in ("couplings", "diagonal", "h"))
    source, target = np.load("arcs.npy").astype(np.int32).T.copy()
    if sys.argv[1] == "product":
        matrix = sparse.csr_array((couplings.ravel(), (source, target)))
        matrix, x = (matrix + sparse.diags_array(diagonal.ravel())).tocsr(), h.ravel()
        report("one SciPy CSR product", ["scipy"], best_time(lambda: matrix @ x), matrix @ x)
        return

    # Each message is the block [J | h], so one batched solve serves both parts.
    arcs, size = len(source), h.shape[1]
    reverse = np.lexsort((source, target))
    add_up = sparse.csr_array((np.ones(arcs), (source, np.arange(arcs))))
    own = np.concatenate([diagonal, h[:, :, None]], axis=2)
    minus_transposed = -couplings.transpose(0, 2, 1).copy()
    right_side = np.concatenate([couplings, np.zeros((arcs, size, 1))], axis=2)

    def totals(incoming: Any) -> Any:
        return own + (add_up @ incoming.reshape(arcs, -1)).reshape(own.shape)

    def sweep(incoming: Any) -> Any:
        cavity = totals(incoming)[source] - incoming
        right_side[:, :, size] = cavity[:, :, size]
        return (minus_transposed @ np.linalg.solve(cavity[:, :, :size], right_side))[reverse]

    messages = np.zeros_like(right_side)
    for _ in range(int(sys.argv[1])):
        messages = sweep(messages)
    beliefs = totals(messages)
    means = np.linalg.solve(beliefs[:, :, :size], beliefs[:, :, size:])
    report("NumPy", ["numpy"], best_time(lambda: sweep(messages)), means)


if __name__ == "__main__":
    main()
