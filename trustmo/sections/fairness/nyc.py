"""Arranges impact ratios in the tables that New York City's rule asks for."""

import re
from itertools import groupby

from trustmo.core.spellings import may_mean_unknown
from trustmo.results.fairness import FairnessResult
from trustmo.results.impact import Impact

_KINDS = {
    "sex": {"sex", "sexes", "gender", "genders"},
    "race or ethnicity": {"race", "races", "racial", "ethnic", "ethnicity", "raceethnicity"},
}
# Words end at anything but a letter, and where a capital starts the next.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def impact_tables(fairness: FairnessResult, omit_small: bool) -> list[list[Impact]]:
    rows = fairness.impacts(omit_small)
    runs = groupby(rows, lambda row: (row.attribute, row.metric, row.label))
    tables = [list(own) for _, own in runs]
    return sorted(tables, key=lambda table: table[0].metric != "selection_rate")


def missing_tables(fairness: FairnessResult | None) -> list[str]:
    """Which of the three required breakdowns no attribute seems to be, going by its name."""
    found = [
        sorted(map(_kind, attribute.parts))
        for attribute in (fairness.attributes if fairness else ())
    ]
    wanted = {name: [name] for name in _KINDS} | {"their intersection": sorted(_KINDS)}
    return [name for name, kinds in wanted.items() if kinds not in found]


def _kind(column: str) -> str:
    words = {word.lower() for word in _WORD.findall(column)}
    return next((kind for kind, names in _KINDS.items() if words & names), "")


def stand_ins(rows: list[Impact]) -> list[str]:
    """Categories that look like ways of saying that the category is not known."""
    return [str(row.group) for row in rows if row.n and may_mean_unknown(row.group)]
