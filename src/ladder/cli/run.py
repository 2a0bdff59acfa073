"""`ladder run`, and the commands that do a part of it."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated

import typer

from ladder.cli.results import print_results
from ladder.config import load_config
from ladder.config.loading import PRESETS, to_yaml
from ladder.progress import console
from ladder.stages.flow import Stage, run_folder, run_stages
from ladder.stages.plan import plan


def command(stages: Collection[Stage]) -> Callable[..., None]:
    """Return a command that runs those stages."""

    def run(
        source: Annotated[
            str,
            typer.Argument(metavar="PRESET_OR_FILE", help=f"A YAML file, or one of {', '.join(PRESETS)}."),
        ],
        overrides: Annotated[
            list[str] | None,
            typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as train.steps=10."),
        ] = None,
        out: Annotated[
            Path | None,
            typer.Option(
                metavar="DIR", help="The run's folder. An unfinished run goes on.", show_default="runs/NAME"
            ),
        ] = None,
        dry_run: Annotated[
            bool,
            typer.Option("--dry-run", help="Check the settings and problems, print the config, and stop."),
        ] = False,
    ) -> None:
        config, folder = load_config(source, overrides or ()), run_folder(source, out)
        if dry_run:
            planned = plan(config)
            folder.check(planned)
            typer.echo(to_yaml(planned.config), nl=False)
            console.print(
                f"{len(planned.roots)} roots and {len(planned.test)} test problems. Nothing was run."
            )
            return
        try:
            summary = run_stages(config, folder, stages)
        except (KeyboardInterrupt, SystemExit):
            console.print("Stopped. The same command goes on from here.")
            raise
        print_results(summary, folder)

    return run
