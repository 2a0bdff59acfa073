"""`ladder screen`: gives each row of any problem file a status."""

import json
from typing import Annotated

import typer

from ladder.cli.arguments import DomainName, DomainOptions, read_options
from ladder.config.sections import ScreenConfig
from ladder.domain import DEFAULT_DOMAIN, load_domain
from ladder.domain.code import trust
from ladder.runs.screen_file import screen_file
from ladder.storage.fetch import local_file

DEFAULTS = ScreenConfig()


def screen(
    file: Annotated[
        str, typer.Argument(help="Rows with a `problem`, and optionally an `id` and a `parent`.")
    ],
    test: Annotated[
        str | None, typer.Option(help="Test problems, which no row may give away, as for data.test.")
    ] = None,
    keep_unrelated: Annotated[
        bool, typer.Option("--keep-unrelated", help="Keep rows that stray from their parent.")
    ] = False,
    keep_unsolvable: Annotated[
        bool, typer.Option("--keep-unsolvable", help="Skip the search for solutions, which is the slow part.")
    ] = False,
    domain: DomainName = DEFAULT_DOMAIN,
    options: DomainOptions = None,
) -> None:
    """Print each row as JSON Lines with a status: `kept`, or why not."""
    settings = ScreenConfig(
        unrelated="keep" if keep_unrelated else DEFAULTS.unrelated,
        unsolvable="keep" if keep_unsolvable else DEFAULTS.unsolvable,
    )
    reader = load_domain(trust(domain), read_options(options))
    for row in screen_file(local_file(file), test=test, domain=reader, settings=settings):
        typer.echo(json.dumps(row, default=str))
