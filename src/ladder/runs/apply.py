"""Applies a new plan to a run's folder. The results that it invalidates are kept in `earlier/N`.

Each step reaches the store before the next begins, and the new plan comes last. So a kill leaves a run of the
old plan that has got less far, beside a whole copy of what it had.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ladder.config import Config
from ladder.config.dependencies import LIMITS, Result
from ladder.config.keys import get
from ladder.config.loading import to_yaml
from ladder.results.arms import BASE, LADDER
from ladder.runs import migrate
from ladder.runs.changes import (
    Change,
    changes_a_result,
    describe,
    has_work,
    paths_of,
    present,
    stale_paths,
    valid_results,
)
from ladder.runs.layout import RunFolder, State, Training
from ladder.runs.model import copy_model, lasting_weights
from ladder.runs.plan import Plan
from ladder.storage.files import atomic, copy, remove, write_record, write_text
from ladder.trainer.checkpoints import Checkpoints

log = logging.getLogger(__name__)


def apply_change(folder: RunFolder, plan: Plan, change: Change) -> None:
    """Set aside the results that a checked change invalidates, and store the new plan."""
    stored = take_ownership(folder)
    state = _state_after(change, folder, stored, plan) if stored else State()
    if change.keys and present(Result, folder):
        log.info("%s", describe(folder, change))
    if changes_a_result(folder, change):
        _set_aside(folder, change, plan.config)
    if state != folder.read_state():
        write_record(folder.state, state)
    folder.flush()
    if stored != plan:
        plan.write(folder.plan)
    write_text(folder.config, to_yaml(plan.config))
    folder.flush()
    for training in folder.trainings():
        if training.weights and not folder.sizes(training.model):  # as in a copy that has dropped links
            folder.publish(training.weights, training.model)


def copy_results(folder: RunFolder, source: RunFolder, plan: Plan, change: Change) -> None:
    """Copy what `change` leaves valid of another run, into a folder that has no results of its own."""
    taken = valid_results(source, change)
    log.info("Taking from %s: %s.", source.location, ", ".join(taken))
    state = _state_after(change, source, source.stored_plan(), plan)
    write_record(folder.state, state.model_copy(update={"copying_from": source.location}))
    folder.flush()
    models: dict[Path, Training] = {}
    for training in source.trainings():
        models |= {training.record: training, training.model: training}
    # A model that is to stay as it is can do without its checkpoints, which are three times its size.
    finished = [
        training.checkpoints
        for training in source.trainings()
        if training.is_trained and training.arm not in change.reopened and has_work(training.progress)
    ]
    stale = stale_paths(source, change)
    for path in chain(*taken.values()):
        target = folder.path / path.relative_to(source.path)
        if path in models:
            theirs = models[path]
            is_reopened = theirs.is_reopened or theirs.arm in change.reopened
            copy_model(theirs, folder.training(theirs.arm), plan.config, is_reopened=is_reopened)
        elif path == source.ttrl:  # It may contain stale searches, and a kill may have cut its upload short.
            for part in source.ttrl.glob("[!.]*"):
                if part not in stale:
                    copy(part, target / part.name)
        elif path.parent not in finished:
            copy(source.fetch(path) if path.is_dir() else path, target)
        folder.flush()
    for path in set(_rollouts_of([*chain(*taken.values())], source)) - set(_rollouts_of(stale, source)):
        copy(source.fetch(path), folder.path / path.relative_to(source.path))
        folder.flush()
    write_record(folder.state, state)


def take_ownership(folder: RunFolder) -> Plan | None:
    """Make a new folder ours, or bring one of format 1 to format 2. Return its plan."""
    stored = Plan.stored(folder.plan)
    if folder.state.exists():
        return stored
    if stored:
        _upgrade_format_1(folder, stored)
    else:
        write_record(folder.state, State())
    folder.flush()
    return stored


def _upgrade_format_1(folder: RunFolder, stored: Plan) -> None:
    """Store what the markers say, and only then remove them. The state comes last, as it marks format 2."""
    stored.write(folder.plan)
    for training in folder.trainings():
        if not training.record.exists() and (record := training.read_record()):
            write_record(training.record, record)
    folder.flush()
    write_record(folder.state, folder.read_state())
    folder.flush()
    for marker in migrate.markers(folder.path, [training.path for training in folder.trainings()]):
        remove(marker)


def _state_after(change: Change, folder: RunFolder, old: Plan, new: Plan) -> State:
    if Result.TRAINING in change.invalid or not any(training.has_begun for training in folder.trainings()):
        return State()
    before = folder.read_state()
    limits = {key: before.trained_with.get(key, get(old.config, key)) for key in LIMITS}
    has_other_problems = {p.problem for p in old.test} != {p.problem for p in new.test}
    return State(
        has_late_test=before.has_late_test or has_other_problems,
        trained_with={key: limit for key, limit in limits.items() if limit != get(new.config, key)},
        curves_scored_by=before.curves_scored_by or old.scored_by,
    )


def _set_aside(folder: RunFolder, change: Change, config: Config) -> None:
    """Copy the run's records to `earlier/N`, and take the stale ones out. No model's weights move."""
    stale = stale_paths(folder, change)
    earlier = folder.child(f"{folder.earlier.name}/{max(earlier_numbers(folder), default=0) + 1}")
    if stale or change.reopened:
        log.info("The run as it was is kept in %s.", earlier.location)
        _copy_records(folder, earlier, config)
        folder.flush()
        # They go first, since a training that has lost its checkpoints drops its rollouts.
        for path in _rollouts_of(stale, folder):
            folder.move(path, earlier.path / path.relative_to(folder.path))
            _remove_empty_folders(above=path)
    for path in (folder.summary, folder.report, folder.tracking):
        remove(path)
    for training in folder.trainings():
        if training.record in stale or training.history in stale:
            folder.publish(None, training.model)
    bulky = _bulky_paths(folder)
    for path in reversed(stale):
        if path in bulky:
            folder.move(path, earlier.path / path.relative_to(folder.path))
        else:
            remove(path)
        folder.flush()
        _remove_empty_folders(above=path)
    for training in map(folder.training, change.reopened):
        if training.weights:
            training.write_record(training.weights, is_reopened=True)


def earlier_numbers(folder: RunFolder) -> list[int]:
    """Return each N of `earlier/N`."""
    names = {name.partition("/")[0] for name in folder.sizes(folder.earlier)}
    return sorted(int(name) for name in names if re.fullmatch("[1-9][0-9]*", name))


def _copy_records(folder: RunFolder, earlier: RunFolder, config: Config) -> None:
    """The copy is a run's folder in its own right, whose models are those in the run's `weights/`."""
    weights = {training.arm: lasting_weights(training, config) for training in folder.trainings()}
    with atomic(earlier.path) as scratch:
        for path in _records(folder):
            copy(path, scratch / path.relative_to(folder.path))
        # The scratch stands beside its final place, so relative paths are right for both.
        for arm, kept in weights.items():
            if kept:
                training = RunFolder(scratch).training(arm)
                training.write_record(kept, is_reopened=folder.training(arm).is_reopened)
                folder.link(kept, training.model)


def _records(folder: RunFolder) -> list[Path]:
    """Return the files that `earlier/N` gets a copy of."""
    results = dict.fromkeys(path for result in Result for path in paths_of(result, folder))
    about = (folder.plan, folder.config, folder.summary, folder.report, folder.tracking)
    others = [*_bulky_paths(folder), *(training.record for training in folder.trainings())]
    return [path for path in (*results, *about, folder.versions) if has_work(path) and path not in others]


def _rollouts_of(results: Sequence[Path], folder: RunFolder) -> list[Path]:
    """Return the folders of rollouts that go with those results. A run in S3 has none of them here."""
    paths = []
    for training in folder.trainings():
        if any(path == training.history or path.parent == training.checkpoints for path in results):
            paths.append(training.rollouts)
    for start in (BASE, LADDER):
        if folder.ttrl in results or folder.ttrl / start in results:
            paths.append(folder.ttrl_rollouts(start))
    return [path for path in paths if folder.sizes(path)]


def _bulky_paths(folder: RunFolder) -> list[Path]:
    """Return the folders that are too large to copy. They move to `earlier/N` once they are stale."""
    paths = [folder.generation]
    for training in folder.trainings():
        paths += Checkpoints(training.checkpoints).folders()
    return paths


def _remove_empty_folders(*, above: Path) -> None:
    """The run's own folder is never empty."""
    with suppress(OSError):
        for parent in above.parents:
            parent.rmdir()
