"""Chooses the problems that a run is scored on: each one once, and none that a model was trained on."""

from collections.abc import Collection, Sequence

from ladder.data import Problem
from ladder.data.copies import find_copies
from ladder.grading.attempts import Attempt
from ladder.results.scores import score
from ladder.runs.contamination import read_contaminated
from ladder.runs.layout import RunFolder
from ladder.storage.files import read_any_records, read_records


def problems_to_score(test: Sequence[Problem], contaminated: Collection[str]) -> list[Problem]:
    """Return the first row of each problem, unless one of its rows is contaminated."""
    copies = find_copies(test)
    left_out = {*copies, *(copies.get(name, name) for name in contaminated)}
    return [problem for problem in test if problem.id not in left_out]


def scored_problems(folder: RunFolder) -> list[Problem]:
    """Return the test problems that count in every arm's score."""
    return problems_to_score(read_records(folder.test, Problem), read_contaminated(folder))


def validation_accuracy(folder: RunFolder, arm: str) -> float | None:
    """Return the arm's accuracy on the validation problems, if it has answered them."""
    copies = find_copies(read_any_records(folder.validation, Problem))
    rows = [row for row in read_any_records(folder.validated(arm), Attempt) if row.id not in copies]
    return score(rows).accuracy if rows else None
