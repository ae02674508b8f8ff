"""Similarity, sources and subgroups, on models whose workings are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

import trustmo as tm

RNG = np.random.default_rng(0)
MALE = RNG.random(2_000) < 0.5
X = pd.DataFrame(
    {
        "sex": np.where(MALE, "male", "female"),
        "height": RNG.normal(2.0 * MALE),
        "shoe": RNG.normal(2.0 * MALE),
        "skill": RNG.normal(size=2_000),
    }
)


def merit(rows):
    return 0.5 + 0.04 * rows.height + 0.05 * rows.skill + 0.03 * (rows.sex == "male")


def audited(model=merit, table=X, y=None, sensitive="sex", **options):
    return tm.audit(
        model, table, y, sensitive_features=sensitive, favorable_label=1, explainers=[], **options
    )


@pytest.fixture(scope="module")
def result():
    return audited().fairness


def test_the_flip_rate_is_exact(result):
    other = X.assign(sex=np.where(MALE, "female", "male"))
    flipped = (merit(X) >= 0.5) != (merit(other) >= 0.5)
    rates = result.similarity.query("metric == 'flip_rate'")["value"]
    assert rates.tolist() == pytest.approx(
        [flipped.mean(), flipped[~MALE].mean(), flipped[MALE].mean()]
    )


def test_an_attribute_is_found_under_other_names_and_codings():
    table = pd.get_dummies(X, dtype=float)
    found = audited(
        lambda rows: rows.sex_male - rows.sex_female > 0, table, sensitive=MALE
    ).fairness
    assert found.similarity.query("metric == 'flip_rate'")["value"].tolist() == [1, 1, 1]


def test_a_model_without_the_attribute_is_unaware():
    found = audited(lambda rows: rows.skill > 0, X.drop(columns="sex"), sensitive=X.sex).fairness
    assert found.definitions.set_index("criterion").loc["unawareness", "status"] == "pass"


def test_consistency_agrees_with_a_plain_neighbour_search(result):
    numbers, decisions = X.drop(columns="sex"), (merit(X) >= 0.5).to_numpy()
    nearest = NearestNeighbors().fit(numbers / numbers.std()).kneighbors(return_distance=False)
    assert result.similarity["value"][0] == pytest.approx(
        (decisions[nearest] == decisions[:, None]).mean(), abs=1e-3
    )


def test_the_gap_is_traced_to_its_columns(result):
    table = result.sources.set_index("column")
    means = X.groupby("sex").mean()
    gap = means.loc["female"] - means.loc["male"]
    expected = [-0.03, 0.04 * gap.height, 0, 0.05 * gap.skill]
    np.testing.assert_allclose(table["contribution"], expected, atol=1e-3)
    assert table["share"].sum() == pytest.approx(1)
    assert table.loc["shoe", "use"] == 0 < table.loc["skill", "use"]
    assert table.loc["shoe", "proxy"] == pytest.approx(roc_auc_score(MALE, X.shoe), abs=0.03)
    assert table.loc["skill", "proxy_low"] < 0.5 < table.loc["skill", "proxy_high"]


def test_an_identifier_is_no_proxy():
    table = X.assign(id=[f"person {i}" for i in range(len(X))])
    assert audited(table=table).fairness.sources.set_index("column").loc["id", "proxy"] == 0.5


def test_a_planted_subgroup_is_found_and_confirmed():
    wrong = RNG.random(2_000) < np.where(~MALE & (X.skill > 0.5), 0.6, 0.1)
    found = audited(y=((merit(X) >= 0.5) ^ wrong).astype(int)).fairness.worst_subgroup
    assert found.conditions[0] == "sex is female" and found.conditions[1].startswith("skill > 0.")
    assert found.status == "fail" and found.inside.low < 0.6 < found.inside.high


def test_noise_is_seldom_confirmed_as_a_subgroup():
    def confirmed(seed):
        wrong = np.random.default_rng(seed).random(600) < 0.2
        found = tm.audit_predictions(
            MALE[:600], MALE[:600] ^ wrong, X=X[:600], sensitive_features="sex"
        ).fairness.worst_subgroup
        return found is not None and found.status == "fail"

    assert sum(map(confirmed, range(30))) <= 2


def test_row_order_changes_nothing(result):
    shuffled = audited(table=X.sample(frac=1, random_state=0)).fairness
    pd.testing.assert_frame_equal(shuffled.sources, result.sources)
    assert shuffled.worst_subgroup == result.worst_subgroup


@pytest.mark.parametrize(
    ("inputs", "resolving", "expected"),
    [
        (["skill"], [], ["pass", "pass", "pass"]),
        (["height"], [], ["fail", "fail", "pass"]),
        (["height"], ["height"], ["fail", "pass", "pass"]),
        (["shoe"], ["height"], ["fail", "pass", "fail"]),
        (["sex"], ["height"], ["fail", "fail", "pass"]),
    ],
)
def test_causal_paths(inputs, resolving, expected):
    graph = tm.CausalGraph(
        {"sex": ["height"], "height": "shoe", "skill": []}, resolving=resolving, proxies=["shoe"]
    )
    table = audited(
        lambda rows: rows.index % 2, X[inputs], sensitive=X.sex, causal_graph=graph
    ).fairness.definitions
    assert table.query("family == 'Causal reasoning'")["status"].tolist() == expected


def test_an_incomplete_or_absent_graph_never_passes(result):
    assert set(result.definitions.query("family == 'Causal reasoning'")["status"]) == {"not run"}
    (check, *_) = tm.CausalGraph([("sex", "height")]).checks(["sex"], ["shoe"])
    assert (check.status, check.note) == ("inconclusive", "the graph leaves out the inputs shoe")
    with pytest.raises(tm.InputError, match="cycle"):
        tm.CausalGraph([("a", "b"), ("b", "a")])
