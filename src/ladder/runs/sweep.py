"""Makes a run for each combination of some settings. `--seeds` is a sweep over `seed`.

`lay_out` names the runs, `check_runs` refuses what any of them would, and `run_sweep` does them in turn.
`sweep_results.py` then chooses the best. A pipeline calls the same functions from its tasks.
"""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import Any

from ladder.config import Config
from ladder.config.dependencies import GRADING
from ladder.config.grid import SEED, Grid, combinations
from ladder.config.keys import get, leaves
from ladder.config.loading import Overrides, read_overrides
from ladder.data import Problem
from ladder.errors import LadderError, describe
from ladder.process.secrets import redact
from ladder.results.status import TIMEOUT, TIMEOUT_SECONDS, heartbeat
from ladder.results.sweep_runs import SWEPT, adopt, start_parent
from ladder.results.tracker import FOLDER, Tracker, running
from ladder.runs.changes import check_copying
from ladder.runs.layout import RunFolder
from ladder.runs.location import Source, locate, open_folder, stored_config
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.sharing import take_shared, unaffected
from ladder.runs.stages import (
    PLAIN,
    Admit,
    Options,
    check_nodes,
    check_start,
    every_stage,
    open_origin,
    plan_run,
    run_stages,
)
from ladder.runs.summary import Summary
from ladder.runs.sweep_folder import (
    SweepSummary,
    SweptRun,
    mlflow_home,
    note_failure,
    read_sweep,
    run_name,
    shown,
    sweep_location,
    update_sweep,
)
from ladder.runs.sweep_results import Outcome, conclude, raise_failures
from ladder.storage.s3 import Prefix, is_s3
from ladder.trainer.launch import is_first_node

HEARTBEAT = ".first-node"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Member:
    """One run of a sweep, as it is to be started."""

    entry: SweptRun
    config: Config
    location: str
    options: Options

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
) -> Sweep:
    """Load each combination's config, just as `--set` would, and name its folder. Nothing is written.

    `problems` reads those that are in memory.
    """
    members, common = {}, read_overrides(overrides)
    for given in combinations(grid):
        with naming(",".join(f"{key}={shown(value)}" for key, value in _as_json(given).items())):
            config, location = locate(source, [*common, *given.items()], out)
        location, settings = sweep_location(location), _as_validated(given, config)
        entry = SweptRun(name=run_name(settings), settings=settings)
        own = replace(options, problems=problems(config))
        members[entry.name] = Member(entry, config, f"{location}/{entry.name}", own)
    sweep = Sweep(location, list(members.values()))
    _check_same_keys(sweep, read_sweep(location))
    return _with_origins(sweep, options.source) if options.source else sweep


def check_runs(sweep: Sweep, *, here: bool, admit: Admit | None = None) -> None:
    """Refuse the sweep if any of its runs would be refused. `here` says that this machine trains."""
    for members in sweep.by_combination().values():
        for member in members:
            stages, options = every_stage(member.config), member.options
            with naming(member.name), open_folder(member.location, writing=False) as folder:
                if missing := missing_problems(member.config, roots=True):
                    raise LadderError(missing)
                check_nodes(member.config, folder)
                planned = plan_run(member.config, folder, options)
                with open_origin(planned, folder, stages, options) as (origin, change):
                    if member is members[0]:  # These checks take seconds, and do not depend on the seed.
                        check_start(planned, folder, origin, change, stages, here=here)
                        if admit:
                            admit(planned, origin, stages, change)
    if is_s3(sweep.location):
        Prefix(sweep.location).check_writable()
    if reason := why_none_can_be_best(sweep):
        log.warning("%s", reason)


def why_none_can_be_best(sweep: Sweep) -> str | None:
    """Say before the work what its end would say, as far as the configs show it."""
    configs = [member.config for member in sweep.members]
    has_a_use = len(sweep.by_combination()) > 1 or configs[0].tracking.register_as
    if has_a_use and not any(config.data.validation for config in configs):
        return "No best run will be chosen, and so no champion, unless you set data.validation."
    keys = [key for key in GRADING if any(get(config, key) != get(configs[0], key) for config in configs)]
    if keys:
        return f"No best run will be chosen: validation scores with another {', '.join(keys)} do not compare."
    return None


def enter(sweep: Sweep) -> Tracker:
    """Add the runs to the folder's record, and return the MLflow run that they go under."""
    home, first = mlflow_home(sweep.location), sweep.members[0]
    tracking, name = first.config.tracking, PurePosixPath(sweep.location).name or home.name

    def change(stored: SweepSummary) -> SweepSummary:
        _check_same_keys(sweep, stored)
        parent = start_parent(home, stored.mlflow_run, experiment=tracking.experiment, name=name)
        joined = stored.with_runs(*(member.entry for member in sweep.members))
        return SweepSummary(runs=joined.runs, mlflow_run=parent.run_id)

    parent = Tracker(home, str(update_sweep(sweep.location, change).mlflow_run))
    own = {FOLDER: sweep.location, SWEPT: " ".join(first.entry.settings), TIMEOUT: str(TIMEOUT_SECONDS)}
    parent.tag(tracking.tags | own)
    return parent


def run_sweep(
    sweep: Sweep,
    admit: Admit | None = None,
    *,
    after_run: Callable[[Summary, RunFolder], None] = lambda *_: None,
    at_end: Callable[[Outcome], None] = lambda _: None,
) -> SweepSummary:
    """Do each run in turn, and choose the best. If a run has failed, raise after the others are done."""
    if not all(is_first_node(member.config.train) for member in sweep.members):
        return _follow_first_node(sweep)
    check_runs(sweep, here=True)
    with running(enter(sweep)) as parent, leading_other_nodes(sweep):
        for number, member in enumerate(sweep.members, start=1):
            log.info("Run %d of %d: %s", number, len(sweep.members), member.name)
            stages, prepare = every_stage(member.config), partial(join, sweep.location, member.entry, parent)
            with (
                outliving_failure(sweep.location, member.name, is_fatal=_has_followers(member)),
                open_folder(member.location) as folder,
            ):
                after_run(run_stages(member.config, folder, stages, member.options, admit, prepare), folder)
        names = [member.name for member in sweep.members]
        outcome = conclude(sweep.location, names, parent)
        at_end(outcome)
        raise_failures(outcome.summary, names)
    return outcome.summary


def join(
    location: str, entry: SweptRun, parent: Tracker, planned: Plan, folder: RunFolder, tracker: Tracker
) -> None:
    """Make a run that has just begun a child of the sweep, and give it what the others have made."""
    adopt(parent, tracker, {key: shown(value) for key, value in entry.settings.items()})
    take_shared(planned, folder, possible_donors(location, entry, planned.config))


def possible_donors(location: str, entry: SweptRun, config: Config) -> list[str]:
    """Return the other runs whose swept settings do not rule out sharing. Their plans then decide."""
    donors = []
    for other in read_sweep(location).runs:
        differing = [key for key, value in entry.settings.items() if other.settings.get(key) != value]
        if differing and unaffected(differing, config):
            donors.append(f"{location}/{other.name}")
    return donors


@contextmanager
def outliving_failure(location: str, name: str, *, is_fatal: bool = False) -> Iterator[None]:
    """Note a run's error in the record, so that the other runs can go on. Ctrl-C still stops them all."""
    try:
        yield
    except Exception as error:
        if is_fatal:
            raise
        is_expected = isinstance(error, LadderError | OSError)
        log.warning(
            "%s has failed, and the sweep continues. %s", name, describe(error), exc_info=not is_expected
        )
        note_failure(location, name, redact(describe(error)))


@contextmanager
def naming(run: str) -> Iterator[None]:
    """Have the block's error say which run it is about."""
    try:
        yield
    except LadderError as error:
        error.args = (redact(f"With {run}: {error}"),)
        raise


def _as_json(settings: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(settings, default=str)))


def _as_validated(given: dict[str, Any], config: Config) -> dict[str, Any]:
    """Return the settings as the config has read them, so that 1e-4 and 0.0001 are one run."""
    settings, dump, known = _as_json(given), config.model_dump(mode="json"), leaves(Config)
    for key in settings.keys() & known:
        settings[key] = reduce(lambda section, name: section and section[name], key.split("."), dump)
    return settings | {SEED: config.seed}


def _check_same_keys(sweep: Sweep, stored: SweepSummary) -> None:
    keys = sweep.members[0].entry.settings.keys()
    if stored.runs and stored.runs[0].settings.keys() != keys:
        raise LadderError(
            f"{sweep.location} is a sweep over {', '.join(stored.runs[0].settings)}, and not over "
            f"{', '.join(keys)}. Sweep the same keys, with any values. Or start another sweep: "
            f"--out NEW --from {sweep.location}"
        )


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


def _has_followers(member: Member) -> bool:
    """Other nodes cannot tell that a run was given up, and would join the next one's training with it."""
    return member.config.train.nodes > 1 and not is_s3(member.location)


@contextmanager
def leading_other_nodes(sweep: Sweep) -> Iterator[None]:
    """Touch a file every minute, if other nodes wait for this one. They give up once that has stopped."""
    if not any(_has_followers(member) for member in sweep.members):
        yield
        return

    def beat() -> None:
        with suppress(OSError):  # The next beat makes up for it.
            Path(sweep.location, HEARTBEAT).touch()

    beat()
    with heartbeat(beat):
        yield


def _follow_first_node(sweep: Sweep) -> SweepSummary:
    beats = Path(sweep.location, HEARTBEAT)
    for member in sweep.members:
        if not is_first_node(member.config.train):
            with open_folder(member.location) as folder:
                run_stages(member.config, folder, every_stage(member.config), member.options, heartbeat=beats)
    return read_sweep(sweep.location)
