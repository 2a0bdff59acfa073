"""Grades a model's attempts at the test problems: a greedy one each, and sampled ones for pass@k."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ladder.config import Config
from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.results.arms import BASE, LADDER
from ladder.results.steps import TEST_ACCURACY
from ladder.results.tracker import Tracker
from ladder.runs.contamination import note_contamination
from ladder.runs.integrity import missing_rows
from ladder.runs.layout import RunFolder
from ladder.runs.model import fetch_model
from ladder.runs.summary import arm_score
from ladder.runs.sweep_folder import sweep_of
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Completion, Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, write_records

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Exam:
    """The attempts that make one file."""

    out: Path
    problems: Sequence[Problem]
    label: str
    count: int = 1
    temperature: float = 0.0


def evaluate(config: Config, folder: RunFolder, arm: str) -> None:
    """Evaluate the config's model as `base`, or what an arm has trained. Stored attempts are kept."""
    note_contamination(config, folder)
    left = []
    for exam in _exams(config, folder, arm):
        if not exam.out.exists():
            left.append(exam)
        elif fault := missing_rows(folder, exam.out, exam.problems):
            log.warning("%s It is made again.", fault)
            left.append(exam)
        else:
            _grade_again(config, exam)
    if not left:
        return
    if arm != BASE:
        config = config.replace({"model": str(fetch_model(folder, arm)), "sampler": config.sampler.local()})
    with Solver(config) as solver, open_sampler(config.model, config.sampler) as sampler:
        for exam in left:
            write_records(exam.out, _attempt(config, solver, sampler, exam))


def _exams(config: Config, folder: RunFolder, arm: str) -> Iterator[_Exam]:
    test = read_records(folder.test, Problem)
    yield _Exam(folder.arm(arm), test, f"Evaluating {arm}")
    if count := config.evaluation.samples:
        label = f"Sampling {arm} for pass@{count}"
        yield _Exam(folder.samples(arm), test, label, count, config.evaluation.temperature)
    # The registry and a sweep choose their best by these, which keeps the test set out of that choice.
    if (
        folder.validation.exists()
        and arm in (BASE, LADDER)
        and (config.tracking.register_as or sweep_of(folder))
    ):
        yield _Exam(folder.validated(arm), read_records(folder.validation, Problem), f"Validating {arm}")


def _grade_again(config: Config, exam: _Exam) -> None:
    """A checker that timed out or raised may have been out of order, so its silence is not kept for good."""
    rows = read_records(exam.out, Attempt)
    doubtful = [at for at, row in enumerate(rows) if row.is_ungraded or row.traceback]
    if not doubtful:
        return
    problems = {problem.id: problem for problem in exam.problems}
    with Solver(config) as solver:
        graded = solver.regrade([problems[rows[at].id] for at in doubtful], [rows[at] for at in doubtful])
    for at, row in zip(doubtful, graded, strict=True):
        rows[at] = row
    write_records(exam.out, rows)


def start_curve(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    """The base model's score is step 0 of the learning curve."""
    if config.has_learning_curve and not folder.read_state().has_late_test:
        base = arm_score(folder, BASE)
        if base:
            tracker.log_point(TEST_ACCURACY, base.accuracy, step=0)


def _attempt(config: Config, solver: Solver, sampler: Sampler, exam: _Exam) -> list[Attempt]:
    problems, count = exam.problems, exam.count
    # The other samplers are quickest when they have all the work at once.
    is_batched = config.sampler.backend == "transformers"
    size = max(1, config.sampler.batch_size // count) if is_batched else len(problems)
    seed = derive_seed(config.seed, "evaluate")
    rows: list[Attempt] = []
    replies: dict[str, Sequence[Completion]] = {}
    with progress(exam.label, len(problems)) as advance:
        for start in range(0, len(problems), size):
            batch = problems[start : start + size]
            # Rows with one text would get the same seed and the same replies, so it is asked once.
            if texts := list(dict.fromkeys(row.problem for row in batch if row.problem not in replies)):
                ask = partial(solver.request, count=count, temperature=exam.temperature, seed=seed)
                replies.update(zip(texts, sampler.sample([ask(text) for text in texts]), strict=True))
            groups = solver.grade(batch, [replies[row.problem] for row in batch])
            rows += [attempt for group in groups for attempt in group]
            advance(len(batch), f"{len({row.problem for row in rows if row.is_correct})} solved")
    return rows
