"""Gives each root and variant of a run its status."""

from ladder.config import Config
from ladder.runs.damage import check_screened
from ladder.runs.layout import RunFolder
from ladder.variants import statuses


def screen(config: Config, folder: RunFolder) -> None:
    if folder.screened.exists():
        check_screened(folder)
    else:
        statuses.screen(config, variants=folder.variants, test=folder.held_out, out=folder.screened)
