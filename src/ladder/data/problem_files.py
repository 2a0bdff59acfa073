"""Reads a set of problems from a user's files, or from a Python program, and refuses what is wrong in it."""

import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from glob import glob
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladder.data.cells import cell_text, indented_text, plain_name, written_text
from ladder.data.columns import SOLUTION, MissingColumnError, Renamed, Row
from ladder.data.conflicts import LIKE_AN_ANSWER, refuse_conflicts
from ladder.data.data_sets import HUB, data_set_files, is_data_set
from ladder.data.problems import OWN_COLUMNS, Problem
from ladder.data.tables import MAX_BYTES, read_rows, too_large
from ladder.data.worksheets import Worksheet, is_problem, is_unreadable
from ladder.domain import REFERENCE, Columns, Domain, LoadedDomain
from ladder.domain.trl_functions import TYPED_ANSWER
from ladder.errors import LadderError, UnreadableError
from ladder.storage.fetch import naming_objects, s3_files
from ladder.storage.s3 import is_s3

_MAX_FAULTS_SHOWN = 10
MAX_PROBLEMS = 500_000
MAX_SET_CHARACTERS = 1_000_000_000

_NUMBER = re.compile(r"-?[\d.]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

IN_MEMORY = "<in memory>"
"""Stands for such problems in the config. The run's folder keeps the problems themselves."""

Rows = Iterable[str | Mapping[str, Any] | Sequence[Mapping[str, Any]]]
"""Texts, chats, or rows as a file has them: a list, a Hugging Face `Dataset`, or a pandas `DataFrame`."""

log = logging.getLogger(__name__)


@naming_objects()
def load_problems(
    source: str,
    domain: LoadedDomain,
    *,
    role: str = "test",
    columns: Renamed | None = None,
    also: Collection[str] = (),
) -> list[Problem]:
    """Read a shipped set, a file, the files that match a pattern, or a data set's split for that role.

    `columns` is as `data.columns`. A problem keeps the columns that the domain takes, and those in `also`.
    Only roots keep their solutions. Every bad row is reported at once.
    """
    renamed = columns or {}
    try:
        files = read_files(source, find_files(source, domain, split=role), domain, renamed)
    except MissingColumnError as error:
        raise LadderError(f"{error} For another name, add --set data.columns.NAME=problem.") from None
    problems: list[Problem] = []
    faults: list[str] = []
    for outcome in _problems(files, domain, also):
        if isinstance(outcome, Problem):
            problems.append(outcome)
        elif len(faults) < _MAX_FAULTS_SHOWN:
            faults.append(outcome)
        else:
            faults.append("The rest was not checked.")
            break
    if faults:
        raise LadderError("\n".join(faults))
    if not problems:
        raise LadderError(f"{source} holds no problems.")
    refuse_conflicts(problems, files, domain)
    rows = [row for own in files.values() for row in own]
    _refuse_hidden_columns(source, rows, domain)
    _warn_of_answers_as_text(source, rows, domain)
    if role == "train":
        _warn_of_absent_solutions(source, problems, renamed)
        return problems
    _warn_of_unused_answers(source, rows, problems, domain, renamed)
    return [problem.without_solution() for problem in problems]


def read_in_memory(rows: Rows, domain: LoadedDomain, *, role: str, columns: Renamed) -> list[Problem]:
    """Read problems that a Python program holds, by the rules for a file."""
    if isinstance(rows, str | Path | Mapping):
        raise LadderError(f"`{role}` takes a list of problems. For a file, set data.{role}.")
    if hasattr(rows, "to_json") and hasattr(rows, "iterrows"):
        rows = json.loads(rows.to_json(orient="records", double_precision=15))
    records = (dict(row) if isinstance(row, Mapping) else {"problem": row} for row in rows)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"{role}.jsonl")
        with path.open("w", encoding="utf-8") as file:
            for record in islice(records, MAX_PROBLEMS + 1):
                file.write(json.dumps(record, default=_as_json) + "\n")
        try:
            return load_problems(str(path), domain, role=role, columns=columns)
        except LadderError as error:
            # The caller knows its argument and its rows, and not the scratch file.
            message = str(error).replace(str(path), f"`{role}`")
            raise LadderError(re.sub(r"(`,| in| by) line (?=\d)", r"\1 row ", message)) from None


def _as_json(value: object) -> object:
    """A row of a `DataFrame` or a formatted `Dataset` has arrays where a file has lists."""
    to_list = getattr(value, "tolist", None)
    return to_list() if to_list and getattr(value, "ndim", 0) else str(value)


def read_files(
    source: str, paths: Sequence[Path], domain: LoadedDomain, renamed: Renamed
) -> dict[Path, list[Row]]:
    """Return all the rows of each file. They are held in memory, so a set that is too large is refused."""
    for path in paths:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise too_large(path)
    files: dict[Path, list[Row]] = {path: [] for path in paths}
    is_data, is_name = partial(is_problem, domain=domain), partial(is_unreadable, domain=domain)
    count = characters = 0
    for path, rows in files.items():
        for row in read_rows(
            path, renamed=renamed, kept=domain.required, is_data=is_data, is_unreadable=is_name
        ):
            rows.append(row)
            count += 1
            characters += sum(map(len, row.cells.values()))
            if count > MAX_PROBLEMS:
                raise LadderError(f"{source} holds more than {MAX_PROBLEMS:,} problems. Save a part of it.")
            if characters > MAX_SET_CHARACTERS:
                raise LadderError(
                    f"{source} holds more than {MAX_SET_CHARACTERS:,} characters. Save just the rows and "
                    "columns that you need."
                )
    return files


def with_columns(text: str, columns: Columns, domain: LoadedDomain) -> str:
    """Join a problem that is graded as typed with its columns, but for those that the checker names."""
    cells = {plain_name(name): cell_text(value) for name, value in columns.items()}
    others = {name: cell for name, cell in cells.items() if name not in domain.checker.named}
    try:
        return domain.with_columns(text, others, as_typed=True)
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read the problem {text[:80]!r}: {error}.") from None


def other_columns(row: Row, domain: LoadedDomain, also: Collection[str] = ()) -> dict[str, object]:
    """Return the filled cells that the domain takes: as text, or typed if the format has types."""
    columns: dict[str, object] = {}
    for name, cell in row.cells.items():
        # Rows differ in their ids, so passing those to every `**columns` would hide duplicates.
        is_offered = name not in OWN_COLUMNS or (name == "id" and domain.names(name))
        if name and cell and is_offered and (name in also or domain.keeps(name)):
            value = row.values[name]
            columns[name] = value if row.is_typed and name != REFERENCE else indented_text(value)
    return columns


def find_files(source: str, domain: Domain, *, split: str) -> list[Path]:
    """Return the files behind a source. Of a data set, or of shipped sets `NAME-SPLIT`, take that split."""
    if is_s3(source):
        copies = s3_files(source, pattern=True)
        if not copies:
            raise LadderError(
                f"No object is at {source}. Name one, or a pattern such as s3://bucket/exams/*.csv."
            )
        return copies
    path, shipped = Path(source).expanduser(), domain.problem_sets
    if source in shipped:
        return [shipped[source]]
    if f"{source}-{split}" in shipped and not path.is_file():
        return [shipped[f"{source}-{split}"]]
    if is_data_set(source):
        return data_set_files(source, default_split=split)
    if path.is_dir():
        raise LadderError(f"{source} is a folder. Name a file, or a pattern such as '{path / '*.jsonl'}'.")
    paths = [path] if path.exists() else sorted(map(Path, glob(str(path))))  # noqa: PTH207
    if paths:
        return paths
    hint = f" A data set on the hub is {HUB}{source}." if re.fullmatch(r"[\w-]+/[\w-]+", source) else ""
    names = ", ".join(sorted(shipped)) or "none"
    raise LadderError(f"{source} is neither a file nor a shipped problem set (shipped: {names}).{hint}")


def _problems(
    files: Mapping[Path, Sequence[Row]], domain: LoadedDomain, also: Collection[str]
) -> Iterator[Problem | str]:
    """Yield each row's problem, or what is wrong with the row."""
    owners: dict[str, tuple[Path, Row]] = {}
    position = 0
    for path, rows in files.items():
        sheet = Worksheet(path, rows, domain)
        for row in rows:
            position += 1
            name, where = row.cells.get("id") or str(position), f"{path}, {row.place}"
            file, owner = owners.setdefault(name, (path, row))
            others = other_columns(row, domain, also)
            if owner is not row:
                first = owner.place if file == path else f"{owner.place} of {file}"
                yield f"{where}: the id {name!r} is taken by {first}. Give each row its own id."
                continue
            try:
                yield _problem(name, row, others, sheet, domain)
            except UnreadableError as error:
                yield f"{where}: {error}"


def _problem(
    name: str, row: Row, others: dict[str, object], sheet: Worksheet, domain: LoadedDomain
) -> Problem:
    for column in (*OWN_COLUMNS, SOLUTION, *others):
        if _is_broken(others.get(column, row.cells.get(column))):
            cell = row.cells[column][:80]
            raise UnreadableError(f"the {column} {cell!a} holds half of a character (a lone surrogate).")
    if _is_broken(row.system):
        raise UnreadableError("its system message holds half of a character (a lone surrogate).")
    try:
        problem = sheet.read(row)
    except UnreadableError as error:
        raise UnreadableError(f"cannot read {row.cells['problem'][:80]!r}: {error}") from None
    reference = str(others.pop(REFERENCE, ""))
    answer = indented_text(row.values.get("answer")) or reference
    key, solution = key_and_solution(answer, row, domain)
    typed = row.values.get("answer")
    if key and isinstance(typed, int | float | list | dict) and domain.keeps_typed_answer:
        others[TYPED_ANSWER] = typed
    return Problem(id=name, problem=problem, answer=key, columns=others, solution=solution, system=row.system)


def key_and_solution(answer: str, row: Row, domain: Domain) -> tuple[str | None, str | None]:
    """Return a row's key and its worked solution. Its official answer or its `solution` may hold both."""
    key, working = domain.read_answer(answer) if answer else ("", None)
    solution = written_text(row.values[SOLUTION]) if row.cells.get(SOLUTION) else ""
    if solution.strip():
        its_key, its_working = domain.read_answer(solution)
        # A bare number is not marked as the key, even if the domain respells it.
        is_marked = its_key.strip() != solution.strip() and not _NUMBER.fullmatch(solution.strip())
        if its_working or is_marked:
            key, working = key or its_key, its_working or working
        else:
            working = solution
    return key or None, working or None


def _is_broken(value: object) -> bool:
    """JSON can spell half of a character, which no UTF-8 file can store."""
    if value is None:
        return False
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return not text.isascii() and bool(_SURROGATE.search(text))


def _refuse_hidden_columns(source: str, rows: Sequence[Row], domain: LoadedDomain) -> None:
    """A checker that meant the column would grade every row by the setting."""
    if domain.needs is not None and not domain.needs:  # It has said that it means no column.
        return
    hidden = domain.checker.shadowed & {name for row in rows for name in row.cells}
    if hidden:
        name = min(hidden)
        raise LadderError(
            f"The checker's {name!r} is a setting, and would not be the column of that name in {source}. "
            f"Rename the column and the checker's keyword, or ignore it with --set data.columns.{name}=null."
        )


def _warn_of_absent_solutions(source: str, problems: Sequence[Problem], renamed: Renamed) -> None:
    mapped = [name for name in renamed if renamed[name] == SOLUTION]
    if mapped and not any(problem.solution for problem in problems):
        log.warning("%s has no solutions in a column %r, which data.columns names.", source, mapped[0])


def _warn_of_answers_as_text(source: str, rows: Sequence[Row], domain: LoadedDomain) -> None:
    typed = (row.values.get(name) for row in rows for name in ("answer", REFERENCE))
    is_as_text = domain.keeps(REFERENCE) and not domain.checker.reads_completions
    texts = (cell_text(answer) for answer in typed if isinstance(answer, list | dict))
    if is_as_text and any(domain.read_answer(text)[0] == text for text in texts):
        log.warning(
            "The checker gets the answers in %s as text, though some are lists or objects. A column of "
            "another name keeps its type.",
            source,
        )


def _warn_of_unused_answers(
    source: str, rows: Sequence[Row], problems: Sequence[Problem], domain: LoadedDomain, renamed: Renamed
) -> None:
    """A `solution` may be a whole derivation and a `reference` a citation, so neither is used unasked."""
    if not (domain.keeps(REFERENCE) or REFERENCE in domain.checker.named):
        return
    filled = {name for row in rows for name, cell in row.cells.items() if cell}
    used = {name for row in rows for name in row.used}
    has_keys = any(problem.answer is not None for problem in problems)
    suspects = filled & {REFERENCE} if has_keys else filled - used
    unused = sorted(name for name in suspects if LIKE_AN_ANSWER.fullmatch(name) and not domain.keeps(name))
    mapped = [name for name in renamed if renamed[name] == "answer"]
    if others := [name for name in unused if name != SOLUTION]:
        log.warning(
            "%s: the column %r is not used. If it holds the official answers, add "
            "--set data.columns.%s=answer, and if not, =null.",
            *(source, others[0], others[0]),
        )
    elif unused and SOLUTION not in renamed.values():
        log.warning(
            "%s has no official answers, and a held-out problem's solution is not used. If the column "
            "'solution' holds the answers, add --set data.columns.solution=answer.",
            source,
        )
    elif mapped and "answer" not in filled:
        log.warning("%s has no answers in a column %r, which data.columns names.", source, mapped[0])
