"""Path tests on a causal graph that the user supplies."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.text import listing, quoted
from trustmo.core.validation import check_choice
from trustmo.results.evidence import Check

DECISION = "decision"
_CRITERIA = ("counterfactual", "no_unresolved_discrimination", "no_proxy_discrimination")


class CausalGraph:
    """What you believe causes what. The tests are only as sound as this graph.

    Parameters
    ----------
    edges : list of (cause, effect), or dict from a cause to its effects
        Names are columns and attributes, or variables that were not observed.
    resolving : list of str
        Variables whose dependence on the attribute is accepted.
    proxies : list of str
        Variables that stand in for the attribute.
    decision : str
        The node for the decision. A model's inputs are joined to it for you.

    Examples
    --------
    >>> graph = CausalGraph([("sex", "job"), ("job", "decision")], resolving=["job"])
    >>> [(check.status, check.note) for check in graph.checks(["sex"], None)][:2]
    [('fail', 'sex → job → decision'), ('pass', 'no such path')]
    """

    def __init__(
        self,
        edges: Iterable[Sequence[str]] | Mapping[str, Iterable[str]],
        *,
        resolving: Iterable[str] = (),
        proxies: Iterable[str] = (),
        decision: str = DECISION,
    ) -> None:
        self.effects = _effects(edges)
        self.resolving, self.proxies = _names(resolving), _names(proxies)
        self.decision = str(decision)
        for name in (*self.resolving, *self.proxies):
            check_choice("node in the causal graph", name, self.effects)
        if self.effects.get(self.decision):
            raise InputError(f"The decision, {self.decision!r}, must have no effects in the graph.")
        try:
            TopologicalSorter(self.effects).prepare()
        except CycleError as error:
            cycle = " → ".join(reversed(error.args[1]))
            raise InputError(f"The causal graph has a cycle: {cycle}.") from error

    def checks(self, attributes: Sequence[str], inputs: Sequence[str] | None) -> list[Check]:
        """Test the paths from each attribute to the decision.

        Parameters
        ----------
        attributes : list of str
            The sensitive attributes' names.
        inputs : list of str or None
            The model's columns, or None where there is no model.

        Returns
        -------
        list of Check
            A status and a note for each attribute and causal criterion.
        """
        if not set(attributes) & set(self.effects):
            raise InputError(
                f"The causal graph names none of {quoted(attributes)}. It has {quoted(self.effects)}."
            )
        if inputs is None and self.decision not in self.effects:
            raise InputError(
                f"With no model, the causal graph must say what leads to {self.decision!r}."
            )
        effects = {name: list(found) for name, found in self.effects.items()}
        for name in inputs or ():
            effects.setdefault(name, []).append(self.decision)
        unplaced = [name for name in inputs or () if name not in self.effects]
        return [check for name in attributes for check in self._tests(name, effects, unplaced)]

    def _tests(
        self, attribute: str, effects: dict[str, list[str]], unplaced: list[str]
    ) -> Iterator[Check]:
        def to_decision(start: str, avoiding: Collection[str] = ()) -> list[str]:
            return _path(effects, start, self.decision, avoiding)

        halves = [
            (_path(effects, attribute, p), to_decision(p)) for p in self.proxies if p != attribute
        ]
        through = next((first + second[1:] for first, second in halves if first and second), [])
        paths = (to_decision(attribute), to_decision(attribute, self.resolving), through)
        for criterion, path in zip(_CRITERIA, paths, strict=True):
            status, note = "pass", "no such path"
            if path:
                status, note = "fail", " → ".join(path)
            elif attribute not in self.effects:
                status, note = "undefined", "the attribute is not in the graph"
            elif criterion == _CRITERIA[2] and not self.proxies:
                status, note = "undefined", "no proxies were named"
            elif unplaced:
                left_out = listing(unplaced, 5)
                status, note = "inconclusive", f"the graph leaves out the inputs {left_out}"
            yield Check(criterion=criterion, attribute=attribute, status=status, note=note)


def _path(
    effects: Mapping[str, list[str]], start: str, end: str, avoiding: Collection[str] = ()
) -> list[str]:
    """The shortest directed path, or nothing."""
    paths, seen = deque([[start]]), {start, *avoiding}
    while paths:
        path = paths.popleft()
        if path[-1] == end:
            return path
        new = [name for name in effects.get(path[-1], ()) if name not in seen]
        seen.update(new)
        paths.extend([*path, name] for name in new)
    return []


def _names(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _effects(edges: Any) -> dict[str, list[str]]:
    # A networkx graph lists its edges.
    edges = list(edges.edges) if hasattr(edges, "edges") else edges
    effects: dict[str, list[str]] = {}
    if isinstance(edges, Mapping):
        effects = {str(cause): [] for cause in edges}
        edges = [(cause, effect) for cause in edges for effect in _names(edges[cause])]
    for edge in edges if isinstance(edges, Iterable) else [edges]:
        if not isinstance(edge, list | tuple) or len(edge) != 2:
            raise InputTypeError(
                f"A causal graph's edges are (cause, effect) pairs, but got {edge!r}."
            )
        cause, effect = map(str, edge)
        effects.setdefault(cause, []).append(effect)
        effects.setdefault(effect, [])
    return effects
