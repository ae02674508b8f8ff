"""MOFAE beside TreeSHAP on boosted trees, its steadiness across seeds, and its dominance.

python benchmarks/mofae_against_shap.py --data FOLDER [--only trees seeds dominance]

MOFAE was designed on Adult and German. Times are CPU times, with one thread on both sides.
"""

import time
from itertools import combinations

import numpy as np
import pandas as pd
import shap
from common import arguments, boosted_trees, load, network, split
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits

import trustmo as tm
from trustmo.explain.neighbourhoods import HELD_OUT, with_neighbours
from trustmo.explain.quality import Probes
from trustmo.explain.structure.build import value_function
from trustmo.explain.subsets import draw_subsets
from trustmo.models.wrapping import wrap_model

NAMES = ["adult", "german", "bank", "mushroom", "wine", "breast_cancer"]
N_TIMED, N_SCORED, N_BACKGROUND, N_SUBSETS, SEEDS = 10_000, 500, 100, 2_048, (0, 1, 2)


def cpu(function, *args, **kwargs):
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def same_top(runs):
    """The share of rows with the same largest feature, over each pair of runs."""
    tops = [np.abs(np.asarray(values)).argmax(axis=1) for values in runs]
    return np.mean([first == second for first, second in combinations(tops, 2)])


def held_out_scores(model, background, train, rows, explainers):
    """Each one's mean faithfulness, sensitivity and effective features, on fresh subsets."""
    wrapped, targets = wrap_model(model, train), np.ones(len(rows), int)
    values = value_function(wrapped, background, None, 0)
    table, distances = with_neighbours(
        train, wrapped.decisions(train), rows, wrapped.decisions(rows)
    )
    subsets = draw_subsets(rows.shape[1], N_SUBSETS, np.random.default_rng(0))
    drops = values.mean_drops(rows, targets, subsets)
    probes = Probes.measure(
        drops, values.outputs(rows)[:, 1], subsets, distances[:, HELD_OUT[1:] - 1]
    )
    for explainer in explainers:
        found = explainer.explain(table).values.to_numpy().reshape(len(rows), -1, rows.shape[1])
        faithfulness, sensitivity, complexity = probes.score(found[:, HELD_OUT]).T
        yield np.nanmean([faithfulness, sensitivity, np.exp(complexity)], axis=1)


def trees(X, y):
    """Ratios to TreeSHAP. Its time grows in line with the rows, so it is scaled up from 500."""
    # shap needs numbers. Of three classes, the commonest stands against the rest.
    X = X.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes).astype(
        float
    )
    train, test, y_train, _ = split(X, y == y.mode()[0])
    model = LGBMClassifier(n_jobs=1, verbose=-1, random_state=0).fit(train, y_train)
    background = train.sample(N_BACKGROUND, random_state=0)
    many, rows = test.sample(N_TIMED, replace=len(test) < N_TIMED, random_state=0), test[:N_SCORED]

    # The first use in a process loads the kernels and pymoo, and is not counted.
    others = [tm.Explainer(model, background, "mofae", random_state=s, n_jobs=1) for s in SEEDS[1:]]
    mofae, fit = cpu(tm.Explainer, model, background, "mofae", random_state=SEEDS[0], n_jobs=1)
    ours = fit + cpu(mofae.explain, many)[1]
    peer, set_up = cpu(shap.TreeExplainer, model, background, feature_perturbation="interventional")
    theirs, seconds = cpu(peer.shap_values, many[:N_SCORED], check_additivity=False)

    # The same values as the peer's, at the neighbours too in a fraction of its time.
    shapley = tm.Explainer(model, background, n_jobs=1)
    difference = np.abs(shapley.explain(many[:N_SCORED]).values.to_numpy() - theirs).mean()
    assert difference < 1e-2 * np.abs(theirs).mean()
    base, *found = held_out_scores(model, background, train, rows, [shapley, mofae, *others])
    ratios = np.array(found) / base
    return {
        "fit_s": fit,
        "all_s": ours,
        "speed": (set_up + seconds * N_TIMED / N_SCORED) / ours,
        "faithfulness": ratios[:, 0].mean(),
        "worst_seed": ratios[:, 0].min(),
        "features": ratios[:, 2].mean(),
        "shap_features": base[2],
        "sensitivity": ratios[:, 1].mean(),
        "same_top": same_top(e.explain(rows).values for e in (mofae, *others)),
    }


def seeds(X, y):
    """`MOFAE` on a network. Given a number, it draws another background with each seed."""
    train, test, y_train, _ = split(X, y)
    model = network(len(train)).fit(train, y_train)
    backgrounds = {"10 drawn": 10, "100 drawn": 100, "100 given": train.sample(100, random_state=0)}
    return {
        name: same_top(
            tm.MOFAE(model, train, background=background, random_state=seed)
            .fit(train[:50])
            .explain(test[:200])
            .values
            for seed in SEEDS
        )
        for name, background in backgrounds.items()
    }


def dominance(X, y):
    """Percentages of pairs, and of rows with a dominating solution, as a comparison counts them."""
    train, test, y_train, _ = split(X, y)
    found = {}
    for name, make in (("network", network), ("trees", boosted_trees)):
        model = make(len(train)).fit(train, y_train)
        result = tm.compare_explainers(
            model, test, explainers=["shap", "lime", "mofae"], n_rows=20, diversity_rows=0
        ).explanations
        for row in result.dominances:
            if row.baseline != "random":
                found[name, row.baseline, "pairs"] = 100 * row.dominates
                found[name, row.baseline, "rows"] = 100 * row.rows_with_dominating
    return found


if __name__ == "__main__":
    parts = {part.__name__: part for part in (trees, seeds, dominance)}
    given = arguments(__doc__, list(parts))
    cancer = load_breast_cancer(return_X_y=True, as_frame=True)
    data = {name: cancer if name == "breast_cancer" else load(name, given.data) for name in NAMES}
    with threadpool_limits(1):
        for part in given.only:
            table = pd.DataFrame({name: parts[part](*own) for name, own in data.items() if own})
            print(f"\n{part}\n{table.round(4).to_string()}", flush=True)
