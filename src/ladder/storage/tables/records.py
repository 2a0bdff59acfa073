"""The formats whose rows name their own fields: JSON Lines, a JSON array, Parquet and Arrow."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Self

from ladder.errors import LadderError
from ladder.storage.tables.row import Row, Schema, cell_text
from ladder.storage.tables.text import MAX_BYTES, MAX_LINES, Lines, has_content, too_large

MAX_INTEGER_DIGITS = 100
# Few, because a value that Parquet stores once is copied into every row of a batch.
ROWS_PER_BATCH = 64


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
    parse_float=_Decimal, parse_int=lambda typed: int(typed) if len(typed) <= MAX_INTEGER_DIGITS else typed
)


def json_rows(path: Path, lines: Lines, columns: Schema) -> Iterator[Row]:
    """Read one object a line if the first line is a whole object, and otherwise one document."""
    filled = ((number, line) for number, line in lines if has_content(line))
    if not (first := next(filled, None)):
        return
    if _object(first[1]) is None:
        yield from _document_rows(path, _document(path, chain([first], lines), first[0]), columns)
        return
    for number, line in chain([first], filled):
        if (record := _object(line)) is None:
            raise LadderError(
                f"{path}, line {number}: not a JSON object. JSON Lines holds one whole object a line, "
                f'such as {{"{columns.first}": "..."}}.'
            )
        if wrapped := _wrapped(record, columns):
            yield from _document_rows(path, wrapped, columns)
        else:
            yield _row(path, f"line {number}", record, columns)


def arrow_rows(path: Path, columns: Schema, *, parquet: bool) -> Iterator[Row]:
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
            if table.metadata.num_rows > MAX_LINES or sum(g.total_byte_size for g in groups) > MAX_BYTES:
                raise too_large(path)
        size = 0
        for batch in table.iter_batches(ROWS_PER_BATCH) if parquet else pyarrow.ipc.open_stream(file):
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise too_large(path)
            yield batch


def _object(line: str) -> dict[str, object] | None:
    try:
        record = _JSON.decode(line) if line.lstrip().startswith("{") else None
    except (json.JSONDecodeError, RecursionError):
        return None
    return record


def _document(path: Path, lines: Lines, start: int) -> object:
    parts, size = [], 0
    for number, line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_BYTES or number > MAX_LINES:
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
    return Row(place, {name: cell_text(value) for name, value in values.items()}, record)
