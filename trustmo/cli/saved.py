"""`trustmo check`, `report` and `compare`, which work on saved audits and need no model."""

from pathlib import Path
from typing import Any

import click

from trustmo.auditing.changes import compare_audits
from trustmo.auditing.config import Outputs
from trustmo.auditing.result import load_audit
from trustmo.cli.exits import say
from trustmo.cli.flags import FILE, flags, given
from trustmo.cli.outputs import Delivery, conclude, write_verdict
from trustmo.io.atomic import check_outputs
from trustmo.io.documents import validated


@click.command()
@click.argument("audit", type=FILE)
@click.option("--policy", type=FILE, required=True, help="A TOML file of limits.")
@flags(["junit", "markdown"])
def check(audit: Path, policy: Path, junit: Path | None, markdown: Path | None) -> None:
    """Judge a saved audit against a policy.

    The exit code is 0 for a pass, 1 for a violation and 3 where it is inconclusive.
    """
    check_outputs([junit, markdown], [audit, policy])
    verdict = load_audit(audit).check(policy)
    write_verdict(verdict, junit, markdown)
    conclude(verdict)


@click.command()
@click.argument("audit", type=FILE)
@flags(key for key in Outputs.model_fields if key != "json_out")
def report(audit: Path, **options: Any) -> None:
    """Write a report from a saved audit."""
    named = {"out": Path(f"{audit.stem}.html")} | given(options)
    Delivery(validated(named, Outputs, "Bad options"), [audit])(load_audit(audit))


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option(
    "--out",
    type=FILE,
    default="trustmo-changes.html",
    show_default=True,
    help="Where to write the page.",
)
def compare(before: Path, after: Path, out: Path) -> None:
    """Show what changed between two saved audits, and what of it is beyond noise."""
    check_outputs([out], [before, after])
    if out.suffix.lower() == ".pdf":
        raise click.BadParameter("the page is HTML; print it from a browser", param_hint="--out")
    changes = compare_audits(before, after)
    say(f"{changes}\n\nReport: {Path(changes.to_html(out)).resolve()}")
