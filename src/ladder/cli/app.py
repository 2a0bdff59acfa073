"""The `ladder` command."""

import sys

import typer

from ladder.cli.output import configure_output
from ladder.errors import LadderError
from ladder.progress import console

app = typer.Typer(
    help="A language model teaches itself problems that it cannot yet solve.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    configure_output()
    try:
        app()
    except LadderError as error:
        console.print(f"Error: {error}", style="red", soft_wrap=True)
        sys.exit(1)
