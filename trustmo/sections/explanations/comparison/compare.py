"""Runs a comparison from its plan to its result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError, ModelError, described
from trustmo.core.groups import Groups
from trustmo.core.text import counted
from trustmo.explain.cases import HELD_OUT, Cases
from trustmo.explain.mofae.recipes import KEPT_FAITHFULNESS
from trustmo.explain.mofae.searches import FIT_ROWS, search_recipes
from trustmo.explain.subsets import count_probes, is_exact
from trustmo.parallel.workers import Workers
from trustmo.results.explanations import Diversity, ExplanationResult
from trustmo.sections.explanations.comparison import showcase, tables
from trustmo.sections.explanations.comparison.advice import recommend
from trustmo.sections.explanations.comparison.contrasts import group_scores, paired_tests
from trustmo.sections.explanations.comparison.plan import Plan
from trustmo.sections.explanations.comparison.scores import method_scores
from trustmo.sections.explanations.comparison.trial import Trial, engine_for, rerun, run_trial

_FEWEST_FIT_ROWS = 10
# Of the time that is left. Explaining a row costs several times as much as probing it.
_TIME_FOR_RECIPE, _TIME_FOR_PROBES = 0.5, 0.25


def compare(plan: Plan, workers: Workers, attributes: Sequence[Groups] = ()) -> ExplanationResult:
    context, options, lineup = plan.context, plan.options, plan.lineup
    scored, others = np.split(context.across_classes(), [options.n_rows])
    recipe, about_recipe, errors = None, "", dict(plan.errors)
    try:
        if plan.with_mofae:
            recipe, about_recipe = _recipe(plan, scored, others, workers)
    except (InputError, ModelError):
        raise
    except Exception as error:
        errors["mofae"] = described(error)
    cases = _probed(plan, scored, workers)
    light = replace(plan, context=context.without_data())
    steps = [partial(run_trial, light, cases.one(i), recipe) for i in range(len(cases))]
    trials = workers.run("Explaining the rows", steps, optional=True)
    cases = Cases.joined([cases.one(i) for i in range(len(trials))])
    rows = context.positions[scored[: len(trials)]].tolist()
    errors |= {method: error for trial in trials for method, error in trial.errors.items()}
    scored_methods = [name for name in lineup.names if all(name in t.points for t in trials)]
    baselines = [name for name in lineup.baselines if name in scored_methods]
    diverse = [] if workers.expired else trials[: options.diversity_rows]
    scores = workers.run_here("Scoring", partial(method_scores, plan, cases, trials, errors))
    diversities, in_reruns, n_diverse = _diversities(light, scored_methods, cases, diverse, workers)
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
        costs=tuple(tables.cost(name, trials, options.timed) for name in scored_methods),
        agreements=tables.agreements([m for m in scored_methods if m != "random"], trials),
        group_scores=tuple(group_scores(scores, attributes, rows)),
        encoding=options.encoding,
        skipped={
            name: why for name, why in lineup.inapplicable.items() if name not in lineup.names
        },
        dominances=tuple(
            tables.dominance(name, trials) for name in baselines if recipe is not None
        ),
        diversities=diversities,
        errors=errors | in_reruns,
        fronts=tuple(
            showcase.row_front(row, trial, trial.search)
            for row, trial in zip(rows, trials, strict=True)
            if trial.search is not None
        ),
        example=showcase.example(plan, cases, rows, trials),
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


def _probed(plan: Plan, rows: Ints, workers: Workers) -> Cases:
    context = plan.context
    steps = [
        partial(Cases.of, context, context.data.iloc[rows[batch]])
        for batch in workers.batches(len(rows), len(rows))
    ]
    with workers.share(_TIME_FOR_PROBES) as part:
        # In this process: sending the data with each step would cost more than the step.
        return Cases.joined(replace(part, n_jobs=1).run("Probing the rows", steps, optional=True))


def _diversities(
    plan: Plan, scored: Sequence[str], cases: Cases, trials: Sequence[Trial], workers: Workers
) -> tuple[tuple[Diversity, ...], dict[str, str], int]:
    """The table, the errors of the methods that broke in a rerun, and the rows that it rests on."""
    methods = [name for name in scored if name != "random" and trials]
    varied = [name for name in methods if name != "mofae" and plan.lineup.varies(name)]
    keys = [(name, row) for row in range(len(trials)) for name in varied]
    steps = [partial(rerun, plan, name, cases.one(row)) for name, row in keys]
    results = workers.run("Rerunning with other seeds", steps, optional=True)
    found = dict(zip(keys, results, strict=False))
    if len(results) < len(steps):
        # Every method is measured on the same rows.
        trials = trials[: len(results) // len(varied)]
    errors = {name: result for (name, _), result in found.items() if isinstance(result, str)}
    reruns = {key: result for key, result in found.items() if not isinstance(result, str)}
    methods = sorted(
        (name for name in methods if name not in errors and trials),
        key=lambda name: name != "mofae",
    )
    table = tuple(tables.diversity(plan, name, trials, reruns) for name in methods)
    return table, errors, len(trials)
