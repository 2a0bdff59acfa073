"""The one gate through which every problem enters the curriculum: read, fingerprint, leak, duplicate, verify.

A leak is a test problem in any form. A duplicate is an earlier problem in the same form, since a simpler form
of a problem is a variant of it, or one form too many. Equal problems meet in a hash table, so no two are
compared.
"""

import json
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ladder.config.sections import ScreenConfig
from ladder.curriculum.domain_pool import Spread, on_one_rank
from ladder.curriculum.forms import Forms, identity_of, without_form
from ladder.curriculum.leaks import (
    HeldOut,
    Inspection,
    Inspectors,
    LeakKey,
    leak_keys,
    open_inspectors,
    open_solvers,
    with_descendants,
)
from ladder.data import GIVEN, HINTS, Problem, Status, Variant
from ladder.domain import Columns, LoadedDomain, lacking, load_domain
from ladder.grading.grader import Claim, Grader
from ladder.process.output import progress
from ladder.process.workers import Failure, Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """What the gate needs to know of a problem."""

    problem: str
    parent: str | None = None
    """The parent's problem, if it must be related to that."""
    is_equivalent: bool = False
    """It was asked to be as hard as its parent, not easier."""
    is_solved: bool = False
    """The policy has solved it."""
    is_given: bool = False
    """It is a root, with or without a hint, or one of the user's own variants. It needs no known solution."""
    columns: Columns = field(default_factory=dict, hash=False)
    under: int | None = None
    """The position of its parent among the candidates that come with it, or failing that of its root."""
    answer: str | None = None
    """An answer that is proposed with it."""
    has_hint: bool = False
    """It is its parent with a hint, and so is whatever the parent is."""


@dataclass(frozen=True)
class Ruling:
    """What the gate makes of a candidate."""

    problem: str
    """As the domain writes it, if the domain can read it."""
    status: Status
    identity: str = ""
    """Equal for duplicates. It is empty without a fingerprint, and for a leak or an uncheckable problem."""


@dataclass(frozen=True)
class Gate:
    """Made by `open_gate`. In training all ranks make the same calls, and share the work."""

    settings: ScreenConfig
    domain: LoadedDomain
    held_out: HeldOut
    needs: Collection[str]
    """The columns without which a problem cannot be checked."""
    inspectors: Inspectors
    solvers: Workers[str, bool]
    grader: Grader | None
    spread: Spread

    def admit(self, candidates: Sequence[Candidate], known: Forms | Iterable[str] = ()) -> list[Ruling]:
        """Rule on what a source proposes. `known` has the identities of the problems that are in already."""
        rulings = self.inspect(candidates)
        forms = Forms(earlier=known) if isinstance(known, Forms) else Forms(known)
        for at, (candidate, ruling) in enumerate(zip(candidates, rulings, strict=True)):
            # One with an answer repeats nothing, as its answer may be the better one.
            if ruling.status == "kept" and candidate.answer is None and not candidate.has_hint:
                if forms.has_room_for(ruling.identity):
                    forms.add(ruling.identity)
                else:
                    rulings[at] = replace(ruling, status="duplicate")
        self._verify_answers(candidates, rulings)
        return rulings

    def statuses(self, candidates: Sequence[Candidate]) -> list[Status]:
        """Rule on whole trees, which have no answers to verify."""
        rulings = self.inspect(candidates)
        # A variant of a test problem is a step towards its answer, however unlike it the variant looks.
        leaks = [at for at, ruling in enumerate(rulings) if ruling.status == "leak"]
        for at in with_descendants(leaks, [candidate.under for candidate in candidates]):
            rulings[at] = Ruling(rulings[at].problem, "leak")
        self._mark_duplicates(candidates, rulings)
        if self.settings.unsolvable == "drop":
            self._search_for_solutions(candidates, rulings)
        for at, candidate in enumerate(candidates):
            if candidate.has_hint and candidate.under is not None:
                rulings[at] = rulings[candidate.under]
        return [ruling.status for ruling in rulings]

    def inspect(self, candidates: Sequence[Candidate]) -> list[Ruling]:
        """Apply the checks that need no other candidate and no answer: read, fingerprint and leak."""
        return self.spread(self._inspect_here, candidates)

    def _inspect_here(self, candidates: Sequence[Candidate]) -> list[Ruling]:
        texts = [(candidate.problem, self._parent_to_resemble(candidate)) for candidate in candidates]
        distinct = dict.fromkeys(texts)
        by_texts = {
            pair: self._rule(pair[0], result)
            for pair, result in zip(distinct, self.inspectors.map(distinct), strict=True)
        }
        rulings = []
        for candidate, pair in zip(candidates, texts, strict=True):
            ruling = by_texts[pair]
            if ruling.identity and lacking(self.needs, candidate.columns):
                ruling = Ruling(ruling.problem, "uncheckable")
            rulings.append(ruling)
        return rulings

    def _parent_to_resemble(self, candidate: Candidate) -> str | None:
        rule = self.settings.unrelated
        is_free = rule == "keep" or (rule == "keep_equivalent" and candidate.is_equivalent)
        return None if is_free else candidate.parent

    def _rule(self, text: str, result: Inspection | Failure) -> Ruling:
        key = LeakKey.of(text, result)
        if self.held_out.given_away_by(key):
            return Ruling(key.problem, "leak")
        if isinstance(result, Failure):
            # Without a fingerprint it cannot be cleared of being a leak.
            log.warning(
                "%a counts as unparsable, as it could not be evaluated: %a.", text[:80], result.reason
            )
            return Ruling(text, "unparsable")
        if result.problem is None:
            return Ruling(text, "unparsable")
        if result.fingerprint is None:
            return Ruling(result.problem, "trivial")
        identity = identity_of(result.fingerprint)
        if result.fingerprint.is_giveaway:
            return Ruling(result.problem, "trivial", identity)
        return Ruling(result.problem, "kept" if result.is_related else "unrelated", identity)

    def _mark_duplicates(self, candidates: Sequence[Candidate], rulings: list[Ruling]) -> None:
        """A row repeats an earlier one with its identity, unless it gives the checker other columns."""
        seen: dict[str, set[str]] = {}
        forms = Forms()
        for at, (candidate, ruling) in enumerate(zip(candidates, rulings, strict=True)):
            if not ruling.identity:
                continue
            columns, earlier = self._checkers_columns(candidate), seen.get(ruling.identity, ())
            is_repeat = earlier and (not columns or columns in earlier)
            is_surplus = not earlier and ruling.status == "kept" and not forms.has_room_for(ruling.identity)
            if is_repeat or is_surplus:
                rulings[at] = replace(ruling, status="duplicate")
            elif ruling.status != "trivial":  # Spelled another way, the same problem may take work.
                seen.setdefault(ruling.identity, set()).add(columns)
                if ruling.status == "kept":
                    forms.add(ruling.identity)

    def _checkers_columns(self, candidate: Candidate) -> str:
        """Return the columns that the checker gets, as a text that is empty if there are none."""
        takes = self.domain.checker.takes
        taken = {name: it for name, it in candidate.columns.items() if it is not None and takes(name)}
        return json.dumps(taken, sort_keys=True, default=str) if taken else ""

    def _verify_answers(self, candidates: Sequence[Candidate], rulings: list[Ruling]) -> None:
        claims = {}
        for at, (candidate, ruling) in enumerate(zip(candidates, rulings, strict=True)):
            if ruling.status == "kept" and candidate.answer is not None:
                claims[at] = Claim.of(ruling.problem, candidate.answer, columns=candidate.columns)
        if not claims:
            return
        grader = self.grader
        assert grader, "a gate that is given answers needs a grader"
        verdicts = self.spread(lambda own: map(bool, grader.grade(own)), list(claims.values()))
        for at, is_right in zip(claims, verdicts, strict=True):
            if not is_right:
                rulings[at] = replace(rulings[at], status="unsolvable")

    def _search_for_solutions(self, candidates: Sequence[Candidate], rulings: list[Ruling]) -> None:
        """A solution to any form of a problem is one to all."""
        problems = [without_form(ruling.identity) for ruling in rulings]
        solved = {problems[at] for at, candidate in enumerate(candidates) if candidate.is_solved}
        written = [
            at for at, ruling in enumerate(rulings) if ruling.status == "kept" and not candidates[at].is_given
        ]
        doubtful = [at for at in written if problems[at] not in solved]
        if not doubtful:
            return
        with progress("Checking for solutions", len(doubtful)) as advance:
            results = self.solvers.map([rulings[at].problem for at in doubtful])
            for at, result in zip(doubtful, results, strict=True):
                if result and not isinstance(result, Failure):
                    solved.add(problems[at])
                advance()
        for at in doubtful:
            if problems[at] not in solved:
                rulings[at] = replace(rulings[at], status="unsolvable")


@contextmanager
def open_gate(
    domain: str | LoadedDomain,
    settings: ScreenConfig,
    test: Sequence[Problem],
    *,
    target: str | None = None,
    needs: Collection[str] | None = None,
    grader: Grader | None = None,
    spread: Spread = on_one_rank,
) -> Iterator[Gate]:
    """Yield a gate that keeps these test problems out, but for `target`. The `grader` verifies answers."""
    domain = load_domain(domain)
    with open_inspectors(domain) as inspectors, open_solvers(domain, settings.seconds) as solvers:
        keys = leak_keys(inspectors, [problem.problem for problem in test])
        if target is not None:
            [own] = leak_keys(inspectors, [target])
            exempt = set(HeldOut(keys).given_away_by(own))
            keys = [key for at, key in enumerate(keys) if at not in exempt]
        by_text = [key.problem for key in keys if key.family is None]
        if by_text:
            log.info(
                "%d test problem(s) have no fingerprint, so their copies are found by their text. One is %a.",
                len(by_text),
                by_text[0][:80],
            )
        needs = needs or domain.required
        yield Gate(settings, domain, HeldOut(keys), needs, inspectors, solvers, grader, spread)


def candidates(variants: Sequence[Variant], among: Sequence[Variant] | None = None) -> list[Candidate]:
    """Join each variant to its parent, which is looked for `among` other variants or else these.

    The user's own variants need not be related to their parents.
    """
    problems = {node.id: node.problem for node in (variants if among is None else among)}
    positions = {variant.id: at for at, variant in enumerate(variants)}
    rows = []
    for variant in variants:
        parent, under = None, None
        if variant.parent is not None:
            parent = None if variant.writer in (GIVEN, HINTS) else problems.get(variant.parent)
            under = positions.get(variant.parent, positions.get(variant.root))
        row = Candidate(
            variant.problem,
            parent=parent,
            is_equivalent=variant.effect == "equivalent",
            is_solved=bool(variant.pass_rate),
            is_given=variant.depth == 0 or variant.writer in (GIVEN, HINTS),
            columns=variant.columns,
            under=under,
            has_hint=variant.hint is not None,
        )
        rows.append(row)
    return rows
