"""Dotted keys such as `train.steps`: which there are, how one is set, and what is wrong with one."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

COLUMN = "data.columns."
"""What follows is one name, though a nested column or a template may have dots and `=` in it."""


def keys(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield every dotted key with its definition, a section before the keys in it."""
    for name, field in section.model_fields.items():
        yield prefix + name, field
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from keys(kind, f"{prefix}{name}.")


def leaves(section: type[BaseModel]) -> list[str]:
    """Return the keys that hold a value, and not a section."""
    names = [name for name, _ in keys(section)]
    sections = {name.rpartition(".")[0] for name in names}
    return [name for name in names if name not in sections]


def get(config: BaseModel, key: str) -> Any:
    """Return the value of a dotted key, or None if its section is turned off."""
    value: Any = config
    for name in key.split("."):
        value = getattr(value, name, None)
    return value


def put(settings: dict[str, Any], key: str, value: object) -> None:
    """Set a dotted key in nested settings, and make the sections on its way."""
    *sections, name = key.split(".", COLUMN.count(".") if key.startswith(COLUMN) else -1)
    for section in sections:
        if not isinstance(settings.get(section), dict):
            settings[section] = {}
        settings = settings[section]
    settings[name] = value


def explain(fault: ErrorDetails, known: Sequence[str]) -> str:
    """Say what pydantic found wrong, and for an unknown key which of the `known` ones was meant."""
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        # A whole misspelt section is best matched by the first key inside it.
        value = fault["input"]
        while isinstance(value, dict) and value:
            name, value = next(iter(value.items()))
            key = f"{key}.{name}"
        return f"Unknown config key {key!r}. Did you mean {_nearest(key, known)!r}?"
    if fault["type"] == "missing":
        return f"The config needs {key!r}: add --set {key}=VALUE."
    if fault["type"] == "value_error":
        return f"Config{f' key {key}' if key else ''}: {fault['ctx']['error']}."
    return f"Config key {key} is {fault['input']!r}: {fault['msg'][0].lower()}{fault['msg'][1:]}."


def _nearest(key: str, known: Sequence[str]) -> str:
    misplaced = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2].lower()]
    if misplaced and "." not in key:
        return misplaced[0]
    return difflib.get_close_matches(key.lower(), misplaced or known, n=1, cutoff=0)[0]
