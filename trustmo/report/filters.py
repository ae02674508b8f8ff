"""How values are written in the templates."""

import math
from collections.abc import Callable
from datetime import date
from typing import Any

from trustmo.core import text
from trustmo.core.labels import Label
from trustmo.explain.methods import method_title
from trustmo.measures.metrics import METRICS
from trustmo.report import limits
from trustmo.results.alternatives import measure_title
from trustmo.results.fairness import FairnessResult
from trustmo.sections.explanations.plots.scores import score_text


def short(label: object) -> str:
    """A name that tables repeat many times. Both ends are kept, to tell long names apart."""
    name, half = str(label), limits.LABEL_LENGTH // 2
    return name if len(name) <= limits.LABEL_LENGTH else f"{name[:half]}…{name[-half:]}"


def rate(value: float, metric: str) -> str:
    return text.percent(value) if METRICS[metric].is_share else text.amount(value)


def gap(difference: float, metric: str) -> str:
    """A difference, in percentage points where the metric is a share."""
    if METRICS[metric].is_share:
        return points(difference)
    return ("+" if difference > 0 else "") + text.amount(difference)


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return ("+" if difference >= 0.0005 else "") + text.number(100 * difference, 1)


def ratio(value: float, limit: float) -> str:
    """Two decimals, or as many as it takes not to round across the limit."""
    for digits in range(2, 6):
        shown = round(value, digits)
        if (shown < limit, shown > 1 / limit) == (value < limit, value > 1 / limit):
            return text.number(value, digits)
    return text.number(value)


def level(share: float) -> str:
    return f"{100 * share:g}%"


def long_date(iso: str) -> str:
    try:
        day = date.fromisoformat(iso[:10])
    except ValueError:
        return iso
    return f"{day.day} {day:%B %Y}"


def sentence(note: str) -> str:
    return note if not note or note.endswith((".", "?", "!")) else f"{note}."


def meaning(metric: str, fairness: FairnessResult, label: Label | None = None) -> str:
    side = "below" if fairness.better == "lower" else "above"

    def named(fallback: Label | None) -> str:
        chosen = fallback if label is None else label
        return (
            ("the class" if fairness.classes else f"an amount {side} the median")
            if chosen is None
            else f"“{short(chosen)}”"
        )

    return METRICS[metric].meaning.format(
        favorable=named(fairness.favorable_label), positive=named(fairness.pos_label)
    )


FILTERS: dict[str, Callable[..., Any]] = {
    "counted": text.counted,
    "listing": text.listing,
    "number": text.number,
    "percent": text.percent,
    "quantity": text.quantity,
    "amount": text.amount,
    "whole": lambda value: text.number(value, 0),
    "exp": math.exp,
    "score": score_text,
    "method": method_title,
    "measure": measure_title,
    **{f.__name__: f for f in (short, rate, gap, points, ratio, text.p_value, level, long_date)},
    "sentence": sentence,
    "meaning": meaning,
}
