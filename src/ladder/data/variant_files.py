"""Reads `data.variants`: variants that the user brings, each with its own columns."""

from collections.abc import Sequence
from contextlib import suppress

from ladder.data.columns import Renamed
from ladder.data.conflicts import find_conflicts
from ladder.data.problem_files import load_problems
from ladder.data.problems import GIVEN, Problem, Variant
from ladder.data.system_messages import without_system_messages
from ladder.domain import LoadedDomain
from ladder.errors import LadderError, UnreadableError

_PARENT = "parent"


def load_variants(
    source: str,
    domain: LoadedDomain,
    roots: Sequence[Problem],
    *,
    columns: Renamed | None = None,
    system: str | None = None,
) -> list[Variant]:
    """A row's `parent` is a root or an earlier row, by id or in full. A row without one stands alone.

    `system` is the run's system prompt.
    """
    tops = [Variant(id=root.id, problem=root.problem, root=root.id) for root in roots]
    known = {top.problem: top for top in tops} | {top.id: top for top in tops}
    variants = []
    rows = load_problems(source, domain, role="train", columns=columns, also=[_PARENT])
    rows = without_system_messages(rows, domain, system, source="data.variants")
    _refuse_conflicts(source, rows, roots, domain)
    for row in rows:
        own = dict(row.for_training(domain).for_checker())
        parent = _parent(str(own.pop(_PARENT)), known, domain) if _PARENT in own else None
        if _PARENT in row.columns and not parent:
            raise LadderError(
                f"{source}: the parent {row.columns[_PARENT]!a:.80} of {row.id!r} is neither a root nor an "
                "earlier row. Give its id or its problem, or leave the cell empty."
            )
        name = f"{GIVEN}#{row.id}"
        variant = Variant(
            id=name,
            problem=row.problem,
            root=parent.root if parent else name,
            parent=parent.id if parent else None,
            depth=parent.depth + 1 if parent else 1,
            writer=GIVEN,
            columns=own,
        )
        variants.append(variant)
        known.setdefault(row.id, variant)
        known.setdefault(row.problem, variant)
    return variants


def _refuse_conflicts(
    source: str, rows: Sequence[Problem], roots: Sequence[Problem], domain: LoadedDomain
) -> None:
    problems = [*roots, *rows]
    for conflict in find_conflicts(problems, domain):
        if conflict.first < len(roots) <= conflict.second:
            raise LadderError(
                f"{source}, the row {problems[conflict.second].id!r}: {conflict.cause} in the root "
                f"{roots[conflict.first].id!r}. The model sees only the column 'problem', so put the whole "
                "problem there, or remove the row."
            )


def _parent(text: str, known: dict[str, Variant], domain: LoadedDomain) -> Variant | None:
    # A column of whole numbers with gaps in it comes out of pandas as 1.0, 2.0.
    if found := known.get(text) or known.get(text.removesuffix(".0")):
        return found
    with suppress(UnreadableError):
        return known.get(domain.read(text))
    return None
