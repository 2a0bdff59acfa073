"""Writes a tree of variants under each root of a run.

Gives each root and variant of a run its status.
"""

import logging

from ladder.config import Config
from ladder.curriculum import gate, generation
from ladder.runs.integrity import check_screened
from ladder.runs.layout import RunFolder
from ladder.runs.plan import given_variants

log = logging.getLogger(__name__)


def generate(config: Config, folder: RunFolder) -> None:
    if folder.variants.exists():
        log.info("The variants are written already.")
        return
    generation.generate(
        config,
        roots=folder.roots,
        test=folder.held_out,
        out=folder.variants,
        work=folder.generation,
        given=given_variants(folder.plan),
    )


def screen(config: Config, folder: RunFolder) -> None:
    if folder.screened.exists():
        check_screened(folder)
    else:
        gate.screen(config, variants=folder.variants, test=folder.held_out, out=folder.screened)
