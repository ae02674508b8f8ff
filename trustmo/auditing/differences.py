"""Sets two audits side by side."""

from collections.abc import Iterator, Mapping

from trustmo.core.errors import InputError
from trustmo.results.changes import ChangesRecord, Shift, Swap
from trustmo.sections.registry import AuditRecord

_UNTESTED = "the background rows differ too, and no interval covers that"


def compare_records(before: AuditRecord, after: AuditRecord, confidence: float) -> ChangesRecord:
    found: list[Shift] = []
    if (one := before.fairness) and (other := after.fairness):
        from trustmo.policy.shifts import shifts

        labels = [(part.pos_label, part.favorable_label) for part in (one, other)]
        if bool(one.classes) != bool(other.classes):
            raise InputError("One audit is of a classifier and the other of a regression.")
        if labels[0] != labels[1]:
            raise InputError(
                "The audits' rates mean different things: their positive and favourable labels are "
                f"{labels[0]} and {labels[1]}."
            )
        found = shifts(one, other, 1 - confidence)
    return ChangesRecord(
        before=before.provenance,
        after=after.provenance,
        confidence=confidence,
        shifts=[*found, *_explanation_shifts(before, after)],
        context=_swaps(_context(before), _context(after)),
        verdicts=_swaps(_verdicts(before), _verdicts(after)),
    )


def _swaps(before: Mapping[str, object], after: Mapping[str, object]) -> list[Swap]:
    """What only one audit ran comes last."""
    swaps = []
    for name in {**before, **after}:
        one, other = (str(side.get(name, "not run")) for side in (before, after))
        if one != other:
            swaps.append(Swap(name=name, before=one, after=other))
    return sorted(swaps, key=lambda swap: "not run" in (swap.before, swap.after))


def _context(record: AuditRecord) -> dict[str, object]:
    about = record.provenance
    facts = {
        "Model": about.model,
        "Model hash": about.model_hash[:12],
        "Hash of the features, groups and outcomes": about.data_hash[:12],
        "Rows": f"{about.n_rows:,}",
        "Seed": about.seed,
        **about.settings,
        **about.versions,
    }
    if record.explanations:
        facts["Explained output"] = record.explanations.explained
    if record.fairness:
        facts |= record.fairness.model_dump(include={"correction", "max_missing"})
    return {name: "none" if value in (None, "") else value for name, value in facts.items()}


def _verdicts(record: AuditRecord) -> dict[str, str]:
    verdicts = record.fairness.verdicts() if record.fairness else []
    found = {f"{v.criterion.title}, {v.attribute}": v.status for v in verdicts}
    return found | ({"Policy": record.policy.status} if record.policy else {})


def _explanation_shifts(before: AuditRecord, after: AuditRecord) -> Iterator[Shift]:
    if not (before.explanations and after.explanations):
        return
    later = {score.method: score for score in after.explanations.method_scores}
    for score in before.explanations.method_scores:
        if score.method in later and score.method != "random":
            for quality in ("faithfulness", "sensitivity", "effective_features"):
                yield Shift(
                    metric=quality,
                    attribute="explainer",
                    group=score.method,
                    before=score.means[quality].value,
                    after=later[score.method].means[quality].value,
                    note=_UNTESTED,
                )
