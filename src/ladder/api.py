"""The commands as Python functions. `ladder` exports them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ladder.check.check import admit
from ladder.config import Config
from ladder.config.grid import checked_grid
from ladder.config.loading import Overrides, followed_by
from ladder.data import Problem
from ladder.data.problem_files import IN_MEMORY, Rows, read_in_memory
from ladder.domain import Columns
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.results.rollouts import Rollouts
from ladder.runs import solve as solving
from ladder.runs.compare import Compared, compare_runs
from ladder.runs.compare_page import write_comparison
from ladder.runs.location import Source, locate, open_folder, stored_rollouts, trained_model
from ladder.runs.stages import Options, Stage, every_stage, run_stages
from ladder.runs.summary import Summary, summarize
from ladder.runs.sweep import run_sweep
from ladder.runs.sweep_folder import SweepSummary
from ladder.runs.sweep_layout import lay_out
from ladder.storage.files import read_records


@dataclass(frozen=True)
class Run:
    """What a run's folder holds."""

    summary: Summary
    model: str | None
    """Where the trained weights or adapter are. Later training leaves that folder as it is."""
    attempts: Mapping[str, Sequence[Attempt]]
    """By arm, the final attempt at each test problem."""
    rollouts: Rollouts
    """Every rollout of training. Iterate over it, or filter with its `rows` and `table`."""


def run(
    config: Source,
    *,
    out: str | Path | None = None,
    overrides: Overrides = (),
    train: Rows | None = None,
    test: Rows | None = None,
    validation: Rows | None = None,
    from_run: str | Path | None = None,
    redo: bool = False,
) -> Summary:
    """Do what `ladder run` does, and return the content of `summary.json`.

    `config` is a preset's name, a YAML file, a run's folder or a mapping. `train`, `test` and `validation`
    take the place of the config's problem files.

        summary = ladder.run("smoke", out="runs/first", overrides={"train.steps": 1}, test=["x*exp(x)"])
        print(summary.scores["ladder"].accuracy)
    """
    rows = {"train": train, "test": test, "validation": validation}
    return _run_stages(config, out, overrides, rows, stages=None, from_run=from_run, redo=redo)


def sweep(
    config: Source,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    seeds: Iterable[int] | None = None,
    out: str | Path | None = None,
    overrides: Overrides = (),
    train: Rows | None = None,
    test: Rows | None = None,
    validation: Rows | None = None,
    from_run: str | Path | None = None,
    redo: bool = False,
) -> SweepSummary:
    """Do what `ladder run` does with `--sweep` and `--seeds`, and return the content of `sweep.json`.

    If a run fails, the error is raised once the others are done.

        rates = {"train.learning_rate": [1e-4, 3e-4]}
        swept = ladder.sweep("demo", rates, seeds=[0, 1], out="runs/rates", validation=["x*exp(4*x)"])
        best = ladder.load(f"runs/rates/{swept.best}")
    """
    checked = checked_grid(grid or {}, seeds)
    if not checked:
        raise LadderError('Give a grid, such as {"train.learning_rate": [1e-5, 1e-4]}, or seeds.')
    rows = {"train": train, "test": test, "validation": validation}
    options = Options(None if from_run is None else os.fspath(from_run), redo)
    # Each run reads the rows with its own domain, and an iterator can be read only once.
    rows = {role: list(given) if isinstance(given, Iterator) else given for role, given in rows.items()}
    laid_out = lay_out(config, _with_rows(overrides, rows), checked, out, options, partial(_read_rows, rows))
    return run_sweep(laid_out, admit)


def evaluate(
    config: Source,
    *,
    out: str | Path | None = None,
    overrides: Overrides = (),
    test: Rows | None = None,
    from_run: str | Path | None = None,
    redo: bool = False,
) -> Summary:
    """Do what `ladder evaluate` does: score the config's model, and whatever the run has trained.

    For example, on another test set:

        ladder.evaluate("runs/first", test=[{"problem": "integrate(x, (x, 0, 2))", "answer": 2}])
    """
    rows = {"test": test}
    return _run_stages(config, out, overrides, rows, stages=["evaluate"], from_run=from_run, redo=redo)


def compare(*runs: str | Path, out: str | Path | None = None) -> Compared:
    """Do what `ladder compare` does. The page is written only if `out` says where.

    For example, the second run's trained model against the first's:

        test = ladder.compare("runs/low", "runs/high").differences[0]
        print(test.arm, test.difference, test.p_value)
    """
    compared = compare_runs([os.fspath(run) for run in runs])
    if out is not None:
        write_comparison(compared, os.fspath(out))
    return compared


def solve(
    problem: str,
    *,
    model: str | Path | None = None,
    config: Source | None = None,
    overrides: Overrides = (),
    samples: int = 16,
    ttrl: bool = False,
    reference: str | float | None = None,
    columns: Columns | None = None,
) -> str | None:
    """Do what `ladder solve` does. Return an answer that the verifier accepts, or None."""
    if samples < 0:
        raise LadderError(f"samples is {samples}. Give 0 or more.")
    settings = solving.solving_config(None if model is None else os.fspath(model), config, overrides)
    attempts = solving.solve(
        settings, problem, samples=samples, ttrl=ttrl, reference=reference, columns=columns
    )
    last = attempts[-1]
    return last.answer if last.is_correct else None


def load(folder: str | Path) -> Run:
    """Read a run's folder, here or in S3. Nothing is written, and no model is loaded."""
    with open_folder(os.fspath(folder), writing=False) as stored:
        summary = summarize(stored.stored_plan().config, stored)
        attempts = {arm: read_records(stored.arm(arm), Attempt) for arm in stored.arms()}
    return Run(summary, trained_model(os.fspath(folder)), attempts, stored_rollouts(os.fspath(folder)))


def _run_stages(
    source: Source,
    out: str | Path | None,
    overrides: Overrides,
    rows: Mapping[str, Rows | None],
    *,
    stages: Collection[Stage] | None,
    from_run: str | Path | None,
    redo: bool,
) -> Summary:
    """`rows` are the problems in memory, by role. Without `stages`, all that the config asks for are run."""
    config, location = locate(source, _with_rows(overrides, rows), out)
    options = Options(None if from_run is None else os.fspath(from_run), redo, _read_rows(rows, config))
    with open_folder(location) as folder:
        return run_stages(config, folder, stages or every_stage(config), options, admit)


def _with_rows(overrides: Overrides, rows: Mapping[str, Rows | None]) -> Overrides:
    in_memory = {f"data.{role}": IN_MEMORY for role, given in rows.items() if given is not None}
    return followed_by(overrides, in_memory)


def _read_rows(rows: Mapping[str, Rows | None], config: Config) -> dict[str, Sequence[Problem]]:
    return {
        role: read_in_memory(given, config.domain_for(role), role=role, columns=config.data.columns)
        for role, given in rows.items()
        if given is not None
    }
