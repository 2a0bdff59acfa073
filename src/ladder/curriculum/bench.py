"""Runs the domain's methods, the verifier and the screen, in workers and shared over the training ranks."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, Protocol, TypeVar

from ladder.config import Config
from ladder.curriculum.gate import Candidate, Finding, Screen, open_screen
from ladder.data import Problem
from ladder.domain import Columns, LoadedDomain, Pair
from ladder.domain.base import overrides
from ladder.grading.grader import Claim, Grader
from ladder.process.workers import Failure, Workers

Item = TypeVar("Item")
Result = TypeVar("Result")

# Far above what a normal call takes, so that a busy machine does not change what is learnt.
SECONDS = 30.0

log = logging.getLogger(__name__)


class Posed(Protocol):
    """A variant, a rewrite or a pair."""

    @property
    def problem(self) -> str: ...

    @property
    def columns(self) -> Columns: ...


def ask(method: str, about: Posed, *arguments: object, **keywords: object) -> methodcaller:
    """Return a call of the domain's method on a problem, with the columns that the method takes."""
    return methodcaller("call", method, about.problem, *arguments, columns=about.columns, **keywords)


class Spread(Protocol):
    def __call__(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Have each rank work on its share of the items, and give every rank all the results, in order."""


@dataclass(frozen=True)
class Bench:
    """The tools that hindsight works with. Each method is collective: all ranks make the same calls."""

    domain: LoadedDomain
    workers: Workers[methodcaller, Any]
    grader: Grader
    screen: Screen
    spread: Spread

    def offers(self, method: str) -> bool:
        return overrides(self.domain, method)

    def call(self, calls: Sequence[methodcaller]) -> list[Any]:
        """Return what the domain gives for each call, or None where it failed."""
        return self.spread(self._call, calls)

    def verify(self, pairs: Sequence[Pair]) -> list[bool]:
        claims = [Claim.of(pair.problem, pair.answer, columns=pair.columns) for pair in pairs]
        return self.spread(lambda own: map(bool, self.grader.grade(own)), claims)

    def inspect(self, problems: Sequence[Posed]) -> list[Finding]:
        """A problem that is unreadable, trivial, uncheckable or a leak has no identity."""
        rows = [Candidate(posed.problem, columns=posed.columns) for posed in problems]
        findings = self.spread(self.screen.inspect, rows)
        return [replace(found, identity=None) if found.fault else found for found in findings]

    def _call(self, calls: Sequence[methodcaller]) -> list[Any]:
        results = list(self.workers.map(calls))
        if failures := [result for result in results if isinstance(result, Failure)]:
            log.warning("%d call(s) to the domain failed in training: %a.", len(failures), failures[0].reason)
        return [None if isinstance(result, Failure) else result for result in results]


@contextmanager
def open_bench(config: Config, test: Sequence[Problem], spread: Spread) -> Iterator[Bench]:
    domain, verifier = config.load_domain(), config.verifier
    with (
        Workers(
            partial(_apply, domain),
            seconds=SECONDS,
            workers=verifier.workers,
            warm_up=partial(_warm_up, domain),
        ) as workers,
        Grader.of(config) as grader,
        open_screen(domain, config.screen, test, needs=verifier.needs) as screen,
    ):
        yield Bench(domain, workers, grader, screen, spread)


def _apply(domain: LoadedDomain, call: methodcaller) -> Any:
    return call(domain)


def _warm_up(domain: LoadedDomain) -> None:
    """Have the domain load its libraries before any deadline runs. It may refuse the empty problem."""
    with suppress(Exception):
        _apply(domain, methodcaller("relabel", "", ""))
