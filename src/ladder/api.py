"""The commands as Python functions. `ladder` exports them, and docs/python.md shows them at work."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import Any, ParamSpec, Self, TypeVar, cast, get_args

from ladder.check.check import admit
from ladder.config import Config
from ladder.config.grid import Grid, checked_grid
from ladder.config.loading import Overrides, followed_by
from ladder.data import Problem
from ladder.data.problem_files import IN_MEMORY, Rows, read_in_memory
from ladder.domain import Columns, Domain
from ladder.domain.code import not_importable
from ladder.errors import LadderError
from ladder.process.callers_output import showing_progress
from ladder.runs import export as exporting
from ladder.runs import solve as solving
from ladder.runs.compare import Compared, compare_runs
from ladder.runs.compare_page import write_comparison
from ladder.runs.export_variants import export_variants
from ladder.runs.loaded import Run, Sweep
from ladder.runs.location import Source, locate, open_folder
from ladder.runs.plan import SETTINGS
from ladder.runs.stages import Options, Stage, every_stage, run_stages
from ladder.runs.sweep import run_sweep
from ladder.runs.sweep_folder import read_sweep, runs_in, sweep_location
from ladder.runs.sweep_layout import lay_out, runs_of_source
from ladder.sampling.backends import KeptSamplers
from ladder.sampling.models import Dtype
from ladder.storage.fetch import contains_file

Folder = str | os.PathLike[str]
"""A path, a URI, or a `Run` or a `Sweep` for its folder."""

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


def _for_callers(*, on_interrupt: str = "Stopped.") -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Have a function show its progress, and raise an interrupt or an expected error without our frames.

    A notebook would print them, and keep their variables, so that the weights stayed on the GPU.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            ending: BaseException
            with showing_progress():
                try:
                    return function(*arguments, **keywords)
                except KeyboardInterrupt:
                    log.info("%s", on_interrupt)
                    ending = KeyboardInterrupt()
                except LadderError as error:
                    ending = error.with_traceback(None)
                    ending.__context__ = None
            raise ending

        return call

    return decorate


_resumable = _for_callers(on_interrupt="Stopped. The same call resumes from here.")


@_resumable
def run(
    config: Source | Folder,
    *,
    out: Folder | None = None,
    overrides: Overrides = (),
    train: Rows | None = None,
    test: Rows | None = None,
    validation: Rows | None = None,
    from_run: Folder | None = None,
    redo: bool = False,
    seeds: Iterable[int] | None = None,
) -> Run | Sweep:
    """Do what `ladder run` does, and return the `Run`. With `seeds`, return a `Sweep` of a run for each.

    `config` is a preset's name, a YAML file, a run's or a sweep's folder, or a mapping. `train`, `test` and
    `validation` take the place of the config's problem files.

        run = ladder.run("smoke", out="runs/first", overrides={"train.steps": 1}, test=["x*exp(x)"])
        print(run.scores["ladder"].accuracy, ladder.solve("cos(2*x)", model=run.model))
    """
    rows = {"train": train, "test": test, "validation": validation}
    return _start(config, checked_grid({}, seeds), out, overrides, rows, from_run=from_run, redo=redo)


@_resumable
def sweep(
    config: Source | Folder,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    seeds: Iterable[int] | None = None,
    out: Folder | None = None,
    overrides: Overrides = (),
    train: Rows | None = None,
    test: Rows | None = None,
    validation: Rows | None = None,
    from_run: Folder | None = None,
    redo: bool = False,
) -> Sweep:
    """Do what `ladder run` does with `--sweep` and `--seeds`, and return the runs.

    If a run fails, the error is raised once the others are done.

        rates = {"train.learning_rate": [1e-4, 3e-4]}
        swept = ladder.sweep("demo", rates, seeds=[0, 1], out="runs/rates", validation=["x*exp(4*x)"])
        best = swept[swept.best]
    """
    checked = checked_grid(grid or {}, seeds)
    if not checked:
        raise LadderError('Give a grid, such as {"train.learning_rate": [1e-5, 1e-4]}, or seeds.')
    rows = {"train": train, "test": test, "validation": validation}
    return cast(Sweep, _start(config, checked, out, overrides, rows, from_run=from_run, redo=redo))


@_resumable
def evaluate(
    config: Source | Folder,
    *,
    out: Folder | None = None,
    overrides: Overrides = (),
    test: Rows | None = None,
    from_run: Folder | None = None,
    redo: bool = False,
) -> Run | Sweep:
    """Do what `ladder evaluate` does: score the config's model, and whatever the run has trained.

    For example, on another test set:

        ladder.evaluate("runs/first", test=[{"problem": "integrate(x, (x, 0, 2))", "answer": 2}])
    """
    rows = {"test": test}
    return _start(config, {}, out, overrides, rows, stages=["evaluate"], from_run=from_run, redo=redo)


@_for_callers()
def compare(*runs: Folder, out: Folder | None = None) -> Compared:
    """Do what `ladder compare` does. The page is written only if `out` says where.

    For example, the second run's trained model against the first's:

        test = ladder.compare("runs/low", "runs/high").differences[0]
        print(test.arm, test.difference, test.p_value)
    """
    compared = compare_runs([os.fspath(run) for run in runs])
    if out is not None:
        write_comparison(compared, os.fspath(out))
    return compared


@_for_callers()
def export(source: Folder, out: Folder, *, dtype: Dtype | None = None, variants: bool = False) -> str:
    """Do what `ladder export` does: write a model, or with `variants` a run's kept variants. Return `out`."""
    if source is None:
        raise LadderError("There is nothing to export: a run's `model` is None until it has trained one.")
    if variants and dtype is not None:
        raise LadderError("dtype is for a model's weights. Leave it out with variants=True.")
    if dtype not in (None, *get_args(Dtype)):
        raise LadderError(f"dtype is {dtype!r}. Give one of {', '.join(map(repr, get_args(Dtype)))}.")
    if variants:
        export_variants(os.fspath(source), os.fspath(out))
    else:
        exporting.export(os.fspath(source), os.fspath(out), dtype)
    return os.fspath(out)


class Model:
    """A model that stays loaded from its first `solve` until `close`, or until its `with` block ends.

        model = ladder.Model("runs/first")
        model.solve("x*exp(x)")
        model.solve(["cos(2*x)", "x**3"], samples=64)
        model.close()

    The arguments are those of `ladder.solve`.
    """

    @_for_callers()
    def __init__(
        self, model: Folder | None = None, *, config: Source | Folder | None = None, overrides: Overrides = ()
    ) -> None:
        _refuse_objects([config, overrides])
        source = None if config is None else _source(config)
        self._config = solving.solving_config(_optional(model), source, overrides)
        self._samplers = KeptSamplers()

    @_for_callers()
    def solve(
        self,
        problem: str | Rows,
        *,
        samples: int = 16,
        ttrl: bool = False,
        reference: str | float | None = None,
        columns: Columns | None = None,
    ) -> str | list[str | None] | None:
        """Do what `ladder.solve` does, with the weights that are loaded."""
        if samples < 0:
            raise LadderError(f"samples is {samples}. Give 0 or more.")
        if isinstance(problem, str):
            problems = [solving.read_problem(self._config, problem, reference, columns)]
        elif reference is not None or columns:
            raise LadderError("reference and columns are for one problem. Give several as rows with columns.")
        else:
            problems = _read_several(self._config, problem)
        if ttrl:  # The trainer loads weights of its own, and needs the room.
            self.close()
        try:
            attempts = solving.solve(
                self._config, problems, samples=samples, ttrl=ttrl, open_model=self._samplers.open
            )
        except (
            BaseException
        ):  # An engine may still be at work, and would send those replies to the next call.
            self.close()
            raise
        answers = [rows[-1].answer if rows[-1].is_correct else None for rows in attempts]
        return answers[0] if isinstance(problem, str) else answers

    def close(self) -> None:
        """Free the weights. Another `solve` loads them again."""
        self._samplers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ladder.Model({self._config.model!r})"


def solve(
    problem: str | Rows,
    *,
    model: Folder | None = None,
    config: Source | Folder | None = None,
    overrides: Overrides = (),
    samples: int = 16,
    ttrl: bool = False,
    reference: str | float | None = None,
    columns: Columns | None = None,
) -> str | list[str | None] | None:
    """Do what `ladder solve` does. Return an answer that the verifier accepts, or None.

    For a list, rows, a `Dataset` or a `DataFrame`, load the weights once and return a list in the same order.
    `ladder.Model` keeps them loaded between calls.
    """
    with Model(model, config=config, overrides=overrides) as loaded:
        return loaded.solve(problem, samples=samples, ttrl=ttrl, reference=reference, columns=columns)


@_for_callers()
def load(folder: Folder) -> Run | Sweep:
    """Read a run's folder, or one of seeds or a sweep, here or in S3. Nothing is written."""
    location = sweep_location(os.fspath(folder))
    if not contains_file(location, f"plan/{SETTINGS}") and runs_in(location):
        return Sweep(location, read_sweep(location))
    with open_folder(location, writing=False) as stored:
        return Run(stored)


def _start(
    source: Source | Folder,
    grid: Grid,
    out: Folder | None,
    overrides: Overrides,
    rows: Mapping[str, Rows | None],
    *,
    stages: Collection[Stage] | None = None,
    from_run: Folder | None,
    redo: bool,
) -> Run | Sweep:
    """Do the stages, or with None all of them, in one run or in each of a sweep's.

    `rows` are the problems in memory, by role.
    """
    _refuse_objects([source, overrides, grid])
    source, overrides = _source(source), _with_rows(overrides, rows)
    if grid or runs_of_source(source):
        # Each run reads the rows with its own domain, and an iterator can be read only once.
        rows = {role: list(given) if isinstance(given, Iterator) else given for role, given in rows.items()}
        options, read = Options(_optional(from_run), redo), partial(_read_rows, rows)
        laid_out = lay_out(source, overrides, grid, _optional(out), options, read, stages)
        return Sweep(laid_out.location, run_sweep(laid_out, admit))
    config, location = locate(source, overrides, _optional(out))
    options = Options(_optional(from_run), redo, _read_rows(rows, config))
    with open_folder(location) as folder:
        return Run(folder, run_stages(config, folder, stages or every_stage(config), options, admit))


def _source(config: Source | Folder) -> Source:
    return os.fspath(config) if isinstance(config, str | os.PathLike) else config


def _optional(folder: Folder | None) -> str | None:
    return None if folder is None else os.fspath(folder)


def _refuse_objects(settings: object) -> None:
    """Refuse a checker, a domain or a reward that is given as itself, anywhere in the settings."""
    if callable(settings) or isinstance(settings, Domain):
        raise not_importable(settings)
    if isinstance(settings, dict | list | tuple):
        for part in settings.items() if isinstance(settings, dict) else settings:
            _refuse_objects(part)


def _read_several(config: Config, problems: Rows) -> list[Problem]:
    """Texts are read as each is alone, and rows as those of a file."""
    if isinstance(problems, Mapping) or not isinstance(problems, Iterable):
        raise LadderError("Give a problem as text, or a list of texts or of rows. For a file, read it first.")
    if not hasattr(problems, "iterrows"):  # Iterating over a DataFrame gives the names of its columns.
        problems = list(problems)
        if all(isinstance(problem, str) for problem in problems):
            return [solving.read_problem(config, str(text)) for text in problems]
    return read_in_memory(problems, config.load_domain(), role="problem", columns=config.data.columns)


def _with_rows(overrides: Overrides, rows: Mapping[str, Rows | None]) -> Overrides:
    in_memory = {f"data.{role}": IN_MEMORY for role, given in rows.items() if given is not None}
    return followed_by(overrides, in_memory)


def _read_rows(rows: Mapping[str, Rows | None], config: Config) -> dict[str, Sequence[Problem]]:
    return {
        role: read_in_memory(given, config.domain_for(role), role=role, columns=config.data.columns)
        for role, given in rows.items()
        if given is not None
    }
