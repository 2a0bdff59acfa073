"""`ladder run`, and the commands that do a part of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from ladder.check.check import admit
from ladder.cli.arguments import DryRun, From, Out, Overrides, Redo, Seeds, Source, Swept
from ladder.cli.results import print_results, print_sweep
from ladder.config import Config
from ladder.config.grid import Grid, read_grid
from ladder.config.loading import to_yaml
from ladder.data import Problem
from ladder.errors import LadderError
from ladder.process.output import console, printable
from ladder.runs import stored
from ladder.runs.layout import RunFolder
from ladder.runs.location import locate, open_folder
from ladder.runs.preview import preview
from ladder.runs.stages import Options, Stage, every_stage, run_stages, ttrl_on_some
from ladder.runs.sweep import report_sweep, run_sweep
from ladder.runs.sweep_folder import sweep_location
from ladder.runs.sweep_layout import Sweep, lay_out, naming, runs_of_source

PROBLEMS_SHOWN = 3
MAX_TEXT_SHOWN = 200


def run(
    source: Source,
    overrides: Overrides = None,
    out: Out = None,
    from_run: From = None,
    redo: Redo = False,
    dry_run: DryRun = False,
    swept: Swept = None,
    seeds: Seeds = None,
) -> None:
    """Write variants, train on them, and score the model before and after."""
    _start(source, overrides, out, read_grid(swept or (), seeds), Options(from_run, redo), None, dry_run)


def stage_command(stages: Collection[Stage]) -> Callable[..., None]:
    """Return a command that runs only those stages."""

    def part(
        source: Source,
        overrides: Overrides = None,
        out: Out = None,
        from_run: From = None,
        redo: Redo = False,
        dry_run: DryRun = False,
        swept: Swept = None,
        seeds: Seeds = None,
    ) -> None:
        _start(
            source, overrides, out, read_grid(swept or (), seeds), Options(from_run, redo), stages, dry_run
        )

    return part


def ttrl(
    source: Source,
    overrides: Overrides = None,
    out: Out = None,
    from_run: From = None,
    redo: Redo = False,
    dry_run: DryRun = False,
    swept: Swept = None,
    seeds: Seeds = None,
    problems: Annotated[
        list[str] | None,
        typer.Option(
            "--problem", metavar="ID", help="Work on this problem alone, beside other such commands."
        ),
    ] = None,
) -> None:
    """Try the test problems that are still unsolved, by test-time RL and by best-of-n."""
    if problems and (from_run or redo):
        raise LadderError(
            "--problem shares the folder with others. Give --from or --redo to `ladder evaluate` first."
        )
    grid, options = read_grid(swept or (), seeds), Options(from_run, redo)
    if dry_run or not problems:
        _start(source, overrides, out, grid, options, ["evaluate", "ttrl"], dry_run)
        return
    if grid or runs_of_source(source):
        runs = [(run.config, run.location) for run in lay_out(source, overrides or (), grid, out).members]
    else:
        runs = [locate(source, overrides or (), out)]
    for config, location in runs:
        with open_folder(location) as folder, _resumable():
            ttrl_on_some(config, folder, problems)


def report(source: Source, overrides: Overrides = None, out: Out = None, dry_run: DryRun = False) -> None:
    """Write report.html and summary.json again, from what the run's folder holds."""
    if dry_run:
        _start(source, overrides, out, {}, Options(), [], dry_run)
        return
    location = (out or source) if runs_of_source(source) else locate(source, overrides or (), out)[1]
    if runs_of_source(location):
        print_sweep(report_sweep(sweep_location(location), overrides or (), print_results))
        return
    with open_folder(location) as folder:
        print_results(stored.report_again(folder, overrides or ()), folder)


def finish(
    location: Annotated[
        str, typer.Argument(metavar="RUN", help="The folder of a run that has been stopped.")
    ],
    step: Annotated[
        int | None,
        typer.Option(
            min=1, help="The checkpoint's step.", show_default="the best by validation, or the newest"
        ),
    ] = None,
    overrides: Overrides = None,
    redo: Annotated[bool, typer.Option("--redo", help="Make another model, though the run has one.")] = False,
) -> None:
    """End training at a checkpoint, then score, report and register that model."""
    with open_folder(location) as folder, _resumable():
        print_results(stored.finish(folder, step, overrides or (), redo=redo), folder)


def _start(
    source: str,
    overrides: list[str] | None,
    out: str | None,
    grid: Grid,
    options: Options,
    stages: Collection[Stage] | None,
    dry_run: bool,
) -> None:
    """Do the stages, or with None all of them, in one run or in each of a sweep's."""
    if grid or runs_of_source(source):
        sweep = lay_out(source, overrides or (), grid, out, options, stages=stages)
        if dry_run:
            _preview_sweep(sweep)
        else:
            with _resumable():
                run_sweep(sweep, admit, after_run=print_results, at_end=print_sweep)
        return
    config, location = locate(source, overrides or (), out)
    with open_folder(location, writing=not dry_run) as folder:
        do = _preview if dry_run else _run
        do(config, folder, options, every_stage(config) if stages is None else stages)


def _preview(config: Config, folder: RunFolder, options: Options, stages: Collection[Stage]) -> None:
    planned = preview(config, folder, options, stages)
    typer.echo(to_yaml(planned.config), nl=False)
    _show_first("roots", planned.roots)
    _show_first("test problems", planned.test)
    _show_first("validation problems", planned.validation)
    console.print(f"{len(planned.roots)} roots and {len(planned.test)} test problems. Nothing was run.")


def _preview_sweep(sweep: Sweep) -> None:
    """Plan every run, and show the first."""
    for member in sweep.members:
        console.print(f"A run in {member.location}", soft_wrap=True)
    for member in sweep.members:
        show = _preview if member is sweep.members[0] else preview
        with naming(member.name), open_folder(member.location, writing=False) as folder:
            show(member.config, folder, member.options, member.stages)


def _show_first(kind: str, problems: Sequence[Problem]) -> None:
    """Print a few problems on standard error, so that standard output holds only the config."""
    if problems:
        console.print(f"The first {kind}, as they were read:")
    for problem in problems[:PROBLEMS_SHOWN]:
        answer = f"  (answer: {problem.answer:.{MAX_TEXT_SHOWN}})" if problem.answer else ""
        line = f"  {problem.id}: {problem.problem:.{MAX_TEXT_SHOWN}}{answer}"
        console.print(printable(line), soft_wrap=True)


def _run(config: Config, folder: RunFolder, options: Options, stages: Collection[Stage]) -> None:
    with _resumable():
        summary = run_stages(config, folder, stages, options, admit)
    print_results(summary, folder)


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        console.print("Stopped. The same command resumes from here.")
        raise
