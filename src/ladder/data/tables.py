"""Reads a user's file as rows: a plain list, CSV, JSON, Parquet or Arrow. Text may be compressed."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder.data.cells import JSON, cell_text, plain_name
from ladder.data.columns import PROBLEM, MissingColumnError, Renamed, Row, Schema
from ladder.errors import LadderError

if TYPE_CHECKING:
    from _csv import Reader

_MAX_LINE_LENGTH = 16_000_000
# These hold for what a file unpacks to, since its size on disk says little about that.
MAX_BYTES = 256_000_000
_MAX_LINES = 5_000_000
# Few, because a value that Parquet stores once is copied into every row of a batch.
_ROWS_PER_BATCH = 64
_MAX_LINES_ABOVE_HEADER = 20

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar")
SEPARATORS = ",;\t|"
# Markdown draws one under a table's header.
_RULE = re.compile(r":?-{3,}:?")
# A first line for Excel.
_NAMES_THE_SEPARATOR = re.compile(rf"sep=[{SEPARATORS}]\n")
# A formula may open with a bracket too, as `[x+1]^2` and `{x \over 2}` do, but no quote follows it.
_OPENS_JSON = re.compile(r"""[\[{][\s\[{]*+(?:["']|[\]}]*$)""")

# An object may keep its rows under any name if they have a `problem`, and otherwise under one of these.
_WRAPPERS = ("data", "rows", "records", "items", "examples", "instances", "problems", "questions")

_Lines = Iterator[tuple[int, str]]


def read_rows(
    path: Path,
    fields: Sequence[str] = ("problem",),
    *,
    renamed: Renamed | None = None,
    kept: Collection[str] = (),
    is_data: Callable[[str], bool] = lambda cell: False,
    is_unreadable: Callable[[str], bool] = lambda cell: False,
) -> Iterator[Row]:
    """Stream the rows of a file. Each has all of `fields`, though a cell may be empty.

    `renamed` and `kept` are as for `Schema`. Lines above a header are taken for a title, unless `is_data`
    holds for what one has in the problem's column. A file with no header holds one problem a line, which
    serves only when no other field is asked for. The header of a CSV's only column may be any name that
    `is_unreadable` as a value.
    """
    columns = Schema(path, fields, renamed or {}, kept)
    suffix = (path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()
    if suffix in _SPREADSHEETS:
        raise LadderError(f"{path} is a spreadsheet ({suffix}), which is not read. Save it as CSV UTF-8.")
    if suffix in _ARCHIVES:
        raise LadderError(f"{path} is an archive ({suffix}). Unpack it, and name the files in it.")
    if suffix in (".parquet", ".pq", ".arrow") or (not suffix and _is_parquet(path)):
        yield from _arrow_rows(path, columns, parquet=suffix != ".arrow")
    else:
        yield from _text_rows(path, suffix, columns, is_data, is_unreadable)
    columns.check_nested()


def too_large(path: object) -> LadderError:
    return LadderError(
        f"{path} holds more than {MAX_BYTES // 10**6} MB or {_MAX_LINES:,} lines. Save just the rows and "
        "columns that you need."
    )


def _is_parquet(path: Path) -> bool:
    """A pipeline's artifact has no suffix."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _text_rows(
    path: Path,
    suffix: str,
    columns: Schema,
    is_data: Callable[[str], bool],
    is_unreadable: Callable[[str], bool],
) -> Iterator[Row]:
    rest = _read_lines(path)
    head = list(islice(rest, _MAX_LINES_ABOVE_HEADER + 1))
    lines = chain(head, rest)
    first = next((line.strip() for _, line in head if _has_content(line)), "")
    if _OPENS_JSON.match(first) or suffix in (".jsonl", ".ndjson", ".json"):
        yield from _json_rows(path, lines, columns)
    elif header := _find_header(head, columns, is_table=suffix in (".csv", ".tsv")):
        for number, line in head[: header.line - 1]:
            is_text = _has_content(line) and not _NAMES_THE_SEPARATOR.fullmatch(line)
            if is_text and is_data(cell := header.problem(line)):
                raise LadderError(
                    f"{path}, line {number}: {cell[:80]!r} stands above the header on line {header.line}, "
                    "and would be dropped. Move the header to the top, or start this line with #."
                )
        yield from _table_rows(path, lines, header, columns)
    elif suffix in (".csv", ".tsv") and (header := _only_column(head, is_data, is_unreadable)):
        yield from _table_rows(path, lines, header, columns)
    elif first and (len(columns.required) > 1 or suffix in (".csv", ".tsv")):
        raise MissingColumnError(
            f"{path} has no header row with a column named {PROBLEM!r}. Its first line is {first[:80]!r}."
        )
    else:
        for number, line in lines:
            if _has_content(line):
                yield columns.listed(f"line {number}", line.strip())


# Lines of text


def _open_zstandard(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(str(path), compression="zstd")


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
}


def _read_lines(path: Path) -> _Lines:
    """Yield each line with its number."""
    try:
        with io.TextIOWrapper(_open(path), encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH + 1), ""), start=1):
                if len(line) > _MAX_LINE_LENGTH:
                    raise LadderError(f"{path}, line {number}: longer than {_MAX_LINE_LENGTH:,} characters.")
                yield number, line
    except UnicodeDecodeError:
        raise LadderError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8), or end its name in "
            f"{', '.join(_DECOMPRESSORS)} or .parquet if it is such a file."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise LadderError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _open(path: Path) -> io.BufferedReader | io.BytesIO:
    decompress = _DECOMPRESSORS.get(path.suffix.lower())
    if not decompress:
        return path.open("rb")
    with decompress(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or max(content.count(b"\n"), content.count(b"\r")) > _MAX_LINES:
        raise too_large(path)
    return io.BytesIO(content)


# Formats whose rows name their own fields: JSON Lines, a JSON array, Parquet and Arrow


def _json_rows(path: Path, lines: _Lines, columns: Schema) -> Iterator[Row]:
    """Read one object a line if the first line is a whole object, and otherwise one document."""
    filled = ((number, line) for number, line in lines if _has_content(line))
    first = next(filled, None)
    if not first:
        return
    if _object(first[1]) is None:
        yield from _document_rows(path, _document(path, chain([first], lines), first[0]), columns)
        return
    for number, line in chain([first], filled):
        record = _object(line)
        if record is None:
            raise LadderError(
                f"{path}, line {number}: not a JSON object. JSON Lines holds one whole object a line, "
                f'such as {{"{PROBLEM}": "..."}}.'
            )
        if wrapped := _wrapped(record, columns):
            yield from _document_rows(path, wrapped, columns)
        else:
            yield columns.row(f"line {number}", record)


def _arrow_rows(path: Path, columns: Schema, *, parquet: bool) -> Iterator[Row]:
    import pyarrow

    try:
        records = (record for batch in _batches(path, parquet) for record in _records(batch))
        for number, record in enumerate(records, start=1):
            if any(map(cell_text, record.values())):
                yield columns.row(f"row {number}", record)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise LadderError(f"Cannot read {path} as {'Parquet' if parquet else 'Arrow'}: {error}") from None


def _records(batch: Any) -> list[dict[str, object]]:
    """`datasets` stores values of differing shapes as JSON, which Arrow gives back as text."""
    records: list[dict[str, object]] = batch.to_pylist()
    for field in batch.schema:
        if getattr(field.type, "extension_name", None) == "arrow.json":
            for record in records:
                text = record[field.name]
                with suppress(ValueError, RecursionError):
                    record[field.name] = JSON.decode(text) if isinstance(text, str) else text
    return records


def _batches(path: Path, parquet: bool) -> Iterator[Any]:
    import pyarrow.ipc
    import pyarrow.parquet

    with path.open("rb") as file:
        if parquet:
            table = pyarrow.parquet.ParquetFile(file)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if table.metadata.num_rows > _MAX_LINES or sum(g.total_byte_size for g in groups) > MAX_BYTES:
                raise too_large(path)
        size = 0
        for batch in table.iter_batches(_ROWS_PER_BATCH) if parquet else pyarrow.ipc.open_stream(file):
            size += batch.nbytes
            if size > MAX_BYTES:
                raise too_large(path)
            yield batch


def _object(line: str) -> dict[str, object] | None:
    try:
        record = JSON.decode(line) if line.lstrip().startswith("{") else None
    except (json.JSONDecodeError, RecursionError):
        return None
    return record


def _document(path: Path, lines: _Lines, start: int) -> object:
    parts, size = [], 0
    for number, line in lines:
        parts.append(line)
        size += len(line)
        if size > MAX_BYTES or number > _MAX_LINES:
            raise too_large(path)
    try:
        return JSON.decode("".join(parts))
    except json.JSONDecodeError as error:
        raise LadderError(
            f"{path}, line {start + error.lineno - 1}: not a JSON object or array ({error.msg}). Give one "
            "array of objects, or one whole object a line."
        ) from None
    except RecursionError:
        raise LadderError(f"{path}, line {start}: the JSON is nested too deeply.") from None


def _document_rows(path: Path, document: object, columns: Schema) -> Iterator[Row]:
    if isinstance(document, dict):
        document = _wrapped(document, columns) or [document]
    for number, item in enumerate(document if isinstance(document, list) else [document], start=1):
        if not isinstance(item, dict | str):
            raise LadderError(f'{path}, item {number}: not an object, such as {{"{PROBLEM}": "..."}}.')
        yield columns.row(f"item {number}", {PROBLEM: item} if isinstance(item, str) else item)


def _wrapped(record: Mapping[str, object], columns: Schema) -> list[object] | None:
    """Return the rows of an object such as `{"version": 1, "problems": [{"problem": "x"}]}`."""
    arrays = {
        name: value
        for name, value in record.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if not arrays or columns.problem_column(record) is not None:
        return None
    may_be_a_row = columns.problem_column(record, guess=True) is not None
    found = []
    for name, rows in arrays.items():
        guess = plain_name(name) in _WRAPPERS and not may_be_a_row
        if columns.problem_column(rows[0], guess=guess) is not None:
            found.append(rows)
    return found[0] if len(found) == 1 else None


# CSV, with any of the usual separators, under a header that need not be the first line


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: Sequence[str]
    problem_column: int = 0

    def split(self, lines: Iterator[str], *, strict: bool) -> "Reader":
        csv.field_size_limit(_MAX_LINE_LENGTH)
        # With one column nothing is separated, so a comma belongs to its cell, quoted or not.
        delimiter = self.separator if len(self.names) > 1 else "\x1f"
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def problem(self, line: str) -> str:
        """Return what a line outside the table has in the problem's column."""
        cells: list[str] = next(self.split(iter([line]), strict=False), [])
        return cells[self.problem_column].strip() if self.problem_column < len(cells) else ""


def _find_header(head: Sequence[tuple[int, str]], columns: Schema, *, is_table: bool) -> _Header | None:
    """Prefer a line that names the problem's column. A usual name, such as `text`, may be a mere word."""
    guesses = []
    for number, line in head:
        for separator in SEPARATORS:
            names = [name.strip().strip('"').strip() for name in line.split(separator)]
            position = columns.problem_column(names)
            if position is not None:
                return _Header(number, separator, names, position)
            position = columns.problem_column(names, guess=True)
            if position is not None and (
                is_table or {"id", "answer", "solution"} & set(map(plain_name, names))
            ):
                guesses.append(_Header(number, separator, names, position))
    # A title such as `Question` may stand above the header.
    return next((guess for guess in guesses if len(guess.names) > 1), guesses[0] if guesses else None)


def _only_column(
    head: Sequence[tuple[int, str]],
    is_data: Callable[[str], bool],
    is_unreadable: Callable[[str], bool],
) -> _Header | None:
    """Return the header of a table of one column: a name that cannot be a value, above some values."""
    filled = [(number, line) for number, line in head if _has_content(line)]
    if not filled:
        return None
    (number, name), *below = filled
    header = _Header(number, ",", [PROBLEM])
    is_name = plain_name(name).isidentifier() and is_unreadable(name.strip())
    has_values = is_name and any(is_data(header.problem(line)) for _, line in below)
    return header if has_values else None


def _table_rows(path: Path, lines: _Lines, header: _Header, columns: Schema) -> Iterator[Row]:
    """Read the lines below the header. Empty rows and repeats of the header are passed over."""
    names = header.names
    columns.check_header(f"line {header.line}", names)
    repeated = [plain_name(name) for name in names]
    reader = header.split((line for number, line in lines if number > header.line), strict=True)
    number = header.line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[len(names) :]):
                raise LadderError(
                    f"{path}, line {number}: {len(cells)} cells under {len(names)} columns. "
                    f"Put double quotes around a cell that holds {header.separator!r}."
                )
            if (
                not all(map(_RULE.fullmatch, filter(None, cells)))
                and list(map(plain_name, cells)) != repeated
            ):
                record = dict.fromkeys(names, "") | dict(zip(names, raw, strict=False))
                yield columns.row(f"line {number}", record, is_typed=False)
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise LadderError(f"{path}, line {number}: check the double quotes ({error}).") from None
