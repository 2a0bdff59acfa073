"""The arguments that commands share."""

import re
from typing import Annotated

import typer

from ladder.config.loading import PRESETS
from ladder.errors import LadderError

Source = Annotated[
    str,
    typer.Argument(
        metavar="PRESET_OR_FILE", help=f"A YAML file, a run's folder, or one of {', '.join(PRESETS)}."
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
        help="The run's folder, here or in S3. An unfinished run goes on.",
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


def parse_seeds(text: str) -> list[int]:
    if not re.fullmatch(r"\s*[0-9]{1,9}([\s,]+[0-9]{1,9})*\s*", text):
        raise LadderError(f"--seeds takes whole numbers of up to 9 digits, such as 0,1,2, not {text!r}.")
    return list(dict.fromkeys(map(int, re.findall("[0-9]+", text))))
