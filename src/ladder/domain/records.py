"""What a domain and ladder hand to each other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["correct", "wrong", "unverifiable"]
Effect = Literal["easier", "equivalent", "harder"]

Columns = Mapping[str, Any]
"""What a checker knows of a problem, and the model does not. The official answer is under `REFERENCE`."""
REFERENCE = "reference"
DOES_NOT_APPLY = "the reward function does not apply"
"""The reason of the verdict where a TRL function returned None."""


def lacking(needs: Iterable[str], columns: Columns) -> list[str]:
    """Return those of the needed columns that are absent or empty."""
    return [name for name in needs if columns.get(name) is None]


@dataclass(frozen=True)
class Verdict:
    """The grade of one answer. It is true only when the answer is correct."""

    verdict: Outcome
    reason: str = ""
    seconds: float = 0.0
    traceback: str | None = field(default=None, repr=False, compare=False)
    """Where the checker raised an exception."""
    score: float = 0.0
    """The share of full marks that the answer earns. It is 1 for a correct one, and may be partial credit."""

    def __post_init__(self) -> None:
        if self.verdict == "correct":
            object.__setattr__(self, "score", 1.0)

    def __bool__(self) -> bool:
        return self.verdict == "correct"


@dataclass(frozen=True)
class Fingerprint:
    """The keys by which problems are compared."""

    identity: str
    """Shared by all ways to write one problem. Those that also share a `form` are duplicates."""
    family: str
    """Shared by problems so alike that training on one gives away the other."""
    is_giveaway: bool = field(default=False, compare=False)
    """As written, the problem earns its reward with no work. It is not trained on, but can still leak."""
    form: str = field(default="", compare=False)
    """The problem up to order and spelling, where it can be written in easier and harder ways.

    A few forms of one problem are kept, and of further ones only those with a shorter `form`.
    """


@dataclass(frozen=True)
class Transformation:
    """An instruction for changing a problem, filed by its effect on difficulty."""

    instruction: str
    effect: Effect


@dataclass(frozen=True)
class Rewrite:
    """A problem that a named rule made of another, without a model."""

    rule: str
    problem: str
    effect: Effect = "easier"
    columns: Columns = field(default_factory=dict, hash=False)
    """For the checker, such as `{"reference": "12"}`. None are inherited from the parent."""


@dataclass(frozen=True)
class Pair:
    """A problem and an answer to it."""

    problem: str
    answer: str
    columns: Columns = field(default_factory=dict, hash=False)
    """For the checker, as in `Rewrite`."""
