"""`ladder clean`: the one command that deletes results."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer
from rich.filesize import decimal

from ladder.process.output import printable
from ladder.runs import clean as cleaning
from ladder.runs.location import open_folder


def clean(
    location: Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, here or in S3.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List them, and delete nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first in a terminal.")] = False,
) -> None:
    """List and then delete earlier results and spare checkpoints. The current models stay."""

    def confirm(found: Sequence[cleaning.Leftover]) -> bool:
        _list(found)
        return bool(found) and (yes or not sys.stdin.isatty() or typer.confirm("Delete these?"))

    with open_folder(location, writing=not dry_run) as folder:
        if dry_run:
            _list(cleaning.leftovers(folder))
        else:
            cleaning.clean(folder, confirm)


def _list(found: Sequence[cleaning.Leftover]) -> None:
    for leftover in found:
        typer.echo(f"{decimal(leftover.size):>10}  {printable(leftover.location)}  ({leftover.kind})")
    total = sum(leftover.size for leftover in found)
    typer.echo(f"{decimal(total):>10}  in all" if found else "There is nothing to delete.")
