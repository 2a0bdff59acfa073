"""Bounds that a table keeps in columns of their own, beside an integrand."""

import re
from collections.abc import Mapping
from decimal import Decimal

from ladder.data.tables import cell_text, plain_name
from ladder.domain import Domain, LoadedDomain
from ladder.errors import UnreadableError

_BOUND = re.compile(r"(lower|upper)(?:[ _-]?(?:bound|limit|lim))?")
# These may as well be parameters, dates or the choices of a question, so the user has to say.
_PERHAPS_BOUNDS = (
    *(("a", "b"), ("from", "to"), ("start", "end"), ("min", "max"), ("low", "high"), ("lo", "hi")),
    *(("lb", "ub"), ("x0", "x1"), ("xmin", "xmax"), ("x_min", "x_max")),
    *(("bounds",), ("limits",), ("interval",)),
)
_SCIENTIFIC = re.compile(r"-?\d(?:\.\d{1,20})?[eE][-+]\d\d")
_INDEFINITE = re.compile(r"integrate\((.+), (\w+)\)")
_DEFINITE = re.compile(r"integrate\((.+), \((\w+), .+\)\)")


def with_bounds(problem: str, cells: Mapping[str, str], domain: Domain, *, advice: str | None = None) -> str:
    """Return an integral, as the domain shows it, between the row's bounds. Other problems have none.

    `advice` says what to do about columns that may be bounds, where there is no `data.columns`.
    """
    indefinite = _INDEFINITE.fullmatch(problem)
    bounds = _bounds(cells)
    if indefinite and not bounds and (names := _perhaps_bounds(cells)):
        advice = advice or f"Rename them with data.columns, or set data.columns.{names[0]}=null"
        raise UnreadableError(
            f"its bounds may be in {' and '.join(map(repr, names))}. Bounds are read from two columns, "
            f"lower and upper. {advice}"
        )
    if not bounds or not (integral := indefinite or _DEFINITE.fullmatch(problem)):
        return problem
    if len(bounds) == 1:
        raise UnreadableError(f"only its {min(bounds)} bound is given. Fill in both, or neither")
    lower, upper = (_bound(bounds[end]) for end in ("lower", "upper"))
    try:
        bounded = domain.read(f"integrate({integral[1]}, ({integral[2]}, ({lower}), ({upper})))")
    except UnreadableError as error:
        raise UnreadableError(f"with the bounds {lower[:40]!r} and {upper[:40]!r}, {error}") from None
    if not indefinite and bounded != problem:
        raise UnreadableError(f"its columns give other bounds, {lower[:40]!r} and {upper[:40]!r}")
    return bounded


def may_hold_a_bound(column: str) -> bool:
    name = plain_name(column)
    return bool(_BOUND.fullmatch(name)) or any(name in names for names in _PERHAPS_BOUNDS)


def between_bounds(text: str, columns: Mapping[str, object], domain: LoadedDomain) -> str:
    """As `with_bounds`, for a problem that is graded as it was typed, outside a run.

    Only an indefinite integral is changed. Unreadable text is left for the verifier to report.
    """
    cells = {plain_name(name): cell_text(value) for name, value in columns.items() if may_hold_a_bound(name)}
    if not _bounds(cells) and set(_perhaps_bounds(cells)) <= domain.checker.named:
        return text  # There are no such columns, or the checker itself asks for them.
    problem = _indefinite(text, domain)
    if problem is None:
        return text
    try:
        return with_bounds(problem, cells, domain, advice="Rename them, or leave them out")
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read the problem {text[:80]!r}: {error}.") from None


def _bounds(cells: Mapping[str, str]) -> dict[str, str]:
    """Return the filled cells that hold a bound, under `lower` and `upper`."""
    return {end[1]: cell for name, cell in cells.items() if cell and (end := _BOUND.fullmatch(name))}


def _indefinite(text: str, domain: Domain) -> str | None:
    """Return the problem as the domain shows it, if it is an indefinite integral."""
    try:
        problem = domain.read(text)
    except UnreadableError:
        return None
    return problem if _INDEFINITE.fullmatch(problem) else None


def _bound(cell: str) -> str:
    """Allow for the formats in which a spreadsheet shows numbers."""
    if re.fullmatch(r"\([\d.,]+\)", cell):
        raise UnreadableError(f"the bound {cell[:40]!r} may stand for a negative number. Remove its brackets")
    return f"{Decimal(cell).normalize():f}" if _SCIENTIFIC.fullmatch(cell) else cell.strip("$")


def _perhaps_bounds(cells: Mapping[str, str]) -> tuple[str, ...]:
    return next((names for names in _PERHAPS_BOUNDS if all(map(cells.get, names))), ())
