"""Screens a file that came from anywhere, such as another tool's variants."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ladder.config.variants import ScreenConfig
from ladder.domain import Domain, load_domain
from ladder.errors import LadderError, UnreadableError
from ladder.problems import load_problems
from ladder.rows import Row, read_rows
from ladder.variants.funnel import describe
from ladder.variants.screening import Candidate, open_screen

log = logging.getLogger(__name__)


def screen_file(
    path: Path, *, test: str | None, domain: str, settings: ScreenConfig
) -> list[dict[str, object]]:
    """Return the file's rows, each with a `status`, and with its position as `id` if it has none."""
    reader = load_domain(domain)
    rows = list(read_rows(path))
    if not rows:
        raise LadderError(f"{path} holds no problems.")
    ids = [row.cells.get("id") or str(position) for position, row in enumerate(rows, start=1)]
    candidates = [
        Candidate(
            row.cells["problem"],
            parent=parent,
            is_equivalent=row.cells.get("effect") == "equivalent",
            is_solved=_pass_rate(path, row) > 0,
        )
        for row, parent in zip(rows, _parents(path, rows, ids, reader), strict=True)
    ]
    with open_screen(domain, settings, load_problems(test, reader) if test else []) as screen:
        statuses = screen.statuses(candidates)
    log.info(describe(statuses))
    return [
        {"id": name, **fields, "status": status} | ({} if row.cells.get("id") else {"id": name})
        for name, row, fields, status in zip(ids, rows, _as_written(path, rows), statuses, strict=True)
    ]


def _pass_rate(path: Path, row: Row) -> float:
    text = row.cells.get("pass_rate") or "0"
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise LadderError(
        f"{path}, line {row.line}: pass_rate is {text[:40]!r}. Give a number from 0 to 1, as 0.25."
    )


def _parents(path: Path, rows: Sequence[Row], ids: Sequence[str], domain: Domain) -> list[str | None]:
    """Return the problem of each row's parent, which the row gives by its id or in full."""
    problems = {name: row.cells["problem"] for name, row in zip(ids[::-1], rows[::-1], strict=True)}
    id_shapes = set(map(_shape, ids))

    @cache
    def find(parent: str) -> str | None:
        # A column of whole numbers with gaps in it comes out of pandas as 1.0, 2.0.
        name = parent if parent in problems else parent.removesuffix(".0")
        if name in problems:
            return problems[name]
        # A missing id such as 17 or v17 would read as a problem, and every real one is larger than that.
        if _shape(name) not in id_shapes:
            with suppress(UnreadableError):
                return domain.read(parent)
        return None

    given = [row.cells.get("parent") for row in rows]
    if orphans := [row for row, parent in zip(rows, given, strict=True) if parent and find(parent) is None]:
        log.warning(
            "%s, line %d: the parent %a is neither a row's id nor a problem. Rows not held to a parent: %d.",
            *(path, orphans[0].line, orphans[0].cells["parent"][:80], len(orphans)),
        )
    return [find(parent) if parent else None for parent in given]


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _as_written(path: Path, rows: Sequence[Row]) -> list[dict[str, object]]:
    """A row's cells are all text, so a JSON row is taken from its line, with its numbers and lists."""
    lines = path.read_text(encoding="utf-8-sig").split("\n") if path.is_file() else []
    with suppress(ValueError, IndexError):
        records = [json.loads(lines[row.line - 1]) for row in rows]
        if all(isinstance(record, dict) for record in records):
            return records
    return [dict(row.cells) for row in rows]
