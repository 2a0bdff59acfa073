"""Writes a tree of variants under each root of a run."""

import logging

from ladder.config import Config
from ladder.runs.layout import RunFolder
from ladder.runs.plan import given_variants
from ladder.variants import generation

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
