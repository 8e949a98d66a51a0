"""statsmodels (`likelihood`, `smooth`, `fit`) or dynamax (`batch`) on the model in A, C, V, W.bin.

The other arguments are the numbers of states and channels.
"""

import sys
import time
import warnings
from typing import Any

import numpy as np
from timing import best_time, report


def compiled_core(task: str, a: Any, c: Any, v: Any, w: Any, y: Any) -> None:
    """Times only the compiled filter and smoother, on the fastest of their three methods."""
    from statsmodels.tsa.statespace import kalman_filter, kalman_smoother

    states, channels = len(a), len(w)
    if len(c) > channels:
        c = np.asfortranarray(c.reshape(-1, channels, states).transpose(1, 2, 0))
    runs = []
    for method in ["univariate", "conventional"] + ["collapsed"] * (channels > states):
        model = kalman_smoother.KalmanSmoother(channels, states)
        model.bind(y.copy())
        model.transition, model.design, model.state_cov, model.obs_cov = a, c, v, w
        model.selection = np.eye(states)
        model.initialize_known(np.zeros(states), np.eye(states))
        setattr(model, f"filter_{method}", True)
        if task == "likelihood":
            memory = kalman_filter.MEMORY_CONSERVE

            def work(model: Any = model, memory: int = memory) -> Any:
                return np.sum(model._filter(conserve_memory=memory).loglikelihood)
        else:
            output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV

            def work(model: Any = model, memory: int = output) -> Any:
                model._filter()
                return np.asarray(model._smooth(smoother_output=memory).smoothed_state).T

        start = time.perf_counter()
        work()
        runs.append((time.perf_counter() - start, method, work))
    # A method that is far behind on its first run is not timed again.
    quickest = min(run[0] for run in runs)
    timed = [(best_time(run[2]), *run[1:]) for run in runs if run[0] < 1.5 * quickest]
    seconds, method, work = min(timed, key=lambda run: run[0])
    report(f"statsmodels, {method}", ["statsmodels"], seconds, np.asarray(work()))


def fit(a: Any, c: Any, v: Any, w: Any, y: Any) -> None:
    """Fits the same variances from the same start, with an exactly diffuse first state."""
    from statsmodels.tsa.statespace.mlemodel import MLEModel

    class Model(MLEModel):  # type: ignore[misc]
        def update(self, params: Any, **options: Any) -> None:
            params = super().update(params, **options)
            self["state_cov"], self["obs_cov"] = np.diag(params[:-1] ** 2), params[-1:, None] ** 2

    model = Model(y, k_states=len(a), initialization="diffuse")
    model["transition"], model["design"], model["selection"] = a, c, np.eye(len(a))
    start = np.sqrt(np.append(v.diagonal(), w))

    def work() -> Any:
        return model.fit(start, maxiter=1000, disp=False, return_params=True)

    report("statsmodels", ["statsmodels"], best_time(work), np.asarray(model.loglike(work())))


def batch(a: Any, c: Any, v: Any, w: Any, y: Any) -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm.inference import lgssm_smoother, make_lgssm_params

    matrices = map(jax.numpy.asarray, (np.zeros(len(a)), np.eye(len(a)), a, v, c, w))
    params, series = make_lgssm_params(*matrices), jax.numpy.asarray(y.reshape(2000, -1, len(c)))

    def smooth(one: Any) -> Any:
        posterior = lgssm_smoother(params, one)
        return posterior.smoothed_means, posterior.smoothed_covariances.diagonal(axis1=1, axis2=2)

    compiled = jax.jit(jax.vmap(smooth))
    means = np.asarray(compiled(series)[0])
    seconds = best_time(lambda: jax.block_until_ready(compiled(series)))
    report("dynamax", ["dynamax", "jax"], seconds, means)


def main() -> None:
    warnings.simplefilter("ignore")
    task, states, channels = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    widths = {"A": states, "C": states, "V": states, "W": channels, "y": channels}
    a, c, v, w, y = (np.fromfile(f"{name}.bin").reshape(-1, n) for name, n in widths.items())
    if task == "fit":
        fit(a, c, v, w, y)
    elif task == "batch":
        batch(a, c, v, w, y)
    else:
        compiled_core(task, a, c, v, w, y)


if __name__ == "__main__":
    main()
