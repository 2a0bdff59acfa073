"""Screens a file that came from anywhere, such as another tool's variants."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ladder.config.sections import ScreenConfig
from ladder.curriculum.funnel import describe
from ladder.curriculum.gate import Candidate, open_gate
from ladder.data import GIVEN, Problem, load_problems
from ladder.data.cells import indented_text, plain_name
from ladder.data.columns import Row
from ladder.data.conflicts import refuse_conflicts
from ladder.data.problem_files import key_and_solution, other_columns, read_files
from ladder.data.worksheets import Worksheet
from ladder.domain import REFERENCE, Domain, LoadedDomain, load_domain
from ladder.errors import LadderError, UnreadableError
from ladder.storage.fetch import naming_objects

log = logging.getLogger(__name__)


@naming_objects()
def screen_file(
    path: Path, *, test: str | None, domain: str | LoadedDomain, settings: ScreenConfig
) -> list[dict[str, object]]:
    """Return the file's rows, each with a `status`, and with its position as `id` if it has none."""
    reader = load_domain(domain)
    rows = read_files(str(path), [path], reader, {})[path]
    if not rows:
        raise LadderError(f"{path} holds no problems.")
    ids = [row.cells.get("id") or str(position) for position, row in enumerate(rows, start=1)]
    problems = _problems(path, rows, reader)
    # Reversed, so that a repeated id stands for its first row.
    positions = {name: at for at, name in reversed(list(enumerate(ids)))}
    parents, outside = _parents(path, rows, positions, problems, reader)
    texts = [*problems, *outside]
    has_variants = set(parents)
    candidates = []
    for at, (row, problem, parent) in enumerate(zip(rows, problems, parents, strict=True)):
        is_root = row.cells.get("depth") == "0" or (at in has_variants and not row.cells.get("parent"))
        key, _ = key_and_solution(row.cells.get("answer", ""), row, reader)
        candidate = Candidate(
            problem,
            parent=None if parent is None else texts[parent],
            is_equivalent=row.cells.get("effect") == "equivalent",
            is_solved=_pass_rate(path, row) > 0,
            is_given=is_root or row.cells.get("writer") == GIVEN,
            columns={REFERENCE: key} | other_columns(row, reader),
            under=positions.get(row.cells.get("root", "")) if parent is None else parent,
        )
        candidates.append(candidate)
    _refuse_conflicts(path, rows, candidates, reader)
    # A parent that is no row may still be a test problem. It comes last, so that no row is its duplicate.
    candidates += [Candidate(problem, is_given=True) for problem in outside]
    with open_gate(reader, settings, load_problems(test, reader) if test else []) as screen:
        statuses = screen.statuses(candidates)[: len(rows)]
    log.info(describe(statuses))
    return [_with_status(*parts) for parts in zip(rows, ids, statuses, strict=True)]


def _refuse_conflicts(
    path: Path, rows: Sequence[Row], candidates: Sequence[Candidate], domain: LoadedDomain
) -> None:
    readable, problems = [], []
    for row, candidate in zip(rows, candidates, strict=True):
        if candidate.problem:
            columns = dict(candidate.columns)
            answer = columns.pop(REFERENCE)
            readable.append(row)
            problems.append(
                Problem(id="", problem=candidate.problem, answer=answer, columns=columns, system=row.system)
            )
    refuse_conflicts(problems, {path: readable}, domain)


def _with_status(row: Row, name: str, status: str) -> dict[str, object]:
    """The id comes first. One that the row has keeps its type."""
    as_text = {plain_name(column): indented_text(cell) for column, cell in row.written.items()}
    fields = {"id": name, **(row.written if row.is_typed else as_text), "status": status}
    return fields if row.cells.get("id") else fields | {"id": name}


def _problems(path: Path, rows: Sequence[Row], domain: Domain) -> list[str]:
    """Read each row as a run would. One that a run would refuse is left empty, and so is `unparsable`."""
    sheet = Worksheet(path, rows, domain)
    problems, causes = [], []
    for row in rows:
        try:
            problems.append(sheet.read(row))
        except UnreadableError as error:
            problems.append("")
            causes.append(f"{row.place}: cannot read {row.cells['problem'][:80]!a}: {error}")
    if causes:
        log.warning("%s, %s. Unreadable rows: %d.", path, causes[0], len(causes))
    return problems


def _pass_rate(path: Path, row: Row) -> float:
    text = row.cells.get("pass_rate") or "0"
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise LadderError(f"{path}, {row.place}: pass_rate is {text[:40]!r}. Give a number from 0 to 1, as 0.25.")


def _parents(
    path: Path, rows: Sequence[Row], positions: Mapping[str, int], problems: Sequence[str], domain: Domain
) -> tuple[list[int | None], list[str]]:
    """Return the position of each row's parent, which the row gives by its id or in full.

    Also return the parents that are no rows. Their positions follow those of the rows.
    """
    id_shapes = set(map(_shape, positions))
    by_text = {problem: at for at, problem in reversed(list(enumerate(problems)))}
    outside: list[str] = []

    @cache
    def find(parent: str) -> int | None:
        # A column of whole numbers with gaps in it comes out of pandas as 1.0, 2.0.
        name = parent if parent in positions else parent.removesuffix(".0")
        if name in positions:
            return positions[name]
        # An id that no row has, such as 17 or v17, would also read as a formula.
        if _shape(name) in id_shapes:
            return None
        try:
            problem = domain.read(parent)
        except UnreadableError:
            return None
        if problem not in by_text:
            by_text[problem] = len(problems) + len(outside)
            outside.append(problem)
        return by_text[problem]

    given = [row.cells.get("parent") for row in rows]
    if orphans := [row for row, parent in zip(rows, given, strict=True) if parent and find(parent) is None]:
        log.warning(
            "%s, %s: the parent %a is neither a row's id nor a problem. Rows screened without a parent: %d.",
            *(path, orphans[0].place, orphans[0].cells["parent"][:80], len(orphans)),
        )
    return [find(parent) if parent else None for parent in given], outside


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)
