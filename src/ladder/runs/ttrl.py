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
    with Solver(config) as solver:
        return _unsolved(solver, folder)


def _unsolved(solver: Solver, folder: RunFolder) -> list[Problem]:
    test = read_records(folder.test, Problem)
    problems, copies = [problem.without_answer() for problem in test], find_copies(test)
    rows = solver.regrade(problems, read_records(folder.arm(folder.start), Attempt))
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
    with Solver(config) as solver:
        write_records(folder.ttrl_targets, _unsolved(solver, folder))
        for arm, found in searches.items():
            rows = [found.get(copies.get(row.id, row.id), Search()).solution or row for row in start]
            write_records(folder.arm(arm), solver.regrade(test, rows))
