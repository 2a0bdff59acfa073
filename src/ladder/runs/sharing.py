"""Copies the variants and the base model's scores between runs that would make just the same.

Unlike `--from`, it never takes a model: one that is trained on for more steps is not what a run would have
made alone.
"""

import filecmp
import logging
from collections.abc import Collection, Iterable

from ladder.config import Config
from ladder.config.dependencies import Result, keys_of
from ladder.results.arms import BASE
from ladder.runs.changes import changed_keys, has_work
from ladder.runs.layout import RunFolder, State
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan
from ladder.storage.files import copy

SHARED = (Result.VARIANTS, Result.SCREENING, Result.BASE_SCORE, Result.SAMPLES)

log = logging.getLogger(__name__)


def unaffected(keys: Collection[str], *configs: Config) -> list[Result]:
    """Return the shared results that are the same for configs that differ in those keys."""
    same = []
    for result in SHARED:
        sources = [result, Result.BASE_SCORE] if result == Result.SAMPLES else [result]
        # Trees are screened against the held-out problems as they grow, and the scores are of those.
        decisive = {"data.test", "data.validation"}
        for config in configs:
            decisive = decisive.union(*(keys_of(source, config) for source in sources))
        if decisive.isdisjoint(keys):
            same.append(result)
    return same


def in_common(one: Plan, other: Plan) -> list[Result]:
    """Return the shared results that both plans would make alike."""
    if one.held_out() != other.held_out():
        return []
    return unaffected(changed_keys(one, other), one.config, other.config)


def take_shared(planned: Plan, folder: RunFolder, others: Iterable[str]) -> None:
    """Copy into a locked folder what it lacks, from the first of the other runs that has it."""
    for location in others:
        if folder.screened.exists() and folder.arm(BASE).exists():
            return
        with open_folder(location, writing=False) as other:
            # A run with a past may have results that were made under other limits than its plan's.
            if other.contains_run and other.read_state() == State():
                _take(in_common(planned, other.stored_plan()), other, folder)


def _take(results: Collection[Result], source: RunFolder, folder: RunFolder) -> None:
    # In each list the last path marks the result as finished, so a kill between two copies loses nothing.
    paths = {
        Result.VARIANTS: [source.generation, source.variants],
        Result.SCREENING: [source.screened],
        Result.SAMPLES: [source.samples(BASE)],
        Result.BASE_SCORE: [source.seen(BASE), source.validated(BASE), source.arm(BASE)],
    }
    taken = []
    for result, parts in paths.items():
        targets = [folder.path / part.relative_to(source.path) for part in parts]
        if result not in results or not parts[-1].exists() or targets[-1].exists():
            continue
        if result == Result.SCREENING and not _has_same_variants(source, folder):
            continue
        for part, target in zip(parts, targets, strict=True):
            if has_work(part):
                copy(part, target)
                folder.flush()
        taken.append(result)
    if taken:
        log.info("Taking from %s: %s.", source.location, ", ".join(taken))


def _has_same_variants(one: RunFolder, other: RunFolder) -> bool:
    """Runs that wrote at the same time, on a GPU or through a server, may each have variants of their own."""
    are_written = one.variants.exists() and other.variants.exists()
    return are_written and filecmp.cmp(one.variants, other.variants, shallow=False)
