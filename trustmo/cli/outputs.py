"""What the commands write: a report, a saved audit, tables and a policy's verdict."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from trustmo.auditing.config import Outputs
from trustmo.auditing.result import Reportable
from trustmo.auditing.tables import table_name
from trustmo.auditing.verdict import PolicyResult
from trustmo.cli.exits import Exit, say
from trustmo.core.errors import InputError
from trustmo.io.atomic import check_outputs, written_together
from trustmo.io.pdf import find_chromium
from trustmo.policy.rules import Policy
from trustmo.report.options import ReportOptions
from trustmo.sections.fairness import FAIRNESS

_EXITS = {"pass": Exit.DONE, "fail": Exit.VIOLATED, "inconclusive": Exit.INCONCLUSIVE}


class Delivery:
    """Checks everything that it can before the long work, and writes after it."""

    def __init__(self, outputs: Outputs, inputs: Sequence[Path | None]) -> None:
        self.outputs, self.as_pdf = outputs, outputs.out.suffix.lower() == ".pdf"
        if outputs.policy is None and (outputs.junit or outputs.markdown):
            raise InputError(
                "--junit and --markdown write a policy's verdict, so they need --policy."
            )
        self.inputs = [*inputs, outputs.policy, outputs.logo, Path(outputs.template)]
        self._check_files(["findings", *(table_name(FAIRNESS, name) for name in FAIRNESS.tables)])
        self.policy = outputs.policy and Policy.from_toml(outputs.policy)
        ReportOptions.of(outputs.template, outputs.text, outputs.logo)
        if self.as_pdf:
            find_chromium()

    def __call__(self, result: Reportable) -> None:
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


def write_verdict(verdict: PolicyResult, junit: Path | None, markdown: Path | None) -> None:
    with written_together():
        if junit:
            verdict.to_junit(junit)
        if markdown:
            verdict.to_markdown(markdown)


def conclude(verdict: PolicyResult) -> None:
    say(verdict)
    raise click.exceptions.Exit(_EXITS[verdict.status])
