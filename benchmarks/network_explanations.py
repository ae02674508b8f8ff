"""How much sooner a Pipeline is explained by mixing encoded rows than by plain model calls.

Both ways try the same mixed rows, so they give the same numbers.
"""

import time

import numpy as np
from common import load, network, split
from threadpoolctl import threadpool_limits

from trustmo.explain.structure.build import by_model_calls, value_function
from trustmo.explain.subsets import probe_subsets
from trustmo.models.wrapping import wrap_model

N_BACKGROUND, N_REPEATS = 10, 3


def least_time(function, *args):
    """The result, and the least CPU time of a few runs."""
    times = []
    for _ in range(N_REPEATS):
        start = time.process_time()
        result = function(*args)
        times.append(time.process_time() - start)
    return result, min(times)


def main():
    X_train, X_test, y_train, _ = split(*load("adult"))
    background = X_train.head(N_BACKGROUND)
    model = wrap_model(network(len(X_train)).fit(X_train, y_train), background)
    quick, set_up = least_time(value_function, model, background, None, 0)
    plain = by_model_calls(model, background, None, 0, "")
    masks = probe_subsets(X_train.shape[1], np.random.default_rng(0))
    print(
        f"Adult network, {N_BACKGROUND} background rows, one thread; set-up {set_up * 1e3:.0f} ms"
    )
    for name, n_rows, *more in [
        ("least_squares", 1000),
        ("mean_drops", 200, masks),
        ("shapley", 50),
    ]:
        given = X_test.head(n_rows), np.ones(n_rows, int), *more
        own, own_time = least_time(getattr(quick, name), *given)
        other, other_time = least_time(getattr(plain, name), *given)
        print(
            f"{name}: {own_time / n_rows * 1e3:.3f} ms a row against "
            f"{other_time / n_rows * 1e3:.2f}, {other_time / own_time:.1f} times as fast; "
            f"largest difference {np.abs(own - other).max():.0e}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
