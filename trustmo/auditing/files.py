"""Runs an audit on the files that a job names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from trustmo.auditing.audit import audit
from trustmo.auditing.chunks import audit_chunks
from trustmo.auditing.jobs import Job, Word
from trustmo.auditing.notes import with_notes
from trustmo.auditing.predictions import audit_predictions
from trustmo.auditing.result import Audit
from trustmo.core.errors import InputError, TrustmoError
from trustmo.core.labels import plain_label
from trustmo.core.text import folded
from trustmo.core.unknowns import Unknowns
from trustmo.fairness.causal import CausalGraph
from trustmo.io.columns import Columns, matching
from trustmo.io.header import unpunctuated
from trustmo.io.tables import DataFile
from trustmo.models.adapters import adapted
from trustmo.models.adapters.lightgbm_model import is_lightgbm
from trustmo.models.adapters.scikit_learn import first_step
from trustmo.models.adapters.xgboost_model import is_xgboost
from trustmo.models.inputs import fitted_names, fitted_width
from trustmo.models.loading import known_levels, text_columns

_SHARED = (
    "limit",
    "confidence",
    "correction",
    "unknown",
    "max_missing",
    "bands",
    "intersections",
    "data_note",
    "title",
)
_TEXT_FORMAT = ("encoding", "separator", "columns")
# The parameters whose flag is not simply their name.
_FLAGS = {
    "y_true": "--target",
    "y": "--target",
    "y_pred": "--prediction",
    "y_score": "--score",
    "sample_weight": "--weight",
    "favorable_label": "--favorable",
    "pos_label": "--positive",
}


def audit_file(
    job: Job, model: Any = None, n_jobs: int | None = None, progress: bool = False
) -> Audit:
    """The audit of the job's file. Errors name flags and columns, not Python's parameters."""
    inputs = (fitted_names(model) if model is not None else None) or job.features
    inputs = _punctuated(inputs, [*job.sensitive, *job.legitimate])
    job = _spelled_alike(job, inputs)
    try:
        if job.chunked:
            return _in_chunks(job, progress)
        return _whole(job, model, inputs, n_jobs, progress)
    except TrustmoError as error:
        error.rename(_own_names(job))
        raise


def _whole(job: Job, model: Any, inputs: list[str], n_jobs: int | None, progress: bool) -> Audit:
    roles = [name for name in (job.target, job.prediction, job.score, job.weight) if name]
    others = not inputs and (job.all_features or model is not None)
    file = _data_file(job, job.data, job.sheet)
    table = file.read([*roles, *job.sensitive, *job.legitimate, *inputs], others)
    if others:
        inputs = [name for name in table.frame.columns if name not in roles]
    read = Columns(table, job.decimal)
    levels = {} if model is None else known_levels(model, inputs)
    if others and (width := fitted_width(model)) not in (None, len(inputs)):
        raise InputError(
            f"The model takes {width} unnamed columns, and the file has "
            f"{len(inputs)} that could be meant. Name them in order with --feature."
        )

    shown = _punctuated(inputs, table.header)
    features = _features(read, model, inputs, shown)

    known = getattr(model, "classes_", None)
    classes = [] if known is None else [plain_label(label) for label in known]
    names = [name for name in (job.target, job.prediction) if name]
    given = [job.favorable, job.positive]
    labels = dict(zip(names, read.labels(names, classes, given), strict=True))
    seen = classes or [label for column in labels.values() for label in column.unique()[:1_000]]
    unknown = Unknowns.given(job.unknown)
    groups = {
        name: read.groups(name, levels.get(name, ()), unknown.of(name), cut=name in job.bands)
        for name in job.sensitive
    }
    legitimate = {name: read.groups(name, cut=name in job.bands) for name in job.legitimate}
    graph = job.causal_graph
    options = {
        "sensitive_features": groups,
        "favorable_label": matching(job.favorable, seen),
        "pos_label": matching(job.positive, seen),
        "sample_weight": read.numbers(job.weight) if job.weight else None,
        "legitimate_features": legitimate or None,
        "causal_graph": graph and CausalGraph(**dict(graph)),
        "reference": {
            name: matching(group, groups[name].unique() if name in groups else [group])
            for name, group in job.reference.items()
        },
        "random_state": job.seed,
        **job.model_dump(include={"threshold", "task", "better", *_SHARED}, exclude_none=True),
    }
    truth, predicted = labels.get(job.target or ""), labels.get(job.prediction or "")
    score = read.numbers(job.score) if job.score else None
    if model is None:
        X = features if inputs else None
        return with_notes(
            audit_predictions(truth, predicted, y_score=score, X=X, **options), read.notes
        )
    if job.train is not None:
        if job.target is None:
            raise InputError("The search for alternatives needs --target.")
        rows = _data_file(job, job.train).read([job.target, *job.sensitive, *inputs])
        train = Columns(rows, job.decimal)
        options["X_train"] = _features(train, model, inputs, shown)
        options["y_train"] = train.labels([job.target], classes, given)[0]
        options["sensitive_train"] = {
            name: train.groups(name, own.dropna().unique(), unknown.of(name), cut=name in job.bands)
            for name, own in groups.items()
        }
        read.notes += [replace(n, text=f"In the training file: {n.text}") for n in train.notes]
    result = audit(
        model,
        features,
        truth,
        explainers=job.explainers,
        reason_codes=job.reason_codes,
        time_limit=job.time_limit,
        n_jobs=n_jobs,
        progress=progress,
        **options,
    )
    return with_notes(result, read.notes)


def _data_file(job: Job, path: Path, sheet: str | None = None) -> DataFile:
    return DataFile(path, sheet=sheet, **job.model_dump(include=set(_TEXT_FORMAT)))


def _features(read: Columns, model: Any, inputs: list[str], shown: list[str]) -> pd.DataFrame:
    levels = {} if model is None else known_levels(model, inputs)
    texts = {} if model is None else dict.fromkeys(text_columns(model, inputs), True)
    booster = is_xgboost(first := first_step(adapted(model))) or is_lightgbm(first)
    # The two boosters take no text but their levels. Other models may, without saying so.
    otherwise = False if booster else None
    columns = {n: read.feature(n, levels.get(n, ()), texts.get(n, otherwise)) for n in inputs}
    return pd.DataFrame(columns).set_axis(shown, axis=1)


def _in_chunks(job: Job, progress: bool) -> Audit:
    return audit_chunks(
        job.data,
        job.target,
        job.prediction or "",
        sensitive_features=job.sensitive,
        favorable_label=job.favorable,
        pos_label=job.positive,
        sample_weight=job.weight,
        legitimate_features=job.legitimate,
        progress=progress,
        **job.model_dump(
            include={"reference", "decimal", *_TEXT_FORMAT, *_SHARED}, exclude_none=True
        ),
    )


def _punctuated(inputs: Sequence[str], spellings: Sequence[str]) -> list[str]:
    """A model's net_income as the user's "net income", where that is all that differs."""
    own = {unpunctuated(text): text.strip() for text in spellings}
    exact = set(map(folded, spellings))
    found = []
    for name in inputs:
        text = name if folded(name) in exact else own.get(unpunctuated(name), name)
        # From the end, since ONNX puts an underscore before a leading digit.
        pairs = zip(reversed(name), reversed(text), strict=False)
        found.append("".join(new if old == "_" else old for old, new in pairs)[::-1])
    return found


def _spelled_alike(job: Job, inputs: Sequence[str]) -> Job:
    """One spelling for each column, however often and in whatever letter case it is named."""
    spelling = {folded(name): name for name in inputs}

    def one(name: str) -> str:
        return spelling.setdefault(folded(name), name.strip())

    update: dict[str, Any] = {
        key: list(dict.fromkeys(map(one, getattr(job, key)))) for key in ("sensitive", "legitimate")
    }
    update |= {
        key: one(name)
        for key in ("target", "prediction", "score", "weight")
        if (name := getattr(job, key))
    }
    update |= {
        key: {one(name): value for name, value in getattr(job, key).items()}
        for key in ("bands", "reference")
    }
    if isinstance(job.unknown, dict):
        update["unknown"] = {one(name): values for name, values in job.unknown.items()}
    elif job.unknown:
        update["unknown"] = _unknown_by_attribute(job.unknown, update["sensitive"])
    return job.model_copy(update=update)


def _unknown_by_attribute(values: list[Word], sensitive: list[str]) -> Any:
    """A value written as race=9 is for that attribute alone."""
    own: dict[str, list[Word]] = {folded(name): [] for name in sensitive}
    shared = []
    for value in values:
        name, _, code = str(value).partition("=")
        if code and folded(name) in own:
            own[folded(name)].append(code)
        else:
            shared.append(value)
    return values if shared == values else {n: [*shared, *own[folded(n)]] for n in sensitive}


def _own_names(job: Job) -> dict[str, str]:
    """What the user gave for each parameter: a column, or else a flag."""
    names = {key: f"--{key.replace('_', '-')}" for key in Job.model_fields} | _FLAGS
    for name in ("y", "y_true", "y_pred", "y_score", "sample_weight"):
        if column := getattr(job, _FLAGS[name].removeprefix("--")):
            names[name] = f"the column {column!r}"
    return names
