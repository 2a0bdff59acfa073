"""One row of a user's file, and the names of its columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ladder.errors import LadderError

MAX_NAMES_SHOWN = 200


class MissingColumnError(LadderError):
    """A file that lacks a column, or has it under another name."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where the row starts in its file, such as `line 3` or `row 3`."""
    cells: Mapping[str, str]
    """The text of each cell, by its column's name in lower case."""
    written: Mapping[str, object] | None = None
    """The row with its own names, numbers and lists, in a format that has types."""
    is_listed: bool = False
    """Whether it is a line of a list that has no header."""


@dataclass(frozen=True)
class Schema:
    """The columns that a file must have, and other names for them. A column renamed to None is ignored."""

    required: Sequence[str]
    renamed: Mapping[str, str | None]

    @property
    def first(self) -> str:
        return self.required[0]

    def rename(self, written: Iterable[str]) -> list[str]:
        """Return our name for each column, or "" to ignore it. A renamed column displaces its namesake."""
        names = [plain_name(name) for name in written]
        if not self.renamed:
            return names
        taken = {self.renamed[name] for name in names if name in self.renamed}
        return [self.renamed.get(name, None if name in taken else name) or "" for name in names]

    def check(self, names: Sequence[str], where: str) -> None:
        for name in self.required:
            if name not in names:
                found = ", ".join(filter(None, names))[:MAX_NAMES_SHOWN]
                raise MissingColumnError(f"{where}: no {name!r} field. Found: {ascii(found)[1:-1]}.")
        seen = set()
        for name in filter(None, names):
            if name in seen:
                raise LadderError(f"{where}: two columns are named {name!r}. Rename one.")
            seen.add(name)


def plain_name(written: str) -> str:
    return written.strip().strip('"').strip().lower()


def cell_text(value: object) -> str:
    """Return "" for an empty cell, which pandas writes as NaN."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()
