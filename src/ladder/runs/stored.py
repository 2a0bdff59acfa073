"""`ladder report` and `ladder finish`. They work from the stored plan, and read no problem file."""

from dataclasses import replace

from ladder.config import load_config
from ladder.config.dependencies import Result, with_later
from ladder.config.loading import Overrides
from ladder.errors import LadderError
from ladder.evaluation.arms import LADDER
from ladder.runs.layout import RunFolder
from ladder.runs.own_runs import recall
from ladder.runs.plan import ROLES, Plan, with_pinned_model
from ladder.runs.report import report
from ladder.runs.revision import claim, discard
from ladder.runs.stages import every_stage, tracker_of, work
from ladder.runs.staleness import changed_keys
from ladder.runs.summary import Summary
from ladder.runs.trained import conclude
from ladder.storage.files import read_record, remove, write_text
from ladder.tracking.tracker import running
from ladder.training.checkpoints import Checkpoints, damage_of
from ladder.training.history import History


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
    planned = _plan(folder, overrides)
    with claim(folder, planned), running(tracker_of(planned, folder)) as tracker:
        return report(planned.config, folder, tracker)


def finish(folder: RunFolder, step: int | None, overrides: Overrides = (), *, redo: bool = False) -> Summary:
    """Make a checkpoint the model, by default the best or else the newest, and do what follows training."""
    planned = _plan(folder, overrides)
    recall(planned.config.domain, folder.location)
    planned.require_same_checker()
    with claim(folder, planned):
        if _needs_another_model(folder, step, redo=redo):
            _end_at(planned, folder, step, redo=redo)
        stages = [stage for stage in every_stage(planned.config) if stage not in ("generate", "train")]
        with running(tracker_of(planned, folder)) as tracker:
            return work(planned, folder, stages, tracker)


def _needs_another_model(folder: RunFolder, step: int | None, *, redo: bool) -> bool:
    if not folder.training(LADDER).is_trained:
        return True
    return redo if step is None else step != _model_step(folder)


def _end_at(planned: Plan, folder: RunFolder, step: int | None, *, redo: bool) -> None:
    paths = folder.training(LADDER)
    store = Checkpoints(folder.fetch(paths.checkpoints))
    store.set_aside_damaged()
    if not (steps := store.steps()):
        cause = "They stay after training only with train.keep_after_training." if paths.has_model else ""
        raise LadderError(f"{folder.location} has no checkpoint. {cause}".strip())
    if step not in (None, *steps):
        raise LadderError(
            f"There is no checkpoint of step {step}. Choose from: {', '.join(map(str, steps))}."
        )
    if step and (damage := damage_of(store.at(step))):
        raise LadderError(f"The checkpoint of step {step} is damaged: {damage} Choose another.")
    if paths.is_trained:
        if not redo:
            raise LadderError(
                f"{folder.location} has a model, from step {_model_step(folder)}. Add --redo to replace it, "
                "and all that was made from it."
            )
        write_text(paths.reopened, "")
    made_of_the_model = with_later(Result.TRAINING) - {Result.TRAINING}
    discard(folder, [result for result in Result if result in made_of_the_model])
    remove(folder.registration)
    # The earlier model keeps its MLflow run, and the new one gets its own.
    if paths.has_model:
        remove(folder.tracking)
    conclude(planned.config, paths, step=step)


def _model_step(folder: RunFolder) -> int:
    history = read_record(folder.history, History)
    return history.model_step or len(history.steps)
