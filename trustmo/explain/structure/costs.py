"""How many rows a structure can take in some seconds. Deep forests are exact, but not cheap."""

from trustmo.explain.structure.base import ValueFunction

# Rows times leaves. A background row is only counted, which is less work than explaining one.
_EXPLAINED, _COUNTED = 10**8, 10**9


def affordable_rows(values: ValueFunction) -> int:
    return _EXPLAINED // max(values.n_leaves, 1)


def affordable_background(values: ValueFunction) -> int:
    return _COUNTED // max(values.n_leaves, 1)
