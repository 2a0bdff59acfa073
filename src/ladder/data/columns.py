"""Finds our columns in a file's rows: by their own names, by `data.columns`, or by the usual names."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ladder.data.cells import MISSING, cell_text, find, listed_columns, plain_name, splits
from ladder.data.messages import are_content_parts, content_text, read_conversation
from ladder.data.templates import Template
from ladder.domain import REFERENCE
from ladder.errors import LadderError, UnreadableError

PROBLEM, SOLUTION = "problem", "solution"

USUAL_NAMES = (
    *("question", "prompt", "messages", "conversations", "conversation"),
    *("instruction", "input", "query", "text"),
)
"""A file with no column `problem` has its problems in the one column that it has of these."""
# Beside a column of a usual name, one of these may hold the rest of the problem.
_PARTS_OF_A_PROBLEM = (
    *("system", "system_prompt", "body", "context", "passage", "paragraph", "article", "story", "premise"),
    *("table", "choices", "options", "starter_code", "tools"),
)
_MEDIA = ("image", "images", "video", "videos", "audio", "audios")
_MAX_LAYOUTS = 1000

Renamed = Mapping[str, str | None]
"""As `data.columns`: our name, or None to ignore it, for a column, a nested column or a template."""

log = logging.getLogger(__name__)


class MissingColumnError(LadderError):
    """A file that lacks a column, or has it under another name."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where the row starts in its file, such as `line 3` or `row 3`."""
    cells: Mapping[str, str]
    """The text of each cell, by our name for its column, which is in lower case."""
    values: Mapping[str, object]
    """The same cells with their whitespace, and with their types in a format that has any."""
    written: Mapping[str, object]
    """The row with its own names."""
    is_typed: bool
    """Whether its format has numbers and lists."""
    is_listed: bool = False
    """Whether it is a line of a list that has no header."""
    system: str | None = None
    """The system message, if the problem came as chat messages."""
    used: Collection[str] = ()
    """The columns from which others were made, and those that were made."""


@dataclass
class _Layout:
    """Where our columns are, in rows that have the same names."""

    names: list[str]
    """Our name for each of the row's columns, or "" if it is ignored."""
    made: dict[str, str | Template] = field(default_factory=dict)
    """The path or the template for each of our columns that is not simply one of the row's."""
    used: set[str] = field(default_factory=set)
    is_guessed: bool = False

    def has(self, ours: str) -> bool:
        return ours in self.names or ours in self.made

    def make(self, ours: str, source: str | Template, sources: Collection[str]) -> None:
        if ours in self.made:
            raise UnreadableError(f"two entries of data.columns give its {ours!r}. Remove one")
        self.made[ours] = source
        self.used |= {ours, *sources}


class Schema:
    """Turns the records of one file into rows with our names.

    A renamed column that is in `kept` also stays under its own name.
    """

    def __init__(
        self, path: Path, required: Sequence[str], renamed: Renamed, kept: Collection[str] = ()
    ) -> None:
        self._path, self.required, self._kept = path, required, kept
        self._renamed = {plain_name(theirs): ours for theirs, ours in renamed.items()}
        self._templates = [(Template(text), ours) for text, ours in renamed.items() if ours and "{" in text]
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        # For each nested column, None once a row has had it, and until then what the first row had.
        self._unmet: dict[str, str | None] = {}
        self._problem_paths = {theirs for theirs, ours in self._renamed.items() if ours == PROBLEM}
        self._may_guess = not self._problem_paths
        for template, ours in self._templates:
            if ours == PROBLEM:
                self._problem_paths.update(template.paths)
        if PROBLEM not in self._renamed:
            self._problem_paths.add(PROBLEM)
        self._problem_names = {name for path in self._problem_paths for name, _ in splits(path)}

    def problem_column(self, written: Iterable[str], *, guess: bool = False) -> int | None:
        """Return the position of a column that holds the problem or a part of it, by its name alone."""
        for position, name in enumerate(map(plain_name, written)):
            if name in self._problem_names or (guess and self._is_usual(name)):
                return position
        return None

    def listed(self, place: str, line: str) -> Row:
        """Return the row for a line of a list, to which only a template of `{problem}` applies."""
        record = {PROBLEM: line}
        cells = dict(record)
        for template, ours in self._templates:
            if template.required == [PROBLEM]:
                cells[ours] = template.fill(record).strip()
        return Row(place, cells, cells, record, is_typed=False, is_listed=True)

    def check_header(self, place: str, names: Sequence[str]) -> None:
        self._layout(place, tuple(names), dict.fromkeys(names))

    def row(self, place: str, record: Mapping[str, object], *, is_typed: bool = True) -> Row:
        layout = self._layout(place, tuple(record), record)
        values = dict(zip(layout.names, record.values(), strict=True))
        used = layout.used
        try:
            for ours, source in layout.made.items():
                values[ours] = self._made(ours, source, record)
            system, reply = _read_messages(values, record, is_guessed=layout.is_guessed)
        except UnreadableError as error:
            raise LadderError(f"{self._path}, {place}: {error}.") from None
        if reply and not cell_text(values.get(SOLUTION)) and self._renamed.get(SOLUTION, SOLUTION):
            values[SOLUTION], used = reply, used | {SOLUTION}
        cells = {name: cell_text(value) for name, value in values.items()}
        return Row(place, cells, values, record, is_typed, system=system, used=used)

    def check_nested(self) -> None:
        """After the last row, refuse a nested name that no row had. A single row may well lack it."""
        for path, found in self._unmet.items():
            if found is not None:
                raise LadderError(
                    f"{self._path}: no column {path!r}, which data.columns names. Found: {found}."
                )

    def _made(self, ours: str, source: str | Template, record: Mapping[str, object]) -> object:
        if isinstance(source, Template):
            return source.fill(record)
        value = find(record, source)
        if value is not MISSING:
            self._unmet[source] = None
            return value
        if ours in self.required:
            raise UnreadableError(
                f"no column {source!r}, which data.columns names. Found: {listed_columns(record)}"
            )
        if source in self._renamed and source not in self._unmet:
            self._unmet[source] = listed_columns(record)
        return None

    def _is_usual(self, name: str) -> bool:
        return self._may_guess and name in USUAL_NAMES and name not in self._renamed

    def _layout(self, place: str, written: tuple[str, ...], record: Mapping[str, object]) -> _Layout:
        """Work out once for all rows with these names where our columns are."""
        if written in self._layouts:
            return self._layouts[written]
        theirs = [plain_name(name) for name in written]
        where = f"{self._path}, {place}"
        try:
            layout = self._as_mapped(theirs, record)
        except UnreadableError as error:
            raise LadderError(f"{where}: {error}.") from None
        is_verl = "prompt" in theirs and "reward_model" in layout.names
        if not layout.has(PROBLEM):
            self._guess(layout, where, is_verl=is_verl)
        if is_verl:
            self._add_verls_columns(layout)
        for their, ours in zip(theirs, layout.names, strict=True):
            if ours and their in self._kept and not layout.has(their):
                layout.made[their] = their
        for name in self.required:
            if not layout.has(name):
                raise MissingColumnError(f"{where}: no {name!r} field. Found: {listed_columns(record)}.")
        seen = set()
        for name in filter(None, layout.names):
            if name in seen:
                raise LadderError(f"{where}: two columns are named {name!r}. Rename one.")
            seen.add(name)
        if len(self._layouts) < _MAX_LAYOUTS:
            self._layouts[written] = layout
        return layout

    def _as_mapped(self, theirs: Sequence[str], record: Mapping[str, object]) -> _Layout:
        """Apply `data.columns`. It serves all of a run's files, so not every entry has to fit this one."""
        layout, present = _Layout([]), set(theirs)
        renamed = {name: ours for name, ours in self._renamed.items() if name in present}
        for path, ours in self._renamed.items():
            if ours and path not in present and "{" not in path and _starts(path, present):
                layout.make(ours, path, _starts(path, present))
        unfit = []
        for template, ours in self._templates:
            if plain_name(template.text) in present:
                continue
            sources = set().union(*(_starts(path, present) for path in template.paths))
            lacking = [path for path in template.required if not _starts(path, present)]
            if lacking:
                unfit.append((template.lacks(lacking[0], record), ours, sources))
            elif sources:
                layout.make(ours, template, sources)
                renamed = {name: it for name, it in renamed.items() if name not in sources or it != ours}
        for name, ours in renamed.items():
            if ours in layout.made:
                raise UnreadableError(
                    f"data.columns maps {name!r} and something else to {ours!r}. Remove one"
                )
        # A mapped column displaces its namesake.
        taken = {*renamed.values(), *layout.made}
        layout.names = [renamed.get(name, None if name in taken else name) or "" for name in theirs]
        for fault, ours, sources in unfit:
            if ours in taken:
                continue
            if sources or ours not in layout.names:
                raise UnreadableError(fault)
            log.warning("%s is read by its own column %r, as it has %s.", self._path, ours, fault)
        return layout

    def _guess(self, layout: _Layout, where: str, *, is_verl: bool) -> None:
        """Take the one column of a usual name for the problem. With several, the user has to choose."""
        usual = list(filter(self._is_usual, layout.names))
        if not usual:
            return
        if is_verl and "prompt" in usual:
            usual = ["prompt"]
        elif len(names := [it for it in layout.names if it in usual or it in _PARTS_OF_A_PROBLEM]) > 1:
            joined = " ".join(f"{{{name}}}" for name in names)
            raise LadderError(
                f"{where}: no 'problem' field, and the problem may be in {' or '.join(map(repr, names))}. "
                f"Choose one with --set data.columns.{usual[0]}=problem, or join them in the config: "
                f'`data.columns: {{"{joined}": problem}}`.'
            )
        layout.names[layout.names.index(usual[0])] = PROBLEM
        layout.is_guessed = True
        if "task_id" in layout.names and not layout.has("id"):
            layout.make("id", "task_id", {"task_id"})

    def _add_verls_columns(self, layout: _Layout) -> None:
        # In a file of answers to grade, the key is the `reference`.
        key = REFERENCE if "answer" in self.required else "answer"
        for path, ours in (("reward_model.ground_truth", key), ("extra_info.solution", SOLUTION)):
            sources = _starts(path, layout.names)
            is_left_to_us = path not in self._renamed and self._renamed.get(ours, ours)
            if sources and is_left_to_us and not layout.has(ours):
                layout.make(ours, path, sources)


def _starts(path: str, names: Collection[str]) -> set[str]:
    """Return those of the names that the path is, or lies in."""
    return {name for name, _ in splits(path) if name in names}


def _read_messages(
    values: dict[str, object], record: Mapping[str, object], *, is_guessed: bool
) -> tuple[str | None, str]:
    """Put text in the place of chat messages. Return the problem's system message and its final reply."""
    for name in ("answer", SOLUTION):
        # Text that only looks like messages may be the very answer.
        if isinstance(values.get(name), list | dict) or (name == SOLUTION and name in values):
            own = read_conversation(values[name])
            values[name] = own.reply if own else values[name]
    problem = values[PROBLEM]
    conversation = read_conversation(problem)
    if conversation or is_guessed:
        for name in _MEDIA:
            if name in values and cell_text(values[name]) not in ("", "[]"):
                raise UnreadableError(
                    f"it has {name!r}, and the model is shown only text. If the problems can do without, "
                    f"add --set data.columns.{name}=null"
                )
    if conversation and not conversation.problem:
        raise UnreadableError("none of its messages is the user's")
    if conversation:
        values[PROBLEM] = conversation.problem
        return conversation.system or None, conversation.reply
    if are_content_parts(problem):
        values[PROBLEM] = content_text(problem)
    elif isinstance(problem, dict | list):
        raise UnreadableError(
            "the problem is a list or an object, and neither text nor chat messages. Give each problem a row "
            f"of its own, or name the text as in --set data.columns.NAME.FIELD=problem. Found: "
            f"{listed_columns(record)}"
        )
    return None, ""
