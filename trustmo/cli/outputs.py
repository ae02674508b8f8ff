"""What the commands write: a report, a saved audit, tables and a policy's verdict."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trustmo.cli.exits import Exit, say
from trustmo.core.errors import InputError
from trustmo.io.atomic import check_outputs, written_together

if TYPE_CHECKING:
    from trustmo.auditing.jobs import Outputs
    from trustmo.auditing.result import Reportable
    from trustmo.auditing.verdict import PolicyResult

FILE = click.Path(path_type=Path)
_EXITS = {"pass": Exit.DONE, "fail": Exit.VIOLATED, "inconclusive": Exit.INCONCLUSIVE}
Command = Callable[..., None]


def pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any]:
    split = [text.partition("=") for text in given]
    if not all(name and value for name, _, value in split):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name: value.split(",") if option.name == "bands" else value for name, _, value in split}


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, (), {})}


verdict_options = together(
    click.option("--junit", type=FILE, help="Also write the policy's verdict as JUnit XML."),
    click.option("--markdown", type=FILE, help="Also write it as a Markdown summary."),
)
report_options = together(
    click.option(
        "--out", type=FILE, help="Where to write the report: HTML, or a name ending in .pdf."
    ),
    click.option(
        "--template",
        metavar="NAME",
        help="full, eu-ai-act, nyc-ll144, fair-lending, model-card, or a file.",
    ),
    click.option(
        "--text",
        metavar="KEY=WORDS",
        multiple=True,
        callback=pairs,
        help="Your own words, such as owner=Risk.",
    ),
    click.option("--logo", type=FILE, help="An image for the report's first page."),
    click.option("--csv", type=FILE, metavar="FOLDER", help="Also write every table as CSV."),
    click.option("--policy", type=FILE, help="Judge the audit against this TOML file."),
    verdict_options,
)


class Delivery:
    """Checks everything that it can before the long work, and writes after it."""

    def __init__(self, outputs: "Outputs", inputs: Sequence[Path | None]) -> None:
        from trustmo.auditing.tables import FAIRNESS_TABLES
        from trustmo.io.pdf import find_chromium
        from trustmo.policy.rules import Policy
        from trustmo.report.options import ReportOptions

        self.outputs, self.as_pdf = outputs, outputs.out.suffix.lower() == ".pdf"
        if outputs.policy is None and (outputs.junit or outputs.markdown):
            raise InputError(
                "--junit and --markdown write a policy's verdict, so they need --policy."
            )
        self.inputs = [*inputs, outputs.policy, outputs.logo, Path(outputs.template)]
        self._check_files(["findings", *FAIRNESS_TABLES])
        self.policy = outputs.policy and Policy.from_toml(outputs.policy)
        ReportOptions.of(outputs.template, outputs.text, outputs.logo)
        if self.as_pdf:
            find_chromium()

    def __call__(self, result: "Reportable") -> None:
        outputs = self.outputs
        result = result.with_policy(self.policy) if self.policy else result
        verdict = result.check(self.policy) if self.policy else None
        say(f"{result}\n")
        if outputs.csv:
            # Only now is it known which of the other tables there are.
            self._check_files(result.tables())
        paths = {}
        with written_together():
            if outputs.json_out:
                paths["Result"] = result.save(outputs.json_out)
            write = result.to_pdf if self.as_pdf else result.to_html
            paths["Report"] = Path(
                write(outputs.out, template=outputs.template, text=outputs.text, logo=outputs.logo)
            )
            if outputs.csv:
                paths["Tables"] = result.to_csv(outputs.csv, text=outputs.text)[0].parent
            if verdict is not None:
                write_verdict(verdict, outputs.junit, outputs.markdown)
        for name, path in paths.items():
            say(f"{name}: {path.resolve()}")
        if verdict is not None:
            say("")
            conclude(verdict)

    def _check_files(self, table_names: Iterable[str]) -> None:
        outputs = self.outputs
        tables = [outputs.csv / f"{name}.csv" for name in table_names] if outputs.csv else []
        files = [outputs.out, outputs.json_out, outputs.junit, outputs.markdown]
        check_outputs([*files, *tables], self.inputs)


def write_verdict(verdict: "PolicyResult", junit: Path | None, markdown: Path | None) -> None:
    with written_together():
        if junit:
            verdict.to_junit(junit)
        if markdown:
            verdict.to_markdown(markdown)


def conclude(verdict: "PolicyResult") -> None:
    say(verdict)
    raise click.exceptions.Exit(_EXITS[verdict.status])
