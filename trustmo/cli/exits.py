"""Exit codes, and the errors that lead to them."""

import io
import os
import sys
import traceback
from enum import IntEnum
from typing import Any

import click

from trustmo.core.errors import TrustmoError
from trustmo.core.interrupts import interrupts_kept
from trustmo.core.text import escape_controls


class Exit(IntEnum):
    DONE = 0
    VIOLATED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERNAL = 4
    INTERRUPTED = 130


def say(message: object) -> None:
    """A reader that has gone, as after `| head`, must change neither the files nor the exit code."""
    try:
        click.echo(escape_controls(str(message)))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Commands(click.Group):
    """Keeps a crash or Ctrl-C from exiting with 1, which a pipeline would read as a verdict."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A console that lacks a sign such as − must not turn a finished audit into a crash.
            sys.stdout.reconfigure(errors="replace")
        try:
            with interrupts_kept():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except TrustmoError as error:
            click.echo(escape_controls(f"Error: {error}"), err=True)
            ctx.exit(Exit.BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(Exit.INTERRUPTED)
        except Exception:
            click.echo(escape_controls(traceback.format_exc()), err=True)
            click.echo("Internal error: this is a fault in trustmo.", err=True)
            ctx.exit(Exit.INTERNAL)
