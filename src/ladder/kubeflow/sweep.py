"""The tasks of the pipeline `ladder-sweep`. Each run has a folder and a handle, as in the other pipelines.

A loop's task that fails would end the whole pipeline. So a run's error is only noted in the sweep's record,
later tasks pass that run over, and the last one fails once the other runs are done.
"""

import logging
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from textwrap import indent

from ladder.check.check import admit_to_pods
from ladder.config.dependencies import Result
from ladder.config.grid import Grid
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.kubeflow.form import Form, speaking_of_the_form
from ladder.kubeflow.handle import LOG_WIDTH, Artifact, RunHandle, Task, run_alone, work_on_run
from ladder.kubeflow.start import check_for_pods, open_run, out_of, require_server, stages_of
from ladder.kubeflow.tasks import report_run, train_one_arm
from ladder.process.output import as_a_program
from ladder.results.arms import BASE
from ladder.results.links import kfp_tags, run_url
from ladder.results.stage_runs import schedule
from ladder.results.status import RUNNING, heartbeat
from ladder.results.tracker import Tracker, ending_on_error, running
from ladder.runs import evaluate as evaluation
from ladder.runs.changes import Change
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.register import register
from ladder.runs.sharing import in_common, take_shared
from ladder.runs.stages import Options, screen_variants, write_variants
from ladder.runs.sweep import check_runs, enter, join, outliving_failure, possible_donors
from ladder.runs.sweep_folder import COMPARISON, SWEEP, SweptRun, read_sweep
from ladder.runs.sweep_layout import Member, Sweep, lay_out
from ladder.runs.sweep_results import Outcome, conclude, raise_failures
from ladder.runs.train import every_arm
from ladder.runs.ttrl import run_ttrl, unsolved
from ladder.storage.fetch import local_file
from ladder.storage.files import Record, read_record, write_record, write_text
from ladder.storage.mlflow_store import DEFAULT_HOME

STAGES = ("generate", "screen", "train", "evaluate", "ttrl", "report", "register")
# An item of the first loop starts with this word, or with `BASE`.
VARIANTS = "variants"

log = logging.getLogger(__name__)


class SweepHandle(Record):
    """The content of the artifact `sweep`."""

    folder: str
    mlflow_run: str
    pipeline: str
    runs: dict[str, RunHandle]

    @property
    def parent(self) -> Tracker:
        return Tracker(DEFAULT_HOME, self.mlflow_run)

    def remaining(self) -> dict[str, SweptRun]:
        """Return this pipeline's runs that have not failed, by name."""
        entries = {run.name: run for run in read_sweep(self.folder).runs}
        return {name: entries[name] for name in self.runs if not entries[name].error}

    def work_on(self, name: str, stage: str, work: Callable[[Task], object], task: str = "") -> None:
        """Do one stage of one run, unless that has failed or lacks the stage."""
        if name in self.remaining() and stage in self.runs[name].stages:
            with outliving_failure(self.folder, name):
                work_on_run(self.runs[name], stage, task or stage, work)


def plan(
    form: Form, *, name: str, kfp_run: str, sweep: Artifact, links: Artifact, searches: str
) -> list[str]:
    """Check and start every run. Return the shared work, each piece once, such as `variants NAME`."""

    def work() -> list[str]:
        laid_out = _lay_out(form, form.grid(), name, kfp_run)
        needs = _check(laid_out)
        handle, shared = _start(laid_out, kfp_run)
        write_record(Path(sweep.path), handle)
        write_text(Path(links.path), _plan_page(handle, needs))
        write_text(Path(searches), str(sum("ttrl" in run.stages for run in handle.runs.values())))
        return shared

    shared = run_alone(work)
    handle = read_record(Path(sweep.path), SweepHandle)
    sweep.metadata |= {"location": handle.folder, "mlflow_run_id": handle.mlflow_run}
    return shared


def prepare(sweep: Artifact, item: str) -> None:
    kind, name = item.split(" ")
    with _opened(sweep) as handle:
        if kind == VARIANTS:
            handle.work_on(name, "generate", lambda task: write_variants(task.config, task.folder))
        else:
            handle.work_on(
                name, "evaluate", lambda task: evaluation.evaluate(task.config, task.folder, BASE), BASE
            )


def share(sweep: Artifact) -> list[str]:
    """Hand the shared work to every run, and screen what is not yet. Return the runs that can train."""

    def work(location: str, entry: SweptRun, task: Task) -> None:
        folder = task.folder
        take_shared(folder.stored_plan(), folder, possible_donors(location, entry, task.config))
        if not folder.variants.exists():
            raise LadderError("It has no variants, as the run that was to write them has failed.")
        screen_variants(task.config, folder)

    with _opened(sweep) as handle:
        for name, entry in handle.remaining().items():
            handle.work_on(name, "screen", partial(work, handle.folder, entry))
        names = list(handle.remaining())
        if not names:
            with ending_on_error(handle.parent):
                raise_failures(read_sweep(handle.folder), handle.runs)
    return names


def train(sweep: Artifact, name: str) -> None:
    def work(task: Task) -> None:
        for arm in every_arm(task.config, task.folder):
            train_one_arm(task, arm)

    with _opened(sweep) as handle:
        handle.work_on(name, "train", work)


def evaluate(sweep: Artifact, name: str) -> None:
    def work(task: Task) -> None:
        for arm in (BASE, *task.folder.trained_arms()):
            evaluation.evaluate(task.config, task.folder, arm)

    with _opened(sweep) as handle:
        handle.work_on(name, "evaluate", work, "all")


def ttrl(sweep: Artifact, name: str) -> None:
    with _opened(sweep) as handle:
        handle.work_on(
            name, "ttrl", lambda task: run_ttrl(task.config, task.folder, unsolved(task.config, task.folder))
        )


def report(sweep: Artifact, *, page: Artifact, summary: Artifact, links: Artifact) -> None:
    """Report and register each run, and then compare them and choose the best."""

    def work() -> None:
        for run in handle.runs.values():
            for source in (run.domain, *run.rewards):
                trust(source)
        with running(handle.parent) as parent:
            outcome = conclude(handle.folder, handle.runs, parent, pipeline=handle.pipeline)
            shutil.copy(local_file(f"{handle.folder}/{SWEEP}"), summary.path)
            if outcome.compared:
                shutil.copy(local_file(f"{handle.folder}/{COMPARISON}"), page.path)
            text = _results_page(outcome)
            write_text(Path(links.path), text)
            log.info("%s", text)
            raise_failures(outcome.summary, handle.runs)

    with _opened(sweep) as handle:
        for name in handle.runs:
            handle.work_on(name, "report", report_run)
            handle.work_on(name, "register", lambda task: register(task.config, task.folder, task.tracker))
    run_alone(work)


@contextmanager
def _opened(sweep: Artifact) -> Iterator[SweepHandle]:
    with as_a_program(LOG_WIDTH), speaking_of_the_form():
        handle = read_record(Path(sweep.path), SweepHandle)
        log.info("The sweep's folder: %s", handle.folder)
        with heartbeat(lambda: handle.parent.set_status(RUNNING)):
            yield handle


def _lay_out(form: Form, grid: Grid, name: str, kfp_run: str) -> Sweep:
    require_server()
    options = Options(form.from_run.strip() or None, form.redo)
    return lay_out(form.source(), form.settings(), grid, out_of(form, name, kfp_run), options)


def _check(sweep: Sweep) -> list[str]:
    """Refuse what any run would be refused for. Return the lines of the first run's estimate."""
    estimates: list[list[str]] = []

    def admit(planned: Plan, origin: RunFolder, stages: Collection[str], change: Change) -> None:
        estimates.append(admit_to_pods(planned, origin, stages_of(planned.config, STAGES), change))

    for member in sweep.members:
        check_for_pods(
            member.config, stages_of(member.config, STAGES), member.location, beside=len(sweep.members) - 1
        )
    check_runs(sweep, here=False, admit=admit)
    return estimates[0]


def _start(sweep: Sweep, kfp_run: str) -> tuple[SweepHandle, list[str]]:
    """Start each run's folder. The first run that lacks a piece of shared work is to make it for all."""
    parent, handles = enter(sweep), {}
    makers: dict[str, dict[str, Plan]] = {VARIANTS: {}, BASE: {}}

    def assign(member: Member, planned: Plan, folder: RunFolder, tracker: Tracker) -> None:
        join(sweep.location, member.entry, parent, planned, folder, tracker)
        pieces = {VARIANTS: (Result.VARIANTS, folder.variants), BASE: (Result.BASE_SCORE, folder.arm(BASE))}
        for kind, (result, path) in pieces.items():
            if not (path.exists() or any(result in in_common(planned, p) for p in makers[kind].values())):
                makers[kind][member.name] = planned

    with ending_on_error(parent):
        schedule(parent, STAGES, kfp_tags(kfp_run))
        for member in sweep.members:
            handles[member.name] = open_run(
                member.config,
                member.location,
                member.options,
                stages=stages_of(member.config, STAGES),
                kfp_run=kfp_run,
                prepare=partial(assign, member),
            )
    shared = [f"{kind} {name}" for kind, names in makers.items() for name in names]
    handle = SweepHandle(folder=sweep.location, mlflow_run=parent.run_id, pipeline=kfp_run, runs=handles)
    # KFP's UI shows an empty loop as running for ever.
    return handle, shared or [f"{VARIANTS} {sweep.members[0].name}"]


def _plan_page(handle: SweepHandle, needs: Sequence[str]) -> str:
    """Return Markdown for KFP's UI. The user's text is in blocks of code, where it stays text."""
    paragraphs = [
        f"[This sweep in MLflow](<{run_url(handle.parent) or ''}>)",
        "The sweep's folder. To resume it, or to add seeds or values, give this as `out` of a new run:",
        _as_code([handle.folder]),
        f"Its {len(handle.runs)} runs:",
        _as_code(list(handle.runs)),
        "What the first is estimated to need:",
        _as_code(needs),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _results_page(outcome: Outcome) -> str:
    best = [f"The best on validation: {outcome.summary.best}"] if outcome.summary.best else []
    items = [f"- [{label}](<{url}>)\n" for label, url in outcome.links.items()]
    return f"{_as_code([*best, *outcome.summary.notes])}\n\nIn MLflow:\n\n{''.join(items)}"


def _as_code(lines: Sequence[str]) -> str:
    return indent("\n".join(lines), " " * 4)
