"""Deletes a run's earlier results and spare checkpoints. Nothing else in ladder deletes a result."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ladder.results.arms import arm_config
from ladder.runs.apply import earlier_numbers, take_ownership
from ladder.runs.layout import KEPT_MODEL, RunFolder
from ladder.runs.model import config_beside, spare_checkpoints
from ladder.runs.sweep_folder import runs_in
from ladder.storage.fetch import FORMAT_1


@dataclass(frozen=True)
class Leftover:
    run: RunFolder
    path: Path
    kind: str
    size: int

    @property
    def location(self) -> str:
        return self.run.locate(self.path)


def leftovers(folder: RunFolder) -> list[Leftover]:
    """Return what `clean` would delete, in a run's folder or in each run of a sweep."""
    found = []
    for run in _runs(folder):
        for path, kind in _spare_paths(run):
            found.append(Leftover(run, path, kind, sum(run.sizes(path).values())))
    return found


def clean(folder: RunFolder, confirm: Callable[[Sequence[Leftover]], bool]) -> None:
    """Show the leftovers to `confirm`, and delete them if it agrees."""
    with ExitStack() as locks:
        for run in _runs(folder):
            run.stored_plan()  # Locking a folder that is no run's would create it.
            locks.enter_context(run.lock())
        found = leftovers(folder)
        if confirm(found):
            for run in _runs(folder):
                take_ownership(run)  # Format 1 has its former test sets in `earlier/` alone.
            for leftover in found:
                leftover.run.delete(leftover.path)
                # The config of format 1 stays, to tell the adapters on `RUN/model` that their base is gone.
                if leftover.path.parent == leftover.run.weights and not leftover.path.name.endswith(FORMAT_1):
                    leftover.run.delete(config_beside(leftover.path))


def _runs(folder: RunFolder) -> list[RunFolder]:
    names = runs_in(folder.location)
    return [run for run in (folder, *map(folder.child, names)) if run.contains_run] or [folder]


def _spare_paths(run: RunFolder) -> Iterator[tuple[Path, str]]:
    """Records come before the weights that they name, so that a kill leaves none that leads nowhere."""
    config = run.stored_plan().config
    for number in earlier_numbers(run):
        yield run.earlier / str(number), "earlier results"
    current = [training.weights for training in run.trainings()]
    folders = {name.partition("/")[0] for name in run.sizes(run.weights) if "/" in name}
    for name in sorted(folders):
        if re.fullmatch(KEPT_MODEL, name) and run.weights / name not in current:
            yield run.weights / name, "an earlier model"
    for training in run.trainings():
        if training.is_trained:
            for path in spare_checkpoints(training, arm_config(config, training.arm)):
                yield path, "a spare checkpoint"
