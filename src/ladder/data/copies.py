"""Finds the rows of a set that repeat an earlier one. Only a problem's first row counts in a score."""

import json
from collections.abc import Iterator, Sequence

from ladder.data.problems import Problem
from ladder.domain.text_fingerprint import text_identity


def content_key(problem: Problem) -> str:
    """Return the problem's text, but for case and spacing, with all that the checker is given."""
    return json.dumps([text_identity(problem.problem), problem.for_checker()], sort_keys=True)


def find_copies(problems: Sequence[Problem]) -> dict[str, str]:
    """Return, by the id of each copy, the id of the first row with its problem.

    A copy has an earlier row's `content_key`, or else its very text. The model sees only the text, so it
    gives such rows one reply, whatever their columns.
    """
    by_text: dict[str, str] = {}
    by_content: dict[str, str] = {}
    copies = {}
    for problem in problems:
        key = content_key(problem)
        first = by_text.get(problem.problem, by_content.get(key, problem.id))
        by_text.setdefault(problem.problem, first)
        by_content.setdefault(key, first)
        if first != problem.id:
            copies[problem.id] = first
    return copies


def without_copies(problems: Sequence[Problem]) -> list[Problem]:
    copies = find_copies(problems)
    return [problem for problem in problems if problem.id not in copies]


def copy_notes(problems: Sequence[Problem], source: str) -> Iterator[str]:
    """Tell the user of a set's copies, and what to do if they were meant."""
    copies = find_copies(problems)
    if not copies:
        return
    copy, first = next(iter(copies.items()))
    yield (
        f"{source} has {len(problems) - len(copies):,} problem(s) in {len(problems):,} rows. Only the first "
        f"row of each counts, so not {copy!r}, which repeats {first!r}. For the mean of k samples a problem "
        "(avg@k), set evaluation.samples=k, and read pass@1."
    )
    columns = {problem.id: problem.columns for problem in problems}
    if differing := [copy for copy, first in copies.items() if columns[copy] != columns[first]]:
        yield (
            f"{len(differing):,} of the copies in {source}, such as {differing[0]!r}, have other columns "
            "than the row that counts. If the checker needs those too, put them all in one row."
        )
