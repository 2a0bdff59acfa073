"""`ladder report` and `ladder finish`. They work from the stored plan, and read no problem file."""

import logging
from contextlib import nullcontext, suppress
from dataclasses import replace

from ladder.config import load_config
from ladder.config.loading import Overrides
from ladder.config.server_keys import require_trusted_keys
from ladder.domain.code import is_trusted
from ladder.errors import LadderError, NotADomainError
from ladder.results.arms import LADDER
from ladder.results.tracker import Tracker, ending_on_error, running
from ladder.runs.apply import apply_change
from ladder.runs.changes import Change, changed_keys, changes_a_result, check
from ladder.runs.contamination import note_contamination
from ladder.runs.layout import RunFolder, Training
from ladder.runs.model import conclude
from ladder.runs.plan import ROLES, Plan, with_pinned_model
from ladder.runs.report import report
from ladder.runs.stages import every_stage, tracker_of, work
from ladder.runs.summary import Summary
from ladder.runs.trust import recall
from ladder.runs.ttrl import grade_ttrl, needs_grading
from ladder.trainer.checkpoints import Checkpoints, damage_of

log = logging.getLogger(__name__)


def _plan(folder: RunFolder, overrides: Overrides) -> Plan:
    """The overrides may change how work is done or shown, such as `data.description`, but no result."""
    stored = folder.stored_plan()
    if not overrides:
        return stored
    config = load_config(stored.config.model_dump(), overrides)
    planned = replace(stored, config=with_pinned_model(config))
    moved = [f"data.{r}" for r in ROLES if getattr(config.data, r) != getattr(stored.config.data, r)]
    if keys := [*changed_keys(stored, planned), *moved]:
        raise LadderError(
            f"{folder.location} was made with another {', '.join(keys)}. This command takes the run as it "
            "is: leave that out, or give it to `ladder run`."
        )
    return planned


def report_again(folder: RunFolder, overrides: Overrides = ()) -> Summary:
    """Rewrite the summary and the report. That takes no model."""
    folder.stored_plan()  # Locking a folder would create it.
    with folder.lock():
        planned = _plan(folder, overrides)
        tracker = _begin(planned, folder, check(folder, planned, trains=False))
        # A report changes neither how the run ended, nor when.
        with nullcontext() if tracker.has_ended() else running(tracker):
            recall(planned.config, folder.location)
            if folder.arms() and is_trusted(planned.config.domain):
                with suppress(
                    NotADomainError
                ):  # An old run's report does not wait for its class to be mended.
                    note_contamination(planned.config, folder)  # Format 1 did not.
            if needs_grading(folder) and is_trusted(planned.config.domain):
                _grade_searches(planned, folder)
            return report(planned.config, folder, tracker)


def _grade_searches(planned: Plan, folder: RunFolder) -> None:
    """The rest of a report does not wait for the checker. A note then says that these are not graded."""
    try:
        planned.require_same_checker()
        grade_ttrl(planned.config, folder)
    except LadderError as error:
        log.warning("%s", error)


def finish(folder: RunFolder, step: int | None, overrides: Overrides = (), *, redo: bool = False) -> Summary:
    """Make a checkpoint the model, by default the best or else the newest, and do what follows training.

    Choosing an earlier step keeps all checkpoints, and `redo` chooses again.
    """
    folder.stored_plan()
    with folder.lock():
        planned = _plan(folder, overrides)
        recall(planned.config, folder.location)
        require_trusted_keys(planned.config, writing=planned.config.ttrl.enabled)
        planned.require_same_checker()
        training, change = folder.training(LADDER), check(folder, planned, trains=False)
        needs_another_model = _needs_another_model(training, step, redo=redo)
        if needs_another_model:
            _check_checkpoint(training, step, redo=redo)
            change = Change(reopened=[LADDER]) if training.is_trained else Change(untrained=[LADDER])
        with running(_begin(planned, folder, change)) as tracker:
            if needs_another_model:
                Checkpoints(training.checkpoints).set_aside_damaged(folder.fetch)
                conclude(planned.config, training, step=step)
            stages = [stage for stage in every_stage(planned.config) if stage not in ("generate", "train")]
            return work(planned, folder, stages, tracker)


def _begin(planned: Plan, folder: RunFolder, change: Change) -> Tracker:
    tracker = tracker_of(planned, folder, anew=changes_a_result(folder, change))
    with ending_on_error(tracker):
        apply_change(folder, planned, change)
        tracker.link(folder.tracking)
    return tracker


def _needs_another_model(training: Training, step: int | None, *, redo: bool) -> bool:
    if not training.is_trained:
        return True
    return redo if step is None else step != _model_step(training)


def _check_checkpoint(training: Training, step: int | None, *, redo: bool) -> None:
    run, store = training.run, Checkpoints(training.checkpoints)
    if not any(damage_of(run.fetch(store.at(taken))) is None for taken in reversed(store.steps())):
        raise LadderError(f"{run.location} has no intact checkpoint.")
    if step not in (None, *store.steps()):
        steps = ", ".join(map(str, store.steps()))
        raise LadderError(f"There is no checkpoint of step {step}. Choose from: {steps}.")
    if step and (damage := damage_of(run.fetch(store.at(step)))):
        raise LadderError(f"The checkpoint of step {step} is damaged: {damage} Choose another.")
    if training.is_trained and not redo:
        raise LadderError(
            f"{run.location} has a model, from step {_model_step(training)}. Add --redo to make another, "
            f"and keep this one in {run.locate(run.earlier)}."
        )


def _model_step(training: Training) -> int:
    history = training.read_history()
    return history.model_step or len(history.steps)
