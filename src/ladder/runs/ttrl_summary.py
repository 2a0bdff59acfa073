"""Sums up the stored searches of test-time RL and best-of-n, and says what a reader must know of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ladder.config import Config
from ladder.data import Problem
from ladder.data.copies import without_copies
from ladder.grading.attempts import CheckerErrors
from ladder.results.arms import BASE, TTRL
from ladder.runs.layout import RunFolder
from ladder.storage.files import read_any_records
from ladder.trainer.ttrl.budget import token_budget
from ladder.trainer.ttrl.problems import read_results
from ladder.trainer.ttrl.results import Result, Totals
from ladder.trainer.ttrl.search import ttrl_config

MAX_IDS_SHOWN = 10


def ttrl_results(folder: RunFolder) -> list[Result]:
    """Return the stored results for the run's test problems, but for those that repeat another."""
    return read_results(without_copies(read_any_records(folder.test, Problem)), folder.ttrl_results)


def ttrl_totals(folder: RunFolder) -> Totals | None:
    """There are none until the searches have been graded."""
    if TTRL not in folder.arms():
        return None
    results = ttrl_results(folder)
    ended = {result.id for result in results}
    targets = read_any_records(folder.ttrl_targets, Problem)
    return Totals.of(folder.start, results, [target.id for target in targets if target.id not in ended])


def ttrl_notes(config: Config, folder: RunFolder) -> Iterator[str]:
    totals, results = ttrl_totals(folder), ttrl_results(folder)
    command = f"ladder ttrl {folder.location}"
    if not totals:
        if results:
            yield f"Test-time RL has results that are not graded yet. `{command}` grades them."
        return
    if totals.start == BASE:
        yield "Test-time RL started from the base model, as the run has no trained one."
    if totals.lacks_a_budget:
        tokens = token_budget(ttrl_config(config, model=config.model))
        yield (
            "Best-of-n had no fair budget: an earlier release cut it off where test-time RL first succeeded. "
            f"Do not compare the two. `{command} --set ttrl.tokens={tokens} --redo` searches again, and "
            "keeps these results in earlier/."
        )
    yield from _search_notes(results)
    if totals.unfinished:
        yield (
            f"Neither search has ended on {_problems(totals.unfinished)}. The scores of `ttrl` and "
            f"`best_of_n` may be too low until `{command}` finishes them."
        )
    if totals.failed:
        yield (
            f"Test-time RL failed on {_problems(totals.failed)}. The scores of `ttrl` and `best_of_n` may be "
            f"too low until `{command}` tries them again."
        )
    if totals.best_of_n_missing:
        yield (
            f"Best-of-n did not run to its end on {_problems(totals.best_of_n_missing)}. The score of "
            f"`best_of_n` may be too low, so do not compare it with `ttrl` until `{command}` finishes them."
        )


def _search_notes(results: Sequence[Result]) -> Iterator[str]:
    errors, ids_by_note = [], defaultdict(list)
    for result in results:
        errors += [search.checker_errors for search in (result.ttrl, result.best_of_n) if search]
        if result.ttrl.note:
            ids_by_note[result.ttrl.note].append(result.id)
    if total := CheckerErrors.total(errors):
        yield f"In test-time RL and best-of-n: {total.note}"
    for note, ids in ids_by_note.items():
        yield f"Test-time RL on {_problems(ids)}: {note}"


def _problems(ids: Sequence[str]) -> str:
    shown = ", ".join(map(repr, ids[:MAX_IDS_SHOWN])) + (", ..." if len(ids) > MAX_IDS_SHOWN else "")
    return f"{len(ids)} problem(s) ({shown})"
