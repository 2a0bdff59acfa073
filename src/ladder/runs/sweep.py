"""Makes a run for each combination of some settings. `--seeds` is a sweep over `seed`.

`sweep_layout.py` names the runs, `check_runs` refuses what any of them would, and `run_sweep` does them in
turn. `sweep_results.py` then chooses the best. A pipeline calls the same functions from its tasks.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path, PurePosixPath

from ladder.config import Config
from ladder.config.dependencies import GRADING
from ladder.config.keys import get
from ladder.config.loading import Overrides
from ladder.config.sections import TrackingConfig
from ladder.errors import LadderError, describe
from ladder.process.secrets import redact
from ladder.results.arms import LADDER
from ladder.results.status import TIMEOUT, TIMEOUT_SECONDS, heartbeat
from ladder.results.sweep_runs import SWEPT, adopt, start_parent
from ladder.results.tracker import FOLDER, Tracker, running
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.sharing import take_shared, unaffected
from ladder.runs.stages import (
    Admit,
    check_nodes,
    check_start,
    open_origin,
    plan_run,
    run_stages,
)
from ladder.runs.stored import report_again
from ladder.runs.summary import Summary
from ladder.runs.sweep_folder import (
    SweepSummary,
    SweptRun,
    begun_runs,
    mlflow_home,
    note_failure,
    read_sweep,
    shown,
    update_sweep,
)
from ladder.runs.sweep_layout import Member, Sweep, check_same_keys, naming
from ladder.runs.sweep_results import Outcome, conclude, other_settings, raise_failures
from ladder.storage.s3 import Prefix, is_s3
from ladder.trainer.launch import is_first_node

HEARTBEAT = ".first-node"

log = logging.getLogger(__name__)


def check_runs(sweep: Sweep, *, here: bool, admit: Admit | None = None) -> None:
    """Refuse the sweep if any of its runs would be refused. `here` says that this machine trains."""
    _check_same_settings(sweep)
    for members in sweep.by_combination().values():
        for member in members:
            stages, options = member.stages, member.options
            with naming(member.name), open_folder(member.location, writing=False) as folder:
                if missing := missing_problems(member.config, roots="generate" in stages):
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
    first = sweep.members[0]
    tracking = first.config.tracking

    def change(stored: SweepSummary) -> SweepSummary:
        check_same_keys(sweep, stored)
        return SweepSummary(runs=stored.with_runs(*(member.entry for member in sweep.members)).runs)

    parent = _parent(sweep.location, tracking, change)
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
            stages, prepare = member.stages, partial(join, sweep.location, member.entry, parent)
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


def report_sweep(
    location: str, overrides: Overrides, after_run: Callable[[Summary, RunFolder], None]
) -> Outcome:
    """Write each run's report again, and then the sweep's own files. That takes no model."""
    stored, mended = read_sweep(location), []
    for run in begun_runs(location):
        with naming(run.name), open_folder(f"{location}/{run.name}") as folder:
            if folder.arm(LADDER).exists():  # A run that failed may since have been resumed by itself.
                mended.append(run.model_copy(update={"error": None}))
            after_run(report_again(folder, overrides), folder)
            tracking = folder.stored_plan().config.tracking
    parent = _parent(location, tracking, lambda stored: stored.with_runs(*mended))
    # The runs that were left out of the choice of the best stay out of it.
    names = [run.name for run in stored.runs if run.test or not stored.best]
    with nullcontext() if parent.has_ended() else running(parent):
        return conclude(location, names, parent)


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


def _parent(
    location: str, tracking: TrackingConfig, change: Callable[[SweepSummary], SweepSummary]
) -> Tracker:
    """Change the folder's record, and find or start the sweep's MLflow run under the same lock."""
    home = mlflow_home(location)
    name = PurePosixPath(location).name or home.name

    def with_parent(stored: SweepSummary) -> SweepSummary:
        changed = change(stored)
        parent = start_parent(home, stored.mlflow_run, experiment=tracking.experiment, name=name)
        return changed.model_copy(update={"mlflow_run": parent.run_id})

    return Tracker(home, str(update_sweep(location, with_parent).mlflow_run))


def _check_same_settings(sweep: Sweep) -> None:
    """Refuse runs that could not be pooled with those that the folder has finished."""
    first, names = sweep.members[0], {member.name for member in sweep.members}
    others = []
    with naming(first.name), open_folder(first.location, writing=False) as folder:
        planned = plan_run(first.config, folder, first.options)
    for run in begun_runs(sweep.location):
        with open_folder(f"{sweep.location}/{run.name}", writing=False) as folder:
            keys = other_settings(run, folder.stored_plan(), [planned])
            if not keys:
                return
            if run.name not in names and folder.summary.exists():
                others.append((run.name, keys))
    if others:
        name, keys = others[0]
        raise LadderError(
            f"{sweep.location}/{name} was made with another {', '.join(keys)}, so these runs could not be "
            f"counted with it. Keep its settings, or change --out. To change all the runs, give "
            f"{sweep.location} in place of the config, without --seeds or --sweep."
        )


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
                run_stages(member.config, folder, member.stages, member.options, heartbeat=beats)
    return read_sweep(sweep.location)
