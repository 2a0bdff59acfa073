"""The options that give a checker, on the command line, what a config and a problem file would."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer
import yaml

from ladder.errors import LadderError

DomainName = Annotated[
    str, typer.Option("--domain", help="The kind of problem: an installed one, FILE.py:NAME or MODULE:NAME.")
]
DomainOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="One of domain_options.")
]
ColumnValues = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="NAME=VALUE", help="A column of the problem: text, or JSON in [] or {}."
    ),
]
Reference = Annotated[str | None, typer.Option(help="The problem's official answer, if known.")]


def read_options(pairs: Sequence[str] | None) -> dict[str, Any]:
    return {name: _parsed("--option", name, text) for name, text in _split("--option", pairs)}


def read_columns(pairs: Sequence[str] | None) -> dict[str, Any]:
    return {
        name.lower(): _parsed("--column", name, text) if text.startswith(("[", "{")) else text
        for name, text in _split("--column", pairs)
    }


def _split(flag: str, pairs: Sequence[str] | None) -> list[tuple[str, str]]:
    if stray := [pair for pair in pairs or () if "=" not in pair[1:]]:
        raise LadderError(f"{flag} takes NAME=VALUE, not {stray[0]!r}.")
    return [(name.strip(), text) for name, _, text in (pair.partition("=") for pair in pairs or ())]


def _parsed(flag: str, name: str, text: str) -> Any:
    try:
        return json.loads(json.dumps(yaml.safe_load(text)))
    except TypeError:
        raise LadderError(f"{flag} {name}: JSON has no such value. Put a date in quotes.") from None
    except yaml.YAMLError:
        raise LadderError(f"{flag} {name}: its value is neither JSON nor YAML.") from None
