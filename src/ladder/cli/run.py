"""`ladder run`, and the commands that do a part of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from ladder.check.check import admit
from ladder.cli.arguments import DryRun, From, Out, Overrides, Redo, Seeds, Source, Swept
from ladder.cli.results import print_results, print_sweep
from ladder.config import Config
from ladder.config.grid import read_grid
from ladder.config.loading import to_yaml
from ladder.data import Problem
from ladder.errors import LadderError
from ladder.process.output import console, printable
from ladder.runs import stored
from ladder.runs.layout import RunFolder
from ladder.runs.location import locate, open_folder
from ladder.runs.preview import preview
from ladder.runs.stages import Options, Stage, every_stage, run_stages, ttrl_on_some
from ladder.runs.sweep import Sweep, lay_out, naming, run_sweep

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
    grid, options = read_grid(swept or (), seeds), Options(from_run, redo)
    if not grid:
        with _open(source, overrides, out, dry_run) as (config, folder):
            _run_or_preview(config, folder, options, every_stage(config), dry_run)
        return
    sweep = lay_out(source, overrides or (), grid, out, options)
    if dry_run:
        _preview_sweep(sweep)
    else:
        with _resumable():
            run_sweep(sweep, admit, after_run=print_results, at_end=print_sweep)


def stage_command(stages: Collection[Stage]) -> Callable[..., None]:
    """Return a command that runs only those stages."""

    def part(
        source: Source,
        overrides: Overrides = None,
        out: Out = None,
        from_run: From = None,
        redo: Redo = False,
        dry_run: DryRun = False,
    ) -> None:
        with _open(source, overrides, out, dry_run) as (config, folder):
            _run_or_preview(config, folder, Options(from_run, redo), stages, dry_run)

    return part


def ttrl(
    source: Source,
    overrides: Overrides = None,
    out: Out = None,
    from_run: From = None,
    redo: Redo = False,
    dry_run: DryRun = False,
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
    with _open(source, overrides, out, dry_run) as (config, folder):
        if problems and not dry_run:
            with _resumable():
                ttrl_on_some(config, folder, problems)
        else:
            _run_or_preview(config, folder, Options(from_run, redo), ["evaluate", "ttrl"], dry_run)


def report(source: Source, overrides: Overrides = None, out: Out = None, dry_run: DryRun = False) -> None:
    """Write report.html and summary.json again, from what the run's folder holds."""
    with _open(source, overrides, out, dry_run) as (config, folder):
        if dry_run:
            _preview(config, folder, Options(), [])
        else:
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


@contextmanager
def _open(
    source: str, overrides: list[str] | None, out: str | None, dry_run: bool
) -> Iterator[tuple[Config, RunFolder]]:
    config, location = locate(source, overrides or (), out)
    with open_folder(location, writing=not dry_run) as folder:
        yield config, folder


def _run_or_preview(
    config: Config, folder: RunFolder, options: Options, stages: Collection[Stage], dry_run: bool
) -> None:
    if dry_run:
        _preview(config, folder, options, stages)
    else:
        _run(config, folder, options, stages)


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
            show(member.config, folder, member.options, every_stage(member.config))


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
