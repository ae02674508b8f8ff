"""Audits stored predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

from trustmo.auditing.provenance import provenance
from trustmo.auditing.result import Audit
from trustmo.core.errors import InputError
from trustmo.core.labels import Label
from trustmo.core.rows import Rows, as_column
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.fairness.options import FairnessOptions
from trustmo.measures.metrics import Direction
from trustmo.models.outcomes import weighted
from trustmo.models.stored import Stored
from trustmo.models.wrapping import Task
from trustmo.results.audit import AuditRecord
from trustmo.results.fairness import Correction
from trustmo.results.findings import worst_first
from trustmo.sections.fairness.run import FairnessPlan


def audit_predictions(
    y_true: Any,
    y_pred: Any = None,
    *,
    sensitive_features: Any,
    y_score: Any = None,
    favorable_label: Any = None,
    pos_label: Any = None,
    threshold: float | None = None,
    task: Task | None = None,
    sample_weight: Any = None,
    X: Any = None,
    legitimate_features: Any = None,
    causal_graph: Any = None,
    reference: Mapping[str, Any] | None = None,
    limit: float = 0.8,
    confidence: float = 0.95,
    correction: Correction = FairnessOptions.correction,
    unknown: Label | Sequence[Label] | Mapping[str, Any] | None = None,
    max_missing: float = FairnessOptions.max_missing,
    better: Direction | None = None,
    bands: Mapping[str, Sequence[float]] | None = None,
    intersections: bool | Sequence[Sequence[str]] = True,
    title: str = "Fairness audit",
    data_note: str = "",
    random_state: int | None = 0,
) -> Audit:
    """Audit stored predictions for fairness, with no model.

    Parameters
    ----------
    y_true : array-like or None
        True outcomes. Without them only selection rates are compared.
    y_pred : array-like, optional
        Predicted labels or amounts.
    y_score : array-like, optional
        Scores that rise with the positive class. If all lie from 0 to 1, they are probabilities.
    threshold : float, optional
        With no `y_pred`, predict the positive class from this score up; 0.5 for probabilities.
    X : DataFrame or array, optional
        Each row's features, for consistency, proxies and the search for a worst-served subgroup.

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
    options = FairnessOptions(
        limit,
        confidence,
        {} if reference is None else reference,
        correction,
        unknown,
        max_missing,
        better,
    )
    seed = resolve_seed(random_state)
    given = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score}
    first = next((name for name, values in given.items() if values is not None), None)
    if first is None:
        raise InputError("Give y_pred, or for a classifier y_score and a threshold.")
    as_column(given[first], first)
    rows = Rows(given[first], first)
    truth, predicted, score = (rows.optional(values, name) for name, values in given.items())
    weight = rows.optional(sample_weight, "sample_weight")
    features = None if X is None else rows.with_table(X, "X")
    plan = FairnessPlan.of(
        rows, options, sensitive_features, legitimate_features, bands, intersections, causal_graph
    )
    with preserved_global_state():
        stored = Stored(truth, predicted, score, pos_label, favorable_label)
        outcomes = weighted(stored.outcomes(threshold, task), weight)
        scores = getattr(outcomes, "score", None)
        facts = provenance(
            title,
            data_note,
            [features, *plan.audited_values(outcomes)],
            lambda: [outcomes.predicted, scores],
            rows.count,
            plan.settings
            | {"favorable_label": favorable_label, "pos_label": pos_label, "threshold": threshold},
            seed=None if X is None else seed,
        )
        fairness, findings = plan.run(outcomes, features, None, seed)
    return Audit(
        AuditRecord(
            provenance=facts, findings=worst_first(findings), fairness=fairness, explanations=None
        )
    )
