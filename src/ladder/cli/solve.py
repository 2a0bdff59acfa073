"""`ladder solve`: for each problem a verified answer, or a plain "not solved"."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ladder.cli.arguments import ColumnValues, Overrides, Reference, read_columns
from ladder.data.problem_files import load_problems
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.process.output import console, printable
from ladder.runs import solve as workflow


def solve(
    problem: Annotated[
        str | None, typer.Argument(help="Such as 'x*exp(2*x)'. Put -- before a leading minus sign.")
    ] = None,
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="Solve a file's problems, and print a line for each."),
    ] = None,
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
    if (problem is None) == (file is None):
        raise LadderError("Give one problem, or a file of problems with --file.")
    if file is not None and (reference is not None or columns):
        raise LadderError("--reference and --column are for one problem. A file has columns of its own.")
    config = workflow.solving_config(model, source, overrides or [])
    if problem is None:
        problems = load_problems(str(file), config.load_domain(), columns=config.data.columns)
    else:
        problems = [workflow.read_problem(config, problem, reference, read_columns(columns))]
    attempts = workflow.solve(config, problems, samples=samples, ttrl=ttrl)
    for rows in attempts:
        typer.echo(_outcome(rows, ttrl))
    solved = sum(rows[-1].is_correct for rows in attempts)
    if file is not None:
        console.print(f"{solved} of {len(problems)} verified.")
    elif solved:
        console.print("Verified, after test-time RL." if len(attempts[0]) > samples + 1 else "Verified.")
    if solved < len(problems):
        raise typer.Exit(1)


def _outcome(rows: Sequence[Attempt], ttrl: bool) -> str:
    """Return a problem's line."""
    if rows[-1].is_correct:
        return printable(" ".join((rows[-1].answer or "").split()))
    doubtful = sum(row.verdict == "unverifiable" for row in rows)
    return (
        f"Not solved: no verified answer in {len(rows)} attempt(s)"
        + (f", of which {doubtful} could not be checked" if doubtful else "")
        + (", nor by test-time RL." if ttrl else ". With --ttrl the model trains for it.")
    )
