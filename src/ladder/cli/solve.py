"""`ladder solve`: one verified answer, or a plain "not solved"."""

from typing import Annotated

import typer

from ladder.cli.arguments import ColumnValues, Overrides, Reference, read_columns
from ladder.process.output import console, printable
from ladder.runs import solve as workflow


def solve(
    problem: Annotated[str, typer.Argument(help="Such as 'x*exp(2*x)'. Put -- before a leading minus sign.")],
    model: Annotated[
        str | None, typer.Option(help="A name on the hub, a models:/ URI, or a model's or a run's folder.")
    ] = None,
    ttrl: Annotated[
        bool, typer.Option("--ttrl", help="If sampling fails, train on the problem's variants.")
    ] = False,
    samples: Annotated[
        int, typer.Option(min=0, max=10_000, help="Sampled attempts after the greedy one.")
    ] = 16,
    source: Annotated[
        str | None,
        typer.Option("--config", metavar="PRESET_OR_FILE", help="By default, that of the model's run."),
    ] = None,
    overrides: Overrides = None,
    reference: Reference = None,
    columns: ColumnValues = None,
) -> None:
    """Print an answer that the verifier accepts, or say that none was found and exit with 1."""
    config = workflow.solving_config(model, source, overrides or [])
    rows = workflow.solve(
        config, problem, samples=samples, ttrl=ttrl, reference=reference, columns=read_columns(columns)
    )
    if rows[-1].is_correct:
        typer.echo(printable(" ".join((rows[-1].answer or "").split())))
        console.print("Verified, after test-time RL." if len(rows) > samples + 1 else "Verified.")
        return
    doubtful = sum(row.verdict == "unverifiable" for row in rows)
    typer.echo(
        f"Not solved: no verified answer in {len(rows)} attempt(s)"
        + (f", of which {doubtful} could not be checked" if doubtful else "")
        + (", nor by test-time RL." if ttrl else ". With --ttrl the model trains for it.")
    )
    raise typer.Exit(1)
