"""The values in a row: their text, and what is nested in them."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Self

MISSING = object()
"""What `find` returns for a name that the row lacks, since None is an empty cell."""

_MAX_INTEGER_DIGITS = 100
_MAX_NAMES_SHOWN = 300
_MAX_DEPTH_SHOWN = 3
_INDEX = re.compile(r"-?[0-9]{1,9}")
_BRACKETED_INDEX = re.compile(r"\[(-?[0-9]+)\]")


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


JSON = json.JSONDecoder(
    parse_float=_Decimal, parse_int=lambda typed: int(typed) if len(typed) <= _MAX_INTEGER_DIGITS else typed
)


def plain_name(written: str) -> str:
    return written.strip().strip('"').strip().lower()


def cell_text(value: object) -> str:
    """Return "" for an empty cell, which pandas writes as NaN."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()


def indented_text(value: object) -> str:
    """Like `cell_text`, but a block of indented lines, such as a function's body, stays as it is."""
    text = cell_text(value)
    if "\n" not in text or not isinstance(value, str):
        return text
    is_block = all(line[0] in " \t" for line in value.split("\n") if line.strip())
    return value if is_block else text


def written_text(value: object) -> str:
    """Return a text with all its whitespace, a list of texts as lines, and any other structure as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return cell_text(value)


def decoded(value: object) -> object:
    """Return the list or the object that a text spells in JSON, as in a CSV's cell. Other values stay."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(json.JSONDecodeError, RecursionError):
            return JSON.decode(value)
    return value


def find(value: object, path: str) -> object:
    """Return what a path in lower case names, such as `meta.key`, `tests.0` or `tests[-1]`, or `MISSING`.

    A name that itself has a dot comes before a nested one.
    """
    value = decoded(value)
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if not (_INDEX.fullmatch(index) and -len(value) <= int(index) < len(value)):
            return MISSING
        return find(value[int(index)], rest) if rest else value[int(index)]
    if not isinstance(value, Mapping):
        return MISSING
    fields = {plain_name(name): field for name, field in value.items()}
    for name, rest in splits(path):
        if name in fields:
            found = find(fields[name], rest) if rest else fields[name]
            if found is not MISSING:
                return found
    return MISSING


def splits(path: str) -> Iterator[tuple[str, str]]:
    """Yield each name that a path may start with, the longest first, and the rest of the path."""
    yield path, ""
    parts = _BRACKETED_INDEX.sub(r".\1", path).split(".")
    for count in range(len(parts) - 1, 0, -1):
        yield ".".join(parts[:count]), ".".join(parts[count:])


def listed_columns(record: Mapping[str, object]) -> str:
    """List a row's columns for a message, the nested ones last."""
    names = [name.strip().strip('"') for name in record]
    names += _nested_names(record, _MAX_DEPTH_SHOWN - 1)
    return ascii(", ".join(filter(None, names))[:_MAX_NAMES_SHOWN])[1:-1]


def _nested_names(record: Mapping[str, object], depth: int) -> Iterator[str]:
    for name, value in record.items():
        fields = decoded(value)
        if depth and isinstance(fields, dict):
            for inner in (*fields, *_nested_names(fields, depth - 1)):
                yield f"{name}.{inner}"
