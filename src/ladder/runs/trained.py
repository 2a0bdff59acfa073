"""Turns a checkpoint into an arm's model and the record of its training."""

from ladder.config import Config
from ladder.config.train import TrainConfig
from ladder.errors import LadderError
from ladder.hindsight.records import HINDSIGHT, Findings
from ladder.runs.layout import TrainingPaths
from ladder.storage.files import remove, write_record, write_records
from ladder.training.checkpoints import Checkpoints, damage_of, read_findings, read_history, save_model
from ladder.training.stopping import best_step, is_over, why_early


def conclude(
    config: Config, paths: TrainingPaths, *, step: int | None = None, seconds: float | None = None
) -> None:
    """Save that step's weights, or else the best or the last. Only then are the checkpoints removed.

    They stay if the user chose an earlier step, since they hold work that the model lacks.
    """
    store = Checkpoints(paths.checkpoints)
    last = store.steps()[-1]
    history = read_history(store.at(step or last))
    kept = [taken for taken in history.steps if store.at(taken.step).exists()]
    chosen = step or best_step(kept, config) or last
    if chosen != last and (damage := damage_of(store.at(chosen))):
        raise LadderError(
            f"The checkpoint of step {chosen} is damaged: {damage} `ladder finish` can take another."
        )
    note = why_early(history.steps, config, seconds)
    if not is_over(history, config, seconds):
        note = f"Training was ended by hand at step {len(history.steps)} of {config.train.steps}."
    model_step = chosen if chosen != len(history.steps) else None
    write_record(paths.history, history.model_copy(update={"note": note, "model_step": model_step}))
    _write_findings(config.train, read_findings(store.at(chosen)), paths)
    save_model(store.at(chosen), model=paths.model, progress=paths.progress)
    remove(paths.reopened)
    if not config.train.keep_after_training and step in (None, last):
        remove(paths.checkpoints)


def _write_findings(train: TrainConfig, findings: Findings, paths: TrainingPaths) -> None:
    remove(paths.solved)
    remove(paths.grown)
    if train.hindsight:
        adopted = {variant.problem for variant in findings.grown if variant.writer == HINDSIGHT}
        write_records(paths.solved, (p for p in findings.pairs.values() if p.uses or p.problem in adopted))
    if findings.grown:
        write_records(paths.grown, findings.grown)
