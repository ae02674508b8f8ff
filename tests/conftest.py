import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import trustmo as tm


@pytest.fixture(scope="session")
def loans():
    """Made-up applicants with text, gaps and a constant column, and whether each repaid."""
    rng = np.random.default_rng(0)
    n = 600
    X = pd.DataFrame(
        {
            "income": rng.normal(50, 15, n),
            "debt": rng.exponential(10, n),
            "job": rng.choice(["clerk", "driver", "nurse"], n),
            "sex": rng.choice(["female", "male"], n),
            "branch": 7,
        },
        index=np.arange(n) * 3 + 100,
    )
    merit = (X.income - 50) / 10 - X.debt / 10 + (X.job == "nurse") + 1.5 * (X.sex == "male")
    y = pd.Series(np.where(merit + rng.logistic(size=n) > 0, "yes", "no"), X.index)
    X.loc[X.index[::11], "income"] = np.nan
    X.loc[X.index[::13], "job"] = np.nan
    return X, y


@pytest.fixture(scope="session")
def lender(loans):
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "debt", "branch"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["job", "sex"]),
    )
    return make_pipeline(encoder, LogisticRegression()).fit(*loans)


@pytest.fixture(scope="session")
def quick():
    """Options for a short comparison."""
    return {"n_rows": 3, "diversity_rows": 1, "diversity_runs": 3}


@pytest.fixture(scope="session")
def loan_audit(loans, lender, quick):
    return tm.audit(
        lender, *loans, sensitive_features=["sex", "job"], favorable_label="yes", **quick
    )
