"""Runs the search on the training rows, and scores what it found on the audited ones."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from trustmo.core.arrays import Bools, Floats
from trustmo.core.errors import ModelError, described
from trustmo.core.seeds import child_seed, stream
from trustmo.core.types import EstimatorLike, TableLike
from trustmo.ensemble.base import seeded_clone
from trustmo.ensemble.fair.classifier import FairEnsembleClassifier, fit_as_alternative
from trustmo.ensemble.fair.grouped import GroupedRows
from trustmo.ensemble.fair.measures import MAXIMISED, OF_ALL, needs_outcomes, of_counts
from trustmo.ensemble.fair.objectives import Objectives
from trustmo.ensemble.fair.scoring import Scorer
from trustmo.models.model import Model
from trustmo.optimize.reduction import FEWEST_POINTS, ncie_matrix
from trustmo.optimize.selection import diverse_subset
from trustmo.parallel.workers import Workers
from trustmo.results.alternatives import Alternative, AlternativesResult, Link, Point, SearchLog
from trustmo.sections.alternatives.paired import paired_changes
from trustmo.sections.alternatives.plan import AlternativesPlan

# For each objective, the best ensemble within each of these costs in accuracy is put forward.
COSTS = (0.005, 0.02)
_ALSO_REPORTED = (
    "demographic_parity",
    "equalized_odds",
    "equal_opportunity",
    "predictive_parity",
    "accuracy_equality",
    "class_recall",
)
_MOST_POINTS = 80  # More would crowd the report's chart.


class _AsEstimator(ClassifierMixin, BaseEstimator):
    """A model that cannot be retrained."""

    def __init__(self, model: Model) -> None:
        self.model, self.classes_ = model, np.array(model.classes)

    def decision_function(self, table: pd.DataFrame) -> Floats:
        outputs = self.model.outputs(table)
        if self.model.kind == "probability":
            outputs = np.log(np.maximum(outputs, 1e-4))
        return outputs[:, 1] - outputs[:, 0]


def search(plan: AlternativesPlan, alpha: float, seed: int, workers: Workers) -> AlternativesResult:
    retrainable = _retrainable(plan.model)
    try:
        ensemble = _fitted(plan, retrainable, seed, workers)
    except ModelError:
        # Its fit may need more than rows, such as a set for early stopping.
        if not retrainable:
            raise
        retrainable = False
        ensemble = _fitted(plan, retrainable, seed, workers)
    rows = _as_input(plan.rows, plan.model, retrainable)
    optimised = [name for name in ensemble.front_.columns if name != "error"]
    reported = dict.fromkeys(["error", "selection_rate", *optimised, *_ALSO_REPORTED])
    keys = _keys(list(reported), plan.grouped)
    picks = _picks(ensemble, list(filter(plan.can_measure, optimised)) or ["error"])
    points = Objectives(tuple(ensemble.front_.columns), {}).minimised(ensemble.front_)
    shown = [*ensemble.front_.index[diverse_subset(points, _MOST_POINTS)], *picks]
    probabilities = ensemble.ensemble_probabilities(rows, list(dict.fromkeys(shown)))
    alternatives = []
    for number, (objective, cost) in picks.items():
        rng = stream(seed, "paired intervals", number)
        # Any alternative that narrows any optimised gap counts, so the intervals allow for them all.
        share = alpha / len(picks) / sum(measure in optimised for measure, _ in keys)
        # The others show what it costs, which wider intervals would hide.
        levels = {key: share if key[0] in optimised else alpha for key in keys}
        decisions = probabilities[number].to_numpy() > 0.5
        changes = paired_changes(plan, decisions, levels, optimised, rng)
        found = Alternative(ensemble=number, objective=objective, cost=cost, changes=changes)
        alternatives.append(found)
    front = _measured(probabilities.to_numpy().T > 0.5, plan, keys)
    retrained, why = _retrained(plan, retrainable, seed, workers)
    facts, measured = ensemble.search_, filter(plan.can_measure, dict(keys))
    algorithm = ensemble.algorithm
    return AlternativesResult(
        measures=keys,
        audited=_measured(plan.decisions[None], plan, keys)[0],
        front=front,
        alternatives=alternatives,
        retrained=_measured(retrained, plan, keys) if len(retrained) else (),
        retraining_note=why,
        links=_links(ensemble, [name for name in measured if name != "selection_rate"]),
        log=SearchLog(
            objectives=tuple(ensemble.front_.columns),
            algorithm=algorithm if isinstance(algorithm, str) else type(algorithm).__name__,
            population=ensemble.population_size,
            generations=facts["generations"],
            members_tried=facts["members_tried"],
            ensembles=len(ensemble.measures_),
            timed_out=facts["timed_out"],
            rows=facts["rows"] | {"comparison": len(plan.rows)},
            n_unlabelled=int((~plan.known).sum()),
            n_inferred=plan.n_inferred,
            folds=ensemble.cv if retrainable else 0,
            threshold=facts["threshold"],
            min_class_rows=ensemble.min_class_rows,
            ignored_groups=facts["ignored_groups"],
            attributes_as_inputs=list(map(str, plan.train.columns[plan.protected])),
        ),
    )


def _retrainable(model: Model) -> bool:
    """A frozen predictor anywhere inside has seen every fold."""
    source = model.source
    if not hasattr(source, "get_params") or model.kind == "decision":
        return False
    # Refits are fed and read as plain estimators, which these are not.
    own_scores = getattr(model.output_function, "__self__", None) is source
    special_input = model.call.sparse_type or model.call.categories
    if special_input or not own_scores or not hasattr(source, "classes_"):
        return False
    parts = (source, *source.get_params().values())
    frozen = any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts)
    return not frozen and not has_fit_parameter(source, "sensitive_features")


def _as_input(rows: pd.DataFrame, model: Model, retrainable: bool) -> TableLike:
    if retrainable and model.call.array_dtype is not None:
        return model.call.model_input(rows)
    return rows


def _fitted(
    plan: AlternativesPlan, retrainable: bool, seed: int, workers: Workers
) -> FairEnsembleClassifier:
    estimator = plan.model.source if retrainable else _AsEstimator(plan.model)
    ensemble = clone(plan.ensemble).set_params(
        estimator=estimator, prefit=not retrainable, random_state=seed
    )
    train = _as_input(plan.train, plan.model, retrainable)
    groups = {name: column.to_numpy() for name, column in plan.groups.items()}
    cut = _own_cut(plan, estimator, train is plan.train)
    return fit_as_alternative(ensemble, train, plan.labels, groups, workers, cut, plan.protected)


def _own_cut(plan: AlternativesPlan, estimator: EstimatorLike, named: bool) -> float | None:
    """Alternatives keep the model's operating point, or a moved cut would pass for a fairer model."""
    rows, positive = plan.train.iloc[:: 1 + len(plan.train) // 20_000], plan.ensemble.pos_label
    logits = Scorer((estimator,), positive, None, named).logits(rows)
    chosen = plan.model.decisions(rows) == (plan.model.classes or ()).index(positive)
    if chosen.all() or not chosen.any():
        return None
    below, above = logits[~chosen].max(), logits[chosen].min()
    return 0.0 if below <= 0 <= above else float(below + above) / 2


def _keys(measures: list[str], grouped: GroupedRows) -> list[tuple[str, str | None]]:
    of_groups = [name for name in measures if name not in OF_ALL]
    gaps = [(name, attribute) for attribute in grouped.partitions for name in of_groups]
    return [*((name, None) for name in measures if name in OF_ALL), *gaps]


def _picks(ensemble: FairEnsembleClassifier, objectives: list[str]) -> dict[int, tuple[str, float]]:
    """Chosen on the selection rows alone."""
    picks: dict[int, tuple[str, float]] = {}
    best = ensemble.measures_["error"].min()
    for objective in objectives:
        by = "error" if ensemble.measures_[objective].isna().all() else objective
        # Each further alternative widens every interval, so many objectives get one cost each.
        for cost in COSTS if len(objectives) <= 3 else COSTS[:1]:
            picks.setdefault(ensemble.select(by, error=best + cost).selected_, (objective, cost))
    return picks


def _measured(
    decisions: Bools, plan: AlternativesPlan, keys: list[tuple[str, str | None]]
) -> list[Point]:
    grouped, known = plan.grouped, np.flatnonzero(plan.known)
    everyone, labelled = grouped.counts(decisions), grouped[known].counts(decisions[:, known])
    table = np.full((len(decisions), len(keys)), np.nan)
    for index, (name, attribute) in enumerate(keys):
        if plan.can_measure(name):
            counts = labelled if needs_outcomes(name) else everyone
            table[:, index] = of_counts(name, counts, grouped, attribute)
    return [tuple(row) for row in table.round(6).tolist()]


def _retrained(
    plan: AlternativesPlan, retrainable: bool, seed: int, workers: Workers
) -> tuple[Bools, str]:
    nothing = np.empty((0, len(plan.rows)), dtype=bool)
    if not retrainable:
        return nothing, "the model cannot be retrained from here"
    if not any(name.endswith("random_state") for name in plan.model.source.get_params()):
        return nothing, "the model takes no seed"
    seeds = [child_seed(seed, "retraining", run) for run in range(plan.retrain_seeds)]
    steps = [partial(_refitted, plan, each) for each in seeds]
    found = workers.run("Retraining with other seeds", steps, optional=True)
    return (np.array(found), "") if found else (nothing, "no seeds were asked for")


def _refitted(plan: AlternativesPlan, seed: int) -> Bools:
    model = plan.model
    try:
        again = seeded_clone(model.source, seed, replace=True)
        again = again.fit(model.call.model_input(plan.train), plan.labels)
    except Exception as error:
        raise ModelError(f"The model could not be retrained: {described(error)}") from error
    outputs = again.predict_proba if model.kind == "probability" else again.decision_function
    labels = again.predict if model.label_function else None
    twin = replace(model, output_function=outputs, label_function=labels)
    return twin.decisions(plan.rows) == (model.classes or ()).index(plan.ensemble.pos_label)


def _links(ensemble: FairEnsembleClassifier, names: list[str]) -> list[Link]:
    table = ensemble.measures_.loc[ensemble.front_.index, names].dropna(axis=1)
    if len(table) < FEWEST_POINTS:
        return []
    matrix = ncie_matrix(table * np.where(table.columns.isin(MAXIMISED), -1, 1))
    pairs = combinations(enumerate(table.columns), 2)
    return [Link(first=a, second=b, ncie=round(matrix[i, j], 6)) for (i, a), (j, b) in pairs]
