"""Reads a user's file as rows: a plain list, CSV, JSON, Parquet or Arrow. Text may be compressed."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ladder.errors import LadderError

if TYPE_CHECKING:
    from _csv import Reader

_MAX_LINE_LENGTH = 16_000_000
# These hold for what a file unpacks to, since its size on disk says little about that.
MAX_BYTES = 256_000_000
_MAX_LINES = 5_000_000
_MAX_INTEGER_DIGITS = 100
# Few, because a value that Parquet stores once is copied into every row of a batch.
_ROWS_PER_BATCH = 64
_MAX_NAMES_SHOWN = 200
_MAX_LINES_ABOVE_HEADER = 20

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar")
SEPARATORS = ",;\t|"
# Markdown draws one under a table's header.
_RULE = re.compile(r":?-{3,}:?")
# A formula may open with a bracket too, as `[x+1]^2` and `{x \over 2}` do, but no quote follows it.
_OPENS_JSON = re.compile(r"""[\[{][\s\[{]*+(?:["']|[\]}]*$)""")

_Lines = Iterator[tuple[int, str]]


class MissingColumnError(LadderError):
    """A file that lacks a column, or has it under another name."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where the row starts in its file, such as `line 3` or `row 3`."""
    cells: Mapping[str, str]
    """The text of each cell, by its column's name in lower case."""
    values: Mapping[str, object]
    """The same cells with their indentation, and with their types in a format that has any."""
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
                found = ", ".join(filter(None, names))[:_MAX_NAMES_SHOWN]
                raise MissingColumnError(f"{where}: no {name!r} field. Found: {ascii(found)[1:-1]}.")
        seen = set()
        for name in filter(None, names):
            if name in seen:
                raise LadderError(f"{where}: two columns are named {name!r}. Rename one.")
            seen.add(name)


def read_rows(
    path: Path,
    fields: Sequence[str] = ("problem",),
    *,
    renamed: Mapping[str, str | None] | None = None,
    is_data: Callable[[str], bool] = lambda cell: False,
    is_unreadable: Callable[[str], bool] = lambda cell: False,
) -> Iterator[Row]:
    """Stream the rows of a file. Each has all of `fields`, though a cell may be empty.

    `renamed` maps the file's names for columns, in lower case, to ours. Lines above a header are taken for
    a title, unless `is_data` holds for what one has in the column of the first field. A file with no header
    holds one value a line, which serves only when one field is asked for. The header of a CSV's only column
    may be any name that `is_unreadable` as a value.
    """
    columns = Schema(fields, renamed or {})
    suffix = (path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()
    if suffix in _SPREADSHEETS:
        raise LadderError(f"{path} is a spreadsheet ({suffix}), which is not read. Save it as CSV UTF-8.")
    if suffix in _ARCHIVES:
        raise LadderError(f"{path} is an archive ({suffix}). Unpack it, and name the files in it.")
    if suffix in (".parquet", ".pq", ".arrow") or (not suffix and _is_parquet(path)):
        return _arrow_rows(path, columns, parquet=suffix != ".arrow")
    return _text_rows(path, suffix, columns, is_data, is_unreadable)


def plain_name(written: str) -> str:
    return written.strip().strip('"').strip().lower()


def cell_text(value: object) -> str:
    """Return "" for an empty cell, which pandas writes as NaN."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()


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
    elif header := _find_header(head, columns):
        for number, line in head[: header.line - 1]:
            if _has_content(line) and is_data(cell := header.cell(line, columns.first)):
                raise LadderError(
                    f"{path}, line {number}: {cell[:80]!r} stands above the header on line {header.line}, "
                    "and would be dropped. Move the header to the top, or start this line with #."
                )
        yield from _table_rows(path, lines, header, columns)
    elif suffix in (".csv", ".tsv") and (header := _only_column(head, columns, is_data, is_unreadable)):
        yield from _table_rows(path, lines, header, columns)
    elif first and (len(columns.required) > 1 or suffix in (".csv", ".tsv")):
        raise MissingColumnError(
            f"{path} has no header row with a column named {columns.first!r}. "
            f"Its first line is {first[:80]!r}."
        )
    else:
        for number, line in lines:
            if _has_content(line):
                cells = {columns.first: line.strip()}
                yield Row(f"line {number}", cells, cells, is_listed=True)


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


class _Decimal(float):
    """Prints as it was typed: the digits of a decimal answer say how precise it claims to be."""

    __slots__ = ("typed",)
    typed: str

    def __new__(cls, typed: str) -> Self:
        number = super().__new__(cls, typed)
        number.typed = typed
        return number

    def __str__(self) -> str:
        return self.typed


_JSON = json.JSONDecoder(
    parse_float=_Decimal, parse_int=lambda typed: int(typed) if len(typed) <= _MAX_INTEGER_DIGITS else typed
)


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
                f'such as {{"{columns.first}": "..."}}.'
            )
        if wrapped := _wrapped(record, columns):
            yield from _document_rows(path, wrapped, columns)
        else:
            yield _row(path, f"line {number}", record, columns)


def _arrow_rows(path: Path, columns: Schema, *, parquet: bool) -> Iterator[Row]:
    import pyarrow

    try:
        records = (record for batch in _batches(path, parquet) for record in batch.to_pylist())
        for number, record in enumerate(records, start=1):
            if any(map(cell_text, record.values())):
                yield _row(path, f"row {number}", record, columns)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise LadderError(f"Cannot read {path} as {'Parquet' if parquet else 'Arrow'}: {error}") from None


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
        record = _JSON.decode(line) if line.lstrip().startswith("{") else None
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
        return _JSON.decode("".join(parts))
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
            raise LadderError(f'{path}, item {number}: not an object, such as {{"{columns.first}": "..."}}.')
        yield _row(path, f"item {number}", {columns.first: item} if isinstance(item, str) else item, columns)


def _wrapped(record: Mapping[str, object], columns: Schema) -> list[object] | None:
    """Return the rows of an object such as `{"version": 1, "problems": [{"problem": "x"}]}`."""
    if columns.first in columns.rename(record):
        return None
    arrays = [
        value
        for value in record.values()
        if isinstance(value, list)
        and any(isinstance(item, dict) and columns.first in columns.rename(item) for item in value[:1])
    ]
    return arrays[0] if len(arrays) == 1 else None


def _row(path: Path, place: str, record: Mapping[str, object], columns: Schema) -> Row:
    names = columns.rename(record)
    columns.check(names, f"{path}, {place}")
    values = dict(zip(names, record.values(), strict=True))
    if isinstance(values[columns.first], dict | list):
        raise LadderError(
            f"{path}, {place}: {columns.first!r} holds a list or an object, not text. Save one record for "
            'each row (in pandas: orient="records").'
        )
    return Row(place, {name: cell_text(value) for name, value in values.items()}, values, record)


# CSV, with any of the usual separators, under a header that need not be the first line


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: Sequence[str]

    def split(self, lines: Iterator[str], *, strict: bool) -> "Reader":
        csv.field_size_limit(_MAX_LINE_LENGTH)
        # With one column nothing is separated, so a comma belongs to its cell, quoted or not.
        delimiter = self.separator if len(self.names) > 1 else "\x1f"
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def cell(self, line: str, name: str) -> str:
        """Return what a line outside the table has in that column."""
        cells: list[str] = next(self.split(iter([line]), strict=False), [])
        return dict(zip(self.names, cells, strict=False)).get(name, "").strip()


def _find_header(head: Sequence[tuple[int, str]], columns: Schema) -> _Header | None:
    for number, line in head:
        for separator in SEPARATORS:
            names = columns.rename(line.split(separator))
            if columns.first in names:
                return _Header(number, separator, names)
    return None


def _only_column(
    head: Sequence[tuple[int, str]],
    columns: Schema,
    is_data: Callable[[str], bool],
    is_unreadable: Callable[[str], bool],
) -> _Header | None:
    """Return the header of a table of one column: a name that cannot be a value, above some values."""
    filled = [(number, line) for number, line in head if _has_content(line)]
    if not filled:
        return None
    (number, name), *below = filled
    header = _Header(number, ",", [columns.first])
    is_name = plain_name(name).isidentifier() and is_unreadable(name.strip())
    has_values = is_name and any(is_data(header.cell(line, columns.first)) for _, line in below)
    return header if has_values else None


def _table_rows(path: Path, lines: _Lines, header: _Header, columns: Schema) -> Iterator[Row]:
    """Read the lines below the header. Empty rows and repeats of the header are passed over."""
    names = header.names
    columns.check(names, f"{path}, line {header.line}")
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
            if not all(map(_RULE.fullmatch, filter(None, cells))) and columns.rename(cells) != names:
                row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
                yield Row(f"line {number}", row, row | dict(zip(names, raw, strict=False)))
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise LadderError(f"{path}, line {number}: check the double quotes ({error}).") from None
