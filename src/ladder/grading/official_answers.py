"""Tells the user, once, of official answers that look wrong or that the verifier sets aside."""

import logging
from collections.abc import Mapping, Sequence

from ladder.config import Config
from ladder.data import Problem
from ladder.domain import REFERENCE, Verdict
from ladder.grading.grader import Claim, Grader

_MAX_DOUBTS_SHOWN = 5

log = logging.getLogger(__name__)


def check_answers(config: Config, test: Sequence[Problem]) -> None:
    """Warn of doubtful official answers, since the final grade may rest on them."""
    answered = [problem for problem in test if problem.answer]
    domain, verifier = config.load_domain(), config.verifier
    with Grader(domain, seconds=verifier.seconds, workers=verifier.workers) as grader:
        used = check_references(grader, answered, str(config.data.test))
        if domain.checker.takes(REFERENCE):  # It may have nothing else to go by.
            return
        verdicts = grader.grade(Claim.at(p, p.answer or "").without([REFERENCE]) for p in used)
        doubts = {p.id: v for p, v in zip(used, verdicts, strict=True) if v.verdict == "wrong"}
    if doubts:
        log.warning(
            "%d official answer(s) in %s look wrong: %s.", len(doubts), config.data.test, _few(doubts)
        )


def check_references(grader: Grader, answered: Sequence[Problem], source: str) -> list[Problem]:
    """Return the problems whose official answers hold, and warn of the rest.

    The verifier ignores an official answer that fails even when it is given as the answer.
    """
    if grader.reads_completions:  # Only the function knows how a completion has to give its answer.
        return []
    verdicts = grader.grade(Claim.at(problem, problem.answer or "") for problem in answered)
    graded = list(zip(answered, verdicts, strict=True))
    unfit = {problem.id: verdict for problem, verdict in graded if not verdict}
    if unfit:
        log.warning(
            "%d official answer(s) in %s look wrong, rounded or unreadable, as they do not pass the "
            "verifier. It grades without them where it can: %s.",
            *(len(unfit), source, _few(unfit)),
        )
    return [problem for problem, verdict in graded if verdict]


def _few(verdicts: Mapping[str, Verdict]) -> str:
    shown = list(verdicts.items())[:_MAX_DOUBTS_SHOWN]
    return "; ".join(f"{name!r} ({verdict.reason})" for name, verdict in shown)
