"""Tells a checker that has stopped working from one that cannot judge some answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ladder.config import Config
from ladder.data import Problem
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.grading.grader import Claim, Grader, trial_claims
from ladder.process.output import printable


@dataclass
class CheckerWatch:
    """Fails a search whose checker goes down, since its answers would pass for wrong ones.

    The solver itself refuses a checker that has never worked.
    """

    config: Config
    judged: tuple[Problem, Attempt] | None = None
    """The latest answer on which the checker decided."""

    def check(self, batch: Iterable[tuple[Problem, Attempt]]) -> None:
        """If the checker left an answer of the batch undecided, require that it still decides on others."""
        failed = None
        for problem, attempt in batch:
            if attempt.verdict == "unverifiable":
                failed = attempt
            elif attempt.answer is not None or self._reads_completions:
                self.judged = problem, attempt
        if failed and self.judged and not self._still_judges(*self.judged):
            raise LadderError(
                "The checker has stopped working: it now fails on an answer that it had judged before. "
                f"Mend it, or what it depends on. Its failure: {printable(failed.reason)}"
            )

    @cached_property
    def _reads_completions(self) -> bool:
        return self.config.load_domain().checker.reads_completions

    def _still_judges(self, problem: Problem, attempt: Attempt) -> bool:
        # A grader of its own, as the search's would answer from its cache.
        with Grader.of(self.config.replace({"verifier.workers": 1}), quiet=True) as grader:
            is_whole = self._reads_completions
            known = Claim.at(problem, attempt.completion if is_whole else attempt.answer or "")
            # On a busy machine that answer may run out of time, where a plain one does not.
            verdicts = grader.grade([known, *trial_claims(known, whole=is_whole)])
            return any(verdict.verdict != "unverifiable" for verdict in verdicts)
