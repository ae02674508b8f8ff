"""False alarms, coverage and power of the audit's own verdicts, in seeded simulations.

python benchmarks/fairness_statistics.py [AUDITS_FOR_EACH_CASE]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import trustmo as tm

GROUPS = (2, 4, 8, 16)
SIZES = (5, 30, 300, 5_000, "mixed")
RATES = (0.1, 0.5)


def group_codes(n_groups, size, rng):
    sizes = np.exp(rng.uniform(np.log(5), np.log(5_000), n_groups)) if size == "mixed" else size
    return np.repeat(np.arange(n_groups), np.asarray(sizes, dtype=int))


def covers(table, truth, prefix=""):
    known = table.dropna(subset=f"{prefix}low")
    return (
        (known[f"{prefix}low"] <= truth + 1e-12) & (truth <= known[f"{prefix}high"] + 1e-12)
    ).mean()


def no_disparity(n_groups, size, rate, audits):
    rng, found = np.random.default_rng([n_groups, SIZES.index(size), RATES.index(rate)]), []
    for _ in range(audits):
        codes = group_codes(n_groups, size, rng)
        result = tm.audit_predictions(
            None, rng.random(len(codes)) < rate, sensitive_features=codes
        ).fairness
        gaps = result.disparities.query("metric == 'selection_rate'")
        found.append(
            {
                "false_alarms": (gaps["status"] == "fail").any(),
                "rate": covers(result.by_group.query("metric == 'selection_rate'"), rate),
                "difference": covers(gaps, 0, "difference_"),
                "ratio": covers(gaps, 1, "ratio_"),
                "largest_gap": covers(
                    result.summary.query("metric == 'demographic_parity_difference'"), 0
                ),
            }
        )
    return {"groups": n_groups, "size": size, "p": rate, **pd.DataFrame(found).astype(float).mean()}


def other_intervals(size, audits):
    """Coverage for AUC and for skewed means, and false alarms on the latter."""
    rng, codes, found = np.random.default_rng(size), np.arange(4 * size) % 4, []
    for _ in range(audits):
        true = rng.random(len(codes)) < 0.4
        scored = tm.audit_predictions(
            true, y_score=special.ndtr(rng.normal(1.2 * true - 0.6)), sensitive_features=codes
        ).fairness
        amounts = tm.audit_predictions(
            rng.exponential(size=len(codes)),
            np.zeros(len(codes)),
            sensitive_features=codes,
            task="regression",
        ).fairness
        errors = "metric == 'mean_absolute_error'"
        found.append(
            {
                "auc": covers(
                    scored.by_group.query("metric == 'roc_auc'"), special.ndtr(1.2 / 2**0.5)
                ),
                "between_entropy": covers(
                    scored.summary.query("metric == 'between_group_entropy'"), 0
                ),
                "mean_error": covers(amounts.by_group.query(errors), 1),
                "error_false_alarms": (amounts.disparities.query(errors)["status"] == "fail").any(),
            }
        )
    return {"size": size, **pd.DataFrame(found).astype(float).mean()}


def power(audits):
    rng, codes = np.random.default_rng(0), np.repeat([0, 1], 300)
    caught = 0
    for _ in range(audits):
        selected = rng.random(600) < np.where(codes, 0.3, 0.5)
        gaps = tm.audit_predictions(None, selected, sensitive_features=codes).fairness.disparities
        caught += (gaps.query("metric == 'selection_rate'")["status"] == "fail").any()
    return caught / audits


if __name__ == "__main__":
    audits, run = int(sys.argv[1]) if sys.argv[1:] else 300, Parallel(-1)
    table = pd.DataFrame(
        run(delayed(no_disparity)(*case, audits) for case in product(GROUPS, SIZES, RATES))
    )
    print(table.round(3).to_string(index=False))
    print(table.iloc[:, 3:].agg(["mean", "min", "max"]).round(3))
    print(pd.DataFrame(run(delayed(other_intervals)(n, audits) for n in (5, 30, 300))).round(3))
    print(f"A true ratio of 0.6 is caught in {power(audits):.1%} of audits")
