"""Reads a table as people save it: JSON Lines, CSV, or one value a line."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ladder.errors import LadderError

MAX_LINE_LENGTH = 16_000_000
MAX_LINES_ABOVE_HEADER = 20
SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Row:
    """The cells of one row by lower-case field name, and the line on which the row starts."""

    line: int
    cells: Mapping[str, str]


def read_rows(path: Path, fields: Sequence[str] = ("problem",)) -> Iterator[Row]:
    """Stream the rows of a file. Each has all of `fields`, though a cell may be empty.

    The content decides the format. A file with no header holds one value a line, which serves only
    when one field is asked for.
    """
    lines = _lines(path)
    head = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
    numbered = enumerate(chain(head, lines), start=1)
    first = next((line.strip() for line in head if _has_content(line)), "")
    if first.startswith(("{", "[")) or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        yield from _json_rows(path, numbered, fields)
    elif header := _find_header(head, fields[0]):
        skipped, separator = header
        yield from _csv_rows(path, islice(numbered, skipped, None), separator, fields)
    elif first and (len(fields) > 1 or path.suffix.lower() in (".csv", ".tsv")):
        raise LadderError(
            f"{path} has no header row with a column named {fields[0]!r}. Its first line is {first[:80]!r}."
        )
    else:
        yield from (Row(number, {fields[0]: line.strip()}) for number, line in numbered if _has_content(line))


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), start=1):
                if len(line) > MAX_LINE_LENGTH:
                    raise LadderError(f"{path}, line {number}: longer than {MAX_LINE_LENGTH:,} characters.")
                yield line
    except UnicodeDecodeError:
        raise LadderError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8).") from None
    except OSError as error:
        raise LadderError(f"Cannot read {path}: {error.strerror}.") from None


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _name(field: str) -> str:
    return field.strip().strip('"').strip().lower()


def _json_rows(path: Path, lines: Iterator[tuple[int, str]], fields: Sequence[str]) -> Iterator[Row]:
    for number, line in lines:
        if not _has_content(line):
            continue
        try:
            # Numbers stay as typed: the digits of a decimal answer say how precise it claims to be.
            record = json.loads(line, parse_float=str, parse_int=str, parse_constant=str)
        except (json.JSONDecodeError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise LadderError(
                f"{path}, line {number}: not a JSON object. JSON Lines holds one whole object a line, "
                f'such as {{"{fields[0]}": "..."}}.'
            )
        cells = {_name(key): "" if value is None else str(value).strip() for key, value in record.items()}
        _require(path, number, list(cells), fields)
        yield Row(number, cells)


def _find_header(head: Sequence[str], field: str) -> tuple[int, str] | None:
    """Return the number of lines above the header, and the header's separator."""
    for index, line in enumerate(head):
        for separator in SEPARATORS:
            if field in map(_name, line.split(separator)):
                return index, separator
    return None


def _csv_rows(
    path: Path, lines: Iterator[tuple[int, str]], separator: str, fields: Sequence[str]
) -> Iterator[Row]:
    header_line, header = next(lines)
    names = [_name(field) for field in header.split(separator)]
    _require(path, header_line, names, fields)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise LadderError(f"{path}, line {header_line}: two columns are named {repeated[0]!r}.")

    csv.field_size_limit(MAX_LINE_LENGTH)
    # With one column nothing is separated, so a comma belongs to its cell, quoted or not.
    delimiter = separator if len(names) > 1 else "\x1f"
    reader = csv.reader((line for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = header_line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[len(names) :]):
                raise LadderError(
                    f"{path}, line {number}: {len(cells)} cells under {len(names)} columns. "
                    f"Put double quotes around a cell that holds {separator!r}."
                )
            if any(cells) and list(map(_name, cells)) != names:
                yield Row(number, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)))
            number = header_line + reader.line_num + 1
    except csv.Error as error:
        raise LadderError(f"{path}, line {number}: check the double quotes ({error}).") from None


def _require(path: Path, line: int, found: Sequence[str], fields: Sequence[str]) -> None:
    for field in fields:
        if field not in found:
            raise LadderError(f"{path}, line {line}: no {field!r} field. Found: {', '.join(found)[:200]}.")
