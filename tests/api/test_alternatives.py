import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import trustmo as tm
from trustmo.ensemble.fair.grouped import GroupedRows
from trustmo.sections.alternatives.paired import Paired

SMALL = {"population_size": 12, "generations": 1, "objectives": ["demographic_parity"]}


def people(n, seed, bias=2.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"merit": rng.normal(size=n), "sex": rng.integers(2, size=n)})
    return X, (2.5 * X.merit + bias * (X.sex - 0.5) + rng.logistic(size=n) > 0).astype(int)


def audited(model, bias=2.0, **options):
    train, y = people(2000, 0, bias)
    given = {"X_train": train, "y_train": y, "alternatives": SMALL, "explainers": []} | options
    model = model.fit(train, y) if hasattr(model, "fit") else model
    return tm.audit(model, *people(3000, 1, bias), sensitive_features="sex", **given)


def codes(result):
    return [found.code for found in result.findings if found.code.startswith("alternatives")]


@pytest.fixture(scope="module")
def result():
    return audited(RandomForestClassifier(8, max_depth=4, random_state=0))


def test_a_fairer_model_is_found_and_reported(result):
    found = result.alternatives
    assert codes(result) == ["alternatives.found"]
    gain = found.best.gains[0]
    summary = result.fairness.summary.set_index("metric")["value"]
    assert gain.before == pytest.approx(summary["demographic_parity_difference"])
    assert gain.change.high < 0 and len(found.retrained) == 3
    page = result.to_html()
    assert 'id="alternatives"' in page and "restricted by law" in page and "never see sex" in page


def test_the_conflict_of_error_and_parity_is_seen(result):
    links = result.alternatives.conflicts.set_index(["first", "second"])["ncie"]
    assert links["error", "demographic_parity"] < -0.5


def test_an_alternative_can_be_built_again_from_the_record(result):
    train, y = people(2000, 0)
    forest = RandomForestClassifier(8, max_depth=4, random_state=0)
    ensemble = tm.FairEnsembleClassifier(forest, cv=3, **SMALL).fit(train, y, train.sex)
    best, (X, truth) = result.alternatives.best, people(3000, 1)
    predicted = ensemble.select(best.ensemble).predict(X)
    gap = demographic_parity_difference(truth, predicted, sensitive_features=X.sex)
    assert gap == pytest.approx(best.gains[0].after)


def test_it_says_so_when_nothing_is_better():
    assert codes(audited(lambda X: (X.merit > 0) * 1, bias=0.0)) == ["alternatives.none"]


def test_class_recall_can_be_the_objective():
    (train, _), (X, _), rng = people(4000, 0), people(3000, 1), np.random.default_rng(0)
    y_train, y = (2 * rows.merit + rng.logistic(size=len(rows)) > 3 for rows in (train, X))
    options = {
        "X_train": train,
        "y_train": y_train,
        "alternatives": SMALL | {"objectives": ["class_recall"]},
    }
    model = LogisticRegression().fit(train, y_train)
    gain = tm.audit(
        model, X, y, sensitive_features="sex", explainers=[], **options
    ).alternatives.best.gains[0]
    assert gain.after > gain.before + 0.05


def test_a_search_that_does_not_apply_is_a_finding():
    result = audited(LogisticRegression(), sample_weight=np.ones(3000))
    assert result.alternatives is None and codes(result) == ["alternatives.not_run"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_train": None}, "needs both"),
        ({"alternatives": {"generation": 3}}, "Did you mean 'generations'"),
        (dict(zip(["X_train", "y_train"], people(3000, 1), strict=True)), "also in X_train"),
        ({"y_train": ["yes"] * 2000}, "y_train holds 'yes'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(tm.InputError, match=message):
        audited(LogisticRegression(), **options)


def test_the_paired_interval_matches_the_closed_form_for_an_error_rate():
    rng = np.random.default_rng(0)
    truth, before = rng.random((2, 5000)) < 0.5
    after = before ^ (rng.random(5000) < 0.1)
    change = (
        Paired.of(GroupedRows.without_groups(truth), before, after, rng)
        .change("error", None, False, 0.05)
        .change
    )
    moves = (after != truth) * 1.0 - (before != truth)
    reach = 1.96 * moves.std() / 5000**0.5
    assert [change.low, change.high] == pytest.approx(
        [moves.mean() - reach, moves.mean() + reach], abs=0.001
    )


def test_a_part_of_the_rows_in_training_is_refused_whatever_their_type():
    X, y = people(3000, 1)
    with pytest.raises(tm.InputError, match="30% of the audited rows"):
        audited(LogisticRegression(), X_train=X[:900].astype("float32"), y_train=y[:900])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LogisticRegression(), {"threshold": 0.15}),
        (LogisticRegression(class_weight={0: 1, 1: 6}), {}),
    ],
)
def test_alternatives_keep_the_models_operating_point(model, options):
    found = audited(model, **options).alternatives
    selected = found.changes.query("measure == 'selection_rate'")
    assert found.log.threshold == pytest.approx(0.15, abs=0.03)
    assert selected["before"].min() > 0.7 and selected["change"].abs().max() < 0.06


def test_groups_that_the_audited_rows_lack_stop_the_search():
    assert codes(audited(LogisticRegression(), sensitive_train=people(2000, 0)[0].sex + 5)) == [
        "alternatives.not_run"
    ]


def test_a_gain_on_any_of_many_objectives_is_found():
    objectives = [
        "predictive_parity",
        "accuracy_equality",
        "predictive_equality",
        "demographic_parity",
    ]
    assert codes(
        audited(LogisticRegression(), alternatives=SMALL | {"objectives": objectives})
    ) == ["alternatives.found"]


def test_a_group_that_is_too_small_for_the_search_is_a_warning():
    (train, y_train), (X, y) = people(2000, 0), people(1000, 1)
    X.loc[:20, "sex"] = train.loc[:20, "sex"] = 2
    options = {"X_train": train, "y_train": y_train, "alternatives": SMALL, "explainers": []}
    result = tm.audit(
        LogisticRegression().fit(train, y_train), X, y, sensitive_features="sex", **options
    )
    assert "alternatives.groups_left_out" in codes(result)


def test_no_alternative_decides_by_a_column_that_the_model_drops():
    model = make_pipeline(make_column_transformer(("passthrough", ["merit"])), LogisticRegression())
    shifted = people(2000, 0)[0].assign(merit=lambda X: X.merit + X.sex)
    y = shifted.merit + np.random.default_rng(0).logistic(size=2000) > 0.5
    test = people(3000, 1)[0].assign(merit=lambda X: X.merit + X.sex)
    options = {"X_train": shifted, "y_train": y, "alternatives": SMALL, "explainers": []}
    found = tm.audit(
        model.fit(shifted, y), test, test.merit > 0.5, sensitive_features="sex", **options
    )
    # From merit alone, the gap cannot be closed while selecting by merit.
    assert all(each.changes[2].after > 0.15 for each in found.alternatives.alternatives)
    assert found.alternatives.log.attributes_as_inputs == ("sex",)


def test_the_search_measures_impact_on_the_favourable_class():
    name = "pairwise_disparate_impact"
    options = {"pos_label": 1, "favorable_label": 0, "threshold": 0.57}
    result = audited(LogisticRegression(), alternatives=SMALL | {"objectives": [name]}, **options)
    before = result.alternatives.changes.query("measure == @name")["before"].iloc[0]
    assert before == pytest.approx(result.fairness.summary.set_index("metric")["value"][name])
    selected = result.alternatives.changes.query("measure == 'selection_rate'")["before"].iloc[0]
    assert selected == pytest.approx(result.fairness.overall["value"][0])
    assert result.alternatives.log.threshold == pytest.approx(0.57, abs=0.03)


class NeedsMore(LogisticRegression):
    def fit(self, X, y, held_out=None):
        if held_out is None:
            raise ValueError("Early stopping needs rows of its own.")
        return super().fit(X, y)


def test_a_model_that_cannot_be_cross_fitted_is_searched_by_its_own_scores():
    train, y = people(2000, 0)
    frozen = CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(train, y)))
    options = {"X_train": train, "y_train": y, "alternatives": SMALL, "explainers": []}
    for model in (frozen.fit(train, y), NeedsMore().fit(train, y, held_out=train)):
        result = tm.audit(model, *people(3000, 1), sensitive_features="sex", **options)
        assert result.alternatives.log.folds == 0 and "misled by its overfit" in result.to_html()


def test_selection_gaps_use_the_rows_that_have_no_outcome():
    (train, y_train), (X, y) = people(3000, 0), people(3000, 1)
    model = LogisticRegression().fit(train, y_train)
    seen_train, seen = (
        pd.Series(truth, rows.index).where(model.predict(rows) == 1)
        for rows, truth in ((train, y_train), (X, y))
    )
    options = {"X_train": train, "y_train": seen_train, "alternatives": SMALL, "explainers": []}
    result = tm.audit(model, X, seen, sensitive_features="sex", **options)
    changes = result.alternatives.changes.set_index("measure")
    gap = demographic_parity_difference(y, model.predict(X), sensitive_features=X.sex)
    assert gap > 0.1 and changes.loc[["demographic_parity"], "before"].iloc[0] == pytest.approx(gap)
    assert changes.loc[["equalized_odds"], "before"].isna().all()
    assert "alternatives.found" in codes(result) and "Missing outcomes" in result.to_html()
