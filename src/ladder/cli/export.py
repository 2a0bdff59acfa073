"""`ladder export`: plain weights for a model server, or the variants as a data set."""

from typing import Annotated

import typer

from ladder.errors import LadderError
from ladder.runs import export as workflow
from ladder.runs.export_variants import export_variants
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
    variants: Annotated[
        bool, typer.Option("--variants", help="Write the run's kept variants instead, as a data set for TRL.")
    ] = False,
) -> None:
    """Write a model as vLLM and transformers load it: merged, with its prompt, settings and card."""
    if variants and dtype:
        raise LadderError("--dtype is for weights. Leave it out with --variants.")
    if variants:
        export_variants(model, out)
    else:
        workflow.export(model, out, dtype)
    typer.echo(out)
