"""Reads a set of problems from a user's files."""

import json
import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from ladder.domain import REFERENCE, Domain, LoadedDomain
from ladder.domain.code import is_code
from ladder.errors import LadderError, UnreadableError
from ladder.problems.bounds import with_bounds
from ladder.problems.keys import LIKE_AN_ANSWER, find_conflicts
from ladder.problems.records import Problem
from ladder.problems.sources import problem_files
from ladder.problems.worksheets import Worksheet, is_problem
from ladder.storage.tables import MissingColumnError, Row, read_rows
from ladder.storage.tables.row import Schema
from ladder.storage.tables.text import MAX_BYTES, too_large

MAX_FAULTS_SHOWN = 10
MAX_CONFLICTS_SHOWN = 3
MAX_PROBLEMS = 500_000
MAX_SET_CHARACTERS = 1_000_000_000
OWN = ("id", "problem", "answer")

_SURROGATE = re.compile(r"[\ud800-\udfff]")

Renamed = Mapping[str, str | None]

log = logging.getLogger(__name__)


def load_problems(
    source: str,
    domain: LoadedDomain,
    *,
    role: str = "test",
    columns: Renamed | None = None,
    also: Collection[str] = (),
) -> list[Problem]:
    """Read a shipped set, a file, the files that match a pattern, or a data set's split for that role.

    `columns` is as `data.columns`. A problem keeps the columns that the domain takes, and those in `also`.
    Every bad row is reported at once.
    """
    renamed = columns or {}
    try:
        files = read_files(source, problem_files(source, domain, split=role), domain, renamed)
    except MissingColumnError as error:
        raise LadderError(f"{error} For another name, add --set data.columns.NAME=problem.") from None
    problems: list[Problem] = []
    faults: list[str] = []
    for outcome in _problems(files, domain, renamed, also):
        if isinstance(outcome, Problem):
            problems.append(outcome)
        elif len(faults) < MAX_FAULTS_SHOWN:
            faults.append(outcome)
        else:
            faults.append("The rest was not checked.")
            break
    if faults:
        raise LadderError("\n".join(faults))
    if not problems:
        raise LadderError(f"{source} holds no problems.")
    refuse_conflicts(problems, files, domain)
    rows = [row for own in files.values() for row in own]
    if is_code(domain.name):
        _refuse_hidden_columns(source, rows, domain)
        _warn_of_answers_as_text(source, rows, domain, renamed)
    if role != "train":
        _warn_of_unused_answers(source, rows, domain, renamed)
    return problems


def read_files(source: str, paths: Sequence[Path], domain: Domain, renamed: Renamed) -> dict[Path, list[Row]]:
    """Return all the rows of each file. They are held in memory, so a set that is too large is refused."""
    for path in paths:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise too_large(path)
    files: dict[Path, list[Row]] = {path: [] for path in paths}
    count = characters = 0
    for path, rows in files.items():
        for row in read_rows(path, renamed=renamed, is_data=partial(is_problem, domain=domain)):
            rows.append(row)
            count += 1
            characters += sum(map(len, row.cells.values()))
            if count > MAX_PROBLEMS:
                raise LadderError(f"{source} holds more than {MAX_PROBLEMS:,} problems. Save a part of it.")
            if characters > MAX_SET_CHARACTERS:
                raise LadderError(
                    f"{source} holds more than {MAX_SET_CHARACTERS:,} characters. Save just the rows and "
                    "columns that you need."
                )
    return files


def _problems(
    files: Mapping[Path, Sequence[Row]], domain: LoadedDomain, renamed: Renamed, also: Collection[str]
) -> Iterator[Problem | str]:
    """Yield each row's problem, or what is wrong with the row."""
    owners: dict[str, tuple[Path, Row]] = {}
    position = 0
    for path, rows in files.items():
        sheet = Worksheet(path, rows, domain)
        for row in rows:
            position += 1
            name, where = row.cells.get("id") or str(position), f"{path}, {row.place}"
            file, owner = owners.setdefault(name, (path, row))
            others = other_columns(row, domain, renamed, also)
            if owner is not row:
                first = owner.place if file == path else f"{owner.place} of {file}"
                yield f"{where}: the id {name!r} is taken by {first}. Give each row its own id."
            elif broken := [
                key for key in (*OWN, *others) if _is_broken(others.get(key, row.cells.get(key)))
            ]:
                cell = row.cells[broken[0]][:80]
                yield f"{where}: the {broken[0]} {cell!a} holds half of a character (a lone surrogate)."
            else:
                try:
                    problem = with_bounds(sheet.read(row), row.cells, domain)
                except UnreadableError as error:
                    yield f"{where}: cannot read {row.cells['problem'][:80]!r}: {error}"
                else:
                    reference = str(others.pop(REFERENCE, ""))
                    answer = row.cells.get("answer") or reference or None
                    yield Problem(id=name, problem=problem, answer=answer, columns=others)


def refuse_conflicts(
    problems: Sequence[Problem], files: Mapping[Path, Sequence[Row]], domain: LoadedDomain
) -> None:
    """Refuse rows with one text and different keys. There is a problem for each row of the files."""
    conflicts = find_conflicts(problems, domain)
    if not conflicts:
        return
    rows = [(path, row) for path, own in files.items() for row in own]
    lines = []
    for conflict in conflicts[:MAX_CONFLICTS_SHOWN]:
        (file, first), (path, second) = rows[conflict.first], rows[conflict.second]
        place = first.place if file == path else f"{first.place} of {file}"
        lines.append(f"{path}, {second.place}: {conflict.cause} in {place}.")
    lines.append(
        f"{len(conflicts):,} row(s) repeat an earlier problem with another answer. The model sees only the "
        "column 'problem', so a part of the problem is probably in another."
    )
    if column := _lost_column(rows[conflicts[0].first][1], rows[conflicts[0].second][1]):
        lines[-1] += f" It may be the column {column!r}."
    lines.append("Put the whole problem into one column, or keep one row of each problem.")
    raise LadderError("\n".join(lines))


def _lost_column(first: Row, second: Row) -> str | None:
    """Return the column with the most text among those that tell two rows apart."""
    names = [name for name in first.cells if name and name not in OWN and not LIKE_AN_ANSWER.fullmatch(name)]
    differing = [name for name in names if first.cells[name] != second.cells.get(name)]
    return max(differing, key=lambda name: len(first.cells[name]), default=None)


def other_columns(
    row: Row, domain: LoadedDomain, renamed: Renamed, also: Collection[str] = ()
) -> dict[str, object]:
    """Return the filled cells that the domain takes: as text, or typed if the format has types."""
    names = [name for name, cell in row.cells.items() if name and cell and name not in OWN]
    if not (kept := [name for name in names if name in also or domain.keeps(name)]):
        return {}
    typed = _typed(row, renamed)
    return {name: row.cells[name] if name == REFERENCE else typed.get(name, row.cells[name]) for name in kept}


def _typed(row: Row, renamed: Renamed) -> dict[str, object]:
    written = row.written or {}
    return dict(zip(Schema((), renamed).rename(written), written.values(), strict=True))


def _is_broken(value: object) -> bool:
    """JSON can spell half of a character, which no UTF-8 file can store."""
    return bool(_SURROGATE.search(json.dumps(value, ensure_ascii=False, default=str)))


def _refuse_hidden_columns(source: str, rows: Sequence[Row], domain: LoadedDomain) -> None:
    """A checker that meant the column would grade every row by the setting."""
    if hidden := domain.checker.shadowed & {name for row in rows for name in row.cells}:
        name = min(hidden)
        raise LadderError(
            f"The checker's {name!r} is a setting, and would not be the column of that name in {source}. "
            f"Rename the column and the checker's keyword, or ignore it with --set data.columns.{name}=null."
        )


def _warn_of_answers_as_text(
    source: str, rows: Sequence[Row], domain: LoadedDomain, renamed: Renamed
) -> None:
    typed = (_typed(row, renamed).get(name) for row in rows for name in ("answer", REFERENCE))
    if domain.keeps(REFERENCE) and any(isinstance(answer, list | dict) for answer in typed):
        log.warning(
            "The checker gets the answers in %s as text, though some are lists or objects. A column of "
            "another name keeps its type.",
            source,
        )


def _warn_of_unused_answers(source: str, rows: Sequence[Row], domain: LoadedDomain, renamed: Renamed) -> None:
    """A `solution` may be a whole derivation and a `reference` a citation, so neither is used unasked."""
    filled = {name for row in rows for name, cell in row.cells.items() if cell}
    suspects = filled & {REFERENCE} if "answer" in filled else filled
    unused = sorted(name for name in suspects if LIKE_AN_ANSWER.fullmatch(name) and not domain.keeps(name))
    if unused:
        log.warning(
            "%s: the column %r is not used. If it holds the official answers, add "
            "--set data.columns.%s=answer, and if not, =null.",
            *(source, unused[0], unused[0]),
        )
    elif "answer" not in filled and (mapped := [name for name in renamed if renamed[name] == "answer"]):
        log.warning("%s has no answers in a column %r, which data.columns names.", source, mapped[0])
