"""Audits a model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from trustmo.auditing.provenance import provenance
from trustmo.auditing.result import Audit
from trustmo.auditing.runner import attempted
from trustmo.core.labels import Label
from trustmo.core.rows import Rows
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.fairness.options import FairnessOptions
from trustmo.measures.metrics import Direction
from trustmo.models.outcomes import model_outcomes, weighted
from trustmo.models.wrapping import Task, table_for, wrap_model
from trustmo.parallel.workers import workers
from trustmo.results.audit import AuditRecord
from trustmo.results.fairness import Correction
from trustmo.results.findings import worst_first
from trustmo.sections.alternatives.run import planned_search
from trustmo.sections.explanations.comparison.plan import Plan
from trustmo.sections.explanations.options import ExplanationOptions
from trustmo.sections.explanations.run import audit_explanations
from trustmo.sections.fairness.run import FairnessPlan
from trustmo.sections.reasons.run import planned_reasons


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sensitive_features: Any,
    favorable_label: Any = None,
    pos_label: Any = None,
    threshold: float | None = None,
    task: Task | None = None,
    sample_weight: Any = None,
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
    X_train: Any = None,
    y_train: Any = None,
    sensitive_train: Any = None,
    alternatives: Mapping[str, Any] | None = None,
    reason_codes: bool | Literal["all", "near_cutoff"] = False,
    explainers: Any = None,
    n_rows: int = 20,
    background: Any = 10,
    target: Any = None,
    algorithm: Any = "nsga3",
    diversity_rows: int = 5,
    diversity_runs: int = 5,
    include_row_values: bool = False,
    title: str = "Model audit",
    data_note: str = "",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    time_limit: float | None = None,
) -> Audit:
    """Audit a fitted model for fairness and for the quality of its explanations.

    Parameters
    ----------
    model : estimator, Booster, path or callable
        A fitted estimator, Pipeline or Booster; the path of an XGBoost, LightGBM, CatBoost or ONNX
        file; or a function from rows to labels or probabilities.
    X : DataFrame, array or sparse matrix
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
    task : {"classification", "regression"}, optional
        For a function that returns one number a row, where that could mean either.
    sample_weight : array-like, optional
    legitimate_features : column names, Series, DataFrame or array-like, optional
        What may fairly explain a gap. Groups are also compared among rows alike on these.
    causal_graph : CausalGraph or list of (cause, effect), optional
        Without one, the causal tests are not run.
    reference : dict, optional
        The group to compare with, such as ``{"sex": "Male"}``. By default, the best treated.
    limit : float
        The smallest acceptable ratio of two groups' rates.
    confidence : float
        The level of the intervals and tests.
    correction : {"audit", "attribute"}
        What the error rate, 1 − `confidence`, covers: the whole audit, or each attribute and
        metric by itself.
    unknown : list or dict, optional
        Further values that mean "group not known", beside ordinary ones such as "Declined". A dict
        such as ``{"race": [9]}`` gives them for single attributes.
    max_missing : float
        Nothing passes where a larger share of the groups, or of a group's outcomes, is unknown.
    better : {"lower", "higher"}, optional
        Which way a predicted amount favours a person. Without it, no group is called worse off.
    bands : dict, optional
        Where to cut a numeric attribute, such as ``{"age": [25, 40, 62]}``.
    intersections : bool or list of tuples
        Whether to cross the attributes, or which to cross.
    X_train, y_train : optional
        The model's training data. With it, the audit searches for a less discriminatory model.
    sensitive_train : optional
        The training rows' groups, where X_train does not hold them.
    alternatives : dict, optional
        Options of that search: `objectives`, `algorithm`, `population_size`, `generations`, `cv`
        and `min_class_rows`, as in `FairEnsembleClassifier`, and `retrain_seeds`.
    reason_codes : bool or {"all", "near_cutoff"}
        Sum up the reasons of up to 100 declined rows, against this reference group.
    explainers, n_rows, background, target, algorithm, diversity_rows, diversity_runs
        As in `compare_explainers`. ``explainers=[]`` skips explanations.
    include_row_values : bool
        Keep the example row's own values in the result and the report.
    title, data_note : str
        The report's heading, and a line on where the data is from.
    random_state : int or None
        One seed gives the same numbers for any `n_jobs`.
    n_jobs : int, optional
        Processes for the long work; -1 uses every core. By default, joblib's configuration.
    progress : bool
        Show progress bars.
    time_limit : float, optional
        Seconds after which no further row, generation or section starts. Fairness always runs,
        and a finding says what was cut.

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
    options = FairnessOptions(
        limit,
        confidence,
        {} if reference is None else reference,
        correction,
        unknown,
        max_missing,
        better,
    )
    comparing = ExplanationOptions(
        explainers,
        n_rows,
        background,
        target,
        diversity_rows,
        diversity_runs,
        include_row_values,
        algorithm,
    )
    seed = resolve_seed(random_state)
    table = table_for(model, X)
    rows = Rows.of_table(X, table)
    truth, weight = rows.optional(y, "y"), rows.optional(sample_weight, "sample_weight")
    plan = FairnessPlan.of(
        rows, options, sensitive_features, legitimate_features, bands, intersections, causal_graph
    )
    with preserved_global_state(), workers(n_jobs, progress, time_limit) as pool:
        labels = {"pos_label": pos_label, "favorable_label": favorable_label}
        wrapped = wrap_model(model, X, truth, task=task, threshold=threshold, **labels)
        outcomes = weighted(model_outcomes(wrapped, table, truth, **labels), weight)
        inputs = table[list(wrapped.columns)]
        settings = plan.settings | labels | {"threshold": threshold, "alternatives": alternatives}
        facts = provenance(
            title,
            data_note,
            [inputs, *plan.audited_values(outcomes)],
            lambda: [outcomes.predicted, getattr(outcomes, "score", None)],
            len(table),
            settings | comparing.settings,
            wrapped,
            seed,
        )
        reasons = planned_reasons(reason_codes, wrapped, outcomes, table, seed)
        search = planned_search(
            (X_train, y_train, sensitive_train, alternatives), wrapped, outcomes, inputs, plan, seed
        )
        explaining = None
        if comparing.wanted:
            explaining = partial(
                audit_explanations, Plan.of(comparing, wrapped, table, seed), plan.attributes
            )
        fairness, findings = pool.run_here(
            "Measuring fairness", partial(plan.run, outcomes, inputs, wrapped, seed)
        )
        sections: dict[str, Any] = {
            "explanations": explaining,
            "alternatives": search,
            "reasons": reasons,
        }
        for name, section in sections.items():
            sections[name], more = attempted(name, section, pool)
            findings += more
    return Audit(
        AuditRecord(provenance=facts, findings=worst_first(findings), fairness=fairness, **sections)
    )
