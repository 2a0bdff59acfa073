"""Searches for an answer to each problem on its own, and stores the result in the problem's folder."""

import hashlib
import logging
import re
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ladder.config import Config
from ladder.data import Problem
from ladder.errors import LadderError, OutageError
from ladder.process.secrets import redact
from ladder.results.rollouts import RolloutWriter
from ladder.storage.files import locked, read_record, remove, write_record, write_text
from ladder.trainer.launch import check_hardware
from ladder.trainer.ttrl.budget import token_budget
from ladder.trainer.ttrl.handle import TrainerHandle
from ladder.trainer.ttrl.results import Result
from ladder.trainer.ttrl.search import search_by_sampling, search_by_training, seeded_for
from ladder.trainer.ttrl.writing import TreeWriter, has_own_writer

RESULT, TRACEBACK = "result.json", "traceback.txt"
TRIES = 2

NewRollouts = Callable[[str], RolloutWriter | None]
"""Given the name of a problem's folder, it drops an unfinished search's rollouts, and returns a writer."""

log = logging.getLogger(__name__)


def search_each(
    config: Config,
    targets: Sequence[Problem],
    *,
    test: Path,
    work: Path,
    new_rollouts: NewRollouts = lambda name: None,
) -> None:
    """Write a result for each pending target. `config` is from `ttrl_config`.

    A search that fails is tried again after the others, by when its cause may have passed.
    """
    check_hardware(config.train)
    log.info("Each search has a budget of %s tokens for a problem.", f"{token_budget(config):,}")
    with closing(TrainerHandle(config, scratch=work)) as trainer:
        for tried in range(TRIES):
            left = pending(targets, work)
            if tried and left:
                log.info("Trying again on the %d problem(s) where a search failed.", len(left))
            unwritten = _write_ahead(config, trainer, left, test, work) if has_own_writer(config) else set()
            for number, target in enumerate(left, start=len(targets) - len(left) + 1):
                if target.id not in unwritten:
                    log.info("Test-time RL on problem %a, %d of %d", target.id, number, len(targets))
                    with _held(work, target) as folder:
                        _search(seeded_for(config, target), trainer, target, test, folder, new_rollouts)


def pending(targets: Sequence[Problem], work: Path) -> list[Problem]:
    """Return the targets that have no result, a failed one, or one without best-of-n."""
    done = {result.id for result in read_results(targets, work) if result.best_of_n and not result.error}
    return [target for target in targets if target.id not in done]


def read_results(problems: Collection[Problem], work: Path) -> list[Result]:
    """In an earlier test set the same id may have stood for another problem."""
    paths = ((problem, _folder(work, problem) / RESULT) for problem in problems)
    stored = ((problem, read_record(path, Result)) for problem, path in paths if path.exists())
    return [result for problem, result in stored if result.problem == problem.problem]


def _write_ahead(
    config: Config, trainer: TrainerHandle, targets: Sequence[Problem], test: Path, work: Path
) -> set[str]:
    """Grow all trees while the writer is loaded, and return the ids of the targets on which it failed."""
    failed = set()
    with closing(TreeWriter(trainer)) as writer:
        for target in targets:
            with _held(work, target) as folder:
                own = seeded_for(config, target)
                if _trained(target, folder):
                    continue
                log.info("Writing the variants of problem %a", target.id)
                try:
                    writer.write(own, target, test=test, work=folder)
                except Exception as error:
                    _store_failure(own, target, folder, error)
                    failed.add(target.id)
    return failed


def _search(
    config: Config,
    trainer: TrainerHandle,
    target: Problem,
    test: Path,
    folder: Path,
    new_rollouts: NewRollouts,
) -> None:
    """One failure costs one problem, and test-time RL's result is stored before best-of-n starts."""
    if not (result := _trained(target, folder)):
        rollouts = new_rollouts(folder.name)
        try:
            trained = search_by_training(
                config, trainer, target, test=test, work=folder, rollouts=rollouts, then_sample=True
            )
        except Exception as error:
            _store_failure(config, target, folder, error)
            return
        result = _new_result(config, target).model_copy(update={"ttrl": trained})
        write_record(folder / RESULT, result)
        outcome = "Solved" if trained.solution else "Not solved"
        log.info("%s after %d steps and %s tokens.", outcome, trained.steps, f"{trained.tokens:,}")
        if trained.note:
            log.warning("%s", trained.note)
    try:
        sampled = search_by_sampling(
            config, trainer, target, tokens=result.budget or token_budget(config), work=folder
        )
    except Exception as error:
        result = result.model_copy(update={"best_of_n_error": _cause(error, folder)})
        log.warning("Best-of-n failed on the problem %a: %s", target.id, result.best_of_n_error)
    else:
        result = result.model_copy(update={"best_of_n": sampled, "best_of_n_error": None})
        remove(folder / TRACEBACK)
        outcome = "solved it" if sampled.solution else "did not solve it"
        log.info("Best-of-n %s in %d attempts.", outcome, sampled.attempts)
    write_record(folder / RESULT, result)


def _trained(target: Problem, folder: Path) -> Result | None:
    """Return the stored result, if test-time RL has ended."""
    return next((result for result in read_results([target], folder.parent) if not result.error), None)


def _new_result(config: Config, target: Problem) -> Result:
    return Result(id=target.id, problem=target.problem, seed=config.seed, budget=token_budget(config))


def _store_failure(config: Config, target: Problem, folder: Path, error: Exception) -> None:
    result = _new_result(config, target).model_copy(update={"error": _cause(error, folder)})
    log.warning("Test-time RL failed on the problem %a: %s", target.id, result.error)
    write_record(folder / RESULT, result)


def _cause(error: Exception, folder: Path) -> str:
    """An outage says nothing of the problem, and would cost the next ones too. So it ends the work."""
    if isinstance(error, OutageError):
        raise error
    if isinstance(error, LadderError):
        return redact(str(error))
    write_text(folder / TRACEBACK, redact("".join(traceback.format_exception(error))))
    return redact(f"{type(error).__name__}: {error}")


@contextmanager
def _held(work: Path, target: Problem) -> Iterator[Path]:
    folder = _folder(work, target)
    with locked(folder, busy=f"Another ladder is at work on the problem {target.id!r}. Wait for it to end."):
        yield folder


def _folder(work: Path, problem: Problem) -> Path:
    """An id is the user's text, so only its plain part is shown, and a digest keeps folders apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", problem.id)[:40]
    return work / f"{plain}-{hashlib.sha256(problem.id.encode()).hexdigest()[:8]}"
