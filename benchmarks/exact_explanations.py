"""Exact Shapley values of trees, beside shap, Woodelf and the boosters' own contributions.

Every run includes its set-up. shap has no threads, so all get one, and the time is the processor's.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from common import arguments, timed
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import trustmo as tm

N_ROWS = 10_000
START = """
import time, lightgbm, numpy as np, trustmo as tm
X = np.random.default_rng(0).random((200, 5))
model = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, X[:, 0]), 5)
start = time.process_time()
tm.Explainer(model, X).explain(X)
print(f"{time.process_time() - start:.1f} s")
"""


def adult():
    """Categories as codes, since neither peer takes categorical splits."""
    X, y = tm.datasets.load_adult(return_X_y=True)
    X = X.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
    X = X.astype(float).sample(frac=1, random_state=0)
    return X[N_ROWS:], (y[X.index] == ">50K")[N_ROWS:], X[:N_ROWS]


def seconds(function, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        found = function()
        times.append(time.process_time() - start)
    return found, min(times)


def ours(model, background, rows, n_jobs=1):
    return tm.Explainer(model, background, n_jobs=n_jobs).explain(rows).values.to_numpy()


def with_shap(model, background, rows):
    explainer = shap.TreeExplainer(model, background, feature_perturbation="interventional")
    values = explainer.shap_values(rows, check_additivity=False)
    return values if values.ndim == 2 else values[..., 1]


def with_woodelf(model, background, rows):
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(model, background).shap_values(rows, verbose=False)


def light_model(X, y):
    return lightgbm.LGBMClassifier(n_estimators=200, n_jobs=1, verbose=-1).fit(X, y)


def against_peers(title, model, contributions, X, rows):
    background = X[:100]
    ours(model, background, rows[:1])
    values, own = seconds(lambda: ours(model, background, rows), 3)
    _, predicting = seconds(lambda: model.predict_proba(rows), 3)
    _, large = seconds(lambda: ours(model, X[:10_000], rows), 3)
    _, set_up = seconds(lambda: ours(model, background, rows[:1]), 3)
    print(f"{title}: {own:.2f} s, of which {set_up:.2f} s is set-up")
    print(f"  {own / predicting:.1f} times predict; 10,000 background rows {large / own:.2f} times")
    print(f"  its own contributions: {seconds(contributions)[1] / own:.0f} times ours", flush=True)
    for name, peer in (("Woodelf", with_woodelf), ("shap", with_shap)):
        theirs, spent = seconds(lambda peer=peer: peer(model, background, rows))
        gap = np.abs(theirs - values).max()
        print(f"  {name}: {spent / own:.1f} times ours; largest difference {gap:.0e}", flush=True)


def boosters(X, y, rows):
    light = light_model(X, y)
    against_peers(
        "LightGBM, 200 trees of 31 leaves",
        light,
        lambda: light.predict(rows, pred_contrib=True),
        X,
        rows,
    )
    extreme = xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1).fit(X, y)
    against_peers(
        "XGBoost, 100 trees of depth 6",
        extreme,
        lambda: extreme.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True),
        X,
        rows,
    )


def forests(X, y, rows):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(11_000, 60)))
    noisy = wide.loc[:, :9].sum(axis=1) + 3 * np.random.default_rng(1).normal(size=len(wide)) > 0
    cases = {"Adult": (X, y, rows), "60 normal columns": (wide[1000:], noisy[1000:], wide[:1000])}
    for name, (X, y, rows) in cases.items():
        forest = RandomForestClassifier(10, random_state=0).fit(X, y)
        ours(forest, X[:100], rows[:1])
        for n_rows in (10, 100, 1_000):
            given = forest, X[:100], rows[:n_rows]
            values, own = seconds(lambda given=given: ours(*given))
            theirs, spent = seconds(lambda given=given: with_shap(*given))
            print(
                f"10 trees of unlimited depth, {name}, {n_rows} rows: shap {spent / own:.1f} times "
                f"ours; largest difference {np.abs(theirs - values).max():.0e}",
                flush=True,
            )


def threads(X, y, rows):
    model = light_model(X, y).set_params(n_jobs=2)
    ours(model, X[:100], rows[:1])
    own = min(timed(ours, model, X[:100], rows, 2)[1] for _ in range(3))
    theirs = timed(model.predict, rows, pred_contrib=True)[1]
    print(f"Two threads, on the clock: {own:.2f} s; pred_contrib {theirs / own:.0f} times that")


def memory(X, y, rows):
    model, million = light_model(X, y), rows.iloc[np.arange(1_000_000) % len(rows)]
    ours(model, X[:100], rows[:1])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    values = ours(model, X[:100], million, -1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"A million rows: the whole process peaks at {peak / 1e3:.0f} MB, up from "
        f"{before / 1e3:.0f} MB with the input; the output is {values.nbytes / 1e6:.0f} MB"
    )


def start(*_):
    with tempfile.TemporaryDirectory() as cache:
        for title in ("The first call ever, which compiles", "The first call of a later process"):
            print(title, end=": ", flush=True)
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", START], env=environment, check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, start, threads, forests, boosters)}
    data = adult()
    for name in arguments(__doc__, list(parts)).only:
        with threadpool_limits(2 if name == "threads" else 1):
            parts[name](*data)
