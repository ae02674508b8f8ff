"""Every method on one row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.core.errors import described
from trustmo.core.seeds import child_seed
from trustmo.explain.cases import HELD_OUT, PLACES, Cases
from trustmo.explain.gradients import NotApplicable
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import shaped
from trustmo.explain.mofae.searches import RowSearch, search_row
from trustmo.models.model import rows_predicted
from trustmo.sections.explanations.comparison.plan import Plan


@dataclass
class Trial:
    """Each method's attribution of the row, and its three held-out measures.

    `failures` gives the reason for each method that had no answer here, and `errors` what each
    that broke raised. `costs` are the rows
    predicted and the seconds taken, for each row explained.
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

    def enter(self, method: str, case: Cases, held_out: Floats) -> None:
        self.attributions[method] = held_out[0]
        self.points[method] = case.held_out.score(held_out[None])[0]


def engine_for(plan: Plan) -> Engine:
    options = plan.options
    return Engine(plan.context.model.columns, {}, options.algorithm, options.encoding)


def run_trial(plan: Plan, case: Cases, recipe: Floats | None) -> Trial:
    context, trial, rivals = plan.context, Trial(), []
    for method in plan.lineup.baselines:
        # MOFAE's search mixes the rivals in, so it needs them at its own neighbours too.
        mixed = recipe is not None and method in plan.lineup.rivals
        places = np.arange(PLACES) if mixed else HELD_OUT
        try:
            with trial.metered(method, len(places)):
                values = _explained(plan, method, case, 0, places)
        except NotApplicable as reason:
            trial.failures[method] = str(reason)
            continue
        except Exception as error:
            trial.errors[method] = described(error)
            continue
        trial.enter(method, case, values[HELD_OUT] if mixed else values)
        rivals += [values] * mixed
    if recipe is not None:
        with trial.metered("mofae", PLACES):
            fitted = case.least_squares(context)
        held_out = fitted[0, HELD_OUT]
        trial.enter("mofae", case, in_output_units(shaped(held_out, recipe), held_out))
        trial.search = search_row(engine_for(plan), case, fitted, context.seed, rivals)
    return trial


def rerun(plan: Plan, method: str, case: Cases) -> Floats | str:
    """A method's measures on this row under further seeds, one line for each; or its error."""
    runs = range(1, plan.options.diversity_runs)
    try:
        values = np.array([_explained(plan, method, case, run, HELD_OUT) for run in runs])
    except Exception as error:
        return described(error)
    return case.held_out.score(values)


def _explained(plan: Plan, method: str, case: Cases, run: int, places: np.ndarray) -> Floats:
    seed = child_seed(plan.context.seed, "baseline", run)
    return plan.lineup.baselines[method](case.rows(0, places), int(case.targets[0]), seed)
