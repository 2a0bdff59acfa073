"""Names a sweep's runs, and loads the config of each. Nothing is written."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from ladder.config import Config
from ladder.config.grid import SEED, Grid, check_count, combinations
from ladder.config.keys import leaves
from ladder.config.loading import PRESETS, Overrides, read_overrides
from ladder.data import Problem
from ladder.errors import LadderError
from ladder.process.secrets import redact
from ladder.runs.changes import check_copying
from ladder.runs.location import Source, locate, open_folder, stored_config
from ladder.runs.stages import (
    PLAIN,
    Options,
    Stage,
    every_stage,
    plan_run,
)
from ladder.runs.sweep_folder import (
    SweepSummary,
    SweptRun,
    begun_runs,
    read_sweep,
    run_name,
    shown,
    sweep_location,
)


@dataclass(frozen=True)
class Member:
    """One run of a sweep, as it is to be started."""

    entry: SweptRun
    config: Config
    location: str
    options: Options
    stages: Collection[Stage]

    @property
    def name(self) -> str:
        return self.entry.name


@dataclass(frozen=True)
class Sweep:
    """The runs that one command names. The folder may have others, from earlier commands."""

    location: str
    members: Sequence[Member]

    def by_combination(self) -> dict[str, list[Member]]:
        """Group the runs that differ in their seed alone."""
        groups: dict[str, list[Member]] = {}
        for member in self.members:
            groups.setdefault(member.entry.combination, []).append(member)
        return groups


def lay_out(
    source: Source,
    overrides: Overrides,
    grid: Grid,
    out: str | Path | None,
    options: Options = PLAIN,
    problems: Callable[[Config], Mapping[str, Sequence[Problem]]] = lambda _: {},
    stages: Collection[Stage] | None = None,
) -> Sweep:
    """Load each combination's config, just as `--set` would, and name its folder. Nothing is written.

    `source` may be a sweep's folder, which stands for its runs. `problems` reads those that are in memory.
    Without `stages`, each run does all that its config asks for.
    """
    members, common = {}, read_overrides(overrides)
    for own_source, given in _sources(source, grid, [key for key, _ in common]):
        with naming(",".join(f"{key}={shown(value)}" for key, value in _as_json(given).items())):
            config, location = locate(own_source, [*common, *given.items()], out)
        location = sweep_location(str(out or source) if own_source is not source else location)
        settings = _as_validated(given, config)
        entry = SweptRun(name=run_name(settings), settings=settings)
        own = replace(options, problems=problems(config))
        members[entry.name] = Member(
            entry, config, f"{location}/{entry.name}", own, every_stage(config) if stages is None else stages
        )
    siblings = {run.combination: f"{location}/{run.name}" for run in begun_runs(location)}
    for name, member in members.items():
        own = replace(member.options, sibling=siblings.get(member.entry.combination))
        members[name] = replace(member, options=own)
    sweep = Sweep(location, list(members.values()))
    check_same_keys(sweep, read_sweep(location))
    return _with_origins(sweep, options.source) if options.source else sweep


def runs_of_source(source: Source) -> list[SweptRun]:
    """Return the runs that have begun in `source`, if it is a sweep's folder, and no preset, file or run."""
    if isinstance(source, Mapping) or str(source) in PRESETS or stored_config(str(source)):
        return []
    return begun_runs(sweep_location(str(source)))


def check_same_keys(sweep: Sweep, stored: SweepSummary) -> None:
    keys = sweep.members[0].entry.settings.keys()
    if stored.runs and stored.runs[0].settings.keys() != keys:
        raise LadderError(
            f"{sweep.location} is a sweep over {', '.join(stored.runs[0].settings)}, and not over "
            f"{', '.join(keys)}. Sweep the same keys, with any values. Or start another sweep: "
            f"--out NEW --from {sweep.location}"
        )


@contextmanager
def naming(run: str) -> Iterator[None]:
    """Have the block's error say which run it is about."""
    try:
        yield
    except LadderError as error:
        error.args = (redact(f"With {run}: {error}"),)
        raise


def _sources(source: Source, grid: Grid, overridden: Collection[str]) -> list[tuple[Source, dict[str, Any]]]:
    """Return what each run's config is loaded from, and its swept settings.

    In a sweep's folder a run has its own config, and a new run has that of the first.
    """
    earlier = runs_of_source(source)
    if not earlier:
        return [(source, given) for given in combinations(grid)]
    if swept := sorted(earlier[0].settings.keys() & overridden):
        raise LadderError(f"{swept[0]} is swept in {source}. Give its values with --sweep or --seeds.")
    begun = {run.name for run in earlier}
    sources: dict[str, tuple[Source, dict[str, Any]]] = {}
    for run in read_sweep(sweep_location(str(source))).runs:
        for given in combinations(grid):
            name = run_name(_as_json(run.settings | given))
            sources[name] = f"{source}/{name if name in begun else earlier[0].name}", run.settings | given
    check_count(len(sources.keys() - begun))
    return list(sources.values())


def _as_json(settings: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(settings, default=str)))


def _as_validated(given: dict[str, Any], config: Config) -> dict[str, Any]:
    """Return the settings as the config has read them, so that 1e-4 and 0.0001 are one run."""
    settings, dump, known = _as_json(given), config.model_dump(mode="json"), leaves(Config)
    for key in settings.keys() & known:
        settings[key] = reduce(lambda section, name: section and section[name], key.split("."), dump)
    return settings | {SEED: config.seed}


def _with_origins(sweep: Sweep, source: str) -> Sweep:
    """Give each run the one to copy from. `source` is a run, or a sweep."""
    source = sweep_location(source)
    if source == sweep.location and not stored_config(source):
        raise LadderError(f"--from and --out are both {source}. Change --out, or use --redo.")
    theirs = read_sweep(source).runs
    members = []
    for member in sweep.members:
        names = [run.name for run in theirs if run.settings[SEED] == member.config.seed]
        candidates = [*(f"{source}/{name}" for name in dict.fromkeys([member.name, *names])), source]
        origin = next((run for run in candidates if _has_something_for(member, run)), None)
        members.append(replace(member, options=replace(member.options, source=origin)))
    if not any(member.options.source for member in members):
        raise LadderError(f"--from has nothing to take: no results in {source} suit a run of this sweep.")
    return replace(sweep, members=members)


def _has_something_for(member: Member, run: str) -> bool:
    with open_folder(run, writing=False) as source:
        if not source.contains_run:
            return False
        with naming(member.name):
            planned = plan_run(member.config, source, replace(member.options, source=None))
        try:
            check_copying(source, planned, trains=True)
        except LadderError:
            return False
    return True
