"""The published MOFAE study: a neural network and six baselines on eight data sets.

python benchmarks/mofae_study.py --data FOLDER [--only adult iris ...]
"""

from itertools import combinations

import numpy as np
import pandas as pd
from common import arguments, load, network, split

import trustmo as tm
from trustmo.explain.quality import MINIMISED
from trustmo.measures.qualities import OBJECTIVES
from trustmo.optimize.indicators import dominates

NAMES = ["adult", "iris", "german", "wine", "mushroom", "car", "bank", "glass"]
SIZES = {"n_rows": 20, "diversity_rows": 3, "diversity_runs": 10}


def conflict(fronts):
    """The rank correlation over a front's solutions, all minimised: below 0 is conflict."""
    tables = [pd.DataFrame(front.solutions * MINIMISED, columns=OBJECTIVES) for front in fronts]
    mean = pd.concat([table.corr("spearman") for table in tables]).groupby(level=0).mean()
    return {f"{a[:5]}/{b[:5]}": mean.loc[a, b] for a, b in combinations(OBJECTIVES, 2)}


def convergence(fronts):
    """The share of the last hypervolume that each generation has reached."""
    curves = [np.array(front.hypervolumes) / front.hypervolumes[-1] for front in fronts]
    shares = {f"gen {g}": np.mean([curve[:g][-1] for curve in curves]) for g in (1, 5)}
    return shares | {"generations": np.mean([len(curve) for curve in curves])}


def dominance(fronts, rivals):
    """Both encodings are set against the same explanations of the baselines."""
    won, lost = {}, {}
    for name in rivals[fronts[0].row]:
        ours = np.vstack([front.solutions for front in fronts]) * MINIMISED
        theirs = [rivals[front.row][name] for front in fronts for _ in front.solutions] * MINIMISED
        both = np.isfinite(ours + theirs).all(axis=1)
        won[name] = 100 * dominates(ours[both], theirs[both], 1e-9).mean()
        lost[name] = 100 * dominates(theirs[both], ours[both], 1e-9).mean()
    return won | {"most dominated": max(lost.values())}


def study(X, y):
    train, test, y_train, _ = split(X, y)
    model = network(len(train)).fit(train, y_train)
    recipe = tm.compare_explainers(model, test, **SIZES).explanations
    vector = tm.compare_explainers(model, test, explainers="mofae", encoding="vector", **SIZES)
    rivals = {front.row: front.baselines for front in recipe.fronts}
    for encoding, result in (("recipe", recipe), ("vector", vector.explanations)):
        fronts = [front for front in result.fronts if front.solutions]
        varied = result.diversity.filter(["mofae", "smoothgrad", "shap", "lime"], axis=0)
        yield (
            encoding,
            {
                "Conflict and convergence": conflict(fronts) | convergence(fronts),
                "Dominance, % of pairs": dominance(fronts, rivals),
                "MS": varied["ms"].to_dict(),
                "PD": varied["pd"].to_dict(),
            },
        )


if __name__ == "__main__":
    given, tables = arguments(__doc__, NAMES), {}
    for name in given.only:
        if data := load(name, given.data):
            for encoding, found in study(*data):
                for title, row in found.items():
                    tables.setdefault(title, {})[name, encoding] = row
    for title, rows in tables.items():
        print(f"\n{title}\n{pd.DataFrame.from_dict(rows, 'index').round(3).to_string()}")
