import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fl
from sklearn import metrics as sk

import trustmo as tm

N = 600
RNG = np.random.default_rng(0)
GROUPS = pd.DataFrame(
    {"sex": RNG.choice(["f", "m"], N), "race": RNG.choice(["a", "b", "NA"], N, p=[0.5, 0.3, 0.2])}
)
TRUE = RNG.integers(2, size=N)
PREDICTED = (RNG.random(N) < 0.2 + 0.4 * TRUE + 0.2 * (GROUPS["sex"] == "m")).to_numpy(dtype=int)
WEIGHTS = {"plain": None, "weighted": RNG.lognormal(5, 1, N) * (RNG.random(N) > 0.05)}
ATTRIBUTES = {"sex": ["sex"], "sex × race": ["sex", "race"]}


def negative_precision(true, predicted, sample_weight=None):
    return sk.precision_score(true, predicted, pos_label=0, sample_weight=sample_weight)


ORACLES = {
    "selection_rate": fl.selection_rate,
    "true_positive_rate": fl.true_positive_rate,
    "false_positive_rate": fl.false_positive_rate,
    "false_negative_rate": fl.false_negative_rate,
    "true_negative_rate": fl.true_negative_rate,
    "precision": sk.precision_score,
    "negative_predictive_value": negative_precision,
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "f1": sk.f1_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
}


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12, equal_nan=False)


def audited(labels, weight):
    """`labels` spell fairlearn's 0 and 1."""
    names = np.array(labels)
    return tm.audit_predictions(
        names[TRUE],
        names[PREDICTED],
        sensitive_features=GROUPS,
        favorable_label=labels[1],
        sample_weight=weight,
    ).fairness


@pytest.mark.parametrize("attribute", ATTRIBUTES)
@pytest.mark.parametrize("weight", WEIGHTS.values(), ids=WEIGHTS)
def test_rates_and_summaries(attribute, weight):
    groups = GROUPS[ATTRIBUTES[attribute]]
    frame = fl.MetricFrame(
        metrics=ORACLES,
        y_true=TRUE,
        y_pred=PREDICTED,
        sensitive_features=groups,
        sample_params={name: {"sample_weight": weight} for name in ORACLES},
    )
    rates = frame.by_group
    rates.index = [" × ".join(np.atleast_1d(key)) for key in rates.index]
    rates["false_discovery_rate"] = 1 - rates["precision"]
    rates["false_omission_rate"] = 1 - rates["negative_predictive_value"]
    rates["g_mean"] = np.sqrt(rates["true_positive_rate"] * rates["true_negative_rate"])
    summaries = {
        f"{name}_{form}": getattr(fl, f"{name}_{form}")(
            TRUE, PREDICTED, sensitive_features=groups, sample_weight=weight
        )
        for name in ("demographic_parity", "equal_opportunity", "equalized_odds")
        for form in ("difference", "ratio")
    }
    summaries["predictive_parity_difference"] = frame.difference()["precision"]
    summaries["predictive_parity_ratio"] = frame.ratio()["precision"]

    for labels in [(0, 1), (False, True), (2, 1), ("refused", "granted")]:
        result = audited(labels, weight)
        found = result.by_group.pivot(index=["attribute", "group"], columns="metric")["value"]
        assert_same(found.loc[attribute].loc[rates.index, rates.columns], rates)
        summary = result.summary.set_index(["attribute", "metric"])["value"][attribute]
        assert_same(summary[list(summaries)], list(summaries.values()))
        assert_same(result.overall.set_index("metric")["value"][list(ORACLES)], frame.overall)


def test_many_classes_against_scikit_learn():
    rng = np.random.default_rng(1)
    true, predicted = rng.choice(list("wxyz"), (2, N))
    weight = rng.random(N)
    result = tm.audit_predictions(
        true, predicted, sensitive_features=GROUPS["sex"], sample_weight=weight
    )
    found = result.fairness.by_group.query("group == 'f'").groupby("metric")["value"].agg(list)
    own = (GROUPS["sex"] == "f").to_numpy()
    data = {"y_true": true[own], "y_pred": predicted[own], "sample_weight": weight[own]}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(**data)
    tn, fp, _, _ = sk.multilabel_confusion_matrix(**data).reshape(-1, 4).T
    assert_same(found["precision"], precision)
    assert_same(found["true_positive_rate"], recall)
    assert_same(found["false_positive_rate"], fp / (fp + tn))
    assert_same(found["f1"], f1)
    assert_same(found["accuracy"], sk.accuracy_score(**data))
    assert_same(found["balanced_accuracy"], sk.balanced_accuracy_score(**data))
