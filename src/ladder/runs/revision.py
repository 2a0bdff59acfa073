"""Brings a run's folder in line with a new plan. No result is deleted unless the user asks for that."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ladder.config.dependencies import Result
from ladder.config.loading import to_yaml
from ladder.errors import LadderError
from ladder.evaluation.arms import BEST_OF_N, LADDER, TTRL
from ladder.problems import Problem
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.staleness import Change, assess, has_work, present
from ladder.storage.files import atomic, read_records, remove, write_records, write_text

log = logging.getLogger(__name__)


def check(folder: RunFolder, plan: Plan, *, redo: bool = False) -> Change:
    """Return what the plan changes. Without `redo`, refuse one that outdates work in the folder."""
    if not (stored := Plan.stored(folder.plan)):
        ours = [path for path in vars(folder).values() if isinstance(path, Path) and path != folder.path]
        if foreign := _names(folder, filter(has_work, ours)):
            raise LadderError(f"{folder.location} is not a run's folder, yet holds {foreign}. Change --out.")
        return Change()
    if _is_inside(plan.config.model, folder):
        raise LadderError(f"The model is the one that {folder.location} trained. Change --out.")
    change = assess(folder, stored, plan)
    if present(change.outdated, folder) and not redo:
        advice = "Add --redo to make these again, or keep both runs: --out NEW --from " + folder.location
        if "train.steps" in change.keys and plan.config.train.steps < stored.config.train.steps:
            advice += "\n`ladder finish` ends a run at one of its checkpoints."
        raise LadderError(f"{describe(folder, change)}\n{advice}")
    return change


def describe(folder: RunFolder, change: Change) -> str:
    lines = [f"{folder.location} was made with other settings:"]
    lines += [f"  {key}: {text}" for key, text in change.keys.items()]
    if outdated := present(change.outdated, folder):
        lines += [
            "That outdates:",
            *(f"  {result}: {_names(folder, outdated[result])}" for result in outdated),
        ]
    if change.reopened:
        lines.append(f"Training goes on for {', '.join(change.reopened)}.")
    if change.obstacle:
        lines.append(f"Training does not go on until that patience is raised too. {change.obstacle}")
    if change.has_other_test and Result.TRAINING not in change.outdated and folder.trained_arms():
        lines.append("The model stays, and is scored on the new test set.")
    return "\n".join(lines)


@contextmanager
def claim(folder: RunFolder, plan: Plan, *, redo: bool = False) -> Iterator[None]:
    with folder.hold():
        revise(folder, plan, redo=redo)
        yield


def revise(folder: RunFolder, plan: Plan, *, redo: bool = False) -> None:
    carry_out(check(folder, plan, redo=redo), folder, plan)


def carry_out(change: Change, folder: RunFolder, plan: Plan) -> None:
    """The plan is stored last, so that after a kill the same change is found, and carried on with."""
    stored = Plan.stored(folder.plan)
    if stored and change.keys:
        if present(Result, folder):
            log.info("%s", describe(folder, change))
        discard(folder, change.outdated)
        _set_aside(folder, change)
        for arm in change.reopened:
            write_text(folder.training(arm).reopened, "")
        _rescreen(folder, before=stored.test, now=plan.test)
        for path in (folder.summary, folder.report, folder.tracking):
            remove(path)
        folder.flush()
    if stored != plan:
        plan.write(folder.plan)
    write_text(folder.config, to_yaml(plan.config))


def discard(folder: RunFolder, results: Iterable[Result]) -> None:
    """The latest goes first, so that what a kill leaves is a run that got less far."""
    for path in reversed([path for paths in present(results, folder).values() for path in paths]):
        remove(path)


def take_over(folder: RunFolder, source: RunFolder, plan: Plan) -> None:
    """Copy the results of another run that hold for this plan, into a folder that has none of its own."""
    theirs = source.stored_plan()
    if source.location == folder.location or source.path.resolve() == folder.path.resolve():
        raise LadderError(f"--from and --out are both {folder.location}. Change --out, or use --redo.")
    check(folder, plan, redo=True)
    # If the folder still has the source's plan, an earlier copy may have been interrupted.
    if Plan.stored(folder.plan) != theirs and present(Result, folder):
        log.info(
            "%s has results of its own by now, so nothing is taken from %s.", folder.location, source.location
        )
        return
    taken = results_to_take(source, plan)
    log.info("Taking from %s: %s.", source.location, ", ".join(taken))
    theirs.write(folder.plan)
    for path in (path for paths in taken.values() for path in paths):
        if not (copy := folder.path / path.relative_to(source.path)).exists():
            _copy(source.fetch(path) if path.is_dir() else path, copy)
    # The copied paths may include an outdated control or outdated samples.
    discard(folder, assess(folder, theirs, plan).outdated)


def results_to_take(source: RunFolder, plan: Plan) -> Mapping[Result, Sequence[Path]]:
    change = assess(source, source.stored_plan(), plan)
    # Samples are taken with their scores.
    holding = (result for result in Result if result not in (*change.outdated, Result.SAMPLES))
    if not (taken := present(holding, source)):
        raise LadderError(
            f"--from has nothing to take. {describe(source, change)}\n"
            f"To train on from its weights, set model={source.location}."
        )
    return taken


def _copy(path: Path, copy: Path) -> None:
    with atomic(copy) as scratch:
        if path.is_dir():
            shutil.copytree(path, scratch, ignore=shutil.ignore_patterns(".*"))
        else:
            shutil.copyfile(path, scratch)


def _set_aside(folder: RunFolder, change: Change) -> None:
    """Move what was measured on another test set, or of a model that trains on, to `earlier/N`."""
    paths = [path for arm in change.reopened for path in folder.scores(arm)]
    if LADDER in change.reopened:
        paths += [folder.ttrl / LADDER, folder.arm(TTRL), folder.arm(BEST_OF_N), folder.registration]
    if change.has_other_test:
        paths.insert(0, folder.evaluation)
    if not any(map(has_work, paths)):
        return
    earlier = next(path for number in count(1) if not (path := folder.earlier / str(number)).exists())
    log.info("The scores so far move to %s.", folder.locate(earlier))
    _copy(folder.test, earlier / folder.test.name)
    for path in (*paths, folder.summary, folder.report, folder.tracking):
        if path.exists():
            (moved := earlier / path.relative_to(folder.path)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(moved)


def _rescreen(folder: RunFolder, *, before: Sequence[Problem], now: Sequence[Problem]) -> None:
    """Training starts on variants that were screened for its test set. Once it has begun, they stay."""
    if folder.screened_for.exists():
        before = read_records(folder.screened_for, Problem)
    if {problem.problem for problem in before} == {problem.problem for problem in now}:
        remove(folder.screened_for)
    elif any(folder.training(arm).has_begun for arm in (LADDER, *folder.control_arms())):
        write_records(folder.screened_for, before)
    else:
        discard(folder, [Result.SCREENING])


def _is_inside(model: str, folder: RunFolder) -> bool:
    return model.startswith((f"{folder.location}/", f"{folder.path.resolve()}/"))


def _names(folder: RunFolder, paths: Iterable[Path]) -> str:
    return ", ".join(str(path.relative_to(folder.path)) for path in paths)
