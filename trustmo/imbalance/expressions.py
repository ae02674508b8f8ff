"""Arithmetic expression trees, and the operators that breed them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.problem import Problem

from trustmo.core.arrays import Floats

_ARITIES = {"+": 2, "-": 2, "*": 2, "/": 2, "if": 3}
_LARGEST = 1e30  # Products are cut off here, so that nested ones cannot overflow.
_CROSSOVER_SHARE = 0.6
Path = tuple[int, ...]


@dataclass(frozen=True)
class Node:
    """`symbol` is an operator, the position of an input, or a constant."""

    symbol: str | int | float
    children: tuple["Node", ...] = ()

    @classmethod
    def grown(cls, depth: int, n_inputs: int, rng: np.random.Generator) -> "Node":
        if depth <= 1 or (depth > 2 and rng.random() < 0.15):
            is_input = rng.random() < 0.75
            return cls(int(rng.integers(n_inputs)) if is_input else round(rng.normal(), 2))
        symbol = list(_ARITIES)[rng.integers(len(_ARITIES))]
        children = (cls.grown(depth - 1, n_inputs, rng) for _ in range(_ARITIES[symbol]))
        return cls(symbol, tuple(children))

    def __call__(self, inputs: Floats) -> Floats:
        """Division by 0 gives 0."""
        if isinstance(self.symbol, int):
            return inputs[:, self.symbol]
        if isinstance(self.symbol, float):
            return np.full(len(inputs), self.symbol)
        a, b, *c = (child(inputs) for child in self.children)
        match self.symbol:
            case "+":
                return a + b
            case "-":
                return a - b
            case "if":
                return np.where(a < 0, b, c[0])
            case "*":
                value = a * b
            case _:
                value = np.divide(a, b, out=np.zeros(len(a)), where=abs(b) > 1e-12)
        return np.clip(value, -_LARGEST, _LARGEST)

    def text(self, names: Sequence[str]) -> str:
        if not isinstance(self.symbol, str):
            return names[self.symbol] if isinstance(self.symbol, int) else str(self.symbol)
        a, b, *c = (child.text(names) for child in self.children)
        return f"({b} if {a} < 0 else {c[0]})" if c else f"({a} {self.symbol} {b})"

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, "Node"]]:
        yield path, self
        for index, child in enumerate(self.children):
            yield from child.walk((*path, index))

    def picked(self, rng: np.random.Generator) -> tuple[Path, "Node"]:
        nodes = list(self.walk())
        return nodes[rng.integers(len(nodes))]

    def replaced(self, path: Path, branch: "Node") -> "Node":
        if not path:
            return branch
        children = list(self.children)
        children[path[0]] = children[path[0]].replaced(path[1:], branch)
        return Node(self.symbol, tuple(children))

    def within(self, depth: int, size: int) -> bool:
        paths = [path for path, _ in self.walk()]
        return len(paths) <= size and max(map(len, paths)) < depth


class SubtreeCrossover(Crossover):
    """Makes most children. The rest get a random branch in place of a parent's, which is mutation."""

    def __init__(self, n_inputs: int, depth: int, size: int) -> None:
        super().__init__(n_parents=2, n_offsprings=1, prob=1.0)
        self.n_inputs, self.limits = n_inputs, (depth, size)

    def _do(
        self, problem: Problem, X: np.ndarray, *, random_state: np.random.Generator, **kwargs: Any
    ) -> np.ndarray:
        children = X[:1].copy()
        for k, (tree, donor) in enumerate(X[:, :, 0].T):
            if random_state.random() < _CROSSOVER_SHARE:
                branch = donor.picked(random_state)[1]
            else:
                branch = Node.grown(int(random_state.integers(1, 4)), self.n_inputs, random_state)
            child = tree.replaced(tree.picked(random_state)[0], branch)
            children[0, k, 0] = child if child.within(*self.limits) else branch
        return children
