"""Every method on a batch of rows, and MOFAE's front for one row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import TrustmoError, described
from trustmo.core.seeds import child_seed, stream
from trustmo.explain.context import ExplanationContext
from trustmo.explain.custom import CustomExplainer
from trustmo.explain.errors import NotApplicable
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.methods.base import Explain
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import apply_recipe
from trustmo.explain.mofae.searches import RowSearch, search_row
from trustmo.explain.neighbourhoods import HELD_OUT, NEIGHBOURHOOD_SIZE, Neighbourhoods
from trustmo.explain.quality import deletion, worst_sensitivity
from trustmo.models.model import rows_predicted
from trustmo.sections.explanations.comparison.plan import Plan


@dataclass
class RowResult:
    """Each method's attribution of the row, its three held-out measures, and two further ones.

    `failures` gives the reason for each method that had no answer here, and `errors` the message
    of each that raised an error. `costs` are the rows predicted and the seconds taken, for each
    row explained. A row that gets a front has `around`: what its search needs at every neighbour.
    """

    attributions: dict[str, Floats] = field(default_factory=dict)
    points: dict[str, Floats] = field(default_factory=dict)
    worst_sensitivity: dict[str, float] = field(default_factory=dict)
    deletion: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    costs: dict[str, tuple[float, float]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    around: dict[str, Floats] = field(default_factory=dict)
    search: RowSearch | None = None


def engine_for(plan: Plan) -> Engine:
    options = plan.options
    return Engine(plan.context.model.columns, {}, options.algorithm, options.encoding)


def explain_batch(
    plan: Plan, batch: Neighbourhoods, recipe: Floats | None, n_fronts: int
) -> list[RowResult]:
    """The first `n_fronts` rows are also explained at the neighbours that MOFAE's search sees."""
    context, results = plan.context, [RowResult() for _ in range(len(batch))]
    in_search = [] if recipe is None else [*plan.methods.rivals, "mofae"]
    found = {}
    for method in dict.fromkeys([*plan.methods.baselines, *in_search]):
        wanted = _held_out(len(batch))
        wanted[: n_fronts if method in in_search else 0] = True
        with _recorded(results, method, int(wanted.sum())):
            found[method] = _explained(plan, method, batch, wanted)
    for method, values in found.items():
        if method in in_search:
            for result, around in zip(results[:n_fronts], values, strict=False):
                result.around[method] = around
        found[method] = values[:, HELD_OUT]
    if recipe is not None:
        found["mofae"] = by_recipe(found["mofae"], recipe)
    _score(context, batch, found, results)
    return results


def by_recipe(fitted: Floats, recipe: Floats) -> Floats:
    return in_output_units(apply_recipe(fitted, recipe), fitted)


def search_front(plan: Plan, neighbourhood: Neighbourhoods, around: dict[str, Floats]) -> RowSearch:
    rivals = [values for method, values in around.items() if method != "mofae"]
    fitted = around["mofae"][None]
    return search_row(engine_for(plan), neighbourhood, fitted, plan.context.seed, rivals)


def rerun(plan: Plan, method: str, batch: Neighbourhoods) -> Floats | str:
    """A method's measures under further seeds, as `[row, run, measure]`; or its error."""
    runs, wanted = range(1, plan.options.diversity_runs), _held_out(len(batch))
    try:
        values = [_explained(plan, method, batch, wanted, run)[:, HELD_OUT] for run in runs]
    except TrustmoError as error:
        return described(error)
    return np.stack([batch.held_out.score(each) for each in values], axis=1)


def explain_targets(
    context: ExplanationContext, explain: Explain, rows: pd.DataFrame, targets: Ints, run: int = 0
) -> Floats:
    """One call for each class that is explained."""
    seed = child_seed(context.seed, "baseline", run)
    if len(context.model.classes or ()) == 2 and not isinstance(explain, CustomExplainer):
        # What speaks for one of two classes speaks against the other.
        return explain(rows, 1, seed) * np.where(targets == 1, 1, -1)[:, None] + 0.0
    found = np.empty(rows.shape)
    for target in np.unique(targets).tolist():
        found[targets == target] = explain(rows[targets == target], target, seed)
    return found


def _held_out(n_rows: int) -> np.ndarray:
    return np.tile(np.isin(np.arange(NEIGHBOURHOOD_SIZE), HELD_OUT), (n_rows, 1))


def _explained(
    plan: Plan, method: str, batch: Neighbourhoods, wanted: np.ndarray, run: int = 0
) -> Floats:
    """`[row, neighbour, feature]`, filled in where `wanted`. For MOFAE it is the recipe's start."""
    context = plan.context
    rows, targets = batch.table[wanted.ravel()], batch.targets[wanted.nonzero()[0]]
    found = np.full((*wanted.shape, context.n_features), np.nan)
    if method == "mofae":
        found[wanted] = context.least_squares(rows, targets)
    else:
        explain = plan.methods.baselines[method]
        found[wanted] = explain_targets(context, explain, rows, targets, run)
    return found


@contextmanager
def _recorded(results: list[RowResult], method: str, n_explained: int) -> Iterator[None]:
    """Note a method's cost, or why a baseline has no answer."""
    calls, start = rows_predicted(), perf_counter()
    try:
        yield
    except TrustmoError as error:
        if method == "mofae":
            raise
        for result in results:
            if isinstance(error, NotApplicable):
                result.failures[method] = str(error)
            else:
                result.errors[method] = described(error)
    cost = (rows_predicted() - calls) / n_explained, (perf_counter() - start) / n_explained
    for result in results:
        result.costs[method] = cost


def _score(
    context: ExplanationContext,
    batch: Neighbourhoods,
    found: dict[str, Floats],
    results: list[RowResult],
) -> None:
    """`found` holds each method's attributions of the rows and their held-out neighbours."""
    held_out = np.array(list(found.values()))
    own, points = held_out[:, :, 0], batch.held_out.score(held_out)
    worst = worst_sensitivity(own, held_out[:, :, 1:], batch.held_out.distances)
    tie_order = stream(context.seed, "deletion ties").random(context.n_features)
    # All methods in one call, as a Pipeline takes about as long for one row as for a thousand.
    rows = np.tile(np.arange(len(batch)), len(found))
    areas = deletion(
        context.values,
        batch.own_rows.iloc[rows],
        batch.targets[rows],
        np.concatenate(own),
        tie_order,
    ).reshape(worst.shape)
    for k, method in enumerate(found):
        for i, result in enumerate(results):
            result.attributions[method], result.points[method] = own[k, i], points[k, i]
            result.worst_sensitivity[method], result.deletion[method] = worst[k, i], areas[k, i]
