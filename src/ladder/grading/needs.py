"""Finds which columns a checker cannot do without, and says what follows for a run."""

import logging
from collections.abc import Collection, Sequence
from itertools import compress

from ladder.config import Config
from ladder.data import Problem
from ladder.domain import REFERENCE, Verdict, lacking
from ladder.errors import LadderError
from ladder.grading.grader import Claim, Grader, broken_checker, trial_claims

ROOTS_TRIED = 3
SCORED_SETS = ("data.test", "data.validation")

log = logging.getLogger(__name__)


def with_needs(config: Config, roots: Sequence[Problem]) -> Config:
    """Put the needed columns into the config, so that every stage and pod uses the same ones."""
    needs = find_needs(config, roots)
    return config.replace({"verifier.needs": needs}) if needs else config


def check_columns(config: Config, problems: Sequence[Problem], key: str) -> None:
    """Refuse a set in which no problem can be checked, and a scored set in which any cannot."""
    needs = config.verifier.needs or ()
    lost = {p.id: missing for p in problems if (missing := lacking(needs, p.for_checker()))}
    if not lost:
        return
    first, missing = next(iter(lost.items()))
    if len(lost) == len(problems):
        raise LadderError(f"The checker needs {named(missing)}, which {key} lacks. Add it to the file.")
    if key in SCORED_SETS:
        raise LadderError(
            f"{len(lost)} problem(s) in {key} cannot be checked, and would count as failed. {first!r} lacks "
            f"{named(missing)}. Fill it in, or remove the row."
        )
    log.warning("%d problem(s) in %s cannot be checked. %r lacks %s.", len(lost), key, first, named(missing))


def warn_of_test_only_columns(config: Config, test: Sequence[Problem], trained: Sequence[Problem]) -> None:
    """Warn of columns that only test problems have. `find_needs` cannot tell whether they matter."""
    takes = config.load_domain().checker.takes
    theirs, ours = ({name for p in problems for name in p.for_checker()} for problems in (test, trained))
    if only := sorted(filter(takes, theirs - ours)):
        log.warning(
            "Only the test problems have %s, and the checker takes that. Training and test-time RL grade "
            "without: if the checker cannot, no answer will earn a reward.",
            named(only),
        )


def needs_note(config: Config) -> str | None:
    if not (needs := config.verifier.needs):
        return None
    note = (
        f"The checker needs {named(needs)}, which a model cannot supply, so it writes no variants. Training "
        "has the roots, and what the domain's rules and data.variants give with their own columns. If it "
        "does without, set verifier.needs=[]."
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
    return " and ".join(
        "the official answer (the column 'answer')" if name == REFERENCE else f"the column {name!r}"
        for name in columns
    )


def find_needs(config: Config, roots: Sequence[Problem]) -> tuple[str, ...]:
    """Grade a few roots with and without their columns.

    A signature does not tell what `**columns` is used for, or whether a default is a real alternative.
    """
    if config.verifier.needs is not None:
        return config.verifier.needs
    domain = config.load_domain()
    needs = set(domain.required)
    tried = sorted(roots, key=lambda root: -len(root.for_checker()))[:ROOTS_TRIED]
    offered = {name for root in tried for name in root.for_checker()}
    claims = [claim for root in tried if offered for claim in trial_claims(Claim.at(root, ""))]
    with Grader.of(config, quiet=True) as grader:
        verdicts = list(grader.grade(claims))
        # Only an official answer is sure to be readable, so without one exceptions prove nothing.
        if REFERENCE in offered and all(verdict.traceback for verdict in verdicts):
            raise broken_checker(verdicts[0].traceback or "")
        if domain.needs is None:
            needs |= _missed(grader, claims, verdicts, offered - needs)
            # If no trial answer passed, assume that it needs the columns that it names, or all it takes.
            if not any(verdicts):
                known = needs | (offered & domain.checker.named)
                needs = known or set(filter(domain.checker.takes, offered))
    return tuple(sorted(needs))


def _missed(grader: Grader, claims: list[Claim], verdicts: list[Verdict], columns: set[str]) -> set[str]:
    """Return those of the `columns` without which the checker grades the claims worse."""

    def is_worse_without(names: Collection[str]) -> bool:
        without = list(grader.grade(claim.without(names) for claim in claims))
        raises = [
            bool(new.traceback) for old, new in zip(verdicts, without, strict=True) if not old.traceback
        ]
        before, after = (set(compress(claims, graded)) for graded in (verdicts, without))
        # A column that only adds other ways to pass, such as spellings, can be done without.
        is_lost = any(claim.answer == claim.reference for claim in before - after)
        is_unsolvable = {claim.problem for claim in before} != {claim.problem for claim in after}
        passes_wrong_answers, always_raises = bool(after - before), bool(raises) and all(raises)
        return passes_wrong_answers or is_lost or is_unsolvable or always_raises

    if not (columns and is_worse_without(columns)):
        return set()
    # If no single one is missed, they stand in for each other.
    return {name for name in columns if is_worse_without([name])} or columns
