"""A puzzle, and the reading of one as people write it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ladder.errors import UnreadableError

COUNTS = range(2, 11)
VALUES = range(1, 1_000_000)
MAX_CHARACTERS = 1_000

_NUMBER = re.compile(r"[0-9]+")
# Numbers with nothing but spaces, a comma or an `and` between them.
_LIST = re.compile(r"[0-9]+(?:(?: *+,)? *+(?:(?:and|&) *+)?(?<![0-9])[0-9]+)*+", re.IGNORECASE)
_DIVIDER = re.compile(r"[^\W\d]{2}|[>→⇒=:;|()\[\]{}\t\n]")
_NOT_POSITIVE_AND_WHOLE = re.compile(r"[0-9][./][0-9]|(?<!\w)[-−–.][0-9]|[0-9][^\W\d]|[^\W\d][0-9]")
_THOUSANDS = re.compile(r"[0-9],[0-9]{3}")
_ONLY_NUMBERS = re.compile(r"[\[(]?[0-9][0-9, ]*+[\])]?")
_TARGET_COLUMNS = ("target", "output")
_EXAMPLE = "as in '44 19 35 -> 98' or 'make 98 from 44, 19 and 35'"


@dataclass(frozen=True)
class Puzzle:
    numbers: tuple[int, ...]
    """The largest first."""
    target: int

    @classmethod
    def of(cls, numbers: Iterable[int], target: int) -> Self:
        return cls(tuple(sorted(numbers, reverse=True)), target)

    def __str__(self) -> str:
        return f"{self.target} from {' '.join(map(str, self.numbers))}"

    @property
    def is_within_limits(self) -> bool:
        return len(self.numbers) in COUNTS and all(n in VALUES for n in (*self.numbers, self.target))


def with_target(text: str, cells: Mapping[str, str]) -> str:
    """Join a bare list of numbers with the target, which data sets keep in a column of its own."""
    targets = [cells[name] for name in _TARGET_COLUMNS if cells.get(name)]
    if not (targets and _ONLY_NUMBERS.fullmatch(text)):
        return text
    return f"{text} -> {targets[0].removesuffix('.0')}"


def read_puzzle(text: str) -> Puzzle:
    """Find one list of numbers and, before or after it, one number that stands alone: the target."""
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"it is longer than {MAX_CHARACTERS:,} characters")
    if found := _NOT_POSITIVE_AND_WHOLE.search(text):
        raise UnreadableError(f"it has {found[0]!a}, but a puzzle's numbers are positive and whole")
    lists = list(_LIST.finditer(text))
    if any(_THOUSANDS.search(found[0]) and " " in found[0] for found in lists):
        raise UnreadableError("a comma may mark thousands. Write 1250 for 1,250, and a space after a comma")
    match sorted(([int(n) for n in _NUMBER.findall(found[0])] for found in lists), key=len):
        case [[target], numbers] if _DIVIDER.search(text, lists[0].end(), lists[1].start()):
            puzzle = Puzzle.of(numbers, target)
        case _:
            raise UnreadableError(f"it must hold a list of numbers, a target and no other number, {_EXAMPLE}")
    if not puzzle.is_within_limits:
        raise UnreadableError(
            f"a puzzle has {COUNTS[0]} to {COUNTS[-1]} numbers, and they and the target are "
            f"from {VALUES[0]} to {VALUES[-1]:,}"
        )
    return puzzle
