"""How often the 95% intervals of reliance and of gap shares hold the truth, for a linear model.

The features are a normal one that differs by group, a skewed one and a rare flag. Each audit
gets new rows, and the truth is that of the population.
"""

import numpy as np
import pandas as pd
from common import arguments
from scipy import stats
from sklearn.linear_model import LinearRegression

import trustmo as tm

WEIGHTS = pd.Series({"normal": 1.0, "skewed": -0.5, "flag": 2.0})
SHARE, SHIFT, FLAGGED = 0.15, -1.0, {"a": 0.1, "b": 0.25}
# Rows, whether they are weighted, whether the model is a plain function, and audits.
CASES = {
    "exact": (600, False, False, 150),
    "weighted": (600, True, False, 100),
    "called": (600, False, True, 60),
}


def truths():
    """|w| E|x - mean| for everyone and in each group, and w times the groups' difference."""
    rate = SHARE * FLAGGED["b"] + (1 - SHARE) * FLAGGED["a"]
    sizes = {
        group: np.array(
            [
                stats.foldnorm.mean(abs(centre - SHARE * SHIFT)),
                2 / np.e,
                FLAGGED[group] * (1 - rate) + (1 - FLAGGED[group]) * rate,
            ]
        )
        * WEIGHTS.abs()
        for group, centre in {"a": 0, "b": SHIFT}.items()
    }
    sizes["all"] = SHARE * sizes["b"] + (1 - SHARE) * sizes["a"]
    return sizes | {"gap": WEIGHTS * [SHIFT, 0, FLAGGED["b"] - FLAGGED["a"]]}


def intervals(n, weighted, called, seed):
    rng = np.random.default_rng(seed)
    group = pd.Series(np.where(rng.random(n) < SHARE, "b", "a"), name="g")
    X = pd.DataFrame(
        {
            "normal": rng.normal(SHIFT * (group == "b")),
            "skewed": rng.exponential(size=n),
            "flag": (rng.random(n) < group.map(FLAGGED)).astype(float),
        }
    )
    result = tm.audit(
        (lambda rows: rows @ WEIGHTS) if called else LinearRegression().fit(X, X @ WEIGHTS),
        X,
        sensitive_features=group,
        reference={"g": "a"},
        task="regression",
        sample_weight=rng.lognormal(0, 0.7, n) if weighted else None,
        explainers=[],
        reliance=True,
        random_state=seed,
    )
    return pd.concat([result.reliance, result.gap_shares.assign(group="gap")])


def main():
    truth = truths()
    for name in arguments(__doc__, list(CASES)).only:
        *case, count = CASES[name]
        found = pd.concat([intervals(*case, seed) for seed in range(count)])
        true = [truth[row.group][row.feature] for row in found.itertuples()]
        found["held"] = (found["low"] <= true) & (true <= found["high"])
        print(f"{name}: {found['held'].mean():.1%} over {count} audits")
        print(found.pivot_table("held", "group", "feature").round(2))


if __name__ == "__main__":
    main()
