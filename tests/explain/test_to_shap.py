import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shap
from sklearn.linear_model import LogisticRegression

import trustmo as tm


@pytest.fixture(scope="module")
def explained(loans, lender):
    X, _ = loans
    return tm.MOFAE(lender, X, background=X.tail(10)).fit(X.head(10)).explain(X.head(60))


def test_all_rows_explain_one_class(explained):
    converted = explained.to_shap()
    assert converted.output_names == "yes"
    known = explained.data.income.notna().to_numpy()
    income = converted[:, "income"]
    assert np.corrcoef(income.data[known], income.values[known])[0, 1] > 0.85
    # The attributions themselves keep each row's own class.
    assert set(explained.targets) == {"no", "yes"}
    signs = np.where(explained.targets == "yes", 1, -1)[:, None]
    np.testing.assert_allclose(converted.values[:, :-1], signs * explained.values)


def test_a_waterfall_runs_from_the_mean_output_to_the_rows_own(explained, loans, lender):
    X, _ = loans
    converted = pickle.loads(pickle.dumps(explained)).to_shap()
    np.testing.assert_allclose(converted.base_values, lender.predict_proba(X.tail(10))[:, 1].mean())
    ends = converted.base_values + converted.values.sum(axis=1)
    np.testing.assert_allclose(ends, lender.predict_proba(X.head(60))[:, 1])
    assert list(converted.feature_names) == [*X, "(remainder)"]
    assert converted[:, :-1].shape == explained.values.shape


@pytest.mark.parametrize("target", [None, 0])
def test_of_three_classes_the_target_or_the_last_is_explained(target):
    X, y = tm.datasets.load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(X, y)
    label = None if target is None else model.classes_[target]
    # Recipe 0 is the plain least-squares attribution, so both get the same one.
    found, named = (
        tm.MOFAE(model, X, target=name).fit(X.iloc[::30]).select(0).explain(X.iloc[::10])
        for name in (label, model.classes_[-1 if target is None else target])
    )
    converted = found.to_shap()
    assert converted.output_names == str(named.targets.iloc[0])
    np.testing.assert_allclose(converted.values[:, :-1], named.values, atol=0.02)
    np.testing.assert_allclose(converted.base_values + converted.values.sum(axis=1), named.outputs)


@pytest.mark.parametrize("name", ["waterfall", "beeswarm", "bar", "violin", "heatmap"])
def test_shaps_own_plots_take_text_and_missing_values(explained, name):
    converted = explained.to_shap()
    getattr(shap.plots, name)(converted[1] if name == "waterfall" else converted, show=False)
    labels = " ".join(label.get_text() for label in plt.gcf().axes[0].get_yticklabels())
    plt.close("all")
    assert "income" in labels and "(remainder)" in labels
    if name == "waterfall":
        assert f"{explained.data.job.iloc[1]} = job" in labels
