"""The checks of one row that need no other row. They run in workers, since a model's text can stall them."""

from contextlib import suppress
from dataclasses import dataclass

from ladder.domain import Domain, Fingerprint
from ladder.errors import UnreadableError


@dataclass(frozen=True)
class Inspection:
    problem: str | None = None
    """As the domain writes it, or None if it is no problem."""
    fingerprint: Fingerprint | None = None
    is_related: bool = True


def inspect(domain: Domain, texts: tuple[str, str | None]) -> Inspection:
    """Inspect a problem's text, beside its parent's if it is to be held to one."""
    text, parent = texts
    try:
        problem = domain.read(text)
    except UnreadableError:
        return Inspection()
    is_related = True
    if parent is not None:
        # Any variant counts as related to a parent that cannot be read.
        with suppress(UnreadableError):
            is_related = domain.is_related(problem, domain.read(parent))
    return Inspection(problem, domain.fingerprint(problem), is_related)


def is_solvable(domain: Domain, problem: str) -> bool:
    return domain.is_solvable(problem)


def warm_up(domain: Domain, *, solving: bool) -> None:
    """Have the domain load its libraries before any deadline runs. It may refuse the empty problem."""
    with suppress(Exception):
        (domain.is_solvable if solving else domain.fingerprint)("")
