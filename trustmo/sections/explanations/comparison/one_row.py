"""Every method on one row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.core.errors import TrustmoError, described
from trustmo.core.seeds import child_seed
from trustmo.explain.errors import NotApplicable
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import apply_recipe
from trustmo.explain.mofae.searches import RowSearch, search_row
from trustmo.explain.neighbourhoods import HELD_OUT, NEIGHBOURHOOD_SIZE, Neighbourhoods
from trustmo.models.model import rows_predicted
from trustmo.sections.explanations.comparison.plan import Plan


@dataclass
class RowResult:
    """Each method's attribution of the row, and its three held-out measures.

    `failures` gives the reason for each method that had no answer here, and `errors` the message
    of each that raised an error. `costs` are the rows predicted and the seconds taken, for each
    row explained.
    """

    attributions: dict[str, Floats] = field(default_factory=dict)
    points: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    costs: dict[str, tuple[float, float]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    search: RowSearch | None = None

    @contextmanager
    def metered(self, method: str, n_rows: int) -> Iterator[None]:
        calls, start = rows_predicted(), perf_counter()
        yield
        self.costs[method] = (rows_predicted() - calls) / n_rows, (perf_counter() - start) / n_rows

    def record(self, method: str, neighbourhood: Neighbourhoods, held_out: Floats) -> None:
        self.attributions[method] = held_out[0]
        self.points[method] = neighbourhood.held_out.score(held_out[None])[0]


def engine_for(plan: Plan) -> Engine:
    options = plan.options
    return Engine(plan.context.model.columns, {}, options.algorithm, options.encoding)


def explain_row(plan: Plan, neighbourhood: Neighbourhoods, recipe: Floats | None) -> RowResult:
    context, result, rivals = plan.context, RowResult(), []
    for method in plan.methods.baselines:
        # MOFAE's search mixes the rivals in, so it needs them at its own neighbours too.
        mixed = recipe is not None and method in plan.methods.rivals
        indices = np.arange(NEIGHBOURHOOD_SIZE) if mixed else HELD_OUT
        try:
            with result.metered(method, len(indices)):
                values = _explained(plan, method, neighbourhood, 0, indices)
        except NotApplicable as reason:
            result.failures[method] = str(reason)
            continue
        except TrustmoError as error:
            result.errors[method] = described(error)
            continue
        result.record(method, neighbourhood, values[HELD_OUT] if mixed else values)
        if mixed:
            rivals.append(values)
    if recipe is not None:
        with result.metered("mofae", NEIGHBOURHOOD_SIZE):
            fitted = neighbourhood.least_squares(context)
        held_out = fitted[0, HELD_OUT]
        result.record(
            "mofae", neighbourhood, in_output_units(apply_recipe(held_out, recipe), held_out)
        )
        result.search = search_row(engine_for(plan), neighbourhood, fitted, context.seed, rivals)
    return result


def rerun(plan: Plan, method: str, neighbourhood: Neighbourhoods) -> Floats | str:
    """A method's measures on this row under further seeds, one line for each; or its error."""
    runs = range(1, plan.options.diversity_runs)
    try:
        values = np.array([_explained(plan, method, neighbourhood, run, HELD_OUT) for run in runs])
    except TrustmoError as error:
        return described(error)
    return neighbourhood.held_out.score(values)


def _explained(
    plan: Plan, method: str, neighbourhood: Neighbourhoods, run: int, indices: np.ndarray
) -> Floats:
    seed = child_seed(plan.context.seed, "baseline", run)
    explain = plan.methods.baselines[method]
    return explain(neighbourhood.table.iloc[indices], int(neighbourhood.targets[0]), seed)
