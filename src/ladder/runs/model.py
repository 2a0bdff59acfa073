"""Turns a checkpoint into an arm's model. Its weights are written once, under a name of their own."""

import shutil
from pathlib import Path

from ladder.config import Config
from ladder.config.loading import to_yaml
from ladder.curriculum.findings import HINDSIGHT, Findings
from ladder.errors import LadderError
from ladder.grading.prompting import solving_template
from ladder.runs.contamination import TRAINED_ON, trained_on
from ladder.runs.layout import RunFolder, Training
from ladder.runs.location import run_of
from ladder.runs.provenance import STARTED_WITH, StartedWith, lineage_of
from ladder.sampling.adapters import adapter_base
from ladder.sampling.models import Dtype, save_merged
from ladder.storage.contents import folder_digest
from ladder.storage.disk import explaining_full_disk
from ladder.storage.fetch import FORMAT_1, contains_model
from ladder.storage.files import (
    atomic,
    copy,
    put_in_place,
    remove,
    write_record,
    write_records,
    write_text,
)
from ladder.trainer.checkpoints import (
    Checkpoints,
    copy_progress,
    copy_weights,
    damage_of,
    read_findings,
    read_history,
)
from ladder.trainer.history import History
from ladder.trainer.launch import uses_gpu
from ladder.trainer.schedule import best_step, has_stalled, is_over, why_early, why_not_learning


def conclude(
    config: Config, training: Training, *, step: int | None = None, seconds: float | None = None
) -> None:
    """Make the model of that step's checkpoint, or else of the best or the last."""
    run, store = training.run, Checkpoints(training.checkpoints)
    lasting_weights(training, config)
    last = store.steps()[-1]
    history = read_history(run.fetch(store.at(step or last)))
    best = _best_checkpoint(store, history, config)
    chosen = step or best or last
    checkpoint = run.fetch(store.at(chosen))
    if chosen != last and (damage := damage_of(checkpoint)):
        raise LadderError(
            f"The checkpoint of step {chosen} is damaged: {damage} `ladder finish` can take another."
        )
    is_merged = _base_may_be_lost(config)
    weights = _write_weights(config, training, checkpoint, is_merged=is_merged)

    note = why_early(history.steps, config, seconds)
    if not is_over(history, config, seconds):
        note = f"Training was ended by hand at step {len(history.steps)} of {config.train.steps}."
    model_step = chosen if chosen != len(history.steps) else None
    diagnosis = why_not_learning(history.steps, config.train, seconds, training.arm)
    if diagnosis and not has_stalled(history.steps, config.train):  # The note of a stall has it already.
        history = history.model_copy(update={"caveats": (*history.caveats, diagnosis.text)})
    run.drop_rollouts(training.rollouts, after=max(last, len(training.read_history().steps)))
    write_record(training.history, history.model_copy(update={"note": note, "model_step": model_step}))
    _write_findings(config, read_findings(checkpoint), training)
    if not is_merged:  # An adapter cannot be had back from merged weights.
        copy_progress(checkpoint, training.progress)
    _make_current(training, weights)

    # After an earlier step was chosen, the user may well choose again.
    if not config.train.keep_after_training and step in (None, last):
        for spare in spare_checkpoints(training, config):
            remove(spare)


def spare_checkpoints(training: Training, config: Config) -> list[Path]:
    """Return all of a finished training's checkpoints but the last and the best."""
    store = Checkpoints(training.checkpoints)
    best = _best_checkpoint(store, training.read_history(), config)
    staying = [store.newest(), store.at(best) if best else None]
    return [path for path in store.folders() if path not in staying]


def _best_checkpoint(store: Checkpoints, history: History, config: Config) -> int | None:
    return best_step([taken for taken in history.steps if store.at(taken.step).exists()], config.validation)


def _base_may_be_lost(config: Config) -> bool:
    """Whether the adapter has to be merged into its base.

    PEFT loads an adapter on an adapter without the first, and `ladder clean` may delete another run's model.
    """
    return bool(config.train.lora and (adapter_base(config.model) or run_of(config.model)))


def _dtype_to_merge_in(config: Config) -> Dtype:
    """A GPU scores the model in bfloat16. Rounding float32 to that would lose much of the adapter."""
    return "bfloat16" if config.sampler.backend == "vllm" or uses_gpu(config.train) else "float32"


def _write_weights(config: Config, training: Training, checkpoint: Path, *, is_merged: bool) -> Path:
    run = training.run
    seen = trained_on(config, training, read_findings(checkpoint))
    start = StartedWith(lineage=lineage_of(run.stored_plan().config.model), prompt=solving_template(config))
    scratch, adapter = (run.weights / f".{training.arm}.{part}" for part in ("partial", "adapter"))
    try:
        with explaining_full_disk(run.weights):
            for leftover in (scratch, adapter):
                remove(leftover)
            copy_weights(checkpoint, adapter if is_merged else scratch)
            if is_merged:
                save_merged(str(adapter), scratch, _dtype_to_merge_in(config))
            write_record(scratch / TRAINED_ON, seen)
            write_record(scratch / STARTED_WITH, start)
            weights = run.weights / f"{training.arm}-{checkpoint.name}-{folder_digest(scratch)}"
            if not run.contains_weights(weights):
                write_text(config_beside(weights), to_yaml(config))
                put_in_place(scratch, weights)
    finally:
        for leftover in (scratch, adapter):
            remove(leftover)
    return weights


def config_beside(weights: Path) -> Path:
    """Return the config that they were trained with. It has their prompt, whatever the run's is by now."""
    return weights.with_suffix(".yaml")


def _write_findings(config: Config, findings: Findings, training: Training) -> None:
    if config.train.hindsight:
        adopted = {variant.problem for variant in findings.grown if variant.writer == HINDSIGHT}
        used = [pair for pair in findings.pairs.values() if pair.uses or pair.problem in adopted]
        write_records(training.solved, used)
    if findings.grown:
        write_records(training.grown, findings.grown)
    else:
        remove(training.grown)


def _make_current(training: Training, weights: Path, *, is_reopened: bool = False) -> None:
    """The record comes last: until it is there, a resumed run does all this again."""
    training.run.publish(weights, training.model)
    training.write_record(weights, is_reopened=is_reopened)
    training.run.flush()


def fetch_model(folder: RunFolder, arm: str) -> Path:
    """Return the folder on this machine that has a trained arm's weights."""
    weights = folder.training(arm).weights
    if not weights:
        raise LadderError(f"{folder.location} has no model of the arm {arm!r}. `ladder run` trains it.")
    return folder.fetch(weights).resolve()


def lasting_weights(training: Training, config: Config) -> Path | None:
    """Return the arm's weights, in a place that outlasts its next model. Format 1 had them in `model/`."""
    weights = training.weights
    if weights != training.model:
        return weights
    kept = training.run.weights / f"{training.arm}-{FORMAT_1}"
    _copy_into(kept, training, config)
    training.run.flush()
    training.write_record(kept, is_reopened=training.is_reopened)
    return kept


def copy_model(source: Training, training: Training, config: Config, *, is_reopened: bool) -> None:
    """Give an arm the model of the same arm in another run, if that still has one."""
    if not source.weights:
        return
    name = source.weights.name
    if source.weights == source.model or name.endswith(FORMAT_1):  # Neither name says what the weights are.
        name = f"{source.arm}-copy-{folder_digest(fetch_model(source.run, source.arm))}"
    weights = training.run.weights / name
    _copy_into(weights, source, config)
    _make_current(training, weights, is_reopened=is_reopened)


def _copy_into(weights: Path, source: Training, config: Config) -> None:
    original = fetch_model(source.run, source.arm)
    if not contains_model(str(weights)):
        with atomic(weights) as scratch:
            shutil.copytree(original, scratch)
            if not (scratch / TRAINED_ON).exists():
                write_record(scratch / TRAINED_ON, trained_on(config, source))
    own = config_beside(original)
    copy(own if own.exists() else source.run.config, config_beside(weights))
