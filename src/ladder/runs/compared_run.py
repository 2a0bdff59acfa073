"""Reads what `ladder compare` needs of one run. Nothing is written, and none of the run's code is loaded."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ladder.data import Problem
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.results.arms import BASE, LADDER
from ladder.results.significance import Outcomes
from ladder.results.steps import TEST_ACCURACY
from ladder.results.tracker import read_versions
from ladder.runs.contamination import read_contaminated
from ladder.runs.curves import Curves, curves_of, history_so_far
from ladder.runs.integrity import missing_rows
from ladder.runs.layout import RunFolder
from ladder.runs.settings import Settings, settings_of
from ladder.runs.summary import score_notes
from ladder.storage.files import read_records


@dataclass(frozen=True)
class ComparedRun:
    location: str
    seed: int
    settings: Settings
    outcomes: Mapping[str, Outcomes]
    """By arm, the score at each uncontaminated test problem. A problem is named by its content."""
    steps: int
    curves: Curves
    notes: Sequence[str]
    releases: Sequence[str]
    """The versions of ladder that have worked on it."""


def read_run(folder: RunFolder) -> ComparedRun:
    plan, training = folder.stored_plan(), folder.training(LADDER)
    contents, contaminated = _contents(plan.test), set(read_contaminated(folder))
    left_out = {contents[name] for name in contaminated if name in contents}
    outcomes = {}
    for arm in folder.arms():
        if fault := missing_rows(folder, folder.arm(arm), plan.test):
            raise LadderError(f"{fault} `ladder run {folder.location}` makes it again.")
        copies = defaultdict(list)
        for row in read_records(folder.arm(arm), Attempt):
            if contents[row.id] not in left_out:
                copies[contents[row.id]].append(row.is_correct)
        if copies:
            outcomes[arm] = {problem: fmean(verdicts) for problem, verdicts in copies.items()}

    steps = history_so_far(training).steps
    # The learning curve is over all the test problems of its time.
    curves = curves_of(steps, with_test=not (contaminated or folder.read_state().has_late_test))
    if TEST_ACCURACY in curves and BASE in outcomes:
        curves[TEST_ACCURACY][0] = fmean(outcomes[BASE].values())

    notes = score_notes(plan.config, folder)
    if repeats := len(plan.test) - len(set(contents.values())):
        notes.append(f"{repeats:,} of the test problems repeat another. Each problem counts once here.")
    if not folder.arms():
        notes.append("It has no score yet.")
    elif steps and LADDER not in folder.arms():
        notes.append(f"It is unfinished: {len(steps):,} steps are stored, and no trained model is scored.")
    return ComparedRun(
        location=folder.location,
        seed=plan.config.seed,
        settings=settings_of(plan),
        outcomes=outcomes,
        steps=len(steps),
        curves=curves,
        notes=notes,
        releases=read_versions(folder.versions).libraries.get("ladder-kfp", ()),
    )


def _contents(test: Sequence[Problem]) -> dict[str, str]:
    """Return, by id, each problem's text with all that its copies are graded against."""
    keys: dict[str, set[str]] = defaultdict(set)
    texts = {problem.id: " ".join(problem.problem.split()) for problem in test}
    for problem in test:
        keys[texts[problem.id]].add(json.dumps(problem.for_checker(), sort_keys=True))
    contents = {text: json.dumps([text, *sorted(found)]) for text, found in keys.items()}
    return {name: contents[text] for name, text in texts.items()}
