"""`ladder check`: what a run will need, and whether it can learn."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

import typer

from ladder.check.advice import Concern
from ladder.check.check import Live, Static, check_live, check_static
from ladder.check.machine import Machine
from ladder.check.memory import GIB
from ladder.check.sweep import check_combinations, joint_concerns, joint_disk
from ladder.check.text import (
    LEARNING_NOT_CHECKED,
    NO_CONCERNS,
    describe,
    describe_concerns,
    describe_durations,
    describe_step,
    describe_sweep,
    describe_trial,
)
from ladder.cli.arguments import From, Out, Overrides, Redo, Seeds, Source, Swept
from ladder.config.grid import read_grid
from ladder.runs.location import locate, open_folder
from ladder.runs.stages import Options
from ladder.runs.sweep_layout import Sweep, lay_out, runs_of_source


def _limit(text: str, metavar: str = "GIB") -> Any:
    return typer.Option(min=0, metavar=metavar, help=text, rich_help_panel="For another machine")


def check(
    source: Source,
    overrides: Overrides = None,
    out: Out = None,
    from_run: From = None,
    redo: Redo = False,
    swept: Swept = None,
    seeds: Seeds = None,
    live: Annotated[
        bool | None,
        typer.Option(
            "--live/--no-live",
            help="Try the model, and time a training step. By default, unless that would take long on a CPU.",
        ),
    ] = None,
    gpus: Annotated[int | None, _limit("The GPUs of a node.", "N")] = None,
    gpu_memory: Annotated[float | None, _limit("The memory of each GPU.")] = None,
    memory: Annotated[float | None, _limit("The memory of a node.")] = None,
    disk: Annotated[float | None, _limit("The free disk.")] = None,
) -> None:
    """Say what `ladder run` would need, which settings look wrong, and whether the model can learn."""
    limits = Machine(gpus, _bytes(gpu_memory), _bytes(memory), _bytes(disk))
    machine = None if limits == Machine() else limits
    grid, options = read_grid(swept or (), seeds), Options(from_run, redo)
    if grid or runs_of_source(source):
        concerns = _check_sweep(lay_out(source, overrides or (), grid, out, options), machine, live)
    else:
        config, location = locate(source, overrides or (), out)
        with open_folder(location, writing=False) as folder:
            static = check_static(config, folder, options, machine=machine)
        concerns = _check_run(static, live)
    typer.echo("\n".join(describe_concerns(concerns)) or NO_CONCERNS)
    if any(concern.is_fatal for concern in concerns):
        raise typer.Exit(1)


def _check_sweep(sweep: Sweep, machine: Machine | None, live: bool | None) -> list[Concern]:
    """Unless `--live` is given, only the first combination gets a live trial."""
    checks: list[Static] = []
    combinations_by_concern: dict[Concern, list[str]] = {}
    for combination, static in check_combinations(sweep, machine):
        if combination:
            typer.echo(f"With {combination}:")
        for concern in _check_run(static, bool(live) if checks else live):
            combinations_by_concern.setdefault(concern, []).append(combination)
        checks.append(static)
    if len(checks) > 1:
        _print(describe_sweep([check.estimate for check in checks], joint_disk(checks)))
    concerns = joint_concerns(sweep, checks)
    for concern, names in combinations_by_concern.items():
        where = "" if len(names) == len(checks) else f"With {' and '.join(names)}: "
        concerns.append(replace(concern, text=where + concern.text))
    return concerns


def _check_run(static: Static, live: bool | None) -> list[Concern]:
    """Print the estimate and any live trial, and return what speaks against the run."""
    _print(describe(static.estimate))
    concerns = list(static.estimate.concerns)
    if live is not False:
        result = check_live(static, however_long=bool(live))
        _print_live(result)
        said = {concern.text for concern in concerns}
        concerns += [concern for concern in result.concerns if concern.text not in said]
    if live is False or not result.trial:
        _print([LEARNING_NOT_CHECKED])
    return concerns


def _print_live(live: Live) -> None:
    _print(describe_trial(live.trial) if live.trial else [f"No live trial: {live.skipped}."])
    if live.step:
        _print(describe_step(live.step))
    elif live.step_skipped:
        _print([f"No step was timed: {live.step_skipped}."])
    if live.durations:
        _print(describe_durations(live.durations))


def _bytes(size: float | None) -> float | None:
    return None if size is None else size * GIB


def _print(lines: Iterable[str]) -> None:
    typer.echo("\n".join([*lines, ""]))
