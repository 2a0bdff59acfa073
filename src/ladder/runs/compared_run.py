"""Reads what `ladder compare` needs of one run. Nothing is written, and none of the run's code is loaded."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ladder.data import Problem
from ladder.data.copies import content_key
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.results.arms import BASE, LADDER
from ladder.results.significance import Outcomes
from ladder.results.steps import TEST_ACCURACY
from ladder.results.versions import read_versions
from ladder.runs.contamination import read_contaminated
from ladder.runs.curves import Curves, curves_of, history_so_far
from ladder.runs.integrity import missing_rows
from ladder.runs.layout import RunFolder
from ladder.runs.scored import problems_to_score
from ladder.runs.settings import Settings, settings_of
from ladder.runs.summary import score_notes, untestable_arms
from ladder.runs.ttrl_summary import ttrl_totals
from ladder.storage.files import read_records


@dataclass(frozen=True)
class ComparedRun:
    location: str
    seed: int
    settings: Settings
    outcomes: Mapping[str, Outcomes]
    """By arm, the score at each test problem that counts. A problem is named by its content."""
    untestable: Mapping[str, str]
    """By arm, the reason why no p-value may be made of its score."""
    budget: int | None
    """The tokens that each search had for a problem, if any was searched."""
    steps: int
    curves: Curves
    notes: Sequence[str]
    releases: Sequence[str]
    """The versions of ladder that have worked on it."""


def read_run(folder: RunFolder) -> ComparedRun:
    plan, training = folder.stored_plan(), folder.training(LADDER)
    contaminated = read_contaminated(folder)
    contents = contents_of(plan.test, contaminated)
    outcomes = {}
    for arm in folder.arms():
        if fault := missing_rows(folder, folder.arm(arm), plan.test):
            raise LadderError(f"{fault} `ladder run {folder.location}` makes it again.")
        if contents:
            outcomes[arm] = outcomes_of(contents, read_records(folder.arm(arm), Attempt))

    steps = history_so_far(training).steps
    # The learning curve is over all the test problems of its time.
    curves = curves_of(steps, with_test=not (contaminated or folder.read_state().has_late_test))
    if TEST_ACCURACY in curves and BASE in outcomes:
        curves[TEST_ACCURACY][0] = fmean(outcomes[BASE].values())

    notes, totals = score_notes(plan.config, folder), ttrl_totals(folder)
    if not folder.arms():
        notes.append("It has no score yet.")
    elif steps and LADDER not in folder.arms():
        notes.append(f"It is unfinished: {len(steps):,} steps are stored, and no trained model is scored.")
    return ComparedRun(
        location=folder.location,
        seed=plan.config.seed,
        settings=settings_of(plan),
        outcomes=outcomes,
        untestable=untestable_arms(plan.config, folder),
        budget=totals.budget if totals else None,
        steps=len(steps),
        curves=curves,
        notes=notes,
        releases=read_versions(folder.versions).libraries.get("ladder-kfp", ()),
    )


def contents_of(test: Sequence[Problem], contaminated: Collection[str]) -> dict[str, str]:
    """Return, by the id of each problem that counts, the name by which it is paired with another run's."""
    return {problem.id: content_key(problem) for problem in problems_to_score(test, contaminated)}


def outcomes_of(contents: Mapping[str, str], rows: Sequence[Attempt]) -> Outcomes:
    return {contents[row.id]: row.is_correct for row in rows if row.id in contents}
