"""Each method's mean scores over the rows, with intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from trustmo.core.arrays import Floats
from trustmo.explain.custom import CustomExplainer
from trustmo.measures.qualities import OBJECTIVES, QUALITIES
from trustmo.results.explanations import MethodScore
from trustmo.results.record import Estimate
from trustmo.sections.explanations.comparison.explaining import RowResult
from trustmo.sections.explanations.comparison.plan import Plan

CONFIDENCE = 0.95

Ranges = dict[str, tuple[float, float]]
_RANGES: Ranges = {
    "faithfulness": (-1, 1),
    "sensitivity": (0, np.inf),
    "complexity": (0, np.inf),
    "effective_features": (1, np.inf),
}


def method_scores(
    plan: Plan, results: Sequence[RowResult], errors: Mapping[str, str]
) -> tuple[MethodScore, ...]:
    context = plan.context
    widest = 1 if context.values.unit in ("probability", "decision") else np.inf
    ranges = _RANGES | {
        "complexity": (0, np.log(context.n_features)),
        "effective_features": (1, context.n_features),
        "deletion": (-widest, widest),
    }
    scores = []
    for method in plan.methods.names:
        failures = [result.failures[method] for result in results if method in result.failures]
        if method in errors:
            scores.append(_unscored(method, "failed: see the findings", len(results)))
            continue
        if reason := plan.methods.inapplicable.get(method) or next(iter(failures), ""):
            scores.append(_unscored(method, f"not applicable: {reason}", len(results)))
            continue
        points = np.array([result.points[method] for result in results])
        by_row = dict(zip(OBJECTIVES, points.T, strict=True))
        by_row["effective_features"] = np.exp(by_row["complexity"])
        by_row["deletion"] = np.array([result.deletion[method] for result in results])
        silent = np.isnan(by_row["complexity"])
        means = {name: _mean(name, values, silent, ranges) for name, values in by_row.items()}
        faithfulness, form = means["faithfulness"], plan.methods.exact_forms.get(method)
        scores.append(
            MethodScore(
                method=method,
                means=means,
                by_row={name: tuple(values.tolist()) for name, values in by_row.items()},
                note=_reading(plan, method) if faithfulness.defined else faithfulness.note,
                exact_form=None if form is None else (form.title, form.meaning),
            )
        )
    return tuple(scores)


def _reading(plan: Plan, method: str) -> str:
    explain = plan.methods.baselines.get(method)
    if not isinstance(explain, CustomExplainer):
        return ""
    notes, context = [], plan.context
    if explain.fixed_class is not None:
        notes.append(f"read as explaining “{explain.fixed_label}” for every row")
    if not explain.calls_predict and context.model.kind == "probability" != context.values.unit:
        notes.append(
            f"never calls predict, and is scored in {context.values.unit}: "
            'if it explains probabilities, set output="probability"'
        )
    return "; ".join(notes)


def _unscored(method: str, note: str, n_rows: int) -> MethodScore:
    return MethodScore(
        method=method,
        means=dict.fromkeys(QUALITIES, Estimate(note=note)),
        by_row=dict.fromkeys(QUALITIES, (np.nan,) * n_rows),
        note=note,
    )


def _mean(quality: str, values: Floats, silent: np.ndarray, ranges: Ranges) -> Estimate:
    undefined = np.isnan(values)
    note = ""
    if undefined.any():
        other = "no neighbours" if quality == "sensitivity" else "the model is flat"
        causes = {"the attribution is all 0": undefined & silent, other: undefined & ~silent}
        reasons = "; ".join(reason for reason, rows in causes.items() if rows.any())
        note = f"undefined on {undefined.sum()} of {len(values)} rows: {reasons}"
    if undefined.all():
        return Estimate(note=note)
    return bounded_mean(quality, values, note, ranges)


def bounded_mean(
    quality: str, values: Floats, note: str = "", ranges: Ranges = _RANGES
) -> Estimate:
    value, low, high = np.clip(mean_interval(values), *ranges.get(quality, (-np.inf, np.inf)))
    return Estimate(value=value, low=low, high=high, note=note)


def mean_interval(values: Floats, confidence: float = CONFIDENCE) -> tuple[float, float, float]:
    """The mean of the values that are defined, and Student's interval for it."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return (float(known[0]) if len(known) else np.nan), np.nan, np.nan
    half = stats.t.ppf((1 + confidence) / 2, len(known) - 1) * known.std(ddof=1) / len(known) ** 0.5
    return float(known.mean()), float(known.mean() - half), float(known.mean() + half)
