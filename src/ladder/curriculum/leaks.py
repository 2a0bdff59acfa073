"""Reads and fingerprints problems, and finds the held-out problems that they give away.

The domain's methods run in workers, since a model's text can stall them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ladder.domain import Domain, Fingerprint
from ladder.domain.text_fingerprint import text_family
from ladder.errors import UnreadableError
from ladder.process.workers import Failure, Workers

# Far above what any honest problem takes, so that a busy machine does not change a status.
INSPECTION_SECONDS = 10.0


@dataclass(frozen=True)
class Inspection:
    problem: str | None = None
    """As the domain writes it, or None if it is no problem."""
    fingerprint: Fingerprint | None = None
    is_related: bool = True


Inspectors = Workers[tuple[str, str | None], Inspection]


def open_inspectors(domain: Domain) -> Inspectors:
    """Return workers that inspect a problem's text, beside its parent's if it must be related to that."""
    warm_up = partial(_warm_up, domain, "fingerprint")
    return Workers(partial(_inspect, domain), seconds=INSPECTION_SECONDS, warm_up=warm_up)


def open_solvers(domain: Domain, seconds: float) -> Workers[str, bool]:
    """Return workers that say whether a problem has a solution."""
    warm_up = partial(_warm_up, domain, "is_solvable")
    return Workers(partial(_is_solvable, domain), seconds=seconds, warm_up=warm_up)


@dataclass(frozen=True)
class LeakKey:
    """What a problem is compared by. `family` is None if it has no fingerprint."""

    problem: str
    family: str | None

    @classmethod
    def of(cls, text: str, result: Inspection | Failure) -> "LeakKey":
        if isinstance(result, Failure) or result.problem is None:
            return cls(text, None)
        return cls(result.problem, result.fingerprint.family if result.fingerprint else None)


def leak_keys(inspectors: Inspectors, texts: Sequence[str]) -> list[LeakKey]:
    results = inspectors.map((text, None) for text in texts)
    return [LeakKey.of(text, result) for text, result in zip(texts, results, strict=True)]


class HeldOut:
    """Finds the held-out problems that another problem gives away.

    Two problems are compared by their families, or by their text if either has no fingerprint.
    """

    def __init__(self, keys: Iterable[LeakKey]) -> None:
        self._by_family: dict[str, list[int]] = defaultdict(list)
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._without_family: dict[str, list[int]] = defaultdict(list)
        for position, key in enumerate(keys):
            text = text_family(key.problem)
            self._by_text[text].append(position)
            if key.family is None:
                self._without_family[text].append(position)
            else:
                self._by_family[key.family].append(position)

    def given_away_by(self, key: LeakKey) -> list[int]:
        """Return their positions."""
        if key.family is None:
            return self._by_text.get(text_family(key.problem), [])
        same_text = self._without_family.get(text_family(key.problem), []) if self._without_family else []
        return self._by_family.get(key.family, []) + same_text


def with_descendants(rows: Iterable[int], parents: Sequence[int | None]) -> set[int]:
    """Return these rows and all that are under them. `parents` has the position of each row's parent."""
    children = defaultdict(list)
    for row, parent in enumerate(parents):
        children[parent].append(row)
    found = set(rows)
    waiting = list(found)
    while waiting:
        for child in children[waiting.pop()]:
            if child not in found:
                found.add(child)
                waiting.append(child)
    return found


def _inspect(domain: Domain, texts: tuple[str, str | None]) -> Inspection:
    text, parent = texts
    try:
        problem = domain.read(text)
    except UnreadableError:
        return Inspection()
    fingerprint, is_related = domain.fingerprint(problem), True
    if parent is not None:
        # Any variant counts as related to a parent that cannot be read.
        with suppress(UnreadableError):
            parent = domain.read(parent)
            is_related = domain.is_related(problem, parent) or _is_form_of(domain, fingerprint, parent)
    return Inspection(problem, fingerprint, is_related)


def _is_form_of(domain: Domain, fingerprint: Fingerprint | None, parent: str) -> bool:
    """The easier form may be the longer one, as `(1 - cos(2*x))/2` is of `sin(x)**2`."""
    if not (fingerprint and fingerprint.form):
        return False
    parents = domain.fingerprint(parent)
    return parents is not None and parents.identity == fingerprint.identity


def _is_solvable(domain: Domain, problem: str) -> bool:
    return domain.is_solvable(problem)


def _warm_up(domain: Domain, method: str) -> None:
    """Have the domain load its libraries before any deadline runs. It may refuse the empty problem."""
    with suppress(Exception):
        getattr(domain, method)("")
