"""Runs the stages in order on one machine, and skips those that have finished.

`run_stages` plans the run, `begin` checks the plan and applies it to the folder, and `work` does the stages.
A pipeline calls `begin` in its first task, and each stage's own function in the others.
"""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ladder.config import Config
from ladder.config.dependencies import Result
from ladder.config.server_keys import require_trusted_keys
from ladder.curriculum import generation, screening
from ladder.data import Problem
from ladder.data.copies import find_copies
from ladder.errors import LadderError, OutageError
from ladder.results.arms import BASE
from ladder.results.tracker import FOLDER, Tracker, ending_on_error, running, start
from ladder.results.versions import note_versions
from ladder.runs.apply import apply_change, copy_results
from ladder.runs.changes import Change, changes_a_result, check, check_copying, check_source, present
from ladder.runs.evaluate import evaluate, start_curve
from ladder.runs.integrity import check_screened
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.model_prompt import plan_with_models_prompt
from ladder.runs.plan import Plan, at_one_commit, given_variants, missing_problems
from ladder.runs.preflight import preflight
from ladder.runs.register import check_registry_place, register
from ladder.runs.report import report
from ladder.runs.stored_job import leave_to_nodes
from ladder.runs.summary import Summary, summarize
from ladder.runs.train import has_training_left, join_trainings, run_trainings
from ladder.runs.ttrl import check_failures, grade_ttrl, run_ttrl, unsolved
from ladder.storage.s3 import is_s3
from ladder.trainer.launch import NODE_RANK, check_hardware, is_first_node

Stage = Literal["generate", "train", "evaluate", "ttrl"]
Admit = Callable[[Plan, RunFolder, Collection[str], Change], None]
"""A last check of the plan, for the stages, and of its change to the folder whose results it starts from."""
Prepare = Callable[[Plan, RunFolder, Tracker], None]
"""What is done in the locked folder, once it has its plan and before the first stage."""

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
    sibling: str | None = None
    """The folder of an earlier seed. A new run keeps its defaults, its model's commit and its problems."""


PLAIN = Options()


def every_stage(config: Config) -> list[Stage]:
    stages: list[Stage] = ["generate", "train", "evaluate"]
    return [*stages, "ttrl"] if config.ttrl.enabled else stages


def run_stages(
    config: Config,
    folder: RunFolder,
    stages: Collection[Stage],
    options: Options = PLAIN,
    admit: Admit | None = None,
    prepare: Prepare | None = None,
    *,
    heartbeat: Path | None = None,
) -> Summary:
    """`heartbeat` is a file that a sweep's first node keeps touching. Other nodes wait as long as it does."""
    if missing := missing_problems(config, roots="generate" in stages):
        raise LadderError(missing)
    check_nodes(config, folder)
    planned = plan_run(config, folder, options, pin=True)
    if not is_first_node(config.train):
        return _follow_first_node(planned, folder, stages, options, heartbeat)
    with begin(planned, folder, stages, options, here=True, admit=admit) as tracker, running(tracker):
        if prepare:
            prepare(planned, folder, tracker)
        return work(planned, folder, stages, tracker)


def check_nodes(config: Config, folder: RunFolder) -> None:
    if _trains_apart(config, folder) and NODE_RANK in os.environ:
        raise LadderError(
            "Nodes that each run this command need a shared file system as --out. With S3, run it once, "
            f"without {NODE_RANK}: it stores a job for the nodes, and says how to start that."
        )


def plan_run(config: Config, folder: RunFolder, options: Options = PLAIN, *, pin: bool = False) -> Plan:
    """Make the plan. `pin` asks the hub for the model's commit, which a plan needs before it is stored."""
    stored = Plan.stored(folder.plan)
    if options.source and not present(Result, folder):
        with open_folder(options.source, writing=False) as source:
            stored = source.stored_plan()
    elif options.sibling and not stored:
        with open_folder(options.sibling, writing=False) as sibling:
            stored = sibling.stored_plan()
    planned = plan_with_models_prompt(config, stored, options.problems)
    return at_one_commit(planned, stored) if pin else planned


@contextmanager
def open_origin(
    planned: Plan, folder: RunFolder, stages: Collection[str], options: Options
) -> Iterator[tuple[RunFolder, Change]]:
    """Yield the folder whose results the run starts from, and what the plan changes there.

    That is the run's own, unless it has no results yet and `--from` names another. Nothing is written.
    """
    trains = "train" in stages
    change = check(folder, planned, trains=trains, redo=options.redo)
    if not options.source:
        yield folder, change
        return
    with open_folder(options.source, writing=False) as source:
        check_source(source, folder)
        was_cut_short = folder.read_state().copying_from == source.location and not change.keys
        if was_cut_short or not present(Result, folder):
            yield source, check_copying(source, planned, trains=trains)
        else:
            log.info("%s has results of its own, so nothing is taken from --from.", folder.location)
            yield folder, change


@contextmanager
def begin(
    planned: Plan,
    folder: RunFolder,
    stages: Collection[str],
    options: Options = PLAIN,
    *,
    here: bool = False,
    admit: Admit | None = None,
) -> Iterator[Tracker]:
    """Lock the folder, make every check, and only then apply the plan to the folder.

    `here` says that this machine trains, unless it leaves that to a job for several nodes.
    """
    with folder.lock(), ExitStack() as stack:
        with open_origin(planned, folder, stages, options) as (origin, change):
            check_start(planned, folder, origin, change, stages, here=here)
            if admit:
                admit(planned, origin, stages, change)
            is_copying = origin is not folder
            tracker = tracker_of(planned, folder, anew=is_copying or changes_a_result(folder, change))
            stack.enter_context(ending_on_error(tracker))

            apply_change(folder, planned, Change() if is_copying else change)
            if is_copying:
                copy_results(folder, origin, planned, change)
        tracker.link(folder.tracking)
        note_versions(folder.versions)
        yield tracker


def check_start(
    planned: Plan,
    folder: RunFolder,
    origin: RunFolder,
    change: Change,
    stages: Collection[str],
    *,
    here: bool,
) -> None:
    """Refuse what would stop the run later. `origin` and `change` are from `open_origin`."""
    config = planned.config
    training = "train" in stages and (change.trains_again or has_training_left(config, origin))
    if training and here and not _trains_apart(config, folder):
        check_hardware(config.train)
    preflight(planned, stages, training=training)
    if config.tracking.register_as:
        check_registry_place(folder)


def work(planned: Plan, folder: RunFolder, stages: Collection[Stage], tracker: Tracker) -> Summary:
    """Do the stages in a locked folder, and report."""
    config = planned.config
    if "generate" in stages:
        write_variants(config, folder)
        screen_variants(config, folder)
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


def write_variants(config: Config, folder: RunFolder) -> None:
    """Grow a tree of variants under each root."""
    if folder.variants.exists():
        log.info("The variants are written already.")
    else:
        generation.generate(
            config,
            roots=folder.roots,
            test=folder.held_out,
            out=folder.variants,
            work=folder.generation,
            given=given_variants(folder.plan),
        )


def screen_variants(config: Config, folder: RunFolder) -> None:
    if folder.screened.exists():
        check_screened(folder)
    else:
        screening.screen(config, variants=folder.variants, test=folder.held_out, out=folder.screened)


def ttrl_on_some(config: Config, folder: RunFolder, ids: Collection[str]) -> None:
    """Write the results of test-time RL for these problems alone. Other processes may work on others."""
    planned = plan_run(config, folder)
    require_trusted_keys(planned.config, writing=True)
    if unknown := set(ids) - {problem.id for problem in planned.test}:
        raise LadderError(f"data.test has no problem with the id {min(unknown)!r}.")
    copies = find_copies(planned.test)
    ids = {copies.get(name, name) for name in ids}
    with folder.lock(shared=True):
        if not folder.arm(folder.start).exists() or check(folder, planned, trains=False).keys:
            raise LadderError(f"First run `ladder evaluate` on {folder.location} with these same settings.")
        targets = [target for target in unsolved(planned.config, folder) if target.id in ids]
        if solved := set(ids) - {target.id for target in targets}:
            log.info("Solved without test-time RL: %s.", ", ".join(map(repr, sorted(solved))))
        run_ttrl(planned.config, folder, targets)
        check_failures(folder, targets)


def tracker_of(planned: Plan, folder: RunFolder, *, anew: bool = False) -> Tracker:
    """Find the run's MLflow run, or start one. The folder is not written to."""
    tags = {FOLDER: folder.location} | {f"digest.{k}": v for k, v in planned.digests().items()}
    return start(
        planned.config, home=folder.parent, name=folder.name, link=folder.tracking, tags=tags, anew=anew
    )


def _trains_apart(config: Config, folder: RunFolder) -> bool:
    """Whether training is left to a job of its own, because its nodes share only S3."""
    return config.train.nodes > 1 and is_s3(folder.location)


def _follow_first_node(
    planned: Plan, folder: RunFolder, stages: Collection[Stage], options: Options, heartbeat: Path | None
) -> Summary:
    """Only the first node changes the folder, so what is left to train shows once it has.

    In a sweep it may need hours to end the run before, and to write this one's variants. torchrun would wait
    for ten minutes.
    """
    started = time.time()
    while not _has_begun(planned, folder, stages, options) or (heartbeat and not _can_train(folder)):
        last_beat = heartbeat.stat().st_mtime if heartbeat and heartbeat.exists() else started
        if time.time() > max(started, last_beat) + FIRST_NODE_SECONDS:
            raise LadderError(
                f"The first node has not begun in {folder.location}, or has stopped. "
                "Run the same command there."
            )
        time.sleep(0.2)
    if "train" in stages and has_training_left(planned.config, folder):
        check_hardware(planned.config.train)
        join_trainings(planned.config, folder)
    return summarize(planned.config, folder)


def _can_train(folder: RunFolder) -> bool:
    return folder.screened.exists() and folder.arm(BASE).exists()


def _has_begun(planned: Plan, folder: RunFolder, stages: Collection[Stage], options: Options) -> bool:
    if not folder.contains_run or folder.read_state().copying_from:
        return False
    return not check(folder, planned, trains="train" in stages, redo=options.redo).keys
