"""How often two random halves of Adult are called changed, and how often a real shift is caught.

python benchmarks/audit_changes.py
"""

import numpy as np
from common import encoder, load
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import trustmo as tm

PAIRS = 300
X, y = load("adult")
SCORES = make_pipeline(encoder(), LogisticRegression(max_iter=300)).fit(X, y).predict_proba(X)[:, 1]


def audited(rows, shift=0.0):
    """`shift` lowers women's scores by that share."""
    scores = SCORES[rows] * (1 - shift * (X["sex"].iloc[rows] == "Female"))
    groups = X[["sex", "race"]].iloc[rows]
    return tm.audit_predictions(
        y.iloc[rows], y_score=scores, sensitive_features=groups, pos_label=">50K"
    )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for size, shift, count in ((500, 0, PAIRS), (8_000, 0, PAIRS), (8_000, 0.3, 50)):
        halves = (np.split(rng.permutation(len(X))[: 2 * size], 2) for _ in range(count))
        changed = [
            tm.compare_audits(audited(one), audited(two, shift)).changed for one, two in halves
        ]
        print(f"Halves of {size:,} rows, shift {shift}: {np.mean(changed):.1%} of {count} changed")
