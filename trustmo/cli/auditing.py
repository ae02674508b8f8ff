"""`trustmo audit` and `trustmo run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trustmo.cli.outputs import FILE, Delivery, given_options, pairs, report_options, together
from trustmo.core.errors import InputError

if TYPE_CHECKING:
    from trustmo.auditing.jobs import Job

_running_options = together(
    report_options,
    click.option("--json", "json_out", type=FILE, help="Also save the result as JSON."),
    click.option(
        "--trust", multiple=True, metavar="TYPE", help="A further type to trust in a skops file."
    ),
    click.option(
        "--allow-pickle",
        is_flag=True,
        help="Open a pickle or joblib file, which runs any code in it.",
    ),
    click.option(
        "--jobs", type=int, default=-1, help="Processes for the long work.  [default: all cores]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run the long work on this Dask cluster."),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="Start no more optional work after this.",
    ),
)


@click.command()
@click.argument("data", type=FILE)
@click.option(
    "--target", metavar="COL", help="True outcomes. Without them, only selection is compared."
)
@click.option(
    "--sensitive",
    metavar="COL",
    multiple=True,
    required=True,
    help="An attribute; repeat for more.",
)
@click.option("--favorable", metavar="LABEL", help="The outcome that people want.")
@click.option("--positive", metavar="LABEL", help="The class that scores, TPR and FPR refer to.")
@click.option("--prediction", metavar="COL", help="Stored predictions.")
@click.option("--score", metavar="COL", help="Stored scores, rising with the positive class.")
@click.option(
    "--model",
    type=FILE,
    help="A fitted model, as a skops, ONNX, XGBoost, LightGBM or CatBoost file.",
)
@click.option("--threshold", type=float, help="Predict the positive class from this score up.")
@click.option(
    "--task", type=click.Choice(["classification", "regression"]), help="Where it could be either."
)
@click.option("--weight", metavar="COL", help="Sample weights.")
@click.option(
    "--legitimate", metavar="COL", multiple=True, help="Also compare people alike on this."
)
@click.option(
    "--feature",
    "features",
    metavar="COL",
    multiple=True,
    help="A column to search for proxies and subgroups.",
)
@click.option("--all-features", is_flag=True, help="Take every other column as a feature.")
@click.option(
    "--bands",
    metavar="COL=25,40",
    multiple=True,
    callback=pairs,
    help="Where to cut a numeric column.",
)
@click.option(
    "--reference",
    metavar="COL=GROUP",
    multiple=True,
    callback=pairs,
    help="The group to compare with.",
)
@click.option("--intersections/--no-intersections", default=True, help="Cross the attributes.")
@click.option("--limit", type=float, help="The smallest acceptable ratio.  [default: 0.8]")
@click.option("--confidence", type=float, help="The level of intervals.  [default: 0.95]")
@click.option(
    "--correction",
    type=click.Choice(["audit", "attribute"]),
    help="What the error rate covers: the whole audit, or each attribute.",
)
@click.option(
    "--unknown",
    metavar="VALUE",
    multiple=True,
    help="A further value that means that the group is not known, or COL=VALUE for one attribute.",
)
@click.option(
    "--max-missing",
    type=float,
    metavar="SHARE",
    help="With more of a group's data unknown than this, a check cannot pass.",
)
@click.option(
    "--better", type=click.Choice(["lower", "higher"]), help="Which way an amount favours a person."
)
@click.option(
    "--explainer",
    "explainers",
    metavar="NAME",
    multiple=True,
    help="With a model: a method to run, or none.",
)
@click.option(
    "--train", type=FILE, help="With a model: its training data, to search for alternatives."
)
@click.option(
    "--reason-codes", is_flag=True, help="With a model: sum up the reasons for declining."
)
@click.option(
    "--chunked", is_flag=True, help="Count predicted labels piece by piece, for a file of any size."
)
@click.option("--title", help="The report's heading.")
@click.option("--seed", type=int, help="Seeds samples and searches.  [default: 0]")
@click.option("--encoding", help="A text file's encoding.  [default: utf-8]")
@click.option(
    "--separator", metavar="CHAR", help="What parts a text file's cells: a character, tab or space."
)
@click.option("--columns", metavar="A,B,C", help="Every column's name, if there is no header row.")
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, where the file leaves doubt.",
)
@click.option("--sheet", help="The sheet of a workbook.")
@_running_options
def audit(
    trust: Sequence[str], allow_pickle: bool, jobs: int, scheduler: str | None, **options: Any
) -> None:
    """Audit the predictions, scores or model for the rows in DATA.

    DATA is a CSV, TSV, Excel or Parquet file. Give --prediction, --score or both; or --model.
    """
    from trustmo.auditing.jobs import Job
    from trustmo.io.documents import validated

    given = given_options(options)
    if given.get("explainers") == ("none",):
        given["explainers"] = []
    _perform(validated(given, Job, "Bad options"), trust, allow_pickle, jobs, scheduler)


@click.command()
@click.argument("recipe", type=FILE)
@_running_options
def run(
    recipe: Path,
    trust: Sequence[str],
    allow_pickle: bool,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Run the audit that a TOML recipe describes. Options replace the recipe's own."""
    from trustmo.auditing.jobs import Job

    job, given = Job.from_toml(recipe), given_options(options)
    job = job.model_copy(update=given | {"text": job.text | given.get("text", {})})
    _perform(job, trust, allow_pickle, jobs, scheduler, recipe)


def _perform(
    job: "Job",
    trust: Sequence[str],
    allow_pickle: bool,
    jobs: int,
    scheduler: str | None,
    recipe: Path | None = None,
) -> None:
    deliver = Delivery(job, [job.data, job.train, job.model, recipe])
    if job.model is None and (trust or allow_pickle):
        raise InputError("--trust and --allow-pickle apply to a model file, and none was given.")
    if job.model is None and job.time_limit is not None:
        click.echo(
            "Warning: the time limit has no effect without a model. It cuts explanations, "
            "alternatives and reason codes, and the fairness checks always run in full.",
            err=True,
        )

    from trustmo.auditing.files import audit_file
    from trustmo.models.loading import load_model
    from trustmo.parallel.cluster import on_cluster

    model = None if job.model is None else load_model(job.model, trust, allow_pickle)
    with on_cluster(scheduler):
        result = audit_file(job, model, jobs, progress=True)
    deliver(result)
