import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import trustmo as tm

few = settings(derandomize=True, max_examples=15, deadline=None, database=None)
bit = st.integers(0, 1)
row = st.tuples(bit, bit, st.sampled_from("abc"), st.integers(1, 4))
tables = st.lists(row, min_size=1, max_size=60).map(
    lambda rows: pd.DataFrame(rows, columns=["true", "predicted", "group", "weight"])
)


def audited(table, weighted=False):
    return tm.audit_predictions(
        table["true"],
        table["predicted"],
        sensitive_features=table["group"],
        sample_weight=table["weight"] if weighted else None,
    ).fairness


@few
@given(tables, st.booleans())
def test_row_order_changes_nothing(table, weighted):
    first, second = (
        audited(table, weighted),
        audited(table.sample(frac=1, random_state=0), weighted),
    )
    for name in ("by_group", "disparities", "summary"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))


@few
@given(tables)
def test_group_names_change_nothing(table):
    names = {"a": "z", "b": "y", "c": "x"}
    first, second = audited(table), audited(table.replace({"group": names}))
    pd.testing.assert_frame_equal(
        first.by_group.replace({"group": names}).set_index(["metric", "group"]).sort_index(),
        second.by_group.set_index(["metric", "group"]).sort_index(),
    )
    pd.testing.assert_frame_equal(*(r.summary.drop(columns="note") for r in (first, second)))
    # Either of two equal groups can be the reference, so the verdicts are compared unnamed.
    columns = ["metric", "status", "ratio", "ratio_low", "p_value"]
    pd.testing.assert_frame_equal(
        *(r.disparities[columns].sort_values(columns, ignore_index=True) for r in (first, second))
    )


@few
@given(tables)
def test_whole_weights_equal_repeated_rows(table):
    weighted, repeated = audited(table, True), audited(table.loc[table.index.repeat(table.weight)])
    for name in ("by_group", "summary"):
        values = (getattr(result, name)["value"] for result in (weighted, repeated))
        np.testing.assert_allclose(*values, atol=1e-12)


@few
@given(tables, st.booleans())
def test_a_value_lies_in_its_interval_or_has_a_reason(table, weighted):
    result = audited(table, weighted)
    for found in (result.by_group, result.overall, result.summary):
        assert (found.loc[found["value"].isna(), "note"] != "").all()
        known = found[found["value"].notna()]
        assert (np.diff(known[["low", "value", "high"]], prepend=0) > -1e-12).all()
        unbounded = known["metric"].str.contains("entropy|treatment")
        assert (known.loc[~unbounded, "high"] <= 1 + 1e-12).all()
