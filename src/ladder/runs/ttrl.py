"""Test-time RL on the test problems that are still unsolved, and its final grade."""

from collections.abc import Sequence

from ladder.config import Config
from ladder.curriculum.sources.library import LIBRARY
from ladder.data import Problem
from ladder.data.copies import find_copies
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.grading.needs import refuse_ttrl
from ladder.grading.solver import Solver
from ladder.process.output import printable
from ladder.results.arms import BEST_OF_N, LADDER, TTRL
from ladder.results.rollouts import RolloutWriter
from ladder.runs.layout import RunFolder
from ladder.runs.model import fetch_model
from ladder.runs.ttrl_summary import ttrl_results
from ladder.storage.files import read_records, remove, write_records
from ladder.trainer.ttrl.problems import pending, search_each
from ladder.trainer.ttrl.results import Search
from ladder.trainer.ttrl.search import ttrl_config


def unsolved(config: Config, folder: RunFolder) -> list[Problem]:
    """Return, without their official answers, the problems whose answer the verifier alone does not accept.

    The stored verdicts may rest on official answers, which must not choose what is trained for. A
    problem that the test set repeats is returned once.
    """
    refuse_ttrl(config)
    return _unsolved(config, folder)


def _unsolved(config: Config, folder: RunFolder) -> list[Problem]:
    test = read_records(folder.test, Problem)
    problems, copies = [problem.without_answer() for problem in test], find_copies(test)
    rows = _regrade(config, read_records(folder.arm(folder.start), Attempt), before=test, now=problems)
    failed = [problem for problem, row in zip(problems, rows, strict=True) if not row.is_correct]
    return [problem for problem in failed if problem.id not in copies]


def run_ttrl(config: Config, folder: RunFolder, targets: Sequence[Problem]) -> None:
    if not pending(targets, folder.ttrl_results):
        return
    # The first new result outdates both arms' answers, and this process may not be the one to grade it.
    for arm in (TTRL, BEST_OF_N):
        remove(folder.arm(arm))
    folder.flush()
    model = str(fetch_model(folder, LADDER)) if folder.start == LADDER else config.model
    settings = ttrl_config(config, model=model, library=folder.generation / LIBRARY)

    def new_rollouts(name: str) -> RolloutWriter:
        path = folder.ttrl_rollouts(folder.start) / name
        folder.drop_rollouts(path, after=0)
        return RolloutWriter(path, TTRL, started_from=folder.start)

    search_each(settings, targets, test=folder.test, work=folder.ttrl_results, new_rollouts=new_rollouts)


def check_failures(folder: RunFolder, problems: Sequence[Problem]) -> None:
    """If every problem that was tried failed, the fault is probably not with a problem."""
    ids = {problem.id for problem in problems}
    results = [result for result in ttrl_results(folder) if result.id in ids]
    if results and all(result.error for result in results):
        raise LadderError(f"Test-time RL failed on every problem. The first: {results[0].error}")
    if results and all(result.error or result.best_of_n_error for result in results):
        first = next(filter(None, (result.best_of_n_error for result in results)))
        raise LadderError(f"Best-of-n failed on every problem. The first: {first}")


def needs_grading(folder: RunFolder) -> bool:
    """Whether there are results that no arm has yet, as after `ladder ttrl --problem` or a kill."""
    return folder.start in folder.arms() and TTRL not in folder.arms() and bool(ttrl_results(folder))


def grade_ttrl(config: Config, folder: RunFolder) -> None:
    """Write both arms' final answers: the verified one that a search found, or else the starting arm's.

    This is the only use that test-time RL has for official answers.
    """
    test = read_records(folder.test, Problem)
    copies = find_copies(test)
    results, start = ttrl_results(folder), read_records(folder.arm(folder.start), Attempt)
    searches: dict[str, dict[str, Search]] = {
        BEST_OF_N: {result.id: result.best_of_n for result in results if result.best_of_n},
        TTRL: {result.id: result.ttrl for result in results},
    }
    targets, graded = _unsolved(config, folder), {}
    for arm, found in searches.items():
        solved, solutions = [], []
        for problem in test:
            if solution := found.get(copies.get(problem.id, problem.id), Search()).solution:
                solved.append(problem)
                solutions.append(solution)
        rows = _regrade(
            config, solutions, before=[problem.without_answer() for problem in solved], now=solved
        )
        graded[arm] = {row.id: row for row in rows}

    # Nothing is written until the checker has done all its work.
    write_records(folder.ttrl_targets, targets)
    for arm, by_id in graded.items():
        write_records(folder.arm(arm), [by_id.get(row.id, row) for row in start])


def _regrade(
    config: Config, rows: Sequence[Attempt], *, before: Sequence[Problem], now: Sequence[Problem]
) -> list[Attempt]:
    """Grade for the problems as they are `now` what was graded for them as they were `before`.

    They differ in their official answers, which may alone make a checker fail. So it counts as down only if
    it fails on just what it had accepted before.
    """
    if not rows:
        return []
    with Solver(config) as solver:
        graded = solver.regrade(now, rows)
    lost = [at for at, row in enumerate(rows) if row.is_correct and _has_failed(graded[at])]
    if not lost:
        return graded
    with Solver(config) as solver:  # The first would answer from its cache.
        for at in lost:
            control, graded[at] = solver.regrade([before[at], now[at]], [rows[at], rows[at]])
            if _has_failed(control):
                raise LadderError(
                    f"The checker has stopped working: it now fails on an answer to {control.id!r} that it "
                    "had accepted before. Mend it, or what it depends on, and give the command again. "
                    f"Its failure: {printable(control.reason)}"
                )
    return graded


def _has_failed(row: Attempt) -> bool:
    return bool(row.traceback) or row.is_ungraded
