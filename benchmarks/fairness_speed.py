"""audit_predictions, with intervals and tests, beside fairlearn's MetricFrame without them.

python benchmarks/fairness_speed.py
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import trustmo as tm


def rows(n, text):
    rng = np.random.default_rng(0)
    levels = {"sex": ["female", "male"], "race": ["a", "b", "c", "d", "e"]}
    codes = {name: rng.integers(len(each), size=n, dtype=np.int8) for name, each in levels.items()}
    groups = pd.DataFrame(
        {k: np.array(levels[k], object)[v] if text else v for k, v in codes.items()}
    )
    true = rng.integers(2, size=n)
    score = (rng.random(n) + 0.3 * true) / 1.3
    return true, (score > 0.5).astype(int), score, groups


def best_of(runs, function):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def beside_fairlearn(text):
    from fairlearn import metrics

    true, predicted, _, groups = rows(500_000, text)
    names = ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate"]
    rates = {name: getattr(metrics, name) for name in names}
    arguments = {"y_true": true, "y_pred": predicted, "sensitive_features": groups}
    theirs = best_of(2, lambda: metrics.MetricFrame(metrics=rates, **arguments).by_group)
    ours = best_of(5, lambda: tm.audit_predictions(**arguments).fairness.by_group)
    kind = "text" if text else "integer"
    print(f"500,000 rows, {kind} groups: {theirs:.2f} s / {ours:.3f} s = {theirs / ours:.0f}×")


def at_scale(n, scored):
    true, predicted, score, groups = rows(n, text=True)
    options = {"sensitive_features": groups, "y_score": score if scored else None}
    tm.audit_predictions(true[:99], predicted[:99], sensitive_features=groups[:99])
    seconds = best_of(1, lambda: tm.audit_predictions(true, predicted, **options))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{n:,} rows{', with scores' * scored}: {seconds:.2f} s, {peak:.2f} GB with the data")


if __name__ == "__main__":
    if sys.argv[1:]:
        at_scale(*map(int, sys.argv[1:]))
    else:
        beside_fairlearn(text=True)
        beside_fairlearn(text=False)
        for scored in "01":
            for n in ("1000000", "10000000"):
                subprocess.run([sys.executable, __file__, n, scored], check=True)
