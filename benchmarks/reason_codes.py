"""Reason codes for 10,000 declined applicants, beside LightGBM's own attributions.

Both get one thread. Ours includes reading the model, the checks of stability and the table.
"""

import time
from itertools import combinations

import numpy as np
from common import arguments, load, split
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

import trustmo as tm

N_ROWS, SEEDS = 10_000, range(3)


def cpu_timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def main():
    arguments(__doc__)
    X, y = load("adult")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X_train, X_test, y_train, _ = split(X, y)
    model = LGBMClassifier(n_estimators=200, num_leaves=31, n_jobs=1, random_state=0, verbose=-1)
    model.fit(X_train, y_train)
    people = X_test[model.predict(X_test) != ">50K"].head(N_ROWS)

    def table(rows, train, seed):
        options = {"favorable_label": ">50K", "random_state": seed, "n_jobs": 1}
        codes = tm.reason_codes(model, rows, train, **options)
        assert codes.exact, codes.note
        return codes.table

    _, cold = cpu_timed(lambda: table(people.head(5), X_train.head(50), 0))
    print(f"A first small call, which loads or compiles the kernels: {cold:.1f} s")
    runs = [cpu_timed(lambda seed=seed: table(people, X_train, seed)) for seed in SEEDS]
    _, peer = cpu_timed(lambda: model.predict(people, pred_contrib=True, num_threads=1))
    ours = np.median([seconds for _, seconds in runs])
    print(f"{len(people):,} applicants against {len(X_train):,}, in CPU seconds:")
    print(f"  reason_codes {ours:.1f}, pred_contrib {peer:.1f}: {ours / peer:.2f} of its time")
    sets = [found.groupby("row")["feature"].agg(frozenset) for found, _ in runs]
    same = min((first == second).mean() for first, second in combinations(sets, 2))
    print(f"  Sets of reasons that are the same, for the worst pair of seeds: {same:.1%}")
    stable = (runs[0][0]["stability"].dropna() == 1).mean()
    print(f"  Reasons that every other sample of the reference group gives: {stable:.1%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
