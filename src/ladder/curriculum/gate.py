"""Decides which rows are fit to train on. Equal problems meet in a hash table, so no pair is compared.

Gives each root and variant a status: `kept`, or the reason why not.

Finds the test problems that other problems give away.
"""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ladder.config import Config
from ladder.config.sections import ScreenConfig
from ladder.curriculum.funnel import describe, funnel
from ladder.curriculum.leaks import (
    HeldOut,
    Inspection,
    LeakKey,
    inspect,
    is_solvable,
    warm_up,
    with_descendants,
)
from ladder.curriculum.shards import WHOLE, Part, Shard, join
from ladder.data import GIVEN, Problem, Status, Variant
from ladder.domain import Columns, LoadedDomain, lacking, load_domain
from ladder.process.output import progress
from ladder.process.workers import Failure, Workers
from ladder.storage.files import Record, read_record, read_records, write_record, write_records

# Far above what any honest problem takes, so that a busy machine does not change a status.
INSPECTION_SECONDS = 10.0

Inspectors = Workers[tuple[str, str | None], Inspection]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """What screening needs to know of a row."""

    problem: str
    parent: str | None = None
    """The parent's problem."""
    is_equivalent: bool = False
    """It was asked to be as hard as its parent, not easier."""
    is_solved: bool = False
    """The policy has solved it."""
    is_given: bool = False
    """It is a root, or one of the user's own variants. It needs no known solution."""
    columns: Columns = field(default_factory=dict, hash=False)
    under: int | None = None
    """The position of its parent among the rows that are screened with it, or failing that of its root."""


@dataclass(frozen=True)
class Finding:
    """What a row shows on its own."""

    problem: str
    """As the domain writes it, if the domain can read it."""
    fault: Status | None = None
    identity: str | None = None
    """Equal for duplicates. There is none without a fingerprint, or for a leak or an uncheckable row."""


def candidates(variants: Sequence[Variant], among: Sequence[Variant] | None = None) -> list[Candidate]:
    """Join each variant to its parent, which is looked for `among` other variants or else these.

    The user's own variants are not held to their parents.
    """
    problems = {node.id: node.problem for node in (variants if among is None else among)}
    positions = {variant.id: at for at, variant in enumerate(variants)}
    rows = []
    for variant in variants:
        parent, under = None, None
        if variant.parent is not None:
            parent = None if variant.writer == GIVEN else problems.get(variant.parent)
            under = positions.get(variant.parent, positions.get(variant.root))
        row = Candidate(
            variant.problem,
            parent=parent,
            is_equivalent=variant.effect == "equivalent",
            is_solved=bool(variant.pass_rate),
            is_given=variant.depth == 0 or variant.writer == GIVEN,
            columns=variant.columns,
            under=under,
        )
        rows.append(row)
    return rows


@dataclass(frozen=True)
class Screen:
    settings: ScreenConfig
    inspectors: Inspectors
    solvers: Workers[str, bool]
    held_out: HeldOut
    takes: Callable[[str], bool]
    """Whether the checker takes a column."""
    needs: Collection[str] = ()
    """The columns without which a row cannot be checked."""

    def inspect(self, rows: Sequence[Candidate]) -> list[Finding]:
        """Apply the rules that need neither another row nor a solution."""
        texts = [(row.problem, row.parent if self._is_held_to_parent(row) else None) for row in rows]
        distinct = dict.fromkeys(texts)
        findings = {
            pair: self._finding(pair[0], result)
            for pair, result in zip(distinct, self.inspectors.map(distinct), strict=True)
        }
        return [self._if_checkable(row, findings[pair]) for row, pair in zip(rows, texts, strict=True)]

    def statuses(self, rows: Sequence[Candidate], shard: Shard = WHOLE) -> list[Status]:
        """Return the status of each of the shard's rows.

        Every shard fingerprints all the rows, which is cheap. So shards agree on which of equal rows comes
        first, and the search for a solution, which is dear, is made for that one alone.
        """
        findings = self.inspect(rows)
        # A variant of a test problem is a step towards its answer, however unlike it the variant looks.
        leaks = [at for at, found in enumerate(findings) if found.fault == "leak"]
        for at in with_descendants(leaks, [row.under for row in rows]):
            findings[at] = Finding(findings[at].problem, "leak")
        solved = {found.identity for row, found in zip(rows, findings, strict=True) if row.is_solved}
        statuses = self._mark_duplicates(rows, findings)

        own = shard.of(range(len(rows)))
        written = [at for at in own if statuses[at] == "kept" and not rows[at].is_given]
        doubtful = [at for at in written if findings[at].identity not in solved]
        if doubtful and self.settings.unsolvable == "drop":
            with progress("Checking for solutions", len(doubtful)) as advance:
                results = self.solvers.map(findings[at].problem for at in doubtful)
                for at, result in zip(doubtful, results, strict=True):
                    if isinstance(result, Failure) or not result:
                        statuses[at] = "unsolvable"
                    advance()
        return [statuses[at] for at in own]

    def _mark_duplicates(self, rows: Sequence[Candidate], findings: Sequence[Finding]) -> list[Status]:
        """A row repeats an earlier one with its identity, unless it gives the checker other columns."""
        seen: dict[str, set[str]] = {}
        statuses: list[Status] = []
        for row, found in zip(rows, findings, strict=True):
            status = found.fault or "kept"
            if found.identity:
                columns = self._for_checker(row)
                if found.identity in seen and (not columns or columns in seen[found.identity]):
                    status = "duplicate"
                elif found.fault != "trivial":  # Spelled another way, the same problem may take work.
                    seen.setdefault(found.identity, set()).add(columns)
            statuses.append(status)
        return statuses

    def _for_checker(self, row: Candidate) -> str:
        """Return the columns that the checker gets, as a text that is empty if there are none."""
        taken = {name: value for name, value in row.columns.items() if value is not None and self.takes(name)}
        return json.dumps(taken, sort_keys=True, default=str) if taken else ""

    def _if_checkable(self, row: Candidate, found: Finding) -> Finding:
        is_lost = found.identity and lacking(self.needs, row.columns)
        return Finding(found.problem, "uncheckable") if is_lost else found

    def _is_held_to_parent(self, row: Candidate) -> bool:
        rule = self.settings.unrelated
        return rule == "drop" or (rule == "keep_equivalent" and not row.is_equivalent)

    def _finding(self, text: str, result: Inspection | Failure) -> Finding:
        key = LeakKey.of(text, result)
        if self.held_out.given_away_by(key):
            return Finding(key.problem, "leak")
        if isinstance(result, Failure):
            # Without a fingerprint it cannot be cleared of being a leak.
            log.warning(
                "%a counts as unparsable, as it could not be evaluated: %a.", text[:80], result.reason
            )
            return Finding(text, "unparsable")
        if result.problem is None:
            return Finding(text, "unparsable")
        if result.fingerprint is None:
            return Finding(result.problem, "trivial")
        if result.fingerprint.is_giveaway:
            return Finding(result.problem, "trivial", result.fingerprint.identity)
        return Finding(
            result.problem, None if result.is_related else "unrelated", result.fingerprint.identity
        )


@contextmanager
def open_screen(
    domain: str | LoadedDomain,
    settings: ScreenConfig,
    test: Sequence[Problem],
    *,
    target: str | None = None,
    needs: Collection[str] | None = None,
) -> Iterator[Screen]:
    """Yield a screen against these test problems. The problem `target` is not counted among them."""
    domain = load_domain(domain)
    with (
        open_inspectors(domain) as inspectors,
        Workers(
            partial(is_solvable, domain),
            seconds=settings.seconds,
            warm_up=partial(warm_up, domain, solving=True),
        ) as solvers,
    ):
        keys = list(leak_keys(inspectors, [problem.problem for problem in test]))
        if target is not None:
            [own] = leak_keys(inspectors, [target])
            exempt = set(HeldOut(keys).given_away_by(own))
            keys = [key for at, key in enumerate(keys) if at not in exempt]
        if by_text := [key.problem for key in keys if key.family is None]:
            log.info(
                "%d test problem(s) have no fingerprint, so their copies are found by their text. One is %a.",
                len(by_text),
                by_text[0][:80],
            )
        yield Screen(
            settings, inspectors, solvers, HeldOut(keys), domain.checker.takes, needs or domain.required
        )


def open_inspectors(domain: LoadedDomain) -> Inspectors:
    return Workers(
        partial(inspect, domain), seconds=INSPECTION_SECONDS, warm_up=partial(warm_up, domain, solving=False)
    )


def leak_keys(inspectors: Inspectors, texts: Sequence[str]) -> Iterable[LeakKey]:
    results = inspectors.map((text, None) for text in texts)
    return (LeakKey.of(text, result) for text, result in zip(texts, results, strict=True))


MAX_IDS_SHOWN = 10


def screen(config: Config, *, variants: Path, test: Path, out: Path, target: str | None = None) -> None:
    """Write the rows of `variants` to `out`, each with its status.

    `target` is a test problem that does not count as leaked, for test-time training on its own tree.
    """
    _write(_screen(config, variants, test, target, WHOLE), out)


def screen_shard(config: Config, *, variants: Path, test: Path, out: Path, shard: Shard) -> None:
    """Screen one shard of the rows, for `merge_screened`."""
    write_record(out, Part[Variant](shard=shard, items=tuple(_screen(config, variants, test, None, shard))))


def merge_screened(*, shards: Sequence[Path], out: Path) -> None:
    """Write the file that `screen` would have written."""
    _write(join([read_record(path, Part[Variant]) for path in shards]), out)


def _screen(config: Config, variants: Path, test: Path, target: str | None, shard: Shard) -> list[Variant]:
    rows, problems = read_records(variants, Variant), read_records(test, Problem)
    domain, needs = config.load_domain(), config.verifier.needs
    with open_screen(domain, config.screen, problems, target=target, needs=needs) as sieve:
        statuses = sieve.statuses(candidates(rows), shard)
    return [row.model_copy(update={"status": s}) for row, s in zip(shard.of(rows), statuses, strict=True)]


def _write(rows: Sequence[Variant], out: Path) -> None:
    write_records(out, rows)
    counts = funnel(rows)
    log.info(describe([row.status for row in rows]))
    if leaks := [row.id for row in rows if row.depth == 0 and row.status == "leak"]:
        log.warning(
            "These roots give test problems away, and are left out with their trees: %s.", _some(leaks)
        )
    if lost := [row.id for row in rows if row.status == "uncheckable"]:
        log.warning("These rows lack a column that the checker needs, and are left out: %s.", _some(lost))
    if counts.roots_without_ground:
        log.warning(
            "The model solved nothing in the trees of these roots: %s. Raise variants.depth or per_root.",
            _some(counts.roots_without_ground),
        )


def _some(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - MAX_IDS_SHOWN} more" if len(ids) > MAX_IDS_SHOWN else ""
    return ", ".join(map(repr, ids[:MAX_IDS_SHOWN])) + more


class Seen(Record):
    """The test problems that a model has been trained on."""

    ids: tuple[str, ...]


def overlap(config: Config, test: Sequence[Problem], others: Sequence[Problem]) -> list[str]:
    """Return the ids of the test problems that one of the `others` gives away, by screening's rule.

    A variant also gives away the problems above it in its tree, so `others` should include those.
    """
    given_away: set[int] = set()
    with open_inspectors(config.load_domain()) as inspectors:
        held_out = HeldOut(leak_keys(inspectors, [problem.problem for problem in test]))
        for key in leak_keys(inspectors, list(dict.fromkeys(other.problem for other in others))):
            given_away.update(held_out.given_away_by(key))
    return [test[position].id for position in sorted(given_away)]
