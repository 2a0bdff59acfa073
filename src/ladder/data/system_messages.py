"""Gives the system messages of a set's rows a place in the prompt. A run has only one system prompt."""

import logging
from collections.abc import Sequence

from ladder.data.problems import Problem
from ladder.domain import Domain
from ladder.errors import LadderError, UnreadableError

log = logging.getLogger(__name__)


def shared_system_message(problems: Sequence[Problem]) -> str | None:
    messages = {problem.system for problem in problems}
    return messages.pop() if len(messages) == 1 else None


def without_system_messages(
    problems: Sequence[Problem], domain: Domain, system: str | None, *, source: str
) -> list[Problem]:
    """Move each system message to the start of its problem, unless it is the run's own `system` prompt."""
    placed, moved = [], 0
    for problem in problems:
        if problem.system is None:
            placed.append(problem)
            continue
        text = problem.problem
        if problem.system != (system or "").strip():
            text = _joined(problem.system, text, domain, where=f"{source}, the problem {problem.id!r}")
            moved += 1
        placed.append(problem.model_copy(update={"problem": text, "system": None}))
    if moved:
        log.warning(
            "%s: the system message of %s problem(s) is not prompt.system, and so stands before the user's "
            "text, where the checker sees it too. To leave it out, name the user's message, as in "
            "--set data.columns.prompt.1=problem.",
            *(source, f"{moved:,}"),
        )
    return placed


def _joined(system: str, problem: str, domain: Domain, *, where: str) -> str:
    try:
        text = domain.read(f"{system}\n\n{problem}")
    except UnreadableError:
        text = ""
    if system not in text:
        raise LadderError(
            f"{where}: its system message {system[:60]!r} would not reach the model, as the domain takes no "
            "other text in a problem. Give all rows the same one and use prompt.style=chat with no other "
            "prompt.system, or name the user's message, as in --set data.columns.prompt.1=problem."
        )
    return text
