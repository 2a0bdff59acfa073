"""`ladder export`: plain weights for a model server."""

from typing import Annotated

import typer

from ladder.stages import register


def export(
    model: Annotated[
        str, typer.Argument(help="A models:/ URI, or a run's or a model's folder, here or in S3.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, here or in S3.")],
) -> None:
    """Write a model with its adapter merged in, as vLLM and transformers load it."""
    register.export(model, out)
    typer.echo(out)
