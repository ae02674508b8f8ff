"""Runs a comparison from its plan to its result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import described
from trustmo.core.groups import Groups
from trustmo.core.text import counted
from trustmo.explain.errors import last_called_package
from trustmo.explain.mofae.recipes import KEPT_FAITHFULNESS
from trustmo.explain.mofae.searches import FIT_ROWS, search_recipes
from trustmo.explain.neighbourhoods import HELD_OUT, Neighbourhoods
from trustmo.explain.subsets import count_probes, is_exact
from trustmo.parallel.workers import Workers
from trustmo.results.explanations import Diversity, ExplanationResult
from trustmo.sections.explanations.comparison import showcase, tables
from trustmo.sections.explanations.comparison.advice import recommend
from trustmo.sections.explanations.comparison.contrasts import group_scores, paired_tests
from trustmo.sections.explanations.comparison.one_row import (
    RowResult,
    engine_for,
    explain_row,
    rerun,
)
from trustmo.sections.explanations.comparison.plan import Plan
from trustmo.sections.explanations.comparison.scores import method_scores

# With fewer unscored rows than this, the recipe is evolved on the scored rows too.
_FEWEST_FIT_ROWS = 10
# Of the time that is left. Explaining a row costs several times as much as probing it.
_TIME_FOR_RECIPE, _TIME_FOR_PROBES = 0.5, 0.25


def compare(plan: Plan, workers: Workers, attributes: Sequence[Groups] = ()) -> ExplanationResult:
    context, options, methods = plan.context, plan.options, plan.methods
    scored, others = np.split(context.across_classes(), [options.n_rows])
    recipe, about_recipe, errors = None, "", dict(plan.errors)
    try:
        if plan.with_mofae:
            recipe, about_recipe = _recipe(plan, scored, others, workers)
    except Exception as error:
        # `algorithm` may be the user's own. Only its failure, inside pymoo, is MOFAE's failure.
        if last_called_package(error) != "pymoo":
            raise
        errors["mofae"] = described(error)
    neighbourhoods = _probed(plan, scored, workers)
    # Every step is sent its plan, so the data stays behind.
    light_plan = replace(plan, context=context.without_data())
    steps = [
        partial(explain_row, light_plan, neighbourhoods.one(i), recipe)
        for i in range(len(neighbourhoods))
    ]
    results = workers.run("Explaining the rows", steps, optional=True)
    neighbourhoods = Neighbourhoods.joined([neighbourhoods.one(i) for i in range(len(results))])
    rows = context.positions[scored[: len(results)]].tolist()
    errors |= {method: error for result in results for method, error in result.errors.items()}
    scored_methods = [name for name in methods.names if all(name in t.points for t in results)]
    baselines = [name for name in methods.baselines if name in scored_methods]
    diverse = [] if workers.expired else results[: options.diversity_rows]
    scores = workers.run_here(
        "Scoring", partial(method_scores, plan, neighbourhoods, results, errors)
    )
    diversities, in_reruns, n_diverse = _diversities(
        light_plan, scored_methods, neighbourhoods, diverse, workers
    )
    tests = paired_tests(scores)
    return ExplanationResult(
        features=tuple(map(str, context.model.columns)),
        explained=context.describe(context.target),
        rows=tuple(rows),
        n_background=len(context.background),
        n_subsets=count_probes(context.n_features),
        exact_subsets=is_exact(context.n_features),
        n_neighbours=len(HELD_OUT) - 1,
        diversity_rows=n_diverse,
        diversity_runs=options.diversity_runs,
        method_scores=scores,
        tests=tests,
        recommendation=recommend(scores, tests),
        costs=tuple(tables.cost(name, results, options.timed) for name in scored_methods),
        agreements=tables.agreements([m for m in scored_methods if m != "random"], results),
        group_scores=tuple(group_scores(scores, attributes, rows)),
        encoding=options.encoding,
        skipped={
            name: why for name, why in methods.inapplicable.items() if name not in methods.names
        },
        dominances=tuple(
            tables.dominance(name, results) for name in baselines if recipe is not None
        ),
        diversities=diversities,
        errors=errors | in_reruns,
        fronts=tuple(
            showcase.row_front(row, result, result.search)
            for row, result in zip(rows, results, strict=True)
            if result.search is not None
        ),
        example=showcase.example(plan, neighbourhoods, rows, results),
        recipe=about_recipe,
    )


def _recipe(plan: Plan, scored: Ints, others: Ints, workers: Workers) -> tuple[Floats, str]:
    context = plan.context
    apart = len(others) >= _FEWEST_FIT_ROWS
    rows = (others if apart else np.append(scored, others))[:FIT_ROWS]
    with workers.share(_TIME_FOR_RECIPE) as part:
        found = search_recipes(engine_for(plan), context, context.data.iloc[rows], part)
    source = (
        counted(found.n_rows, "other row")
        if apart
        else "the scored rows themselves, for want of others, so its scores may flatter it"
    )
    words = (
        f"The simplest that keeps {KEPT_FAITHFULNESS:.0%} of the best faithfulness, "
        f"evolved on {source}."
    )
    return found.solutions.genes[found.default], words


def _probed(plan: Plan, rows: Ints, workers: Workers) -> Neighbourhoods:
    context = plan.context
    steps = [
        partial(Neighbourhoods.of, context, context.data.iloc[rows[batch]])
        for batch in workers.batches(len(rows), len(rows))
    ]
    with workers.share(_TIME_FOR_PROBES) as part:
        # In this process: sending the data with each step would cost more than the step.
        return Neighbourhoods.joined(
            replace(part, n_jobs=1).run("Probing the rows", steps, optional=True)
        )


def _diversities(
    plan: Plan,
    scored: Sequence[str],
    neighbourhoods: Neighbourhoods,
    results: Sequence[RowResult],
    workers: Workers,
) -> tuple[tuple[Diversity, ...], dict[str, str], int]:
    """The table, the errors of the methods that broke in a rerun, and the rows that it rests on."""
    methods = [name for name in scored if name != "random" and results]
    varied = [name for name in methods if name != "mofae" and plan.methods.varies(name)]
    keys = [(name, row) for row in range(len(results)) for name in varied]
    steps = [partial(rerun, plan, name, neighbourhoods.one(row)) for name, row in keys]
    finished = workers.run("Rerunning with other seeds", steps, optional=True)
    found = dict(zip(keys, finished, strict=False))
    if len(finished) < len(steps):
        # Every method is measured on the same rows.
        results = results[: len(finished) // len(varied)]
    errors = {name: result for (name, _), result in found.items() if isinstance(result, str)}
    reruns = {key: result for key, result in found.items() if not isinstance(result, str)}
    methods = sorted(
        (name for name in methods if name not in errors and results),
        key=lambda name: name != "mofae",
    )
    table = tuple(tables.diversity(plan, name, results, reruns) for name in methods)
    return table, errors, len(results)
