"""Ends a run: writes the summary and the report, and sends the results to MLflow."""

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.grading.attempts import Attempt
from ladder.results.arms import LADDER
from ladder.results.steps import TEST_ACCURACY
from ladder.results.tracker import Tracker, read_versions, running
from ladder.runs.evaluate import start_curve
from ladder.runs.layout import MODEL, RunFolder
from ladder.runs.model import fetch_model
from ladder.runs.report_page import Contents, render
from ladder.runs.summary import Summary, read_account, summarize
from ladder.storage.files import read_any_records, read_records, write_record, write_text
from ladder.storage.retry import retrying
from ladder.storage.s3 import is_s3
from ladder.trainer.history import History
from ladder.trainer.ttrl.problems import read_results


def report(config: Config, folder: RunFolder, tracker: Tracker) -> Summary:
    summary = summarize(config, folder)
    _write_page(config, folder, summary)
    write_record(folder.summary, summary)

    _log_curves(config, folder, LADDER, tracker)
    tracker.log_results(summary.metrics())
    training = folder.training(LADDER)
    found = [folder.screened, training.solved, training.grown]
    tracker.log_files([folder.config, folder.summary, folder.report, *found, folder.evaluation])
    # Weights that are in S3 already stay there.
    if training.is_trained and not is_s3(folder.location):
        tracker.log_folder(fetch_model(folder, LADDER), MODEL)
    controls = [arm for arm in folder.trained_arms() if arm != LADDER]
    for arm in dict.fromkeys([*summary.scores, *controls]):
        with running(retrying(tracker.arm)(arm)) as arm_tracker:
            _log_curves(config, folder, arm, arm_tracker)
            if arm in summary.scores:
                arm_tracker.log_results(summary.arm_metrics(arm))
    return summary


def _log_curves(config: Config, folder: RunFolder, arm: str, tracker: Tracker) -> None:
    training = folder.training(arm)
    if training.is_trained and training.history.exists():
        retrying(start_curve)(config, folder, tracker)
        retrying(tracker.log_steps)(_shown_history(folder, arm).steps)


def _shown_history(folder: RunFolder, arm: str) -> History:
    """A learning curve that was measured on an earlier test set is left out."""
    history = folder.training(arm).read_history()
    if not folder.read_state().has_late_test:
        return history
    steps = []
    for step in history.steps:
        metrics = {name: value for name, value in step.metrics.items() if name != TEST_ACCURACY}
        steps.append(step.model_copy(update={"metrics": metrics}))
    return history.model_copy(update={"steps": tuple(steps)})


def _write_page(config: Config, folder: RunFolder, summary: Summary) -> None:
    test = read_records(folder.test, Problem)
    arms = [arm for arm in reversed(folder.trained_arms()) if folder.training(arm).history.exists()]
    contents = Contents(
        name=folder.name,
        config=config,
        versions=read_versions(folder.versions).libraries,
        notes=summary.notes,
        checker_errors=summary.checker_errors,
        test=test,
        contaminated=frozenset(summary.contaminated),
        scores=summary.scores,
        comparisons=summary.comparisons,
        answers={
            arm: {row.id: row for row in read_records(folder.arm(arm), Attempt)} for arm in folder.arms()
        },
        histories={arm: _shown_history(folder, arm) for arm in arms},
        trained_on=summary.trained_on,
        variants=read_any_records(folder.screened, Variant),
        account=read_account(folder),
        funnel=summary.funnel,
        totals=summary.ttrl,
        results=read_results(test, folder.ttrl_results) if summary.ttrl else [],
    )
    write_text(folder.report, render(contents))
