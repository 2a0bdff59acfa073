"""The domain's worker pool, in which sources call its methods: a model's text could stall one."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from operator import methodcaller
from typing import Any, Protocol, Self, TypeVar

from ladder.domain import Columns, LoadedDomain
from ladder.domain.base import overrides
from ladder.process.workers import Failure, Workers

# Far above what a normal call takes, so that a busy machine does not change what is learnt.
CALL_SECONDS = 30.0

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Spread(Protocol):
    def __call__(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Have each rank work on its share of the items, and give every rank all the results, in order."""


def on_one_rank(work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]) -> list[Result]:
    """The `Spread` of a process that works alone."""
    return list(work(items))


class HasProblem(Protocol):
    @property
    def problem(self) -> str: ...

    @property
    def columns(self) -> Columns: ...


def call(method: str, about: HasProblem, *arguments: object, **keywords: object) -> methodcaller:
    """Return a call of the domain's method on a problem, with those of its columns that the method takes."""
    return methodcaller("call", method, about.problem, *arguments, columns=about.columns, **keywords)


class DomainPool:
    """Runs calls in workers that are killed at a deadline. All ranks make the same calls, and share the work.

    For example, `pool.map([call("rewrite", variant) for variant in variants])`.
    """

    def __init__(self, domain: LoadedDomain, *, workers: int | None, spread: Spread) -> None:
        self._domain, self._spread = domain, spread
        self._workers = Workers(
            partial(_apply, domain), seconds=CALL_SECONDS, workers=workers, warm_up=partial(_warm_up, domain)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def has(self, method: str) -> bool:
        """Whether the domain implements that optional method."""
        return overrides(self._domain, method)

    def map(self, calls: Sequence[methodcaller]) -> list[Any]:
        """Return the result of each call, or None where it failed."""
        return self._spread(self._map_here, calls)

    def _map_here(self, calls: Sequence[methodcaller]) -> list[Any]:
        results = list(self._workers.map(calls))
        failures = [result for result in results if isinstance(result, Failure)]
        if failures:
            log.warning("%d call(s) to the domain failed in training: %a.", len(failures), failures[0].reason)
        return [None if isinstance(result, Failure) else result for result in results]


def _apply(domain: LoadedDomain, domain_call: methodcaller) -> Any:
    return domain_call(domain)


def _warm_up(domain: LoadedDomain) -> None:
    """Have the domain load its libraries before any deadline runs. It may refuse the empty problem."""
    with suppress(Exception):
        _apply(domain, methodcaller("relabel", "", ""))
