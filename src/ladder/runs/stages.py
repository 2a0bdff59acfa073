"""Runs the stages in order on one machine, passing over those that have finished."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from ladder.config import Config
from ladder.errors import LadderError, OutageError
from ladder.evaluation.arms import BASE, LADDER
from ladder.problems import Problem
from ladder.runs.evaluate import evaluate, start_curve
from ladder.runs.generate import generate
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan, missing_problems, plan
from ladder.runs.preflight import preflight
from ladder.runs.register import register
from ladder.runs.report import report
from ladder.runs.revision import carry_out, check, describe, take_over
from ladder.runs.screen import screen
from ladder.runs.staleness import Change
from ladder.runs.stored_job import leave_to_nodes
from ladder.runs.summary import Summary, summarize
from ladder.runs.train import has_training_left, join_trainings, run_trainings
from ladder.runs.ttrl import check_failures, grade_ttrl, run_ttrl, unsolved
from ladder.storage.files import read_record, remove
from ladder.storage.s3 import is_s3
from ladder.tracking.tracker import Tracker, running, start
from ladder.tracking.versions import note_versions
from ladder.training.launch import NODE_RANK, check_hardware, is_first_node

Stage = Literal["generate", "train", "evaluate", "ttrl"]

FIRST_NODE_SECONDS = 900

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """What a user says of a run besides its config."""

    source: str | None = None
    """The folder of a run whose results are copied, where the settings leave them valid."""
    redo: bool = False
    problems: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    """Those that are in memory, by role."""


PLAIN = Options()


def every_stage(config: Config) -> list[Stage]:
    stages: list[Stage] = ["generate", "train", "evaluate"]
    return [*stages, "ttrl"] if config.ttrl.enabled else stages


def run_stages(
    config: Config, folder: RunFolder, stages: Collection[Stage], options: Options = PLAIN
) -> Summary:
    if missing := missing_problems(config, roots="generate" in stages):
        raise LadderError(missing)
    is_apart = _trains_apart(config, folder)
    if is_apart and NODE_RANK in os.environ:
        raise LadderError(
            "Nodes that each run this command need a shared file system as --out. With S3, run it once, "
            f"without {NODE_RANK}: it stores a job for the nodes, and says how to start that."
        )
    planned = plan_run(config, folder, options)
    if not is_first_node(config.train):
        return _follow_first_node(planned, folder, stages, options)
    with begin(planned, folder, stages, options, here=not is_apart) as tracker, running(tracker):
        return work(planned, folder, stages, tracker)


def plan_run(config: Config, folder: RunFolder, options: Options = PLAIN) -> Plan:
    if options.source and not folder.holds_a_run:
        with open_folder(options.source, writing=False) as source:
            return plan(config, Plan.stored(source.plan), options.problems)
    return plan(config, Plan.stored(folder.plan), options.problems)


@contextmanager
def begin(
    planned: Plan,
    folder: RunFolder,
    stages: Collection[str],
    options: Options = PLAIN,
    *,
    here: bool = False,
    admit: Callable[[Change], None] = lambda _: None,
) -> Iterator[Tracker]:
    """Hold the folder, bring it in line with the plan, and start the MLflow run or find it again.

    All that can be refused is refused before a result is deleted. `here` says that this machine trains,
    and `admit` may refuse for reasons of its own.
    """
    config = planned.config
    with folder.hold():
        if options.source:
            with open_folder(options.source, writing=False) as source:
                take_over(folder, source, planned)
        change = check(folder, planned, redo=options.redo)
        if change.reopened and "train" not in stages:
            raise LadderError(
                f"{describe(folder, change)}\nBut this command does not train. Use `ladder run`, or give the "
                "run's folder in place of the config, to have its own settings."
            )
        training = "train" in stages and (change.trains_again or has_training_left(config, folder))
        if training and here:
            check_hardware(config.train)
        preflight(planned, stages, training=training)
        admit(change)
        carry_out(change, folder, planned)
        if training and _is_trained_anew(folder):
            remove(folder.tracking)
            remove(folder.summary)
        note_versions(folder.versions)
        yield tracker_of(planned, folder)


def work(planned: Plan, folder: RunFolder, stages: Collection[Stage], tracker: Tracker) -> Summary:
    config = planned.config
    if "generate" in stages:
        generate(config, folder)
        screen(config, folder)
    if "evaluate" in stages or ("train" in stages and config.evaluation.every):
        evaluate(config, folder, BASE)
    if "train" in stages and has_training_left(config, folder):
        with suppress(OutageError):  # the report sends it again
            start_curve(config, folder, tracker)
        if _trains_apart(config, folder):
            leave_to_nodes(config, folder, tracker)
        run_trainings(config, folder, tracker)
    if "evaluate" in stages:
        for arm in folder.trained_arms():
            evaluate(config, folder, arm)
    if "ttrl" in stages:
        run_ttrl(config, folder, unsolved(config, folder))
        grade_ttrl(config, folder)
    planned.require_same_checker()
    summary = report(config, folder, tracker)
    if "evaluate" in stages:
        register(config, folder, tracker)
    if "ttrl" in stages:
        check_failures(folder, planned.test)
    return summary


def ttrl_on_some(config: Config, folder: RunFolder, ids: Collection[str]) -> None:
    """Write the results of test-time RL for these problems alone. Other processes may work on others."""
    planned = plan_run(config, folder)
    if unknown := set(ids) - {problem.id for problem in planned.test}:
        raise LadderError(f"data.test has no problem with the id {min(unknown)!r}.")
    with folder.share():
        if not folder.arm(folder.start).exists() or check(folder, planned).keys:
            raise LadderError(f"First run `ladder evaluate` on {folder.location} with these same settings.")
        targets = [target for target in unsolved(planned.config, folder) if target.id in ids]
        if solved := set(ids) - {target.id for target in targets}:
            log.info("Solved without test-time RL: %s.", ", ".join(map(repr, sorted(solved))))
        run_ttrl(planned.config, folder, targets)
        check_failures(folder, targets)


def tracker_of(planned: Plan, folder: RunFolder) -> Tracker:
    tags = {"ladder.folder": folder.location} | {f"digest.{k}": v for k, v in planned.digests().items()}
    return start(planned.config, home=folder.parent, name=folder.name, link=folder.tracking, tags=tags)


def _trains_apart(config: Config, folder: RunFolder) -> bool:
    return config.train.nodes > 1 and is_s3(folder.location)


def _follow_first_node(
    planned: Plan, folder: RunFolder, stages: Collection[Stage], options: Options
) -> Summary:
    """Only the first node changes the folder, so what is left to train shows once it has."""
    deadline = time.monotonic() + FIRST_NODE_SECONDS
    while not folder.holds_a_run or check(folder, planned, redo=options.redo or bool(options.source)).keys:
        if time.monotonic() > deadline:
            raise LadderError(
                f"The first node has not begun in {folder.location}. Run the same command there."
            )
        time.sleep(0.2)
    if "train" in stages and has_training_left(planned.config, folder):
        check_hardware(planned.config.train)
        join_trainings(planned.config, folder)
    return summarize(planned.config, folder)


def _is_trained_anew(folder: RunFolder) -> bool:
    """Whether a finished training was deleted. Its curves and its model keep their own MLflow run."""
    was_trained = folder.summary.exists() and read_record(folder.summary, Summary).training is not None
    return was_trained and not folder.training(LADDER).has_begun
