"""Bounds that a table keeps in columns of their own, beside an integrand."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal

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


def with_bounds(text: str, cells: Mapping[str, str], read: Callable[[str], str], *, as_typed: bool) -> str:
    """Return the integral between the row's bounds, as `Domain.with_columns` asks.

    A problem `as_typed` is changed only if it is an indefinite integral. If it cannot be read, the verifier
    will say so.
    """
    bounds, suspects = _bounds(cells), _perhaps_bounds(cells)
    if not bounds and not suspects:
        return text
    try:
        problem = read(text) if as_typed else text
    except UnreadableError:
        return text
    indefinite = _INDEFINITE.fullmatch(problem)
    if indefinite and not bounds:
        mapping = f"Rename them with data.columns, or set data.columns.{suspects[0]}=null"
        raise UnreadableError(
            f"its bounds may be in {' and '.join(map(repr, suspects))}. Bounds are read from two columns, "
            f"lower and upper. {'Rename them, or leave them out' if as_typed else mapping}"
        )
    integral = indefinite if indefinite or as_typed else _DEFINITE.fullmatch(problem)
    if not (integral and bounds):
        return text

    if len(bounds) == 1:
        raise UnreadableError(f"only its {min(bounds)} bound is given. Fill in both, or neither")
    lower, upper = _bound(bounds["lower"]), _bound(bounds["upper"])
    try:
        bounded = read(f"integrate({integral[1]}, ({integral[2]}, ({lower}), ({upper})))")
    except UnreadableError as error:
        raise UnreadableError(f"with the bounds {lower[:40]!r} and {upper[:40]!r}, {error}") from None
    if not indefinite and bounded != problem:
        raise UnreadableError(f"its columns give other bounds, {lower[:40]!r} and {upper[:40]!r}")
    return bounded


def _bounds(cells: Mapping[str, str]) -> dict[str, str]:
    """Return the filled cells that hold a bound, under `lower` and `upper`."""
    bounds = {}
    for name, cell in cells.items():
        end = _BOUND.fullmatch(name)
        if end and cell:
            bounds[end[1]] = cell
    return bounds


def _bound(cell: str) -> str:
    """Allow for the formats in which a spreadsheet shows numbers."""
    if re.fullmatch(r"\([\d.,]+\)", cell):
        raise UnreadableError(f"the bound {cell[:40]!r} may stand for a negative number. Remove its brackets")
    return f"{Decimal(cell).normalize():f}" if _SCIENTIFIC.fullmatch(cell) else cell.strip("$")


def _perhaps_bounds(cells: Mapping[str, str]) -> tuple[str, ...]:
    return next((names for names in _PERHAPS_BOUNDS if all(map(cells.get, names))), ())
