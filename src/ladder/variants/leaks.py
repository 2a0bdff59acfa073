"""The rule for leaks, which screening and the search for contaminated test problems share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ladder.domain.text_keys import text_family
from ladder.process.workers import Failure
from ladder.variants.inspection import Inspection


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
