"""Grade answers in isolated workers, so that no answer can hang or crash the caller."""

import hashlib
import pickle
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Self

from ladder.domain import REFERENCE, Columns, LoadedDomain, Verdict, lacking, load_domain
from ladder.domain.code import is_code
from ladder.domain.trl_functions import AboveFullMarksError, Context, TrlChecker
from ladder.errors import LadderError
from ladder.grading.attempts import ErrorLog, shown
from ladder.grading.prompting import trl_context
from ladder.process.secrets import redact
from ladder.process.workers import Failure, Workers

if TYPE_CHECKING:
    from ladder.config import Config
    from ladder.data import Problem

DEFAULT_SECONDS = 2.5
_ERRORS_BEFORE_DOUBT = 8
_MOST_TRIAL_ANSWERS = 6
# The usual ways in which a function that reads whole completions wants its answer.
_TRIAL_FORMS = (
    "{}",
    "<think>\nLet me see.\n</think>\n<answer>{}</answer>",
    "<think>\nLet me see.\n</think>\nThe answer is $\\boxed{{{}}}$",
    "#### {}",
)
_CACHED_VERDICTS = 16_384
_BATCH = 2048


@dataclass(frozen=True)
class Claim:
    """An answer to a problem. `reference` is the official answer, if there is one."""

    problem: str
    answer: str
    reference: str | None = None
    columns: Columns = field(default_factory=dict, hash=False)
    """The problem's other columns."""
    tokens: int = 0
    """For a TRL function, whose `answer` is a whole completion: how long that is."""

    @classmethod
    def at(cls, problem: "Problem", answer: str) -> Self:
        return cls(problem.problem, answer, problem.answer, problem.columns)

    @classmethod
    def of(
        cls, problem: object, answer: object, reference: object = None, columns: Columns | None = None
    ) -> Self:
        """Take a caller's values: a number stands for its text, and an empty cell is no official answer."""
        others = {name: value for name, value in (columns or {}).items() if value is not None}
        among_columns = others.pop(REFERENCE, None)
        if reference is None:
            reference = among_columns
        official = "" if reference is None else str(reference).strip()
        is_missing = not official or (official == "nan" and not isinstance(reference, str))
        return cls(
            _text("problem", problem), _text("answer", answer), None if is_missing else official, others
        )

    def for_checker(self) -> Columns:
        return self.columns if self.reference is None else {**self.columns, REFERENCE: self.reference}

    def without(self, names: Collection[str]) -> "Claim":
        kept = {name: value for name, value in self.for_checker().items() if name not in names}
        return replace(Claim.of(self.problem, self.answer, columns=kept), tokens=self.tokens)


def _text(role: str, value: object) -> str:
    if value is None or (isinstance(value, Collection) and not isinstance(value, str)):
        raise LadderError(f"The {role} must be text or a number, not {value!r:.80}.")
    return str(value)


def trial_claims(claim: Claim, *, whole: bool = False) -> list[Claim]:
    """Return answers to the claim's problem that its checker may well read, and perhaps accept.

    With `whole`, each comes in several completions.
    """
    texts = list(dict.fromkeys([claim.reference or "0", "0", *map(str, claim.columns.values())]))
    if not whole:
        return [replace(claim, answer=text) for text in texts[:_MOST_TRIAL_ANSWERS]]
    texts = texts[: 2 if claim.reference else _MOST_TRIAL_ANSWERS]
    return [replace(claim, answer=form.format(text), tokens=1) for text in texts for form in _TRIAL_FORMS]


def broken_checker(traceback: str) -> LadderError:
    return LadderError(
        "The checker has raised an exception on every answer. Mend it, or have it turn down an answer that "
        f"it cannot read, without raising.\n{shown(traceback)}"
    )


class Grader:
    """Grades claims in order. One that takes over `seconds` of CPU time is `unverifiable`.

    So is one that takes too much memory, and one on which the checker raises, which is logged unless the
    grader is `quiet`.
    """

    def __init__(
        self,
        domain: str | LoadedDomain,
        *,
        protocol: str | None = None,
        seed: int = 0,
        seconds: float = DEFAULT_SECONDS,
        workers: int | None = None,
        quiet: bool = False,
        context: Context | None = None,
    ) -> None:
        domain = load_domain(domain)
        protocols = domain.protocols
        if protocol is not None and protocol not in protocols:
            raise LadderError(f"No protocol is named {protocol!r}. Choose from: {', '.join(protocols)}.")
        protocol = protocol or protocols[0]
        self._workers = Workers(
            partial(_judge, domain, protocol, seed, context),
            seconds=seconds,
            workers=workers,
            warm_up=partial(_prepare, domain, protocol),
            overlapping=domain.checker.is_async,
        )
        self.reads_completions = domain.checker.reads_completions
        self._is_code = is_code(domain.name)
        self._cache: OrderedDict[bytes, Verdict] = OrderedDict()
        self._quiet = quiet
        self._last_failed: Claim | None = None
        self._failures = 0
        self._above_full_marks = ""
        self.errors = ErrorLog(domain.name)
        self.has_worked = False

    @classmethod
    def of(cls, config: "Config", *, protocol: str | None = None, quiet: bool = False) -> Self:
        """Return the config's grader, which by default is the one for scores: the domain's first protocol."""
        verifier = config.verifier
        return cls(
            config.load_domain(),
            protocol=protocol,
            seed=config.seed,
            seconds=verifier.seconds,
            workers=verifier.workers,
            quiet=quiet,
            context=trl_context(config),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workers.close()
        self.errors.close()

    def require_working(self) -> None:
        """Raise if the checker has failed on every answer so far, and fails on plain trial answers too.

        So it does if a TRL function has paid more than full marks, as its best answers would earn the least.
        """
        if self._above_full_marks:
            raise LadderError(f"Cannot tell which answers are correct: {self._above_full_marks}.")
        if self.has_worked or self._failures < _ERRORS_BEFORE_DOUBT:
            return
        claims = trial_claims(self._last_failed, whole=self.reads_completions) if self._last_failed else []
        trials = list(self._workers.map(claims))
        failures = [result for result in trials if isinstance(result, Failure)]
        self.has_worked = len(failures) < len(trials)
        if not self.has_worked and self.errors.count:
            raise broken_checker(self.errors.first)
        if not self.has_worked:
            raise LadderError(
                f"The checker has failed on every answer: {failures[0].reason}. Raise verifier.seconds if it "
                "needs more time, or mend it."
            )

    def grade(self, claims: Iterable[Claim]) -> Iterator[Verdict]:
        """Yield a verdict for each claim. A claim that was graded lately is not verified again."""
        remaining = iter(claims)
        while batch := list(islice(remaining, _BATCH)):
            yield from self._grade_batch(batch)

    def _grade_batch(self, batch: Sequence[Claim]) -> Iterator[Verdict]:
        keys = [_cache_key(claim) for claim in batch]
        known = {key: self._cache[key] for key in keys if key in self._cache}
        unknown = {key: claim for key, claim in zip(keys, batch, strict=True) if key not in known}
        results = self._workers.map(unknown.values())
        for key, claim in zip(keys, batch, strict=True):
            if key not in known:
                known[key] = self._record(key, claim, next(results))
            traceback = known[key].traceback
            if traceback and not self._quiet:
                self.errors.add(traceback)
            yield known[key]

    def _record(self, key: bytes, claim: Claim, result: Verdict | Failure) -> Verdict:
        """Cache a verdict, or count a failure. That is not cached, since a busy machine may be to blame."""
        if isinstance(result, Failure):
            if result.reason.startswith(AboveFullMarksError.__name__):
                self._above_full_marks = result.reason.partition(": ")[2]
            traceback = result.reason if result.cause == "crash" else result.traceback
            # A shipped verifier is known to work, however many hard problems it runs out of time on.
            if traceback or self._is_code:
                self._last_failed, self._failures = claim, self._failures + 1
            return Verdict("unverifiable", result.reason, result.seconds, traceback)
        self.has_worked = True
        self._cache[key] = result
        if len(self._cache) > _CACHED_VERDICTS:
            self._cache.popitem(last=False)
        return result


def _cache_key(claim: Claim) -> bytes:
    """The columns are pickled, since the `repr` of a large array or table leaves most of it out."""
    texts = ascii((claim.problem, claim.answer, claim.reference, claim.tokens)).encode()
    return hashlib.sha256(texts + pickle.dumps(claim.columns)).digest()


def _prepare(domain: LoadedDomain, protocol: str) -> None:
    domain.prepare(protocol)


def _judge(domain: LoadedDomain, protocol: str, seed: int, context: Context | None, claim: Claim) -> Verdict:
    start = time.perf_counter()
    columns = claim.for_checker()
    missing = lacking(sorted(domain.required), columns)
    if missing:
        return Verdict("unverifiable", f"the checker needs the column {missing[0]!r}")
    checker = domain.checker
    if isinstance(checker, TrlChecker):
        verdict = checker.judge(claim.problem, claim.answer, columns, tokens=claim.tokens, context=context)
    else:
        verdict = checker(claim.problem, claim.answer, columns, protocol=protocol, seed=seed)
    return replace(verdict, reason=redact(verdict.reason), seconds=time.perf_counter() - start)
