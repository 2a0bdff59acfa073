"""`ladder export`: plain weights for a model server."""

from typing import Annotated

import typer

from ladder.runs import export as workflow
from ladder.sampling.models import Dtype


def export(
    model: Annotated[
        str, typer.Argument(help="A models:/ URI, or a run's or a model's folder, here or in S3.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, here or in S3.")],
    dtype: Annotated[
        Dtype | None,
        typer.Option(
            help="The weights' type.",
            show_default="as they are; for an adapter float32, or its base's after a run with vLLM",
        ),
    ] = None,
) -> None:
    """Write a model as vLLM and transformers load it: merged, with its prompt, settings and card."""
    workflow.export(model, out, dtype)
    typer.echo(out)
