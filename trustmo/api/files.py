"""Runs an audit on the files that a job names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from trustmo.api.audit import audit
from trustmo.api.chunks import audit_chunks
from trustmo.api.jobs import Job
from trustmo.api.notes import with_notes
from trustmo.api.predictions import audit_predictions
from trustmo.api.result import Audit
from trustmo.core.errors import InputError, TrustmoError
from trustmo.core.labels import plain_label
from trustmo.core.text import folded
from trustmo.core.wrapping import fitted_names
from trustmo.fairness.causal import CausalGraph
from trustmo.io.grid import read_grid
from trustmo.io.lines import Wanted
from trustmo.io.models import known_levels
from trustmo.io.sheet import Sheet, matching

_SHARED = ("limit", "confidence", "bands", "intersections", "data_note", "title")


def audit_file(
    job: Job, model: Any = None, n_jobs: int | None = None, progress: bool = False
) -> Audit:
    inputs = (fitted_names(model) if model is not None else None) or job.features
    job = _spelled_alike(job, inputs)
    if job.chunked:
        return _in_chunks(job, progress)
    roles = [name for name in (job.target, job.prediction, job.score, job.weight) if name]
    others = not inputs and (job.all_features or model is not None)
    wanted = Wanted([*roles, *job.sensitive, *job.legitimate, *inputs], others)
    sheet = Sheet(read_grid(job.data, wanted, job.encoding, job.sheet), job.decimal)
    if others:
        inputs = [name for name in sheet.table.columns if name not in roles]
    levels = {} if model is None else known_levels(model, inputs)
    features = pd.DataFrame({name: sheet.feature(name, levels.get(name, ())) for name in inputs})
    if others and getattr(model, "n_features_in_", len(inputs)) != len(inputs):
        raise InputError(
            f"The model takes {model.n_features_in_} unnamed columns, and the file has "
            f"{len(inputs)} that could be meant. Name them in order with --feature."
        )

    known = getattr(model, "classes_", None)
    classes = [] if known is None else [plain_label(label) for label in known]
    names = [name for name in (job.target, job.prediction) if name]
    typed = [word for word in (job.favorable, job.positive) if isinstance(word, str)]
    labels = dict(zip(names, sheet.labels(names, classes, typed), strict=True))
    seen = classes or [label for column in labels.values() for label in column.unique()[:1_000]]
    groups = {name: sheet.groups(name, levels.get(name, ())) for name in job.sensitive}
    graph = job.causal_graph
    options = {
        "sensitive_features": groups,
        "favorable_label": matching(job.favorable, seen),
        "pos_label": matching(job.positive, seen),
        "sample_weight": sheet.numbers(job.weight) if job.weight else None,
        "legitimate_features": {name: sheet.groups(name) for name in job.legitimate} or None,
        "causal_graph": graph and CausalGraph(**dict(graph)),
        "reference": {
            name: matching(group, groups[name].unique() if name in groups else [group])
            for name, group in job.reference.items()
        },
        "random_state": job.seed,
        **job.model_dump(include={"threshold", "task", *_SHARED}, exclude_none=True),
    }
    truth, predicted = labels.get(job.target or ""), labels.get(job.prediction or "")
    score = sheet.numbers(job.score) if job.score else None
    training = _training(job, inputs, levels, classes, typed, groups, sheet.notes)
    try:
        if model is None:
            result = audit_predictions(
                truth, predicted, y_score=score, X=features if inputs else None, **options
            )
        else:
            result = audit(
                model,
                features,
                truth,
                explainers=job.explainers,
                reason_codes=job.reason_codes,
                time_limit=job.time_limit,
                **training,
                n_jobs=n_jobs,
                progress=progress,
                **options,
            )
    except TrustmoError as error:
        raise type(error)(_in_job_terms(str(error), job)) from error
    return with_notes(result, sheet.notes)


def _training(
    job: Job,
    inputs: Sequence[str],
    levels: Mapping[str, Sequence[Any]],
    classes: Sequence[Any],
    typed: Sequence[str],
    groups: Mapping[str, pd.Series],
    notes: list[str],
) -> dict[str, Any]:
    """The training file's columns, in the spellings of the audited file."""
    if job.train is None:
        return {}
    if job.target is None:
        raise InputError("The search for alternatives needs --target.")
    sheet = Sheet(
        read_grid(job.train, Wanted([job.target, *job.sensitive, *inputs]), job.encoding),
        job.decimal,
    )
    training = {
        "X_train": pd.DataFrame(
            {name: sheet.feature(name, levels.get(name, ())) for name in inputs}
        ),
        "y_train": sheet.labels([job.target], classes, typed)[0],
        "sensitive_train": {name: sheet.groups(name, own.unique()) for name, own in groups.items()},
    }
    notes += [f"In the training file: {note}" for note in sheet.notes]
    return training


def _in_chunks(job: Job, progress: bool) -> Audit:
    try:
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
                include={"reference", "encoding", "decimal", *_SHARED}, exclude_none=True
            ),
        )
    except TrustmoError as error:
        raise type(error)(_in_job_terms(str(error), job)) from error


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
    return job.model_copy(update=update)


def _in_job_terms(message: str, job: Job) -> str:
    """Errors name Python's parameters; here the user gave flags and columns."""
    for old, new in (
        ("Pass them as y_score", "Pass that column as --score"),
        ("set task to", "set --task to"),
        ("Set task to", "Set --task to"),
        ("Give the threshold", "Give the --threshold"),
    ):
        message = message.replace(old, new)
    columns = {
        "y_true": job.target,
        "y_pred": job.prediction,
        "y_score": job.score,
        "sample_weight": job.weight,
    }
    terms = {name: f"the column {column!r}" for name, column in columns.items() if column}
    terms |= {"favorable_label": "--favorable", "pos_label": "--positive"}
    message = re.sub(rf"(?<!')\b({'|'.join(terms)})\b(?!')", lambda found: terms[found[1]], message)
    return re.sub("^the column", "The column", message)
