"""`trustmo audit` and `trustmo run`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trustmo.core.errors import InputError
from trustmo.io.atomic import check_outputs

if TYPE_CHECKING:
    from trustmo.api.jobs import Job

FILE = click.Path(path_type=Path)


def _pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any]:
    pairs = [text.partition("=") for text in given]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name: value.split(",") if option.name == "bands" else value for name, _, value in pairs}


def _running_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--out", type=FILE, help="Where to write the HTML report."),
        click.option("--json", "json_out", type=FILE, help="Also save the result as JSON."),
        click.option(
            "--trust",
            multiple=True,
            metavar="TYPE",
            help="A further type to trust in a skops file.",
        ),
        click.option(
            "--allow-pickle",
            is_flag=True,
            help="Open a pickle or joblib file, which runs any code in it.",
        ),
        click.option(
            "--jobs", type=int, default=-1, help="Processes for explanations.  [default: all cores]"
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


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
@click.option("--model", type=FILE, help="A fitted model, as a skops or ONNX file.")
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
    callback=_pairs,
    help="Where to cut a numeric column.",
)
@click.option(
    "--reference",
    metavar="COL=GROUP",
    multiple=True,
    callback=_pairs,
    help="The group to compare with.",
)
@click.option("--intersections/--no-intersections", default=True, help="Cross the attributes.")
@click.option("--limit", type=float, help="The smallest acceptable ratio.  [default: 0.8]")
@click.option("--confidence", type=float, help="The level of intervals.  [default: 0.95]")
@click.option(
    "--explainer",
    "explainers",
    metavar="NAME",
    multiple=True,
    help="With a model: a method to run, or none.",
)
@click.option("--title", help="The report's heading.")
@click.option("--seed", type=int, help="Seeds samples and searches.  [default: 0]")
@click.option("--encoding", help="A text file's encoding.  [default: utf-8]")
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, where the file leaves doubt.",
)
@click.option("--sheet", help="The sheet of a workbook.")
@_running_options
def audit(trust: Sequence[str], allow_pickle: bool, jobs: int, **options: Any) -> None:
    """Audit the predictions, scores or model for the rows in DATA.

    DATA is a CSV, TSV, Excel or Parquet file. Give --prediction, --score or both; or --model.
    """
    from trustmo.api.jobs import Job
    from trustmo.io.documents import validated

    given = {name: value for name, value in options.items() if value is not None and value != ()}
    if given.get("explainers") == ("none",):
        given["explainers"] = []
    _perform(validated(given, Job, "Bad options"), trust, allow_pickle, jobs)


@click.command()
@click.argument("recipe", type=FILE)
@_running_options
def run(
    recipe: Path, trust: Sequence[str], allow_pickle: bool, jobs: int, **outputs: Path | None
) -> None:
    """Run the audit that a TOML recipe describes."""
    from trustmo.api.jobs import Job

    given = {name: path for name, path in outputs.items() if path is not None}
    _perform(Job.from_toml(recipe).model_copy(update=given), trust, allow_pickle, jobs, recipe)


def _perform(
    job: "Job", trust: Sequence[str], allow_pickle: bool, jobs: int, recipe: Path | None = None
) -> None:
    check_outputs([job.out, job.json_out], [job.data, job.model, recipe])
    if job.model is None and (trust or allow_pickle):
        raise InputError("--trust and --allow-pickle apply to a model file, and none was given.")
    from trustmo.api.files import audit_file
    from trustmo.io.models import load_model

    model = None if job.model is None else load_model(job.model, trust, allow_pickle)
    result = audit_file(job, model, jobs, progress=True)
    saved = None if job.json_out is None else result.save(job.json_out)
    report = Path(result.to_html(job.out))
    click.echo(f"{result}\n\nReport: {report.resolve()}")
    if saved:
        click.echo(f"Result: {saved.resolve()}")
