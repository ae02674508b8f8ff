"""The two ways to start an audit: from a model, and from stored predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trustmo.api.result import Audit
from trustmo.auditing.explanation_section import audit_explanations
from trustmo.auditing.fairness_section import audit_fairness, audited_values
from trustmo.auditing.provenance import provenance
from trustmo.core.errors import InputError
from trustmo.core.groups import build_groups
from trustmo.core.outcomes import as_weights, model_classes, model_decisions, stored_decisions
from trustmo.core.rows import Rows, as_column
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.core.work import workers
from trustmo.core.wrapping import table_for, wrap_model
from trustmo.explain.comparison.plan import ComparisonOptions, Plan
from trustmo.fairness.assess import FairnessOptions
from trustmo.results.audit import AuditRecord
from trustmo.results.findings import worst_first


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sensitive_features: Any,
    favorable_label: Any = None,
    pos_label: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    reference: Mapping[str, Any] | None = None,
    limit: float = 0.8,
    confidence: float = 0.95,
    bands: Mapping[str, Sequence[float]] | None = None,
    intersections: bool | Sequence[Sequence[str]] = True,
    explainers: Any = None,
    n_rows: int = 20,
    background: Any = 10,
    diversity_rows: int = 5,
    diversity_runs: int = 5,
    include_row_values: bool = False,
    title: str = "Model audit",
    data_note: str = "",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Audit:
    """Audit a fitted model for fairness and for the quality of its explanations.

    Parameters
    ----------
    model : estimator or callable
        A fitted estimator or Pipeline, or a function from rows to labels or probabilities.
    X : DataFrame or array
        Rows that the model was not trained on. Columns that it does not take are left out.
    y : array-like, optional
        True outcomes. Without them only selection rates are compared.
    sensitive_features : column names, Series, DataFrame or array-like
        pandas objects are matched to X by index, and the rest by position.
    favorable_label, pos_label : label, optional
        The outcome that people want, which selection rates refer to, and the class that TPR
        and FPR refer to. Each defaults to the other, and both to 1 for 0/1 labels.
    threshold : float, optional
        Predict the positive class from this score up, in place of the model's own rule.
    sample_weight : array-like, optional
    reference : dict, optional
        The group to compare with, such as ``{"sex": "Male"}``. By default, the best treated.
    limit : float
        The smallest acceptable ratio of two groups' rates.
    confidence : float
        The level of the intervals and tests.
    bands : dict, optional
        Where to cut a numeric attribute, such as ``{"age": [25, 40, 62]}``.
    intersections : bool or list of tuples
        Whether to cross the attributes, or which to cross.
    explainers, n_rows, background, diversity_rows, diversity_runs, include_row_values
        As in `compare_explainers`. ``explainers=[]`` skips explanations.
    title, data_note : str
        The report's heading, and a line on where the data is from.
    random_state : int or None
        One seed gives the same numbers for any `n_jobs`.
    n_jobs : int, optional
        Processes for the explanations; -1 uses every core.
    progress : bool
        Show progress bars.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_german(return_X_y=True)
    >>> def short_loans(rows):
    ...     return (rows["duration_months"] <= 24).map({True: "good", False: "bad"})
    >>> result = tm.audit(
    ...     short_loans, X, y, sensitive_features="sex", favorable_label="good", explainers=[]
    ... )
    >>> result.fairness.counts[["group", "n"]]
        group    n
    0  female  310
    1    male  690
    """
    options = FairnessOptions(limit, confidence, {} if reference is None else reference)
    comparing = ComparisonOptions(
        explainers, n_rows, background, None, diversity_rows, diversity_runs, include_row_values
    )
    seed = resolve_seed(random_state)
    table = table_for(model, X)
    rows = Rows(X if isinstance(X, pd.DataFrame) else range(len(table)), "X", table)
    truth = None if y is None else rows.column(y, "y")
    attributes = build_groups(
        rows.columns(sensitive_features, "sensitive_features"), bands or {}, intersections
    )
    options.references(attributes)
    weight = None
    if sample_weight is not None:
        weight = as_weights(rows.column(sample_weight, "sample_weight"))

    with preserved_global_state(), workers(n_jobs, progress) as pool:
        wrapped = wrap_model(
            model,
            X,
            truth,
            pos_label=pos_label,
            favorable_label=favorable_label,
            threshold=threshold,
        )
        if wrapped.classes is None:
            raise InputError("The model predicts amounts. Pass threshold to audit its decisions.")
        classes = model_classes(wrapped, truth, pos_label, favorable_label)
        decisions = replace(model_decisions(wrapped, table, truth, classes), weight=weight)
        audited = [table[list(wrapped.columns)], *audited_values(decisions, attributes)]
        facts = provenance(title, data_note, audited, len(table), wrapped, seed, comparing.wanted)
        plan = Plan.of(comparing, wrapped, table, seed) if comparing.wanted else None
        fairness, findings = audit_fairness(decisions, attributes, options)
        explanations, more = (None, []) if plan is None else audit_explanations(plan, pool)
    return Audit(
        AuditRecord(
            provenance=facts,
            findings=worst_first([*findings, *more]),
            fairness=fairness,
            explanations=explanations,
        )
    )


def audit_predictions(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    y_score: Any = None,
    favorable_label: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    reference: Mapping[str, Any] | None = None,
    limit: float = 0.8,
    confidence: float = 0.95,
    bands: Mapping[str, Sequence[float]] | None = None,
    intersections: bool | Sequence[Sequence[str]] = True,
    title: str = "Fairness audit",
    data_note: str = "",
) -> Audit:
    """Audit stored predictions for fairness, with no model.

    Parameters
    ----------
    y_true : array-like or None
        True outcomes. Without them only selection rates are compared.
    y_pred : array-like
        Predicted labels.
    y_score : array-like, optional
        Scores that rise with the positive class.

    The other parameters are those of `audit`.

    Examples
    --------
    >>> result = audit_predictions(
    ...     [1, 1, 0, 0, 1, 1, 0, 0], [1, 1, 1, 0, 1, 0, 0, 0], sensitive_features=list("aaaabbbb")
    ... )
    >>> result.fairness.by_group.query("metric == 'selection_rate'")[["group", "n", "value"]]
      group  n  value
    0     a  4   0.75
    1     b  4   0.25
    """
    options = FairnessOptions(limit, confidence, {} if reference is None else reference)
    first, name = (y_pred, "y_pred") if y_true is None else (y_true, "y_true")
    as_column(first, name)
    rows = Rows(first, name)
    truth, predicted, score, weight = (
        None if values is None else rows.column(values, name)
        for name, values in (
            ("y_true", y_true),
            ("y_pred", y_pred),
            ("y_score", y_score),
            ("sample_weight", sample_weight),
        )
    )
    if predicted is None:
        raise InputError("y_pred is None: give the predicted label of each row.")
    attributes = build_groups(
        rows.columns(sensitive_features, "sensitive_features"), bands or {}, intersections
    )
    decisions = stored_decisions(truth, predicted, score, pos_label, favorable_label)
    if weight is not None:
        decisions = replace(decisions, weight=as_weights(weight))
    audited = [decisions.predicted, decisions.score, *audited_values(decisions, attributes)]
    facts = provenance(title, data_note, audited, rows.count)
    fairness, findings = audit_fairness(decisions, attributes, options)
    return Audit(
        AuditRecord(
            provenance=facts, findings=worst_first(findings), fairness=fairness, explanations=None
        )
    )
