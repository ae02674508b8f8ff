"""Tables and columns of unusual kinds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import trustmo as tm

N = 200
RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=N), "c": RNG.integers(0, 9, N)})
SEX = pd.Series(RNG.choice(["f", "m"], N), name="sex")
LISTS = [[1] * size for size in RNG.integers(1, 4, N)]
CONTAINERS = {
    "lists": LISTS,
    "arrays": [np.array(cell) for cell in LISTS],
    "dicts": [dict(enumerate(cell)) for cell in LISTS],
    "arrow lists": pd.array(LISTS, dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
}


def long_lists(rows):
    return np.array([len(cell) > 1 for cell in rows["v"]]) * 1


@pytest.mark.parametrize("others", [[], ["a", "sex"]])
@pytest.mark.parametrize("cells", CONTAINERS.values(), ids=CONTAINERS)
def test_a_column_of_containers_reaches_the_model_and_is_not_searched(cells, others):
    table = X.assign(v=cells, sex=SEX)[["v", *others]]
    result = tm.audit(long_lists, table, sensitive_features=SEX, explainers=[])
    stored = tm.audit_predictions(None, long_lists(table), sensitive_features=SEX, X=table)
    assert result.fairness.counts.equals(stored.fairness.counts)
    for each in (result, stored):
        titles = {finding.code: finding.title for finding in each.findings}
        assert titles["features.unsearched"] == "v was not searched"
        assert "probes.failed" not in titles
        assert [role.column for role in each.fairness.column_roles] == others


def test_a_column_of_lists_is_explained():
    table = X.assign(v=LISTS)
    result = tm.audit(long_lists, table, sensitive_features=SEX, n_rows=2, diversity_rows=0)
    assert not [found.code for found in result.findings if found.code.endswith("failed")]
    codes = tm.reason_codes(
        long_lists, table.head(20), table, favorable_label=0, background=10, stability_runs=0
    )
    assert codes.summary.index.tolist() == ["v"]
    assert codes.table["reason"].str.startswith("V is [1, 1").all()


def test_a_multiindex_gives_an_attribute_for_each_level():
    index = pd.MultiIndex.from_arrays([SEX, X.c > 4])
    own, framed = (
        tm.audit_predictions(None, X.a > 0, sensitive_features=groups).fairness.counts
        for groups in (index, index.to_frame(index=False))
    )
    assert own.equals(framed)
    with pytest.raises(tm.InputError, match="one value for each row"):
        tm.audit_predictions(None, index, sensitive_features=SEX)


def test_groups_can_be_a_column_of_a_sparse_matrix():
    groups = (X[["c"]] > 4).to_numpy(dtype=int)
    own, plain = (
        tm.audit_predictions(None, X.a > 0, sensitive_features=given).fairness.counts
        for given in (sparse.csr_matrix(groups), groups)
    )
    assert own.equals(plain)
