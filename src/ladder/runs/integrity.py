"""Checks a run's files against each other, before a figure is made of them. Users may edit these files."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.runs.layout import RunFolder
from ladder.storage.files import read_any_records, read_records

# Finds the roots' lines, since parsing every variant would take seconds.
_ROOT = re.compile(rb'"depth":\s*0\b')


def check_whole(folder: RunFolder) -> None:
    """Refuse a folder whose variants or attempts lack a row."""
    check_screened(folder)
    test = read_records(folder.test, Problem) if folder.arms() else []
    for arm in folder.arms():
        for path in (folder.arm(arm), folder.samples(arm)):
            if path.exists() and (fault := missing_rows(folder, path, test)):
                raise LadderError(f"{fault} `ladder run {folder.location}` makes it again.")


def check_screened(folder: RunFolder) -> None:
    """Refuse a file that lacks the parent or the root of a row. A user may delete a leaf."""
    rows = read_any_records(folder.screened, Variant)
    known = {None, *(row.id for row in rows)}
    lost = [name for row in rows for name in (row.parent, row.root) if name not in known]
    if lost:
        raise LadderError(
            f"{folder.locate(folder.screened)} lacks the row {lost[0]!r}, which has variants under it. Copy "
            f'it back from {folder.variants.name}; with the status "unrelated" it is not trained on.'
        )


def missing_rows(folder: RunFolder, attempts: Path, problems: Sequence[Problem]) -> str | None:
    """Say how a file differs from one with equally many attempts at each problem, in their order."""
    counts = Counter(row.id for row in read_records(attempts, Attempt))
    ids = [problem.id for problem in problems]
    if list(counts) == ids and len(set(counts.values())) == 1:
        return None
    most = max(counts.values(), default=1)
    lost = next((name for name in ids if counts[name] < most), None)
    fault = "does not match the problems" if lost is None else f"lacks an attempt at the problem {lost!r}"
    return f"{folder.locate(attempts)} {fault}."


def has_foreign_variants(folder: RunFolder, roots: Sequence[Problem]) -> bool:
    """Whether the variants were grown from other roots, as after two runs wrote to one folder at once.

    A user may delete rows of the screened variants, so in that file only an unknown root counts.
    """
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
