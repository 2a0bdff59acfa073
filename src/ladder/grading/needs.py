"""Finds which columns a checker cannot do without, and says what follows for a run."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from ladder.config import Config
from ladder.data import Problem
from ladder.domain import DOES_NOT_APPLY, REFERENCE, Verdict, lacking
from ladder.domain.trl_functions import FULL_MARKS
from ladder.errors import LadderError
from ladder.grading.grader import Claim, Grader, broken_checker, trial_claims

_ROOTS_TRIED = 3
# More than any function pays. Dividing by a power of two loses nothing.
_NO_CEILING = 2**30
_SCORED_SETS = ("data.test", "data.validation")

log = logging.getLogger(__name__)


def with_needs(config: Config, roots: Sequence[Problem]) -> Config:
    """Put the needed columns and full marks into the config, so that every stage and pod uses the same."""
    config = with_full_marks(config, roots)
    needs = find_needs(config, roots)
    return config.replace({"verifier.needs": needs}) if needs else config


def with_full_marks(config: Config, roots: Sequence[Problem]) -> Config:
    """Take what a TRL function pays for official answers as full marks, if that is above 1.

    It has to pay the same on each root that is tried, and less for a wrong answer in any form. Should it ever
    pay more, grading stops.
    """
    options = config.domain_options
    if not config.load_domain().checker.reads_completions or FULL_MARKS in options:
        return config
    best, on_nonsense = set(), 0.0
    unbounded = config.replace({"domain_options": options | {FULL_MARKS: _NO_CEILING}})
    with Grader.of(unbounded, quiet=True) as grader:
        for root in _tried(roots):
            claims = trial_claims(Claim.at(root, ""), whole=True)
            best.add(_NO_CEILING * max(verdict.score for verdict in grader.grade(claims)))
            forms = trial_claims(Claim(root.problem, "", "-987654321"), whole=True)
            wrong = [replace(claims[0], answer=form.answer) for form in forms if "987654321" in form.answer]
            on_nonsense = max(on_nonsense, *(_NO_CEILING * verdict.score for verdict in grader.grade(wrong)))
    top = max(best, default=0.0)
    if top <= 1 and on_nonsense <= 1:
        return config
    if min(best) < top or on_nonsense >= top:
        raise LadderError(
            f"{config.domain} pays up to {max(top, on_nonsense):g}, and ladder cannot tell what it pays for "
            f"a right answer. Say so with --set domain_options.{FULL_MARKS}=NUMBER."
        )
    log.warning(
        "%s pays %g for the official answers, so only that counts as correct, and its rewards are divided "
        "by it. To choose for yourself, set domain_options.%s.",
        *(config.domain, top, FULL_MARKS),
    )
    return config.replace({"domain_options": options | {FULL_MARKS: top}})


def check_columns(config: Config, problems: Sequence[Problem], key: str) -> None:
    """Refuse a set in which no problem can be checked, and a scored set in which any cannot."""
    needs = config.verifier.needs or ()
    lost = [problem for problem in problems if lacking(needs, problem.for_checker())]
    if not lost:
        return
    first, missing = lost[0].id, lacking(needs, lost[0].for_checker())
    if len(lost) == len(problems):
        raise LadderError(
            f"The checker needs {named(missing)}, which {key} lacks. Add it to the file. If the checker can "
            "do without, give that keyword a default."
        )
    if key in _SCORED_SETS:
        raise LadderError(
            f"{len(lost)} problem(s) in {key} cannot be checked, and would count as failed. {first!r} lacks "
            f"{named(missing)}. Fill it in, or remove the row."
        )
    log.warning("%d problem(s) in %s cannot be checked. %r lacks %s.", len(lost), key, first, named(missing))


def warn_of_test_only_columns(config: Config, test: Sequence[Problem], trained: Sequence[Problem]) -> None:
    """Warn of columns that only test problems have. `find_needs` cannot tell whether they matter."""
    takes = config.load_domain().checker.takes
    only = sorted(filter(takes, _column_names(test) - _column_names(trained)))
    if only:
        log.warning(
            "Only the test problems have %s, and the checker takes that. Training and test-time RL grade "
            "without: if the checker cannot, no answer will earn a reward.",
            named(only),
        )


def needs_note(config: Config) -> str | None:
    """Return what the report says of a run whose checker needs columns."""
    needs = config.verifier.needs
    if not needs:
        return None
    note = (
        f"The checker needs {named(needs)}, which a model cannot supply, so it writes no variants. Easier "
        "forms come from hints, the domain's rules and data.variants. If the checker does without, set "
        "verifier.needs=[]."
    )
    if config.evaluation.every:
        note += " There is no learning curve, as only the final grade may use a test problem's columns."
    return note


def refuse_ttrl(config: Config) -> None:
    if needs := config.verifier.needs:
        raise LadderError(
            f"Test-time RL cannot tell when it has solved a test problem: the checker needs {named(needs)}, "
            "which only the final grade may use. Leave it out, with ttrl.enabled=false."
        )


def named(columns: Collection[str]) -> str:
    """Return the columns as a message names them."""
    return " and ".join(
        "the official answer (the column 'answer')" if name == REFERENCE else f"the column {name!r}"
        for name in columns
    )


def find_needs(config: Config, roots: Sequence[Problem]) -> tuple[str, ...]:
    """Return the columns that the checker needs, and refuse one that raises on the official answers.

    Its signature says which they are, unless it takes `**columns`. Then a few roots are graded with and
    without the columns that it does not name.
    """
    domain = config.load_domain()
    needs = set(domain.required)
    if config.verifier.needs is not None:
        # The setting adds to the signature. Without such a column, every answer would be unverifiable.
        return (*config.verifier.needs, *sorted(needs - set(config.verifier.needs)))

    claims: list[Claim] = []
    offered: set[str] = set()
    is_trl = domain.checker.reads_completions
    for root in _tried(roots):
        claims += trial_claims(Claim.at(root, ""), whole=is_trl)
        offered.update(root.for_checker())
    unnamed = set(filter(domain.checker.takes, offered)) - domain.checker.named
    is_in_doubt = bool(unnamed) and domain.needs is None
    if REFERENCE not in offered and not is_in_doubt:
        return tuple(sorted(needs))

    with Grader.of(config, quiet=True) as grader:
        verdicts = list(grader.grade(claims))
        # Only an official answer is sure to be readable, so without one exceptions prove nothing.
        if REFERENCE in offered and all(verdict.traceback for verdict in verdicts):
            raise broken_checker(verdicts[0].traceback or "")
        if is_in_doubt and _is_worse_without(grader, claims, verdicts, unnamed):
            missed = {name for name in unnamed if _is_worse_without(grader, claims, verdicts, [name])}
            needs |= missed or unnamed  # If no single one is missed, they stand in for each other.
    # A TRL function has `**kwargs` because it must, and may want a form of answer that was not tried.
    if not needs and is_in_doubt and not any(verdicts) and not is_trl:
        needs = unnamed  # The trial showed nothing, as no answer passed.
    return tuple(sorted(needs))


def _tried(roots: Sequence[Problem]) -> list[Problem]:
    return sorted(roots, key=lambda root: -len(root.for_checker()))[:_ROOTS_TRIED]


def _gave_up(verdict: Verdict) -> bool:
    return bool(verdict.traceback) or verdict.reason == DOES_NOT_APPLY


def _column_names(problems: Sequence[Problem]) -> set[str]:
    return {name for problem in problems for name in problem.for_checker()}


def _is_worse_without(
    grader: Grader, claims: Sequence[Claim], verdicts: Sequence[Verdict], columns: Collection[str]
) -> bool:
    """Whether the checker, which gave these verdicts, grades worse without those columns.

    A column that only adds other ways to pass, such as spellings, can be done without.
    """
    without = list(grader.grade(claim.without(columns) for claim in claims))
    passed_before, passed_after = set(compress(claims, verdicts)), set(compress(claims, without))
    pairs = list(zip(verdicts, without, strict=True))
    raises = [_gave_up(new) for old, new in pairs if not _gave_up(old)]

    passes_wrong_answers = bool(passed_after - passed_before)
    fails_official_answers = any(claim.answer == claim.reference for claim in passed_before - passed_after)
    loses_problems = {claim.problem for claim in passed_before} != {claim.problem for claim in passed_after}
    always_raises = bool(raises) and all(raises)
    changes_partial_credit = any(old.score != new.score for old, new in pairs if not old and not new)
    faults = passes_wrong_answers, fails_official_answers, loses_problems, always_raises
    return any(faults) or changes_partial_credit
