"""Runs the stages in order on one machine, passing over those that have finished."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ladder.config import Config, load_config
from ladder.errors import LadderError
from ladder.evaluation.arms import BASE, BEST_OF_N, LADDER, TTRL
from ladder.problems import Problem
from ladder.stages import ttrl
from ladder.stages.attack import ttrl_config
from ladder.stages.evaluate import evaluate
from ladder.stages.folder import RunFolder
from ladder.stages.generate import LIBRARY, generate
from ladder.stages.plan import Plan, check_adapter, check_answers, check_models, missing_problems, plan
from ladder.stages.publish import publish
from ladder.stages.screen import screen
from ladder.stages.summary import Summary, summarize
from ladder.stages.trainings import has_training_left, join_trainings, run_trainings
from ladder.storage import read_record, remove
from ladder.tracking.tracker import track
from ladder.tracking.versions import note_versions
from ladder.training.launch import check_hardware, is_first_node

Stage = Literal["generate", "train", "evaluate", "ttrl"]
Source = str | Path | Mapping[str, Any]

log = logging.getLogger(__name__)


def run(config: Source, *, out: str | Path | None = None, overrides: Sequence[str] = ()) -> Summary:
    """Do what `ladder run` does, and return the content of `summary.json`.

    `config` is a preset's name, a YAML file or a mapping, and `overrides` are as for `--set`.

        summary = ladder.run("smoke", out="runs/first", overrides=["train.steps=1"])
        print(summary.scores["ladder"].accuracy)
    """
    settings = load_config(config, overrides)
    return run_stages(settings, run_folder(config, out), every_stage(settings))


def every_stage(config: Config) -> list[Stage]:
    stages: list[Stage] = ["generate", "train", "evaluate"]
    return [*stages, "ttrl"] if config.ttrl.enabled else stages


def run_folder(source: Source, out: str | Path | None) -> RunFolder:
    name = "run" if isinstance(source, Mapping) else Path(source).stem
    return RunFolder(Path(out or f"runs/{name}").expanduser())


def run_stages(config: Config, folder: RunFolder, stages: Collection[Stage]) -> Summary:
    if missing := missing_problems(config, roots="generate" in stages):
        raise LadderError(missing)
    planned = plan(config)
    config = planned.config
    training = "train" in stages and has_training_left(config, folder)
    if not is_first_node(config.train):
        if folder.plan.exists():
            folder.check(planned)
        if training:
            check_hardware(config.train)
            join_trainings(config, folder)
        return summarize(config, folder)

    with folder.claim(planned):
        if training:
            check_hardware(config.train)
            check_adapter(config)
        check_models(config, writing="generate" in stages, training=training)
        if "evaluate" in stages:
            check_answers(config, planned.test)
        if training and _is_trained_anew(folder):
            remove(folder.tracking)
            remove(folder.summary)
        note_versions(folder.versions)
        with track(config, home=folder.parent, name=folder.name, link=folder.tracking) as tracker:
            if "generate" in stages:
                _generate(config, folder)
            if training:
                run_trainings(config, folder, tracker)
            if "evaluate" in stages:
                _evaluate(config, folder)
            if "ttrl" in stages:
                _attack(config, folder, _unsolved(config, folder))
                _grade_attacks(config, folder, planned.test)
            return publish(config, folder, tracker)


def attack_some(config: Config, folder: RunFolder, ids: Collection[str]) -> None:
    """Write the results of test-time RL for these problems alone. Other processes may work on others."""
    planned = plan(config)
    if unknown := set(ids) - {problem.id for problem in planned.test}:
        raise LadderError(f"data.test has no problem with the id {min(unknown)!r}.")
    with folder.share():
        if not folder.arm(folder.start).exists() or folder.check(planned):
            raise LadderError(f"First run `ladder evaluate` on {folder.path} with these same settings.")
        targets = [target for target in _unsolved(planned.config, folder) if target.id in ids]
        if solved := set(ids) - {target.id for target in targets}:
            log.info("Solved without test-time RL: %s.", ", ".join(map(repr, sorted(solved))))
        _attack(planned.config, folder, targets)


def publish_again(folder: RunFolder) -> Summary:
    """Rewrite the summary and the report. The folder is all that it takes: no model, no problem file."""
    if not folder.plan.exists():
        raise LadderError(f"{folder.path} holds no run. Give the folder that was a run's --out.")
    planned = Plan.read(folder.plan)
    with (
        folder.claim(planned),
        track(planned.config, home=folder.parent, name=folder.name, link=folder.tracking) as tracker,
    ):
        return publish(planned.config, folder, tracker)


def _is_trained_anew(folder: RunFolder) -> bool:
    """Whether a finished training was deleted. Its curves and its model keep their own MLflow run."""
    was_trained = folder.summary.exists() and read_record(folder.summary, Summary).training is not None
    return was_trained and not folder.checkpoints.exists() and not folder.model.exists()


def _generate(config: Config, folder: RunFolder) -> None:
    if folder.variants.exists():
        log.info("The variants are written already.")
    else:
        generate(config, roots=folder.roots, test=folder.test, out=folder.variants, work=folder.generation)
    if not folder.screened.exists():
        screen(config, variants=folder.variants, test=folder.test, out=folder.screened)


def _evaluate(config: Config, folder: RunFolder) -> None:
    for arm in (BASE, *folder.trained_arms()):
        trained = None if arm == BASE else folder.training(arm).model
        evaluate(
            config, arm, test=folder.test, out=folder.arm(arm), samples=folder.samples(arm), trained=trained
        )


def _unsolved(config: Config, folder: RunFolder) -> list[Problem]:
    return ttrl.unsolved(config, test=folder.test, evaluation=folder.arm(folder.start))


def _attack(config: Config, folder: RunFolder, targets: Sequence[Problem]) -> None:
    model = str(folder.model.resolve()) if folder.start == LADDER else config.model
    settings = ttrl_config(config, model=model, library=folder.generation / LIBRARY)
    ttrl.attack(settings, targets, test=folder.test, work=folder.attacks)


def _grade_attacks(config: Config, folder: RunFolder, test: Sequence[Problem]) -> None:
    attacks, start = ttrl.read_attacks(test, folder.attacks), folder.arm(folder.start)
    for arm, searches in (
        (BEST_OF_N, {attack.id: attack.best_of_n for attack in attacks}),
        (TTRL, {attack.id: attack.ttrl for attack in attacks}),
    ):
        ttrl.grade(config, searches, test=folder.test, evaluation=start, out=folder.arm(arm))
