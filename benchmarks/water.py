"""Two-stage ensembles beside their best members on the GECCO 2017 drinking-water data.

python benchmarks/water.py --data FOLDER
"""

import sys

import pandas as pd
from common import arguments, table
from scipy.stats import friedmanchisquare
from sklearn.metrics import f1_score

from trustmo.ensemble import TwoStageEnsembleClassifier

RUNS = 6
PUBLISHED = {
    "best logistic": 0.30,
    "logistic ensemble": 0.45,
    "best tree": 0.45,
    "tree ensemble": 0.50,
}


def decisions(X, y, train, seed):
    for member in ("logistic", "tree"):
        model = TwoStageEnsembleClassifier(
            member, population_size=16, generations=8, random_state=seed
        )
        model.fit(X[train], y[train])
        votes = model.member_outputs(X, voters_only=False)
        yield f"best {member}", votes[model.members_["f1"].argmax()].argmax(axis=1)
        yield f"{member} ensemble", model.predict(X)


if __name__ == "__main__":
    rows = table("water", arguments(__doc__).data)
    if rows is None:
        sys.exit(1)
    train, y = rows["split"] == "train", rows["event"]
    X = rows.drop(columns="event").select_dtypes("number")
    runs = [dict(decisions(X, y, train, seed)) for seed in range(RUNS)]
    # The published test file starts with a copy of the training rows.
    for title, scored in (("The true test half", ~train), ("All rows, as published", y.notna())):
        f1 = pd.DataFrame(
            [{name: f1_score(y[scored], d[scored]) for name, d in run.items()} for run in runs]
        )
        found = f1.agg(["median", "min", "max"]).T
        found = found.assign(rank=f1.rank(axis=1, ascending=False).mean(), published=PUBLISHED)
        print(
            f"\n{title}\n{found.round(3)}\nFriedman p = {friedmanchisquare(*f1.T.values).pvalue:.2g}"
        )
