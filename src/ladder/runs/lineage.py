"""Notices a folder that holds one run's roots and another's variants, after two runs wrote to it at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ladder.problems import Problem, Variant
from ladder.runs.layout import RunFolder

# Parsing every variant would take seconds.
_ROOT = re.compile(rb'"depth":\s*0\b')


def has_foreign_variants(folder: RunFolder, roots: Sequence[Problem]) -> bool:
    """A user may delete rows of the screened variants, so in that file only an unknown root counts."""
    ours, grown = {(root.id, root.problem) for root in roots}, _roots_in(folder.variants)
    return bool((grown and grown != ours) or _roots_in(folder.screened) - ours)


def _roots_in(path: Path) -> set[tuple[str, str]]:
    """A damaged row is reported by the stage that reads it."""
    roots = set()
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in filter(_ROOT.search, lines):
            try:
                root = Variant.model_validate_json(line)
            except ValidationError:
                return set()
            if not root.depth:  # one of a variant's columns may be named depth too
                roots.add((root.id, root.problem))
    return roots
