"""Grades answers that came from anywhere, such as another tool's output."""

from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Any

from ladder.data import Problem
from ladder.data.cells import indented_text
from ladder.data.columns import Renamed
from ladder.data.problem_files import key_and_solution, other_columns, with_columns
from ladder.data.tables import read_rows
from ladder.domain import LoadedDomain
from ladder.errors import LadderError, UnreadableError
from ladder.grading.answers import given_answer
from ladder.grading.code_answers import is_code
from ladder.grading.grader import Claim, Grader
from ladder.grading.official_answers import check_references
from ladder.storage.fetch import naming_objects


def grade_claims(
    grader: Grader, claims: Iterable[tuple[str, Claim]], *, source: str
) -> Iterator[dict[str, Any]]:
    """Yield each claim's id and verdict as soon as it is known. Then check their official answers."""
    named, to_grade = tee(claims)
    answered: dict[tuple[str, str], Problem] = {}
    for (name, claim), graded in zip(named, grader.grade(claim for _, claim in to_grade), strict=True):
        if claim.reference:
            problem = Problem(id=name, problem=claim.problem, answer=claim.reference, columns=claim.columns)
            answered.setdefault((claim.problem, claim.reference), problem)
        seconds = round(graded.seconds, 6)
        line = {"id": name, "verdict": graded.verdict, "reason": graded.reason, "seconds": seconds}
        yield line | {"score": graded.score} if graded.score and not graded else line
    grader.require_working()
    check_references(grader, list(answered.values()), source)


def _answer_text(cell: object) -> str:
    """The space around an answer is a file's padding, unless the answer is code."""
    return cell if isinstance(cell, str) and is_code(cell) else indented_text(cell)


def read_claims(
    file: Path, domain: LoadedDomain, renamed: Renamed | None = None
) -> Iterator[tuple[str, Claim]]:
    """Yield each row's claim with its id, or else with its position."""
    with naming_objects():
        rows = read_rows(file, ("problem", "answer"), renamed=renamed, kept=domain.required)
        for position, row in enumerate(rows, start=1):
            cells = row.cells
            try:
                problem = with_columns(cells["problem"], cells, domain)
                key, _ = key_and_solution(indented_text(row.values.get("reference")), row, domain)
            except UnreadableError as error:
                raise LadderError(f"{file}, {row.place}: {error}") from None
            answer = given_answer(domain, _answer_text(row.values["answer"]))
            claim = Claim.of(problem, answer, key, other_columns(row, domain))
            yield cells.get("id") or str(position), claim
