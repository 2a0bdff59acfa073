"""Finds rows that have gone from a run's files, before a figure is made of what is left."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ladder.errors import LadderError
from ladder.grading.records import Attempt
from ladder.problems import Problem, Variant
from ladder.runs.layout import RunFolder
from ladder.storage.files import read_records


def check_whole(folder: RunFolder) -> None:
    check_screened(folder)
    test = read_records(folder.test, Problem) if folder.arms() else []
    for path in (path for arm in folder.arms() for path in (folder.arm(arm), folder.samples(arm))):
        if path.exists() and (fault := missing_rows(folder, path, test)):
            raise LadderError(f"{fault} `ladder run {folder.location}` makes it again.")


def check_screened(folder: RunFolder) -> None:
    """Refuse a file that lacks the parent or the root of a row. A user may delete a leaf."""
    rows = read_records(folder.screened, Variant) if folder.screened.exists() else []
    known = {None, *(row.id for row in rows)}
    if lost := next((name for row in rows for name in (row.parent, row.root) if name not in known), None):
        raise LadderError(
            f"{folder.locate(folder.screened)} lacks the row {lost!r}, which has variants under it. Copy it "
            f'back from {folder.variants.name}; with the status "unrelated" it is not trained on.'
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
