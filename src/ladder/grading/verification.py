"""Grading for callers that keep no `Grader` of their own: `ladder.verify`, and the rewards."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ladder.data.problem_files import with_columns
from ladder.domain import DEFAULT_DOMAIN, Columns, LoadedDomain, Verdict, load_domain
from ladder.domain.code import trust
from ladder.grading.answers import given_answer
from ladder.grading.grader import Claim, Grader


def verify(
    problem: str,
    answer: str | float,
    *,
    reference: str | float | None = None,
    columns: Columns | None = None,
    domain: str = DEFAULT_DOMAIN,
    domain_options: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    seed: int = 0,
) -> Verdict:
    """Grade one answer as `correct`, `wrong` or `unverifiable`. The verdict is true only when correct.

    Its `score` has any partial credit. `columns` are the problem's others: what the checker takes, or an
    integral's bounds. The first call starts a worker process, which later calls reuse.
    """
    claim = Claim.of(problem, answer, reference, columns)
    loaded = load_domain(trust(domain), domain_options)
    whole = with_columns(claim.problem, claim.columns, loaded)
    claim = replace(claim, problem=whole, answer=given_answer(loaded, claim.answer))
    with shared_grader(loaded, protocol, seed) as grader:
        [verdict] = grader.grade([claim])
    return verdict


@contextmanager
def shared_grader(domain: LoadedDomain, protocol: str | None, seed: int) -> Iterator[Grader]:
    """Lend this process's grader for these settings. Threads take turns, and a fork gets its own."""
    grader, turn = _shared_grader(os.getpid(), domain, protocol, seed)
    with turn:
        yield grader


@lru_cache(maxsize=4)
def _shared_grader(
    _pid: int, domain: LoadedDomain, protocol: str | None, seed: int
) -> tuple[Grader, threading.Lock]:
    return Grader(domain, protocol=protocol, seed=seed), threading.Lock()
