"""MOFAE's recipe beside KernelSHAP, and its search beside plain pymoo.

python benchmarks/mofae_against_shap.py --data FOLDER [--only quality speed search]
"""

import moocore
import numpy as np
import pandas as pd
from common import arguments, boosted_trees, load, network, split, timed
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from threadpoolctl import threadpool_limits

import trustmo as tm
from trustmo.explain.context import ExplanationContext
from trustmo.explain.methods.kernel_shap import KernelShap
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.gains import Gains
from trustmo.explain.mofae.searches import search_row
from trustmo.explain.neighbourhoods import Neighbourhoods
from trustmo.models.wrapping import wrap_model
from trustmo.optimize.algorithms.registry import ALGORITHMS


def quality(model, train, test):
    """The recipe's scores over SHAP's, and the rows on which a front matches SHAP."""
    result = tm.compare_explainers(
        model, test, explainers=["shap", "mofae"], n_rows=40, diversity_rows=0
    ).explanations
    scores = result.scores[["faithfulness", "effective_features", "sensitivity", "deletion"]]
    matched = [
        ((np.array(front.solutions) - front.baselines["shap"]) * [-1, 1, 1] <= [0.01, 0, 0])
        .all(axis=1)
        .any()
        for front in result.fronts
    ]
    ratios = scores.loc["mofae"] / scores.loc["shap"]
    return {**ratios, "matched": np.mean(matched), "advice": result.recommendation.method}


def speed(model, train, test):
    mofae, fit = timed(tm.MOFAE(model, train).fit)
    rows = test.head(1_000)
    ours = timed(mofae.explain, rows)[1] / len(rows)
    shap = KernelShap(ExplanationContext.of(wrap_model(model, train), train, 10, None, 0))
    shap(rows.head(1), 1, 0)
    theirs = timed(shap, rows.head(30), 1, 0)[1] / 30
    return {"fit_s": fit, "ms": 1e3 * ours, "shap_ms": 1e3 * theirs, "times": theirs / ours}


class Recorded(Problem):
    def __init__(self, search):
        super().__init__(n_var=len(search.lower), n_obj=3, xl=search.lower, xu=search.upper)
        self.search, self.seen = search, []

    def _evaluate(self, x, out, *args, **kwargs):
        values = self.search.evaluate(x)
        out["F"] = np.where(np.isfinite(values).all(axis=1)[:, None], values, self.search.worst)
        self.seen.append(out["F"])


def search(model, train, test):
    """Ours returns 100 solutions. pymoo's are its last population, and all that it ever saw."""
    context = ExplanationContext.of(wrap_model(model, train), train, 10, None, 0)
    engine, neighbourhoods, found = (
        Engine(context.model.columns),
        Neighbourhoods.of(context, test.head(10)),
        [],
    )
    for row in range(len(neighbourhoods)):
        neighbourhood = neighbourhoods.one(row)
        fitted = neighbourhood.least_squares(context)
        ours, seconds = timed(search_row, engine, neighbourhood, fitted, row)
        problem = Recorded(engine.search(Gains(fitted), neighbourhood))
        plain = ALGORITHMS["nsga3"](3, 100)
        theirs, plain_seconds = timed(minimize, problem, plain, ("n_gen", 200), seed=row)
        worst = problem.search.worst
        sets = ours.solutions.searched, theirs.pop.get("F"), np.vstack(problem.seen)
        returned, last, archive = (moocore.hypervolume(points, ref=worst) for points in sets)
        own_archive = ours.solutions.hypervolumes[-1] * worst[1] * worst[2]
        found.append([seconds, plain_seconds, returned / last, own_archive / archive])
    seconds, plain_seconds, returned, archived = np.mean(found, axis=0)
    return {
        "s": seconds,
        "time": seconds / plain_seconds,
        "returned": returned,
        "archive": archived,
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, search)}
    given, models = arguments(__doc__, list(parts)), {}
    with threadpool_limits(1):
        for name in ("adult", "german", "bank"):
            if data := load(name, given.data):
                train, test, y, _ = split(*data)
                for make in (network, boosted_trees):
                    models[name, make.__name__] = make(len(train)).fit(train, y), train, test
        for part in given.only:
            table = pd.DataFrame.from_dict({k: parts[part](*v) for k, v in models.items()}, "index")
            print(f"\n{part}\n{table.round(3).to_string()}", flush=True)
