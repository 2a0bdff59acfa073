"""Finds the rows of a set that repeat an earlier one. Only a problem's first row counts in a score."""

import json
from collections.abc import Sequence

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
