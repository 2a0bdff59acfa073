"""Ends a run: writes the summary and the report, and sends the results to MLflow."""

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.grading.attempts import Attempt
from ladder.results.arms import BEST_OF_N, LADDER, TTRL
from ladder.results.steps import TEST_ACCURACY, training_seconds
from ladder.results.tracker import Tracker, ending_on_error
from ladder.results.versions import read_versions
from ladder.runs.climbs import read_climbs
from ladder.runs.curves import grown_so_far, history_so_far
from ladder.runs.evaluate import start_curve
from ladder.runs.layout import MODEL, RunFolder
from ladder.runs.model import fetch_model
from ladder.runs.report_page import Contents, render
from ladder.runs.summary import Summary, read_account, summarize
from ladder.runs.ttrl_summary import ttrl_results
from ladder.storage.files import read_any_records, read_records, write_record, write_text
from ladder.storage.retry import retrying
from ladder.storage.s3 import is_s3
from ladder.trainer.history import History


def report(config: Config, folder: RunFolder, tracker: Tracker) -> Summary:
    summary = summarize(config, folder)
    write_page(config, folder, summary)
    write_record(folder.summary, summary)

    _log_curves(config, folder, LADDER, tracker)
    tracker.log_results(summary.metrics())
    tracker.withdraw([pair.metric("p_value") for pair in summary.comparisons if pair.p_value is None])
    training = folder.training(LADDER)
    found = [folder.screened, training.solved, training.grown]
    tracker.log_files([folder.config, folder.summary, folder.report, *found, folder.evaluation])
    # Weights that are in S3 already stay there.
    if training.is_trained and not is_s3(folder.location):
        tracker.log_folder(fetch_model(folder, LADDER), MODEL)
    _log_arms(config, folder, summary, tracker)
    return summary


def _log_arms(config: Config, folder: RunFolder, summary: Summary, tracker: Tracker) -> None:
    """Give each arm a nested run with its scores. Beside controls, each training gets one with its curves."""
    trained = folder.trained_arms()
    if set(trained) - {LADDER}:
        for arm in trained:
            seconds = _seconds(folder, summary, arm)
            curves = retrying(tracker.curves)(arm, seconds)
            with ending_on_error(curves):
                _log_curves(config, folder, arm, curves)
            curves.set_finished(seconds=seconds)
    tracker.keep_arms(summary.scores)
    for arm in summary.scores:
        seconds = _seconds(folder, summary, arm)
        scores = retrying(tracker.arm)(arm, seconds)
        with ending_on_error(scores):
            scores.log_results(_arm_metrics(summary, arm))
        scores.set_finished(seconds=seconds)


def _seconds(folder: RunFolder, summary: Summary, arm: str) -> float:
    """Return how long the arm trained or searched."""
    if summary.ttrl and arm in (TTRL, BEST_OF_N):
        return summary.ttrl.seconds if arm == TTRL else summary.ttrl.best_of_n_seconds
    return training_seconds(folder.training(arm).read_history().steps)


def _arm_metrics(summary: Summary, arm: str) -> dict[str, float]:
    """Every arm gets each count that some arm has, because MLflow shows a missing one as NaN."""
    figures = summary.arm_metrics(arm)
    if summary.trained_on:
        model = summary.ttrl.start if summary.ttrl and arm in (TTRL, BEST_OF_N) else arm
        figures.setdefault("variants", summary.trained_on.get(model, 0))
    if summary.ttrl:
        figures.setdefault("search_tokens", 0)
        if summary.ttrl.budget:
            figures.setdefault("search_budget", 0)
    return figures


def _log_curves(config: Config, folder: RunFolder, arm: str, tracker: Tracker) -> None:
    training = folder.training(arm)
    if training.is_trained and training.history.exists():
        retrying(start_curve)(config, folder, tracker)
        retrying(tracker.log_steps)(_shown_history(folder, arm).steps, [folder.locate(training.rollouts)])


def _shown_history(folder: RunFolder, arm: str) -> History:
    """A learning curve that was measured on an earlier test set is left out."""
    history = history_so_far(folder.training(arm))
    if not folder.read_state().has_late_test:
        return history
    steps = []
    for step in history.steps:
        metrics = {name: value for name, value in step.metrics.items() if name != TEST_ACCURACY}
        steps.append(step.model_copy(update={"metrics": metrics}))
    return history.model_copy(update={"steps": tuple(steps)})


def write_page(config: Config, folder: RunFolder, summary: Summary) -> None:
    """Write `report.html`. A training that was interrupted is shown up to its newest checkpoint."""
    test, variants = read_records(folder.test, Problem), read_any_records(folder.screened, Variant)
    histories = {}
    for arm in (LADDER, *reversed(folder.control_arms())):
        history = _shown_history(folder, arm)
        if history.steps:
            histories[arm] = history
    climbs = None
    if LADDER in histories:
        forest = [*variants, *grown_so_far(folder.training(LADDER))]
        climbs = read_climbs(forest, histories[LADDER], folder.read_rollouts())
    contents = Contents(
        name=folder.name,
        config=config,
        versions=read_versions(folder.versions).libraries,
        notes=summary.notes,
        checker_errors=summary.checker_errors,
        test=test,
        contaminated=frozenset(summary.contaminated),
        copies=summary.copies,
        scores=summary.scores,
        comparisons=summary.comparisons,
        answers={
            arm: {row.id: row for row in read_records(folder.arm(arm), Attempt)} for arm in folder.arms()
        },
        histories=histories,
        trained_on=summary.trained_on,
        variants=variants,
        account=read_account(folder),
        climbs=climbs,
        departures=summary.departures,
        funnel=summary.funnel,
        shortfall=summary.shortfall,
        totals=summary.ttrl,
        results=ttrl_results(folder) if summary.ttrl else [],
    )
    write_text(folder.report, render(contents))
