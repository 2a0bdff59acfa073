"""The `ladder` command."""

import signal
import sys
from typing import NoReturn

import typer

from ladder.cli.run import command, report, run, ttrl
from ladder.cli.screen import screen
from ladder.cli.solve import solve
from ladder.cli.tree import tree
from ladder.cli.verify import verify
from ladder.errors import LadderError
from ladder.output import configure_output
from ladder.progress import console

app = typer.Typer(
    help="A language model teaches itself problems that it cannot yet solve.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run)
app.command("generate", help="Write and screen the variants.")(command(["generate"]))
app.command("train", help="Train, after writing the variants if there are none yet.")(
    command(["generate", "train"])
)
app.command("evaluate", help="Score any model or endpoint, and what the run has trained.")(
    command(["evaluate"])
)
app.command()(ttrl)
app.command()(report)
app.command()(solve)
app.command()(tree)
app.command()(screen)
app.command()(verify)


def main() -> None:
    configure_output()
    # Unwind as for Ctrl-C, so that workers end and MLflow learns how the run did.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except LadderError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")


def _fail(message: str) -> NoReturn:
    console.print(f"Error: {message}", style="red", soft_wrap=True)
    sys.exit(1)
