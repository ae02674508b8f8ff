"""Reason codes for declined people."""

from dataclasses import replace
from typing import Any

from trustmo.core.errors import InputError
from trustmo.core.labels import Classes, Label
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.core.types import ModelLike, TableLike
from trustmo.explain.context import ExplanationContext
from trustmo.explain.reasons.codes import ReasonCodes
from trustmo.explain.reasons.effects import Reference
from trustmo.explain.reasons.grouping import FeatureGroups, checked_groups
from trustmo.explain.reasons.run import ReasonOptions, find_reasons
from trustmo.explain.reasons.wording import Wording, checked_wording
from trustmo.models.feeding import table_for
from trustmo.models.wrapping import wrap_model
from trustmo.parallel.workers import workers
from trustmo.sections.options import AuditOptions


def reason_codes(
    model: ModelLike,
    X: TableLike,
    X_train: TableLike,
    *,
    favorable_label: Label | None = None,
    pos_label: Label | None = None,
    threshold: float | None = None,
    reference: Reference = ReasonOptions.reference,
    max_reasons: int = ReasonOptions.max_reasons,
    feature_groups: FeatureGroups | None = None,
    wording: Wording | None = None,
    background: int = ReasonOptions.background,
    stability_runs: int = ReasonOptions.stability_runs,
    random_state: int | None = AuditOptions.random_state,
    n_jobs: int | None = None,
    progress: bool = False,
) -> ReasonCodes:
    """The columns that hold each declined person furthest below a reference group.

    Parameters
    ----------
    model : estimator, Booster, path or callable
        As in `audit`.
    X : DataFrame or array
        The people. Those who get the favourable outcome are counted, and have no reasons.
    X_train : DataFrame or array
        Applicants, from whom the reference group is taken.
    favorable_label, pos_label, threshold
        As in `audit`.
    reference : {"all", "near_cutoff"}
        All applicants, or the lowest-scoring tenth of those who are approved.
    max_reasons : int
        The most reasons that one person is given.
    feature_groups : dict, optional
        Columns that count as one reason, such as ``{"Payment history": ["pay_1", "pay_2"]}``.
    wording : dict, optional
        For each column or group, a text, which may hold ``{value}`` or ``{value:,.0f}``, or a
        function of the value. A group's function gets a dict of its columns' values.
    background : int
        How many rows of the reference group stand for it. At the default, trees and linear models
        use the whole group instead.
    stability_runs : int
        How many other such samples each reason is checked under. 0 skips that.
    random_state, n_jobs, progress
        As in `audit`.

    Returns
    -------
    ReasonCodes
        Each declined person's reasons, in `.table`, and how often each is given.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, _ = tm.datasets.load_german(return_X_y=True)
    >>> def points(rows):
    ...     return 700 - 3 * rows["duration_months"] + rows["age"]
    >>> codes = tm.reason_codes(points, X.head(2), X, threshold=650)
    >>> print(*codes.table["reason"], sep="; ")  # doctest: +NORMALIZE_WHITESPACE
    Duration months (48) is above the average of all applicants;
    Age (22) is below the average of all applicants
    """
    options = ReasonOptions(reference, max_reasons, background, stability_runs)
    with preserved_global_state(), workers(n_jobs, progress) as pool:
        labels: dict[str, Any] = {"pos_label": pos_label, "favorable_label": favorable_label}
        wrapped = wrap_model(model, X_train, threshold=threshold, **labels)
        if wrapped.classes is None:
            raise InputError(
                "The model returns amounts. Pass threshold, from which a person is approved, "
                "or favorable_label if they are probabilities."
            )
        groups = checked_groups(feature_groups, wrapped.columns)
        words = checked_wording(wording, list(wrapped.columns), groups)
        favorable = Classes.resolve(wrapped.classes, **labels).favorable
        target = None if favorable is None else wrapped.classes[favorable]
        table = table_for(model, X_train, "X_train")
        context = ExplanationContext.of(wrapped, table, 1, target, resolve_seed(random_state))
        options = replace(options, groups=groups)
        return find_reasons(context, table, context.rows(X), options, pool).reworded(words)
