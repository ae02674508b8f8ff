"""Adds the checks on features to a fairness result."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trustmo.core.arrays import divide
from trustmo.core.groups import Groups
from trustmo.fairness.budget import FLIPS, SUBGROUP
from trustmo.fairness.features.flips import flips
from trustmo.fairness.features.people import People
from trustmo.fairness.features.proxies import binned, proxy_strength
from trustmo.fairness.features.shares import column_use, gap_shares
from trustmo.fairness.features.similarity import consistency
from trustmo.fairness.features.subgroups import worst_subgroup
from trustmo.fairness.judging import Tolerance
from trustmo.models.model import Model
from trustmo.results.evidence import Check, ColumnRole, Subgroup
from trustmo.results.fairness import FairnessResult
from trustmo.results.record import Estimate
from trustmo.results.verdicts import rank

_GIVEN_AWAY = 0.99


def families(people: People, model: Model | None) -> list[tuple[Groups, str]]:
    """The tests here that can raise a false alarm. The subgroup's goes under the first attribute."""
    inputs = [g for g in people.attributes if model is not None and people.standing_for[g.name]]
    return [(people.attributes[0], SUBGROUP), *((groups, FLIPS) for groups in inputs)]


def with_features(
    result: FairnessResult,
    people: People,
    model: Model | None,
    tolerance_for: Callable[[str, str], Tolerance],
) -> FairnessResult:
    alpha = 1 - result.confidence
    roles = list(_roles(result, people, model, alpha))
    similarities, checks = list(consistency(people, alpha)), []
    if model is not None:
        for groups in people.attributes:
            rates, verdicts = flips(people, model, groups, tolerance_for(groups.name, FLIPS))
            similarities += rates
            checks += [_in_view_of(roles, check) for check in verdicts]
    return result.model_copy(
        update={
            "similarities": tuple(similarities),
            "checks": (*result.checks, *checks),
            "column_roles": tuple(roles),
            "worst_subgroup": _subgroup(
                result, people, tolerance_for(people.attributes[0].name, SUBGROUP)
            ),
        }
    )


def _in_view_of(roles: list[ColumnRole], check: Check) -> Check:
    """Leaving an attribute out means nothing where another input spells it out."""
    for role in roles if (check.criterion, check.status) == ("unawareness", "pass") else ():
        if role.attribute == check.attribute and role.proxy.value >= _GIVEN_AWAY:
            note = f"it is not an input, but {role.column} gives it away"
            return check.model_copy(update={"status": "inconclusive", "note": note})
    return check


def _target(result: FairnessResult) -> int | None:
    if not result.classes:
        return 0
    return None if result.favorable_label is None else result.classes.index(result.favorable_label)


def _roles(
    result: FairnessResult, people: People, model: Model | None, alpha: float
) -> Iterator[ColumnRole]:
    target, columns = _target(result), range(len(people.names))
    use = np.full(len(columns), np.nan) if model is None else column_use(people, model, target)
    bins = [binned(people, j) for j in columns]
    for groups in people.attributes:
        pair, shares = _widest_pair(result, groups), None
        if model is not None and target is not None and pair is not None:
            shares = gap_shares(people, model, target, groups, pair, alpha)
        lacking = (
            "needs the model"
            if model is None
            else "needs favorable_label"
            if target is None
            else "too few rows"
        )
        for j in columns:
            proxy, picked = proxy_strength(people, bins[j], groups, alpha)
            gap: dict[str, Any] = {"contribution": Estimate(note=lacking)}
            if shares is not None and pair is not None:
                gap = {
                    "group": groups.labels[pair[0]],
                    "reference": groups.labels[pair[1]],
                    "contribution": Estimate(
                        value=shares[0, j], low=shares[1, j], high=shares[2, j]
                    ),
                    "share": divide(shares[0, j], shares[0, -1] or np.nan) + 0.0,
                }
            yield ColumnRole(
                attribute=groups.name,
                column=people.names[j],
                is_attribute=j in people.standing_for[groups.name],
                proxy=proxy,
                proxy_group=picked,
                use=use[j],
                **gap,
            )


def _widest_pair(result: FairnessResult, groups: Groups) -> tuple[int, int] | None:
    """The group whose selection is most surely furthest from its reference's, and that one."""
    rows = [
        row
        for row in result.comparisons
        if row.attribute == groups.name
        and row.metric in ("selection_rate", "mean_prediction")
        and row.label in (None, result.favorable_label)
        and not np.isnan(row.difference)
    ]
    if not rows:
        return None
    worst = min(rows, key=rank)
    return groups.labels.index(worst.group), groups.labels.index(worst.reference)


def _subgroup(result: FairnessResult, people: People, tolerance: Tolerance) -> Subgroup | None:
    if result.n_labelled:
        metric = "error_rate" if result.classes else "mean_absolute_error"
        return worst_subgroup(people, people.errors, metric, tolerance)
    if result.favorable_label is None:
        return None
    refused = people.decision != _target(result)
    return worst_subgroup(people, refused.astype(float), "selection_rate", tolerance)
