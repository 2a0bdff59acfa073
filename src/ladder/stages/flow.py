"""Runs the stages in order on one machine, passing over those that have finished."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ladder.config import Config, load_config
from ladder.stages.evaluate import evaluate
from ladder.stages.folder import RunFolder
from ladder.stages.generate import generate
from ladder.stages.plan import check_answers, check_models, plan
from ladder.stages.screen import screen
from ladder.stages.summary import Summary, summarize
from ladder.stages.train import join_training, train
from ladder.storage import read_record, remove, write_record
from ladder.tracking.tracker import Tracker, track
from ladder.training.history import History
from ladder.training.launch import check_hardware, is_first_node

Stage = Literal["generate", "train", "evaluate"]
Source = str | Path | Mapping[str, Any]

EVERY_STAGE: tuple[Stage, ...] = ("generate", "train", "evaluate")

log = logging.getLogger(__name__)


def run(config: Source, *, out: str | Path | None = None, overrides: Sequence[str] = ()) -> Summary:
    """Do what `ladder run` does, and return the content of `summary.json`.

    `config` is a preset's name, a YAML file or a mapping, and `overrides` are as for `--set`.

        summary = ladder.run("smoke", out="runs/first", overrides=["train.steps=1"])
        print(summary.scores["ladder"].accuracy)
    """
    return run_stages(load_config(config, overrides), run_folder(config, out), EVERY_STAGE)


def run_folder(source: Source, out: str | Path | None) -> RunFolder:
    name = "run" if isinstance(source, Mapping) else Path(source).stem
    return RunFolder(Path(out or f"runs/{name}").expanduser())


def run_stages(config: Config, folder: RunFolder, stages: Collection[Stage]) -> Summary:
    planned = plan(config)
    config = planned.config
    training = "train" in stages and not folder.model.exists()
    if not is_first_node(config.train):
        if folder.plan.exists():
            folder.check(planned)
        if training:
            check_hardware(config.train)
            join_training(config, variants=folder.screened, checkpoints=folder.checkpoints)
        return summarize(config, folder)

    with folder.claim(planned):
        if training:
            check_hardware(config.train)
        check_models(config, writing="generate" in stages, training=training)
        if "evaluate" in stages:
            check_answers(config, planned.test)
        if training and _is_trained_anew(folder):
            remove(folder.tracking)
            remove(folder.summary)
        with track(config, home=folder.parent, name=folder.name, link=folder.tracking) as tracker:
            if "generate" in stages:
                _generate(config, folder)
            if training:
                _train(config, folder, tracker)
            if "evaluate" in stages:
                _evaluate(config, folder)
            return _conclude(config, folder, tracker)


def _is_trained_anew(folder: RunFolder) -> bool:
    """Whether a finished training was deleted. Its curves and its model keep their own MLflow run."""
    was_trained = folder.summary.exists() and read_record(folder.summary, Summary).training is not None
    return was_trained and not folder.checkpoints.exists()


def _generate(config: Config, folder: RunFolder) -> None:
    if folder.variants.exists():
        log.info("The variants are written already.")
    else:
        generate(config, roots=folder.roots, test=folder.test, out=folder.variants, work=folder.generation)
    if not folder.screened.exists():
        screen(config, variants=folder.variants, test=folder.test, out=folder.screened)


def _train(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    so_far = summarize(config, folder)
    if so_far.funnel and so_far.funnel.statuses["kept"]:
        remove(folder.arm("ladder"))
        train(
            config,
            variants=folder.screened,
            checkpoints=folder.checkpoints,
            history=folder.history,
            out=folder.model,
            tracker=tracker,
        )


def _evaluate(config: Config, folder: RunFolder) -> None:
    if not folder.arm("base").exists():
        evaluate(config, test=folder.test, out=folder.arm("base"))
    if folder.model.exists() and not folder.arm("ladder").exists():
        evaluate(config, test=folder.test, out=folder.arm("ladder"), trained=folder.model)


def _conclude(config: Config, folder: RunFolder, tracker: Tracker) -> Summary:
    summary = summarize(config, folder)
    write_record(folder.summary, summary)
    if folder.history.exists():
        tracker.log_steps(read_record(folder.history, History).steps)
    tracker.log_results(summary.metrics())
    tracker.log_files([folder.config, folder.summary, folder.screened, folder.evaluation])
    if folder.model.exists():
        tracker.log_model(folder.model)
    return summary
