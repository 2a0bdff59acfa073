"""Finds rows with one text and different answer keys. The model sees only the text, so cannot solve both."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ladder.data.columns import Row
from ladder.data.problems import OWN_COLUMNS, Problem
from ladder.domain import REFERENCE, LoadedDomain
from ladder.errors import LadderError

LIKE_AN_ANSWER = re.compile(
    r".*(?:answer|solution|antiderivative).*|reference|result|value|target|label|expected|gold|ground.?truth"
)
# Two numbers this close may be one value, rounded twice.
_ROUNDING = 0.01
_MAX_CONFLICTS_SHOWN = 3

_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?")


@dataclass(frozen=True)
class Conflict:
    """The positions of two problems with the same text, and how their keys differ."""

    first: int
    second: int
    cause: str


def refuse_conflicts(
    problems: Sequence[Problem], files: Mapping[Path, Sequence[Row]], domain: LoadedDomain
) -> None:
    """Refuse rows with one text and different keys. There is a problem for each row of the files."""
    conflicts = find_conflicts(problems, domain)
    if not conflicts:
        return
    rows = [(path, row) for path, own in files.items() for row in own]
    lines = []
    for conflict in conflicts[:_MAX_CONFLICTS_SHOWN]:
        (file, first), (path, second) = rows[conflict.first], rows[conflict.second]
        place = first.place if file == path else f"{first.place} of {file}"
        lines.append(f"{path}, {second.place}: {conflict.cause} in {place}.")
    lines.append(
        f"{len(conflicts):,} row(s) repeat an earlier problem with another answer. The model sees only the "
        "column 'problem', so a part of the problem is probably in another."
    )
    if column := _lost_column(rows[conflicts[0].first][1], rows[conflicts[0].second][1]):
        lines[-1] += f" It may be the column {column!r}."
    lines.append(
        'Join the columns, as in `data.columns: {"{a} {b}": problem}`, or keep one row of each problem.'
    )
    raise LadderError("\n".join(lines))


def find_conflicts(problems: Sequence[Problem], domain: LoadedDomain) -> list[Conflict]:
    """Compare each problem's key with the first that was given for its text."""
    is_graded_by_key = domain.keeps(REFERENCE)
    earliest: dict[tuple[str | None, str, str], tuple[int, str]] = {}
    conflicts = []
    for position, problem in enumerate(problems):
        for column, key in _keys(problem):
            # A checker that does without the key may accept many answers, such as one formula's spellings.
            is_exact = is_graded_by_key or column != "answer"
            if not (is_exact or _NUMBER.fullmatch(key)):
                continue
            first, other = earliest.setdefault((problem.system, problem.problem, column), (position, key))
            if not _agree(key, other, exactly=is_exact):
                cause = f"{problem.problem[:80]!r} has the {column} {key[:40]!r}, but {other[:40]!r}"
                conflicts.append(Conflict(first, position, cause))
                break
    return conflicts


def _keys(problem: Problem) -> Iterator[tuple[str, str]]:
    """Yield the official answer, or without one the columns that are named like an answer."""
    if problem.answer is not None:
        yield "answer", problem.answer
        return
    for column, value in problem.columns.items():
        if LIKE_AN_ANSWER.fullmatch(column):
            yield column, str(value)


def _agree(key: str, other: str, *, exactly: bool) -> bool:
    if not (_NUMBER.fullmatch(key) and _NUMBER.fullmatch(other)):
        return key.split() == other.split()
    if exactly:
        return Decimal(key) == Decimal(other)
    return math.isclose(float(key), float(other), rel_tol=_ROUNDING)


def _lost_column(first: Row, second: Row) -> str | None:
    """Return the column with the most text among those that tell two rows apart."""
    names = [
        name
        for name in first.cells
        if name and name not in OWN_COLUMNS and not LIKE_AN_ANSWER.fullmatch(name)
    ]
    differing = [name for name in names if first.cells[name] != second.cells.get(name)]
    return max(differing, key=lambda name: len(first.cells[name]), default=None)
