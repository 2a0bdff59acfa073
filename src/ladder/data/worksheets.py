"""What people type around problems: list markers, marks, headings and a second column.

A domain that parses its problems may read these as part of one, so that `2. x` would become `2*x`. Each is
taken off where that is certain, and refused where it is not.
"""

import logging
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ladder.data.cells import plain_name
from ladder.data.columns import Row
from ladder.data.tables import SEPARATORS
from ladder.domain import Domain
from ladder.errors import LadderError, UnreadableError

_LABEL = r"(?:\d{1,4}[a-h]?|\d{1,2}(?:\.\d{1,2})+|[a-hA-H]|(?i:i{1,3}|iv|vi{0,3}|ix))"
_MARKER = re.compile(
    rf"""(?: (?P<certain>  (?i:problem|question|exercise|ex\.?|no\.?|q)\s?{_LABEL}(?:[.:)]|(?=\s))
                         | {_LABEL}(?:\.?\)|:(?=\s)) | [•◦▪‣●] | [*·](?=\s) | \\item\b )
           | (?P<numbered> {_LABEL}\.(?![\d.]|[eE][-+]?\d) | \({_LABEL}\) | \[{_LABEL}\] | [①-⑳] )
           | (?P<dashed>   [-+–—](?=\s) )
         )\s*+(?![*/^=)])(?=\S)""",
    re.VERBOSE,
)
_COUNTED = re.compile(r"(?:\d+\.)?(\d{1,4}) +(?![-+*/^\s])")
_MARKS = re.compile(r"\s[(\[]\d{1,3}(?P<unit> ?(?:marks?|points?|pts?\.?))?[)\]]\Z", re.IGNORECASE)
_GAP = re.compile(r"\s*\t\s*|(?:\s*\n\s*|\s{3,}+)(?![-+])")
_DATE = re.compile(r"(?:\d\d?[-/.]){0,2}(?:19|20)\d\d(?:[-/.–]\d{1,4}){0,2}[.:]?")
_HEADING = re.compile(r"[\d\s.:/()-]+|[A-Z][^(\[{*/^+\\?]*")
_ONLY_A_LABEL = re.compile(rf"[*(\[]*(?:{_LABEL}|[A-Z]|[IVX]{{2,4}}|\d[\d./-]*|\d+ [-–] \d+)[*)\].:]*")
_NAMED_HEADING = re.compile(
    rf"""[*_]*(?:
        (?i:chapter|section|part|unit|lesson|week|day|level|set|sheet|worksheet|homework|quiz|exam|exercises?)
          \ (?:{_LABEL}|[A-Z]|[IVX]{{2,4}}) (?:\ ?[.:–—-](?:\ [^\W\d]+){{1,4}})?
      | (?=[A-Z])(?i:problems|questions?|exercises|tasks|homework)
    )[*_:.]* | [-=_*~]{{4,}} | \#+\ .* | ```\w*""",
    re.VERBOSE,
)
# A line may be very long, and no more of it than this is searched for gaps.
_MAX_SEARCHED = 1_000

log = logging.getLogger(__name__)


class Worksheet:
    """The problems of one file. Whether `2.` or `-` is a marker shows only in the rows around it.

    Where the domain's `read` returns a text unchanged, nothing is taken off it.
    """

    def __init__(self, path: Path, rows: Sequence[Row], domain: Domain) -> None:
        self._path, self._domain = path, domain
        self._is_list = all(row.is_listed for row in rows)
        texts = [row.cells["problem"] for row in rows]
        self._is_all_marked = len(texts) > 1 and all(map(_MARKER.match, texts))
        self._markers = self._kinds_of_marker(texts)
        if self._is_list and _is_a_table(texts) and _shown(texts[0], domain) == texts[0]:
            raise LadderError(
                f"{path}, {rows[0].place}: the file seems to be a table, and its answers would be read as "
                "part of the problems. Give it a header row with a column named 'problem'."
            )
        if self._is_list and _counts_up(texts) and _shown(texts[0], domain) not in (None, texts[0]):
            raise LadderError(
                f"{path}, {rows[0].place}: the lines seem to be numbered, but the number would be read as "
                f"part of {texts[0][:80]!r}. {self._advice('Put a full stop after each number')}."
            )

    def read(self, row: Row) -> str:
        """Return the row's problem as prompts show it, or raise `UnreadableError` with the cause."""
        return self._domain.with_columns(self._without_layout(row), row.cells, as_typed=False)

    def _without_layout(self, row: Row) -> str:
        text = typed = row.cells["problem"]
        if _stands_alone(row) and _NAMED_HEADING.fullmatch(typed):
            raise UnreadableError(
                "it looks like a heading. Remove it, or in a list start it with #. If it is a problem, put "
                "it in a file of one column with the header 'problem'"
            )
        problem = _shown(typed, self._domain)
        if problem == typed:
            return typed
        if problem is None:
            # The text may be only a part, as Countdown's numbers are where a column has the target.
            whole = self._domain.with_columns(typed, row.cells, as_typed=True)
            if whole != typed:
                return self._domain.read(whole)
        marker = _MARKER.match(text)
        if marker and marker.lastgroup in self._markers:
            text, marker = text[marker.end() :], None
        marks = _MARKS.search(text)
        if marks and marks["unit"]:
            text = text[: marks.start()].rstrip()
        if self._is_list and "\t" in text:
            raise UnreadableError(
                "a tab splits it into columns. Put a header above, such as problem<TAB>answer"
            )
        if problem is None or text != typed:
            problem = self._domain.read(text)
        if doubt := self._second_meaning(text, marker):
            raise UnreadableError(doubt)
        return problem

    def _kinds_of_marker(self, texts: Sequence[str]) -> set[str]:
        """Return the groups of `_MARKER` that are markers in this file."""
        found = [marker.lastgroup for marker in map(_MARKER.match, texts) if marker]
        kinds = {"certain"}
        if len(found) - found.count("dashed") > max(1, len(texts) / 2):
            kinds.add("numbered")
        if self._is_list and self._is_all_marked and "dashed" in found:
            log.warning("%s: a leading '- ' or '+ ' is taken for a list's marker.", self._path)
            kinds.add("dashed")
        return kinds

    def _second_meaning(self, text: str, marker: re.Match[str] | None) -> str | None:
        """Say what else a readable text may mean. `marker` is one that was left on it."""
        if marker and (self._is_list or self._is_all_marked or marker.lastgroup != "dashed"):
            return self._advice(
                f"{marker[0].strip()!r} may be a list's marker or part of the problem. Remove a marker"
            )
        marks = _MARKS.search(text)
        if marks and _shown(text[: marks.start()], self._domain):
            return self._advice(
                f"{marks[0].strip()!r} may be its marks or part of the problem. Remove any marks"
            )
        gap = _GAP.search(text[:_MAX_SEARCHED])
        if gap and all(_shown(part, self._domain) for part in (text[: gap.start()], text[gap.end() :])):
            return self._advice(
                "a tab, a line break or a wide gap splits it into two formulas. Give each its own row "
                "or column"
            )
        if self._is_list and (_DATE.fullmatch(text) or _ONLY_A_LABEL.fullmatch(text)):
            return "it looks like a heading. Start a heading with #, or write the problem in full"
        return None

    def _advice(self, general: str) -> str:
        own = self._domain.spelling_advice
        return f"{general}. {own}" if own else general


def is_problem(text: str, domain: Domain) -> bool:
    """Whether text from above a table's header is a problem, and not a title or a date."""
    marker = _MARKER.match(text)
    if marker:
        text = text[marker.end() :]
    return bool(text and not _HEADING.fullmatch(text) and _shown(text, domain))


def is_unreadable(text: str, domain: Domain) -> bool:
    return _shown(text, domain) is None


def _stands_alone(row: Row) -> bool:
    """Whether it is a line of a list, or the one filled cell in a row of a text table."""
    if row.is_listed:
        return True
    filled = [cell for cell in row.cells.values() if cell]
    return not row.is_typed and len(filled) == 1 < len(row.cells)


def _shown(text: str, domain: Domain) -> str | None:
    try:
        return domain.read(text)
    except UnreadableError:
        return None


def _is_a_table(texts: Sequence[str]) -> bool:
    """Whether every line of a list has a tab, or the first names a column of answers."""
    if len(texts) < 2:
        return False
    names = [plain_name(cell) for cell in re.split(f"[{SEPARATORS}]", texts[0])]
    return "answer" in names[1:] or all("\t" in text for text in texts)


def _counts_up(texts: Sequence[str]) -> bool:
    """`2 x` above `3 x**2` are coefficients, but a factor of 1 or a longer run is a numbering."""
    counts = [int(count[1]) for count in map(_COUNTED.match, texts) if count]
    is_run = len(counts) == len(texts) > 1 and all(after == before + 1 for before, after in pairwise(counts))
    return is_run and (counts[0] == 1 or len(counts) >= 4)
