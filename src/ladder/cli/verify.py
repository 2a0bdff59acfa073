"""`ladder verify`: grades answers."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, get_args

import typer

from ladder.cli.arguments import (
    ColumnValues,
    DomainName,
    DomainOptions,
    Reference,
    read_columns,
    read_options,
)
from ladder.data.problem_files import with_columns
from ladder.domain import DEFAULT_DOMAIN, Outcome, load_domain
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.answers import given_answer
from ladder.grading.grader import DEFAULT_SECONDS, Claim, Grader
from ladder.process.output import console
from ladder.runs.verify_file import grade_claims, read_claims
from ladder.storage.fetch import local_file


def verify(
    file: Annotated[
        str | None,
        typer.Argument(
            help="JSON Lines or CSV with `problem` and `answer`; `id`, `reference` and others are optional."
        ),
    ] = None,
    problem: Annotated[str | None, typer.Option(help="One problem, in place of a file.")] = None,
    answer: Annotated[str | None, typer.Option(help="The answer to grade.")] = None,
    reference: Reference = None,
    columns: ColumnValues = None,
    protocol: Annotated[str | None, typer.Option(help="`exact` (the default) or `paper`.")] = None,
    domain: DomainName = DEFAULT_DOMAIN,
    options: DomainOptions = None,
    seed: Annotated[int, typer.Option(help="Changes the points at which answers are tested.")] = 0,
    seconds: Annotated[float, typer.Option(help="The CPU time for each answer.")] = DEFAULT_SECONDS,
    workers: Annotated[int | None, typer.Option(help="Processes to grade in. Default: one a core.")] = None,
) -> None:
    """Grade answers, and print each one's id, verdict, reason, seconds and any partial score as JSON."""
    loaded = load_domain(trust(domain), read_options(options))
    claims: Iterable[tuple[str, Claim]]
    if file is not None and problem is None and answer is None and reference is None and not columns:
        claims = read_claims(local_file(file), loaded)
    elif file is None and problem is not None and answer is not None:
        given = read_columns(columns)
        whole, bare = with_columns(problem, given, loaded), given_answer(loaded, answer)
        claims = [("1", Claim.of(whole, bare, reference, given))]
    else:
        raise LadderError("Give either a file, or both --problem and --answer.")

    counts: Counter[str] = Counter()
    with Grader(loaded, protocol=protocol, seed=seed, seconds=seconds, workers=workers) as grader:
        for line in grade_claims(grader, claims, source=file or "--reference"):
            counts[line["verdict"]] += 1
            typer.echo(json.dumps(line))
    if not counts:
        raise LadderError(f"{file} holds no answers.")
    if file is not None and console.is_terminal:
        console.print(", ".join(f"{counts[outcome]:,} {outcome}" for outcome in get_args(Outcome)))
