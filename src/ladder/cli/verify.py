"""`ladder verify`: grades answers."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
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
from ladder.data import Problem
from ladder.data.bounds import between_bounds
from ladder.data.problem_files import other_columns
from ladder.data.tables import read_rows
from ladder.domain import DEFAULT_DOMAIN, LoadedDomain, Outcome, load_domain
from ladder.domain.code import trust
from ladder.errors import LadderError, UnreadableError
from ladder.grading.grader import DEFAULT_SECONDS, Claim, Grader
from ladder.grading.official_answers import check_references
from ladder.process.output import console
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
    """Grade answers, and print each one's id, verdict, reason and seconds as a line of JSON."""
    kind = load_domain(trust(domain), read_options(options))
    rows: Iterator[tuple[str, Claim]]
    if file is not None and problem is None and answer is None and reference is None and not columns:
        rows = _read_claims(local_file(file), kind)
    elif file is None and problem is not None and answer is not None:
        given = read_columns(columns)
        rows = iter([("1", Claim.of(between_bounds(problem, given, kind), answer, reference, given))])
    else:
        raise LadderError("Give either a file, or both --problem and --answer.")

    named, claimed = tee(rows)
    counts: Counter[str] = Counter()
    references: dict[tuple[str, str], Problem] = {}
    with Grader(kind, protocol=protocol, seed=seed, seconds=seconds, workers=workers) as grader:
        for (name, claim), verdict in zip(named, grader.grade(claim for _, claim in claimed), strict=True):
            if claim.reference:
                answered = Problem(
                    id=name, problem=claim.problem, answer=claim.reference, columns=claim.columns
                )
                references.setdefault((claim.problem, claim.reference), answered)
            counts[verdict.verdict] += 1
            line = {"id": name, "verdict": verdict.verdict, "reason": verdict.reason}
            typer.echo(json.dumps(line | {"seconds": round(verdict.seconds, 6)}))
        grader.require_working()
        check_references(grader, list(references.values()), file or "--reference")
    if not counts:
        raise LadderError(f"{file} holds no answers.")
    if file is not None and console.is_terminal:
        console.print(", ".join(f"{counts[outcome]:,} {outcome}" for outcome in get_args(Outcome)))


def _read_claims(file: Path, domain: LoadedDomain) -> Iterator[tuple[str, Claim]]:
    for position, row in enumerate(read_rows(file, ("problem", "answer")), start=1):
        cells = row.cells
        try:
            problem = between_bounds(cells["problem"], cells, domain)
        except UnreadableError as error:
            raise LadderError(f"{file}, {row.place}: {error}") from None
        claim = Claim.of(problem, cells["answer"], cells.get("reference"), other_columns(row, domain, {}))
        yield cells.get("id") or str(position), claim
