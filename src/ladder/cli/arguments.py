"""The arguments and options that several commands share, and their parsing."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer
import yaml

from ladder.config.grid import MAX_RUNS
from ladder.config.loading import PRESETS
from ladder.errors import LadderError

Source = Annotated[
    str,
    typer.Argument(
        metavar="PRESET_OR_FILE",
        help=f"A YAML file, a run's or a sweep's folder, or one of {', '.join(PRESETS)}.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as train.steps=10."),
]
Out = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The run's folder, here or in S3. An unfinished run resumes.",
        show_default="runs/NAME",
    ),
]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Print the config and the first problems as they were read, and stop."),
]
From = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="RUN",
        help="Copy that run's variants and model, where the settings leave them valid.",
    ),
]
Redo = Annotated[
    bool,
    typer.Option("--redo", help="Make again what the settings invalidate. The old is kept."),
]
Swept = Annotated[
    list[str] | None,
    typer.Option(
        "--sweep",
        metavar="KEY=A,B",
        help=f"Make a run with each value. Repeat it for every combination, up to {MAX_RUNS} runs.",
    ),
]
Seeds = Annotated[
    str | None, typer.Option(metavar="0,1,2", help="Make a run with each seed. Later seeds join these.")
]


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
    columns = {}
    for name, text in _split("--column", pairs):
        columns[name.lower()] = _parsed("--column", name, text) if text.startswith(("[", "{")) else text
    return columns


def _split(flag: str, pairs: Sequence[str] | None) -> list[tuple[str, str]]:
    split = []
    for pair in pairs or ():
        if "=" not in pair[1:]:
            raise LadderError(f"{flag} takes NAME=VALUE, not {pair!r}.")
        name, _, text = pair.partition("=")
        split.append((name.strip(), text))
    return split


def _parsed(flag: str, name: str, text: str) -> Any:
    try:
        return json.loads(json.dumps(yaml.safe_load(text)))
    except TypeError:
        raise LadderError(f"{flag} {name}: JSON has no such value. Put a date in quotes.") from None
    except yaml.YAMLError:
        raise LadderError(f"{flag} {name}: its value is neither JSON nor YAML.") from None
