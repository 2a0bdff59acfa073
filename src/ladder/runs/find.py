"""Finds the runs in a folder of seeds, a sweep, or any other folder, here or in S3."""

from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from ladder.errors import LadderError
from ladder.runs.plan import SETTINGS
from ladder.runs.sweep_folder import SWEEP, in_natural_order, runs_in
from ladder.storage.fetch import contains_file, joined, local_file
from ladder.storage.s3 import Prefix, is_s3

MAX_DEPTH = 3
_PLAN = f"plan/{SETTINGS}"


class _Planned(BaseModel):
    name: str


class _Sweep(BaseModel):
    runs: list[_Planned]


def find_runs(location: str) -> tuple[list[str], list[str]]:
    """Return the runs at or under the location, and those that a sweep there has yet to begin."""
    folder = str(Prefix(location) if is_s3(location) else Path(location).expanduser().resolve())
    outermost = ["."] if contains_file(folder, _PLAN) else _names_of_runs(folder)
    found, planned = [], _planned_names(folder)
    for run in outermost:
        # The seeds come first, or the run would take the place of one of them in their group.
        found += [str(PurePosixPath(run, name)) for name in runs_in(joined(folder, run))]
        found.append(run)
    if not found:
        raise LadderError(
            f"{location} holds no run. Give the --out folder of a run, of several seeds, or of a sweep."
        )
    begun = [name for name in dict.fromkeys([*planned, *found]) if name in found]
    waiting = [name for name in planned if name not in found]
    return [joined(folder, name) for name in begun], waiting


def _names_of_runs(folder: str) -> list[str]:
    """Return the runs that are not inside another, as its `earlier/1` is."""
    if is_s3(folder):
        plans = [name for name in Prefix(folder).list() if name.endswith(f"/{_PLAN}")]
    else:
        plans = []
        for depth in range(1, MAX_DEPTH + 1):
            plans += [path.relative_to(folder).as_posix() for path in Path(folder).glob("*/" * depth + _PLAN)]
    runs = {PurePosixPath(plan).parents[1] for plan in plans}
    names = []
    for run in runs:
        is_hidden = any(part.startswith(".") for part in run.parts)
        if len(run.parts) <= MAX_DEPTH and not is_hidden and runs.isdisjoint(run.parents):
            names.append(str(run))
    return sorted(names, key=in_natural_order)


def _planned_names(folder: str) -> list[str]:
    if not contains_file(folder, SWEEP):
        return []
    try:
        sweep = _Sweep.model_validate_json(local_file(f"{folder}/{SWEEP}").read_bytes())
    except ValidationError:  # The file is the user's own.
        return []
    return [run.name for run in sweep.runs]
