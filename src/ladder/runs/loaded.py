"""`ladder.Run` and `ladder.Sweep`: results as the Python interface returns them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ladder.data import Variant
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.results.arms import BASE, LADDER
from ladder.results.rollouts import Rollouts
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY
from ladder.results.tables import Row, Table, variant_row
from ladder.runs.curves import grown_so_far, history_so_far
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.summary import Summary, summarize
from ladder.runs.sweep_folder import SweepSummary, runs_in
from ladder.storage.fetch import pinned
from ladder.storage.files import read_any_records, read_records
from ladder.storage.s3 import is_s3


class Run:
    """A run's results. It stands for the run's folder wherever one is asked for.

        run = ladder.load("runs/first")
        print(run.scores["ladder"].accuracy, run.notes)
        attempts = pandas.DataFrame(run.attempts["ladder"])

    It also has the fields of its `summary`. The scores and attempts stay as they were when it was made.
    Variants, curves and rollouts are read only when they are used.
    """

    def __init__(self, folder: RunFolder, summary: Summary | None = None) -> None:
        self.summary = summary or summarize(folder.stored_plan().config, folder)
        """The content of `summary.json`."""
        self.location = _absolute(folder.location)
        self.model = _trained_model(folder)
        """Where the trained weights or adapter are, or None. Later training leaves that folder as it is."""
        self.base_model = self.summary.model
        """The model that the run started from."""
        self.scores = {arm: Row(score, score.metrics()) for arm, score in self.summary.scores.items()}
        """By arm, the score on the test problems."""
        self.comparisons = Table(map(Row, self.summary.comparisons))
        self.attempts = {
            arm: Table(map(Row, read_records(folder.arm(arm), Attempt))) for arm in folder.arms()
        }
        """By arm, the final attempt at each test problem."""
        self.rollouts = Rollouts(_absolute(folder.locate(folder.rollouts)))
        """Every rollout that the folder has now. Iterate over it, or filter with its `rows` and `table`."""

    @cached_property
    def variants(self) -> Table:
        """The roots and variants with the status that screening gave them, then those that training added."""
        with self._reopened() as folder:
            path = folder.screened if folder.screened.exists() else folder.variants
            variants = [*read_any_records(path, Variant), *grown_so_far(folder.training(LADDER))]
        return Table(map(variant_row, variants))

    @cached_property
    def curves(self) -> dict[str, Table]:
        """By arm, a row of metrics for each step. An unfinished training has those of its last checkpoint."""
        with self._reopened() as folder:
            histories = {training.arm: history_so_far(training) for training in folder.trainings()}
            has_late_test = folder.read_state().has_late_test
        curves = {}
        for arm, history in histories.items():
            curves[arm] = Table({"step": step.step, **step.metrics} for step in history.steps)
            if has_late_test:  # Training measured another test set than the one that the scores are of.
                for row in curves[arm]:
                    row.pop(TEST_ACCURACY, None)
        return curves

    @property
    def learning_curve(self) -> Table:
        """The accuracy on held-out problems, at each step of each arm that has it. Step 0 is the base."""
        rows = Table()
        for arm, steps in self.curves.items():
            if BASE in self.scores and any(TEST_ACCURACY in step for step in steps):
                rows.append({"arm": arm, "step": 0, TEST_ACCURACY: self.scores[BASE].accuracy})
            for step in steps:
                measured = {name: step[name] for name in (TEST_ACCURACY, VALIDATION_ACCURACY) if name in step}
                if measured:
                    rows.append({"arm": arm, "step": step["step"], **measured})
        return rows

    def __getattr__(self, name: str) -> Any:
        return _field(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *Summary.model_fields]

    def __eq__(self, other: object) -> bool:
        """Runs are equal if their summaries are, wherever they stand."""
        return self.summary == (other.summary if isinstance(other, Run) else other)

    def __fspath__(self) -> str:
        return self.location

    def __repr__(self) -> str:
        lines = [f"Run in {self.location}", f"base_model: {self.base_model}", f"model: {self.model}"]
        for arm, score in self.summary.scores.items():
            lines.append(f"{arm}: {score.accuracy:.1%} of {score.problems} test problems")
        return "\n  ".join([*lines, *(f"Note: {note}" for note in self.summary.notes)])

    @contextmanager
    def _reopened(self) -> Iterator[RunFolder]:
        """Refuse to put a later training's records beside this one's scores."""
        with open_folder(self.location, writing=False) as folder:
            if self.model and _trained_model(folder) != self.model:
                raise LadderError(
                    f"{self.location} no longer has the model that this result is of. Call ladder.load on it "
                    f"again, or on a folder in {folder.locate(folder.earlier)} for an earlier result."
                )
            yield folder


class Sweep(Mapping[str, Run]):
    """The runs of several seeds or settings, by the names of their folders. Each loads when it is asked for.

        seeds = ladder.run("demo", seeds=[0, 1, 2], out="runs/seeds")
        pandas.DataFrame(seeds.scores).groupby("arm")["accuracy"].agg(["mean", "std"])
        ladder.solve("x*exp(x)", model=seeds["seed-0"].model)

    It also has the fields of its `summary`, such as `best` and `notes`.
    """

    def __init__(self, location: str, summary: SweepSummary) -> None:
        self.location = _absolute(location)
        self.summary = summary
        """The content of `sweep.json`."""
        self._names = runs_in(self.location)
        self._loaded: dict[str, Run] = {}

    @property
    def scores(self) -> Table:
        """A row for each arm of each run that the sweep counts, with its swept settings and its seed."""
        rows = Table()
        settings = {entry.name: entry.settings for entry in self.summary.runs}
        # A folder of format 1 has no record of which runs count.
        counted = [entry.name for entry in self.summary.runs if entry.test or not self.summary.mlflow_run]
        for name in counted:
            for arm, score in self[name].scores.items():
                rows.append({"run": name, **settings[name], "arm": arm, **score})
        return rows

    @property
    def model(self) -> str | None:
        """The trained model of the run that was best on the validation problems."""
        if not self.summary.best:
            raise LadderError(
                f"{self.location} has several runs, and none was chosen on validation problems. "
                f"Take the model of one, as in {self._example('model')}."
            )
        return self[self.summary.best].model

    def __getitem__(self, name: str) -> Run:
        if name not in self._names:
            raise KeyError(f"{self.location} has no run {name!r}. It has: {', '.join(self._names)}.")
        if name not in self._loaded:
            with open_folder(f"{self.location}/{name}", writing=False) as folder:
                self._loaded[name] = Run(folder)
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getattr__(self, name: str) -> Any:
        is_of_a_run = name in ("attempts", "base_model", "comparisons", "rollouts") or hasattr(Run, name)
        if is_of_a_run and not name.startswith("_"):
            raise AttributeError(f"Each run of a sweep has its own {name}, as in {self._example(name)}.")
        return _field(self, name)

    def __fspath__(self) -> str:
        return self.location

    def __repr__(self) -> str:
        lines = [f"{len(self)} runs in {self.location}"]
        entries = {entry.name: entry for entry in self.summary.runs}
        for name in self:
            entry = entries.get(name)
            scores = [f"{arm} {accuracy:.1%}" for arm, accuracy in entry.test.items()] if entry else []
            outcome = "failed" if entry and entry.error else ", ".join(scores)
            lines.append(f"{name}{' (best)' if name == self.summary.best else ''}: {outcome}")
        return "\n  ".join([*lines, *(f"Note: {note}" for note in self.summary.notes)])

    def _example(self, attribute: str) -> str:
        return f"result[{next(iter(self), 'seed-0')!r}].{attribute}"


def _field(result: Run | Sweep, name: str) -> Any:
    """Return an attribute of the result's summary."""
    if name.startswith("_") or name == "summary" or not hasattr(result.summary, name):
        raise AttributeError(f"A {type(result).__name__} has no attribute {name!r}.")
    return getattr(result.summary, name)


def _trained_model(folder: RunFolder) -> str | None:
    weights = folder.training(LADDER).weights
    return pinned(folder.locate(weights)) if weights else None


def _absolute(location: str) -> str:
    """A notebook may change its working folder between cells."""
    return location if is_s3(location) else str(Path(location).absolute())
